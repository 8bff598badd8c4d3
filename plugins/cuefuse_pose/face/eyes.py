"""Lids and gaze, by MediaPipe's iris network (Ablavatski et al., "Real-time Pupil Tracking from Monocular Video")."""

import math
from pathlib import Path

import numpy as np

from cuefuse_pose.detection import Crop
from cuefuse_pose.face.angles import HeadPose
from cuefuse_pose.face.mesh import MirroredCrop
from cuefuse_pose.networks import LiteRtNetwork

# The mesh's numbers for the outer and inner corner of the person's left and right eye.
CORNERS = np.array([[263, 362], [33, 133]])
# Millimetres between an eye's corners in the average face.
EYE_WIDTH = 28.0
CROP_PER_EYE = 2.3


class EyeNetwork:
    """Measures an eye. It keeps nothing from one call to the next."""

    def __init__(self, path: Path) -> None:
        self._network = LiteRtNetwork(path, outputs=(0, 1), darkest=0, repeats=True)

    def measure(self, image: np.ndarray, mesh: np.ndarray, pose: HeadPose, side: int) -> np.ndarray:
        """The opening, yaw and pitch of the left (0) or right (1) eye."""
        x, y, _ = mesh[CORNERS[side]].mean(axis=0).tolist()
        width = EYE_WIDTH * pose.scale
        kind = Crop if side else MirroredCrop
        crop = kind(x, y, CROP_PER_EYE * width, math.atan2(pose.rotation[1, 0], pose.rotation[0, 0]))
        lids, iris = (each.reshape(-1, 3)[:, :2] / self._network.side for each in self._network(image, crop))
        opening = CROP_PER_EYE * (lids[3:6, 1] - lids[11:14, 1]).mean()
        lids, iris = crop.placed(lids[:16]), crop.placed(iris[:1])[0]
        centre = lids[[0, 8]].mean(axis=0) + 6 * pose.scale * pose.rotation[:2, 2]
        across = np.clip((iris - centre) / (11 * pose.scale), -0.7, 0.7)
        left, down, _ = np.append(across, -math.sqrt(1 - across @ across)) @ pose.rotation
        return np.array([max(opening, 0), math.degrees(math.asin(left)), -math.degrees(math.asin(down))])
