"""`Features` for a classifier of series, which cost little to hold: their contents are made when they are asked for."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from cuefuse._files.array_store import Array, StoredArray
from cuefuse._study.rates import Grid
from cuefuse.features import Features

_SERIES = ("frames", "times", "columns")

TimedFrames = tuple[np.ndarray, np.ndarray | None]
"""A series' time steps × columns, and their times."""


class Series(NamedTuple):
    """`order` picks the lane's columns from those of `frames`. With a `rate`, they are resampled to it when read."""

    frames: Array | None
    times: Array | None
    order: slice | list[int]
    rate: float | None = None

    def read_frames(self) -> np.ndarray | None:
        if self.frames is None:
            return None
        frames = np.asarray(self.frames)[:, self.order]
        return Grid.over(np.asarray(self.times), self.rate).resample(frames) if self.rate else frames

    def read_times(self) -> np.ndarray | None:
        if self.times is None:
            return None
        return Grid.over(np.asarray(self.times), self.rate).times if self.rate else np.asarray(self.times)


class Part(Features):
    """What one extractor measured in one window. A series on a shelf is read anew each time, and never kept."""

    def __init__(
        self,
        names: tuple[str, ...],
        values: np.ndarray,
        counts: dict[str, float],
        columns: tuple[str, ...],
        series: Series,
    ) -> None:
        self._names, self._values, self._series = names, values, series
        self.counts, self.columns, self.parts = counts, () if series.frames is None else columns, {}

    @property
    def stored(self) -> bool:
        return isinstance(self._series.frames, StoredArray)

    def __getattr__(self, name: str) -> Any:
        if name == "summary":
            self.summary = Features(dict(zip(self._names, self._values.tolist(), strict=True))).summary
            return self.summary
        if name == "frames":
            return self._series.read_frames()
        if name == "times":
            return self._series.read_times()
        raise AttributeError(name)


class ChangedPart(Features):
    """A part with other numbers, whose series passes through `change` when it is asked for."""

    def __init__(
        self,
        part: Features,
        summary: dict[str, float],
        counts: dict[str, float],
        change: Callable[[TimedFrames], TimedFrames],
    ) -> None:
        self._part, self._change = part, change
        self.summary, self.counts, self.columns, self.parts = summary, counts, part.columns, {}
        self.stored = isinstance(part, Part) and part.stored

    def __getattr__(self, name: str) -> Any:
        if name not in ("frames", "times"):
            raise AttributeError(name)
        frames, times = self._part.frames, self._part.times
        if frames is not None:
            frames, times = self._change((frames, times))
        series = {"frames": frames, "times": times}
        if not self.stored:
            vars(self).update(series)
        return series[name]


class Item(Features):
    """A lane's parts, as `Features.combine` would join them."""

    def __init__(self, parts: Mapping[str, Part | ChangedPart]) -> None:
        self.parts = dict(parts)

    def __getattr__(self, name: str) -> Any:
        if name not in ("summary", "counts", *_SERIES):
            raise AttributeError(name)
        parts: list[Any] = list(self.parts.values())
        if len(parts) == 1:
            return getattr(parts[0], name)
        whole = Features.combine(self.parts)
        stored = any(part.stored for part in parts)
        kept = {key: value for key, value in vars(whole).items() if not stored or key not in ("frames", "times")}
        vars(self).update(kept | vars(self))
        return getattr(whole, name)
