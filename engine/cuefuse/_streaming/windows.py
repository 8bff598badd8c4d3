"""The sequence of windows, and the prediction for each from what the buffers hold."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

from cuefuse._execution.sharing_cores import side_by_side
from cuefuse._extraction.baselines import Baselines
from cuefuse._extraction.cutting import WINDOW_FILL, Excerpt
from cuefuse._extraction.job import ExtractionJob, JobsByLane
from cuefuse._extraction.measurement import Absent, Measurement
from cuefuse._extraction.signals import Signals
from cuefuse._extraction.subjects import note_subject
from cuefuse._extraction.task import Request, SourceTask
from cuefuse._learning.lengths import rounded_up, trained_on
from cuefuse._model.model import Model
from cuefuse._model.prediction import Prediction
from cuefuse._registry.spec import Spec
from cuefuse._streaming.buffer import Buffer
from cuefuse._streaming.clock import since
from cuefuse._study.config import AUTO
from cuefuse._study.lanes import Lane, LaneExtractor
from cuefuse._study.recording import Recording
from cuefuse._study.routes import Route
from cuefuse._study.segments import Segments, Spans, subject_spans
from cuefuse._study.speakers import SpeakerChoice
from cuefuse.errors import InputError, NoSignal, UnreadableFile
from cuefuse.signals.timed import covered, extent

# Seconds: the least and most for a window or hop. The least is one step of the speech features.
SHORTEST, LONGEST = 0.01, 3600.0
# Seconds by which times may differ through rounding, even on a clock that counts from 1970.
ROUNDING = 1e-6
# Seconds by which the last window may overhang the end, which is known only to about a frame.
LAST_FRAME = 0.05
# Of more empty windows in a row than this, as after a leap of the clock, only the first and last are given.
MAX_EMPTY = 100


def checked_seconds(name: str, value: Any, least: float, most: float) -> float:
    """The argument `name` as seconds. Raises `InputError` unless it is a number from `least` to `most`."""
    if not (isinstance(value, Real) and least <= float(value) <= most):
        raise InputError(f"{name} must be a number of seconds from {least:g} to {most:g}, not {value!r}.")
    return float(value)


def window_and_hop(model: Model, window: float | None, hop: float | None) -> tuple[float, float]:
    """The seconds of a window and between two starts. They default to the trained length, and to the window."""
    if window is None and model.window is None:
        raise InputError("The model does not record how long its training recordings were. Give window, in seconds.")
    length = checked_seconds("window", model.window if window is None else window, SHORTEST, LONGEST)
    return length, length if hop is None else checked_seconds("hop", hop, SHORTEST, LONGEST)


def spans_of(recording: Recording, column: str, segments: Segments) -> Spans | Absent | None:
    """The subject's spans in a column of segments, None for everything, or why there are none."""
    try:
        return segments.of(recording, column)
    except (NoSignal, UnreadableFile) as error:
        return Absent.of(error)


class Tap(NamedTuple):
    """Where a signal is had: its clock reads zero at `offset`, and `route` converts each window of the buffer."""

    buffer: Buffer
    offset: float
    route: Route = ()

    def own(self, time: float) -> float:
        """A time of the stream on the signal's own clock."""
        return float(since(self.offset, time))


class WholeSource(NamedTuple):
    """A source that is at hand in full, of which each window is measured as a span. Its clock is as a `Tap`'s."""

    signals: Signals
    job: ExtractionJob
    offset: float


