"""Sheets of points as capture systems and trackers export them.

Four rules cover them:

- Settings stand above the table, each a name followed by its value. They give the rate and the unit.
- A row of bare axes (X, Y, Z) divides the columns into points. The rows above it give each point a name, and perhaps
  a person, a kind and a quantity. A row below it gives units.
- Without a header, a setting may list the names of the markers.
- A lone word begins a section, and a lone number below it is that section's rate.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cuefuse.errors import InputError, NoSignal, UnreadableFile, listing
from cuefuse.sheets import WORKBOOKS, Sheet, read_text
from cuefuse.sheets.cells import number
from cuefuse.sheets.header import Row
from cuefuse_mocap.readers.clock import ROUNDED_TIME
from cuefuse_mocap.readers.columns import clocks, find_points, gathered, named_points, one_track
from cuefuse_mocap.readers.ends import ends
from cuefuse_mocap.readers.names import name_key
from cuefuse_mocap.readers.points import CONFIDENCE, FRAME, TIME, Points, stated_rate

if TYPE_CHECKING:
    import pandas as pd

# The sheets of an Xsens workbook that hold its positions, in metres with Z up, and its settings.
POSITIONS, SETTINGS = "Segment Position", "General Information"
# Rows at the top of a section that are searched for its header, which has five; and sections, of which Nexus has six.
SECTION_HEAD, MAX_SECTIONS = 10, 100
UNITS = {"mm": "mm", "cm": "cm", "m": "m", "in": "in", "inches": "in"} | {
    f"{prefix}{ending}": unit
    for prefix, unit in (("milli", "mm"), ("centi", "cm"), ("", "m"))
    for ending in ("meters", "metres")
}
# Motive's kinds of point, the best first. Those on a bone or a rigid body are solved, not seen.
KINDS = ("marker", "bone", "bonemarker", "rigidbodymarker", "rigidbody")
_QUANTITIES = {"position", "rotation"}
_CONFIDENCE = re.compile(CONFIDENCE)
_ID = re.compile(r"[\dA-F:]*")
_WORDED_LINE = re.compile(r'\n"?[^\W\d]')


@dataclass
class _Point:
    """A point's columns by their place in (x, y, z, confidence), and what the header says of it."""

    parts: dict[int, int]
    name: str = ""
    person: str = ""
    kind: str = ""
    unit: str = ""


@dataclass
class _Section:
    """The first rows of a table, and the number of the row before which it ends."""

    head: list[Row] = field(default_factory=list)
    stop: int | None = None

    @property
    def title(self) -> str:
        return self.head[0][1][0]


