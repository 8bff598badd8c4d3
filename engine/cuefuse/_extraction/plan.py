"""Measuring every lane of every recording: what the cache lacks is checked, then done a source at a time."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache as memoised
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse import weights
from cuefuse._execution import Executor
from cuefuse._extraction.bare_values import InputConverter
from cuefuse._extraction.batches import SourceJobs, check_spans, run_batches, run_here
from cuefuse._extraction.cache import Cache
from cuefuse._extraction.content import Content, content, source_identity
from cuefuse._extraction.cutting import Excerpt
from cuefuse._extraction.following import on_person
from cuefuse._extraction.job import ExtractionJob, JobsByLane
from cuefuse._extraction.keys import RouteKeys, combined
from cuefuse._extraction.measurement import Absent, Measurement, Overhang, Refused
from cuefuse._extraction.signals import Signals
from cuefuse._extraction.task import Request
from cuefuse._files.array_store import ArrayStore
from cuefuse._files.digests import digest
from cuefuse._registry.abilities import can_select
from cuefuse._registry.spec import Spec
from cuefuse._study import routes
from cuefuse._study.config import AUTO
from cuefuse._study.forms import SignalForm
from cuefuse._study.lanes import Lane
from cuefuse._study.own_files import own_files
from cuefuse._study.persons import following
from cuefuse._study.rates import common_rate, differs
from cuefuse._study.recording import Recording, on_disk
from cuefuse._study.segments import Segments, Spans
from cuefuse.errors import InputError, NoSignal, PluginError, UnreadableFile, itemised
from cuefuse.sheets.intervals import NoTimes
from cuefuse.signals import Table, Text, Turns

HASHING_THREADS = 4
CHECKING = "Checking inputs"
# From a file that serves this many recordings, a quick extractor's rows cost more to cache than to take again.
MANY_ROWS = 1000


def measure(
    lanes: Sequence[Lane],
    recordings: Sequence[Recording],
    executor: Executor,
    cache: Cache | None,
    store: ArrayStore | None,
    keep_frames: bool = False,
) -> JobsByLane:
    """Measure every lane of every recording, on the executor's workers and through the cache.

    Args:
        store: Where large series wait, out of memory.
        keep_frames: Whether series are kept even for lanes whose classifier takes only summaries.

    Returns:
        A job with its result for each lane, recording and extractor.
    """
    jobs = plan(lanes, recordings, keep_frames)
    if cache:
        cache.tidy()
    _fulfil(jobs, executor, cache, store)
    if _ask_for_one_form(lanes, jobs):
        _fulfil(jobs, executor, cache, store)
    _note_turns(jobs)
    return jobs


def _note_turns(jobs: JobsByLane) -> None:
    for rows in jobs.values():
        for job in chain.from_iterable(rows):
            job.note_turns()


def _ask_for_one_form(lanes: Sequence[Lane], jobs: JobsByLane) -> bool:
    """Have those recordings measured again that differ from the rest of the study in rate, or in a column's type."""
    asked = False
    for lane in lanes:
        for place, extractor in enumerate(lane.extractors):
            if extractor.router.provenance or lane.passes_through:
                continue
            own = [row[place] for row in jobs[lane.name]]
            measured = [(job, job.result) for job in own if isinstance(job.result, Measurement)]
            rate = common_rate([found.form.rate for _, found in measured])
            categories = _categories([found for _, found in measured])
            for job, found in measured:
                retyped = tuple(name for name in found.form.numbers if name in categories) if categories else ()
                if job.request and (retyped or differs(found.form.rate, rate)):
                    selection = replace(job.request.selection, form=SignalForm(categories=retyped, rate=rate))
                    job.request, job.result = replace(job.request, selection=selection, key=None), None
                    asked = True
    return asked


def _categories(measurements: Sequence[Measurement]) -> set[str]:
    """The columns that hold text in at least as many files as they hold numbers. An empty one reads as numbers."""
    as_text = Counter(name for found in measurements for name in found.form.categories)
    as_numbers: Counter[str] = Counter()
    for found in measurements:
        for column in as_text.keys() & found.form.numbers if as_text else ():
            own = [name == column or name.startswith(f"{column}_mean") for name in found.names]
            as_numbers[column] += not np.isnan(found.summaries[:, own]).all()
    return {column for column, count in as_text.items() if count >= as_numbers[column]}


