"""Following the mesh of one face from frame to frame."""

import math

import numpy as np

from cuefuse_pose.detection import Crop
from cuefuse_pose.face.mesh import MIN_PRESENCE, MeshNetwork, crop_around, is_on, shift

# Seconds. A face that was not found is looked for again after this, and one last seen longer ago is found anew.
RETRY_STEP = 0.19
MAX_STEP = 0.3
# The points' movement from one fit to the next, over the crop's side, beyond which it is a jump: about 15 mm.
MAX_MOVEMENT = 0.06
# The crop stays until the face has left it by this share, so that its own jitter does not move a still face.
CROP_SLACK = 0.015
# How much of the estimate of the bias each fit replaces. It then follows the head within a third of a second.
BIAS_GAIN = 0.2


class MeshTracker:
    """Fits the mesh where the face last was, and holds it to the subject's head.

    The network is not symmetric: a mirror changes its angles by about a degree, and makes a smile lopsided. So fits are
    plain and mirrored in turn, and what alternates between them is taken out. That costs half as much as doing both.

    Attributes:
        steady: Whether the last mesh followed smoothly from the one before, so that frames between may be interpolated.
    """

    def __init__(self, network: MeshNetwork) -> None:
        self.steady = False
        self._network = network
        self._time = -math.inf
        self._crop: Crop | None = None
        self._mirrored = False
        # The last fit as the network gave it, and how far a plain fit lies from the mean of both kinds.
        self._raw = self._bias = np.empty(0)

    def see(self, image: np.ndarray, time: float, head: np.ndarray) -> np.ndarray | None:
        """The mesh in the next frame, given the subject's head (x, y, size, roll), or None if it shows no face."""
        self.steady = False
        if np.isnan(head).any():
            self._crop, self._time = None, -math.inf
            return None
        if self._crop is None and time - self._time < RETRY_STEP:
            return None
        mesh = None
        if self._crop is not None and time - self._time < MAX_STEP:
            mesh = self._follow(image, self._crop, head)
            self.steady = mesh is not None
        if mesh is None:
            mesh = self._network.find(image, head)
        if mesh is None and self._crop is not None:
            mesh = self._network.settle(image, self._crop, head)
        if not self.steady:
            self._restart(mesh)
        self._time = time
        return mesh

    def _restart(self, mesh: np.ndarray | None) -> None:
        self._crop = None if mesh is None else crop_around(mesh)
        if mesh is not None:
            self._raw, self._bias = mesh, np.empty(0)

    def _follow(self, image: np.ndarray, crop: Crop, head: np.ndarray) -> np.ndarray | None:
        self._mirrored = not self._mirrored
        sign = -1 if self._mirrored else 1
        fit = self._network.fit(image, crop, self._mirrored)
        change = fit.mesh - self._raw
        movement = math.sqrt(np.vdot(change, change) / len(change))
        if fit.presence < MIN_PRESENCE or movement > MAX_MOVEMENT * crop.side:
            return None
        if self._bias.size:
            self._bias += BIAS_GAIN * (sign * change / 2 - self._bias)
        else:
            self._bias = sign * (fit.mesh - self._network.fit(image, crop, not self._mirrored).mesh) / 2
        self._raw = fit.mesh
        mesh = fit.mesh - sign * self._bias
        around = crop_around(mesh)
        if shift(crop, around) > CROP_SLACK:
            self._crop = around
        return mesh if is_on(around, head) else None
