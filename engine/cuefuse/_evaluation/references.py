"""Reference lanes, which are evaluated on the study's folds and shown, but never fused."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cuefuse._evaluation import verdict
from cuefuse._evaluation.outcome import CrossValidation
from cuefuse._evaluation.scoring import Figures, Scorer
from cuefuse._extraction.leaks import reference_leaks
from cuefuse._learning.held_out import Learner
from cuefuse._model.dataset import Dataset
from cuefuse._study.lanes import Lane, choose
from cuefuse._study.study import Study
from cuefuse.hooks import DEFAULT_RULE


def fused_part(study: Study, dataset: Dataset) -> Dataset:
    """The dataset without the study's reference lanes."""
    names = [lane.name for lane in study.fused_lanes]
    return dataset if len(names) == len(study.lanes) else dataset.with_lanes(names)


def alone(study: Study, dataset: Dataset, name: str, learner: Learner) -> Dataset:
    """The dataset with one learner, whose probabilities get the study's priors and need no calibration."""
    rule = choose(study.registry, "fuser", {"name": DEFAULT_RULE}, study.base)
    settings = replace(dataset.recording_list.settings, lanes=(name,), rule=rule, calibrate=False)
    return replace(dataset, recording_list=replace(dataset.recording_list, settings=settings), learners={name: learner})


def add_reference(
    lane: Lane,
    dataset: Dataset,
    own: CrossValidation,
    found: Mapping[str, Any],
    outcome: CrossValidation,
    metrics: dict[str, Any],
    scorer: Scorer,
) -> None:
    """Add a reference lane to the fused study's `outcome` and `metrics`, after the lanes that are there.

    Args:
        lane: The reference lane.
        dataset: Has what was measured of it.
        own: Its cross-validation, `alone`.
        found: The `modalities`, `search`, `measured` and `comparisons` of that.
        outcome, metrics, scorer: Those of the fused study.
    """
    name = lane.name
    outcome.lanes |= own.lanes
    outcome.lane_ratings |= own.lane_ratings
    outcome.out_of_range |= own.out_of_range
    for chosen, its_own in zip(outcome.chosen, own.chosen, strict=True):
        chosen |= its_own
    lead = scorer.difference(outcome.fused, own.lanes[name], (outcome.rating, own.lane_ratings.get(name)))
    figures = found["modalities"][name] | {"reference": True, "fused_minus_lane": lead}
    metrics["modalities"][name] = figures
    metrics["search"] |= found["search"]
    metrics["measured"] |= found["measured"]
    for split, other in found["comparisons"].items():
        metrics["comparisons"][split]["modalities"][name] = other["modalities"][name] | {"reference": True}
    metrics["summary"].append(_finding(name, figures))
    labels = dataset.recording_list.labels
    metrics["warnings"] += reference_leaks(lane, dataset.jobs[name][0], dataset.learners[name].data, labels)


def _finding(name: str, figures: Figures) -> str:
    told = verdict.compared(figures, figures["fused_minus_lane"])
    if not told:
        return f"The reference lane {name} has too few recordings to be set against the result."
    verb, own, difference = told
    # Cross-validating a lane without signal often gives less than chance, and to beat that shows nothing.
    at_chance = figures["correlation"] <= 0 if "correlation" in figures else figures["auc"] <= 0.5
    if at_chance:
        return f"The reference lane {name} ({own}), which is not fused, does no better than chance."
    return f"The result {verb} the reference lane {name} ({own}), which is not fused: the difference is {difference}."
