"""Track-row-column files, as Motion Analysis, OpenSim, OpenCap and Pose2Sim write them."""

import csv
import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from cuefuse.errors import UnreadableFile
from cuefuse.sheets import read_text
from cuefuse.signals import Skeleton
from cuefuse_mocap.readers.base import SkeletonReader, check_size, drop_cut_line, without_placeholders
from cuefuse_mocap.readers.clock import duration_between, true_times
from cuefuse_mocap.readers.ends import END_BYTES, ends, filled_lines
from cuefuse_mocap.readers.keypoints import lacks_depth, standing

# The file's type, the names of its settings, their values, the markers' names, and X1 Y1 Z1 ...
HEADER_LINES = 5
# Frame number and time come before the coordinates.
LEADING = 2

_HEADING = re.compile(r"\s*frame\S*( #)?\s+time", re.I)
_DELIMITER = re.compile(r'^"?frame ?#?"? ?([,;]) ?"?time', re.I | re.M)
_QUOTED_DECIMAL = re.compile(r'"(-?\d+),(\d+)"')
_LABEL = re.compile(r"\b([XYZ])(\d{0,9})\b", re.I)


class TrcReader(SkeletonReader):
    """Track-row-column text (.trc): markers or joint centres.

    The columns must be in the order Frame#, Time, X1, Y1, Z1, X2 and so on. Empty cells and zeros are gaps. Markers
    become joints as in the reader `c3d`. A file whose Z is zero throughout can give a flat skeleton.
    """

    suffixes = (".trc",)

    def _duration(self, path: Path) -> float:
        start, end = ends(path)
        head, tail = (filled_lines(_tab_separated(text, start)) for text in (start, end))
        first = [float(cell) for cell in _cells(head[HEADER_LINES])[:LEADING]]
        last = [float(cell) for cell in _cells(tail[-1])[:LEADING]]
        return duration_between(first, last, float(_settings(head)["datarate"]))

    def _read(self, path: Path) -> Skeleton:
        settings, names, rows = _sections(path)
        check_size(len(rows), len(names))
        try:
            table = _table(rows, LEADING + 3 * len(names))
            rate = float(settings.get("datarate", "nan"))
        except ValueError as error:
            raise UnreadableFile(f"its numbers are damaged: {str(error)[:200]}") from error
        if (table[:, 0] % 1 > 0).any() and (np.diff(table[:, 1]) == 1).all() and rate != 1:
            raise UnreadableFile("its columns are out of order: the frame numbers stand under Time. Put them first.")
        points = without_placeholders(table[:, LEADING:].reshape(len(table), -1, 3))
        skeleton = self._from_names(points, names, true_times(table[:, 1], rate))
        flat = lacks_depth(skeleton)
        skeleton = self._placed(replace(skeleton, flat=flat), "y", settings.get("units", ""))
        return standing(skeleton) if flat else skeleton


def _sections(path: Path) -> tuple[dict[str, str], list[str], list[str]]:
    """The settings by their names in lower case, the markers' names, and the lines of frames."""
    text = read_text(path)
    text = _tab_separated(text, text[:END_BYTES])
    lines = filled_lines(text)
    settings = _settings(lines)
    names = _names(lines[3])
    rows = lines[HEADER_LINES:]
    _check_order(lines[4], len(names))
    if rows and text[-1] not in "\r\n" and len(_cells(rows[-1])) < LEADING + 3 * len(names):
        drop_cut_line(rows, settings.get("numframes", ""))
    return settings, names, rows


def _tab_separated(text: str, start: str) -> str:
    """With tabs between cells, and without decimal commas and quotation marks. `start` is the file's beginning."""
    delimiter = _DELIMITER.search(start)
    if delimiter:
        text = _QUOTED_DECIMAL.sub(r"\1.\2", text).replace(delimiter[1], "\t")
    return text.replace(",", ".").replace('"', "")


def _settings(lines: list[str]) -> dict[str, str]:
    if len(lines) < HEADER_LINES or not _HEADING.match(lines[3]):
        raise UnreadableFile("it is not a TRC file, whose fourth line begins with 'Frame#' and 'Time'.")
    return dict(zip(lines[1].lower().split(), lines[2].split(), strict=False))


def _cells(line: str) -> list[str]:
    return line.split("\t" if "\t" in line else None)


def _names(line: str) -> list[str]:
    """A name stands above the first of its three columns, or the names simply follow each other."""
    cells = [cell.strip() for cell in _cells(line.strip())[LEADING:]]
    return list(filter(None, cells)) if any(cells[1::3] + cells[2::3]) else cells[::3]


def _check_order(line: str, markers: int) -> None:
    """Refuse labels other than X1 Y1 Z1 X2 ..., since the markers' names may or may not have moved with them."""
    labels = [(axis.upper(), int(number or 0)) for axis, number in _LABEL.findall(line)[: 3 * markers]]
    for place, (axis, number) in enumerate(labels):
        before = labels[max(place - 1, 0)][1]
        numbered_wrongly = number != before if place % 3 else number < before
        if axis != "XYZ"[place % 3] or numbered_wrongly:
            raise UnreadableFile(
                f"its columns are out of order at {axis}{number or ''}, column {LEADING + place + 1}. "
                "Put each marker's X, Y and Z under its name, and label them X1 Y1 Z1 X2 and so on."
            )


def _table(rows: list[str], width: int) -> np.ndarray:
    """Rows × width, with NaN for empty cells. Cells of markers without a name are left out."""
    import pandas as pd

    separator = "\t" if "\t" in rows[0] else r"\s+"
    # A first row of the full width lets later ones be shorter.
    text = io.BytesIO("\n".join(["\t".join(map(str, range(width))), *rows]).encode())
    table = pd.read_csv(
        text,
        sep=separator,
        usecols=range(width),
        index_col=False,
        dtype=np.float64,
        skipinitialspace=True,
        quoting=csv.QUOTE_NONE,
    )
    return table.to_numpy()
