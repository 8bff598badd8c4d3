"""The manifest's columns that name files: each take's own, tables for all takes, and the subject's turns."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from cuefuse._init.annotations.document import Annotation
from cuefuse._init.folder import SEGMENTS, Contents
from cuefuse._init.kinds import COLUMNS, FileKind
from cuefuse._init.marks import FoundFile, words
from cuefuse._init.notes import Notes
from cuefuse._init.rows import ManifestRow, time_cell
from cuefuse._init.takes import Take
from cuefuse._init.tiers import turns_of
from cuefuse._storage.outputs import file_name
from cuefuse._study.spelling import folded, one_spelling
from cuefuse.errors import listing
from cuefuse.signals import Turns, Video, Waveform

TURNS = COLUMNS[Turns]
# Columns that mean something to the engine, so that no column of the user's may have their name.
RESERVED = ("id", "subject", "label", "start", "stop", "end", TURNS)
# Letters of a mark that go into a column's name.
MAX_MARK = 20


def add_files(rows: list[ManifestRow], kinds: dict[Path, FileKind], out: Path, notes: Notes) -> dict[str, FileKind]:
    """Put each take's files and their offsets into its rows, with paths from `out`. Returns each column's kind."""
    takes = list(dict.fromkeys(row.take for row in rows))
    columns = _file_columns(takes)
    audio, video = COLUMNS[Waveform], COLUMNS[Video]
    sounding = {take: file for take, file in columns.get(video, {}).items() if Waveform in kinds[file.path].signals}
    if sounding and audio in columns and columns[audio].keys().isdisjoint(columns[video]):
        columns[audio] |= sounding
        notes.guesses.append("No take has both audio and video, so the videos' own sound fills the column audio.")
    _rename_details(rows, columns)

    inputs: dict[str, FileKind] = {}
    cells: dict[Take, dict[str, str]] = defaultdict(dict)
    for column, files in columns.items():
        commonest = Counter(kinds[file.path] for file in files.values()).most_common(1)[0][0]
        inputs[column] = FileKind((Waveform,)) if column == audio and Video in commonest.signals else commonest
        if any(kinds[file.path].has_speakers for file in files.values()):
            inputs[column] = replace(inputs[column], has_speakers=True)
        notes.doubt(
            "Several sound tracks, of which a player's choice is read. For another, give the lanes of sound "
            "reader = {track = 2}",
            [file.path for file in files.values() if kinds[file.path].several_tracks],
        )
        notes.doubt(f"Unpaired, with no {column}", [take.id for take in takes if take not in files])
        for take, file in files.items():
            cells[take][column] = _path_cell(file.path, out)
            if take.offsets.get(file.path):
                cells[take][f"{column}.offset"] = time_cell(take.offsets[file.path])
            elif file.path not in take.offsets and any(take.offsets.values()) and inputs[column].timed:
                advice = f"Not linked in ELAN, so taken to begin at its time 0; else fill in {column}.offset"
                notes.doubt(advice, [file.path])
    for row in rows:
        row.inputs |= cells[row.take]
    shifted = [column for column in columns if any(f"{column}.offset" in own for own in cells.values())]
    if shifted:
        notes.guesses.append(f"Took the offsets of {listing(shifted)} from ELAN's synchronisation.")
    return inputs


def _file_columns(takes: list[Take]) -> dict[str, dict[Take, FoundFile]]:
    """A kind of file gets several columns only where a take has several such files, as from two cameras."""
    # A device's files have the same kind, marks and ending, and the same place among such files of their take.
    devices: dict[tuple[str, tuple[str, ...], str, int], dict[Take, FoundFile]] = defaultdict(dict)
    for take in takes:
        seen = Counter[object]()
        for file in take.inputs:
            device = file.kind, tuple(file.marks), file.ending.lower()
            devices[*device, seen[device]][take] = file
            seen[device] += 1

    # Devices that never meet in a take share a column, which is known by the marks of the commonest.
    by_kind: dict[str, list[tuple[list[str], dict[Take, FoundFile]]]] = defaultdict(list)
    for (kind, marks, ending, _), files in sorted(devices.items(), key=lambda item: (-len(item[1]), item[0])):
        for _, others in by_kind[kind]:
            if others.keys().isdisjoint(files):
                others |= files
                break
        else:
            by_kind[kind].append(([*marks, ending.lstrip(".")], files))

    columns: dict[str, dict[Take, FoundFile]] = {}
    for kind, own in sorted(by_kind.items()):
        shared = set.intersection(*(set(names) for names, _ in own)) | {kind, "offset"}
        for number, (names, files) in enumerate(own, start=1):
            mark = next((name for name in names if name not in shared), "")
            column = f"{kind}_" + re.sub(r"\W+", "_", mark)[:MAX_MARK].strip("_")
            column = column.removesuffix("_")
            columns[f"{column}_{number}" if column in columns else column] = files
    return columns


def _rename_details(rows: list[ManifestRow], inputs: Collection[str]) -> None:
    """Spell each of the user's columns one way, and rename any that the engine would mistake. Offsets are kept."""
    offsets = {f"{column}{gap}offset": f"{column}.offset" for column in inputs for gap in "._- "}
    names = list(dict.fromkeys(name for row in rows for name in row.details))
    renamed = dict(zip(names, one_spelling(names), strict=True))
    for name, spelling in renamed.items():
        if folded(name) in (*RESERVED, *inputs) or folded(name).endswith(".offset"):
            renamed[name] = f"other {spelling.replace('.', ' ')}"
    moved = {name: offsets[folded(name)] for name in names if folded(name) in offsets}
    for row in rows:
        row.inputs |= {moved[name]: cell for name, cell in row.details.items() if name in moved}
        row.details = {renamed[name]: cell for name, cell in row.details.items() if name not in moved}


