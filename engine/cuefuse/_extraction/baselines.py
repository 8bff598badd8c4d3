"""Features as differences from the person's own norm, which is the mean of other recordings of theirs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from statistics import median_low
from typing import Any

import numpy as np

from cuefuse._extraction.job import ExtractionJob, JobsByLane
from cuefuse._extraction.measurement import Absent, Measurement
from cuefuse._extraction.norms import Norm
from cuefuse._files.array_store import ArrayStore
from cuefuse._study.lanes import Lane

_ASK = "give `baseline` in a prediction, or `subject` and such rows in a manifest"


class Baselines:
    """Each person's baseline recordings among `jobs`, for the lanes that have a baseline."""

    def __init__(self, lanes: Sequence[Lane], jobs: JobsByLane) -> None:
        # Recordings are known by their identity, which holds for as long as they are kept.
        self._jobs = jobs
        self._lanes = [lane for lane in lanes if lane.baseline]
        self._people: defaultdict[tuple[str, str, str | None], _Person] = defaultdict(_Person)
        for lane in self._lanes:
            for row in jobs.get(lane.name, ()):
                for job in row if row[0].recording.is_baseline_of(lane) else ():
                    self._person(lane.name, job).add(job)

    def _person(self, lane: str, job: ExtractionJob) -> "_Person":
        return self._people[lane, job.extractor.key, job.recording.subject]

    def size(self, lane: str, row: Sequence[ExtractionJob]) -> int:
        """How many recordings a lane has for the norm of this one."""
        return min(self._person(lane, job).size(job) for job in row)

    def seconds(self, lane: str, row: Sequence[ExtractionJob]) -> float:
        """How long the person's baseline recordings are on average. It is zero without a clock."""
        person = self._person(lane, row[0])
        return person.seconds / max(len(person.members), 1)

    def subtract(
        self, jobs: JobsByLane, store: ArrayStore | None = None, most: Mapping[str, int] | None = None
    ) -> JobsByLane:
        """`jobs` against each lane's baseline, and without the recordings that only serve as one.

        Args:
            most: By lane, the most recordings in a norm. Those that are listed first are taken.
        """
        if not self._lanes:
            return jobs
        rebased = {name: [row for row in rows if not row[0].recording.marks] for name, rows in jobs.items()}
        for lane in self._lanes:
            limit = (most or {}).get(lane.name)
            rebased[lane.name] = [
                [replace(job, result=self._difference(lane, job, limit, store)) for job in row]
                for row in rebased[lane.name]
            ]
        return rebased

    def _difference(
        self, lane: Lane, job: ExtractionJob, most: int | None, store: ArrayStore | None
    ) -> Measurement | Absent | None:
        if not isinstance(job.result, Measurement):
            return job.result
        person = self._person(lane.name, job)
        if person.spoilt:
            return person.spoilt
        if person.size(job):
            return person.difference(job, job.result, most).on(store)
        needs = f"it needs the person's baseline: {lane.baseline_text}, measured in this lane"
        if not person.gaps:
            return Absent(f"{needs}; {_ASK}")
        gap = max(person.gaps, key=lambda gap: gap.failed)
        return Absent(f"{needs} ({gap.reason})", gap.failed)


def rebased(lanes: Sequence[Lane], jobs: JobsByLane, store: ArrayStore | None = None) -> JobsByLane:
    """`jobs` against the whole of the baselines that are among them."""
    return Baselines(lanes, jobs).subtract(jobs, store)


class _Person:
    """One person's baseline under one extractor. `gaps` are the recordings in which nothing was measured.

    A damaged one that only serves as a baseline has no result of its own to show the fault, so all is `spoilt`.
    """

    def __init__(self) -> None:
        self.members: list[Measurement] = []
        self.seconds = 0.0
        self.gaps: list[Absent] = []
        self.spoilt: Absent | None = None
        self._by_content: dict[Any, int] = {}
        self._by_recording: dict[int, int] = {}
        self._norms: dict[int | None, Norm] = {}
        self._typical_size: int | None = None

    def add(self, job: ExtractionJob) -> None:
        found = job.result
        if not isinstance(found, Measurement):
            assert found is not None
            gap = replace(found, reason=": ".join(filter(None, [job.recording.id, found.reason])))
            self.gaps.append(gap)
            if found.failed and job.recording.marks:
                self.spoilt = Absent(f"the person's baseline is damaged ({gap.reason})", failed=True)
            return
        # Rows that list one recording again add nothing to the norm. Equal rows of codes may well be two recordings.
        repeatable = found.distinctive and (found.summaries.size or any(found.counts))
        content = (found.summaries.tobytes(), repr(found.counts)) if repeatable else id(job.recording)
        place = self._by_content.setdefault(content, len(self.members))
        self._by_recording[id(job.recording)] = place
        if place == len(self.members):
            self.members.append(found)
            self.seconds += found.seen

    def size(self, job: ExtractionJob) -> int:
        """On how many recordings the norm of a typical feature rests, for the recording of `job`."""
        own = id(job.recording) in self._by_recording
        if len(self.members) <= own:
            return 0
        if self._typical_size is None:
            sizes = Counter(name for found in self.members for name in _measured_names(found))
            self._typical_size = median_low(sizes.values()) if sizes else len(self.members)
        return max(self._typical_size - own, 1)

    def difference(self, job: ExtractionJob, found: Measurement, most: int | None) -> Measurement:
        if most not in self._norms:
            self._norms[most] = Norm(self.members, job.extractor.spec.abilities.verbatim, most)
        return self._norms[most].difference(found, without=self._by_recording.get(id(job.recording)))


def _measured_names(found: Measurement) -> Iterable[str]:
    return compress(found.names, ~np.isnan(found.summaries).all(axis=0))
