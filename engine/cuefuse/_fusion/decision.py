"""When the evidence is strong enough to decide."""

from typing import NamedTuple, Self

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


class Accuracy(NamedTuple):
    """The share of answers that was `seen` to be right, and the `size` of an independent sample that says as much."""

    seen: float
    size: float

    @classmethod
    def of(cls, right: np.ndarray, weights: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Self:
        """At the sample size that the spread between groups supports.

        That size is at most one per group and class: a person's recordings of one class may all fail together,
        and a few people who happen to agree do not show that nobody fails.
        """
        shares = weights / weights.sum()
        accuracy = float(shares @ right)
        size = 1 / np.square(np.bincount(cells(y, groups), shares)).sum()
        count = len(np.unique(groups))
        if count < 2:
            return cls(accuracy, 0.0)
        variance = np.square(np.bincount(groups, shares * (right - accuracy))).sum() * count / (count - 1)
        if variance > 1e-12:
            size = min(size, accuracy * (1 - accuracy) / variance)
        return cls(accuracy, float(size))

    @property
    def shown(self) -> float:
        """The lower end of Wilson's 95% interval."""
        return wilson(self.seen, self.size, Z)[0] if self.size else 0.0


class Trial:
    """Held-out predictions, on which thresholds are tried.

    Args:
        fused: Shape (recordings, classes).
        y: The class of each recording.
        groups: The number of each recording's group.
        priors: Shape (classes,). Accuracy is that among classes as frequent as these.
        min_accuracy: What the study asks for.
    """

    def __init__(
        self, fused: np.ndarray, y: np.ndarray, groups: np.ndarray, priors: np.ndarray, min_accuracy: float
    ) -> None:
        self.fused, self.groups, self.min_accuracy = fused, groups, min_accuracy
        self.largest_prior = float(priors.max())
        self._y, self._weights, self._right = y, balance(y) * priors[y], fused.argmax(axis=1) == y

    def accuracy(self, level: float) -> Accuracy:
        """That of the answers whose probability reaches `level`."""
        kept = decides(self.fused, level)
        if not kept.any():
            return Accuracy(0.0, 0.0)
        return Accuracy.of(self._right[kept], self._weights[kept], self._y[kept], self.groups[kept])

    def threshold(self, min_accuracy: float | None = None) -> float | None:
        """The lowest probability from which answers are shown to be as accurate as the study asks, or as this."""
        required = required_accuracy(min_accuracy or self.min_accuracy, self.largest_prior)
        for step in STEPS:
            level = required + step * (1 - required)
            if self.accuracy(level).shown >= required:
                return level
        return None


def wilson(share: float, size: float, z: float) -> tuple[float, float]:
    """Wilson's interval for a share seen in a sample of this size."""
    centre = share + z**2 / (2 * size)
    spread = z * np.sqrt(max(share * (1 - share), 0) / size + z**2 / (4 * size**2))
    low, high = np.clip(np.array([centre - spread, centre + spread]) / (1 + z**2 / size), 0, 1).tolist()
    return min(low, share), max(high, share)
