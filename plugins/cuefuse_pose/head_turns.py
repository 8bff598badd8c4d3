"""The head's angles beside a skeleton, at a small part of the cost of a `Face`."""

import math

import numpy as np

from cuefuse_pose.detection import NOSE, Crop, Detection
from cuefuse_pose.face.angles import HeadPose
from cuefuse_pose.face.mesh import MeshNetwork, crop_around, crop_on_head, is_on

# Seconds between fits of the mesh: every third frame of 25 or 30 a second. A glance aside takes several.
FIT_STEP = 0.095
# Seconds between attempts where the head showed no face.
ATTEMPT_STEP = 0.3
# Pixels from brow to chin, below which a face has too little detail for the mesh.
MIN_FACE_PIXELS = 20
UNSEEN = np.full(3, np.nan)


class HeadTurns:
    """Fits the face mesh about ten times a second, and holds its angles in between."""

    def __init__(self, network: MeshNetwork) -> None:
        self._network = network
        self._angles = UNSEEN
        self._due = -math.inf
        # The crop that suited the last fit, and where the body's nose was then.
        self._last: tuple[Crop, np.ndarray] | None = None

    def see(self, image: np.ndarray, time: float, head: np.ndarray, body: Detection | None) -> np.ndarray:
        """Take the next frame, with the subject's head (x, y, size, roll) and body in it.

        Returns:
            Yaw, pitch and roll in degrees, as `Face.angles` has them. NaN where no face is seen.
        """
        if body is None or head[2] < MIN_FACE_PIXELS:
            self._angles, self._last = UNSEEN, None
        elif time >= self._due:
            nose = body.pixels[NOSE]
            mesh = self._mesh(image, head, nose)
            self._due = time + (ATTEMPT_STEP if mesh is None else FIT_STEP)
            self._angles = UNSEEN if mesh is None else HeadPose.of(mesh).angles
            self._last = None if mesh is None else (crop_around(mesh), nose)
        return self._angles

    def _mesh(self, image: np.ndarray, head: np.ndarray, nose: np.ndarray) -> np.ndarray | None:
        if self._last:
            crop, nose_then = self._last
            right, down = (nose - nose_then).tolist()
            crop = crop._replace(x=crop.x + right, y=crop.y + down)
        else:
            rough = self._network.fit(image, crop_on_head(head), mirrored=False)
            crop = crop_around(rough.mesh)
        fit = self._network.fit(image, crop, mirrored=False)
        return fit.mesh if fit.presence > 0 and is_on(crop_around(fit.mesh), head) else None
