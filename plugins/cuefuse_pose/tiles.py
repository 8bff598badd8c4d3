"""Overlapping squares that cover a picture, in which a detector finds what is too small in the whole."""

import math

import numpy as np

from cuefuse_pose.detection import Crop

# A tile for bodies has this share of the picture's longer side.
BODY_TILE = 0.4
# The fewest tiles that begin within one's side. Those for bodies overlap by a third. Those for faces overlap by 12%,
# so that a face that is too small for the whole picture fits in one.
BODY_DENSITY, FACE_DENSITY = 1.5, 1 / 0.88


def body_tiles(height: int, width: int) -> list[Crop]:
    """The squares in which to look for small figures, in a picture of this many pixels."""
    return _tiles(height, width, BODY_TILE * max(height, width), BODY_DENSITY)


def face_tiles(height: int, width: int, share: float, min_side: int) -> list[Crop]:
    """Squares of this share of the longer side, and at least `min_side` pixels. None if the picture is no larger."""
    side = max(share * max(height, width), min_side)
    return _tiles(height, width, side, FACE_DENSITY) if side < max(height, width) else []


def _tiles(height: int, width: int, side: float, density: float) -> list[Crop]:
    return [Crop(x, y, side) for y in _centres(height, side, density) for x in _centres(width, side, density)]


def _centres(length: int, side: float, density: float) -> np.ndarray:
    if length <= side:
        return np.array([length / 2])
    count = 1 + math.ceil(density * (length / side - 1))
    return np.linspace(side / 2, length - side / 2, count)
