"""Ratings: the distance from the best possible correlation, and the intervals where there is no signal. Synthetic."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from measuring import show

sys.path.insert(0, str(Path(__file__).parents[1]))
from rated import rated_engine, rated_rows

SEEDS, NULL_SEEDS = range(100, 105), range(100, 140)
# Subjects, recordings of each, features of a lane, the noise's deviation against the signal's, bins, and how
# many of the features tell.
SIZES = [
    (200, 6, 30, 1.0, 5, 3),
    (200, 3, 10, 0.5, 3, 3),
    (100, 4, 10, 0.5, 5, 3),
    (100, 4, 10, 1.0, 7, 3),
    (200, 1, 5, 0.5, 5, 3),
    (60, 4, 5, 0.2, 3, 3),
    (60, 4, 10, 0.5, 5, 3),
    (30, 6, 5, 0.5, 5, 3),
    (60, 4, 30, 0.5, 5, 3),
    (30, 1, 5, 0.5, 3, 3),
    (60, 4, 30, 0.5, 5, 30),
]
# Subjects, recordings of each, whether a subject has one rating, and folds.
NULLS = [(60, 3, False, 5), (40, 1, False, 5), (30, 4, True, 5), (10, 4, True, "each")]


def metrics(folder, rows, bins=5, **evaluation):
    return rated_engine(folder, rows, bins, evaluation=evaluation).evaluate().metrics


def efficiency(folder):
    for subjects, each, features, noise, bins, telling in SIZES:
        gaps = []
        for seed in SEEDS:
            rows = rated_rows(subjects, each, features, noise, seed=seed, telling=telling)
            found = metrics(folder, rows, bins, early_fusion=False)["fused"]["correlation"]
            gaps.append(np.corrcoef(rows["best"], rows["label"])[0, 1] - found)
        size = f"{subjects} × {each}, {telling} of {features} features, noise {noise}, {bins} bins"
        show(f"Below the best correlation: {size}", f"{np.mean(gaps):.3f}, at most {max(gaps):.3f}")


def no_signal(folder):
    for subjects, each, per_person, folds in NULLS:
        found = []
        for seed in NULL_SEEDS:
            rows = rated_rows(subjects, each, signal=0, seed=seed, per_person=per_person)
            fused = metrics(folder, rows, folds=folds, early_fusion=False)["fused"]
            found.append([fused["correlation"], *fused["intervals"]["correlation"]])
        correlation, low, high = np.array(found).T
        title = f"No signal: {subjects} × {each}, {'one rating a subject, ' * per_person}folds = {folds}"
        misses = f"{np.sum(low > 0)} above and {np.sum(high < 0)} below zero"
        show(title, f"mean correlation {correlation.mean():+.3f}; of {len(found)} intervals, {misses}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        efficiency(Path(name))
        no_signal(Path(name))
