"""`pattern-hmm` on synthetic three-state processes, beside a GaussianHMM of hmmlearn for each class."""

import logging
import sys
from itertools import permutations

import numpy as np
from hmmlearn.hmm import GaussianHMM

from measuring import ROOT, fastest, show

sys.path.insert(0, str(ROOT / "tests"))

from blob.pattern_processes import blobs, chain, recovered, sample, table
from cuefuse import Features
from cuefuse_blob.patterns.classifier import PatternHmm

SEEDS = range(10)
CHAINS = [chain(0.95), chain(0.8)]
RARE = [np.array([[0.7, 0.29, 0.01], [leave, 1 - 2 * leave, leave], [0.01, 0.29, 0.7]]) for leave in (0.01, 0.05)]


def skewed(states, random):
    return Features(frames=random.lognormal(np.log([0.1, 0.5, 2.5])[states], 0.4))


def symbols(states, random):
    own = 2 * states + random.integers(2, size=len(states))
    return Features(frames=np.where(random.random(len(states)) < 0.1, random.integers(6, size=len(states)), own))


PROCESSES = {
    "levels 3 deviations apart": (CHAINS, table, {}),
    "levels 2 deviations apart": (CHAINS, table, {"means": (0, 2, 4)}),
    "levels far apart": (CHAINS, table, {"means": (0, 30, 300)}),
    "one telling column in five": (CHAINS, table, {"means": np.outer([0, 3, 6], [1, 0, 0, 0, 0])}),
    "spreads only": (CHAINS, table, {"means": np.zeros((3, 2)), "deviations": (0.2, 1, 4)}),
    "skewed speeds": (CHAINS, skewed, {}),
    "six symbols": (CHAINS, symbols, {}),
    "two rare states": (RARE, table, {"means": (0, 4, 8)}),
    "opposite cycles": ([chain(0.2, 0.9), chain(0.2, 0.1)], table, {"means": (0, 4, 8)}),
    "blobs": (CHAINS, blobs, {}),
}


def plain(X, seed=0):
    lengths = [len(x.frames) for x in X]
    # Its own random start for the transitions often ends in a poor optimum.
    model = GaussianHMM(3, n_iter=50, random_state=seed, init_params="mc")
    model.startprob_, model.transmat_ = np.full(3, 1 / 3), chain(0.5)
    return model.fit(np.vstack([x.frames for x in X]), lengths)


def plain_per_class(X, y, seed=0):
    return [plain([x for x, label in zip(X, y, strict=True) if label == k], seed) for k in np.unique(y)]


def figures(chains, make, options, seed):
    """States recovered and accuracy on new sequences, ours and then hmmlearn's, whose states get their best names."""
    random = np.random.default_rng(seed)
    (X, y, _), (new, labels, truth) = (sample(chains, 15, 100, random, make, **options) for _ in range(2))
    model, common, peers = PatternHmm(random_state=seed).fit(X, y), plain(X, seed), plain_per_class(X, y, seed)
    found = np.concatenate([common.predict(x.frames)[:: len(x.frames) // 100] for x in new])
    return (
        recovered(model, new, truth),
        np.mean(model.predict(new) == labels),
        max(np.mean(np.array(names)[found] == np.concatenate(truth)) for names in permutations(range(3))),
        np.mean(np.argmax([[peer.score(x.frames) for peer in peers] for x in new], axis=1) == labels),
    )


logging.getLogger("hmmlearn").setLevel(logging.ERROR)
for name, process in PROCESSES.items():
    found = np.array([figures(*process, seed) for seed in SEEDS])
    states, accuracy, peer_states, peer_accuracy = found.mean(axis=0)
    ours = f"{states:.3f} (worst {found[:, 0].min():.3f}), {accuracy:.2f}"
    show(f"Synthetic, {name}: states, accuracy", f"{ours}; hmmlearn {peer_states:.3f}, {peer_accuracy:.2f}", "0.9")

for each, seconds, make in ((50, 30, blobs), (500, 30, blobs), (50, 300, table)):
    X, y, _ = sample(CHAINS, each, seconds, np.random.default_rng(0), make)
    ours = fastest(lambda X=X, y=y: PatternHmm().fit(X, y))
    peer = fastest(lambda X=X, y=y: plain_per_class(X, y), 1)
    show(f"Fitting {len(X)} × {len(X[0].frames)} rows of {make.__name__}, CPU s", f"{ours:.2f}; hmmlearn {peer:.2f}")
    model, peers = PatternHmm().fit(X, y), plain_per_class(X[:: each // 10], y[:: each // 10])
    ours = fastest(lambda X=X, model=model: model.predict(X))
    peer = fastest(lambda X=X, peers=peers: [[one.score(x.frames) for one in peers] for x in X])
    show("  predicting them", f"{ours:.3f}; hmmlearn {peer:.3f}")