class Windows:
    """Window number `n` begins at `origin + n * hop`.

    Attributes:
        taps: By each extractor's `spec`, which is its own.
        turns: Likewise, where the turns are had for an extractor that finds its own segments.
        subjects: Likewise, where the subject is had whom the extractor's signal follows, and the route to that.
        wholes: Likewise, the sources that serve in place of taps.
        absent: Why an extractor has no tap, where there is more to say than that nothing was given.
        prepare: Called with a window's start and stop before its signals are needed.
        spans: By column of segments: the subject's spans, None for everything, or why there are none. It lacks
            "auto" while the turns are to be found.
    """

    def __init__(
        self, model: Model, window: float, hop: float, recording: Recording, baseline: Baselines, segments: Segments
    ) -> None:
        study = model.study
        self._lanes, self._model, self._recording, self._baseline = study.lanes, model, recording, baseline
        self.window, self.hop = window, hop
        self.origin, self.number = recording.times.get("start", math.inf), 0
        self.taps: dict[Spec, Tap] = {}
        self.turns: dict[Spec, Tap] = {}
        self.subjects: dict[Spec, tuple[Tap, Route]] = {}
        self.wholes: dict[Spec, WholeSource] = {}
        self.absent: dict[Spec, Absent] = {}
        self.prepare: Callable[[float, float], None] = lambda start, stop: None
        columns = [column for column in study.columns.segments if column != AUTO or AUTO in recording.inputs]
        self.spans = {column: spans_of(recording, column, segments) for column in columns}

    @property
    def all_taps(self) -> set[Tap]:
        """Those of signals, turns and subjects."""
        return {*self.taps.values(), *self.turns.values(), *(tap for tap, _ in self.subjects.values())}

    def finds_turns(self, lane: Lane) -> bool:
        """Whether the lane's segments are to be found in its own input."""
        return lane.config.segments == AUTO and AUTO not in self.spans

    @property
    def start(self) -> float:
        """The second at which the next window begins."""
        return self.origin + self.number * self.hop

    @property
    def stop(self) -> float:
        """The second at which the next window ends."""
        return self.start + self.window

    def until(self, horizon: float) -> Iterator[Prediction]:
        """Predict the windows that end by `horizon`."""
        while self.stop <= horizon + ROUNDING:
            start, stop = self.start, self.stop
            # The count goes up first, so that a window on which a plugin fails is not met again.
            self.number += 1
            prediction = self._predict(start, stop)
            if horizon - self.stop > MAX_EMPTY * self.hop and not self.wholes:
                resumes = [tap.buffer.resumes(start - tap.offset) + tap.offset for tap in self.taps.values()]
                empty = math.floor((min([horizon, *resumes]) - self.stop) / self.hop)
                self.number += empty if empty > MAX_EMPTY else 0
            yield prediction

    def rest(self, end: float) -> Iterator[Prediction]:
        """Predict the windows left when everything ends at `end`. A recording shorter than one window is one."""
        yield from self.until(end + min(LAST_FRAME, self.hop / 2))
        if not self.number and self.origin <= end:
            self.number = 1
            yield self._predict(self.origin, end)

    def forget(self, before: float) -> None:
        """Let go of what lies before this second."""
        for tap in self.all_taps:
            tap.buffer.forget(before - tap.offset)

    def _predict(self, start: float, stop: float) -> Prediction:
        self.prepare(start, stop)
        self.forget(start)
        signals = {tap: tap.buffer.window(tap.own(start), tap.own(stop)) for tap in self.all_taps}
        jobs = self._measure(signals, start, stop)
        found = replace(self._model.predict(jobs, baselines=self._baseline)[0], start=start, stop=stop)
        # Too short a window may leave only the lanes without a clock, whose evidence is not of this window.
        least = min((length.shortest for length in self._model.lengths.values()), default=0)
        if found.decision and stop - start < least - ROUNDING:
            reason = (
                f"the window has {stop - start:.3g} s, and the model was trained on "
                f"{trained_on(self._lanes, self._model.lengths)}. A decision takes at least {rounded_up(least):g} s"
            )
            return replace(found, decision=None, reason=reason)
        return found

    def _measure(self, signals: dict[Tap, Any], start: float, stop: float) -> JobsByLane:
        """Networks run side by side. On one short window, each gains little from a second core."""
        works = {lane.name: partial(self._jobs, lane, signals, start, stop) for lane in self._lanes}
        slow = [lane.name for lane in self._lanes if self._runs_network(lane)]
        done = dict(zip(slow, side_by_side([works[name] for name in slow]), strict=True))
        return {name: [done[name] if name in done else work()] for name, work in works.items()}

    def _runs_network(self, lane: Lane) -> bool:
        """Whether it does so anew for each window. Lanes on whole sources have no tap: they share signals in turn."""
        specs = [extractor.spec for extractor in lane.extractors]
        if any(spec not in self.taps for spec in specs):
            return False
        return any(step.abilities.preload for spec in specs for step in (*self.taps[spec].route, spec))

    def _jobs(self, lane: Lane, signals: dict[Tap, Any], start: float, stop: float) -> list[ExtractionJob]:
        jobs = [ExtractionJob(self._recording, extractor) for extractor in lane.extractors]
        spans = self.spans.get(lane.config.segments) if lane.config.segments else None
        lacks = [self._lack(extractor, signals, start, stop) for extractor in lane.extractors]
        if lack := next(filter(None, lacks), None):
            return [replace(job, result=lack) for job in jobs]
        if isinstance(spans, Absent):
            return [replace(job, result=spans) for job in jobs]
        for job in jobs:
            try:
                if job.extractor.spec in self.wholes:
                    self._measure_span(job, start, stop)
                else:
                    self._measure_tap(job, lane, spans, signals, start)
            except (NoSignal, UnreadableFile) as error:
                job.result = Absent.of(error)
        return jobs

    def _lack(self, extractor: LaneExtractor, signals: dict[Tap, Any], start: float, stop: float) -> Absent | None:
        """Why an extractor has too little of the window to measure, if it has."""
        if extractor.spec in self.wholes:
            return None
        name, tap = extractor.input, self.taps.get(extractor.spec)
        if tap is None:
            return self.absent.get(extractor.spec, Absent(f"no '{name}' was given"))
        signal = signals[tap]
        if signal is None:
            return tap.buffer.absent or Absent(f"'{name}' gave nothing for this window")
        if extent(signal) and not _fills(covered(signal), start, stop):
            return tap.buffer.absent or _too_little(name)
        return None

    def _measure_tap(
        self, job: ExtractionJob, lane: Lane, spans: Spans | None, signals: dict[Tap, Any], start: float
    ) -> None:
        spec, name = job.extractor.spec, job.extractor.input
        tap = self.taps[spec]
        speaker = self._recording.speaker(name)._replace(complete=False)
        if self.finds_turns(lane):
            spans = self._found_spans(spec, speaker, signals)
        selection = Excerpt(
            self._recording.id,
            segments=spans and tuple((tap.own(begins), tap.own(ends)) for begins, ends in spans),
            window=lane.config.window,
            origin=tap.own(start),
            form=job.extractor.form,
            speaker=speaker,
        )
        if tap.route and (limits := extent(signals[tap])):
            # As a span, the window keeps its clock even if what is made of it has none.
            selection = replace(selection, start=limits[0], may_overhang=True)
        job.request = Request(tap.route, spec, selection, keep_frames=True)
        (job.result,) = SourceTask(signals[tap], [job.request], None, name=f"'{name}'")()
        if spec in self.subjects and isinstance(job.result, Measurement):
            subjects, to_subject = self.subjects[spec]
            note_subject(job.result, signals[subjects], to_subject)

    def _found_spans(self, extractor: Spec, speaker: SpeakerChoice, signals: dict[Tap, Any]) -> Spans:
        tap = self.turns[extractor]
        if signals[tap] is None:
            raise NoSignal(tap.buffer.absent.reason if tap.buffer.absent else "no turns were found for this window")
        spans = subject_spans(Signals(signals[tap]).at(tap.route), speaker)
        return tuple((begins + tap.offset, ends + tap.offset) for begins, ends in spans)

    def _measure_span(self, job: ExtractionJob, start: float, stop: float) -> None:
        signals, planned, offset = self.wholes[job.extractor.spec]
        assert planned.request
        name = job.extractor.input
        selection = replace(planned.request.selection, start=start - offset, stop=stop - offset, origin=start - offset)
        job.request = replace(planned.request, selection=replace(selection, may_overhang=True), keep_frames=True)
        (job.result,) = SourceTask(planned.source, [job.request], None, signals=signals, name=f"'{name}'")()
        if isinstance(job.result, Measurement) and job.result.extent:
            job.note_turns()
            if not _fills(job.result.extent[1] - job.result.extent[0], start, stop):
                job.result = _too_little(name)


def _fills(seconds: float, start: float, stop: float) -> bool:
    return seconds >= WINDOW_FILL * (stop - start) - ROUNDING


def _too_little(name: str) -> Absent:
    return Absent(f"'{name}' covers less than {WINDOW_FILL:.0%} of this window")
