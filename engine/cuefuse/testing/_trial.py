"""One component under one set of options, and the rules that hold for every kind."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import cloudpickle

from cuefuse._execution import Executor, Lost
from cuefuse._registry.abilities import Abilities
from cuefuse._registry.instances import InstancePool, pooled
from cuefuse._registry.registry import Component, Registry, describe
from cuefuse._registry.spec import EMPTY, Spec, parameters
from cuefuse._storage import archive
from cuefuse.errors import listing
from cuefuse.testing import _surroundings as surroundings
from cuefuse.testing._example import Example
from cuefuse.testing._snapshots import Snapshot, difference, snapshot
from cuefuse.weights import WeightsError

GIVE_EXAMPLES = "Give it a class method `examples`, as cuefuse.testing.Example describes."


class Broken(AssertionError):
    """The component breaks a rule."""


class Untried(Exception):
    """The rule cannot be checked."""


def same(one: Snapshot, other: Snapshot, complaint: str, exact: bool = False) -> None:
    """Raise `Broken` with the complaint and the first difference, if the snapshots have one."""
    if found := difference(one, other, exact):
        raise Broken(f"{complaint}: {found}.")


@contextmanager
def on(what: str) -> Iterator[None]:
    """Say what the component had been given when it failed."""
    try:
        yield
    except (Untried, WeightsError):
        raise
    except (Exception, SystemExit) as error:
        raise Broken(f"On {what}: {error if isinstance(error, Broken) else describe(error)}") from error


def through_archive(state: dict[str, Any], pack: Any = None, unpack: Any = None) -> dict[str, Any]:
    """The state as it comes back from a model file or the cache."""
    file = io.BytesIO()
    archive.write(file, state, pack)
    return archive.read(file, unpack)


@dataclass(frozen=True)
class _WorkerTask:
    work: Callable[[], Any]
    heavy = True

    def __call__(self) -> Snapshot:
        with surroundings.contained(), pooled(InstancePool()):
            return snapshot(self.work())


class _SecondRun(NamedTuple):
    """What a new instance gave, its inputs before and after, and what else it did, in words."""

    output: Snapshot
    inputs_before: Snapshot
    inputs_after: Snapshot
    side_effects: list[str]


class SharedResources(Protocol):
    """What the trials of one suite share. `Suite` describes each member."""

    registry: Registry
    executor: Executor

    def folder(self) -> Path: ...

    def signals(self, wanted: type) -> list[Any]: ...

    def trial(self, component: Component, examples: list[Example]) -> "ComponentTrial": ...

    def trials(self, component: Component) -> list["ComponentTrial"]: ...


class ComponentTrial:
    """The rules for one component under one set of options. Each is a method that raises `Broken` or `Untried`."""

    def __init__(self, suite: SharedResources, component: Component, examples: list[Example]) -> None:
        self.suite = suite
        self.component = component
        self.examples = examples
        self.options = dict(examples[0].options) if examples else {}

    @classmethod
    def rules(cls, abilities: Abilities) -> list[str]:
        """The names of the rules that apply to a component with these abilities."""
        return ["definition", "output", "determinism", "input_unchanged", "side_effects", "workers", "absent_input"]

    @cached_property
    def spec(self) -> Spec:
        known = parameters(self.component.load())
        if needed := [name for name, option in known.items() if option.default is EMPTY and name not in self.options]:
            raise Untried(f"It needs a value for {listing(needed)}. {GIVE_EXAMPLES}")
        return Spec.create(self.component, self.options, Path.cwd())

    def inputs(self) -> Any:
        """Fresh copies of what `work` takes."""
        raise NotImplementedError

    @staticmethod
    def work(spec: Spec, inputs: Any) -> Any:
        """Use the component as the engine would."""
        raise NotImplementedError

    def first(self) -> Any:
        """Run the component for the first time. The other rules compare with this run."""
        return self.work(self.spec, self.inputs())

    @cached_property
    def _result(self) -> Any:
        try:
            return self.first()
        except (Exception, SystemExit) as error:
            return error

    def require_output(self) -> None:
        """Skip a rule if the first run failed. Only the rule `output` reports that failure."""
        if isinstance(self._result, Untried | WeightsError):
            raise self._result
        if isinstance(self._result, BaseException):
            raise Untried("It gives no output to check.")

    @property
    def result(self) -> Any:
        """The output of the first run."""
        self.require_output()
        return self._result

    def definition(self) -> None:
        self.spec.build(0)
        with on("saving its options in a model file"):
            saved = through_archive(self.spec.choice())
            del saved["name"]
            Spec.create(self.component, saved, Path.cwd())

    def output(self) -> None:
        if isinstance(self._result, BaseException):
            raise self._result

    @cached_property
    def _second_run(self) -> _SecondRun:
        """One run serves three rules, since a pretrained network may take seconds to load."""
        # The first run has made the imports, whose effects are not the component's.
        self.require_output()
        inputs = self.inputs()
        inputs_before = snapshot(inputs)
        with surroundings.contained() as printed, pooled(InstancePool()):
            surroundings.stir()
            before = {name: snapshot(state) for name, state in surroundings.global_state().items()}
            output = self.work(self.spec, inputs)
            after = surroundings.global_state()
        effects = [f"changes {name}" for name in before if difference(before[name], snapshot(after[name]), exact=True)]
        if text := printed.getvalue():
            effects.append(f"prints {text[:60]!r}")
        return _SecondRun(snapshot(output), inputs_before, snapshot(inputs), effects)

    def determinism(self) -> None:
        same(snapshot(self.result), self._second_run.output, "Two runs on the same input differ", exact=True)

    def input_unchanged(self) -> None:
        run = self._second_run
        same(run.inputs_before, run.inputs_after, "It changes its input, which others share", exact=True)

    def side_effects(self) -> None:
        if effects := self._second_run.side_effects:
            raise Broken(f"It {' and '.join(effects)}.")

    def workers(self) -> None:
        here = snapshot(self.result)
        inputs = self.inputs()
        try:
            cloudpickle.dumps(inputs)
        except Exception as error:
            raise Untried(f"Its examples cannot be sent to a worker ({describe(error)}).") from error
        (there,) = self.suite.executor.run("", [_WorkerTask(partial(self.work, self.spec, inputs))])
        if isinstance(there, Lost):
            raise Broken(f"In a worker, {there.reason}.")
        same(here, there, "This process and a worker give different results")
