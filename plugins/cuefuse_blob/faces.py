"""Frontal faces, by the LBP cascade that comes with scikit-image, so that nothing is downloaded."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files

import cv2
import numpy as np
from skimage.feature import Cascade

from cuefuse_blob.ellipses import Ellipse

# The cascade's own window, in pixels.
MIN_WINDOW = 24
# Between one size of window and the next.
GROWTH = 1.2
# The stride of the window, in its own pixels, and how many windows must agree. A coarse search gives hints, of which
# the largest few are checked by a fine one.
COARSE, FINE, MAX_HINTS = (2, 1), (1, 4), 4
# The width and height of a face's skin, as shares of the cascade's square.
WIDTH, HEIGHT = 0.75, 1.05


@cache
def _cascade() -> Cascade:
    return Cascade(str(files("skimage") / "data" / "lbpcascade_frontalface_opencv.xml"))


def find_faces(picture: np.ndarray, tilt: float = 0) -> Iterator[Ellipse]:
    """Search a whole picture for faces.

    Args:
        picture: YCrCb, shape (height, width, 3).
        tilt: Degrees by which the faces lean, roughly.

    Yields:
        An upright ellipse on the skin of each face, in the picture's pixels, largest first.
    """
    height, width = picture.shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), tilt, 1)
    back = cv2.invertAffineTransform(turn)
    picture = cv2.warpAffine(picture, turn, (width, height))
    hints = _search(picture[..., 0], MIN_WINDOW, min(picture.shape[:2]), 0, 0, *COARSE)
    for hint in hints[:MAX_HINTS]:
        face = face_near(picture, hint)
        if face:
            yield face.at(*(back @ (face.x, face.y, 1)).tolist())


def face_near(picture: np.ndarray, head: Ellipse) -> Ellipse | None:
    """The face in a YCrCb picture at about the place and size of `head`, if any. Far cheaper than `find_faces`."""
    side = head.size / (WIDTH * HEIGHT) ** 0.5
    left, top = max(round(head.x - side), 0), max(round(head.y - side), 0)
    patch = picture[top : round(head.y + side), left : round(head.x + side), 0]
    faces = _search(patch, max(round(side / 1.3), MIN_WINDOW), round(side * 1.5), left, top, *FINE)
    return min(faces, key=head.distance, default=None)


def _search(grey: np.ndarray, least: int, most: int, left: int, top: int, stride: float, votes: int) -> list[Ellipse]:
    """Faces of `least` to `most` pixels in a patch whose corner is at (`left`, `top`), largest first."""
    most = min(most, *grey.shape)
    if most <= least:
        return []
    boxes = _cascade().detect_multi_scale(grey, GROWTH, stride, (least, least), (most, most), min_neighbor_number=votes)
    squares = sorted(((box["width"], left + box["c"], top + box["r"]) for box in boxes), reverse=True)
    return [Ellipse.upright(x + side / 2, y + side / 2, WIDTH * side, HEIGHT * side) for side, x, y in squares]
