"""Tracks drawn on the frames that they came from."""

import cv2
import numpy as np

from cuefuse.signals.drawing import SIDE_COLOURS, pen

# In the order of `BLOBS`.
MARKS = (("head", SIDE_COLOURS["middle"]), ("L", SIDE_COLOURS["left"]), ("R", SIDE_COLOURS["right"]))


def draw(ellipses: np.ndarray, image: np.ndarray, scale: float) -> None:
    """Draw a named ellipse for each blob that is seen.

    Args:
        ellipses: One frame of `Tracks.ellipses`, shape (3, 5).
        image: The RGB frame, which is changed in place.
        scale: The image's size over that of the video.
    """
    width = pen(image)
    ellipses = ellipses * [scale, scale, scale, scale, 1]
    for (name, colour), (x, y, major, minor, angle) in zip(MARKS, ellipses.tolist(), strict=True):
        if np.isfinite([x, y, major, minor, angle]).all():
            corner = round(x + 0.4 * major), round(y - 0.4 * major)
            for ink, thickness in (((0, 0, 0), width + 2), (colour, width)):
                cv2.ellipse(image, ((x, y), (major, minor), angle), ink, thickness, cv2.LINE_AA)
            cv2.putText(image, name, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.3 * width, colour, width, cv2.LINE_AA)
