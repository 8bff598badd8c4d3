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
    """Labels exchanged only where the study's design could have dealt them otherwise.

    A person with several labels has them shuffled among their own recordings. People with one label trade it
    whole: inside their unit (a pair, say) if that has several labels, and otherwise unit for unit.
    """

    # Each holder of a label trades with the others of its circle.
    size, levels = len(y), [mixed(people, y), mixed(units, y)]
    holder = np.select(levels, [np.arange(size), size + people], 2 * size + units)
    circle = np.select(levels, [people, size + units], 2 * size)
    _, firsts, holder = np.unique(holder, return_index=True, return_inverse=True)
    dealt = np.empty(len(firsts), dtype=y.dtype)
    dealt[np.argsort(circle[firsts], kind="stable")] = y[firsts][
        np.lexsort([random.random(len(firsts)), circle[firsts]])
    ]
    return dealt[holder]


def _areas(outcome: CrossValidation, y: np.ndarray) -> list[float]:
    """The first repeat's AUC of the fusion, then of each lane."""
    firsts = (probabilities[0] for probabilities in (outcome.fused, *outcome.lanes.values()))
    covered = ((probabilities, ~np.isnan(probabilities[:, 0])) for probabilities in firsts)
    return [float(auc(probabilities[rows], y[rows], np.ones((rows.sum(), 1)))[0]) for probabilities, rows in covered]


@dataclass(frozen=True)
class _Permutation:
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
        return _areas(outcome, self.targets.y)


def permutation_test(dataset: Dataset, outcome: CrossValidation, count: int, executor: Executor) -> dict[str, Any]:
    """Every shuffle is split, fitted and fused anew, for one repeat, and compared with the study's first repeat."""
    recording_list = dataset.recording_list
    labels, splitter, tasks = recording_list.labels, replace(recording_list.splitter, repeats=1), []
    for number in range(count):
        y = shuffled(labels.y, labels.people, labels.units, np.random.default_rng((splitter.seed, number)))
        tasks.append(
            _Permutation(dataset.learners, replace(recording_list.targets, y=y), splitter, recording_list.settings)
        )
    results = executor.run("Permuting", tasks)
    for result in results:
        if isinstance(result, Lost):
            raise CuefuseError(f"A permutation failed: {result.reason}.")
    observed, null = np.array(_areas(outcome, labels.y)), np.array(results)
    # A shuffle whose AUC is undefined counts against the study.
    p = (1 + (~(null < observed - 1e-12)).sum(axis=0)) / (count + 1)
    tests = [{"auc": area, "p": value} for area, value in zip(observed.tolist(), p.tolist(), strict=True)]
    lanes = dict(zip(outcome.lanes, tests[1:], strict=True))
    return {
        "permutations": count,
        "fused": tests[0] | {"shuffled_auc": null[:, 0].tolist()},
        "modalities": lanes,
    }
