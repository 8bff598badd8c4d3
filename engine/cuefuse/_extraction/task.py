"""All the work on one source, which is read and converted once however many rows and lanes use it."""

import errno
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from cuefuse._extraction.cache import Cache
from cuefuse._extraction.conversation import speech_figures
from cuefuse._extraction.cutting import Excerpt
from cuefuse._extraction.measurement import Absent, Measurement, Measuring, Overhang, Window, extract
from cuefuse._extraction.signals import Signals
from cuefuse._extraction.sketching import SketchedSignals, sketch
from cuefuse._extraction.subjects import note_subject, with_others_in_view
from cuefuse._files.array_store import ArrayStore
from cuefuse._registry.abilities import batch_size, can_cut
from cuefuse._registry.instances import InstancePool, borrowed, current_pool, pooled
from cuefuse._registry.spec import Spec
from cuefuse._study.persons import route_to_subject
from cuefuse._study.routes import Route, all_steps
from cuefuse._study.segments import subject_spans
from cuefuse.errors import CuefuseError, InputError, NoSignal, PluginError, UnreadableFile
from cuefuse.features import Features
from cuefuse.signals import Subject, Text
from cuefuse.signals.timed import extent

# A window that waits for its batch keeps its whole source in memory. Once the waiting sources last this many seconds
# (115 MB of sound at 48 kHz), batches go as they are.
MAX_WAITING_SECONDS = 600.0

_WITHOUT_FRAMES = ({each.name for each in fields(Measurement)} - {"frames", "times"}) | {"reason"}

Result = Measurement | Absent


@dataclass(frozen=True)
class Request:
    """One extractor on one recording's part of the source.

    Attributes:
        key: Its place in the cache, or None where it has none.
        step_keys: That of each step's output.
        sketched: Whether it may serve a study, now or from the cache, and so is sketched for the search for copies.
        turns: The route to the source's turns, where the subject's segments are to be found in those.
        side_keys: By `route_identity`, the places of what that route and converters' further routes make.
    """

    route: Route
    extractor: Spec
    selection: Excerpt
    keep_frames: bool
    key: str | None = None
    step_keys: tuple[str | None, ...] = ()
    sketched: bool = False
    turns: Route | None = None
    side_keys: Mapping[str, str | None] = field(default_factory=dict)

    @property
    def steps(self) -> list[Spec]:
        """Every reader and converter that it needs."""
        return all_steps((*self.route, *(self.turns or ())))

    @property
    def converted(self) -> bool:
        """Whether a converter makes the extractor's signal."""
        return any(step.abilities.reads for step in self.route)

    def announce(self, signals: Signals) -> None:
        """Tell the source's `signals` what it will ask for. A step that loses the times takes only excerpts."""
        count = len(self.route)
        while self.selection.cuts and count and not can_cut(self.route[count - 1].cls.gives):
            count -= 1
        signals.side_keys |= self.side_keys
        signals.expect(self.route[:count], self.step_keys[:count])
        signals.expect(self.turns or ())

    def cached(self, cache: Cache | None, store: ArrayStore | None = None) -> Result | None:
        """The result that the cache has, if any. A large series goes to `store`."""
        if not (cache and self.key):
            return None
        entry = cache.get(self.key, None if self.keep_frames else _WITHOUT_FRAMES)
        if not entry:
            return None
        return Absent(**entry) if "reason" in entry else Measurement(**entry).on(store)

    def measure(self, extractor: Any, signal: Any, name: str) -> Result:
        """Apply the built `extractor` to the signal at the end of the route. Errors call the source `name`."""
        with _naming(self.extractor, name):
            return Measurement.take(self.extractor, extractor, signal, self.selection, self.converted)


@dataclass(frozen=True)
class SourceTask:
    """The requests on one source. Called, it gives the result of each.

    Attributes:
        signals: Those of the source, where some have been made already.
        name: What errors call the source, if not by its file's name.
    """

    source: Any
    requests: list[Request]
    cache: Cache | None
    store: ArrayStore | None = None
    signals: Signals | None = None
    name: str | None = None

    def __call__(self) -> list[Result]:
        return run_together([self])[0]


