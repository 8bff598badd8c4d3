"""Measuring every lane of every recording: what the cache lacks is checked, then done a source at a time."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache as memoised
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.errors import InputError, NoSignal, UnreadableFile, itemised
from cuefuse.execution import Executor
from cuefuse.extraction.adoption import Adopter
from cuefuse.extraction.batches import Batch, check_spans, run_batches
from cuefuse.extraction.cache import Cache
from cuefuse.extraction.content import Content, content, identity
from cuefuse.extraction.cutting import Selection
from cuefuse.extraction.forms import Form
from cuefuse.extraction.measurement import Absent, Measurement, Overhang, Refused
from cuefuse.extraction.rates import common_rate, differs
from cuefuse.extraction.task import Request
from cuefuse.plugins.spec import Spec
from cuefuse.storage.digests import digest
from cuefuse.storage.shelf import Shelf
from cuefuse.study.lanes import Extractor, Lane
from cuefuse.study.recording import Recording
from cuefuse.study.segments import Segments, Spans

HASHING_THREADS = 4
CHECKING = "Checking inputs"
# From a file that serves this many recordings, a quick extractor's rows cost more to cache than to take again.
MANY_ROWS = 1000


@dataclass
class Use:
    """One extractor of one lane on one recording. `content` fingerprints the source, a file or a signal."""

    recording: Recording
    extractor: Extractor
    source: Any = None
    content: str | None = None
    request: Request | None = None
    result: Measurement | Absent | None = None

    @property
    def quick(self) -> bool:
        return bool(getattr(self.extractor.spec.cls, "quick", False))

    @property
    def worth_caching(self) -> bool:
        """With nothing to read or convert, a quick extractor takes less time than the cache would."""
        return not self.quick or bool(self.request and self.request.route)

    @property
    def source_name(self) -> str:
        return self.source.name if isinstance(self.source, Path) else f"'{self.extractor.input}' in memory"


Uses = dict[str, list[list[Use]]]
"""Per lane, per recording, per extractor."""


def measure(
    lanes: Sequence[Lane],
    recordings: Sequence[Recording],
    executor: Executor,
    cache: Cache | None,
    shelf: Shelf | None,
    keep_frames: bool = False,
) -> Uses:
    uses = plan(lanes, recordings, keep_frames)
    if cache:
        cache.tidy()
    _fulfil(uses, executor, cache, shelf)
    if _ask_for_one_form(lanes, uses):
        _fulfil(uses, executor, cache, shelf)
    return uses


def _ask_for_one_form(lanes: Sequence[Lane], uses: Uses) -> bool:
    """Have those recordings measured again that differ from the rest of the study in rate, or in a column's type."""
    asked = False
    for lane in lanes:
        for place, extractor in enumerate(lane.extractors):
            if extractor.router.provenance or lane.passes_through:
                continue
            own = [row[place] for row in uses[lane.name]]
            measured = [(use, use.result) for use in own if isinstance(use.result, Measurement)]
            rate = common_rate([found.form.rate for _, found in measured])
            categories = _categories([found for _, found in measured])
            for use, found in measured:
                retyped = tuple(name for name in found.form.numbers if name in categories) if categories else ()
                if use.request and (retyped or differs(found.form.rate, rate)):
                    selection = replace(use.request.selection, form=Form(categories=retyped, rate=rate))
                    use.request, use.result = replace(use.request, selection=selection, key=None), None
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


def _fulfil(uses: Uses, executor: Executor, cache: Cache | None, shelf: Shelf | None) -> None:
    """Give a result to each use that has none yet."""
    pending = _pending(uses)
    if shelf:
        shelf.expect(sum(use.request.keep_frames for use in pending if use.request))
    sharers = Counter(identity(use.source) for use in pending)
    contents = _contents({identity(use.source): use.source for use in pending}, executor)
    fingerprint = memoised(Spec.fingerprint)
    for use in pending:
        assert use.request
        use.request = replace(use.request, sketched=True)
        use.content, complete = contents[identity(use.source)]
        if sharers[identity(use.source)] < MANY_ROWS or not use.quick:
            use.request = _keyed(use, use.content if complete else None, fingerprint)
            use.result = use.request.cached(cache, shelf) if use.worth_caching else None
    batches = _batches(uses, cache, shelf)
    check_spans(batches, partial(executor.run, "Reading headers"))
    refuse_overhangs(pending)
    batches = [batch for batch in batches if batch.uses[0].result is None]
    # Only reading a table tells whether spans fit it, so that comes before the slow work.
    early = [batch for batch in batches if batch.spanned and not batch.task.heavy]
    late = [batch for batch in batches if not batch.spanned or batch.task.heavy]
    for stage, some in (("Reading spans", early), ("Extracting", late)):
        run_batches(some, stage, executor)
        refuse_overhangs(use for batch in some for use in batch.uses)


