"""The features that each lane relied on for people whom it had not seen, and whether that is more than chance.

Training sets overlap, so a feature that goes with the label by chance is on top in every fold. Agreement between
folds therefore proves nothing, and a stable feature must also favour the true class of held-out people.
"""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr

from cuefuse._extraction.lane_data import LaneData
from cuefuse._learning.attribution import Budget, attribute, learn_typical
from cuefuse._learning.held_out import FitTask
from cuefuse._learning.lane_model import LaneModel
from cuefuse._model.dataset import Dataset

COLUMNS = ("lane", "feature", "importance", "share", "benefit", "p", "top_folds", "stable")
# A stable feature is among this many largest in at least this share of folds, and has at most this corrected p.
TOP, MIN_TOP_FOLDS, SIGNIFICANCE = 10, 0.6, 0.05
# It also has this share of the lane's largest benefit. Beside a true cue, a tree's splits on noise add a little to
# nearly every right answer, and the rare large loss that offsets this is seldom among the recordings.
MIN_BENEFIT = 0.1
# Each person is tested on by one fold and trained on by the others, so any two people meet twice. That doubles the
# variance of a mean over folds at most, as for any degenerate U-statistic.
OVERLAP = 2.0
# What keeps the cost near a tenth of an evaluation's: the recordings that are attributed, and the samples that they
# may have in all, for classifiers of matrices and of series. Fewer recordings than the last would show nothing.
MAX_RECORDINGS, MAX_ROWS, MAX_SERIES, MIN_RECORDINGS = 400, 4000, 96, 48
ROW_BUDGET, SERIES_BUDGET = Budget(calls=64, numbers=32_000), Budget(calls=32, numbers=500_000)
# The features of a lane that are listed, and the shares that are held at a time (32 MB).
MAX_FEATURES, MAX_SHARES = 1000, 2**22
# No answer counts as surer than 999 to 1, or a few flat zeros would outweigh all other recordings.
FLOOR = 1e-3


class Held(NamedTuple):
    """What some held-out recordings owe to each feature, in nats.

    Attributes:
        own: Recordings × features: the share of the true class's evidence.
        by_class: Features × classes: the shares, summed over the recordings by their weights.
        size: Per feature, the spread of its shares from the least to the most favoured class, summed likewise.
    """

    method: str
    names: list[str]
    recordings: np.ndarray
    own: np.ndarray
    by_class: np.ndarray
    size: np.ndarray


