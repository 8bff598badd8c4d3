"""Taking the steps of a route: reading a file, and converting a signal."""

import math
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from cuefuse._extraction.aligning import Aligner
from cuefuse._registry.abilities import can_chunk, can_finish, can_resume
from cuefuse._registry.instances import borrowed
from cuefuse._registry.registry import describe
from cuefuse._registry.spec import Spec
from cuefuse.errors import CuefuseError, InputError, NoSignal, PluginError, UnreadableFile
from cuefuse.limits import TooLarge, limits
from cuefuse.signals import Text, Turns
from cuefuse.signals.timed import extent


class Conversion:
    """A converter's session on one recording. Each call gives the pieces that it released.

    Attributes:
        aligner: Holds what has come of one of the converter's signals, until its others have come as far.
    """

    def __init__(self, step: Spec) -> None:
        self._step, self._coverage = step, _Coverage()
        self.aligner = Aligner(step.abilities.inputs)
        with borrowed(step) as instance, step.blamed("failed"):
            self._instance, self._session = instance, instance.component.session()
            # A converter that is its own session serves no other recording until this one is finished or dropped.
            self._release = None
            if self._session is instance.component:
                instance.reserved = True
                self._release = weakref.finalize(self, setattr, instance, "reserved", False)

    def push(self, signal: Any, place: int = 0) -> list[Any]:
        """Pass on the next part of the recording, chunk by chunk. `place` says of which of the converter's signals."""
        if self._step.abilities.also_reads and not extent(signal):
            raise PluginError(
                f"The {self._step.component} takes several signals in a session, so each needs times, and this "
                f"{type(signal).__name__} has none. Give the converter the method `convert` instead."
            )
        if place == self.aligner.lead:
            self._coverage.hear(signal)
        return self._pieces(self._pushed(signal, place))

    def end(self, place: int) -> list[Any]:
        """Say that nothing more comes of one of the converter's signals."""
        self.aligner.end(place)
        return self._pieces(self._session.push(*aligned) for aligned in self.aligner.ready())

    def _pushed(self, signal: Any, place: int) -> Iterator[Any]:
        for chunk in chunks(signal) if place == self.aligner.lead else [signal]:
            self.aligner.add(chunk, place)
            for aligned in self.aligner.ready():
                yield self._session.push(*aligned)

    def finish(self) -> list[Any]:
        """End the recording, once each of the converter's signals but the leading one has had its `end`."""
        pieces = self._pieces(session.finish() for session in [self._session] if can_finish(session))
        self.close()
        return pieces + self._coverage.silence_at_end()

    def resume(self) -> bool:
        """Go on after `finish`, with what follows a gap in a stream. Returns whether the session can."""
        if self._release or not can_resume(self._session):
            return False
        self._coverage, self.aligner = _Coverage(), Aligner(self._step.abilities.inputs)
        with self._instance.lock, self._step.blamed("failed"):
            self._session.resume()
        return True

    def _pieces(self, coming: Iterable[Any]) -> list[Any]:
        try:
            with self._instance.lock, self._step.blamed("failed"):
                return [self._coverage.widened(_given(self._step, piece)) for piece in coming if piece is not None]
        except NoSignal:
            self.close()
            raise

    def close(self) -> None:
        """Let a converter that is its own session serve another recording."""
        if self._release:
            self._release()


class _Coverage:
    """Makes a converter's words or turns cover all that it was given, so that silence is not taken for a gap."""

    def __init__(self) -> None:
        self._reached, self._end = math.inf, -math.inf
        self._last: Text | Turns | None = None

    def hear(self, signal: Any) -> None:
        if heard := extent(signal):
            self._reached = min(self._reached, heard[0])
            self._end = heard[1]

    def widened(self, piece: Any, to_end: bool = False) -> Any:
        if not isinstance(piece, Text | Turns) or piece.covers is None or self._end == -math.inf:
            return piece
        own_end = piece.covers[-1][1] if piece.covers else self._reached
        stop = self._end if to_end else min(max(own_end, self._reached), self._end)
        self._last = replace(piece, covers=((self._reached, stop),))
        self._reached = stop
        return self._last

    def silence_at_end(self) -> list[Any]:
        if self._last is None or self._reached >= self._end:
            return []
        return [self.widened(self._last.cut(math.inf, math.inf), to_end=True)]


def chunks(signal: Any) -> Iterable[Any]:
    """The pieces in which a signal reaches a converter's session."""
    return signal.chunks() if can_chunk(signal) else [signal]


def advance(step: Spec, source: Any, *others: Any) -> Any:
    """Take one step of a route: read a path, or convert a signal.

    Args:
        others: The further signals of a converter that takes several.

    Raises:
        NoSignal: The step found nothing.
        UnreadableFile: The file is damaged.
    """
    if isinstance(source, Path):
        return _read(step, source)
    if step.abilities.converts_whole:
        return joined(step, _converted_whole(step, "convert", source, others))
    if step.abilities.convert_whole:
        return joined(step, _converted_whole(step, "convert_whole", source, others))
    return through_session(step, source, *others)


def through_session(converter: Spec, *signals: Any) -> Any:
    """What a session of `converter` makes of all of its `signals`. Raises as `advance` does."""
    conversion = Conversion(converter)
    lead = conversion.aligner.lead
    for place, signal in enumerate(signals):
        if place != lead:
            conversion.push(signal, place)
            conversion.end(place)
    return joined(converter, conversion.push(signals[lead], lead) + conversion.finish())


def joined(step: Spec, pieces: list[Any]) -> Any:
    """The pieces that a converter gave, as one signal. Raises `NoSignal` if there are none."""
    if not pieces:
        raise found_nothing(step)
    with step.blamed("failed"):
        return pieces[0] if len(pieces) == 1 else _given(step, step.cls.gives.join(pieces))


def found_nothing(converter: Spec) -> NoSignal:
    """The error for a converter that gave no piece."""
    return NoSignal(f"the converter '{converter.name}' found nothing")


def _read(reader: Spec, path: Path) -> Any:
    try:
        signal = _given(reader, read_with(reader, "read", path))
        if limits().seconds < math.inf and (ends := extent(signal)):
            limits().check_seconds(ends[1] - ends[0], path)
        return signal
    except CuefuseError:
        raise
    except Exception as error:
        raise UnreadableFile(f"the {reader.component} cannot read {path.name} ({describe(error)})") from error


def revised(converter: Spec, signal: Any) -> Any:
    """A converter's correction of all that it gave, or None if it has none."""
    if not converter.abilities.revise:
        return None
    with borrowed(converter) as instance, converter.blamed("failed"):
        better = instance.component.revise(signal)
    return None if better is None else _given(converter, better)


def _converted_whole(converter: Spec, method: str, signal: Any, others: tuple[Any, ...]) -> list[Any]:
    coverage = _Coverage()
    coverage.hear(signal)
    with borrowed(converter) as instance, converter.blamed("failed"):
        converted = getattr(instance.component, method)(signal, *others)
        return [] if converted is None else [coverage.widened(_given(converter, converted), to_end=True)]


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
