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
    """`emissions` is states × patterns. A sequence starts in each state as often as it is `occupied`."""

    patterns: Patterns
    occupied: np.ndarray
    transitions: np.ndarray
    emissions: np.ndarray

    def likelihoods(self, powers: np.ndarray) -> np.ndarray:
        """Clips × states, up to a factor per clip."""
        return (self.emissions @ self.patterns.densities(powers)[0]).T

    def improved(self, powers: np.ndarray, fresh: np.ndarray, weights: np.ndarray, steps: int) -> tuple[float, "Hmm"]:
        """The log-likelihood per clip, and the model, after Baum-Welch. It refines the patterns too."""
        model, score = self, -np.inf
        for _ in range(steps):
            densities, scale = model.patterns.densities(powers)
            likelihoods = (model.emissions @ densities).T
            found = posterior(model.occupied, model.transitions, likelihoods, fresh)
            before, score = score, float(weights @ (found.logs + scale)) / max(len(weights), 1)
            if score - before < TOLERANCE:
                break
            credit = found.states.T * weights / likelihoods.T
            model = Hmm(
                Patterns.estimate(powers, model.emissions.T @ credit * densities),
                shares(weights @ found.states + SMOOTHING),
                shares(found.steps(model.transitions, weights) + SMOOTHING),
                shares(credit @ densities.T * model.emissions + SMOOTHING),
            )
        return score, model


@dataclass(frozen=True)
class States:
    """How series are cut, and the HMM of their clips with its states in the order of `STATES`."""

    cutter: Cutter
    hmm: Hmm

    @classmethod
    def fit(cls, cutter: Cutter, clips: Clips, weights: np.ndarray, random: np.random.Generator) -> Self:
        """`weights` has one per clip."""
        kept = _stretches(clips.owner, random)
        sizes = np.bincount(clips.owner)[clips.owner][kept] / np.bincount(clips.owner[kept])[clips.owner[kept]]
        clips, weights = clips.take(kept), shares(weights[kept] * sizes) * kept.sum()
        values = clips.values[:, : cutter.moving]
        patterns, data = Patterns.discover(values, weights, random), (moments(values), clips.fresh, weights)
        starts = patterns, _slices(values, len(patterns.share))
        trials = [_starting(one, way).improved(*data, TRIAL_STEPS) for one in starts for way in _groupings(one)]
        _, hmm = max(trials, key=lambda trial: trial[0])[1].improved(*data, MAX_STEPS)
        order = np.argsort(_motion(hmm.patterns, hmm.emissions, cutter.blobs), kind="stable")
        return cls(
            cutter, Hmm(hmm.patterns, hmm.occupied[order], hmm.transitions[order][:, order], hmm.emissions[order])
        )

    @classmethod
    def of(cls, recordings: Sequence[Features], seconds: float | None, seed: int | None) -> tuple[Self, Clips]:
        """Fitted on recordings that count alike, with their clips."""
        cutter = Cutter.fit(recordings, seconds)
        clips = cutter.cut(recordings)
        weights = clip_weights(clips, np.ones(len(recordings)))
        return cls.fit(cutter, clips, weights, np.random.default_rng(seed)), clips

    def powers(self, clips: Clips) -> np.ndarray:
        return moments(clips.values[:, : self.cutter.moving])

    def posterior(self, clips: Clips) -> Posterior:
        hmm = self.hmm
        return posterior(hmm.occupied, hmm.transitions, hmm.likelihoods(self.powers(clips)), clips.fresh)

    def timelines(self, clips: Clips, recordings: int) -> list[list[dict[str, Any]]]:
        """For each recording, the spans over which one state is the most probable."""
        state = self.posterior(clips).states.argmax(axis=1)
        firsts = np.flatnonzero(clips.fresh | (state != np.roll(state, 1)))
        spans = clips.spans.round(6).tolist()
        timelines: list[list[dict[str, Any]]] = [[] for _ in range(recordings)]
        for first, last in pairwise([*firsts, len(state)]):
            span = {"start": spans[first][0], "stop": spans[last - 1][1], "state": STATES[state[first]]}
            timelines[clips.owner[first]].append(span)
        return timelines

    def get_state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        hmm = state["hmm"] | {"patterns": Patterns(**state["hmm"]["patterns"])}
        return cls(Cutter(**state["cutter"]), Hmm(**hmm))


def describe(timeline: list[dict[str, Any]]) -> dict[str, Any]:
    """The timeline, with the share of its time in each state."""
    seconds = {name: sum(s["stop"] - s["start"] for s in timeline if s["state"] == name) for name in STATES}
    total = sum(seconds.values()) or 1.0
    return {"states": {name: own / total for name, own in seconds.items()}, "timeline": timeline}


def shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True)


def averaging(clips: Clips) -> np.ndarray:
    """A weight per clip. Those of one recording add up to nearly 1, and to less where it is short."""
    return 1 / (np.bincount(clips.owner)[clips.owner] + HALF_WEIGHT_CLIPS)


def clip_weights(clips: Clips, recordings: np.ndarray) -> np.ndarray:
    """Each recording's weight shared among its clips, with a mean of 1."""
    return shares(recordings[clips.owner] * averaging(clips)) * len(clips.owner)


def _stretches(owner: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Which clips lie in a random stretch of their recording."""
    if len(owner) <= MAX_CLIPS:
        return np.ones(len(owner), dtype=bool)
    sizes = np.bincount(owner)
    length = max(MAX_CLIPS // len(sizes), MIN_STRETCH)
    firsts = sizes.cumsum() - sizes + random.integers(np.maximum(sizes - length, 0) + 1)
    place = np.arange(len(owner)) - firsts[owner]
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
    filled, direction = np.nan_to_num(values), np.ones(values.shape[1])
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
    return Hmm(patterns, occupied, np.tile(occupied, (len(STATES), 1)), shares(shares(own) + patterns.share / 100))
