"""Gestures' names on a preview's frame."""

import cv2
import numpy as np

from cuefuse.signals.drawing import pen
from cuefuse_gait.spans import Span

INK, PAPER, FONT = (255, 255, 255), (170, 40, 110), cv2.FONT_HERSHEY_SIMPLEX


def write_gestures(image: np.ndarray, spans: list[Span]) -> None:
    """One label under another, from the top left."""
    size, top = pen(image), 0
    for span in spans:
        text = span["gesture"].replace("_", " ") + f" ({span['count']})" * (span["count"] > 1)
        (width, height), _ = cv2.getTextSize(text, FONT, size / 3, 1)
        cv2.rectangle(image, (0, top), (width + height, top + 2 * height), PAPER, cv2.FILLED)
        cv2.putText(image, text, (height // 2, top + 3 * height // 2), FONT, size / 3, INK, 1, cv2.LINE_AA)
        top += 2 * height
