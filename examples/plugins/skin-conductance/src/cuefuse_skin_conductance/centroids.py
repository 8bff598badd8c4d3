"""A classifier that is saved as plain arrays, so that its models outlive library versions."""

from typing import Any, Self

import numpy as np

from cuefuse.contracts import Classifier, SupportsState
from cuefuse.evidence import to_probabilities

# The least spread within classes, as a share of a column's whole variance. It keeps a tiny study from certainty.
MIN_VARIANCE_SHARE = 0.01


class Centroids(Classifier[np.ndarray], SupportsState):
    """The nearest class mean, in units of each feature's spread within classes."""

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray) -> Self:
        """`X` is rows × features, NaN where unmeasured. `y` holds 0, 1, ..."""
        overall = _mean(X, sample_weight)
        means = np.array([_mean(X, sample_weight * (y == label)) for label in range(y.max() + 1)])
        self.means_ = np.where(np.isnan(means), overall, means)
        within = _mean(np.square(X - self.means_[y]), sample_weight)
        whole = _mean(np.square(X - overall), sample_weight)
        self.variances_ = np.maximum(within, MIN_VARIANCE_SHARE * whole)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """An unmeasured feature counts for no class."""
        distances = np.nansum(np.square(X[:, None] - self.means_) / self.variances_, axis=2)
        return to_probabilities(-distances / 2)

    def get_state(self) -> dict[str, Any]:
        return {"means": self.means_, "variances": self.variances_}

    def set_state(self, state: dict[str, Any]) -> None:
        self.means_, self.variances_ = state["means"], state["variances"]


def _mean(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each column's weighted mean over its measured rows; NaN where there are none."""
    with np.errstate(invalid="ignore"):
        return weights @ np.nan_to_num(X) / (weights @ ~np.isnan(X))
