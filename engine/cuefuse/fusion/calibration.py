"""Rescaling evidence so that its probabilities come true as often as they say. It is never reversed."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from cuefuse.evidence import TINY, balance, fit_pool, to_evidence, to_probabilities

# What is added to probabilities before their logarithm. Trees and neighbours give flat zeros, which need a high
# floor; with many classes the order among tiny probabilities matters, which needs a low one. The data chooses.
FLOORS = (TINY, 1e-12, 1e-4, 1e-2)
# Prior deviation of a lane's typical log-odds between its two leading classes. Wide, but finite, so that a small
# study without errors does not give certainty.
MARGIN_DEVIATION = 4.0
# Prior deviation of a lane's lean toward some classes. With two classes the lean is mostly the mean evidence, which
# is removed beforehand, so little is left to fit.
BIAS_DEVIATION, BINARY_BIAS_DEVIATION = 1.0, 0.25
# Prior deviation, around one, of the factor on a rule's output.
SHARPNESS_DEVIATION = 1.0
# A lane does not know a class that has it in fewer recordings than this, and under half as often as another class.
FEW_RECORDINGS = 8
# Evidence smaller than this is rounding error.
NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class Calibrator:
    """`scale * evidence + bias`, for one lane's probabilities.

    A lane says nothing for or against a class outside `known`, as otherwise having the lane would rule that class out.
    """

    floor: float = TINY
    scale: float = 1.0
    bias: np.ndarray | float = 0.0
    known: np.ndarray | None = None

    def __call__(self, chances: np.ndarray) -> np.ndarray:
        """Calibrated probabilities (recordings × classes); NaN stays NaN."""
        size = chances.shape[1]
        known = np.arange(size) if self.known is None else self.known
        evidence = self.scale * to_evidence(_among(chances, known), self.floor) + self.bias
        calibrated = np.full_like(chances, 1 / size)
        calibrated[:, known] = to_probabilities(evidence) * len(known) / size
        calibrated[np.isnan(chances[:, 0])] = np.nan
        return calibrated

    @classmethod
    def fit(cls, chances: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        """From held-out probabilities. Classes are balanced among the recordings that have the lane."""
        present = ~np.isnan(chances[:, 0])
        having, totals = (np.bincount(y, weights * rows, chances.shape[1]) for rows in (present, True))
        rates = having / np.maximum(totals, NEGLIGIBLE)
        known = np.flatnonzero((totals == 0) | (having >= FEW_RECORDINGS) | (rates >= rates.max() / 2))
        rows = present & np.isin(y, known)
        chances, y, size = _among(chances[rows], known), np.searchsorted(known, y[rows]), len(known)
        if not len(y) or y.min() == y.max() or np.ptp(chances, axis=0).max() < NEGLIGIBLE:
            return cls(scale=0.0)
        weights = balance(y, weights[rows])
        bias_deviation, fits = BINARY_BIAS_DEVIATION if size == 2 else BIAS_DEVIATION, []
        for floor in FLOORS:
            if floor == TINY or chances.min() < floor:
                evidence = to_evidence(chances, floor)
                lean = weights @ evidence / weights.sum() if size == 2 else np.zeros(size)
                leaders = np.sort(evidence - lean, axis=1)[:, -2:]
                margin = max(math.sqrt(np.mean(np.square(leaders[:, 1] - leaders[:, 0]))), NEGLIGIBLE)
                terms = (evidence - lean)[:, None] / margin
                fit = fit_pool(terms, y, weights, 0.0, MARGIN_DEVIATION, bias_deviation=bias_deviation)
                coefficients = fit.positive_mean()
                scale = coefficients[0] / margin
                calibrator = cls(floor, scale, coefficients[1:] - scale * lean, known)
                fits.append((fit.loss if fit.coefficients[0] > 0 else np.inf, calibrator))
        return min(fits, key=lambda fit: fit[0])[1]


def _among(chances: np.ndarray, classes: np.ndarray) -> np.ndarray:
    if len(classes) == chances.shape[1]:
        return chances
    some = chances[:, classes] + TINY
    return some / some.sum(axis=1, keepdims=True)


def sharpness(chances: np.ndarray, y: np.ndarray, weights: np.ndarray, floor: float) -> float:
    """The positive factor that calibrates a rule's evidence."""
    return fit_pool(to_evidence(chances, floor)[:, None], y, weights, 1.0, SHARPNESS_DEVIATION).positive_mean()[0]
