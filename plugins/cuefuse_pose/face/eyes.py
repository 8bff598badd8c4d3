"""Lids and gaze, by MediaPipe's iris network (Ablavatski et al., "Real-time Pupil Tracking from Monocular Video")."""

import math
from pathlib import Path

import numpy as np

from cuefuse.signals.face import CLOSED_EYE, EYE_CORNERS
from cuefuse_pose.detection import Crop
from cuefuse_pose.face.angles import HeadPose
from cuefuse_pose.face.mesh import MirroredCrop
from cuefuse_pose.glimpses import glimpse
from cuefuse_pose.networks import LiteRtNetwork

# Millimetres between an eye's corners in the average face, and a crop's side over that, as in MediaPipe's graph.
EYE_WIDTH, CROP_PER_EYE = 28.0, 2.3
# The network's numbers for the eye's corners, and for the middle three points of each lid.
OUTER, INNER, LOWER_LID, UPPER_LID = 0, 8, slice(3, 6), slice(11, 14)
# Eye widths by which the lower lid's middle lies below the corners, and ahead of them, in the average face.
LID_BELOW, LID_AHEAD = 0.08, 0.17
# Millimetres from the eyeball's pivot to the iris, and from between the corners to that pivot: outward, down and back.
# The first two are where the iris mostly lies in 35 clips; the others are an adult's anatomy.
EYE_RADIUS, PIVOT = 11.0, (1.0, -0.5, 6.0)
# The fewest pixels across an eye that show its lids, and its iris. They are faces 35 and 50 pixels wide.
MIN_LID_PIXELS, MIN_IRIS_PIXELS = 7.0, 10.0
# Seconds between measurements: at most about 30 a second, and at least 4.
MIN_STEP, MAX_STEP = 0.028, 0.25
# The eyes are measured again once their pixels correlate less than this with those last measured. A fifth of the
# frames then gives the blinks nearly as well as all do.
SAME_LOOK = 0.935
# Those pixels are a `glimpse` of the middle of the crop: its share of the side, and its rows and columns.
GLIMPSE_WIDTH, GLIMPSE_SHAPE = 0.75, (10, 18)


class EyeNetwork:
    """Measures an eye. It keeps nothing from one call to the next.

    Args:
        path: The file `iris_landmark.tflite`.
    """

    def __init__(self, path: Path) -> None:
        self._network = LiteRtNetwork(path, outputs=(0, 1), darkest=0, repeats=True)

    def measure(self, image: np.ndarray, crop: Crop, pose: HeadPose) -> tuple[float, float, float]:
        """The opening of the eye in one of `eye_crops`, and its yaw and pitch in the head, in degrees or NaN."""
        lids, iris = (points.reshape(-1, 3)[:, :2] / self._network.side for points in self._network(image, crop))
        opening = _opening(lids, crop, pose)
        if opening < CLOSED_EYE or EYE_WIDTH * pose.scale < MIN_IRIS_PIXELS:
            return opening, math.nan, math.nan
        outward = 1 if isinstance(crop, MirroredCrop) else -1
        pivot = pose.rotation[:2] @ np.multiply(PIVOT, (outward, 1, 1))
        offset = crop.turn() @ (iris[0] - (lids[OUTER] + lids[INNER]) / 2) * CROP_PER_EYE * EYE_WIDTH
        across = (offset - pivot) / EYE_RADIUS
        left, down, back = np.append(across, -math.sqrt(max(1 - across @ across, 0))) @ pose.rotation
        return opening, math.degrees(math.atan2(left, -back)), math.degrees(math.atan2(-down, math.hypot(left, back)))


def _opening(lids: np.ndarray, crop: Crop, pose: HeadPose) -> float:
    """The gap between the lids in eye widths, from their points in fractions of the crop.

    In a blurred eye the network moves both lids together. So the lower lid, which hardly moves in truth, is put
    halfway between where the network has it and where it lies in the average face.
    """
    upper, lower = (CROP_PER_EYE * (float(lids[lid, 1].sum()) / 3 - 0.5) for lid in (UPPER_LID, LOWER_LID))
    _, down, back = (crop.turn()[:, 1] @ pose.rotation[:2]).tolist()
    usual = LID_BELOW * down - LID_AHEAD * back
    # A head that is tipped shows the gap shortened.
    return max((lower + usual) / 2 - upper, 0) / down


def eye_crops(mesh: np.ndarray, pose: HeadPose) -> tuple[Crop, Crop]:
    """The squares around the person's left and right eye. The network knows right eyes, so the left is mirrored."""
    left, right = ((mesh[outer] + mesh[inner]) / 2 for outer, inner in EYE_CORNERS)
    side, angle = CROP_PER_EYE * EYE_WIDTH * pose.scale, math.atan2(pose.rotation[1, 0], pose.rotation[0, 0])
    return MirroredCrop(left[0], left[1], side, angle), Crop(right[0], right[1], side, angle)


class EyeTracker:
    """Measures one person's eyes whenever they look different, and keeps the values in between."""

    def __init__(self, network: EyeNetwork) -> None:
        self._network = network
        self._time = -math.inf
        self._sides: list[int] = []
        self._look = np.empty(0)
        self._values = np.full((2, 3), np.nan)

    def see(self, image: np.ndarray, time: float, mesh: np.ndarray, pose: HeadPose, seen: np.ndarray) -> np.ndarray:
        """The left and right eye's opening, yaw and pitch in the next frame, with shape (2, 3). NaN unless `seen`."""
        sides = [side for side in (0, 1) if seen[side]]
        if not sides or EYE_WIDTH * pose.scale < MIN_LID_PIXELS:
            return np.full((2, 3), np.nan)
        fresh = sides == self._sides and time - self._time < MAX_STEP
        if fresh and time - self._time < MIN_STEP:
            return self._values
        crops = eye_crops(mesh, pose)
        look = np.array([glimpse(image, crops[side], GLIMPSE_WIDTH, GLIMPSE_SHAPE) for side in sides])
        if fresh and np.vdot(look, self._look) > SAME_LOOK * len(sides):
            return self._values
        self._time, self._sides, self._look = time, sides, look
        self._values = np.full((2, 3), np.nan)
        self._values[sides] = [self._network.measure(image, crops[side], pose) for side in sides]
        return self._values
