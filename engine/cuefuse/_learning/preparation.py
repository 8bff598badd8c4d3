"""From a lane's measurements to what its classifier sees: no wild value, and nothing to learn from gaps."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from cuefuse._extraction.items import ChangedPart, Item, TimedFrames
from cuefuse._extraction.lane_data import LaneData
from cuefuse._learning import gaps
from cuefuse.features import Features

# A row with gaps is predicted this many times, each with other likely values in them.
DRAWS = 16
# The bulk of a column is all but this share of its values at each end, and at least one.
TAIL = 0.02
# Values are clipped this many widths of the bulk beyond it, which in Gaussian data is 8 deviations from the mean.
REACH = 1.5
# Fewer values than this have no bulk to speak of, and more than the second add nothing to what is known of it.
MIN_BULK_ROWS, MAX_BULK_ROWS = 8, 500


@dataclass(frozen=True)
class Preparation:
    """What was learnt of a lane's columns, which are its summaries followed by its words.

    Attributes:
        categories: For each column of categories, the places of its `column=value` words among the columns.
        low, high: Per summary, the values at which it is clipped.
        draws: `DRAWS` × columns of likely values, or no rows where the classifier skips gaps itself.
    """

    categories: list[list[int]]
    low: np.ndarray
    high: np.ndarray
    draws: np.ndarray

    def clip(self, values: np.ndarray) -> np.ndarray:
        """Samples × columns with each summary within its limits. It changes `values`."""
        summaries = values[:, : len(self.low)]
        np.clip(summaries, self.low, self.high, out=summaries)
        return values

    def completions(self, values: np.ndarray) -> list[np.ndarray]:
        """Samples × columns once for each draw, with that draw's values in the gaps."""
        return [np.where(np.isnan(values), draw, values) for draw in self.draws]

    def fits(self, summaries: int, words: int) -> bool:
        """Whether it is of so many columns, as one from a damaged file may not be."""
        places = [place for own in self.categories for place in own]
        return (
            self.low.shape == self.high.shape == (summaries,)
            and self.draws.shape[1:] == (summaries + words,)
            and len(self.draws) <= DRAWS
            and all(summaries <= place < summaries + words for place in places)
        )

    def state(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(**state)


def category_words(data: LaneData, samples: np.ndarray, words: Sequence[str]) -> list[list[str]]:
    """Those of `words` that are the values of a column of categories, by column.

    They are named `column=value`, and in every sample their shares add up to one, or against a baseline to zero.
    """
    columns = defaultdict(list)
    for word in words:
        if "=" in word:
            columns[word.partition("=")[0]].append(word)
    if not columns:
        return []
    numbers = {name: number for number, name in enumerate(columns)}
    owners = np.array([numbers.get(word.partition("=")[0], -1) if "=" in word else -1 for word in data.counts.words])
    owner = owners[data.counts.columns]
    totals = np.zeros((len(data.owner), len(columns)))
    np.add.at(totals, (data.counts.samples[owner >= 0], owner[owner >= 0]), data.counts.values[owner >= 0])
    shares = np.isin(totals[samples].round(6), (0, 1)).all(axis=0)
    return [values for values, is_share in zip(columns.values(), np.ravel(shares), strict=True) if is_share]


def table(
    data: LaneData, samples: np.ndarray, columns: np.ndarray, words: Sequence[str], categories: Sequence[Sequence[int]]
) -> np.ndarray:
    """The samples × the summaries in `columns` and the `words`. A category that is empty or unknown is NaN."""
    values = data.matrix[samples]
    if len(columns) < values.shape[1]:
        values = values[:, columns]
    if not words:
        return values
    values = np.hstack([values, data.counts.dense(samples, words)])
    if categories:
        named = replace(data.counts, values=np.ones(len(data.counts.values))).dense(samples, words)
        for places in categories:
            empty = ~named[:, np.subtract(places, len(columns))].any(axis=1)
            values[np.flatnonzero(empty)[:, None], places] = np.nan
    return values


def limits(summaries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per column of samples × columns, the lowest and highest value that cannot flatten the others.

    A column that is constant but for a few values has no limits, as those are all that it says.
    """
    ordered = np.sort(summaries[:: len(summaries) // MAX_BULK_ROWS + 1], axis=0)
    counts, columns = np.count_nonzero(~np.isnan(ordered), axis=0), np.arange(ordered.shape[1])
    tail = np.minimum(np.ceil(TAIL * counts), (counts - 1) // 2).astype(int)
    low, high = ordered[tail, columns], ordered[counts - 1 - tail, columns]
    reach = REACH * (high - low)
    limited = (counts >= MIN_BULK_ROWS) & (reach > 0)
    return np.where(limited, low - reach, -np.inf), np.where(limited, high + reach, np.inf)


def likely_rows(
    filled: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    categories: Sequence[Sequence[int]],
    random: np.random.Generator,
) -> np.ndarray:
    """`DRAWS` × columns from samples × columns, with every class as common as its weight.

    Each column is shuffled by itself, so that no row is anybody's.
    """
    order = np.lexsort((random.random(len(y)), y))
    marks = (np.arange(DRAWS) + random.random()) / DRAWS * weights.sum()
    rows = filled[order[np.searchsorted(np.cumsum(weights[order])[:-1], marks)]]
    draws = random.permuted(rows, axis=0)
    for places in categories:
        draws[:, places] = random.permutation(rows[:, places])
    return draws


Change = Callable[[str, TimedFrames], TimedFrames]
"""From an extractor's key and its series to the series that the classifier sees."""


def changed_item(item: Features, values: Mapping[str, float], change: Change) -> Features:
    """One sample's `Features`, with these `values` for its summaries and counts, and each series changed."""
    parts = {}
    for key, part in item.parts.items():
        summary = {name: values.get(name, value) for name, value in part.summary.items()}
        parts[key] = ChangedPart(part, summary, dict(part.counts), partial(change, key))
    names = {name for part in parts.values() for name in part.summary}
    for word in values.keys() - names:
        holder = next((part for part in parts.values() if word in part.counts), next(iter(parts.values())))
        holder.counts[word] = values[word]
    return Item(parts)


def filled(key: str, series: TimedFrames) -> TimedFrames:
    """A `Change` that bridges every gap."""
    frames, times = gaps.with_lost_rows(*series)
    return gaps.fill_series(frames), times


def unchanged(key: str, series: TimedFrames) -> TimedFrames:
    return series


def equalisers(
    items: Sequence[Features], y: np.ndarray, weights: np.ndarray, then: Change, random: np.random.Generator
) -> list[Change]:
    """For each training sample, the change that gives its series the gaps of other classes, and `then` another.

    Args:
        items: The samples.
        y: The class of each: 0, 1, ...
        weights: The weight of each.
    """
    shortfalls: dict[str, gaps.Shortfall] = {}
    # Gaps of different shapes are alike only once every sample has those of all the other classes besides its own.
    take_all: dict[str, bool] = {}
    for key, part in items[0].parts.items():
        if not part.columns:
            continue
        shares, durations = np.empty((len(items), len(part.columns))), np.empty(len(items))
        for sample, item in enumerate(items):
            missing = _missing(item, key)
            shares[sample], durations[sample] = missing.mean(axis=0), gaps.gap_duration(missing)
        if shares.any():
            shortfalls[key] = gaps.Shortfall.of(shares, y, weights, random)
            take_all[key] = gaps.differ_in_shape(durations, y)

    def equalised(sample: int, seed: int, key: str, series: TimedFrames) -> TimedFrames:
        if key not in shortfalls or not len(series[0]):
            return then(key, series)
        shortfall, own_random = shortfalls[key], np.random.default_rng(seed)
        frames, times = gaps.with_lost_rows(*series)
        lost = np.zeros(frames.shape, dtype=bool)
        for other, donor in enumerate(shortfall.donors[sample]):
            wanted = shortfall.probabilities[y[sample]] * (shortfall.gappiest == other)
            if take_all[key] and other != y[sample]:
                wanted = np.ones_like(wanted)
            if wanted.any():
                lost |= gaps.borrowed_gaps(_missing(items[donor], key), wanted, len(frames), own_random)
        fewer = np.where(lost, np.nan, frames)
        # No classifier expects a series in which nothing at all was measured.
        return then(key, (frames if np.isnan(fewer).all() else fewer, times))

    return [partial(equalised, sample, seed) for sample, seed in enumerate(random.integers(2**63, size=len(items)))]


def _missing(item: Features, key: str) -> np.ndarray:
    part = item.parts[key]
    if (frames := part.frames) is None or not len(frames):
        return np.ones((1, len(part.columns)), dtype=bool)
    return np.isnan(gaps.with_lost_rows(frames, part.times)[0])
