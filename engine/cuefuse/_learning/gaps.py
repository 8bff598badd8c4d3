"""Which values are missing says how a person was recorded, so no classifier may learn from it.

Two steps see to that. In training, each class is given as many gaps as the class that has most, so that nothing
about gaps, or about how they are filled, goes with the label. Then the gaps are filled with likely values, so that a
recording with many looks like one with few.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

# Steps that differ from a whole number of the shortest by more than this share of it are not on one grid.
GRID_TOLERANCE = 0.2
# A break in an even clock is a tracker's loss up to this many seconds. A longer one is a pause between segments.
MAX_LOST_SECONDS = 1.0
# Fewer steps than this of one length may be the chance of irregular events, and show no even clock.
MIN_SINGLE_STEPS = 4
# A series is taken to lack rows only while it has at least this share of them.
MIN_GRID_SHARE = 0.1
# Classes have gaps of different shapes where these usually last more than this many times as long in one of them,
MAX_DURATION_RATIO = 2.0
# among the series that lack at least this share of their steps. A class counts if most of its series do.
MIN_LOST_SHARE = 0.05
# Keeps the weights of a gap's two ends finite, however smooth the series is.
MAX_CORRELATION = 1 - 1e-6


@dataclass(frozen=True)
class Shortfall:
    """How far each class falls short of the class that has most gaps, column by column.

    Attributes:
        gappiest: Per column, the class that has most gaps.
        probabilities: Classes × columns: with this probability a sample takes on a gap from a sample of that class,
            which gives both classes the same share of gaps.
        donors: Samples × classes: the sample of each class whose gaps a sample may take on.
    """

    gappiest: np.ndarray
    probabilities: np.ndarray
    donors: np.ndarray

    @classmethod
    def of(cls, missing: np.ndarray, y: np.ndarray, weights: np.ndarray, random: np.random.Generator) -> Self:
        """From samples × columns of the share that is missing, each sample's class (0, 1, ...) and its weight."""
        members = [np.flatnonzero(y == number) for number in range(y.max() + 1)]
        rates = np.array([np.average(missing[rows], axis=0, weights=weights[rows]) for rows in members])
        most = rates.max(axis=0)
        spare = most * (1 - rates)
        probabilities = np.divide(most - rates, spare, out=np.zeros_like(rates), where=spare > 0)
        donors = [random.choice(rows, len(y), p=weights[rows] / weights[rows].sum()) for rows in members]
        return cls(rates.argmax(axis=0), probabilities, np.column_stack(donors))


