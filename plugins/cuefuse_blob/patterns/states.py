"""The three states behind the patterns. They are learnt without labels."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from cuefuse.features import Features
from cuefuse_blob.patterns.chains import Posterior, posterior
from cuefuse_blob.patterns.clips import Clips, Cutter
from cuefuse_blob.patterns.clusters import Patterns, moments

# From the least motion to the most.
STATES = ("over-control", "normal", "agitation")
# Baum-Welch sees a stretch of each recording: about this many clips in all, and from each at least the second.
MAX_CLIPS, MIN_STRETCH = 15_000, 20
# Its steps for choosing among starting points, its most steps after, and the gain per clip (nats) at which it stops.
TRIAL_STEPS, MAX_STEPS, TOLERANCE = 4, 40, 2e-4
# Steps of the power method, for a direction that need only be rough.
POWER_STEPS = 8
# Clips added to every count, so that nothing is impossible.
SMOOTHING = 0.1
# A recording of this many clips counts half as much as an endless one, in training and as evidence.
HALF_WEIGHT_CLIPS = 10


@dataclass(frozen=True)
class Hmm:
    """A hidden Markov model whose states emit mixtures of the same patterns.

    Attributes:
        occupied: The share of clips in each state, shape (states,). It is also the start probability.
        transitions: Shape (states, states), from row to column.
        emissions: Each state's weight on each pattern, shape (states, patterns).
    """

    patterns: Patterns
    occupied: np.ndarray
    transitions: np.ndarray
    emissions: np.ndarray

    def likelihoods(self, powers: np.ndarray) -> np.ndarray:
        """Each state's likelihood, shape (clips, states), up to a factor per clip, given the clips' `moments`."""
        return (self.emissions @ self.patterns.densities(powers)[0]).T

    def baum_welch(self, powers: np.ndarray, fresh: np.ndarray, weights: np.ndarray, steps: int) -> tuple[float, "Hmm"]:
        """Re-estimate the model, its patterns included, until it stops gaining.

        Args:
            powers: The clips' `moments`.
            fresh: Whether each clip begins a sequence, shape (clips,).
            weights: Shape (clips,).
            steps: The most iterations.

        Returns:
            The log-likelihood per clip, in nats, and the new model.
        """
        model, score = self, -np.inf
        for _ in range(steps):
            densities, scale = model.patterns.densities(powers)
            likelihoods = (model.emissions @ densities).T
            found = posterior(model.occupied, model.transitions, likelihoods, fresh)
            before = score
            score = float(weights @ (found.logs + scale)) / max(len(weights), 1)
            if score - before < TOLERANCE:
                break
            credit = found.states.T * weights / likelihoods.T
            model = Hmm(
                Patterns.estimate(powers, model.emissions.T @ credit * densities),
                normalised(weights @ found.states + SMOOTHING),
                normalised(found.steps(model.transitions, weights) + SMOOTHING),
                normalised(credit @ densities.T * model.emissions + SMOOTHING),
            )
        return score, model


@dataclass(frozen=True)
class States:
    """How series are cut, and the HMM of their clips with its states in the order of `STATES`."""

    cutter: Cutter
    hmm: Hmm

    @classmethod
    def fit(cls, cutter: Cutter, clips: Clips, weights: np.ndarray, random: np.random.Generator) -> Self:
        """Fit the HMM from several starting points, keep the best, and order its states by their motion.

        Args:
            cutter: What cut the clips.
            clips: The training clips. Of very many, a stretch of each recording is used.
            weights: Shape (clips,).
            random: Draws the stretches and seeds the clustering.
        """
        kept = _stretches(clips.recording, random)
        # A kept clip stands for those of its recording that were dropped.
        recording = clips.recording[kept]
        stands_for = np.bincount(clips.recording)[recording] / np.bincount(recording)[recording]
        clips = clips.take(kept)
        weights = normalised(weights[kept] * stands_for) * kept.sum()

        values = clips.values[:, : cutter.moving]
        patterns = Patterns.discover(values, weights, random)
        powers = moments(values)
        trials = [
            _starting(start, grouping).baum_welch(powers, clips.fresh, weights, TRIAL_STEPS)
            for start in (patterns, _slices(values, len(patterns.share)))
            for grouping in _groupings(start)
        ]
        _, best = max(trials, key=lambda trial: trial[0])
        _, hmm = best.baum_welch(powers, clips.fresh, weights, MAX_STEPS)
        order = np.argsort(_motion(hmm.patterns, hmm.emissions, cutter.blobs), kind="stable")
        return cls(
            cutter, Hmm(hmm.patterns, hmm.occupied[order], hmm.transitions[order][:, order], hmm.emissions[order])
        )

    @classmethod
    def of(cls, recordings: Sequence[Features], seconds: float | None, seed: int | None) -> tuple[Self, Clips]:
        """Cut recordings into clips of `seconds`, fit on them with equal weights, and return the states and clips."""
        cutter = Cutter.fit(recordings, seconds)
        clips = cutter.cut(recordings)
        weights = clip_weights(clips, np.ones(len(recordings)))
        return cls.fit(cutter, clips, weights, np.random.default_rng(seed)), clips

    def powers(self, clips: Clips) -> np.ndarray:
        """The `moments` of the clips' motion columns."""
        return moments(clips.values[:, : self.cutter.moving])

    def posterior(self, clips: Clips) -> Posterior:
        """Run the forward-backward algorithm on the clips."""
        hmm = self.hmm
        return posterior(hmm.occupied, hmm.transitions, hmm.likelihoods(self.powers(clips)), clips.fresh)

    def timelines(self, clips: Clips, recordings: int) -> list[list[dict[str, Any]]]:
        """The spans over which one state is the most probable.

        Args:
            clips: As `cutter` cut them.
            recordings: How many recordings were cut, those without a clip included.

        Returns:
            For each recording, a list of dicts with `start` and `stop` in seconds, and the `state`'s name.
        """
        state = self.posterior(clips).states.argmax(axis=1)
        firsts = np.flatnonzero(clips.fresh | (state != np.roll(state, 1)))
        spans = clips.spans.round(6).tolist()
        timelines: list[list[dict[str, Any]]] = [[] for _ in range(recordings)]
        for first, last in pairwise([*firsts, len(state)]):
            span = {"start": spans[first][0], "stop": spans[last - 1][1], "state": STATES[state[first]]}
            timelines[clips.recording[first]].append(span)
        return timelines

    def get_state(self) -> dict[str, Any]:
        """The fields as nested dicts. Their names are part of the model file's format."""
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Rebuild from what `get_state` gave."""
        hmm = state["hmm"] | {"patterns": Patterns(**state["hmm"]["patterns"])}
        return cls(Cutter(**state["cutter"]), Hmm(**hmm))


def describe(timeline: list[dict[str, Any]]) -> dict[str, Any]:
    """One recording's details: its `timeline`, and under `states` the share of that time in each state."""
    seconds = {name: sum(s["stop"] - s["start"] for s in timeline if s["state"] == name) for name in STATES}
    total = sum(seconds.values()) or 1.0
    return {"states": {name: own / total for name, own in seconds.items()}, "timeline": timeline}


