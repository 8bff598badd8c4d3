"""A cheap look at a patch of the picture, which tells whether a network need look at it again."""

import numpy as np

from cuefuse.compiling import compiled
from cuefuse_pose.detection import Crop

GREEN = 1


def glimpse(image: np.ndarray, crop: Crop, width: float, shape: tuple[int, int]) -> np.ndarray:
    """Sample the green levels on a grid about the middle of a crop. The picture's edge is repeated outside it.

    Args:
        image: RGB, shape (height, width, 3), uint8.
        crop: Gives the grid its place and turn.
        width: The grid's width, in sides of the crop.
        shape: Its rows and columns, which are equally far apart.

    Returns:
        A vector of zero mean and unit length, so that the product of two is their correlation.
    """
    return _glimpse(
        np.ascontiguousarray(image), float(crop.x), float(crop.y), crop.side * width, float(crop.angle), *shape
    )


@compiled
def _glimpse(image: np.ndarray, x: float, y: float, width: float, angle: float, rows: int, columns: int) -> np.ndarray:
    last_y, last_x = image.shape[0] - 1, image.shape[1] - 1
    cos, sin = np.cos(angle) * width / columns, np.sin(angle) * width / columns
    levels = np.empty(rows * columns)
    for number in range(rows * columns):
        down, across = number // columns - (rows - 1) / 2, number % columns - (columns - 1) / 2
        at_x = min(max(x + cos * across - sin * down, 0), last_x)
        at_y = min(max(y + sin * across + cos * down, 0), last_y)
        left, top = int(at_x), int(at_y)
        right, bottom = min(left + 1, last_x), min(top + 1, last_y)
        share_x, share_y = at_x - left, at_y - top
        above = (1 - share_x) * image[top, left, GREEN] + share_x * image[top, right, GREEN]
        below = (1 - share_x) * image[bottom, left, GREEN] + share_x * image[bottom, right, GREEN]
        levels[number] = (1 - share_y) * above + share_y * below
    levels -= levels.mean()
    return levels / max(np.sqrt(np.square(levels).sum()), 1e-6)
