"""From a folder of recordings to a manifest and a config, step by step."""

import os
import shutil
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cuefuse._check.downloads import Download, downloads_ahead
from cuefuse._files.atomic import write_text
from cuefuse._init.annotations.document import Annotation
from cuefuse._init.config import config_text
from cuefuse._init.folder import CONFIG, MANIFEST, SEGMENTS, read_folder
from cuefuse._init.inputs import TURNS, add_files, add_tables, add_turns
from cuefuse._init.kinds import KindFinder
from cuefuse._init.lanes import DraftLane, choose_lanes
from cuefuse._init.linking import attach_documents
from cuefuse._init.material import Material
from cuefuse._init.notes import Notes
from cuefuse._init.options import DraftOptions
from cuefuse._init.patterns import Pattern
from cuefuse._init.rows import (
    ManifestRow,
    label_by_folder,
    span_rows,
    take_rows,
    time_cell,
    with_label_column,
    without_unlabelled,
)
from cuefuse._init.takes import name_takes, pair_files, without_strays
from cuefuse._init.tiers import choose_tiers
from cuefuse._registry.registry import Registry
from cuefuse._storage.outputs import write_csv
from cuefuse._study.config import AUTO
from cuefuse._study.spelling import folded
from cuefuse.errors import InputError, itemised, listing
from cuefuse.weights._hub import no_look_ups


@dataclass(frozen=True)
class Draft:
    """A study that is yet to be written.

    Attributes:
        out: The folder to write to, from which the manifest's paths lead.
        inputs: The manifest's columns that lanes may read.
        turns: The subject's turns, by the path of the file that is to hold them.
        config: The text of the config.
        downloads: What the first run will download.
    """

    out: Path
    rows: list[ManifestRow]
    inputs: list[str]
    turns: dict[str, list[Annotation]]
    lanes: list[DraftLane]
    config: str
    notes: Notes
    downloads: list[Download]

    def write(self) -> None:
        """Write all the files or none, and none over another."""
        header = ["id", "subject", "label", *self.rows[0].span]
        header += dict.fromkeys(name for row in self.rows for name in row.details)
        header += sorted({name for row in self.rows for name in row.inputs})
        self.out.mkdir(parents=True, exist_ok=True)
        with ExitStack() as undo:
            for name in (MANIFEST, CONFIG):
                (self.out / name).touch(exist_ok=False)
                undo.callback((self.out / name).unlink)
            if self.turns:
                (self.out / SEGMENTS).mkdir()
                undo.callback(shutil.rmtree, self.out / SEGMENTS)
            for name, turns in self.turns.items():
                write_csv(self.out / name, ["start", "stop"], [(time_cell(t.start), time_cell(t.stop)) for t in turns])
            write_csv(self.out / MANIFEST, header, (map(row.cells.get, header) for row in self.rows))
            write_text(self.out / CONFIG, self.config)
            undo.pop_all()


@no_look_ups()
def draft(folder: Path, out: Path, options: DraftOptions, plugins: Iterable[object] = ()) -> Draft:
    """Draft a study of the recordings in `folder`, to be written to `out`, with `plugins` beside the installed ones."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    if taken := [out / name for name in (MANIFEST, CONFIG, SEGMENTS) if os.path.lexists(out / name)]:
        raise InputError(
            f"Nothing is overwritten, and there is already {listing(taken)}. Move it, or give another --out."
        )
    folder, out = folder.resolve(), out.resolve()
    baseline = options.baseline_cell
    patterns = [Pattern(text) for text in options.patterns]
    fields = list(dict.fromkeys(field for pattern in patterns for field in pattern.fields))
    registry = Registry(plugins)
    notes = Notes(folder)
    notes.doubt("Plugins that failed to load", registry.broken)

    # What is in the folder?
    contents = read_folder(folder, KindFinder(registry), fields, notes)

    # Which files belong together?
    takes = pair_files(contents, folder, patterns)
    takes = attach_documents(takes, contents.documents, fields, notes)
    takes = without_strays(takes, patterns, notes)
    name_takes(takes)

    # Whose are they, and of what class? Without documents, --tier names a column of a sheet.
    relabelled = with_label_column(contents.sheets, options.tier) if options.tier and not contents.documents else {}
    label_tier, turn_tier = choose_tiers(takes, None if relabelled else options.tier, options.turns, notes)
    rows = take_rows(takes, contents.sheets | relabelled, fields, notes)
    if label_tier is not None:
        rows = span_rows(rows, label_tier, turn_tier, baseline, notes)
    label_by_folder(rows, notes)
    rows = without_unlabelled(rows, baseline, notes)
    if not rows:
        cause = itemised(f"Found no recordings to list in {folder}.", notes.doubts(5))
        raise InputError(f"{cause}\nFor another format, give its reader with --plugin.")
    if baseline and not any(row.has(baseline) for row in rows):
        raise InputError(f"--baseline {options.baseline}: no field, tier or column '{baseline[0]}' has that value.")
    _note_remedies(rows, notes)

    # Which column gets each file?
    inputs = add_files(rows, contents.inputs, out, notes)
    inputs |= add_tables(rows, contents.inputs, out, notes)
    turns = add_turns(rows, turn_tier, options.speaker, notes) if turn_tier else {}

    # What can measure them?
    materials = {column: Material(column, kind, rows, out, registry) for column, kind in inputs.items()}
    segments = TURNS if turns or TURNS in inputs else None
    lanes = choose_lanes(materials, registry, label_tier is not None, segments, options.pretrained, notes)
    if not lanes:
        raise InputError(f"No extractor reads what was found ({listing(inputs)}). Give one with --plugin.")
    drafted = [lane.settings for lane in lanes if not lane.objection]
    _note_found_turns(drafted, notes)
    downloads = downloads_ahead(spec for lane in drafted for spec in materials[lane["input"]].weighted(lane))
    return Draft(out, rows, list(inputs), turns, lanes, config_text(rows, lanes, options, notes), notes, downloads)


def _note_found_turns(lanes: list[dict[str, Any]], notes: Notes) -> None:
    if columns := dict.fromkeys(lane["input"] for lane in lanes if lane.get("segments") == AUTO):
        notes.guesses.append(
            f'The recordings are long enough to hold a conversation, so segments = "{AUTO}" keeps only the speaker '
            "who is taken for the subject. `cuefuse transcribe` shows who that is. Where it is wrong, put the right "
            f"speaker's name in a column {listing(f'{column}.speaker' for column in columns)} of the manifest. "
            "If nobody else speaks, remove those lines."
        )


def _note_remedies(rows: list[ManifestRow], notes: Notes) -> None:
    if unknown := list(dict.fromkeys(row.take.id for row in rows if not row.subject)):
        notes.remedies.append(
            f"The subject is unknown for {listing(unknown, 5)}. Fill in that column, or draft again with a pattern: "
            '--pattern "{subject}_*" where names begin with the person, "{subject}/**" where folders do, or '
            '"{subject}" where each name is another person.'
        )
    labels = {folded(row.label) for row in rows} - {""}
    if len(labels) < 2:
        notes.remedies.append(
            f"Found {'only one label' if labels else 'no labels'}. Fill in that column, or draft again with "
            "{label} in --pattern, or with --tier and the tier or column that holds them."
        )
