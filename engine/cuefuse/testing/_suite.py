"""Every check of some plugins, and what those checks share."""

import os
import re
import tempfile
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, Self
from unittest import SkipTest

from cuefuse._execution import Executor, one_thread
from cuefuse._registry.abilities import Abilities
from cuefuse._registry.instances import InstancePool, pooled
from cuefuse._registry.registry import Component, Registry, describe
from cuefuse.errors import InputError, PluginError, choices
from cuefuse.testing import _samples as samples
from cuefuse.testing._example import Example
from cuefuse.testing._learning import ClassifierTrial, FuserTrial, ModalityTrial
from cuefuse.testing._measuring import ConverterTrial, ExtractorTrial, ReaderTrial
from cuefuse.testing._surroundings import contained
from cuefuse.testing._trial import Broken, ComponentTrial, Untried, on
from cuefuse.weights import WeightsError

# Seconds that a worker may take on the small samples.
TIMEOUT = 600.0
_TRIALS: dict[str, type[ComponentTrial]] = {
    "reader": ReaderTrial,
    "converter": ConverterTrial,
    "extractor": ExtractorTrial,
    "classifier": ClassifierTrial,
    "fuser": FuserTrial,
    "modality": ModalityTrial,
}


@dataclass(frozen=True)
class CheckResult:
    """How one check went. `reason` says why it failed or was skipped."""

    check: "ContractCheck"
    status: Literal["passed", "failed", "skipped"]
    reason: str = ""
    error: BaseException | None = None

    def __str__(self) -> str:
        return f"{self.check.kind} '{self.check.name}', {self.check.rule}: {self.reason or self.status}"


@dataclass(frozen=True)
class ContractCheck:
    """One rule for one component. Calling it raises `AssertionError`, or `SkipTest` where it cannot be run."""

    kind: str
    name: str
    rule: str
    apply: Callable[[], object]

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}:{self.rule}"

    def run(self) -> CheckResult:
        """Apply the rule, and return the outcome in place of raising it."""
        try:
            with contained(), one_thread() as limit:
                limit()
                self.apply()
        except (Untried, WeightsError) as error:
            return CheckResult(self, "skipped", str(error))
        except (Exception, SystemExit) as error:
            return CheckResult(self, "failed", str(error) if isinstance(error, Broken) else describe(error), error)
        return CheckResult(self, "passed")

    def __call__(self) -> None:
        __tracebackhide__ = True
        outcome = self.run()
        if outcome.status == "skipped":
            raise SkipTest(str(outcome))
        if outcome.status == "failed":
            raise AssertionError(str(outcome)) from outcome.error


