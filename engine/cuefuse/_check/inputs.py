"""What a study's files say about it, short of decoding them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cuefuse import weights
from cuefuse._check import clocks
from cuefuse._check.downloads import downloads_ahead
from cuefuse._check.result import Check, as_warning, noting
from cuefuse._check.survey import FileProbe, Unmeasured, survey
from cuefuse._check.tables import table_readings
from cuefuse._evaluation.audit import absence_by_class
from cuefuse._evaluation.cautions import about_absence
from cuefuse._execution import Progress
from cuefuse._extraction.baselines import rebased
from cuefuse._extraction.bookkeeping import without_bookkeeping
from cuefuse._extraction.job import ExtractionJob, JobsByLane
from cuefuse._extraction.lane_data import LaneData
from cuefuse._extraction.leaks import refuse_label_columns, refuse_shared_sources
from cuefuse._extraction.measurement import Absent, Measurement, Overhang, Refused
from cuefuse._extraction.plan import plan_all, refuse_overhangs
from cuefuse._model.dataset import distinct_lanes, refuse_emptiness
from cuefuse._study.labels import Labels
from cuefuse._study.lanes import Lane
from cuefuse._study.manifest import Manifest
from cuefuse._study.recording import Recording
from cuefuse._study.study import Study
from cuefuse.errors import itemised, listing


def check_inputs(
    study: Study,
    manifests: Sequence[Manifest],
    labels: Labels | None,
    found: Check,
    thorough: bool,
    progress: Progress | None,
) -> list[FileProbe]:
    """Look into the study's files, and add what is wrong with them to `found`.

    Args:
        study: The study, with the lanes whose settings are sound.
        manifests: Its manifest, and any test manifest.
        labels: The labels, or None if they could not be read.
        found: Where errors, warnings and counts are gathered.
        thorough: Whether to read all tables and motion files, rather than those within a budget.
        progress: Is told of each file.

    Returns:
        What was learnt of each source.
    """
    recordings = [recording for manifest in manifests for recording in manifest.recordings]
    baseline_rows = [recording for manifest in manifests for recording in manifest.baseline_rows]
    lanes, _ = distinct_lanes(study.lanes)
    raw, _ = plan_all(lanes, recordings + baseline_rows, keep_frames=False)
    probes = survey(_every(raw), thorough, progress)
    refused = (job.result for job in _every(raw) if isinstance(job.result, Refused))
    if problems := dict.fromkeys(result.reason for result in refused if not isinstance(result, Overhang)):
        found.errors.append(itemised("Some inputs need correcting:", problems))
    with noting(found):
        refuse_overhangs(_every(raw))
    own = {name: rows[: len(recordings)] for name, rows in raw.items()}
    left_out: dict[str, dict[str, str]] = {}
    for lane in lanes:
        with noting(found):
            _check_columns(lane, raw[lane.name], len(recordings), labels, found, left_out)
    found.tables = table_readings(raw, probes, left_out)
    if labels:
        with noting(found):
            refuse_shared_sources(lanes, own, labels)
    _check_absence(study, lanes, raw, recordings, labels, found)
    found.warnings += clocks.unequal_lengths(probes) + clocks.stray_segments(probes)
    _check_weights([variant for lane in study.lanes for variant in lane.variants], raw, found)
    found.unchecked += _unchecked(probes)
    return probes


def _every(jobs: JobsByLane) -> Iterator[ExtractionJob]:
    return (job for rows in jobs.values() for row in rows for job in row)


def _check_columns(
    lane: Lane,
    rows: list[list[ExtractionJob]],
    recordings: int,
    labels: Labels | None,
    found: Check,
    left_out: dict[str, dict[str, str]],
) -> None:
    """Look for columns that tell the label or measure nothing, in the tables that were read.

    Those that measure nothing are added to `left_out`, under the lane's name. The first `recordings` of the `rows` are
    classified, and the rest only serve as baselines.
    """

    def known(job: ExtractionJob) -> ExtractionJob:
        return replace(job, result=Absent("it was not read")) if isinstance(job.result, Unmeasured) else job

    quick = tuple(job.extractor for job in rows[0] if job.quick)
    if quick:
        lane = replace(lane, extractors=quick)
        jobs = {lane.name: [[known(job) for job in row if job.quick] for row in rows]}
        subjects = labels.subjects.tolist() if labels else None
        jobs, notes = without_bookkeeping([lane], jobs, subjects, None, labels.y if labels else None)
        found.warnings += notes.sentences()
        left_out.update(notes.left_out)
        data = LaneData.assemble(lane, jobs[lane.name][:recordings])
        if labels:
            refuse_label_columns([lane], {lane.name: data}, labels)


def _presence(job: ExtractionJob) -> ExtractionJob:
    """Only whether the job's lane is known to be absent. One that stops the run has been named among the errors."""
    possible = isinstance(job.result, Measurement | Refused)
    return replace(job, result=Unmeasured.within(None, False)) if possible else job


