"""Learning the fusion from the lanes' probabilities for people whom their classifiers did not see."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np

from cuefuse._fusion.absence import is_uneven
from cuefuse._fusion.calibration import Calibrator, sharpness
from cuefuse._fusion.decision import Trial
from cuefuse._fusion.dependence import effective_weights
from cuefuse._fusion.model import FittedRule, Fusion, LaneSet, covering, only, patterns
from cuefuse._learning.folds import MAX_INNER_FOLDS, splits
from cuefuse._registry.spec import Spec, accepted
from cuefuse.evidence import TINY, balance

# Up to this many lanes, every pattern of present lanes has a fit of its own.
EVERY_PATTERN_UP_TO = 5
# Beyond that, the full set has, and so have each lane alone, each left out, and this many of the commonest.
COMMON_PATTERNS = 8
# A pattern is fitted on the recordings that have all its lanes where there are this many, else on all that have any.
ENOUGH_COMPLETE = 100
# A rule's flat zero counts as this much before calibration.
RULE_FLOOR = 1e-2

UNLEARNT = (
    "There were too few subjects per class for held-out predictions to learn from, so lanes are fused by their "
    "mean, probabilities are not calibrated and no decision is made."
)


@dataclass(frozen=True)
class FusionSettings:
    """How to fuse, as `[fusion]` in a config says.

    Attributes:
        lanes: The lanes' names.
        priors: Shape (classes,). They sum to one.
        min_accuracy: The share of decisions that must be shown to be right.
        decides: Whether a threshold is sought at all.
        uneven: The numbers of the lanes that some classes lack more than others; `for_training` finds them.
    """

    lanes: tuple[str, ...]
    rule: Spec
    calibrate: bool
    priors: np.ndarray
    min_accuracy: float
    seed: int
    decides: bool = True
    uneven: tuple[int, ...] = ()

    def for_training(self, present: Sequence[np.ndarray], y: np.ndarray, rows: np.ndarray) -> Self:
        """The settings under which absence is no evidence in a fusion that is trained on `rows`.

        An uneven lane takes calibration, of the other lanes too: a rule that averages makes their lean weaker
        wherever it is present. Decisions still need `calibrate`.

        Args:
            present: For each lane, which of the study's recordings have it.
            y: The class of each of the study's recordings.
            rows: The numbers of the training recordings.
        """
        uneven = tuple(lane for lane, having in enumerate(present) if is_uneven(having[rows], y[rows]))
        if not uneven:
            return self
        return replace(self, uneven=uneven, calibrate=True, decides=self.decides and self.calibrate)

    @property
    def learns(self) -> bool:
        """Whether the fusion needs held-out predictions, and so inner fits."""
        return self.calibrate or (len(self.lanes) > 1 and self.rule.abilities.learns)


def lane_sets(lanes: int) -> list[LaneSet]:
    """Every set of lanes, or where those are too many, each alone, each left out, and all."""
    sizes = range(1, lanes + 1) if lanes <= EVERY_PATTERN_UP_TO else (1, lanes - 1, lanes)
    return [pattern for size in sizes for pattern in combinations(range(lanes), size)]


def fit_rule(
    rule: Spec, seed: int, lanes: Sequence[str], P: np.ndarray, y: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> Any:
    """Build a rule and, if it learns, fit it on the probabilities `P` (recordings × lanes × classes)."""
    fuser = rule.build(seed)
    if rule.abilities.learns:
        with rule.blamed("failed to fit"):
            fuser.fit(P, y, **accepted(fuser.fit, sample_weight=weights, groups=groups, lane_names=lanes))
    return fuser


class FusionTrainer:
    """Fits fusions, sharing the work that several rules and sets of lanes have in common.

    Args:
        probabilities: Shape (recordings, lanes, classes), each from a classifier that did not see that person.
        y: The class of each recording: 0, 1, ...
        groups: The number of each recording's group.

    Attributes:
        able: Whether there are two classes to learn from.
    """

    def __init__(self, settings: FusionSettings, probabilities: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        self.settings = settings
        usable = ~np.isnan(probabilities[:, :, 0]).all(axis=1)
        self._probabilities, self._y, self._groups = probabilities[usable], y[usable], groups[usable]
        self.able = len(np.unique(self._y)) > 1
        self._pools: dict[tuple[Spec, LaneSet], FittedRule] = {}
        self._shared: dict[Spec, Any] = {}
        lanes = range(len(settings.lanes))
        calibrators = [Calibrator.silence() if lane in settings.uneven else Calibrator() for lane in lanes]
        if self.able:
            self._weights = effective_weights(self._probabilities, self._y, self._groups)
        if self.able and settings.calibrate:
            calibrators = [
                Calibrator.fit(self._probabilities[:, lane], self._y, self._weights, lane in settings.uneven)
                for lane in lanes
            ]
        self._ruleless = Fusion(calibrators, {}, settings.priors, calibrated=self.able and settings.calibrate)
        self._calibrated = self._ruleless.heard(self._ruleless.calibrate(self._probabilities))
        self._patterns = set(lane_sets(len(lanes)))
        if len(lanes) > EVERY_PATTERN_UP_TO:
            found = patterns(self._calibrated)
            self._patterns.update(sorted(found, key=lambda pattern: -len(found[pattern]))[:COMMON_PATTERNS])

    @property
    def silent(self) -> list[str]:
        """The uneven lanes that showed no signal, and so count for nothing."""
        return [name for name, own in zip(self.settings.lanes, self._ruleless.calibrators, strict=True) if own.silent]

    def calibrate(self, probabilities: np.ndarray) -> np.ndarray:
        """New probabilities (recordings × lanes × classes), calibrated lane by lane."""
        return self._ruleless.calibrate(probabilities)

    def fusion(self, rule: Spec | None = None, needed: Iterable[LaneSet] | None = None) -> Fusion:
        """The fusion under a rule (default: the study's), for the `needed` patterns (default: any)."""
        rule, known = rule or self.settings.rule, self._patterns
        chosen = known if needed is None else {covering(pattern, known) for pattern in needed}
        for pattern in chosen:
            if (rule, pattern) not in self._pools:
                self._pools[rule, pattern] = self._pool(rule, pattern)
        return replace(self._ruleless, pools={pattern: self._pools[rule, pattern] for pattern in sorted(chosen)})

    def predict(self, calibrated: np.ndarray, rule: Spec | None = None) -> np.ndarray:
        """Recordings × classes, from calibrated lanes under a rule (default: the study's)."""
        # With uneven lanes, a recording may also be fused without some that it has.
        needed = None if self.settings.uneven else patterns(calibrated)
        return self.fusion(rule, needed).fuse(calibrated)

    def _pool(self, rule: Spec, pattern: LaneSet) -> FittedRule:
        seed, lanes = self.settings.seed, self.settings.lanes
        heard = ~np.isnan(self._calibrated[:, :, 0]).all(axis=1)
        if len(np.unique(self._y[heard])) < 2:
            return FittedRule(None) if rule.abilities.learns else FittedRule(rule, rule.build(seed))
        probabilities, y, weights, groups = self._part(pattern)
        varied = len(np.unique(y)) > 1
        if varied and rule.abilities.per_pattern:
            fuser = fit_rule(rule, seed, lanes, probabilities, y, weights, groups)
        else:
            if rule not in self._shared:
                classes, owners = self._y[heard], self._groups[heard]
                balanced = balance(classes, self._weights[heard])
                self._shared[rule] = fit_rule(rule, seed, lanes, self._calibrated[heard], classes, balanced, owners)
            fuser = self._shared[rule]
        pool = FittedRule(rule, fuser)
        if not (varied and self.settings.calibrate):
            return pool
        fused = pool.apply(probabilities)
        floor = RULE_FLOOR if fused.min() < TINY else TINY
        return FittedRule(rule, fuser, floor, sharpness(fused, y, weights, floor))

    def _part(self, pattern: LaneSet) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The probabilities, classes, balanced weights and groups to learn one pattern from."""
        present = ~np.isnan(self._calibrated[:, pattern, 0])
        rows, complete = present.any(axis=1), present.all(axis=1)
        if complete.sum() >= ENOUGH_COMPLETE and np.isin(self._y[rows], self._y[complete]).all():
            rows = complete
        y = self._y[rows]
        return only(self._calibrated[rows], pattern), y, balance(y, self._weights[rows]), self._groups[rows]

    def threshold(self) -> float | None:
        """The probability from which decisions were accurate enough when the fusion too was held out."""
        return self.trial.threshold() if self.trial else None

    @cached_property
    def trial(self) -> Trial | None:
        """The predictions on which thresholds are tried, or None where no decisions are made."""
        if not (self._ruleless.calibrated and self.settings.decides):
            return None
        y, groups = self._y, self._groups
        fused = np.full((len(y), len(self.settings.priors)), np.nan)
        for train, test in splits(np.arange(len(y)), y, groups, MAX_INNER_FOLDS, (self.settings.seed,)):
            others = FusionTrainer(self.settings, self._probabilities[train], y[train], groups[train])
            if others.able:
                fused[test] = others.predict(others.calibrate(self._probabilities[test]))
        return Trial(fused, y, groups, self.settings.priors, self.settings.min_accuracy)
