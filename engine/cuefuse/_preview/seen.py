"""What the lanes saw in a source, taken from the cache so that no network runs twice."""

from collections.abc import Sequence
from contextlib import suppress

from cuefuse._extraction.cache import Cache
from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.signals import Signals
from cuefuse._extraction.task import Request
from cuefuse._registry.spec import Spec
from cuefuse._study.lanes import Lane
from cuefuse._study.routes import Route, route_identity
from cuefuse.errors import NoSignal
from cuefuse.signals import Subject, Video


def found_nothing(route: Route, signals: Signals, cache: Cache | None) -> bool:
    """Whether a route that has been taken gave no signal. The cache keeps no such outcome, so asking would run it."""
    key = signals.side_keys.get(route_identity(route))
    return bool(route and route[-1].abilities.reads and cache and key and not cache.has(key))


def subjects(requests: Sequence[Request], signals: Signals, cache: Cache | None) -> list[Subject]:
    """Whom the measured lanes' converters were told to follow. That is shown even where a lane then found nothing."""
    found = {}
    for route in (side for request in requests for step in request.route for side in step.sides):
        if route and route[-1].abilities.gives is Subject and not found_nothing(route, signals, cache):
            with suppress(NoSignal):
                subject = signals.at(route)
                found[id(subject)] = subject
    return list(found.values())


def is_filmed(job: ExtractionJob) -> bool:
    """Whether the job's input is given, and is read as a video."""
    if not job.request:
        return False
    route = job.request.route
    return isinstance(job.source, Video) or (bool(route) and route[0].abilities.gives is Video)


def drawers(lane: Lane, kind: type) -> list[Spec]:
    """The lane's components that draw a signal of this class."""
    specs = (*(extractor.spec for extractor in lane.extractors), lane.classifier)
    return [spec for spec in specs if issubclass(kind, spec.abilities.draws or ())]