def _fulfil(jobs: JobsByLane, executor: Executor, cache: Cache | None, store: ArrayStore | None) -> None:
    """Give a result to each job that has none yet."""
    pending = _pending(jobs)
    if store:
        store.expect(sum(job.request.keep_frames for job in pending if job.request))
    sharers = Counter(source_identity(job.source) for job in pending)
    contents = _contents({source_identity(job.source): job.source for job in pending}, executor)
    fingerprint = memoised(Spec.fingerprint)
    for job in pending:
        assert job.request
        job.request = replace(job.request, sketched=True)
        job.content, complete = contents[source_identity(job.source)]
        if sharers[source_identity(job.source)] < MANY_ROWS or not job.quick:
            job.request = keyed(job, job.content if complete else None, fingerprint)
            job.result = cached_result(job, cache, store, fingerprint) if job.worth_caching else None
    batches = _batches(jobs, cache, store)
    check_spans(batches, partial(executor.run, "Reading headers"))
    refuse_overhangs(pending)
    batches = [batch for batch in batches if batch.jobs[0].result is None]
    # Only reading a table tells whether spans fit it, so that comes before the slow work.
    early = [batch for batch in batches if batch.spanned and not batch.task.heavy]
    late = [batch for batch in batches if not batch.spanned or batch.task.heavy]
    for stage, some in (("Reading spans", early), ("Extracting", late)):
        requests = [request for batch in some for request in batch.task.requests]
        prepare((spec for request in requests for spec in (*request.steps, request.extractor)), executor)
        run_batches(some, stage, executor)
        refuse_overhangs(job for batch in some for job in batch.jobs)


def prepare(components: Iterable[Spec], executor: Executor) -> None:
    """Refuse components that lack a library, and fetch what workers would wait for while their time limits run."""
    components = list(dict.fromkeys(components))
    for spec in components if executor.is_local else ():
        if reason := spec.missing_libraries():
            raise PluginError(reason)
    if not executor.has_own_workers:
        return
    # A component may declare weights that it will not use. One that needs them says so itself.
    with suppress(weights.WeightsError):
        weights.fetch(*weights.declared(components))


def measure_here(lanes: Sequence[Lane], recordings: Sequence[Recording], keep: bool = False) -> JobsByLane:
    """Measure as `measure` does, but in this thread, leaving nothing on disk.

    With `keep`, every job keeps its series, and those of the first recording their `signals` too.
    """
    with on_disk(recordings) as recordings:
        jobs = plan(lanes, recordings, keep_frames=keep)
        batches = _batches(jobs, None, None)
        if keep:
            batches = [batch.keeping_signals(recordings[0]) for batch in batches]
        check_spans(batches, lambda probes: [probe() for probe in probes])
        refuse_overhangs(job for batch in batches for job in batch.jobs)
        for finished in run_here(batches):
            refuse_overhangs(finished.jobs)
    _note_turns(jobs)
    return jobs


def plan(lanes: Sequence[Lane], recordings: Sequence[Recording], keep_frames: bool) -> JobsByLane:
    """What to measure, and by which route. All the inputs that cannot serve are named at once."""
    jobs, problems = plan_all(lanes, recordings, keep_frames)
    if problems:
        raise InputError(itemised("Some inputs need correcting:", problems) if problems[1:] else problems[0])
    return jobs


def plan_all(lanes: Sequence[Lane], recordings: Sequence[Recording], keep_frames: bool) -> tuple[JobsByLane, list[str]]:
    """The plan, in which an input that cannot serve is `Refused`, and the reasons."""
    segments, input_converter = segments_for(lanes), InputConverter()
    jobs: JobsByLane = {lane.name: [] for lane in lanes}
    problems: dict[str, None] = {}
    for lane, recording in product(lanes, recordings):
        try:
            jobs[lane.name].append(_jobs(lane, recording, segments, input_converter, keep_frames))
        except InputError as error:
            problems[str(error)] = None
            jobs[lane.name].append(
                [ExtractionJob(recording, each, result=Refused(str(error))) for each in lane.extractors]
            )
    return jobs, list(problems)


