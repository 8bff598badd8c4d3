"""Looking into each source as far as is cheap: the header of sound and video, and within a budget, all of the rest."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse._check.copies import fingerprints, size
from cuefuse._execution import Progress
from cuefuse._extraction.content import identity
from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.measurement import Absent, Measurement, Overhang, Refused
from cuefuse._extraction.reading import advance
from cuefuse._registry.abilities import Abilities, can_cut, can_select, is_distinctive
from cuefuse._registry.spec import Spec
from cuefuse._study.routes import identity as route_identity
from cuefuse.errors import CuefuseError, NoSignal, UnreadableFile
from cuefuse.signals.timed import extent

# The bytes that are read in all, which takes a few seconds. They are counted and not timed, so that every machine
# finds the same. Opening a file takes as long as reading MIN_BYTES, and a workbook or archive PACKED times as long.
BUDGET, MIN_BYTES, PACKED = 2**25, 2**14, 16
# The first file of each input and reader is read beyond the budget, unless it would by itself take many seconds.
MAX_BYTES = 2**28
# Of a file's first line, enough bytes to tell tables with other columns apart.
HEAD_BYTES = 2**16
# How zip and gzip files begin.
_PACKINGS = b"PK\x03\x04", b"\x1f\x8b"


class Unmeasured(Measurement):
    """Stands for a measurement that nothing is known to prevent. It has no features."""

    @classmethod
    def within(cls, limits: tuple[float, float] | None, distinctive: bool) -> "Unmeasured":
        return cls(None, (), np.empty((1, 0)), [{}], (), [], limits, distinctive)


@dataclass
class FileProbe:
    """One source through one reader, and the uses that it serves, whose results it sets.

    `length` is the second at which the source ends, where known.
    """

    source: Any
    reader: Spec | None
    jobs: list[ExtractionJob] = field(default_factory=list)
    length: float | None = None
    settled: bool = False

    @property
    def heavy(self) -> bool:
        return bool(self.reader and self.reader.heavy)

    @cached_property
    def size(self) -> int:
        with suppress(OSError):
            return size(self.source) if self.reader else 0
        return 0

    @cached_property
    def head(self) -> bytes:
        with suppress(OSError):
            if self.reader and self.source.is_file():
                with self.source.open("rb") as file:
                    return file.readline(HEAD_BYTES)
        return b""

    def peek(self) -> None:
        """Judge the uses by the header. As in a run, a failure of `duration` tells nothing."""
        assert self.reader
        try:
            reader = self.reader.build()
            if Abilities.of(reader).peek:
                with self.reader.blamed(f"failed on {self.source.name}"):
                    self.length = reader.peek(self.source)
            elif Abilities.of(reader).duration:
                with suppress(Exception):
                    self.length = reader.duration(self.source)
        except CuefuseError as error:
            self._fail(error)
        else:
            self.suppose()

    def suppose(self) -> None:
        """Judge the uses by the source's length alone."""
        gives = self.reader.cls.gives if self.reader else type(self.source)
        # A signal that says for itself whether it is distinctive, or has a clock, must be read to tell.
        certain = is_distinctive(gives)
        for job in self.jobs:
            job.result = _outcome(_supposed, job, self.length, can_cut(gives), certain)

    def read(self) -> None:
        """Judge the uses by the signal, and take the features that cost nothing."""
        try:
            signal = advance(self.reader, self.source) if self.reader else self.source
        except CuefuseError as error:
            self._fail(error)
            return
        self.settled = True
        for job in self.jobs:
            job.result = _outcome(self._measured, job, signal)

    def _measured(self, job: ExtractionJob, whole: Any) -> Measurement | Absent:
        assert job.request
        request, converted = job.request, len(job.request.route) > bool(self.reader)
        with request.extractor.blamed(f"failed on {job.source_name}"):
            own = whole.select(job.recording.id) if can_select(whole) else whole
            limits = extent(own)
            # A table that serves several recordings has no one length.
            self.length = limits[1] if limits and (own is whole or len(self.jobs) == 1) else None
            if not job.quick or converted:
                distinctive = own is whole and is_distinctive(whole)
                return _supposed(job, limits[1] if limits and not converted else None, bool(limits), distinctive)
        return request.measure(request.extractor.build(), whole, job.source_name)

    def _fail(self, error: CuefuseError) -> None:
        self.settled = True
        for job in self.jobs:
            job.result = _absence(error)