@dataclass
class ExportReader:
    """Reads the points of a CSV file or a workbook.

    Args:
        count_known: Says how many of some names the reader can use, to choose among kinds of point.
        sheet: The name of a workbook's sheet.
        header, decimal: Whether the file has column names, and its decimal mark. None infers them.
        world: Whether to take the columns that are called "world", where it has others as well.
        subject: Whose rows to take, where a column names several people.
        every_row: Whether to take each row for the next frame, whoever it names.
    """

    count_known: Callable[[list[str]], int]
    sheet: str | None = None
    header: bool | None = None
    decimal: str | None = None
    world: bool = True
    subject: str | None = None
    every_row: bool = False

    def read(self, path: Path) -> Points:
        """Return the points in the file at `path`, with the rate and the unit that it states."""
        if path.suffix.lower() in WORKBOOKS and self.sheet in (None, POSITIONS):
            positions = _sheet_if_any(path, POSITIONS)
            if positions:
                points = self._points(positions)
                settings = _sheet_if_any(path, SETTINGS)
                if not settings:
                    return points
                return replace(points, rate=_rate(_settings(settings.head)), unit="m", up="z", fixed_up=True)
        return self._points(Sheet(path, self.sheet, header=self.header))

    def _points(self, sheet: Sheet) -> Points:
        sections = _sections(sheet)
        # Nexus puts its markers under Trajectories. Model Outputs may hold points too.
        for section in sorted(sections, key=lambda section: section.title.lower() != "trajectories"):
            points = self._below_axes(sheet, section)
            if points:
                return points
        if len(sections) > 1 or any("Sub Frame" in cells for _, cells in sheet.head[:SECTION_HEAD]):
            titles = listing(section.title for section in sections)
            raise InputError(f"none of its sections holds positions: {titles}. Export it with its trajectories.")
        if "noofframes" in _settings(sheet.head) or _marker_names(sheet.head):
            return self._below_marker_names(sheet)
        data = sheet.measurements(decimal=self.decimal, is_time=lambda name: bool(TIME.fullmatch(name)))
        data = data if self.every_row else one_track(data, self.subject)
        return replace(named_points(data, self.world), rate=_rate(_settings(enumerate(sheet.above))))

    def _below_axes(self, sheet: Sheet, section: _Section) -> Points | None:
        """The points of a table that has a row of bare axes, or None if it has no such row."""
        head = section.head
        place = next((place for place, (_, cells) in enumerate(head) if _has_axes(cells, head[place - 1][1])), None)
        if place is None:
            return None
        start = next((row for row, cells in head[place + 1 :] if _is_data(cells)), None)
        if start is None:
            raise NoSignal("it holds no motion")
        axes = head[place][1]
        units = [cells for row, cells in head[place + 1 :] if row < start]
        columns = _described([cells for _, cells in head[:place]], axes, units[0] if units else [])
        settings = _settings(head[:place])
        if "local" in (settings.get("coordinatespace", "").lower(), settings.get("reference", "").lower()):
            columns = [column for column in columns if column.kind not in ("bone", "")]
            if not columns:
                raise InputError("its bones are placed relative to each other. Export it in global coordinates.")
        if not columns and (section.stop or head is not sheet.head):
            return None
        if not columns:
            raise InputError("it holds no positions, only rotations or other quantities. Export its markers or bones.")
        columns = self._best_kind(columns)
        data = _body(sheet, start, section.stop, self.decimal)
        data = data.reindex(columns=range(max(len(axes), data.shape[1])))
        values = gathered(data, [column.parts for column in columns])
        # A tracker that was told to expect more people than came leaves their columns empty.
        is_seen = np.isfinite(values[..., 0]).any(axis=0)
        present = {column.person for column, seen in zip(columns, is_seen, strict=True) if seen}
        kept = [place for place, column in enumerate(columns) if column.person in present or not present]
        names = [f"{columns[place].person}:{columns[place].name}".removeprefix(":") for place in kept]
        # The first columns' names stand in the row of axes, or in the one above if that leaves them empty.
        above = head[place - 1][1] if place else []
        titles = [own or other for own, other in zip_longest(axes, above[: len(axes)], fillvalue="")]
        leading = {name: data[at] for at, name in enumerate(titles) if TIME.fullmatch(name) or FRAME.fullmatch(name)}
        if axes[0] == "coords":  # DeepLabCut's frame numbers stand below the labels of its header rows.
            leading["frame"] = data[0]
        times, frames = clocks(data[[]].assign(**leading))
        return Points(
            values[:, kept] if len(kept) < len(columns) else values,
            names if any(names) else [],
            times,
            frames,
            _rate(settings) or _lone_number(head[:place]),
            columns[0].unit or UNITS.get(settings.get("lengthunits", settings.get("units", "")).lower(), ""),
            "z" if columns[0].unit else "y",
        )

    def _best_kind(self, columns: list[_Point]) -> list[_Point]:
        """The points of the one kind that has most known names. A bone and a marker may share a name."""
        kinds = defaultdict(list)
        for column in sorted(columns, key=lambda column: (*KINDS, column.kind).index(column.kind)):
            kinds[column.kind].append(column)
        if len(kinds) == 1:
            return columns
        return max(kinds.values(), key=lambda own: self.count_known([column.name for column in own]))

    def _below_marker_names(self, sheet: Sheet) -> Points:
        """The points of a file whose settings list its markers, as Qualisys's do. It may have a header too."""
        head: list[Row] = []
        for start, cells in sheet.rows():
            if _is_data(cells):
                break
            head.append((start, cells))
        else:
            raise NoSignal("it holds no motion")
        names, settings = _marker_names(head), _settings(head)
        if not names:
            raise InputError("it names no markers, so it holds other data than their positions. Export it as 3D.")
        rate = _rate(settings)
        data = _body(sheet, start, None, self.decimal)
        stated = number(settings.get("noofframes", ""))
        if stated and len(data) < stated - 1 and _lacks_line_end(sheet):
            raise UnreadableFile(f"it is cut short in frame {len(data):,} of {stated:,.0f}.")
        header = head[-1][1]
        if find_points(header):
            data = data.iloc[:, : len(header)].set_axis(header, axis=1)
            points = named_points(data.loc[:, ~data.columns.duplicated()])
            return replace(points, rate=rate, unit="mm", up="z")
        numbers = data.select_dtypes("number").to_numpy()
        leading = _count_clocks(numbers, rate, numbers.shape[1] - 3 * len(names))
        end = leading + 3 * len(names)
        if numbers.shape[1] < end or np.isfinite(numbers[:, end:]).any():
            raise InputError(
                f"it names {len(names)} markers, but its rows do not hold three numbers for each. "
                "Export it with column headers."
            )
        timing = dict(zip(("frame", "time"), numbers.T[:leading], strict=False)) if leading == 2 else {}
        times, frames = clocks(data[[]].assign(**timing))
        return Points(numbers[:, leading:end].reshape(len(numbers), -1, 3), names, times, frames, rate, "mm", "z")


