"""A skeleton's unit, up axis and handedness, as its own proportions and posture show them."""

from collections.abc import Sequence
from itertools import compress
from typing import Literal

import numpy as np

from cuefuse.geometry import length, unit
from cuefuse.layouts import SIDES
from cuefuse.signals import Skeleton

Axis = Literal["x", "y", "z", "-x", "-y", "-z"]
Unit = Literal["m", "cm", "mm", "in"]

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
# Rotations that bring each axis to +Z. With Y up, (x, y, z) is the source's (z, x, y), as Xsens has it.
_CYCLES = {axis: np.roll(np.eye(3), 2 - i, axis=0) for i, axis in enumerate("xyz")}
TURNS = _CYCLES | {f"-{axis}": np.diag([-1.0, 1.0, -1.0]) @ turn for axis, turn in _CYCLES.items()}

# Upper joint, lower joint, metres between them in round figures for a person of 1.72 m, and how well
# the bone shows which way is up in people who stand or sit.
_BONES = [
    ("neck", "pelvis", 0.50, 3.0),
    ("head", "neck", 0.15, 0.5),
    ("left_shoulder", "right_shoulder", 0.35, 0.0),
    *(
        (f"{side}_{upper}", f"{side}_{lower}", metres, weight)
        for side in SIDES
        for upper, lower, metres, weight in [
            ("shoulder", "elbow", 0.29, 0.25),
            ("elbow", "hand", 0.25, 0.0),
            ("hip", "knee", 0.42, 0.25),
            ("knee", "foot", 0.42, 0.75),
        ]
    ),
]
_UPPER, _LOWER, _LENGTHS, _WEIGHTS = zip(*_BONES, strict=True)
# Sources disagree too much on where the head is for the neck to be a ruler.
_IS_RULER = np.array(_UPPER) != "head"
# The bones that give a body's size, with their metres: trunk, shoulders, then the left limbs' and the right's.
RULERS = [bone[:3] for bone in compress(_BONES, _IS_RULER)]

# Sizes, as multiples of that person's, at which a unit is believed: when guessed (1.2 to 2.1 m), and when stated.
GUESSED_SIZES, STATED_SIZES = (0.7, 1.22), (0.25, 2.0)
# Added to the cosine between the body and a format's usual up axis, so that stooping does not overturn it.
BENEFIT_OF_DOUBT = 0.3
# Metres by which toes, knees and nose together must point backward for the axes to be taken as left-handed.
CLEARLY_BACKWARD = 0.06
# The share by which a rigid bone's length may vary from frame to frame. A picture's vary by more.
RIGID = 0.01
# Frames that are looked at, spread over the recording.
SAMPLE = 100


class PoseSample:
    """A sample of a skeleton's poses, in its source's units and axes, from which those are inferred."""

    def __init__(self, skeleton: Skeleton) -> None:
        counts = np.isfinite(skeleton.positions[..., 0]).sum(axis=1)
        fullest = np.flatnonzero(2 * counts > counts.max()) if counts.any() else np.arange(1)
        poses = skeleton.positions[fullest[:: len(fullest) // SAMPLE + 1]]
        self._poses = np.concatenate([poses, np.full((len(poses), 1, 3), np.nan)], axis=1)
        self._places = {joint: place for place, joint in enumerate(skeleton.joints)}
        self._bones = self.at(_UPPER) - self.at(_LOWER)
        self._lengths = length(self._bones)
        self._lengths[self._lengths == 0] = np.nan
        # In a picture, a bone shows its whole length only now and then.
        sizes = (quantile(self._lengths, 0.75 if skeleton.flat else 0.5) / _LENGTHS)[_IS_RULER]
        self.sizes = np.sort(sizes[np.isfinite(sizes)])
        """For each bone that is seen, its length over the standard person's."""

    def at(self, joints: Sequence[str]) -> np.ndarray:
        """Poses × `joints` × 3, with NaN for a joint that is unseen or that the skeleton lacks."""
        return self._poses[:, [self._places.get(joint, -1) for joint in joints]]

    @property
    def size(self) -> float:
        """The source's units in a metre, if this were the standard person."""
        return float(self.sizes[len(self.sizes) // 2] + self.sizes[(len(self.sizes) - 1) // 2]) / 2

    def scale(self, stated: float | None) -> float:
        """Infer the metres in one of the source's units.

        The first of these that gives a body of human size is taken: `stated` (the file's own metres in a unit), a
        common unit, or whatever makes the body the standard person's size.
        """
        if stated and STATED_SIZES[0] <= stated * self.size <= STATED_SIZES[1]:
            return stated
        fitting = (each for each in METRES.values() if GUESSED_SIZES[0] <= each * self.size <= GUESSED_SIZES[1])
        return next(fitting, 1 / self.size)

    def up(self, usual: Axis) -> str:
        """Infer the axis that points up, such as "-y", from the trunk and legs. The format's `usual` is favoured."""
        directions = self._bones / self._lengths[..., None]
        upward = _WEIGHTS @ np.where(np.isnan(directions), 0, directions).sum(axis=0)
        doubt = BENEFIT_OF_DOUBT * np.linalg.norm(upward)
        return max(TURNS, key=lambda axis: (TURNS[axis][2] @ upward + doubt * (axis == usual), axis == usual))

    def is_pictured(self) -> bool:
        """Whether poses in the X–Y plane are a picture's: its Y runs downward, or its bones change their lengths."""
        changes = quantile(self._lengths, 0.9) / quantile(self._lengths, 0.1) - 1
        return self.up("y") == "-y" or (changes > RIGID).sum() > (changes <= RIGID).sum()

    def is_mirrored(self, scale: float) -> bool:
        """Whether the axes are left-handed: toes, knees and nose clearly point behind the body's left and right.

        Args:
            scale: Metres in one of the source's units.
        """
        pairs = [self.at([f"{side}_{joint}" for side in SIDES]) for joint in ("shoulder", "hip", "knee", "foot", "toe")]
        shoulders, hips, knees, feet, toes = (pair[:, 0] / 2 + pair[:, 1] / 2 for pair in pairs)
        ahead = np.stack([toes - feet, knees - feet, self.at(["nose"])[:, 0] - shoulders], axis=1)
        # Along the body's own segments, so that it holds for people who lie down.
        upward = np.stack([knees - feet, hips - feet, shoulders - hips], axis=1)
        reach = (ahead * unit(np.cross(pairs[1][:, :1] - pairs[1][:, 1:], upward))).sum(axis=2)
        return bool(scale * np.nansum(quantile(reach, 0.5)) < -CLEARLY_BACKWARD)


def quantile(values: np.ndarray, share: float) -> np.ndarray:
    """The quantile of each column, leaving out NaN. Unlike NumPy's, it does not warn of an empty column."""
    ranks = (share * np.isfinite(values).sum(axis=0)).astype(int)
    return np.sort(values, axis=0)[ranks, np.arange(values.shape[1])]
