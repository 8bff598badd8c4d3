"""Evaluating a study: one cross-validation, and all that can be read from it."""

from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from platform import python_version
from typing import Any

import numpy as np

import cuefuse
from cuefuse.errors import CuefuseError
from cuefuse.evaluation import cautions, verdict
from cuefuse.evaluation.amounts import audit_amounts
from cuefuse.evaluation.anonymity import identifies
from cuefuse.evaluation.audit import audit, file_formats
from cuefuse.evaluation.lane_views import lane_view, plugin_sections
from cuefuse.evaluation.outcome import Outcome, cross_validate
from cuefuse.evaluation.permutation import permutation_test
from cuefuse.evaluation.result import Evaluation
from cuefuse.evaluation.scoring import Figures, Scorer
from cuefuse.execution import Executor
from cuefuse.execution.needs import LIBRARIES
from cuefuse.fusion.trainer import lane_sets
from cuefuse.plugins.spec import Spec
from cuefuse.storage.outputs import plain
from cuefuse.study.corpus import Corpus
from cuefuse.study.labels import mixed
from cuefuse.study.lanes import choose
from cuefuse.study.study import Study

CUES_IN_METRICS = 20
SPLITS = {"subject_disjoint": "split by subject", "ungrouped": "split by recording"}


def evaluate(study: Study, corpus: Corpus, executor: Executor) -> Evaluation:
    roster, names = corpus.roster, list(corpus.learners)
    several = len(names) > 1
    rules, sets = (_other_rules(study, corpus), lane_sets(len(names))) if several else ([], [])
    outcome = _cross_validate(corpus, executor, rules=rules, sets=sets)
    metrics, scorer = _findings(study, corpus, outcome, executor)
    best = metrics["best_lane"]

    def rival(chances: np.ndarray) -> Figures:
        return scorer.score(chances) | {"minus_best_lane": scorer.difference(chances, outcome.lanes[best])}

    tried = {study.rule.name: outcome.fused, **outcome.rules} if several else {}
    metrics["rules"] = {name: rival(chances) for name, chances in tried.items()}
    metrics["combinations"] = [{"lanes": [names[i] for i in key]} | rival(p) for key, p in outcome.sets.items()]
    metrics["selection_note"] = verdict.SELECTION_NOTE
    views = {lane.name: lane_view(study, lane, corpus, outcome) for lane in study.lanes}
    metrics["cues"] = {name: view.cues.head(CUES_IN_METRICS).to_dict("records") for name, view in views.items()}
    metrics["absent"] = corpus.absences()
    for name, reasons in outcome.out_of_range.items():
        for number, reason in sorted(reasons.items()):
            metrics["absent"][name].append({"id": roster.recordings[number].id, "reason": reason, "failed": False})
    sections, failures = plugin_sections(study, views)
    metrics["warnings"] += outcome.failures + failures
    metrics["config"] = study.spelt_out()
    metrics["versions"] = {"cuefuse": cuefuse.__version__, "python": python_version()} | study.versions()
    metrics["versions"] |= {name: version(name) for name in LIBRARIES}
    return Evaluation(plain(metrics), roster, outcome, views, sections)


def own_figures(study: Study, corpus: Corpus, executor: Executor) -> dict[str, Any]:
    """The figures and findings that a model carries: the evaluation's, without anything that names a person."""
    roster = corpus.roster
    if obstacle := roster.obstacle(study.config.evaluation.group):
        return {
            "summary": verdict.left_out(corpus.left_out),
            "synthetic": study.config.synthetic,
            "left_out": corpus.left_out,
            "warnings": [f"The model was not cross-validated. {obstacle}"],
        }
    metrics, _ = _findings(study, corpus, _cross_validate(corpus, executor), executor)
    for name, found in metrics["audit"]["confounds"].items():
        if name in study.columns.inputs or identifies(roster.confounds[name], roster):
            found["groups"] = {f"group {number}": each for number, each in enumerate(found["groups"].values(), start=1)}
    return plain(metrics)


