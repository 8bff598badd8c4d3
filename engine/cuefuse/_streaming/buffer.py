"""The recent past of one signal, from which windows are cut."""

import math
from collections import deque
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from cuefuse._extraction.measurement import Absent
from cuefuse._registry.abilities import states_extent
from cuefuse.errors import CuefuseError, NoSignal, UnreadableFile
from cuefuse.signals import Text, Turns, Waveform
from cuefuse.signals.timed import GAP_SECONDS, covered, extent


def is_empty(signal: Any) -> bool:
    """Whether a timed signal holds nothing. Words and turns may cover silence, which is something."""
    if isinstance(signal, Text | Turns) and signal.covers is not None:
        return not signal.covers
    return not len(signal if isinstance(signal, Waveform) else signal.times)


def reach(signal: Any) -> tuple[float, float]:
    """When a timed signal begins, and the time before which nothing can follow it. That is its last step's."""
    return signal.extent if states_extent(signal) else (float(signal.times[0]), float(signal.times[-1]))


class _Piece(NamedTuple):
    signal: Any
    begins: float
    reached: float
    run: int


class Buffer:
    """Timed pieces in order, or the values of a signal without a clock. Times are on the signal's own clock.

    Attributes:
        reached: Nothing more will come from before this time.
        absent: Why nothing more comes, where a converter or reader has said.
    """

    def __init__(self) -> None:
        self._pieces: deque[_Piece] = deque()
        self._values: list[tuple[float, Any]] = []
        self._run = 0
        self.reached = -math.inf
        self.absent: Absent | None = None

    def add(self, signal: Any, since: float = -math.inf) -> None:
        """Add the next piece. A signal without a clock holds from `since` on, and None then means that nothing does."""
        if not extent(signal):
            self._values = [*(value for value in self._values if value[0] < since), (since, signal)]
            self.reached = math.inf
        elif not is_empty(signal):
            begins, self.reached = reach(signal)
            self._pieces.append(_Piece(signal, begins, self.reached, self._run))
            self._values, self.absent = [], None

    def sever(self) -> None:
        """Keep what comes next from being joined to what came before."""
        self._run += 1

    def fail(self, error: CuefuseError, since: float = -math.inf) -> None:
        """Say why no more comes. Any error but a finding or a damaged file is the caller's to report."""
        if isinstance(error, NoSignal | UnreadableFile):
            self.absent = Absent.of(error)
            if self.reached == math.inf:
                self.add(None, since)

    def forget(self, before: float) -> None:
        """Let go of what no window from the second `before` on can need."""
        # A step that rounding has put just before a window still belongs to it.
        while self._pieces and self._pieces[0].reached < before - GAP_SECONDS:
            self._pieces.popleft()
        while len(self._values) > 1 and self._values[1][0] <= before:
            del self._values[0]

    def resumes(self, after: float) -> float:
        """The first time from `after` on at which there is something."""
        rests = (piece.signal.cut(after, math.inf) for piece in self._pieces if piece.reached >= after)
        return next((reach(rest)[0] for rest in rests if not is_empty(rest)), math.inf)

    def window(self, start: float, stop: float) -> Any:
        """The longest run within the window, or the value that holds at its end, or None."""
        if self._values:
            return next((value for since, value in reversed(self._values) if since < stop), None)
        parts = []
        for piece in self._pieces:
            if piece.begins > stop:
                break
            inside = start < piece.begins and piece.reached < stop - GAP_SECONDS
            part = piece.signal if inside else piece.signal.cut(start, stop)
            if not is_empty(part):
                parts.append((piece.run, part))
        runs = [_joined([part for _, part in run]) for _, run in groupby(parts, key=lambda pair: pair[0])]
        return runs[0] if len(runs) == 1 else max(runs, key=covered, default=None)


def _joined(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], Waveform):
        # A run is unbroken sound, although the times of its pieces follow a clock that drifts.
        return Waveform(np.concatenate([part.samples for part in parts]), parts[0].rate, parts[0].extent[0])
    return type(parts[0]).join(parts)