def segments_for(lanes: Sequence[Lane], complete: bool = True) -> Segments:
    """A reader of segments that knows the formats of these lanes' plugins. `complete` is as for `Segments`."""

    def read_turns(path: Path) -> Turns | None:
        route = lanes[0].extractors[0].router.route_to_listed_turns(path)
        return Signals(path).at(route) if route else None

    return Segments(read_turns, complete)


def _jobs(
    lane: Lane, recording: Recording, segments: Segments, input_converter: InputConverter, keep_frames: bool
) -> list[ExtractionJob]:
    jobs = [ExtractionJob(recording, extractor, recording.inputs.get(extractor.input)) for extractor in lane.extractors]
    try:
        if recording.marks and not recording.is_baseline_of(lane):
            raise NoSignal("it is only another lane's baseline")
        for job in jobs:
            if job.source is None:
                raise NoSignal(f"no '{job.extractor.input}' was given")
        column = lane.config.segments
        finds_turns = column == AUTO and AUTO not in recording.inputs
        spans = segments.of(recording, column) if column and not finds_turns else None
        for job in jobs:
            spec, router = job.extractor.spec, job.extractor.router
            try:
                job.source = input_converter.source(job.source, job.extractor)
                route = on_person(router.route(job.source, spec.cls.reads), job.extractor, recording)
            except InputError as error:
                raise InputError(f"Lane '{lane.name}', '{job.extractor.input}' of {recording}: {error}") from None
            try:
                turns = _route_to_turns(job, route) if finds_turns else None
            except InputError as error:
                raise InputError(f"Lane '{lane.name}': {error}") from None
            if turns and (person := recording.person(job.extractor.input)):
                turns = following(turns, person)
            if objection := router.objection((*route, *(turns or ()))):
                raise NoSignal(objection)
            selection = _selection(lane, job, spans)
            # Elsewhere the speaker stays out of the cache's key.
            if finds_turns or _has_speakers(job.source, route):
                selection = replace(selection, speaker=recording.speaker(job.extractor.input))
            # Only a table may be keyed by file. Elsewhere the names of files stay out of the cache's key.
            if _kind_read(job.source, route) is Table:
                selection = replace(selection, files=own_files(recording))
            job.request = Request(route, spec, selection, keep_frames or lane.takes_features, turns=turns)
    except (NoSignal, UnreadableFile) as error:
        absent = Absent(str(error), isinstance(error, UnreadableFile))
        return [replace(job, request=None, result=absent) for job in jobs]
    return jobs


def _route_to_turns(job: ExtractionJob, route: routes.Route) -> routes.Route | None:
    """How `auto` finds the turns in a job's source. A trained lane takes a transcript that tells none as it is."""
    router = job.extractor.router
    is_text = issubclass(_kind_read(job.source, route), Text)
    is_text = is_text and not (route and route[0].abilities.reads)
    if isinstance(job.source, Path) and (listed := router.route_to_listed_turns(job.source)):
        # Only its content shows whether a document has times.
        with suppress(NoTimes):
            Signals(job.source).at(listed)
            return router.route_to_turns(job.source)
        if not is_text:
            raise NoSignal(f"{job.source.name} is a text, which does not say who speaks when")
    if not is_text:
        return router.route_to_turns(job.source)
    if router.provenance:
        return None
    raise InputError(
        f'segments = "auto" cannot find who speaks when in a transcript, such as that of {job.recording}. '
        "Leave that line out, or name a column of files with start, stop and speaker."
    )


def _kind_read(source: Any, route: routes.Route) -> type:
    """The class of signal that a route's first step gives, or without steps, that of the source."""
    return route[0].cls.gives if route else type(source)


def _has_speakers(source: Any, route: routes.Route) -> bool:
    """Whether any signal on the route may say who speaks."""
    return isinstance(source, Text | Turns) or any(issubclass(step.cls.gives, Text | Turns) for step in route)


