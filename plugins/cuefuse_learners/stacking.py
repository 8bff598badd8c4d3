"""Fusion rules that learn a weight per lane, never a negative one.

`P` has shape (recordings, lanes, classes), with NaN where a lane is absent. `y` holds the classes 0, 1, ... and
`sample_weight` the weights, both of shape (recordings,).
"""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from cuefuse.errors import InputError, listing
from cuefuse.evidence import fit_pool, to_evidence, to_probabilities
from cuefuse_learners.citations import STACKING

# The prior of a stacking weight is centred on one for the best lane. For another it rises from zero to
# `PROVEN_WEIGHT` as the lane's gain passes `PROOF`, which noise rarely reaches. Chosen on simulated studies.
PROVEN_WEIGHT = 0.8
PROOF = 2.0
WEIGHT_DEVIATION = 0.3


def gains(P: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Give each lane's log-likelihood of the true classes beyond that of guessing, in nats. Absence gains nothing."""
    truth = P[np.arange(len(y)), :, y]
    return weights @ np.nan_to_num(np.log(np.maximum(truth, np.finfo(float).eps) * P.shape[2]))


class _Weights:
    weights_: np.ndarray

    def get_state(self) -> dict[str, Any]:
        """Give the weights, for the model file."""
        return {"weights": self.weights_.tolist()}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take back what `get_state` gave."""
        self.weights_ = np.fromiter(state["weights"], dtype=float)


class Stack(_Weights):
    """A weighted sum of the lanes' log-probabilities, with weights that are learnt and never negative.

    A lane's gain is the held-out log-likelihood that it adds to guessing. Each weight has a prior of deviation 0.3,
    centred on 1 for the lane most likely to be the best, on 0.8 for one whose gain is well above 2, and on 0 for one
    that has proved nothing.
    """

    # A lane that adds nothing beside a better one still counts where that one is absent.
    per_pattern = True
    citations = STACKING

    def fit(self, P: np.ndarray, y: np.ndarray, sample_weight: np.ndarray) -> Self:
        """Learn the weights that make the true classes likeliest, under their prior."""
        known = ~np.isnan(P[:, :, 0]).all(axis=0)
        gain = gains(P[:, known], y, sample_weight)
        # Each lane's chance of being the best, so that a near tie does not jump from one lane to another.
        leads = to_probabilities(gain)
        proven = (1 + np.tanh((gain - PROOF) / 2)) / 2
        prior = leads + (1 - leads) * PROVEN_WEIGHT * proven
        fit = fit_pool(to_evidence(P[:, known]), y, sample_weight, prior, WEIGHT_DEVIATION, nonnegative=True)
        self.weights_ = np.zeros(len(known))
        self.weights_[known] = np.maximum(fit.coefficients, 0)
        return self

    def predict_proba(self, P: np.ndarray) -> np.ndarray:
        """Fuse `P`, shape (recordings, lanes, classes), into probabilities of shape (recordings, classes)."""
        return to_probabilities(self.weights_ @ to_evidence(P))


class Best(_Weights):
    """The best lane alone, or where it is absent, the best of the rest."""

    def fit(self, P: np.ndarray, y: np.ndarray, sample_weight: np.ndarray) -> Self:
        """Rank the lanes by their `gains`."""
        self.weights_ = gains(P, y, sample_weight)
        return self

    def predict_proba(self, P: np.ndarray) -> np.ndarray:
        """Fuse `P`, shape (recordings, lanes, classes), into probabilities of shape (recordings, classes)."""
        best = np.where(np.isnan(P[:, :, 0]), -np.inf, self.weights_).argmax(axis=1)
        return P[np.arange(len(P)), best]


class Weighted(_Weights):
    """A weighted mean of the lanes' probabilities.

    Args:
        weights: One for each lane, by name. By default they are learnt, in proportion to the root of the held-out
            log-likelihood that each lane adds to guessing, per recording.
    """

    def __init__(self, weights: dict[str, Annotated[float, Field(ge=0, allow_inf_nan=False)]] | None = None) -> None:
        self.weights = weights

    def fit(self, P: np.ndarray, y: np.ndarray, sample_weight: np.ndarray, lane_names: Sequence[str]) -> Self:
        """Put the given weights in the order of `lane_names`, or learn them from the lanes' `gains`."""
        if self.weights is None:
            # In proportion to each lane's gain per recording that has it. As gain grows with the square of a
            # lane's separation, its root is used.
            coverage = sample_weight @ ~np.isnan(P[:, :, 0])
            self.weights_ = np.sqrt(np.maximum(gains(P, y, sample_weight), 0) / np.maximum(coverage, 1e-12))
        elif set(self.weights) == set(lane_names) and any(self.weights.values()):
            self.weights_ = np.array([self.weights[name] for name in lane_names])
        else:
            raise InputError(f"fusion.rule: give one weight for each lane, not all zero: {listing(lane_names)}.")
        return self

    def predict_proba(self, P: np.ndarray) -> np.ndarray:
        """Fuse `P`, shape (recordings, lanes, classes), into probabilities of shape (recordings, classes)."""
        total = self.weights_ @ np.nan_to_num(P)
        # Where only lanes without weight are present, nothing is known.
        total[~total.any(axis=1)] = 1
        return total / total.sum(axis=1, keepdims=True)
