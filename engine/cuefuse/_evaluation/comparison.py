"""The paired difference of two evaluations, from their held-out predictions."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from cuefuse._evaluation.scoring import Figures, Scorer, shared
from cuefuse._storage.outputs import unguarded
from cuefuse._study.labels import Labels
from cuefuse.errors import InputError, choices, listing

if TYPE_CHECKING:
    from cuefuse._evaluation.result import Results

FUSED = "fused"
FIGURES = ("auc", "accuracy", "balanced_accuracy")


@dataclass(frozen=True)
class _Run:
    """`probabilities` has, for the fusion and each lane, repeats × the rows of `about` × classes."""

    name: str
    classes: list[str]
    leaking: bool
    synthetic: bool
    about: pd.DataFrame
    probabilities: dict[str, np.ndarray]

    @classmethod
    def of(cls, name: str, metrics: dict[str, Any], predictions: pd.DataFrame) -> Self:
        classes, about = list(metrics["classes"]), predictions.drop_duplicates("id").set_index("id")
        at = predictions["repeat"].to_numpy(int), about.index.get_indexer(predictions["id"])
        probabilities = {}
        for lane in (FUSED, *metrics["modalities"]):
            prefix = f"{lane}." * (lane != FUSED)
            probabilities[lane] = np.full((at[0].max() + 1, len(about), len(classes)), np.nan)
            probabilities[lane][at] = (
                predictions[[f"{prefix}p_{name}" for name in classes]].replace("", np.nan).astype(float)
            )
        about = about.assign(group=about.get("group", about["subject"]))[["subject", "group", "label", "fold"]]
        return cls(name, classes, metrics["leaking"], metrics["synthetic"], about.astype(str), probabilities)

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            metrics = json.loads((folder / "metrics.json").read_bytes())
            predictions = pd.read_csv(folder / "predictions.csv", dtype=object, na_filter=False)
            texts = {name: predictions[name].map(unguarded) for name in ("id", "subject", "label")}
            run = cls.of(str(folder), metrics, predictions.assign(**texts))
        except (OSError, LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"{folder} does not hold the metrics.json and predictions.csv that `cuefuse evaluate` writes "
                f"({type(error).__name__}: {error}). Give the folders of two evaluations, with their files unedited."
            ) from None
        if not set(run.about["label"]) <= set(run.classes):
            raise InputError(f"In {folder}, predictions.csv has labels that metrics.json lacks. Evaluate again.")
        return run

    def lane(self, name: str, ids: pd.Index) -> np.ndarray:
        if name not in self.probabilities:
            raise InputError(f"{self.name} has no lane '{name}'. {choices(name, self.probabilities)}")
        return self.probabilities[name][:, self.about.index.get_indexer(ids)]


@dataclass(frozen=True, repr=False)
class Comparison:
    """`rows` has, for each pair of lanes, the figures of the `first` and `second` run and their `difference`.

    All three are on the recordings that both cover, and a difference is the second minus the first.
    """

    first: str
    second: str
    leaking: bool
    synthetic: bool
    rows: list[dict[str, Any]]
    summary: str
    warnings: list[str]

    def to_frame(self) -> pd.DataFrame:
        """A row per pair of lanes and figure. `low` and `high` bound the difference."""
        table = [
            (
                " → ".join(dict.fromkeys(row["lanes"])),
                name,
                row["difference"]["n"],
                *(row[part][name] for part in ("first", "second", "difference")),
                *(row["difference"]["intervals"][name] or (None, None)),
            )
            for row in self.rows
            for name in FIGURES
        ]
        return pd.DataFrame(table, columns=["lane", "figure", "n", "first", "second", "difference", "low", "high"])

    def __repr__(self) -> str:
        return "\n".join([self.summary, *self.warnings])


def compare(
    first: "Results | str | os.PathLike[str]",
    second: "Results | str | os.PathLike[str]",
    lanes: str | Sequence[str] = (),
) -> Comparison:
    """How far `second` is above `first`. Each is an evaluation, or the folder that one was written to.

    By default the fusions are compared, and the lanes that both have. `lanes` names one lane of both, or one of each.
    """
    a, b = (
        _Run.read(Path(run)) if isinstance(run, str | os.PathLike) else _Run.of(name, run.metrics, run.predictions)
        for name, run in (("the first run", first), ("the second run", second))
    )
    names = [lanes] if isinstance(lanes, str) else list(lanes)
    if len(names) > 2:
        raise InputError("Name one lane that both runs have, or one lane of each.")
    pairs = [(names[0], names[-1])] if names else [(lane, lane) for lane in a.probabilities if lane in b.probabilities]
    ids = _paired(a, b)
    scorer = Scorer(labels := _labels(a, b, ids), seed=0)
    rows: list[dict[str, Any]] = []
    for pair in pairs:
        ours, theirs = a.lane(pair[0], ids), b.lane(pair[1], ids)
        both = shared(ours, theirs)
        sides = (scorer.score(np.where(both[:, None], side, np.nan)) for side in (ours, theirs))
        own = dict(zip(("first", "second"), ({name: side[name] for name in FIGURES} for side in sides), strict=True))
        difference = scorer.difference(theirs, ours)
        if not np.allclose(ours[:, both].mean(axis=0), theirs[:, both].mean(axis=0), atol=0):
            difference = _widened(difference, len(np.unique(labels.units[both])))
        rows.append({"lanes": list(pair), **own, "difference": difference})
    leaking, synthetic = a.leaking or b.leaking, a.synthetic or b.synthetic
    marks = "SYNTHETIC: " * synthetic + "LEAKING: " * leaking
    summary = marks + _verdict(f"{pairs[0][0]} in {a.name}", f"{pairs[0][1]} in {b.name}", rows[0]["difference"])
    return Comparison(a.name, b.name, leaking, synthetic, rows, summary, list(_warnings(a, b, ids, len(rows))))


def _paired(a: _Run, b: _Run) -> pd.Index:
    """The ids of the recordings that both runs tested, once it is clear that they mean the same by them."""
    if a.classes != b.classes:
        raise InputError(
            f"{a.name} has the classes {listing(a.classes)}, and {b.name} has {listing(b.classes)}. "
            "Map the labels alike in both studies."
        )
    if not len(ids := a.about.index.intersection(b.about.index).sort_values()):
        raise InputError(f"{a.name} and {b.name} tested no recording in common, so they cannot be paired.")
    for column in ("label", "subject"):
        if len(unlike := ids[a.about.loc[ids, column] != b.about.loc[ids, column]]):
            raise InputError(
                f"{a.name} and {b.name} differ in the {column} of {listing(unlike, 5)}. Evaluate both on one manifest."
            )
    return ids


def _labels(a: _Run, b: _Run, ids: pd.Index) -> Labels:
    """Resampling goes by the larger groups, where the runs differ in that."""
    about = min((run.about.loc[ids] for run in (a, b)), key=lambda about: about["group"].nunique())
    y = pd.Index(a.classes).get_indexer(about["label"])
    return Labels(tuple(a.classes), None, y, about["group"].factorize(sort=True)[0], about["subject"].to_numpy(str))


def _widened(difference: Figures, subjects: int) -> Figures:
    """Where every subject gives the same difference, as when both runs are perfect, the resamples all agree.

    That many subjects can still miss a share of people who differ (the bound of Clopper and Pearson).
    """
    intervals = dict(difference["intervals"])
    for name, ends in intervals.items():
        if ends and np.isclose(*ends):
            missed = 1 - 0.025 ** (1 / subjects)
            intervals[name] = [difference[name] * (1 - missed) + extreme * missed for extreme in (-1, 1)]
    return difference | {"intervals": intervals}


def _verdict(first: str, second: str, difference: Figures) -> str:
    if not (ends := difference["intervals"]["auc"]):
        return f"Too few subjects have both {first} and {second} to compare them."
    size = f"{difference['auc']:+.3f} (95% interval {ends[0]:+.3f} to {ends[1]:+.3f})"
    finding = "The second is better" if ends[0] > 0 else "The first is better"
    finding = finding if ends[0] * ends[1] > 0 else "Neither is shown to be better"
    return f"From {first} to {second}, AUC changes by {size}. {finding}."


def _warnings(a: _Run, b: _Run, ids: pd.Index, rows: int) -> Iterator[str]:
    for run in {run.name: run for run in (a, b)}.values():
        if run.leaking:
            yield f"In {run.name}, subjects are on both sides of the split, so its figures are inflated."
        if left := len(run.about) - len(ids):
            yield f"Only {run.name} tested {left} of its recordings, which are left out."
    if (a.about.loc[ids, "fold"] != b.about.loc[ids, "fold"]).any():
        yield "The runs' folds differ, which adds noise. The same recordings, seed and [evaluation] give the same."
    if rows > 1:
        yield "Each interval holds for a comparison chosen beforehand; among many, some will miss zero by luck."
