"""A source's work as tasks for the executor, and what becomes of its recordings when one crashes or hangs."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache as memoised
from functools import cached_property
from importlib.metadata import distribution
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from cuefuse._execution import Executor, Lost
from cuefuse._extraction.cache import Cache
from cuefuse._extraction.content import is_portable, source_identity
from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.measurement import Absent, Measurement, Overhang
from cuefuse._extraction.signals import Signals
from cuefuse._extraction.task import SourceTask, run_together
from cuefuse._files.array_store import ArrayStore
from cuefuse._registry.abilities import batch_size
from cuefuse._registry.instances import borrowed
from cuefuse._registry.spec import Spec
from cuefuse._study import routes
from cuefuse._study.recording import Recording
from cuefuse.signals import Text, Waveform

# Seconds for reading a header, which mostly takes milliseconds.
HEADER_TIMEOUT = 120.0
# Where more parts of a source's work than this crash, the fault is taken to be the source's, and all are given up.
MAX_CRASHES = 3
# Sources go to a worker together so that batches fill. Beyond this many bytes, each has enough work by itself.
MAX_GROUP_BYTES = 2**27
# Where only the built extractor knows its `batch_size`, sources are grouped as if it were this, a usual one.
ASSUMED_BATCH_SIZE = 32
# Texts in memory that a quick extractor measures in one task: some 30 ms of work.
QUICK_TEXTS = 256
# More than the rounding in a sum of shares of a batch, and less than any share.
ROUNDING = 1e-9


@memoised
def _built_in() -> set[str]:
    return {entry.value for entry in distribution("cuefuse").entry_points}


def _isolated(step: Spec) -> bool:
    """Another package's reader may wrap a decoder, so it runs in a worker unless it says `heavy = False`."""
    if step.abilities.heavy is not None or (step.component.installed and step.component.plugin in _built_in()):
        return step.heavy
    return is_portable(step)


class _Task(SourceTask):
    @cached_property
    def heavy(self) -> bool:
        if not isinstance(self.source, Path):
            return False
        steps = {step for request in self.requests for step in request.steps}
        return any(request.extractor.heavy for request in self.requests) or any(map(_isolated, steps))

    @property
    def portable(self) -> bool:
        return is_portable(self.source)

    @property
    def files(self) -> list[Path]:
        # The store's own folder is made only once a series needs it.
        folders = self.cache and self.cache.folder, self.store and self.store.folder.parent
        return [path for path in (self.source, *folders) if isinstance(path, Path)]


@dataclass(frozen=True)
class _GroupTask:
    """The tasks of several sources that share batches. Called, it gives the results of each."""

    tasks: list[_Task]
    quick: bool = False

    @property
    def heavy(self) -> bool:
        return self.tasks[0].heavy

    @property
    def units(self) -> int:
        return len(self.tasks)

    @property
    def portable(self) -> bool:
        return not self.quick and all(task.portable for task in self.tasks)

    @property
    def files(self) -> list[Path]:
        return [path for task in self.tasks for path in task.files]

    def __call__(self) -> list[list[Measurement | Absent]]:
        return run_together(self.tasks)


@dataclass(frozen=True)
class _Probe:
    """Gives a source's seconds as its header has them, or None."""

    reader: Spec
    source: Any
    timeout = HEADER_TIMEOUT

    @property
    def heavy(self) -> bool:
        return isinstance(self.source, Path) and _isolated(self.reader)

    @property
    def portable(self) -> bool:
        return isinstance(self.source, Path)

    def __call__(self) -> float | None:
        # Reading meets the same damage, and it becomes the reason for the lane's absence.
        with suppress(Exception), borrowed(self.reader) as instance:
            return instance.component.duration(self.source)
        return None


