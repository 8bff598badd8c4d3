"""What each lane found in one recording: marks to draw on its frames, and a timeline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from cuefuse._extraction.cache import Cache
from cuefuse._extraction.content import content, source_identity
from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.lane_data import LaneData
from cuefuse._extraction.measurement import Absent
from cuefuse._extraction.plan import cached_result, keyed, plan
from cuefuse._extraction.signals import Signals
from cuefuse._extraction.sketching import SketchedSignals
from cuefuse._extraction.task import SourceTask
from cuefuse._extraction.transcribing import hears
from cuefuse._model.model import Model
from cuefuse._preview import seen, stage
from cuefuse._preview.seen import drawers, is_filmed
from cuefuse._preview.talk import LaneJob, Talk, is_cut, words_route
from cuefuse._registry.abilities import can_draw
from cuefuse._registry.spec import Spec
from cuefuse._study.lanes import Lane
from cuefuse._study.recording import Recording
from cuefuse._study.routes import Router
from cuefuse._study.study import Study
from cuefuse.errors import InputError, NoSignal, UnreadableFile, listing
from cuefuse.signals import Skeleton, Subject, Video
from cuefuse.signals.timed import extent

# Draws on an RGB frame in place, given the frame, its time in seconds, and its size relative to the original.
# It may return an RGB strip, to go under the frame.
Painter = Callable[[np.ndarray, float, float], np.ndarray | None]

# Frames a second where only a cursor and the words move, and frames in all: two for each second of an hour.
TALK_RATE, MAX_TALK_FRAMES = 10, 7200


@dataclass(frozen=True)
class Caption:
    """What is said of one lane. `timeline` has spans with `start` and `stop` in seconds, and a `state` of `states`."""

    text: str
    states: tuple[str, ...] = ()
    timeline: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Scene:
    """The frames to show, what to draw on each, and what to say below them.

    Attributes:
        talk: The turns and the words, where a lane has segments or makes words of the sound.
        pictured: Whether the frames show anything. If not, they only give the times.
        subjects: The people among whom the lanes' subject was chosen.
    """

    video: Video
    painters: list[Painter]
    captions: list[Caption]
    talk: Talk | None = None
    pictured: bool = True
    subjects: Sequence[Subject] = ()

    @classmethod
    def of(cls, study: Study, model: Model | None, recording: Recording, cache: Cache | None) -> Self:
        """Measure a recording with the lanes that read its video, making each conversion once.

        Without a video, the first input that can be drawn is shown on an empty stage. With a `model`, timelines show
        the states that it learnt. All that is made is shared with a study's runs through the `cache`.
        """
        planned = plan(study.lanes, [recording], keep_frames=True)
        lanes = [(lane, planned[lane.name][0]) for lane in study.lanes]
        shown = _job_to_show(lanes, study)
        alongside = [(lane, job) for lane, jobs in lanes for job in jobs if job.request and job.source == shown.source]
        spoken = _spoken(lanes, alongside)
        lanes = [(lane, jobs) for lane, jobs in lanes if any(lane is other for other, _ in (*alongside, *spoken))]
        signals = _signals([job for _, jobs in lanes for job in jobs], cache)
        talk = _talk(spoken, shown, signals) if spoken else None
        staged = not is_filmed(shown)
        is_drawn = not staged or any(_stageable(lane, job) for lane, job in alongside)
        video = _backdrop(shown, signals) if is_drawn else _footage(shown, signals, study)
        pictured = video is not None
        if video is None:
            video = _stage_for(talk)
        painters: dict[tuple[int, object], Painter] = {}
        captions = []
        for lane, jobs in lanes:
            try:
                for job in jobs:
                    _measure(job, signals[source_identity(job.source)], cache)
                    if job.request and job.source == shown.source and (staged or is_filmed(job)):
                        painters |= _painters(lane, job, signals[source_identity(job.source)], staged, cache)
                caption = _caption(lane, jobs, model)
            except NoSignal as error:
                caption = Caption(str(error))
            captions.append(replace(caption, text=f"{lane.name}: {caption.text}"))
        requests = [job.request for _, job in alongside if job.request]
        subjects = [] if staged else seen.subjects(requests, signals[source_identity(shown.source)], cache)
        painters |= {(id(subject), None): subject.draw for subject in subjects}
        captions += [caption for subject in subjects for caption in _people(subject, shown.extractor.input)]
        return cls(video, list(painters.values()), captions, talk, pictured, subjects)

    def still_time(self) -> float:
        """The seconds of the frame nearest to the middle among those that show the subject, and most others."""
        times = self.video.times
        people = np.zeros(len(times))
        for subject in self.subjects:
            in_view = np.isfinite(subject.people[..., 0]).sum(axis=1)
            people += np.interp(times, subject.times, in_view * np.isfinite(subject.heads[:, 0]))
        fullest = np.flatnonzero(people == people.max())
        return float(times[fullest[np.abs(fullest - len(times) // 2).argmin()]])


def shows(lanes: Sequence[tuple[Lane, list[ExtractionJob]]]) -> bool:
    """Whether a recording with these jobs has anything to draw, and no more than one video."""
    if len({source_identity(job.source) for _, jobs in lanes for job in jobs if is_filmed(job)}) > 1:
        return False
    return any(is_filmed(job) or _stageable(lane, job) or _has_talk(job) for lane, jobs in lanes for job in jobs)


def _has_talk(job: ExtractionJob) -> bool:
    return bool(words_route(job)) or is_cut(job)


def _job_to_show(lanes: list[tuple[Lane, list[ExtractionJob]]], study: Study) -> ExtractionJob:
    filmed = [job for _, jobs in lanes for job in jobs if is_filmed(job)]
    if any(job.source != filmed[0].source for job in filmed):
        names = dict.fromkeys(job.extractor.input for job in filmed)
        raise InputError(f"Give one video at a time, not {listing(names)}.")
    drawable = filmed or [job for lane, jobs in lanes for job in jobs if _stageable(lane, job)]
    drawable = drawable or [job for _, jobs in lanes for job in jobs if _has_talk(job)]
    if not drawable:
        raise InputError(
            "No lane reads a video, or anything else that can be drawn, among these inputs. "
            f"Give a recording's id, or NAME=FILE; the names: {listing(study.columns.inputs)}."
        )
    return drawable[0]


def _spoken(lanes: list[tuple[Lane, list[ExtractionJob]]], alongside: list[LaneJob]) -> list[LaneJob]:
    """The jobs on the one source whose talk is shown: one of which words are made, and the shown one if possible."""
    every = [(lane, job) for lane, jobs in lanes for job in jobs]
    shown_first = [job for _, job in (*alongside, *every)]
    heard = next(filter(words_route, shown_first), None) or next(filter(is_cut, shown_first), None)
    if heard is None:
        return []
    return [
        (lane, job)
        for lane, job in every
        if job.request and source_identity(job.source) == source_identity(heard.source)
    ]


def _talk(spoken: list[LaneJob], shown: ExtractionJob, signals: dict[Any, Signals]) -> Talk | None:
    """The turns and words of the `spoken` jobs, on the clock of the source that is shown."""
    heard = spoken[0][1]
    talk = Talk.of(spoken, signals[source_identity(heard.source)])
    if talk is None or heard.source == shown.source:
        return talk
    offset = shown.recording.offset
    return talk.shifted(offset(heard.extractor.input) - offset(shown.extractor.input))


def _stage_for(talk: Talk | None) -> Video:
    """Empty frames, which only give the times at which the talk is shown."""
    assert talk
    if talk.start == talk.stop:
        raise InputError("The recording has no sound to show. Check the file, and start and stop.")
    return stage.empty(talk.start, talk.stop, min(TALK_RATE, MAX_TALK_FRAMES / (talk.stop - talk.start)))


def _footage(job: ExtractionJob, signals: dict[Any, Signals], study: Study) -> Video | None:
    """The pictures of a file that is read for its sound, if it has any. They show who it is that speaks."""
    assert job.request
    if not (isinstance(job.source, Path) and hears(job.source, job.request.route)):
        return None
    try:
        video = signals[source_identity(job.source)].at(Router(study.registry, {}, study.base).route(job.source, Video))
    except (NoSignal, InputError, UnreadableFile):
        return None
    video = video.cut(job.request.selection.start, job.request.selection.stop)
    return video if len(video) > 1 else None


def _stageable(lane: Lane, job: ExtractionJob) -> bool:
    """Whether the job's input is given, and can be drawn without a video."""
    reads = job.extractor.spec.abilities.reads
    return bool(job.request) and (reads is Skeleton or bool(drawers(lane, reads)))


