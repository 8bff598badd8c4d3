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
BIAS_DEVIATION = 3.0
# Prior deviation, around one, of the factor on a rule's output.
SHARPNESS_DEVIATION = 1.0
# Evidence smaller than this is rounding error.
NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class Calibrator:
    """`scale * evidence + bias`, for one lane's probabilities."""

    floor: float = TINY
    scale: float = 1.0
    bias: np.ndarray | float = 0.0

    def __call__(self, chances: np.ndarray) -> np.ndarray:
        """Calibrated probabilities (recordings × classes); NaN stays NaN."""
        calibrated = to_probabilities(self.scale * to_evidence(chances, self.floor) + self.bias)
        calibrated[np.isnan(chances[:, 0])] = np.nan
        return calibrated

    @classmethod
    def fit(cls, chances: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        """From held-out probabilities. Classes are balanced among the recordings that have the lane."""
        present = ~np.isnan(chances[:, 0])
        chances, y = chances[present], y[present]
        if not len(y) or y.min() == y.max() or np.ptp(chances, axis=0).max() < NEGLIGIBLE:
            return cls(scale=0.0)
        weights, fits = balance(y, weights[present]), []
        for floor in FLOORS:
            if floor == TINY or chances.min() < floor:
                evidence = to_evidence(chances, floor)
                leaders = np.sort(evidence, axis=1)[:, -2:]
                margin = max(math.sqrt(np.mean(np.square(leaders[:, 1] - leaders[:, 0]))), NEGLIGIBLE)
                terms = evidence[:, None] / margin
                fits.append((fit_pool(terms, y, weights, 0.0, MARGIN_DEVIATION), floor, margin, terms))
        fit, floor, margin, terms = min(fits, key=lambda fit: fit[0].loss if fit[0].coefficients[0] > 0 else np.inf)
        if fit.coefficients[0] > 0 and _leans(to_probabilities(fit.coefficients[0] * terms[:, 0]), y, weights):
            size = chances.shape[1]
            terms = np.concatenate([terms, np.broadcast_to(np.eye(size), (len(y), size, size))], axis=1)
            biased = fit_pool(terms, y, weights, 0.0, np.array([MARGIN_DEVIATION] + [BIAS_DEVIATION] * size))
            if biased.coefficients[0] > 0:
                return cls(floor, biased.positive_mean() / margin, biased.coefficients[1:])
        return cls(floor, fit.positive_mean() / margin)


def _leans(chances: np.ndarray, y: np.ndarray, weights: np.ndarray) -> bool:
    """Whether some classes are favoured throughout by enough to pay for a bias: a score test at the BIC penalty."""
    size = chances.shape[1]
    totals = np.bincount(y, weights, size)
    excess, variance = weights @ chances - totals, weights @ (chances * (1 - chances)) + 1 / BIAS_DEVIATION**2
    statistic = (np.square(excess) / variance).sum() * (size - 1) / size
    return bool(totals.all() and statistic > (size - 1) * math.log(max(weights.sum(), math.e)))


def sharpness(chances: np.ndarray, y: np.ndarray, weights: np.ndarray, floor: float) -> float:
    """The positive factor that calibrates a rule's evidence."""
    return fit_pool(to_evidence(chances, floor)[:, None], y, weights, 1.0, SHARPNESS_DEVIATION).positive_mean()
