"""Sketching the part of a source that a recording uses, by which a study later finds copies."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from cuefuse._extraction.cache import Cache
from cuefuse._extraction.copies import rows, series, signals, video
from cuefuse._extraction.copies.neighbours import Sketch
from cuefuse._extraction.cutting import Excerpt
from cuefuse._extraction.measurement import Measurement
from cuefuse._extraction.signals import Signals
from cuefuse._files.digests import digest
from cuefuse._registry.abilities import is_distinctive
from cuefuse._study.routes import Route, route_identity
from cuefuse.errors import CuefuseError
from cuefuse.signals import Table, Video, Waveform
from cuefuse.signals.timed import extent


class SketchedSignals(Signals):
    """The signals of one source, with a sketch for any part of them."""

    def __init__(self, source: Any, cache: Cache | None) -> None:
        super().__init__(source, cache)
        self._videos: dict[str, video.WatchedVideo] = {}
        self._sounds: dict[tuple[str, Excerpt], Sketch | None] = {}

    def at(self, route: Route, keys: Sequence[str | None] = ()) -> Any:
        """Return the signal at the end of a route. A video is wrapped, to note its frames as they are decoded."""
        signal = super().at(route, keys)
        if type(signal) is not Video:
            return signal
        if route_identity(route) not in self._videos:
            self._videos[route_identity(route)] = video.WatchedVideo(signal)
        return self._videos[route_identity(route)]

    def sketch(self, route: Route, keys: Sequence[str | None], selection: Excerpt, found: Measurement) -> Sketch | None:
        """Sketch what was measured. Sound and video are sketched as they were read, as converters magnify changes.

        Args:
            route: The reader and converters that gave the measured signal.
            keys: The places of those steps' outputs in the cache.
            selection: The part of the signal that the recording uses.
            found: What the extractor measured in it.

        Returns:
            None where two people could well share that part.
        """
        read = route[:1] if route and not route[0].abilities.reads else ()
        kind = read[0].cls.gives if read else type(self._source)
        # A converter's signal may reach where its source has nothing to select.
        with suppress(CuefuseError):
            if issubclass(kind, Waveform):
                part = route_identity(read), selection
                if part not in self._sounds:
                    self._sounds[part] = sketch(self.at(read), selection, found)
                return self._sounds[part]
            light = self._light(read, keys) if kind is Video else None
            if light is not None:
                return video.sketch(_selected(light, selection))
        return sketch(self.at(route, keys), selection, found)

    def filmed(self, route: Route, keys: Sequence[str | None]) -> tuple[float, float] | None:
        """When the video that a route converts begins and ends, if it converts one. The file is not read for that."""
        read = route[:1] if route and not route[0].abilities.reads else ()
        kind = read[0].cls.gives if read else type(self._source)
        if kind is not Video or len(route) == len(read):
            return None
        return extent(self._light(read, keys) if read else self._source)

    def _light(self, read: Route, keys: Sequence[str | None]) -> Table | None:
        """A video is not decoded where its converter's output is cached, so its light is cached beside that."""
        key = digest(keys[-1], "light") if keys and keys[-1] else None
        entry = self._cache.get(key) if self._cache and key else None
        watched = self._videos.get(route_identity(read))
        if entry is None and watched is not None:
            entry = {"light": watched.light, "times": watched.times}
            if self._cache and key and not np.isnan(watched.light).any():
                self._cache.put(key, entry)
        return Table(entry["light"], entry["times"]) if entry else None


def sketch(whole: Any, selection: Excerpt, found: Measurement) -> Sketch | None:
    """Sketch the selected part of a file's signal. One of a plugin's own class is known by what was `found` in it."""
    if isinstance(whole, Table) and not whole.series and whole.data.shape[1] < rows.MIN_VALUES:
        return None  # This saves selecting each row of a sheet again.
    if isinstance(whole, signals.SKETCHED):
        return signals.sketch(_selected(whole, selection))
    if not is_distinctive(whole):
        return None
    if found.frames is None:
        return rows.sketch(found.summaries.ravel())
    return series.sketch(np.asarray(found.frames))


def _selected(whole: Any, selection: Excerpt) -> Any:
    own = selection.rows(whole)
    if not extent(own):
        return own
    _, part = next(replace(selection, window=None).windows(selection.span(own)))
    return part
