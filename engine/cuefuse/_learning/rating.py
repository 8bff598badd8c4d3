"""Learning a rating: bins and weights that are made of a fit's own training ratings, and the bins' scale."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from cuefuse._learning.lane_model import Targets
from cuefuse._study.bins import bin_numbers, even_edges

# The bounds of a recording's weight within its bin, so that none is dropped and no outlier takes over.
MIN_EMPHASIS, MAX_EMPHASIS = 0.2, 3.0
# The median of a squared standard normal score.
MEDIAN_CHI_SQUARE = 0.455
# Keeps a column without any variance from dividing by zero.
TINY = np.finfo(float).tiny

AnyTargets = TypeVar("AnyTargets", bound=Targets)


@dataclass(frozen=True, kw_only=True)
class RatingTargets(Targets):
    """Targets whose classes are bins of a rating.

    Attributes:
        ratings: Shape (recordings,), on the label's own scale.
        edges: Those between the bins that `y` numbers.
        fixed: Whether the edges are the same whatever is trained on.
    """

    ratings: np.ndarray
    edges: np.ndarray
    fixed: bool

    def feature_scales(self, inputs: Any, owner: np.ndarray) -> np.ndarray | None:
        """Greater scales for the few columns that clearly follow the rating, as in adaptive ridge regression.

        A penalty then holds back the others more, whose noise would blur the rating. Where no column stands out
        from the lane's others by more than chance allows, all count alike.

        Args:
            inputs: Rows × columns, NaN for a gap. Only a dense matrix gets scales.
            owner: Shape (rows,): the recording of each. No other recording's rating is read.

        Returns:
            Shape (columns,), with a mean square of one.
        """
        if not isinstance(inputs, np.ndarray) or inputs.ndim != 2:
            return None
        # Windows share their recording's weight.
        weights = 1 / np.bincount(owner)[owner]
        ratings = self.ratings[owner] - np.average(self.ratings[owner], weights=weights)
        known = np.isfinite(inputs)
        centred = np.where(known, inputs, 0.0)
        centred -= weights @ centred / np.maximum(weights @ known, TINY)
        centred[~known] = 0.0
        # A column's score is its correlation with the rating, times the root of the number of recordings.
        chance = (weights @ np.square(centred)) * np.average(np.square(ratings), weights=weights)
        squared_z = np.square((weights * ratings) @ centred) / np.maximum(chance, TINY)
        # Most columns are taken for noise, so their median shows how far subjects' repeats inflate the scores.
        squared_z /= max(np.median(squared_z) / MEDIAN_CHI_SQUARE, 1.0)
        # The largest of so many squared normal scores seldom passes this: the universal threshold of wavelet shrinkage.
        threshold = 2 * math.log(len(squared_z))
        variances = 1 + np.maximum(squared_z - threshold, 0)
        return np.sqrt(variances / variances.mean())


def binned_on(targets: AnyTargets, train: np.ndarray) -> AnyTargets:
    """The targets with bins that only the ratings of the recordings `train` decide. Classes stay as they are."""
    if not isinstance(targets, RatingTargets):
        return targets
    edges = targets.edges if targets.fixed else even_edges(targets.ratings[train], len(targets.classes))
    y = bin_numbers(targets.ratings, edges)
    emphasis = np.ones(len(y))
    emphasis[train] = _emphasis(targets.ratings[train], y[train])
    return replace(targets, y=y, edges=edges, emphasis=emphasis)


def _emphasis(ratings: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Weights that grow with the distance from the mean rating, which restore much of what wide bins throw away.

    A bin's weighted sum of the features is then the one that a regression on the ratings would take. The bin that
    lies on both sides of the mean has no direction, and keeps equal weights.
    """
    distances, weights = ratings - ratings.mean(), np.ones(len(y))
    for number in np.unique(y):
        own = distances[y == number]
        if own.min() > 0 or own.max() < 0:
            weights[y == number] = np.clip(own / own.mean(), MIN_EMPHASIS, MAX_EMPHASIS)
    return weights


def without_unseen(probabilities: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Recordings × bins that say nothing of the bins outside `seen`: a rare bin's zero would pass for a trend."""
    size = probabilities.shape[1]
    if len(seen) == size:
        return probabilities
    even = np.where(np.isnan(probabilities), np.nan, 1 / size)
    even[:, seen] = probabilities[:, seen] / probabilities[:, seen].sum(axis=1, keepdims=True) * len(seen) / size
    return even


@dataclass(frozen=True)
class Scale:
    """What the training ratings were like.

    Attributes:
        edges: Those between the bins.
        values: Shape (bins,): the mean rating in each.
        shares: Shape (bins,): how common each was. They sum to one.
        low, high: The least and the greatest rating.
    """

    edges: np.ndarray
    values: np.ndarray
    shares: np.ndarray
    low: float
    high: float

    @classmethod
    def of(cls, targets: RatingTargets, train: np.ndarray) -> Self:
        """From the recordings `train`. An empty bin has their mean for its value."""
        ratings, y, size = targets.ratings[train], targets.y[train], len(targets.classes)
        counts = np.bincount(y, minlength=size)
        values = np.where(counts, np.bincount(y, ratings, size) / np.maximum(counts, 1), ratings.mean())
        return cls(targets.edges, values, counts / len(y), float(ratings.min()), float(ratings.max()))

    @property
    def mean(self) -> float:
        return float(self.shares @ self.values)

    def describe(self) -> dict[str, Any]:
        """The fields and the `mean`, in JSON's types."""
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()} | {"mean": self.mean}

    def trend(self, probabilities: np.ndarray, floor: np.ndarray | float) -> np.ndarray:
        """How steeply the evidence rises from the low bins to the high ones. It does not level off at the outer bins.

        Args:
            probabilities: Shape (..., bins), with bins equally likely beforehand.
            floor: Added to them before the logarithm.

        Returns:
            Shape (...): the least-squares slope of the log-probabilities on the bins' standardised values.
        """
        distances = self.values - self.mean
        deviation = math.sqrt(self.shares @ np.square(distances)) or 1.0
        return np.log(probabilities + floor) @ (self.shares * distances / deviation)
