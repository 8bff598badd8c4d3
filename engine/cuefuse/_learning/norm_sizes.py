"""How many recordings a lane's norms rest on.

Differences from a smaller norm scatter more. Where one class has smaller norms a classifier can tell, on no signal at
all, and a calibration says nothing of norms that are much smaller than its own.
"""

from typing import NamedTuple, Self

import numpy as np
from pydantic import PositiveInt

# Classes have norms of like sizes while the shares of them up to any one size differ by no more than this.
# One person in ten may then differ, and size alone would score an AUC of about 0.55.
MAX_DIFFERENCE = 0.11
# A larger difference must also be more than chance, by Kolmogorov and Smirnov's test: this is its lax 10% point.
KS_CRITICAL = 1.22
# A difference from the mean of n recordings has a variance of 1 + 1/n. Beyond this many times that of the smallest
# norm in training, no decision is made.
MAX_VARIANCE_RATIO = 1.25


class NormSizes(NamedTuple):
    """The `least` recordings that a norm had in training, and the `most` that one may have, or None for all."""

    least: PositiveInt
    most: PositiveInt | None

    @classmethod
    def of(cls, sizes: np.ndarray, y: np.ndarray, people: np.ndarray) -> Self:
        """The largest norms whose size says nothing of the class.

        Args:
            sizes: Per recording, how many there are for its norm; zero where the lane is absent.
            y: Its class.
            people: The number of its person.
        """
        present = sizes > 0
        sizes, y, people = sizes[present], y[present], people[present]
        if not len(sizes):
            return cls(1, None)
        steps = np.unique(sizes)
        shares = [np.searchsorted(np.sort(sizes[y == c]), steps, "right") / np.sum(y == c) for c in np.unique(y)]
        fewest = np.sort([len(np.unique(people[y == c])) for c in np.unique(y)])[:2]
        by_chance = min(KS_CRITICAL * np.sqrt(np.sum(1 / fewest)), 1 - MAX_DIFFERENCE)
        telling = steps[np.ptp(shares, axis=0) > max(MAX_DIFFERENCE, by_chance)]
        return cls(int(steps[0]), int(telling[0]) if len(telling) else None)

    def too_small(self, size: int) -> bool:
        """Whether a norm of `size` recordings is too noisy for a decision."""
        return 1 + 1 / size > MAX_VARIANCE_RATIO * (1 + 1 / self.least)
