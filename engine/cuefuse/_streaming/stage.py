"""One source's signal and what converters make of it. Each runs once, however many lanes use it."""

import math
from collections.abc import Callable, Collection, Iterator
from typing import Any

from cuefuse._extraction.measurement import Absent
from cuefuse._extraction.reading import Conversion
from cuefuse._registry.abilities import can_cut
from cuefuse._registry.spec import Spec
from cuefuse._streaming.buffer import Buffer
from cuefuse._study.routes import Route, identity
from cuefuse.errors import NoSignal
from cuefuse.signals import Table, Text
from cuefuse.signals.timed import extent


def live_steps(route: Route, signal: Any, untimed: bool) -> int:
    """How many of a route's converters take `signal` as it arrives. The others convert each window by itself.

    Args:
        untimed: Whether the route is known to give a signal without times.
    """
    if any(step.sides for step in route):
        return 0
    timed = extent(signal) is not None
    for count, step in enumerate(route):
        if step.abilities.converts_whole:
            return count
        # The subject's words must be picked before a text is converted.
        if issubclass(step.abilities.reads, Text) and (timed or getattr(signal, "speakers", None)):
            return count
        may_lose_times = untimed and (count == len(route) - 1 or issubclass(step.cls.gives, Text | Table))
        if timed and (may_lose_times or not can_cut(step.cls.gives)):
            return count
    return len(route)


class Stage:
    """A signal, made by `step` from that of the stage before. It is kept only where an extractor reads it."""

    def __init__(self, step: Spec | None = None) -> None:
        self._step = step
        self._conversion: Conversion | None = None
        self._timed = self._finished = False
        self._next: dict[str, Stage] = {}
        self.buffer: Buffer | None = None

    def tap(self, route: Route) -> Buffer:
        """The buffer of the signal that the route's converters make of this one."""
        if route:
            return self._next.setdefault(identity(route[:1]), Stage(route[0])).tap(route[1:])
        self.buffer = self.buffer or Buffer()
        return self.buffer

    def keep_only(self, buffers: Collection[Buffer]) -> bool:
        """Stop the work that serves none of these. Returns whether any is left."""
        self._next = {name: stage for name, stage in self._next.items() if stage.keep_only(buffers)}
        self.buffer = self.buffer if self.buffer in buffers else None
        return bool(self._next or self.buffer)

    def buffers(self) -> Iterator[Buffer]:
        """The buffers of this stage and of all after it."""
        if self.buffer:
            yield self.buffer
        for stage in self._next.values():
            yield from stage.buffers()

    def give(self, signal: Any, since: float = -math.inf) -> None:
        """Take the next piece of this stage's signal, or a whole one without a clock, which holds from `since`."""
        if self.buffer:
            self.buffer.add(signal, since)
        self.convert(signal, since)

    def convert(self, signal: Any, since: float = -math.inf) -> None:
        """Pass a piece to the converters that read it."""
        for stage in self._next.values():
            stage._take(signal, since)

    def _take(self, signal: Any, since: float) -> None:
        assert self._step
        if self._conversion is None or (self._finished and not (self._timed and self._conversion.resume())):
            self._conversion = Conversion(self._step)
        conversion, self._finished = self._conversion, False
        self._timed = extent(signal) is not None
        self._release(lambda: conversion.push(signal), since)
        if not self._timed:
            self.finish(since)

    def finish(self, since: float = -math.inf) -> None:
        """Take what the converters hold back. What comes later is another recording to those that cannot resume."""
        if self._conversion and not self._finished:
            self._finished = True
            self._release(self._conversion.finish, since)
        if self.buffer:
            self.buffer.sever()
        for stage in self._next.values():
            stage.finish(since)

    def _release(self, work: Callable[[], list[Any]], since: float) -> None:
        try:
            pieces = work()
        except NoSignal as error:
            self._conversion = None
            self.fail(Absent.of(error), since)
        else:
            if self._step and self._timed and not all(map(extent, pieces)):
                # It would serve every window with what was made of other seconds.
                reason = f"the converter '{self._step.name}' gives no times here, unlike in training; train again"
                self.fail(Absent(reason), since)
                return
            for piece in pieces:
                self.give(piece, since)

    def fail(self, absent: Absent, since: float = -math.inf) -> None:
        """Say why this stage and those after it give no more."""
        for buffer in self.buffers():
            buffer.absent = absent
            if buffer.reached == math.inf:
                buffer.add(None, since)
