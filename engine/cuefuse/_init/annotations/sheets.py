"""Spreadsheets with a row for each span of a recording, such as an answer or a turn."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from cuefuse._init.annotations import headings
from cuefuse._init.annotations.document import Document
from cuefuse._init.annotations.headings import MAX_CLASSES, heading
from cuefuse._study.spelling import folded
from cuefuse.errors import CuefuseError, InputError, listing
from cuefuse.sheets import Sheet, read_sheet, seconds
from cuefuse.sheets.cells import number

# A sheet with more columns than this holds measurements, unless one is the label.
MAX_COLUMNS = 20
# Spans that all last this many seconds, in whole numbers, may well be in milliseconds.
LONG_SECONDS = 300
# Headings by which to know a sheet's header.
EXPECTED = ("start", "stop", "end", "label", "subject", "id", "file", "filename", "path", "video", "audio", "clip")
_TIME = re.compile(
    r"(?:t[ _]?)?(?:(?P<start>start|begin|onset)|(?P<stop>stop|end|offset)|(?P<duration>duration))"
    r"(?:[ _.]?time)?[ _.(\[]*(?:(?P<ms>ms|msec|milliseconds)|s|secs?|seconds|[hms]+(?::[hms.]+)+)?[)\]]?"
)


def read_answers(path: Path, label: str | None = None) -> list[Document]:
    """Read a sheet with a row for each span, and each other column as a tier. Any other file gives no document.

    `label` is the heading that the user gave for the labels.
    """
    header = next(filter(_time_headings, first_rows(path)), None)
    if header is None:
        return []
    labels = [name for name in header if headings.names_labels(name, label)]
    if len(header) > MAX_COLUMNS and not labels:
        return []
    sheet = read_sheet(path, expect=[*EXPECTED, *_time_headings(header).values()])
    columns = {role: sheet.pop(name) for role, name in _time_headings(list(sheet)).items()}
    if not labels and _holds_measurements(sheet):
        return []
    times = {role: _seconds(column, path) for role, column in columns.items()}
    if not times:
        return []
    starts = times["start"]
    stops = times["stop"] if "stop" in times else starts + times["duration"]
    wrong = sheet.index[~(starts <= stops)]
    if len(wrong):
        raise InputError(f"{path}, rows {listing(wrong)}: each needs a start that is before its stop. Correct them.")

    names = {folded(heading(name)): name for name in sheet}
    value = names.get("annotation") or names.get("value") or names.get("label")
    # ELAN's export, to which someone has added headings.
    is_export = value and "tier" in names and not any(map(headings.names_files, names))
    if not is_export and "subject" not in names:
        sheet = _with_subject(sheet, labels)
    document = Document(path, tabular=not is_export)
    for start, stop, cells in zip(starts.tolist(), stops.tolist(), sheet.to_dict("records"), strict=False):
        if is_export:
            document.add(cells[names["tier"]], start, stop, cells[value], cells.get(names.get("subject"), ""))
        else:
            for name, cell in cells.items():
                document.add(name, start, stop, cell)
    if len(starts) and min(stops - starts) >= LONG_SECONDS and not np.any([starts % 1, stops % 1]):
        document.remarks.append("Times were taken for seconds. If they are milliseconds, add (ms) to their headings")
    return [document]


def _holds_measurements(sheet: pd.DataFrame) -> bool:
    """Whether all that is told of the spans is numbers, and in no column the small whole ones that code classes."""
    columns = [name for name in sheet if not (headings.names_files(name) or headings.names_people(name))]
    for name in columns:
        values = {number(cell) for cell in set(sheet[name]) if cell}
        if None in values or values <= set(range(-1, MAX_CLASSES + 1)):
            return False
    return bool(columns)


def _with_subject(sheet: pd.DataFrame, labels: list[str]) -> pd.DataFrame:
    """A column such as `Speaker` tells the subject if it names a person for each labelled span, and otherwise turns."""
    labels = [name for name in sheet if name in labels or headings.names_categories(name)]
    for name in filter(headings.names_people, sheet if labels else ()):
        speakers = sheet[name][sheet[labels[0]] != ""]
        if name != labels[0] and all(speakers) and headings.are_people(speakers):
            return sheet.rename(columns={name: "subject"})
    return sheet


def first_rows(path: Path) -> list[list[str]]:
    """Give the cells of a file's first rows, or none if it is no sheet."""
    try:
        return [cells for _, cells in Sheet(path, None, EXPECTED).head]
    except CuefuseError:  # Prose, with a stray quotation mark.
        return []


def _time_headings(header: list[str]) -> dict[str, str]:
    """The headings of `start` and of `stop` or `duration`, if the row has both."""
    found: dict[str, str] = {}
    # A column called offset is the stop only for want of a plainer one.
    for name in sorted(header, key=lambda name: folded(name).startswith("offset")):
        match = _TIME.fullmatch(folded(name))
        for role in ("start", "stop", "duration"):
            if match and match[role]:
                found.setdefault(role, name)
    return found if "start" in found and len(found) > 1 else {}


def _seconds(column: pd.Series, path: Path) -> np.ndarray:
    match = _TIME.fullmatch(folded(str(column.name)))
    return seconds(column, f"{path}, column {column.name}") / (1000 if match and match["ms"] else 1)
