"""ELAN's tab-delimited export: a row per annotation without a header, or a column per tier below one.

Each of begin, end and duration comes in up to four formats, side by side. An export of several files names each in
a last column or in a line of its own, and lines that begin with # name the media.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, product
from pathlib import Path

import pandas as pd

from cuefuse._init.annotations import MAX_BYTES, Document, Link
from cuefuse.errors import InputError, listing
from cuefuse.sheets import read_text, seconds
from cuefuse.sheets.cells import number
from cuefuse.sheets.header import HEAD_ROWS, Row, extent
from cuefuse.sheets.rows import WORKBOOKS, open_sheet

# In ELAN's own order. Time codes count frames, which are coarser than the rest.
CLOCK, SECONDS, MILLISECONDS, FRAMES = range(4)
_CELLS = tuple(
    re.compile(form, re.A) for form in (r"\d+:\d\d(:\d\d)?([.,]\d+)?", r"\d+([.,]\d+)?", r"\d{1,15}", r"\d+(:\d\d){3}")
)
# Only the words before the dash are translated.
_HEADING = re.compile(r"(.+) - (?:(hh:mm:ss\.ms)|(ss\.msec)|(msec)|(PAL.*|NTSC.*|hh:mm:ss:ff.*))", re.I)
_DURATION = re.compile(r"dur|dauer|duur", re.I)
_MEDIA = re.compile(r"#(.+) -- offset: (-?[0-9]{1,15})\b")
_ID = re.compile(r"\s*\[a\d+\]$")
# After the times: the value, its description, and the file's name and path.
MAX_AFTER = 4
# Seconds by which times that ELAN rounded, or a spreadsheet did again, may disagree.
ROUNDING = 0.11
UNNAMED = "annotation"

Times = tuple[Sequence[float], Sequence[float]]
# By row: the tier, start, stop, value and participant of each annotation.
Entries = dict[int, list[tuple[str, float, float, str, str]]]


def read_export(path: Path) -> list[Document]:
    """A document for each file that was exported, or none if this is no export."""
    source = _rows(path)
    if not _is_plausible(rows := list(islice(source, HEAD_ROWS))):
        return []
    rows += source
    table = [row for row in rows if not _is_preamble(row[1])]
    header = next((row for row in table[:HEAD_ROWS] if any(map(_HEADING.fullmatch, row[1]))), None)
    if header:
        table = [row for row in table if row[0] > header[0] and row[1] != header[1]]
    else:
        table = table[next((i for i, row in enumerate(table[:HEAD_ROWS]) if _has_times(row[1])), len(table)) :]
    if not table:
        return []
    width = max(extent(cells) for _, cells in [*table, header or table[0]])
    grid = pd.DataFrame([(cells + [""] * width)[:width] for _, cells in table], [row for row, _ in table], dtype=object)
    entries = _by_column(grid, header[1], path) if header else _by_row(grid, rows, path)
    return _documents(path, rows, entries) if entries else []


def _is_plausible(head: list[Row]) -> bool:
    """Whether to read on. A table of measurements has a header of its own, or is wide, or holds only numbers."""
    if any(_MEDIA.match(cells[0]) or any(map(_HEADING.fullmatch, cells)) for _, cells in head):
        return True
    table = [cells for _, cells in head if not _is_preamble(cells)]
    first = next((place for place, cells in enumerate(table) if _has_times(cells)), None)
    if first is None or (width := extent(table[first])) > 2 + 3 * len(_CELLS) + MAX_AFTER:
        return False
    return all(extent(cells) < width for cells in table[:first]) and any(c and number(c) is None for c in table[first])


def _rows(path: Path) -> Iterator[Row]:
    if path.suffix.lower() not in WORKBOOKS and "\t" in (text := read_text(path, MAX_BYTES)):
        # ELAN leaves quotation marks as they were typed, so one that is never closed must not swallow rows.
        lines = enumerate(re.split(r"\r\n?|\n", text), start=1)
        return ((row, [_unquoted(cell.strip()) for cell in line.split("\t")]) for row, line in lines if line.strip())
    try:
        return iter(open_sheet(path, None, ()).rows())
    except InputError:  # Prose, with a stray quotation mark.
        return iter(())


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _is_preamble(cells: list[str]) -> bool:
    return extent(cells) < 2 or bool(_MEDIA.match(cells[0]))


def _has_times(cells: list[str]) -> bool:
    return sum(any(form.fullmatch(cell) for form in _CELLS) for cell in cells) >= 2


def _seconds(cells: pd.Series, form: int, path: Path) -> Sequence[float]:
    if form == FRAMES:
        raise InputError(f"{path} has its times only as frames. Export it again with hh:mm:ss.ms, ss.msec or msec.")
    # ELAN writes no thousands, so a comma is a spreadsheet's decimal mark.
    times = seconds(cells.str.replace(",", ".") if form == SECONDS else cells, str(path))
    return list(times / 1000 if form == MILLISECONDS else times)


def _by_column(grid: pd.DataFrame, header: list[str], path: Path) -> Entries:
    timed: dict[str, dict[int, int]] = {}
    for place, match in enumerate(map(_HEADING.fullmatch, header)):
        if match and match.lastindex:
            timed.setdefault(match[1], {})[match.lastindex - 2] = place
    order = ("begin time", "end time", "duration")
    if all(name.casefold() in order for name in timed):
        timed = dict(sorted(timed.items(), key=lambda item: order.index(item[0].casefold())))
    if len(timed) < 2 or next(iter(timed)).casefold() == "end time":
        raise InputError(f"{path} has only the times '{listing(timed)}'. Export it again with begin and end times.")
    starts, stops = (_seconds(grid[forms[min(forms)]], min(forms), path) for forms in list(timed.values())[:2])
    if _DURATION.match(list(timed)[1]):
        stops = [start + duration for start, duration in zip(starts, stops, strict=True)]
    files = _file_columns(grid)
    names = {place: name for place, name in enumerate(header) if name and not _HEADING.fullmatch(name)}
    tiers = {place: name for place, name in names.items() if place not in files and place in grid}
    if any(name.casefold() == "tier" for name in tiers.values()) and max(tiers) > min(tiers):
        lead = next(place for place, name in enumerate(header) if _HEADING.fullmatch(name))
        return _entries(grid, (starts, stops), lead, max(tiers))
    return {
        row: [(name, start, stop, cells[place], "") for place, name in tiers.items() if cells[place]]
        for row, cells, start, stop in zip(grid.index, grid.to_numpy().tolist(), starts, stops, strict=True)
    }


def _file_columns(grid: pd.DataFrame) -> list[int]:
    return [place for place in grid if any(map(_is_eaf, grid[place]))]


def _is_eaf(cell: str) -> bool:
    return cell.lower().endswith(".eaf")


def _by_row(grid: pd.DataFrame, rows: list[Row], path: Path) -> Entries:
    """Without a header, the layout is the widest whose times agree with each other in every row."""
    forms = [_form(grid[place]) for place in grid]
    layouts = sorted(product((1, 2, 3, 4), (3, 2), (2, 1, 0)), key=lambda layout: -layout[0] * layout[1])
    for formats, groups, lead in layouts:
        after = lead + formats * groups
        if not 0 < len(forms) - after <= MAX_AFTER or None in forms[lead:after]:
            continue
        if lead and forms[0] is not None:  # A tier's name is never a time.
            continue
        columns = [range(first, first + formats) for first in range(lead, after, formats)]
        if times := _agreeing(grid, forms, columns, path):
            return _entries(grid, times, lead, after)
    if any(_MEDIA.match(cells[0]) or sum(map(_is_clock, cells)) > 1 for _, cells in rows[:HEAD_ROWS]):
        raise InputError(
            f"{path} looks like an export from ELAN, but not every row has a begin time and a later end time. "
            "Export it again with both, or give the .eaf files."
        )
    return {}


def _is_clock(cell: str) -> bool:
    return bool(re.fullmatch(r"\d\d:\d\d:\d\d\.\d{3}", cell))


def _form(cells: pd.Series) -> int | None:
    order = (CLOCK, MILLISECONDS, SECONDS, FRAMES)
    return next((form for form in order if all(map(_CELLS[form].fullmatch, cells))), None)


def _agreeing(grid: pd.DataFrame, forms: list[int | None], columns: list[range], path: Path) -> Times | None:
    """Begin and end, if each group of columns is one time in several formats, and any third is their difference."""
    times = []
    for group in columns:
        if any(forms[place] == FRAMES for place in group[:-1]):
            return None
        usable = [place for place in group if forms[place] != FRAMES] or group
        first, *others = (pd.Series(_seconds(grid[place], forms[place] or CLOCK, path)) for place in usable)
        # A spreadsheet writes 12.0 as 12, which then looks like milliseconds.
        scales = (1, 1000)
        if not all(any(((first - scale * other).abs() < ROUNDING).all() for scale in scales) for other in others):
            return None
        times.append(first)
    lengths = times[1] - times[0]
    if (lengths < 0).any() or not lengths.any() or any(((lengths - t).abs() > ROUNDING).any() for t in times[2:]):
        return None
    return list(times[0]), list(times[1])


def _entries(grid: pd.DataFrame, times: Times, lead: int, value: int) -> Entries:
    """Of rows that begin with `lead` of tier and participant."""
    return {
        row: [(cells[0] if lead else UNNAMED, start, stop, cells[value], cells[1] if lead > 1 else "")]
        for row, cells, start, stop in zip(grid.index, grid.to_numpy().tolist(), *times, strict=True)
    }


def _documents(path: Path, rows: list[Row], entries: Entries) -> list[Document]:
    documents = [Document(path)]
    for row, cells in rows:
        if row not in entries and not _is_preamble(cells):
            continue
        name = next((cell.removeprefix("#") for cell in reversed(cells) if _is_eaf(cell)), "")
        media = _MEDIA.match(cells[0])
        renamed = name and name != documents[-1].name
        if documents[-1].tiers and (renamed or media):
            documents.append(Document(path))
        document = documents[-1]
        document.name = name or document.name
        if media:
            document.links.append(Link((media[1],), -int(media[2]) / 1000))
        for tier, start, stop, value, participant in entries.get(row, ()):
            if start != start or stop != stop:
                raise InputError(f"{path}, row {row}: a time is missing. Fill it in, or delete the row.")
            document.add(tier, start, stop, _ID.sub("", value), participant)
    for document in documents:
        if document.links and document.links[0].offset:
            document.remarks.append(
                "Times were taken to be ELAN's own. If 'Add master media time offset' was ticked, export again without"
            )
    return _joined(documents)


def _joined(documents: list[Document]) -> list[Document]:
    """One document for each name, as a spreadsheet may have sorted the rows of several files together."""
    joined: dict[object, Document] = {}
    for document in documents:
        if (first := joined.setdefault(document.name or document, document)) is not document:
            for tier, annotations in document.tiers.items():
                first.tiers.setdefault(tier, []).extend(annotations)
    return [document for document in joined.values() if document.tiers]
