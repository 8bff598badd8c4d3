"""A folder of recordings as a manifest and a config."""

import os
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from cuefuse._files.atomic import write_text
from cuefuse._init import pairing
from cuefuse._init.annotations import Annotation
from cuefuse._init.config import config_text
from cuefuse._init.folder import CONFIG, MANIFEST, SEGMENTS, files_in
from cuefuse._init.kinds import Kind, Readers, Survey, survey
from cuefuse._init.lanes import Lane, lanes_for
from cuefuse._init.linking import attach
from cuefuse._init.notes import Notes
from cuefuse._init.pairing import ANNOTATIONS, File, Take
from cuefuse._init.patterns import Pattern
from cuefuse._init.rows import FIRST, TURNS, Row, facts_of, labelled_by, rows_of
from cuefuse._init.tiers import Tiers, time_cell
from cuefuse._init.wishes import Wishes
from cuefuse._registry.registry import Registry
from cuefuse._storage.outputs import file_name, write_csv
from cuefuse._study.spelling import folded, one_spelling
from cuefuse.errors import InputError, itemised, listing
from cuefuse.signals import Video, Waveform


@dataclass(frozen=True)
class Draft:
    """`inputs` counts each input's files, and `segments` holds the subject's turns by the cell that names them."""

    out: Path
    rows: list[Row]
    inputs: dict[str, int]
    segments: dict[str, list[Annotation]]
    lanes: list[Lane]
    config: str
    notes: Notes

    def write(self) -> None:
        """All the files or none, and none over another."""
        names = list(dict.fromkeys(name for row in self.rows for name in row.cells))
        header = [*FIRST[:3], *(name for name in FIRST[3:] if name in names)]
        header += sorted((name for name in names if name not in FIRST), key=self._place)
        self.out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=self.out) as place, ExitStack() as undo:
            stage = Path(place)
            write_csv(stage / MANIFEST, header, ([row[name] for name in header] for row in self.rows))
            write_text(stage / CONFIG, self.config)
            if self.segments:
                (self.out / SEGMENTS).mkdir()
                undo.callback(shutil.rmtree, self.out / SEGMENTS)
            for cell, turns in self.segments.items():
                write_csv(self.out / cell, ["start", "stop"], (map(time_cell, turn[:2]) for turn in turns))
            for name in (MANIFEST, CONFIG):
                (self.out / name).touch(exist_ok=False)
                undo.callback((self.out / name).unlink)
                (stage / name).replace(self.out / name)
            undo.pop_all()

    def _place(self, name: str) -> tuple[bool, str]:
        """Inputs go last, each before its offset."""
        is_input = name.removesuffix(".offset") in (*self.inputs, TURNS)
        return is_input, name * is_input


def draft(folder: Path, out: Path, wishes: Wishes, plugins: Iterable[object] = ()) -> Draft:
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    if taken := [out / name for name in (MANIFEST, CONFIG, SEGMENTS) if os.path.lexists(out / name)]:
        raise InputError(
            f"Nothing is overwritten, and there is already {listing(taken)}. Move it, or give another --out."
        )
    folder, out, mark = folder.resolve(), out.resolve(), wishes.mark
    patterns = [Pattern(text) for text in wishes.patterns]
    fields = list(dict.fromkeys(field for pattern in patterns for field in pattern.fields))
    registry, notes = Registry(plugins), Notes(folder)
    found = survey(files_in(folder), Readers(registry), fields)
    notes.add("No installed reader takes", *found.unread)
    notes.add("Damaged", *found.damaged)
    notes.add("Plugins that failed to load", *registry.broken)

    takes = _takes(found, folder, patterns, notes)
    sheets = labelled_by(wishes.tier, found.facts) if wishes.tier and not found.documents else {}
    tiers = Tiers.choose(takes, None if sheets else wishes.tier, wishes.turns, notes)
    rows = rows_of(facts_of(takes, found.facts | sheets, fields, notes), tiers, mark, notes)
    shared = {path: kind for path, kind in found.inputs.items() if kind.ids}
    if not rows:
        cause = itemised(f"Found no recordings to list in {folder}.", notes.doubts(5))
        raise InputError(f"{cause}\nFor another format, give its reader with --plugin.")
    if mark and not any(row.holds(mark) for row in rows):
        raise InputError(f"--baseline {wishes.baseline}: no field, tier or column '{mark[0]}' has that value.")

    inputs, counts = _fill_inputs(rows, found, out, notes)
    inputs |= _fill_shared(rows, shared, out, set(inputs), notes)
    segments = _fill_segments(rows, tiers, wishes.speaker, notes)
    _advise(rows, notes)
    lanes = lanes_for(inputs, registry, tiers.label is not None, TURNS if segments else None)
    if not lanes:
        raise InputError(f"No extractor reads what was found ({listing(inputs)}). Give one with --plugin.")
    text = config_text(rows, lanes, wishes, notes)
    return Draft(out, rows, dict.fromkeys(inputs, 1) | counts, segments, lanes, text, notes)


