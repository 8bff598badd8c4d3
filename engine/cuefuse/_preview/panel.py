"""The strip under the picture: each lane's caption, timeline and present state."""

import textwrap
from bisect import bisect_right
from collections.abc import Sequence
from itertools import cycle

import cv2
import numpy as np

from cuefuse._preview.scene import Caption
from cuefuse.sections import STATE_COLOURS

BACKGROUND, UNMEASURED, INK = (24, 28, 34), (52, 58, 66), (240, 240, 240)
FONT, FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.5
# In pixels, and all even, as the encoder needs: a line, a margin, and a generous width for a letter.
LINE, MARGIN, LETTER = 22, 8, 8
# Seconds by which a frame may precede its span, through rounding.
ROUNDING = 1e-6


class Panel:
    """Captions `width` pixels wide, with timelines from `start` to `stop` seconds. Only the cursor is redrawn."""

    def __init__(self, captions: Sequence[Caption], width: int, start: float, stop: float) -> None:
        self._width = width
        self._limits = start, stop
        strips = [self._blank(MARGIN)]
        self._bars: list[tuple[int, Caption, dict[str, tuple[int, int]]]] = []
        for caption in captions:
            for line in textwrap.wrap(caption.text, (width - 2 * MARGIN) // LETTER):
                strips.append(self._blank(LINE))
                _write(strips[-1], line, MARGIN)
            if caption.timeline:
                legend, places = self._legend(caption.states)
                self._bars.append((sum(map(len, strips)), caption, places))
                strips += [self._bar(caption), self._blank(MARGIN), legend]
        self._still = np.vstack([*strips, self._blank(MARGIN)])

    def at(self, time: float) -> np.ndarray:
        """Draw the panel at `time` seconds, with a cursor on each timeline and a frame round the present state.

        Returns:
            An RGB image of shape (height, width, 3).
        """
        image = self._still.copy()
        x = self._x(time)
        for top, caption, places in self._bars:
            cv2.line(image, (x, top - 2), (x, top + LINE + 2), BACKGROUND, 5)
            cv2.line(image, (x, top - 2), (x, top + LINE + 2), INK, 2)
            begun = bisect_right(caption.timeline, time + ROUNDING, key=lambda span: span["start"])
            span = caption.timeline[begun - 1]
            if span["start"] <= time + ROUNDING < span["stop"]:
                left, right = places[span["state"]]
                y = top + LINE + MARGIN
                cv2.rectangle(image, (left - 4, y), (right + 4, y + LINE), INK, 1)
        return image

    def _blank(self, height: int) -> np.ndarray:
        return np.full((height, self._width, 3), BACKGROUND, np.uint8)

    def _x(self, time: float) -> int:
        return round(np.interp(time, self._limits, (MARGIN, self._width - MARGIN)))

    def _bar(self, caption: Caption) -> np.ndarray:
        bar = self._blank(LINE)
        colours = dict(zip(caption.states, cycle(STATE_COLOURS)))
        bar[:, MARGIN:-MARGIN] = UNMEASURED
        for span in caption.timeline:
            bar[:, self._x(span["start"]) : self._x(span["stop"])] = colours[span["state"]]
        return bar

    def _legend(self, states: Sequence[str]) -> tuple[np.ndarray, dict[str, tuple[int, int]]]:
        """The key to the colours, and where each state's entry begins and ends."""
        legend = self._blank(LINE)
        places = {}
        x = MARGIN + 4
        for state, colour in zip(states, cycle(STATE_COLOURS)):
            legend[5:-5, x : x + LINE - 10] = colour
            places[state] = x, _write(legend, state, x + LINE - 4)
            x = places[state][1] + LINE
        return legend, places


def _write(line: np.ndarray, text: str, x: int) -> int:
    """Write on an image one line high, and return where the text ends."""
    cv2.putText(line, text, (x, LINE - 6), FONT, FONT_SCALE, INK, 1, cv2.LINE_AA)
    return x + cv2.getTextSize(text, FONT, FONT_SCALE, 1)[0][0]
