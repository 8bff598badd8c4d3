"""Looking into each source as far as is cheap: the header of sound and video, and within a budget, all of the rest."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from cuefuse._check.copies import fingerprints, total_bytes
from cuefuse._execution import Progress
from cuefuse._extraction.content import source_identity
from cuefuse._extraction.cutting import file_length
from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.measurement import Absent, Measurement, Overhang, Refused
from cuefuse._extraction.reading import advance
from cuefuse._registry.abilities import can_cut, is_distinctive
from cuefuse._registry.instances import borrowed
from cuefuse._registry.spec import Spec
from cuefuse._study.routes import route_identity
from cuefuse.errors import CuefuseError, NoSignal, UnreadableFile
from cuefuse.signals.table import Table, TableNotes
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
        """Make one whose span has these `limits`, in seconds of its file, or None without a clock."""
        return cls(None, (), np.empty((1, 0)), [{}], (), [], limits, distinctive)


@dataclass
class FileProbe:
    """One source through one reader. It sets the results of the jobs that use them.

    Attributes:
        source: A path, or a signal held in memory, which has no `reader`.
        length: The second at which the source ends, where known.
        settled: Whether it was read through, or found unreadable.
        table: Of a table that was read, the reader's notes, the other headings, and whether it is a series.
    """

    source: Any
    reader: Spec | None
    jobs: list[ExtractionJob] = field(default_factory=list)
    length: float | None = None
    settled: bool = False
    table: tuple[TableNotes, list[str], bool] | None = None

    @property
    def heavy(self) -> bool:
        """Whether reading it is slow, as with sound and video."""
        return bool(self.reader and self.reader.heavy)

    @cached_property
    def size(self) -> int:
        """The bytes of the file or folder; 0 where there is none."""
        with suppress(OSError):
            return total_bytes(self.source) if self.reader else 0
        return 0

    @cached_property
    def head(self) -> bytes:
        """The file's first line, up to `HEAD_BYTES`."""
        with suppress(OSError):
            if self.reader and self.source.is_file():
                with self.source.open("rb") as file:
                    return file.readline(HEAD_BYTES)
        return b""

    def peek(self) -> None:
        """Judge the jobs by the header. As in a run, a failure of `duration` tells nothing."""
        assert self.reader
        try:
            if self.reader.abilities.peek:
                with borrowed(self.reader) as reader, self.reader.blamed(f"failed on {self.source.name}"):
                    self.length = reader.component.peek(self.source)
            else:
                with borrowed(self.reader) as reader, suppress(Exception):
                    self.length = reader.component.duration(self.source) if self.reader.abilities.duration else None
        except CuefuseError as error:
            self._fail(error)
        else:
            self.suppose()

    def suppose(self) -> None:
        """Judge the jobs by the source's length alone."""
        gives = self.reader.cls.gives if self.reader else type(self.source)
        # A signal that says for itself whether it is distinctive, or has a clock, must be read to tell.
        certain = is_distinctive(gives)
        for job in self.jobs:
            job.result = _outcome(_supposed, job, self.length, can_cut(gives), certain)

    def read(self) -> None:
        """Judge the jobs by the signal, and take the features that cost nothing."""
        try:
            signal = advance(self.reader, self.source) if self.reader else self.source
        except CuefuseError as error:
            self._fail(error)
            return
        self.settled = True
        if isinstance(signal, Table):
            self.table = signal.notes, [str(name) for name in signal.data.columns if name != "id"], signal.series
        for job in self.jobs:
            job.result = _outcome(self._measured, job, signal)

    def _measured(self, job: ExtractionJob, whole: Any) -> Measurement | Absent:
        assert job.request
        request = job.request
        converted = len(request.route) > (1 if self.reader else 0)
        with request.extractor.blamed(f"failed on {job.source_name}"):
            own = request.selection.rows(whole)
            limits = extent(own)
            # A table that serves several recordings has no one length.
            self.length = file_length(own) if own is whole or len(self.jobs) == 1 else None
            if not job.quick or converted or not request.extractor.has_weights:
                distinctive = own is whole and is_distinctive(whole)
                return _supposed(job, None if converted else file_length(own), bool(limits), distinctive)
        with borrowed(request.extractor) as extractor:
            return request.measure(extractor.component, whole, job.source_name)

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
    """Give each job a result and a `content`, from as much of its source as is cheap to read.

    Args:
        jobs: The jobs, which are changed.
        thorough: Whether to read all light files, rather than `BUDGET` bytes of them.
        progress: Is told of each file.

    Returns:
        One probe for each source and reader.
    """
    probes = _probes(jobs)
    contents = fingerprints({source_identity(probe.source): probe.source for probe in probes}.values())
    for probe in probes:
        probe.suppose()
        for job in probe.jobs:
            job.content = contents[source_identity(probe.source)]

    def each(stage: str, some: Sequence[FileProbe], work: Callable[[FileProbe], None]) -> None:
        for number, probe in enumerate(some, start=1):
            work(probe)
            if progress:
                progress(stage, number, len(some))

    readers = {probe.reader for probe in probes if probe.reader}
    unready = {reader for reader in readers if not reader.has_weights}
    ready = [probe for probe in probes if probe.reader not in unready]
    light = [probe for probe in ready if not probe.heavy]
    each("Reading files", light if thorough else list(_affordable(_most_telling_first(light))), FileProbe.read)
    each("Reading headers", [probe for probe in ready if probe.reader and not probe.settled], FileProbe.peek)
    return probes


def _affordable(probes: Iterable[FileProbe]) -> Iterator[FileProbe]:
    left = BUDGET
    begun = set()
    for probe in probes:
        kind = probe.jobs[0].extractor.input, probe.reader and probe.reader.cls
        cost = max(probe.size, MIN_BYTES) * (PACKED if probe.head.startswith(_PACKINGS) else 1)
        if cost <= left:
            left -= cost
        elif kind in begun or cost > MAX_BYTES:
            continue
        begun.add(kind)
        yield probe


def _probes(jobs: Iterable[ExtractionJob]) -> list[FileProbe]:
    probes: dict[tuple[Any, str], FileProbe] = {}
    for job in jobs:
        if job.request:
            key = source_identity(job.source), route_identity(job.reading)
            reader = job.reading[0] if job.reading else None
            probes.setdefault(key, FileProbe(job.source, reader)).jobs.append(job)
    return list(probes.values())


def _most_telling_first(probes: list[FileProbe]) -> list[FileProbe]:
    """The inputs take turns. Of each, first come copies, then files with a new first line, then the smallest."""
    copies = Counter(probe.jobs[0].content for probe in probes)
    by_size = sorted(probes, key=lambda probe: probe.size)
    by_head = _in_turns(by_size, lambda probe: (probe.jobs[0].extractor.input, probe.head))
    by_head.sort(key=lambda probe: copies[probe.jobs[0].content] == 1)
    return _in_turns(by_head, lambda probe: probe.jobs[0].extractor.input)


def _in_turns(probes: list[FileProbe], kind: Callable[[FileProbe], object]) -> list[FileProbe]:
    """The first of each kind, then the second of each, and so on."""
    turns: dict[object, Iterator[int]] = defaultdict(count)
    return sorted(probes, key=lambda probe: next(turns[kind(probe)]))
