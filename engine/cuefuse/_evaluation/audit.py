"""What can be scored without looking at behaviour: confounds, absent lanes, duration, file format and language."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import chdtrc

from cuefuse._evaluation.outcome import CrossValidation
from cuefuse._evaluation.scoring import Figures, Scorer
from cuefuse._extraction.measurement import Measurement
from cuefuse._model.dataset import Dataset
from cuefuse._study.labels import Labels
from cuefuse._study.recording import Recording
from cuefuse._study.spelling import one_spelling

# A column of numbers with more values than this is a quantity rather than a set of categories.
MAX_CATEGORIES = 8
# A quantity is cut into this many equal shares, and neighbouring shares are blended with this deviation.
BINS, BLEND = 20, 2.5
# The commonest values of a confound, within each of which the fusion is scored.
MAX_GROUPS_SHOWN = 12
# Absence is flagged where its rate differs between classes by this much, at this significance by recording.
# That is lenient on purpose: the flag asks the user to look.
ABSENCE_GAP, ABSENCE_SIGNIFICANCE = 0.05, 0.1


def audit(
    outcome: CrossValidation,
    scorer: Scorer,
    labels: Labels,
    confounds: Mapping[str, Sequence[str]],
    absent: Mapping[str, np.ndarray],
    durations: np.ndarray,
    formats: Sequence[str],
    languages: Sequence[str],
) -> dict[str, Any]:
    """Score what is not behaviour, each thing alone on the study's folds, and set the fusion against it.

    Args:
        outcome: The study's cross-validation.
        scorer: Gives figures and their intervals.
        labels: Each recording's class and subject.
        confounds: By column, its text for each recording.
        absent: By lane, a mask of the recordings without it.
        durations: Seconds, shape (recordings,), NaN where unknown.
        formats: As `file_formats` gives them.
        languages: As `spoken_languages` gives them.

    Returns:
        `audit` of `metrics.json`, without its `amounts`. An entry is None where the thing does not vary.
    """

    def examine(codes: np.ndarray, ordered: bool) -> Figures:
        probabilities, ranks = held_out_probabilities(outcome, labels, codes, ordered)
        gain = scorer.difference(outcome.fused, probabilities)
        gain_on_ranks = scorer.difference(outcome.fused, ranks)
        return {
            "alone": with_auc(scorer.score(probabilities), scorer.score(ranks)),
            "fused_minus_alone": with_auc(gain, gain_on_ranks),
        }

    def within(groups: Mapping[str, np.ndarray]) -> dict[str, Figures]:
        return {name: scorer.score(np.where(rows[:, None], outcome.fused, np.nan)) for name, rows in groups.items()}

    def numbers(values: np.ndarray) -> Figures:
        return examine(binned(values), ordered=True) | {"groups": within(_halves(values))}

    def column(cells: Sequence[str]) -> Figures:
        values = quantity(cells)
        if values is not None:
            return numbers(values)
        names, codes = np.unique(one_spelling(cells), return_inverse=True)
        common = np.sort(np.argsort(-np.bincount(codes), kind="stable")[:MAX_GROUPS_SHOWN])
        groups = {str(names[code]) or "(empty)": codes == code for code in common}
        return examine(codes, ordered=False) | {"groups": within(groups)}

    kinds, pattern = np.unique(np.column_stack(list(absent.values())), axis=0, return_inverse=True)
    timed = len(np.unique(durations[~np.isnan(durations)].round(2))) > 1
    return {
        "confounds": {name: column(cells) for name, cells in confounds.items()},
        "file_format": column(formats) if any(formats) else None,
        "language": column(languages) if len(set(languages) - {""}) > 1 else None,
        "absence": examine(pattern, ordered=False) if len(kinds) > 1 else None,
        "absence_by_lane": {lane: absence_by_class(rows, labels) for lane, rows in absent.items() if rows.any()},
        "duration": numbers(durations) if timed else None,
    }


def file_formats(recordings: Sequence[Recording], inputs: Sequence[str]) -> list[str]:
    """Per recording, the endings of its files, for the inputs that come in several formats. All are empty if none does.

    Codecs, rigs and trackers each leave a mark on what is measured, which cannot be told from behaviour.
    """
    mixed = []
    for name in inputs:
        sources = [recording.inputs.get(name) for recording in recordings]
        endings = [source.suffix.lower() if isinstance(source, Path) and source.is_file() else "" for source in sources]
        if len(set(endings) - {""}) > 1:
            mixed.append(endings)
    formats = []
    for row in range(len(recordings)):
        own = [endings[row] for endings in mixed if endings[row]]
        formats.append(" ".join(dict.fromkeys(own)))
    return formats


def spoken_languages(dataset: Dataset) -> list[str]:
    """Per recording, the language of its words, as a recogniser found it. It is empty where no lane knows."""
    found: list[set[str]] = [set() for _ in dataset.recording_list.recordings]
    for first_candidate, *_ in dataset.jobs.values():
        for own, jobs in zip(found, first_candidate, strict=False):
            results = [job.result for job in jobs if isinstance(job.result, Measurement)]
            own.update(result.language for result in results if result.language)
    return [" ".join(sorted(own)) for own in found]


def with_auc(figures: Figures, other: Figures) -> Figures:
    """A copy of `figures` whose AUC and its interval are taken from `other`."""
    return figures | {"auc": other["auc"], "intervals": figures["intervals"] | {"auc": other["intervals"]["auc"]}}


def held_out_probabilities(
    outcome: CrossValidation, labels: Labels, codes: np.ndarray, ordered: bool, known: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Predict the class from one variable, through how often each class has each of its values.

    Holding subjects out moves a value's probability against them, which would understate the variable's AUC.
    Its rank among all recordings moves only where the order of the values does.

    Args:
        outcome: The cross-validation whose folds are used.
        labels: Each recording's class.
        codes: Shape (recordings,): the number of each one's value, or of its bin.
        ordered: Whether the codes are from `binned`. Neighbouring bins are then blended.
        known: A mask of the recordings to learn from and to predict; by default all.

    Returns:
        The probabilities and their ranks, each of shape (repeats, recordings, classes), NaN where not predicted.
    """
    known = np.ones(len(codes), bool) if known is None else known
    size = len(labels.classes)
    probabilities = np.full_like(outcome.fused, np.nan)
    ranks = probabilities.copy()
    bins_apart = np.subtract.outer(np.arange(BINS), np.arange(BINS))
    blend = np.exp(-np.square(bins_apart / BLEND) / 2)
    for fold in outcome.folds:
        train, test = fold.train[known[fold.train]], fold.test[known[fold.test]]
        counts = np.zeros((max(codes.max(), BINS) + 1, size))
        np.add.at(counts, (codes[train], labels.y[train]), 1)
        rates = counts / np.maximum(counts.sum(axis=0), 1)
        if ordered:
            rates[:BINS] = blend @ rates[:BINS]
        # One recording's worth for every class, so that a value never seen says nothing.
        likelihood = rates[codes] + size / max(len(train), 1)
        everyone = likelihood / likelihood.sum(axis=1, keepdims=True)
        probabilities[fold.repeat, test] = everyone[test]
        for number, column in enumerate(everyone.T):
            ordered_values = np.sort(column[known])
            below = np.searchsorted(ordered_values, column[test], "left")
            up_to = np.searchsorted(ordered_values, column[test], "right")
            ranks[fold.repeat, test, number] = below + up_to
    return probabilities, ranks / ranks.sum(axis=2, keepdims=True)


