"""Cross-validation: every probability that an evaluation's figures are taken from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cuefuse.errors import CuefuseError
from cuefuse.execution import Executor
from cuefuse.fusion.decision import decides
from cuefuse.fusion.model import Pattern, only
from cuefuse.fusion.trainer import Settings, Trainer
from cuefuse.learning.design import Design
from cuefuse.learning.folds import Fold
from cuefuse.learning.held_out import Learner, hold_out
from cuefuse.learning.lane_model import Targets
from cuefuse.plugins.spec import Spec


@dataclass
class Outcome:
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
    sets: dict[Pattern, np.ndarray]
    thresholds: list[float | None] = field(default_factory=list)
    unlearnt: int = 0
    failures: list[str] = field(default_factory=list)
    chosen: list[dict[str, int]] = field(default_factory=list)
    calibrated: bool = False
    silent: Counter[str] = field(default_factory=Counter)
    out_of_range: dict[str, dict[int, str]] = field(default_factory=dict)


def cross_validate(
    learners: Mapping[str, Learner],
    targets: Targets,
    design: Design,
    settings: Settings,
    executor: Executor,
    *,
    done: dict[Any, Any] | None = None,
    rules: Sequence[Spec] = (),
    sets: Sequence[Pattern] = (),
    decide: bool = True,
) -> Outcome:
    folds = design.folds(targets.y, settings.learns)
    present = [learner.data.present for learner in learners.values()]
    by_fold = [settings.for_training(present, targets.y, fold.train) for fold in folds]
    if not settings.learns and any(own.learns for own in by_fold):
        folds = design.folds(targets.y, inner=True)
    shape = design.repeats, len(targets.y)

    def blank() -> np.ndarray:
        return np.full((*shape, len(targets.classes)), np.nan)

    lanes, others = {name: blank() for name in learners}, {rule.name: blank() for rule in rules}
    outcome = Outcome(
        folds, np.full(shape, -1), lanes, blank(), np.zeros(shape, bool), others, {s: blank() for s in sets}
    )
    for held, own in zip(hold_out(learners, targets, folds, design.seed, executor, done), by_fold, strict=True):
        fold, at = held.fold, (held.fold.repeat, held.fold.test)
        trainer = Trainer(own, held.inner, targets.y[fold.train], targets.groups[fold.train])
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