def add_tables(rows: list[ManifestRow], contents: Contents, out: Path, notes: Notes) -> dict[str, FileKind]:
    """Give every row the tables whose `id` column serves many recordings. Returns each new column's kind."""
    # A table may call a recording by its id, by the name of one of its files, or by its subject.
    ids = {row.id for row in rows} | {row.subject for row in rows}
    ids |= {file.path.stem for row in rows for file in row.take.inputs}
    taken = {*RESERVED, *map(folded, {name for row in rows for name in row.cells})}
    inputs: dict[str, FileKind] = {}
    for path, kind in contents.inputs.items():
        if not kind.ids:
            continue
        if ids.isdisjoint(kind.ids) and ids.isdisjoint(PureWindowsPath(name).stem for name in kind.ids):
            notes.doubt("Tables with none of the manifest's ids; if a column has them, head it id", [path])
            continue
        column = words(path.stem).replace(" ", "_")
        if kind.signals[0] is Turns and not any(TURNS in row.inputs for row in rows):
            column = TURNS
        elif not column.isidentifier() or column in taken:
            column = next(name for n in range(len(taken) + 1) if (name := f"table_{n + 1}") not in taken)
        taken.add(column)
        written = contents.sheets[path].written.values() if path in contents.sheets else ()
        telling = [name for name in written if folded(name) not in (*kind.telling, "subject")]
        inputs[column] = replace(kind, telling=(*kind.telling, *telling))
        cell = _path_cell(path, out)
        for row in rows:
            row.inputs[column] = cell
    return inputs


def add_turns(rows: list[ManifestRow], tier: str, speaker: str | None, notes: Notes) -> dict[str, list[Annotation]]:
    """Name in each row a file of its subject's turns. Returns the turns that each such file is to hold."""
    speakers: dict[tuple[Take, str], list[ManifestRow]] = defaultdict(list)
    for row in rows:
        speakers[row.take, row.subject].append(row)
    files: dict[str, list[Annotation]] = {}
    for (take, subject), own_rows in speakers.items():
        if turns := turns_of(take, tier, subject, speaker):
            name = f"{SEGMENTS}/{len(files) + 1}-{file_name(take.id)}.csv"
            files[name] = turns
            for row in own_rows:
                row.inputs[TURNS] = name
    if files:
        notes.guesses.append(f"Took the subject's turns from '{tier}', so that lanes of sound hear only those.")
        silent = [row.take.id for row in rows if TURNS not in row.inputs]
        notes.doubt("No turns, so speech is absent; write all under turns to use the whole", silent)
    else:
        values = [turn.value or "(empty)" for take, _ in speakers for turn in turns_of(take, tier, "", "*")]
        notes.doubt(f"No turn of '{tier}' is known to be the subject's; name their value, or *, with --speaker", values)
    return files


def _path_cell(path: Path, out: Path) -> str:
    try:
        text = Path(os.path.relpath(path, out)).as_posix()
    except ValueError:  # On another drive of Windows.
        return path.as_posix()
    # A cell that began with one of these would be guarded as a formula, or stripped.
    return f"./{text}" if text[0] in "=+-@'" or text[0].isspace() else text
