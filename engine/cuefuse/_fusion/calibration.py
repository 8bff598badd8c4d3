"""Rescaling evidence so that its probabilities come true as often as they say. It is never reversed."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from cuefuse._fusion.absence import has_signal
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
    One that knows no class is `silent`, and the rule does not see it. `uneven` marks a lane that some classes lack
    more than others.
    """

    floor: float = TINY
    scale: float = 1.0
    bias: np.ndarray | float = 0.0
    known: np.ndarray | None = None
    uneven: bool = False

    def __post_init__(self) -> None:
        # These may come from a model file, and arrays of other shapes would broadcast to any size.
        known = () if self.known is None else self.known
        if np.ndim(self.floor) or np.ndim(self.scale) or np.ndim(self.bias) > 1 or np.ndim(known) > 1:
            raise ValueError("a calibrator has arrays of the wrong shape")

    @property
    def silent(self) -> bool:
        return self.known is not None and not len(self.known)

    def lacking(self, classes: int) -> np.ndarray:
        """Which of so many classes lack an uneven lane so often that it does not know them."""
        mask = np.zeros(classes, dtype=bool)
        if self.uneven and not self.silent:
            mask[:] = True
            mask[self.known] = False
        return mask

    def __call__(self, probabilities: np.ndarray) -> np.ndarray:
        """Calibrated probabilities (recordings × classes); NaN stays NaN."""
        size = probabilities.shape[1]
        calibrated = np.full_like(probabilities, 1 / size)
        if not self.silent:
            known = np.arange(size) if self.known is None else self.known
            evidence = self.scale * to_evidence(_among(probabilities, known), self.floor) + self.bias
            calibrated[:, known] = to_probabilities(evidence) * len(known) / size
        calibrated[np.isnan(probabilities[:, 0])] = np.nan
        return calibrated

    @classmethod
    def silence(cls) -> Self:
        """The calibrator of a lane that is to count for nothing."""
        return cls(scale=0.0, known=np.empty(0, dtype=int))

    @classmethod
    def fit(cls, probabilities: np.ndarray, y: np.ndarray, weights: np.ndarray, uneven: bool = False) -> Self:
        """Learn from held-out probabilities. Classes are balanced among the recordings that have the lane.

        Args:
            probabilities: Shape (recordings, classes), NaN where the lane is absent.
            y: The class of each recording: 0, 1, ...
            weights: Each recording's worth in independent recordings.
            uneven: Whether some classes lack the lane more than others. It is then silent unless it shows a signal.
        """
        present = ~np.isnan(probabilities[:, 0])
        having, totals = (np.bincount(y, weights * rows, probabilities.shape[1]) for rows in (present, True))
        rates = having / np.maximum(totals, NEGLIGIBLE)
        is_known = (totals == 0) | (having >= FEW_RECORDINGS) | (rates >= rates.max() / 2)
        known, rows = np.flatnonzero(is_known), present & is_known[y]
        probabilities, y, weights = _among(probabilities[rows], known), np.searchsorted(known, y[rows]), weights[rows]
        varied = len(y) > 0 and y.min() < y.max() and np.ptp(probabilities, axis=0).max() >= NEGLIGIBLE
        if uneven and not (varied and has_signal(probabilities, y, weights)):
            return cls.silence()
        if not varied:
            return cls(scale=0.0)
        weights, binary = balance(y, weights), len(known) == 2
        bias_deviation = BINARY_BIAS_DEVIATION if binary else BIAS_DEVIATION
        fits, least = [], probabilities.min()
        for floor in FLOORS:
            if floor == TINY or least < floor:
                evidence = to_evidence(probabilities, floor)
                lean = weights @ evidence / weights.sum() if binary else 0.0
                evidence -= lean
                leaders = evidence if binary else np.sort(evidence, axis=1)[:, -2:]
                margin = max(math.sqrt(np.mean(np.square(leaders[:, 1] - leaders[:, 0]))), NEGLIGIBLE)
                terms = evidence[:, None] / margin
                fit = fit_pool(terms, y, weights, 0.0, MARGIN_DEVIATION, bias_deviation=bias_deviation)
                coefficients = fit.positive_mean()
                scale = coefficients[0] / margin
                calibrator = cls(floor, scale, coefficients[1:] - scale * lean, known, uneven)
                fits.append((fit.loss if fit.coefficients[0] > 0 else np.inf, calibrator))
        return min(fits, key=lambda fit: fit[0])[1]


def _among(probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
    if len(classes) == probabilities.shape[1]:
        return probabilities
    some = probabilities[:, classes] + TINY
    return some / some.sum(axis=1, keepdims=True)


def sharpness(probabilities: np.ndarray, y: np.ndarray, weights: np.ndarray, floor: float) -> float:
    """The positive factor that calibrates a rule's evidence."""
    return fit_pool(to_evidence(probabilities, floor)[:, None], y, weights, 1.0, SHARPNESS_DEVIATION).positive_mean()[0]