def _backdrop(job: ExtractionJob, signals: dict[Any, Signals]) -> Video:
    """The frames to draw on, for the span that is asked for."""
    assert job.request
    route, selection = job.request.route, job.request.selection
    if is_filmed(job):
        route = () if isinstance(job.source, Video) else route[:1]
    try:
        signal = signals[source_identity(job.source)].at(route).cut(selection.start, selection.stop)
    except NoSignal as error:
        remedy = " Give a file with moving pictures." if is_filmed(job) else ""
        raise InputError(f"{job.source}: {error}{remedy}") from None
    start, stop = extent(signal) or (0.0, 0.0)
    if start == stop and not len(signal.times):
        raise InputError("The recording has no frames to show. Check start and stop.")
    return signal if isinstance(signal, Video) else stage.empty(start, stop)


def _signals(jobs: list[ExtractionJob], cache: Cache | None) -> dict[Any, Signals]:
    """The signals of each source. The jobs get the places in the cache that they have in a study."""
    sources = {source_identity(job.source): job.source for job in jobs}
    # What is cached must be sketched, or a study that takes it from there could not search it for copies.
    signals = {name: SketchedSignals(source, cache) if cache else Signals(source) for name, source in sources.items()}
    contents = {name: content(source) for name, source in sources.items() if cache and source is not None}
    for job in jobs:
        if job.request and cache:
            fingerprint, complete = contents[source_identity(job.source)]
            job.content = fingerprint if complete else None
            job.request = replace(keyed(job, job.content, Spec.fingerprint), sketched=True)
        if job.request:
            job.request.announce(signals[source_identity(job.source)])
    return signals


