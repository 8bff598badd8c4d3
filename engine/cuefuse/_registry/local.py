"""A plugin given as a path: a Python file with the modules beside it that it imports, or a package's folder.

Its source is read once and runs under a private package, whose name comes from its place and content. So it hides no
real module, each version of it is a plugin of its own, and a worker runs the very code that the cache key describes.
"""

import ast
import builtins
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from cuefuse._files.digests import digest
from cuefuse.errors import PluginError

PREFIX = "_cuefuse_local_"
LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


@dataclass(frozen=True, eq=False)
class LocalCode:
    """The source of a plugin, which also serves Python as the finder and loader of its modules.

    Attributes:
        package: The private package that holds the modules.
        main: The module with the hooks.
        sources: The file and the source of each module, by dotted name.
        own: The names by which the plugin's `import` statements mean these modules.
    """

    package: str
    main: str
    sources: dict[str, tuple[Path, bytes]]
    own: frozenset[str]

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the file with the modules beside it that it imports, or the package, at `path`. Nothing is run."""
        if not path.exists():
            raise PluginError(f"there is no file {path}. Give a path, or a module that you have imported.")
        path = path.resolve()
        path = path.parent if path.name == "__init__.py" else path
        if not _is_module(path):
            raise PluginError("give a file that ends in .py, or a folder with an __init__.py.")
        main = re.sub(r"\W", "_", path.name.removesuffix(".py"))
        sources = _sources(main, path)
        own = set() if path.is_file() and _is_library(main) else {main}
        unread = list(sources.values()) if path.is_file() else []
        while unread:
            for name in set(_imported(unread.pop()[1])) - sources.keys():
                sibling = next(filter(_is_module, (path.parent / name, path.parent / f"{name}.py")), None)
                if sibling and not _is_library(name):
                    found = _sources(name, sibling)
                    sources |= found
                    unread += found.values()
                    own.add(name)
        return cls(PREFIX + digest(sources)[:16], main, sources, frozenset(own))

    def load(self) -> ModuleType:
        """Import the module with the hooks, and return it."""
        if not loaded_sources(self.package):
            sys.meta_path.insert(0, self)
        return import_module(f"{self.package}.{self.main}")

    def __setstate__(self, state: dict[str, Any]) -> None:
        """In a worker, make the plugin's classes importable before they are unpickled."""
        vars(self).update(state)
        self.load()

    def qualified(self, name: str) -> str:
        """What the plugin means by the name of a module, or by `module:Class`."""
        return f"{self.package}.{name}" if re.split("[.:]", name)[0] in self.own else name

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """As a finder: describe one of the plugin's modules, or give None for any other."""
        package, _, name = fullname.partition(".")
        if package != self.package:
            return None
        holds_others = not name or any(other.startswith(f"{name}.") for other in self.sources)
        if name not in self.sources:
            return ModuleSpec(fullname, None, is_package=True) if holds_others else None
        file = self.sources[name][0]
        spec = ModuleSpec(fullname, self, origin=str(file))  # type: ignore[arg-type]
        spec.has_location = True
        spec.submodule_search_locations = [str(file.parent)] if file.name == "__init__.py" else None
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """As a loader: leave the making of the module to Python."""

    def exec_module(self, module: ModuleType) -> None:
        """As a loader: run the source that was read, with its imports led to the plugin's own modules."""
        file, source = self.sources[module.__name__.partition(".")[2]]
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))

    def get_resource_reader(self, fullname: str) -> Any:
        """Lets `importlib.resources` find a package's data."""
        file, _ = self.sources[fullname.partition(".")[2]]
        return SourceFileLoader(fullname, str(file)).get_resource_reader(fullname)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        if level or self.qualified(name) == name:
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(self.qualified(name), fromlist=fromlist)
        return module if fromlist else sys.modules[self.qualified(name.partition(".")[0])]


def loaded_sources(package: str) -> list[bytes]:
    """The source of each module of the plugin that was loaded under this private package."""
    plugins = [finder for finder in sys.meta_path if isinstance(finder, LocalCode) and finder.package == package]
    return [source for plugin in plugins for _, source in plugin.sources.values()]


def _is_module(path: Path) -> bool:
    return (path / "__init__.py").is_file() or (path.suffix == ".py" and path.is_file())


def _is_library(name: str) -> bool:
    """Whether the name is that of a real module, which a file beside the plugin must not replace."""
    origin = None
    with suppress(ValueError):  # A module without a spec, such as `__main__`.
        origin = getattr(find_spec(name), "origin", None)
    return name in (*sys.stdlib_module_names, "cuefuse") or bool(LIBRARY_FOLDERS & set(Path(origin or "").parts))


def _sources(name: str, path: Path) -> dict[str, tuple[Path, bytes]]:
    if path.is_file():
        return {name: (path, path.read_bytes())}
    sources = {}
    for file in path.rglob("*.py"):
        parts = file.relative_to(path).with_suffix("").parts
        if all(map(str.isidentifier, parts)):
            sources[".".join([name, *parts]).removesuffix(".__init__")] = file, file.read_bytes()
    return sources


def _imported(source: bytes) -> Iterator[str]:
    """The top-level names that the source imports anywhere, or gives as `"module:Class"`."""
    with suppress(SyntaxError, ValueError):  # Running it will report that.
        for node in ast.walk(ast.parse(source)):
            match node:
                case ast.Import(names=names) | ast.ImportFrom(module=None, names=names):
                    yield from (alias.name.partition(".")[0] for alias in names)
                case ast.ImportFrom(module=str(module)):
                    yield module.partition(".")[0]
                case ast.Constant(value=str(text)) if found := re.fullmatch(r"(\w{1,99})[\w.]*:[\w.]+", text):
                    yield found[1]
