"""Fitting every lane in every fold, each distinct training set once."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cuefuse._execution import Executor, Lost
from cuefuse._extraction.lane_data import LaneData
from cuefuse._learning.attribution import learn_typical
from cuefuse._learning.choosing import choose
from cuefuse._learning.folds import Fold, Split
from cuefuse._learning.lane_model import LaneModel, Targets
from cuefuse._learning.rating import RatingTargets, binned_on, without_unseen
from cuefuse._registry.spec import Spec
from cuefuse.errors import CuefuseError


@dataclass(frozen=True)
class Learner:
    """A lane's classifier and its data, and with a search, the `rivals` that each fit weighs against them.

    A `probe` is given each tested fit's model and task, and what it finds is kept in `Tested`.
    """

    spec: Spec
    data: LaneData
    rivals: tuple[tuple[Spec, LaneData], ...] = ()
    probe: Callable[[LaneModel, "FitTask"], Any] | None = None

    @property
    def candidates(self) -> list[tuple[Spec, LaneData]]:
        return [(self.spec, self.data), *self.rivals]

    @property
    def datasets(self) -> list[LaneData]:
        return [data for _, data in self.candidates]

    @property
    def heavy(self) -> bool:
        return any(spec.heavy for spec, _ in self.candidates)


@dataclass(frozen=True)
class HeldOut:
    """Recordings × lanes × classes for a fold's test recordings (`outer`) and training recordings (`inner`).

    `chosen` is the candidate that gave each lane's `outer`. `out_of_range` says, by lane and test recording, why the
    lane gave no evidence although it was measured.
    """

    fold: Fold
    outer: np.ndarray
    inner: np.ndarray
    chosen: dict[str, int]
    out_of_range: dict[str, dict[int, str]]


class Tested(NamedTuple):
    """What one fit gave for its test recordings. The names are those of `LaneModel`."""

    seen: np.ndarray
    probabilities: np.ndarray
    candidate: int
    out_of_range: dict[int, str]
    probed: Any = None


@dataclass(frozen=True)
class FitTask:
    """Fits a lane. Gives `Tested` or, without `test`, the model."""

    lane: str
    learner: Learner
    targets: Targets
    seed: tuple[int, ...]
    train: np.ndarray
    test: np.ndarray | None = None

    @property
    def heavy(self) -> bool:
        return self.learner.heavy

    @property
    def shared(self) -> list[LaneData]:
        return self.learner.datasets

    def __call__(self) -> Any:
        entropy = (*self.seed, zlib.crc32(self.lane.encode()), zlib.crc32(self.train.astype("<i8").tobytes()))
        seed = int(np.random.SeedSequence(entropy).generate_state(1)[0] >> 1)
        targets = binned_on(self.targets, self.train)
        chosen = choose(self.learner.candidates, self.train, targets, seed) if self.learner.rivals else 0
        spec, data = self.learner.candidates[chosen]
        model = LaneModel.fit(spec, data, self.train, targets, seed)
        model.candidate = chosen
        if self.test is None:
            learn_typical(model, data, self.train, targets)
            return model
        probabilities = model.predict(data, self.test)
        strange = model.out_of_range(data, self.test[np.isnan(probabilities[:, 0])])
        probe = self.learner.probe
        return Tested(model.seen, probabilities, chosen, strange, probe(model, self) if probe else None)


def run_fits(tasks: Sequence[FitTask], executor: Executor, stage: str = "Fitting") -> list[Any]:
    """Each task's result, in order. A fit that crashes or hangs stops the run."""
    results = executor.run(stage, tasks)
    for task, result in zip(tasks, results, strict=True):
        if isinstance(result, Lost):
            raise CuefuseError(f"Fitting the {task.learner.spec.component} in '{task.lane}' failed: {result.reason}.")
    return results


def distinct_fits(folds: Sequence[Fold]) -> dict[tuple[int, bytes], Split]:
    """Each repeat's training sets, outer and inner, with all the recordings that each must predict."""
    wanted: dict[tuple[int, bytes], Split] = {}
    for fold in folds:
        for train, test in ((fold.train, fold.test), *fold.inner):
            key = fold.repeat, train.tobytes()
            if len(test):
                wanted[key] = train, np.union1d(test, wanted[key][1]) if key in wanted else test
    return wanted


def _among(reasons: dict[int, str], recordings: np.ndarray) -> dict[int, str]:
    return {number: reasons[number] for number in recordings.tolist() if number in reasons}


def cross_validate(
    learners: Mapping[str, Learner],
    targets: Targets,
    folds: Sequence[Fold],
    seed: int,
    executor: Executor,
    done: dict[Any, Any] | None = None,
) -> list[HeldOut]:
    """Fit every lane on every fold's training part and inner splits, and predict what each left out.

    Args:
        learners: By lane.
        done: The results of earlier fits on the same learners and targets. It gains the new ones.

    Returns:
        One entry for each fold.
    """
    done = {} if done is None else done
    wanted = distinct_fits(folds)
    largest_first = sorted(wanted, key=lambda key: -len(key[1]))
    tasks = {
        (lane, key, wanted[key][1].tobytes()): FitTask(lane, learner, targets, (seed, key[0]), *wanted[key])
        for lane, learner in learners.items()
        for key in largest_first
    }
    new = [name for name in tasks if name not in done]
    done |= zip(new, run_fits([tasks[name] for name in new], executor), strict=True)

    def predicted(repeat: int, train: np.ndarray, test: np.ndarray, learnable: bool) -> np.ndarray:
        if not len(test):
            return np.empty((0, len(learners), len(targets.classes)))
        key, lanes = (repeat, train.tobytes()), []
        for lane in learners:
            seen, probabilities, *_ = done[lane, key, wanted[key][1].tobytes()]
            probabilities = probabilities[np.searchsorted(wanted[key][1], test)]
            if learnable and isinstance(targets, RatingTargets):
                probabilities = without_unseen(probabilities, seen)
            if learnable:
                # A model that never saw a recording's class says nothing about how the full model would do on it.
                probabilities[~np.isin(binned_on(targets, train).y[test], seen)] = np.nan
            lanes.append(probabilities)
        return np.stack(lanes, axis=1)

    held = []
    for fold in folds:
        inner = np.full((len(fold.train), len(learners), len(targets.classes)), np.nan)
        for train, test in fold.inner:
            inner[np.searchsorted(fold.train, test)] = predicted(fold.repeat, train, test, learnable=True)
        key = fold.repeat, fold.train.tobytes()
        fits = {lane: done[lane, key, wanted[key][1].tobytes()] for lane in learners if len(fold.test)}
        chosen = {lane: fit.candidate for lane, fit in fits.items()}
        strange = {lane: _among(fit.out_of_range, fold.test) for lane, fit in fits.items()}
        outer = predicted(fold.repeat, fold.train, fold.test, learnable=False)
        held.append(HeldOut(fold, outer, inner, chosen, strange))
    return held
