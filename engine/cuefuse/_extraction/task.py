"""All the work on one source, which is read and converted once however many rows and lanes use it."""

import errno
import tempfile
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from cuefuse._extraction.cache import Cache
from cuefuse._extraction.cutting import Excerpt
from cuefuse._extraction.measurement import Absent, Measurement, Overhang
from cuefuse._extraction.signals import Signals
from cuefuse._extraction.sketching import SketchedSignals
from cuefuse._files.array_store import ArrayStore
from cuefuse._registry.instances import InstancePool, borrowed, current_pool, pooled
from cuefuse._registry.spec import Spec
from cuefuse._study.routes import Route
from cuefuse.errors import CuefuseError, InputError, NoSignal, UnreadableFile

_WITHOUT_FRAMES = ({field.name for field in fields(Measurement)} - {"frames", "times"}) | {"reason"}


@dataclass(frozen=True)
class Request:
    """One extractor on one recording's part of the source.

    `key` is its place in the cache, and `step_keys` that of each step's output; None where it has none.
    A measurement that may serve a study, now or from the cache, is `sketched` for the search for copies.
    """

    route: Route
    extractor: Spec
    selection: Excerpt
    keep_frames: bool
    key: str | None = None
    step_keys: tuple[str | None, ...] = ()
    sketched: bool = False

    def cached(self, cache: Cache | None, store: ArrayStore | None = None) -> Measurement | Absent | None:
        entry = cache and self.key and cache.get(self.key, None if self.keep_frames else _WITHOUT_FRAMES)
        return None if not entry else Absent(**entry) if "reason" in entry else Measurement(**entry).on(store)

    def measure(self, extractor: Any, signal: Any, name: str) -> Measurement | Absent:
        """Apply the built `extractor` to the signal at the end of the route. Errors call the source `name`."""
        converted = any(step.abilities.reads for step in self.route)
        try:
            with self.extractor.blamed(f"failed on {name}"):
                return Measurement.take(self.extractor, extractor, signal, self.selection, converted)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None


def _refuse_full_disk(error: BaseException | None, name: str) -> None:
    """Long sound is decoded into a temporary file. Lack of room there is no fault of the recording."""
    while error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise CuefuseError(
                f"{error.strerror}: {error.filename or tempfile.gettempdir()}, while reading {name}. "
                "Make room there, or set TMPDIR to another folder for temporary files."
            ) from error
        error = error.__cause__ or error.__context__


@dataclass(frozen=True)
class SourceTask:
    source: Any
    requests: list[Request]
    cache: Cache | None
    store: ArrayStore | None = None

    @property
    def heavy(self) -> bool:
        steps = (step for request in self.requests for step in (*request.route, request.extractor))
        return isinstance(self.source, Path) and any(step.heavy for step in steps)

    def __call__(self) -> list[Measurement | Absent]:
        sketched = any(request.sketched for request in self.requests)
        signals = (SketchedSignals if sketched else Signals)(self.source, self.cache)
        with pooled(current_pool() or InstancePool()):
            return [self._answer(request, signals) for request in self.requests]

    def _answer(self, request: Request, signals: Signals) -> Measurement | Absent:
        name = self.source.name if isinstance(self.source, Path) else "the signal"
        try:
            signal = signals.at(request.route, request.step_keys)
            with borrowed(request.extractor) as instance:
                result = request.measure(instance.component, signal, name)
        except (NoSignal, UnreadableFile) as error:
            _refuse_full_disk(error, name)
            result = Absent.of(error)
        if isinstance(result, Measurement) and isinstance(signals, SketchedSignals):
            result.sketch = signals.sketch(request.route, request.step_keys, request.selection, result)
        lasting = not isinstance(result, Overhang) and not (isinstance(result, Absent) and result.failed)
        if self.cache and request.key and lasting:
            self.cache.put(request.key, vars(result))
        if isinstance(result, Absent):
            return result
        return result.on(self.store) if request.keep_frames else replace(result, frames=None, times=None)
