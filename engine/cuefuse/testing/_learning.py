"""The rules for classifiers, fusers and modalities."""

import json
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from cuefuse._extraction.measurement import Measurement
from cuefuse._model.estimators import Packer, restored, state_of
from cuefuse._registry.abilities import Abilities
from cuefuse._registry.spec import Spec, accepted
from cuefuse._registry.verify import checked_probabilities
from cuefuse._study.config import LaneConfig
from cuefuse._study.lanes import Lane
from cuefuse.errors import InputError
from cuefuse.evidence import balance, to_probabilities
from cuefuse.features import Features
from cuefuse.testing._example import Example
from cuefuse.testing._samples import CLASSES
from cuefuse.testing._snapshots import snapshot
from cuefuse.testing._trial import GIVE_EXAMPLES, Broken, ComponentTrial, Untried, on, same, through_archive

# Enough recordings for a classifier's own five-fold split, and few enough to fit at once.
TRAINING, TESTING, STEPS, LANES = 36, 12, 24, 3
# Deviations between the made-up classes: any learner tells them apart.
SEPARATION = 3.0
MISSING_SHARE = 0.2
# Copies of one example differ by up to this share, so that no class is without variance.
JITTER = 0.01
# A learner that is right this rarely on plain data, whichever class is called 0, has its columns the wrong way round.
REVERSED = 0.25


@dataclass(frozen=True)
class Data:
    """Made-up data to learn from.

    Attributes:
        X: `TRAINING` rows to train on, then `TESTING` rows to predict.
        y: Shape (rows,). The class of each row.
        names: The other arguments that `fit` may name.
    """

    X: Any
    y: np.ndarray
    names: dict[str, Any]

    @property
    def shape(self) -> tuple[int, int]:
        return TESTING, int(self.y.max()) + 1


def _labels(classes: int) -> np.ndarray:
    return np.arange(TRAINING + TESTING) % classes


def _fitted(spec: Spec, data: Data) -> Any:
    learner = spec.build(0)
    if Abilities.of(learner).learns:
        y = data.y[:TRAINING].copy()
        subjects = np.arange(TRAINING) // 3
        offered = accepted(learner.fit, sample_weight=balance(y), groups=subjects, **data.names)
        # The engine hands over a matrix of its own, but shares `Features`.
        learner.fit(data.X[:TRAINING].copy(), y, **offered)
    return learner


def _predicted(spec: Spec, learner: Any, data: Data) -> np.ndarray:
    return checked_probabilities(spec, learner.predict_proba(data.X[TRAINING:]), data.shape)


