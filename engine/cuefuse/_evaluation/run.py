"""Evaluating a study: one cross-validation, and all that can be read from it."""

from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from platform import python_version
from typing import Any

import numpy as np

from cuefuse._evaluation import cautions, guessed_subjects, quality, ratings, speech_left_out, verdict
from cuefuse._evaluation.amounts import audit_amounts
from cuefuse._evaluation.anonymity import identifies
from cuefuse._evaluation.audit import audit, file_formats, spoken_languages
from cuefuse._evaluation.early_fusion import add_early_fusion
from cuefuse._evaluation.lane_views import lane_view, plugin_sections
from cuefuse._evaluation.outcome import CrossValidation, cross_validate_fusion
from cuefuse._evaluation.permutation import permutation_test
from cuefuse._evaluation.pretrained import citations, pretrained_models
from cuefuse._evaluation.references import add_reference, alone, fused_part
from cuefuse._evaluation.reliance import reliance, with_probes
from cuefuse._evaluation.result import Results
from cuefuse._evaluation.scoring import Figures, Scorer
from cuefuse._execution import Executor
from cuefuse._execution.needs import LIBRARIES
from cuefuse._fusion.outlook import outlook
from cuefuse._fusion.trainer import lane_sets
from cuefuse._model.dataset import Dataset
from cuefuse._registry.spec import Spec
from cuefuse._storage.outputs import plain
from cuefuse._study.labels import mixed
from cuefuse._study.lanes import choose
from cuefuse._study.study import Study
from cuefuse._version import __version__
from cuefuse.errors import CuefuseError

CUES_IN_METRICS = 20
SPLITS = {"subject_disjoint": "split by subject", "ungrouped": "split by recording"}


def evaluate(study: Study, dataset: Dataset, executor: Executor) -> Results:
    """Cross-validate the study, and gather its figures, findings and tables."""
    dataset = with_probes(dataset)
    fused_study, fused = study.without_references(), fused_part(study, dataset)
    names = list(fused.learners)
    rules, sets = (_other_rules(study, dataset), lane_sets(len(names))) if len(names) > 1 else ([], [])
    outcome = _cross_validate(fused, executor, rules=rules, sets=sets)
    metrics, scorer = _findings(fused_study, fused, outcome, executor)
    _add_references(study, dataset, outcome, metrics, scorer, executor)
    metrics |= _rivals(study, names, outcome, scorer, metrics["best_lane"])

    views = {lane.name: lane_view(study, lane, dataset, outcome) for lane in study.lanes}
    metrics["cues"] = {name: view.cues.head(CUES_IN_METRICS).to_dict("records") for name, view in views.items()}
    metrics["reliance"], relied_on = reliance(dataset, metrics["leaking"])
    measured = quality.table(dataset)
    metrics["measured"] = quality.with_worst(metrics["measured"], measured)
    _add_gaps(study, dataset, outcome, metrics)
    sections, failures = plugin_sections(study, views)
    metrics["warnings"] += outcome.failures + failures
    # This may fail without ending the run, and an executor runs nothing more after a failed task.
    add_early_fusion(fused_study, fused, outcome, metrics, scorer, executor)
    metrics |= _provenance(study, dataset)
    return Results(
        plain(metrics), dataset.recording_list, outcome, views, sections, measured=measured, reliance=relied_on
    )


def _add_references(
    study: Study,
    dataset: Dataset,
    outcome: CrossValidation,
    metrics: dict[str, Any],
    scorer: Scorer,
    executor: Executor,
) -> None:
    """Cross-validate each reference lane alone, and add it to the fused study's `outcome` and `metrics`."""
    for lane in study.lanes:
        if lane.config.reference:
            single = alone(study, dataset, lane.name, dataset.learners[lane.name])
            own = _cross_validate(single, executor, decide=False)
            found, _ = _headline(study.having([lane]), single, own)
            found["comparisons"] = _comparisons(study, single, metrics["leaking"], executor)
            found["measured"] = quality.measured(single)
            add_reference(lane, dataset, own, found, outcome, metrics, scorer)


