"""A classifier's inputs with some features at their typical values: rows of a matrix, or `Features` with series."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from cuefuse._extraction.items import TimedFrames
from cuefuse._extraction.lane_data import FeatureNames, LaneData
from cuefuse._learning.attribution_names import feature_names
from cuefuse._learning.lane_model import LaneModel
from cuefuse._learning.preparation import changed_item
from cuefuse._learning.series_noise import column_means, noise_like
from cuefuse._learning.typical import DRAWS
from cuefuse.features import Features

# The most draws of noise that stand in for a series. The budget allows as many for 30 columns.
SERIES_DRAWS = 4


@dataclass(frozen=True)
class FeatureMap:
    """The features of a classifier's columns.

    Attributes:
        names: Of the features.
        of_column: Shape (columns,). Each column's feature.
        shown: Shape (features,). The column whose value stands for the feature, or -1 where none does.
        is_word: Shape (features,). A word has no share where it is absent.
    """

    names: list[str]
    of_column: np.ndarray
    shown: np.ndarray
    is_word: np.ndarray

    @classmethod
    def of(cls, features: Sequence[str], own_names: Sequence[str], is_word: Sequence[bool]) -> "FeatureMap":
        """From each column's feature, its own name, and whether it is a word."""
        numbers: dict[tuple[str, bool], int] = {}
        of_column = np.array(
            [numbers.setdefault(key, len(numbers)) for key in zip(features, is_word, strict=True)], int
        )
        shown = np.full(len(numbers), -1)
        named = np.flatnonzero([feature == name for feature, name in zip(features, own_names, strict=True)])
        shown[of_column[named]] = named
        return cls([name for name, _ in numbers], of_column, shown, np.array([word for _, word in numbers], bool))

    def present(self, row: np.ndarray) -> np.ndarray:
        """Which columns of a row were measured, or are words that it has."""
        return ~np.isnan(row) & ~(self.is_word[self.of_column] & (row == 0))

    def players(self, row: np.ndarray) -> np.ndarray:
        """The features that are present in a row, and so can have a share."""
        return np.unique(self.of_column[self.present(row)])

    def total(self, values: np.ndarray) -> np.ndarray:
        """Sum the first axis, of columns, by feature."""
        totals = np.zeros((len(self.names), *values.shape[1:]))
        np.add.at(totals, self.of_column, values)
        return totals


def series_columns(layout: FeatureNames) -> list[str]:
    return [column for _, columns in layout.values() for column in columns]


def series_of(item: Features, layout: FeatureNames) -> list[np.ndarray]:
    """Each extractor's steps × columns. One without a series has no steps."""
    found = [(item.parts[key].frames if columns else None, columns) for key, (_, columns) in layout.items()]
    return [np.empty((0, len(columns))) if frames is None else frames for frames, columns in found]


def series_means(series: Sequence[np.ndarray]) -> np.ndarray:
    """The mean over time of each of the `series_columns`, from what `series_of` gives."""
    return np.concatenate([column_means(frames) for frames in series])


def _summary_features(data: LaneData) -> list[str]:
    return [feature for key, (names, _) in data.layout.items() for feature in feature_names(key, names)]


def _count_features(words: Sequence[str], model: LaneModel) -> tuple[list[str], list[bool]]:
    """The feature of each count, which for a category is its column, and whether it is a word."""
    learnt = model.preprocessor
    places = learnt.preparation.categories if learnt.preparation else []
    categories = {learnt.words[place - len(learnt.columns)] for own in places for place in own}
    features = [word.partition("=")[0] if word in categories else word for word in words]
    return features, [word not in categories for word in words]


