"""Steadying landmarks in true time, with MediaPipe's settings."""

import math

import numpy as np

from cuefuse_pose.detection import Detection

# Hertz at which a point's speed is filtered.
SPEED_CUTOFF = 1.0
# Seconds. MediaPipe moves visibility a tenth of the way each frame, which at 30 frames a second is this time constant.
VISIBILITY_LAG = 0.316


class OneEuro:
    """A low-pass filter that opens with speed (Casiez, Roussel and Vogel, "1€ Filter").

    Args:
        cutoff: Hertz at rest.
        beta: Hertz added for each unit of speed.
    """

    def __init__(self, first: np.ndarray, cutoff: float, beta: float) -> None:
        self.value = self._raw = first
        self._speed = np.zeros_like(first)
        self._cutoff = cutoff
        self._beta = beta

    def add(self, raw: np.ndarray, seconds: float, unit: float = 1.0) -> None:
        """Take in a value `seconds` after the last. Speed is measured in `unit`s a second."""
        self._speed += _gain(SPEED_CUTOFF, seconds) * ((raw - self._raw) / (unit * seconds) - self._speed)
        gain = _gain(self._cutoff + self._beta * np.abs(self._speed), seconds)
        self.value = self.value + gain * (raw - self.value)
        self._raw = raw


def _gain(cutoff: float | np.ndarray, seconds: float) -> float | np.ndarray:
    turn = 2 * math.pi * seconds * cutoff
    return turn / (turn + 1)


class Smoother:
    """One person's unbroken run of detections."""

    def __init__(self, first: Detection) -> None:
        self._pixels = OneEuro(first.pixels, 0.05, 80)
        self._world = OneEuro(first.world, 0.1, 40)
        # The crop follows more slowly, since its jitter would become the landmarks'.
        self._axis = OneEuro(first.axis, 0.01, 10)
        self._visibility = first.visibility

    @property
    def axis(self) -> np.ndarray:
        """The filtered `Detection.axis`, from which the next crop is made."""
        return self._axis.value

    def add(self, raw: Detection, seconds: float) -> Detection:
        """Take in a detection `seconds` after the last, and return it filtered."""
        if seconds > 0:
            self._pixels.add(raw.pixels, seconds, raw.size)
            self._world.add(raw.world, seconds)
            self._axis.add(raw.axis, seconds, raw.size)
            kept = math.exp(-seconds / VISIBILITY_LAG)
            self._visibility = raw.visibility + kept * (self._visibility - raw.visibility)
        return Detection(self._pixels.value, self._world.value, self._visibility, self._axis.value)
