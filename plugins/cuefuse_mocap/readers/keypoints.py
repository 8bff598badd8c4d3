"""What readers of bare keypoints share: points in a picture have neither depth nor size."""

from dataclasses import replace

import numpy as np

from cuefuse.errors import InputError
from cuefuse.signals import Skeleton
from cuefuse_mocap.readers.placement import PoseSample

# Pose estimators give less than this to points that they guess behind the body or beyond the picture.
MIN_CONFIDENCE = 0.3
# How far outside the picture, as a share of its size, a pose estimator may put a point that it sees.
BEYOND_EDGE = 0.05
# MediaPipe guesses the legs of someone who is seen from the chest up at some three times the picture's height.
FAR_OUTSIDE = 6
# The share of sightings in which the shoulders are within the picture.
MOSTLY = 0.8
# MediaPipe measures depth from the hips, away from the camera. Some point is this far in front of them, and the
# shoulders are less than this far behind.
MIN_DEPTH, MAX_LEAN = 0.02, 0.35


def in_space(pixels: np.ndarray) -> np.ndarray:
    """Give pixels of shape (frames, points, 2) a depth of zero, which makes (frames, points, 3)."""
    return np.concatenate([pixels, 0 * pixels[..., :1]], axis=2)


def without_depth(skeleton: Skeleton) -> Skeleton:
    """The skeleton, in its source's axes, with a depth of zero."""
    return replace(skeleton, positions=skeleton.positions * [1, 1, 0])


def lacks_depth(skeleton: Skeleton) -> bool:
    """Whether a skeleton, in its source's axes, is a picture's that was padded with zeros."""
    depth = skeleton.positions[..., 2]
    return bool(not (np.abs(depth) > 0).any() and (depth == 0).any() and PoseSample(skeleton).is_pictured())


def is_in_fractions(skeleton: Skeleton, flat: bool) -> bool:
    """Whether the x and y of a skeleton, in its source's axes, are fractions of a picture's width and height."""
    sample = PoseSample(skeleton)
    points = sample.at(skeleton.joints)
    shoulders = sample.at(["left_shoulder", "right_shoulder"])
    inner = shoulders if np.isfinite(shoulders).any() else points
    inner = inner[np.isfinite(inner[..., 0])]
    if not len(inner) or np.nanmax(np.abs(points)) > FAR_OUTSIDE:
        return False
    if ((inner[:, :2] >= 0) & (inner[:, :2] <= 1)).all(axis=1).mean() < MOSTLY:
        return False
    if flat:
        return True
    # Metres may lie between 0 and 1 too, but then y runs upward, or z is a height or the distance from a camera.
    in_picture = PoseSample(without_depth(skeleton))
    is_from_hips = np.nanmin(points[..., 2]) < -MIN_DEPTH and np.nanmean(inner[:, 2]) < MAX_LEAN
    return bool(is_from_hips and in_picture.up("-y") != "y")


def picture_size(image_size: list[float] | None) -> np.ndarray:
    """The option `image_size`, by which to multiply fractions of a picture. Raises `InputError` if it is not given."""
    if image_size is None:
        raise InputError(
            "its x and y are fractions of the picture's width and height, which bends every angle. Give the picture's "
            "size in pixels, as in reader = {image_size = [1920, 1080]}, or [1, 1] if both have the same scale."
        )
    return np.array(image_size)


def standing(skeleton: Skeleton) -> Skeleton:
    """A flat skeleton, Z up, laid in the X–Z plane, with its lowest point at zero."""
    across = skeleton.positions[..., 0] + skeleton.positions[..., 1]  # One of the two is zero.
    height = skeleton.positions[..., 2]
    return replace(skeleton, positions=np.stack([across, 0 * across, height - np.nanmin(height)], axis=2), flat=True)
