"""Moving pictures."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import Any, Self

import numpy as np

from cuefuse.signals.timed import between, checked_times
from cuefuse.threads import cores

# Frames in a piece that a converter gets: enough to spread the cost of a call, and few enough to hold in memory.
CHUNK_FRAMES = 8
# A chunk also ends at this size, which is two frames of 720p. Larger ones cost page faults.
CHUNK_BYTES = 2**22


class Video:
    """Upright RGB frames, which are decoded only as they are iterated. Each is uint8, of shape (height, width, 3).

    Args:
        frames: A sequence of images, or a function that yields the images from one frame number up to another.
        times: Shape (frames,). The true seconds of each frame, ascending.
    """

    def __init__(
        self,
        frames: Sequence[np.ndarray] | np.ndarray | Callable[[int, int], Iterator[np.ndarray]],
        times: Any,
    ) -> None:
        self._source = frames
        self.times = checked_times(times, len(times if callable(frames) else frames))
        # The ranges of the source's frame numbers that this video shows.
        self._runs = [(0, len(self.times))]

    def __len__(self) -> int:
        return len(self.times)

    def __iter__(self) -> Iterator[np.ndarray]:
        for first, last in self._runs:
            yield from self._source(first, last) if callable(self._source) else self._source[first:last]

    @property
    def in_memory(self) -> bool:
        """Whether the frames are held as images, so that iterating decodes nothing."""
        return not callable(self._source)

    def chunks(self) -> Generator["Video", None, None]:
        """The video as short pieces held in memory, as a converter receives it.

        Given a second core, the next piece is decoded while this one is used.
        """
        pieces = self._pieces()
        if self.in_memory or cores() == 1:
            yield from pieces
            return
        with ThreadPoolExecutor(1) as decoder:
            coming = decoder.submit(next, pieces, None)
            while (piece := coming.result()) is not None:
                coming = decoder.submit(next, pieces, None)
                yield piece

    def _pieces(self) -> Iterator["Video"]:
        images: list[np.ndarray] = []
        for done, image in enumerate(islice(self, len(self)), start=1):
            images.append(image)
            is_full = len(images) >= CHUNK_FRAMES or len(images) * image.nbytes >= CHUNK_BYTES
            # Frames that share a time stay together, since other signals are cut to a chunk by time.
            if done == len(self) or (is_full and self.times[done] > self.times[done - 1]):
                yield Video(images, self.times[done - len(images) : done])
                images = []

    def _view(self, runs: list[tuple[int, int]], times: np.ndarray) -> Self:
        view = object.__new__(type(self))
        view._source = self._source
        view._runs = runs
        view.times = times
        return view

    def cut(self, start: float, stop: float) -> Self:
        """Return the frames with `start <= time < stop`, in seconds. They keep their times, and none is decoded."""
        kept = between(self.times, start, stop)
        runs = []
        before = 0
        for first, last in self._runs:
            low, high = max(kept.start - before, 0), min(kept.stop - before, last - first)
            if high > low:
                runs.append((first + low, first + high))
            before += last - first
        return self._view(runs, self.times[kept])

    @classmethod
    def join(cls, parts: Sequence["Video"]) -> "Video":
        """Return `parts` as one video. They keep their times, and no frame is decoded."""
        times = np.concatenate([part.times for part in parts])
        if any(part._source is not parts[0]._source for part in parts):
            return cls(partial(_frames_of, tuple(parts)), times)
        return parts[0]._view([run for part in parts for run in part._runs], times)


def _frames_of(parts: Sequence[Video], first: int, last: int) -> Iterator[np.ndarray]:
    return islice(chain.from_iterable(parts), first, last)


def shrink(image: np.ndarray, side: int) -> np.ndarray:
    """Scale an image down, in the same proportions.

    FFmpeg converts a whole frame to RGB faster than it scales one, so this costs less than decoding to the smaller
    size would. It also gives frames from a file and from a camera the same pixels.

    Args:
        image: Shape (height, width, 3).
        side: The most pixels that its longer side may have.

    Returns:
        The smaller image, or `image` itself if it is small enough.
    """
    import cv2

    scale = min(side / max(image.shape[:2]), 1)
    height, width = (max(round(length * scale), 1) for length in image.shape[:2])
    # Steps of at most a half leave no pixel out, at a tenth of the cost of OpenCV's own averaging over areas.
    while image.shape[:2] != (height, width):
        image = cv2.resize(image, (max(image.shape[1] // 2, width), max(image.shape[0] // 2, height)))
    return image
