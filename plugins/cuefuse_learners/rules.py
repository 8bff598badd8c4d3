"""Fusion rules that learn nothing. `P` is recordings × lanes × classes, NaN where a lane is absent."""

import numpy as np

from cuefuse.evidence import to_evidence, to_probabilities

# The weight of the mean probability beside the votes: enough to break a tie, and no more.
TIE_BREAK = 1e-3


class Mean:
    """The mean of the lanes' probabilities."""

    def predict_proba(self, P: np.ndarray) -> np.ndarray:
        """Fuse `P`, shape (recordings, lanes, classes), into probabilities of shape (recordings, classes)."""
        return np.nanmean(P, axis=1)


class Product:
    """The product of the lanes' probabilities, which is right where lanes are independent."""

    def predict_proba(self, P: np.ndarray) -> np.ndarray:
        """Fuse `P`, shape (recordings, lanes, classes), into probabilities of shape (recordings, classes)."""
        return to_probabilities(to_evidence(P).sum(axis=1))


class Max:
    """Each class's highest probability in any lane."""

    def predict_proba(self, P: np.ndarray) -> np.ndarray:
        """Fuse `P`, shape (recordings, lanes, classes), into probabilities of shape (recordings, classes)."""
        highest = np.nanmax(P, axis=1)
        return highest / highest.sum(axis=1, keepdims=True)


class Median:
    """Each class's median probability over the lanes."""

    def predict_proba(self, P: np.ndarray) -> np.ndarray:
        """Fuse `P`, shape (recordings, lanes, classes), into probabilities of shape (recordings, classes)."""
        # Absent lanes sort last. This is many times as fast as `nanmedian`.
        ordered = np.sort(P, axis=1)
        present = (~np.isnan(P[:, :, 0])).sum(axis=1)
        rows = np.arange(len(P))
        medians = (ordered[rows, (present - 1) // 2] + ordered[rows, present // 2]) / 2
        # With three classes or more, every median can be zero.
        medians = np.where(medians.any(axis=1, keepdims=True), medians, np.nanmean(P, axis=1))
        return medians / medians.sum(axis=1, keepdims=True)


class Vote:
    """Each class's share of the lanes' votes, with one extra vote a class. The mean probability breaks ties."""

    def predict_proba(self, P: np.ndarray) -> np.ndarray:
        """Fuse `P`, shape (recordings, lanes, classes), into probabilities of shape (recordings, classes)."""
        leading = P.max(axis=2, keepdims=True) == P
        # One vote for every class besides, so that a unanimous vote is not certainty.
        votes = 1 + (leading / np.maximum(leading.sum(axis=2, keepdims=True), 1)).sum(axis=1)
        votes += TIE_BREAK * np.nanmean(P, axis=1)
        return votes / votes.sum(axis=1, keepdims=True)
