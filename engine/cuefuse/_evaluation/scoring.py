"""Figures with 95% intervals from resampling subjects."""

import hashlib
import math
from typing import Any

import numpy as np
from scipy.special import stdtrit

from cuefuse._fusion.decision import wilson
from cuefuse._learning import metrics
from cuefuse._study.labels import Labels, mixed

# Only the resamples' deviation is used, which this many give to within 2%, and in a large study 5%.
RESAMPLES, FEWER_RESAMPLES, LARGE_STUDY = 1000, 200, 2000
# Resampling fixed predictions misses that each was trained on the others' labels, which at worst doubles the
# variance. Allowing for less left intervals too narrow on simulated studies.
VARIANCE_INFLATION = 2.0
SHARES = ("accuracy", "balanced_accuracy", "f1", "auc", "within_subject_auc", "decided", "accuracy_when_decided")
BY_CLASS = ("balanced_accuracy", "f1", "auc", "difference")
# With fewer degrees of freedom than this, the variance is too uncertain to narrow an interval.
FEW_DEGREES = 4

Figures = dict[str, Any]


class Scorer:
    """Scores arrays of repeats × recordings × classes, all under the same resamples, so differences are paired.

    A figure is taken per repeat over all its predictions, then averaged.
    """

    def __init__(self, labels: Labels, seed: int, leaking: bool = False) -> None:
        self._y, self._people, self._units, self._leaking = labels.y, labels.people, labels.units, leaking
        self._positive = labels.classes.index(labels.positive) if labels.positive else None
        count = self._units.max() + 1
        resamples = RESAMPLES if len(self._y) <= LARGE_STUDY else FEWER_RESAMPLES
        draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), resamples)
        # The first weighting is the study itself.
        self._weights = np.column_stack([np.ones(count), draws.T])[self._units]
        self._successes: dict[bytes, dict[str, np.ndarray]] = {}

    def score(self, probabilities: np.ndarray, decided: np.ndarray | None = None, *, within: bool = False) -> Figures:
        """`decided` (repeats × recordings) adds the figures of decisions, and `within` the AUC within subjects."""

        def measure(repeat: int, rows: np.ndarray) -> dict[str, np.ndarray]:
            own, y, weights = probabilities[repeat, rows], self._y[rows], self._weights_of(rows)
            values = self._success(own, rows) | metrics.quality(own, y, weights, self._positive)
            with np.errstate(invalid="ignore"):
                if decided is not None:
                    made = decided[repeat, rows]
                    values["decided"] = made @ weights / weights.sum(axis=0)
                    values["_right"] = (made & (own.argmax(axis=1) == y)) @ weights / weights.sum(axis=0)
                if within:
                    people, firsts, numbers = np.unique(self._people[rows], return_index=True, return_inverse=True)
                    areas = metrics.auc_per_subject(own, y, numbers, len(people))
                    judged = weights[firsts[~np.isnan(areas)]]
                    values["within_subject_auc"] = areas[~np.isnan(areas)] @ judged / judged.sum(axis=0)
            return values

        covered = ~np.isnan(probabilities[:, :, 0])
        values = _mean([measure(repeat, rows) for repeat, rows in enumerate(covered)])
        if decided is not None:
            with np.errstate(invalid="ignore"):
                values["accuracy_when_decided"] = values.pop("_right") / values["decided"]
        rows = covered.any(axis=0)
        basis = dict.fromkeys(values, rows)
        if decided is not None:
            basis["accuracy_when_decided"] = rows & decided.any(axis=0)
        if within:
            basis["within_subject_auc"] = np.flatnonzero(rows)[mixed(self._people[rows], self._y[rows])]
        return {
            "n": int(rows.sum()),
            "subjects": len(np.unique(self._people[rows])),
            **{name: _number(value[0]) for name, value in values.items()},
            "intervals": {name: self._interval(name, value, basis[name]) for name, value in values.items()},
            "leaking": self._leaking,
        }

    def difference(self, probabilities: np.ndarray, other: np.ndarray) -> Figures:
        """How far `probabilities` is above `other`, on the recordings that both cover. Their repeats may differ."""
        rows = shared(probabilities, other)
        ours, theirs = (
            _mean([self._success(repeat[rows], rows) for repeat in side]) for side in (probabilities, other)
        )
        values = {name: ours[name] - theirs[name] for name in ours}
        return {
            "n": int(rows.sum()),
            **{name: _number(value[0]) for name, value in values.items()},
            "intervals": {name: self._interval("difference", value, rows) for name, value in values.items()},
        }

    def _weights_of(self, rows: np.ndarray) -> np.ndarray:
        return self._weights if rows.all() else self._weights[rows]

    def _success(self, own: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Each row of a table is scored, and then compared with the same rival, so these are kept."""
        key = hashlib.sha256(rows.tobytes() + own.tobytes()).digest()
        if key not in self._successes:
            self._successes[key] = metrics.success(own, self._y[rows], self._weights_of(rows))
        return self._successes[key]

    def units_per_class(self, rows: np.ndarray) -> np.ndarray:
        size = self._y.max() + 1
        return np.bincount(np.unique(self._units[rows] * size + self._y[rows]) % size, minlength=size)

    def _interval(self, name: str, values: np.ndarray, rows: np.ndarray) -> list[float] | None:
        estimate, resampled = float(values[0]), values[1:][~np.isnan(values[1:])]
        count = len(np.unique(self._units[rows]))
        if math.isnan(estimate) or count < 2 or len(resampled) < 2:
            return None
        variance = float(resampled.var()) * count / (count - 1) * VARIANCE_INFLATION
        freedom, trials = count - 1.0, float(count)
        if name in BY_CLASS:
            # Such a figure rests mostly on its rarest class (Satterthwaite's degrees of freedom).
            sizes = self.units_per_class(rows)
            sizes = sizes[sizes > 0]
            freedom = min(freedom, (1 / sizes).sum() ** 2 / (1 / sizes**2 / np.maximum(sizes - 1, 1)).sum())
            trials = min(trials, len(sizes) ** 2 / (1 / sizes).sum())
        quantile = float(stdtrit(freedom, 0.975))
        if name in SHARES:
            # Without a single error the resamples all agree, and a few subjects may agree by luck. Each subject
            # then counts as one trial.
            spread = estimate * (1 - estimate)
            size = spread / variance if min(spread, variance) > 1e-12 else trials
            return list(wilson(estimate, min(size, trials) if freedom < FEW_DEGREES else size, quantile))
        reach = quantile * math.sqrt(variance)
        least, most = (-1.0, 1.0) if name == "difference" else (0.0, math.inf)
        return [max(estimate - reach, least), min(estimate + reach, most)]


def shared(probabilities: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Which recordings both of two arrays of repeats × recordings × classes cover throughout."""
    return ~np.isnan(probabilities[:, :, 0].sum(axis=0) + other[:, :, 0].sum(axis=0))


def _mean(repeats: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: metrics.defined_mean(np.array([values[name] for values in repeats])) for name in repeats[0]}


def _number(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
