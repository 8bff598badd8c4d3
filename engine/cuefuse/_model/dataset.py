"""A study's labelled recordings, checked and measured, ready to be learnt from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np

from cuefuse._execution import Executor
from cuefuse._extraction.baselines import Baselines
from cuefuse._extraction.bookkeeping import without_bookkeeping
from cuefuse._extraction.cache import Cache
from cuefuse._extraction.column_notes import ColumnNotes
from cuefuse._extraction.job import ExtractionJob, JobsByLane
from cuefuse._extraction.lane_data import LaneData
from cuefuse._extraction.leaks import refuse_leaks
from cuefuse._extraction.measurement import Measurement
from cuefuse._extraction.plan import measure
from cuefuse._extraction.series import StoredSeries
from cuefuse._extraction.setups import Setups, in_setups, usual_setups
from cuefuse._files.array_store import ArrayStore
from cuefuse._files.digests import digest
from cuefuse._learning.held_out import Learner
from cuefuse._learning.lengths import seconds
from cuefuse._learning.norm_sizes import NormSizes
from cuefuse._model.recording_list import RecordingList
from cuefuse._study.lanes import Lane
from cuefuse._study.study import Study
from cuefuse.errors import InputError, itemised

T = TypeVar("T")


@dataclass(frozen=True)
class Dataset:
    """A study's features, ready to be learnt from. Each dict is by lane, and a list in one by the lane's candidate.

    Attributes:
        learners: The classifier and the features.
        durations: Shape (recordings,), in seconds. NaN without a clock.
        fingerprint: The same for the same features and labels; None where some feature has no cache key.
        series: Loads a lane's series for the report.
        seconds: Shape (recordings, 2): each one's length, and how much of that was measured. NaN without a clock.
        jobs: The measurements, by recording and extractor.
        column_notes: The columns of tables that were left out, had codes blanked, or follow the rows.
        norm_sizes: With a baseline, how many recordings a norm rests on.
        baseline_seconds: With a baseline, shape (recordings,): the usual length of those of its person.
        setups: The ways in which features were measured.
        fits: The held-out fits made so far.
    """

    recording_list: RecordingList
    learners: dict[str, Learner]
    durations: np.ndarray
    fingerprint: str | None
    series: dict[str, StoredSeries] = field(default_factory=dict)
    seconds: dict[str, list[np.ndarray]] = field(default_factory=dict)
    jobs: dict[str, list[list[list[ExtractionJob]]]] = field(default_factory=dict)
    column_notes: ColumnNotes = field(default_factory=ColumnNotes)
    norm_sizes: dict[str, list[NormSizes]] = field(default_factory=dict)
    baseline_seconds: dict[str, np.ndarray] = field(default_factory=dict)
    setups: dict[str, list[Setups]] = field(default_factory=dict)
    fits: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def measure(
        cls,
        study: Study,
        recording_list: RecordingList,
        executor: Executor,
        cache: Cache | None,
        store: ArrayStore | None = None,
    ) -> Self:
        """Extract every lane's features, take out how they were recorded, refuse leaks and subtract baselines."""
        labels, count = recording_list.labels, len(recording_list.recordings)
        lanes, served = distinct_lanes(study.lanes)
        measured = measure(lanes, recording_list.recordings + recording_list.baseline_rows, executor, cache, store)
        measured, column_notes = without_bookkeeping(lanes, measured, labels.subjects.tolist(), store, labels.y)
        setups = {name: usual_setups(rows) for name, rows in measured.items()}
        measured = in_setups(measured, setups, store)

        jobs = {name: rows[:count] for name, rows in measured.items()}
        data = {lane.name: LaneData.assemble(lane, jobs[lane.name]) for lane in lanes}
        refuse_leaks(lanes, jobs, data, labels)

        baselines = Baselines(lanes, measured)
        with_baseline = [lane for lane in lanes if lane.baseline]
        norm_sizes, baseline_seconds = {}, {}
        for lane in with_baseline:
            rows = jobs[lane.name]
            sizes = np.array([baselines.size(lane.name, row) for row in rows]) * data[lane.name].present
            norm_sizes[lane.name] = NormSizes.of(sizes, labels.y, labels.people)
            baseline_seconds[lane.name] = np.array([baselines.seconds(lane.name, row) for row in rows])
        jobs = baselines.subtract(measured, store, {name: own.most for name, own in norm_sizes.items() if own.most})
        data |= {lane.name: LaneData.assemble(lane, jobs[lane.name]) for lane in with_baseline}
        refuse_emptiness(data)

        def by_candidate(values: Mapping[str, T]) -> dict[str, list[T]]:
            return {lane: [values[name] for _, name in own] for lane, own in served.items() if lane in values}

        learners = {}
        for name, variants in served.items():
            first, *rivals = ((variant.classifier, data[source]) for variant, source in variants)
            learners[name] = Learner(*first, tuple(rivals))
        return cls(
            recording_list,
            learners,
            _durations(jobs, count),
            _fingerprint(study, measured, recording_list),
            series={name: StoredSeries.of(jobs[name], data[name].present, cache) for name in served},
            seconds=by_candidate({name: np.array([seconds(row) for row in rows]) for name, rows in jobs.items()}),
            jobs=by_candidate(jobs),
            column_notes=column_notes,
            norm_sizes=by_candidate(norm_sizes),
            baseline_seconds=baseline_seconds,
            setups=by_candidate(setups),
        )

    def with_lanes(self, names: Sequence[str]) -> Self:
        """The dataset with only these lanes. `InputError` is raised if none of them has any recording."""
        learners = {name: self.learners[name] for name in names}
        refuse_emptiness({name: learner.data for name, learner in learners.items()})
        jobs = {name: self.jobs[name] for name in names}
        candidates = {f"{name} {number}": rows for name in names for number, rows in enumerate(jobs[name])}
        return replace(self, learners=learners, jobs=jobs, durations=_durations(candidates, len(self.durations)))

    def absences(self) -> dict[str, list[dict[str, Any]]]:
        """By lane, the recordings without it: their `id`, the `reason`, and whether it `failed`."""
        return {name: learner.data.absences(self.recording_list.recordings) for name, learner in self.learners.items()}


