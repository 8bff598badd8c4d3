"""The signals that routes make of one source, each made once."""

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from cuefuse._extraction.cache import Cache
from cuefuse._extraction.one_pass import Pass, watched_video
from cuefuse._extraction.reading import advance
from cuefuse._files.digests import digest
from cuefuse._registry.abilities import can_cut, can_select
from cuefuse._registry.registry import Registry
from cuefuse._registry.source import measuring_digest
from cuefuse._registry.spec import Spec
from cuefuse._storage.archive import DAMAGE
from cuefuse._study.routes import Route, Router, route_identity
from cuefuse.errors import CuefuseError, InputError, NoSignal, UnreadableFile
from cuefuse.signals import Text
from cuefuse.signals.timed import extent

if TYPE_CHECKING:  # What this module imports when it runs is in the cache key of every converter.
    from cuefuse._extraction.cutting import Excerpt

S = TypeVar("S")
Keys = Sequence[str | None]


class Signals:
    """The signals of one source, which is a path or a signal in memory. Converters' outputs go through the `cache`.

    Attributes:
        side_keys: By `route_identity`, the place in the cache of a signal that is asked for without keys.
    """

    def __init__(self, source: Any, cache: Cache | None = None) -> None:
        self._source, self._cache = source, cache
        self._found: dict[Any, Any] = {}
        self._expected: dict[str, Route] = {}
        self.side_keys: dict[str, str | None] = {}

    def expect(self, route: Route, keys: Keys = ()) -> None:
        """Say that a route's signal will be asked for, so that its converters share a decoding with any others."""
        self._expected[route_identity(route)] = route
        self._note(route, keys)

    def _note(self, route: Route, keys: Keys) -> None:
        self.side_keys |= {route_identity(route[:count]): key for count, key in enumerate(keys, start=1)}

    def at(self, route: Route, keys: Keys = ()) -> Any:
        """The signal at the end of a route. `keys` are the places of its steps' outputs in the cache."""
        if not route:
            return self._source
        return self._once(route_identity(route), lambda: self._last_step(route, keys))

    def steps_before_cut(self, route: Route, keys: Keys, selection: "Excerpt") -> int:
        """How many of a route's steps are taken on the whole source. The others convert only the excerpt.

        A signal without times cannot be cut, so the last one that has them is. Likewise, the subject's words are
        picked from a text before it is converted.
        """
        first = 1 if isinstance(self._source, Path) else 0
        for count in range(first, len(route)):
            if issubclass(route[count].abilities.reads, Text) and self.at(route[:count], keys[:count]).speakers:
                return count
        if selection.cuts:
            for count in range(len(route), first - 1, -1):
                may_be_timed = count == first or can_cut(route[count - 1].cls.gives)
                if may_be_timed and extent(self.at(route[:count], keys[:count])):
                    return count
        return len(route)

    def of_excerpt(self, route: Route, keys: Keys, count: int, selection: "Excerpt", number: int, piece: Any) -> Any:
        """What a route makes of window `number` of an excerpt, which is `piece` after the first `count` steps."""
        if len(route) == count:
            return piece
        step = route[-1]
        # The recording's id matters only where it picks the rows of a table.
        row = selection.id if can_select(self.at(route[:count])) else None
        part = digest(vars(replace(selection, id=row, form=None)), number)

        def side_excerpt(side: Route) -> Any:
            taken = self.steps_before_cut(side, (), selection)
            return self.of_excerpt(
                side, (), taken, selection, number, selection.alongside(piece, self.at(side[:taken]))
            )

        def convert() -> Any:
            before = self.of_excerpt(route[:-1], keys[:-1], count, selection, number, piece)
            return advance(step, before, *map(side_excerpt, step.sides))

        # Unlike the output for a whole source, that for an excerpt also depends on the code that cuts.
        key = digest(keys[-1], part, measuring_digest()) if keys and keys[-1] else None
        return self._once((route_identity(route), part), lambda: self._through_cache(step, key, convert))

    def forget_excerpts(self) -> None:
        """Let go of what `of_excerpt` has made."""
        self._found = {name: signal for name, signal in self._found.items() if isinstance(name, str)}

    def _once(self, name: Any, make: Callable[[], Any]) -> Any:
        if name not in self._found:
            try:
                self._found[name] = make()
            except (NoSignal, UnreadableFile) as error:
                self._found[name] = error
        if isinstance(self._found[name], Exception):
            raise self._found[name].with_traceback(None)
        return self._found[name]

    def _last_step(self, route: Route, keys: Keys) -> Any:
        step = route[-1]

        def take_step() -> Any:
            return advance(step, self.at(route[:-1], keys[:-1]), *map(self.at, step.sides))

        if not step.abilities.reads:
            return take_step()
        self._note(route, keys)
        key, video = self.side_keys.get(route_identity(route)), watched_video(route)
        if video is None:
            return self._through_cache(step, key, take_step)
        cached = self._cached(step, key)
        return self._decode_for(route, video) if cached is None else cached

    def _decode_for(self, route: Route, root: Route) -> Any:
        """Make a route's signal from the video at `root`, and on the way all else that is expected of that video."""
        video = self.at(root)
        shared = self._pass(route, root)
        # Making those may have decoded the video, and so have left less to do.
        for needed in shared.needed.values():
            self._outcome(needed)
        shared = self._pass(route, root)
        supplied = {name: self._outcome(needed) for name, needed in shared.needed.items()}
        try:
            with route[-1].blamed("failed"):
                outcomes = shared.run(video, supplied)
        except (NoSignal, UnreadableFile) as error:  # The video's own.
            outcomes = dict.fromkeys(shared.made, error)
        for name, outcome in outcomes.items():
            self._found[name] = outcome
            if not isinstance(outcome, Exception):
                self._keep(shared.made[name][-1], self.side_keys.get(name), outcome)
        return outcomes[route_identity(route)] if route_identity(route) in outcomes else self._decode_for(route, root)

    def _pass(self, route: Route, root: Route) -> Pass:
        shared = Pass(root, self._is_at_hand)
        shared.add(route)
        shared.offer(self._expected.values())
        return shared

    def _outcome(self, route: Route) -> Any:
        try:
            return self.at(route)
        except CuefuseError as error:
            return error

    def _is_at_hand(self, route: Route) -> bool:
        key = self.side_keys.get(route_identity(route))
        return route_identity(route) in self._found or bool(self._cache and key and self._cache.has(key))

    def _through_cache(self, converter: Spec, key: str | None, convert: Callable[[], Any]) -> Any:
        signal = self._cached(converter, key)
        if signal is None:
            signal = convert()
            self._keep(converter, key, signal)
        return signal

    def _cached(self, converter: Spec, key: str | None) -> Any:
        entry = self._cache.get(key) if self._cache and key else None
        if entry is not None:
            # It imports pandas, which a worker that converts nothing need not.
            from cuefuse._extraction.signal_state import from_state

            with suppress(*DAMAGE):
                return from_state(entry["signal"], converter.cls.gives)
        return None

    def _keep(self, converter: Spec, key: str | None, signal: Any) -> None:
        if self._cache and key:
            from cuefuse._extraction.signal_state import to_state

            with converter.blamed("failed to give its signal's state"), suppress(TypeError):
                self._cache.put(key, {"signal": to_state(signal, converter.cls.gives)})


def read(path: str | os.PathLike[str], signal: type[S], *, plugins: Collection[object] = (), **options: Any) -> S:
    """Read a file as a signal, converting it if need be.

    Args:
        path: The file or folder.
        signal: The class of signal that is wanted, such as `cuefuse.Waveform`.
        plugins: Further plugins, as `Engine.from_config` takes them.
        options: Those of the reader and the converters.
    """
    if not isinstance(signal, type):
        raise InputError(f"Give the class of signal to read, such as cuefuse.Table or cuefuse.Video, not {signal!r}.")
    source = Path(path)
    if not source.exists():
        raise InputError(f"There is no file {source}.")
    router = Router(Registry(plugins), options, Path.cwd())
    router.check_options([signal])
    return Signals(source).at(router.route(source, signal))
