"""The step between a lane's measurements and its classifier, learnt inside the fold."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from cuefuse._extraction.items import TimedFrames
from cuefuse._extraction.lane_data import LaneData
from cuefuse._learning import gaps
from cuefuse._learning import preparation as preparing
from cuefuse._learning.preparation import Change, Preparation
from cuefuse._learning.spellings import in_trained_spelling
from cuefuse._learning.words import MAX_COMPONENTS, MAX_SPARSE_WORDS, SparseWords, vocabulary
from cuefuse._registry.abilities import Abilities
from cuefuse.features import Features

# Most features already differ among this many samples, which spares reading the rest.
GLANCE = 32


@dataclass
class Preprocessor:
    """Chooses a classifier's columns, clips wild values and deals with gaps.

    Attributes:
        abilities: Those of the classifier.
        columns: The summaries that varied in training.
        words: The counts that are dense columns.
        preparation: None in a model of format 1 or 2, whose classifier takes the values as they were measured.
        sparse_words: The other counts, where the classifier gets them as a sparse matrix or as their components.
    """

    abilities: Abilities
    columns: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=int))
    words: list[str] = field(default_factory=list)
    preparation: Preparation | None = None
    sparse_words: SparseWords | None = None

    def fit_transform(
        self,
        data: LaneData,
        samples: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray,
        groups: np.ndarray,
        seed: int,
        *,
        sparse: bool,
    ) -> Any:
        """Learn from the training samples.

        Args:
            samples: The numbers of the training samples, ascending.
            y: The class of each: 0, 1, ...
            weights: The weight of each.
            groups: The group of each of the study's recordings.
            sparse: Whether words are kept sparse.

        Returns:
            What the classifier is fitted to: samples × columns, or each sample's `Features`. None where nothing varies.
        """
        random = np.random.default_rng(seed)
        items = None if data.items is None else [data.items[sample] for sample in samples]
        if items and all(_alike(items[0], item) for item in items):
            return None
        words = vocabulary(data, samples, groups, data.counts.is_word, MAX_SPARSE_WORDS) if not items else []
        condense = not sparse and self._would_outweigh(data, words)
        weighted = sparse or condense
        self.words = vocabulary(data, samples, groups, ~data.counts.is_word if weighted else None)
        values, preparation = self._learn_columns(data, samples, y, weights, random)
        self.preparation = preparation
        if items:
            # Counts are never NaN, so an empty category becomes the usual shares.
            usual = weights @ np.nan_to_num(values) / (weights @ ~np.isnan(values))
            usual[: len(self.columns)] = np.nan
            self.preparation = replace(preparation, draws=usual[None])
            return self._items(data, samples, values, preparing.equalisers(items, y, weights, self._change, random))
        if weighted and words:
            blocks = self._blocks(data)
            self.sparse_words, matrix = SparseWords.fit_transform(data, samples, words, values, blocks, weights)
            if not condense:
                return matrix
            self.sparse_words = self.sparse_words.condensed(matrix, seed)
            return self.sparse_words.transform(data, samples, values)
        if not values.shape[1]:
            return None
        if not self.abilities.skips_gaps:
            values = gaps.fill_rows(values, preparation.categories, weights, random)
            draws = preparing.likely_rows(values, y, weights, preparation.categories, random)
            self.preparation = replace(preparation, draws=draws)
        return values

    def names(self, data: LaneData) -> list[str]:
        """The names of the columns."""
        names = data.names
        return (
            [names[column] for column in self.columns]
            + self.words
            + (self.sparse_words.names if self.sparse_words else [])
        )

    @property
    def fills_rows(self) -> bool:
        """Whether a row's gaps are filled before the classifier sees it."""
        return self.preparation is not None and len(self.preparation.draws) > 0

    def matrix(self, data: LaneData, samples: np.ndarray, wild: np.ndarray | None = None) -> Any:
        """`rows`, or with `sparse_words`, the matrix of those and the words."""
        values = self.rows(data, samples, wild)
        return self.sparse_words.transform(data, samples, values) if self.sparse_words else values

    def rows(self, data: LaneData, samples: np.ndarray, wild: np.ndarray | None = None) -> np.ndarray:
        """Samples × columns, with their gaps. `wild` marks, in samples × summaries, values to take as unmeasured."""
        categories = self.preparation.categories if self.preparation else []
        if categories:
            data = replace(data, counts=in_trained_spelling(data.counts, self.words))
        values = preparing.table(data, samples, self.columns, self.words, categories)
        if wild is not None and wild.any():
            values[:, : len(self.columns)][wild[:, self.columns]] = np.nan
        return self.preparation.clip(values) if self.preparation else values

    def items(self, data: LaneData, samples: np.ndarray, wild: np.ndarray) -> list[Features]:
        """Each sample's `Features`. A column of a series is unmeasured where one of its summaries is `wild`."""
        assert data.items is not None
        if self.preparation is None:
            return [data.items[sample] for sample in samples]

        def without(strange: np.ndarray, key: str, series: TimedFrames) -> TimedFrames:
            frames, times = series
            return self._change(key, (np.where(np.isin(data.layout[key][1], strange), np.nan, frames), times))

        sources = np.array(data.sources if wild.any() else [])
        changes = [partial(without, sources[row]) if row.any() else self._change for row in wild]
        return self._items(data, samples, self.rows(data, samples, wild), changes)

    def _learn_columns(
        self, data: LaneData, samples: np.ndarray, y: np.ndarray, weights: np.ndarray, random: np.random.Generator
    ) -> tuple[np.ndarray, Preparation]:
        """Samples × the columns that vary, with gaps equalised and values clipped, and those columns' limits."""
        summaries = data.matrix.shape[1]
        categories = preparing.category_words(data, samples, self.words)
        if data.items is not None:  # Such a classifier has a vocabulary of its own.
            self.words = [word for words in categories for word in words]
        self.columns = np.arange(summaries)
        values = preparing.table(data, samples, self.columns, self.words, self._places(categories))
        if np.isnan(values).any():
            values = gaps.equalise_rows(values, y, weights, random)

        varies = _varying(values)
        self.columns = np.flatnonzero(varies[:summaries])
        self.words = list(compress(self.words, varies[summaries:]))
        if not varies.all():
            values = values[:, varies]

        low, high = preparing.limits(values[:, : len(self.columns)])
        if self.abilities.absolute:
            low[:], high[:] = -np.inf, np.inf
        preparation = Preparation(self._places(categories), low, high, draws=values[:0].copy())
        return preparation.clip(values), preparation

    def _would_outweigh(self, data: LaneData, words: Sequence[str]) -> bool:
        """Whether the lane has summaries, and these words as dense columns would outnumber them."""
        summaries = data.matrix.shape[1]
        return summaries > 0 and len(words) > max(summaries, MAX_COMPONENTS) and not self.abilities.absolute

    def _blocks(self, data: LaneData) -> np.ndarray:
        """The number of each dense column's extractor. All categories count as one more."""
        sizes = [len(names) for names, _ in data.layout.values()]
        owners = np.repeat(np.arange(len(sizes)), sizes)
        return np.concatenate([owners[self.columns], np.full(len(self.words), len(sizes))])

    def _places(self, categories: Sequence[Sequence[str]]) -> list[list[int]]:
        """Where each category's words are among the columns."""
        places = {word: place for place, word in enumerate(self.words, start=len(self.columns))}
        found = ([places[word] for word in words if word in places] for words in categories)
        return [own for own in found if own]

    @property
    def _change(self) -> Change:
        return preparing.unchanged if self.abilities.skips_gaps else preparing.filled

    def _items(
        self, data: LaneData, samples: np.ndarray, values: np.ndarray, changes: Sequence[Change]
    ) -> list[Features]:
        assert data.items is not None and self.preparation
        names = self.names(data)
        (values,) = self.preparation.completions(values)
        return [
            preparing.changed_item(data.items[sample], dict(zip(names, row.tolist(), strict=True)), change)
            for sample, row, change in zip(samples, values, changes, strict=True)
        ]


def _varying(values: np.ndarray) -> np.ndarray:
    """Which columns have more than one value."""
    glance = values[:: len(values) // GLANCE + 1]
    varies = np.fmin.reduce(glance) < np.fmax.reduce(glance)
    rest = values[:, ~varies]
    varies[~varies] = np.fmin.reduce(rest) < np.fmax.reduce(rest)
    return varies


def _alike(a: Features, b: Features) -> bool:
    def arrays(features: Features) -> Sequence[Any]:
        series = [part.frames for part in features.parts.values() if part.frames is not None]
        return [list(features.summary.values()), *series]

    pairs = zip(arrays(a), arrays(b), strict=True)
    return a.counts == b.counts and all(np.array_equal(one, other, equal_nan=True) for one, other in pairs)
