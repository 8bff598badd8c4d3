"""What readers of bare keypoints share: points in a picture have neither depth nor size."""

from dataclasses import replace

import numpy as np

from cuefuse.signals import Skeleton
from cuefuse_mocap.readers.placement import PoseSample

# Pose estimators give less than this to points that they guess behind the body or beyond the picture.
MIN_CONFIDENCE = 0.3


def in_space(pixels: np.ndarray) -> np.ndarray:
    """Give pixels of shape (frames, points, 2) a depth of zero, which makes (frames, points, 3)."""
    return np.concatenate([pixels, 0 * pixels[..., :1]], axis=2)


def lacks_depth(skeleton: Skeleton) -> bool:
    """Whether a skeleton, in its source's axes, is a picture's that was padded with zeros."""
    depth = skeleton.positions[..., 2]
    return bool(not (np.abs(depth) > 0).any() and (depth == 0).any() and PoseSample(skeleton).is_pictured())


def standing(skeleton: Skeleton) -> Skeleton:
    """A flat skeleton, Z up, laid in the X–Z plane, with its lowest point at zero."""
    across = skeleton.positions[..., 0] + skeleton.positions[..., 1]  # One of the two is zero.
    height = skeleton.positions[..., 2]
    return replace(skeleton, positions=np.stack([across, 0 * across, height - np.nanmin(height)], axis=2), flat=True)
