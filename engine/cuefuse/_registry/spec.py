"""A component with its validated options: all that a worker or a model file needs to build it."""

import inspect
import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from cuefuse._files.digests import digest, file_digest
from cuefuse._registry.abilities import Abilities, unused_weights
from cuefuse._registry.registry import Component, describe
from cuefuse._registry.source import data_digest, is_plain, make_portable, source_digest
from cuefuse.devices import device
from cuefuse.errors import CuefuseError, InputError, PluginError, choices
from cuefuse.weights import ModelFolder, Pretrained, declared, located, model_options, needed

EMPTY = inspect.Parameter.empty
_REQUIRED = {"extractor": ("extract",), "classifier": ("fit", "predict_proba"), "fuser": ("predict_proba",)}


@dataclass(frozen=True, eq=False)
class Spec:
    """A component's class and options.

    Attributes:
        fallback: For a trained lane's reader of tables, the same reader with every column left as text.
        sides: For a converter that takes several signals, the steps from the source to each but the first.
    """

    component: Component
    cls: Any
    options: dict[str, Any]
    fallback: "Spec | None" = field(default=None, kw_only=True)
    sides: "tuple[tuple[Spec, ...], ...]" = field(default=(), kw_only=True)
    _unique: str = field(default_factory=lambda: uuid.uuid4().hex, init=False, repr=False)

    @classmethod
    def create(cls, component: Component, options: Mapping[str, Any], base: Path) -> Self:
        """Check `options` against the constructor's signature. Files that they name are relative to `base`."""
        target = usable(component)
        make_portable(target)
        known = parameters(target)
        open_ended = any(p.kind is p.VAR_KEYWORD for p in inspect.signature(target).parameters.values())
        supplied = {*options, "device"} if takes_device(target) else set(options)
        required = [name for name, parameter in known.items() if parameter.default is EMPTY]
        problems = [f"It needs the option '{name}'." for name in required if name not in supplied]
        checked = {}
        for name, value in locate_files(dict(options), base).items():
            if name not in known and not open_ended:
                problems.append(f"It has no option '{name}'. {choices(name, known)}")
                continue
            try:
                checked[name] = _validated(value, known[name]) if name in known else value
            except ValidationError as error:
                allowed = dict.fromkeys(problem["msg"] for problem in error.errors())
                problems.append(f"{name} = {value!r}: {', or '.join(allowed).replace('or Input should ', 'or ')}.")
            if isinstance(checked.get(name), Path):
                checked[name] = base / checked[name]
                if not checked[name].exists():
                    problems.append(f"{name}: {checked[name]} does not exist.")
        if problems:
            raise InputError(f"Wrong options for the {component}. " + " ".join(problems))
        for name, (option, default) in model_options(target).items():
            if checked.get(name, default) is not None:
                checked[name] = option.pin(checked.get(name, default), base, default)
        return cls(component, target, checked)

    def with_option(self, name: str, value: Any) -> Self:
        """The same with this value for one of its plain options. Raises `InputError` if it is not allowed."""
        checked = self.create(self.component, self.options | {name: value}, Path())
        return replace(self, options=self.options | {name: checked.options[name]})

    @property
    def name(self) -> str:
        """The component's name in a config."""
        return self.component.name

    @cached_property
    def abilities(self) -> Abilities:
        """What its class declares. A converter reads only the signals that it needs with these options."""
        declared = Abilities.of(self.cls)
        if not declared.also_reads:
            return declared
        with self.blamed("failed to say what it needs"):
            return declared.with_options(self.cls, self._all_options)

    @property
    def _all_options(self) -> dict[str, Any]:
        return defaults(self.cls) | self.options

    @property
    def weights(self) -> list[Pretrained]:
        """The pretrained weights that the class declares and these options use, and those that they choose."""
        with self.blamed("failed to say which weights it uses"):
            unused = unused_weights(self.cls, self._all_options)
        return [each for each in needed(self.cls, self.options) if each not in unused]

    @property
    def has_weights(self) -> bool:
        """Whether it can run without a download."""
        return all(map(located, self.weights))

    @property
    def heavy(self) -> bool:
        """Whether it asks to run in worker processes."""
        return bool(self.abilities.heavy)

    def build(self, seed: int | None = None) -> Any:
        """A new instance. Unless the options set them, it gets `seed` as `random_state`, and the run's device."""
        options = dict(self.options)
        if seed is not None and "random_state" in parameters(self.cls) and options.get("random_state") is None:
            options["random_state"] = seed
        if takes_device(self.cls) and options.get("device") is None:
            options["device"] = device()
        with self.blamed("could not be built"):
            return self.cls(**options)

    def missing_libraries(self) -> str:
        """Why it cannot run with the libraries that are installed. Empty if it can, or does not say."""
        try:
            if self.abilities.check_libraries:
                self.build().check_libraries()
        except PluginError as error:
            return str(error)
        return ""

    @cached_property
    def options_key(self) -> str:
        """The same for specs of one class that build equal instances, in whichever process."""
        try:
            return json.dumps(self.choice(), sort_keys=True, default=os.fspath)
        except (TypeError, ValueError):  # An option is an object, whose text may not tell it apart.
            return self._unique

    def files(self) -> list[Path]:
        """The files and folders that the options, or their defaults, name."""
        folders = [Path(each.path).absolute() for each in declared([self.cls]) if isinstance(each, ModelFolder)]
        return named_files([self._all_options, folders])

    @contextmanager
    def blamed(self, doing: str) -> Iterator[None]:
        """Make any unexpected error in the block name this component."""
        try:
            yield
        except CuefuseError:
            raise
        except Exception as error:
            raise PluginError(f"The {self.component} {doing}: {describe(error)}") from error

    def choice(self) -> dict[str, Any]:
        """Name and options as a config gives them. Plain defaults are spelt out, as they may change later."""
        return plain_defaults(self.cls) | self.options | {"name": self.name}

    def fingerprint(self) -> str | None:
        """Changes with the code, the options and the files they name. None where the code has no file."""
        source = source_digest(self.cls)
        files = [file_digest(path) for path in self.files()]
        # A version stands for what the source does not show. That of a built-in plugin changes with every release.
        version = data_digest(self.cls) if self.component.bundled else self.component.version
        return source and digest(source, version, self.choice(), files)


