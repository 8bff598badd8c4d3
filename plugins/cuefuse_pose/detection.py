"""One person in one frame, and what a back end does to find them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np

# BlazePose's numbers for its 33 landmarks, left then right.
LANDMARKS = 33
NOSE, EARS, SHOULDERS, HIPS, KNEES = 0, [7, 8], [11, 12], [23, 24], [25, 26]
# A crop's side over the radius of the circle about the hips that holds the body, as in MediaPipe's graph.
CROP_PER_RADIUS = 2.5
# An adult is about this many times as tall as their face, from brow to chin.
FACES_PER_BODY = 10
# The weights of a point that is nearly always in view, and stays put if the network exchanges left and right.
_THROAT = np.bincount([NOSE, *SHOULDERS], minlength=LANDMARKS) / 3


class Crop(NamedTuple):
    """A square of the picture: its centre and side in pixels, and its turn clockwise in radians."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    @classmethod
    def around(cls, axis: np.ndarray) -> Self:
        """The square in which a body is upright, from 2 × 2 pixels: between its hips, and above its head."""
        (x, y), (right, down) = axis[0].tolist(), (axis[1] - axis[0]).tolist()
        return cls(x, y, CROP_PER_RADIUS * math.hypot(right, down), math.atan2(right, -down))

    @classmethod
    def whole(cls, image: np.ndarray) -> Self:
        """The smallest square that holds all of an image."""
        height, width = image.shape[:2]
        return cls(width / 2, height / 2, max(height, width))

    def turn(self) -> np.ndarray:
        """The 2 × 2 rotation from the square's own axes to the picture's."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.array([[cos, -sin], [sin, cos]])

    def placed(self, points: np.ndarray) -> np.ndarray:
        """Pixels of the picture for points × 2 in fractions of the square."""
        return (points - 0.5) @ (self.side * self.turn().T) + (self.x, self.y)


@dataclass(frozen=True)
class Detection:
    """A body as the network saw it. All but `axis` have a row for each landmark.

    Attributes:
        pixels: Place in the picture.
        world: Metres from between the hips: right, down, and away from the camera.
        visibility: The probability of being in view and not hidden.
        axis: The two points of `Crop.around`.
    """

    pixels: np.ndarray
    world: np.ndarray
    visibility: np.ndarray
    axis: np.ndarray

    @property
    def size(self) -> float:
        """The body's height in pixels, roughly, whether or not all of it is in view."""
        return max(2 * math.dist(*self.axis), 1.0)

    @property
    def place(self) -> np.ndarray:
        """The pixel (x, y) of the throat, by which a person is followed."""
        return _THROAT @ self.pixels

    def towards(self, other: "Detection", share: float) -> "Detection":
        """The body at this share of the way to another detection of it."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Detection(*(start + share * (end - start) for start, end in pairs))

    def distance(self, other: "Detection") -> float:
        """How far apart two detections are, in heights of the smaller body."""
        return math.dist(self.place, other.place) / min(self.size, other.size)


class Finder(Protocol):
    """A back end. It is shown frames in order, and then asked about it."""

    smoothed: bool
    """Whether its landmarks are already filtered over time."""

    def show(self, image: np.ndarray, time: float, people: int = 1) -> None:
        """Take the next frame: RGB, shape (height, width, 3), at `time` seconds, with at least so many `people`."""

    def at(self, crop: Crop) -> Detection | None:
        """The person whom this crop fits, if any."""

    def within(self, regions: Sequence[Crop]) -> Iterator[Detection]:
        """The people found in these parts of the picture, some perhaps twice."""


def in_picture(pixels: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Whether each of points × 2 lies within the image."""
    x, y = pixels[..., 0], pixels[..., 1]
    return (x >= 0) & (y >= 0) & (x < image.shape[1]) & (y < image.shape[0])
