"""The code behind a component: its fingerprint, so that the cache never outlives it, and its way to a worker."""

import hashlib
import sys
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from cuefuse._files.digests import digest, file_digest
from cuefuse._registry.local import LIBRARY_FOLDERS, PREFIX


@cache
def engine_digest() -> str:
    return file_digest(Path(__file__).parents[1], "*.py")


@lru_cache(maxsize=256)
def source_digest(cls: Any) -> str | None:
    """Covers the engine, the class's whole package, and its bases'. None for code without a file.

    A base from another installed library, such as scikit-learn or torch, counts by that library's version.
    """
    sources: set[Path] = set()
    values: list[Any] = []
    for base in cls.__mro__[:-1]:
        name = base.__module__.partition(".")[0]
        package = sys.modules.get(name)
        home = Path(getattr(package, "__file__", None) or "")
        if name != cls.__module__.partition(".")[0]:
            if name in sys.stdlib_module_names:
                continue
            if LIBRARY_FOLDERS & set(home.parts) and (version := getattr(package, "__version__", None)):
                values.append([name, str(version)])
                continue
        members = {key: getattr(item, "__func__", item) for key, item in vars(base).items()}
        methods = [item for item in members.values() if isinstance(item, FunctionType)]
        files = {Path(method.__code__.co_filename) for method in methods} | ({home} if home.name else set())
        if name.startswith(PREFIX):
            # The name stands for the source as it was loaded, whatever has become of the files since.
            values.append(base.__module__)
            files = set()
        if files and not (files := set(filter(Path.is_file, files))):
            return None
        sources |= {home.parent if file == home and home.name == "__init__.py" else file for file in files}
        # Classes that one function makes differ only in their constants and in the values that they capture.
        constants = {key: item for key, item in members.items() if not key.startswith(("__", "_abc_"))}
        values += [{key: _token(item) for key, item in constants.items()}, *map(_token, methods), _globals(methods)]
    code = sorted(file_digest(source, "*.py") for source in sources)
    return digest(engine_digest(), code, cls.__qualname__, values)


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


def _package(function: FunctionType) -> str:
    return str(function.__module__).partition(".")[0]


def is_plain(value: Any) -> bool:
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
    package = sys.modules.get(name := cls.__module__.partition(".")[0])
    specs = (finder.find_spec(name, None) for finder in sys.meta_path if hasattr(finder, "find_spec"))
    found = next(filter(None, specs), None)
    here, there = getattr(package, "__file__", None), found and found.origin
    if module and (not found or (here and there and Path(here).resolve() != Path(there).resolve())):
        cloudpickle.register_pickle_by_value(module)
