"""The fitted fusion: calibrate each lane, apply the rule, calibrate its result, add the priors, decide."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from cuefuse._fusion.calibration import Calibrator
from cuefuse._fusion.rater import Rater
from cuefuse._registry.spec import Spec
from cuefuse._registry.verify import checked_probabilities
from cuefuse.evidence import TINY, to_evidence, to_probabilities

# Probabilities that are fused at once to find the lanes' contributions (8 MB). All take lanes × lanes × classes.
MAX_MUTED_VALUES = 2**20

LaneSet = tuple[int, ...]
"""The numbers of the lanes that are present."""


def patterns(probabilities: np.ndarray) -> dict[LaneSet, np.ndarray]:
    """The recordings of each pattern in recordings × lanes × classes, leaving out those with no lane."""
    present = ~np.isnan(probabilities[:, :, 0])
    if (present == present[:1]).all():
        kinds, kind = present[:1], np.zeros(len(present), dtype=int)
    else:
        codes = np.packbits(present, axis=1)
        _, firsts, kind = np.unique(codes.view(f"V{codes.shape[1]}").ravel(), return_index=True, return_inverse=True)
        kinds = present[firsts]
    return {tuple(np.flatnonzero(row).tolist()): np.flatnonzero(kind == k) for k, row in enumerate(kinds) if row.any()}


def only(probabilities: np.ndarray, pattern: LaneSet) -> np.ndarray:
    """Recordings × lanes × classes with all other lanes absent."""
    kept = np.full_like(probabilities, np.nan)
    kept[:, pattern] = probabilities[:, pattern]
    return kept


def covering(pattern: LaneSet, fitted: Collection[LaneSet]) -> LaneSet:
    """The smallest of the fitted patterns that has all these lanes."""
    if pattern in fitted:
        return pattern
    return min(filter(set(pattern).issubset, fitted), key=lambda other: (len(other), other))


@dataclass(frozen=True)
class FittedRule:
    """A rule fitted for one pattern of lanes, and the factor that calibrates it. With no `spec`, the mean."""

    spec: Spec | None
    fuser: Any = None
    floor: float = TINY
    sharpness: float = 1.0

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        """The rule's own result, recordings × classes, from recordings × lanes × classes."""
        if self.spec is None:
            return np.nanmean(probabilities, axis=1)
        with self.spec.blamed("failed to predict"):
            return checked_probabilities(
                self.spec, self.fuser.predict_proba(probabilities), (len(probabilities), probabilities.shape[2])
            )

    def evidence(self, probabilities: np.ndarray) -> np.ndarray:
        """The rule's result as calibrated evidence, recordings × classes."""
        return self.sharpness * to_evidence(self.apply(probabilities), self.floor)


@dataclass(frozen=True)
class Fusion:
    """All that was learnt of how to combine the lanes.

    Attributes:
        calibrators: One for each lane.
        pools: The rule as fitted for each set of lanes that may be present.
        priors: Shape (classes,). They sum to one.
        calibrated: Whether the calibrators were fitted.
        threshold: The probability from which a decision is made. With None, none ever is.
        rater: Where the classes are bins of a rating, the way back to it.
        outlook: Once trained, the fields of an `Outlook`. A model file keeps them among its figures.
    """

    calibrators: list[Calibrator]
    pools: dict[LaneSet, FittedRule]
    priors: np.ndarray
    calibrated: bool
    threshold: float | None = None
    rater: Rater | None = None
    outlook: dict[str, Any] | None = None

    def calibrate(self, probabilities: np.ndarray) -> np.ndarray:
        """Each lane's probabilities (recordings × lanes × classes), calibrated. NaN stays NaN."""
        return np.stack(
            [calibrator(probabilities[:, lane]) for lane, calibrator in enumerate(self.calibrators)], axis=1
        )

    def heard(self, calibrated: np.ndarray) -> np.ndarray:
        """What the rule sees of recordings × lanes × classes: silent lanes are absent."""
        speaking = tuple(lane for lane, calibrator in enumerate(self.calibrators) if not calibrator.silent)
        return calibrated if len(speaking) == len(self.calibrators) else only(calibrated, speaking)

    def fuse(self, calibrated: np.ndarray) -> np.ndarray:
        """Recordings × classes from calibrated lanes. NaN where no lane is present."""
        evidence = self._evidence(self.heard(calibrated))
        evidence[np.isnan(calibrated[:, :, 0]).all(axis=1)] = np.nan
        return to_probabilities(evidence + np.log(self.priors))

    def contributions(self, calibrated: np.ndarray, best: int) -> np.ndarray:
        """For one recording (lanes × classes): how far the log-odds of `best` fall if a lane says nothing."""
        result, size = np.zeros(len(calibrated)), calibrated.shape[1]
        heard = self.heard(calibrated[None])
        present = np.flatnonzero(~np.isnan(heard[0, :, 0]))
        step = max(MAX_MUTED_VALUES // heard.size, 1)
        for first in range(0, len(present), step):
            lanes = present[first : first + step]
            # A copy with each of these lanes muted, and a last one with none.
            muted = np.repeat(heard, len(lanes) + 1, axis=0)
            muted[np.arange(len(lanes)), lanes] = 1 / size
            # Evidence is centred, so this is `best` against the mean of the other classes.
            odds = self._evidence(muted)[:, best] * size / (size - 1)
            result[lanes] = odds[-1] - odds[:-1]
        return result

    def _evidence(self, heard: np.ndarray) -> np.ndarray:
        """The rule's evidence, but a class that mostly lacks some lanes keeps the probability that the rest give it.

        A rule that sharpens a lane, or softens it, would otherwise move that class wherever the lane is present.
        """
        evidence = self._pooled(heard)
        if not any(calibrator.uneven for calibrator in self.calibrators):
            return evidence
        lacking = np.array([calibrator.lacking(len(self.priors)) for calibrator in self.calibrators])
        for lanes in np.unique(lacking.T[lacking.any(axis=0)], axis=0):
            classes = (lanes == lacking.T).all(axis=1)
            rows = ~np.isnan(heard[:, lanes, 0]).all(axis=1)
            without = self._pooled(only(heard[rows], tuple(np.flatnonzero(~lanes))))
            evidence[rows] = _with_shares_of(without, classes, evidence[rows])
        return evidence

    def _pooled(self, heard: np.ndarray) -> np.ndarray:
        """Each recording's evidence from the pool of its lanes; zero where it has none."""
        evidence = np.zeros((len(heard), len(self.priors)))
        rows_by_pool: dict[LaneSet, list[np.ndarray]] = {}
        for pattern, rows in patterns(heard).items():
            rows_by_pool.setdefault(covering(pattern, self.pools), []).append(rows)
        for pattern, parts in rows_by_pool.items():
            rows = np.concatenate(parts)
            evidence[rows] = self.pools[pattern].evidence(heard[rows])
        return evidence


def _with_shares_of(source: np.ndarray, classes: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """Evidence that gives `classes` their probabilities under `source`, and divides the rest as `evidence` does."""
    theirs, ours = (np.logaddexp.reduce(each[:, ~classes], axis=1, keepdims=True) for each in (source, evidence))
    joined = np.where(classes, source - theirs, evidence - ours)
    return joined - joined.mean(axis=1, keepdims=True)
