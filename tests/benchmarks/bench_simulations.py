"""Fusion and its statistics on synthetic studies with known truth.

Each lane is `logistic` on five features, one of which carries the lane's cue. The features are handed straight to
the engine's cross-validation, since thousands of studies are run.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from measuring import show

sys.path.insert(0, str(Path(__file__).parents[1]))

from cuefuse._evaluation.outcome import cross_validate_fusion
from cuefuse._evaluation.permutation import permutation_test
from cuefuse._evaluation.scoring import Scorer
from cuefuse._execution import Executor, one_thread
from cuefuse._extraction.lane_data import Counts, LaneData
from cuefuse._fusion.trainer import FusionSettings, FusionTrainer
from cuefuse._learning.held_out import Learner, cross_validate
from cuefuse._learning.metrics import auc
from cuefuse._learning.splitter import Splitter
from cuefuse._model.dataset import Dataset
from cuefuse._model.recording_list import RecordingList
from cuefuse._registry.registry import Registry
from cuefuse._study.labels import Labels
from cuefuse._study.lanes import choose
from simulated import CLASSES, Simulated

FEATURES, NEW_SUBJECTS, PERMUTATIONS = 5, 2000, 19
# Separations of the lanes, and the correlation of their noise.
TRUTHS = {
    "one lane": ([1.4], 0.0),
    "three alike": ([0.9, 0.9, 0.9], 0.0),
    "strong, middling, weak": ([1.3, 0.8, 0.4], 0.0),
    "redundant": ([1.2, 1.0, 0.8], 0.7),
}


@cache
def component(kind, name):
    return choose(Registry(), kind, {"name": name}, Path())


def corpus_of(random, study):
    count, learners = len(study.y), {}
    for lane, cue in enumerate(study.cues.T):
        idle = random.normal(size=(2, count, FEATURES - 1)) / np.sqrt(2)
        matrix = np.column_stack([cue, idle[0][study.subjects] + idle[1]])
        layout = {"columns": (tuple(map(str, range(FEATURES))), ())}
        data = LaneData(count, layout, np.arange(count), matrix, Counts.of([]), None, {})
        learners[f"lane{lane}"] = Learner(component("classifier", "logistic"), data)
    everyone = np.ones(count, dtype=bool)
    labels = Labels(CLASSES, None, study.y, study.subjects, study.subjects)
    settings = FusionSettings(tuple(learners), component("fuser", "stack"), True, np.full(2, 0.5), 0.75, 0)
    roster = RecordingList([], labels, Splitter(study.subjects, everyone, everyone, 5, 1, 0), settings, {})
    return Dataset(roster, learners, np.full(count, np.nan), None)


def validate(corpus, rows=None, **more):
    roster = corpus.recording_list
    design = roster.splitter if rows is None else replace(roster.splitter, trainable=rows, testable=rows)
    return cross_validate_fusion(corpus.learners, roster.targets, design, roster.settings, Executor(0), **more)


def area(chances, y):
    return auc(chances, y, np.ones((len(y), 1)))[0]


def gap_to_best(random, name):
    separations, correlation = TRUTHS[name]
    study = Simulated.draw(random, 300, separations, 2, correlation)
    best = np.exp(np.outer(study.cues @ study.best_weights, [-0.5, 0.5]))
    return area(best, study.y) - area(validate(corpus_of(random, study), decide=False).fused[0], study.y)


def cost_of_noise(random, name, each):
    separations, correlation = TRUTHS[name]
    study = Simulated.draw(random, 60, separations, each, correlation)
    noise = Simulated.draw(random, 60, [0, 0, 0], each)
    own = tuple(range(len(separations)))
    outcome = validate(
        corpus_of(random, replace(study, cues=np.hstack([study.cues, noise.cues]))), decide=False, sets=[own]
    )
    return area(outcome.sets[own][0], study.y) - area(outcome.fused[0], study.y)


def covered(random, subjects, separations):
    """Whether the intervals hold what the model trained on the whole study scores on new people."""
    world = Simulated.draw(random, subjects + NEW_SUBJECTS, separations, 2)
    corpus, own = corpus_of(random, world), world.subjects < subjects
    roster, y = corpus.recording_list, world.y
    labels = Labels(CLASSES, None, y[own], world.subjects[own], world.subjects[own])
    outcome = validate(corpus, own, decide=False)
    scorer, fused, lane = Scorer(labels, 0), outcome.fused[:, own], outcome.lanes["lane0"][:, own]
    fold = replace(replace(roster.splitter, trainable=own).final_fold(y, True), test=np.flatnonzero(~own))
    (held,) = cross_validate(corpus.learners, roster.targets, [fold], 0, Executor(0))
    trainer = FusionTrainer(roster.settings, held.inner, y[own], world.subjects[own])
    final = trainer.predict(trainer.calibrate(held.outer))
    true_auc, true_lane = area(final, y[~own]), area(held.outer[:, 0], y[~own])
    intervals = scorer.score(fused)["intervals"]
    claims = [
        (intervals["auc"], true_auc),
        (intervals["accuracy"], np.mean(final.argmax(axis=1) == y[~own])),
        (scorer.score(lane)["intervals"]["auc"], true_lane),
        (scorer.difference(fused, lane)["intervals"]["auc"], true_auc - true_lane),
    ]
    return [low <= truth <= high for (low, high), truth in claims]


def rejected(random, within):
    corpus = corpus_of(random, Simulated.draw(random, 30, [0, 0], 2, within=within))
    return permutation_test(corpus, validate(corpus, decide=False), PERMUTATIONS, Executor(0))["fused"]["p"] <= 0.05


def decided(random, subjects):
    return validate(corpus_of(random, Simulated.draw(random, subjects, [0, 0, 0], 2))).decided.mean()


def _run(job):
    trial, seed, arguments = job
    with one_thread():
        return trial(np.random.default_rng([2027, seed]), *arguments)


def main():
    with ProcessPoolExecutor() as pool:

        def mean(runs, trial, *arguments):
            return np.mean(
                list(pool.map(_run, [(trial, seed, arguments) for seed in range(runs)], chunksize=5)), axis=0
            )

        print("Synthetic studies")
        for name in TRUTHS:
            show(
                f"AUC below the best possible fusion, 300 subjects, {name}",
                f"{mean(20, gap_to_best, name):.3f}",
                "0.02",
            )
        for name in TRUTHS:
            costs = " / ".join(f"{mean(50, cost_of_noise, name, each):.3f}" for each in (1, 2))
            show(f"AUC lost to 3 noise lanes, 60 subjects × 1 / × 2, {name}", costs, "0.02")
        print("Coverage of 95% intervals: fused AUC, fused accuracy, a lane's AUC, their difference")
        for subjects in (30, 100, 300):
            for separations in ([0, 0], [0.5, 0.3], [1.2, 0.8]):
                shares = mean(200, covered, subjects, separations)
                show(f"  {subjects} subjects, separations {separations}", " ".join(f"{s:.1%}" for s in shares), "90%")
        for within, design in ((False, "one label each"), (True, "both labels each")):
            show(
                f"No signal, 30 subjects, {design}: permutation test rejects",
                f"{mean(200, rejected, within):.1%}",
                "5%",
            )
        for subjects in (30, 100, 300):
            show(
                f"No signal, {subjects} subjects: recordings decided", f"{mean(50, decided, subjects):.1%}", "under 10%"
            )


if __name__ == "__main__":
    main()
