"""From a lane's own evidence to log-odds of the fused answer."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cuefuse._fusion.model import Fusion
from cuefuse.evidence import to_evidence, to_probabilities

# Points on the way from the typical recording to this one at which the slope is taken, and the nats by which each is
# nudged. What their mean misses is made up afterwards, so few are needed.
PATH_POINTS, NUDGE = 8, 1e-3
# Nats within which two recordings' evidence is the same, and no line can be drawn through them.
MIN_DISTANCE = 1e-6
# Log-odds that are smaller are rounding errors of a fusion that the lane does not move.
NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Scale:
    """Turns shares of a lane's evidence into log-odds of the best class.

    Attributes:
        fused: Shape (classes,). The fused log-odds that a nat of the lane's evidence for each class brings.
        unfused: Likewise, the lane's own log-odds.
    """

    fused: np.ndarray
    unfused: np.ndarray

    @classmethod
    def of(cls, fusion: Fusion, own: np.ndarray, lane: int, best: int, typical: np.ndarray, actual: np.ndarray) -> Self:
        """The mean slope of the fusion between two values of a lane's evidence, with the other lanes as they are.

        This is the integrated gradient of Sundararajan et al., "Axiomatic attribution for deep networks". It needs only
        the fusion's answers, and so serves any calibration and any rule.

        Args:
            own: Shape (lanes, classes). Each lane's own probabilities, NaN where it is absent.
            typical: Shape (classes,). The lane's evidence for a typical training recording.
            actual: That for this recording.
        """
        size = own.shape[1]
        # Evidence is centred, so this is `best` against the mean of the other classes, as in a lane's contribution.
        unfused = (np.arange(size) == best) * size / (size - 1)

        def log_odds(probabilities: np.ndarray) -> np.ndarray:
            lanes = np.repeat(own[None], len(probabilities), axis=0)
            lanes[:, lane] = probabilities
            return to_evidence(fusion.fuse(fusion.calibrate(lanes))) @ unfused

        way = actual - typical
        points = typical + np.outer((np.arange(PATH_POINTS) + 0.5) / PATH_POINTS, way)
        nudged = ((points[:, None] + nudge * np.eye(size)).reshape(-1, size) for nudge in (NUDGE, -NUDGE))
        above, below = (log_odds(to_probabilities(evidence)) for evidence in nudged)
        slope = (above - below).reshape(PATH_POINTS, size).mean(axis=0) / (2 * NUDGE)
        if np.linalg.norm(way) > MIN_DISTANCE:
            # The slope must make up the whole rise, also where a rule that votes has steps, which no gradient sees.
            first, last = log_odds(np.stack([to_probabilities(typical), own[lane]]))
            slope += (last - first - slope @ way) * way / (way @ way)
        return cls(np.where(np.abs(slope) < NEGLIGIBLE, 0.0, slope), unfused)

    def columns(self, shares: np.ndarray) -> dict[str, np.ndarray]:
        """A table's `contribution` and `unfused`, from `shares` of centred evidence, shape (rows, classes)."""
        return {"contribution": shares @ self.fused + 0.0, "unfused": shares @ self.unfused}
