"""One person's face over time."""

from dataclasses import dataclass

import numpy as np

from cuefuse.errors import InputError
from cuefuse.signals._frames import Frames
from cuefuse.signals.timed import checked_times

MESH_POINTS = 468


@dataclass(frozen=True, eq=False)
class Face(Frames):
    """A face's mesh, pose and eyes in each frame of a video. All are NaN where the face, or that part, is unseen.

    Attributes:
        times: Shape (frames,). Seconds of each frame.
        mesh: Shape (frames, points, 3), float32. MediaPipe's 468 points, in pixels of the upright picture: x to the
            right, y down and z away from the camera.
        angles: Shape (frames, 3). The head's yaw, pitch and roll in degrees, zero when it faces the camera upright.
            They grow as it turns to the person's left, tips up, and leans to the person's left shoulder.
        eye_opening: Shape (frames, 2). The gap between the lids over the eye's width, for the person's left and
            right eye.
        gaze: Shape (frames, 2). The eyes' yaw and pitch within the head, in degrees, with the signs of `angles`.
    """

    per_frame = ("times", "mesh", "angles", "eye_opening", "gaze")

    times: np.ndarray
    mesh: np.ndarray
    angles: np.ndarray
    eye_opening: np.ndarray
    gaze: np.ndarray

    def __post_init__(self) -> None:
        if self.mesh.shape[1:] != (MESH_POINTS, 3):
            raise InputError(f"mesh must be frames × {MESH_POINTS} × 3, not {self.mesh.shape}.")
        object.__setattr__(self, "times", checked_times(self.times, len(self.mesh)))
