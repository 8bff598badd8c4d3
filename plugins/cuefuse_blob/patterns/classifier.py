"""The `pattern-hmm` classifier."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field

from cuefuse.errors import InputError, NoSignal
from cuefuse.estimator import Classifier
from cuefuse.evidence import balance, fit_pool, to_probabilities
from cuefuse.features import Features
from cuefuse_blob.citations import BLOB_MOTION
from cuefuse_blob.patterns.chains import posterior
from cuefuse_blob.patterns.clips import Clips, Cutter
from cuefuse_blob.patterns.clusters import Patterns, moments
from cuefuse_blob.patterns.states import States, averaging, clip_weights, describe, normalised

if TYPE_CHECKING:
    from cuefuse.sections import LaneView, Section

# A class's counts start from this many clips of what all classes do.
PRIOR_CLIPS = 10
# Folds of people on which the terms of the evidence are weighed.
FOLDS = 4
# A term is measured in its usual size, which is at least this many nats a clip, and levels off at the second.
MIN_TERM, MAX_TERM = 1e-3, 3
# The prior on a term's weight, and the least weight, which keeps recordings ranked where no term proved itself.
WEIGHT_MEAN, WEIGHT_DEVIATION, MIN_WEIGHT = 0.3, 0.7, 0.01
# With fewer clips than this, three states fitted to one recording are mostly noise.
MIN_OWN_CLIPS = 20


@dataclass(frozen=True)
class _ClassModels:
    """The common model, adapted to each class. The first axis of every array is the class.

    Attributes:
        occupied, transitions: As in `Hmm`.
        usage: The share of each motion pattern, and the share of each posture.
    """

    occupied: np.ndarray
    transitions: np.ndarray
    usage: list[np.ndarray]


class PatternHmm(Classifier):
    """Clusters of short motion patterns, and a three-state HMM of their sequence for each class.

    A prediction's details hold `states`, the share of the measured time in each state, and `timeline`, a list of
    spans with `start`, `stop` and `state`. Times are seconds on the file's clock, or row numbers without one. The
    timeline comes from the model that all classes share, so it does not depend on the class predicted.

    Likelihoods are taken per clip. A longer recording therefore gives a steadier probability, not a more extreme one,
    and one of only a few clips is drawn toward chance. A hand that is never seen is no evidence. Beyond 15,000 clips,
    the states are fitted on a random stretch of each recording, but the classes still learn from all of it.

    Any series will do. Without the columns `head_speed`, `left_hand_speed` and `right_hand_speed`, every column that
    varies counts as motion. States are then ranked by the mean plus the deviation of the standardised columns.

    The report's section comes from one fit on the whole study without its labels, so it is a description, not a test.

    Args:
        clip: Seconds of a clip. The default is 0.5 for blobs, and the usual time step for any other series.
        random_state: Seeds the clustering.
    """

    takes_features = absolute = True
    citations = BLOB_MOTION

    def __init__(
        self, clip: Annotated[float, Field(gt=0, le=3600)] | None = None, random_state: int | None = 0
    ) -> None:
        self.clip = clip
        self.random_state = random_state

    def fit(self, X: Sequence[Features], y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the patterns and states without labels, adapt them to each class, and weigh the three terms.

        Args:
            X: The features of each recording, with a series.
            y: Class labels, shape (recordings,).
            sample_weight: Shape (recordings,). Classes are equally likely, whatever their sizes and weights.
            groups: Each recording's subject, shape (recordings,). The terms are weighed on held-out groups.
        """
        given = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
        groups = np.arange(len(X)) if groups is None else np.asarray(groups)
        if not len(X) == len(y) == len(given) == len(groups) or not (given > 0).any():
            raise InputError(f"Expected a label, weight and group for each of {len(X)} series, and a weight above 0.")
        rows = np.flatnonzero(given > 0)
        X = [X[row] for row in rows.tolist()]
        random = np.random.default_rng(self.random_state)
        self.classes_, y = np.unique(np.asarray(y)[rows], return_inverse=True)
        given = balance(y, given[rows])

        cutter = Cutter.fit(X, self.clip)
        clips = cutter.cut(X)
        weights = clip_weights(clips, given)
        self.states_ = States.fit(cutter, clips, weights, random)
        self.postures_ = Patterns.discover(clips.values[:, cutter.moving :], weights, random)

        clip_fold = (np.unique(groups[rows], return_inverse=True)[1] % FOLDS)[clips.recording]
        by_class = (y[clips.recording] == np.arange(len(self.classes_))[:, None]) * weights
        without_fold = [by_class * (clip_fold != fold) for fold in range(FOLDS)]
        self.class_models_, *fold_models = self._adapted(clips, [by_class, *without_fold])

        terms = self._terms(clips, self.class_models_, len(X))
        self.sizes_ = np.maximum(np.sqrt(np.average(np.square(terms).mean(axis=2), 0, given)), MIN_TERM)
        # Each recording has clips in one fold only, and terms of zero in the others.
        held_out = sum(
            self._terms(clips.take(clip_fold == fold), models, len(X)) for fold, models in enumerate(fold_models)
        )
        pooled = fit_pool(self._levelled(held_out), y, given / given.mean(), WEIGHT_MEAN, WEIGHT_DEVIATION, True)
        self.weights_ = np.maximum(pooled.coefficients, MIN_WEIGHT)
        return self

    def _responsibilities(self, clips: Clips) -> list[tuple[Patterns, np.ndarray]]:
        """The motion patterns and the postures, each with its probabilities as patterns × clips."""
        kinds = self.states_.hmm.patterns, self.postures_
        parts = np.hsplit(clips.values, [self.states_.cutter.moving])
        return [(kind, kind.responsibilities(moments(part))[0]) for kind, part in zip(kinds, parts, strict=True)]

    def _adapted(self, clips: Clips, weightings: Sequence[np.ndarray]) -> list[_ClassModels]:
        """The common model adapted to each class, once for each array of weights of shape (classes, clips)."""
        hmm = self.states_.hmm
        found = self.states_.posterior(clips)
        mixtures = self._responsibilities(clips)
        adapted = []
        for weights in weightings:
            occupied = normalised(weights @ found.states + PRIOR_CLIPS * hmm.occupied)
            steps = np.array([found.steps(hmm.transitions, of_class) for of_class in weights])
            transitions = normalised(steps + PRIOR_CLIPS * hmm.transitions)
            usage = [normalised(weights @ own.T + PRIOR_CLIPS * kind.share) for kind, own in mixtures]
            adapted.append(_ClassModels(occupied, transitions, usage))
        return adapted

    def _terms(self, clips: Clips, models: _ClassModels, recordings: int) -> np.ndarray:
        """Mean log-likelihoods per clip, shape (recordings, 3, classes), centred over the classes.

        The three terms are those of the sequence of states, of the motion patterns and of the postures.
        """
        likelihoods = self.states_.hmm.likelihoods(self.states_.powers(clips))
        chains = zip(models.occupied, models.transitions, strict=True)
        logs = [np.array([posterior(*chain, likelihoods, clips.fresh).logs for chain in chains])]
        for usage, (kind, probabilities) in zip(models.usage, self._responsibilities(clips), strict=True):
            logs.append(np.log(usage / kind.share @ probabilities))
        weights = averaging(clips)
        terms = np.array([[np.bincount(clips.recording, weights * own, recordings) for own in term] for term in logs])
        return (terms - terms.mean(axis=1, keepdims=True)).transpose(2, 0, 1)

    def _levelled(self, terms: Any) -> np.ndarray:
        """The terms in units of their usual size, levelling off at `MAX_TERM`."""
        return MAX_TERM * np.tanh(terms / (MAX_TERM * self.sizes_[:, None]))

    def predict_proba(self, X: Sequence[Features]) -> np.ndarray:
        """Class probabilities, shape (recordings, classes)."""
        terms = self._terms(self.states_.cutter.cut(X), self.class_models_, len(X))
        return to_probabilities(self.weights_ @ self._levelled(terms))

    def details(self, X: Sequence[Features]) -> list[dict[str, Any]]:
        """For each recording, its `timeline` and the share of that time in each of the `states`."""
        return [describe(timeline) for timeline in self.states_.timelines(self.states_.cutter.cut(X), len(X))]

    def untrained_details(self, X: Sequence[Features]) -> list[dict[str, Any]]:
        """As `details`, with states fitted on these windows of one recording."""
        states, clips = States.of(X, self.clip, self.random_state)
        if len(clips.recording) < MIN_OWN_CLIPS:
            raise NoSignal(f"too short for states without a model ({len(clips.recording)} of {MIN_OWN_CLIPS} clips)")
        return [describe(timeline) for timeline in states.timelines(clips, len(X))]

    def report_section(self, view: "LaneView") -> "Section | None":
        """The states' speeds, the time in each by class, and some timelines."""
        from cuefuse_blob.patterns.section import section

        return section(view, self.clip)

    def get_state(self) -> dict[str, Any]:
        """All that was learnt, as a model file saves it."""
        return {
            "states": self.states_.get_state(),
            "postures": asdict(self.postures_),
            "habits": asdict(self.class_models_),
            "classes": self.classes_,
            "sizes": self.sizes_,
            "weights": self.weights_,
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Restore a fitted classifier from what `get_state` gave."""
        self.states_ = States.from_state(state["states"])
        self.postures_ = Patterns(**state["postures"])
        self.class_models_ = _ClassModels(**state["habits"])
        self.classes_ = state["classes"]
        self.sizes_ = state["sizes"]
        self.weights_ = state["weights"]
