"""The rows of the report's lists, with the most telling first, since long lists are cut."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cuefuse._evaluation.outcome import CrossValidation
from cuefuse._study.labels import Labels
from cuefuse.errors import listing

# Features whose names differ only in their numbers are an embedding's dimensions if there are this many. Small
# sentence encoders have 384, and the largest banks of named filters 128.
MIN_NUMBERED = 256
# The cues that are listed for each lane. `cues.csv` has them all.
MAX_CUES = 8
# The corrected p at which a cue is counted as significant: the conventional level.
SIGNIFICANCE = 0.05
# The classes of one subject that are named.
MAX_LABELS = 3


def is_numbered(features: pd.Series) -> pd.Series:
    """Which of these features' names only number the dimensions of an embedding."""
    names = pd.Series(features.unique(), dtype=str)
    patterns = names.str.replace(r"\d+", "0", regex=True)
    # Numbers that people say are words like any other.
    many = (patterns.map(patterns.value_counts()) >= MIN_NUMBERED) & (patterns != "0")
    return features.isin(names[many])


def subjects(outcome: CrossValidation, labels: Labels) -> list[dict[str, Any]]:
    """The fused result of each subject who has one, most errors first.

    Returns:
        For each: `name`, `n` recordings, their `labels` as text, the number of `classes` among them, `accuracy`,
        `errors` per repeat, the share `decided`, and `support`, the mean probability of the true class.
    """
    at = np.nonzero(~np.isnan(outcome.fused[:, :, 0]))
    repeat, row = at
    right = outcome.fused[at].argmax(axis=1) == labels.y[row]
    means = {"accuracy": right, "support": outcome.fused[repeat, row, labels.y[row]], "decided": outcome.decided[at]}
    table = pd.DataFrame(means).groupby(labels.subjects[row]).mean()
    tested = np.unique(row)
    held: dict[str, dict[str, int]] = {name: {} for name in table.index}
    sizes = pd.Series(tested).groupby([labels.subjects[tested], labels.y[tested]]).size()
    for (name, number), count in sizes.items():
        held[name][labels.classes[number]] = count
    table["labels"] = [_counted(counts) for counts in held.values()]
    table["classes"] = [len(counts) for counts in held.values()]
    table["n"] = [sum(counts.values()) for counts in held.values()]
    table["errors"] = (table["n"] * (1 - table["accuracy"])).round(6)
    table = table.sort_values(["errors", "support"], ascending=[False, True], kind="stable")
    return table.reset_index(names="name").to_dict("records")


def _counted(counts: dict[str, int]) -> str:
    """Each class with its count, which follows it so as not to run together with a name such as "1 to 2"."""
    if len(counts) > MAX_LABELS:
        return f"{len(counts)} classes"
    return ", ".join(f"{name} ({count})" for name, count in counts.items())


def audited(audit: Mapping[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """The title and the figures of each variable that the audit scored alone, with the study's confounds first."""
    titles = {"absence": "pattern of absent lanes", "duration": "duration (s)", "file_format": "file format"}
    built_in = [(titles.get(key, key), audit[key]) for key in (*titles, "language")]
    return [(title, found) for title, found in (*audit["confounds"].items(), *built_in) if found]


def absences(absent: Sequence[Mapping[str, Any]]) -> list[tuple[str, list[str]]]:
    """One lane's reasons, each with its recordings' ids, commonest first."""
    ids: dict[str, list[str]] = {}
    for recording in absent:
        ids.setdefault(recording["reason"], []).append(recording["id"])
    return sorted(ids.items(), key=lambda item: -len(item[1]))


def mistakes(counts: np.ndarray, classes: Sequence[str]) -> list[tuple[str, str, float]]:
    """The true class, predicted class and count of each kind of error in a confusion matrix, commonest first."""
    found = [(classes[i], classes[j], counts[i, j]) for i, j in np.argwhere(counts) if i != j]
    return sorted(found, key=lambda mistake: -mistake[2])


def by_auc(rows: Mapping[str, dict[str, Any]]) -> list[tuple[str, dict[str, Any]]]:
    """Names with their figures, highest AUC first."""
    return sorted(rows.items(), key=lambda item: np.inf if item[1]["auc"] is None else -item[1]["auc"])


def by_absence(classes: Mapping[str, dict[str, int]]) -> list[tuple[str, dict[str, int]]]:
    """Classes with their counts, highest share of absent recordings first."""
    return sorted(classes.items(), key=lambda item: -item[1]["absent"] / item[1]["of"])


def by_mean(classes: Mapping[str, dict[str, float]]) -> list[tuple[str, float]]:
    """Classes with their mean amounts, highest first."""
    return sorted(((name, found["mean"]) for name, found in classes.items()), key=lambda item: -item[1])


def combinations(rows: Sequence[dict[str, Any]], fused: Sequence[str]) -> dict[str, dict[str, Any]]:
    """The figures of each combination of the `fused` lanes, by a name such as "voice + body" or "all but text"."""
    return {_combination(row["lanes"], fused): row for row in rows}


def _combination(lanes: Sequence[str], every: Sequence[str]) -> str:
    missing = [name for name in every if name not in lanes]
    if not missing:
        return "all lanes"
    return f"all but {listing(missing)}" if len(missing) < len(lanes) - 1 else " + ".join(lanes)