def _absence(error: CuefuseError) -> Absent:
    return Absent.of(error) if isinstance(error, NoSignal | UnreadableFile) else Refused(str(error))


def _outcome(judge: Callable[..., Measurement | Absent], *arguments: Any) -> Measurement | Absent:
    try:
        return judge(*arguments)
    except CuefuseError as error:
        return _absence(error)


def _supposed(job: ExtractionJob, length: float | None, timed: bool, distinctive: bool) -> Measurement | Absent:
    assert job.request
    selection = job.request.selection
    if not timed:
        return Unmeasured.within(None, distinctive)
    if problem := selection.overhang(length):
        return Overhang(problem)
    limits = max(selection.start, 0), min(selection.stop, math.inf if length is None else length)
    if selection.segments and length is not None:
        selection.segments_within(*limits)
    return Unmeasured.within(limits, distinctive)


def survey(jobs: Iterable[ExtractionJob], thorough: bool, progress: Progress | None) -> list[FileProbe]:
    """Give each use a result and a `content`."""
    looks = _looks(jobs)
    contents = fingerprints({identity(look.source): look.source for look in looks}.values())
    for look in looks:
        look.suppose()
        for job in look.jobs:
            job.content = contents[identity(look.source)]

    def each(stage: str, some: Sequence[FileProbe], work: Callable[[FileProbe], None]) -> None:
        for number, look in enumerate(some, start=1):
            work(look)
            if progress:
                progress(stage, number, len(some))

    light = [look for look in looks if not look.heavy]
    each("Reading files", light if thorough else list(_affordable(_most_telling_first(light))), FileProbe.read)
    each("Reading headers", [look for look in looks if look.reader and not look.settled], FileProbe.peek)
    return looks


def _affordable(looks: Iterable[FileProbe]) -> Iterator[FileProbe]:
    left, begun = BUDGET, set()
    for look in looks:
        kind = look.jobs[0].extractor.input, look.reader and look.reader.cls
        cost = max(look.size, MIN_BYTES) * (PACKED if look.head.startswith(_PACKINGS) else 1)
        if cost <= left:
            left -= cost
        elif kind in begun or cost > MAX_BYTES:
            continue
        begun.add(kind)
        yield look


def _looks(jobs: Iterable[ExtractionJob]) -> list[FileProbe]:
    looks: dict[tuple[Any, str], FileProbe] = {}
    for job in jobs:
        if job.request:
            first = job.request.route[:1] if isinstance(job.source, Path) else ()
            key = identity(job.source), route_identity(first)
            looks.setdefault(key, FileProbe(job.source, first[0] if first else None)).jobs.append(job)
    return list(looks.values())


def _most_telling_first(looks: list[FileProbe]) -> list[FileProbe]:
    """The inputs take turns. Of each, first come copies, then files with a new first line, then the smallest."""
    copies = Counter(look.jobs[0].content for look in looks)
    by_size = sorted(looks, key=lambda look: look.size)
    by_head = _in_turns(by_size, lambda look: (look.jobs[0].extractor.input, look.head))
    by_head.sort(key=lambda look: copies[look.jobs[0].content] == 1)
    return _in_turns(by_head, lambda look: look.jobs[0].extractor.input)


def _in_turns(looks: list[FileProbe], kind: Callable[[FileProbe], object]) -> list[FileProbe]:
    """The first of each kind, then the second of each, and so on."""
    turns: dict[object, Iterator[int]] = defaultdict(count)
    return sorted(looks, key=lambda look: next(turns[kind(look)]))
