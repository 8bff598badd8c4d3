"""Trying sets of features on a study's own splits, with Gaussians and selection fitted inside each fold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cuefuse.evidence import to_evidence
from cuefuse_mocap.body.gaussians import Ballots, Gaussians, Moments

AnalysisSplit = tuple[np.ndarray, np.ndarray]
Voters = Callable[[Gaussians], np.ndarray]
"""Gives sets × features from a fold's Gaussians: who votes in each set."""


@dataclass(frozen=True)
class Analysis:
    """Rows × features `X`, in which recording r has the rows `bounds[r]` to `bounds[r + 1]` and the class `y[r]`."""

    X: np.ndarray
    bounds: np.ndarray
    y: np.ndarray
    splits: Sequence[AnalysisSplit]

    @cached_property
    def _moments(self) -> Moments:
        return Moments.of(self.X, self.bounds[:-1])

    def fitted(self, trainable: np.ndarray | None = None) -> list["AnalysisFold"]:
        """The folds that train on two classes or more, using only `trainable` recordings."""
        folds = []
        for train, test in self.splits:
            train = train if trainable is None else train[trainable[train]]
            seen, codes = np.unique(self.y[train], return_inverse=True)
            if len(seen) > 1 and len(test):
                members = np.zeros((len(seen), len(self.y)))
                members[codes, train] = 1
                folds.append(AnalysisFold(Gaussians.fit(self._moments, members), seen, test))
        return folds

    def tested(self, folds: Sequence["AnalysisFold"], voters: Voters) -> "Results":
        """How each set does on single rows, and on recordings with their rows' evidence averaged."""
        single, combined, sizes = [], [], np.diff(self.bounds)
        for fold in folds:
            counts = sizes[fold.test]
            firsts = counts.cumsum() - counts
            rows = np.arange(counts.sum()) + np.repeat(self.bounds[fold.test] - firsts, counts)
            probabilities = fold.probabilities(self.X[rows], voters(fold.gaussians))
            right = fold.credit(probabilities, np.repeat(self.y[fold.test], counts))
            single.append(np.add.reduceat(right, firsts) / counts[:, None])
            combined.append(fold.credit(np.add.reduceat(to_evidence(probabilities), firsts), self.y[fold.test]))
        tested = np.concatenate([fold.test for fold in folds])
        return Results(tested, np.concatenate(single), np.concatenate(combined))


@dataclass(frozen=True)
class Results:
    """`single` and `combined` are `recordings` × sets: the share of its rows that were right, and whether it was."""

    recordings: np.ndarray
    single: np.ndarray
    combined: np.ndarray


@dataclass(frozen=True)
class AnalysisFold:
    """`seen` are the classes that the Gaussians were trained on."""

    gaussians: Gaussians
    seen: np.ndarray
    test: np.ndarray

    def ballots(self, X: np.ndarray, columns: np.ndarray | slice = slice(None)) -> Iterator[Ballots]:
        return Ballots.in_batches(X[:, columns], self.gaussians.mean[:, columns], self.gaussians.variance[:, columns])

    def probabilities(self, X: np.ndarray, voters: np.ndarray) -> np.ndarray:
        """Rows × sets × `seen`."""
        columns = np.flatnonzero(voters.any(axis=0))
        return np.concatenate([ballots.probabilities(voters[:, columns]) for ballots in self.ballots(X, columns)])

    def credit(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Rows × sets, from rows × sets × `seen`: 1 where the true class wins, and what a guess gets in a tie."""
        best = scores == scores.max(axis=2, keepdims=True)
        return (best & (self.seen == y[:, None, None])).sum(axis=2) / best.sum(axis=2)


def balanced_accuracy(credit: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each column of recordings × sets, the mean over the classes in `y` of their mean credit."""
    if not len(y):
        return np.full(credit.shape[1], np.nan)
    counts = np.bincount(y)
    return (1 / counts[y]) @ credit / np.count_nonzero(counts)
