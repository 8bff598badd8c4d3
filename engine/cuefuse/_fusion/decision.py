"""When the evidence is strong enough to decide."""

import numpy as np

from cuefuse._fusion.dependence import cells
from cuefuse.evidence import balance

# The thresholds tried, as shares of the way from the required accuracy to certainty. They are few, because
# each one tried is another chance to pass by luck.
STEPS = (0.0, 0.2, 0.4, 0.6, 0.8, 0.95)
# The lower end of a 95% interval.
Z = 1.96


def decides(fused: np.ndarray, threshold: float | None) -> np.ndarray:
    """Which of recordings × classes get a decision."""
    return fused.max(axis=1) >= (np.inf if threshold is None else threshold)


def required_accuracy(min_accuracy: float, largest_prior: float) -> float:
    """Decisions must also beat always naming the likeliest class, so that priors alone never decide."""
    return max(min_accuracy, largest_prior + 0.01 * (1 - largest_prior))


def threshold(
    fused: np.ndarray, y: np.ndarray, groups: np.ndarray, priors: np.ndarray, min_accuracy: float
) -> float | None:
    """The lowest probability from which held-out predictions (recordings × classes) are accurate enough.

    Accuracy is that among classes as frequent as `priors`.
    """
    required = required_accuracy(min_accuracy, float(priors.max()))
    weights, right = balance(y) * priors[y], fused.argmax(axis=1) == y
    for step in STEPS:
        level = required + step * (1 - required)
        kept = decides(fused, level)
        if kept.any() and lower_bound(right[kept], weights[kept], y[kept], groups[kept]) >= required:
            return level
    return None


def lower_bound(right: np.ndarray, weights: np.ndarray, y: np.ndarray, groups: np.ndarray) -> float:
    """Wilson's lower bound on accuracy, at the sample size that the spread between groups supports.

    That size is at most one per group and class: a person's recordings of one class may all fail together.
    """
    shares = weights / weights.sum()
    accuracy = float(shares @ right)
    size = 1 / np.square(np.bincount(cells(y, groups), shares)).sum()
    count = len(np.unique(groups))
    if count < 2:
        return 0.0
    variance = np.square(np.bincount(groups, shares * (right - accuracy))).sum() * count / (count - 1)
    if variance > 1e-12:
        size = min(size, accuracy * (1 - accuracy) / variance)
    return wilson(accuracy, size, Z)[0]


def wilson(share: float, size: float, z: float) -> tuple[float, float]:
    """Wilson's interval for a share seen in a sample of this size."""
    centre = share + z**2 / (2 * size)
    spread = z * np.sqrt(max(share * (1 - share), 0) / size + z**2 / (4 * size**2))
    low, high = np.clip(np.array([centre - spread, centre + spread]) / (1 + z**2 / size), 0, 1).tolist()
    return min(low, share), max(high, share)
