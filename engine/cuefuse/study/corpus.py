"""A study's labelled recordings, checked and measured, ready to be learnt from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from cuefuse.errors import InputError, itemised, listing
from cuefuse.execution import Executor
from cuefuse.extraction.baselines import Baselines
from cuefuse.extraction.cache import Cache
from cuefuse.extraction.measurement import Measurement
from cuefuse.extraction.plan import Use, Uses, measure
from cuefuse.extraction.series import StoredSeries
from cuefuse.extraction.setups import Setups, in_setups, usual_setups
from cuefuse.fusion.trainer import Settings
from cuefuse.learning.dataset import LaneData
from cuefuse.learning.design import Design
from cuefuse.learning.folds import Fold
from cuefuse.learning.held_out import Learner
from cuefuse.learning.lane_model import Targets
from cuefuse.learning.lengths import seconds
from cuefuse.learning.norm_sizes import NormSizes
from cuefuse.plugins.spec import named_files
from cuefuse.storage.digests import digest
from cuefuse.storage.shelf import Shelf
from cuefuse.study.bookkeeping import without_bookkeeping
from cuefuse.study.labels import Labels, mixed
from cuefuse.study.lanes import Lane
from cuefuse.study.leaks import refuse_leaks
from cuefuse.study.manifest import Manifest
from cuefuse.study.recording import Recording
from cuefuse.study.study import Study


@dataclass(frozen=True)
class Roster:
    """All that the manifests say, which is quick to read and check.

    `sources` are the files that the study reads, and `references` the rows that only serve as a baseline.
    """

    recordings: list[Recording]
    labels: Labels
    design: Design
    settings: Settings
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
            Design.of(study.config, manifests, labels.groups),
            # A difference from the person's other answers ranks those, even where all of them are of one class.
            replace(study.fusion_settings(labels.classes), decides=not centred),
            {name: [cell for m in manifests for cell in m.column(name)] for name in evaluation.confounds},
            pd.concat([manifest.cells for manifest in manifests]).fillna(""),
            frozenset(named_files(study.spelt_out())).union(*(manifest.sources() for manifest in manifests)),
            [recording for manifest in manifests for recording in manifest.references],
        )

    @property
    def targets(self) -> Targets:
        return Targets(self.labels.classes, self.labels.y, self.design.groups)

    def straddlers(self, folds: Sequence[Fold]) -> list[str]:
        """The subjects whom some fold both trains and tests on."""
        people = self.labels.people
        shared = (fold.test[np.isin(people[fold.test], people[fold.train])] for fold in folds)
        return sorted({str(subject) for rows in shared for subject in self.labels.subjects[rows]})

    def comparisons(self, leaking: bool, ungrouped: bool) -> dict[str, Self]:
        """The same study under other splits: by subject where its own leaks, and by recording on request."""
        labels, count, others = self.labels, self.design.count, {}
        if leaking:
            others["subject_disjoint"] = self.design.regrouped(labels.units)
        if ungrouped:
            count = min(count, int(labels.groups.max()) + 1)
            others["ungrouped"] = replace(self.design.regrouped(np.arange(len(labels.y))), count=count)
        rosters = {name: replace(self, design=design) for name, design in others.items()}
        return {name: roster for name, roster in rosters.items() if not roster.obstacle("subject")}

    def obstacle(self, group: str) -> str | None:
        """Why no split can both train and test on two classes, if none can."""
        labels, design = self.labels, self.design
        able = []
        for number in range(len(labels.classes)):
            trained, tested = (
                set(design.groups[(labels.y == number) & rows]) for rows in (design.trainable, design.testable)
            )
            able.append(bool(trained and tested) and (bool(design.given) or len(trained | tested) > 1))
        if sum(able) >= 2:
            return None
        lacking = ", ".join(f"'{name}'" for name, fine in zip(labels.classes, able, strict=True) if not fine)
        return (
            f"No split can both train and test on {lacking}: that takes recordings of the class from "
            f"at least two values of '{group}', one to train on and one to test on."
        )


@dataclass(frozen=True)
class Corpus:
    """`seconds` is how much each candidate of each lane measured of each recording, and `durations` how long they are.

    Both are NaN without a clock. `uses` has each lane's measurements, by candidate, recording and extractor.
    `left_out` says, by lane and column, why a table's column is no feature. A lane with a baseline has each
    candidate's `norm_sizes`, and per recording the usual `baseline_seconds` of its person.
    `setups` are the ways in which each candidate's features were measured. `fits` keeps the held-out fits made so far.
    """

    roster: Roster
    learners: dict[str, Learner]
    durations: np.ndarray
    fingerprint: str | None
    series: dict[str, StoredSeries] = field(default_factory=dict)
    seconds: dict[str, list[np.ndarray]] = field(default_factory=dict)
    uses: dict[str, list[list[list[Use]]]] = field(default_factory=dict)
    left_out: dict[str, dict[str, str]] = field(default_factory=dict)
    norm_sizes: dict[str, list[NormSizes]] = field(default_factory=dict)
    baseline_seconds: dict[str, np.ndarray] = field(default_factory=dict)
    setups: dict[str, list[Setups]] = field(default_factory=dict)
    fits: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def measure(
        cls, study: Study, roster: Roster, executor: Executor, cache: Cache | None, shelf: Shelf | None = None
    ) -> Self:
        lanes, served = distinct_lanes(study.lanes)
        raw = measure(lanes, roster.recordings + roster.references, executor, cache, shelf)
        raw, left_out = without_bookkeeping(lanes, raw, roster.labels.subjects.tolist(), shelf)
        setups = {name: usual_setups(rows) for name, rows in raw.items()}
        raw = in_setups(raw, setups, shelf)
        uses = {name: rows[: len(roster.recordings)] for name, rows in raw.items()}
        data = {lane.name: LaneData.assemble(lane, uses[lane.name]) for lane in lanes}
        refuse_leaks(lanes, uses, data, roster.labels)
        baselines, sizes, baseline_seconds = Baselines(lanes, raw), {}, {}
        for name in (lane.name for lane in lanes if lane.baseline):
            available = np.array([baselines.size(name, row) for row in uses[name]]) * data[name].present
            sizes[name] = NormSizes.of(available, roster.labels.y)
            baseline_seconds[name] = np.array([baselines.seconds(name, row) for row in uses[name]])
        uses = baselines.subtract(raw, shelf, {name: own.most for name, own in sizes.items() if own.most})
        data |= {lane.name: LaneData.assemble(lane, uses[lane.name]) for lane in lanes if lane.baseline}
        refuse_emptiness(data)
        learners, series = {}, {}
        for lane in study.lanes:
            first, *rivals = ((each.classifier, data[name]) for each, name in served[lane.name])
            learners[lane.name] = Learner(*first, tuple(rivals))
            series[lane.name] = StoredSeries.of(uses[lane.name], data[lane.name].present, cache)
        lengths = {name: np.array([seconds(row) for row in rows]) for name, rows in uses.items()}
        measured = {lane: [lengths[name] for _, name in variants] for lane, variants in served.items()}
        durations = _durations(uses, len(roster.recordings))
        found = {lane: [uses[name] for _, name in variants] for lane, variants in served.items()}
        norms = {lane: [sizes[name] for _, name in variants] for lane, variants in served.items() if lane in sizes}
        return cls(
            roster,
            learners,
            durations,
            _fingerprint(study, raw, roster),
            series=series,
            seconds=measured,
            uses=found,
            left_out=left_out,
            norm_sizes=norms,
            baseline_seconds=baseline_seconds,
            setups={lane: [setups[name] for _, name in variants] for lane, variants in served.items()},
        )

    def absences(self) -> dict[str, list[dict[str, Any]]]:
        return {name: learner.data.absences(self.roster.recordings) for name, learner in self.learners.items()}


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


def _durations(uses: Uses, count: int) -> np.ndarray:
    durations = np.full(count, np.nan)
    for rows in uses.values():
        for number, row in enumerate(rows):
            for use in row:
                if isinstance(use.result, Measurement) and use.result.extent:
                    durations[number] = np.fmax(durations[number], use.result.extent[1] - use.result.extent[0])
    return durations


def _fingerprint(study: Study, uses: Uses, roster: Roster) -> str | None:
    """The same for the same features, labels, groups and option files; None where some feature has no cache key."""
    every = [use for rows in uses.values() for row in rows for use in row]
    keys = [use.request.key if use.request and isinstance(use.result, Measurement) else "absent" for use in every]
    labels, files = roster.labels, study.option_files()
    baselines = [(row.subject, sorted(map(repr, row.marks))) for row in roster.recordings + roster.references]
    known = keys, labels.classes, labels.y.tolist(), labels.groups.tolist(), files, baselines
    return digest(*known) if all(keys) else None
