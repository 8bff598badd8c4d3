"""MediaPipe's face mesh on one frame (Kartynnik et al., "Real-time Facial Surface Geometry from Monocular Video")."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cuefuse.signals.face import EYE_CORNERS, MESH_POINTS
from cuefuse_pose.detection import Crop
from cuefuse_pose.networks import LiteRtNetwork

# The points down the middle of the face. The others are the right half, and then the left half in the same order.
MIDLINE = [0, 1, 2, 4, 5, 6, *range(8, 20), 94, 151, 152, 164, 168, 175, 195, 197, 199, 200]
_SIDES = np.setdiff1d(np.arange(MESH_POINTS), MIDLINE)
# For each point, the one that it becomes in a mirror.
OPPOSITE = np.arange(MESH_POINTS)
OPPOSITE[_SIDES] = np.roll(_SIDES, len(_SIDES) // 2)
# A crop's side over the mesh's longer side, as in MediaPipe's graph, and over a head's height from brow to chin.
CROP_PER_MESH, CROP_PER_HEAD = 1.5, 1.8
# A crop frames a face once it moves by less than this share of its side. Two rounds mostly suffice.
SETTLED, MAX_ROUNDS = 0.03, 4
# Log-odds. A face seen from the front has about 20. Near 0, as in a full profile, the angles are far off.
MIN_PRESENCE = 3.0
# The mean distance between the plain and the mirrored fit, over the crop's side. It is about 0.01 on a face, up to
# 0.03 on one that is half covered, and over 0.05 on the back of a head.
MAX_DISAGREEMENT = 0.045
# A mesh belongs to a head if their middles are this close, in heights of the head. Cheek to cheek is 0.8.
MAX_OFFSET = 0.6
MAX_SIZE_RATIO = 2.0


class MirroredCrop(Crop):
    """A square of the picture that a network sees as in a mirror."""

    def turn(self) -> np.ndarray:
        """The 2 × 2 map from the square's own axes to the picture's."""
        return super().turn() * (-1, 1)


class Fit(NamedTuple):
    """A mesh, with shape (points, 3) in pixels of the picture, and the network's log-odds that it is on a face."""

    mesh: np.ndarray
    presence: float


class MeshNetwork:
    """Fits the mesh to a face. It keeps nothing from one call to the next.

    Args:
        path: The file `face_landmark.tflite`.
    """

    def __init__(self, path: Path) -> None:
        self._network = LiteRtNetwork(path, outputs=(0, 1), darkest=0, repeats=True)

    def fit(self, image: np.ndarray, crop: Crop, mirrored: bool) -> Fit:
        """Run the network once on a square of an RGB image, as it is or in a mirror."""
        crop = MirroredCrop(*crop) if mirrored else crop
        points, presence = self._network(image, crop)
        axes = np.eye(3)
        axes[:2, :2] = crop.turn().T
        corner = crop.placed(np.zeros(2))
        mesh = points.reshape(MESH_POINTS, 3) @ (axes * (crop.side / self._network.side)) + (*corner, 0)
        return Fit(mesh.take(OPPOSITE, axis=0) if mirrored else mesh, presence.item())

    def find(self, image: np.ndarray, head: np.ndarray) -> np.ndarray | None:
        """The mesh of the face on a head (x, y, size, roll), or None if it shows none."""
        return self.settle(image, crop_on_head(head), head)

    def settle(self, image: np.ndarray, crop: Crop, head: np.ndarray) -> np.ndarray | None:
        """Move a crop until it frames the face, and give the mesh, or None if there is no face on this head.

        The mesh is the mean of the plain and the mirrored fit, in which the network's bias to one side cancels.
        """
        for _ in range(MAX_ROUNDS):
            plain, mirrored = self.fit(image, crop, False), self.fit(image, crop, True)
            mesh = (plain.mesh + mirrored.mesh) / 2
            former, crop = crop, crop_around(mesh)
            if max(plain.presence, mirrored.presence) < 0 or not is_on(crop, head):
                return None
            if shift(former, crop) < SETTLED:
                break
        presence = (plain.presence + mirrored.presence) / 2
        apart = np.linalg.norm(plain.mesh - mirrored.mesh, axis=1).mean() / crop.side
        return mesh if presence > MIN_PRESENCE and apart < MAX_DISAGREEMENT else None


def is_on(crop: Crop, head: np.ndarray) -> bool:
    """Whether the `crop_around` a mesh has about the place and size of a head (x, y, size, roll)."""
    x, y, size, _ = head.tolist()
    near = math.hypot(crop.x - x, crop.y - y) < MAX_OFFSET * size
    return near and 1 / MAX_SIZE_RATIO < crop.side / (CROP_PER_HEAD * size) < MAX_SIZE_RATIO


def shift(one: Crop, other: Crop) -> float:
    """How far the edge of a crop moves to become another, roughly, as a share of its side."""
    moved = math.hypot(one.x - other.x, one.y - other.y, (one.side - other.side) / 2) / one.side
    return math.hypot(moved, math.remainder(one.angle - other.angle, math.tau) / 2)


def crop_on_head(head: np.ndarray) -> Crop:
    """The square in which to look for the face on a head (x, y, size, roll)."""
    x, y, size, roll = head.tolist()
    return Crop(x, y, CROP_PER_HEAD * size, math.radians(roll))


def crop_around(mesh: np.ndarray) -> Crop:
    """The square in which the network expects a face with this mesh: centred, with the eyes level."""
    (left, _), (right, _) = EYE_CORNERS
    across, down = (mesh[left, :2] - mesh[right, :2]).tolist()
    angle = math.atan2(down, across)
    turn = Crop(0, 0, 1, angle).turn()
    upright = turn.T @ mesh[:, :2].T
    low, high = upright.min(axis=1), upright.max(axis=1)
    x, y = (turn @ (low + high) / 2).tolist()
    return Crop(x, y, CROP_PER_MESH * float((high - low).max()), angle)
