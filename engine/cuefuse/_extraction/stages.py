"""Converters that work side by side on one signal as it passes, in a file, a timeline or a live stream."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Generic, Protocol, TypeVar

from cuefuse._extraction.reading import Conversion, found_nothing
from cuefuse._study.routes import Route, input_routes, route_identity
from cuefuse.errors import CuefuseError, NoSignal, UnreadableFile
from cuefuse.signals import Video
from cuefuse.signals.timed import extent


class Sink(Protocol):
    """Where a stage's signal is kept. One without a clock holds from the second `since` on."""

    def add(self, signal: Any, since: float) -> None:
        """Take the next piece."""

    def sever(self) -> None:
        """End a run of pieces."""

    def fail(self, error: CuefuseError, since: float) -> None:
        """Take the reason why nothing more comes."""


K = TypeVar("K", bound=Sink)


class Stages(Generic[K]):
    """A signal and all that routes make of it. Each converter runs once, however many others take what it gives.

    Args:
        new_sink: Makes the sink of a route that is tapped.
        root: The steps, such as a reader, that gave the signal. Routes begin with them.
        clocked: Whether all that is made of a signal with times must have times too, as windows need.

    Attributes:
        whole: All of the signal, where it is at hand. Frames that there is no room to hold are read from it again.
    """

    def __init__(self, new_sink: Callable[[], K], root: Route = (), clocked: bool = False) -> None:
        self._new_sink, self._clocked = new_sink, clocked
        self._root = _Stage(root, [])
        # Each stage comes after those whose signals it takes.
        self._stages = {route_identity(root): self._root}
        self._sinks: dict[_Stage, K] = {}
        self.whole: Any = None

    @property
    def sinks(self) -> list[K]:
        """Those of all the routes that are tapped."""
        return list(self._sinks.values())

    @property
    def own_sink(self) -> K | None:
        """That of the signal itself, if it is tapped."""
        return self._sinks.get(self._root)

    def tap(self, route: Route) -> K:
        """The sink of the signal at the end of a route."""
        stage = self._stage(route)
        if stage not in self._sinks:
            self._sinks[stage] = self._new_sink()
        return self._sinks[stage]

    def supply(self, route: Route, signal: Any) -> None:
        """Give all of a route's signal, or the error that making it raised. Call it before `tap`."""
        self._stages[route_identity(route)] = _Stage(route, [], supplied=signal)

    def _stage(self, route: Route) -> "_Stage":
        if route_identity(route) not in self._stages:
            inputs = [self._stage(each) for each in input_routes(route)]
            self._stages[route_identity(route)] = _Stage(route, inputs)
        return self._stages[route_identity(route)]

    def keep_only(self, sinks: Collection[K]) -> None:
        """Stop the work that serves none of these."""
        self._sinks = {stage: sink for stage, sink in self._sinks.items() if sink in sinks}
        needed = {self._root, *self._sinks}
        for stage in reversed(self._stages.values()):
            if stage in needed:
                needed.update(stage.inputs)
        self._stages = {name: stage for name, stage in self._stages.items() if stage in needed}

    def give(self, signal: Any, since: float = -math.inf) -> None:
        """Take the next piece of the signal, or a whole one without a clock, which holds from `since`."""
        if self.own_sink:
            self.own_sink.add(signal, since)
        self.convert(signal, since)

    def convert(self, signal: Any, since: float = -math.inf) -> None:
        """Pass a piece to the converters. A video is decoded once for all of them.

        An error goes to the sinks that it concerns. Unless it only makes their signals absent, it is also raised,
        once the other converters have had the piece.
        """
        if len(self._stages) > 1:
            for chunk in signal.chunks() if isinstance(signal, Video) else [signal]:
                self._round([chunk], since, last=extent(chunk) is None)

    def finish(self) -> None:
        """Take what the converters hold back. What comes later is another recording to those that cannot resume."""
        self._round([], -math.inf, last=True)

    def fail(self, error: CuefuseError) -> None:
        """Tell every sink why the signal gives no more."""
        for sink in self.sinks:
            sink.fail(error, -math.inf)

    def _round(self, pieces: list[Any], since: float, last: bool) -> None:
        made: dict[_Stage, list[Any]] = {self._root: pieces}
        errors: dict[_Stage, CuefuseError] = {}
        for stage in self._stages.values():
            if not stage.inputs:
                continue
            try:
                made[stage] = stage.take(made, errors, last, self.whole if self._root in stage.inputs else None)
                if self._clocked:
                    stage.check_clock(made[stage])
            except CuefuseError as error:
                stage.abandon()
                errors[stage] = error
        for stage, sink in self._sinks.items():
            if stage in errors:
                sink.fail(errors[stage], since)
            elif stage is not self._root:
                for piece in made[stage]:
                    sink.add(piece, since)
            if last:
                sink.sever()
        for failure in errors.values():
            if not isinstance(failure, NoSignal | UnreadableFile):
                raise failure


