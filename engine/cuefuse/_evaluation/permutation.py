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
from cuefuse._learning.metrics import auc
from cuefuse._learning.splitter import Splitter
from cuefuse._model.dataset import Dataset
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


def _aucs(outcome: CrossValidation, y: np.ndarray) -> list[float]:
    """The first repeat's AUC of the fusion, then of each lane."""
    aucs = []
    for repeats in (outcome.fused, *outcome.lanes.values()):
        probabilities = repeats[0]
        rows = ~np.isnan(probabilities[:, 0])
        aucs.append(float(auc(probabilities[rows], y[rows], np.ones((rows.sum(), 1)))[0]))
    return aucs


@dataclass(frozen=True)
class _Permutation:
    """A worker's task: cross-validate on one set of shuffled labels, and give the AUCs."""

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

    def __call__(self) -> list[float]:
        outcome = cross_validate_fusion(
            self.learners, self.targets, self.splitter, self.settings, Executor(0), decide=False
        )
        return _aucs(outcome, self.targets.y)


def permutation_test(dataset: Dataset, outcome: CrossValidation, count: int, executor: Executor) -> dict[str, Any]:
    """Test the first repeat's AUC against that of shuffled labels. Every shuffle is split, fitted and fused anew.

    Args:
        dataset: The measured study.
        outcome: Its cross-validation on the true labels.
        count: The number of permutations.
        executor: Runs each as a task.

    Returns:
        `permutation` of `metrics.json`: the `auc` and `p` of the fusion and of each lane.
    """
    recording_list = dataset.recording_list
    labels = recording_list.labels
    splitter = replace(recording_list.splitter, repeats=1)
    tasks = []
    for number in range(count):
        y = shuffled(labels.y, labels.people, labels.units, np.random.default_rng((splitter.seed, number)))
        targets = replace(recording_list.targets, y=y)
        tasks.append(_Permutation(dataset.learners, targets, splitter, recording_list.settings))
    results = executor.run("Permuting", tasks)
    for result in results:
        if isinstance(result, Lost):
            raise CuefuseError(f"A permutation failed: {result.reason}.")
    observed = np.array(_aucs(outcome, labels.y))
    null = np.array(results)
    # A shuffle whose AUC is undefined counts against the study.
    as_good = ~(null < observed - 1e-12)
    p = (1 + as_good.sum(axis=0)) / (count + 1)
    tests = [{"auc": area, "p": value} for area, value in zip(observed.tolist(), p.tolist(), strict=True)]
    lanes = dict(zip(outcome.lanes, tests[1:], strict=True))
    return {
        "permutations": count,
        "fused": tests[0] | {"shuffled_auc": null[:, 0].tolist()},
        "modalities": lanes,
    }
