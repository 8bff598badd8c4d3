"""How long the recordings were that a lane learnt from. Its calibration says nothing of much shorter ones."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.measurement import Measurement

# A recording is much shorter than the usual one at under this share of its length,
MUCH_SHORTER = 0.5
# unless at least this share of the training recordings were as short.
RARE = 0.05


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
        # Rounding must not refuse a recording as long as the shortest that was trained on.
        if lane in lengths and (found := seconds(jobs)[1]) < lengths[lane].shortest - 1e-6:
            usual = lengths[lane].usual
            return f"the lane '{lane}' measured {found:.3g} s, and was trained on windows of {usual:.3g} s"
    return None
