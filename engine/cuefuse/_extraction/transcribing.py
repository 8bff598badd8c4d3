"""Making the words and turns of a study's recordings, as its lanes would, on workers and through the cache."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from cuefuse._execution import Executor, Lost
from cuefuse._extraction.cache import Cache
from cuefuse._extraction.content import content, is_portable
from cuefuse._extraction.conversation import Cue, cues
from cuefuse._extraction.keys import RouteKeys
from cuefuse._extraction.measurement import Absent
from cuefuse._extraction.plan import by_source, prepare
from cuefuse._extraction.signals import Signals
from cuefuse._registry.spec import parameters
from cuefuse._study import routes
from cuefuse._study.config import AUTO
from cuefuse._study.lanes import Lane, LaneExtractor
from cuefuse._study.recording import Recording
from cuefuse._study.routes import Route, Router
from cuefuse._study.speakers import SUBJECT, SpeakerChoice
from cuefuse._study.study import Study
from cuefuse.errors import InputError, NoSignal, UnreadableFile
from cuefuse.signals import Text, Video, Waveform
from cuefuse.signals.timed import extent

OTHER = "other"


class Transcript(NamedTuple):
    """One recording's cues. Times are seconds on the clock of its file, of which it `covers` a start and a stop."""

    cues: list[Cue]
    covers: tuple[float, float] | None
    language: str | None


class Order(NamedTuple):
    """What is to be transcribed for one recording: the source in its `column`, by these routes."""

    recording: Recording
    column: str
    to_words: Route
    to_turns: Route

    @property
    def source(self) -> Any:
        """The file, or the signal in memory."""
        return self.recording.inputs[self.column]

    @property
    def span(self) -> tuple[float, float]:
        """The recording's start and stop on the clock of its source."""
        times, offset = self.recording.times, self.recording.offset(self.column)
        return times.get("start", -math.inf) - offset, times.get("stop", math.inf) - offset


def hears(source: Any, route: Route) -> bool:
    """Whether a route from this source passes through sound."""
    return isinstance(source, Waveform) or any(issubclass(step.cls.gives, Waveform) for step in route)


class Orders:
    """Finds each recording's sound, and the routes by which the study's lanes would make words and turns of it.

    Args:
        options: Reader options for the words, in place of the lanes' own.
    """

    def __init__(self, study: Study, options: Mapping[str, Any]) -> None:
        self._study, self._options = study, options
        readers = [(lane, extractor) for lane in study.lanes for extractor in lane.extractors]
        self._readers = sorted(readers, key=lambda pair: _relevance(*pair))
        self._routers: dict[str, Router] = {}
        self._router(options).check_options([Text])

    def of(self, recording: Recording) -> Order | None:
        """The order for a recording, or None if none of its inputs is a kind of file that has sound."""
        heard = list(self._heard(recording))
        if not heard:
            return None
        _, extractor, options = heard[0]
        source = recording.inputs[extractor.input]
        automatic = (own for lane, each, own in heard if lane.config.segments == AUTO and each.input == extractor.input)
        to_words = self._router({**options, **self._options}).route(source, Text)
        to_turns = self._router(next(automatic, options)).route_to_turns(source)
        return Order(recording, extractor.input, to_words, to_turns)

    def _heard(self, recording: Recording) -> Iterator[tuple[Lane, LaneExtractor, dict[str, Any]]]:
        """The extractors whose input can be read as sound, each with those of its reader options that bear on that."""
        for lane, extractor in self._readers:
            source = recording.inputs.get(extractor.input)
            if source is None:
                continue
            try:
                own = extractor.router.route(source, extractor.spec.cls.reads)
                to_sound = extractor.router.route(source, Waveform)
            except InputError:
                continue
            if not (hears(source, own) or any(step.cls.gives is Video for step in own)):
                continue
            options = lane.config.reader if extractor.input == lane.config.input else {}
            options = options if extractor.reader is None else extractor.reader
            if not _wants_words(extractor):
                # The `model` of a lane of poses, say, is no recogniser.
                steps = extractor.router.route_to_turns(source) if lane.config.segments == AUTO else to_sound
                known = {"name", *(name for step in steps for name in parameters(step.cls))}
                options = {name: value for name, value in options.items() if name in known}
            yield lane, extractor, options

    def _router(self, options: Mapping[str, Any]) -> Router:
        key = repr(options)
        if key not in self._routers:
            self._routers[key] = Router(self._study.registry, options, self._study.base)
        return self._routers[key]


def _wants_words(extractor: LaneExtractor) -> bool:
    return issubclass(extractor.spec.cls.reads, Text)


