"""Finding a recording's picture and sound, on the recording's own clock."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.plan import plan_all
from cuefuse._extraction.signals import Signals
from cuefuse._study.recording import Recording
from cuefuse._study.routes import Route, Router
from cuefuse._study.study import Study
from cuefuse.errors import InputError, NoSignal, UnreadableFile
from cuefuse.signals import Video, Waveform
from cuefuse.signals.timed import extent


@dataclass(frozen=True)
class Track:
    """The picture or the sound of one input, within the recording's span.

    Attributes:
        signal: A `Video` or a `Waveform`, on its source's own clock.
        input: The input's name.
        offset: The second on the recording's clock at which the source begins.
        whole_file: The file, if the signal is all that a player would give of it.
    """

    signal: Any
    input: str
    offset: float
    whole_file: Path | None

    @property
    def extent(self) -> tuple[float, float]:
        """The seconds at which it begins and ends, on the recording's clock."""
        start, stop = extent(self.signal) or (0.0, 0.0)
        return start + self.offset, stop + self.offset


@dataclass(frozen=True)
class Media:
    """What a player shows of a recording: its picture, its sound, or both."""

    picture: Track | None
    sound: Track | None

    @classmethod
    def of(cls, study: Study, recording: Recording) -> Self | None:
        """The first picture and the first sound that the lanes read, or None if they read neither.

        Where they read only one of the two, the other is taken from the same file, if that has it.
        """
        planned, _ = plan_all(study.lanes, [recording], keep_frames=False)
        jobs = [job for (row,) in planned.values() for job in row]
        default_router = Router(study.registry, {}, study.base)
        picture, sound = (_track(kind, jobs, default_router) for kind in (Video, Waveform))
        if picture and sound and not _overlap(picture, sound):
            sound = None  # On clocks that never meet, one of them would always be blank.
        return cls(picture, sound) if picture or sound else None

    @property
    def tracks(self) -> list[Track]:
        """Those of the picture and the sound that there are."""
        return [track for track in (self.picture, self.sound) if track]

    @property
    def start(self) -> float:
        """The second on the recording's clock that the player shows as zero."""
        return min(track.extent[0] for track in self.tracks)

    @property
    def stop(self) -> float:
        """The second on the recording's clock at which the player ends."""
        return max(track.extent[1] for track in self.tracks)


def _overlap(one: Track, other: Track) -> bool:
    return one.extent[0] < other.extent[1] and other.extent[0] < one.extent[1]


def _track(kind: type, jobs: Sequence[ExtractionJob], default_router: Router) -> Track | None:
    """The first signal of this kind that a lane read, or else that a lane's file of sound or picture holds."""
    ways = [(job, _reading(job, kind)) for job in jobs]
    for job in jobs:
        if isinstance(job.source, Path) and (_reading(job, Video) or _reading(job, Waveform)):
            with suppress(InputError):
                ways.append((job, default_router.route(job.source, kind)))
    for job, route in ways:
        if route is not None:
            with suppress(NoSignal, InputError, UnreadableFile):
                return _read(job, route)
    return None


def _reading(job: ExtractionJob, kind: type) -> Route | None:
    """The steps by which a job reads its source as this kind of signal, with the lane's options, if it does."""
    if isinstance(job.source, kind):
        return ()
    if not (job.request and isinstance(job.source, Path)):
        return None
    for route in (job.request.route, job.request.turns):
        if route and issubclass(route[0].abilities.gives, kind):
            return route[:1]
    return None


def _read(job: ExtractionJob, route: Route) -> Track:
    name, times = job.extractor.input, job.recording.times
    offset = job.recording.offset(name)
    whole = Signals(job.source).at(route)
    signal = whole.cut(times.get("start", -math.inf) - offset, times.get("stop", math.inf) - offset)
    if len(signal) < 2:
        raise NoSignal("there is nothing to play")
    is_whole_file = bool(route) and len(signal) == len(whole) and not job.extractor.router.configures(route[0])
    return Track(signal, name, offset, job.source if is_whole_file else None)
