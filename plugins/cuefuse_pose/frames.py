"""The frames that a session is given, one by one or in groups that end on a key frame."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from cuefuse.errors import InputError
from cuefuse.signals import Subject, Video


class Frame(NamedTuple):
    """One picture, and who is where in it.

    Attributes:
        image: RGB, shape (height, width, 3), uint8.
        time: Seconds.
        head: The subject's (x, y, size, roll), as in `Subject.heads`. NaN if they are unseen.
        everyone: Shape (people, 4). All the heads in view, the subject's among them.
        person: The subject's number.
    """

    image: np.ndarray
    time: float
    head: np.ndarray
    everyone: np.ndarray
    person: int


class Metronome:
    """Picks a frame every `step` seconds from the first, so that a copy at another frame rate has the same moments."""

    def __init__(self, step: float) -> None:
        self._step = step
        self._first: float | None = None
        self._beat = -1

    def is_due(self, time: float) -> bool:
        """Whether the next frame, at `time` seconds, is the first of its step. With a step of 0, all are."""
        self._first = time if self._first is None else self._first
        before = self._beat
        # The margin allows for timestamps that are rounded to milliseconds.
        self._beat = math.floor((time - self._first) / self._step + 0.01) if self._step else before + 1
        return self._beat > before


class KeyFrames:
    """Groups frames so that a network need run only on the last of each group, its key frame.

    Args:
        is_key: Whether the next frame, at so many seconds, is a key frame. A group also ends before the subject
            changes.
    """

    def __init__(self, is_key: Callable[[float], bool]) -> None:
        self._is_key = is_key
        self._waiting: list[Frame] = []

    def push(self, chunk: Video, subject: Subject) -> Iterator[list[Frame]]:
        """Take the next frames with the heads in each, and yield each group before `is_key` sees a later frame."""
        rows = zip(checked_frames(chunk), subject.heads, subject.people, subject.person.tolist(), strict=True)
        for (image, time), head, people, person in rows:
            if self._waiting and person != self._waiting[-1].person:
                yield from self.finish()
            self._waiting.append(Frame(image, time, head, people[~np.isnan(people[:, 0])], person))
            if self._is_key(time):
                yield from self.finish()

    def finish(self) -> Iterator[list[Frame]]:
        """Yield the frames that are still waiting as a group, if there are any."""
        group, self._waiting = self._waiting, []
        if group:
            yield group


def checked_frames(chunk: Video) -> Iterator[tuple[np.ndarray, float]]:
    """Each image with its seconds. Raises `InputError` for one that the networks cannot take."""
    for image, time in zip(chunk, chunk.times.tolist(), strict=True):
        if image.dtype != np.uint8 or image.shape[2:] != (3,):
            raise InputError(f"A frame must be RGB, height × width × 3 of uint8, not {image.shape} of {image.dtype}.")
        yield image, time
