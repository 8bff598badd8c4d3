"""Whether the network learns: Berlin emotional speech, leaving one speaker out."""

import tempfile

import cuefuse
from measuring import DATA, show

SEEDS = (0, 1, 2)


def accuracy(features, classifier, seed, cache):
    config = {
        "manifest": DATA / "emodb/manifest.csv",
        "seed": seed,
        "modalities": {"speech": {"input": "audio", "features": features, "classifier": classifier}},
        "fusion": {"calibrate": False},
        "evaluation": {"folds": "each"},
    }
    return cuefuse.Engine.from_config(config, cache=cache).evaluate().metrics["fused"]["accuracy"]


with tempfile.TemporaryDirectory() as cache:
    for features in ("mfcc", "emd-mfcc"):
        show(f"emodb accuracy, logistic on {features}", f"{accuracy(features, 'logistic', 0, cache):.3f}")
        found = [accuracy(features, "tcn-lstm", seed, cache) for seed in SEEDS]
        each = ", ".join(f"{value:.3f}" for value in found)
        target = "0.78" if features == "mfcc" else ""
        show(f"emodb accuracy, tcn-lstm on {features}", f"{sum(found) / len(found):.3f} ({each})", target)