class _Learning(ComponentTrial):
    """A component that gives probabilities."""

    def data(self, classes: int = 2, gaps: bool = False) -> Data:
        """Fresh data of so many classes. With `gaps`, some of its values are NaN."""
        raise NotImplementedError

    @classmethod
    def rules(cls, abilities: Abilities) -> list[str]:
        own = ["three_classes", "class_order", "independent_rows", "state_unchanged", "saving"]
        return super().rules(abilities) + own

    def inputs(self) -> Data:
        return self.data()

    @staticmethod
    def work(spec: Spec, inputs: Data) -> np.ndarray:
        return _predicted(spec, _fitted(spec, inputs), inputs)

    def first(self) -> np.ndarray:
        spec = self.spec
        data = self.data()
        try:
            self._learner = _fitted(spec, data)
        except InputError as error:
            if any(example.input is not None for example in self.examples):
                raise
            raise Untried(f"It refuses made-up data ({error}). {GIVE_EXAMPLES}") from error
        return _predicted(spec, self._learner, data)

    @property
    def learner(self) -> Any:
        """The component as the first run fitted it."""
        self.require_output()
        return self._learner

    def workers(self) -> None:
        with on("sending it back from a worker once fitted"):
            cloudpickle.dumps(self.learner)
        super().workers()

    def _with_gaps(self) -> None:
        """Code for NaN runs only on such data, so the rules that it most often breaks are tried on it too."""
        data = self.data(gaps=True)
        before = snapshot(data)
        first = snapshot(self.work(self.spec, data))
        same(before, snapshot(data), "It changes its input, which others share", exact=True)
        same(first, snapshot(self.work(self.spec, data)), "Two runs on the same input differ", exact=True)

    def three_classes(self) -> None:
        self.require_output()
        data = self.data(3)
        # One that is for two classes only says so with InputError.
        with on("three classes"), suppress(InputError):
            self.work(self.spec, data)

    def class_order(self) -> None:
        def reverses(probabilities: np.ndarray, y: np.ndarray) -> bool:
            return np.mean(probabilities[np.arange(TESTING), y[TRAINING:]] >= 0.5) < REVERSED

        self.require_output()
        data = self.data()
        if reverses(self.result, data.y):
            other = self.relabelled(data)
            if reverses(self.work(self.spec, other), other.y):
                raise Broken("It favours the wrong class on plain data. Column k is the probability of y == k.")

    def relabelled(self, data: Data) -> Data:
        """The same data, with the two classes' numbers swapped."""
        return replace(data, y=1 - data.y)

    def independent_rows(self) -> None:
        learner = self.learner
        rows = self.data().X[TRAINING:]
        with on("a single row"):
            alone = np.concatenate([learner.predict_proba(rows[row : row + 1]) for row in range(TESTING)])
        same(snapshot(self.result), snapshot(alone), "A row's probabilities depend on the rows predicted with it")

    def state_unchanged(self) -> None:
        before = snapshot(self.learner)
        self.learner.predict_proba(self.data().X[:TESTING])
        same(before, snapshot(self.learner), "Predicting changes it, so threads cannot share it", exact=True)

    def saving(self) -> None:
        abilities = Abilities.of(self.learner)
        if abilities.gives_state != abilities.takes_state:
            raise Broken("It needs both get_state and set_state, or neither.")
        packer = Packer(self.suite.registry)
        saved = through_archive(state_of(self.spec, self.learner), packer.pack, packer.unpack)
        with on("predicting after loading"):
            loaded = _predicted(self.spec, restored(self.spec, saved), self.data())
        same(snapshot(self.result), snapshot(loaded), "It predicts differently once saved and loaded")


class FuserTrial(_Learning):
    """The rules for a fuser."""

    def data(self, classes: int = 2, gaps: bool = False) -> Data:
        y = _labels(classes)
        random = np.random.default_rng(0)
        evidence = random.normal(size=(len(y), LANES, classes)) + SEPARATION * np.eye(classes)[y, None]
        probabilities = to_probabilities(evidence.reshape(-1, classes)).reshape(evidence.shape)
        if gaps:
            absent = random.random((len(y), LANES)) < 2 * MISSING_SHARE
            absent[absent.all(axis=1), 0] = False
            probabilities[absent] = np.nan
        return Data(probabilities, y, {"lane_names": tuple(f"lane{number}" for number in range(LANES))})

    def relabelled(self, data: Data) -> Data:
        return replace(data, X=data.X[..., ::-1], y=1 - data.y)

    def absent_input(self) -> None:
        self.require_output()
        with on("recordings that lack some lanes, which are NaN"):
            self._with_gaps()
        alone = self.data()
        alone.X[:, :-1] = np.nan
        with on("lanes that are NaN for every recording"):
            self.work(self.spec, alone)


class ClassifierTrial(_Learning):
    """The rules for a classifier."""

    @classmethod
    def rules(cls, abilities: Abilities) -> list[str]:
        return super().rules(abilities) + (["details"] if abilities.details else [])

    def recordings(self) -> list[dict[str, Features]]:
        """What each extractor gave for a few recordings. With none, the data is made up."""
        given = [example.input for example in self.examples if example.input is not None]
        if not all(isinstance(features, Features) for features in given):
            raise Broken("The input of a classifier's example is the cuefuse.Features of one recording.")
        return [features.parts or {"example": features} for features in given]

    def data(self, classes: int = 2, gaps: bool = False) -> Data:
        y = _labels(classes)
        random = np.random.default_rng(0)
        given = self.recordings()
        items = []
        for row, label in enumerate(y):
            parts = given[row % len(given)] if given else {"made-up": _made_up(label, classes, random)}
            items.append(Features.combine({key: _varied(part, gaps, random) for key, part in parts.items()}))
        names = {"recordings": np.arange(TRAINING), "class_names": list(CLASSES[:classes])}
        if self.spec.abilities.takes_features:
            return Data(items, y, names | {"feature_names": list(items[0].summary)})
        words = sorted({word for item in items for word in item.counts})
        matrix = np.array([[*item.summary.values(), *(item.counts.get(word, 0) for word in words)] for item in items])
        varying = np.fmin.reduce(matrix[:TRAINING]) < np.fmax.reduce(matrix[:TRAINING])
        columns = np.array([*items[0].summary, *words])[varying].tolist()
        return Data(matrix[:, varying], y, names | {"feature_names": columns})

    def absent_input(self) -> None:
        self.require_output()
        with on("features of which some are NaN, that is unmeasured"):
            self._with_gaps()

    def details(self) -> None:
        details = list(self.learner.details(self.data().X[TRAINING:]))
        if len(details) != TESTING:
            raise Broken(f"It gives {len(details)} details for {TESTING} rows.")
        with on("writing its details as JSON"):
            json.dumps(details)