def _findings(study: Study, corpus: Corpus, outcome: Outcome, executor: Executor) -> tuple[dict[str, Any], Scorer]:
    """The `summary` and `warnings`, and all the figures that they rest on."""
    roster, config = corpus.roster, study.config
    metrics, scorer = _headline(study, corpus, outcome)
    metrics["best_lane"] = best = _best_lane(metrics["modalities"])
    if len(outcome.lanes) > 1:
        metrics["fused"]["minus_best_lane"] = scorer.difference(outcome.fused, outcome.lanes[best])
    absent = {name: ~learner.data.present for name, learner in corpus.learners.items()}
    formats = file_formats(roster.recordings, study.columns.inputs)
    metrics["audit"] = audit(outcome, scorer, roster.labels, roster.confounds, absent, corpus.durations, formats)
    metrics["audit"]["amounts"] = audit_amounts(study.lanes, corpus, outcome, scorer, metrics)
    metrics["left_out"] = corpus.left_out
    metrics["comparisons"] = _comparisons(study, corpus, metrics["leaking"], executor)
    count = config.evaluation.permutations
    metrics["permutation"] = permutation_test(corpus, outcome, count, executor) if count else None
    metrics["warnings"] += cautions.about_absence(metrics)
    return {"summary": verdict.summary(metrics, config)} | metrics, scorer


def _cross_validate(corpus: Corpus, executor: Executor, **more: Any) -> Outcome:
    roster = corpus.roster
    return cross_validate(
        corpus.learners, roster.targets, roster.design, roster.settings, executor, done=corpus.fits, **more
    )


def _headline(study: Study, corpus: Corpus, outcome: Outcome) -> tuple[dict[str, Any], Scorer]:
    roster, config = corpus.roster, study.config
    labels, design = roster.labels, roster.design
    shared = [np.isin(labels.people[fold.test], labels.people[fold.train]) for fold in outcome.folds]
    straddling = roster.straddlers(outcome.folds)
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
            "priors": dict(zip(labels.classes, roster.settings.priors.tolist(), strict=True)),
            "calibrated": outcome.calibrated,
            "decides": roster.settings.decides,
            "thresholds": outcome.thresholds,
            "overlap": {"subjects": len(straddling), "share_of_test": float(np.concatenate(shared).mean())},
        },
        **_scores(scorer, outcome),
    }
    metrics["search"] = {
        lane.name: [
            {"settings": settings, "chosen": sum(fold[lane.name] == number for fold in outcome.chosen)}
            for number, (settings, _) in enumerate(lane.candidates)
        ]
        for lane in study.lanes
        if lane.candidates
    }
    metrics["warnings"] = cautions.about_design(config, labels, outcome, scorer, corpus)
    return metrics, scorer


def _scores(scorer: Scorer, outcome: Outcome, decisions: bool = True) -> dict[str, Any]:
    return {
        "modalities": {name: scorer.score(chances, within=True) for name, chances in outcome.lanes.items()},
        "fused": scorer.score(outcome.fused, outcome.decided if decisions else None, within=True),
    }


def _best_lane(lanes: dict[str, Figures]) -> str:
    """By AUC, among the lanes that cover at least half as many recordings as the fullest."""
    most = max(figures["n"] for figures in lanes.values())
    return max(lanes, key=lambda name: (2 * lanes[name]["n"] >= most, lanes[name]["auc"] or 0))


def _other_rules(study: Study, corpus: Corpus) -> list[Spec]:
    """Every installed rule that needs no options, and no inner fits beyond those that are made anyway."""
    rules = []
    for component in study.registry.all("fuser"):
        with suppress(CuefuseError):
            rule = choose(study.registry, "fuser", {"name": component.name}, study.base)
            if rule.name != study.rule.name and (corpus.roster.settings.learns or not hasattr(rule.cls, "fit")):
                rules.append(rule)
    return rules


def _comparisons(study: Study, corpus: Corpus, leaking: bool, executor: Executor) -> dict[str, Any]:
    labels, comparisons = corpus.roster.labels, {}
    for name, other in corpus.roster.comparisons(leaking, study.config.evaluation.compare_ungrouped).items():
        result = _cross_validate(replace(corpus, roster=other, fits={}), executor, decide=False)
        leaks = bool(mixed(labels.people, other.design.groups).any())
        scores = _scores(Scorer(labels, study.config.seed, leaks), result, decisions=False)
        comparisons[name] = {"title": SPLITS[name] + (" (leaking)" if leaks else ""), "leaking": leaks, **scores}
    return comparisons