@dataclass(frozen=True)
class SourceJobs:
    """The jobs on one source, and the task that serves them."""

    task: _Task
    jobs: list[ExtractionJob]

    @classmethod
    def of(cls, jobs: list[ExtractionJob], cache: Cache | None, store: ArrayStore | None) -> Self:
        """From jobs that all have the same source."""
        cache = cache if any(job.worth_caching for job in jobs) else None
        return cls(_Task(jobs[0].source, [job.request for job in jobs if job.request], cache, store), jobs)

    def keeping_signals(self, recording: Recording) -> Self:
        """The same work, after which the jobs of `recording` still have what was read and converted."""
        signals = Signals(self.task.source, self.task.cache)
        own = [job for job in self.jobs if job.recording is recording]
        for job in own:
            job.signals = signals
        return replace(self, task=replace(self.task, signals=signals)) if own else self

    @property
    def spanned(self) -> bool:
        """Whether any job has a start or a stop."""
        return any(request.selection.spanned for request in self.task.requests)

    @cached_property
    def quick(self) -> bool:
        """Whether it is a text that takes less time to measure than to be a task of its own, or to go to a worker."""
        return isinstance(self.task.source, Text) and not any(job.worth_caching for job in self.jobs)

    @cached_property
    def size(self) -> int:
        """The bytes of the file or sound, by which its work is guessed. Other signals in memory count as none."""
        source = self.task.source
        if isinstance(source, Path):
            return source.stat().st_size
        return 4 * len(source) if isinstance(source, Waveform) else 0

    @cached_property
    def batch_share(self) -> float:
        """The least share of a batch that its jobs fill for any extractor; infinite if none takes batches."""
        counts = Counter(job.extractor.spec for job in self.jobs if job.extractor.spec.abilities.extract_batch)
        return min((count / _declared_batch_size(spec) for spec, count in counts.items()), default=math.inf)

    @cached_property
    def stands_alone(self) -> bool:
        """Whether it gains nothing by sharing a task: it fills a batch, or its time goes into a converter."""
        return self.batch_share >= 1 or any(request.converted for request in self.task.requests)

    def settle(self, results: list[Measurement | Absent] | Lost) -> None:
        """Give each job its result, or the reason why the source was given up."""
        if isinstance(results, Lost):
            # What was finished before the fault is in the cache.
            given_up = Absent(f"{self.jobs[0].source_name} was given up: {results.reason}", True)
            results = [request.cached(self.task.cache, self.task.store) or given_up for request in self.task.requests]
        for job, result in zip(self.jobs, results, strict=True):
            job.result = result

    def unfinished(self, parts: int) -> list["SourceJobs"]:
        """The jobs that a fault has left without a result, in so many parts. There are none if they are fewer."""
        left = [job for job in self.jobs if isinstance(job.result, Absent) and job.result.failed]
        if len(left) < parts:
            return []
        edges = [len(left) * part // parts for part in range(parts + 1)]
        return [self.of(left[first:last], self.task.cache, self.task.store) for first, last in pairwise(edges)]


def _declared_batch_size(extractor: Spec) -> int:
    """Its `batch_size` as far as that is known without building it, which may load a model."""
    option = extractor.choice().get("batch_size")
    return option if isinstance(option, int) and option >= 1 else batch_size(extractor.cls) or ASSUMED_BATCH_SIZE


def _grouped(sources: list[SourceJobs], workers: int) -> list[list[SourceJobs]]:
    """The sources in groups of about one batch, largest first, and so many that all workers have as much to do.

    A source that `stands_alone` is its own group, unless it is `quick`. Small tasks leave no worker idle at the end.
    """
    quick = [source for source in sources if source.quick]
    sources = [source for source in sources if not source.quick]
    groups = [quick[first : first + QUICK_TEXTS] for first in range(0, len(quick), QUICK_TEXTS)]
    groups += [[source] for source in sources if source.stands_alone]
    for heavy in (True, False):
        alike = [source for source in sources if not source.stands_alone and source.task.heavy == heavy]
        if not alike:
            continue
        batches = sum(source.batch_share for source in alike)
        share = batches / (workers * math.ceil(batches / workers - ROUNDING))
        max_bytes = min(MAX_GROUP_BYTES, sum(source.size for source in alike) / workers or math.inf)
        filled = size = math.inf
        for source in alike:
            if filled >= share - ROUNDING or size >= max_bytes:
                groups.append([])
                filled = size = 0
            groups[-1].append(source)
            filled += source.batch_share
            size += source.size
    return sorted(groups, key=lambda group: -sum(s.size for s in group if isinstance(s.task.source, Path)))


def run_here(sources: list[SourceJobs]) -> Iterator[SourceJobs]:
    """Do the sources' work in this thread, giving each source once its jobs have their results."""
    for group in _grouped(sources, workers=1):
        for source, results in zip(group, run_together([source.task for source in group]), strict=True):
            source.settle(results)
            yield source


def run_batches(sources: list[SourceJobs], stage: str, executor: Executor) -> None:
    """Do the sources' work on the executor, and give every job its result.

    A group that crashes or hangs is tried again source by source. A source that crashes is halved until the
    recordings at fault are found, as one table may serve a whole study.
    """
    for cache in {source.task.cache for source in sources}:
        if cache:
            cache.create()  # A cluster's workers must find it.
    groups = _grouped(sources, executor.worker_count)
    while groups:
        tasks = [_GroupTask([source.task for source in group], group[0].quick) for group in groups]
        again: list[SourceJobs] = []
        failed: list[SourceJobs] = []
        for group, results in zip(groups, executor.run(stage, tasks), strict=True):
            for place, source in enumerate(group):
                source.settle(results if isinstance(results, Lost) else results[place])
            if not isinstance(results, Lost):
                continue
            if len(group) > 1:
                again += [left for source in group for left in source.unfinished(1)]
            elif results.crashed or math.isfinite(group[0].batch_share):
                # A batch that hangs holds up other recordings than the one at fault.
                failed += group
        failures = Counter(source_identity(source.task.source) for source in failed)
        for source in failed:
            if failures[source_identity(source.task.source)] <= MAX_CRASHES:
                again += source.unfinished(2)
        groups, stage = [[source] for source in again], "Narrowing down crashes"


def check_spans(batches: Sequence[SourceJobs], run: Callable[[list[_Probe]], list[Any]]) -> None:
    """Mark the spans that lie outside their files, as far as headers tell. A file whose header hangs is given up."""
    asking: dict[tuple[int, str], list[ExtractionJob]] = {}
    probes: dict[tuple[int, str], _Probe] = {}
    for number, batch in enumerate(batches):
        for job, request in zip(batch.jobs, batch.task.requests, strict=True):
            if request.selection.spanned and request.route:
                # Lanes that read a file alike share one look at its header.
                key = number, routes.route_identity(request.route[:1])
                asking.setdefault(key, []).append(job)
                if request.route[0].abilities.duration:
                    probes[key] = _Probe(request.route[0], batch.task.source)
    lengths = dict(zip(probes, run(list(probes.values())), strict=True))
    for key, jobs in asking.items():
        length = lengths.get(key)
        if isinstance(length, Lost):
            if not length.crashed:
                batches[key[0]].settle(length)
            continue
        for job in jobs:
            if job.request and (problem := job.request.selection.overhang(length)):
                job.result = Overhang(problem)
