"""One Gaussian classifier per feature, the test that selects features, and the vote."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from cuefuse.evidence import to_probabilities

FeatureSelection = Literal["all", "stat-95", "stat-99"] | Annotated[int, Field(ge=1, strict=True)]
SIGNIFICANCE = {"stat-95": 0.05, "stat-99": 0.01}
# A variance or deviation this small beside the numbers that it came from is rounding error.
ROUNDING = 1e-12
# The least variance of a class, as a share of the feature's: a class that never varied still has a density.
MIN_VARIANCE = 1e-6
# The lowest log density. It keeps sums finite, and lies a million deviations out.
MIN_DENSITY = -5e11
# Densities worked out at a time, which bounds memory for any number of rows and classes.
BATCH = 100_000


@dataclass(frozen=True)
class Moments:
    """The sufficient statistics of each recording, however many windows it has.

    Attributes:
        origin: Shape (features,). It is subtracted from all values, so that squaring loses no digits.
        sums: Shape (recordings, 4, features): whether the feature was measured, its mean over windows, the square of
            that mean, and its mean square.
    """

    origin: np.ndarray
    sums: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, firsts: np.ndarray) -> Self:
        """Summarise `X` of shape (rows, features), in which the recordings begin at the rows `firsts`."""
        origin = X[0].copy()
        missing = np.flatnonzero(~np.isfinite(origin))
        origin[missing] = X[np.isfinite(X[:, missing]).argmax(axis=0), missing]

        def moments(windows: np.ndarray) -> np.ndarray:
            """`sums` of recordings × windows × features."""
            values = windows - origin
            seen = np.isfinite(values)
            values[~seen] = 0
            counts = np.maximum(seen.sum(axis=1, dtype=np.int32), 1)
            means = values.sum(axis=1) / counts
            squares = np.einsum("rwf,rwf->rf", values, values) / counts
            return np.stack([seen.any(axis=1), means, means**2, squares], axis=1)

        # One recording's windows fit in the processor's cache, where all of them do not.
        blocks = [X[:, None]] if len(firsts) == len(X) else [own[None] for own in np.split(X, firsts[1:])]
        with np.errstate(invalid="ignore", over="ignore"):
            return cls(origin, np.concatenate([moments(block) for block in blocks]))


@dataclass(frozen=True)
class Gaussians:
    """A Gaussian for each class and feature, and how well each feature separates the classes.

    Attributes:
        mean, variance: Shape (classes, features). The variance of an unusable feature is NaN.
        p: Each feature's p-value in a one-way analysis of variance over recordings (for two classes, Student's
            t test). It is 1 where no test is possible.
        rank: Each feature's place by `p`, from 0. It is -1 for one that is constant, or unmeasured in some class.
    """

    mean: np.ndarray
    variance: np.ndarray
    p: np.ndarray
    rank: np.ndarray

    @classmethod
    def fit(cls, moments: Moments, members: np.ndarray) -> Self:
        """Fit the Gaussians and test each feature.

        Args:
            moments: The statistics of all recordings.
            members: Shape (classes, recordings): 1 where a recording is trained on as that class, and otherwise 0.
        """
        from scipy.special import fdtrc  # Predicting is spared this import.

        classes = len(members)
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            sums = (members @ moments.sums.reshape(members.shape[1], -1)).reshape(classes, 4, -1)
            count, total, squares_of_means, squares = sums.transpose(1, 0, 2)
            mean = total / count
            size = count.sum(axis=0)
            between = (count * (mean - total.sum(axis=0) / size) ** 2).sum(axis=0)
            within = np.maximum(squares_of_means - total * mean, 0).sum(axis=0)
            f_ratio = (between / (classes - 1)) / (within / (size - classes))
            p = np.nan_to_num(fdtrc(classes - 1, size - classes, f_ratio), nan=1)

            variance = np.maximum(squares / count - mean**2, 0)
            overall = ((count * variance).sum(axis=0) + between) / size
            usable = overall > np.maximum(ROUNDING * squares.sum(axis=0) / size, (ROUNDING * moments.origin) ** 2)
            # One recording without windows has no spread of its own to show.
            variance = np.where((count < 2) & (variance <= ROUNDING * overall), overall, variance)
            variance = np.maximum(variance, MIN_VARIANCE * overall)
        rank = np.lexsort((-f_ratio, p, ~usable)).argsort()
        return cls(mean + moments.origin, np.where(usable, variance, np.nan), p, np.where(usable, rank, -1))

    def selected(self, select: FeatureSelection) -> np.ndarray:
        """Which features vote, as a mask of shape (features,). `select` is as for `VotingBayes`."""
        usable = self.rank >= 0
        if isinstance(select, str):
            return usable if select == "all" else usable & (self.p < SIGNIFICANCE[select])
        return usable & (self.rank < select)


class FeatureVotes:
    """Each feature's vote on each row. A feature abstains if it is unmeasured, or if two classes tie.

    Args:
        X: Shape (rows, features).
        mean, variance: Shape (classes, features).

    Attributes:
        densities: Log densities, shape (classes, rows, features). Zero where the feature abstains.
        votes: The same shape: 1 for the class that a feature votes for, and otherwise 0.
    """

    def __init__(self, X: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> None:
        with np.errstate(invalid="ignore", over="ignore"):
            densities = X - mean[:, None]
            densities *= densities
            densities *= -0.5 / variance[:, None]
            densities -= 0.5 * np.log(variance[:, None])
        np.fmax(densities, MIN_DENSITY, out=densities)
        best = densities == densities.max(axis=0)
        cast = best.sum(axis=0, dtype=np.int16) == 1
        densities *= cast
        self.densities = densities
        self.votes = (best & cast).astype(np.float32)

    @classmethod
    def in_batches(cls, X: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> Iterator[Self]:
        """The votes on consecutive batches of the rows of `X`, each of about `BATCH` densities."""
        size = max(BATCH // max(mean.size, 1), 1)
        return (cls(X[first : first + size], mean, variance) for first in range(0, max(len(X), 1), size))

    def probabilities(self, voters: np.ndarray) -> np.ndarray:
        """Each class's share of the votes, for several sets of voting features at once.

        Two votes are added. One is spread evenly, so that no probability is zero, and the other by the voters'
        mean log density, which settles ties. Neither can overturn a majority.

        Args:
            voters: Shape (sets, features): whether a feature votes in that set.

        Returns:
            Shape (rows, sets, classes).
        """
        classes, rows, features = self.votes.shape

        def tally(values: np.ndarray) -> np.ndarray:
            totals = values.reshape(classes * rows, features) @ voters.T.astype(values.dtype)
            return totals.reshape(classes, rows, len(voters)).transpose(1, 2, 0).astype(float)

        votes = tally(self.votes)
        cast = votes.sum(axis=2, keepdims=True)
        tie_breaker = to_probabilities(tally(self.densities) / np.maximum(cast, 1))
        return (votes + tie_breaker + 1 / classes) / (cast + 2)
