"""One person in one frame, whether found by their face or by their body."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from cuefuse_pose.appearance import GRID, Appearance
from cuefuse_pose.detection import EARS, FACES_PER_BODY, HIPS, NOSE, SHOULDERS, Detection

# Lengths here are in faces, from brow to chin.
# The middle of the chest lies this far below the ears, and the patch that is sampled there is this wide and high.
CHEST_DROP, CHEST_PATCH = 1.6, (1.6, 1.3)
# The same for the hair, which lies above the ears, and the size of the patch on the face.
HAIR_RISE, HAIR_PATCH, FACE_PATCH = 0.55, (0.8, 0.45), (0.6, 0.7)
# Hair, face and chest. Faces differ least in colour.
PART_WEIGHTS = np.array([1.5, 1.0, 3.0])
# In a dim picture everybody's colours are alike. So they are brightened, at most this much, to bring the face to
# this grey level.
MAX_LIFT, FACE_LEVEL = 4.0, 140
# The nose is this far to one side of the ears in a full profile, as the face detectors place them.
PROFILE = 0.6
# Heads nearer to each other than this are one.
SAME_HEAD = 0.7

_STEPS = (np.arange(GRID) + 0.5) / GRID - 0.5
_PATCH = np.stack(np.meshgrid(_STEPS, _STEPS), axis=-1).reshape(-1, 2)


@dataclass(frozen=True, eq=False)
class Sighting:
    """A head, and how its owner looks.

    Attributes:
        time: Seconds.
        head: (x, y, size, roll), as in `Subject`.
        look: The colours of hair, face and chest.
        score: The face detector's probability, or 0 for somebody found by their body.
        facing: From 1 for a face that is turned to the camera, to 0 for a profile or no face.
        body: What the pose network saw, if they were found by it.
    """

    time: float
    head: np.ndarray
    look: Appearance
    score: float = 0.0
    facing: float = 0.0
    body: Detection | None = None

    @classmethod
    def of_face(cls, image: np.ndarray, time: float, score: float, size: float, points: np.ndarray) -> Self:
        """From a face's size and 7 × 2 pixels: its middle, both eyes, nose, mouth and both ears."""
        middle, right_eye, left_eye, nose, mouth, right_ear, left_ear = points
        ears = (right_ear + left_ear) / 2
        # In a profile the eyes coincide and the mouth lies below them, so both lines are needed for the roll.
        across, down = left_eye - right_eye, mouth - (right_eye + left_eye) / 2
        roll = math.atan2(across[1] - down[0], across[0] + down[1])
        turn = abs((nose - ears) @ (math.cos(roll), math.sin(roll))) / size
        look = _look(
            image, middle, ears, ears + np.array([0, CHEST_DROP * size]), size, 1.0, _lift(image, middle, size)
        )
        return cls(time, np.array([*middle, size, math.degrees(roll)]), look, score, max(1 - turn / PROFILE, 0))

    @classmethod
    def of_body(cls, image: np.ndarray, time: float, body: Detection) -> Self:
        """From the landmarks of a body, whose face may be turned away."""
        size = body.size / FACES_PER_BODY
        ears, shoulders, hips = (body.pixels[pair].mean(axis=0) for pair in (EARS, SHOULDERS, HIPS))
        middle = (ears + body.pixels[NOSE]) / 2
        right, down = body.axis[1] - body.axis[0]
        # A chest is about half as wide from the side.
        breadth = np.clip(math.dist(*body.pixels[SHOULDERS]) / (2 * size), 0.5, 1)
        look = _look(image, middle, ears, 0.8 * shoulders + 0.2 * hips, size, breadth, 1.0)
        return cls(time, np.array([*middle, size, math.degrees(math.atan2(right, -down))]), look, body=body)

    @property
    def place(self) -> np.ndarray:
        """The pixel (x, y) of the middle of the face."""
        return self.head[:2]

    @property
    def size(self) -> float:
        """Pixels from brow to chin."""
        return float(self.head[2])

    def coincides(self, other: "Sighting") -> bool:
        """Whether two sightings in one frame are of one head."""
        return math.dist(self.place, other.place) < SAME_HEAD * max(self.size, other.size)


def _look(
    image: np.ndarray, face: np.ndarray, ears: np.ndarray, chest: np.ndarray, size: float, breadth: float, lift: float
) -> Appearance:
    hair = (ears + face) / 2 - (0, HAIR_RISE * size)
    patches = size * np.array([HAIR_PATCH, FACE_PATCH, (breadth * CHEST_PATCH[0], CHEST_PATCH[1])])
    return Appearance.at(np.array([hair, face, chest])[:, None] + patches[:, None] * _PATCH, PART_WEIGHTS, image, lift)


def _lift(image: np.ndarray, face: np.ndarray, size: float) -> float:
    left, top = np.maximum(face - size / 4, 0).astype(int)
    side = math.ceil(size / 2)
    level = np.mean(cv2.mean(image[top : top + side, left : left + side])[:3])
    return float(np.clip(FACE_LEVEL / max(level, 1), 1, MAX_LIFT))
