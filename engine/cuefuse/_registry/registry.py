"""The components that one engine can use, by kind and name."""

import os
import re
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.metadata import Distribution, EntryPoint, entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pluggy

from cuefuse._registry.local import PREFIX, LocalCode
from cuefuse.errors import CuefuseError, InputError, PluginError, choices, listing
from cuefuse.hooks import Hooks, Modality

# Each kind of component, and the hook that gives it.
HOOKS = {
    "reader": "cuefuse_readers",
    "extractor": "cuefuse_features",
    "classifier": "cuefuse_classifiers",
    "modality": "cuefuse_modalities",
    "fuser": "cuefuse_fusers",
}


@dataclass(frozen=True)
class Component:
    """A reader, extractor, classifier, modality or fuser that a plugin has registered.

    Attributes:
        code: That of a plugin given as a path. It travels to a worker ahead of any class that needs it.
        kind: A key of `HOOKS`.
        target: The class or `Modality`, or its name as `module:Class`.
        version: The plugin's, or empty.
        installed: Whether it came through an entry point, and not from the caller.
        bundled: Whether it was installed with the engine, whose version it then shares.
    """

    code: LocalCode | None = field(default=None, kw_only=True, repr=False)
    kind: str
    name: str
    target: Any
    plugin: str
    version: str
    installed: bool = True
    bundled: bool = False

    def __str__(self) -> str:
        return f"{self.kind} '{self.name}' of plugin {self.plugin}"

    def load(self) -> Any:
        """The class, or the `Modality`, importing it if it was given as text."""
        try:
            loaded = resolve_name(self.target) if isinstance(self.target, str) else self.target
        except (Exception, SystemExit) as error:
            remedy = f". Install it, or choose another {self.kind}." if isinstance(error, ModuleNotFoundError) else ""
            raise PluginError(f"The {self} cannot be imported: {describe(error)}{remedy}") from error
        if not isinstance(loaded, Modality if self.kind == "modality" else type):
            wanted = "a cuefuse.Modality" if self.kind == "modality" else "a class"
            raise PluginError(f"The {self} must be {wanted}, not {type(loaded).__name__}.")
        return loaded


def _modified(folder: str) -> int | None:
    with suppress(OSError):
        return Path(folder).stat().st_mtime_ns
    return None


def installation() -> tuple[tuple[str, int | None], ...]:
    """Changes whenever a package is installed or removed."""
    return tuple((folder, _modified(folder)) for folder in sys.path)


@lru_cache(maxsize=1)
def _installed(state: object) -> list[tuple[EntryPoint, str]]:
    """The entry points and their versions. Finding them reads every package, so it is done once per `state`."""
    entries = sorted(entry_points(group="cuefuse"), key=lambda entry: entry.value)
    return [(entry, entry.dist.version if entry.dist else "") for entry in entries]


@lru_cache(maxsize=64)
def _is_engine(distribution: Distribution | None) -> bool:
    return distribution is not None and distribution.name == "cuefuse"


class Registry:
    """Installed plugins, and those given as objects or as paths to Python code.

    An installed one that fails is noted in `broken`, and the others work.
    """

    def __init__(self, plugins: Iterable[object] = ()) -> None:
        self.broken: dict[str, str] = {}
        self.components: list[Component] = []
        self._plugins: list[tuple[object, list[Component]]] = []
        for entry, version in _installed(installation()):
            try:
                self._add(entry.load(), entry.value, version, bundled=_is_engine(getattr(entry, "dist", None)))
            except (Exception, SystemExit) as error:
                self.broken[entry.value] = describe(error)
        several = isinstance(plugins, Iterable) and not isinstance(plugins, str)
        for plugin in plugins if several else filter(None, [plugins]):
            self.add(plugin)

    def add(self, plugin: object) -> list[Component]:
        """Register an object with hooks, or the Python file or package at a path. Returns its components."""
        name = getattr(plugin, "__name__", type(plugin).__name__)
        code = None
        try:
            if isinstance(plugin, str | os.PathLike):
                # Model files record the name, so it has no folder unless that is needed to tell two apart.
                path = Path(plugin).expanduser()
                name = path.resolve().name
                name = str(path) if any(other.plugin == name for other in self.components) else name
                code = LocalCode.read(path)
                plugin = code.load()
            return self._add(plugin, name, str(getattr(plugin, "__version__", "")), installed=False, code=code)
        except (Exception, SystemExit) as error:
            files = {str(file) for file, _ in code.sources.values()} if code else ()
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
            place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
            raise PluginError(f"The plugin {name} cannot be registered: {describe(error)}{place}") from error

    def _add(
        self,
        plugin: object,
        name: str,
        version: str,
        installed: bool = True,
        code: LocalCode | None = None,
        bundled: bool = False,
    ) -> list[Component]:
        for other, components in self._plugins:
            if plugin is other:
                return components
        # With a manager of its own, a plugin that fails cannot touch the others.
        manager = pluggy.PluginManager("cuefuse")
        manager.add_hookspecs(Hooks)
        manager.register(plugin)
        callers = manager.get_hookcallers(plugin)
        if not callers:
            raise PluginError(
                "it has no function marked with @cuefuse.hookimpl. A plugin is a module or object with such hooks, "
                'and they return its components, as in: def cuefuse_features(): return {"loudness": Loudness}'
            )
        found = []
        for caller in callers:
            kind = next((kind for kind, hook in HOOKS.items() if hook == caller.name), None)
            if kind is None:
                raise PluginError(f"there is no hook {caller.name}. {choices(caller.name, HOOKS.values())}")
            for given in caller():
                if not isinstance(given, Mapping):
                    raise PluginError(f"{caller.name} must return {{name: component}}.")
                for key, target in given.items():
                    target = code.qualified(target) if code and isinstance(target, str) else target
                    found.append(Component(kind, str(key), target, name, version, installed, bundled, code=code))
        self._plugins.append((plugin, found))
        self.components += found
        return found

    def all(self, kind: str) -> list[Component]:
        """The components of a kind, sorted by name."""
        return sorted((c for c in self.components if c.kind == kind), key=lambda c: c.name)

    def loadable(self) -> Iterator[Any]:
        """The class of every component that can be imported."""
        for component in self.components:
            with suppress(PluginError):
                yield component.load()

    def get(self, kind: str, name: str) -> Component:
        """The one component of this kind and name. If there is none, or several, the error says what to do."""
        claims = [component for component in self.all(kind) if component.name == name]
        if len(claims) > 1:
            raise PluginError(
                f"The {kind} '{name}' is claimed by several plugins: {listing(c.plugin for c in claims)}. "
                "Remove one of them, or rename its component."
            )
        if not claims:
            known = {component.name for component in self.all(kind)}
            raise InputError(
                f"No plugin has the {kind} '{name}'. {choices(name, known)} "
                f"If a plugin file has it, give that with --plugin FILE.{self.failures()}"
            )
        return claims[0]

    def failures(self) -> str:
        """Lines to add to a message about something that a broken plugin may have been meant to give."""
        return "".join(f"\nThe plugin {name} failed to load: {error}" for name, error in self.broken.items())


def describe(error: BaseException) -> str:
    """An error as text for the user, without the private package of a plugin that was given as a path."""
    text = str(error) if isinstance(error, CuefuseError) else f"{type(error).__name__}: {error}"
    return re.sub(rf"{PREFIX}\w+\.", "", text)
