"""Noticing a camera's cuts, after which somebody else may be in the very place of the person followed."""

import cv2
import numpy as np

# A picture is reduced to this many cells a side, each the mean of this many samples a side.
CELLS, SAMPLES = 8, 4
# Frames of one shot correlate more than this, even through a pan or a change of light.
SAME_SHOT = 0.8
# A picture is blank if its levels, at pixels this far apart, span less than compression's noise. The smallest face
# that can be found covers several of those pixels.
BLANK_STRIDE, BLANK_LEVELS = 8, 6


def thumbnail(image: np.ndarray) -> np.ndarray:
    """The picture's coarse pattern of colour, as a vector of zero mean and unit length; zeros for a blank one."""
    samples = cv2.resize(image, (CELLS * SAMPLES,) * 2, interpolation=cv2.INTER_NEAREST)
    cells = cv2.resize(samples, (CELLS, CELLS), interpolation=cv2.INTER_AREA) - np.array(cv2.mean(samples)[:3])
    return cells.ravel() / max(np.linalg.norm(cells), 1.0)


def is_cut(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether the camera has cut between two frames, each given as its `thumbnail`."""
    return bool(before @ after < SAME_SHOT)


def is_blank(image: np.ndarray) -> bool:
    """Whether an RGB image is all of one grey, as the black frames that many recordings begin with are."""
    return bool(np.ptp(image[::BLANK_STRIDE, ::BLANK_STRIDE]) < BLANK_LEVELS)
