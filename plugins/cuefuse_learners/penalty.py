"""Choosing the penalty of a logistic regression, by cross-validation over the subjects of its training set.

What is cross-validated is ridge regression of the classes' indicators, which is one Newton step of the logistic fit.
Lanczos' method solves that for every penalty at once, in about the time of one fit.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

# As scikit-learn's default.
FOLDS = 5
# The candidates, as the prior variance of a row's log-odds: C times the summed variance of the columns.
VARIANCES = np.logspace(-2, 5, 22)
# Before any data, that variance is about this for each class beyond the first, give or take this factor.
USUAL_VARIANCE = 3.0
PRIOR_FACTOR = 5.0
# A held-out row counts as this share of an independent one, since the folds' fits share most of their data.
TRUST = 0.5
# Scores may be shrunk to this share before they are judged. With no limit, a lane without signal would be left to
# the prior, and be surer of itself than one with a weak signal.
MIN_SCALE = 0.5
# Further steps change only penalties so weak that they are much alike.
LANCZOS_STEPS = 30
# Held-out rows times classes that are scored, which bounds the memory: 50 MB.
MAX_SCORES = 200_000
# Held-out errors are at least this share of those of guessing, which keeps C finite where classes are far apart.
MIN_ERROR = 0.01

Kernel = Callable[[np.ndarray], np.ndarray]
"""Multiplies an array of shape (vectors, rows) by the rows' inner products, of shape (rows, rows)."""


