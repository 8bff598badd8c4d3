"""What a lane's training recordings were like, feature by feature. Attributions are taken against this."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from cuefuse._learning.series_noise import STATISTICS

PERCENTILES = (5, 50, 95)
# As many likely values of each column are kept as a row with gaps is completed with.
DRAWS = 16


@dataclass(frozen=True)
class Typical:
    """Statistics of each column by itself, so that no row is anybody's. NaN marks a column that was never measured.

    The columns are the lane's summaries, then its dense counts, then for a classifier of series the mean over time of
    each column of the series.

    Attributes:
        percentiles: Shape (3, columns). The 5th, 50th and 95th.
        mean: Shape (columns,), with every class weighing the same, as in all that follow.
        draws: Shape (`DRAWS`, columns). Evenly spaced quantiles, in another order in each column.
        relevance: Shape (columns,). The share of the variance that lies between classes.
        words: Shape (2, sparse words). The `mean` and `relevance` of each one's weight.
        texture: For a classifier of series, `STATISTICS` × the series' columns, from which noise like them is made.
        offsets: For a classifier of series, by feature, its mean share of each class's evidence in training.
    """

    percentiles: np.ndarray
    mean: np.ndarray
    draws: np.ndarray
    relevance: np.ndarray
    words: np.ndarray = field(default_factory=lambda: np.empty((2, 0)))
    texture: np.ndarray = field(default_factory=lambda: np.empty((len(STATISTICS), 0)))
    offsets: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, values: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        """From samples × columns with NaN for gaps, and each sample's class (0, 1, ...) and weight."""
        measured = ~np.isnan(values)
        order = np.argsort(values, axis=0)
        ordered = np.take_along_axis(values, order, axis=0)
        places = np.outer(PERCENTILES, np.maximum(measured.sum(axis=0) - 1, 0)) / 100
        below = np.take_along_axis(ordered, np.floor(places).astype(int), axis=0)
        above = np.take_along_axis(ordered, np.ceil(places).astype(int), axis=0)
        percentiles = below + (above - below) * (places % 1)

        cumulative = np.cumsum(weights[order] * ~np.isnan(ordered), axis=0)
        marks = (np.arange(DRAWS) + 0.5) / DRAWS
        rows = np.array([(cumulative < mark * cumulative[-1]).sum(axis=0) for mark in marks])
        draws = np.random.default_rng(0).permuted(np.take_along_axis(ordered, rows, axis=0), axis=0)

        members = (y == np.arange(y.max() + 1)[:, None]) * weights
        with np.errstate(invalid="ignore", divide="ignore"):
            mean = weights @ np.nan_to_num(values) / (weights @ measured)
            centred = np.nan_to_num(values - mean)
            between = np.nansum(np.square(members @ centred) / (members @ measured), axis=0)
            relevance = np.nan_to_num(between / (weights @ np.square(centred)))
        return cls(percentiles, mean, draws, relevance)

    def with_words(self, words: Any, y: np.ndarray, weights: np.ndarray) -> Self:
        """The same with the statistics of a sparse matrix of samples × words."""
        members = (y == np.arange(y.max() + 1)[:, None]) * weights / weights.sum()
        shares, sums = members.sum(axis=0), members @ words
        mean = sums.sum(axis=0)
        between = (np.square(sums) / members.sum(axis=1, keepdims=True)).sum(axis=0) - np.square(mean)
        variance = shares @ words.power(2) - np.square(mean)
        relevance = np.divide(between, variance, out=np.zeros_like(mean), where=variance > 0)
        return replace(self, words=np.array([mean, relevance]))

    def fits(self, columns: int, of_series: int, words: int, classes: int) -> bool:
        """Whether it is of so many columns, those `of_series` among them, sparse words and classes."""
        return (
            self.percentiles.shape == (len(PERCENTILES), columns)
            and self.draws.shape == (DRAWS, columns)
            and self.mean.shape == self.relevance.shape == (columns,)
            and self.words.shape == (2, words)
            and self.texture.shape == (len(STATISTICS), of_series)
            and all(offset.shape == (classes,) for offset in self.offsets.values())
        )

    def state(self) -> dict[str, Any]:
        return dict(vars(self)) | {"offsets": {name: own.tolist() for name, own in self.offsets.items()}}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        offsets = {name: np.array(own, dtype=float) for name, own in dict(state["offsets"]).items()}
        return replace(cls(**state), offsets=offsets)
