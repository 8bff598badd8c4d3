"""What a study's files say about it, short of decoding them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from cuefuse import weights
from cuefuse.checking import clocks
from cuefuse.checking.result import Check, gathered, noting
from cuefuse.checking.survey import Look, Unmeasured, survey
from cuefuse.errors import itemised, listing
from cuefuse.evaluation.audit import absence_by_class
from cuefuse.evaluation.cautions import about_absence
from cuefuse.execution import Progress
from cuefuse.extraction.baselines import rebased
from cuefuse.extraction.measurement import Absent, Measurement, Overhang, Refused
from cuefuse.extraction.plan import Use, Uses, plan_all, refuse_overhangs
from cuefuse.learning.dataset import LaneData
from cuefuse.study.bookkeeping import described, without_bookkeeping
from cuefuse.study.corpus import distinct_lanes, refuse_emptiness
from cuefuse.study.labels import Labels
from cuefuse.study.lanes import Lane
from cuefuse.study.leaks import refuse_label_columns, refuse_shared_sources
from cuefuse.study.manifest import Manifest
from cuefuse.study.recording import Recording
from cuefuse.study.study import Study


def check_inputs(
    study: Study,
    manifests: Sequence[Manifest],
    labels: Labels | None,
    found: Check,
    thorough: bool,
    progress: Progress | None,
) -> None:
    recordings = [recording for manifest in manifests for recording in manifest.recordings]
    references = [recording for manifest in manifests for recording in manifest.references]
    lanes, _ = distinct_lanes(study.lanes)
    raw, _ = plan_all(lanes, recordings + references, keep_frames=False)
    looks = survey(_every(raw), thorough, progress)
    refused = (use.result for use in _every(raw) if isinstance(use.result, Refused))
    if problems := dict.fromkeys(result.reason for result in refused if not isinstance(result, Overhang)):
        found.errors.append(itemised("Some inputs need correcting:", problems))
    with noting(found):
        refuse_overhangs(_every(raw))
    own = {name: rows[: len(recordings)] for name, rows in raw.items()}
    for lane in lanes:
        with noting(found):
            _check_columns(lane, raw[lane.name], len(recordings), labels, found)
    if labels:
        with noting(found):
            refuse_shared_sources(lanes, own, labels)
    _check_absence(study, lanes, raw, recordings, labels, found)
    found.warnings += clocks.unequal_lengths(looks) + clocks.stray_segments(looks) + _missing_weights(lanes, raw)
    found.unchecked += _unchecked(looks)


def _every(uses: Uses) -> Iterator[Use]:
    return (use for rows in uses.values() for row in rows for use in row)


def _check_columns(lane: Lane, rows: list[list[Use]], recordings: int, labels: Labels | None, found: Check) -> None:
    """Of the extractors that were run, in the files that were read. Baselines' rows follow the `recordings`."""

    def known(use: Use) -> Use:
        return replace(use, result=Absent("it was not read")) if isinstance(use.result, Unmeasured) else use

    if quick := tuple(use.extractor for use in rows[0] if use.quick):
        lane = replace(lane, extractors=quick)
        uses = {lane.name: [[known(use) for use in row if use.quick] for row in rows]}
        uses, left_out = without_bookkeeping([lane], uses, labels.subjects.tolist() if labels else None, None)
        found.warnings += described(left_out)
        data = LaneData.assemble(lane, uses[lane.name][:recordings])
        if labels:
            refuse_label_columns([lane], {lane.name: data}, labels)


def _presence(use: Use) -> Use:
    """Only whether the use is known to be absent. One that stops the run has been named among the errors."""
    possible = isinstance(use.result, Measurement | Refused)
    return replace(use, result=Unmeasured.within(None, False)) if possible else use


def _check_absence(
    study: Study, lanes: Sequence[Lane], raw: Uses, recordings: list[Recording], labels: Labels | None, found: Check
) -> None:
    uses = rebased(lanes, {name: [[_presence(use) for use in row] for row in rows] for name, rows in raw.items()})
    data = {lane.name: LaneData.assemble(lane, uses[lane.name]) for lane in lanes}
    with noting(found):
        refuse_emptiness(data)
    uneven = {}
    for lane in study.lanes:
        present, absent = data[lane.name].present, data[lane.name].absent
        found.lanes.setdefault(lane.name, {})["recordings"] = int(present.sum())
        reasons = defaultdict(list)
        for number in sorted(absent, key=lambda number: not absent[number].failed):
            reasons[absent[number].reason].append(recordings[number])
        lines = [f"{listing(rows, 3)}: {reason}" for reason, rows in reasons.items()]
        found.warnings += gathered(
            f"The lane {lane.name} is absent for {len(absent)} of {len(present)} recordings:", lines
        )
        if labels and absent:
            uneven[lane.name] = absence_by_class(~present, labels)
    found.warnings += about_absence({"audit": {"absence_by_lane": uneven}})


def _missing_weights(lanes: Sequence[Lane], uses: Uses) -> list[str]:
    steps = {step for use in _every(uses) if use.request for step in (*use.request.route, use.request.extractor)}
    needed = weights.declared(spec.cls for spec in chain(steps, (lane.classifier for lane in lanes)))
    if missing := sorted(each.name for each in needed if not weights.located(each)):
        return [
            f"The weights {listing(missing)} are not yet in {weights.folder()}. "
            "The run will need a network to fetch them, or run `cuefuse models fetch` first."
        ]
    return []


def _unchecked(looks: Sequence[Look]) -> list[str]:
    def files(some: Sequence[Look]) -> str:
        inputs = defaultdict(set)
        for look in some:
            inputs[look.uses[0].extractor.input].add(look.uses[0].content)
        return listing(f"{len(contents):,} of {name}" for name, contents in inputs.items())

    left, notes = [look for look in looks if not look.settled], []
    if heavy := [look for look in left if look.heavy]:
        notes.append(
            f"Some files were not decoded ({files(heavy)}), so they may yet be damaged, silent or show nobody."
        )
    if light := [look for look in left if not look.heavy]:
        notes.append(f"Some files were not read, to save time ({files(light)}). --thorough reads them.")
    spanned = (look for look in left if any(use.request and use.request.selection.spanned for use in look.uses))
    if unknown := [look for look in spanned if look.length is None]:
        notes.append(f"The length of some files is not known ({files(unknown)}), so spans may yet lie outside them.")
    uses = (use for look in looks for use in look.uses)
    if slow := dict.fromkeys(use.extractor.spec.name for use in uses if not use.quick):
        notes.append(f"The extractors {listing(slow)} were not run, and may find nothing to measure in a recording.")
    return notes