class Suite:
    """Every check of some plugins.

    It holds a scratch folder and one worker, from their first use until it is closed or collected.

    Args:
        checked: The plugins or components to check, each as `check_plugin` takes it.
        examples: By a component's name, examples in place of its own.
        plugins: Other plugins that they need, and that are not installed.
    """

    def __init__(
        self,
        checked: Iterable[object],
        examples: Mapping[str, Iterable[Any]] | None = None,
        plugins: Iterable[object] = (),
    ) -> None:
        self.registry = Registry(plugins)
        self._examples = {name: list(given) for name, given in (examples or {}).items()}
        self._components: list[Component] = []
        self._unloaded: list[ContractCheck] = []
        for plugin in checked:
            self._include(plugin)
        known = {component.name for component in self.registry.components}
        if not self._unloaded and (strange := sorted(self._examples.keys() - known)):
            raise InputError(
                f"There are examples for '{strange[0]}', but no such component. {choices(strange[0], known)}"
            )
        self._trials: dict[tuple[str, str, str], list[ComponentTrial]] = {}
        self._signals: dict[type, list[Any]] = {}
        self._latest: Component | None = None
        self._pool = InstancePool()
        self._resources = ExitStack()
        self._scratch = ""
        # It is closed but never entered, which would hold the caller's libraries to one thread between checks.
        self.executor = self._resources.push(Executor(1, TIMEOUT))
        weakref.finalize(self, self._resources.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._resources.close()

    def _include(self, plugin: object) -> None:
        named = [component for component in self.registry.components if component.name == plugin]
        if named and not _entries(str(plugin)):
            self._components += named
            return
        for load in _loaders(plugin):
            try:
                found = self.registry.add(load())
                if not found:
                    raise PluginError("Its hooks give no component.")
                self._components += found
            except (Exception, SystemExit) as error:
                name = os.fspath(plugin) if isinstance(plugin, str | os.PathLike) else getattr(plugin, "__name__", "")
                self._unloaded.append(ContractCheck("plugin", name, "loading", partial(_raise, error)))

    def folder(self) -> Path:
        """Make a new, empty folder."""
        if not self._scratch:
            self._scratch = self._resources.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def checks(self) -> list[ContractCheck]:
        """One check for each component and rule, and a failing one for each plugin that cannot be loaded."""
        checks = list(self._unloaded)
        for component in self._components:
            try:
                kind = _kind(component)
                abilities = Abilities.of(component.load())
            except Exception as error:
                checks.append(ContractCheck(component.kind, component.name, "loading", partial(_raise, error)))
                continue
            for rule in _TRIALS[kind].rules(abilities):
                checks.append(ContractCheck(kind, component.name, rule, partial(self._apply, component, rule)))
        return checks

    def _apply(self, component: Component, rule: str) -> None:
        try:
            self.registry.get(component.kind, component.name)
            trials = self.trials(component)
        except (Broken, PluginError) as error:
            if rule == "definition":
                raise
            raise Untried("Its definition is at fault.") from error
        # A component's rules share its instance, as a study's recordings do. It is freed before the next is checked.
        if component is not self._latest:
            self._latest, self._pool = component, InstancePool()
        untried = None
        for trial in trials:
            try:
                with pooled(self._pool), on(f"the options {trial.options}") if len(trials) > 1 else ExitStack():
                    getattr(trial, rule)()
            except Untried as error:
                untried = error
        if untried:
            raise untried

    def trial(self, component: Component, examples: list[Example]) -> ComponentTrial:
        """A new trial of the component, on examples that share their options."""
        return _TRIALS[_kind(component)](self, component, examples)

    def trials(self, component: Component) -> list[ComponentTrial]:
        """The component's trials: one for each set of options among its examples, or one without examples."""
        key = (component.plugin, component.kind, component.name)
        if key not in self._trials:
            by_options: dict[str, list[Example]] = {}
            for example in self._examples_of(component):
                by_options.setdefault(repr(sorted(example.options.items())), []).append(example)
            self._trials[key] = [self.trial(component, examples) for examples in by_options.values() or [[]]]
        return self._trials[key]

    def _examples_of(self, component: Component) -> list[Example]:
        target = component.load()
        given = None if component.kind == "modality" else self._examples.get(component.name)
        if given is None and Abilities.of(target).examples:
            with on("calling examples(folder)"):
                given = list(target.examples(self.folder()))
        return [each if isinstance(each, Example) else Example(each) for each in given or ()]

    def signals(self, wanted: type) -> list[Any]:
        """Samples of a built-in signal, or else what the first reader or converter that can makes of its own."""
        if wanted not in self._signals:
            # Set before any converter is asked, so that a circle of them ends.
            self._signals[wanted] = samples.signals(wanted, self.folder())
            for component in self.registry.all("reader"):
                if self._signals[wanted]:
                    break
                with suppress(PluginError, Untried, Broken):
                    gives = Abilities.of(component.load()).gives
                    if isinstance(gives, type) and issubclass(gives, wanted):
                        self._signals[wanted] = self.trials(component)[0].result
        return self._signals[wanted]


def _raise(error: BaseException) -> None:
    raise error


def _kind(component: Component) -> str:
    if component.kind == "reader" and Abilities.of(component.load()).reads is not None:
        return "converter"
    return component.kind


def _entries(name: str) -> list[EntryPoint]:
    """The installed plugins of this entry point or module, or else of this distribution."""

    def matches(other: str) -> bool:
        return re.sub(r"[-_.]+", "-", other).lower() == re.sub(r"[-_.]+", "-", name).lower()

    installed = entry_points(group="cuefuse")
    named = [entry for entry in installed if matches(entry.name) or matches(entry.value)]
    return named or [entry for entry in installed if entry.dist and matches(entry.dist.name)]


def _loaders(plugin: object) -> list[Callable[[], object]]:
    """For each plugin that is meant, a function that gives it as the registry takes it."""
    if not isinstance(plugin, str | os.PathLike):
        return [lambda: plugin]

    # A project's folder stands for its installed distribution.
    path = Path(plugin).expanduser()
    is_code = path.suffix == ".py" or (path / "__init__.py").is_file()
    name = str(plugin) if is_code or not path.is_dir() else path.resolve().name
    if (isinstance(plugin, str) or not is_code) and (entries := _entries(name)):
        return [entry.load for entry in entries]
    if is_code and path.exists():
        return [lambda: path]
    with suppress(ImportError, ValueError):
        if isinstance(plugin, str) and not is_code and getattr(find_spec(plugin), "origin", None):
            return [partial(import_module, plugin)]
    remedy = f"Did you mean {plugin}.py?" if Path(f"{path}.py").is_file() else ""
    remedy = f"Install it first: pip install -e {path}" if (path / "pyproject.toml").is_file() else remedy
    raise InputError(
        f"'{plugin}' is no installed plugin, component, module, Python file or package folder. "
        + (remedy or choices(str(plugin), entry_points(group="cuefuse").names))
    )
