"""Traces of the main cues, which run along the edge of a preview's frames."""

import cv2
import numpy as np

from cuefuse import Face, Features
from cuefuse.signals.timed import between, elapsed
from cuefuse_face import eyes
from cuefuse_face.expression import PAIRS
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
# The series that is 1 during the events that are marked on a trace, and their name.
MARKED = {"head_yaw": "shake", "head_pitch": "nod", "gaze_shift": "looking_away"}
# Seconds shown on either side of the present.
REACH = 3.0
# Pixels of a row, and of the names before the traces, on a picture 640 pixels long. Larger pictures get more.
ROW, NAMES, USUAL_SIDE = 17, 150, 640
# The share of its brightness that the picture keeps behind the traces.
DIMMED = 0.25
INK, TRACE, MARK = (240, 240, 240), (86, 180, 233), (230, 159, 0)


class Traces:
    """The cues of one recording, ready to be drawn on any of its frames."""

    def __init__(self, face: Face, features: Features) -> None:
        assert features.frames is not None
        series = dict(zip(features.columns, features.frames.T, strict=True))
        self._times = face.times
        self._levels = {name: _levels(series[name], least) for name, least in TRACED.items()}
        blinking = np.zeros(len(face.times), dtype=bool)
        for frames in eyes.blinks(elapsed(face.times), series["eye_opening"]):
            blinking[frames] = True
        self._marks = {name: (event, series[event] == 1) for name, event in MARKED.items()}
        self._marks["eye_opening"] = "blink", blinking
        heights = face.mesh[:, PAIRS["nose_base"].left, 1]
        self._face_y = float(np.nanmedian(heights)) if np.isfinite(heights).any() else 0.0

    def draw(self, image: np.ndarray, time: float, scale: float) -> None:
        """Draw in place along the bottom of an RGB frame, or along its top if the face is mostly down there."""
        zoom = max(image.shape[:2]) / USUAL_SIDE
        row = min(round(ROW * zoom), len(image) // len(TRACED))
        if not row:
            return
        height = row * len(TRACED)
        on_top = self._face_y * scale > max(len(image) - height, len(image) / 2)
        band = image[:height] if on_top else image[-height:]
        band[:] = band * DIMMED
        left, right = min(round(NAMES * zoom), image.shape[1] // 2), image.shape[1]
        near = between(self._times, time - REACH, time + REACH)
        x = np.interp(self._times[near], (time - REACH, time + REACH), (left, right))
        for number, (name, levels) in enumerate(self._levels.items()):
            bottom = (number + 1) * row - 2
            points = np.column_stack([x, bottom - levels[near] * (row - 4)])
            _lines(band, self._times[near], points, TRACE)
            label = name.replace("_", " ")
            width = _write(band, label, 4, bottom - 2, zoom, INK)
            if name in self._marks:
                event, during = self._marks[name]
                _lines(band, self._times[near], np.where(during[near, None], points, np.nan), MARK, thickness=2)
                _write(band, event.rpartition("_")[2], width + 10, bottom - 2, zoom, MARK)
        cv2.line(band, ((left + right) // 2, 0), ((left + right) // 2, height), INK)


def _levels(values: np.ndarray, least_range: float) -> np.ndarray:
    """The values from 0 to 1."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return 0.5 + (values - (low + high) / 2) / np.fmax(high - low, least_range)


def _lines(image: np.ndarray, times: np.ndarray, points: np.ndarray, colour: tuple, thickness: int = 1) -> None:
    # The last point is given twice, so that a lone one shows.
    lines = [np.vstack([points[own], points[own][-1:]]).round().astype(np.int32) for own in stretches(times, points)]
    cv2.polylines(image, lines, False, colour, thickness, cv2.LINE_AA)


def _write(image: np.ndarray, text: str, x: int, y: int, zoom: float, colour: tuple) -> int:
    """Write, and return the text's width."""
    font, size = cv2.FONT_HERSHEY_SIMPLEX, 0.4 * zoom
    cv2.putText(image, text, (x, y), font, size, colour, 1, cv2.LINE_AA)
    return cv2.getTextSize(text, font, size, 1)[0][0]
