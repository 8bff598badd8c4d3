"""Cross-validation: every probability that an evaluation's figures are taken from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cuefuse._execution import Executor
from cuefuse._fusion.decision import decides
from cuefuse._fusion.model import LaneSet, only
from cuefuse._fusion.trainer import FusionSettings, FusionTrainer
from cuefuse._learning.folds import Fold
from cuefuse._learning.held_out import Learner, cross_validate
from cuefuse._learning.lane_model import Targets
from cuefuse._learning.splitter import Splitter
from cuefuse._registry.spec import Spec
from cuefuse.errors import CuefuseError


@dataclass
class CrossValidation:
    """Each array of probabilities is repeats × recordings × classes, NaN where nothing was predicted.

    Attributes:
        fold: Repeats × recordings: the fold in which each was tested, or -1.
        lanes: The classifiers' own probabilities.
        decided: Repeats × recordings.
        rules: What other rules gave.
        sets: What the study's rule gave from only some lanes.
        unlearnt: The number of folds in which the fusion had nothing to learn from.
        chosen: Per fold, the candidate of each lane.
        calibrated: Whether any fold was calibrated, as asked or because a lane is uneven.
        silent: For each uneven lane that showed no signal, the number of folds in which it counted for nothing.
        out_of_range: By lane and recording, why a lane that was measured gave no evidence in some fold.
    """

    folds: list[Fold]
    fold: np.ndarray
    lanes: dict[str, np.ndarray]
    fused: np.ndarray
    decided: np.ndarray
    rules: dict[str, np.ndarray]
    sets: dict[LaneSet, np.ndarray]
    thresholds: list[float | None] = field(default_factory=list)
    unlearnt: int = 0
    failures: list[str] = field(default_factory=list)
    chosen: list[dict[str, int]] = field(default_factory=list)
    calibrated: bool = False
    silent: Counter[str] = field(default_factory=Counter)
    out_of_range: dict[str, dict[int, str]] = field(default_factory=dict)


def cross_validate_fusion(
    learners: Mapping[str, Learner],
    targets: Targets,
    splitter: Splitter,
    settings: FusionSettings,
    executor: Executor,
    *,
    done: dict[Any, Any] | None = None,
    rules: Sequence[Spec] = (),
    sets: Sequence[LaneSet] = (),
    decide: bool = True,
) -> CrossValidation:
    folds = splitter.folds(targets.y, settings.learns)
    present = [learner.data.present for learner in learners.values()]
    by_fold = [settings.for_training(present, targets.y, fold.train) for fold in folds]
    if not settings.learns and any(own.learns for own in by_fold):
        folds = splitter.folds(targets.y, inner=True)
    shape = splitter.repeats, len(targets.y)

    def blank() -> np.ndarray:
        return np.full((*shape, len(targets.classes)), np.nan)

    lanes, others = {name: blank() for name in learners}, {rule.name: blank() for rule in rules}
    outcome = CrossValidation(
        folds, np.full(shape, -1), lanes, blank(), np.zeros(shape, bool), others, {s: blank() for s in sets}
    )
    for held, own in zip(cross_validate(learners, targets, folds, splitter.seed, executor, done), by_fold, strict=True):
        fold, at = held.fold, (held.fold.repeat, held.fold.test)
        trainer = FusionTrainer(own, held.inner, targets.y[fold.train], targets.groups[fold.train])
        calibrated = trainer.calibrate(held.outer)
        outcome.fold[at] = fold.number
        outcome.chosen.append(held.chosen)
        for name, reasons in held.out_of_range.items():
            outcome.out_of_range.setdefault(name, {}).update(reasons)
        outcome.fused[at] = trainer.predict(calibrated)
        outcome.unlearnt += own.learns and not trainer.able
        outcome.calibrated |= own.calibrate and trainer.able
        outcome.silent.update(trainer.silent)
        for number, name in enumerate(learners):
            lanes[name][at] = held.outer[:, number]
        for rule in rules:
            try:
                if rule.name in others:
                    others[rule.name][at] = trainer.predict(calibrated, rule)
            except CuefuseError as error:
                del others[rule.name]
                outcome.failures.append(f"A rule that the study does not use is left out of the comparison. {error}")
        for pattern in sets:
            outcome.sets[pattern][at] = trainer.predict(only(calibrated, pattern))
        outcome.thresholds.append(threshold := trainer.threshold() if decide else None)
        outcome.decided[at] = decides(outcome.fused[at], threshold)
    return outcome
