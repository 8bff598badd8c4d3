"""The small pictures and first words of each recording on a contact sheet, made on workers a source at a time."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cuefuse._extraction.cache import Cache
from cuefuse._extraction.content import is_portable
from cuefuse._extraction.coverage import CELLS, NOT_DUE, Coverage, frame_powers
from cuefuse._extraction.cutting import Excerpt
from cuefuse._extraction.signals import Signals
from cuefuse._extraction.task import Request
from cuefuse._preview import seen, stage
from cuefuse._registry.abilities import can_draw
from cuefuse._registry.spec import Spec
from cuefuse._study.routes import Route
from cuefuse.errors import NoSignal, UnreadableFile
from cuefuse.signals import Skeleton, Text, Video, Waveform
from cuefuse.signals.timed import extent

# Where in the recording its stills are taken: the middle of each third.
PLACES = (1 / 6, 1 / 2, 5 / 6)
# A stretch that was measured, or was not, gets a still of its own from this share of the time.
MIN_SHOWN_SHARE = 0.05
# Pixels of a still's longer side. With this JPEG quality it takes about 6 kB.
SIDE, QUALITY = 260, 72
# Bars in the picture of a sound, and the dB below its loudest that they reach down to.
BARS, RANGE_DB = 120, 50
MAX_WORDS, MAX_CHARACTERS = 30, 240


class Look(NamedTuple):
    """What one extractor saw of one recording.

    Attributes:
        drawers: The components that can draw its signal.
        offset: The second of the recording at which the source begins.
    """

    request: Request
    drawers: list[Spec]
    measured: bool
    coverage: Coverage | None
    offset: float


class Still(NamedTuple):
    """A JPEG of the recording at `time` seconds."""

    time: float
    jpeg: bytes


@dataclass
class Glimpse:
    """What one source shows of one recording.

    Attributes:
        levels: Of a sound, from 0 to 1, in order.
        kept: Which of those lie in the subject's turns.
        fault: Why the source could not be shown.
    """

    stills: list[Still] = field(default_factory=list)
    levels: list[float] = field(default_factory=list)
    kept: list[bool] = field(default_factory=list)
    words: str = ""
    fault: str = ""


@dataclass(frozen=True)
class GlimpseTask:
    """The `looks` of each recording at one source. Called, it gives the glimpse of each."""

    source: Any
    looks: list[list[Look]]
    cache: Cache | None
    heavy: bool

    @property
    def portable(self) -> bool:
        return is_portable(self.source)

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.source, self.cache and self.cache.folder) if isinstance(path, Path)]

    def __call__(self) -> list[Glimpse]:
        signals = Signals(self.source, self.cache)
        for looks in self.looks:
            for look in looks:
                look.request.announce(signals)
        return [self._glimpse(looks, signals) for looks in self.looks]

    def _glimpse(self, looks: list[Look], signals: Signals) -> Glimpse:
        glimpse = Glimpse()
        try:
            for look, text in self._signals(looks, signals, Text):
                with suppress(NoSignal):
                    glimpse.words = glimpse.words or _first_words(text, look.request.selection)
            with suppress(NoSignal):
                glimpse.stills = self._stills(looks, signals)
            if glimpse.stills:
                return glimpse
            for look, sound in self._signals(looks, signals, Waveform):
                with suppress(NoSignal):
                    glimpse.levels, glimpse.kept = _levels(sound, look.request.selection)
                    break
        except UnreadableFile as error:
            glimpse.fault = str(error)
        return glimpse

    def _signals(self, looks: list[Look], signals: Signals, kind: type) -> Iterator[tuple[Look, Any]]:
        """Each look's first signal of this class, if it has one."""
        for look in looks:
            route = route_to(kind, self.source, look.request.route)
            if route is not None and (signal := self._signal(look, route, signals)) is not None:
                yield look, signal

    def _signal(self, look: Look, route: Route, signals: Signals) -> Any:
        if not look.measured and seen.found_nothing(route, signals, self.cache):
            return None
        with suppress(NoSignal):
            return signals.at(route)
        return None

    def _stills(self, looks: list[Look], signals: Signals) -> list[Still]:
        for look, video in self._signals(looks, signals, Video):
            painters = self._painters(looks, signals)
            video = look.request.selection.span(video)
            return [_still(_frame(video, n), video.times[n], painters, look) for n in _chosen(video.times, looks)]
        for look, skeleton in self._signals(looks, signals, Skeleton):
            figure = stage.figure(look.request.selection.span(skeleton))
            times = figure.times[_chosen(figure.times, looks)]
            return [_still(stage.blank(), time, [figure.draw], look) for time in times]
        return []

    def _painters(self, looks: list[Look], signals: Signals) -> list[Callable[..., Any]]:
        """Signals draw themselves. A component draws only one that cannot, as its labels would be too small to read."""
        painters = {}
        for look in looks:
            route = look.request.route
            draws_itself = can_draw(look.request.extractor.abilities.reads)
            if not (draws_itself or look.drawers) or route_to(Video, self.source, route) is None:
                continue
            signal = self._signal(look, route, signals)
            if signal is not None:
                own = [signal.draw] if draws_itself else [partial(spec.build().draw, signal) for spec in look.drawers]
                painters[id(signal)] = own
        subjects = seen.subjects([look.request for look in looks], signals, self.cache)
        return [paint for own in painters.values() for paint in own] + [subject.draw for subject in subjects]


