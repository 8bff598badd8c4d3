"""Gestures' names on a preview's frame."""

import cv2
import numpy as np

from cuefuse.signals.drawing import pen
from cuefuse_gait.spans import GestureSpan

INK, PAPER, FONT = (255, 255, 255), (170, 40, 110), cv2.FONT_HERSHEY_SIMPLEX


def write_gestures(image: np.ndarray, spans: list[GestureSpan]) -> None:
    """Write each span's gesture on an RGB image in place, one under another from the top left."""
    size = pen(image)
    top = 0
    for span in spans:
        text = span["gesture"].replace("_", " ")
        if span["count"] > 1:
            text += f" ({span['count']})"
        (width, height), _ = cv2.getTextSize(text, FONT, size / 3, 1)
        cv2.rectangle(image, (0, top), (width + height, top + 2 * height), PAPER, cv2.FILLED)
        cv2.putText(image, text, (height // 2, top + 3 * height // 2), FONT, size / 3, INK, 1, cv2.LINE_AA)
        top += 2 * height
