"""What each lane found in one recording: marks to draw on its frames, and a timeline."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from cuefuse._extraction.content import identity
from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.lane_data import LaneData
from cuefuse._extraction.measurement import Absent
from cuefuse._extraction.plan import plan
from cuefuse._extraction.signals import Signals
from cuefuse._extraction.task import SourceTask
from cuefuse._model.model import Model
from cuefuse._preview import stage
from cuefuse._registry.abilities import can_draw
from cuefuse._study.lanes import Lane
from cuefuse._study.recording import Recording
from cuefuse._study.study import Study
from cuefuse.errors import InputError, NoSignal, listing
from cuefuse.signals import Skeleton, Video
from cuefuse.signals.timed import extent

Painter = Callable[[np.ndarray, float, float], None]


@dataclass(frozen=True)
class Caption:
    """What is said of one lane. `timeline` has spans of `start`, `stop` and one of `states`."""

    text: str
    states: tuple[str, ...] = ()
    timeline: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Scene:
    video: Video
    painters: list[Painter]
    captions: list[Caption]

    @classmethod
    def of(cls, study: Study, model: Model | None, recording: Recording) -> Self:
        """Shows the lanes that read the recording's video. Without one, it shows the first input that can be
        drawn, on an empty stage. Each conversion is made once."""
        jobs = plan(study.lanes, [recording], keep_frames=True)
        rows = [(lane, jobs[lane.name][0]) for lane in study.lanes]
        signals = {identity(job.source): Signals(job.source) for _, row in rows for job in row}
        filmed = [job for _, row in rows for job in row if _filmed(job)]
        shown = filmed or [job for lane, row in rows for job in row if _stageable(lane, job)]
        if not shown:
            raise InputError(
                "No lane reads a video, or anything else that can be drawn, among these inputs. "
                f"Give a recording's id, or NAME=FILE; the names: {listing(study.columns.inputs)}."
            )
        if any(job.source != filmed[0].source for job in filmed):
            raise InputError(f"Give one video at a time, not {listing({job.extractor.input: 0 for job in filmed})}.")
        video = _backdrop(shown[0], signals)
        painters: dict[tuple[int, object], Painter] = {}
        captions = []
        for lane, row in rows:
            own = [job for job in row if job.request and job.source == shown[0].source]
            if not own:
                continue
            try:
                for job in row:
                    signal = _measure(job, signals)
                    if any(job is each for each in own) and (_filmed(job) or not filmed):
                        painters |= _painters(lane, signal, staged=not filmed)
                caption = _caption(lane, row, model)
            except NoSignal as error:
                caption = Caption(str(error))
            captions.append(replace(caption, text=f"{lane.name}: {caption.text}"))
        return cls(video, list(painters.values()), captions)


def _filmed(job: ExtractionJob) -> bool:
    steps = job.request.route[:1] if job.request else ()
    return bool(job.request) and (isinstance(job.source, Video) or any(step.cls.gives is Video for step in steps))


def _stageable(lane: Lane, job: ExtractionJob) -> bool:
    reads = job.extractor.spec.cls.reads
    return bool(job.request) and (reads is Skeleton or bool(_drawers(lane, reads)))


def _backdrop(job: ExtractionJob, signals: dict[Any, Signals]) -> Video:
    """The frames to draw on, for the span that is asked for."""
    assert job.request
    route, selection = job.request.route, job.request.selection
    if _filmed(job):
        route = () if isinstance(job.source, Video) else route[:1]
    try:
        signal = signals[identity(job.source)].at(route).cut(selection.start, selection.stop)
    except NoSignal as error:
        raise InputError(f"{job.source}: {error}" + " Give a file with moving pictures." * _filmed(job)) from None
    start, stop = extent(signal) or (0.0, 0.0)
    if start == stop and not len(signal.times):
        raise InputError("The recording has no frames to show. Check start and stop.")
    return signal if isinstance(signal, Video) else stage.empty(start, stop)


def _measure(job: ExtractionJob, signals: dict[Any, Signals]) -> Any:
    """Fills in the use's result, and returns the signal that it was taken from, if its input is given."""
    if not job.request:
        return None
    signal = signals[identity(job.source)].at(job.request.route)
    (job.result,) = SourceTask(signal, [replace(job.request, route=())], None)()
    return signal


def _drawers(lane: Lane, kind: type) -> list[Any]:
    specs = (*(extractor.spec for extractor in lane.extractors), lane.classifier)
    return [spec for spec in specs if issubclass(kind, spec.abilities.draws or ())]


def _painters(lane: Lane, signal: Any, staged: bool) -> dict[tuple[int, object], Painter]:
    """The signal's own drawing and its components', under keys that lanes share."""
    own = stage.figure(signal) if staged and isinstance(signal, Skeleton) else signal
    found: dict[object, Painter] = {None: own.draw} if can_draw(own) else {}
    found |= {spec.cls: partial(spec.build().draw, signal) for spec in _drawers(lane, type(signal))}
    return {(id(signal), key): painter for key, painter in found.items()}


def _caption(lane: Lane, row: list[ExtractionJob], model: Model | None) -> Caption:
    for job in row:
        if isinstance(job.result, Absent):
            raise NoSignal(job.result.reason)
    details: list[Any] = []
    if model:
        source = "states by the trained model" + " (synthetic data)" * bool(model.figures.get("synthetic"))
        data = LaneData.assemble(lane, [row], model.layouts[lane.name])
        if data.absent:
            raise NoSignal(data.absent[0].reason)
        # What a lane with a baseline was trained on is differences, which a preview does not have.
        if not lane.baseline and (reasons := model.classifiers[lane.name].out_of_range(data, data.owner)):
            raise NoSignal(reasons[0])
        details = model.classifiers[lane.name].details(data).get(0, [])
    elif lane.classifier.abilities.untrained_details:
        source = "no model, so states are relative to this recording alone"
        with lane.classifier.blamed("failed on this recording"):
            windows = LaneData.assemble(lane, [row], items=True).features(0)
            details = lane.classifier.build(0).untrained_details(windows)
    timed = [window for window in details if isinstance(window, dict) and "timeline" in window]
    if not (spans := [span for window in timed for span in window["timeline"]]):
        return Caption("measured")
    states = dict.fromkeys([*timed[0].get("states", ()), *(span["state"] for span in spans)])
    return Caption(source, tuple(states), spans)