def _sheet_if_any(path: Path, title: str) -> Sheet | None:
    with suppress(InputError):  # Any other fault than a missing sheet comes up again when the workbook is read.
        return Sheet(path, title)
    return None


def _is_data(cells: list[str]) -> bool:
    return number(next((cell for cell in cells if cell and cell.lower() not in ("nan", "null")), "0")) is not None


def _is_title(cells: list[str]) -> bool:
    return cells[0][:1].isalpha() and not any(cells[1:])


def _lone_number(rows: list[Row]) -> float | None:
    """The rate that stands alone below a section's title."""
    for (_, title), (_, cells) in pairwise(rows):
        if _is_title(title) and not any(cells[1:]):
            return number(cells[0])
    return None


def _sections(sheet: Sheet) -> list[_Section]:
    """The sections that have a title and a rate, or else the whole sheet as one."""
    whole = _Section(sheet.head)
    if not _lone_number(sheet.head[:2]):
        return [whole]
    if sheet.path.suffix.lower() not in WORKBOOKS:
        # Splitting every row is slow, and needless unless more lines begin with a word than a title and a header.
        worded = _WORDED_LINE.finditer("\n" + read_text(sheet.path))
        if len(list(islice(worded, 3))) < 3:
            return [whole]
    sections: list[_Section] = []
    for row, cells in sheet.rows():
        if _is_title(cells):
            if len(sections) == MAX_SECTIONS:
                raise UnreadableFile(f"it has more than {MAX_SECTIONS} sections.")
            if sections:
                sections[-1].stop = row
            sections.append(_Section())
        if len(sections[-1].head) < SECTION_HEAD:
            sections[-1].head.append((row, cells))
    return sections


def _settings(rows: Iterable[Row]) -> dict[str, str]:
    """By the `name_key` of each cell, the one that follows it. A row may also be one cell, as in "fps: 30"."""
    settings: dict[str, str] = {}
    for _, cells in rows:
        cells = cells if any(cells[1:]) else re.split(r"\s*[:=]\s*", "".join(cells[:1]), maxsplit=1)
        for name, value in pairwise(cells):
            if name[:1].isalpha() or name.startswith("#"):
                settings.setdefault(name_key(name), value)
    return settings


def _rate(settings: dict[str, str]) -> float | None:
    return stated_rate({name: number(value.lower().removesuffix("hz").strip()) for name, value in settings.items()})


def _marker_names(rows: list[Row]) -> list[str]:
    return next((list(filter(None, cells[1:])) for _, cells in rows if name_key(cells[0]) == "markernames"), [])


