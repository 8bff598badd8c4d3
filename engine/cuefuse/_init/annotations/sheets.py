"""Spreadsheets that tell about recordings: their answers, or their labels and subjects."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from cuefuse._init.annotations.document import Document
from cuefuse._study.spelling import folded
from cuefuse.errors import CuefuseError, InputError, listing
from cuefuse.sheets import Sheet, read_sheet, seconds

# A sheet with more columns than this holds measurements, unless one is the label.
MAX_COLUMNS = 20
# Spans that all last this many seconds, in whole numbers, may well be in milliseconds.
LONG_SECONDS = 300
# The headings of columns that name a recording.
FILE_KEYS = ("file", "filename", "file name", "path", "recording", "interview", "video", "audio", "clip", "id")
KEYS = (*FILE_KEYS, "subject")
_EXPECTED = ("start", "stop", "end", "label", *KEYS)
_TIME = re.compile(
    r"(?:t[ _]?)?(?:(?P<start>start|begin|onset)|(?P<stop>stop|end|offset)|(?P<duration>duration))"
    r"(?:[ _.]?time)?[ _.(\[]*(?:(?P<ms>ms|msec|milliseconds)|s|secs?|seconds|[hms]+(?::[hms.]+)+)?[)\]]?"
)


def heading(name: str) -> str:
    """Give `subject` or `label` for a column or tier that tells one of those, and otherwise its own name."""
    if re.fullmatch(r"(subject|participant|person)([ _]?id)?", folded(name)):
        return "subject"
    return "label" if folded(name) in ("label", "class") else name


def read_answers(path: Path) -> list[Document]:
    """Read a sheet with a row for each span, and each other column as a tier. Any other file gives no document."""
    header = next(filter(_time_headings, _first_rows(path)), None)
    if header is None or (len(header) > MAX_COLUMNS and "label" not in map(heading, header)):
        return []
    sheet = read_sheet(path, expect=[*_EXPECTED, *_time_headings(header).values()])
    times = {role: _seconds(sheet.pop(name), path) for role, name in _time_headings(list(sheet)).items()}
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
    is_export = value and "tier" in names and names.keys().isdisjoint(FILE_KEYS)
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


def read_facts(path: Path, fields: Collection[str]) -> pd.DataFrame | None:
    """Read a sheet with a label or subject, whose rows one key or the pattern's `fields` tell apart; or give None."""
    if not any(map(_has_facts, _first_rows(path))):
        return None
    sheet = read_sheet(path, expect=_EXPECTED)
    keys = [[name] for name in sheet if folded(heading(name)) in KEYS]
    keys.append([name for name in sheet if folded(heading(name)) in set(fields) - {"label"}])
    is_unique = any(key and not sheet.duplicated(key).any() for key in keys)
    return sheet if _has_facts(list(sheet)) and is_unique and min(sheet.shape) > 1 else None


def _first_rows(path: Path) -> list[list[str]]:
    try:
        return [cells for _, cells in Sheet(path, None, _EXPECTED).head]
    except CuefuseError:  # Prose, with a stray quotation mark.
        return []


def _has_facts(header: list[str]) -> bool:
    return any(heading(name) in ("label", "subject") for name in header)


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