def _rivals(study: Study, names: list[str], outcome: CrossValidation, scorer: Scorer, best: str) -> dict[str, Any]:
    """The figures of every rule and of every combination of the fused lanes, each paired with the `best` lane."""

    def figures(probabilities: np.ndarray) -> Figures:
        return scorer.score(probabilities) | {"minus_best_lane": scorer.difference(probabilities, outcome.lanes[best])}

    rules = {study.rule.name: outcome.fused, **outcome.rules} if len(names) > 1 else {}
    return {
        "rules": {name: figures(probabilities) for name, probabilities in rules.items()},
        "combinations": [{"lanes": [names[i] for i in key]} | figures(p) for key, p in outcome.sets.items()],
        "selection_note": verdict.SELECTION_NOTE,
    }


def _add_gaps(study: Study, dataset: Dataset, outcome: CrossValidation, metrics: dict[str, Any]) -> None:
    """Add to `metrics` what was absent, unmeasured, left out or guessed, with the findings on it."""
    recordings = dataset.recording_list.recordings
    metrics["absent"] = dataset.absences()
    for name, reasons in outcome.out_of_range.items():
        for number, reason in sorted(reasons.items()):
            metrics["absent"][name].append({"id": recordings[number].id, "reason": reason, "failed": False})
    metrics["summary"] += quality.findings(dataset, metrics, anonymous=False)
    metrics["segments"] = speech_left_out.speech_left_out(study.lanes, dataset)
    metrics["summary"] += speech_left_out.findings(metrics["segments"])
    metrics["guessed_subjects"] = guessed_subjects.guessed_subjects(dataset)
    metrics["summary"] += guessed_subjects.findings(metrics["guessed_subjects"])


def _provenance(study: Study, dataset: Dataset) -> dict[str, Any]:
    """What it takes to repeat the evaluation, and to cite it."""
    versions = {"cuefuse": __version__, "python": python_version()} | study.versions()
    return {
        "pretrained": pretrained_models(dataset),
        "citations": citations(study, dataset),
        "config": study.spelt_out(),
        "versions": versions | {name: version(name) for name in LIBRARIES},
    }


def own_figures(study: Study, dataset: Dataset, executor: Executor) -> dict[str, Any]:
    """The figures and findings that a model carries: the evaluation's, without anything that names a person."""
    recording_list = dataset.recording_list
    if obstacle := recording_list.obstacle(study.config.evaluation.group):
        return {
            "summary": [*dataset.column_notes.sentences(), *quality.findings(dataset, {}, anonymous=True)],
            "synthetic": study.config.synthetic,
            "left_out": dataset.column_notes.left_out,
            "warnings": [f"The model was not cross-validated. {obstacle}"],
        }
    metrics, _ = _findings(study, dataset, _cross_validate(dataset, executor), executor)
    metrics["summary"] += quality.findings(dataset, metrics, anonymous=True)
    for name, found in metrics["audit"]["confounds"].items():
        if name in study.columns.inputs or identifies(recording_list.confounds[name], recording_list):
            found["groups"] = {f"group {number}": each for number, each in enumerate(found["groups"].values(), start=1)}
    return plain(metrics)


def _findings(
    study: Study, dataset: Dataset, outcome: CrossValidation, executor: Executor
) -> tuple[dict[str, Any], Scorer]:
    """The `summary` and `warnings`, and all the figures that they rest on."""
    recording_list, config = dataset.recording_list, study.config
    metrics, scorer = _headline(study, dataset, outcome)
    metrics["best_lane"] = best = _best_lane(metrics["modalities"])
    if len(outcome.lanes) > 1:
        rated = outcome.rating, outcome.lane_ratings.get(best)
        metrics["fused"]["minus_best_lane"] = scorer.difference(outcome.fused, outcome.lanes[best], rated)
    absent = {name: ~learner.data.present for name, learner in dataset.learners.items()}
    formats = file_formats(recording_list.recordings, study.columns.inputs)
    languages = spoken_languages(dataset)
    metrics["audit"] = audit(
        outcome, scorer, recording_list.labels, recording_list.confounds, absent, dataset.durations, formats, languages
    )
    metrics["audit"]["amounts"] = audit_amounts(study.lanes, dataset, outcome, scorer, metrics)
    metrics["measured"] = quality.measured(dataset)
    metrics["left_out"] = dataset.column_notes.left_out
    metrics["comparisons"] = _comparisons(study, dataset, metrics["leaking"], executor)
    count = config.evaluation.permutations
    metrics["permutation"] = permutation_test(dataset, outcome, count, executor) if count else None
    metrics["warnings"] += cautions.about_absence(metrics)
    return {"summary": verdict.summary(metrics, config, dataset.column_notes)} | metrics, scorer


