"""Drawing a conversation: a timeline for each speaker, and under them the words."""

import math
from bisect import bisect_right
from itertools import cycle

import numpy as np
from PIL import Image, ImageDraw

from cuefuse._extraction.conversation import Cue
from cuefuse._preview.lettering import can_write, font_for, wrapped
from cuefuse._preview.panel import BACKGROUND, INK, LINE, MARGIN, UNMEASURED
from cuefuse._preview.talk import Talk, clock

Colour = tuple[int, int, int]
Line = tuple[Cue, str, bool]
"""A cue, one line of its words, and whether that is its first."""

# From Okabe and Ito's colours, which colour-blind readers tell apart: those that are light enough for the background.
KEPT = (86, 180, 233)
OTHERS = ((230, 159, 0), (204, 121, 167), (0, 158, 115), (240, 228, 66), (213, 94, 0))
DIM = (150, 156, 164)
# Pixels: for a speaker's name, for what is said of them, for a cue's time, and between the marks of the axis.
NAME_WIDTH, ABOUT_WIDTH, TIME_WIDTH, MIN_TICK_GAP = 120, 130, 70, 70
TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400)
# Lines of words in a still picture, which then fits two screens; and timelines, as of a large meeting.
MAX_LINES, MAX_SPEAKERS = 60, 12
# In a still of a long recording, so many cues are shown at each of several places.
EXCERPT_CUES = 8


