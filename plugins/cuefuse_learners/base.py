"""What the classic classifiers share: preparing the matrix, weights, and saving."""

import threading
from contextlib import AbstractContextManager
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse

from cuefuse import estimator
from cuefuse.errors import InputError

# A column whose deviation is this small beside its mean differs only by rounding.
ROUNDING = 1e-12


class StandardisedClassifier(estimator.Classifier):
    """Standardises columns and fills gaps, then hands over to `_learn` and `_probabilities`.

    A gap becomes its column's mean under the training weights, and a row of gaps is no evidence.
    Columns that are constant or never measured are left out.

    Attributes:
        takes_sparse: Whether it also learns from a SciPy sparse matrix. That is taken at the scale that it has.
    """

    takes_sparse = False

    # scikit-learn swaps the process's warning filters as it works, which two threads at once would leave changed.
    _alone: AbstractContextManager[Any] = threading.RLock()

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, feature_scales: Any = None) -> Self:
        """Learn from the rows that have a positive weight.

        Args:
            X: Shape (rows, columns), with NaN for a gap.
            y: Shape (rows,). The class of each row.
            sample_weight: Shape (rows,). By default all rows weigh the same.
            groups: Shape (rows,). Each row's subject, for a classifier that tunes itself. By default all differ.
            feature_scales: Shape (columns,). Positive: each dense column's deviation once standardised. By default one.
        """
        X = self._matrix(X)
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
        groups = np.arange(len(y)) if groups is None else np.asarray(groups)
        if groups.shape != (len(y),):
            raise InputError(f"Expected a group for each of {len(y)} labels, got shape {groups.shape}.")
        if X.ndim != 2 or not X.shape[0] == len(y) == len(weights) or not (weights > 0).any():
            raise InputError(
                f"Expected a matrix with a label and a weight for each row, got {X.shape} with {len(y)} "
                f"labels and {np.count_nonzero(weights > 0)} positive weights."
            )
        used = weights > 0
        if not used.all():
            X, y, weights, groups = X[used], np.asarray(y)[used], weights[used], groups[used]
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.n_features_in_ = X.shape[1]
        Z, mean, deviation = _unscaled(X) if issparse(X) else _centred(X, weights)
        self.columns_ = np.flatnonzero(deviation > ROUNDING * np.abs(mean))
        self.mean_ = mean[self.columns_]
        self.deviation_ = deviation[self.columns_]
        if feature_scales is not None:
            self.deviation_ /= np.asarray(feature_scales)[self.columns_]
        self.shares_ = np.bincount(codes, weights) / weights.sum()
        self.learnt_: dict[str, Any] = {}
        if len(self.columns_) and len(self.classes_) > 1:
            Z = self._kept(Z)
            if not issparse(Z):
                Z /= self.deviation_
            with self._alone:
                self.learnt_ = self._learn_by_group(Z, codes, weights, np.unique(groups, return_inverse=True)[1])
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give probabilities of shape (rows, classes), in the order of `classes_`, for `X` of shape (rows, columns)."""
        X = self._matrix(X)
        if X.ndim != 2 or X.shape[1] != self.n_features_in_:
            raise InputError(f"Expected rows × {self.n_features_in_} columns, got {X.shape}.")
        probabilities = np.tile(self.shares_, (X.shape[0], 1))
        Z, measured = self._standardised(self._kept(X))
        if self.learnt_ and Z.shape[0]:
            with self._alone:
                probabilities[measured] = self._probabilities(Z)
        return probabilities

    def _matrix(self, X: Any) -> Any:
        if not issparse(X):
            return np.asarray(X, dtype=np.float64)
        if not self.takes_sparse:
            raise InputError(f"{type(self).__name__} takes no sparse matrix. Give it X.toarray().")
        X = csr_array(X, dtype=np.float64)
        if not np.isfinite(X.data).all():
            raise InputError("A sparse matrix may not hold NaN or infinity. Fill its gaps, or give X.toarray().")
        return X

    def _kept(self, X: Any) -> Any:
        if len(self.columns_) == X.shape[1]:
            return X
        return X[:, self.columns_] if issparse(X) else X.take(self.columns_, axis=1)

    def _standardised(self, X: Any) -> tuple[Any, np.ndarray | slice]:
        """The rows in which anything was measured, scaled as in training, and which those are."""
        if issparse(X):
            if not self.mean_.any() and (self.deviation_ == 1).all():
                return X, slice(None)
            X = X.toarray()
        Z = X - self.mean_
        Z /= self.deviation_
        seen = np.isfinite(Z)
        if seen.all():
            return Z, slice(None)
        Z[~seen] = 0
        measured = seen.any(axis=1)
        return Z[measured], measured

    def _learn_by_group(self, Z: Any, y: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> dict[str, Any]:
        """`_learn`, for a classifier that needs to know the rows' groups 0, 1, ..."""
        return self._learn(Z, y, weights)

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
        tags.input_tags.sparse = self.takes_sparse
        return tags


def _unscaled(X: csr_array) -> tuple[csr_array, np.ndarray, np.ndarray]:
    """A sparse matrix as it is, with means of zero, and deviations of one but for its constant columns."""
    by_column = X.tocsc()
    varies = by_column.min(axis=0).toarray() < by_column.max(axis=0).toarray()
    return X, np.zeros(X.shape[1]), varies.ravel().astype(float)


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
