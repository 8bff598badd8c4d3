"""Synthetic people whose walk and gestures are known by construction."""

from dataclasses import replace

import numpy as np

from cuefuse import NoSignal, Skeleton
from cuefuse.geometry import BODY, INDEX, PARENTS, STANDARD
from cuefuse_gait.extractors import Gait

LEG, STATURE = 0.83, 0.83 / 0.491


def walking(times, cycle=1.1, legs=(0.35, 0.35), arms=(0.3, 0.3), phase=0.0, speed=0.0, heading=0.0, knees=0.0):
    """Limbs that swing like pendulums by so many radians (left, right), which may vary with time, as may `heading`.
    The knees bend by up to `knees` radians in the forward swing."""
    turn = 2 * np.pi * (times / cycle + phase)
    positions = np.zeros((len(times), len(BODY), 3))
    for joint, parent in PARENTS.items():
        side, part = int(joint.startswith("right")), joint.partition("_")[2]
        own = turn + np.pi * side
        tilt = {"knee": legs[side], "foot": legs[side], "elbow": -arms[side], "hand": -arms[side]}.get(part, 0)
        tilt = tilt * np.sin(own) - (part == "foot") * knees * np.maximum(np.cos(own), 0) ** 2
        x, y, z = STANDARD[INDEX[joint]] - STANDARD[INDEX[parent]]
        bone = np.column_stack([x - z * np.sin(tilt), np.full(len(times), y), z * np.cos(tilt)])
        positions[:, INDEX[joint]] = positions[:, INDEX[parent]] + bone
    facing = np.exp(1j * heading) * np.ones(len(times))
    place = np.cumsum(facing * speed * np.gradient(times))
    ground = (positions[..., 0] + 1j * positions[..., 1]) * facing[:, None] + place[:, None]
    return Skeleton(np.stack([ground.real, ground.imag, positions[..., 2] + 0.9], axis=2), BODY, times)


def posing(start=1.0, stop=3.0, **places):
    """Four seconds of standing, with joints at (forward, left, up) from the pelvis between `start` and `stop`."""
    times = np.arange(120) / 30
    joints = (*BODY, "nose", "left_ear", "right_ear")
    rest = np.vstack([STANDARD, (0.11, 0, 0.68), (0, 0.07, 0.7), (0, -0.07, 0.7)])
    positions = np.tile(rest, (len(times), 1, 1))
    for joint, place in places.items():
        positions[(start <= times) & (times < stop), joints.index(joint)] = place
    return Skeleton(positions, joints, times)


def without(skeleton, *endings):
    kept = [number for number, joint in enumerate(skeleton.joints) if not joint.endswith(endings)]
    return replace(skeleton, positions=skeleton.positions[:, kept], joints=[skeleton.joints[n] for n in kept])


def mirrored(skeleton):
    sides = {"left": "right", "right": "left"}
    joints = ["_".join(sides.get(word, word) for word in joint.split("_")) for joint in skeleton.joints]
    return replace(skeleton, positions=skeleton.positions * (1, -1, 1), joints=joints)


def turned(skeleton, radians):
    cos, sin = np.cos(radians), np.sin(radians)
    return replace(skeleton, positions=skeleton.positions @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def flattened(skeleton):
    """As a camera that looks along Y sees it."""
    return replace(skeleton, positions=skeleton.positions * (1, 0, 1), flat=True)


def walks(skeleton):
    try:
        return bool(Gait().extract(skeleton))
    except NoSignal:
        return False
