"""Which sketches are worth comparing, found without looking at every pair."""

from typing import Any

import numpy as np

Sketch = dict[str, Any]

# Among 10,000 vectors, a copy sorts next to its original if some 25 leading signs agree. Where one sign in fifteen
# has changed, that happens in at least one of these orders 998 times in 1,000.
ORDERS, SIGNS = 32, 64
# What is usual in a study is judged by at most this many of its recordings, which keeps the work linear.
MAX_PEERS = 200
# What this many other recordings have too comes from the task or the apparatus, and not from copying.
MIN_CROWD = 5
# Copies are at most this share as far from each other as from the recordings that resemble them most.
CROWD_SHARE = 0.4
# The range of float32, which holds any measurement.
MAX_SIZE = 1e38


def peers(vectors: np.ndarray) -> np.ndarray:
    """At most `MAX_PEERS` of the rows, drawn with a fixed seed."""
    return vectors[np.random.default_rng(0).permutation(len(vectors))[:MAX_PEERS]]


def nearest_pairs(vectors: np.ndarray, subjects: np.ndarray) -> list[tuple[int, int]]:
    """Pair each vector with the nearest one of another subject, as in an LSH forest (Bawa et al., 2005).

    The vectors are sorted by which of their coordinates lie above thresholds, and compared with their neighbours in
    that order. A vector that is far nearer than the rest is found almost surely; otherwise any near one is given.

    Args:
        vectors: Shape (recordings, coordinates), without NaN.
        subjects: Shape (recordings,).

    Returns:
        Pairs of row numbers, the lower first, in order.
    """
    random = np.random.default_rng(0)
    # Vectors with the same signs are ordered along one direction, which puts equal ones together.
    along = vectors @ random.standard_normal(vectors.shape[1], np.float32)
    nearest = np.full(len(vectors), -1)
    least = np.full(len(vectors), np.inf)
    for _ in range(ORDERS):
        coordinates = random.integers(vectors.shape[1], size=SIGNS)
        # Thresholds from random rows divide the study where it is dense, whatever its mean and its clusters.
        thresholds = vectors[random.integers(len(vectors), size=SIGNS), coordinates]
        signs = np.packbits(vectors[:, coordinates] > thresholds, axis=1)
        order = np.lexsort([along, *signs.T[::-1]])
        steps = np.diff(vectors[order], axis=0)
        distances = np.einsum("ij,ij->i", steps, steps)
        distances[subjects[order[1:]] == subjects[order[:-1]]] = np.inf
        for own, other in ((order[1:], order[:-1]), (order[:-1], order[1:])):
            nearer = distances < least[own]
            nearest[own[nearer]] = other[nearer]
            least[own[nearer]] = distances[nearer]
    return sorted({(min(own, other), max(own, other)) for own, other in enumerate(nearest.tolist()) if other >= 0})


def measured(values: np.ndarray) -> np.ndarray:
    """The values as float64, with NaN for the absurdly large and 0 for the absurdly small, so squares stay finite."""
    values = np.asarray(values, dtype=float)
    sizes = np.abs(values)
    return np.where(sizes > MAX_SIZE, np.nan, np.where(sizes < 1 / MAX_SIZE, 0, values))


def standardised(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bring each column to mean 0 and deviation 1.

    Args:
        values: Shape (rows, columns), NaN where unmeasured.

    Returns:
        The same shape with 0 for NaN, and the deviations that were divided out, of shape (columns,).
    """
    seen = ~np.isnan(values)
    counts = np.maximum(seen.sum(axis=0), 1)
    centred = np.where(seen, values - values.sum(axis=0, where=seen) / counts, 0)
    deviations = np.sqrt(np.square(centred).sum(axis=0) / counts)
    deviations[deviations == 0] = 1
    return centred / deviations, deviations