def _count_clocks(numbers: np.ndarray, rate: float | None, spare: int) -> int:
    """How many of the first columns count frames or seconds. There can be no more than `spare`."""
    steps = np.diff(numbers[:, : max(min(spare, 2), 0)], axis=0).T
    if len(steps) == 2 and (steps[0] >= 1).all() and not (steps[0] % 1).any() and (steps[1] > 0).all():
        return 2
    if len(steps) and ((steps[0] == 1).all() or (rate and (np.abs(steps[0] - 1 / rate) < ROUNDED_TIME).all())):
        return 1
    return 0


def _has_axes(cells: list[str], above: list[str]) -> bool:
    """Whether a row has X and Y side by side: more than once, or below a row that says Position."""
    pairs = sum(pair == ("x", "y") for pair in pairwise(map(str.lower, cells)))
    return pairs > 1 or (pairs == 1 and "Position" in above)


def _body(sheet: Sheet, start: int, stop: int | None, decimal: str | None) -> "pd.DataFrame":
    """The rows of a table, without a last one in which the file breaks off, perhaps amid a number."""
    data = sheet.columns(start, stop, decimal)
    if stop is None and len(data) > 1 and _lacks_line_end(sheet):
        before, last = (np.flatnonzero(filled).max(initial=0) for filled in data.iloc[-2:].notna().to_numpy())
        return data.iloc[:-1] if last < before else data
    return data


def _lacks_line_end(sheet: Sheet) -> bool:
    return sheet.path.suffix.lower() not in WORKBOOKS and not ends(sheet.path)[1].endswith(("\n", "\r"))


def _described(above: list[list[str]], axes: list[str], units: list[str]) -> list[_Point]:
    """The points that are positions, from the row of axes, the rows above it and the row of units below it."""
    lower = [*map(str.lower, axes), "", ""]
    columns = []
    for place in range(len(axes)):
        if lower[place : place + 2] == ["x", "y"]:
            width = 3 if lower[place + 2] == "z" else 2
            parts = {part: place + part for part in range(width)}
            columns.append(_Point(parts | ({3: place + width} if _CONFIDENCE.fullmatch(lower[place + width]) else {})))
    starts = [column.parts[0] for column in columns]
    is_position = np.ones(len(columns), dtype=bool)
    namings = []
    for cells in above:
        words = _over(cells, starts)
        keys = [word.lower().replace(" ", "") for word in words]
        label = name_key(next(filter(None, cells[: starts[0]]), ""))
        if _QUANTITIES.intersection(keys):
            is_position &= [key == "position" for key in keys]
        elif words and (label == "type" or set(keys) <= set(KINDS)):
            columns = [replace(column, kind=key) for column, key in zip(columns, keys, strict=True)]
        elif words and label in ("individuals", "individual", "subject", "person"):
            columns = [replace(column, person=word) for column, word in zip(columns, words, strict=True)]
        elif words and label not in ("id", "parent", "scorer") and not all(map(_ID.fullmatch, words)):
            namings.append(words)
    # Qualisys puts a bone's name in the row of axes, before its X.
    inline = [axes[start - 1] for start in starts]
    is_inline = len(set(inline)) == len(starts) > 2
    names = max(namings, key=lambda words: len(set(words)), default=inline if is_inline else [""] * len(columns))
    for place, (column, name, start) in enumerate(zip(columns, names, starts, strict=True)):
        unit = "".join(units[start : start + 1]).strip("()[]").lower()
        column.name, column.unit = name, UNITS.get(unit, "")
        is_position[place] &= not unit or unit in UNITS or unit in ("px", "pixels")
    return [column for column, wanted in zip(columns, is_position, strict=True) if wanted]


def _over(cells: list[str], starts: list[int]) -> list[str]:
    """A header row's word for each point, which is repeated or left out over its Y. Nothing for a row of settings."""
    cells = cells + [""] * (starts[-1] + 2 - len(cells))
    if not cells[starts[0]] or any(cells[start + 1] not in ("", cells[start]) for start in starts):
        return []
    words = [cells[starts[0]]]
    for start in starts[1:]:
        words.append(cells[start] or words[-1])  # A merged cell has its word in its first column only.
    return words
