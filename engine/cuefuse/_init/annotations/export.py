"""ELAN's tab-delimited export: a row per annotation without a header, or a column per tier below one.

Each of begin, end and duration comes in up to four formats, side by side. An export of several files names each in
a last column or in a line of its own, and lines that begin with # name the media.
"""

import re
from collections.abc import Iterator
from itertools import dropwhile, islice, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cuefuse._init.annotations.document import MAX_BYTES, Document, Link
from cuefuse.errors import InputError, listing
from cuefuse.sheets import WORKBOOKS, Sheet, read_text, seconds
from cuefuse.sheets.cells import number
from cuefuse.sheets.header import HEAD_ROWS, Row, extent

# The formats of time, by ELAN's names. A cell has the first that fits it.
_FORMATS = {
    "hh:mm:ss.ms": re.compile(r"\d+:\d\d(:\d\d)?([.,]\d+)?", re.A),
    "msec": re.compile(r"\d{1,15}", re.A),
    "ss.msec": re.compile(r"\d+([.,]\d+)?", re.A),
    "frames": re.compile(r"\d+(:\d\d){3}", re.A),
}
# Only the words before the dash are translated.
_HEADING = re.compile(r"(.+) - (?:(hh:mm:ss\.ms|ss\.msec|msec)|PAL.*|NTSC.*|hh:mm:ss:ff.*)", re.I)
_ENGLISH = ("begin time", "end time", "duration")
_DURATION = re.compile(r"dur|dauer|duur", re.I)
_MEDIA = re.compile(r"#(.+) -- offset: (-?[0-9]{1,15})\b")
_CLOCK = re.compile(r"\d\d:\d\d:\d\d\.\d{3}")
_ANNOTATION_ID = re.compile(r"\s*\[a\d+\]$")
UNNAMED_TIER = "annotation"
# After the times: the value, its description, and the file's name and path.
MAX_AFTER = 4
# Tier and participant, three times in every format, and what follows them.
MAX_WIDTH = 2 + 3 * len(_FORMATS) + MAX_AFTER
# Seconds by which times that ELAN rounded, or a spreadsheet did again, may disagree.
ROUNDING = 0.11


class _ExportLayout(NamedTuple):
    """Each row's times in seconds, and the places of its other cells.

    Attributes:
        tiers: With a column per tier, their names by place.
        lead: With a row per annotation, how many of tier and participant begin it.
        value: With a row per annotation, the place of its value.
    """

    starts: np.ndarray
    stops: np.ndarray
    tiers: dict[int, str] | None = None
    lead: int = 0
    value: int = 0


def read_export(path: Path) -> list[Document]:
    """Read a document for each file that was exported. Any other file gives no document."""
    source = _rows(path)
    rows = list(islice(source, HEAD_ROWS))
    if not _is_plausible([cells for _, cells in rows]):
        return []
    rows += source
    table = [row for row in rows if not _is_preamble(row[1])]
    header = next((row for row in table[:HEAD_ROWS] if any(map(_HEADING.fullmatch, row[1]))), None)
    if header:
        table = [row for row in table if row[0] > header[0] and row[1] != header[1]]
    else:
        table = list(dropwhile(lambda row: not _has_times(row[1]), table))
    if not table:
        return []
    width = max(extent(cells) for _, cells in [*table, header or table[0]])
    grid = pd.DataFrame([(cells + [""] * width)[:width] for _, cells in table], [row for row, _ in table], dtype=object)
    layout = _layout_by_header(grid, header[1], path) if header else _layout_by_times(grid, path)
    if layout:
        return _documents(path, rows, grid, layout)
    if any(_MEDIA.match(cells[0]) or len(list(filter(_CLOCK.fullmatch, cells))) > 1 for _, cells in rows[:HEAD_ROWS]):
        raise InputError(
            f"{path} looks like an export from ELAN, but not every row has a begin time and a later end time. "
            "Export it again with both, or give the .eaf files."
        )
    return []


def _rows(path: Path) -> Iterator[Row]:
    text = "" if path.suffix.lower() in WORKBOOKS else read_text(path, MAX_BYTES)
    if "\t" in text:
        # ELAN leaves quotation marks as they were typed, so one that is never closed must not swallow rows.
        lines = enumerate(re.split(r"\r\n?|\n", text), start=1)
        return ((row, [_unquoted(cell.strip()) for cell in line.split("\t")]) for row, line in lines if line.strip())
    try:
        return iter(Sheet(path).rows())
    except InputError:  # Prose, with a stray quotation mark.
        return iter(())


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _is_plausible(head: list[list[str]]) -> bool:
    """Whether to read on. A table of measurements has a header of its own, or is wide, or holds only numbers."""
    if any(_MEDIA.match(cells[0]) or any(map(_HEADING.fullmatch, cells)) for cells in head):
        return True
    widest = 0
    for cells in head:
        if _has_times(cells):
            return widest < extent(cells) <= MAX_WIDTH and any(cell and number(cell) is None for cell in cells)
        widest = max(widest, extent(cells))
    return False


def _is_preamble(cells: list[str]) -> bool:
    return extent(cells) < 2 or bool(_MEDIA.match(cells[0]))


def _has_times(cells: list[str]) -> bool:
    return sum(_format([cell]) is not None for cell in cells) >= 2


def _format(cells: list[str]) -> str | None:
    return next((name for name, form in _FORMATS.items() if all(map(form.fullmatch, cells))), None)