def _cross_validate(dataset: Dataset, executor: Executor, **more: Any) -> CrossValidation:
    recording_list = dataset.recording_list
    return cross_validate_fusion(
        dataset.learners,
        recording_list.targets,
        recording_list.splitter,
        recording_list.settings,
        executor,
        done=dataset.fits,
        **more,
    )


def _headline(study: Study, dataset: Dataset, outcome: CrossValidation) -> tuple[dict[str, Any], Scorer]:
    recording_list, config = dataset.recording_list, study.config
    labels, design = recording_list.labels, recording_list.splitter
    shared = [np.isin(labels.people[fold.test], labels.people[fold.train]) for fold in outcome.folds]
    straddling = recording_list.straddlers(outcome.folds)
    scorer = Scorer(labels, config.seed, leaking=bool(straddling))
    metrics: dict[str, Any] = {
        "title": config.title,
        "synthetic": config.synthetic,
        "leaking": bool(straddling),
        "recordings": len(labels.y),
        "subjects": int(labels.people.max()) + 1,
        "classes": dict(zip(labels.classes, np.bincount(labels.y).tolist(), strict=True)),
        "positive": labels.positive,
        "ignored": labels.ignored,
        "design": {
            "description": verdict.design(config.evaluation, len(outcome.folds) // design.repeats),
            "folds": len(outcome.folds) // design.repeats,
            "repeats": design.repeats,
            "unseen": "people" if labels.people_known else f"values of '{labels.person}'",
            "rule": study.rule.name,
            "priors": dict(zip(labels.classes, recording_list.settings.priors.tolist(), strict=True)),
            "calibrated": outcome.calibrated,
            "decides": recording_list.settings.decides,
            "thresholds": outcome.thresholds,
            "outlook": outlook(outcome.outlooks),
            "overlap": {"subjects": len(straddling), "share_of_test": float(np.concatenate(shared).mean())},
        },
        **_scores(scorer, outcome),
        "rating": ratings.overview(recording_list, outcome, scorer),
    }
    metrics["search"] = {
        lane.name: [
            {"settings": settings, "chosen": sum(fold[lane.name] == number for fold in outcome.chosen)}
            for number, (settings, _) in enumerate(lane.candidates)
        ]
        for lane in study.lanes
        if lane.candidates
    }
    metrics["warnings"] = cautions.about_design(config, labels, outcome, scorer, dataset)
    return metrics, scorer


def _scores(scorer: Scorer, outcome: CrossValidation, decisions: bool = True) -> dict[str, Any]:
    return {
        "modalities": {
            name: scorer.score(probabilities, within=True, rated=outcome.lane_ratings.get(name))
            for name, probabilities in outcome.lanes.items()
        },
        "fused": scorer.score(outcome.fused, outcome.decided if decisions else None, within=True, rated=outcome.rating),
    }


def _best_lane(lanes: dict[str, Figures]) -> str:
    """By AUC or a rating's correlation, among the lanes that cover at least half as many recordings as the fullest."""
    most = max(figures["n"] for figures in lanes.values())
    return max(
        lanes, key=lambda name: (2 * lanes[name]["n"] >= most, lanes[name].get("correlation", lanes[name]["auc"]) or 0)
    )


def _other_rules(study: Study, dataset: Dataset) -> list[Spec]:
    """Every installed rule that needs no options, and no inner fits beyond those that are made anyway."""
    rules = []
    for component in study.registry.all("fuser"):
        with suppress(CuefuseError):
            rule = choose(study.registry, "fuser", {"name": component.name}, study.base)
            if rule.name != study.rule.name and (dataset.recording_list.settings.learns or not rule.abilities.learns):
                rules.append(rule)
    return rules


def _comparisons(study: Study, dataset: Dataset, leaking: bool, executor: Executor) -> dict[str, Any]:
    labels, comparisons = dataset.recording_list.labels, {}
    for name, other in dataset.recording_list.comparisons(leaking, study.config.evaluation.compare_ungrouped).items():
        result = _cross_validate(replace(dataset, recording_list=other, fits={}), executor, decide=False)
        leaks = bool(mixed(labels.people, other.splitter.groups).any())
        scores = _scores(Scorer(labels, study.config.seed, leaks), result, decisions=False)
        comparisons[name] = {"title": SPLITS[name] + (" (leaking)" if leaks else ""), "leaking": leaks, **scores}
    return comparisons
