"""A lane's series, which stay on disk until somebody asks for them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from cuefuse._extraction.cache import Cache
from cuefuse._extraction.content import source_identity
from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.measurement import Absent, Measurement
from cuefuse._extraction.task import Request, SourceTask
from cuefuse.errors import InputError, choices


class _Entry(NamedTuple):
    id: str
    source: Any
    request: Request


@dataclass(frozen=True)
class StoredSeries:
    """A lane's series, which are read from the cache or measured again when asked for.

    Attributes:
        entries: Per extractor, how each recording that has the lane was measured.
    """

    entries: dict[str, list[_Entry]]
    cache: Cache | None

    @classmethod
    def of(cls, jobs: Sequence[Sequence[ExtractionJob]], present: Iterable[bool], cache: Cache | None) -> Self:
        """From a lane's jobs, recordings × extractors, and whether each recording has the lane."""
        entries: dict[str, list[_Entry]] = {job.extractor.key: [] for job in jobs[0]}
        for row, measured in zip(jobs, present, strict=True):
            for job in row if measured else ():
                assert job.request
                entries[job.extractor.key].append(_Entry(str(job.recording), job.source, job.request))
        return cls(entries, cache)

    def __call__(self, extractor: str, ids: Iterable[str] | None = None) -> dict[str, pd.DataFrame]:
        """By id, one extractor's series as steps × columns, indexed by seconds from the recording's start."""
        if extractor not in self.entries:
            raise InputError(f"The lane has no extractor '{extractor}'. {choices(extractor, self.entries)}")
        entries, tables = self.entries[extractor], {}
        if ids is not None:
            wanted = set(ids)
            entries = [entry for entry in entries if entry.id in wanted]
        for entry, found in self._measurements(entries):
            if isinstance(found, Absent):
                raise InputError(f"The series of {entry.id} can no longer be had: {found.reason}.")
            if found.frames is not None:
                times = None if found.times is None else np.asarray(found.times) - entry.request.selection.origin
                tables[entry.id] = pd.DataFrame(np.asarray(found.frames), times, list(found.columns), copy=False)
        return {entry.id: tables[entry.id] for entry in entries if entry.id in tables}

    def _measurements(self, entries: list[_Entry]) -> Iterator[tuple[_Entry, Measurement | Absent]]:
        missing: dict[Any, list[_Entry]] = {}
        for entry in entries:
            entry = entry._replace(request=replace(entry.request, keep_frames=True))
            if found := entry.request.cached(self.cache):
                yield entry, found
            else:
                missing.setdefault(source_identity(entry.source), []).append(entry)
        for some in missing.values():
            # Nothing is cached, as the file may have changed since its keys were made.
            yield from zip(some, SourceTask(some[0].source, [entry.request for entry in some], None)(), strict=True)
