"""Cross-validation of sets of voting features, with the Gaussians and the selection fitted inside each fold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cuefuse.evidence import to_evidence
from cuefuse_mocap.body.gaussians import FeatureVotes, Gaussians, Moments

# The numbers of the training recordings and of the test recordings.
SplitIndices = tuple[np.ndarray, np.ndarray]
# Given a fold's Gaussians, says which features vote in each set, as a mask of shape (sets, features).
Voters = Callable[[Gaussians], np.ndarray]


@dataclass(frozen=True)
class VotingData:
    """A lane's features, labels and splits.

    Attributes:
        X: Shape (rows, features). A row is a recording, or a window of one.
        bounds: Shape (recordings + 1,). Recording r has the rows from `bounds[r]` up to `bounds[r + 1]`.
        y: Class numbers, shape (recordings,).
        splits: The training and test recordings of each fold.
    """

    X: np.ndarray
    bounds: np.ndarray
    y: np.ndarray
    splits: Sequence[SplitIndices]

    @cached_property
    def _moments(self) -> Moments:
        return Moments.of(self.X, self.bounds[:-1])

    def fit_folds(self, trainable: np.ndarray | None = None) -> list["VotingFold"]:
        """Fit each fold that trains on two classes or more and tests on anything.

        Args:
            trainable: A mask of the recordings that may be trained on. By default all may.
        """
        folds = []
        for train, test in self.splits:
            train = train if trainable is None else train[trainable[train]]
            seen, codes = np.unique(self.y[train], return_inverse=True)
            if len(seen) > 1 and len(test):
                members = np.zeros((len(seen), len(self.y)))
                members[codes, train] = 1
                folds.append(VotingFold(Gaussians.fit(self._moments, members), seen, test))
        return folds

    def score(self, folds: Sequence["VotingFold"], voters: Voters) -> "FeatureSetScores":
        """Test each set of features on single rows, and on recordings with their rows' evidence averaged."""
        single, combined = [], []
        sizes = np.diff(self.bounds)
        for fold in folds:
            counts = sizes[fold.test]
            firsts = counts.cumsum() - counts
            rows = np.arange(counts.sum()) + np.repeat(self.bounds[fold.test] - firsts, counts)
            probabilities = fold.probabilities(self.X[rows], voters(fold.gaussians))
            right = fold.credit(probabilities, np.repeat(self.y[fold.test], counts))
            single.append(np.add.reduceat(right, firsts) / counts[:, None])
            combined.append(fold.credit(np.add.reduceat(to_evidence(probabilities), firsts), self.y[fold.test]))
        tested = np.concatenate([fold.test for fold in folds])
        return FeatureSetScores(tested, np.concatenate(single), np.concatenate(combined))


@dataclass(frozen=True)
class FeatureSetScores:
    """How each set of features did in each test of a recording.

    Attributes:
        recordings: The recordings that were tested, fold after fold, shape (tests,).
        single: The share of the recording's rows that were right, shape (tests, sets).
        combined: Whether the recording was right with its rows combined, shape (tests, sets).
    """

    recordings: np.ndarray
    single: np.ndarray
    combined: np.ndarray


@dataclass(frozen=True)
class VotingFold:
    """One fitted fold.

    Attributes:
        seen: The class numbers that the Gaussians were trained on.
        test: The numbers of the test recordings.
    """

    gaussians: Gaussians
    seen: np.ndarray
    test: np.ndarray

    def votes(self, X: np.ndarray, columns: np.ndarray | slice = slice(None)) -> Iterator[FeatureVotes]:
        """The votes of the features `columns` on the rows of `X`, in batches."""
        mean, variance = self.gaussians.mean[:, columns], self.gaussians.variance[:, columns]
        return FeatureVotes.in_batches(X[:, columns], mean, variance)

    def probabilities(self, X: np.ndarray, voters: np.ndarray) -> np.ndarray:
        """Probabilities of the `seen` classes, shape (rows, sets, seen), for a mask `voters` of (sets, features)."""
        columns = np.flatnonzero(voters.any(axis=0))
        return np.concatenate([batch.probabilities(voters[:, columns]) for batch in self.votes(X, columns)])

    def credit(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Mark predictions as right or wrong.

        Args:
            scores: Shape (rows, sets, seen). The highest wins.
            y: The true class numbers, shape (rows,).

        Returns:
            Shape (rows, sets): 1 where the true class wins, 1/k where it is among k that tie, and otherwise 0.
        """
        best = scores == scores.max(axis=2, keepdims=True)
        return (best & (self.seen == y[:, None, None])).sum(axis=2) / best.sum(axis=2)


def balanced_accuracy(credit: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The balanced accuracy of each set, shape (sets,), from `credit` of (tests, sets) and classes `y` of (tests,)."""
    if not len(y):
        return np.full(credit.shape[1], np.nan)
    counts = np.bincount(y)
    return (1 / counts[y]) @ credit / np.count_nonzero(counts)