def _measure(job: ExtractionJob, signals: Signals, cache: Cache | None) -> None:
    """Fill in the job's result, if its input is given."""
    if not job.request:
        return
    job.result = cached_result(job, cache, None, Spec.fingerprint)
    if job.result is None:
        (job.result,) = SourceTask(job.source, [job.request], cache, signals=signals)()
    if isinstance(job.result, Absent) and job.result.failed:
        signals.at(job.request.route)  # A damaged file has no preview, and this raises its error.


def _people(subject: Subject, column: str) -> list[Caption]:
    """Who is followed, and how to choose another, if several people are seen."""
    numbers = np.flatnonzero(np.isfinite(subject.people[..., 0]).any(axis=0)) + 1
    if len(numbers) < 2:
        return []
    followed = ", then ".join(map(str, dict.fromkeys(subject.person[subject.person > 0].tolist()))) or "nobody"
    guess = " (a guess)" if subject.guessed.any() else ""
    advice = f"To follow another, give that number as {column}.person."
    return [Caption(f"People: {listing(map(str, numbers))}. Followed: {followed}{guess}. {advice}")]


def _painters(
    lane: Lane, job: ExtractionJob, signals: Signals, staged: bool, cache: Cache | None
) -> dict[tuple[int, object], Painter]:
    """The drawing of a measured job's signal and that of its components, under keys that lanes share."""
    assert job.request
    if isinstance(job.result, Absent) and seen.found_nothing(job.request.route, signals, cache):
        return {}
    signal = signals.at(job.request.route)
    own = stage.figure(signal) if staged and isinstance(signal, Skeleton) else signal
    found: dict[object, Painter] = {None: own.draw} if can_draw(own) else {}
    found |= {spec.cls: partial(spec.build().draw, signal) for spec in drawers(lane, type(signal))}
    return {(id(signal), key): painter for key, painter in found.items()}


def _caption(lane: Lane, jobs: list[ExtractionJob], model: Model | None) -> Caption:
    for job in jobs:
        if isinstance(job.result, Absent):
            raise NoSignal(job.result.reason)
    details: list[Any] = []
    if model:
        source = "states by the trained model"
        if model.figures.get("synthetic"):
            source += " (synthetic data)"
        data = LaneData.assemble(lane, [jobs], model.layouts[lane.name])
        if data.absent:
            raise NoSignal(data.absent[0].reason)
        # What a lane with a baseline was trained on is differences, which a preview does not have.
        if not lane.baseline and (reasons := model.classifiers[lane.name].out_of_range(data, data.owner)):
            raise NoSignal(reasons[0])
        details = model.classifiers[lane.name].details(data).get(0, [])
    elif lane.classifier.abilities.untrained_details:
        source = "no model, so states are relative to this recording alone"
        with lane.classifier.blamed("failed on this recording"):
            windows = LaneData.assemble(lane, [jobs], items=True).features(0)
            details = lane.classifier.build(0).untrained_details(windows)
    timed = [window for window in details if isinstance(window, dict) and "timeline" in window]
    spans = [span for window in timed for span in window["timeline"]]
    if not spans:
        return Caption("measured")
    states = dict.fromkeys([*timed[0].get("states", ()), *(span["state"] for span in spans)])
    return Caption(source, tuple(states), spans)
