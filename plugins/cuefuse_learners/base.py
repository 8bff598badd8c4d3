"""What the classic classifiers share: preparing the matrix, weights, and saving."""

import threading
from contextlib import AbstractContextManager
from typing import Any, Self

import numpy as np

from cuefuse import estimator
from cuefuse.errors import InputError

# A column whose deviation is this small beside its mean differs only by rounding.
ROUNDING = 1e-12


class StandardisedClassifier(estimator.Classifier):
    """Standardises columns and fills gaps, then hands over to `_learn` and `_probabilities`.

    A gap becomes its column's mean under the training weights, and a row of gaps is no evidence.
    Columns that are constant or never measured are left out.
    """

    # scikit-learn swaps the process's warning filters as it works, which two threads at once would leave changed.
    _alone: AbstractContextManager[Any] = threading.RLock()

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the rows that have a positive weight.

        Args:
            X: Shape (rows, columns), with NaN for a gap.
            y: Shape (rows,). The class of each row.
            sample_weight: Shape (rows,). By default all rows weigh the same.
        """
        X = np.asarray(X, dtype=np.float64)
        weights = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
        if X.ndim != 2 or not len(X) == len(y) == len(weights) or not (weights > 0).any():
            raise InputError(
                f"Expected a matrix with a label and a weight for each row, got {X.shape} with {len(y)} "
                f"labels and {np.count_nonzero(weights > 0)} positive weights."
            )
        used = weights > 0
        if not used.all():
            X, y, weights = X[used], np.asarray(y)[used], weights[used]
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.n_features_in_ = X.shape[1]
        Z, mean, deviation = _centred(X, weights)
        self.columns_ = np.flatnonzero(deviation > ROUNDING * np.abs(mean))
        self.mean_ = mean[self.columns_]
        self.deviation_ = deviation[self.columns_]
        self.shares_ = np.bincount(codes, weights) / weights.sum()
        self.learnt_: dict[str, Any] = {}
        if len(self.columns_) and len(self.classes_) > 1:
            Z = self._kept(Z)
            Z /= self.deviation_
            with self._alone:
                self.learnt_ = self._learn(Z, codes, weights)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give probabilities of shape (rows, classes), in the order of `classes_`, for `X` of shape (rows, columns)."""
        X = np.asarray(X, dtype=np.float64)
        if X.ndim != 2 or X.shape[1] != self.n_features_in_:
            raise InputError(f"Expected rows × {self.n_features_in_} columns, got {X.shape}.")
        probabilities = np.tile(self.shares_, (len(X), 1))
        Z = self._kept(X) - self.mean_
        Z /= self.deviation_
        measured: np.ndarray | slice = slice(None)
        seen = np.isfinite(Z)
        if not seen.all():
            Z[~seen] = 0
            measured = seen.any(axis=1)
            Z = Z[measured]
        if self.learnt_ and len(Z):
            with self._alone:
                probabilities[measured] = self._probabilities(Z)
        return probabilities

    def _kept(self, X: np.ndarray) -> np.ndarray:
        return X if len(self.columns_) == X.shape[1] else X.take(self.columns_, axis=1)

    def _learn(self, Z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        """What is learnt from standardised rows × columns of the classes 0, 1, ..."""
        raise NotImplementedError

    def _probabilities(self, Z: np.ndarray) -> np.ndarray:
        return self.learnt_["model"].predict_proba(Z)

    def get_state(self) -> dict[str, Any]:
        """Give all that was learnt, for the model file."""
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take back what `get_state` gave."""
        for name in ("classes_", "n_features_in_", "columns_", "mean_", "deviation_", "shares_", "learnt_"):
            setattr(self, name, state[name])
        # Arrays of other shapes, from a damaged model file, would broadcast to any size.
        vectors = [self.columns_, self.mean_, self.deviation_, self.shares_, *self.learnt_.get("biases", ())]
        if any(np.ndim(vector) != 1 for vector in [*vectors, self.learnt_.get("intercepts", ())]):
            raise ValueError("its arrays have the wrong shapes")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _centred(X: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows × columns about their means with zero for a gap, and each column's mean and deviation.

    Those are of the measured values under positive `weights`, and NaN where there are none.
    """
    with np.errstate(invalid="ignore"):
        total = weights.sum()
        # A gap spoils its column's sum, so a matrix without any is never searched for them.
        mean = weights @ X / total
        if np.isfinite(mean).all():
            Z = X - mean
        else:
            gaps = ~np.isfinite(X)
            Z = np.where(gaps, 0, X)
            total = weights @ ~gaps
            mean = weights @ Z / total
            Z -= mean
            Z[gaps] = 0
        return Z, mean, np.sqrt(np.einsum("i,ij,ij->j", weights, Z, Z) / total)
