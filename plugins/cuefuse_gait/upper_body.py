"""The arms and head as gestures are judged: on the trunk's axes, in metres on an adult of 1.7 m."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cuefuse import NoSignal, Skeleton, geometry
from cuefuse.geometry import INDEX, STANDARD, length, unit
from cuefuse.layouts import SIDES, assemble
from cuefuse_gait.series import median, otherwise, smoothed
from cuefuse_gait.walk import pictured

# Frames a second: the shortest gesture then spans five.
RATE = 15
# The bones that tell a body's size.
_CHAIN = (("hip", "shoulder"), ("shoulder", "elbow"), ("elbow", "hand"))
BONES = (("left_shoulder", "right_shoulder"), *((f"{side}_{a}", f"{side}_{b}") for side in SIDES for a, b in _CHAIN))
# Metres from the wrist to the knuckles and to the elbow, from between the shoulders to the ears, and on to the nose.
KNUCKLES, FOREARM, NECK, NOSE = 0.09, 0.25, 0.22, 0.11
# Shoulders narrower than this (metres) in a picture are turned by over 50°: the view is from the side.
FRONTAL = 0.23
# Seconds over which size and view are averaged.
STEADY = 0.5
# Seconds over which the shoulders' depth is averaged: enough for its jitter, and little beside a turn of the body.
DEPTH_STEADY = 0.15
VERTICAL = np.array([0.0, 0, 1])


@dataclass(frozen=True)
class UpperBody:
    """The joints that the gesture rules look at, at `RATE` frames a second.

    Points have the shape (frames, 2, 3): the left and the right one, as (forward, left, up) from between the
    shoulders. NaN is unseen. A picture has no forward from the front or back, and no left from the side.

    Attributes:
        times: Seconds on the recording's clock, shape (frames,).
        stretch: For each frame, the number of gaps in the clock before it.
        head, nose: Shape (frames, 1, 3). The head's point lies between the ears.
        yaw, pitch: Degrees by which the face is turned to the left of the trunk, and below the horizontal. The yaw
            comes from the skeleton's `head_angles` where it has them.
    """

    times: np.ndarray
    stretch: np.ndarray
    shoulders: np.ndarray
    elbows: np.ndarray
    wrists: np.ndarray
    knuckles: np.ndarray
    hips: np.ndarray
    head: np.ndarray
    nose: np.ndarray
    yaw: np.ndarray
    pitch: np.ndarray

    @classmethod
    def of(cls, skeleton: Skeleton) -> Self:
        """Resample a skeleton, scale it and turn it to the trunk's axes. Raises `NoSignal` if nobody is in view."""
        start, skeleton = geometry.from_zero(skeleton)
        times, stretch = geometry.ticks(skeleton.times, RATE)
        if np.isnan(skeleton.positions).all():
            raise NoSignal("nobody is in view")
        nearest = np.interp(times, skeleton.times, np.arange(len(skeleton.times))).round().astype(int)
        body = _sampled(skeleton, nearest, times)
        middle = (body.joint("left_shoulder") + body.joint("right_shoulder")) / 2
        size = _size(body)

        def at(*joints: str) -> np.ndarray:
            return np.stack([(body.joint(joint) - middle) / size for joint in joints], axis=1)

        shoulders, elbows, wrists, tips, hips, ears = (
            at(f"left_{joint}", f"right_{joint}") for joint in ("shoulder", "elbow", "hand", "fingertip", "hip", "ear")
        )
        hands = (tips - wrists) * KNUCKLES / np.maximum(length(tips - wrists), KNUCKLES)[..., None]
        knuckles = otherwise(wrists + hands, along_forearm(elbows, wrists))
        # Rigs put `head` anywhere from the top of the neck to the crown, so only its direction is taken.
        head = otherwise(ears.mean(axis=1, keepdims=True), at("head") if body.flat else NECK * unit(at("head")))
        face = at("nose") - head
        axes = _axes(shoulders, hips, face[:, 0], body.flat)
        yaw, pitch = _gaze(face[:, 0], head[:, 0], axes, body.flat)
        if skeleton.head_angles is not None:
            yaw = _with_face(yaw, skeleton.head_angles[nearest, 0] - _trunk_yaw(skeleton, nearest))
        nose = otherwise((head + face) @ axes, head @ axes + (NOSE, 0, 0))
        shoulders, elbows, wrists, knuckles, hips = np.array([shoulders, elbows, wrists, knuckles, hips]) @ axes
        return cls(start + times, stretch, shoulders, elbows, wrists, knuckles, hips, head @ axes, nose, yaw, pitch)


