"""Protocols that a plugin can inherit from without getting anything from them.

The engine tells a component's abilities by its members, and its options by its constructor. An ordinary `Protocol`
would hand down empty methods, which hide those of a later base, and a constructor that takes any argument.
"""

from types import FunctionType
from typing import Any, Protocol, TypeVar

C = TypeVar("C", bound=type)


def contract(protocol: C) -> C:
    """Keep the methods, properties and constructor of `protocol` from the classes that inherit from it."""
    for name, member in list(vars(protocol).items()):
        if name == "__init__":
            delattr(protocol, name)
        elif not name.startswith("_") and isinstance(member, FunctionType | property | staticmethod | classmethod):
            setattr(protocol, name, _Uninherited(protocol, name, member))
    return protocol


class _Uninherited:
    """A member that a protocol shows, as to `help`, and that is passed over on any other class."""

    def __init__(self, protocol: Any, name: str, member: Any) -> None:
        self._protocol = protocol
        self._name = name
        self._member = member

    def __get__(self, instance: object, owner: type) -> Any:
        if Protocol in owner.__bases__:
            return self._member.__get__(instance, owner)
        later_bases = super(self._protocol, owner if instance is None else instance)
        if not hasattr(later_bases, self._name):
            raise AttributeError(f"{owner.__name__} inherits from {self._protocol.__name__}, but has no `{self._name}`")
        return getattr(later_bases, self._name)