class _Stage:
    """The signal at the end of a route. Its last step makes it from those of `inputs`, unless it is `supplied`."""

    def __init__(self, route: Route, inputs: Sequence["_Stage"], supplied: Any = None) -> None:
        self.route, self.inputs, self.supplied = route, inputs, supplied
        self._conversion: Conversion | None = None
        self._timed = self._running = False

    def take(
        self, made: Mapping["_Stage", list[Any]], errors: Mapping["_Stage", CuefuseError], last: bool, whole: Any
    ) -> list[Any]:
        """Convert the pieces that the inputs have just `made`, and give those that are ready.

        The error of an input is raised, unless the converter outlives it and finds something without it.
        """
        outcomes = [errors.get(source, source.supplied) for source in self.inputs]
        failures = {place: each for place, each in enumerate(outcomes) if isinstance(each, CuefuseError)}
        abilities = self.route[-1].abilities
        for place, failure in failures.items():
            if not (isinstance(failure, NoSignal) and abilities.inputs[place] in abilities.outlives):
                raise failure
        try:
            return self._convert(made, failures, last, whole)
        except NoSignal as own:
            raise next(iter(failures.values()), own) from None

    def _convert(self, made: Mapping["_Stage", list[Any]], lost: Collection[int], last: bool, whole: Any) -> list[Any]:
        arrived = [(place, piece) for place, source in enumerate(self.inputs) for piece in made.get(source, ())]
        if arrived and not self._running:
            self._begin(whole)
        if not (self._conversion and self._running):
            return []
        for place in lost:
            self._conversion.aligner.lose(place)
        pieces = []
        for place, piece in arrived:
            self._timed = extent(piece) is not None
            pieces += self._conversion.push(piece, place)
        if last:
            self._running = False
            for place, source in enumerate(self.inputs):
                if self._conversion.aligner.lacks(place):
                    raise found_nothing(source.route[-1])
                pieces += self._conversion.end(place)
            pieces += self._conversion.finish()
        return pieces

    def _begin(self, whole: Any) -> None:
        if not (self._conversion and self._timed and self._conversion.resume()):
            self._conversion = Conversion(self.route[-1])
        self._running = True
        self._conversion.aligner.whole = whole
        for place, source in enumerate(self.inputs):
            if source.supplied is not None and not isinstance(source.supplied, CuefuseError):
                self._conversion.push(source.supplied, place)
                self._conversion.end(place)

    def check_clock(self, pieces: list[Any]) -> None:
        """A piece without times would serve every window with what was made of other seconds."""
        if self._timed and not all(map(extent, pieces)):
            name = self.route[-1].name
            raise NoSignal(f"the converter '{name}' gives no times here, unlike in training; train again")

    def abandon(self) -> None:
        """Drop the session. Another begins with the next piece."""
        if self._conversion:
            self._conversion.close()
        self._conversion, self._running = None, False