def _takes(found: Survey, folder: Path, patterns: list[Pattern], notes: Notes) -> list[Take]:
    kinds = {
        path: kind.name for path, kind in sorted(found.inputs.items(), key=lambda item: str(item[0])) if not kind.ids
    }
    kinds |= {document.source: ANNOTATIONS for document in found.documents}
    files = [
        File.of(path, path.relative_to(folder).as_posix(), kind, "" if path.is_dir() else path.suffix)
        for path, kind in kinds.items()
    ]
    takes = attach(found.documents, pairing.pair(files, patterns), found.fields, notes)
    if patterns and takes:
        if not any(take.fields for take in takes):
            paths = listing((take.inputs[0].relative for take in takes), 3)
            raise InputError(
                f"No file fits --pattern {listing(each.text for each in patterns)}. The paths are: {paths}."
            )
        notes.add("Left out, as no pattern fits", *(f.path for take in takes if not take.fields for f in take.files))
        takes = [take for take in takes if take.fields]
    # Beside recordings that pair up, a kind of file that never does is the study's paperwork.
    sizes = Counter(file.kind for take in takes for file in take.inputs)
    joined = {file.kind for take in takes if len(take.files) > 1 or take.documents for file in take.inputs}
    strays = {kind for kind, size in sizes.items() if kind not in joined and 2 * size < max(sizes.values())}
    notes.add("Left out, as they pair with nothing", *(f.path for t in takes for f in t.inputs if f.kind in strays))
    takes = [take for take in takes if take.inputs[0].kind not in strays]
    pairing.name(takes)
    return takes


def _cell(path: Path, out: Path) -> str:
    try:
        text = Path(os.path.relpath(path, out)).as_posix()
    except ValueError:  # On another drive of Windows.
        return path.as_posix()
    # A cell that began with one of these would be guarded as a formula, or stripped.
    return f"./{text}" if text[0] in "=+-@'" or text[0].isspace() else text


def _fill_inputs(rows: list[Row], found: Survey, out: Path, notes: Notes) -> tuple[dict[str, Kind], dict[str, int]]:
    takes: dict[Take, list[Row]] = defaultdict(list)
    for row in rows:
        takes[row.take].append(row)
    columns = pairing.columns(list(takes))
    sounding = {t: f for t, f in columns.get("video", {}).items() if Waveform in found.inputs[f.path].signals}
    if sounding and "audio" in columns and columns["audio"].keys().isdisjoint(columns["video"]):
        columns["audio"] |= sounding
        notes.guesses.append("No take has both audio and video, so the videos' own sound fills the column audio.")
    _make_room(rows, set(columns))
    kinds = {}
    for column, files in columns.items():
        kinds[column] = Counter(found.inputs[file.path] for file in files.values()).most_common(1)[0][0]
        kinds[column] = Kind((Waveform,)) if column == "audio" and Video in kinds[column].signals else kinds[column]
        notes.add(f"Unpaired, with no {column}", *(take.id for take in takes if take not in files))
        for take, file in files.items():
            cells = {column: _cell(file.path, out)}
            if offset := take.offsets.get(file.path):
                cells[f"{column}.offset"] = time_cell(offset)
            elif file.path not in take.offsets and any(take.offsets.values()) and kinds[column].timed:
                notes.add(
                    f"Not linked in ELAN, so taken to begin at its time 0; else fill in {column}.offset", file.path
                )
            for row in takes[take]:
                row.cells |= cells
    if shifted := [column for column in columns if any(t.offsets.get(f.path) for t, f in columns[column].items())]:
        notes.guesses.append(f"Took the offsets of {listing(shifted)} from ELAN's synchronisation.")
    return kinds, {column: len(files) for column, files in columns.items()}


