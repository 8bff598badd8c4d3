"""The stretches into which a sample's time is divided, and the runs of them that are hidden together."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from cuefuse.signals.timed import INSTANT, Spans

# A stretch lasts about as long as a gesture or a few words, unless there would then be fewer or more than these.
USUAL_SECONDS = 1.0
MIN_STRETCHES, MAX_STRETCHES = 8, 60
# The stretches that are hidden at once. A cue shows only when all of it is hidden, if the classifier takes a maximum,
# or is as sure with half of the cue.
RUN_LENGTHS = (1, 2, 3, 6, 12, 24)
# The most of a sample that is hidden. What is left must still be a recording.
MAX_HIDDEN_SHARE = 0.6
# Runs up to this length begin at every stretch. Longer ones are as far apart as makes each stretch lie in so many.
MAX_OVERLAP = 3


def stretch_seconds(total: float) -> float:
    """How long the stretches are in a recording of `total` seconds."""
    return float(np.clip(USUAL_SECONDS, total / MAX_STRETCHES, total / MIN_STRETCHES))


def divided(spans: Spans, seconds: float) -> np.ndarray:
    """Pieces × (start, stop): each of the spans in equal pieces of about so many seconds."""
    pieces: list[tuple[float, float]] = []
    for start, stop in spans:
        pieces += pairwise(np.linspace(start, stop, max(round((stop - start) / seconds), 1) + 1))
    return np.array(pieces).reshape(-1, 2)


def groups(count: int, most: int = MAX_STRETCHES) -> np.ndarray:
    """For each of `count` things in order, its number among at most so many groups of neighbours."""
    return np.arange(count) * min(count, most) // max(count, 1)


def places(starts: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The stretch of each of `times`, given the stretches' `starts`. A time in a gap counts for the one before."""
    return np.maximum(np.searchsorted(starts - INSTANT, times, side="right") - 1, 0)


@dataclass(frozen=True)
class Stretches:
    """A sample's time in stretches, and the runs of them that are hidden in turn.

    Attributes:
        starts, stops: Shape (stretches,). Seconds on the recording's clock.
        shares: Shape (stretches,). Each one's share of the sample's time.
        runs: Shape (runs, stretches). Which lie in each run. The first runs are the single stretches, in order.
        weights: Shape (runs, stretches). How much each run tells about each stretch. A column adds up to one,
            less what lies beyond the ends.
    """

    starts: np.ndarray
    stops: np.ndarray
    shares: np.ndarray
    runs: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, pieces: np.ndarray, group: np.ndarray) -> Self:
        """From two or more groups of `pieces`, which is pieces × (start, stop). `group` numbers the stretch of each."""
        firsts = np.unique(group, return_index=True)[1]
        seconds = np.add.reduceat(pieces[:, 1] - pieces[:, 0], firsts)
        count = len(firsts)
        runs, weights, total = [], [], 0.0
        for length in RUN_LENGTHS:
            if length > MAX_HIDDEN_SHARE * count:
                break
            # Runs overhang the ends, so that the first and last stretches lie in as many as the others.
            begins = np.arange(1 - length, count, max(length // MAX_OVERLAP, 1))
            within = np.arange(count) - begins[:, None]
            # What a run shows is most likely at its middle, and the less is known of where, the longer it is.
            nearness = np.maximum(np.minimum(within + 1, length - within), 0)
            runs.append(nearness > 0)
            inside, worth = runs[-1].sum(axis=1, keepdims=True) / length, min(MAX_OVERLAP / length, 1)
            weights.append(worth * inside * nearness / nearness.sum(axis=0))
            total += worth
        stops = np.maximum.reduceat(pieces[:, 1], firsts)
        return cls(pieces[firsts, 0], stops, seconds / seconds.sum(), np.vstack(runs), np.vstack(weights) / total)

    def __len__(self) -> int:
        return len(self.starts)

    def limits(self, runs: Sequence[np.ndarray] | np.ndarray) -> list[tuple[float, float]]:
        """The seconds at which each of `runs` starts and stops."""
        return [(float(self.starts[run][0]), float(self.stops[run][-1])) for run in runs]
