"""How long the recordings were that a lane learnt from. Its calibration says nothing of much shorter ones."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.measurement import Measurement
from cuefuse._study.lanes import Lane

# A recording is much shorter than the usual one at under this share of its length,
MUCH_SHORTER = 0.5
# unless at least this share of the training recordings were as short.
RARE = 0.05
# Seconds. Rounding must not refuse a recording as long as the shortest that was trained on.
ROUNDING = 1e-6


class Length(NamedTuple):
    """Seconds: the lane's `usual` window or recording, and the `shortest` on which a decision is made."""

    usual: float
    shortest: float

    @classmethod
    def of(cls, window: float | None, trained: np.ndarray) -> Self | None:
        """From recordings × the two `seconds` of each. None for a lane without a clock."""
        whole, seen = trained[trained[:, 0] > 0].T
        if not len(whole):
            return None
        # Each window has its share of what was seen in its recording.
        share = np.minimum((window or math.inf) / whole, 1)
        shortest = min(MUCH_SHORTER * np.median(seen * share), np.quantile(seen * share, RARE, method="higher"))
        return cls(float(np.median(np.minimum(whole, window or math.inf))), float(shortest))

    def is_window(self, window: float | None) -> bool:
        """Whether `usual` is the lane's own `window`, and not the median length of whole recordings."""
        return window is not None and self.usual >= window - ROUNDING

    def described(self, window: float | None) -> str:
        """What a lane with this `window` was trained on, in words."""
        if self.is_window(window):
            return f"windows of {self.usual:g} s"
        return f"whole recordings with a median length of {round(self.usual, 1) or self.usual:g} s"


def seconds(jobs: Sequence[ExtractionJob]) -> tuple[float, float]:
    """How long a recording is for one lane, within its segments, and for how long of that it had something to measure.

    Both are NaN without a clock.
    """
    lengths, seen = [], []
    for job in jobs:
        if isinstance(job.result, Measurement) and job.result.extent:
            begins, ends = job.result.extent
            spans = (job.request and job.request.selection.segments) or [(begins, ends)]
            lengths.append(sum(max(min(stop, ends) - max(start, begins), 0) for start, stop in spans))
            seen.append(job.result.seen)
    return min(lengths, default=math.nan), min(seen, default=math.nan)


def too_short(lengths: Mapping[str, Length], present: Mapping[str, Sequence[ExtractionJob]]) -> str | None:
    """Why a recording with these lanes gets no decision, if one of them is too short."""
    for lane, jobs in present.items():
        if lane in lengths and (found := seconds(jobs)[1]) < lengths[lane].shortest - ROUNDING:
            window = jobs[0].request.selection.window if jobs[0].request else None
            return (
                f"the lane '{lane}' measured {found:.3g} s, and was trained on {lengths[lane].described(window)}. "
                f"A decision takes at least {rounded_up(lengths[lane].shortest):g} s in which it can measure"
            )
    return None


def rounded_up(length: float) -> float:
    """Seconds to two decimals, such that a user who gives so many has given enough."""
    return math.ceil((length - ROUNDING) * 100) / 100


def trained_on(lanes: Sequence[Lane], lengths: Mapping[str, Length]) -> str:
    """What a model's lanes were trained on, in words. It is empty where none has a clock."""
    names: dict[str, list[str]] = {}
    for lane in lanes:
        if lane.name in lengths:
            names.setdefault(lengths[lane.name].described(lane.config.window), []).append(lane.name)
    if len(names) == 1:
        return next(iter(names))
    return ", and ".join(f"{text} ({', '.join(own)})" for text, own in names.items())
