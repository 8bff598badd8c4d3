"""What each lane found in one video: marks to draw on its frames, and a timeline."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from cuefuse.errors import InputError, NoSignal, listing
from cuefuse.extraction.measurement import Absent
from cuefuse.extraction.plan import Use, plan
from cuefuse.extraction.routes import Route, advance
from cuefuse.extraction.task import SourceTask
from cuefuse.learning.dataset import LaneData
from cuefuse.model import Model
from cuefuse.signals import Video
from cuefuse.study.lanes import Lane
from cuefuse.study.recording import Recording
from cuefuse.study.study import Study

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
        """Shows the lanes that read the recording's video. Each conversion is made once."""
        uses = plan(study.lanes, [recording], keep_frames=True)
        filmed = [use for (row,) in uses.values() for use in row if _filmed(use)]
        if not filmed:
            names = listing(study.columns.inputs)
            raise InputError(f"No lane reads a video among these inputs. Give one as NAME=FILE; the names: {names}.")
        if any(use.source != filmed[0].source for use in filmed):
            raise InputError(f"Give one video at a time, not {listing({use.extractor.input: 0 for use in filmed})}.")
        signals, request = _Signals(), filmed[0].request
        assert request
        try:
            whole = signals.at(filmed[0].source, () if isinstance(filmed[0].source, Video) else request.route[:1])
        except NoSignal as error:
            raise InputError(f"{filmed[0].source}: {error} Give a file with moving pictures.") from None
        if not len(video := whole.cut(request.selection.start, request.selection.stop)):
            raise InputError("The video has no frames to show. Check start and stop.")
        painters: dict[int, Painter] = {}
        captions = []
        for lane in study.lanes:
            (row,) = uses[lane.name]
            if not any(map(_filmed, row)):
                continue
            try:
                for use in row:
                    signal = _measure(use, signals)
                    if _filmed(use) and (painter := _painter(lane, signal)):
                        painters[id(signal)] = painter
                caption = _caption(lane, row, model)
            except NoSignal as error:
                caption = Caption(str(error))
            captions.append(replace(caption, text=f"{lane.name}: {caption.text}"))
        return cls(video, list(painters.values()), captions)


class _Signals:
    def __init__(self) -> None:
        self._found: dict[str, Any] = {}

    def at(self, source: Any, route: Route) -> Any:
        """The signal at the end of a route."""
        if not route:
            return source
        key = repr([source if isinstance(source, Path) else id(source), *(step.choice() for step in route)])
        if key not in self._found:
            try:
                self._found[key] = advance(route[-1], self.at(source, route[:-1]))
            except NoSignal as error:
                self._found[key] = error
        if isinstance(self._found[key], NoSignal):
            raise self._found[key]
        return self._found[key]


def _filmed(use: Use) -> bool:
    steps = use.request.route[:1] if use.request else ()
    return bool(use.request) and (isinstance(use.source, Video) or any(step.cls.gives is Video for step in steps))


def _measure(use: Use, signals: _Signals) -> Any:
    """Fills in the use's result, and returns the signal that it was taken from."""
    assert use.request
    signal = signals.at(use.source, use.request.route)
    (use.result,) = SourceTask(signal, [replace(use.request, route=())], None)()
    return signal


def _painter(lane: Lane, signal: Any) -> Painter | None:
    if hasattr(signal, "draw"):
        return signal.draw
    for spec in (*(extractor.spec for extractor in lane.extractors), lane.classifier):
        if isinstance(signal, getattr(spec.cls, "draws", ())):
            return partial(spec.build().draw, signal)
    return None


def _caption(lane: Lane, row: list[Use], model: Model | None) -> Caption:
    for use in row:
        if isinstance(use.result, Absent):
            raise NoSignal(use.result.reason)
    details: list[Any] = []
    if model:
        source = "states by the trained model" + " (synthetic data)" * bool(model.figures.get("synthetic"))
        data = LaneData.assemble(lane, [row], model.layouts[lane.name])
        details = model.classifiers[lane.name].details(data).get(0, [])
    elif hasattr(lane.classifier.cls, "untrained_details"):
        source = "no model, so states are relative to this recording alone"
        with lane.classifier.blamed("failed on this recording"):
            windows = LaneData.assemble(lane, [row], items=True).features(0)
            details = lane.classifier.build(0).untrained_details(windows)
    timed = [window for window in details if isinstance(window, dict) and "timeline" in window]
    if not (spans := [span for window in timed for span in window["timeline"]]):
        return Caption("measured")
    states = dict.fromkeys([*timed[0].get("states", ()), *(span["state"] for span in spans)])
    return Caption(source, tuple(states), spans)
