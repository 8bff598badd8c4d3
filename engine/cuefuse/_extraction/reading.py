"""Taking the steps of a route: reading a file, and converting a signal."""

import math
import os
import weakref
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from cuefuse._registry.abilities import can_chunk, can_finish
from cuefuse._registry.instances import borrowed
from cuefuse._registry.registry import Registry, describe
from cuefuse._registry.spec import Spec
from cuefuse._study.routes import Router
from cuefuse.errors import CuefuseError, InputError, NoSignal, PluginError, UnreadableFile
from cuefuse.limits import TooLarge, limits
from cuefuse.signals.timed import extent

S = TypeVar("S")


class Conversion:
    """A converter's session on one recording. Each call gives the pieces that it released."""

    def __init__(self, step: Spec) -> None:
        self._step = step
        with borrowed(step) as instance, step.blamed("failed"):
            self._instance, self._session = instance, instance.component.session()
            if self._session is instance.component:
                instance.reserved = True
                weakref.finalize(self, setattr, instance, "reserved", False)

    def push(self, signal: Any) -> list[Any]:
        with self._instance.lock, self._step.blamed("failed"):
            return self._checked(map(self._session.push, chunks(signal)))

    def finish(self) -> list[Any]:
        with self._instance.lock, self._step.blamed("failed"):
            return self._checked([self._session.finish()] if can_finish(self._session) else [])

    def _checked(self, pieces: Iterable[Any]) -> list[Any]:
        return [_given(self._step, piece) for piece in pieces if piece is not None]


def chunks(signal: Any) -> Iterable[Any]:
    return signal.chunks() if can_chunk(signal) else [signal]


def advance(step: Spec, source: Any) -> Any:
    """Take one step of a route: read a path, or convert a signal chunk by chunk."""
    if isinstance(source, Path):
        try:
            signal = _given(step, read_with(step, "read", source))
            if limits().seconds < math.inf and (ends := extent(signal)):
                limits().check_seconds(ends[1] - ends[0], source)
            return signal
        except CuefuseError:
            raise
        except Exception as error:
            raise UnreadableFile(f"the {step.component} cannot read {source.name} ({describe(error)})") from error
    conversion = Conversion(step)
    if not (pieces := conversion.push(source) + conversion.finish()):
        raise NoSignal(f"the converter '{step.name}' found nothing")
    with step.blamed("failed"):
        return pieces[0] if len(pieces) == 1 else _given(step, step.cls.gives.join(pieces))


def read_with(reader: Spec, method: str, source: Any) -> Any:
    """Call a reader's `read` or `take`.

    For a trained lane, a table that the reader refuses costs only the recordings at fault: it is read as text, and
    each recording's cells are then made numbers where they can be.
    """
    try:
        with borrowed(reader) as instance:
            return getattr(instance.component, method)(source)
    except InputError as error:
        if reader.fallback is None or isinstance(error, TooLarge):
            raise
        with suppress(InputError), borrowed(reader.fallback) as instance:
            return getattr(instance.component, method)(source)
        raise UnreadableFile(str(error)) from error


def _given(step: Spec, signal: Any) -> Any:
    if not isinstance(signal, step.cls.gives):
        raise PluginError(f"The {step.component} gave a {type(signal).__name__}, not a {step.cls.gives.__name__}.")
    return signal


def read(path: str | os.PathLike[str], signal: type[S], *, plugins: Collection[object] = (), **options: Any) -> S:
    """Read a file as a signal of the given class. `options` are those of the reader or converter."""
    source: Any = Path(path)
    if not source.exists():
        raise InputError(f"There is no file {source}.")
    router = Router(Registry(plugins), options, Path.cwd())
    router.check_options([signal])
    for step in router.route(source, signal):
        source = advance(step, source)
    return source
