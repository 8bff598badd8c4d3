"""The `stack` rule."""

from typing import Any

import numpy as np

from cuefuse.evidence import fit_pool, to_evidence, to_probabilities


class Stack:
    """A weighted sum of the lanes' evidence, with weights that are learnt and never negative."""

    def fit(self, P: np.ndarray, y: np.ndarray, sample_weight: np.ndarray) -> None:
        self.weights_ = fit_pool(to_evidence(P), y, sample_weight, 0.3, 0.5, nonnegative=True).coefficients

    def predict_proba(self, P: np.ndarray) -> np.ndarray:
        return to_probabilities(self.weights_ @ to_evidence(P))

    def get_state(self) -> dict[str, Any]:
        return {"weights": self.weights_.tolist()}

    def set_state(self, state: dict[str, Any]) -> None:
        self.weights_ = np.array(state["weights"])