def _selection(lane: Lane, job: ExtractionJob, spans: Spans | None) -> Excerpt:
    times, offset = job.recording.times, job.recording.offset(job.extractor.input)
    return Excerpt(
        id=job.recording.id,
        start=times.get("start", -math.inf) - offset,
        stop=times.get("stop", math.inf) - offset,
        segments=spans and tuple((start - offset, stop - offset) for start, stop in spans),
        window=lane.config.window,
        origin=times.get("start", job.recording.offset(lane.config.input)) - offset,
        form=job.extractor.form,
    )


def _contents(sources: dict[Any, Any], executor: Executor) -> dict[Any, Content]:
    found: dict[Any, Content] = {}
    threads, interrupted = ThreadPoolExecutor(min(HASHING_THREADS, executor.cores)), False
    try:
        coming = threads.map(content, sources.values())
        for name in sources:
            if not found:
                executor.progress(CHECKING, 0, len(sources))
            found[name] = next(coming)
            executor.progress(CHECKING, len(found), len(sources))
    except KeyboardInterrupt:
        interrupted = True
        raise
    finally:
        threads.shutdown(wait=not interrupted, cancel_futures=True)
    return found


def cached_result(
    job: ExtractionJob, cache: Cache | None, store: ArrayStore | None, fingerprint: Callable[[Spec], str | None]
) -> Measurement | Absent | None:
    """A job's result from the cache. What a study measured also serves its model, if it had the trained form anyway."""
    assert job.request
    found, trained = job.request.cached(cache, store), job.request.selection.form
    if found or not (cache and trained and job.request.key):
        return found
    untrained = replace(job.request, selection=replace(job.request.selection, form=None))
    found = keyed(replace(job, request=untrained), job.content, fingerprint).cached(cache, store)
    return found if isinstance(found, Measurement) and found.form == trained else None


def keyed(job: ExtractionJob, content: str | None, fingerprint: Callable[[Spec], str | None]) -> Request:
    """The job's request with its places in the cache, for a source of this `content`.

    Each key covers the one before it. There is none after content or code that has no fingerprint.
    """
    assert job.request
    request, route_keys = job.request, RouteKeys(content, fingerprint)
    keys = route_keys.along((*request.route, request.extractor))
    key = keys[-1] if request.turns is None else combined(keys[-1], route_keys.note(request.turns))
    selection = vars(request.selection)
    if not can_select(request.route[-1].cls.gives if request.route else job.source):
        selection = selection | {"id": None}
    key = key and digest(key, selection)
    return replace(request, key=key, step_keys=tuple(keys[1:-1]), side_keys=route_keys.noted)


def _pending(jobs: JobsByLane) -> list[ExtractionJob]:
    return [job for rows in jobs.values() for row in rows for job in row if job.result is None]


def refuse_overhangs(jobs: Iterable[ExtractionJob]) -> None:
    """Raise `InputError`, naming them all, if any of the jobs has a span outside its file."""
    problems = {
        f"{job.recording}, {job.extractor.input}{f' ({job.source.name})' if isinstance(job.source, Path) else ''}: "
        f"{job.result.reason}": None
        for job in jobs
        if isinstance(job.result, Overhang)
    }
    if problems:
        raise InputError(itemised("Some spans lie outside their files. Check start, stop and offsets:", problems))


def _batches(jobs: JobsByLane, cache: Cache | None, store: ArrayStore | None) -> list[SourceJobs]:
    pending = _pending(jobs)
    groups = by_source([job.source for job in pending])
    return [SourceJobs.of([pending[number] for number in group], cache, store) for group in groups]


def by_source(sources: Sequence[Any]) -> list[list[int]]:
    """The places in `sources` of each distinct one, largest file first so that workers finish together."""
    places: dict[Any, list[int]] = {}
    for number, source in enumerate(sources):
        places.setdefault(source_identity(source), []).append(number)
    sizes = {name: name.stat().st_size if isinstance(name, Path) else 0 for name in places}
    return [places[name] for name in sorted(places, key=sizes.__getitem__, reverse=True)]
