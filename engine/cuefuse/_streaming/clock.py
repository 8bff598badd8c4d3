"""Counting from the stream's beginning on a clock that began long before, such as the one that counts from 1970.

There, times are rounded to a quarter of a microsecond. Trackers feed on their own output, and magnify that.
"""

from copy import copy
from typing import Any

import numpy as np

from cuefuse.signals import Skeleton, Table, Video

# Seconds. A clock that reads less when the stream begins is taken for a file's, and is left as `predict` finds it.
RECENT = 60.0
# Ticks a second, each longer than twice the rounding. Milliseconds and the frames of all usual rates fall on them.
TICKS = 720_000


def zero_of(signal: Any, began: float) -> float:
    """The time from which to count, on a clock that read `began` when the stream did."""
    # Sound is cut to whole samples, and a plugin's signal may keep its times anywhere.
    return began if began > RECENT and isinstance(signal, Video | Skeleton | Table) else 0.0


def since(zero: float, times: Any) -> Any:
    """Seconds from `zero`, without the rounding that a distant one brings."""
    return times - zero if abs(zero) <= RECENT else np.rint((times - zero) * TICKS) / TICKS


def counted_from(zero: float, signal: Any) -> Any:
    """The timed signal with its times as seconds since `zero`."""
    if not zero:
        return signal
    moved = copy(signal)
    object.__setattr__(moved, "times", since(zero, signal.times))
    return moved
