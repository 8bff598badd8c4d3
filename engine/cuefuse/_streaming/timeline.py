"""A whole recording as a stream would see it. Each window asks its files for as much as it needs."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from cuefuse._execution import Progress
from cuefuse._extraction.content import source_identity
from cuefuse._extraction.cutting import Excerpt, file_length
from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.measurement import Absent
from cuefuse._extraction.plan import measure_here, plan, segments_for
from cuefuse._extraction.reading import chunks
from cuefuse._extraction.signals import Signals
from cuefuse._extraction.stages import Stages
from cuefuse._extraction.task import Request
from cuefuse._model.model import Model
from cuefuse._model.prediction import Prediction
from cuefuse._registry.abilities import can_cut, can_select
from cuefuse._streaming.buffer import Buffer, is_empty
from cuefuse._streaming.windows import Tap, WholeSource, Windows, window_and_hop
from cuefuse._study.baseline import with_baseline
from cuefuse._study.persons import route_to_subject
from cuefuse._study.recording import Recording, on_disk
from cuefuse._study.routes import Route, all_steps, route_identity
from cuefuse.errors import InputError, NoSignal, UnreadableFile
from cuefuse.signals.table import Table
from cuefuse.signals.timed import extent

if TYPE_CHECKING:
    from cuefuse._study.rows import Listing


class _Playback:
    """A source, read once and passed to its converters as far as windows have asked.

    Attributes:
        extent: When its signal begins and ends; None without a clock, or where it cannot be read.
        length: The second at which its file ends, where the signal tells.
        signals: Serve the lanes that need all of the source at once.
        since: Windows can still be had from this time on. It is infinite if the signal is one recording's own.
    """

    def __init__(self, source: Any, reader: Route, routes: list[Route], selection: Excerpt) -> None:
        self.stages = Stages(Buffer, reader, clocked=True)
        self.signals = Signals(source)
        self.extent: tuple[float, float] | None = None
        self.length: float | None = None
        self.since = -math.inf
        buffers = [self.stages.tap(route) for route in routes]
        self._converted = [buffer for buffer in buffers if buffer is not self.stages.own_sink]
        self._chunks: Iterator[Any] = iter(())
        try:
            signal = self.signals.at(reader)
            if can_select(signal):
                self.since = math.inf
                signal = selection.rows(signal)
            if isinstance(signal, Table):
                signal.require_times()
        except (NoSignal, UnreadableFile) as error:
            self.stages.fail(error)
            return
        self.extent = extent(signal) if extent(signal) and not is_empty(signal) else None
        self.length = file_length(signal)
        self.stages.whole = signal
        if self.stages.own_sink:
            self.stages.own_sink.add(signal)
        self._chunks = iter(chunks(signal))

    def play(self, start: float, stop: float) -> None:
        """Convert what the window from `start` to `stop` needs, and keep nothing from before it."""
        self.since = max(self.since, start)
        try:
            while any(buffer.reached < stop for buffer in self._converted):
                if (chunk := next(self._chunks, None)) is None:
                    self.stages.finish()
                    return
                self.stages.convert(chunk)
                for buffer in self._converted:
                    buffer.forget(start)
        except UnreadableFile as error:
            self.stages.finish()
            self.stages.fail(error)


def timeline(
    model: Model,
    inputs: "Listing",
    window: float | None = None,
    hop: float | None = None,
    progress: Progress | None = None,
) -> Iterator[Prediction]:
    """The windows of one recording, given as to `predict`, or of each row of a manifest in turn."""
    study = model.study
    lengths = window_and_hop(model, window, hop)
    if not isinstance(inputs, Mapping):
        listed = study.using(inputs).manifest(partial=True)
        recordings, baseline_rows = listed.recordings, listed.baseline_rows
    else:
        own, *baseline_rows = with_baseline(inputs, study.columns)
        recordings = [own]

    def predictions() -> Iterator[Any]:
        with on_disk(recordings) as stored:
            planned = plan(study.lanes, stored, keep_frames=False)
            yield None
            playing: dict[Any, _Playback] = {}
            peers = len(stored) > 1 and "subject" in study.columns.baselines
            lanes = [lane for lane in study.lanes if lane.baseline]
            baselines = model.baselines(measure_here(lanes, stored * peers + baseline_rows))
            segments = segments_for(study.lanes)
            for row, recording in enumerate(stored):
                windows = Windows(model, *lengths, recording, baselines, segments)
                sources = _connect(windows, [job for rows in planned.values() for job in rows[row]], playing)
                yield from _play(windows, recording, sources, progress)

    found = predictions()
    next(found)  # Wrong inputs are refused now, and not at the first window.
    return found


def _connect(
    windows: Windows, jobs: list[ExtractionJob], playing: dict[Any, _Playback]
) -> list[tuple[_Playback, float]]:
    """Each source with its offset. One that the last row was `playing` goes on, if this row lies further in."""
    sharers: dict[Any, list[tuple[ExtractionJob, Request]]] = {}
    for job in jobs:
        if job.request:
            key = source_identity(job.source), route_identity(job.reading), job.recording.offset(job.extractor.input)
            sharers.setdefault(key, []).append((job, job.request))
        elif isinstance(job.result, Absent):
            windows.absent[job.extractor.spec] = job.result
    before, sources = playing.copy(), []
    playing.clear()
    for (source, reader, offset), served in sharers.items():
        job = served[0][0]
        routes = [request.route for each, request in served if not _needs_whole(each)]
        routes += filter(None, [route_to_subject(route) for route in routes])
        assert job.request
        name = source, reader, frozenset(map(route_identity, routes))
        playback = before.pop(name, None)
        if playback is None or job.request.selection.start < playback.since:
            playback = _Playback(job.source, job.reading, routes, job.request.selection)
        if playback.extent and (problem := job.request.selection.overhang(playback.length)):
            raise InputError(f"{job.recording}, {job.extractor.input}: {problem}. Check start, stop and offsets.")
        playing[name] = playback
        sources.append((playback, offset))
        for each, request in served:
            if _needs_whole(each):
                request.announce(playback.signals)
                windows.wholes[each.extractor.spec] = WholeSource(playback.signals, each, offset)
            else:
                windows.taps[each.extractor.spec] = Tap(playback.stages.tap(request.route), offset)
                if to_subject := route_to_subject(request.route):
                    windows.subjects[each.extractor.spec] = Tap(playback.stages.tap(to_subject), offset), to_subject
    return sources


def _needs_whole(job: ExtractionJob) -> bool:
    """Whether a job is served from all of its source: to know all its speakers, or for a converter's sake."""
    assert job.request
    if job.request.selection.speaker or (job.extractor.form and job.extractor.form.untimed):
        return True
    steps = all_steps(job.request.route)
    converters = [step for step in steps if step.abilities.reads]
    readers = {route_identity((step,)) for step in steps if not step.abilities.reads}
    return len(readers) > 1 or any(step.abilities.converts_whole or not can_cut(step.cls.gives) for step in converters)


def _play(
    windows: Windows, recording: Recording, sources: list[tuple[_Playback, float]], progress: Progress | None
) -> Iterator[Prediction]:
    extents = [(each.extent[0] + offset, each.extent[1] + offset) for each, offset in sources if each.extent]
    # Without anything that has a clock there is one window, which gives the reasons.
    windows.origin = recording.times.get("start", min((begins for begins, _ in extents), default=0.0))
    end = recording.times.get("stop", max((ends for _, ends in extents), default=windows.stop))
    total = max(math.floor((end - windows.stop) / windows.hop), 0) + 1

    def play(start: float, stop: float) -> None:
        if progress:
            progress("Predicting windows", min(windows.number - 1, total - 1), total)
        for playback, offset in sources:
            playback.play(start - offset, stop - offset)

    windows.prepare = play
    try:
        yield from windows.rest(end)
    finally:
        # `play` and `windows` refer to each other, which would keep unfinished sessions and their converters.
        windows.prepare = lambda start, stop: None
    if progress:
        progress("Predicting windows", total, total)
