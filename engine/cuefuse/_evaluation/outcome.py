"""Cross-validation: every probability that an evaluation's figures are taken from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cuefuse._execution import Executor
from cuefuse._fusion.decision import decides
from cuefuse._fusion.model import LaneSet, only
from cuefuse._fusion.outlook import FoldOutlook, fold_outlook
from cuefuse._fusion.rater import Rater
from cuefuse._fusion.trainer import FusionSettings, FusionTrainer
from cuefuse._learning.folds import Fold
from cuefuse._learning.held_out import HeldOut, Learner, cross_validate
from cuefuse._learning.lane_model import Targets
from cuefuse._learning.metrics import Rated
from cuefuse._learning.rating import RatingTargets, Scale, binned_on
from cuefuse._learning.splitter import Splitter
from cuefuse._registry.spec import Spec
from cuefuse.errors import CuefuseError


@dataclass
class CrossValidation:
    """All held-out predictions of a study.

    Each array of probabilities has the shape (repeats, recordings, classes), with NaN where nothing was predicted.

    Attributes:
        folds: The folds of all repeats.
        fold: The fold in which each recording was tested, or -1. Shape (repeats, recordings).
        lanes: By lane, the classifier's own probabilities.
        fused: The probabilities of the study's fusion.
        decided: Whether a decision was made, shape (repeats, recordings).
        rules: By name, the probabilities that other fusion rules gave.
        sets: The probabilities that the study's rule gave from only some lanes.
        thresholds: Per fold, the probability from which a decision was made, or None if none was.
        outlooks: Per fold, what other values of `min_accuracy` would decide.
        unlearnt: The number of folds in which the fusion had nothing to learn from.
        failures: A warning for each of the other rules that failed.
        chosen: Per fold, the number of the candidate that each lane's search chose.
        calibrated: Whether any fold was calibrated, as asked or because a lane is uneven: absent more in some classes.
        silent: For each uneven lane that showed no signal, the number of folds in which it counted for nothing.
        out_of_range: By lane and recording, why a lane that was measured gave no evidence in some fold.
        rating, lane_ratings: For a rating, those predicted from the fused lanes, and by lane from each alone.
        scales: For a rating, each fold's bins.
    """

    folds: list[Fold]
    fold: np.ndarray
    lanes: dict[str, np.ndarray]
    fused: np.ndarray
    decided: np.ndarray
    rules: dict[str, np.ndarray]
    sets: dict[LaneSet, np.ndarray]
    thresholds: list[float | None] = field(default_factory=list)
    outlooks: list[FoldOutlook | None] = field(default_factory=list)
    unlearnt: int = 0
    failures: list[str] = field(default_factory=list)
    chosen: list[dict[str, int]] = field(default_factory=list)
    calibrated: bool = False
    silent: Counter[str] = field(default_factory=Counter)
    out_of_range: dict[str, dict[int, str]] = field(default_factory=dict)
    rating: Rated | None = None
    lane_ratings: dict[str, Rated] = field(default_factory=dict)
    scales: list[Scale] = field(default_factory=list)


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
    """Fit the lanes and their fusion in every fold, and predict the fold's test recordings.

    Args:
        learners: By lane, its data and classifier.
        targets: Each recording's class and group.
        splitter: Makes the outer folds, and the inner ones from which the fusion learns.
        settings: The study's rule, priors and decision.
        executor: Runs the fits.
        done: Fits that were made already, to be reused. New ones are added to it.
        rules: Other fusion rules to try on the same predictions.
        sets: Subsets of the lanes to fuse as well.
        decide: Whether to learn a threshold and make decisions.
    """

    def classes_of(train: np.ndarray) -> np.ndarray:
        return binned_on(targets, train).y

    inner = settings.learns or isinstance(targets, RatingTargets)
    folds = splitter.folds(targets.y, inner, classes_of)
    present = [learner.data.present for learner in learners.values()]
    by_fold = [settings.for_training(present, classes_of(fold.train), fold.train) for fold in folds]
    if not inner and any(own.learns for own in by_fold):
        folds = splitter.folds(targets.y, inner=True)
    shape = splitter.repeats, len(targets.y)

    def blank() -> np.ndarray:
        return np.full((*shape, len(targets.classes)), np.nan)

    outcome = CrossValidation(
        folds=folds,
        fold=np.full(shape, -1),
        lanes={name: blank() for name in learners},
        fused=blank(),
        decided=np.zeros(shape, bool),
        rules={rule.name: blank() for rule in rules},
        sets={pattern: blank() for pattern in sets},
    )
    held_out = cross_validate(learners, targets, folds, splitter.seed, executor, done)
    if isinstance(targets, RatingTargets):
        _add_ratings(outcome, held_out, targets, settings.lanes)
    for held, own in zip(held_out, by_fold, strict=True):
        fold = held.fold
        at = (fold.repeat, fold.test)
        trainer = FusionTrainer(own, held.inner, classes_of(fold.train)[fold.train], targets.groups[fold.train])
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
            outcome.lanes[name][at] = held.outer[:, number]
        for rule in rules:
            try:
                if rule.name in outcome.rules:
                    outcome.rules[rule.name][at] = trainer.predict(calibrated, rule)
            except CuefuseError as error:
                del outcome.rules[rule.name]
                outcome.failures.append(f"A rule that the study does not use is left out of the comparison. {error}")
        for pattern in sets:
            outcome.sets[pattern][at] = trainer.predict(only(calibrated, pattern))
        threshold = trainer.threshold() if decide else None
        outcome.thresholds.append(threshold)
        outcome.outlooks.append(fold_outlook(trainer.trial, outcome.fused[at]) if decide else None)
        outcome.decided[at] = decides(outcome.fused[at], threshold)
    return outcome


def _add_ratings(
    outcome: CrossValidation, held_out: Sequence[HeldOut], targets: RatingTargets, fused: Sequence[str]
) -> None:
    """Learn in each fold how the lanes' probabilities become ratings, and rate its test recordings."""
    guess = np.full(outcome.fold.shape, np.nan)
    outcome.rating = Rated(guess.copy(), guess)
    outcome.lane_ratings = {name: Rated(guess.copy(), guess) for name in outcome.lanes}
    names = list(outcome.lanes)
    for held in held_out:
        at = (held.fold.repeat, held.fold.test)
        rater = Rater.fit(held.inner, targets, held.fold.train)
        outcome.scales.append(rater.scale)
        guess[at] = rater.scale.mean
        outcome.rating.ratings[at] = rater.predict(held.outer, tuple(map(names.index, fused)))
        for number, name in enumerate(names):
            outcome.lane_ratings[name].ratings[at] = rater.predict(held.outer, (number,))
