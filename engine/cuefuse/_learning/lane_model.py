"""One lane's fitted classifier, with what was learnt around it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cuefuse._extraction.lane_data import FeatureNames, LaneData
from cuefuse._learning.preprocessor import Preprocessor
from cuefuse._learning.ranges import Ranges
from cuefuse._learning.typical import Typical
from cuefuse._registry.abilities import Abilities
from cuefuse._registry.spec import Spec, accepted
from cuefuse._registry.verify import checked_probabilities
from cuefuse.evidence import balance, to_evidence, to_probabilities

# Keeps one window's flat zero from overruling all the others.
WINDOW_FLOOR = 1e-6
# Rows with gaps that are predicted at a time, which bounds the memory that their completions take.
COMPLETED_AT_ONCE = 256


@dataclass(frozen=True)
class Targets:
    """Per recording, `y` indexes `classes` and `groups` numbers the group. `emphasis` weighs it within its class."""

    classes: tuple[str, ...]
    y: np.ndarray
    groups: np.ndarray
    emphasis: np.ndarray | None = None

    def feature_scales(self, inputs: Any, owner: np.ndarray) -> np.ndarray | None:
        """How much each column of a fit's `inputs` should count, or None for all alike, as with classes."""
        return None


@dataclass
class LaneModel:
    """Turns a lane's data into probabilities that are free of priors.

    Attributes:
        size: How many classes the study has.
        seen: The classes in the training data. With fewer than two, the lane gives nothing.
        unheard: The classes that were in training, but never with this lane. It says nothing about them.
        preprocessor: What makes the classifier's input.
        estimator: None where nothing varied, which makes every class equally likely.
        shares: The training proportions, where the estimator could not be given balancing weights.
        candidate: Which of a search's candidates this is.
        ranges: None in a model of format 1 or 2, and for another system's scores, which have no range of their own.
        typical: What attributions are taken against. Only a fit that may be explained is given it.
    """

    spec: Spec
    size: int
    seen: np.ndarray
    unheard: np.ndarray
    preprocessor: Preprocessor
    estimator: Any = None
    shares: np.ndarray | None = None
    candidate: int = 0
    ranges: Ranges | None = None
    typical: Typical | None = None

    @classmethod
    def fit(cls, spec: Spec, data: LaneData, recordings: np.ndarray, targets: Targets, seed: int) -> Self:
        """Fit a lane's classifier.

        Args:
            spec: The classifier and its options.
            data: The lane's features of all the study's recordings.
            recordings: The numbers of those to train on. Classes weigh the same, and windows share a weight.
            targets: The class and group of all the study's recordings.
        """
        samples = data.samples(recordings)
        owner = data.owner[samples]
        seen, y = np.unique(targets.y[owner], return_inverse=True)
        unheard = np.setdiff1d(targets.y[recordings], seen)
        model = cls(spec, len(targets.classes), seen, unheard, Preprocessor(spec.abilities))
        if len(seen) < 2:
            return model
        emphasis = 1.0 if targets.emphasis is None else targets.emphasis[owner]
        weights = balance(y, emphasis / np.bincount(owner)[owner])
        sparse = bool(data.counts.is_word.any()) and takes_sparse(spec)
        inputs = model.preprocessor.fit_transform(data, samples, y, weights, targets.groups, seed, sparse=sparse)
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
                feature_names=data.names if data.items else model.preprocessor.names(data),
                class_names=[targets.classes[number] for number in seen],
            )
            if accepted(model.estimator.fit, feature_scales=None):
                arguments["feature_scales"] = targets.feature_scales(inputs, owner)
            model.estimator.fit(inputs, y, **arguments)
        if "sample_weight" not in arguments:
            model.shares = np.bincount(y) / len(y)
        return model

    def fits_typical(self, layout: FeatureNames) -> bool:
        """Whether any `typical` is of these features, as one from a damaged file may not be."""
        series = self.spec.abilities.takes_features
        of_series = sum(series * len(columns) for _, columns in layout.values())
        columns = sum(len(names) for names, _ in layout.values()) + of_series
        learnt = self.preprocessor
        words = len(learnt.sparse_words.words) if learnt.sparse_words else 0
        return self.typical is None or self.typical.fits(columns + len(learnt.words), of_series, words, len(self.seen))

    def out_of_range(self, data: LaneData, recordings: np.ndarray) -> dict[int, str]:
        """Which of these recordings have values too far from those of training to give evidence, and why."""
        samples = data.samples(recordings)
        return self.ranges.judge(data, samples).reasons if self.ranges and len(samples) else {}

    def usable(self, data: LaneData, recordings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These recordings' samples that are in range, and in samples × summaries, the values to take as unmeasured."""
        samples = data.samples(recordings)
        if not (self.ranges and len(samples)):
            return samples, np.zeros((len(samples), data.matrix.shape[1]), dtype=bool)
        verdict = self.ranges.judge(data, samples)
        return samples[~verdict.refused], verdict.wild[~verdict.refused]

    def predict(self, data: LaneData, recordings: np.ndarray) -> np.ndarray:
        """The given recordings × classes, NaN where the lane is absent. A class not in training gets zero."""
        result = np.full((data.recordings, self.size), np.nan)
        samples, wild = self.usable(data, recordings)
        if len(self.seen) >= 2 and len(samples):
            present, firsts, windows = np.unique(data.owner[samples], return_index=True, return_counts=True)
            probabilities = self._per_sample(data, samples, wild)
            pooled = probabilities[firsts]
            several = windows > 1
            if several.any():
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
        if data.items is not None:
            probabilities = self._ask(self.preprocessor.items(data, samples, wild))
        elif self.preprocessor.fills_rows:
            probabilities = self._over_gaps(self.preprocessor.rows(data, samples, wild))
        else:
            probabilities = self._ask(self.preprocessor.matrix(data, samples, wild))
        return self._without_priors(probabilities)

    def ask(self, inputs: Any) -> np.ndarray:
        """Rows × seen classes, free of priors, for inputs in the form that the classifier takes."""
        return self._without_priors(self._ask(inputs))

    def _without_priors(self, probabilities: np.ndarray) -> np.ndarray:
        if self.shares is not None:
            probabilities = probabilities / self.shares
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def _over_gaps(self, values: np.ndarray) -> np.ndarray:
        """Samples × classes. A row with gaps gets the mean of its answers, over likely values in them."""
        preparation = self.preprocessor.preparation
        assert preparation
        missing = np.isnan(values)
        whole, empty = ~missing.any(axis=1), missing.all(axis=1)
        probabilities = np.empty((len(values), len(self.seen)))
        probabilities[empty] = 1 if self.shares is None else self.shares
        if whole.any():
            probabilities[whole] = self._ask(values if whole.all() else values[whole])
        rows = np.flatnonzero(~whole & ~empty)
        for first in range(0, len(rows), COMPLETED_AT_ONCE):
            some = rows[first : first + COMPLETED_AT_ONCE]
            answers = self._ask(np.vstack(preparation.completions(values[some])))
            probabilities[some] = answers.reshape(-1, len(some), len(self.seen)).mean(axis=0)
        return probabilities

    def _ask(self, inputs: Any) -> np.ndarray:
        rows = len(inputs) if isinstance(inputs, list) else inputs.shape[0]
        with self.spec.blamed("failed to predict"):
            return checked_probabilities(self.spec, self.estimator.predict_proba(inputs), (rows, len(self.seen)))

    def details(self, data: LaneData) -> dict[int, list[Any]]:
        """What the classifier offers about each recording's windows. A series keeps its gaps, so none is described."""
        details: dict[int, list[Any]] = {}
        if Abilities.of(self.estimator).details and len(data.owner):
            inputs: Any = data.items
            if inputs is None:
                inputs = self.preprocessor.matrix(data, np.arange(len(data.owner)))
                preparation = self.preprocessor.preparation
                if preparation and self.preprocessor.fills_rows:
                    inputs = np.where(np.isnan(inputs), preparation.draws.mean(axis=0), inputs)
            with self.spec.blamed("failed to give one detail for each row"):
                for recording, detail in zip(data.owner.tolist(), self.estimator.details(inputs), strict=True):
                    details.setdefault(recording, []).append(detail)
        return details


def takes_sparse(spec: Spec) -> bool:
    """Whether a classifier says that it takes a sparse matrix, by `takes_sparse` or in scikit-learn's tags."""
    if spec.abilities.takes_features or spec.abilities.absolute:
        return False
    for base in spec.cls.__mro__:
        own = vars(base)
        if "takes_sparse" in own:  # Asking for the tags would import scikit-learn.
            return bool(own["takes_sparse"])
        if "__sklearn_tags__" in own:
            with spec.blamed("failed to give its tags"):
                return bool(spec.build().__sklearn_tags__().input_tags.sparse)
        # What a base class says is not true of methods that were written over it.
        if own.keys() & {"fit", "predict_proba", "details"} and not base.__module__.startswith("sklearn."):
            return False
    return False