def _made_up(label: int, classes: int, random: np.random.Generator) -> Features:
    """A series and its means, and scores as from another system."""
    frames = random.normal(size=(STEPS, 3)) * (1 + label) + random.normal(SEPARATION * np.eye(3)[label])
    probabilities = to_probabilities(random.normal(SEPARATION * np.eye(classes)[[label]]))[0]
    summary = dict(zip("xyz", frames.mean(axis=0), strict=True))
    summary |= {f"p_{name}": value for name, value in zip(CLASSES, probabilities, strict=False)}
    return Features(summary, frames, times=np.arange(STEPS) / 10, columns=tuple("xyz"))


def _varied(part: Features, gaps: bool, random: np.random.Generator) -> Features:
    def varied(values: np.ndarray) -> np.ndarray:
        values = (values * (1 - JITTER * random.random(values.shape))).astype(values.dtype)
        values[gaps & (random.random(values.shape) < MISSING_SHARE)] = np.nan
        return values

    copy = deepcopy(part)
    copy.summary = dict(zip(part.summary, varied(np.array([*part.summary.values()], float)).tolist(), strict=True))
    copy.frames = None if part.frames is None else varied(part.frames)
    return copy


def _features_of(measurement: Measurement) -> Features:
    summary = dict(zip(measurement.names, measurement.summaries[0], strict=True))
    return Features(
        summary, measurement.frames, times=measurement.times, columns=measurement.columns, counts=measurement.counts[0]
    )


class ModalityTrial(ClassifierTrial):
    """The preset's classifier on what its extractors make of their samples."""

    @classmethod
    def rules(cls, abilities: Abilities) -> list[str]:
        return ["definition", "output", "absent_input", "saving"]

    def _choice(self, kind: str, choice: dict[str, Any]) -> dict[str, Any]:
        """Options that the preset leaves open are those of the component's examples."""
        return self.suite.trials(self.suite.registry.get(kind, choice["name"]))[0].spec.options | choice

    @cached_property
    def lane(self) -> Lane:
        preset = self.component.load()
        config = LaneConfig(input="input", features=preset.features, classifier=preset.classifier)
        assert config.features and config.classifier
        features = [self._choice("extractor", choice) for choice in config.features]
        chosen = {"features": features, "classifier": self._choice("classifier", config.classifier)}
        return Lane.resolve(self.component.name, config.model_copy(update=chosen), self.suite.registry, Path.cwd())

    @cached_property
    def spec(self) -> Spec:
        return self.lane.classifier

    def definition(self) -> None:
        _ = self.lane

    @cached_property
    def _measured(self) -> dict[str, list[Features]]:
        measured = {}
        for extractor in self.lane.extractors:
            inputs = self.suite.trials(extractor.spec.component)[0].examples
            examples = [replace(example, options=extractor.spec.options) for example in inputs or [Example()]]
            trial = self.suite.trial(extractor.spec.component, examples)
            measured[extractor.key] = [_features_of(measurement) for measurement in trial.result]
        return measured

    def recordings(self) -> list[dict[str, Features]]:
        return [dict(zip(self._measured, parts, strict=True)) for parts in zip(*self._measured.values(), strict=False)]

    def first(self) -> np.ndarray:
        # Unlike a refusal of made-up data, a refusal of the preset's own features is a fault.
        data = self.data()
        self._learner = _fitted(self.spec, data)
        return _predicted(self.spec, self._learner, data)
