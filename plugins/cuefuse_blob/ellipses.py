"""Ellipses, and fitting them to pixels by their moments."""

import math
from typing import NamedTuple

import cv2
import numpy as np


class Ellipse(NamedTuple):
    """A filled ellipse, in pixels. A pixel's centre has whole coordinates.

    Attributes:
        x, y: The centre, across and down.
        xx, xy, yy: The covariance of the points inside. A whole axis is four standard deviations long.
    """

    x: float
    y: float
    xx: float
    xy: float
    yy: float

    @classmethod
    def upright(cls, x: float, y: float, width: float, height: float) -> "Ellipse":
        """The ellipse with this centre whose axes are horizontal and vertical, and have these whole lengths."""
        return cls(x, y, (width / 4) ** 2, 0, (height / 4) ** 2)

    @classmethod
    def from_sums(cls, count: float, x: float, y: float, xx: float, xy: float, yy: float) -> "Ellipse":
        """From the summed `powers` of some pixels. Each is a unit square, with a variance of 1/12 of its own."""
        x, y = x / count, y / count
        return cls(x, y, xx / count - x * x + 1 / 12, xy / count - x * y, yy / count - y * y + 1 / 12)

    @property
    def size(self) -> float:
        """The geometric mean of the axes."""
        return 4 * (self.xx * self.yy - self.xy**2) ** 0.25

    @property
    def area(self) -> float:
        """In square pixels."""
        return math.pi / 4 * self.size**2

    @property
    def axes(self) -> tuple[float, float, float]:
        """The whole lengths of the major and minor axes, and the major's angle in degrees."""
        mean = (self.xx + self.yy) / 2
        excess = math.hypot((self.xx - self.yy) / 2, self.xy)
        angle = math.degrees(math.atan2(2 * self.xy, self.xx - self.yy) / 2) % 180
        return 4 * math.sqrt(mean + excess), 4 * math.sqrt(mean - excess), angle

    def at(self, x: float, y: float) -> "Ellipse":
        """The same shape with another centre."""
        return Ellipse(x, y, *self[2:])

    def scaled(self, factor: float) -> "Ellipse":
        """The same centre with axes `factor` times as long."""
        return Ellipse(self.x, self.y, self.xx * factor**2, self.xy * factor**2, self.yy * factor**2)

    def stretched(self, across: float, down: float) -> "Ellipse":
        """In a picture so many times as wide and as high, measured from that picture's corner."""
        x, y, xx, xy, yy = self
        return Ellipse((x + 0.5) * across, (y + 0.5) * down, xx * across**2, xy * across * down, yy * down**2)

    def shaped_like(self, other: "Ellipse", share: float) -> "Ellipse":
        """The same centre, with the covariance moved by `share` (0 to 1) of the way to the other's."""
        return Ellipse(self.x, self.y, *(a + share * (b - a) for a, b in zip(self[2:], other[2:], strict=True)))

    def offset(self, origin: "Ellipse") -> complex:
        """The vector from the centre of `origin` to this one's, as x + iy."""
        return complex(self.x - origin.x, self.y - origin.y)

    def distance(self, other: "Ellipse") -> float:
        """Pixels between the centres."""
        return abs(self.offset(other))

    def form(self) -> tuple[float, ...]:
        """The six coefficients of the ellipse's quadratic form.

        Their dot product with a pixel's `powers` is its squared distance from the centre, which is 1 on the outline.
        """
        scale = 4 * (self.xx * self.yy - self.xy**2)
        a, b, c = self.yy / scale, -self.xy / scale, self.xx / scale
        x, y = self.x, self.y
        return a * x * x + 2 * b * x * y + c * y * y, -2 * (a * x + b * y), -2 * (b * x + c * y), a, 2 * b, c

    def draw(self, canvas: np.ndarray) -> np.ndarray:
        """Fill the ellipse with 255 on a uint8 canvas, in place, and return the canvas."""
        major, minor, angle = self.axes
        return cv2.ellipse(canvas, ((self.x, self.y), (major, minor), angle), 255, cv2.FILLED)

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        """A uint8 mask for a picture of this shape: 255 inside, and 0 outside."""
        return self.draw(np.zeros(shape[:2], np.uint8))


def powers(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """1, x, y, x², xy and y² of some pixels, shape (6, pixels). They make moments and distances matrix products."""
    table = np.empty((6, len(x)))
    table[0], table[1], table[2] = 1, x, y
    np.multiply(table[1], table[1:3], out=table[3:5])
    np.square(table[2], out=table[5])
    return table


def fit(pixels: np.ndarray) -> Ellipse:
    """The ellipse with the same moments as the pixels whose `powers` are given."""
    return Ellipse.from_sums(*pixels.sum(axis=1).tolist())
