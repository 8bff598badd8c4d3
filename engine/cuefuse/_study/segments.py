"""The parts of a recording in which the subject is the one speaking."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from cuefuse._study.recording import WHOLE, Recording
from cuefuse._study.speakers import SpeakerChoice
from cuefuse.errors import InputError, NoSignal
from cuefuse.sheets.intervals import UNNAMED, SeveralRecordings, intervals, own_turns, read_intervals
from cuefuse.sheets.memory import frame_text
from cuefuse.signals import Turns
from cuefuse.signals.timed import Spans as Spans
from cuefuse.signals.timed import merged


class Segments:
    """Reads each file of segments once, however many rows and lanes use it.

    Args:
        read_turns: Gives the turns in a file of a plugin's format, and None for any other, which is read as a sheet.
        complete: Whether what is given holds all of a recording's turns, as it does outside a stream.
    """

    def __init__(self, read_turns: Callable[[Path], Turns | None] = lambda path: None, complete: bool = True) -> None:
        self._read = cache(lambda path: _turns(lambda: read_turns(path) or own_turns(read_intervals(path), path)))
        self._complete = complete

    def of(self, recording: Recording, column: str) -> Spans | None:
        """The subject's spans in seconds on the recording's clock, ordered and disjoint; None where all of it counts.

        Raises:
            NoSignal: The recording has no segments in this column, or none of the subject's.
        """
        given: Turns | np.ndarray | Spans | None = self._given(recording, column)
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
            turns = _own(self._read(given), recording)
        elif hasattr(given, "columns"):
            turns = _own(_turns(lambda: own_turns(intervals(frame_text(given, where), where), where)), recording)
        else:
            return given if isinstance(given, Turns) else _pairs(given, where if recording.id else column)
        if set(turns.speakers) - {UNNAMED}:
            return turns
        if turns.speakers and (name := recording.speaker(column).name):
            raise InputError(
                f"{column}.speaker is '{name}', but {where} names no speakers. Name them, in a table under the "
                f"heading speaker, or leave {column}.speaker empty if every turn is the subject's."
            )
        return np.column_stack([turns.starts, turns.stops])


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


def _own(found: Turns | SeveralRecordings, recording: Recording) -> Turns:
    """The recording's turns. Those of several recordings are told apart by its id, or by the name of an input."""
    if isinstance(found, Turns):
        return found
    stems = [each.stem for each in recording.inputs.values() if isinstance(each, Path)]
    for wanted in (recording.id, *stems):
        if wanted in found.turns:
            return found.turns[wanted]
    for wanted in (recording.id, *stems):
        fitting = [name for name in found.turns if PureWindowsPath(name).stem == wanted]
        if len(fitting) == 1:
            return found.turns[fitting[0]]
    raise InputError(f"{recording} has no turns of its own. {found}")


def _turns(read: Callable[[], Turns]) -> Turns | SeveralRecordings:
    try:
        return read()
    except SeveralRecordings as several:
        return several


def _not_empty(spans: Iterable[Any]) -> Spans:
    found = merged(spans)
    if not found:
        raise NoSignal("the list of segments is empty")
    return found
