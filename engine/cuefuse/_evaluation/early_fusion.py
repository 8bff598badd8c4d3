"""The comparison of the study's late fusion with early fusion, on the same folds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cuefuse._evaluation.outcome import CrossValidation, cross_validate_fusion
from cuefuse._evaluation.references import alone
from cuefuse._evaluation.scoring import Scorer
from cuefuse._evaluation.verdict import compared
from cuefuse._execution import Executor
from cuefuse._extraction.lane_data import Counts, LaneData
from cuefuse._fusion.absence import is_uneven
from cuefuse._fusion.early import EarlyFusion, Source, by_recording
from cuefuse._learning.held_out import Learner
from cuefuse._model.dataset import Dataset
from cuefuse._registry.registry import describe
from cuefuse._registry.spec import Spec
from cuefuse._study.study import Study
from cuefuse.errors import CuefuseError, listing

TITLE = "early fusion"


@dataclass(frozen=True)
class _Joined(Learner):
    """The learner of `EarlyFusion`. Workers get the lanes' data once, and its classifier says where fits run."""

    @property
    def datasets(self) -> list[LaneData]:
        return [self.data, *(data for lane in self.spec.options["lanes"].values() for data in lane.candidates)]

    @property
    def heavy(self) -> bool:
        return bool(self.spec.options["classifier"].heavy)


def add_early_fusion(
    study: Study,
    dataset: Dataset,
    outcome: CrossValidation,
    metrics: dict[str, Any],
    scorer: Scorer,
    executor: Executor,
) -> None:
    """Add `comparisons.early_fusion` and its finding to `metrics`, or a warning if it fails.

    An executor runs nothing more after a failed task, so this must be the last use of it.

    Args:
        study, dataset: Without reference lanes.
        outcome: Their cross-validation.
    """
    if len(dataset.learners) < 2 or study.config.evaluation.early_fusion is False:
        return
    try:
        comparison = _compare(study, dataset, outcome, metrics, scorer, executor)
    except Exception as error:  # Running out of memory, say, must not cost the evaluation.
        reason = str(error) if isinstance(error, CuefuseError) else describe(error)
        metrics["warnings"].append(f"Early fusion is left out of the comparison. {reason}")
        return
    metrics["comparisons"]["early_fusion"] = comparison
    metrics["summary"] += _findings(comparison)


def _compare(
    study: Study, dataset: Dataset, late: CrossValidation, metrics: dict[str, Any], scorer: Scorer, executor: Executor
) -> dict[str, Any]:
    classifier = study.early_classifier()
    learner = _learner(classifier, dataset, late)
    recording_list = alone(study, dataset, TITLE, learner).recording_list
    targets, splitter, settings = recording_list.targets, recording_list.splitter, recording_list.settings
    early = cross_validate_fusion({TITLE: learner}, targets, splitter, settings, executor, decide=False)
    y, trained = targets.y, splitter.trainable
    return {
        "title": TITLE + (" (leaking)" if metrics["leaking"] else ""),
        "leaking": metrics["leaking"],
        "classifier": classifier.name,
        "lanes": list(dataset.learners),
        "uneven": [name for name, own in dataset.learners.items() if is_uneven(own.data.present[trained], y[trained])],
        "modalities": dict(metrics["modalities"]),
        "fused": scorer.score(early.fused, within=True, rated=early.rating),
        "minus_late_fusion": scorer.difference(early.fused, late.fused, (early.rating, late.rating)),
    }


def _learner(classifier: Spec, dataset: Dataset, late: CrossValidation) -> Learner:
    """A lane whose only feature is the recording's number, present wherever some lane gives evidence."""
    count = len(dataset.recording_list.recordings)
    lanes, usable = {}, np.zeros(count, dtype=bool)
    for name, learner in dataset.learners.items():
        # Candidates that differ only in their classifier share their data.
        distinct = {id(data): data for data in learner.datasets}
        summaries = {key: by_recording(data) for key, data in distinct.items()}
        strange = list(late.out_of_range.get(name, ()))
        lanes[name] = Source([summaries[id(data)] for data in learner.datasets], {}, strange)
        for data in summaries.values():
            usable |= data.present & ~np.isin(np.arange(count), strange)
    for name, lane in lanes.items():
        by_fold = zip(late.folds, late.chosen, strict=True)
        chosen = {fold.train[usable[fold.train]].tobytes(): choices[name] for fold, choices in by_fold}
        lanes[name] = replace(lane, chosen=chosen)
    numbers = np.flatnonzero(usable)
    data = LaneData(count, {TITLE: (("number",), ())}, numbers, numbers[:, None].astype(float), Counts.of([]), None, {})
    options = {"classifier": classifier, "lanes": lanes, "targets": dataset.recording_list.targets}
    return _Joined(Spec(classifier.component, EarlyFusion, options), data)


def _findings(comparison: dict[str, Any]) -> list[str]:
    told = compared(comparison["fused"], comparison["minus_late_fusion"])
    if not told:
        return []
    verb, own, difference = told
    sentence = (
        f"Early fusion, one {comparison['classifier']} classifier on all the lanes' summaries ({own}), {verb} the "
        f"study's late fusion: the difference is {difference}."
    )
    if comparison["uneven"]:
        sentence += f" So that absence is no evidence, it learnt {listing(comparison['uneven'])} from fewer recordings."
    return [sentence]
