"""Spreadsheets that tell about recordings: their answers, or their labels and subjects."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from cuefuse._init.annotations import Document
from cuefuse._study.spelling import folded
from cuefuse.errors import InputError, listing
from cuefuse.sheets import read_sheet, seconds
from cuefuse.sheets.rows import open_sheet

# A sheet with more columns than this holds measurements, unless one is the label.
MAX_COLUMNS = 20
# Spans that all last this long, in whole numbers, may well be in milliseconds.
LONG_SECONDS = 300
KEYS = ("file", "filename", "file name", "path", "recording", "interview", "video", "audio", "clip", "id", "subject")
_EXPECTED = ("start", "stop", "end", "label", *KEYS)
_TIME = re.compile(
    r"(?:t[ _]?)?(?:(?P<start>start|begin|onset)|(?P<stop>stop|end|offset)|(?P<duration>duration))"
    r"(?:[ _.]?time)?[ _.(\[]*(?:(?P<ms>ms|msec|milliseconds)|s|secs?|seconds|[hms]+(?::[hms.]+)+)?[)\]]?"
)
_SUBJECT = re.compile(r"(subject|participant|person)([ _]?id)?")


def heading(name: str) -> str:
    """The manifest's name for a column or tier that tells the subject or the label, or else its own."""
    plain = folded(name)
    return "subject" if _SUBJECT.fullmatch(plain) else "label" if plain in ("label", "class") else name


def _times(cells: list[str]) -> dict[str, str]:
    """The headings of start and of stop or duration, if a row has both."""
    found: dict[str, str] = {}
    # A column called offset is the stop only for want of a plainer one.
    for cell in sorted(cells, key=lambda cell: folded(cell).startswith("offset")):
        if match := _TIME.fullmatch(folded(cell)):
            found.setdefault(next(role for role in ("start", "stop", "duration") if match[role]), cell)
    return found if "start" in found and len(found) > 1 else {}


def read_answers(path: Path) -> Document | None:
    """A sheet with a row per span, each other column as a tier. None if it is no such sheet."""
    header = next((cells for _, cells in open_sheet(path, None, _EXPECTED).head if _times(cells)), None)
    if header is None or (len(header) > MAX_COLUMNS and "label" not in map(heading, header)):
        return None
    sheet = read_sheet(path, expect=[*_EXPECTED, *_times(header).values()])
    if not (names := _times(list(sheet))):
        return None
    times = {role: _seconds(sheet.pop(name), name, path) for role, name in names.items()}
    starts, stops = times["start"], times["stop"] if "stop" in times else times["start"] + times["duration"]
    if len(wrong := sheet.index[~(starts <= stops)]):
        raise InputError(f"{path}, rows {listing(wrong)}: each needs a start that is before its stop. Correct them.")
    document, spans = Document(path, tabular=True), list(zip(starts.tolist(), stops.tolist(), strict=True))
    columns = {folded(heading(name)): sheet[name].tolist() for name in sheet}
    values = next((columns[name] for name in ("annotation", "value", "label") if name in columns), None)
    if values and "tier" in columns and columns.keys().isdisjoint(KEYS[:-1]):
        # ELAN's export, to which someone has added headings.
        document.tabular, people = False, columns.get("subject", [""] * len(spans))
        for tier, span, value, person in zip(columns["tier"], spans, values, people, strict=True):
            document.add(tier, *span, value, person)
    else:
        for name in sheet:
            for span, value in zip(spans, sheet[name], strict=True):
                document.add(name, *span, value)
    if spans and min(stops - starts) >= LONG_SECONDS and not np.any(np.array(spans) % 1):
        document.remarks.append("Times were taken for seconds. If they are milliseconds, add (ms) to their headings")
    return document


def _seconds(cells: pd.Series, name: str, path: Path) -> np.ndarray:
    match = _TIME.fullmatch(folded(name))
    return seconds(cells, f"{path}, column {name}") / (1000 if match and match["ms"] else 1)


def read_facts(path: Path, fields: Collection[str]) -> pd.DataFrame | None:
    """A sheet with a label or subject, whose rows one key or the pattern's `fields` tell apart. None if it is not."""
    head = open_sheet(path, None, _EXPECTED).head
    if not any({"label", "subject"} & set(map(heading, cells)) for _, cells in head):
        return None
    sheet = read_sheet(path, expect=_EXPECTED)
    keys = [[name] for name in sheet if folded(heading(name)) in KEYS]
    keys.append([name for name in sheet if folded(heading(name)) in set(fields) - {"label"}])
    told = {"label", "subject"} & set(map(heading, sheet))
    unique = any(key and not sheet.duplicated(key).any() for key in keys)
    return sheet if told and unique and min(sheet.shape) > 1 else None
