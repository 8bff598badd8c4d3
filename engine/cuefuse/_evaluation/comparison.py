"""The paired difference of two evaluations, from their held-out predictions."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from cuefuse._evaluation.scoring import Figures, Scorer, lead_figure, shared
from cuefuse._learning.metrics import Rated
from cuefuse._storage.outputs import unguarded
from cuefuse._study.labels import Labels
from cuefuse.errors import InputError, choices, listing

if TYPE_CHECKING:
    from cuefuse._evaluation.result import Results

FUSED = "fused"
FIGURES = ("auc", "accuracy", "balanced_accuracy")
RATING_FIGURES = ("correlation", "ccc", "mae")


@dataclass(frozen=True)
class _RunPredictions:
    """The held-out predictions of one evaluation.

    Attributes:
        about: By recording id, its `subject`, `group`, `label` and first `fold`, as text.
        probabilities: For the fusion and each lane, shape (repeats, rows of `about`, classes).
        rated: The same for ratings, where the label is one. `about` then has their `true_rating`.
    """

    name: str
    classes: list[str]
    leaking: bool
    synthetic: bool
    about: pd.DataFrame
    probabilities: dict[str, np.ndarray]
    rated: dict[str, Rated]

    @classmethod
    def of(cls, name: str, metrics: dict[str, Any], predictions: pd.DataFrame) -> Self:
        """From an evaluation's `metrics` and `predictions`."""
        classes = list(metrics["classes"])
        about = predictions.drop_duplicates("id").set_index("id")
        repeat = predictions["repeat"].to_numpy(int)
        row = about.index.get_indexer(predictions["id"])
        probabilities, rated = {}, {}

        def spread(columns: list[str]) -> np.ndarray:
            values = np.full((repeat.max() + 1, len(about), len(columns)), np.nan)
            values[repeat, row] = predictions[columns].replace("", np.nan).astype(float)
            return values

        for lane in (FUSED, *metrics["modalities"]):
            prefix = "" if lane == FUSED else f"{lane}."
            probabilities[lane] = spread([f"{prefix}p_{label}" for label in classes])
            if metrics.get("rating"):
                rated[lane] = Rated(*np.moveaxis(spread([f"{prefix}rating", "guess"]), 2, 0))
        truth = about["true_rating"].astype(float) if rated else ""
        about = about.assign(group=about.get("group", about["subject"]), true_rating=truth)
        about = about[["subject", "group", "label", "true_rating", "fold"]]
        return cls(name, classes, metrics["leaking"], metrics["synthetic"], about.astype(str), probabilities, rated)

    @classmethod
    def read(cls, folder: Path) -> Self:
        """From the folder that an evaluation was written to."""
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
        """The probabilities of a lane, or of the fusion, for these recordings: shape (repeats, ids, classes)."""
        if name not in self.probabilities:
            raise InputError(f"{self.name} has no lane '{name}'. {choices(name, self.probabilities)}")
        return self.probabilities[name][:, self.about.index.get_indexer(ids)]

    def ratings(self, name: str, ids: pd.Index) -> Rated | None:
        """The ratings that go with `lane`, or None where the labels are classes."""
        rows = self.about.index.get_indexer(ids)
        return Rated(*(each[:, rows] for each in self.rated[name])) if self.rated else None


@dataclass(frozen=True, repr=False)
class Comparison:
    """The paired difference of two evaluations, as `compare` gives it.

    Attributes:
        first: The first run's name.
        second: The second run's name.
        leaking: Whether either run had people on both sides of a split.
        synthetic: Whether either run is of made-up data.
        rows: For each pair of `lanes`, the figures of the `first` and `second` run, and their `difference`: the
            second minus the first, with 95% `intervals`. All three are on the recordings that both cover.
        summary: A sentence on the first row's AUC, or for ratings its correlation.
        warnings: What limits the comparison.
    """

    first: str
    second: str
    leaking: bool
    synthetic: bool
    rows: list[dict[str, Any]]
    summary: str
    warnings: list[str]

    def to_frame(self) -> pd.DataFrame:
        """A row per pair of lanes and figure. `low` to `high` is the difference's 95% interval."""
        table = []
        for row in self.rows:
            lanes = " → ".join(dict.fromkeys(row["lanes"]))
            first, second, difference = row["first"], row["second"], row["difference"]
            for name in first:
                low, high = difference["intervals"][name] or (None, None)
                table.append((lanes, name, difference["n"], first[name], second[name], difference[name], low, high))
        return pd.DataFrame(table, columns=["lane", "figure", "n", "first", "second", "difference", "low", "high"])

    def __repr__(self) -> str:
        return "\n".join([self.summary, *self.warnings])


