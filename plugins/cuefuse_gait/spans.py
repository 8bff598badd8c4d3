"""The gestures' names, and their series as spans of time."""

from typing import TypedDict

import numpy as np

from cuefuse_gait.series import runs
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


class Span(TypedDict):
    """`start` and `stop` are seconds. `count` is the most hands in pockets, and 1 for any other gesture."""

    gesture: str
    start: float
    stop: float
    count: int


def spans(times: np.ndarray, series: np.ndarray) -> list[Span]:
    """The spans in frames × `GESTURES`, by their start."""
    found = []
    breaks = np.flatnonzero(np.diff(times) > 1.5 / RATE) + 1
    for seconds, stretch in zip(np.split(times, breaks), np.split(series, breaks), strict=True):
        for gesture, values in zip(GESTURES, stretch.T, strict=True):
            for first, end in runs(values > 0):
                # Adding zero turns a rounded −0.0 into 0.0.
                start, stop = (np.round(seconds[[first, end - 1]] + (-0.5 / RATE, 0.5 / RATE), 3) + 0).tolist()
                found.append(Span(gesture=gesture, start=start, stop=stop, count=int(values[first:end].max())))
    return sorted(found, key=lambda span: span["start"])
