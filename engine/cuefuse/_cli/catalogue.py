"""What there is to tell a user about a component."""

import inspect
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin

from cuefuse._registry.abilities import Abilities
from cuefuse._registry.registry import Component, describe
from cuefuse._registry.spec import EMPTY, parameters, usable
from cuefuse.errors import PluginError
from cuefuse.hooks import Modality

_BOUNDS = {"gt": ">", "ge": ">=", "lt": "<", "le": "<="}


@dataclass(frozen=True)
class Entry:
    """A component as `cuefuse plugins` shows it.

    Attributes:
        doc: Its description.
        facts: Short phrases, such as what it reads and gives.
        options: Each as `name: type = default`.
    """

    doc: str
    facts: list[str]
    options: list[str]

    @classmethod
    def of(cls, component: Component) -> Self:
        """Import and describe a component, or raise `PluginError` if it is broken."""
        target = usable(component)
        try:
            if isinstance(target, Modality):
                chosen = {"features": target.features, "classifier": target.classifier}
                return cls(target.description, [f"{key} {_value(value)}" for key, value in chosen.items()], [])
            abilities = Abilities.of(target)
            facts = []
            if abilities.reads:
                facts.append("reads " + " and ".join(map(_type, (abilities.reads, *abilities.also_reads))))
            if abilities.gives:
                facts.append(f"gives {_type(abilities.gives)}")
            if abilities.suffixes:
                facts.append("from " + " ".join(abilities.suffixes).replace("/", "folders"))
            options = list(map(_option, parameters(target).values()))
        except Exception as error:
            raise PluginError(f"The {component} is malformed: {describe(error)}") from error
        return cls(inspect.cleandoc(target.__doc__ or ""), facts, options)


def _option(parameter: inspect.Parameter) -> str:
    if parameter.default is EMPTY:
        ending = "(required)"
    elif parameter.default is None:
        ending = "(optional)"
    else:
        ending = f"= {_value(parameter.default)}"
    return f"{parameter.name}: {_type(parameter.annotation).removesuffix(' | none')} {ending}"


def _value(value: Any) -> str:
    return "none" if value is None else json.dumps(value, default=str, ensure_ascii=False)


def _type(annotation: Any) -> str:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return " ".join([_type(parts[0]), *_bounds(parts[1:])])
    if origin is Literal:
        return " | ".join(map(_value, parts))
    if origin in (Union, UnionType):
        return " | ".join(map(_type, parts))
    if origin and parts:
        return f"{_type(origin)}[{', '.join(map(_type, parts))}]"
    if annotation is NoneType:
        return "none"
    if annotation is ...:
        return "..."
    return getattr(annotation, "__name__", "Any")


def _bounds(notes: Iterable[Any]) -> Iterator[str]:
    """Such as `>0`, for each bound that the notes of an `Annotated` type set."""
    for note in notes:
        for constraint in getattr(note, "metadata", [note]):
            for name, sign in _BOUNDS.items():
                bound = getattr(constraint, name, None)
                if bound is not None:
                    yield f"{sign}{bound}"
