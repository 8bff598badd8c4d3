"""Traces of the main cues, which run under a preview's frames."""

import cv2
import numpy as np

from cuefuse import Features
from cuefuse.signals.timed import between, elapsed
from cuefuse_face import eyes
from cuefuse_face.series import stretches

# Each trace's least range, in its cue's unit, so that a still face's jitter is not blown up to fill the row.
TRACED = {
    "head_yaw": 20,
    "head_pitch": 20,
    "gaze_shift": 20,
    "eye_opening": 0.2,
    "inner_brow_raise": 0.05,
    "smile": 0.1,
    "mouth_opening": 0.1,
}
# For the events that are marked on a trace: their word, and the series that is 1 during them.
MARKED = {"head_yaw": ("shake", "shake"), "head_pitch": ("nod", "nod"), "gaze_shift": ("away", "looking_away")}
# Seconds shown on either side of the present.
REACH = 3.0
# Pixels: a row's height, the room for the names before the traces, and the least width in all.
ROW, NAMES, MIN_WIDTH = 24, 165, 480
PAPER, INK, TRACE, MARK = (24, 28, 34), (240, 240, 240), (86, 180, 233), (230, 159, 0)


class Traces:
    """The cues of one recording, ready to be drawn at any of its times."""

    def __init__(self, features: Features) -> None:
        assert features.frames is not None and features.times is not None
        series = dict(zip(features.columns, features.frames.T, strict=True))
        self._times = features.times
        self._levels = {name: _levels(series[name], least) for name, least in TRACED.items()}
        blinking = np.zeros(len(self._times), dtype=bool)
        for frames in eyes.blinks(elapsed(self._times), series["eye_opening"]):
            blinking[frames] = True
        self._marks = {name: (word, series[event] == 1) for name, (word, event) in MARKED.items()}
        self._marks["eye_opening"] = "blink", blinking

    def at(self, time: float, width: int) -> np.ndarray:
        """An RGB image about `width` pixels wide, with a row for each cue and a cursor at `time` seconds."""
        width = max(width, MIN_WIDTH)
        strip = np.full((ROW * len(TRACED), width, 3), PAPER, np.uint8)
        near = between(self._times, time - REACH, time + REACH)
        times = self._times[near]
        x = np.interp(times, (time - REACH, time + REACH), (NAMES, width))
        for number, (name, levels) in enumerate(self._levels.items()):
            bottom = (number + 1) * ROW - 2
            points = np.column_stack([x, bottom - levels[near] * (ROW - 4)])
            _lines(strip, times, points, TRACE)
            end = _write(strip, name.replace("_", " "), 8, bottom - 5, INK)
            if name in self._marks:
                word, during = self._marks[name]
                _lines(strip, times, np.where(during[near, None], points, np.nan), MARK, thickness=2)
                _write(strip, word, end + 8, bottom - 5, MARK)
        strip[:, (NAMES + width) // 2] = INK
        return strip


def _levels(values: np.ndarray, least_range: float) -> np.ndarray:
    """The values from 0 to 1."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return 0.5 + (values - (low + high) / 2) / np.fmax(high - low, least_range)


def _lines(image: np.ndarray, times: np.ndarray, points: np.ndarray, colour: tuple, thickness: int = 1) -> None:
    # The last point is given twice, so that a lone one shows.
    lines = [np.vstack([points[own], points[own][-1:]]).round().astype(np.int32) for own in stretches(times, points)]
    cv2.polylines(image, lines, False, colour, thickness, cv2.LINE_AA)


def _write(image: np.ndarray, text: str, x: int, y: int, colour: tuple) -> int:
    """Write, and return where the text ends."""
    font, size = cv2.FONT_HERSHEY_SIMPLEX, 0.45
    cv2.putText(image, text, (x, y), font, size, colour, 1, cv2.LINE_AA)
    return x + cv2.getTextSize(text, font, size, 1)[0][0]