def normalised(counts: np.ndarray) -> np.ndarray:
    """Counts divided by their sum along the last axis."""
    return counts / counts.sum(axis=-1, keepdims=True)


def averaging(clips: Clips) -> np.ndarray:
    """Weights for averaging clips, shape (clips,). A recording's add up to nearly 1, and to less if it is short."""
    return 1 / (np.bincount(clips.recording)[clips.recording] + HALF_WEIGHT_CLIPS)


def clip_weights(clips: Clips, recordings: np.ndarray) -> np.ndarray:
    """Share each recording's weight, of shape (recordings,), among its clips. The result has a mean of 1."""
    return normalised(recordings[clips.recording] * averaging(clips)) * len(clips.recording)


def _stretches(recording: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Which clips lie in a random stretch of their recording."""
    if len(recording) <= MAX_CLIPS:
        return np.ones(len(recording), dtype=bool)
    sizes = np.bincount(recording)
    length = max(MAX_CLIPS // len(sizes), MIN_STRETCH)
    firsts = sizes.cumsum() - sizes + random.integers(np.maximum(sizes - length, 0) + 1)
    place = np.arange(len(recording)) - firsts[recording]
    return (place >= 0) & (place < length)


def _motion(patterns: Patterns, mixtures: np.ndarray, blobs: bool) -> np.ndarray:
    """How much each of mixtures × patterns moves.

    Of speeds that is their level. Other columns may show motion as level or as spread, so both count.
    """
    mean = mixtures @ patterns.mean
    spread = np.sqrt(mixtures @ (patterns.variance + patterns.mean**2) - mean**2)
    return (mean if blobs else mean + spread).sum(axis=1)


def _slices(values: np.ndarray, size: int) -> Patterns:
    """Equally common patterns along the direction that persists most from clip to clip.

    Clustering is blind to order, and may spend its patterns on noise or on a long tail. These are a second start.
    """
    filled = np.nan_to_num(values)
    direction = np.ones(values.shape[1])
    for _ in range(POWER_STEPS):
        along = filled @ direction
        direction = along[1:] @ filled[:-1] + along[:-1] @ filled[1:]
        direction /= np.linalg.norm(direction) or 1
    rank = np.argsort(filled @ direction, kind="stable").argsort()
    return Patterns.estimate(moments(values), np.eye(size)[:, rank * size // max(len(rank), 1)])


def _groupings(patterns: Patterns) -> list[np.ndarray]:
    """Ways to give each pattern a state, with none left empty: by thirds of the motion, and by likeness."""
    from scipy.cluster.hierarchy import cut_tree, ward  # Predicting is spared this import.

    size = len(patterns.share)
    if size == len(STATES):
        return [np.arange(size)]
    order = np.argsort(patterns.mean.sum(axis=1), kind="stable")
    below = patterns.share[order].cumsum()[:-1]
    first = np.abs(below[:-1] - 1 / 3).argmin()
    second = first + 1 + np.abs(below[first + 1 :] - 2 / 3).argmin()
    thirds = np.searchsorted([first, second], order.argsort())
    return [thirds, cut_tree(ward(patterns.mean), len(STATES))[:, 0]]


def _starting(patterns: Patterns, grouping: np.ndarray) -> Hmm:
    """States that mostly emit their own patterns, and follow each other at random."""
    own = (grouping == np.arange(len(STATES))[:, None]) * patterns.share
    occupied = own.sum(axis=1)
    return Hmm(
        patterns, occupied, np.tile(occupied, (len(STATES), 1)), normalised(normalised(own) + patterns.share / 100)
    )