def route_to(kind: type, source: Any, route: Route) -> Route | None:
    """The steps of a route up to its first signal of this class, or None if it has none."""
    if isinstance(source, kind):
        return ()
    return next((route[: count + 1] for count, step in enumerate(route) if issubclass(step.cls.gives, kind)), None)


def _chosen(times: np.ndarray, looks: Sequence[Look]) -> list[int]:
    """The frames to show. If some of the time was measured and some was not, they show both."""
    if not len(times):
        return []
    timed = [look.coverage for look in looks if look.coverage and look.coverage.strip]
    _, strip, start, stop, _ = min(timed, default=Coverage(1.0, "9" * CELLS, times[0], times[-1]))
    due = np.array([cell for cell, mark in enumerate(strip) if mark != NOT_DUE])
    cells = due[(np.array(PLACES) * len(due)).astype(int)]
    measured = np.array([int(strip[cell]) >= 5 for cell in due])
    for alike in (due[measured], due[~measured]):
        if len(alike) >= MIN_SHOWN_SHARE * len(due) and not np.isin(cells, alike).any():
            middle = alike[len(alike) // 2]
            cells[np.abs(cells - middle).argmin()] = middle
    wanted = start + (cells + 0.5) / len(strip) * (stop - start)
    return np.unique(np.maximum(np.searchsorted(times, wanted, side="right") - 1, 0)).tolist()


def _frame(video: Video, number: int) -> np.ndarray:
    """One frame, for which a file is decoded only from the key frame before it."""
    return next(iter(video.cut(video.times[number], math.inf)))


def _still(frame: np.ndarray, time: float, painters: Sequence[Callable[..., Any]], look: Look) -> Still:
    import cv2

    image, scale = stage.fitted(frame, SIDE, SIDE)
    for paint in painters:
        paint(image, float(time), scale)
    encoded = cv2.imencode(".jpg", image[:, :, ::-1], [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1]
    return Still(float(time) + look.offset, encoded.tobytes())


def _levels(sound: Waveform, selection: Excerpt) -> tuple[list[float], list[bool]]:
    sound = selection.span(sound)
    if not len(sound):
        return [], []
    times, powers = frame_powers(sound, sound.duration / BARS)
    with np.errstate(divide="ignore"):
        decibels = 10 * np.log10(powers / (powers.max() or 1))
    spans = selection.segments or [(-math.inf, math.inf)]
    middles = (times + sound.duration / BARS / 2).tolist()
    kept = [any(start <= middle < stop for start, stop in spans) for middle in middles]
    return np.clip(1 + decibels / RANGE_DB, 0, 1).tolist(), kept


def _first_words(text: Text, selection: Excerpt) -> str:
    """The subject's, within the recording's span and segments."""
    text = selection.own(text)
    if extent(text):
        _, text = next(replace(selection, window=None).windows(selection.span(text)))
    words = " ".join(text.words[:MAX_WORDS])
    is_cut = len(text.words) > MAX_WORDS or len(words) > MAX_CHARACTERS
    return words[:MAX_CHARACTERS] + (" …" if is_cut else "")
