"""Patterns: Gaussian clusters of clips. An unseen value is integrated out, so its absence says nothing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

# One for each state at least. Beyond the most, a pattern is seen too seldom to estimate its share in a class.
MIN_PATTERNS, MAX_PATTERNS = 3, 12
# Clips that choose the clusters, steps of expectation-maximisation, and sizes tried in vain before stopping.
SAMPLE, STEPS, PATIENCE = 2000, 20, 2
# Of a standardised column. It keeps a cluster from collapsing on to a repeated value.
MIN_VARIANCE = 1e-3
# A cluster starts with this many clips' worth of the column's own mean and variance.
PRIOR_CLIPS = 0.1


def moments(values: np.ndarray) -> np.ndarray:
    """The sufficient statistics of each clip under a diagonal Gaussian. Callers name them `powers`.

    Args:
        values: Shape (clips, columns), NaN where unseen.

    Returns:
        Shape (clips, 3 × columns): the values to the powers 0, 1 and 2, side by side, with zeros where unseen.
    """
    seen = ~np.isnan(values)
    filled = np.where(seen, values, 0)
    return np.hstack([seen, filled, filled * filled])


@dataclass(frozen=True)
class Patterns:
    """A Gaussian mixture with diagonal covariances. Each component is one pattern.

    Attributes:
        mean, variance: Shape (patterns, columns).
        share: The mixture's weights, shape (patterns,).
    """

    mean: np.ndarray
    variance: np.ndarray
    share: np.ndarray

    @classmethod
    def discover(cls, values: np.ndarray, weights: np.ndarray, random: np.random.Generator) -> Self:
        """Fit mixtures of growing size, and return the one with the best Bayesian information criterion.

        Args:
            values: Standardised clips, shape (clips, columns), NaN where unseen.
            weights: Shape (clips,).
            random: Draws the sample of clips and the starting centres.
        """
        seen = np.flatnonzero(~np.isnan(values).all(axis=1))
        if not len(seen):
            return cls.estimate(moments(values[seen]), np.zeros((MIN_PATTERNS, 0)))
        if len(seen) > SAMPLE:
            seen = random.choice(seen, SAMPLE, replace=False)
        powers = moments(values[seen])
        weights = weights[seen] / weights[seen].mean()
        distances = _seed_distances(np.nan_to_num(values[seen]), weights, random)
        tried: list[tuple[float, Self]] = []
        for size in range(MIN_PATTERNS, MAX_PATTERNS + 1):
            responsibilities = np.eye(size)[:, distances[:size].argmin(axis=0)]
            for _ in range(STEPS):
                patterns = cls.estimate(powers, responsibilities * weights)
                responsibilities, logs = patterns.responsibilities(powers)
            parameters = size * (2 * values.shape[1] + 1)
            tried.append((parameters * np.log(len(seen)) - 2 * weights @ logs, patterns))
            best = int(np.argmin([cost for cost, _ in tried]))
            if len(tried) - best > PATIENCE:
                break
        return tried[best][1]

    @classmethod
    def estimate(cls, powers: np.ndarray, responsibilities: np.ndarray) -> Self:
        """The maximisation step, from the clips' `moments` and their weighted responsibilities, (patterns, clips)."""
        count, total, squares = np.hsplit(responsibilities @ powers, 3)
        mean = total / (count + PRIOR_CLIPS)
        variance = (squares + PRIOR_CLIPS) / (count + PRIOR_CLIPS) - mean * mean
        size = responsibilities.sum(axis=1) + PRIOR_CLIPS
        return cls(mean, np.maximum(variance, MIN_VARIANCE), size / size.sum())

    def densities(self, powers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each pattern's density at each clip, given the clips' `moments`.

        Returns:
            The densities, shape (patterns, clips), scaled so that each clip's largest is 1; and the logarithm of
            that scale, shape (clips,).
        """
        precision = 1 / self.variance
        constant = np.log(2 * np.pi * self.variance) + self.mean**2 * precision
        logs = np.hstack([-constant / 2, self.mean * precision, -precision / 2]) @ powers.T
        top = logs.max(axis=0)
        return np.exp(logs - top), top

    def responsibilities(self, powers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The expectation step, given the clips' `moments`.

        Returns:
            Each pattern's probability, shape (patterns, clips), and each clip's log-likelihood, shape (clips,).
        """
        densities, scale = self.densities(powers)
        total = self.share @ densities
        return densities * self.share[:, None] / total, np.log(total) + scale


def _seed_distances(points: np.ndarray, weights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Squared distances of `MAX_PATTERNS` seeds × points, by greedy k-means++ (Arthur and Vassilvitskii)."""
    from sklearn.cluster import kmeans_plusplus  # Predicting is spared this import.

    count = min(MAX_PATTERNS, len(points))
    seed = int(random.integers(2**31))
    seeds, _ = kmeans_plusplus(points, count, sample_weight=weights, random_state=seed, n_local_trials=MAX_PATTERNS)
    return np.array([np.square(points - centre).sum(axis=1) for centre in seeds])
