"""Whether the amount of a lane's input, with none of its content, scores as well as the lane or the fusion."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr

from cuefuse._evaluation.audit import binned, held_out_probabilities, percentiles, with_auc
from cuefuse._evaluation.outcome import CrossValidation
from cuefuse._evaluation.scoring import Figures, Scorer
from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.measurement import Measurement
from cuefuse._learning.metrics import ranked_classes
from cuefuse._model.dataset import Dataset
from cuefuse._study.labels import Labels
from cuefuse._study.lanes import Lane

# An AUC from here up asks for an explanation even in a study too small to show that it beats chance.
MIN_NOTABLE_AUC = 0.6
# An amount explains an AUC where it has this share of its lead over chance,
MIN_EXPLAINED_SHARE = 2 / 3
# and differs between classes at this p, corrected for all the study's amounts. So of the studies whose amounts do
# not differ, at most this share get a finding.
MAX_P = 0.02
# To explain the fusion, a lane must have this share of the fused recordings.
MIN_COVERAGE = 0.5


class AmountUnit(NamedTuple):
    """A way to count how much input a recording has.

    Attributes:
        kind: "length", "share", "level" or "bandwidth".
        decimals: Values are rounded to so many, or rounding error could score.
        title: What the report calls it.
    """

    kind: str
    decimals: int
    title: str


# Of the units that order a lane's recordings alike, the first here stands for all.
UNITS = {
    "words": AmountUnit("length", 0, "length in words"),
    "seconds": AmountUnit("length", 2, "length in seconds"),
    "rows": AmountUnit("length", 0, "length in rows"),
    "frames": AmountUnit("length", 0, "length in frames"),
    "tracked": AmountUnit("share", 3, "share of tracked frames or rows"),
    "filled": AmountUnit("share", 3, "share of filled cells or joints"),
    "categories": AmountUnit("share", 3, "number of filled categories per row"),
    "level": AmountUnit("level", 1, "level in dB"),
    "bandwidth": AmountUnit("bandwidth", 2, "bandwidth in kHz"),
}


class Amount(NamedTuple):
    """How much input each recording of a lane has, in one unit.

    Attributes:
        unit: A key of `UNITS`.
        input: The input's name in a lane with several, and otherwise None.
        relative: Whether the values are differences from the person's own mean.
        values: Shape (recordings,), NaN without the lane.
    """

    unit: str
    input: str | None
    relative: bool
    values: np.ndarray


def audit_amounts(
    lanes: Sequence[Lane], dataset: Dataset, outcome: CrossValidation, scorer: Scorer, figures: dict[str, Any]
) -> dict[str, list[dict[str, Any]]]:
    """Score each amount that varies, alone, on the study's folds and the recordings that have its lane.

    Args:
        lanes: The study's lanes.
        dataset: What was measured of them.
        outcome: The cross-validation whose folds are used.
        scorer: Gives figures and their intervals.
        figures: The study's `modalities` and `fused` figures, which the amounts are set against.

    Returns:
        Per lane, an entry per amount, as in `audit.amounts` of `metrics.json`.
    """
    labels = dataset.recording_list.labels
    amounts = {lane.name: _amounts(lane, dataset) for lane in lanes}
    count = sum(map(len, amounts.values()))
    audited: dict[str, list[dict[str, Any]]] = {name: [] for name in amounts}
    for name, own in amounts.items():
        for amount in own:
            entry: dict[str, Any] = {"unit": amount.unit, "input": amount.input, "relative": amount.relative}
            entry |= compare_classes(amount.values, labels, count)
            entry |= _scores(amount.values, name, outcome, scorer, labels)
            entry["explains"] = _explained(entry, figures["modalities"][name], figures["fused"])
            audited[name].append(entry)
    return audited


def _amounts(lane: Lane, dataset: Dataset) -> list[Amount]:
    """A lane's amounts that vary, without any that only repeats another, as rows do seconds at a steady rate."""
    present = dataset.learners[lane.name].data.present
    people = dataset.recording_list.labels.people
    inputs = list(dict.fromkeys(extractor.input for extractor in lane.extractors))
    found = []
    for name in inputs:
        counted = [_counted(jobs, name) for jobs in dataset.jobs[lane.name][0]]
        for unit, about in UNITS.items():
            values = np.array([each.get(unit, np.nan) for each in counted]).round(about.decimals)
            found.append(Amount(unit, name if len(inputs) > 1 else None, False, np.where(present, values, np.nan)))
    if lane.config.baseline:
        # Such a lane sees how a recording differs from the person's others, however much people differ.
        found += [each._replace(relative=True, values=_centred(each.values, people)) for each in found]
    distinct: dict[bytes, Amount] = {}
    for amount in found:
        if len(np.unique(amount.values[np.isfinite(amount.values)])) > 1:
            distinct.setdefault(binned(amount.values).tobytes(), amount)
    return list(distinct.values())