def _make_room(rows: list[Row], inputs: set[str]) -> None:
    """Spell each other column one way, and rename those that would be taken for an input or a stray offset."""
    names = list(dict.fromkeys(name for row in rows for name in row.cells))
    renamed = {}
    for name, spelling in zip(names, one_spelling(names, FIRST), strict=True):
        plain = folded(name)
        offset = next((c for c in inputs if plain in (f"{c}{gap}offset" for gap in "._- ")), None)
        clashes = plain in (*inputs, TURNS) or plain.endswith(".offset")
        renamed[name] = f"{offset}.offset" if offset else f"other {name.replace('.', ' ')}" if clashes else spelling
    if any(name != new for name, new in renamed.items()):
        for row in rows:
            row.cells = {renamed[name]: cell for name, cell in row.cells.items()}


def _fill_shared(
    rows: list[Row], tables: dict[Path, Kind], out: Path, taken: set[str], notes: Notes
) -> dict[str, Kind]:
    """Tables whose `id` column serves many recordings."""
    ids, kinds = {row["id"] for row in rows}, dict[str, Kind]()
    taken = taken | {folded(name) for row in rows for name in row.cells} | {*FIRST, TURNS}
    for path, kind in tables.items():
        if ids.isdisjoint(name for text in kind.ids for name in (text, text.rpartition(".")[0])):
            notes.add("Tables with none of the manifest's ids", path)
            continue
        column = pairing.words(path.stem).replace(" ", "_")
        column = (
            column if column.isidentifier() and column not in {*taken, *kinds} else f"table_{len(taken) + len(kinds)}"
        )
        kinds[column], cell = kind, _cell(path, out)
        for row in rows:
            row.cells[column] = cell
    return kinds


def _fill_segments(rows: list[Row], tiers: Tiers, speaker: str | None, notes: Notes) -> dict[str, list[Annotation]]:
    segments: dict[str, list[Annotation]] = {}
    cells: dict[tuple[Take, str], str] = {}
    for row in rows if tiers.turns else ():
        if (key := (row.take, row["subject"])) not in cells:
            turns = tiers.segments(row.take, row["subject"], speaker)
            cells[key] = f"{SEGMENTS}/{len(segments) + 1}-{file_name(row.take.id)}.csv" if turns else ""
            segments |= {cells[key]: turns} if turns else {}
        if cells[key]:
            row.cells[TURNS] = cells[key]
    if segments:
        notes.guesses.append(f"Took the subject's turns from '{tiers.turns}', so that speech lanes hear only those.")
        notes.add(
            "No turns, so speech is absent; write all under turns to use the whole",
            *(t.id for (t, _), c in cells.items() if not c),
        )
    else:
        notes.add(
            f"No turn of '{tiers.turns}' is known to be the subject's; name their value, or *, with --speaker",
            *(turn.value or "(empty)" for take, _ in cells for turn in tiers.segments(take, "", "*")),
        )
    return segments


def _advise(rows: list[Row], notes: Notes) -> None:
    if unknown := list(dict.fromkeys(row.take.id for row in rows if not row["subject"])):
        notes.remedies.append(
            f"The subject is unknown for {listing(unknown, 5)}. Fill in that column, or draft again with a pattern: "
            '--pattern "{subject}_*" where names begin with the person, "{subject}/**" where folders do, or '
            '"{subject}" where each name is another person.'
        )
    labels = {folded(row["label"]) for row in rows} - {""}
    if len(labels) < 2:
        notes.remedies.append(
            f"Found {'only one label' if labels else 'no labels'}. Fill in that column, or draft again with "
            "{label} in --pattern, or with --tier and the tier or column that holds them."
        )
