"""The parts of a recording in which the subject is the one speaking."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cuefuse._study.recording import WHOLE, Recording
from cuefuse._study.spelling import folded
from cuefuse.errors import InputError, NoSignal, listing
from cuefuse.sheets import read_sheet, seconds
from cuefuse.sheets.memory import frame_text

if TYPE_CHECKING:
    import pandas as pd

Spans = tuple[tuple[float, float], ...]
SUBJECT = "subject"


class Segments:
    """Reads each file of segments once, however many rows and lanes use it."""

    def __init__(self) -> None:
        self._read = cache(_read)

    def of(self, recording: Recording, column: str) -> Spans | None:
        """Ordered, disjoint spans on the recording's clock, or None where all of it counts."""
        given = recording.inputs.get(column)
        if given is None:
            raise NoSignal(f"no '{column}' were given; give {column}={WHOLE} if the whole file is the subject")
        if isinstance(given, str):
            return None
        if isinstance(given, Path):
            spans = self._read(given)
        elif hasattr(given, "columns"):
            spans = _spans(frame_text(given, where := f"'{column}' of {recording}"), where)
        else:
            spans = _pairs(given, f"'{column}' of {recording}" if recording.id else column)
        return _merged(spans + recording.offset(column))


def _pairs(given: Any, column: str) -> np.ndarray:
    try:
        spans = np.array([(start, stop) for start, stop in given], dtype=float).reshape(-1, 2)
    except (TypeError, ValueError):
        raise InputError(f"{column} must be a file, '{WHOLE}', or pairs of start and stop seconds.") from None
    if not (spans[:, 0] <= spans[:, 1]).all():
        raise InputError(f"{column}: each span's start must be before its stop.")
    return spans


def _read(path: Path) -> np.ndarray:
    return _spans(read_sheet(path, expect=("start", "stop", "speaker")), path)


def _spans(sheet: "pd.DataFrame", where: object) -> np.ndarray:
    sheet = sheet.rename(columns=str.casefold)
    if "start" not in sheet or "stop" not in sheet:
        raise InputError(f"{where} needs the columns start and stop, and has {listing(sheet)}.")
    spans = np.column_stack([seconds(sheet[name], f"{where}, column {name}") for name in ("start", "stop")])
    if len(wrong := sheet.index[~(spans[:, 0] <= spans[:, 1])]):
        raise InputError(f"{where}, rows {listing(wrong)}: each span needs a start that is before its stop.")
    if "speaker" not in sheet:
        return spans
    own = np.array([folded(speaker) == SUBJECT for speaker in sheet["speaker"]], dtype=bool)
    if len(spans) and not own.any():
        speakers = listing(sorted(set(sheet["speaker"])))
        raise NoSignal(f"no segment has the speaker '{SUBJECT}' (there is only: {speakers})")
    return spans[own]


def _merged(spans: Iterable[Any]) -> Spans:
    merged: list[tuple[float, float]] = []
    for start, stop in sorted((float(start), float(stop)) for start, stop in spans if start < stop):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(stop, merged[-1][1]))
        else:
            merged.append((start, stop))
    if not merged:
        raise NoSignal("the list of segments is empty")
    return tuple(merged)