def refuse_emptiness(data: Mapping[str, LaneData]) -> None:
    """Raise `InputError` if no lane has any recording."""
    if not any(lane.present.any() for lane in data.values()):
        reasons = (f"{name}: {next(iter(lane.absent.values())).reason}" for name, lane in data.items())
        raise InputError(itemised("Every lane is absent for every recording. For the first recording:", reasons))


def distinct_lanes(lanes: Sequence[Lane]) -> tuple[list[Lane], dict[str, list[tuple[Lane, str]]]]:
    """The lanes to measure, and for each variant of the given ones, the name of the one that has its features."""
    distinct: dict[str, Lane] = {}
    served: dict[str, list[tuple[Lane, str]]] = {lane.name: [] for lane in lanes}
    for lane in lanes:
        for number, variant in enumerate(lane.variants):
            key = repr([lane.name, variant.takes_features, variant.spelt_out() | {"classifier": None}])
            named = replace(variant, name=f"{lane.name}, candidate {number + 1}") if number else variant
            served[lane.name].append((variant, distinct.setdefault(key, named).name))
    return list(distinct.values()), served


def _durations(jobs: JobsByLane, count: int) -> np.ndarray:
    durations = np.full(count, np.nan)
    for rows in jobs.values():
        for number, row in enumerate(rows):
            for job in row:
                if isinstance(job.result, Measurement) and job.result.extent:
                    durations[number] = np.fmax(durations[number], job.result.extent[1] - job.result.extent[0])
    return durations


def _fingerprint(study: Study, jobs: JobsByLane, recording_list: RecordingList) -> str | None:
    """The same for the same features, labels, groups and option files; None where some feature has no cache key."""
    every = [job for rows in jobs.values() for row in rows for job in row]
    keys = [job.request.key if job.request and isinstance(job.result, Measurement) else "absent" for job in every]
    labels, files = recording_list.labels, study.option_files()
    baselines = [
        (row.subject, sorted(map(repr, row.marks))) for row in recording_list.recordings + recording_list.baseline_rows
    ]
    ratings = None if labels.ratings is None else labels.ratings.tolist()
    known = keys, labels.classes, labels.y.tolist(), labels.groups.tolist(), files, baselines, ratings
    return digest(*known) if all(keys) else None
