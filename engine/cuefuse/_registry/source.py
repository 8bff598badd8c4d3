"""The code behind a component: its fingerprint, so that the cache never outlives it, and its way to a worker."""

import hashlib
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from cuefuse._files.digests import digest, file_digest
from cuefuse._registry.abilities import Abilities
from cuefuse._registry.imports import ENGINE, ENGINE_FOLDER, module_file, module_of, names_used, reached_from
from cuefuse._registry.local import LIBRARY_FOLDERS, PREFIX, loaded_sources
from cuefuse.weights import declared

# The engine's modules that, with what they import, read and convert a source, and that cut and measure a signal.
_READING, _MEASURING = "cuefuse._extraction.signals", "cuefuse._extraction.task"
# It watches a video while that is read, and what it sees is cached beside the converter's output.
_WATCHING = "cuefuse._extraction.copies.video"


@cache
def engine_digest() -> str:
    """A fingerprint of all of the engine's code."""
    return file_digest(ENGINE_FOLDER, "*.py")


@cache
def measuring_digest() -> str:
    """A fingerprint of the engine's code that cuts and measures signals."""
    return _modules_digest(reached_from([_MEASURING]))


def source_digest(cls: Any) -> str | None:
    """A fingerprint of the code and the declared weights that make a component's output.

    It covers the whole package of the class and of each base, the engine's modules that those import, and the
    engine's code that runs the component. A base from an installed library, such as torch, counts by its version.

    Returns:
        None for code without a file, whose output is never cached.
    """
    code = _code_digest(cls)
    return code and digest(code, [weights.sha256 for weights in declared([cls])])


@lru_cache(maxsize=256)
def _code_digest(cls: Any) -> str | None:
    places: set[Path] = set()
    texts: list[bytes] = []
    names: set[str] = set()
    values: list[Any] = []
    for base in cls.__mro__[:-1]:
        package = _package(base)
        if package == ENGINE:
            names.add(base.__module__)
        elif package != _package(cls) and (version := _library_version(package)):
            values.append([package, version])
        elif package.startswith(PREFIX):
            # The name stands for the source as it was loaded, whatever has become of the files since.
            values += [base.__module__, _captured(base)]
            texts += loaded_sources(package)
        elif (own := _places(base)) is not None:
            values.append(_captured(base))
            places |= own
        else:
            return None
    places, names = _with_imports(places, names.union(*map(names_used, texts)))
    code = sorted(file_digest(place, "*.py") for place in places)
    return digest(_engine_part(cls, names), code, cls.__qualname__, values)


def _library_version(package: str) -> str | None:
    if package in sys.stdlib_module_names:
        return "Python's own"
    module = sys.modules.get(package)
    installed = LIBRARY_FOLDERS & set(Path(getattr(module, "__file__", None) or "").parts)
    version = getattr(module, "__version__", None)
    return str(version) if installed and version else None


def _places(cls: type) -> set[Path] | None:
    """The package's folder or the module's file, and the files of the methods. None if none of those exists."""
    files = {Path(method.__code__.co_filename) for method in _methods(cls)}
    home = getattr(sys.modules.get(_package(cls)), "__file__", None)
    if home:
        files.add(Path(home))
    existing = {_whole(file) if str(file) == home else file for file in files if file.is_file()}
    return None if files and not existing else existing


def _whole(file: Path) -> Path:
    return file.parent if file.name == "__init__.py" else file


def _with_imports(places: set[Path], names: set[str]) -> tuple[set[Path], set[str]]:
    """Add the names that the code in these places uses, and the places of other plugins' packages among those."""
    read: set[Path] = set()
    while True:
        packages = {name.partition(".")[0] for name in names if name.startswith(f"{ENGINE}_")}
        unread = (places | set(filter(None, map(_place_of, packages)))) - read
        if not unread:
            return read, names
        files = {file for place in unread for file in (place.rglob("*.py") if place.is_dir() else [place])}
        names = names.union(*(names_used(file.read_bytes()) for file in files if file.is_file()))
        read |= unread


def _place_of(package: str) -> Path | None:
    with suppress(ValueError):  # It has no spec.
        found = find_spec(package)
        if found and found.origin and Path(found.origin).is_file():
            return _whole(Path(found.origin))
    return None


