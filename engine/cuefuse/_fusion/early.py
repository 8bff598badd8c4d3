"""One classifier on several lanes' summaries side by side, which is early fusion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from cuefuse._extraction.lane_data import Counts, LaneData
from cuefuse._fusion.absence import is_uneven
from cuefuse._learning.lane_model import Targets, takes_sparse
from cuefuse._learning.preprocessor import Preprocessor
from cuefuse._registry.spec import Spec, accepted
from cuefuse._registry.verify import checked_probabilities
from cuefuse.features import pool

# Words are made dense while that takes no more cells than this (32 MB), or than the lanes' other columns do.
MAX_DENSE_CELLS = 4_000_000
# A column whose deviation is this small beside its mean differs only by rounding.
ROUNDING = 1e-12


def by_recording(data: LaneData) -> LaneData:
    """A lane with one sample for each recording, the mean of its windows, and with summaries in place of series."""
    data = _with_summaries(data)
    present = np.flatnonzero(data.present)
    if len(present) == len(data.owner):
        return data
    counts = data.counts
    if counts.words:
        means = data.word_means(counts.words)[present].tocoo()
        counts = Counts(counts.words, means.row.astype(int), means.col.astype(int), means.data)
    return replace(data, owner=present, matrix=data.per_recording([])[present], counts=counts, measured=None)


def _with_summaries(data: LaneData) -> LaneData:
    """Where an extractor gives only a series, each column's mean and deviation stand for it."""
    layout, matrices = dict(data.layout), [data.matrix]
    for key, (names, columns) in data.layout.items():
        if names or not columns or not data.items:
            continue
        summaries = tuple(f"{column}_{figure}" for figure in ("mean", "std") for column in columns)
        pooled = np.full((len(data.items), len(summaries)), np.nan)
        for sample, item in enumerate(data.items):
            frames = item.parts[key].frames
            if frames is not None and len(frames):
                by_name = pool(frames, columns)
                pooled[sample] = [by_name[name] for name in summaries]
        del layout[key]  # Its summaries follow all the others.
        layout[key] = summaries, columns
        matrices.append(pooled)
    matrix = np.hstack(matrices) if len(matrices) > 1 else data.matrix
    return replace(data, layout=layout, matrix=matrix, items=None)


@dataclass(frozen=True)
class Source:
    """A lane, as early fusion takes it.

    Attributes:
        candidates: Its data from `by_recording`, for each candidate of its search.
        chosen: By the bytes of a training set's recording numbers, the candidate that was chosen on that set.
        out_of_range: The recordings in which it is too far from its training range to give evidence.
    """

    candidates: Sequence[LaneData]
    chosen: Mapping[bytes, int]
    out_of_range: Sequence[int]