def along_forearm(elbows: np.ndarray, wrists: np.ndarray) -> np.ndarray:
    """Where the knuckles are if the wrists are straight."""
    return wrists + (wrists - elbows) * KNUCKLES / FOREARM


def _sampled(skeleton: Skeleton, nearest: np.ndarray, times: np.ndarray) -> Skeleton:
    """The frames `nearest` to `times`, with short gaps filled. Of a video it is the picture that counts: a pose network
    puts a raised hand some 40 cm before the chest, whether it touches the body or not."""
    seen = skeleton if skeleton.image is None else pictured(skeleton)
    return assemble(seen.positions[nearest], seen.joints, times, flat=seen.flat)


def _size(body: Skeleton) -> np.ndarray:
    """Frames × 1: the source's units in a standard metre."""
    sizes = np.array(
        [length(body.joint(a) - body.joint(b)) / length(STANDARD[INDEX[a]] - STANDARD[INDEX[b]]) for a, b in BONES]
    )
    sizes[sizes < geometry.COINCIDENT] = np.nan
    # In a picture size changes with distance, and a bone can only look too short.
    size = smoothed(np.fmax.reduce(sizes), STEADY * RATE) if body.flat else np.full(len(body.times), median(sizes))
    return size[:, None]


def _axes(shoulders: np.ndarray, hips: np.ndarray, face: np.ndarray, flat: bool) -> np.ndarray:
    """Frames × 3 × (forward, left, up). Up runs along the trunk, or is the vertical where the hips are unseen."""
    up = otherwise(unit(-hips.mean(axis=1)), VERTICAL)
    across = shoulders[:, 0] - shoulders[:, 1]
    forward = unit(np.cross(across, up))
    left = np.cross(up, forward)
    if flat:
        frontal = smoothed(length(across), STEADY * RATE)[:, None] >= FRONTAL
        facing = np.where(smoothed(face[:, :1], STEADY * RATE) < 0, -1, 1) * np.cross((0, 1, 0), up)
        forward, left = np.where(frontal, np.nan, facing), np.where(frontal, left, np.nan)
    return np.stack([forward, left, up], axis=2)


def _gaze(face: np.ndarray, head: np.ndarray, axes: np.ndarray, flat: bool) -> tuple[np.ndarray, np.ndarray]:
    """Yaw and pitch in degrees, from the line from ears to nose. Without one, the pitch is that of the neck."""
    ahead, aside, _ = (face[:, None] @ axes)[:, 0].T
    lean = (head[:, None] @ axes)[:, 0, 0]
    if flat:
        ahead = np.sqrt(np.maximum(NOSE**2 - aside**2, 0))
    pitch = np.degrees(np.arcsin(np.clip(-face[:, 2] / (NOSE if flat else length(face)), -1, 1)))
    return np.degrees(np.arctan2(aside, ahead)), otherwise(pitch, geometry.angle(head, VERTICAL) * np.sign(lean))


def _trunk_yaw(skeleton: Skeleton, frames: np.ndarray) -> np.ndarray:
    """Degrees by which the shoulders are turned from the camera to their own left.

    They are taken to keep still unless the hips are seen too. In a close view, a pose network turns them with the head.
    """
    across = (skeleton.joint("left_shoulder") - skeleton.joint("right_shoulder"))[frames]
    hips = np.fmax(skeleton.joint("left_hip"), skeleton.joint("right_hip"))[frames]
    seen = np.flatnonzero(np.isfinite(across + hips).all(axis=1))
    if not len(seen):
        return np.zeros(len(frames))
    right, away, _ = smoothed(across, DEPTH_STEADY * RATE)[seen].T
    return np.interp(np.arange(len(frames)), seen, np.degrees(np.arctan2(away, right)))


def _with_face(by_pose: np.ndarray, by_face: np.ndarray) -> np.ndarray:
    """The yaw by the face where that is seen. Elsewhere the pose's, moved so that the two agree where both are."""
    by_face = (by_face + 180) % 360 - 180
    return otherwise(by_face, by_pose + np.nan_to_num(median(by_face - by_pose)))