def _engine_part(cls: Any, names: Iterable[str]) -> str:
    """A fingerprint of the engine's code that runs the component, and of that behind the names that it uses."""
    used = {module_of(name) for name in names if name.partition(".")[0] == ENGINE}
    if any(module == ENGINE or module.startswith(f"{ENGINE}._") for module in used):
        # Such as `Engine` or `read`, which may run any part of the engine and any plugin of this release.
        return engine_digest()
    measures = hasattr(cls, "extract") or not Abilities.of(cls).gives
    return _modules_digest(reached_from([*used, _MEASURING if measures else _READING]) | {_WATCHING})


def _modules_digest(modules: Iterable[str]) -> str:
    return digest([(module, _module_digest(module)) for module in sorted(modules)])


@cache
def _module_digest(module: str) -> str:
    file = module_file(module)
    assert file, f"The engine has no module {module}."
    return file_digest(file)


@lru_cache(maxsize=256)
def data_digest(cls: Any) -> str:
    """A fingerprint of the files other than code in the package of a class, such as a table that it looks up."""
    place = _place_of(_package(cls))
    files = sorted(place.rglob("*")) if place and place.is_dir() else []
    data = [file for file in files if file.is_file() and file.suffix != ".py" and file.parent.name != "__pycache__"]
    return digest([(file.name, file_digest(file)) for file in data])


def _methods(cls: type) -> list[FunctionType]:
    members = (getattr(member, "__func__", member) for member in vars(cls).values())
    return [member for member in members if isinstance(member, FunctionType)]


def _captured(cls: type) -> list[Any]:
    """What tells apart classes that one function makes: their constants, and the values that their methods hold."""
    members = {name: getattr(member, "__func__", member) for name, member in vars(cls).items()}
    constants = {name: _token(member) for name, member in members.items() if not name.startswith(("__", "_abc_"))}
    return [constants, *map(_token, _methods(cls)), _globals(_methods(cls))]


def _globals(functions: list[FunctionType]) -> dict[str, Any]:
    """The plain values, arrays and the package's own functions that these functions reach by name.

    Files do not tell them all: a value may come from arguments or a data file, or a file be edited after its import.
    """
    found: dict[str, Any] = {}
    unread = [(function, function.__code__) for function in functions]
    while unread:
        function, code = unread.pop()
        unread += [(function, inner) for inner in code.co_consts if isinstance(inner, CodeType)]
        for name in function.__globals__.keys() & code.co_names:
            value, key = function.__globals__[name], f"{function.__module__}.{name}"
            if key not in found and isinstance(value, FunctionType) and _package(value) == _package(function):
                found[key] = _token(value)
                unread.append((value, value.__code__))
            elif is_plain(list(value.items()) if isinstance(value, dict) else value):
                found[key] = repr(value)
            elif isinstance(value, np.ndarray | np.generic):
                found[key] = _token(value)
    return found


def _package(owner: FunctionType | type) -> str:
    return str(owner.__module__).partition(".")[0]


def is_plain(value: Any) -> bool:
    """Whether a value is None, a number, a text, or a list or tuple of such values."""
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return value is None or type(value) in (bool, int, float, str)


def _token(value: Any, within: tuple[Any, ...] = ()) -> Any:
    """Plain values that tell `value` from others, the same in every process where possible."""
    if isinstance(value, type | ModuleType):
        return value.__name__
    if isinstance(value, FunctionType):
        held = list(value.__defaults__ or ())
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # The variable has no value yet.
                held.append(cell.cell_contents)
        code = value.__code__
        inner = [] if value in within else [_token(item, (*within, value)) for item in held]
        return [code.co_firstlineno, code.co_code.hex(), code.co_names, _token(code.co_consts), inner]
    if isinstance(value, list | tuple):
        return [_token(item, within) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if not (hasattr(value, "__get__") or hasattr(value, "co_code")):
        with suppress(Exception):
            return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()
    return type(value).__name__


def make_portable(cls: Any) -> None:
    """Have the class's code travel with its tasks if a worker could not import it, as when loaded from a file."""
    module = sys.modules.get(cls.__module__)
    if module and not _is_importable(_package(cls)):
        cloudpickle.register_pickle_by_value(module)


def _is_importable(package: str) -> bool:
    """Whether a new process would find the very package that this one has under that name."""
    finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
    found = next(filter(None, (finder.find_spec(package, None) for finder in finders)), None)
    if found is None:
        return False
    loaded = getattr(sys.modules.get(package), "__file__", None)
    return not (loaded and found.origin) or Path(loaded).resolve() == Path(found.origin).resolve()
