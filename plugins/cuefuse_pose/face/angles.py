"""The head's yaw, pitch and roll, by a rigid fit of an average face to the mesh.

The network sees only a crop, so the angles are from the line between the camera and the head. A face that looks into
the lens has none, wherever it is in the picture, and cutting or zooming the picture changes nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from cuefuse_pose.face.mesh import OPPOSITE

# Points on bone, which speech, smiles and brows hardly move: the bridge of the nose, the eyes' corners, the top of the
# forehead, the temples and before the ears. Each is the network's mean over 50 faces seen from the front, scaled to
# 90 mm between the eyes' outer corners, and turned so that the chin is straight below the forehead.
# x is to the person's left, y down and z back.
_LEFT_HALF = {
    10: (0.0, -56.9, -13.0),
    168: (0.0, -6.2, -21.2),
    6: (0.0, 1.7, -26.1),
    197: (0.0, 8.6, -31.6),
    195: (0.0, 14.9, -37.4),
    5: (0.0, 21.6, -43.5),
    263: (45.0, 0.0, 0.0),
    362: (17.6, 1.4, -5.4),
    343: (13.9, 12.7, -18.0),
    297: (34.8, -52.5, -5.5),
    251: (64.9, -21.7, 27.6),
    356: (69.1, 8.6, 48.2),
    454: (68.2, 23.7, 51.6),
}
_AVERAGE = _LEFT_HALF | {int(OPPOSITE[point]): (-x, y, z) for point, (x, y, z) in _LEFT_HALF.items()}
STABLE_POINTS = np.array(list(_AVERAGE))
_SHAPE = np.array(list(_AVERAGE.values()))
_SHAPE -= _SHAPE.mean(axis=0)
# The network reads large turns short: photographs laid on their own meshes and turned by 15, 30, 45 and 60 degrees
# read 13, 26, 37 and 48. Adding this share for each degree brings all within 3, and leaves small turns alone.
YAW_SHORTFALL = 0.004


class HeadPose(NamedTuple):
    """How the average face lies on a mesh.

    Attributes:
        rotation: Shape (3, 3). Its columns are the head's left, down and back, in the picture's axes.
        scale: Pixels to a millimetre of the average face.
    """

    rotation: np.ndarray
    scale: float

    @classmethod
    def of(cls, mesh: np.ndarray) -> "HeadPose":
        """The least-squares fit to a mesh of shape (points, 3), by Kabsch's method."""
        left, spread, right = np.linalg.svd(mesh[STABLE_POINTS].T @ _SHAPE)
        return cls(left @ right, float(spread.sum() / np.vdot(_SHAPE, _SHAPE)))

    @property
    def angles(self) -> np.ndarray:
        """Yaw, pitch and roll in degrees, as `Face.angles` has them."""
        (left_x, down_x, back_x), (_, _, back_y), (_, _, back_z) = self.rotation.tolist()
        yaw = math.degrees(math.atan2(-back_x, math.hypot(back_y, back_z)))
        pitch, roll = math.degrees(math.atan2(back_y, back_z)), math.degrees(math.atan2(-down_x, left_x))
        return np.array([yaw * (1 + YAW_SHORTFALL * abs(yaw)), pitch, roll])