def usable(component: Component) -> Any:
    """What the component is, once it is known to have the methods of its kind."""
    target = component.load()
    for name in _REQUIRED.get(component.kind, ()):
        if not hasattr(target, name):
            raise PluginError(f"The {component} has no `{name}`, which every {component.kind} needs.")
    return target


@lru_cache(maxsize=256)
def parameters(target: Any) -> dict[str, inspect.Parameter]:
    """The keyword arguments of a class or function, with annotations resolved where they can be."""
    hints = {}
    with suppress(NameError, TypeError):
        hints = get_type_hints(
            inspect.getattr_static(target, "__init__") if isinstance(target, type) else target, include_extras=True
        )
    return {
        name: p.replace(annotation=hints.get(name, Any))
        for name, p in inspect.signature(target).parameters.items()
        if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
    }


@lru_cache(maxsize=256)
def takes_device(target: Any) -> bool:
    """Whether the constructor's `device` is where to compute. An option of that name may also be a make of sensor."""
    parameter = parameters(target).get("device")
    if parameter is None:
        return False
    default = "auto" if parameter.default is EMPTY or parameter.default is None else str(parameter.default)
    try:
        _validated("cpu", parameter)
    except ValidationError:
        return False
    return default.partition(":")[0] in ("auto", "cpu", "cuda")


def defaults(target: Any) -> dict[str, Any]:
    """The default of each keyword argument that has one."""
    return {name: p.default for name, p in parameters(target).items() if p.default is not EMPTY}


def plain_defaults(target: Any) -> dict[str, Any]:
    """The defaults that a model file spells out: the plain ones, and any that has a former default."""
    former = former_defaults(target)
    given = defaults(target)
    if takes_device(target):
        given.pop("device", None)
    return {name: default for name, default in given.items() if is_plain(default) or name in former}


def former_defaults(target: Any) -> dict[str, Any]:
    """What each option was, in effect, before it existed, as the class and its bases declare in `former_defaults`."""
    declared: dict[str, Any] = {}
    for base in reversed(target.__mro__):
        declared |= vars(base).get("former_defaults", {})
    # A subclass need not offer all the options of its base.
    return {name: value for name, value in declared.items() if name in parameters(target)}


def accepted(method: Any, **offered: Any) -> dict[str, Any]:
    """Those of the offered arguments that a method names."""
    names = parameters(getattr(method, "__func__", method))
    return {name: value for name, value in offered.items() if name in names}


def _validated(value: Any, parameter: inspect.Parameter) -> Any:
    if is_plain(value) and type(value) is type(parameter.default) and value == parameter.default:
        return value
    config = ConfigDict(arbitrary_types_allowed=True)
    adapter = TypeAdapter(tuple[parameter.annotation], config=config)  # type: ignore[name-defined]
    if "<function import_string " in repr(adapter.core_schema):
        raise PluginError(
            f"The option '{parameter.name}' is a pydantic ImportString, by which a config or model file could run "
            "any code. Its plugin must offer the choices by name, with Literal."
        )
    return adapter.validate_python((value,))[0]


def locate_files(value: Any, base: Path) -> Any:
    """`value` with each text that names a file relative to `base` made an absolute path."""
    if isinstance(value, dict):
        return {key: locate_files(item, base) for key, item in value.items()}
    if isinstance(value, list):
        return [locate_files(item, base) for item in value]
    return str(base / value) if isinstance(value, str) and _is_file(base, value) else value


def _is_file(base: Path, text: str) -> bool:
    try:
        return bool(Path(text).suffix) and (base / text).is_file()
    except OSError:
        return False


def named_files(value: Any) -> list[Path]:
    """The files that options name."""
    if isinstance(value, dict | list | tuple):
        return [path for item in (value.values() if isinstance(value, dict) else value) for path in named_files(item)]
    is_path = isinstance(value, Path) or (isinstance(value, str) and _is_file(Path(), value))
    return [Path(value)] if is_path and Path(value).is_absolute() and Path(value).exists() else []
