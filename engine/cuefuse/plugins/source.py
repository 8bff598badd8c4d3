"""A fingerprint of the code behind a component, so that the cache never outlives it."""

import inspect
import sys
from functools import cache, lru_cache
from pathlib import Path
from types import FunctionType
from typing import Any

from cuefuse.storage.digests import digest, file_digest

_SIMPLE = (bool, int, float, str)


@cache
def _engine_digest() -> str:
    return file_digest(Path(__file__).parents[1], "*.py")


@lru_cache(maxsize=256)
def source_digest(cls: Any) -> str | None:
    """Covers the engine, and the whole package of the class and of each base. None for code without a file."""
    sources, values = set(), []
    for base in cls.__mro__[:-1]:
        methods = [item for item in vars(base).values() if isinstance(item, FunctionType)]
        package = sys.modules.get(base.__module__.partition(".")[0])
        if package is not None and package.__name__ in sys.stdlib_module_names:
            continue
        files = {Path(method.__code__.co_filename) for method in methods}
        if getattr(package, "__file__", None):
            home = Path(inspect.getfile(package))  # type: ignore[arg-type]
            files = {home.parent if home.name == "__init__.py" else home}
        sources |= {file for file in files if file.exists()}
        if files and not files & sources:
            return None
        # Classes that one function makes differ only in the values that they capture.
        captured = [inspect.getclosurevars(method).nonlocals for method in methods]
        constants = {name: item for name, item in vars(base).items() if not name.startswith("__")}
        values.append([{k: v for k, v in d.items() if isinstance(v, _SIMPLE)} for d in (constants, *captured)])
        values.append([method.__code__.co_firstlineno for method in methods])  # type: ignore[misc]
    code = sorted(file_digest(source, "*.py") for source in sources)
    return digest(_engine_digest(), code, cls.__qualname__, values)