class EarlyFusion:
    """A classifier of recordings by their numbers, which it looks up in all the lanes.

    So it is cross-validated as a lane is, while each lane's columns are prepared by themselves, inside the fold.
    Every lane gets the same total variance, so that an embedding's thousands of columns do not drown a few cues.
    Within a lane, the columns count as `targets` has them count for the lane's own classifier.
    """

    # The numbers are to be neither clipped nor judged by their range.
    absolute = True
    skips_gaps = True

    def __init__(self, classifier: Spec, lanes: Mapping[str, Source], targets: Targets, random_state: int = 0) -> None:
        self.classifier = classifier
        self.lanes = lanes
        self.targets = targets
        self.random_state = random_state

    def fit(
        self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray, groups: np.ndarray, class_names: list[str]
    ) -> Self:
        """Learn from the recordings `X`, of shape (rows, 1) and ascending, whose classes `y` are 0, 1, ..."""
        recordings = X[:, 0].astype(int)
        self._size = len(class_names)
        self._blocks: list[_Block] = []
        trained = []
        for name, lane in self.lanes.items():
            data = lane.candidates[lane.chosen.get(recordings.tobytes(), 0)]
            rows = _even(data.present[recordings], y, self.random_state)
            if len(np.unique(y[rows])) < 2:
                continue
            preprocessor = Preprocessor(replace(self.classifier.abilities, skips_gaps=True))
            block = _Block(name, data, lane.out_of_range, preprocessor, self.targets)
            values = block.fit_transform(
                recordings[rows], y[rows], sample_weight[rows], groups[rows], self.random_state, self.classifier
            )
            if values is not None:
                self._blocks.append(block)
                trained.append((values, rows))
        if not self._blocks:
            return self

        deviations = np.concatenate([block.deviations for block in self._blocks])
        words = sum(values.shape[1] for values, _ in trained if sparse.issparse(values))
        self._dense = words <= max(MAX_DENSE_CELLS // len(y), len(deviations) - words)
        # Dense columns get a mean variance of one, which a classifier's default settings expect.
        self._gain = np.sqrt(len(deviations) / len(self._blocks)) if self._dense else 1.0
        matrix = self._joined(trained)
        del trained, values
        self._estimator = self.classifier.build(self.random_state)
        with self.classifier.blamed("failed to fit"):
            arguments = accepted(
                self._estimator.fit,
                sample_weight=sample_weight,
                groups=groups,
                recordings=recordings,
                feature_names=[name for block in self._blocks for name in block.names],
                class_names=class_names,
                feature_scales=np.maximum(self._gain * deviations, ROUNDING) if self._dense else None,
            )
            self._estimator.fit(matrix, y, **arguments)
        self._shares = 1.0 if "sample_weight" in arguments else np.bincount(y) / len(y)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Give probabilities of shape (rows, classes) for the recordings `X`, with classes equally likely before."""
        if not self._blocks:
            return np.full((len(X), self._size), 1 / self._size)
        matrix = self._joined([block.transform(X[:, 0].astype(int)) for block in self._blocks])
        with self.classifier.blamed("failed to predict"):
            answers = self._estimator.predict_proba(matrix)
            answers = checked_probabilities(self.classifier, answers, (len(X), self._size)) / self._shares
        return answers / answers.sum(axis=1, keepdims=True)

    def _joined(self, parts: Sequence[tuple[Any, np.ndarray]]) -> Any:
        """Each block's values, for the rows of its mask, side by side."""
        filled = [block.filled(*part, self._dense) for block, part in zip(self._blocks, parts, strict=True)]
        matrix = np.hstack(filled) if self._dense else sparse.hstack(filled, format="csr")
        matrix *= self._gain
        return matrix


def _even(present: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """The rows in which a lane is learnt from. Where having it goes with the class, every class keeps a like share."""
    if not is_uneven(present, y):
        return present
    random, sizes = np.random.default_rng(seed), np.bincount(y)
    share = (np.bincount(y, present) / sizes).min()
    kept = np.zeros(len(y), dtype=bool)
    for number, size in enumerate(sizes):
        kept[random.choice(np.flatnonzero(present & (y == number)), round(share * size), replace=False)] = True
    return kept


@dataclass
class _Block:
    """Prepares one lane's columns as for its own classifier, and scales them so that their variances sum to one."""

    lane: str
    data: LaneData
    out_of_range: Sequence[int]
    preprocessor: Preprocessor
    targets: Targets

    def fit_transform(
        self, recordings: np.ndarray, y: np.ndarray, weights: np.ndarray, groups: np.ndarray, seed: int, spec: Spec
    ) -> Any:
        """Learn from these recordings, and give them × columns, sparse with words. None if nothing varies."""
        data = self.data
        all_groups = np.zeros(data.recordings, dtype=int)
        all_groups[recordings] = groups
        codes = np.unique(y, return_inverse=True)[1]
        values = self.preprocessor.fit_transform(
            data, data.samples(recordings), codes, weights, all_groups, seed, sparse=takes_sparse(spec)
        )
        if values is None:
            return None
        shares = weights / weights.sum()
        if sparse.issparse(values):  # Words are weighted already. Standardising would make the rarest the loudest.
            mean = shares @ values
            spread = np.sqrt(np.maximum(shares @ values.power(2) - np.square(mean), 0))
            units, self._centres = np.ones(len(mean)), None
        else:
            self._centres, units = _mean_and_deviation(values, shares)
            mean, spread = np.zeros(len(units)), np.isfinite(units).astype(float)
            scales = self.targets.feature_scales(values, recordings)
            if scales is not None:
                units, spread = units / scales, spread * scales
        total = np.linalg.norm(spread)
        if not total:
            return None
        self._scales, self._mean = 1 / (units * total), mean / total
        self.deviations = spread / total
        self.names = [f"{self.lane}.{name}" for name in self.preprocessor.names(data)]
        return self._scaled(values)

    def transform(self, recordings: np.ndarray) -> tuple[Any, np.ndarray]:
        """The values of those of the recordings (ascending) that have the lane, and a mask of which they are."""
        rows = self.data.present[recordings] & ~np.isin(recordings, self.out_of_range)
        if not rows.any():
            return np.empty((0, len(self._mean))), rows
        return self._scaled(self.preprocessor.matrix(self.data, self.data.samples(recordings[rows]))), rows

    def filled(self, values: Any, rows: np.ndarray, dense: bool) -> Any:
        """The values in the `rows` of a mask, and in the others the training mean, which is no evidence."""
        if dense and sparse.issparse(values):
            values = values.toarray()
        if rows.all():
            return values if dense else sparse.csr_array(values)
        places = np.where(rows, np.cumsum(rows) - 1, -1)
        if dense:
            return np.vstack([values, self._mean])[places]
        # The mean is repeated for each absent recording, so of a vast vocabulary only the commonest words have theirs.
        mean = self._mean.copy()
        mean[np.argsort(-np.abs(mean))[MAX_DENSE_CELLS // self.data.recordings :]] = 0
        return sparse.vstack([sparse.csr_array(values), sparse.csr_array(mean[None])], format="csr")[places]

    def _scaled(self, values: Any) -> Any:
        """It changes `values`. A gap is put at its column's mean."""
        if self._centres is None:
            values.data *= self._scales[values.indices]
            return values
        values -= self._centres
        values *= self._scales
        values[np.isnan(values)] = 0
        return values


def _mean_and_deviation(values: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each column's measured values, weighted by row. The deviation is infinite where a column does not vary."""
    gaps = np.isnan(values)
    measured = np.einsum("i,ij->j", shares, ~gaps) if gaps.any() else 1.0
    centred = np.where(gaps, 0, values)
    mean = shares @ centred / measured
    centred -= mean
    centred[gaps] = 0
    deviation = np.sqrt(np.einsum("i,ij,ij->j", shares, centred, centred) / measured)
    return mean, np.where(deviation > ROUNDING * np.abs(mean), deviation, np.inf)
