"""Telling people apart by the colours of their head, trunk and thighs."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from cuefuse.compiling import compiled, inner
from cuefuse_pose.detection import EARS, HIPS, KNEES, LANDMARKS, NOSE, SHOULDERS, Detection

# A part is sampled on a grid of this many points a side, and counts if this share of them is in the picture.
GRID = 8
MIN_SEEN_SHARE = 0.25
# Head, trunk and thighs. The head changes most as a person turns, and the thighs' grid catches some background.
PART_WEIGHTS = np.array([1.0, 3.0, 1.5])
# From RGB to brightness and two colour differences (ITU-R BT.601), in steps between the centres of bins. Colour
# differences are small in clothes, and change less with shade than brightness does, so their bins are narrower.
TO_BINS = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]]) / [[42.5], [16], [16]]
BINS, BIN_OF_BLACK = 7, (0, 3, 3)
# The grey to which a picture's mean is brought for the second of the two exposures, and the pixels between its samples.
MID_GREY, GREY_STRIDE = 118, 32
# Beyond this many, the look that was worn least is forgotten.
MAX_LOOKS = 16
# A look that is this much like one that is kept is not worth remembering.
FAMILIAR = 0.93


def _grid(corners: list[dict[int, float]]) -> np.ndarray:
    """Samples × landmarks: the weights that spread points over a patch whose four corners are sums of landmarks."""
    weights = np.zeros((4, LANDMARKS))
    for row, corner in zip(weights, corners, strict=True):
        row[list(corner)] = list(corner.values())
    steps = (np.arange(GRID) + 0.5) / GRID
    ends = np.column_stack([1 - steps, steps])
    return np.kron(ends, ends) @ weights


_SAMPLES = np.stack(
    [
        # From the ears, half as far up as the shoulders are down, and as far forward as the nose.
        _grid(
            [{ear: 1.4, shoulder: -0.4} for ear, shoulder in zip(EARS, SHOULDERS, strict=True)]
            + [{ear: 0.5, NOSE: 0.3, shoulder: 0.2} for ear, shoulder in zip(EARS, SHOULDERS, strict=True)]
        ),
        _grid([{point: 1.0} for point in SHOULDERS + HIPS]),
        _grid([{point: 1.0} for point in HIPS + KNEES]),
    ]
)


class Appearance(NamedTuple):
    """How a person looks in one frame.

    Attributes:
        roots: Exposures × parts × bins, the square roots of colour histograms: of the picture as it is, and as
            if its mean were grey, so that neither a change of light nor of background makes a stranger of anyone.
        weights: How much each part counts; zero where it is out of the picture.
    """

    roots: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, detection: Detection, image: np.ndarray) -> Self:
        """Sample the colours of a detected person in a height × width × 3 RGB image."""
        return cls.at(_SAMPLES @ detection.pixels, PART_WEIGHTS, image)

    @classmethod
    def at(cls, points: np.ndarray, weights: np.ndarray, image: np.ndarray, lift: float = 1.0) -> Self:
        """Sample the colours at parts × `GRID`² × 2 pixels of an image.

        `weights` says how much each part counts, and `lift` brightens the first exposure by that factor.
        """
        gains = MID_GREY / np.maximum(cv2.mean(image[::GREY_STRIDE, ::GREY_STRIDE])[:3], 1)
        counts, seen = _histograms(np.ascontiguousarray(image), points, lift, gains)
        return cls(np.sqrt(counts / np.maximum(seen, 1)[:, None]), weights * (seen >= MIN_SEEN_SHARE * GRID**2))


@compiled
def _histograms(image: np.ndarray, points: np.ndarray, lift: float, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Exposures × parts × bins of the colours at parts × samples × 2 pixels, and each part's samples in the picture.

    The first exposure is brighter by `lift`, and the second has `gains` on red, green and blue.
    """
    counts, seen = np.zeros((2, len(points), BINS**3)), np.zeros(len(points))
    for part in range(len(points)):
        for sample in range(points.shape[1]):
            x, y = points[part, sample, 0], points[part, sample, 1]
            if 0 <= x < image.shape[1] and 0 <= y < image.shape[0]:
                red, green, blue = image[int(y), int(x)]
                _count(counts[0, part], red * lift, green * lift, blue * lift)
                _count(counts[1, part], red * gains[0], green * gains[1], blue * gains[2])
                seen[part] += 1
    return counts, seen


@inner
def _count(counts: np.ndarray, red: float, green: float, blue: float) -> None:
    """A colour is shared between the eight nearest bins, so that no edge between bins splits a uniform cloth."""
    for corner in range(8):
        index, share = 0, 1.0
        for axis in range(3):
            place = BIN_OF_BLACK[axis] + TO_BINS[axis, 0] * red + TO_BINS[axis, 1] * green + TO_BINS[axis, 2] * blue
            place = min(max(place, 0.0), BINS - 1.0)
            near = min(int(place), BINS - 2) + (corner >> axis & 1)
            index = index * BINS + near
            share *= 1 - abs(place - near)
        counts[index] += share


class Wardrobe:
    """The looks that somebody has had, as they turned or the light changed, and the seconds that each was worn."""

    def __init__(self, first: Appearance) -> None:
        self._roots = first.roots[None]
        self._weights = first.weights[None]
        self.worn = np.array([np.inf])

    def add(self, look: Appearance) -> None:
        """Remember a look. If there are too many, the one worn least is forgotten."""
        kept = np.argsort(-self.worn, kind="stable")[: MAX_LOOKS - 1]
        self._roots = np.concatenate([look.roots[None], self._roots[kept]])
        self._weights = np.concatenate([look.weights[None], self._weights[kept]])
        self.worn = np.append(0.0, self.worn[kept])

    def wear(self, look: Appearance, duration: float) -> None:
        """Add to the time for which the nearest look was worn, and remember this one unless it is `FAMILIAR`."""
        alike = self.likeness(look)
        self.worn[alike.argmax()] += duration
        if alike.max() < FAMILIAR:
            self.add(look)

    def likeness(self, look: Appearance) -> np.ndarray:
        """From 0 to 1 for each look kept: the Bhattacharyya coefficient, averaged over the parts seen in both."""
        weights = np.minimum(self._weights, look.weights)
        alike = np.einsum("lepb,epb->lep", self._roots, look.roots).max(axis=1)
        return (alike * weights).sum(axis=1) / np.maximum(weights.sum(axis=1), PART_WEIGHTS.min())
