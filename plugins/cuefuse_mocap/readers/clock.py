"""The times of frames, in seconds from the first."""

from collections.abc import Sequence

import numpy as np

from cuefuse.errors import UnreadableFile

# Frames a second. Slower than a frame a minute, or faster than any capture system, means a damaged header.
MIN_RATE, MAX_RATE = 1 / 60, 100_000
# A rate this close to a whole number, relatively, is one that was rounded in writing; 29.97 is twice as far off.
ROUNDED_RATE = 5e-4
# Seconds by which a time written in whole milliseconds may be off, the first frame's error included.
ROUNDED_TIME = 1.1e-3


def checked_rate(rate: float) -> float:
    """A header's frames a second, made whole if it was only rounded. Raises `UnreadableFile` if it is absurd."""
    if not MIN_RATE <= rate <= MAX_RATE:
        raise UnreadableFile(f"its frame rate is {rate:g} a second.")
    return float(round(rate)) if abs(round(rate) - rate) < ROUNDED_RATE * rate else rate


def duration_between(first: Sequence[float], last: Sequence[float], rate: float) -> float:
    """The seconds that a recording lasts, from its first and last frame.

    Args:
        first, last: The frame's number and its time stamp in seconds. Either may have been reset or be NaN, so the
            one that gives the longer time counts.
        rate: Frames a second.
    """
    rate = checked_rate(rate)
    return float(np.fmax((last[0] - first[0]) / rate, last[1] - first[1])) + 1 / rate


def true_times(stamps: np.ndarray, rate: float) -> np.ndarray:
    """Each frame's seconds from the first, shape (frames,).

    Args:
        stamps: The file's time stamps in seconds. Their rounding is undone. If any is missing or out of order, frames
            are counted instead.
        rate: Frames a second.
    """
    rate = checked_rate(rate)
    if not np.isfinite(stamps).all() or (np.diff(stamps) <= 0).any():
        return np.arange(len(stamps)) / rate
    times = stamps - stamps[:1]
    ticks = np.round(times * rate) / rate
    return ticks if (np.abs(ticks - times) < ROUNDED_TIME).all() else times
