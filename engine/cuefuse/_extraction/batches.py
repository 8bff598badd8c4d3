"""A source's work as tasks for the executor, and what becomes of its recordings when one crashes or hangs."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache as memoised
from functools import cached_property
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, Self

from cuefuse._execution import Executor, Lost
from cuefuse._extraction.cache import Cache
from cuefuse._extraction.content import identity, is_portable
from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.measurement import Absent, Measurement, Overhang
from cuefuse._extraction.task import SourceTask
from cuefuse._files.array_store import ArrayStore
from cuefuse._registry.instances import borrowed
from cuefuse._registry.spec import Spec
from cuefuse._study import routes

# Seconds for reading a header, which mostly takes milliseconds.
HEADER_TIMEOUT = 120.0
# Where more parts of a source's work than this crash, the fault is taken to be the source's, and all are given up.
MAX_CRASHES = 3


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
        steps = {step for request in self.requests for step in request.route}
        return super().heavy or (isinstance(self.source, Path) and any(map(_isolated, steps)))

    @property
    def portable(self) -> bool:
        return is_portable(self.source)

    @property
    def files(self) -> list[Path]:
        # The shelf's own folder is made only once a series needs it.
        folders = self.cache and self.cache.folder, self.store and self.store.folder.parent
        return [path for path in (self.source, *folders) if isinstance(path, Path)]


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
    """Uses of one source, and the task that serves them."""

    task: SourceTask
    jobs: list[ExtractionJob]

    @classmethod
    def of(cls, jobs: list[ExtractionJob], cache: Cache | None, store: ArrayStore | None) -> Self:
        cache = cache if any(job.worth_caching for job in jobs) else None
        return cls(_Task(jobs[0].source, [job.request for job in jobs if job.request], cache, store), jobs)

    @property
    def spanned(self) -> bool:
        return any(request.selection.spanned for request in self.task.requests)

    def settle(self, results: list[Measurement | Absent] | Lost) -> None:
        if isinstance(results, Lost):
            # What was finished before the fault is in the cache.
            given_up = Absent(f"{self.jobs[0].source_name} was given up: {results.reason}", True)
            results = [request.cached(self.task.cache, self.task.store) or given_up for request in self.task.requests]
        for job, result in zip(self.jobs, results, strict=True):
            job.result = result

    def halves(self) -> list["SourceJobs"]:
        """The uses that a fault has left without a result, in two batches. There are none if it was one use's."""
        left = [job for job in self.jobs if isinstance(job.result, Absent) and job.result.failed]
        parts = left[: len(left) // 2], left[len(left) // 2 :]
        return [self.of(part, self.task.cache, self.task.store) for part in parts] if len(left) > 1 else []


def run_batches(batches: list[SourceJobs], stage: str, executor: Executor) -> None:
    """A batch that crashes is halved until the recordings at fault are found, as one table may serve a whole study."""
    for cache in {batch.task.cache for batch in batches}:
        if cache:
            cache.create()  # A cluster's workers must find it.
    while batches:
        crashed = []
        for batch, results in zip(batches, executor.run(stage, [batch.task for batch in batches]), strict=True):
            batch.settle(results)
            if isinstance(results, Lost) and results.crashed:
                crashed.append(batch)
        counts = Counter(identity(batch.task.source) for batch in crashed)
        suspects = (batch for batch in crashed if counts[identity(batch.task.source)] <= MAX_CRASHES)
        batches, stage = [half for batch in suspects for half in batch.halves()], "Narrowing down crashes"


def check_spans(batches: Sequence[SourceJobs], run: Callable[[list[_Probe]], list[Any]]) -> None:
    """Mark the spans that lie outside their files, as far as headers tell. A file whose header hangs is given up."""
    asking: dict[tuple[int, str], list[ExtractionJob]] = {}
    probes: dict[tuple[int, str], _Probe] = {}
    for number, batch in enumerate(batches):
        for job, request in zip(batch.jobs, batch.task.requests, strict=True):
            if request.selection.spanned and request.route:
                # Lanes that read a file alike share one look at its header.
                asking.setdefault(key := (number, routes.identity(request.route[:1])), []).append(job)
                if request.route[0].abilities.duration:
                    probes[key] = _Probe(request.route[0], batch.task.source)
    lengths = dict(zip(probes, run(list(probes.values())), strict=True))
    for key, jobs in asking.items():
        if isinstance(length := lengths.get(key), Lost):
            if not length.crashed:
                batches[key[0]].settle(length)
            continue
        for job in jobs:
            if job.request and (problem := job.request.selection.overhang(length)):
                job.result = Overhang(problem)
