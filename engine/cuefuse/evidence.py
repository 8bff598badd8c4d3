"""Evidence: log-probabilities free of priors, centred over the classes, so that zero says nothing."""

import math
from typing import NamedTuple

import numpy as np

# Added to probabilities before taking logarithms, so that zero stays finite.
TINY = 1e-100
# Newton's method takes under ten steps on most of these convex losses, so the limit is only a guard.
MAX_NEWTON_STEPS = 50
# It stops when a step promises to lower the loss by less than this many nats, which is far below its sampling error.
MIN_GAIN = 1e-7
# A step that raises the loss is halved, until it is lost in rounding.
MIN_STEP = 1e-12
# Deviations below zero from which the normal tail is near underflow, and its ratio is replaced by its limit.
FAR_TAIL = 25


def to_evidence(probabilities: np.ndarray, floor: float = TINY) -> np.ndarray:
    """Convert class probabilities to centred log-probabilities.

    Args:
        probabilities: Shape (..., classes). NaN marks an absent lane.
        floor: Added before the logarithm, so that zero stays finite.

    Returns:
        The same shape, in nats. The values over the classes sum to zero, and are all zero for an absent lane.
    """
    logs = np.log(probabilities + floor)
    logs -= logs.mean(axis=-1, keepdims=True)
    logs[np.isnan(logs)] = 0.0
    return logs


def to_probabilities(evidence: np.ndarray) -> np.ndarray:
    """Convert `evidence`, or any logits, of shape (..., classes) to probabilities of that shape, by the softmax."""
    odds = np.exp(evidence - evidence.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def balance(y: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Rescale weights so that every class that is present has an equal share of their total.

    Args:
        y: Shape (rows,). The class of each row: 0, 1, ...
        weights: Shape (rows,). By default, one each.

    Returns:
        Shape (rows,), with the same sum as `weights`.
    """
    weights = np.ones(len(y)) if weights is None else weights
    totals = np.bincount(y, weights)
    return weights * totals.sum() / (np.count_nonzero(totals) * totals[y])


class Pooled(NamedTuple):
    """The result of `fit_pool`.

    Attributes:
        coefficients: Shape (coefficients,). The posterior's mode: one for each term, then any biases.
        precision: Shape (coefficients, coefficients). The inverse of the posterior's covariance at the mode.
        loss: The negative log posterior at the mode, in nats, without its constant.
    """

    coefficients: np.ndarray
    precision: np.ndarray
    loss: float

    def positive_mean(self) -> np.ndarray:
        """The posterior mean of the coefficients, given that the first is positive."""
        covariance = np.linalg.inv(self.precision)[0]
        deviation = math.sqrt(covariance[0])
        z = self.coefficients[0] / deviation
        # The inverse Mills ratio, or far in the tail, where that underflows, its limit.
        if z > -FAR_TAIL:
            ratio = math.sqrt(2 / math.pi) * math.exp(-z * z / 2) / math.erfc(-z / math.sqrt(2))
        else:
            ratio = -z - 1 / z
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
        y: Shape (recordings,). The class of each: 0, 1, ...
        weights: Shape (recordings,). How much each recording counts.
        mean: The prior's mean, for all coefficients or for each.
        deviation: The prior's deviation, likewise.
        nonnegative: Whether no coefficient may be negative.
        bias_deviation: Adds a bias for each class, whose prior has this deviation around zero. The biases follow
            the terms' coefficients. By default there are none, so the classes' frequencies cannot enter.

    Returns:
        The most probable coefficients, and the posterior's precision around them.
    """
    _, size, classes = terms.shape
    biased = bias_deviation is not None
    count = size + classes * biased
    prior_mean = np.zeros(count)
    prior_mean[:size] = mean
    prior_precision = np.empty(count)
    prior_precision[:size] = 1 / np.square(deviation)
    if bias_deviation is not None:
        prior_precision[size:] = 1 / bias_deviation**2
    class_weights = np.bincount(y, weights, classes)
    # Classes × recordings × terms, relative to the true class, whose terms are then zero.
    of_true_class = terms[np.arange(len(y)), :, y]
    against = np.ascontiguousarray((terms - of_true_class[:, :, None]).transpose(2, 0, 1))
    flat = against.reshape(-1, size)

    def assess(point: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss, and the probabilities as classes × recordings."""
        scores = (flat @ point[:size]).reshape(classes, -1)
        loss = prior_precision @ np.square(point - prior_mean) / 2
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
        gradient = prior_precision * (point - prior_mean)
        hessian = np.diag(prior_precision)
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
    for _ in range(MAX_NEWTON_STEPS):
        gradient, precision = derivatives(point, probabilities)
        step = _newton_step(point, gradient, precision, nonnegative)
        if -gradient @ step < MIN_GAIN:
            break
        new_loss, probabilities = assess(point + step)
        while new_loss > loss and np.abs(step).max() > MIN_STEP:
            step /= 2
            new_loss, probabilities = assess(point + step)
        point = point + step
        loss = new_loss
    return Pooled(point, precision, loss)


def _newton_step(point: np.ndarray, gradient: np.ndarray, precision: np.ndarray, nonnegative: bool) -> np.ndarray:
    """The step to the minimum of the loss's quadratic model, within the bound if there is one."""
    step = -gradient / precision[0] if len(point) == 1 else np.linalg.solve(precision, -gradient)
    if not nonnegative or (point + step >= 0).all():
        return step
    from scipy.optimize import nnls

    root = np.linalg.cholesky(precision).T
    return nnls(root, root @ (point + step))[0] - point