def run_together(tasks: Sequence[SourceTask]) -> list[list[Result]]:
    """The results of each task. An extractor that takes batches gets the windows of all of them in turn."""
    batches: dict[tuple[type, str], _Batch] = {}
    answers: list[list[_Answer]] = []
    with pooled(current_pool() or InstancePool()):
        for task in tasks:
            answers.append(_begin(task, batches))
            if sum(batch.seconds for batch in batches.values()) > MAX_WAITING_SECONDS or task is tasks[-1]:
                for batch in batches.values():
                    batch.extract()
    return [[answer.result for answer in row] for row in answers]


def _begin(task: SourceTask, batches: dict[tuple[type, str], "_Batch"]) -> list["_Answer"]:
    """Put the windows of every request in their extractors' batches."""
    sketched = any(request.sketched for request in task.requests)
    signals = task.signals or (SketchedSignals if sketched else Signals)(task.source, task.cache)
    for request in task.requests:
        request.announce(signals)
    answers = []
    for request in task.requests:
        key = request.extractor.cls, request.extractor.options_key
        if key not in batches:
            batches[key] = _Batch(request.extractor)
        answers.append(_Answer(task, request, signals, batches[key]))
    signals.forget_excerpts()
    return answers


class _Batch:
    """The windows that wait for one extractor. One that takes no batches gets each at once."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._waiting: list[tuple[_Answer, Window]] = []
        with borrowed(spec) as instance:
            self.extractor = instance.component
        self._size = batch_size(self.extractor) if spec.abilities.extract_batch else 1
        if not self._size:
            raise PluginError(f"The {spec.component} has `extract_batch`, so it needs a `batch_size` of 1 or more.")

    @property
    def seconds(self) -> float:
        """How long the sources of the waiting windows last."""
        return sum({id(answer.task): answer.source_seconds for answer, _ in self._waiting}.values())

    def add(self, answer: "_Answer", window: Window) -> None:
        self._waiting.append((answer, window))
        if len(self._waiting) == self._size:
            self.extract()

    def extract(self) -> None:
        waiting, self._waiting = self._waiting, []
        if waiting:
            with borrowed(self._spec) as instance:
                outcomes = extract(self._spec, instance.component, [window.signal for _, window in waiting])
            for (answer, window), outcome in zip(waiting, outcomes, strict=True):
                answer.take(window, outcome)


class _Answer:
    """A request on its way. It puts its windows in the batch, and has its `result` once all have come back."""

    result: Result

    def __init__(self, task: SourceTask, request: Request, signals: Signals, batch: _Batch) -> None:
        self.task, self._request, self._signals = task, request, signals
        self._name = task.name or (task.source.name if isinstance(task.source, Path) else "the signal")
        self._selection = request.selection
        self.source_seconds = 0.0
        self._settled = False
        # The cutting of the windows is awaited too, so that the result is not made before the last is cut.
        self._awaited = 1
        for window in self._windows(batch.extractor):
            self._awaited += 1
            batch.add(self, window)
            if self._settled:
                break
        self._count_down()

    def _windows(self, extractor: Any) -> Iterator[Window]:
        with self._absent_on_failure():
            self._measuring = self._prepare(extractor)
            if self._measuring.overhang:
                self._settle(self._measuring.overhang)
                return
            with _naming(self._request.extractor, self._name):
                yield from self._measuring.windows()

    def _prepare(self, extractor: Any) -> Measuring:
        request, signals = self._request, self._signals
        route, keys = request.route, request.step_keys
        if request.turns is not None:
            turns = signals.at(request.turns)
            assert self._selection.speaker
            with _naming(request.extractor, self._name):
                self._selection = replace(self._selection, segments=subject_spans(turns, self._selection.speaker))
        self._count = signals.steps_before_cut(route, keys, self._selection)
        whole = signals.at(route[: self._count], keys[: self._count])
        convert = None
        if self._count < len(route):
            convert = partial(signals.of_excerpt, route, keys, self._count, self._selection)
        converted = any(step.abilities.reads for step in route[: self._count])
        with _naming(request.extractor, self._name):
            measuring = Measuring(request.extractor, extractor, whole, self._selection, converted, convert)
            if request.extractor.abilities.extract_batch:
                begins, ends = extent(measuring.own) or (0.0, 0.0)
                self.source_seconds = ends - begins
        self._speaker_picked = isinstance(whole, Text) and measuring.own is not whole
        return measuring

    def take(self, window: Window, outcome: Features | Exception) -> None:
        """Take what the extractor gave for one of the windows."""
        if not self._settled:
            with self._absent_on_failure(), _naming(self._request.extractor, self._name):
                self._measuring.add(window, outcome)
        self._count_down()

    def _count_down(self) -> None:
        self._awaited -= 1
        if self._awaited:
            return
        if not self._settled:
            with self._absent_on_failure():
                with _naming(self._request.extractor, self._name):
                    found = self._measuring.result(self._filmed())
                self._complete(found)
                self._settle(found)
        # The source's signals are freed once the last of its answers lets go of them.
        vars(self).pop("_measuring", None)
        del self._signals

    def _filmed(self) -> tuple[float, float] | None:
        if not isinstance(self._signals, SketchedSignals):
            return None
        return self._signals.filmed(self._request.route[: self._count], self._request.step_keys[: self._count])

    def _complete(self, found: Measurement) -> None:
        request = self._request
        if request.turns is not None:
            found.segments = self._selection.segments
            found.speech = speech_figures(self._signals.at(request.turns), self._selection)
        if to_subject := route_to_subject(request.route):
            note_subject(found, self._subject(to_subject), to_subject)
        if not isinstance(self._signals, SketchedSignals):
            return
        if self._speaker_picked:
            # Two people in one conversation share its sound, and not their words.
            found.sketch = sketch(self._measuring.own, self._selection, found)
        else:
            route, keys = request.route[: self._count], request.step_keys[: self._count]
            found.sketch = self._signals.sketch(route, keys, self._selection, found)

    def _subject(self, route: Route) -> Subject | None:
        """The people in the recording's span, or None if nobody was found, which a converter may outlive."""
        with suppress(NoSignal, UnreadableFile):
            subject: Subject = self._signals.at(route)
            return subject.cut(self._selection.start, self._selection.stop)
        return None

    @contextmanager
    def _absent_on_failure(self) -> Iterator[None]:
        try:
            yield
        except (NoSignal, UnreadableFile) as error:
            _refuse_full_disk(error, self._name)
            absent = Absent.of(error)
            if not absent.failed and (to_subject := route_to_subject(self._request.route)):
                absent = Absent(with_others_in_view(absent.reason, self._subject(to_subject)))
            self._settle(absent)

    def _settle(self, result: Result) -> None:
        request, cache = self._request, self.task.cache
        is_fault = isinstance(result, Overhang) or (isinstance(result, Absent) and result.failed)
        if cache and request.key and not is_fault:
            cache.put(request.key, vars(result))
        if isinstance(result, Measurement):
            result = result.on(self.task.store) if request.keep_frames else replace(result, frames=None, times=None)
        self.result, self._settled = result, True


@contextmanager
def _naming(extractor: Spec, source: str) -> Iterator[None]:
    """Make an error in the block name the source, and an unexpected one the extractor too."""
    try:
        with extractor.blamed(f"failed on {source}"):
            yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _refuse_full_disk(error: BaseException | None, name: str) -> None:
    """Long sound is decoded into a temporary file. Lack of room there is no fault of the recording."""
    while error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise CuefuseError(
                f"{error.strerror}: {error.filename or tempfile.gettempdir()}, while reading {name}. "
                "Make room there, or set TMPDIR to another folder for temporary files."
            ) from error
        error = error.__cause__ or error.__context__
