"""What there is to tell a user about a component."""

import inspect
import json
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin

from cuefuse._extraction.cache import Cache
from cuefuse._files.digests import digest
from cuefuse._registry.registry import Component, describe, installation
from cuefuse._registry.spec import EMPTY, parameters, usable
from cuefuse.errors import CuefuseError, PluginError
from cuefuse.hooks import Modality

_BOUNDS = {"gt": ">", "ge": ">=", "lt": "<", "le": "<="}
# Variables that a shell changes by itself.
_SHELL_STATE = {"_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES"}


@dataclass(frozen=True)
class Entry:
    """`facts` are such as what it reads, and each of `options` is `name: type = default`."""

    doc: str
    facts: list[str]
    options: list[str]

    @classmethod
    def of(cls, component: Component) -> Self:
        target = usable(component)
        try:
            if isinstance(target, Modality):
                chosen = {"features": target.features, "classifier": target.classifier}
                return cls(target.description, [f"{key} {_value(value)}" for key, value in chosen.items()], [])
            facts = [f"{name} {_type(getattr(target, name))}" for name in ("reads", "gives") if hasattr(target, name)]
            if suffixes := getattr(target, "suffixes", ()):
                facts.append(
                    f"from {suffixes if isinstance(suffixes, str) else ' '.join(suffixes)}".replace("/", "folders")
                )
            options = list(map(_option, parameters(target).values()))
        except Exception as error:
            raise PluginError(f"The {component} is malformed: {describe(error)}") from error
        return cls(inspect.cleandoc(target.__doc__ or ""), facts, options)


def entries(components: Iterable[Component], cache: Cache, renew: bool = False) -> Iterator[Entry | CuefuseError]:
    """Each component's entry, or what is wrong with it.

    Importing them takes seconds, so the entries of those given as text are kept. They hold while the environment, the
    installed packages and every file behind them are as they were. A broken component is always tried again.
    """
    key, begun = digest("listing", sys.executable), time.time_ns()
    setting = digest(installation(), {name: value for name, value in os.environ.items() if name not in _SHELL_STATE})
    kept = None if renew else cache.get(key)
    if not (kept and kept["setting"] == setting and kept["stamps"] == _stamps(kept["stamps"])):
        kept = {"stamps": {}, "entries": {}}
    packages, known = set(), kept["entries"]
    for component in components:
        lazy = component.installed and isinstance(component.target, str)
        if (name := f"{component} {component.target}" if lazy else None) in known:
            yield Entry(**known[name])
            continue
        try:
            yield (entry := Entry.of(component))
        except CuefuseError as error:
            yield error
        else:
            if lazy:
                known[name] = asdict(entry)
                packages.add(re.split("[.:]", component.target)[0])
    if packages:
        stamps = _stamps({*kept["stamps"], *_files_behind(packages)})
        # A file that was saved meanwhile may not be the one that was imported.
        if all(changed < begun for *_, changed in stamps.values()):
            cache.put(key, {"setting": setting, "stamps": stamps, "entries": known})


def _files_behind(packages: Iterable[str]) -> Iterator[str]:
    """Every module imported so far, of any library, and all that these packages hold, such as their data."""
    for module in list(sys.modules.values()):
        if isinstance(file := inspect.getattr_static(module, "__file__", None), str):
            yield file
    for package in packages:
        for folder in getattr(sys.modules.get(package), "__path__", ()):
            held = filter(Path.is_file, Path(folder).rglob("*"))
            yield from (str(path) for path in held if "__pycache__" not in path.parts)


def _stamps(files: Iterable[str]) -> dict[str, list[int]]:
    stamps = {}
    for file in files:
        with suppress(OSError):
            status = Path(file).stat()
            stamps[file] = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return stamps


def _option(parameter: inspect.Parameter) -> str:
    default = parameter.default
    ending = "(required)" if default is EMPTY else "(optional)" if default is None else f"= {_value(default)}"
    return f"{parameter.name}: {_type(parameter.annotation).removesuffix(' | none')} {ending}"


def _value(value: Any) -> str:
    return "none" if value is None else json.dumps(value, default=str, ensure_ascii=False)


def _type(annotation: Any) -> str:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        limits = [limit for note in parts[1:] for limit in getattr(note, "metadata", [note])]
        named = ((sign, getattr(limit, name, None)) for limit in limits for name, sign in _BOUNDS.items())
        return " ".join([_type(parts[0]), *(f"{sign}{bound}" for sign, bound in named if bound is not None)])
    if origin is Literal:
        return " | ".join(map(_value, parts))
    if origin in (Union, UnionType):
        return " | ".join(map(_type, parts))
    if origin and parts:
        return f"{_type(origin)}[{', '.join(map(_type, parts))}]"
    return "none" if annotation is NoneType else "..." if annotation is ... else getattr(annotation, "__name__", "Any")
