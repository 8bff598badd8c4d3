"""The analyses of Poppe et al., on a study's own splits. Every accuracy is held out and balanced over classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError

from cuefuse.errors import InputError, choices
from cuefuse.sections import LaneView
from cuefuse.signals.timed import INSTANT
from cuefuse_mocap.body.catalogue import COLUMNS, CUES, FEATURES, PARTS, STATISTICS, TYPES
from cuefuse_mocap.body.cross_validation import SplitIndices, VotingData, VotingFold, balanced_accuracy
from cuefuse_mocap.body.cues import summaries
from cuefuse_mocap.body.gaussians import FeatureSelection, Gaussians

EXTRACTOR, CLASSIFIER = "body-cues", "voting-bayes"
# The paper's feature sets, window lengths in seconds, and repetitions of noise.
SETS: tuple[FeatureSelection, ...] = ("all", "stat-95", "stat-99")
WINDOWS = (1, 5, 10, 30, 60)
REPETITIONS = 100
COUNTS = (1, 2, 3, 5, 7, 10, 15, 20, 25, 35, 50, 75, 100, 150, 200, len(FEATURES))
NOISE = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0)
# A column with more values than this is not a set of tasks, and would take a fit per value and fold.
MAX_TASKS = 12
# As in a lane with `window`, one with less than this share of its frames is dropped, unless none is fuller.
WINDOW_FILL = 0.5
# A cue counts as selected if it was in at least this share of the folds.
USUALLY = 0.5

# For each way of grouping features, each group's mask over `FEATURES`.
_GROUPS: dict[str, dict[Any, list[bool]]] = {
    "feature_type": {kind: [cue.type == kind for cue, _ in FEATURES.values()] for kind in TYPES},
    "statistic": {name: [own == name for _, own in FEATURES.values()] for name in STATISTICS},
    "body_part": {part: [part in cue.parts for cue, _ in FEATURES.values()] for part in PARTS},
    "parts_involved": {
        count: [len(cue.parts) == count for cue, _ in FEATURES.values()]
        for count in sorted({len(cue.parts) for cue in CUES})
    },
}
_MOVEMENT = np.flatnonzero([cue.type == "movement" for cue in CUES])


def analyse(
    view: LaneView,
    *,
    select: FeatureSelection | None = None,
    task: str | None = None,
    windows: Sequence[float] = WINDOWS,
    repetitions: int = REPETITIONS,
) -> dict[str, pd.DataFrame]:
    """The paper's tables for an evaluated `body-cues` lane, such as `evaluation.lanes["body"]`.

    Args:
        view: The lane, with its features and the study's splits.
        select: The features that vote within each group. The default is the lane's own `select`, or "stat-95".
        task: A manifest column, for training on one task and testing on another. The default is the lane's.
        windows: Lengths in seconds. Those no shorter than the median recording are left out.
        repetitions: Draws of each level of noise.

    Returns:
        DataFrames by name. Accuracies are those of the vote, whatever the lane's classifier. They run from 0 to 1,
        are balanced over classes, and are held out on the study's splits. A tie counts as a guess.

        - `feature_type`, `statistic`, `body_part`, `parts_involved`: for each group of features, their number, the
          share `selected`, and their `accuracy` alone.
        - `cues`: for each feature, its `parts`, the share of folds that `selected` it, and its `accuracy` alone.
        - `feature_count`: accuracy by the number of most significant features.
        - `noise`: accuracy by `r`, the standard deviations of noise that are added to the test features.
        - `window`, where a length is left: accuracy of single windows, and of a recording's windows `combined`.
        - `task`, where there is a task: accuracy by the tasks trained and tested on.
    """
    return Analyses(view, view.splits, select).tables(task, windows, repetitions)


@dataclass(frozen=True)
class Analyses:
    """Computes the tables of `analyse`.

    Attributes:
        splits: The study's splits, or a sample of them.
        given: The selection of features to use in place of the lane's own.
    """

    view: LaneView
    splits: Sequence[SplitIndices]
    given: FeatureSelection | None = None

    def tables(self, task: str | None, windows: Sequence[float], repetitions: int) -> dict[str, pd.DataFrame]:
        """All tables by name. The arguments and the result are as for `analyse`."""
        if not (repetitions >= 1 and all(length * self.rate >= 1 for length in windows)):
            raise InputError("repetitions must be at least 1, and each of windows at least one frame long.")
        if not self.folds:
            raise InputError(f"No fold trains on two classes of the lane '{self.view.name}' and tests on any.")
        tables = {name: self._groups(groups).rename_axis(name) for name, groups in _GROUPS.items()}
        tables |= {"cues": self._cues(), "feature_count": self._counts(), "noise": self._noise(repetitions)}
        lengths = [length for length in sorted(windows) if length < self.seconds]
        if lengths:
            tables["window"] = self._windows(lengths)
        column = task or self._options["task"]
        if column:
            tables["task"] = self._tasks(column)
        return tables

    @cached_property
    def _options(self) -> Mapping[str, Any]:
        for options in self.view.options["features"]:
            if options["name"] == EXTRACTOR:
                return options
        raise InputError(f"The lane '{self.view.name}' does not use {EXTRACTOR}, which these analyses are of.")

    @property
    def rate(self) -> float:
        """Frames a second of the lane's cues."""
        return self._options["rate"]

    @cached_property
    def select(self) -> FeatureSelection:
        """Which features vote: as given, or as in the lane's classifier, or else "stat-95"."""
        classifier = self.view.options["classifier"]
        own = classifier["select"] if classifier["name"] == CLASSIFIER else "stat-95"
        try:
            return TypeAdapter(FeatureSelection).validate_python(own if self.given is None else self.given)
        except ValidationError:
            raise InputError(f"select must be one of {SETS} or a number of features, not {self.given!r}.") from None

    @cached_property
    def _present(self) -> np.ndarray:
        return self.view.recordings["present"].to_numpy()

    @cached_property
    def seconds(self) -> float:
        """The median length of a recording."""
        return float(np.median(self.view.recordings["seconds"][self._present]))

    @cached_property
    def data(self) -> VotingData:
        """The summaries, labels and splits of the recordings that have the lane, numbered among themselves."""
        present = self._present
        numbers = present.cumsum() - 1
        y = np.unique(self.view.recordings["label"][present], return_inverse=True)[1]
        splits = [(numbers[train[present[train]]], numbers[test[present[test]]]) for train, test in self.splits]
        X = np.ascontiguousarray(self.view.summaries.loc[present, list(FEATURES)])
        return VotingData(X, np.arange(len(y) + 1), y, splits)

    @cached_property
    def folds(self) -> list[VotingFold]:
        """The fitted folds. There are none if no fold trains on two classes."""
        return self.data.fit_folds() if self._present.any() else []

    @cached_property
    def _selected(self) -> np.ndarray:
        """For each feature, the share of the folds that chose it."""
        return np.mean([fold.gaussians.selected(self.select) for fold in self.folds], axis=0)

    @cached_property
    def _measured(self) -> np.ndarray:
        return ~np.isnan(self.data.X).all(axis=0)

    def _accuracy(self, credit: np.ndarray) -> np.ndarray:
        """Balanced accuracy, from the credit of each fold's test recordings in turn."""
        return balanced_accuracy(credit, self.data.y[np.concatenate([fold.test for fold in self.folds])])

    def _groups(self, groups: Mapping[Any, list[bool]]) -> pd.DataFrame:
        """For each group of features: its size, the share of it that is selected, and its accuracy alone."""
        members = np.array(list(groups.values())) & self._measured
        credit = self.data.score(self.folds, lambda gaussians: members & gaussians.selected(self.select)).single
        sizes = members.sum(axis=1)
        selected = members @ self._selected / np.maximum(sizes, 1)
        table = pd.DataFrame({"selected": selected, "accuracy": self._accuracy(credit)}, list(groups))
        table[sizes == 0] = np.nan
        table.insert(0, "features", sizes)
        return table

    def _cues(self) -> pd.DataFrame:
        """Each feature by itself: those usually selected first, and then by accuracy."""
        credit = []
        for fold in self.folds:
            batches = fold.votes(self.data.X[fold.test])
            votes = np.concatenate([batch.votes > 0 for batch in batches], axis=1)
            credit.append(fold.credit(votes.transpose(1, 2, 0), self.data.y[fold.test]))
        table = pd.DataFrame(
            {
                "parts": [", ".join(part for part in PARTS if part in cue.parts) for cue, _ in FEATURES.values()],
                "selected": self._selected,
                "accuracy": self._accuracy(np.concatenate(credit)),
            },
            pd.Index(FEATURES, name="feature"),
        )
        order = np.lexsort((-table["accuracy"].round(9), self._selected < USUALLY))
        return table.iloc[order[self._measured[order]]]

    def _counts(self) -> pd.DataFrame:
        """Accuracy against the number of most significant features that vote."""
        most = max(int(self._measured.sum()), 1)
        counts = [*(count for count in COUNTS if count < most), most]
        credit = self.data.score(self.folds, lambda gaussians: _voters(gaussians, counts)).single
        return pd.DataFrame({"accuracy": self._accuracy(credit)}, pd.Index(counts, name="features"))

    def _noise(self, repetitions: int) -> pd.DataFrame:
        """Test features get Gaussian noise of `r` times their deviation within the training classes."""
        random = np.random.default_rng(self.view.seed)
        levels = np.array(NOISE)[:, None, None]
        credit = []
        for fold in self.folds:
            X, y = self.data.X[fold.test], self.data.y[fold.test]
            voters = _voters(fold.gaussians, SETS)
            # The true class's own deviation would tell the classifier the answer.
            deviation = np.sqrt(fold.gaussians.variance.mean(axis=0))
            total = np.zeros((len(NOISE) * len(X), len(SETS)))
            for _ in range(repetitions):
                noisy = (X + levels * (deviation * random.standard_normal(X.shape))).reshape(-1, X.shape[1])
                total += fold.credit(fold.probabilities(noisy, voters), np.tile(y, len(NOISE)))
            credit.append(np.hstack(np.split(total / repetitions, len(NOISE))))
        accuracy = self._accuracy(np.concatenate(credit)).reshape(len(NOISE), -1)
        return pd.DataFrame(accuracy, pd.Index(NOISE, name="r"), list(SETS))

    def _windows(self, lengths: Sequence[float]) -> pd.DataFrame:
        """Single windows under each set, as in the paper, and recordings with their windows `combined`."""
        series = self.view.series(EXTRACTOR).values()
        frames = [(table.index.to_numpy(), table[list(COLUMNS)].to_numpy()) for table in series]
        rows = []
        for length in (*lengths, None):  # None is the whole recording.
            data, folds = self.data, self.folds
            if length:
                parts = [_windowed(times, values, length, self.rate) for times, values in frames]
                data = VotingData(np.vstack(parts), np.cumsum([0, *map(len, parts)]), data.y, data.splits)
                folds = data.fit_folds()
            results = data.score(folds, lambda gaussians: _voters(gaussians, (*SETS, self.select)))
            rows.append(self._accuracy(np.column_stack([results.single[:, :-1], results.combined[:, -1]])))
        return pd.DataFrame(rows, pd.Index([*lengths, np.inf], name="seconds"), [*SETS, "combined"])

    def _tasks(self, column: str) -> pd.DataFrame:
        """Accuracy when training on one task and testing on another. Each fold keeps its people apart as usual."""
        manifest = self.view.manifest.rename(columns=str.casefold)
        if column.casefold() not in manifest:
            raise InputError(f"task: the manifest has no column '{column}'. {choices(column, self.view.manifest)}")
        cells = manifest.loc[self._present, [column.casefold()]].iloc[:, 0].str.casefold().to_numpy()
        names = sorted(set(cells) - {""})
        if not 2 <= len(names) <= MAX_TASKS:
            raise InputError(f"task: the column '{column}' must hold 2 to {MAX_TASKS} tasks, not {len(names)}.")
        tasks = {"(all)": np.ones(len(cells), dtype=bool)} | {name: cells == name for name in names}
        rows = {}
        for trained, trainable in tasks.items():
            folds = self.data.fit_folds(trainable)
            if folds:
                results = self.data.score(folds, lambda gaussians: _voters(gaussians, SETS))
                for tested, testable in tasks.items():
                    kept = testable[results.recordings]
                    rows[trained, tested] = balanced_accuracy(
                        results.single[kept], self.data.y[results.recordings[kept]]
                    )
        return pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows, names=["train", "test"]), list(SETS))


def _voters(gaussians: Gaussians, selections: Sequence[FeatureSelection]) -> np.ndarray:
    """Which features vote under each selection, shape (selections, features)."""
    return np.array([gaussians.selected(select) for select in selections])


def _windowed(times: np.ndarray, frames: np.ndarray, length: float, rate: float) -> np.ndarray:
    """Windows × `FEATURES`, as a lane with this `window` would measure them."""
    _, firsts, sizes = np.unique((times + INSTANT) // length, return_index=True, return_counts=True)
    full = sizes >= WINDOW_FILL * length * rate
    if not full.any():
        return summaries(frames, firsts[:1])
    frames = frames.copy()
    frames[np.ix_(firsts, _MOVEMENT)] = np.nan  # A window knows nothing of the frame before it.
    return summaries(frames, firsts)[full]
