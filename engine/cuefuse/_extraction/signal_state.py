"""A converter's output as plain values and arrays, which the cache can hold without pickle, and back again."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import lru_cache
from typing import Any, get_args, get_type_hints

import numpy as np
import pandas as pd

from cuefuse._registry.abilities import has_signal_state
from cuefuse.signals import Skeleton, Table, Text, Turns, Video, Waveform

# Sound or video of more bytes is not cached, as all of it would be in memory at once. This is two hours at 16 kHz.
MAX_MEDIA_BYTES = 2**29
_BUILT_IN = (Skeleton, Table, Text, Turns, Video, Waveform, pd.DataFrame)
# Marks the state of an object, and holds the name of its class.
_CLASS = "@class"


def to_state(signal: Any, kind: type) -> Any:
    """The signal as dicts, lists, tuples, numbers, text and arrays.

    Args:
        kind: The class that its converter gives.

    Raises:
        TypeError: It holds something that would not come back the same.
    """
    classes = _classes(kind)

    def encode(value: Any) -> Any:
        own = type(value)
        if value is None or own in (bool, int, float, str):
            return value
        if own is np.ndarray:
            if value.dtype.hasobject and not all(
                item is None or type(item) in (bool, int, float, str) for item in value.flat
            ):
                raise TypeError("it holds an array of objects")
            return value
        if own in (list, tuple):
            return own(map(encode, value))
        if own is dict and _CLASS not in value:
            return {encode(key): encode(item) for key, item in value.items()}
        if isinstance(value, np.generic):
            return {_CLASS: "", "state": np.asarray(value)}
        if classes.get(_name(own)) is not own:
            raise TypeError(f"it holds a {own.__name__}, which is neither plain nor named in a field's annotation")
        return {_CLASS: _name(own), "state": encode(_state_of(value))}

    return encode(signal)


def from_state(state: Any, kind: type) -> Any:
    """The signal that `to_state` was given. Only `kind` and the classes that its fields name are ever built."""
    if type(state) in (list, tuple):
        return type(state)(from_state(item, kind) for item in state)
    if not isinstance(state, dict):
        return state
    if _CLASS not in state:
        return {key: from_state(item, kind) for key, item in state.items()}
    if not state[_CLASS]:
        return state["state"][()]
    return _rebuilt(_classes(kind)[state[_CLASS]], from_state(state["state"], kind))


def _name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


@lru_cache(maxsize=64)
def _classes(kind: type) -> dict[str, type]:
    """By name: the built-in signals, `kind`, and the classes in the annotations of its fields, at any depth."""
    found: dict[str, type] = {_name(each): each for each in _BUILT_IN}
    unseen = [kind]
    while unseen:
        each = unseen.pop()
        if _name(each) not in found:
            found[_name(each)] = each
            with suppress(NameError, TypeError):  # An annotation may name what is imported only for type checkers.
                unseen += [named for hint in get_type_hints(each).values() for named in _named_in(hint)]
    return found


def _named_in(hint: Any) -> Iterator[type]:
    if isinstance(hint, type):
        yield hint
    for argument in get_args(hint):
        yield from _named_in(argument)


def _state_of(value: Any) -> Any:
    if has_signal_state(value):
        return value.get_state()
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value) if field.init}
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return list(value)
    if type(value) is pd.DataFrame:
        return _frame_state(value)
    if type(value) is Table:
        return {"data": value.data, "times": value.times, "series": value.series}
    if type(value) is Waveform and 4 * len(value) <= MAX_MEDIA_BYTES:
        return [(stretch.store, value.rate, stretch.time) for stretch in value.__getstate__()["_stretches"]]
    if type(value) is Video and value.in_memory and sum(frame.nbytes for frame in value) <= MAX_MEDIA_BYTES:
        return {"frames": list(value), "times": value.times}
    raise TypeError(f"a {type(value).__name__} is too large, or is no dataclass and lacks get_state and from_state")


def _rebuilt(kind: Any, state: Any) -> Any:
    if has_signal_state(kind):
        return kind.from_state(state)
    if issubclass(kind, Enum):
        return kind[state]
    if issubclass(kind, tuple):
        return kind(*state)
    if kind is pd.DataFrame:
        return _frame(state)
    if kind is Waveform:
        stretches = [Waveform(*stretch) for stretch in state]
        return stretches[0] if len(stretches) == 1 else Waveform.join(stretches)
    return kind(**state)


def _frame_state(frame: pd.DataFrame) -> dict[str, Any]:
    state = {
        "index": _column_state(frame.index),
        "headings": _column_state(frame.columns),
        "columns": [_column_state(column) for _, column in frame.items()],
    }
    # pandas has more types than can be listed here, so whether they come back is tried.
    try:
        again = _frame(state)
    except (AttributeError, ImportError, ValueError) as error:
        raise TypeError(f"a column's type cannot be restored ({error})") from error
    if not (again.equals(frame) and again.index.names == frame.index.names):
        raise TypeError("a column's type cannot be restored")
    return state


def _frame(state: dict[str, Any]) -> pd.DataFrame:
    index = _index(state["index"])
    columns = {place: _column(column).set_axis(index) for place, column in enumerate(state["columns"])}
    return pd.DataFrame(columns, index).set_axis(_index(state["headings"]), axis=1)


def _index(state: dict[str, Any]) -> pd.Index:
    column = _column(state)
    return pd.Index(column, dtype=column.dtype, name=state["name"])


def _column_state(column: "pd.Series | pd.Index") -> dict[str, Any]:
    state: dict[str, Any] = {"name": column.name, "dtype": str(column.dtype)}
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = pd.Categorical(column)
        return state | {
            "values": values.codes,
            "categories": _column_state(values.categories),
            "ordered": values.ordered,
        }
    if isinstance(column.dtype, np.dtype):
        return state | {"values": column.to_numpy()}
    return state | {"values": column.to_numpy(object, na_value=None)}


def _column(state: dict[str, Any]) -> pd.Series:
    if "categories" in state:
        return pd.Series(pd.Categorical.from_codes(state["values"], _index(state["categories"]), state["ordered"]))
    return pd.Series(state["values"], dtype=state["dtype"])
