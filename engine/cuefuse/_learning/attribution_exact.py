"""Exact shares for linear models and for trees, found by scikit-learn's public attributes.

An attribute proves nothing, since a subclass may answer otherwise. So each method is held against the classifier's
own answers, and gives None unless it reproduces them.
"""

from typing import Any

import numpy as np

from cuefuse.evidence import to_probabilities

# A tree's probabilities are shares of votes, and often zero. One vote in a hundred keeps their logarithms in bounds.
VOTE_FLOOR = 0.01
# Probabilities that agree this closely differ only by rounding, even that of 32 bits.
TOLERANCE = 1e-5


def linear_slopes(estimator: Any, probes: Any, answers: np.ndarray) -> np.ndarray | None:
    """Columns × classes: the evidence that a unit of each column adds, if the classifier is linear.

    Args:
        probes: Rows × columns without gaps, dense or sparse. The first must be typical, so as not to saturate.
        answers: The classifier's probabilities for them.
    """
    classes = answers.shape[1]
    try:
        slopes = np.atleast_2d(np.asarray(estimator.coef_, dtype=float)).T
    except (AttributeError, TypeError, ValueError):
        return None
    if slopes.shape[1] == 1 and classes == 2:
        slopes = np.hstack([np.zeros_like(slopes), slopes])
    if slopes.shape != (probes.shape[1], classes) or not answers[0].all():
        return None
    scores = probes @ slopes
    expected = to_probabilities(scores - scores[0] + np.log(answers[0]))
    if not np.allclose(expected, answers, rtol=TOLERANCE, atol=TOLERANCE**2):
        return None
    return slopes - slopes.mean(axis=1, keepdims=True)


def tree_shares(estimator: Any, rows: Any, answers: np.ndarray) -> list[Any] | None:
    """Credit each split on a row's paths with the change that it makes, if the classifier is a mean of trees.

    This is Saabas's method, "Interpreting random forests". The changes in probability are then scaled to add up to
    the change in its logarithm.

    Args:
        rows: Rows × columns, dense or sparse.
        answers: The classifier's probabilities for them.

    Returns:
        For each class, a sparse matrix of rows × columns: shares of the logarithm of its probability plus
        `VOTE_FLOOR`.
    """
    from scipy import sparse

    if hasattr(estimator, "delegate"):
        estimator, rows = estimator.delegate(rows)
    members = [estimator] if hasattr(estimator, "tree_") else getattr(estimator, "estimators_", None)
    if not hasattr(estimator, "decision_path") or not isinstance(members, list):
        return None
    trees = [getattr(member, "tree_", None) for member in members]
    if not all(tree and tree.value.shape[1:] == (1, answers.shape[1]) for tree in trees):
        return None
    try:
        paths = estimator.decision_path(rows)
    except ValueError:  # A subclass may hand its trees other columns than it is given.
        return None
    paths = sparse.csr_array(paths[0] if isinstance(paths, tuple) else paths)
    roots, changes, columns = zip(*map(_splits, trees), strict=True)
    start, change, column = np.mean(roots, axis=0), np.vstack(changes) / len(trees), np.concatenate(columns)
    if not np.allclose(start + paths @ change, answers, rtol=0, atol=TOLERANCE):
        return None
    rise = answers - start
    flat = np.abs(rise) < TOLERANCE
    gain = np.where(flat, 1 / (start + VOTE_FLOOR), np.log1p(rise / (start + VOTE_FLOOR)) / np.where(flat, 1, rise))
    places, shape = (np.arange(len(column)), column), (len(column), rows.shape[1])
    return [
        sparse.csr_array((paths @ sparse.csr_array((own, places), shape=shape)).multiply(factor[:, None]))
        for own, factor in zip(change.T, gain.T, strict=True)
    ]


def _splits(tree: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The root's probabilities, and for each node, its change from its parent's and the column that led to it."""
    values = tree.value[:, 0] / tree.value[:, 0].sum(axis=1, keepdims=True)
    inner = np.flatnonzero(tree.children_left >= 0)
    parent = np.zeros(len(values), dtype=int)
    parent[tree.children_left[inner]] = inner
    parent[tree.children_right[inner]] = inner
    return values[0], values - values[parent], np.maximum(tree.feature[parent], 0)
