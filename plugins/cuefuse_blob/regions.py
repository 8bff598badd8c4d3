"""Connected components of a mask, each measured by itself. For surveys; a tracked frame takes a quicker way."""

from dataclasses import dataclass

import cv2
import numpy as np

from cuefuse_blob.ellipses import Ellipse

# Fewer pixels than these have no shape.
MIN_PIXELS = 12
# A noisy mask can have thousands of components, of which only the largest matter.
MAX_REGIONS = 24
# The share of its outline that must change for a region to have moved. A hand that passes over it changes less.
MOVED = 0.4


@dataclass(eq=False)
class Region:
    """A component with its holes filled.

    Attributes:
        outline: Its contour as OpenCV gives it, shape (points, 1, 2).
        ellipse: The ellipse with the same moments.
        oval: The overlap of the region and its ellipse, as a share of their union.
        boxy: The share that it fills of the least rectangle around it, which is 0.79 for an ellipse.
        moves: Whether the picture changes along more than `MOVED` of its outline.
    """

    outline: np.ndarray
    ellipse: Ellipse
    oval: float
    boxy: float
    moves: bool

    def draw(self, canvas: np.ndarray) -> np.ndarray:
        """Fill the region with 255 on a uint8 canvas, in place, and return the canvas."""
        return cv2.drawContours(canvas, [self.outline], 0, 255, cv2.FILLED)


def regions(mask: np.ndarray, motion: np.ndarray) -> list[Region]:
    """Measure the largest components of a mask, largest first.

    Args:
        mask: Shape (height, width), uint8.
        motion: The same shape, non-zero where the picture changes.
    """
    outlines, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    outer = [each for n, each in enumerate(outlines) if nesting[0, n, 3] < 0 and cv2.contourArea(each) >= MIN_PIXELS]
    return [_measure(outline, motion) for outline in sorted(outer, key=cv2.contourArea, reverse=True)[:MAX_REGIONS]]


def _measure(outline: np.ndarray, motion: np.ndarray) -> Region:
    left, top, width, height = cv2.boundingRect(outline)
    filled = cv2.drawContours(np.zeros((height, width), np.uint8), [outline], 0, 255, cv2.FILLED, offset=(-left, -top))
    sums = cv2.moments(filled, binaryImage=True)
    ellipse = Ellipse.from_sums(*(sums[name] for name in ("m00", "m10", "m01", "m20", "m11", "m02")))
    common = cv2.countNonZero(filled & ellipse.mask(filled.shape))
    return Region(
        outline,
        ellipse.at(ellipse.x + left, ellipse.y + top),
        oval=common / (sums["m00"] + ellipse.area - common),
        boxy=cv2.contourArea(outline) / np.prod(cv2.minAreaRect(outline)[1]),
        moves=int(np.count_nonzero(motion[outline[:, 0, 1], outline[:, 0, 0]])) > MOVED * len(outline),
    )