def _relevance(lane: Lane, extractor: LaneExtractor) -> tuple[bool, ...]:
    """Lowest for the extractor whose sound is the likeliest to be meant."""
    return not _wants_words(extractor), lane.config.segments != AUTO, extractor.spec.cls.reads is not Waveform


def transcribe(orders: Sequence[Order], executor: Executor, cache: Cache | None) -> list[Transcript | Absent]:
    """Each order's transcript, or why it has none. A source is read and converted once, however many rows use it."""
    groups = by_source([order.source for order in orders])
    if cache:
        cache.tidy()
        cache.create()
    prepare(routes.all_steps(step for order in orders for step in (*order.to_words, *order.to_turns)), executor)
    tasks = [_Task([orders[number] for number in group], cache) for group in groups]
    found: dict[int, Transcript | Absent] = {}
    for group, results in zip(groups, executor.run("Transcribing", tasks), strict=True):
        for place, number in enumerate(group):
            lost = isinstance(results, Lost)
            found[number] = Absent(f"it was given up: {results.reason}", True) if lost else results[place]
    return [found[number] for number in range(len(orders))]


def cached_signals(source: Any, cache: Cache | None, kept: Sequence[Route]) -> Signals:
    """The signals of a source. What the routes in `kept` make of it has the same place in the cache as for a lane."""
    signals = Signals(source, cache)
    if cache and kept:
        fingerprint, complete = content(source)
        keys = RouteKeys(fingerprint if complete else None)
        for route in {routes.route_identity(route): route for route in kept}.values():
            keys.note(route)
        signals.side_keys = keys.noted
    return signals


def made_or_none(signals: Signals, route: Route) -> Any:
    """The signal at the end of a route, or None where its last step finds nothing, as in silence."""
    try:
        return signals.at(route)
    except NoSignal:
        signals.at(route[:-1])
        return None


@dataclass(frozen=True)
class _Task:
    """The orders on one source. Called, it gives the result of each."""

    orders: list[Order]
    cache: Cache | None

    @property
    def heavy(self) -> bool:
        return isinstance(self.orders[0].source, Path)

    @property
    def portable(self) -> bool:
        return is_portable(self.orders[0].source)

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.orders[0].source, self.cache and self.cache.folder) if isinstance(path, Path)]

    def __call__(self) -> list[Transcript | Absent]:
        needed = [route for order in self.orders for route in (order.to_words, order.to_turns)]
        signals = cached_signals(self.orders[0].source, self.cache, needed)
        results: list[Transcript | Absent] = []
        for order in self.orders:
            try:
                results.append(_transcript(order, signals))
            except (NoSignal, UnreadableFile) as error:
                results.append(Absent.of(error))
            except InputError as error:
                raise InputError(f"{order.recording}: {error}") from None
        return results


def _transcript(order: Order, signals: Signals) -> Transcript:
    text = made_or_none(signals, order.to_words)
    if text is not None and text.starts is None:
        raise InputError(f"The converter '{order.to_words[-1].name}' gives words without times, which cues need.")
    turns = None if text is not None and text.speakers else made_or_none(signals, order.to_turns)
    speakers = (turns.speakers if turns else text and text.speakers) or ()
    subject = subject_names(order.recording.speaker(order.column), speakers)
    found = cues(text, turns, *order.span, subject)
    if subject or not speakers:
        found = _with_subject(found, subject, set(speakers))
    heard = text if text is not None else turns
    covers = None if heard is None else extent(heard.cut(*order.span))
    return Transcript(found, covers, text and text.language)


def subject_names(choice: SpeakerChoice, speakers: Sequence[str]) -> set[str]:
    """The subject among the speakers, or nobody where that is left for the user to say."""
    try:
        return choice.among(speakers)
    except NoSignal:
        return set()
    except InputError:
        if choice.name:
            raise
        return set()


def _with_subject(found: list[Cue], subject: set[str], speakers: set[str]) -> list[Cue]:
    """The cues with names by which a later reading picks the same subject without being told."""
    if not any(cue.words and cue.speaker in subject for cue in found):
        # Under any other name, the only speaker would be taken for the subject.
        return [cue._replace(speaker=SUBJECT if cue.speaker in subject else OTHER) for cue in found]
    # A wrong guess gets a new name, so that an `<input>.speaker` left in the manifest cannot pick that person.
    unused = next(name for number in count(2) if (name := f"{OTHER}{number}") not in speakers)
    names = {SUBJECT: unused} | dict.fromkeys(subject, SUBJECT)
    return [cue._replace(speaker=names.get(cue.speaker, cue.speaker)) for cue in found]
