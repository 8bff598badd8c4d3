"""One lane's fitted classifier, with what was learnt around it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Any, Self

import numpy as np

from cuefuse._extraction.items import TimedFrames
from cuefuse._extraction.lane_data import LaneData
from cuefuse._learning import gaps
from cuefuse._learning import preparation as preparing
from cuefuse._learning.preparation import Change, Preparation
from cuefuse._learning.ranges import Ranges
from cuefuse._learning.spellings import in_trained_spelling
from cuefuse._registry.abilities import Abilities
from cuefuse._registry.spec import Spec, accepted
from cuefuse._registry.verify import checked_probabilities
from cuefuse.evidence import balance, to_evidence, to_probabilities
from cuefuse.features import Features

# A word is kept if this many training groups used it: one person's own words only identify that person.
MIN_GROUPS_PER_WORD = 2
MAX_WORDS = 2000
# Keeps one window's flat zero from overruling all the others.
WINDOW_FLOOR = 1e-6
# Most features already differ among this many samples, which spares reading the rest.
GLANCE = 32
# Rows with gaps that are predicted at a time, which bounds the memory that their completions take.
COMPLETED_AT_ONCE = 256


@dataclass(frozen=True)
class Targets:
    """Per recording, `y` indexes `classes` and `groups` numbers the group."""

    classes: tuple[str, ...]
    y: np.ndarray
    groups: np.ndarray


@dataclass
class LaneModel:
    """Turns a lane's data into probabilities that are free of priors.

    Attributes:
        size: How many classes the study has.
        seen: The classes in the training data. With fewer than two, the lane gives nothing.
        unheard: The classes that were in training, but never with this lane. It says nothing about them.
        columns: The summaries that varied in training.
        words: The vocabulary.
        estimator: None where nothing varied, which makes every class equally likely.
        shares: The training proportions, where the estimator could not be given balancing weights.
        candidate: Which of a search's candidates this is.
        preparation: None in a model of format 1 or 2, whose classifier takes the values as they were measured.
        ranges: None there too, and for another system's scores, which mean the same whatever was trained on.
    """

    spec: Spec
    size: int
    seen: np.ndarray
    unheard: np.ndarray
    columns: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=int))
    words: list[str] = field(default_factory=list)
    estimator: Any = None
    shares: np.ndarray | None = None
    candidate: int = 0
    preparation: Preparation | None = None
    ranges: Ranges | None = None

    @classmethod
    def fit(cls, spec: Spec, data: LaneData, recordings: np.ndarray, targets: Targets, seed: int) -> Self:
        samples = data.samples(recordings)
        owner = data.owner[samples]
        seen, y = np.unique(targets.y[owner], return_inverse=True)
        model = cls(spec, len(targets.classes), seen, np.setdiff1d(targets.y[recordings], seen))
        if len(seen) < 2:
            return model
        weights = balance(y, 1 / np.bincount(owner)[owner])
        model.words = vocabulary(data, samples, targets.groups)
        random = np.random.default_rng(seed)
        prepare = model._training_rows if data.items is None else model._training_items
        inputs = prepare(data, samples, y, weights, random)
        if inputs is None:
            return model
        has_series = any(columns for _, columns in data.layout.values())
        if has_series or not spec.abilities.absolute:
            model.ranges = Ranges.fit(data, samples, y, people=len(np.unique(targets.groups[owner])))
        model.estimator = spec.build(seed)
        with spec.blamed("failed to fit"):
            arguments = accepted(
                model.estimator.fit,
                sample_weight=weights,
                groups=targets.groups[owner],
                recordings=owner,
                feature_names=data.names if data.items else model._names(data),
                class_names=[targets.classes[number] for number in seen],
            )
            model.estimator.fit(inputs, y, **arguments)
        if "sample_weight" not in arguments:
            model.shares = np.bincount(y) / len(y)
        return model

    @property
    def _skips_gaps(self) -> bool:
        return self.spec.abilities.skips_gaps

    def _names(self, data: LaneData) -> list[str]:
        names = data.names
        return [names[column] for column in self.columns] + self.words

    def _learn_columns(
        self, data: LaneData, samples: np.ndarray, y: np.ndarray, weights: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        """Learn which columns vary, and their limits. Returns samples × those columns, with gaps equalised."""
        size = data.matrix.shape[1]
        categories = preparing.category_words(data, samples, self.words)
        if data.items is not None:  # Such a classifier has a vocabulary of its own.
            self.words = [word for words in categories for word in words]
        self.columns = np.arange(size)
        values = preparing.table(data, samples, self.columns, self.words, self._places(categories))
        if np.isnan(values).any():
            values = gaps.equalise_rows(values, y, weights, random)
        varies = _varying(values)
        self.columns, self.words = np.flatnonzero(varies[:size]), list(compress(self.words, varies[size:]))
        values = values if varies.all() else values[:, varies]
        low, high = preparing.limits(values[:, : len(self.columns)])
        if self.spec.abilities.absolute:
            low[:], high[:] = -np.inf, np.inf
        self.preparation = Preparation(self._places(categories), low, high, values[:0].copy())
        return self.preparation.clip(values)

    def _places(self, categories: Sequence[Sequence[str]]) -> list[list[int]]:
        """Where each category's words are among the columns."""
        places = {word: place for place, word in enumerate(self.words, start=len(self.columns))}
        found = ([places[word] for word in words if word in places] for words in categories)
        return [own for own in found if own]

    def _training_rows(
        self, data: LaneData, samples: np.ndarray, y: np.ndarray, weights: np.ndarray, random: np.random.Generator
    ) -> np.ndarray | None:
        """Samples × columns, or None where nothing varies."""
        values = self._learn_columns(data, samples, y, weights, random)
        assert self.preparation
        if not values.shape[1]:
            return None
        if not self._skips_gaps:
            categories = self.preparation.categories
            values = gaps.fill_rows(values, categories, weights, random)
            draws = preparing.likely_rows(values, y, weights, categories, random)
            self.preparation = replace(self.preparation, draws=draws)
        return values

    def _training_items(
        self, data: LaneData, samples: np.ndarray, y: np.ndarray, weights: np.ndarray, random: np.random.Generator
    ) -> list[Features] | None:
        """The samples' `Features`, or None where they are all alike."""
        assert data.items is not None
        items = [data.items[sample] for sample in samples]
        if all(_alike(items[0], item) for item in items):
            return None
        values = self._learn_columns(data, samples, y, weights, random)
        assert self.preparation
        # Counts are never NaN, so an empty category becomes the usual shares.
        usual = weights @ np.nan_to_num(values) / (weights @ ~np.isnan(values))
        usual[: len(self.columns)] = np.nan
        self.preparation = replace(self.preparation, draws=usual[None])
        return self._items(data, samples, values, preparing.equalisers(items, y, weights, self._change, random))

    @property
    def _change(self) -> Change:
        return preparing.unchanged if self._skips_gaps else preparing.filled

    def _items(
        self, data: LaneData, samples: np.ndarray, values: np.ndarray, changes: Sequence[Change]
    ) -> list[Features]:
        assert data.items is not None and self.preparation
        names, (values,) = self._names(data), self.preparation.completions(values)
        return [
            preparing.changed_item(data.items[sample], dict(zip(names, row.tolist(), strict=True)), change)
            for sample, row, change in zip(samples, values, changes, strict=True)
        ]

    def _values(self, data: LaneData, samples: np.ndarray) -> np.ndarray:
        """Samples × the columns that were trained on, with their gaps."""
        if self.preparation is None:
            return preparing.table(data, samples, self.columns, self.words, [])
        if self.preparation.categories:
            data = replace(data, counts=in_trained_spelling(data.counts, self.words))
        values = preparing.table(data, samples, self.columns, self.words, self.preparation.categories)
        return self.preparation.clip(values)

    def out_of_range(self, data: LaneData, recordings: np.ndarray) -> dict[int, str]:
        """Which of these recordings have values too far from those of training to give evidence, and why."""
        samples = data.samples(recordings)
        return self.ranges.judge(data, samples).reasons if self.ranges and len(samples) else {}

    def predict(self, data: LaneData, recordings: np.ndarray) -> np.ndarray:
        """The given recordings × classes, NaN where the lane is absent. A class not in training gets zero."""
        result = np.full((data.recordings, self.size), np.nan)
        samples = data.samples(recordings)
        wild = np.zeros((len(samples), data.matrix.shape[1]), dtype=bool)
        if self.ranges and len(samples):
            verdict = self.ranges.judge(data, samples)
            samples, wild = samples[~verdict.refused], verdict.wild[~verdict.refused]
        if len(self.seen) >= 2 and len(samples):
            present, firsts, windows = np.unique(data.owner[samples], return_index=True, return_counts=True)
            probabilities = self._per_sample(data, samples, wild)
            pooled = probabilities[firsts]
            if (several := windows > 1).any():
                evidence = np.add.reduceat(to_evidence(probabilities, WINDOW_FLOOR), firsts) / windows[:, None]
                pooled[several] = to_probabilities(evidence[several])
            result[present] = 0.0
            even = 1 / (len(self.seen) + len(self.unheard))
            result[np.ix_(present, self.unheard)] = even
            result[np.ix_(present, self.seen)] = pooled * (1 - even * len(self.unheard))
        return result[recordings]

    def _per_sample(self, data: LaneData, samples: np.ndarray, wild: np.ndarray) -> np.ndarray:
        """Samples × classes. `wild` marks, in samples × summaries, the values to take as unmeasured."""
        if self.estimator is None:
            return np.full((len(samples), len(self.seen)), 1 / len(self.seen))
        values = self._values(data, samples)
        if wild.any():
            values[:, : len(self.columns)][wild[:, self.columns]] = np.nan
        if data.items is None:
            probabilities = self._over_gaps(values)
        elif self.preparation is None:
            probabilities = self._ask([data.items[sample] for sample in samples])
        else:
            probabilities = self._ask(self._items(data, samples, values, self._changes(data, wild)))
        if self.shares is not None:
            probabilities = probabilities / self.shares
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def _changes(self, data: LaneData, wild: np.ndarray) -> list[Change]:
        """For each sample, the change of its series, in which the columns with `wild` summaries are unmeasured."""

        def without(strange: np.ndarray, key: str, series: TimedFrames) -> TimedFrames:
            frames, times = series
            return self._change(key, (np.where(np.isin(data.layout[key][1], strange), np.nan, frames), times))

        sources = np.array(data.sources if wild.any() else [])
        return [partial(without, sources[row]) if row.any() else self._change for row in wild]

    def _over_gaps(self, values: np.ndarray) -> np.ndarray:
        """Samples × classes. A row with gaps gets the mean of its answers, over likely values in them."""
        if self.preparation is None or not len(self.preparation.draws):
            return self._ask(values)
        missing = np.isnan(values)
        whole, empty = ~missing.any(axis=1), missing.all(axis=1)
        probabilities = np.empty((len(values), len(self.seen)))
        probabilities[empty] = 1 if self.shares is None else self.shares
        if whole.any():
            probabilities[whole] = self._ask(values if whole.all() else values[whole])
        rows = np.flatnonzero(~whole & ~empty)
        for first in range(0, len(rows), COMPLETED_AT_ONCE):
            some = rows[first : first + COMPLETED_AT_ONCE]
            answers = self._ask(np.vstack(self.preparation.completions(values[some])))
            probabilities[some] = answers.reshape(-1, len(some), len(self.seen)).mean(axis=0)
        return probabilities

    def _ask(self, inputs: Any) -> np.ndarray:
        with self.spec.blamed("failed to predict"):
            return checked_probabilities(self.spec, self.estimator.predict_proba(inputs), (len(inputs), len(self.seen)))

    def details(self, data: LaneData) -> dict[int, list[Any]]:
        """What the classifier offers about each recording's windows. A series keeps its gaps, so none is described."""
        details: dict[int, list[Any]] = {}
        if Abilities.of(self.estimator).details and len(data.owner):
            inputs: Any = data.items
            if inputs is None:
                inputs = self._values(data, np.arange(len(data.owner)))
                if self.preparation and len(self.preparation.draws):
                    inputs = np.where(np.isnan(inputs), self.preparation.draws.mean(axis=0), inputs)
            with self.spec.blamed("failed to give one detail for each row"):
                for recording, detail in zip(data.owner.tolist(), self.estimator.details(inputs), strict=True):
                    details.setdefault(recording, []).append(detail)
        return details


