"""How often the whole procedure, refitted on shuffled labels, does as well as on the true ones."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cuefuse._evaluation.outcome import CrossValidation, cross_validate_fusion
from cuefuse._execution import Executor, Lost
from cuefuse._extraction.lane_data import LaneData
from cuefuse._fusion.trainer import FusionSettings
from cuefuse._learning.held_out import Learner
from cuefuse._learning.lane_model import Targets
from cuefuse._learning.metrics import agreement, auc
from cuefuse._learning.rating import RatingTargets
from cuefuse._learning.splitter import Splitter
from cuefuse._model.dataset import Dataset
from cuefuse._model.recording_list import RecordingList
from cuefuse._study.bins import bin_numbers
from cuefuse._study.labels import mixed
from cuefuse.errors import CuefuseError


def shuffled(y: np.ndarray, people: np.ndarray, units: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Permute labels, but only in ways in which the study's design could have assigned them.

    A person with several labels has them shuffled among their own recordings. People with one label trade it
    whole: inside their unit (a pair, say) if that has several labels, and otherwise unit for unit.

    Args:
        y: Class numbers, shape (recordings,).
        people: The number of each recording's person.
        units: The number of each recording's independent unit: its person, or a larger group.
        random: Draws the permutation.

    Returns:
        New class numbers, shape (recordings,).
    """
    # A holder (a recording, person or unit) has one label, and trades it within its exchangeability block (a person,
    # a unit or the study). Multiples of `size` keep the numbers of the three levels apart.
    size = len(y)
    levels = [mixed(people, y), mixed(units, y)]
    holder = np.select(levels, [np.arange(size), size + people], 2 * size + units)
    block = np.select(levels, [people, size + units], 2 * size)
    _, firsts, holder = np.unique(holder, return_index=True, return_inverse=True)
    in_order = np.argsort(block[firsts], kind="stable")
    at_random = np.lexsort([random.random(len(firsts)), block[firsts]])
    permuted = np.empty(len(firsts), dtype=y.dtype)
    permuted[in_order] = y[firsts][at_random]
    return permuted[holder]


def shuffled_targets(recording_list: RecordingList, number: int) -> Targets:
    """The study's targets in the permutation with this number."""
    labels, targets = recording_list.labels, recording_list.targets
    random = np.random.default_rng((recording_list.splitter.seed, number))
    if not isinstance(targets, RatingTargets):
        return replace(targets, y=shuffled(labels.y, labels.people, labels.units, random))
    values, codes = np.unique(targets.ratings, return_inverse=True)
    ratings = values[shuffled(codes, labels.people, labels.units, random)]
    return replace(targets, y=bin_numbers(ratings, targets.edges), ratings=ratings)


def _statistics(outcome: CrossValidation, targets: Targets) -> dict[str, list[float]]:
    """The first repeat's AUC, and for a rating its correlation: of the fusion, then of each lane."""
    found: dict[str, list[float]] = {"auc": []}
    for repeats in (outcome.fused, *outcome.lanes.values()):
        probabilities = repeats[0]
        rows = ~np.isnan(probabilities[:, 0])
        found["auc"].append(float(auc(probabilities[rows], targets.y[rows], np.ones((rows.sum(), 1)))[0]))
    if isinstance(targets, RatingTargets) and outcome.rating:
        found["correlation"] = []
        for ratings, _ in (outcome.rating, *outcome.lane_ratings.values()):
            rows = ~np.isnan(ratings[0])
            figures = agreement(ratings[0, rows], targets.ratings[rows], np.ones((rows.sum(), 1)))
            found["correlation"].append(float(figures["correlation"][0]))
    return found


@dataclass(frozen=True)
class _Permutation:
    """A worker's task: cross-validate on one set of shuffled labels, and give the statistics."""

    learners: Mapping[str, Learner]
    targets: Targets
    splitter: Splitter
    settings: FusionSettings

    @property
    def heavy(self) -> bool:
        return any(learner.heavy for learner in self.learners.values())

    @property
    def shared(self) -> list[LaneData]:
        return [data for learner in self.learners.values() for data in learner.datasets]

    def __call__(self) -> dict[str, list[float]]:
        outcome = cross_validate_fusion(
            self.learners, self.targets, self.splitter, self.settings, Executor(0), decide=False
        )
        return _statistics(outcome, self.targets)


def permutation_test(dataset: Dataset, outcome: CrossValidation, count: int, executor: Executor) -> dict[str, Any]:
    """Test the first repeat's AUC against that of shuffled labels. Every shuffle is split, fitted and fused anew.

    Args:
        dataset: The measured study.
        outcome: Its cross-validation on the true labels.
        count: The number of permutations.
        executor: Runs each as a task.

    Returns:
        `permutation` of `metrics.json`: the `auc` and `p` of the fusion and of each lane. For a rating, each
        also has its `correlation` and that figure's `p_correlation`.
    """
    recording_list = dataset.recording_list
    splitter = replace(recording_list.splitter, repeats=1)
    tasks = []
    for number in range(count):
        targets = shuffled_targets(recording_list, number)
        tasks.append(_Permutation(dataset.learners, targets, splitter, recording_list.settings))
    results = executor.run("Permuting", tasks)
    for result in results:
        if isinstance(result, Lost):
            raise CuefuseError(f"A permutation failed: {result.reason}.")
    tests: list[dict[str, Any]] = [{} for _ in range(1 + len(outcome.lanes))]
    for name, observed in _statistics(outcome, recording_list.targets).items():
        null = np.array([result[name] for result in results])
        # A shuffle whose figure is undefined counts against the study.
        as_good = ~(null < np.array(observed) - 1e-12)
        p = (1 + as_good.sum(axis=0)) / (count + 1)
        for test, figure, value in zip(tests, observed, p.tolist(), strict=True):
            test |= {name: figure, "p" if name == "auc" else f"p_{name}": value}
        tests[0][f"shuffled_{name}"] = null[:, 0].tolist()
    return {"permutations": count, "fused": tests[0], "modalities": dict(zip(outcome.lanes, tests[1:], strict=True))}
