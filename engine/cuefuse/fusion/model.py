"""The fitted fusion: calibrate each lane, apply the rule, calibrate its result, add the priors, decide."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from cuefuse.evidence import TINY, to_evidence, to_probabilities
from cuefuse.fusion.calibration import Calibrator
from cuefuse.plugins.spec import Spec
from cuefuse.plugins.verify import probabilities

Pattern = tuple[int, ...]
"""The numbers of the lanes that are present."""


def patterns(chances: np.ndarray) -> dict[Pattern, np.ndarray]:
    """The recordings of each pattern in recordings × lanes × classes, leaving out those with no lane."""
    present = ~np.isnan(chances[:, :, 0])
    if (present == present[:1]).all():
        kinds, kind = present[:1], np.zeros(len(present), dtype=int)
    else:
        codes = np.packbits(present, axis=1)
        _, firsts, kind = np.unique(codes.view(f"V{codes.shape[1]}").ravel(), True, True)
        kinds = present[firsts]
    return {tuple(np.flatnonzero(row).tolist()): np.flatnonzero(kind == k) for k, row in enumerate(kinds) if row.any()}


def only(chances: np.ndarray, pattern: Pattern) -> np.ndarray:
    """Recordings × lanes × classes with all other lanes absent."""
    kept = np.full_like(chances, np.nan)
    kept[:, pattern] = chances[:, pattern]
    return kept


def covering(pattern: Pattern, fitted: Collection[Pattern]) -> Pattern:
    """The smallest of the fitted patterns that has all these lanes."""
    if pattern in fitted:
        return pattern
    return min(filter(set(pattern).issubset, fitted), key=lambda other: (len(other), other))


@dataclass(frozen=True)
class Pool:
    """A rule fitted for one pattern of lanes, and the factor that calibrates it. With no `spec`, the mean."""

    spec: Spec | None
    fuser: Any = None
    floor: float = TINY
    sharpness: float = 1.0

    def apply(self, chances: np.ndarray) -> np.ndarray:
        if self.spec is None:
            return np.nanmean(chances, axis=1)
        with self.spec.blamed("failed to predict"):
            return probabilities(self.spec, self.fuser.predict_proba(chances), (len(chances), chances.shape[2]))

    def evidence(self, chances: np.ndarray) -> np.ndarray:
        return self.sharpness * to_evidence(self.apply(chances), self.floor)


@dataclass(frozen=True)
class Fusion:
    """`threshold` is the probability from which a decision is made; with None, none ever is."""

    calibrators: list[Calibrator]
    pools: dict[Pattern, Pool]
    priors: np.ndarray
    calibrated: bool
    threshold: float | None = None

    def calibrate(self, chances: np.ndarray) -> np.ndarray:
        return np.stack([calibrator(chances[:, lane]) for lane, calibrator in enumerate(self.calibrators)], axis=1)

    def fuse(self, calibrated: np.ndarray) -> np.ndarray:
        """Recordings × classes from calibrated lanes. NaN where no lane is present."""
        evidence = np.full((len(calibrated), len(self.priors)), np.nan)
        shares: dict[Pattern, list[np.ndarray]] = {}
        for pattern, rows in patterns(calibrated).items():
            shares.setdefault(covering(pattern, self.pools), []).append(rows)
        for pattern, parts in shares.items():
            rows = np.concatenate(parts)
            evidence[rows] = self.pools[pattern].evidence(calibrated[rows])
        return to_probabilities(evidence + np.log(self.priors))

    def contributions(self, calibrated: np.ndarray, best: int) -> np.ndarray:
        """For one recording (lanes × classes): how far the log-odds of `best` fall if a lane says nothing."""
        result, (lanes, size) = np.zeros(len(calibrated)), calibrated.shape
        for pattern in patterns(calibrated[None]):
            muted = np.repeat(calibrated[None], lanes + 1, axis=0)
            muted[pattern, pattern] = 1 / size
            # Evidence is centred, so this is `best` against the mean of the other classes.
            odds = self.pools[covering(pattern, self.pools)].evidence(muted)[:, best] * size / (size - 1)
            result = odds[-1] - odds[:-1]
        return result