def _varying(values: np.ndarray) -> np.ndarray:
    """Which columns have more than one value."""
    glance = values[:: len(values) // GLANCE + 1]
    varies = np.fmin.reduce(glance) < np.fmax.reduce(glance)
    rest = values[:, ~varies]
    varies[~varies] = np.fmin.reduce(rest) < np.fmax.reduce(rest)
    return varies


def vocabulary(data: LaneData, samples: np.ndarray, groups: np.ndarray) -> list[str]:
    """The words of these samples that the most groups used, without any that never vary."""
    counts, size = data.counts, len(data.counts.words)
    if not size:
        return []
    kept = np.isin(counts.samples, samples) & (counts.values != 0)
    columns, values = counts.columns[kept], counts.values[kept]
    users = np.bincount(np.unique(groups[data.owner[counts.samples[kept]]] * size + columns) % size, minlength=size)
    usual = np.zeros(size)
    usual[columns] = values
    users[np.bincount(columns, values == usual[columns], size) == len(samples)] = 0
    commonest = np.argsort(-users, kind="stable")[:MAX_WORDS]
    return [counts.words[i] for i in sorted(commonest[users[commonest] >= MIN_GROUPS_PER_WORD])]


def _alike(a: Features, b: Features) -> bool:
    def arrays(features: Features) -> Sequence[Any]:
        series = [part.frames for part in features.parts.values() if part.frames is not None]
        return [list(features.summary.values()), *series]

    pairs = zip(arrays(a), arrays(b), strict=True)
    return a.counts == b.counts and all(np.array_equal(one, other, equal_nan=True) for one, other in pairs)
