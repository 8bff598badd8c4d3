"""A square of the picture as a network's input.

Sampling is plain bilinear, with no filter against aliasing, which is what MediaPipe gives these networks. OpenCV's
is slow outside the picture, where most of the square around a seated person lies.
"""

import numpy as np
from numpy import float32, int32, uint32, uintp

from cuefuse.compiling import compiled, inner
from cuefuse_pose.detection import Crop


def sample(image: np.ndarray, crop: Crop, darkest: float, repeats: bool, square: np.ndarray) -> None:
    """Fills `square` (side × side × RGB, float32) with levels from `darkest` to 1.

    Outside the picture it is black, unless the edge `repeats`.
    """
    size = np.array(image.shape[1::-1], float32)
    # Pixels are read two by two.
    if min(image.shape[:2]) < 2:
        image = np.pad(image, ((0, 1), (0, 1), (0, 0)), mode="edge")
    (a, b), (c, d) = (crop.side * crop.turn()).tolist()
    side = len(square)
    mapping = np.array(
        [[a / side, b / side, crop.x - (a + b) / 2], [c / side, d / side, crop.y - (c + d) / 2]], float32
    )
    _sample(image.ravel(), *image.shape[:2], size, mapping, float32(darkest), repeats, square)


@compiled
def _sample(
    levels: np.ndarray,
    height: int,
    width: int,
    size: np.ndarray,
    mapping: np.ndarray,
    darkest: float,
    repeats: bool,
    square: np.ndarray,
) -> None:
    """Each row takes three loops, so that all but the reading is done on vectors."""
    side, zero, one, gain = len(square), float32(0), float32(1), float32((1 - darkest) / 255)
    starts, corners = np.empty(side, uint32), np.empty((4, side), uint32)
    across, down, cover = np.empty(side, float32), np.empty(side, float32), np.empty(side, float32)
    wide, high, a, c = size[0], size[1], mapping[0, 0], mapping[1, 0]
    for row in range(side):
        x0, y0 = mapping[0, 1] * float32(row) + mapping[0, 2], mapping[1, 1] * float32(row) + mapping[1, 2]
        for i in range(side):
            x, y = x0 + a * float32(i), y0 + c * float32(i)
            held_x, held_y = min(max(x, zero), wide - one), min(max(y, zero), high - one)
            left = max(min(int32(held_x), int32(width - 2)), int32(0))
            top = max(min(int32(held_y), int32(height - 2)), int32(0))
            starts[i], across[i], down[i] = 3 * (top * width + left), held_x - float32(left), held_y - float32(top)
            cover[i] = one if repeats else max(one - abs(x - held_x), zero) * max(one - abs(y - held_y), zero)
        for i in range(side):
            upper, lower = starts[i], starts[i] + 3 * width
            corners[0, i], corners[1, i] = _word(levels, upper), _word(levels, upper + 2) >> 8
            corners[2, i], corners[3, i] = _word(levels, lower), _word(levels, lower + 2) >> 8
        line = square[row].ravel()
        for i in range(side):
            for colour in range(3):
                above = _between(corners[0, i], corners[1, i], colour, across[i])
                below = _between(corners[2, i], corners[3, i], colour, across[i])
                line[3 * i + colour] = np.rint((above + down[i] * (below - above)) * cover[i]) * gain + darkest


@inner
def _word(levels: np.ndarray, start: int) -> uint32:
    """Four bytes, the first lowest. The compiler makes one read of this."""
    a, b, c, d = levels[uintp(start)], levels[uintp(start + 1)], levels[uintp(start + 2)], levels[uintp(start + 3)]
    return uint32(a | b << 8 | c << 16 | d << 24)


@inner
def _between(left: int, right: int, colour: int, share: float32) -> float32:
    first, second = float32(int32(left >> 8 * colour & 255)), float32(int32(right >> 8 * colour & 255))
    return first + share * (second - first)
