"""Figures with 95% intervals from resampling subjects."""

import hashlib
import math
from collections.abc import Sequence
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
# Figures between 0 and 1, which get Wilson intervals.
SHARES = ("accuracy", "balanced_accuracy", "f1", "auc", "within_subject_auc", "decided", "accuracy_when_decided")
# Figures in which every class counts alike, however rare.
BY_CLASS = ("balanced_accuracy", "f1", "auc", "difference")
# With fewer degrees of freedom than this, the variance is too uncertain to narrow an interval.
FEW_DEGREES = 4
# Figures between -1 and 1, whose intervals are taken on Fisher's z.
CORRELATIONS = ("correlation", "ccc")
# The range of what may be negative. A "difference" is one of shares, and a "gap" one of ratings' figures.
BOUNDS = dict.fromkeys(("difference", *CORRELATIONS), (-1.0, 1.0)) | {"gap": (-math.inf, math.inf)}

# Figures by name, with their `intervals`, as in `metrics.json`.
Figures = dict[str, Any]


class Scorer:
    """Turns held-out probabilities into figures with 95% intervals, by a bootstrap over subjects.

    All scoring uses the same resamples, so differences are paired. A figure is taken per repeat over all its
    predictions, then averaged.

    Args:
        labels: Each recording's class, person and unit of resampling.
        seed: Seeds the resamples.
        leaking: Whether the split has people on both sides. The figures are marked with it.
    """

    def __init__(self, labels: Labels, seed: int, leaking: bool = False) -> None:
        self._y = labels.y
        self._ratings = labels.ratings
        self._people = labels.people
        self._units = labels.units
        self._leaking = leaking
        self._positive = labels.classes.index(labels.positive) if labels.positive else None
        count = self._units.max() + 1
        resamples = RESAMPLES if len(self._y) <= LARGE_STUDY else FEWER_RESAMPLES
        draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), resamples)
        # Shape (recordings, 1 + resamples). The first weighting is the study itself.
        self._weights = np.column_stack([np.ones(count), draws.T])[self._units]
        self._successes: dict[bytes, dict[str, np.ndarray]] = {}

    def score(
        self,
        probabilities: np.ndarray,
        decided: np.ndarray | None = None,
        *,
        within: bool = False,
        rated: metrics.Rated | None = None,
    ) -> Figures:
        """Score one set of predictions.

        Args:
            probabilities: Shape (repeats, recordings, classes), NaN where nothing was predicted.
            decided: Whether a decision was made, shape (repeats, recordings). It adds the figures of decisions.
            within: Whether to add the AUC within subjects.
            rated: The ratings that go with the probabilities. They add `mae`, `correlation` and `ccc`.

        Returns:
            Each figure (None if undefined), their `intervals`, `n` recordings, `subjects` and `leaking`.
        """

        def measure(repeat: int, rows: np.ndarray) -> dict[str, np.ndarray]:
            """Each figure of one repeat, under every weighting."""
            own = probabilities[repeat, rows]
            y = self._y[rows]
            weights = self._weights_of(rows)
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
        unbiased = {}
        if rated is not None:
            values = self._agreement(rated, covered) | values
            unbiased = self._agreement(rated, covered, unbiased=True)
        if decided is not None:
            with np.errstate(invalid="ignore"):
                values["accuracy_when_decided"] = values.pop("_right") / values["decided"]
        rows = covered.any(axis=0)
        basis = dict.fromkeys(values, rows)  # The recordings on which each figure rests.
        if decided is not None:
            basis["accuracy_when_decided"] = rows & decided.any(axis=0)
        if within:
            basis["within_subject_auc"] = np.flatnonzero(rows)[mixed(self._people[rows], self._y[rows])]
        return {
            "n": int(rows.sum()),
            "subjects": len(np.unique(self._people[rows])),
            **{name: _number(value[0]) for name, value in values.items()},
            "intervals": {
                name: self._widened(name, value, unbiased.get(name), basis[name]) for name, value in values.items()
            },
            "leaking": self._leaking,
        }

    def difference(
        self, probabilities: np.ndarray, other: np.ndarray, rated: Sequence[metrics.Rated | None] = ()
    ) -> Figures:
        """The paired difference of two sets of predictions, on the recordings that both cover.

        Args:
            probabilities, other: Shape (repeats, recordings, classes). Their numbers of repeats may differ.
            rated: The ratings of each, if they have any.

        Returns:
            Each figure of `probabilities` minus that of `other`, their `intervals`, and `n` recordings.
        """
        rows = shared(probabilities, other)
        ours = _mean([self._success(repeat[rows], rows) for repeat in probabilities])
        theirs = _mean([self._success(repeat[rows], rows) for repeat in other])
        values = _minus(ours, theirs)
        intervals = {name: self._interval("difference", value, rows) for name, value in values.items()}
        if not np.allclose(probabilities[:, rows].mean(axis=0), other[:, rows].mean(axis=0), atol=0):
            subjects = len(np.unique(self._units[rows]))
            intervals = {name: _with_width(ends, subjects) for name, ends in intervals.items()}
        if rated and rated[0] is not None and rated[1] is not None:
            gaps, unbiased = (
                _minus(self._agreement(rated[0], rows, mode), self._agreement(rated[1], rows, mode))
                for mode in (False, True)
            )
            values = gaps | values
            intervals = {name: self._widened("gap", gaps[name], unbiased[name], rows) for name in gaps} | intervals
        return {
            "n": int(rows.sum()),
            **{name: _number(value[0]) for name, value in values.items()},
            "intervals": intervals,
        }

    def guess(self, rated: metrics.Rated) -> Figures:
        """The figures of always answering the training mean, on the recordings that are `rated`.

        `fused_minus_guess` is the paired difference in `mae` of those ratings.
        """
        covered = ~np.isnan(rated.ratings)
        rows = covered.any(axis=0)
        values = self._agreement(metrics.Rated(rated.guess, rated.guess), covered, unbiased=True)
        gap = self._agreement(rated, covered)["mae"] - values["mae"]
        return {
            "n": int(rows.sum()),
            "subjects": len(np.unique(self._people[rows])),
            **{name: _number(value[0]) for name, value in values.items()},
            "intervals": dict.fromkeys(values) | {"mae": self._interval("mae", values["mae"], rows)},
            "fused_minus_guess": {"mae": _number(gap[0]), "intervals": {"mae": self._interval("gap", gap, rows)}},
        }

    def _agreement(self, rated: metrics.Rated, covered: np.ndarray, unbiased: bool = False) -> dict[str, np.ndarray]:
        """The figures of ratings under every weighting. `covered` masks the recordings, or those of each repeat."""
        assert self._ratings is not None
        repeats = []
        for ratings, guess, rows in zip(*rated, np.broadcast_to(covered, rated.guess.shape), strict=True):
            truth, weights = self._ratings[rows], self._weights_of(rows)
            repeats.append(metrics.agreement(ratings[rows], truth, weights, guess[rows] if unbiased else None))
        return _mean(repeats)

    def _weights_of(self, rows: np.ndarray) -> np.ndarray:
        return self._weights if rows.all() else self._weights[rows]

    def _success(self, own: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Accuracies and AUC under every weighting. They are cached, as many rows are compared with the same rival."""
        key = hashlib.sha256(rows.tobytes() + own.tobytes()).digest()
        if key not in self._successes:
            self._successes[key] = metrics.success(own, self._y[rows], self._weights_of(rows))
        return self._successes[key]

    def units_per_class(self, rows: np.ndarray) -> np.ndarray:
        """How many subjects (or larger groups) have each class among the recordings `rows`, shape (classes,)."""
        size = self._y.max() + 1
        return np.bincount(np.unique(self._units[rows] * size + self._y[rows]) % size, minlength=size)

    def _widened(
        self, name: str, values: np.ndarray, unbiased: np.ndarray | None, rows: np.ndarray
    ) -> list[float] | None:
        """The interval of a figure, widened to hold that of its `unbiased` form (see `metrics.agreement`), if any."""
        own = self._interval(name, values, rows)
        other = None if unbiased is None else self._interval(name, unbiased, rows)
        return [min(own[0], other[0]), max(own[1], other[1])] if own and other else own

    def _interval(self, name: str, values: np.ndarray, rows: np.ndarray) -> list[float] | None:
        """The 95% interval of a figure, from its estimate `values[0]` and its resamples. None with too few subjects."""
        estimate = float(values[0])
        resampled = values[1:][~np.isnan(values[1:])]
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
        half_width = quantile * math.sqrt(variance)
        if name in CORRELATIONS and abs(estimate) < 1:
            centre, reach = math.atanh(estimate), half_width / (1 - estimate**2)
            return [math.tanh(centre - reach), math.tanh(centre + reach)] if reach else [estimate, estimate]
        least, most = BOUNDS.get(name, (0.0, math.inf))
        return [max(estimate - half_width, least), min(estimate + half_width, most)]


def shared(probabilities: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A mask of the recordings that both arrays, of shape (repeats, recordings, classes), predict in every repeat."""
    return ~np.isnan(probabilities[:, :, 0].sum(axis=0) + other[:, :, 0].sum(axis=0))


def lead_figure(figures: Figures) -> tuple[str, str]:
    """The key of the figure that findings go by, and its name in a sentence: a rating's correlation, or else AUC."""
    return ("correlation", "the correlation") if "correlation" in figures else ("auc", "AUC")


def _with_width(ends: list[float] | None, subjects: int) -> list[float] | None:
    """Give a width to a difference's interval that has none.

    Where every subject gives the same difference, as when both sides are perfect, the resamples all agree. That many
    subjects can still miss a share of people who differ (the bound of Clopper and Pearson).
    """
    if not ends or not np.isclose(ends[0], ends[1]):
        return ends
    missed = 1 - 0.025 ** (1 / subjects)
    return [end * (1 - missed) + extreme * missed for end, extreme in zip(ends, (-1, 1), strict=True)]


def _mean(repeats: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: metrics.defined_mean(np.array([values[name] for values in repeats])) for name in repeats[0]}


def _minus(ours: dict[str, np.ndarray], theirs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: ours[name] - theirs[name] for name in ours}


def _number(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
