"""One person's face over time."""

from dataclasses import dataclass

import numpy as np

from cuefuse.errors import InputError
from cuefuse.signals.drawing import SIDE_COLOURS, frame_at, pen
from cuefuse.signals.timed import Frames, checked_times

MESH_POINTS = 468
# The mesh's numbers for the outer and inner corner of the person's left and right eye.
EYE_CORNERS = ((263, 362), (33, 133))
# An eye whose opening is below this is closed. An open one has about 0.25.
CLOSED_EYE = 0.12
# The mesh's numbers for the bridge of the nose.
_BRIDGE = 6
# RGB of the mesh, of the head's axes to the left, up and forward, and of a closed eye.
_MESH_COLOUR = (190, 255, 190)
_AXIS_COLOURS = ((255, 60, 60), (0, 200, 0), (70, 110, 255))
_CLOSED_COLOUR = (255, 0, 255)


@dataclass(frozen=True, eq=False)
class Face(Frames):
    """A face's mesh, pose and eyes in each frame of a video. All are NaN where the face, or that part, is unseen.

    Attributes:
        times: Shape (frames,). Seconds of each frame.
        mesh: Shape (frames, points, 3), float32. MediaPipe's 468 points, in pixels of the upright picture: x to the
            right, y down and z away from the camera.
        angles: Shape (frames, 3). The head's yaw, pitch and roll in degrees, zero when it faces the lens upright.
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

    def draw(self, image: np.ndarray, time: float, scale: float) -> None:
        """Draw the mesh, the head's axes, each open eye's gaze and a bar on each closed one, in place.

        Args:
            image: The upright RGB frame of the source video, with shape (height, width, 3).
            time: The frame's seconds.
            scale: The size of `image` over the video's own.
        """
        import cv2

        frame = frame_at(self.times, time)
        if frame is None or not np.isfinite(self.mesh[frame]).any():
            return
        points = self.mesh[frame, :, :2] * scale
        seen = points[np.isfinite(points).all(axis=1)]
        size = float(np.ptp(seen, axis=0).max())
        # Dots would hide a small face, so it gets fewer.
        for x, y in seen[:: max(round(150 / max(size, 1)), 1)].tolist():
            cv2.circle(image, (round(x), round(y)), int(size / 250), _MESH_COLOUR, cv2.FILLED)
        width = min(pen(image), max(round(size / 60), 1))
        head = _rotation(*self.angles[frame])
        for axis, colour in zip((head * (1, -1, -1)).T, _AXIS_COLOURS, strict=True):
            _line(image, points[_BRIDGE], points[_BRIDGE] + 0.7 * size * axis[:2], colour, width)
        looking = -(head @ _rotation(*self.gaze[frame]))[:2, 2]
        for side, corners, opening in zip(
            ("left", "right"), points[EYE_CORNERS, :], self.eye_opening[frame], strict=True
        ):
            if opening < CLOSED_EYE:
                _line(image, corners[0], corners[1], _CLOSED_COLOUR, 2 * width)
            elif np.isfinite(opening):
                middle = corners.mean(axis=0)
                _line(image, middle, middle + 0.7 * size * looking, SIDE_COLOURS[side], width)


def _rotation(yaw: float, pitch: float, roll: float = 0.0) -> np.ndarray:
    """Its columns are left, down and back after a turn by these degrees, in the picture's axes."""
    angles = np.radians([yaw, pitch, roll])
    (cos_y, cos_p, cos_r), (sin_y, sin_p, sin_r) = np.cos(angles), np.sin(angles)
    tip = np.array([[1, 0, 0], [0, cos_p, sin_p], [0, -sin_p, cos_p]])
    turn = np.array([[cos_y, 0, -sin_y], [0, 1, 0], [sin_y, 0, cos_y]])
    lean = np.array([[cos_r, -sin_r, 0], [sin_r, cos_r, 0], [0, 0, 1]])
    return tip @ turn @ lean


def _line(image: np.ndarray, start: np.ndarray, end: np.ndarray, colour: tuple[int, int, int], width: int) -> None:
    import cv2

    if np.isfinite([start, end]).all():
        cv2.line(
            image, np.rint(start).astype(int).tolist(), np.rint(end).astype(int).tolist(), colour, width, cv2.LINE_AA
        )
