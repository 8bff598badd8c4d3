"""A study's labelled recordings, checked and measured, ready to be learnt from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from cuefuse._execution import Executor
from cuefuse._extraction.baselines import Baselines
from cuefuse._extraction.bookkeeping import without_bookkeeping
from cuefuse._extraction.cache import Cache
from cuefuse._extraction.job import ExtractionJob, JobsByLane
from cuefuse._extraction.lane_data import LaneData
from cuefuse._extraction.leaks import refuse_leaks
from cuefuse._extraction.measurement import Measurement
from cuefuse._extraction.plan import measure
from cuefuse._extraction.series import StoredSeries
from cuefuse._extraction.setups import Setups, in_setups, usual_setups
from cuefuse._files.array_store import ArrayStore
from cuefuse._files.digests import digest
from cuefuse._fusion.trainer import FusionSettings
from cuefuse._learning.folds import Fold
from cuefuse._learning.held_out import Learner
from cuefuse._learning.lane_model import Targets
from cuefuse._learning.lengths import seconds
from cuefuse._learning.norm_sizes import NormSizes
from cuefuse._learning.splitter import Splitter
from cuefuse._registry.spec import named_files
from cuefuse._study.labels import Labels, mixed
from cuefuse._study.lanes import Lane
from cuefuse._study.manifest import Manifest
from cuefuse._study.recording import Recording
from cuefuse._study.study import Study
from cuefuse.errors import InputError, itemised, listing


@dataclass(frozen=True)
class RecordingList:
    """All that the manifests say, which is quick to read and check.

    `sources` are the files that the study reads, and `references` the rows that only serve as a baseline.
    """

    recordings: list[Recording]
    labels: Labels
    splitter: Splitter
    settings: FusionSettings
    confounds: dict[str, list[str]]
    cells: pd.DataFrame = field(default_factory=pd.DataFrame)
    sources: frozenset[Path] = frozenset()
    references: list[Recording] = field(default_factory=list)

    @classmethod
    def read(cls, study: Study) -> Self:
        manifests = [study.manifest()]
        if second := study.config.evaluation.test_manifest:
            manifests.append(study.manifest(second, partial=True))
        return cls.of(study, manifests)

    @classmethod
    def of(cls, study: Study, manifests: Sequence[Manifest]) -> Self:
        evaluation, labels = study.config.evaluation, Labels.read(manifests, study.config)
        centred = [lane.name for lane in study.lanes if lane.baseline == "subject"]
        if centred and not mixed(labels.people, labels.y).any():
            raise InputError(
                f'In {listing(centred)}, baseline = "subject" would take away all that tells the classes apart, as '
                "every person has a single label. Leave it out, or mark neutral rows, as in "
                'baseline = {phase = "warmup"}.'
            )
        return cls(
            [recording for manifest in manifests for recording in manifest.recordings],
            labels,
            Splitter.of(study.config, manifests, labels.groups),
            # A difference from the person's other answers ranks those, even where all of them are of one class.
            fusion_settings(study, labels.classes, decides=not centred),
            {name: [cell for m in manifests for cell in m.column(name)] for name in evaluation.confounds},
            pd.concat([manifest.cells for manifest in manifests]).fillna(""),
            frozenset(named_files(study.spelt_out())).union(*(manifest.sources() for manifest in manifests)),
            [recording for manifest in manifests for recording in manifest.references],
        )

    @property
    def targets(self) -> Targets:
        return Targets(self.labels.classes, self.labels.y, self.splitter.groups)

    def straddlers(self, folds: Sequence[Fold]) -> list[str]:
        """The subjects whom some fold both trains and tests on."""
        people = self.labels.people
        shared = (fold.test[np.isin(people[fold.test], people[fold.train])] for fold in folds)
        return sorted({str(subject) for rows in shared for subject in self.labels.subjects[rows]})

    def comparisons(self, leaking: bool, ungrouped: bool) -> dict[str, Self]:
        """The same study under other splits: by subject where its own leaks, and by recording on request."""
        labels, count, others = self.labels, self.splitter.count, {}
        if leaking:
            others["subject_disjoint"] = self.splitter.regrouped(labels.units)
        if ungrouped:
            count = min(count, int(labels.groups.max()) + 1)
            others["ungrouped"] = replace(self.splitter.regrouped(np.arange(len(labels.y))), count=count)
        rosters = {name: replace(self, splitter=splitter) for name, splitter in others.items()}
        return {
            name: recording_list for name, recording_list in rosters.items() if not recording_list.obstacle("subject")
        }

    def obstacle(self, group: str) -> str | None:
        """Why no split can both train and test on two classes, if none can."""
        labels, splitter = self.labels, self.splitter
        able = []
        for number in range(len(labels.classes)):
            trained, tested = (
                set(splitter.groups[(labels.y == number) & rows]) for rows in (splitter.trainable, splitter.testable)
            )
            able.append(bool(trained and tested) and (bool(splitter.given) or len(trained | tested) > 1))
        if sum(able) >= 2:
            return None
        lacking = ", ".join(f"'{name}'" for name, fine in zip(labels.classes, able, strict=True) if not fine)
        return (
            f"No split can both train and test on {lacking}: that takes recordings of the class from "
            f"at least two values of '{group}', one to train on and one to test on."
        )


def fusion_settings(study: Study, classes: Sequence[str], decides: bool = True) -> FusionSettings:
    """The study's `[fusion]`, with its priors checked against the classes."""
    fusion, priors = study.config.fusion, np.ones(len(classes))
    if fusion.priors is not None:
        given = {name.casefold(): prior for name, prior in fusion.priors.items()}
        if set(given) != {name.casefold() for name in classes}:
            raise InputError(f"fusion.priors must give a number for each class, and no other: {listing(classes)}.")
        priors = np.array([given[name.casefold()] for name in classes])
    names, priors = tuple(lane.name for lane in study.lanes), priors / priors.sum()
    seed = study.config.seed
    return FusionSettings(names, study.rule, fusion.calibrate, priors, fusion.min_accuracy, seed, decides=decides)


