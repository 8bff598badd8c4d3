"""How much a recording counts, given that one person's recordings resemble each other."""

import numpy as np

from cuefuse.evidence import to_evidence

# With few repeated recordings the resemblance cannot be measured, so it is drawn toward this value,
# which counts for as much as this many repeats.
USUAL_CORRELATION, USUAL_REPEATS = 0.5, 10
# Keeps a few extreme probabilities from deciding the estimate.
FLOOR = 1e-3


def cells(y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A number per recording for its combination of group and class."""
    return np.unique(groups * (y.max() + 1) + y, return_inverse=True)[1]


def effective_weights(probabilities: np.ndarray, y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each recording's worth in independent recordings: Kish's `1 / (1 + (m - 1) * correlation)`.

    `m` counts the recordings of its group and class, and the correlation is that of the lanes' evidence
    (`probabilities` is recordings × lanes × classes) among them.
    """
    cell = cells(y, groups)
    sizes = np.bincount(cell)
    if not (repeats := len(y) - len(sizes)):
        return np.ones(len(y))
    support = to_evidence(probabilities, FLOOR)[np.arange(len(y)), :, y]
    within, total = (np.array([_scatter(lane, by) for lane in support.T]) for by in (cell, y))
    varied = total > 1e-12
    ratios = within[varied] / repeats / (total[varied] / max(len(y) - len(np.unique(y)), 1))
    measured = float(np.clip(1 - ratios.mean(), 0, 1)) if varied.any() else USUAL_CORRELATION
    correlation = (repeats * measured + USUAL_REPEATS * USUAL_CORRELATION) / (repeats + USUAL_REPEATS)
    return 1 / (1 + (sizes[cell] - 1) * correlation)


def _scatter(values: np.ndarray, by: np.ndarray) -> float:
    means = np.bincount(by, values) / np.maximum(np.bincount(by), 1)
    return float(np.square(values - means[by]).sum())
