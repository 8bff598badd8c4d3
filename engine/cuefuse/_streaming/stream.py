"""Predictions from signals that arrive chunk by chunk, each at its own rate."""

import math
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any, Self

from cuefuse._execution.runtime import Runtime
from cuefuse._extraction.following import on_person
from cuefuse._extraction.measurement import Absent
from cuefuse._extraction.plan import measure_here, segments_for
from cuefuse._model.model import Model
from cuefuse._model.prediction import Prediction
from cuefuse._registry.abilities import can_join, can_select
from cuefuse._registry.spec import Spec
from cuefuse._streaming.arrivals import Feed, advice, as_signal
from cuefuse._streaming.buffer import is_empty, reach
from cuefuse._streaming.clock import counted_from, zero_of
from cuefuse._streaming.live import live_steps
from cuefuse._streaming.windows import LONGEST, Tap, Windows, checked_seconds, spans_of, window_and_hop
from cuefuse._study.baseline import given_baseline
from cuefuse._study.lanes import LaneExtractor
from cuefuse._study.persons import following, route_to_subject
from cuefuse._study.recording import WHOLE, Recording
from cuefuse._study.routes import Route
from cuefuse.errors import InputError, NoSignal, choices, listing
from cuefuse.signals import Turns, Video, Waveform
from cuefuse.signals.timed import extent, merged

# Seconds. The blob tracker holds frames back for 2 s while it looks for the person.
PATIENCE = 3.0
# Seconds: more than the timestamps of a microphone's callbacks usually stray, and less than a syllable.
JITTER = 0.05
# Seconds since 1970 stay below this for centuries, and milliseconds since then are far above it.
LATEST = 1e10