def equalise_rows(values: np.ndarray, y: np.ndarray, weights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Samples × columns, with further NaN so that every class lacks each column equally often."""
    missing = np.isnan(values)
    shortfall = Shortfall.of(missing, y, weights, random)
    theirs = np.take_along_axis(missing, shortfall.donors[:, shortfall.gappiest], axis=0)
    # One draw serves a whole row, so columns that go missing together still do.
    taken = random.random((len(y), 1)) < shortfall.probabilities[y]
    return np.where(theirs & taken, np.nan, values)


def gap_duration(missing: np.ndarray) -> float:
    """The mean steps in a gap, from time steps × columns of what is missing. NaN for a series that lacks little."""
    lost = missing[:, ~missing.all(axis=0)].any(axis=1)
    if lost.mean() < MIN_LOST_SHARE:
        return np.nan
    starts = np.diff(lost, prepend=False) & lost
    return float(lost.sum() / starts.sum())


def differ_in_shape(durations: np.ndarray, y: np.ndarray) -> bool:
    """Whether one class has flickers where another has long losses, from each sample's `gap_duration` and class."""
    by_class = [durations[y == number] for number in range(y.max() + 1)]
    usual = [np.nanmedian(own) for own in by_class if np.isnan(own).mean() < 0.5]
    return bool(usual) and max(usual) > MAX_DURATION_RATIO * min(usual)


def borrowed_gaps(donor: np.ndarray, probabilities: np.ndarray, steps: int, random: np.random.Generator) -> np.ndarray:
    """`steps` × columns of gaps, from a donor's own. Each run of them is kept whole, with its column's chance."""
    theirs = donor[np.arange(steps) % len(donor)]
    changes = np.diff(theirs, axis=0, prepend=False).any(axis=1)
    runs = np.cumsum(changes)
    return theirs & (random.random(runs[-1] + 1)[runs, None] < probabilities)


def fill_rows(
    values: np.ndarray, categories: Sequence[Sequence[int]], weights: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Samples × columns, with each gap drawn from the samples that have a value there, whatever their class.

    `categories` lists the columns of each category, which are drawn from the same sample.
    """
    filled, missing = values.copy(), np.isnan(values)
    alone = np.setdiff1d(np.flatnonzero(missing.any(axis=0)), [place for places in categories for place in places])
    for block in [*categories, *alone[:, None].tolist()]:
        lacking = missing[:, block[0]]
        if lacking.any():
            known = np.flatnonzero(~lacking)
            drawn = random.choice(known, lacking.sum(), p=weights[known] / weights[known].sum())
            filled[np.ix_(lacking, block)] = values[np.ix_(drawn, block)]
    return filled


def with_lost_rows(frames: np.ndarray, times: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """A series and its times, with a row of NaN for each frame that a tracker left out of an even clock.

    A longer break, such as that between two segments, stays as it is.
    """
    if times is None or len(times) < 3:
        return frames, times
    steps = np.diff(times)
    if not 0 < 1.5 * steps.min() < steps.max():
        return frames, times
    single = steps < 1.5 * steps.min()
    usual = steps[single].mean()
    lengths = np.where(steps > MAX_LOST_SECONDS, 1, steps / usual)
    places = np.concatenate([[0], np.cumsum(lengths.round())]).astype(int)
    on_grid = single.sum() >= MIN_SINGLE_STEPS and np.abs(lengths - lengths.round()).max() < GRID_TOLERANCE
    if not on_grid or not len(times) <= places[-1] < len(times) / MIN_GRID_SHARE:
        return frames, times
    whole = np.full((places[-1] + 1, frames.shape[1]), np.nan, frames.dtype)
    whole[places] = frames
    return whole, np.interp(np.arange(len(whole)), places, times)


def fill_series(frames: np.ndarray) -> np.ndarray:
    """Time steps × columns, with each gap bridged by values as smooth or as rough as the rest of its column.

    A straight line would be smoother than the measurements, and the mean rougher. The bridge is a draw from the
    first-order autoregression that fits the column. A column without any value stays NaN.
    """
    missing = np.isnan(frames)
    columns = np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0))
    if not len(columns):
        return frames
    filled = frames.copy()
    for column in columns.tolist():
        # A fixed seed, so that a recording always gets the same answer.
        noise = np.random.default_rng(column).standard_normal(len(frames))
        filled[missing[:, column], column] = _bridges(frames[:, column].astype(np.float64), noise)
    return filled


def _bridges(values: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """A value for each NaN: a free path of the process, bent to meet the measurements on both sides."""
    from scipy.signal import lfilter

    known, gaps = np.flatnonzero(~np.isnan(values)), np.flatnonzero(np.isnan(values))
    seen = values[known]
    correlation = _correlation(seen, np.diff(known))
    noise[1:] *= np.sqrt(1 - correlation**2)
    path = seen.mean() + seen.std() * lfilter([1], [1, -correlation], noise)
    # The ends of the series count as measurements that are too far away to matter.
    places, misses = np.pad(known, 1, constant_values=(-(2**40), 2**40)), np.pad(seen - path[known], 1)
    following = np.searchsorted(places, gaps)
    before, after = correlation ** (gaps - places[following - 1]), correlation ** (places[following] - gaps)
    bend = before * (1 - after**2) * misses[following - 1] + after * (1 - before**2) * misses[following]
    return np.clip(path[gaps] + bend / (1 - (before * after) ** 2), seen.min(), seen.max())


def _correlation(seen: np.ndarray, distances: np.ndarray) -> float:
    """Between one time step and the next, from the measurements that lie closest together."""
    if not len(distances) or not seen.var():
        return 0.0
    closest = distances.min()
    correlation = 1 - np.square(np.diff(seen)[distances == closest]).mean() / (2 * seen.var())
    return float(np.clip(correlation, 0, MAX_CORRELATION) ** (1 / closest))
