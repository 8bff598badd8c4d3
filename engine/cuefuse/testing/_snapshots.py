"""What an object holds, frozen so that it can be compared later or in another process."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import PurePath
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from cuefuse.signals import Video, Waveform

Snapshot = dict[str, Any]
"""Arrays and plain values, by their place in the object."""

# Allows for single precision, and sums taken in another order.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-5, 1e-6


def snapshot(value: Any) -> Snapshot:
    """Copy the arrays and plain values that `value` holds, however deep."""
    return dict(_leaves(value, "", ()))


def _leaves(value: Any, place: str, within: tuple[int, ...]) -> Iterator[tuple[str, Any]]:
    if value is None or isinstance(value, str | bytes | PurePath):
        yield place, value
    elif isinstance(value, set | frozenset):
        yield place, repr(sorted(map(repr, value)))
    elif isinstance(value, int | float | np.generic) or (isinstance(value, np.ndarray) and not value.dtype.hasobject):
        yield place, np.array(value)
    elif id(value) not in within and not isinstance(value, type | ModuleType):
        for name, part in _parts(value).items():
            yield from _leaves(part, place + name, (*within, id(value)))


def _parts(value: Any) -> dict[str, Any]:
    if isinstance(value, Waveform):
        return {".samples": value.samples, ".rate": value.rate, ".extent": value.extent}
    if isinstance(value, Video):
        return {".frames": list(value), ".times": value.times}
    if isinstance(value, pd.DataFrame):
        return {f"[{name!r}]": column.to_numpy() for name, column in value.items()}
    if isinstance(value, Mapping):
        return {f"[{key!r}]": item for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return {"": value.tolist()}
    if isinstance(value, list | tuple):
        return {f"[{number}]": item for number, item in enumerate(value)}
    if hasattr(value, "__array__"):
        return {"": np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)}
    names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
    kept = (name for name in names if not isinstance(getattr(type(value), name, None), cached_property))
    return {f".{name}": getattr(value, name, None) for name in kept}


def difference(one: Snapshot, other: Snapshot, exact: bool = False) -> str | None:
    """The first place at which two snapshots differ, in words, or None. Unless `exact`, rounding is allowed for."""
    relative, absolute = (0.0, 0.0) if exact else (RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE)
    for place in one | other:
        where = place.removeprefix(".") or "the result"
        if place not in one or place not in other:
            return f"{where} is in only one of them"
        a, b = one[place], other[place]
        if not (isinstance(a, np.ndarray) and isinstance(b, np.ndarray)):
            if type(a) is not type(b) or a != b:
                return f"{where} is {a!r:.40}, then {b!r:.40}"
        elif a.shape != b.shape:
            return f"{where} has shape {a.shape}, then {b.shape}"
        elif a.dtype.kind == b.dtype.kind == "f":
            if (apart := ~np.isclose(a, b, relative, absolute, equal_nan=True)).any():
                return f"{where} holds {a[apart][0]!s}, then {b[apart][0]!s}"
        elif (apart := a != b).any():
            return f"{where} holds {a[apart][0]}, then {b[apart][0]}"
    return None