def _counted(jobs: Sequence[ExtractionJob], input_name: str) -> dict[str, float]:
    """One recording's amounts of one input: the least, where extractors disagree."""
    least: dict[str, float] = {}
    for job in jobs:
        if job.extractor.input == input_name and isinstance(job.result, Measurement):
            for unit, value in job.result.amounts.items():
                least[unit] = min(value, least.get(unit, value))
    return least


def _centred(values: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Each value minus the mean of its person's values."""
    known = np.isfinite(values)
    means = np.bincount(people, np.where(known, values, 0)) / np.maximum(np.bincount(people, known), 1)
    return (values - means[people]).round(6)


def compare_classes(values: np.ndarray, labels: Labels, amounts: int) -> dict[str, Any]:
    """Each class's mean and deviation, and whether the classes differ in either.

    The ranks are tested, and their distances from the middle. `p` is Bonferroni's over both, the classes and `amounts`.
    """
    known = np.isfinite(values)
    values, y, units = values[known], labels.y[known], labels.units[known]
    ranks = percentiles(values)
    tested = ranked_classes(len(labels.classes))
    p = {
        aspect: min(_p_value(scores, y == number, units) for number in tested)
        for aspect, scores in {"mean": ranks, "deviation": np.abs(ranks - 0.5)}.items()
    }
    tests = amounts * len(p) * len(tested)
    return {
        "classes": {
            labels.classes[number]: {"mean": values[y == number].mean(), "deviation": values[y == number].std()}
            for number in np.unique(y)
        },
        "differs_in": next((aspect for aspect in p if p[aspect] * tests <= MAX_P), None),
        "p": min(min(p.values()) * tests, 1.0),
    }


def _p_value(scores: np.ndarray, in_class: np.ndarray, units: np.ndarray) -> float:
    """A t test of the covariance of scores and class, in which each subject's recordings count as one term."""
    _, subjects, sizes = np.unique(units, return_inverse=True, return_counts=True)
    # Unweighted, a few subjects with very many recordings would leave the test the power of just those few.
    weights = 1 / np.sqrt(sizes[subjects])
    score_deviations, class_deviations = (each - np.average(each, weights=weights) for each in (scores, in_class))
    terms = np.bincount(subjects, weights * score_deviations * class_deviations)
    if len(terms) < 2 or np.isclose(terms.mean(), 0):
        return 1.0
    error, freedom = terms.std(ddof=1) * np.sqrt(len(terms)), len(terms) - 1.0
    members = np.bincount(subjects, in_class)
    with_both = np.count_nonzero((members > 0) & (members < sizes))
    if with_both > max(len(terms) / 2, 2):
        # Here a subject with more recordings has a larger term, which is no disagreement between subjects. So the
        # error is the cluster-robust one of a regression, corrected for leverage.
        spreads = np.bincount(subjects, weights * np.square(class_deviations))
        leverages = spreads / spreads.sum()
        error = np.sqrt(np.sum(np.square(terms - leverages * terms.sum()) / (1 - leverages)))
        freedom = 1 / float(leverages @ leverages) - 1
    with np.errstate(divide="ignore"):
        return float(2 * stdtr(freedom, -abs(terms.sum()) / error))


def _scores(
    values: np.ndarray, lane: str, outcome: CrossValidation, scorer: Scorer, labels: Labels
) -> dict[str, Figures]:
    """The figures of an amount alone, and how far the lane and the fusion are above them."""
    known = np.isfinite(values)
    probabilities, ranks = held_out_probabilities(outcome, labels, binned(values), ordered=True, known=known)

    def lead(other: np.ndarray) -> Figures:
        return with_auc(scorer.difference(other, probabilities), scorer.difference(other, ranks))

    return {
        "alone": with_auc(scorer.score(probabilities), scorer.score(ranks)),
        "lane_minus_alone": lead(outcome.lanes[lane]),
        "fused_minus_alone": lead(outcome.fused),
    }


def _explained(entry: dict[str, Any], lane: Figures, fused: Figures) -> list[str]:
    """Which of "lane" and "fused" have a figure that the amount explains."""
    alone = entry["alone"]
    if not entry["differs_in"] or alone["auc"] is None:
        return []
    rivals = {"lane": lane}
    # A level or a bandwidth reaches the fusion only through its own lane. Other lanes may well share a length.
    if UNITS[entry["unit"]].kind in ("length", "share") and alone["n"] >= MIN_COVERAGE * fused["n"]:
        rivals["fused"] = fused
    return [
        name
        for name, figures in rivals.items()
        if _notable(figures) and alone["auc"] - 0.5 >= MIN_EXPLAINED_SHARE * (figures["auc"] - 0.5)
    ]


def _notable(figures: Figures) -> bool:
    """Whether an AUC is high enough, or surely enough above chance, to need an explanation."""
    interval = figures["intervals"]["auc"]
    return figures["auc"] is not None and (figures["auc"] >= MIN_NOTABLE_AUC or bool(interval and interval[0] > 0.5))
