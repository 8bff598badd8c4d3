"""Bare values held in memory, such as a DataFrame or samples with their rate, made into signals."""

from collections.abc import Sequence
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse._extraction.reading import read_with
from cuefuse._registry.spec import Spec
from cuefuse._study.lanes import LaneExtractor
from cuefuse.errors import InputError, NoSignal
from cuefuse.signals import Skeleton, Table, Video, Waveform

_FRAMES = "(frames, rate) or (frames, times)"
_REMEDIES = {
    Waveform: "Give samples with their rate in Hz, as in (samples, 16000).",
    Skeleton: f"Give cuefuse.Skeleton(positions, joints, times), or a video's {_FRAMES}.",
    Table: "Give a DataFrame, a Series, a dict or an array of numbers.",
    Video: f"Give frames with their rate or times, as {_FRAMES}.",
}


class InputConverter:
    """Makes each value into a signal once, however many rows and lanes use it. It changes no value."""

    def __init__(self) -> None:
        self._made: dict[tuple[int, object], Any] = {}

    def source(self, value: Any, extractor: LaneExtractor) -> Any:
        """A path or signal from which the extractor's router finds a way."""
        if isinstance(value, Path):
            return value
        if type(value) is Table:
            # A table remembers where its ids are, and the caller may have changed its data since.
            return self._once(
                value, None, lambda: Table(value.data, value.times, series=value.series, notes=value.notes)
            )
        try:
            extractor.route(value)
        except InputError as error:
            if (signal := self._as_signal(value, extractor)) is not None:
                return signal
            remedy = next((text for kind, text in _REMEDIES.items() if _reaches(kind, extractor)), "")
            raise InputError(f"{error} {remedy if _is_bare(value) else ''}".strip()) from None
        return value

    def _once(self, value: Any, way: object, make: Any) -> Any:
        """A fault stops the run at the first row that has the value, so the other rows do not repeat it."""
        key = id(value), way
        if key not in self._made:
            try:
                self._made[key] = make()
            except InputError:
                self._made[key] = None
                raise
        if self._made[key] is None:
            raise NoSignal("it shares an input that needs correcting")
        return self._made[key]

    def _as_signal(self, value: Any, extractor: LaneExtractor) -> Any:
        if isinstance(value, tuple | list) and len(value) == 2 and _depth(value[0]) > _depth(value[1]) <= 1:
            data, clock = value
            if _depth(data) == 4 and _reaches(Video, extractor):
                return self._once(value, Video, lambda: _video(data, clock))
            if _depth(data) <= 2 and isinstance(clock, Real) and _reaches(Waveform, extractor):
                reader = _reader(".wav", extractor) if np.shape(data)[1:] > (1,) else None
                if reader and extractor.router.configures(reader):
                    raise InputError("The lane's reader options apply to files. Give one channel, as samples[:, 0].")
                return self._once(value, Waveform, lambda: Waveform(data, float(clock)))
            if _depth(data) <= 2 and _reaches(Table, extractor):
                return self._once(value, Table, lambda: Table(np.array(data), _times(clock, len(data)), series=True))
            return None
        if not _is_bare(value):
            return None
        # A value is taken by the reader, and with the options, that would read it once saved.
        reader = _reader(".npy" if isinstance(value, np.ndarray | Sequence) else ".csv", extractor)
        if not (reader and reader.abilities.take):
            return None
        given = {extractor.input: value} if isinstance(value, Real | np.bool_) else value
        with reader.blamed(f"failed on a {type(value).__name__}"):
            return self._once(value, (reader, extractor.input), lambda: read_with(reader, "take", given))


def _is_bare(value: Any) -> bool:
    return isinstance(value, tuple | list | dict | Real) or hasattr(value, "__array__")


def _depth(value: Any) -> int:
    """An array's dimensions, or those of a list of arrays, without copying it."""
    if isinstance(value, list | tuple):
        return 1 + (_depth(value[0]) if value else 0)
    return getattr(value, "ndim", 0)


def _reader(suffix: str, extractor: LaneExtractor) -> Spec | None:
    with suppress(InputError):
        return next(iter(extractor.route(Path(f"value{suffix}"))), None)
    return None


def _reaches(kind: type, extractor: LaneExtractor) -> bool:
    """Whether the extractor reads this class of signal, or something that can be made from it."""
    # A route depends only on the signal's class, so an empty instance serves.
    return extractor.has_route(object.__new__(kind))


def _times(clock: Any, steps: int) -> Any:
    if _depth(clock):
        return clock
    if not (isinstance(clock, Real) and 0 < float(clock) < np.inf):
        raise InputError(f"A rate must be a positive number of steps a second, not {clock!r}.")
    return np.arange(steps) / float(clock)


def _video(frames: Any, clock: Any) -> Video:
    for frame in frames:
        if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8 or frame.shape[2:] != (3,):
            found = np.asarray(frame)
            raise InputError(
                f"Frames must be RGB arrays, height × width × 3 of uint8, not {found.shape} {found.dtype}."
            )
    return Video(frames, _times(clock, len(frames)))
