"""The gestures' names, and their series as spans of time."""

from typing import TypedDict

import numpy as np

from cuefuse.signals.timed import runs
from cuefuse_gait.upper_body import RATE

# In the paper's order.
GESTURES = (
    "hands_in_pockets",
    "looking_around",
    "touching_face",
    "touching_shirt",
    "touching_hair",
    "hands_folded",
    "looking_at_phone",
)


class GestureSpan(TypedDict):
    """One occurrence of a gesture.

    Attributes:
        gesture: One of `GESTURES`.
        start, stop: Seconds on the recording's clock.
        count: The most hands in pockets at once, and 1 for any other gesture.
    """

    gesture: str
    start: float
    stop: float
    count: int


def find_spans(times: np.ndarray, series: np.ndarray) -> list[GestureSpan]:
    """Turn per-frame gesture values into spans of time.

    Args:
        times: Seconds, shape (frames,), at `RATE` frames a second. No span crosses a gap in them.
        series: Shape (frames, `GESTURES`), positive during a gesture.

    Returns:
        The spans, in order of their start.
    """
    found = []
    breaks = np.flatnonzero(np.diff(times) > 1.5 / RATE) + 1
    for seconds, stretch in zip(np.split(times, breaks), np.split(series, breaks), strict=True):
        for gesture, values in zip(GESTURES, stretch.T, strict=True):
            for first, end in runs(values > 0):
                # Adding zero turns a rounded −0.0 into 0.0.
                start, stop = (np.round(seconds[[first, end - 1]] + (-0.5 / RATE, 0.5 / RATE), 3) + 0).tolist()
                found.append(GestureSpan(gesture=gesture, start=start, stop=stop, count=int(values[first:end].max())))
    return sorted(found, key=lambda span: span["start"])