class Stream:
    """Predicts on windows of `window` seconds, one every `hop`. Make one with `Engine.stream`.

    Each window gets what `Engine.predict` gives for that `start` and `stop`, however the signals were cut into chunks.
    The exception is a converter that uses what comes later in a file, as those of turns and words do.
    Times are seconds on any clock that the inputs share. Calls from several threads take turns.

    Args:
        model: What predicts.
        window: Seconds, at most an hour. By default, as in training.
        hop: The seconds between two windows' starts. By default, the window.
        patience: Seconds for which a window waits for the slowest input, once another has passed its end. The blob
            tracker needs 2.
        jitter: Sound stamped within this many seconds of the last chunk's end follows on from it. Use 0 for exact
            times.
        start: When the first window begins. By default, with the earliest input.
        offsets: By input, the time on the stream's clock at which its own clock reads zero.
        segments: For lanes trained with segments: "all" if everything is the subject, or the subject's spans.
        speakers: By input, the subject's name in its words or turns, where that is not "subject".
        persons: By input, whom to follow in its video: a number, or a point `(x, y)` in fractions of the picture.
        id: Goes into each prediction, and picks the rows of a table that has ids.
        baseline: For lanes trained with one: other recordings of the person, as `predict` takes them.
        runtime: The engine's device and built components.

    Attributes:
        late: By input, how many chunks came too late to be used.
    """

    def __init__(
        self,
        model: Model,
        window: float | None = None,
        hop: float | None = None,
        *,
        patience: float = PATIENCE,
        jitter: float = JITTER,
        start: float | None = None,
        offsets: Mapping[str, float] | None = None,
        segments: str | Turns | Iterable[tuple[float, float]] | None = None,
        speakers: Mapping[str, str] | None = None,
        persons: Mapping[str, Any] | None = None,
        id: str | None = None,
        baseline: Any = None,
        runtime: Runtime | None = None,
    ) -> None:
        study = model.study
        self.window, self.hop = window_and_hop(model, window, hop)
        self.patience = checked_seconds("patience", patience, 0, LONGEST)
        self.late: Counter[str] = Counter()
        self._study, self._model = study, model
        self._jitter = checked_seconds("jitter", jitter, 0, 1)
        given: dict[str, Any] = {"id": id, "start": None if start is None else _time("start", start)}
        given |= {f"{self._known(name)}.offset": _time("An offset", time) for name, time in (offsets or {}).items()}
        given |= {f"{self._known(name)}.speaker": speaker for name, speaker in (speakers or {}).items()}
        given |= {f"{self._known(name)}.person": person for name, person in (persons or {}).items()}
        self._recording = Recording.given(given, study.columns)
        self._check_persons()
        self._runtime = runtime or Runtime()
        with self._runtime.active():
            norm = model.baselines(measure_here(study.lanes, given_baseline(baseline, study.columns)))
        self._segments = segments_for(study.lanes, complete=False)
        self._windows = Windows(model, self.window, self.hop, self._recording, norm, self._segments)
        self._feeds: dict[tuple[str, type], Feed] = {}
        self._routes: dict[Spec, tuple[Feed, Route]] = {}
        self._unwanted: set[str] = set()
        # The start of the latest chunk, and the furthest that any has reached.
        self._now = self._front = -math.inf
        self._began = math.inf
        self._due: list[Prediction] = []
        self._lock = threading.Lock()
        self._finished = False
        if segments is not None:
            spans = segments if isinstance(segments, str | Turns) else list(segments)
            for column in study.columns.segments:
                self._add_spans(column, spans)

    def push(self, name: str, signal: Any, time: float | None = None, *, rate: float | None = None) -> list[Prediction]:
        """Take the next chunk of the input `name`, and return the predictions for the windows that are now complete.

        Push long chunks of several inputs in the order of their starts. Of a chunk that overlaps the one before, only
        the new part is used. The caller may reuse its arrays.

        Args:
            name: An input of the model, or a column of segments.
            signal: A signal, samples of sound, one RGB frame of shape (height, width, 3), a dict as a table's row, or
                text. One without a clock holds until it is replaced. None says that the input gives nothing for now,
                so that no window waits for it. For a column of segments, "all" or further pairs of seconds.
            time: The seconds at which a chunk without times of its own begins. By default, sound follows on.
            rate: The rate of bare samples, in Hz. Their channels are averaged.

        Raises:
            InputError: The chunk is malformed, or its clock jumps. The stream stays as it was. If an extractor or
                classifier fails, its error is raised, that window is left out, and the stream can go on too.
        """
        with self._lock, self._runtime.active(refresh=False):
            self._check_open()
            time = None if time is None else _time("time", time)
            if name in self._study.columns.unused:
                return []
            if self._known(name) in self._study.columns.segments:
                self._add_spans(name, signal)
            elif signal is None:
                self._unwanted.add(name)
                for (column, _), feed in self._feeds.items():
                    if column == name:
                        feed.rest()
            else:
                try:
                    self._take(name, as_signal(signal, time, rate, self._follows(name)), time)
                except InputError as error:
                    raise InputError(f"{name}: {error}") from None
            return self._complete()

    def advance(self, time: float) -> list[Prediction]:
        """Say what `time` it is, in seconds, while no input gives anything. Return the windows that stop waiting."""
        with self._lock, self._runtime.active(refresh=False):
            self._check_open()
            self._pass(_time("time", time), time)
            return self._complete()

    def finish(self) -> list[Prediction]:
        """End the stream, and return the predictions that were still waiting."""
        with self._lock, self._runtime.active(refresh=False):
            if self._finished:
                return []
            for feed in self._feeds.values():
                feed.stages.finish()
            ends = [feed.end + feed.offset for feed in self._feeds.values()]
            found = self._collect(self._windows.rest(max([self._front, *ends])))
            self._release()
            return found

    def run(self, chunks: Iterable[tuple[Any, ...]]) -> Iterator[Prediction]:
        """Push `chunks`, each `(name, signal)` or `(name, signal, time)`, then finish. Yields each prediction."""
        with self:
            for chunk in chunks:
                if not (isinstance(chunk, tuple | list) and len(chunk) in (2, 3)):
                    raise InputError("A chunk is (name, signal) or (name, signal, time). Samples are (samples, rate).")
                yield from self.push(*chunk)
            yield from self.finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        """Let go of all that is held. Windows that still wait are not predicted: `finish` does that."""
        with self._lock:
            self._release()

    def _release(self) -> None:
        self._finished = True
        for held in (self._feeds, self._routes, self._windows.taps, self._windows.turns, self._windows.subjects):
            held.clear()

    def _check_open(self) -> None:
        if self._finished:
            raise InputError("This stream has finished. Make another with Engine.stream.")

    def _known(self, name: str) -> str:
        known = self._study.columns.files
        if name not in known:
            for lane in self._study.lanes:
                if lane.name == name:
                    inputs = listing(sorted({extractor.input for extractor in lane.extractors}))
                    raise InputError(f"'{name}' is a lane. Name the input that it reads: {inputs}.")
            raise InputError(f"The model has no input '{name}'. {choices(str(name), known)}")
        return name

    def _check_persons(self) -> None:
        """Refuse now, and not at the first frame, a person whom a converter of video refuses."""
        for extractor in self._study.columns.extractors:
            if person := self._recording.person(extractor.input):
                for route in _routes([extractor], Video([], [])).values():
                    following(route, person)

    def _follows(self, name: str) -> float:
        """Where samples without a time begin, on their input's clock."""
        feed = self._feeds.get((name, Waveform))
        if feed and not feed.resting:
            return feed.reached
        known = self._front if math.isfinite(self._front) else self._recording.times.get("start")
        return 0.0 if known is None else known - self._recording.offset(name)

    def _add_spans(self, column: str, given: Any) -> None:
        if isinstance(given, str) and given != WHOLE:
            raise InputError(f"{column} must be '{WHOLE}', or pairs of start and stop seconds.")
        before = self._windows.spans.get(column)
        spans = spans_of(self._recording.model_copy(update={"inputs": {column: given}}), column, self._segments)
        if isinstance(before, tuple) and given is not None and spans is not None:
            past = self._windows.start if self._windows.number else -math.inf
            kept = [span for span in before if span[1] > past] or before[-1:]
            spans = merged([*kept, *(spans if isinstance(spans, tuple) else ())])
        self._windows.spans[column] = spans

    def _take(self, name: str, signal: Any, time: float | None) -> None:
        new = (name, type(signal)) not in self._feeds
        routes = self._routes_for(name, signal) if new else {}
        turns = self._routes_to_turns(routes, signal)
        if can_select(signal):
            try:
                signal = signal.select(self._recording.id)
            except NoSignal:
                return
        timed = extent(signal) is not None
        if timed and is_empty(signal):
            return
        feed = self._feed(name, signal) if new else self._feeds[name, type(signal)]
        offset = feed.offset
        if timed:
            signal = counted_from(feed.zero, signal)
        time = None if time is None else time - feed.zero
        if timed or time is not None:
            begins, reached = reach(signal) if timed else (time or 0.0,) * 2
            self._check_clock(
                _time("A time", begins + offset), feed.reached + offset - _time("A time", reached + offset)
            )
        if timed:
            feed.check(signal)
        self._feeds[name, type(signal)] = feed
        self._bind(feed, signal, routes, turns)
        if not timed:
            feed.stages.give(deepcopy(signal), -math.inf if time is None else time)
        elif not feed.push(signal) or (self._windows.number and reached + offset < self._windows.start - self.hop):
            self.late[name] += 1
            return
        if timed or time is not None:
            self._pass(begins + offset, (feed.reached if timed else begins) + offset)

    def _feed(self, name: str, signal: Any) -> Feed:
        offset = self._recording.offset(name)
        zero = zero_of(signal, min(self._began - offset, reach(signal)[0])) if extent(signal) else 0.0
        return Feed(self._jitter, offset, zero)

    def _routes_for(self, name: str, signal: Any) -> dict[Spec, Route]:
        """For the input's extractors that such a signal can serve."""
        readers = [each for lane in self._study.lanes for each in lane.extractors if each.input == name]
        routes = _routes(readers, signal)
        if not routes:
            for extractor in readers:
                extractor.router.require_converters()
            kinds = [Video] * bool(_routes(readers, Video([], []))) + [each.spec.cls.reads for each in readers]
            raise InputError(f"this {type(signal).__name__} is of no use here. {advice(kinds)}")
        is_kept = any(not live_steps(route, signal, untimed=False) for route in routes.values())
        if extent(signal) and not can_join(signal) and is_kept:
            raise InputError(f"a {type(signal).__name__} has no `join`, so it cannot come in chunks.")
        return routes

    def _routes_to_turns(self, routes: dict[Spec, Route], signal: Any) -> dict[Spec, Route]:
        """For those of the routes' extractors that must find the subject's segments in this signal."""
        lanes = [lane for lane in self._study.lanes if self._windows.finds_turns(lane)]
        extractors = [extractor for lane in lanes for extractor in lane.extractors if extractor.spec in routes]
        return {extractor.spec: extractor.router.route_to_turns(signal) for extractor in extractors}

    def _bind(self, feed: Feed, signal: Any, routes: dict[Spec, Route], turns: dict[Spec, Route]) -> None:
        """An extractor takes the signal that needs the fewest converters, such as poses rather than video."""
        extractors = {extractor.spec: extractor for lane in self._study.lanes for extractor in lane.extractors}

        def tap(route: Route, untimed: bool) -> Tap:
            count = live_steps(route, signal, untimed)
            return Tap(feed.stages.tap(route[:count]), feed.offset, route[count:])

        for spec, route in routes.items():
            extractor = extractors[spec]
            objection = extractor.router.objection((*route, *turns.get(spec, ())))
            try:
                route = on_person(route, extractor, self._recording)
            except NoSignal as error:
                objection = objection or str(error)
            if objection:
                self._windows.absent[spec] = Absent(objection)
            elif spec not in self._routes or len(route) < len(self._routes[spec][1]):
                self._routes[spec] = feed, route
                own = self._windows.taps[spec] = tap(route, bool(extractor.form and extractor.form.untimed))
                self._windows.subjects.pop(spec, None)
                if to_subject := route_to_subject(route[: len(route) - len(own.route)]):
                    self._windows.subjects[spec] = Tap(feed.stages.tap(to_subject), feed.offset), to_subject
                if spec in turns:
                    self._windows.turns[spec] = tap(turns[spec], untimed=False)
        for each in self._feeds.values() if routes else ():
            each.stages.keep_only([kept.buffer for kept in self._windows.all_taps])

    def _check_clock(self, begins: float, behind: float) -> None:
        """Refuse a stray timestamp, which would otherwise make everything after it late."""
        known = self._front if math.isfinite(self._front) else self._recording.times.get("start", begins)
        if not min(known, self._windows.start) - LONGEST <= begins <= known + LONGEST:
            raise InputError(
                f"the chunk begins at {begins:.3f} s, and the stream is at {known:.3f} s. Put all inputs on one clock, "
                "or give offsets. If that much time has passed, call advance first."
            )
        if behind > self.window + self.patience:
            raise InputError(f"its clock went back by {behind:.3f} s. Use one that cannot, or start another stream.")

    def _pass(self, now: float, front: float) -> None:
        self._now, self._front = max(self._now, now), max(self._front, front)
        self._began = min(self._began, now)
        if not self._windows.number and "start" not in self._recording.times:
            self._windows.origin = min(self._windows.origin, now)

    def _awaited(self) -> Iterator[float]:
        """How far each signal has come that a window should wait for."""
        for lane in self._study.lanes:
            if lane.config.segments and isinstance(self._windows.spans.get(lane.config.segments), Absent):
                continue
            clocked = lane.name in self._model.lengths or not self._model.lengths
            for extractor in lane.extractors:
                if tap := self._windows.taps.get(extractor.spec):
                    if not self._routes[extractor.spec][0].resting:
                        yield tap.buffer.reached + tap.offset
                        if self._windows.finds_turns(lane):
                            yield self._windows.turns[extractor.spec].buffer.reached + tap.offset
                elif clocked and extractor.input not in self._unwanted and extractor.spec not in self._windows.absent:
                    yield -math.inf

    def _complete(self) -> list[Prediction]:
        horizon = max(min([self._front, *self._awaited()]), self._now - self.patience)
        found = self._collect(self._windows.until(horizon))
        if math.isfinite(self._windows.origin):
            self._windows.forget(self._windows.start)
        return found

    def _collect(self, predictions: Iterable[Prediction]) -> list[Prediction]:
        """Should a window fail, those before it are returned by the next call."""
        for prediction in predictions:
            self._due.append(prediction)
        due, self._due = self._due, []
        return due


def _routes(extractors: Iterable[LaneExtractor], signal: Any) -> dict[Spec, Route]:
    """For each of them that converters alone can serve with such a signal."""
    routes = {}
    for extractor in extractors:
        with suppress(InputError):
            route = extractor.route(signal)
            if all(step.abilities.reads for step in route):
                routes[extractor.spec] = route
    return routes


def _time(name: str, value: Any) -> float:
    return checked_seconds(name, value, -LATEST, LATEST)
