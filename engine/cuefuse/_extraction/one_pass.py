"""Making all that is wanted of a video from one decoding of it."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from typing import Any

from cuefuse._extraction.heap import HeapTrimmer
from cuefuse._extraction.reading import joined, revised
from cuefuse._extraction.stages import Stages
from cuefuse._registry.abilities import can_cut
from cuefuse._registry.spec import Spec
from cuefuse._study.routes import Route, input_routes, route_identity, subroutes
from cuefuse.errors import CuefuseError
from cuefuse.signals import Video

# Pieces that are joined as they come. Each small array that is kept can stop the allocator from using the room of a
# whole frame again, which adds megabytes a frame.
JOINED_PIECES = 16


def watched_video(route: Route) -> Route | None:
    """The route to the video that a route's last step takes chunk by chunk, if it is such a converter."""
    if not (route and _has_session(route[-1])):
        return None
    pairs = zip(input_routes(route), route[-1].abilities.inputs, strict=True)
    return next((source for source, cls in pairs if issubclass(cls, Video)), None)


def _has_session(step: Spec) -> bool:
    return bool(step.abilities.reads) and not (step.abilities.converts_whole or step.abilities.convert_whole)


class Pass:
    """The converters that can share a decoding of the video at the end of the route `root`.

    Args:
        is_at_hand: Whether a route's signal has been made already, or is in the cache.

    Attributes:
        made: By `route_identity`, the routes whose last steps run in it.
        needed: By `route_identity`, the routes to the further signals of those, which must be had beforehand.
    """

    def __init__(self, root: Route, is_at_hand: Callable[[Route], bool]) -> None:
        self._root, self._is_at_hand = root, is_at_hand
        self.made: dict[str, Route] = {}
        self.needed: dict[str, Route] = {}

    def add(self, route: Route) -> None:
        """Have it make a route's signal. Any further signal that it cannot make on the way is `needed`."""
        self.made[route_identity(route)] = route
        for source in input_routes(route):
            if self._can_make(source):
                self.add(source)
            elif not self._is_root(source):
                self.needed[route_identity(source)] = source

    def offer(self, routes: Iterable[Route]) -> None:
        """Add those on the way to these signals that take the video, and wait for no other decoding of it."""
        for route in routes:
            if route and not self._is_at_hand(route):
                if self._can_make(route) and watched_video(route) is not None:
                    self.add(route)
                else:
                    self.offer(input_routes(route))

    def _is_root(self, route: Route) -> bool:
        return route_identity(route) == route_identity(self._root)

    def _can_make(self, route: Route) -> bool:
        if not route or self._is_root(route) or not _has_session(route[-1]) or self._is_at_hand(route):
            return False
        video = watched_video(route)
        lead = route[:-1] if video is None else video
        if not (self._is_root(lead) or (self._can_make(lead) and can_cut(lead[-1].cls.gives))):
            return False
        return all(self._is_root(each) or self._can_make(each) or self._is_cheap(each) for each in input_routes(route))

    def _is_cheap(self, route: Route) -> bool:
        """Whether a signal can be had without decoding the video."""
        return self._is_at_hand(route) or not any(map(self._is_root, subroutes(route)))

    def run(self, video: Video, supplied: Mapping[str, Any]) -> dict[str, Any]:
        """Decode the video, for as long as any converter still takes it.

        Args:
            supplied: For each of `needed`, its signal, or the error that making it raised.

        Returns:
            For each of `made`, its signal, or the error that stopped its converter or one before that. Those are
            left out that were made from a signal which was then revised.
        """
        stages = Stages(_Pieces, self._root)
        stages.whole = video
        for name, route in self.needed.items():
            stages.supply(route, supplied[name])
        sinks = {name: stages.tap(route) for name, route in self.made.items()}
        heap = HeapTrimmer()
        with closing(video.chunks()) as chunks:
            for chunk in chunks:
                with suppress(CuefuseError):  # The sinks have it.
                    stages.convert(chunk)
                heap.count(chunk)
                stages.keep_only([sink for sink in stages.sinks if not sink.error])
                if not stages.sinks:
                    break
        with suppress(CuefuseError):
            stages.finish()
        heap.finish()
        return self._with_revisions({name: sink.outcome(self.made[name][-1]) for name, sink in sinks.items()})

    def _with_revisions(self, outcomes: dict[str, Any]) -> dict[str, Any]:
        changed = set()
        for name, outcome in outcomes.items():
            better = None if isinstance(outcome, CuefuseError) else revised(self.made[name][-1], outcome)
            if better is not None:
                outcomes[name] = better
                changed.add(name)
        return {
            name: outcome
            for name, outcome in outcomes.items()
            if changed.isdisjoint(map(route_identity, subroutes(self.made[name])[1:]))
        }


class _Pieces:
    """A sink that keeps all of a converter's signal."""

    def __init__(self) -> None:
        self._pieces: list[Any] = []
        self._loose = 0
        self.error: CuefuseError | None = None

    def add(self, signal: Any, since: float) -> None:
        self._pieces.append(signal)
        self._loose += 1
        if self._loose == JOINED_PIECES:
            self._loose = 0
            with suppress(Exception):  # The last join fails too, and names the converter.
                self._pieces[-JOINED_PIECES:] = [type(signal).join(self._pieces[-JOINED_PIECES:])]

    def sever(self) -> None:
        pass

    def fail(self, error: CuefuseError, since: float) -> None:
        self._pieces, self.error = [], error

    def outcome(self, converter: Spec) -> Any:
        pieces, self._pieces = self._pieces, []
        try:
            return self.error or joined(converter, pieces)
        except CuefuseError as error:
            return error
