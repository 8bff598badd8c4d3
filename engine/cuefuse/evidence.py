"""Evidence: log-probabilities free of priors, centred over the classes, so that zero says nothing."""

import math
from typing import NamedTuple

import numpy as np

# Added to probabilities before taking logarithms, so that zero stays finite.
TINY = 1e-100
_NEWTON_STEPS = 50


def to_evidence(probabilities: np.ndarray, floor: float = TINY) -> np.ndarray:
    """Evidence from probabilities (... × classes). NaN, an absent lane, becomes zero."""
    logs = np.log(probabilities + floor)
    logs -= logs.mean(axis=-1, keepdims=True)
    logs[np.isnan(logs)] = 0.0
    return logs


def to_probabilities(evidence: np.ndarray) -> np.ndarray:
    """The softmax over the last axis."""
    odds = np.exp(evidence - evidence.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def balance(y: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The weights (default: one each) rescaled so that every class in `y` has an equal share of the same total."""
    weights = np.ones(len(y)) if weights is None else weights
    totals = np.bincount(y, weights)
    return weights * totals.sum() / (np.count_nonzero(totals) * totals[y])


class Pooled(NamedTuple):
    """The best `coefficients`, the `precision` of the posterior there, and the negative log posterior."""

    coefficients: np.ndarray
    precision: np.ndarray
    loss: float

    def positive_mean(self) -> np.ndarray:
        """The posterior mean of the coefficients, given that the first is positive."""
        covariance = np.linalg.inv(self.precision)[0]
        deviation = math.sqrt(covariance[0])
        z = self.coefficients[0] / deviation
        # The inverse Mills ratio, or far in the tail, where that underflows, its limit.
        ratio = math.sqrt(2 / math.pi) * math.exp(-z * z / 2) / math.erfc(-z / math.sqrt(2)) if z > -25 else -z - 1 / z
        return self.coefficients + covariance * ratio / deviation


def fit_pool(
    terms: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    mean: np.ndarray | float,
    deviation: np.ndarray | float,
    nonnegative: bool = False,
    *,
    bias_deviation: float | None = None,
) -> Pooled:
    """Fit `softmax(sum(coefficient * term))` to `y` by Newton's method, under a Gaussian prior.

    Args:
        terms: Shape (recordings, terms, classes).
        y: The class of each recording: 0, 1, ...
        weights: How much each recording counts.
        mean: The prior's mean, for all coefficients or for each.
        deviation: The prior's deviation, likewise.
        nonnegative: Whether no coefficient may be negative.
        bias_deviation: Adds a bias for each class, whose prior has this deviation around zero. The biases follow
            the terms' coefficients. By default there are none, so the classes' frequencies cannot enter.
    """
    _, size, classes = terms.shape
    biased = bias_deviation is not None
    count = size + classes * biased
    centre, stiffness = np.zeros(count), np.empty(count)
    centre[:size], stiffness[:size] = mean, 1 / np.square(deviation)
    if bias_deviation is not None:
        stiffness[size:] = 1 / bias_deviation**2
    class_weights = np.bincount(y, weights, classes)
    # Classes × recordings × terms, relative to the true class, whose terms are then zero.
    against = np.ascontiguousarray((terms - terms[np.arange(len(y)), :, y][:, :, None]).transpose(2, 0, 1))
    flat = against.reshape(-1, size)

    def assess(point: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss, and the probabilities as classes × recordings."""
        scores = (flat @ point[:size]).reshape(classes, -1)
        loss = stiffness @ np.square(point - centre) / 2
        if biased:
            scores += point[size:, None]
            loss -= class_weights @ point[size:]
        top = scores.max(axis=0)
        scores -= top
        odds = np.exp(scores, out=scores)
        total = odds.sum(axis=0)
        odds /= total
        return float(loss + weights @ (top + np.log(total))), odds

    def derivatives(point: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and the Hessian of the loss."""
        gradient, hessian = stiffness * (point - centre), np.diag(stiffness)
        weighted = against * probabilities[:, :, None]
        expected = weighted.sum(axis=0)
        weighted *= weights[:, None]
        gradient[:size] += weights @ expected
        hessian[:size, :size] += weighted.reshape(-1, size).T @ flat - (expected.T * weights) @ expected
        if biased:
            # Written out, as biases given as terms would take recordings × classes × classes numbers.
            shares = probabilities * weights
            predicted = shares.sum(axis=1)
            gradient[size:] += predicted - class_weights
            hessian[size:, size:] += np.diag(predicted) - shares @ probabilities.T
            hessian[size:, :size] = weighted.sum(axis=1) - shares @ expected
            hessian[:size, size:] = hessian[size:, :size].T
        return gradient, hessian

    point = np.zeros(count)
    loss, probabilities = assess(point)
    for _ in range(_NEWTON_STEPS):
        gradient, precision = derivatives(point, probabilities)
        step = _newton_step(point, gradient, precision, nonnegative)
        if -gradient @ step < 1e-7:
            break
        while (trial := assess(point + step))[0] > loss and np.abs(step).max() > 1e-12:
            step /= 2
        point, (loss, probabilities) = point + step, trial
    return Pooled(point, precision, loss)


def _newton_step(point: np.ndarray, gradient: np.ndarray, precision: np.ndarray, nonnegative: bool) -> np.ndarray:
    step = -gradient / precision[0] if len(point) == 1 else np.linalg.solve(precision, -gradient)
    if not nonnegative or (point + step >= 0).all():
        return step
    from scipy.optimize import nnls

    root = np.linalg.cholesky(precision).T
    return nnls(root, root @ (point + step))[0] - point
