"""Every public function, class and method has a docstring that mentions each of its arguments."""

import inspect
import pkgutil
import re
from functools import cached_property
from importlib import import_module

import pytest

import cuefuse
from cuefuse import signals

MODULES = ["cuefuse"] + [
    f"{package.__name__}.{module.name}"
    for package in (cuefuse, signals)
    for module in pkgutil.iter_modules(package.__path__)
    if not module.name.startswith("_")
]
UNNAMED = {"self", "cls", "args", "kwargs"}


def is_ours(value):
    return getattr(value, "__module__", "").partition(".")[0] == "cuefuse"


def public_objects(module):
    """By name, the module's own or exported functions and classes, and those classes' methods and properties."""
    own = [name for name, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__]
    for name in getattr(module, "__all__", own):
        value = getattr(module, name)
        is_definition = inspect.isclass(value) or inspect.isroutine(inspect.unwrap(value))
        if name.startswith("_") or not (is_definition and is_ours(value)):
            continue
        yield name, value
        if inspect.isclass(value):
            for member_name, member in inspect.getmembers(value):
                if isinstance(member, property | cached_property):
                    member = member.fget if isinstance(member, property) else member.func
                if not member_name.startswith("_") and inspect.isroutine(member) and is_ours(member):
                    yield f"{name}.{member_name}", member


def fault(value):
    text = value.__doc__ or ""
    # A dataclass or named tuple without a docstring is given its signature as one.
    if not text or text.startswith(f"{value.__name__}("):
        return "has no docstring"
    if inspect.isclass(value):
        if issubclass(value, BaseException):
            return None
        text += " ".join(each.__doc__ or "" for each in (*value.__mro__, value.__init__) if is_ours(each))
    arguments = [name for name in inspect.signature(value).parameters if not name.startswith("_")]
    unmentioned = [name for name in arguments if name not in UNNAMED and name not in re.findall(r"\w+", text)]
    return f"does not mention {', '.join(unmentioned)}" if unmentioned else None


@pytest.mark.parametrize("name", MODULES)
def test_every_public_object_has_a_docstring_that_mentions_its_arguments(name):
    module = import_module(name)
    faults = [f"{place} {fault(value)}" for place, value in public_objects(module) if fault(value)]
    assert module.__doc__
    assert not faults, "\n".join(faults)