class MatrixInputs:
    """The rows that a classifier of matrices gets, without the words that none of them has.

    Attributes:
        features: The features of the columns.
        values: Samples × columns, as measured.
        rows: The same as the classifier gets them, with NaN for a gap.
        places: Each column's place among all that the classifier has, before words are condensed.
        known: Each column's place in the model's `typical`, or -1.
        min_draws: Fewer of the many references than this are worse than the single one.
    """

    min_draws = DRAWS

    def __init__(self, model: LaneModel, data: LaneData, samples: np.ndarray, wild: np.ndarray) -> None:
        self._model = model
        learnt, sparse_words = model.preprocessor, model.preprocessor.sparse_words
        dense = learnt.rows(data, samples, wild)
        self._dense, self._summaries = dense.shape[1], len(learnt.columns)
        self.rows, self.places, words = dense, np.arange(self._dense), learnt.words
        self.values = np.hstack([data.matrix[samples][:, learnt.columns], dense[:, self._summaries :]])
        self.known = np.concatenate([learnt.columns, len(data.names) + np.arange(len(words))])
        if sparse_words:
            weighted: Any = replace(sparse_words, components=None).transform(data, samples, dense)[:, self._dense :]
            used = np.unique(weighted.indices)
            said = [sparse_words.words[place] for place in used]
            self.rows = np.hstack([self._scaled(dense), weighted[:, used].toarray()])
            self.values = np.hstack([self.values, data.counts.dense(samples, said)])
            self.places = np.concatenate([self.places, self._dense + used])
            self.known = np.concatenate([self.known, np.full(len(used), -1)])
            words = [*words, *said]
        counted, is_word = _count_features(words, model)
        features, names = _summary_features(data), data.names
        self.features = FeatureMap.of(
            [features[column] for column in learnt.columns] + counted,
            [names[column] for column in learnt.columns] + words,
            [False] * self._summaries + is_word,
        )
        self._is_word = self.features.is_word[self.features.of_column]
        self._said = self.places[self._dense :] - self._dense

    def _scaled(self, dense: np.ndarray) -> np.ndarray:
        words = self._model.preprocessor.sparse_words
        return (dense - words.centres) * words.scales if words else dense

    def references(self, many: bool, unknown: float) -> np.ndarray:
        """References × columns: the training mean, or with `many` likely values. An old model has only `unknown`."""
        typical = self._model.typical
        if typical is None:
            return self.wordless(np.full((1, len(self.places)), unknown))
        known = self.known[: self._dense]
        dense = typical.mean[None, known]
        if many:  # Drawn one by one, a category's values would not add up to one.
            dense = np.where(np.arange(self._dense) < self._summaries, typical.draws[:, known], dense)
        references = np.zeros((len(dense), len(self.places)))
        references[:, : self._dense] = self._scaled(dense)
        references[:, self._dense :] = typical.words[0, self._said]
        return references

    def wordless(self, rows: np.ndarray) -> np.ndarray:
        return np.where(self._is_word, 0, rows)

    def filled(self, rows: np.ndarray) -> np.ndarray:
        """The rows with the training mean in their gaps, unless the classifier skips those itself."""
        learnt = self._model.preprocessor
        if not (learnt.fills_rows or learnt.sparse_words):
            return rows
        usual = self.references(many=False, unknown=0.0)
        if learnt.preparation and learnt.fills_rows and self._model.typical is None:
            usual = learnt.preparation.draws.mean(axis=0)
        return np.where(np.isnan(rows), usual, rows)

    def players(self, sample: int) -> np.ndarray:
        """The features that were measured in a sample, and the words that it has."""
        return self.features.players(self.rows[sample])

    def priority(self, sample: int) -> np.ndarray:
        """Per feature, how much it is likely to matter."""
        typical = self._model.typical
        if typical is None:
            return self.features.total(np.abs(np.nan_to_num(self.rows[sample])) * self._is_word)
        return self.features.total(
            np.append(typical.relevance[self.known[: self._dense]], typical.words[1, self._said])
        )

    def size(self, sample: int) -> int:
        """How many numbers one call takes."""
        return len(self.places)

    def mixed(
        self, sample: int, kept: np.ndarray, references: np.ndarray, chosen: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        """Calls × columns: the sample's values of the features in `kept`, and elsewhere the reference `chosen`."""
        row = self.rows[sample]
        fixed = ~self.features.present(row)
        return np.where(kept[:, self.features.of_column] | fixed, self.filled(row[None]), references[chosen])

    def matrix(self, rows: np.ndarray) -> Any:
        """The rows as the classifier takes them: with all its words, sparse or condensed."""
        words = self._model.preprocessor.sparse_words
        if words is None:
            return rows
        if words.components is not None:
            components = words.components[self._said]
            return np.hstack([rows[:, : self._dense], rows[:, self._dense :] @ components])
        from scipy.sparse import csr_array

        own = csr_array(rows)
        structure = own.data, self.places[own.indices].astype(np.int32), own.indptr.astype(np.int32)
        return csr_array(structure, shape=(len(rows), self._dense + len(words.words)))

    def slopes(self, slopes: np.ndarray) -> np.ndarray:
        """Columns × classes, from the slopes of the columns of `matrix`."""
        words = self._model.preprocessor.sparse_words
        if words and words.components is not None:
            slopes = np.vstack([slopes[: self._dense], words.components @ slopes[self._dense :]])
        return slopes[self.places]

    def ask(self, batches: Sequence[np.ndarray]) -> np.ndarray:
        return self._model.ask(self.matrix(np.vstack(batches)))


class SeriesInputs:
    """The `Features` that a classifier of series gets. A column of a series and its summaries are one feature.

    Its columns are the summaries, the counts and the columns of the series. The attributes are as in `MatrixInputs`.
    """

    min_draws = 1

    def __init__(self, model: LaneModel, data: LaneData, samples: np.ndarray, wild: np.ndarray) -> None:
        self._model, self._items = model, model.preprocessor.items(data, samples, wild)
        self._layout, learnt = data.layout, model.preprocessor.words
        said = sorted({word for item in self._items for word in item.counts}.difference(learnt))
        counted, is_word = _count_features([*learnt, *said], model)
        columns = series_columns(data.layout)
        of_series = [feature for key, (_, own) in data.layout.items() for feature in feature_names(key, own)]
        by_column = dict(zip(columns, of_series, strict=True))
        summed = [by_column.get(source, own) for source, own in zip(data.sources, _summary_features(data), strict=True)]
        self._numbers = [*data.names, *learnt, *said]
        self.features = FeatureMap.of(
            summed + counted + of_series,
            self._numbers + columns,
            [False] * len(summed) + is_word + [False] * len(columns),
        )
        self._is_word = self.features.is_word[self.features.of_column]
        assert data.items is not None
        means = np.array([series_means(series_of(data.items[sample], data.layout)) for sample in samples])
        counts = np.array([[item.counts.get(word, 0) for word in [*learnt, *said]] for item in self._items])
        self.values = np.hstack([data.matrix[samples], counts, means])
        fixed = len(summed) + len(learnt)
        self.known = np.concatenate([np.arange(fixed), np.full(len(said), -1), fixed + np.arange(len(columns))])
        self._spans: dict[str, slice] = {}
        first = len(self._numbers)
        for key, (_, own) in data.layout.items():
            self._spans[key] = slice(first, first + len(own))
            first += len(own)

    def references(self, many: bool, unknown: float) -> np.ndarray:
        """References × columns, all at the training means. They differ in the noise that `mixed` gives a series."""
        typical = self._model.typical
        means = np.where(self._is_word, 0, np.append(typical.mean, 0)[self.known] if typical else unknown)
        return np.tile(means, (SERIES_DRAWS if many and typical and typical.texture.size else 1, 1))

    def players(self, sample: int) -> np.ndarray:
        return self.features.players(self.values[sample])

    def priority(self, sample: int) -> np.ndarray:
        typical = self._model.typical
        relevance = np.append(typical.relevance, 0)[self.known] if typical else 0
        in_series = np.arange(len(self.known)) >= len(self._numbers)
        return self.features.total(relevance + in_series.astype(float))

    def size(self, sample: int) -> int:
        series = [part.frames for part in self._items[sample].parts.values()]
        return len(self._numbers) + sum(frames.size for frames in series if frames is not None)

    def mixed(
        self, sample: int, kept: np.ndarray, references: np.ndarray, chosen: np.ndarray, random: np.random.Generator
    ) -> list[Features]:
        """For each call, the sample with the features that are not in `kept` as in the reference `chosen`."""
        item, inputs = self._items[sample], []
        hidden = ~kept[:, self.features.of_column] & ~np.isnan(self.values[sample])
        stand_ins = self._stand_ins(item, references, random)
        for own, number in zip(hidden, chosen, strict=True):
            reference = references[number]
            numbers = {self._numbers[place]: reference[place] for place in np.flatnonzero(own[: len(self._numbers)])}
            changed = changed_item(item, numbers, partial(self._hidden, own, stand_ins[number]))
            for part in changed.parts.values():
                part.counts = {word: count for word, count in part.counts.items() if count or word not in numbers}
            inputs.append(changed)
        return inputs

    def _stand_ins(
        self, item: Features, references: np.ndarray, random: np.random.Generator
    ) -> list[dict[str, np.ndarray]]:
        """For each reference and extractor, what replaces its series. An old model knows only of flat ones."""
        typical = self._model.typical
        if typical is None or not typical.texture.size:
            return [{key: reference[span] for key, span in self._spans.items()} for reference in references]
        found: list[dict[str, np.ndarray]] = [{} for _ in references]
        for (key, span), frames in zip(self._spans.items(), series_of(item, self._layout), strict=True):
            texture = typical.texture[:, span.start - len(self._numbers) : span.stop - len(self._numbers)]
            white = frames
            for number, reference in enumerate(references):
                # Each draw is followed by its mirror image, which cancels much of its luck.
                white = -white if number % 2 else random.standard_normal(frames.shape)
                found[number][key] = noise_like(reference[span], texture, white) if frames.size else frames
        return found

    def _hidden(
        self, hidden: np.ndarray, stand_ins: Mapping[str, np.ndarray], key: str, series: TimedFrames
    ) -> TimedFrames:
        frames, times = series
        replaced = hidden[self._spans[key]] & ~np.isnan(frames)
        return np.where(replaced, stand_ins[key].astype(frames.dtype), frames), times

    def ask(self, batches: Sequence[list[Features]]) -> np.ndarray:
        return self._model.ask([item for batch in batches for item in batch])