def _is_eaf(cell: str) -> bool:
    return cell.lower().endswith(".eaf")


def _seconds(grid: pd.DataFrame, formats: dict[int, str], path: Path) -> Iterator[np.ndarray]:
    """One time in seconds, from each column that gives it. Time codes count frames, which are too coarse."""
    if set(formats.values()) == {"frames"}:
        raise InputError(f"{path} has its times only as frames. Export it again with hh:mm:ss.ms, ss.msec or msec.")
    for place, form in formats.items():
        if form == "ss.msec":  # ELAN writes no thousands, so a comma is a spreadsheet's decimal mark.
            yield seconds(grid[place].str.replace(",", "."), str(path))
        elif form != "frames":
            yield seconds(grid[place], str(path)) / (1000 if form == "msec" else 1)


def _layout_by_header(grid: pd.DataFrame, header: list[str], path: Path) -> _ExportLayout:
    times: dict[str, dict[int, str]] = {}
    tiers = {}
    for place, name in enumerate(header):
        if match := _HEADING.fullmatch(name):
            times.setdefault(match[1], {})[place] = (match[2] or "frames").lower()
        elif name and not any(map(_is_eaf, grid[place])):
            tiers[place] = name
    names = list(times)
    if all(name.casefold() in _ENGLISH for name in names):
        names.sort(key=lambda name: _ENGLISH.index(name.casefold()))
    if len(names) < 2 or names[0].casefold() == "end time":
        raise InputError(f"{path} has only the times '{listing(names)}'. Export it again with begin and end times.")
    starts, stops = (next(_seconds(grid, times[name], path)) for name in names[:2])
    if _DURATION.match(names[1]):
        stops = starts + stops
    if len(tiers) > 1 and "tier" in map(str.casefold, tiers.values()):
        return _ExportLayout(starts, stops, lead=min(map(min, times.values())), value=max(tiers))
    return _ExportLayout(starts, stops, tiers)


def _layout_by_times(grid: pd.DataFrame, path: Path) -> _ExportLayout | None:
    """Without a header, the layout is the widest whose times agree with each other in every row."""
    formats = [_format(grid[place].tolist()) or "" for place in grid]
    layouts = sorted(product((1, 2, 3, 4), (3, 2), (2, 1, 0)), key=lambda layout: -layout[0] * layout[1])
    for n_formats, n_times, lead in layouts:
        value = lead + n_formats * n_times
        # A tier's name is never a time.
        if not 0 < len(formats) - value <= MAX_AFTER or not all(formats[lead:value]) or (lead and formats[0]):
            continue
        groups = np.arange(lead, value).reshape(n_times, n_formats).tolist()
        if any(formats[place] == "frames" for group in groups for place in group[:-1]):
            continue
        times = [list(_seconds(grid, {place: formats[place] for place in group}, path)) for group in groups]
        if not all(_agree(first, other) for first, *others in times for other in others):
            continue
        starts, stops, *durations = (group[0] for group in times)
        lengths = stops - starts
        if lengths.min() >= 0 and lengths.any() and all(_is_close(lengths, d) for d in durations):
            return _ExportLayout(starts, stops, lead=lead, value=value)
    return None


def _is_close(first: np.ndarray, other: np.ndarray) -> bool:
    return np.allclose(first, other, rtol=0, atol=ROUNDING)


def _agree(first: np.ndarray, other: np.ndarray) -> bool:
    # A spreadsheet writes 12.0 as 12, which then looks like milliseconds.
    return _is_close(first, other) or _is_close(first, 1000 * other)


def _documents(path: Path, rows: list[Row], grid: pd.DataFrame, layout: _ExportLayout) -> list[Document]:
    spans = dict(zip(grid.index, zip(layout.starts.tolist(), layout.stops.tolist(), strict=True), strict=True))
    document = Document(path)
    documents = [document]
    # A spreadsheet may have sorted the rows of several files together.
    by_name: dict[str, Document] = {}
    for row, cells in rows:
        if row not in spans and not _is_preamble(cells):
            continue
        name = next((cell.removeprefix("#") for cell in reversed(cells) if _is_eaf(cell)), "")
        media = _MEDIA.match(cells[0])
        if document.tiers and (media or name not in ("", document.name)):
            document = Document(path)
            documents.append(document)
        document.name = name or document.name
        if media:
            document.links.append(Link((media[1],), -int(media[2]) / 1000))
        elif row in spans:
            start, stop = spans[row]
            for tier, value, participant in _annotations(cells + [""] * grid.shape[1], layout):
                if np.isnan(start + stop):
                    raise InputError(f"{path}, row {row}: a time is missing. Fill it in, or delete the row.")
                if document.name:
                    document = by_name.setdefault(document.name, document)
                document.add(tier, start, stop, _ANNOTATION_ID.sub("", value), participant)
    for document in documents:
        if document.links and document.links[0].offset:
            document.remarks.append(
                "Times were taken to be ELAN's own. If 'Add master media time offset' was ticked, export again without"
            )
    return [document for document in documents if document.tiers]


def _annotations(cells: list[str], layout: _ExportLayout) -> list[tuple[str, str, str]]:
    """The tier, value and participant of each annotation in a row."""
    if layout.tiers is not None:
        return [(tier, cells[place], "") for place, tier in layout.tiers.items() if cells[place]]
    tier = cells[0] if layout.lead else UNNAMED_TIER
    participant = cells[1] if layout.lead > 1 else ""
    return [(tier, cells[layout.value], participant)]