def quantity(cells: Sequence[str]) -> np.ndarray | None:
    """A column's cells as numbers, with NaN for empty ones. None if it holds text, or only a few distinct numbers."""
    try:
        values = np.array([float(cell.replace(",", ".") or "nan") for cell in cells])
    except ValueError:
        return None
    return values if len(np.unique(values[np.isfinite(values)])) > MAX_CATEGORIES else None


def binned(values: np.ndarray) -> np.ndarray:
    """Each value's quantile bin, from 0 to `BINS` - 1, and `BINS` where the value is unknown."""
    known = np.isfinite(values)
    codes = np.full(len(values), BINS)
    codes[known] = percentiles(values[known]) * BINS
    return codes


def percentiles(values: np.ndarray) -> np.ndarray:
    """Each value's rank, between 0 and 1. Ties share their middle, so a rare value stays apart from a common one."""
    below, up_to = (np.searchsorted(np.sort(values), values, side) for side in ("left", "right"))
    return (below + up_to) / (2 * len(values))


def _halves(values: np.ndarray) -> dict[str, np.ndarray]:
    """Masks of the values up to the median and over it, by their titles."""
    middle = np.nanmedian(values)
    halves = {f"up to {middle:.4g}": values <= middle, f"over {middle:.4g}": values > middle}
    return {name: rows for name, rows in halves.items() if rows.any()}


def absence_by_class(absent: np.ndarray, labels: Labels) -> dict[str, Any]:
    """Count one lane's absences in each class, and test by Pearson's chi-squared whether the classes differ.

    Args:
        absent: A mask of the recordings without the lane.
        labels: Each recording's class.

    Returns:
        Under `classes`, how many of each are `absent`, `of` how many; and whether the difference is `flagged`.
    """
    totals = np.bincount(labels.y)
    rate = absent.mean()
    missing = np.bincount(labels.y[absent], minlength=len(labels.classes))
    pearson = (np.square(missing - totals * rate) / totals).sum() / max(rate * (1 - rate), 1e-12)
    uneven = np.ptp(missing / totals) >= ABSENCE_GAP and chdtrc(len(totals) - 1, pearson) < ABSENCE_SIGNIFICANCE
    by_class = {
        name: {"absent": int(m), "of": int(t)} for name, m, t in zip(labels.classes, missing, totals, strict=True)
    }
    return {"classes": by_class, "flagged": bool(uneven)}
