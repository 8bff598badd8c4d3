"""How long measuring will take, from the recordings' lengths and the cost that each component declares."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache as memoised
from typing import NamedTuple

from cuefuse._check.survey import FileProbe
from cuefuse._extraction.cache import Cache
from cuefuse._extraction.content import content, source_identity
from cuefuse._extraction.cutting import Excerpt
from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.measurement import Measurement
from cuefuse._extraction.plan import keyed
from cuefuse._extraction.task import Request
from cuefuse._registry.abilities import cpu_per_second
from cuefuse._registry.spec import Spec
from cuefuse._study import routes

# A file is found in the cache by the hash of all its bytes, and hashing this many takes a second or two.
MAX_HASHED_BYTES = 2**30
# CPU seconds in which a worker imports a network's runtime and loads its weights. The built-in ones take 0.1 to 3.3.
LOAD_SECONDS = 2.0


@dataclass(frozen=True)
class TimeAhead:
    """An estimate for measuring the recordings, on processors. It leaves out downloads and fits.

    Attributes:
        seconds: On the clock, with so many `workers`.
        cpu_seconds: For each converter and extractor that has work left, its time on one core.
        cached_cpu_seconds: The work that the cache saves.
        uncounted: Slow components that declare no cost, or have recordings of unknown length. Their time comes on top.
    """

    seconds: float = 0.0
    workers: int = 1
    cpu_seconds: dict[str, float] = field(default_factory=dict)
    cached_cpu_seconds: float = 0.0
    uncounted: list[str] = field(default_factory=list)


class _Step(NamedTuple):
    """One component's work on a source, or on an excerpt. `cpu_seconds` is None where that is not known."""

    spec: Spec
    cpu_seconds: float | None


_Work = dict[str, _Step]
"""By a text that is the same for the same work, whichever lanes and rows it serves."""


def time_ahead(probes: Sequence[FileProbe], cache: Cache | None, workers: int) -> TimeAhead:
    """Estimate the time for the jobs of these surveyed sources.

    The cache is asked about a random sample of sources, up to `MAX_HASHED_BYTES`. The others are taken to be alike.
    """
    by_source: dict[object, list[FileProbe]] = defaultdict(list)
    for probe in probes:
        by_source[source_identity(probe.source)].append(probe)
    sources = list(by_source.values())
    random.Random(0).shuffle(sources)
    look_up = _CacheLookUp(cache if cache and cache.folder.is_dir() else None)

    all_work = [_work(source) for source in sources]
    sampled: list[tuple[_Work, _Work]] = []
    unsampled: list[_Work] = []
    budget = MAX_HASHED_BYTES
    for source, work in zip(sources, all_work, strict=True):
        if work and budget > 0:
            budget -= source[0].size
            sampled.append((work, look_up.remaining(source) if look_up.cache else work))
        else:
            unsampled.append(work)

    left = [remaining for _, remaining in sampled]
    before, after = _by_component([work for work, _ in sampled]), _by_component(left)
    shares = {name: after.get(name, 0.0) / seconds for name, seconds in before.items() if seconds}
    left += [_scaled(work, shares) for work in unsampled]
    left = [work for work in left if work]

    cpu_seconds = _by_component(left)
    steps = [step for work in left for step in work.values()]
    networks = {(spec.cls, spec.options_key): spec for spec, _ in steps}.values()
    loading = LOAD_SECONDS * sum(bool(spec.weights) for spec in networks)
    # One worker does all the work on a file.
    longest = max((sum(_by_component([work]).values()) for work in left), default=0.0)
    return TimeAhead(
        seconds=round(loading + max(sum(cpu_seconds.values()) / workers, longest), 1),
        workers=workers,
        cpu_seconds={name: round(cpu_seconds[name], 2) for name in sorted(cpu_seconds)},
        cached_cpu_seconds=round(max(sum(_by_component(all_work).values()) - sum(cpu_seconds.values()), 0.0), 2),
        uncounted=sorted({step.spec.name for step in steps if step.cpu_seconds is None}),
    )


def _by_component(works: Sequence[_Work]) -> dict[str, float]:
    totals: dict[str, float] = defaultdict(float)
    for work in works:
        for spec, seconds in work.values():
            if seconds is not None:
                totals[spec.name] += seconds
    return totals


def _scaled(work: _Work, shares: dict[str, float]) -> _Work:
    """The work of which, for each component, only this share is left."""
    scaled = {}
    for name, (spec, seconds) in work.items():
        if share := shares.get(spec.name, 1.0):
            scaled[name] = _Step(spec, seconds and seconds * share)
    return scaled


def _work(source: Sequence[FileProbe]) -> _Work:
    """All the slow work on one source, were nothing cached."""
    work: _Work = {}
    for probe in source:
        for job in _possible(probe):
            assert job.request
            work |= _steps(job.request, probe.length, None)
    return work


class _CacheLookUp:
    """Finds the work that a cache leaves. It changes nothing there."""

    def __init__(self, cache: Cache | None) -> None:
        self.cache = cache
        self._fingerprint = memoised(Spec.fingerprint)

    def remaining(self, source: Sequence[FileProbe]) -> _Work:
        fingerprint, complete = content(source[0].source)
        work: _Work = {}
        for probe in source:
            for job in _possible(probe):
                request = keyed(job, fingerprint if complete else None, self._fingerprint)
                work |= _steps(request, probe.length, self.cache)
        return work


def _possible(probe: FileProbe) -> list[ExtractionJob]:
    return [job for job in probe.jobs if isinstance(job.result, Measurement)]


def _steps(request: Request, length: float | None, cache: Cache | None) -> _Work:
    """The slow steps of one request on a source of `length` seconds. A converter takes all of the source."""
    keys = dict(request.side_keys)
    keys |= {routes.route_identity(request.route[:count]): key for count, key in enumerate(request.step_keys, start=1)}

    def is_cached(key: str | None) -> bool:
        return bool(cache and key and cache.has(key))

    def conversions(route: routes.Route) -> Iterator[routes.Route]:
        if route and route[-1].abilities.reads and not is_cached(keys.get(routes.route_identity(route))):
            yield route
            for before in routes.input_routes(route):
                yield from conversions(before)

    if is_cached(request.key):
        return {}
    work: _Work = {}
    for route in (*conversions(request.route), *conversions(request.turns or ())):
        work |= _if_slow(routes.route_identity(route), route[-1], length)
    name = repr([routes.route_identity((*request.route, request.extractor)), request.selection])
    return work | _if_slow(name, request.extractor, _seconds_used(request.selection, length))


def _if_slow(name: str, spec: Spec, seconds: float | None) -> _Work:
    weights = spec.weights
    cost = cpu_per_second(spec.cls, [each.name for each in weights])
    if cost is None and not (spec.heavy or weights):
        return {}
    return {name: _Step(spec, None if cost is None or seconds is None else cost * seconds)}


def _seconds_used(selection: Excerpt, length: float | None) -> float | None:
    """The seconds within the span and the segments. Turns that are yet to be found count as all of the span."""
    if length is None:
        return None
    begins, ends = max(selection.start, 0.0), min(selection.stop, length)
    spans = selection.segments or [(begins, ends)]
    return sum(max(min(stop, ends) - max(start, begins), 0.0) for start, stop in spans)