def _check_absence(
    study: Study,
    lanes: Sequence[Lane],
    raw: JobsByLane,
    recordings: list[Recording],
    labels: Labels | None,
    found: Check,
) -> None:
    jobs = rebased(lanes, {name: [[_presence(job) for job in row] for row in rows] for name, rows in raw.items()})
    data = {lane.name: LaneData.assemble(lane, jobs[lane.name]) for lane in lanes}
    with noting(found):
        refuse_emptiness(data)
    uneven = {}
    for lane in study.lanes:
        present = data[lane.name].present
        absent = data[lane.name].absent
        found.lanes.setdefault(lane.name, {})["recordings"] = int(present.sum())
        reasons = defaultdict(list)
        for number in sorted(absent, key=lambda number: not absent[number].failed):
            reasons[absent[number].reason].append(recordings[number])
        lines = [f"{listing(rows, 3)}: {reason}" for reason, rows in reasons.items()]
        found.warnings += as_warning(
            f"The lane {lane.name} is absent for {len(absent)} of {len(present)} recordings:", lines
        )
        if labels and absent:
            uneven[lane.name] = absence_by_class(~present, labels)
    found.warnings += about_absence({"audit": {"absence_by_lane": uneven}})


def _check_weights(lanes: Sequence[Lane], jobs: JobsByLane, found: Check) -> None:
    requests = [job.request for job in _every(jobs) if job.request and isinstance(job.result, Measurement)]
    specs = {spec for request in requests for spec in (*request.steps, request.extractor)}
    specs.update(lane.classifier for lane in lanes)
    found.errors += sorted({spec.missing_libraries() for spec in specs} - {""})
    found.downloads = downloads_ahead(specs)
    if missing := sorted({each.name for each in weights.declared(specs) if not weights.located(each)}):
        found.warnings.append(
            f"The weights {listing(missing)} are not yet in {weights.folder()}. "
            "The run will need a network to fetch them, or run `cuefuse models fetch` first."
        )


def _unchecked(probes: Sequence[FileProbe]) -> list[str]:
    def files(some: Sequence[FileProbe]) -> str:
        inputs = defaultdict(set)
        for probe in some:
            inputs[probe.jobs[0].extractor.input].add(probe.jobs[0].content)
        return listing(f"{len(contents):,} of {name}" for name, contents in inputs.items())

    left = [probe for probe in probes if not probe.settled]
    notes = []
    if heavy := [probe for probe in left if probe.heavy]:
        notes.append(
            f"Some files were not decoded ({files(heavy)}), so they may yet be damaged, silent or show nobody."
        )
    if light := [probe for probe in left if not probe.heavy]:
        notes.append(f"Some files were not read, to save time ({files(light)}). --thorough reads them.")
    spanned = (probe for probe in left if any(job.request and job.request.selection.spanned for job in probe.jobs))
    if unknown := [probe for probe in spanned if probe.length is None]:
        notes.append(f"The length of some files is not known ({files(unknown)}), so spans may yet lie outside them.")
    jobs = (job for probe in probes for job in probe.jobs)
    if slow := dict.fromkeys(job.extractor.spec.name for job in jobs if not job.quick):
        notes.append(f"The extractors {listing(slow)} were not run, and may find nothing to measure in a recording.")
    return notes
