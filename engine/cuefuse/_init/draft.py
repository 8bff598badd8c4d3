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
from cuefuse._init.advice import note_lacking_options, note_remedies
from cuefuse._init.annotations.document import Annotation
from cuefuse._init.config import config_text
from cuefuse._init.folder import CONFIG, MANIFEST, SEGMENTS, Contents, read_folder
from cuefuse._init.inputs import TURNS, add_files, add_tables, add_turns
from cuefuse._init.kinds import KindFinder
from cuefuse._init.lanes import DraftLane, choose_lanes
from cuefuse._init.linking import attach_documents
from cuefuse._init.listed import add_cells, listed_rows
from cuefuse._init.material import Material
from cuefuse._init.notes import Notes
from cuefuse._init.options import DraftOptions
from cuefuse._init.patterns import Pattern
from cuefuse._init.rows import (
    ManifestRow,
    label_by_column,
    label_by_folder,
    span_rows,
    take_rows,
    time_cell,
    without_unlabelled,
)
from cuefuse._init.speakers import add_speakers
from cuefuse._init.takes import Take, name_takes, pair_files, without_strays
from cuefuse._init.tiers import choose_labels, choose_turns, has_tier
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
        inputs: The manifest's columns that name files for lanes to read.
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
    finder = KindFinder(registry)
    contents = read_folder(folder, finder, fields, options, notes)

    # Which files belong together?
    takes = pair_files(contents, folder, patterns, finder.name_tails)
    takes = attach_documents(takes, contents.documents, fields, notes)
    takes = without_strays(takes, patterns, notes)
    name_takes(takes)

    # Whose are they, and of what class?
    rows, label_tier, turn_tier = _labelled_rows(takes, contents, fields, options, notes)
    rows = without_unlabelled(rows, baseline, notes)
    if not rows:
        raise _nothing_found(folder, notes)
    if baseline and not any(row.has(baseline) for row in rows):
        raise InputError(f"--baseline {options.baseline}: no field, tier or column '{baseline[0]}' has that value.")
    note_remedies(rows, contents, patterns, notes)

    # Which column gets each file?
    inputs = add_files(rows, contents.inputs, out, notes)
    inputs |= add_tables(rows, contents, out, notes)
    columns = add_cells(rows, inputs, notes)
    turns = add_turns(rows, turn_tier, options.speaker, notes) if turn_tier else {}
    if not inputs:
        notes.doubt("Sheets without texts or numbers, whose recordings are not in the folder", contents.sheets)
        raise _nothing_found(folder, notes)

    # What can measure them?
    materials = {column: Material(column, kind, rows, out, registry) for column, kind in inputs.items()}
    for material in materials.values():
        note_lacking_options(material, notes)
        if material.kind.has_speakers:
            add_speakers(material, options.speaker, notes)
    segments = TURNS if turns or TURNS in inputs else next((c for c in materials if materials[c].tells_turns), None)
    lanes = choose_lanes(materials, registry, label_tier is not None, segments, options.pretrained, notes)
    if not lanes:
        raise InputError(f"No extractor reads what was found ({listing(inputs)}). Give one with --plugin.")
    drafted = [lane.settings for lane in lanes if not lane.objection]
    _note_found_turns(drafted, notes)
    downloads = downloads_ahead(spec for lane in drafted for spec in materials[lane["input"]].weighted(lane))
    config = config_text(rows, columns, lanes, options, notes)
    files = [column for column, kind in inputs.items() if not kind.in_cells]
    return Draft(out, rows, files, turns, lanes, config, notes, downloads)


def _labelled_rows(
    takes: list[Take], contents: Contents, fields: list[str], options: DraftOptions, notes: Notes
) -> tuple[list[ManifestRow], str | None, str | None]:
    """The rows, and the tiers that give their spans and their turns."""
    sheets, tier = contents.sheets, options.tier
    columns = [name for sheet in sheets.values() for name in (*sheet.cells, *sheet.written.values())]
    turn_tier = choose_turns(takes, options.turns, tier)
    # Where --tier names a column of a sheet, that has been read as the sheet's label.
    names_a_column = tier and not has_tier(takes, tier) and folded(tier) in map(folded, columns)
    label_tier = None if names_a_column else choose_labels(takes, tier, turn_tier, columns, notes)
    rows = listed_rows(sheets, notes) if sheets and not takes else take_rows(takes, sheets, fields, notes)
    if label_tier is not None:
        rows = span_rows(rows, label_tier, turn_tier, options.baseline_cell, notes)
    label_by_folder(rows, notes)
    label_by_column(rows, notes)
    return rows, label_tier, turn_tier


def _nothing_found(folder: Path, notes: Notes) -> InputError:
    cause = itemised(f"Found no recordings to list in {folder}.", notes.doubts(5))
    return InputError(
        f"{cause}\nName a folder that holds the recordings too. For another format, give its reader with --plugin."
    )


def _note_found_turns(lanes: list[dict[str, Any]], notes: Notes) -> None:
    if columns := dict.fromkeys(lane["input"] for lane in lanes if lane.get("segments") == AUTO):
        notes.guesses.append(
            f'The recordings are long enough to hold a conversation, so segments = "{AUTO}" keeps only the speaker '
            "who is taken for the subject. `cuefuse transcribe` shows who that is. Where it is wrong, put the right "
            f"speaker's name in a column {listing(f'{column}.speaker' for column in columns)} of the manifest. "
            "If nobody else speaks, remove those lines."
        )
