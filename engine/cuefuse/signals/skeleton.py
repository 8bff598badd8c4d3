"""Joint positions over time, whether captured or estimated from video."""

from dataclasses import dataclass

import numpy as np

from cuefuse.errors import InputError, listing
from cuefuse.signals.drawing import draw_bones, frame_at
from cuefuse.signals.timed import Frames, checked_times

_AXIS = ("pelvis", "l5", "l3", "t12", "t8", "neck", "head", "nose")
# `shoulder` is the shoulder joint, `hand` the wrist and `foot` the ankle. Left is the person's left.
_PAIRED = (
    *("eye", "ear", "clavicle", "shoulder", "elbow", "hand", "fingertip"),
    *("hip", "knee", "foot", "heel", "toe"),
)
JOINTS = (*_AXIS, *(f"{side}_{joint}" for side in ("left", "right") for joint in _PAIRED))

_KNOWN = frozenset(JOINTS)


@dataclass(frozen=True, eq=False)
class Skeleton(Frames):
    """A body's joints over time.

    Attributes:
        positions: Shape (frames, joints, 3), in metres, Z up, NaN where unseen.
        joints: A name from `JOINTS` for each joint.
        times: Shape (frames,). Seconds of each frame.
        confidence: Shape (frames, joints), from 0 to 1, where the source gives it.
        image: Shape (frames, joints, 2). Pixels in the upright picture, where the source is a video.
        flat: The source had no depth.
        root_relative: The source did not follow the body through the room.
        head_angles: Shape (frames, 3). The head's yaw, pitch and roll in degrees, as `Face.angles`, where the source
            is a video. NaN where no face is seen.
    """

    per_frame = ("positions", "times", "confidence", "image", "head_angles")

    positions: np.ndarray
    joints: tuple[str, ...]
    times: np.ndarray
    confidence: np.ndarray | None = None
    image: np.ndarray | None = None
    flat: bool = False
    root_relative: bool = False
    head_angles: np.ndarray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "positions", np.asarray(self.positions, dtype=np.float64))
        object.__setattr__(self, "joints", tuple(self.joints))
        if self.positions.shape[1:] != (len(self.joints), 3):
            raise InputError(f"positions must be frames × {len(self.joints)} × 3, not {self.positions.shape}.")
        if unknown := [joint for joint in self.joints if joint not in _KNOWN]:
            raise InputError(f"Unknown joints: {listing(unknown)}. Known: {', '.join(JOINTS)}.")
        object.__setattr__(self, "times", checked_times(self.times, len(self.positions)))
        if self.head_angles is not None and self.head_angles.shape != (len(self.times), 3):
            raise InputError(f"head_angles must be {len(self.times)} frames × 3, not {self.head_angles.shape}.")

    def joint(self, name: str) -> np.ndarray:
        """Return the positions of the joint `name`, with shape (frames, 3). They are all NaN if the source lacks it."""
        if name not in JOINTS:
            raise InputError(f"Unknown joint '{name}'. Known: {', '.join(JOINTS)}.")
        if name not in self.joints:
            return np.full((len(self.times), 3), np.nan)
        return self.positions[:, self.joints.index(name)]

    def draw(self, image: np.ndarray, time: float, scale: float) -> None:
        """Draw the bones that are seen on a frame of the source video, in place.

        Args:
            image: The upright RGB frame, with shape (height, width, 3).
            time: The frame's seconds.
            scale: The size of `image` over the video's own.
        """
        frame = frame_at(self.times, time)
        if self.image is not None and frame is not None:
            draw_bones(image, self.joints, self.image[frame] * scale)
