"""The sequence of windows, and the prediction for each from what the buffers hold."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple, cast

from cuefuse._extraction.baselines import Baselines
from cuefuse._extraction.cutting import WINDOW_FILL, Excerpt
from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.measurement import Absent, Measurement
from cuefuse._extraction.task import Request
from cuefuse._model.model import Model
from cuefuse._model.prediction import Prediction
from cuefuse._registry.instances import borrowed
from cuefuse._registry.spec import Spec
from cuefuse._streaming.buffer import Buffer
from cuefuse._streaming.clock import since
from cuefuse._study.lanes import Lane, LaneExtractor
from cuefuse._study.recording import Recording
from cuefuse._study.segments import Segments, Spans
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
    if not (isinstance(value, Real) and least <= float(value) <= most):
        raise InputError(f"{name} must be a number of seconds from {least:g} to {most:g}, not {value!r}.")
    return float(value)


def window_and_hop(model: Model, window: float | None, hop: float | None) -> tuple[float, float]:
    if window is None and model.window is None:
        raise InputError("The model records no window that it was trained on. Give window, in seconds.")
    length = checked_seconds("window", model.window if window is None else window, SHORTEST, LONGEST)
    return length, length if hop is None else checked_seconds("hop", hop, SHORTEST, LONGEST)


def spans_of(recording: Recording, column: str) -> Spans | Absent | None:
    try:
        return Segments().of(recording, column)
    except (NoSignal, UnreadableFile) as error:
        return Absent.of(error)


class Tap(NamedTuple):
    """Where an extractor gets its signal, whose clock reads zero at `offset`."""

    buffer: Buffer
    offset: float

    def own(self, time: float) -> float:
        return float(since(self.offset, time))


class Windows:
    """Window number `n` begins at `origin + n * hop`.

    Attributes:
        taps: By each extractor's `spec`, which is its own.
        absent: Why an extractor has no tap, where there is more to say than that nothing was given.
        prepare: Called with a window's start and stop before its signals are needed.
        spans: By column of segments: the subject's spans, None for everything, or why there are none.
    """

    def __init__(self, model: Model, window: float, hop: float, recording: Recording, baseline: Baselines) -> None:
        study = model.study
        self._lanes, self._model, self._recording, self._baseline = study.lanes, model, recording, baseline
        self.window, self.hop = window, hop
        self.origin, self.number = recording.times.get("start", math.inf), 0
        self.taps: dict[Spec, Tap] = {}
        self.absent: dict[Spec, Absent] = {}
        self.prepare: Callable[[float, float], None] = lambda start, stop: None
        self.spans = {column: spans_of(recording, column) for column in study.columns.segments}

    @property
    def start(self) -> float:
        return self.origin + self.number * self.hop

    @property
    def stop(self) -> float:
        return self.start + self.window

    def until(self, horizon: float) -> Iterator[Prediction]:
        """Predict the windows that end by `horizon`."""
        while self.stop <= horizon + ROUNDING:
            start, stop = self.start, self.stop
            # The count goes up first, so that a window on which a plugin fails is not met again.
            self.number += 1
            prediction = self._predict(start, stop)
            if horizon - self.stop > MAX_EMPTY * self.hop:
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
        for tap in self.taps.values():
            tap.buffer.forget(before - tap.offset)

    def _predict(self, start: float, stop: float) -> Prediction:
        self.prepare(start, stop)
        self.forget(start)
        signals = {tap: tap.buffer.window(tap.own(start), tap.own(stop)) for tap in set(self.taps.values())}
        jobs = {lane.name: [self._jobs(lane, signals, start, stop)] for lane in self._lanes}
        found = replace(self._model.predict(jobs, baselines=self._baseline)[0], start=start, stop=stop)
        # Too short a window may leave only the lanes without a clock, whose evidence is not of this window.
        least = min((length.shortest for length in self._model.lengths.values()), default=0)
        if found.decision and stop - start < least - ROUNDING:
            reason = f"the window has {stop - start:.3g} s, and the model was trained on {self._model.window:.3g} s"
            return replace(found, decision=None, reason=reason)
        return found

    def _jobs(self, lane: Lane, signals: dict[Tap, Any], start: float, stop: float) -> list[ExtractionJob]:
        jobs = [ExtractionJob(self._recording, extractor) for extractor in lane.extractors]
        spans = self.spans[lane.config.segments] if lane.config.segments else None
        lacks = [self._lack(extractor, signals, start, stop) for extractor in lane.extractors]
        if isinstance(spans, Absent) or any(lacks):
            return [replace(job, result=next(filter(None, lacks), None) or cast(Absent, spans)) for job in jobs]
        for job in jobs:
            tap = self.taps[job.extractor.spec]
            own = spans and tuple((tap.own(one), tap.own(other)) for one, other in spans)
            selection = Excerpt(
                self._recording.id,
                segments=own,
                window=lane.config.window,
                origin=tap.own(start),
                form=job.extractor.form,
            )
            job.request = Request((), job.extractor.spec, selection, keep_frames=True)
            job.result = self._measure(job.request, signals[tap], job.extractor.input)
        return jobs

    def _lack(self, extractor: LaneExtractor, signals: dict[Tap, Any], start: float, stop: float) -> Absent | None:
        """Why an extractor has too little of the window to measure, if it has."""
        name, tap = extractor.input, self.taps.get(extractor.spec)
        if tap is None:
            return self.absent.get(extractor.spec, Absent(f"no '{name}' was given"))
        if (signal := signals[tap]) is None:
            return tap.buffer.absent or Absent(f"'{name}' gave nothing for this window")
        if extent(signal) and covered(signal) < WINDOW_FILL * (stop - start) - ROUNDING:
            return tap.buffer.absent or Absent(f"'{name}' covers less than {WINDOW_FILL:.0%} of this window")
        return None

    def _measure(self, request: Request, signal: Any, name: str) -> Measurement | Absent:
        try:
            with borrowed(request.extractor) as instance:
                return request.measure(instance.component, signal, f"'{name}'")
        except (NoSignal, UnreadableFile) as error:
            return Absent.of(error)
