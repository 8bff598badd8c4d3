"""Time as signals keep it.

A timed signal has `times` (seconds, ascending) and `cut(start, stop)`, which keeps `start <= time < stop` and
leaves the times as they were. The class method `join(parts)` lets it serve `segments` and be a converter's
output. It may state its `extent` and `duration` where it knows them better than its times tell.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from cuefuse.errors import InputError

# Times that differ by less than this many seconds are the same instant, however they were rounded.
INSTANT = 1e-7
# Frames further apart than both these seconds and this many usual steps have a gap between them: a few dropped
# frames are bridged, and the pause between two joined segments is not.
GAP_SECONDS, GAP_STEPS = 0.25, 2.5
# Ticks a second that hold all usual frame rates exactly, and are ten times the rounding of seconds since 1970.
CLOCK = 360_000

Spans = tuple[tuple[float, float], ...]
"""Pairs of start and stop seconds, in order and without overlap."""


def checked_times(times: Any, steps: int) -> np.ndarray:
    """`times` as an array, after checking that it has one finite, non-decreasing value for each of `steps`."""
    seconds = np.asarray(times, dtype=np.float64)
    if seconds.shape != (steps,):
        raise InputError(f"Expected one time for each of {steps} steps, got shape {seconds.shape}.")
    if not np.isfinite(seconds).all() or (np.diff(seconds) < 0).any():
        raise InputError("Times must be finite and in ascending order.")
    return seconds


def checked_intervals(starts: Any, stops: Any, count: int, unit: str) -> tuple[np.ndarray, np.ndarray]:
    """`starts` and `stops` as arrays, after checking that all `count` of them are in order. `unit` names one."""
    begins, ends = np.asarray(starts, dtype=np.float64), np.asarray(stops, dtype=np.float64)
    if not begins.shape == ends.shape == (count,):
        raise InputError(
            f"Expected a start and a stop for each of {count} {unit}s, got shapes {begins.shape} and {ends.shape}."
        )
    if not (np.isfinite(begins) & np.isfinite(ends) & (begins <= ends)).all():
        raise InputError(f"Each {unit} needs a finite start that is not after its stop.")
    return begins, ends


def merged(spans: Iterable[Any]) -> Spans:
    """The seconds that any of `spans`, which are `(start, stop)` pairs, covers."""
    found: list[tuple[float, float]] = []
    for start, stop in sorted((float(start), float(stop)) for start, stop in spans if start < stop):
        if found and start <= found[-1][1]:
            found[-1] = (found[-1][0], max(stop, found[-1][1]))
        else:
            found.append((start, stop))
    return tuple(found)


def clipped(spans: Spans, start: float, stop: float) -> Spans:
    """What lies of the spans from `start` up to `stop` seconds."""
    return merged((max(begins, start), min(ends, stop)) for begins, ends in spans)


def hull(starts: np.ndarray, stops: np.ndarray) -> Spans:
    """One span from the first of `starts` to the last of `stops`, or none where there are no intervals."""
    if not len(starts):
        return ()
    # An interval without length must lie inside it, even at the end.
    end = max(stops.max(), starts.max() + 10 * INSTANT)
    return ((float(starts.min()), float(end)),)


def between(times: np.ndarray, start: float, stop: float) -> slice:
    """The slice of the ascending `times` with `start <= time < stop`, in seconds."""
    slack = max(INSTANT, 2 * math.ulp(times[-1])) if len(times) else 0
    first, last = np.searchsorted(times, [start - slack, stop - slack])
    return slice(int(first), int(last))


def elapsed(times: Any, first: float | None = None) -> Any:
    """Seconds since `first`, or since the first of `times`: the very same numbers wherever the clock starts."""
    return np.rint((times - (times[:1] if first is None else first)) * CLOCK) / CLOCK


def step(times: np.ndarray) -> float:
    """The usual seconds between two neighbouring `times`; zero where there are not two."""
    if len(times) < 2:
        return 0.0
    # The median. NumPy's own takes five times as long on the few frames of a window.
    steps = np.sort(times[1:] - times[:-1])
    return float(steps[(len(steps) - 1) // 2] + steps[len(steps) // 2]) / 2


def is_gap(steps: np.ndarray, usual: float) -> np.ndarray:
    """Which of these seconds between neighbouring steps are gaps, in a signal whose `step` is `usual`."""
    return steps > max(GAP_SECONDS, GAP_STEPS * usual)


def runs(marked: np.ndarray) -> np.ndarray:
    """Find the runs of True in `marked`. Returns shape (runs, 2): the first index, and the one after the last."""
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)


def extent(signal: Any) -> tuple[float, float] | None:
    """When a signal begins and ends, or None for one without a clock."""
    stated = getattr(signal, "extent", None)
    if stated is not None:
        return stated
    times = getattr(signal, "times", None)
    if times is None or not hasattr(signal, "cut"):
        return None
    return (float(times[0]), float(times[-1]) + step(times)) if len(times) else (0.0, 0.0)


def duration(signal: Any) -> float:
    """Seconds of a timed signal, not counting the gaps between joined parts."""
    stated = getattr(signal, "duration", None)
    return len(signal.times) * step(signal.times) if stated is None else stated


def unbroken(times: np.ndarray, seen: Any = slice(None)) -> float:
    """Seconds that the `seen` ones of `times` cover without their gaps, even if they are irregular or repeat."""
    usual, kept = step(np.unique(times)), np.unique(times[seen])
    steps = np.diff(kept, prepend=-np.inf)
    return float(np.where(is_gap(steps, usual), usual, steps).sum())


def covered(signal: Any) -> float:
    """Seconds of a timed signal without its gaps, whatever its steps hold."""
    stated = getattr(signal, "duration", None)
    return unbroken(signal.times) if stated is None else stated


class Frames:
    """A base that gives `cut` and `join` to a dataclass whose arrays have a row for each frame.

    Attributes:
        per_frame: The names of those fields, `times` among them.
    """

    per_frame: ClassVar[tuple[str, ...]]
    times: np.ndarray

    def _arrays(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in self.per_frame if getattr(self, name) is not None}

    def _with(self: Any, arrays: dict[str, np.ndarray]) -> Any:
        return replace(self, **arrays)

    def cut(self, start: float, stop: float) -> Self:
        """Return the frames with `start <= time < stop`, in seconds. They keep their times."""
        kept = between(self.times, start, stop)
        return self._with({name: array[kept] for name, array in self._arrays().items()})

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Return `parts`, which come from one source, as one signal. They keep their times."""
        first = parts[0]
        return first._with({name: np.concatenate([getattr(part, name) for part in parts]) for name in first._arrays()})
