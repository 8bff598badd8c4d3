"""Moving pictures."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from cuefuse.errors import InputError
from cuefuse.signals.timed import between, checked_times

CHUNK_FRAMES = 8


class Video:
    """Upright RGB frames (height × width × 3, uint8) at true `times`, decoded only as they are iterated.

    `frames` is a sequence of images, or a function that yields the images from one frame number up to another.
    """

    def __init__(
        self,
        frames: Sequence[np.ndarray] | np.ndarray | Callable[[int, int], Iterator[np.ndarray]],
        times: Any,
    ) -> None:
        self._source = frames
        self.times = checked_times(times, len(times if callable(frames) else frames))
        self._runs = [(0, len(self.times))]

    def __len__(self) -> int:
        return len(self.times)

    def __iter__(self) -> Iterator[np.ndarray]:
        for first, last in self._runs:
            yield from self._source(first, last) if callable(self._source) else self._source[first:last]

    def chunks(self) -> Iterator["Video"]:
        """The video as short pieces held in memory, as a converter receives it."""
        frames = iter(self)
        for first in range(0, len(self), CHUNK_FRAMES):
            times = self.times[first : first + CHUNK_FRAMES]
            if images := [image for _, image in zip(times, frames, strict=False)]:
                yield Video(images, times[: len(images)])

    def _view(self, runs: list[tuple[int, int]], times: np.ndarray) -> Self:
        view = object.__new__(type(self))
        view._source, view._runs, view.times = self._source, runs, times
        return view

    def cut(self, start: float, stop: float) -> Self:
        kept, runs, before = between(self.times, start, stop), [], 0
        for first, last in self._runs:
            low, high = max(kept.start - before, 0), min(kept.stop - before, last - first)
            if high > low:
                runs.append((first + low, first + high))
            before += last - first
        return self._view(runs, self.times[kept])

    @classmethod
    def join(cls, parts: Sequence["Video"]) -> "Video":
        if any(part._source is not parts[0]._source for part in parts):
            raise InputError("Only cuts of one video can be joined.")
        runs = [run for part in parts for run in part._runs]
        return parts[0]._view(runs, np.concatenate([part.times for part in parts]))
