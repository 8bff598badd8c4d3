"""Splits in which no group is on both sides, inner splits included."""

from dataclasses import dataclass

import numpy as np

MAX_INNER_FOLDS = 5
# With K folds, the model trained without folds i and j gives inner predictions for both. That takes
# K(K+1)/2 fits in all, which for these K is no more than separate inner folds take, on enough data.
PAIRED_FOLDS = range(4, 11)

Split = tuple[np.ndarray, np.ndarray]
"""The recordings to train on and to test on, each ascending."""


@dataclass(frozen=True)
class Fold:
    """`inner` splits `train`, giving the fuser a prediction for each training recording from others' data."""

    repeat: int
    number: int
    train: np.ndarray
    test: np.ndarray
    inner: tuple[Split, ...]


def partition(y: np.ndarray, groups: np.ndarray, count: int, seed: tuple[int, ...]) -> list[np.ndarray]:
    """At most `count` parts that keep groups whole and mix the classes alike."""
    names, numbers = np.unique(groups, return_inverse=True)
    if count >= len(names):
        return [np.flatnonzero(numbers == group) for group in range(len(names))]
    random = np.random.default_rng(seed)
    table = np.zeros((len(names), y.max() + 1))
    np.add.at(table, (numbers, y), 1)
    table /= np.maximum(table.sum(axis=0), 1)
    # Larger groups go first, as they are harder to fit in; the jitter makes each repeat another partition.
    sizes = table.sum(axis=1)
    order = np.argsort(-sizes * random.uniform(0.5, 1.5, len(names)))
    filled, totals, homes = np.zeros((count, table.shape[1])), np.zeros(count), np.empty(len(names), dtype=int)
    for turn, group in enumerate(order.tolist()):
        crowding = filled @ table[group] + 1e-6 * sizes[group] * (totals + random.random(count))
        homes[group] = home = turn if turn < count else int(crowding.argmin())
        filled[home] += table[group]
        totals[home] += sizes[group]
    return [np.flatnonzero(homes[numbers] == part) for part in range(count)]


def splits(rows: np.ndarray, y: np.ndarray, groups: np.ndarray, count: int, seed: tuple[int, ...]) -> list[Split]:
    """Cross-validation over `rows`; empty where they are all of one group."""
    parts = partition(y[rows], groups[rows], count, seed)
    return [(np.delete(rows, part), rows[part]) for part in parts] if len(parts) > 1 else []
