"""Frontal faces, by the LBP cascade that comes with scikit-image, so that nothing is downloaded."""

from functools import cache
from importlib.resources import files

import numpy as np
from skimage.feature import Cascade

from cuefuse_blob.ellipses import Ellipse

# Pixels on the longer side of the pictures that are searched and tracked.
SIDE = 320
# The cascade's own window, in pixels.
SMALLEST = 24
# Between one size of window and the next.
GROWTH = 1.2
# The width and height of a face's skin, as shares of the cascade's square.
WIDTH, HEIGHT = 0.75, 1.05


@cache
def _cascade() -> Cascade:
    return Cascade(str(files("skimage") / "data" / "lbpcascade_frontalface_opencv.xml"))


def find_faces(picture: np.ndarray) -> list[Ellipse]:
    """The faces in a YCrCb picture, largest first."""
    return _search(picture[..., 0], SMALLEST, min(picture.shape[:2]), 0, 0, stride=1.5)


def face_near(picture: np.ndarray, head: Ellipse) -> Ellipse | None:
    """The face about where the head is and of about its size, at a small part of the cost of a whole search."""
    side = head.size / (WIDTH * HEIGHT) ** 0.5
    left, top = max(round(head.x - side), 0), max(round(head.y - side), 0)
    patch = picture[top : round(head.y + side), left : round(head.x + side), 0]
    faces = _search(patch, max(round(side / 1.3), SMALLEST), round(side * 1.5), left, top, stride=1)
    return min(faces, key=head.distance, default=None)


def _search(grey: np.ndarray, least: int, most: int, left: int, top: int, stride: float) -> list[Ellipse]:
    most = min(most, *grey.shape)
    if most <= least:
        return []
    boxes = _cascade().detect_multi_scale(grey, GROWTH, stride, (least, least), (most, most), min_neighbor_number=3)
    squares = sorted(((box["width"], left + box["c"], top + box["r"]) for box in boxes), reverse=True)
    return [Ellipse.upright(x + side / 2, y + side / 2, WIDTH * side, HEIGHT * side) for side, x, y in squares]
