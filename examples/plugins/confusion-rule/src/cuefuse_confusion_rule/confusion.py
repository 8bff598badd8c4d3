"""Naive Bayes over the lanes' votes. `P` is recordings × lanes × classes, NaN where a lane is absent."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from cuefuse.contracts import Fuser, SupportsFit, SupportsState
from cuefuse.evidence import to_probabilities


def votes(P: np.ndarray) -> np.ndarray:
    """Give each lane's top class in `P` one vote, shared in a tie. An absent lane has none, and so is no evidence."""
    leading = P.max(axis=2, keepdims=True) == P
    return leading / np.maximum(leading.sum(axis=2, keepdims=True), 1)


class Confusion(Fuser, SupportsFit, SupportsState):
    """Weighs each lane's vote by how often each class drew that vote. `smoothing` is added to every count."""

    def __init__(self, smoothing: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 1.0) -> None:
        self.smoothing = smoothing

    def fit(self, P: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        """Count how often each class drew each vote, among people whom the classifiers did not see."""
        truth = np.eye(P.shape[2])[y] * (1 if sample_weight is None else sample_weight[:, None])
        counts = self.smoothing + np.einsum("rlv,rc->lvc", votes(P), truth)
        # Lanes × votes × classes. Each class's column sums to one, so how common a class is does not enter.
        self.likelihoods_ = counts / counts.sum(axis=1, keepdims=True)
        return self

    def predict_proba(self, P: np.ndarray) -> np.ndarray:
        return to_probabilities(np.einsum("rlv,lvc->rc", votes(P), np.log(self.likelihoods_)))

    def get_state(self) -> dict[str, Any]:
        return {"likelihoods": self.likelihoods_}

    def set_state(self, state: dict[str, Any]) -> None:
        self.likelihoods_ = state["likelihoods"]