def measure_here(lanes: Sequence[Lane], recordings: Sequence[Recording]) -> Uses:
    """In this thread, leaving nothing on disk."""
    uses = plan(lanes, recordings, keep_frames=False)
    batches = _batches(uses, None, None)
    check_spans(batches, lambda probes: [probe() for probe in probes])
    refuse_overhangs(use for batch in batches for use in batch.uses)
    for batch in batches:
        batch.settle(batch.task())
        refuse_overhangs(batch.uses)
    return uses


def plan(lanes: Sequence[Lane], recordings: Sequence[Recording], keep_frames: bool) -> Uses:
    """What to measure, and by which route. All the inputs that cannot serve are named at once."""
    uses, problems = plan_all(lanes, recordings, keep_frames)
    if problems:
        raise InputError(itemised("Some inputs need correcting:", problems) if problems[1:] else problems[0])
    return uses


def plan_all(lanes: Sequence[Lane], recordings: Sequence[Recording], keep_frames: bool) -> tuple[Uses, list[str]]:
    """The plan, in which an input that cannot serve is `Refused`, and the reasons."""
    segments, adopter = Segments(), Adopter()
    uses: Uses = {lane.name: [] for lane in lanes}
    problems: dict[str, None] = {}
    for lane, recording in product(lanes, recordings):
        try:
            uses[lane.name].append(_uses(lane, recording, segments, adopter, keep_frames))
        except InputError as error:
            problems[str(error)] = None
            uses[lane.name].append([Use(recording, each, result=Refused(str(error))) for each in lane.extractors])
    return uses, list(problems)


def _uses(lane: Lane, recording: Recording, segments: Segments, adopter: Adopter, keep_frames: bool) -> list[Use]:
    uses = [Use(recording, extractor, recording.inputs.get(extractor.input)) for extractor in lane.extractors]
    try:
        if recording.marks and not recording.is_baseline_of(lane):
            raise NoSignal("it is only another lane's baseline")
        for use in uses:
            if use.source is None:
                raise NoSignal(f"no '{use.extractor.input}' was given")
        spans = segments.of(recording, lane.config.segments) if lane.config.segments else None
        for use in uses:
            try:
                use.source = adopter.source(use.source, use.extractor)
                route = use.extractor.router.route(use.source, use.extractor.spec.cls.reads)
            except InputError as error:
                raise InputError(f"Lane '{lane.name}', '{use.extractor.input}' of {recording}: {error}") from None
            if objection := use.extractor.router.objection(route):
                raise NoSignal(objection)
            selection = _selection(lane, use, spans)
            use.request = Request(route, use.extractor.spec, selection, keep_frames or lane.takes_features)
    except (NoSignal, UnreadableFile) as error:
        absent = Absent(str(error), isinstance(error, UnreadableFile))
        return [replace(use, request=None, result=absent) for use in uses]
    return uses


def _selection(lane: Lane, use: Use, spans: Spans | None) -> Selection:
    times, offset = use.recording.times, use.recording.offset(use.extractor.input)
    return Selection(
        id=use.recording.id,
        start=times.get("start", -math.inf) - offset,
        stop=times.get("stop", math.inf) - offset,
        segments=spans and tuple((start - offset, stop - offset) for start, stop in spans),
        window=lane.config.window,
        origin=times.get("start", use.recording.offset(lane.config.input)) - offset,
        form=use.extractor.form,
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


def _keyed(use: Use, content: str | None, fingerprint: Callable[[Spec], str | None]) -> Request:
    """Each key covers the one before it. There is none after content or code that has no fingerprint."""
    assert use.request
    request, keys = use.request, [content]
    for step in (*request.route, request.extractor):
        keys.append(keys[-1] and fingerprint(step) and digest(keys[-1], fingerprint(step)))
    selection = vars(request.selection)
    if not hasattr(request.route[-1].cls.gives if request.route else use.source, "select"):
        selection = selection | {"id": None}
    return replace(request, key=keys[-1] and digest(keys[-1], selection), step_keys=tuple(keys[1:-1]))


def _pending(uses: Uses) -> list[Use]:
    return [use for rows in uses.values() for row in rows for use in row if use.result is None]


def refuse_overhangs(uses: Iterable[Use]) -> None:
    problems = {
        f"{use.recording}, {use.extractor.input}{f' ({use.source.name})' if isinstance(use.source, Path) else ''}: "
        f"{use.result.reason}": None
        for use in uses
        if isinstance(use.result, Overhang)
    }
    if problems:
        raise InputError(itemised("Some spans lie outside their files. Check start, stop and offsets:", problems))


def _batches(uses: Uses, cache: Cache | None, shelf: Shelf | None) -> list[Batch]:
    """The remaining work by source, largest file first so that workers finish together."""
    sharing: dict[Any, list[Use]] = {}
    for use in _pending(uses):
        sharing.setdefault(identity(use.source), []).append(use)
    sizes = {name: name.stat().st_size if isinstance(name, Path) else 0 for name in sharing}
    return [Batch.of(sharing[name], cache, shelf) for name in sorted(sharing, key=sizes.__getitem__, reverse=True)]
