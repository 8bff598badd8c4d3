"""One frame's skin pixels by connected component, and sharing them out among ellipses."""

from functools import lru_cache

import cv2
import numpy as np

from cuefuse_blob.ellipses import Ellipse, fit, powers

# Each round moves an ellipse that is half hidden about half of the way that remains.
ROUNDS = 4
# Pixels: a round that moves no ellipse further is the last.
CONVERGED = 0.15
# As a share of the width.
BORDER = 0.015


class ConnectedComponents:
    """The skin pixels on a grid of every `stride`-th row and column.

    Args:
        skin: A uint8 mask of the skin that is not background, shape (height, width).
        doubtful: A mask of skin-coloured background, in front of which a hand would not show. Its label is 0.
        probability: Each pixel's probability of being skin, from 0 to 255.
        stride: Pixels between the grid's rows, and between its columns.

    Attributes:
        pixels: Their `powers`, shape (6, pixels).
        labels: The component of each pixel, shape (pixels,).
        areas: By label, each component's area in pixels of the whole picture.
        cell: The area that one pixel of the grid stands for.
    """

    def __init__(self, skin: np.ndarray, doubtful: np.ndarray, probability: np.ndarray, stride: int) -> None:
        count, labels = cv2.connectedComponents(skin, ltype=cv2.CV_16U)
        places, grid = _grid(*skin.shape, stride)
        chosen = np.flatnonzero(np.ascontiguousarray((skin | doubtful)[::stride, ::stride]) > 0)
        places = places.take(chosen)
        self.pixels = grid.take(chosen, axis=1)
        self.labels = labels.take(places).astype(np.intp)
        self.cell = stride**2
        self._shape = skin.shape
        self._probabilities = probability.take(places)
        self.areas = np.bincount(self.labels, minlength=count) * self.cell

    def of(self, label: int) -> np.ndarray:
        """The `powers` of one component's pixels, shape (6, pixels)."""
        return self.pixels.compress(self.labels == label, axis=1)

    def ellipse(self, label: int) -> Ellipse:
        """The ellipse with the same moments as one component."""
        return fit(self.of(label))

    def certainty(self, label: int, quantile: float) -> float:
        """A quantile of the component's probabilities of being skin."""
        ranked = np.sort(self._probabilities[self.labels == label])
        return float(ranked[int(len(ranked) * quantile)])

    def is_cropped(self, blob: Ellipse) -> bool:
        """Whether a blob runs off the picture, or into a thin border around it."""
        height, width = self._shape
        across, down = 2 * blob.xx**0.5, 2 * blob.yy**0.5
        return min(blob.x - across, width - blob.x - across, height - blob.y - down) < BORDER * width

    def overlaps(self, ellipse: Ellipse) -> np.ndarray:
        """The area of each component that lies inside the ellipse."""
        inside = np.array(ellipse.form()) @ self.pixels <= 1
        return np.bincount(self.labels[inside], minlength=len(self.areas)) * self.cell


@lru_cache(maxsize=4)
def _grid(height: int, width: int, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """Of every point of the grid, its place in the flattened picture and its `powers`."""
    rows, columns = np.mgrid[:height:stride, :width:stride].reshape(2, -1)
    return rows * width + columns, powers(columns, rows)


def share_out(
    pixels: np.ndarray, ellipses: list[Ellipse], limits: np.ndarray, overlapping: bool
) -> tuple[list[Ellipse], np.ndarray]:
    """Move each ellipse, keeping its shape, to the centre of its pixels.

    A pixel belongs to the nearest ellipse. With `overlapping` it also belongs to every ellipse that it lies in, which
    lets one pass behind another: the rule of Argyros and Lourakis, "Real-time tracking of multiple skin-colored
    objects with a possibly moving camera".

    Args:
        pixels: Their `powers`, shape (6, pixels).
        ellipses: Where each blob is expected.
        limits: Shape (ellipses, pixels): the squared distance, as `Ellipse.form` gives it, beyond which a pixel
            cannot belong to the ellipse.
        overlapping: Whether ellipses may share pixels.

    Returns:
        The moved ellipses, and a mask of shape (ellipses, pixels) of the pixels that each has.
    """
    for _ in range(ROUNDS):
        distances = np.array([each.form() for each in ellipses]) @ pixels
        owned = distances <= limits
        if len(ellipses) > 1:
            nearest = np.where(owned, distances, np.inf).min(axis=0)
            owned &= distances <= (np.maximum(nearest, 1) if overlapping else nearest)
        sums = (owned @ pixels[:3].T).tolist()
        before = ellipses
        ellipses = [each.at(x / n, y / n) if n else each for each, (n, x, y) in zip(before, sums, strict=True)]
        if max(map(Ellipse.distance, before, ellipses)) < CONVERGED:
            break
    return ellipses, owned
