"""From the lanes' probabilities of ordered bins to a rating on the label's own scale.

The expected value under the fused probabilities would waste much: it never leaves the outer bins' means, and lanes
that each explain a part of a rating are not independent given its bin. So each lane is reduced to one number, the trend
of its evidence over the bins, and the rating is a linear regression on these, learnt from held-out predictions.
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Self

import numpy as np

from cuefuse._fusion.calibration import NEGLIGIBLE
from cuefuse._fusion.dependence import effective_weights
from cuefuse._learning.rating import RatingTargets, Scale, binned_on
from cuefuse.evidence import TINY, Pooled

# What may be added to a lane's probabilities before their logarithm. A linear classifier's tiny ones are in order and
# need the lowest. The flat zeros of trees and neighbours need a higher one, and the last gives nearly the expectation.
FLOORS = np.array([TINY, 1e-2, 1.0])
# Correlations from different recordings may contradict each other. No eigenvalue of their matrix is left below this.
MIN_EIGENVALUE = 0.01
# Rounds of updating one slope after the other. Lanes that correlate at 0.95 settle to within 1% in this many.
ROUNDS = 50
# A trend counts up to this many deviations beyond those that were held out, so that a rating is no wild extrapolation.
MAX_EXCESS = 0.5
# The percentiles of a standard normal distribution, which stand in for that of the regression's results.
NORMAL_SCORES = np.array([NormalDist().inv_cdf(percent / 100) for percent in range(1, 100)])


@dataclass(frozen=True)
class Rater:
    """The regression of a rating on any of the lanes' trends.

    Attributes:
        scale: The bins and the range of the training ratings.
        floors: Shape (lanes,): of `FLOORS`, the one whose trend followed the rating best.
        centres, deviations: Shape (lanes,), of the trends. A lane that did not vary has the deviation zero.
        limits: Shape (2, lanes): the least and the greatest trend that counts.
        correlations: Shape (lanes, lanes), between the trends.
        covariances: Shape (lanes,), of the standardised trends with the rating, in its unit.
        errors: Shape (lanes,): their standard errors.
    """

    scale: Scale
    floors: np.ndarray
    centres: np.ndarray
    deviations: np.ndarray
    limits: np.ndarray
    correlations: np.ndarray
    covariances: np.ndarray
    errors: np.ndarray

    @classmethod
    def fit(cls, probabilities: np.ndarray, targets: RatingTargets, train: np.ndarray) -> Self:
        """Learn from the recordings `train`, and from no other's rating.

        Args:
            probabilities: Shape (train, lanes, bins), each from a classifier that did not see that person. NaN where
                a lane is absent.
            targets: Those of all the study's recordings.
            train: The numbers of the training recordings.
        """
        targets = binned_on(targets, train)
        scale, ratings = Scale.of(targets, train), targets.ratings[train]
        floors = np.array([_best_floor(scale, own, ratings) for own in probabilities.swapaxes(0, 1)])
        trends = scale.trend(probabilities, floors[:, None])
        present = ~np.isnan(trends)
        counts = np.maximum(present.sum(axis=0), 1)

        # Each lane is centred on the recordings that have it, so that having it says nothing about the rating.
        centres = np.nansum(trends, axis=0) / counts
        centred = np.nan_to_num(trends - centres)
        deviations = np.sqrt(np.square(centred).sum(axis=0) / counts)
        deviations[deviations < NEGLIGIBLE] = 0.0
        standard = centred / np.where(deviations, deviations, np.inf)
        excess = MAX_EXCESS * deviations
        limits = centres + np.array([centred.min(axis=0) - excess, centred.max(axis=0) + excess])

        pairs = np.maximum(present.T.astype(int) @ present, 1)
        eigenvalues, vectors = np.linalg.eigh(standard.T @ standard / pairs)
        correlations = vectors * np.maximum(eigenvalues, MIN_EIGENVALUE) @ vectors.T
        covariances = (ratings - scale.mean) @ standard / counts
        sizes = np.maximum(effective_weights(probabilities, targets.y[train], targets.groups[train]) @ present, 1)
        unexplained = np.maximum(ratings.var() - np.square(covariances), MIN_EIGENVALUE * ratings.var())
        return cls(scale, floors, centres, deviations, limits, correlations, covariances, np.sqrt(unexplained / sizes))

    def predict(self, probabilities: np.ndarray, lanes: tuple[int, ...]) -> np.ndarray:
        """Rate recordings from some of their lanes.

        Args:
            probabilities: Shape (recordings, lanes, bins), the classifiers' own. NaN where a lane is absent.
            lanes: The numbers of the lanes to use.

        Returns:
            Shape (recordings,), within the range of the training ratings. NaN where all of those lanes are absent.
        """
        trends = self.scale.trend(probabilities, self.floors[:, None]).clip(*self.limits)
        standard = (trends - self.centres) / np.where(self.deviations, self.deviations, np.inf)
        present = ~np.isnan(trends) & np.isin(np.arange(len(self.centres)), lanes)
        ratings = np.full(len(trends), np.nan)
        for pattern in np.unique(present[present.any(axis=1)], axis=0):
            rows = (present == pattern).all(axis=1)
            used = np.flatnonzero(pattern & (self.deviations > 0) & (self.errors > 0))
            slopes = self._slopes(used)
            deviation = np.sqrt(slopes @ self.correlations[np.ix_(used, used)] @ slopes)
            ratings[rows] = self._intercept(deviation) + standard[np.ix_(rows, used)] @ slopes
        return ratings.clip(self.scale.low, self.scale.high)

    def _slopes(self, lanes: np.ndarray) -> np.ndarray:
        """The regression on these lanes. As in calibration, a slope is its posterior mean given that it is positive."""
        correlations = self.correlations[np.ix_(lanes, lanes)]
        slopes = np.zeros(len(lanes))
        for _ in range(ROUNDS if len(lanes) > 1 else 1):
            for place, lane in enumerate(lanes):
                slopes[place] = 0.0
                estimate = (self.covariances[lane] - correlations[place] @ slopes) / correlations[place, place]
                posterior = Pooled(np.array([estimate]), np.array([[self.errors[lane] ** -2]]), loss=0.0)
                slopes[place] = posterior.positive_mean()[0]
        return slopes

    def _intercept(self, deviation: float) -> float:
        """The level at which ratings of this deviation, once cut off at the ends of the scale, keep the training mean.

        Where half the ratings are zero, the plain mean would give too much, as all that falls below zero is raised.
        """
        scale = self.scale
        intercept = scale.mean
        for _ in range(ROUNDS):
            intercept += scale.mean - (intercept + deviation * NORMAL_SCORES).clip(scale.low, scale.high).mean()
        return intercept

    def state(self) -> dict[str, Any]:
        """What a model file keeps."""
        return vars(self) | {"scale": vars(self.scale)}

    @classmethod
    def from_state(cls, state: dict[str, Any], lanes: int, bins: int) -> Self:
        """From `state`. A `ValueError` is raised unless it is that of a model with so many lanes and bins."""
        fields: dict[str, Any] = state | {"scale": Scale(**state["scale"])}
        shapes = {"edges": (bins - 1,), "values": (bins,), "shares": (bins,), "low": (), "high": ()}
        shapes |= {"limits": (2, lanes), "correlations": (lanes, lanes)}
        for name, value in (state | state["scale"]).items():
            if name != "scale" and (np.shape(value) != shapes.get(name, (lanes,)) or not np.isfinite(value).all()):
                raise ValueError("its ratings are not those of its bins and lanes")
        return cls(**fields)


def _best_floor(scale: Scale, probabilities: np.ndarray, ratings: np.ndarray) -> float:
    """The floor under which one lane's trend correlates best with the ratings. `probabilities` is recordings × bins."""
    rows = ~np.isnan(probabilities[:, 0])
    if not rows.any():
        return float(FLOORS[0])
    trends = scale.trend(probabilities[rows], FLOORS[:, None, None])
    trends -= trends.mean(axis=1, keepdims=True)
    spreads = np.maximum(trends.std(axis=1) * ratings[rows].std(), NEGLIGIBLE * NEGLIGIBLE)
    merits = trends @ ratings[rows] / rows.sum() / spreads
    if probabilities[rows].min() > 0:
        # Without flat zeros the lowest is usually right, so another must beat it by half a standard error.
        merits[0] += 0.5 / np.sqrt(rows.sum())
    return float(FLOORS[merits.argmax()])