@dataclass(frozen=True)
class Probe:
    """Attributes the test recordings of an outer fold's fit. Other fits, as to shuffled labels, give None.

    Attributes:
        folds: By the checksum of a training set of the first repeat, the test recordings to attribute.
        weights: Per recording. Each class of those that are attributed weighs one in all.
        y: The class of each recording.
    """

    folds: Mapping[int, np.ndarray]
    weights: np.ndarray
    y: np.ndarray

    def __call__(self, model: LaneModel, task: FitTask) -> list[Held] | None:
        recordings = self.folds.get(zlib.crc32(task.train.tobytes()))
        if recordings is None or task.seed[-1] != 0 or not np.array_equal(task.targets.y, self.y):
            return None
        if model.estimator is None or not len(recordings):
            return []
        data = task.learner.datasets[model.candidate]
        learn_typical(model, data, task.train, task.targets, offsets=False)
        samples = len(data.samples(recordings))
        shares = samples * (data.matrix.shape[1] + len(data.counts.words)) * model.size
        parts = np.array_split(recordings, min(shares // MAX_SHARES + 1, len(recordings)))
        return [self._held(model, data, part) for part in parts]

    def _held(self, model: LaneModel, data: LaneData, recordings: np.ndarray) -> Held:
        budget = ROW_BUDGET if data.items is None else SERIES_BUDGET
        found = attribute(model, data, recordings, floor=FLOOR, budget=budget)
        weights = self.weights[recordings]
        own = found.evidence[np.arange(len(recordings)), :, self.y[recordings]]
        by_class = np.tensordot(weights, found.evidence, axes=1)
        return Held(found.method, found.names, recordings, own, by_class, weights @ np.ptp(found.evidence, axis=2))


def with_probes(dataset: Dataset) -> Dataset:
    """The dataset, such that cross-validating it leaves in its `fits` what `reliance` reads."""
    labels = dataset.recording_list.labels
    folds = [fold for fold in dataset.recording_list.splitter.folds(labels.y, inner=False) if fold.repeat == 0]
    tested = np.isin(np.arange(len(labels.y)), [number for fold in folds for number in fold.test.tolist()])
    learners = {}
    for name, learner in dataset.learners.items():
        data = learner.data
        windows = max(len(data.owner), 1) / max(data.present.sum(), 1)
        samples = MAX_ROWS if data.items is None else MAX_SERIES
        most = int(np.clip(samples / windows, MIN_RECORDINGS, MAX_RECORDINGS))
        chosen = _chosen(np.flatnonzero(tested & data.present), labels.y, labels.units, most)
        weights = np.zeros(len(labels.y))
        weights[chosen] = 1 / np.bincount(labels.y[chosen])[labels.y[chosen]]
        by_fold = {zlib.crc32(fold.train.tobytes()): np.intersect1d(fold.test, chosen) for fold in folds}
        learners[name] = replace(learner, probe=Probe(by_fold, weights, labels.y))
    # An earlier `fit` kept only the predictions of these folds, so their classifiers must be fitted again.
    outer = {(0, fold.train.tobytes()) for fold in folds}
    for key in [key for key, fit in dataset.fits.items() if key[1] in outer and fit.probed is None]:
        del dataset.fits[key]
    return replace(dataset, learners=learners)


def _chosen(recordings: np.ndarray, y: np.ndarray, units: np.ndarray, most: int) -> np.ndarray:
    """About `most` of the recordings: as many of each class, of as many people as can be, and the same in each."""
    if len(recordings) <= most:
        return recordings
    random = np.random.default_rng(0)
    table = pd.DataFrame({"y": y, "unit": random.permutation(units.max() + 1)[units]})
    table = table.iloc[random.permutation(recordings)]
    table = table.assign(turn=table.groupby(["y", "unit"]).cumcount()).sort_values(["turn", "unit"], kind="stable")
    return np.sort(table.groupby("y").head(max(most // table["y"].nunique(), 2)).index)


def reliance(dataset: Dataset, leaking: bool) -> tuple[dict[str, Any], pd.DataFrame]:
    """What each lane relied on, once a dataset `with_probes` has been cross-validated.

    Args:
        leaking: Whether people were on both sides of a split. No feature is then stable, as it may only know them.

    Returns:
        The entry of `metrics.json`, and a table of `COLUMNS` with each lane's largest features first.
    """
    labels, figures, tables = dataset.recording_list.labels, {}, []
    for name, learner in dataset.learners.items():
        folds = {key[1]: fit.probed for key, fit in dataset.fits.items() if key[0] == name and fit.probed}
        assert isinstance(learner.probe, Probe)
        table, tested = _table([folds[key] for key in sorted(folds)], learner.probe.weights, labels.y, labels.units)
        table["p"] = np.minimum(table["p"] * tested * len(dataset.learners), 1)
        relied_on = (table["top_folds"] >= MIN_TOP_FOLDS) & (table["benefit"] >= MIN_BENEFIT * table["benefit"].max())
        table["stable"] = relied_on & (table["p"] <= SIGNIFICANCE) & (not leaking)
        parts = [part for fold in folds.values() for part in fold]
        figures[name] = {
            # Where folds differ, the last by name is the least exact.
            "method": max((part.method for part in parts), default=""),
            "recordings": sum(len(part.recordings) for part in parts),
            "folds": len(folds),
            "tested": tested,
            "stable": int(table["stable"].sum()),
            "features": table[(table.index < TOP) | table["stable"]].to_dict("records"),
        }
        tables.append(table.assign(lane=name)[list(COLUMNS)])
    return figures, pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)


def _table(
    folds: Sequence[Sequence[Held]], weights: np.ndarray, y: np.ndarray, units: np.ndarray
) -> tuple[pd.DataFrame, int]:
    """A lane's largest features, with their uncorrected p, and how many features it has."""
    parts = [part for fold in folds for part in fold]
    if not parts:
        return pd.DataFrame(columns=COLUMNS[1:-1]).astype(dict.fromkeys(COLUMNS[2:-1], float)), 0
    names = pd.Index([name for part in parts for name in part.names]).unique()
    sizes, tops = np.zeros(len(names)), np.zeros(len(names))
    for fold in folds:
        size = sum(np.bincount(names.get_indexer(part.names), part.size, len(names)) for part in fold)
        largest = np.argsort(-size, kind="stable")[:TOP]
        tops[largest] += np.asarray(size)[largest] > 0
        sizes += size
    listed = np.argsort(-sizes, kind="stable")[:MAX_FEATURES]

    recordings = np.concatenate([part.recordings for part in parts])
    weights, y, units = weights[recordings], y[recordings], units[recordings]
    blocks, by_class = [], np.zeros((len(listed), parts[0].by_class.shape[1]))
    for part in parts:
        places = names[listed].get_indexer(part.names)
        own = np.zeros((len(listed), len(part.recordings)))
        np.add.at(own, places[places >= 0], part.own.T[places >= 0])
        np.add.at(by_class, places[places >= 0], part.by_class[places >= 0])
        blocks.append(own.T)
    # What a feature gives a class in all recordings alike says nothing of any.
    benefits = (np.vstack(blocks) - by_class.T[y] / weights.sum()) * weights[:, None]
    table = {
        "feature": names[listed],
        "importance": sizes[listed] / weights.sum(),
        "share": sizes[listed] / (sizes.sum() or 1),
        "benefit": benefits.sum(axis=0) / weights.sum(),
        "p": _p_values(benefits, y, units),
        "top_folds": tops[listed] / len(folds),
    }
    return pd.DataFrame(table), len(names)


def _p_values(benefits: np.ndarray, y: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Per column of recordings × features, a one-sided t test of the subjects' totals against zero."""
    totals = pd.DataFrame(benefits).groupby(units).sum().to_numpy()
    count = len(totals)
    if count < 2:
        return np.ones(totals.shape[1])
    with np.errstate(invalid="ignore", divide="ignore"):
        t = totals.mean(axis=0) / np.sqrt(OVERLAP * totals.var(axis=0, ddof=1) / count)
    # A feature of two values can agree perfectly by chance, and that is as likely as so many heads in a row.
    cells = len(np.unique(units * (y.max() + 1) + y))
    return np.maximum(np.nan_to_num(stdtr(count - 1, -t), nan=1), 0.5**cells)