def choose_c(kernel: Kernel, variance: float, y: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> float:
    """Choose scikit-learn's `C`.

    The candidates are averaged by their likelihood on unseen groups and a prior. So the choice moves smoothly with
    the data, and where too few groups can be held out, it is the prior's.

    Args:
        kernel: Stands for the training matrix.
        variance: The sum of its columns' variances.
        y: Shape (rows,). The classes 0, 1, ...
        weights: Shape (rows,). Positive.
        groups: Shape (rows,). Each row's subject: 0, 1, ...
    """
    classes = y.max() + 1
    usual = USUAL_VARIANCE * (classes - 1)
    folds = _folds(y, groups)
    scored = np.flatnonzero(folds >= 0)
    scored = scored[np.argsort(y[scored], kind="stable")][:: len(scored) * classes // MAX_SCORES + 1]
    if len(np.unique(y[scored])) < 2:
        return float(usual / variance)

    # Two classes share one score. The variance of an indicator is the curvature of the logistic loss.
    targets = (y == np.arange(classes == 2, classes)[:, None]).astype(float)
    freedom = classes - 1
    shares = np.bincount(y, weights) / weights.sum()
    guessing = np.sum((shares * (1 - shares))[-len(targets) :]) / freedom
    ridges = variance / (VARIANCES * guessing)
    predicted = _held_out_ridge(kernel, targets, _fold_weights(y, weights, folds), folds, scored, ridges)
    # No subject with very many rows is to decide alone. Each class keeps its share.
    worth = weights[scored] / np.sqrt(np.bincount(groups))[groups[scored]]
    worth *= shares[y[scored]] / np.bincount(y[scored], worth)[y[scored]]
    errors = _calibrated_errors(predicted, targets[:, scored], worth / worth.sum()) / freedom
    errors = np.maximum(errors, MIN_ERROR * guessing)
    # Kish's effective sample size. Windows share their recording's weight, and are worth no more than that.
    independent = min(worth.sum() ** 2 / (worth @ worth), weights[scored].sum())
    log_likelihood = -TRUST * independent * freedom / 2 * np.log(errors)
    log_prior = -np.square(np.log(VARIANCES / usual) / np.log(PRIOR_FACTOR)) / 2
    # Log-odds are the ridge's scores over their error variance, as in discriminant analysis.
    return float(np.exp(softmax(log_likelihood + log_prior) @ -np.log(ridges * errors)))


def _calibrated_errors(predicted: np.ndarray, targets: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each candidate's mean squared error, once its scores are shrunk as suits them.

    Calibration will mend a lane's overconfidence, so that alone is no reason for a stronger penalty.

    Args:
        predicted: Shape (candidates, targets, rows).
        targets: Shape (targets, rows).
        shares: Shape (rows,). They sum to one.
    """
    predicted, targets = (values - _dots(values, shares) for values in (predicted, targets))
    covariance = (predicted * targets).sum(axis=1) @ shares
    variance = np.square(predicted).sum(axis=1) @ shares
    scale = np.clip(covariance / np.maximum(variance, np.finfo(float).tiny), MIN_SCALE, 1)
    return np.square(targets).sum(axis=0) @ shares - 2 * scale * covariance + scale**2 * variance


def _folds(y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each row's fold. It is -1, never held out, throughout a fold without which a class would be missing."""
    table = np.zeros((groups.max() + 1, y.max() + 1))
    np.add.at(table, (groups, y), 1)
    # Groups are dealt out in turn, in the order of their main class and their size.
    order = np.lexsort((-table.sum(axis=1), (table / table.sum(axis=0)).argmax(axis=1)))
    homes = np.argsort(order) % FOLDS
    for fold in range(FOLDS):
        if not table[homes != fold].any(axis=0).all():
            homes[homes == fold] = -1
    return homes[groups]


def _fold_weights(y: np.ndarray, weights: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Folds × rows: zero where held out, and otherwise scaled so that each class keeps its total weight."""
    kept = weights * (folds != np.arange(folds.max() + 1)[:, None])
    totals = np.bincount(y, weights)
    return np.array([own * (totals / np.bincount(y, own))[y] for own in kept])


def _held_out_ridge(
    kernel: Kernel, targets: np.ndarray, weights: np.ndarray, folds: np.ndarray, scored: np.ndarray, ridges: np.ndarray
) -> np.ndarray:
    """Predict rows by the weighted ridge regressions, with intercepts, that left out their folds.

    Args:
        targets: Shape (targets, rows).
        weights: Shape (folds, rows).
        folds: Shape (rows,).
        scored: The numbers of the rows to predict.
        ridges: The penalties.

    Returns:
        Shape (ridges, targets, scored rows).
    """
    # Every fold and target has a Lanczos sequence of its own. Their vectors have shape (folds, targets, rows).
    roots = np.sqrt(weights)[:, None]
    shares = (weights / weights.sum(axis=1, keepdims=True))[:, None]
    means = _dots(shares, targets[None])
    vector = roots * (targets - means)
    length = np.sqrt(_dots(vector, vector))
    vector /= length
    previous, coupling = np.zeros_like(vector), np.zeros_like(length)
    tridiagonal = np.zeros((*vector.shape[:2], LANCZOS_STEPS, LANCZOS_STEPS))
    held_out = np.empty((len(targets), LANCZOS_STEPS, len(scored)))
    own_folds = folds[scored]
    for step in range(LANCZOS_STEPS):
        dual = roots * vector
        dual -= shares * dual.sum(axis=2, keepdims=True)
        scores = kernel(dual.reshape(-1, dual.shape[2])).reshape(dual.shape)
        scores = scores - _dots(shares, scores)
        held_out[:, step] = scores[own_folds, :, scored].T
        following = roots * scores - coupling * previous
        diagonal = _dots(following, vector)
        following -= diagonal * vector
        tridiagonal[:, :, step, step] = diagonal[..., 0]
        if step:
            tridiagonal[:, :, step, step - 1] = coupling[..., 0]
        coupling = np.sqrt(_dots(following, following))
        previous, vector = vector, following / np.maximum(coupling, np.finfo(float).tiny)

    values, vectors = np.linalg.eigh(tridiagonal)
    first = (length * vectors[:, :, 0])[..., None]
    mixtures = vectors @ (first / (np.maximum(values, 0)[..., None] + ridges))
    predicted = np.empty((len(targets), len(ridges), len(scored)))
    for fold, mixture in enumerate(mixtures):
        own = own_folds == fold
        predicted[:, :, own] = means[fold, :, None] + mixture.mT @ held_out[:, :, own]
    return predicted.swapaxes(0, 1)


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.vecdot(a, b)[..., None]
