"""The parts of a recording in which the subject is the one speaking."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cuefuse._study.recording import WHOLE, Recording
from cuefuse._study.speakers import SUBJECT as SUBJECT
from cuefuse._study.speakers import SpeakerChoice
from cuefuse.errors import InputError, NoSignal, listing
from cuefuse.sheets import read_sheet, seconds
from cuefuse.sheets.memory import frame_text
from cuefuse.signals import Turns
from cuefuse.signals.timed import Spans as Spans
from cuefuse.signals.timed import merged

if TYPE_CHECKING:
    import pandas as pd


class Segments:
    """Reads each file of segments once, however many rows and lanes use it.

    Args:
        read_turns: Gives the turns in a file of a plugin's format, and None for any other, which is read as a sheet.
        complete: Whether what is given holds all of a recording's turns, as it does outside a stream.
    """

    def __init__(self, read_turns: Callable[[Path], Turns | None] = lambda path: None, complete: bool = True) -> None:
        self._read = cache(lambda path: read_turns(path) or _read_sheet(path))
        self._complete = complete

    def of(self, recording: Recording, column: str) -> Spans | None:
        """The subject's spans in seconds on the recording's clock, ordered and disjoint; None where all of it counts.

        Raises:
            NoSignal: The recording has no segments in this column, or none of the subject's.
        """
        given = self._given(recording, column)
        if given is None:
            return None
        if isinstance(given, Turns):
            try:
                given = subject_spans(given, recording.speaker(column)._replace(complete=self._complete))
            except InputError as error:
                raise InputError(f"{recording}: {error}") from None
        return _not_empty(np.asarray(given) + recording.offset(column))

    def turns(self, recording: Recording, column: str) -> Turns | None:
        """Everybody's turns on the recording's clock, or None where the segments name no speakers. Raises as `of`."""
        given, offset = self._given(recording, column), recording.offset(column)
        return Turns(given.starts + offset, given.stops + offset, given.speakers) if isinstance(given, Turns) else None

    def _given(self, recording: Recording, column: str) -> Turns | np.ndarray | None:
        given = recording.inputs.get(column)
        if given is None:
            raise NoSignal(f"no '{column}' were given; give {column}={WHOLE} if the whole file is the subject")
        if isinstance(given, str):
            return None
        where = f"'{column}' of {recording}"
        if isinstance(given, Path):
            return self._read(given)
        if hasattr(given, "columns"):
            return _of_sheet(frame_text(given, where), where)
        return given if isinstance(given, Turns) else _pairs(given, where if recording.id else column)


def subject_spans(turns: Turns, speaker: SpeakerChoice) -> Spans:
    """The seconds in which the subject speaks, on the clock of `turns`. Raises as `SpeakerChoice.among` does."""
    return _not_empty(span for name in speaker.among(turns.speakers) for span in turns.spans(name))


def _pairs(given: Any, column: str) -> np.ndarray:
    try:
        spans = np.array([(start, stop) for start, stop in given], dtype=float).reshape(-1, 2)
    except (TypeError, ValueError):
        raise InputError(f"{column} must be a file, '{WHOLE}', or pairs of start and stop seconds.") from None
    if not (spans[:, 0] <= spans[:, 1]).all():
        raise InputError(f"{column}: each span's start must be before its stop.")
    return spans


def _read_sheet(path: Path) -> Turns | np.ndarray:
    return _of_sheet(read_sheet(path, expect=("start", "stop", "speaker")), path)


def _of_sheet(sheet: "pd.DataFrame", where: object) -> Turns | np.ndarray:
    """Its turns, or if it names no speakers, the subject's spans × (start, stop)."""
    sheet = sheet.rename(columns=str.casefold)
    if "start" not in sheet or "stop" not in sheet:
        raise InputError(f"{where} needs the columns start and stop, and has {listing(sheet)}.")
    spans = np.column_stack([seconds(sheet[name], f"{where}, column {name}") for name in ("start", "stop")])
    wrong = sheet.index[~(spans[:, 0] <= spans[:, 1])]
    if len(wrong):
        raise InputError(f"{where}, rows {listing(wrong)}: each span needs a start that is before its stop.")
    if "speaker" not in sheet or not len(spans):
        return spans
    return Turns(spans[:, 0], spans[:, 1], tuple(sheet["speaker"]))


def _not_empty(spans: Iterable[Any]) -> Spans:
    found = merged(spans)
    if not found:
        raise NoSignal("the list of segments is empty")
    return found
