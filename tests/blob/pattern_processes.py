"""Synthetic series from known three-state processes."""

import numpy as np

from cuefuse import Features
from cuefuse_blob.patterns.clips import DISTANCES, SPEEDS

NAMES = np.array(["over-control", "normal", "agitation"])


def chain(stay, forward=0.5):
    """Transitions under which the three states are equally common."""
    ahead = np.roll(np.eye(3), 1, axis=1)
    return stay * np.eye(3) + (1 - stay) * (forward * ahead + (1 - forward) * ahead.T)


def walk(transitions, steps, random):
    states, limits = [random.integers(3)], transitions.cumsum(axis=1)[:, :2]
    for draw in random.random(steps - 1):
        states.append(int((limits[states[-1]] < draw).sum()))
    return np.array(states)


def table(states, random, means=(0, 3, 6), deviations=(1, 1, 1), rate=None):
    means = np.reshape(means, (3, -1))[states]
    frames = random.normal(means, np.array(deviations)[states, None])
    return Features(frames=frames, times=rate and np.arange(len(states)) / rate)


def blobs(states, random, rate=10, hands=True):
    """Each state lasts a second. The person's posture has nothing to do with it."""
    level = np.repeat(np.array([0.1, 0.6, 2.5])[states], rate)[:, None] * [0.4, 1, 1]
    speeds = level * random.lognormal(0, 0.5, level.shape)
    frames = np.hstack([speeds, random.uniform(1, 3, 3) + random.normal(0, 0.2, level.shape)])
    frames[:, 1:] = frames[:, 1:] if hands else np.nan
    return Features(frames=frames, columns=SPEEDS + DISTANCES, times=np.arange(len(frames)) / rate)


def sample(chains, each, steps, random, make=table, **options):
    y = np.tile(np.arange(len(chains)), each)
    truth = [walk(chains[label], steps, random) for label in y]
    return [make(states, random, **options) for states in truth], y, truth


def recovered(model, X, truth, seconds=1.0):
    """The share of steps whose state has the right name."""
    right = []
    for found, states in zip(model.details(X), truth, strict=True):
        spans = found["timeline"]
        at = np.searchsorted([span["stop"] for span in spans], (np.arange(len(states)) + 0.4) * seconds)
        right += list(np.array([span["state"] for span in spans])[at] == NAMES[states])
    return np.mean(right)