def compare(
    first: "Results | str | os.PathLike[str]",
    second: "Results | str | os.PathLike[str]",
    lanes: str | Sequence[str] = (),
) -> Comparison:
    """Compare two evaluations of the same recordings, by the paired difference of their figures.

    Args:
        first, second: Each is what `Engine.evaluate` returned, or the folder that it was written to.
        lanes: One lane of both runs, or one lane of each. By default the fusions are compared, and all lanes that
            both have.

    Returns:
        The AUC, accuracy and balanced accuracy of each run, and the second's minus the first's with a 95% interval.

    Raises:
        InputError: If the runs have no recording in common, or differ in their classes, labels or subjects.
    """
    a = _load(first, "the first run")
    b = _load(second, "the second run")
    names = [lanes] if isinstance(lanes, str) else list(lanes)
    if len(names) > 2:
        raise InputError("Name one lane that both runs have, or one lane of each.")
    pairs = [(names[0], names[-1])] if names else [(lane, lane) for lane in a.probabilities if lane in b.probabilities]
    ids = _paired(a, b)
    scorer = Scorer(_labels(a, b, ids), seed=0)
    rows: list[dict[str, Any]] = []
    for pair in pairs:
        ours, theirs = a.lane(pair[0], ids), b.lane(pair[1], ids)
        both = shared(ours, theirs)
        row: dict[str, Any] = {"lanes": list(pair)}
        ratings = a.ratings(pair[0], ids), b.ratings(pair[1], ids)
        for side, probabilities, rated in zip(("first", "second"), (ours, theirs), ratings, strict=True):
            figures = scorer.score(np.where(both[:, None], probabilities, np.nan), rated=rated)
            row[side] = {name: figures[name] for name in (*RATING_FIGURES, *FIGURES) if name in figures}
        row["difference"] = scorer.difference(theirs, ours, ratings[::-1])
        rows.append(row)
    leaking = a.leaking or b.leaking
    synthetic = a.synthetic or b.synthetic
    marks = ("SYNTHETIC: " if synthetic else "") + ("LEAKING: " if leaking else "")
    summary = marks + _verdict(f"{pairs[0][0]} in {a.name}", f"{pairs[0][1]} in {b.name}", rows[0]["difference"])
    return Comparison(a.name, b.name, leaking, synthetic, rows, summary, list(_warnings(a, b, ids, len(rows))))


def _load(run: "Results | str | os.PathLike[str]", name: str) -> _RunPredictions:
    """A run in memory is called `name`, and one on disk after its folder."""
    if isinstance(run, str | os.PathLike):
        return _RunPredictions.read(Path(run))
    return _RunPredictions.of(name, run.metrics, run.predictions)


def _paired(a: _RunPredictions, b: _RunPredictions) -> pd.Index:
    """The ids of the recordings that both runs tested, once it is clear that they mean the same by them."""
    if a.classes != b.classes:
        raise InputError(
            f"{a.name} has the classes {listing(a.classes)}, and {b.name} has {listing(b.classes)}. "
            "Map the labels alike in both studies, and give ratings the same bins."
        )
    ids = a.about.index.intersection(b.about.index).sort_values()
    if not len(ids):
        raise InputError(f"{a.name} and {b.name} tested no recording in common, so they cannot be paired.")
    for column in ("label", "true_rating", "subject"):
        unlike = ids[a.about.loc[ids, column] != b.about.loc[ids, column]]
        if len(unlike):
            raise InputError(
                f"{a.name} and {b.name} differ in the {column} of {listing(unlike, 5)}. Evaluate both on one manifest."
            )
    return ids


def _labels(a: _RunPredictions, b: _RunPredictions, ids: pd.Index) -> Labels:
    """The labels of the paired recordings. Resampling goes by the larger groups, where the runs differ in that."""
    about = min((run.about.loc[ids] for run in (a, b)), key=lambda about: about["group"].nunique())
    y = pd.Index(a.classes).get_indexer(about["label"])
    groups, ratings = about["group"].factorize(sort=True)[0], about["true_rating"].to_numpy(float) if a.rated else None
    return Labels(tuple(a.classes), None, y, groups, about["subject"].to_numpy(str), ratings=ratings)


def _verdict(first: str, second: str, difference: Figures) -> str:
    key, name = lead_figure(difference)
    ends = difference["intervals"][key]
    if not ends:
        return f"Too few subjects have both {first} and {second} to compare them."
    size = f"{difference[key]:+.3f} (95% interval {ends[0]:+.3f} to {ends[1]:+.3f})"
    if ends[0] * ends[1] > 0:
        finding = "The second is better" if ends[0] > 0 else "The first is better"
    else:
        finding = "Neither is shown to be better"
    return f"From {first} to {second}, {name} changes by {size}. {finding}."


def _warnings(a: _RunPredictions, b: _RunPredictions, ids: pd.Index, rows: int) -> Iterator[str]:
    for run in {run.name: run for run in (a, b)}.values():
        if run.leaking:
            yield f"In {run.name}, subjects are on both sides of the split, so its figures are inflated."
        unpaired = len(run.about) - len(ids)
        if unpaired:
            yield f"Only {run.name} tested {unpaired} of its recordings, which are left out."
    if (a.about.loc[ids, "fold"] != b.about.loc[ids, "fold"]).any():
        yield "The runs' folds differ, which adds noise. The same recordings, seed and [evaluation] give the same."
    if rows > 1:
        yield "Each interval holds for a comparison chosen beforehand; among many, some will miss zero by luck."