class TalkPanel:
    """A conversation, `width` pixels wide."""

    def __init__(self, talk: Talk, width: int) -> None:
        self._talk, self._width = talk, width
        others = cycle(OTHERS)
        self._colours = {name: KEPT if name in talk.kept else next(others) for name in talk.speakers}
        self._left = MARGIN + NAME_WIDTH + ABOUT_WIDTH
        self._cues = [cue for cue in talk.cues if cue.words]
        self._timelines = self._draw_timelines()
        notes = talk.advice() if talk.speakers else talk.sentences()
        if not all(can_write(cue.words) for cue in self._cues):
            notes.append("No installed font has some of these letters. cuefuse transcribe writes them to a file.")
        self._notes = self._paragraphs(notes)
        self._shown: tuple[tuple[int, bool], np.ndarray] | None = None

    def at(self, time: float, lines: int) -> np.ndarray:
        """An RGB image with a cursor at `time` seconds, and so many lines of the words up to then."""
        timelines = self._timelines.copy()
        x = self._x(time)
        timelines[:-LINE, x - 1 : x + 1] = INK
        if not self._cues:
            return np.vstack([timelines, self._notes])
        begun = bisect_right(self._cues, time, key=lambda cue: cue.start)
        state = begun, bool(begun) and time < self._cues[begun - 1].stop
        if self._shown is None or self._shown[0] != state:
            latest = self._lines(self._cues[max(begun - lines, 0) : begun])[-lines:]
            self._shown = state, self._draw_lines(latest, lines, self._cues[begun - 1] if state[1] else None)
        return np.vstack([timelines, self._notes, self._shown[1]])

    def whole(self) -> np.ndarray:
        """An RGB image with all the words, or if they are too many, with excerpts from beginning to end."""
        if len(self._cues) <= MAX_LINES:
            lines = self._lines(self._cues)
            return np.vstack([self._timelines, self._notes, self._draw_lines(lines, len(lines))])
        strips = [self._timelines, self._notes, self._paragraphs(["Excerpts. For others, give start= and stop=."])]
        for first in np.linspace(0, len(self._cues) - EXCERPT_CUES, MAX_LINES // (EXCERPT_CUES + 1)).astype(int):
            lines = self._lines(self._cues[first : first + EXCERPT_CUES])
            strips.append(self._draw_lines(lines, len(lines) + 1))
        return np.vstack(strips)

    def _x(self, time: float) -> int:
        return round(np.interp(time, (self._talk.start, self._talk.stop), (self._left, self._width - MARGIN)))

    def _canvas(self, lines: int) -> tuple[Image.Image, ImageDraw.ImageDraw]:
        image = Image.new("RGB", (self._width, lines * LINE + MARGIN), BACKGROUND)
        return image, ImageDraw.Draw(image)

    def _draw_timelines(self) -> np.ndarray:
        talk = self._talk
        names = list(talk.speakers)[:MAX_SPEAKERS]
        image, draw = self._canvas(len(names) + 1)
        for row, name in enumerate(names):
            y = MARGIN + row * LINE
            _write(draw, _fitted(name), MARGIN, y, self._colours[name])
            _write(draw, talk.about(name), MARGIN + NAME_WIDTH, y, INK if name in talk.kept else DIM)
            image.paste(self._bar(name), (self._left, y + 2))
        pixels = (self._width - MARGIN - self._left) / ((talk.stop - talk.start) or 1)
        step = next((seconds for seconds in TICK_SECONDS if seconds * pixels >= MIN_TICK_GAP), TICK_SECONDS[-1])
        y = MARGIN + len(names) * LINE
        for time in range(math.ceil(talk.start / step) * step, math.ceil(talk.stop), step):
            x = self._x(time)
            draw.line([x, y, x, y + LINE // 2], DIM)
            if x + font_for("").getlength(clock(time)) + MARGIN < self._width:
                _write(draw, clock(time), x + 4, y, DIM)
        return np.array(image)

    def _bar(self, name: str) -> Image.Image:
        """Each column of pixels is coloured by the share of its time in which the speaker speaks."""
        edges = np.linspace(self._talk.start, self._talk.stop, self._width - MARGIN - self._left + 1)
        spans = np.array(self._talk.speakers[name]).reshape(-1, 2)
        shares = np.zeros((len(edges) - 1, 1))
        if len(spans):
            lengths = spans[:, 1] - spans[:, 0]
            spoken = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()])
            shares[:, 0] = np.diff(np.interp(edges, spans.ravel(), spoken.ravel())) / np.diff(edges)
        row = (1 - shares) * UNMEASURED + shares * self._colours[name]
        return Image.fromarray(np.tile(row.round().astype(np.uint8), (LINE - 4, 1, 1)))

    def _paragraphs(self, texts: list[str]) -> np.ndarray:
        lines = [line for text in texts for line in wrapped(text, self._width - 2 * MARGIN)]
        image, draw = self._canvas(len(lines))
        for row, line in enumerate(lines):
            _write(draw, line, MARGIN, row * LINE, DIM)
        return np.array(image)

    def _lines(self, cues: list[Cue]) -> list[Line]:
        room = self._width - 2 * MARGIN - TIME_WIDTH - NAME_WIDTH
        return [(cue, line, not number) for cue in cues for number, line in enumerate(wrapped(cue.words, room))]

    def _draw_lines(self, lines: list[Line], height: int, current: Cue | None = None) -> np.ndarray:
        image, draw = self._canvas(height)
        for row, (cue, words, is_first) in enumerate(lines):
            y = row * LINE
            if cue is current:
                draw.rectangle([0, y, self._width, y + LINE - 1], UNMEASURED)
            if is_first:
                _write(draw, clock(cue.start), MARGIN, y, DIM)
                _write(draw, _fitted(cue.speaker), MARGIN + TIME_WIDTH, y, self._colours[cue.speaker])
            _write(draw, words, MARGIN + TIME_WIDTH + NAME_WIDTH, y, INK if cue.speaker in self._talk.kept else DIM)
        return np.array(image)


def _write(draw: ImageDraw.ImageDraw, text: str, x: int, y: int, colour: Colour) -> None:
    draw.text((x, y + LINE - 6), text, colour, font_for(text), anchor="ls")


def _fitted(name: str) -> str:
    """The name, shortened to its column."""
    font, shown = font_for(name), name
    while font.getlength(shown) > NAME_WIDTH - MARGIN:
        name = name[:-1]
        shown = f"{name}…"
    return shown
