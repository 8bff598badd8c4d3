"""How much a caller lets one file hold. A reader whose files decode to far more than their size checks as it goes."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from cuefuse.errors import InputError


class TooLarge(InputError):
    """A file holds more than the caller's limits allow."""


@dataclass(frozen=True)
class Limits:
    """The most that one file may hold. A reader raises `TooLarge` past any of them.

    Attributes:
        seconds: The length of a recording.
        pixels: Width times height of a video's frame.
        frames: The number of frames in a video.
        sample_rate: The rate of sound, in Hz.
    """

    seconds: float = math.inf
    pixels: float = math.inf
    frames: float = math.inf
    sample_rate: float = math.inf

    def check_seconds(self, seconds: float, path: Path) -> None:
        """Raise `TooLarge`, naming the file at `path`, if its `seconds` are more than the limit."""
        if seconds > self.seconds:
            raise TooLarge(f"{path} lasts more than {self.seconds:g} s, which is the limit. Give a shorter file.")


_current: ContextVar[Limits | None] = ContextVar("limits", default=None)


def limits() -> Limits:
    """Return the caller's limits. Outside `limited` they are all infinite."""
    return _current.get() or Limits()


@contextmanager
def limited(given: Limits) -> Iterator[None]:
    """Put the `given` limits in force for the readers that this thread calls within the `with` block."""
    token = _current.set(given)
    try:
        yield
    finally:
        _current.reset(token)
