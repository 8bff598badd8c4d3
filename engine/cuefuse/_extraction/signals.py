"""The signals that routes make of one source, each made once."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from typing import Any

from cuefuse._extraction.cache import Cache
from cuefuse._extraction.reading import advance
from cuefuse._study.routes import Route, identity
from cuefuse.errors import NoSignal, UnreadableFile


class Signals:
    def __init__(self, source: Any, cache: Cache | None = None) -> None:
        self._source, self._cache = source, cache
        self._found: dict[str, Any] = {}

    def at(self, route: Route, keys: Sequence[str | None] = ()) -> Any:
        """The signal at the end of a route. `keys` are the places of its steps' outputs in the cache."""
        if not route:
            return self._source
        if (name := identity(route)) not in self._found:
            try:
                self._found[name] = self._last_step(route, keys)
            except (NoSignal, UnreadableFile) as error:
                self._found[name] = error
        if isinstance(self._found[name], Exception):
            raise self._found[name].with_traceback(None)
        return self._found[name]

    def _last_step(self, route: Route, keys: Sequence[str | None]) -> Any:
        step, cache = route[-1], self._cache
        key = keys[-1] if cache and keys and step.abilities.reads and is_dataclass(step.cls.gives) else None
        if cache and key and (entry := cache.get(key)):
            return step.cls.gives(**entry)
        signal = advance(step, self.at(route[:-1], keys[:-1]))
        if cache and key and type(signal) is step.cls.gives:
            cache.put(key, {field.name: getattr(signal, field.name) for field in fields(signal) if field.init})
        return signal