@dataclass(frozen=True)
class Dataset:
    """`seconds` is how much each candidate of each lane measured of each recording, and `durations` how long they are.

    Both are NaN without a clock. `jobs` has each lane's measurements, by candidate, recording and extractor.
    `left_out` says, by lane and column, why a table's column is no feature. A lane with a baseline has each
    candidate's `norm_sizes`, and per recording the usual `baseline_seconds` of its person.
    `setups` are the ways in which each candidate's features were measured. `fits` keeps the held-out fits made so far.
    """

    recording_list: RecordingList
    learners: dict[str, Learner]
    durations: np.ndarray
    fingerprint: str | None
    series: dict[str, StoredSeries] = field(default_factory=dict)
    seconds: dict[str, list[np.ndarray]] = field(default_factory=dict)
    jobs: dict[str, list[list[list[ExtractionJob]]]] = field(default_factory=dict)
    left_out: dict[str, dict[str, str]] = field(default_factory=dict)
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
        lanes, served = distinct_lanes(study.lanes)
        raw = measure(lanes, recording_list.recordings + recording_list.references, executor, cache, store)
        raw, left_out = without_bookkeeping(lanes, raw, recording_list.labels.subjects.tolist(), store)
        setups = {name: usual_setups(rows) for name, rows in raw.items()}
        raw = in_setups(raw, setups, store)
        jobs = {name: rows[: len(recording_list.recordings)] for name, rows in raw.items()}
        data = {lane.name: LaneData.assemble(lane, jobs[lane.name]) for lane in lanes}
        refuse_leaks(lanes, jobs, data, recording_list.labels)
        baselines, sizes, baseline_seconds = Baselines(lanes, raw), {}, {}
        for name in (lane.name for lane in lanes if lane.baseline):
            available = np.array([baselines.size(name, row) for row in jobs[name]]) * data[name].present
            sizes[name] = NormSizes.of(available, recording_list.labels.y, recording_list.labels.people)
            baseline_seconds[name] = np.array([baselines.seconds(name, row) for row in jobs[name]])
        jobs = baselines.subtract(raw, store, {name: own.most for name, own in sizes.items() if own.most})
        data |= {lane.name: LaneData.assemble(lane, jobs[lane.name]) for lane in lanes if lane.baseline}
        refuse_emptiness(data)
        learners, series = {}, {}
        for lane in study.lanes:
            first, *rivals = ((each.classifier, data[name]) for each, name in served[lane.name])
            learners[lane.name] = Learner(*first, tuple(rivals))
            series[lane.name] = StoredSeries.of(jobs[lane.name], data[lane.name].present, cache)
        lengths = {name: np.array([seconds(row) for row in rows]) for name, rows in jobs.items()}
        measured = {lane: [lengths[name] for _, name in variants] for lane, variants in served.items()}
        durations = _durations(jobs, len(recording_list.recordings))
        found = {lane: [jobs[name] for _, name in variants] for lane, variants in served.items()}
        norms = {lane: [sizes[name] for _, name in variants] for lane, variants in served.items() if lane in sizes}
        return cls(
            recording_list,
            learners,
            durations,
            _fingerprint(study, raw, recording_list),
            series=series,
            seconds=measured,
            jobs=found,
            left_out=left_out,
            norm_sizes=norms,
            baseline_seconds=baseline_seconds,
            setups={lane: [setups[name] for _, name in variants] for lane, variants in served.items()},
        )

    def absences(self) -> dict[str, list[dict[str, Any]]]:
        return {name: learner.data.absences(self.recording_list.recordings) for name, learner in self.learners.items()}


def refuse_emptiness(data: Mapping[str, LaneData]) -> None:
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
        (row.subject, sorted(map(repr, row.marks))) for row in recording_list.recordings + recording_list.references
    ]
    known = keys, labels.classes, labels.y.tolist(), labels.groups.tolist(), files, baselines
    return digest(*known) if all(keys) else None
