"""A synthetic walker with pendulums for limbs. The effect of stress is invented, not a finding."""

from pathlib import Path

import numpy as np

from cuefuse._files.atomic import atomic
from cuefuse.geometry import BODY, INDEX, PARENTS, STANDARD, length
from cuefuse.layouts import LAYOUTS, SIDES

RATE, SECONDS = 15, 3
# Seconds of a gait cycle, radians by which legs and arms swing, and the change in their logs per deviation of stress.
CYCLE, LEGS, ARMS = 1.1, 0.35, 0.3
HURRY, RESTRAINT = -0.06, -0.25
# Beyond this stress the left hand is in its pocket.
POCKETED = 1.0
# Metres from the pelvis to the elbow and the wrist, with the hand in its pocket.
IN_POCKET = {"left_elbow": (-0.08, 0.25, 0.21), "left_hand": (0.06, 0.15, 0.03)}


def write_walk(path: Path, stress: float, random: np.random.Generator) -> None:
    """Write an `.npy` of frames × the 23 joints of Xsens × 3, in metres from the pelvis with Z up."""
    phase = 2 * np.pi * (np.arange(RATE * SECONDS) / RATE / (CYCLE * np.exp(HURRY * stress)) + random.random())
    legs = LEGS * random.lognormal(0, 0.1)
    arms = ARMS * np.exp(RESTRAINT * stress)
    swings = {}
    for side, sign in zip(SIDES, (1, -1), strict=True):
        swings[f"{side}_knee"] = swings[f"{side}_foot"] = sign * legs
        swings[f"{side}_elbow"] = swings[f"{side}_hand"] = -sign * arms
    positions = np.zeros((len(phase), len(BODY), 3))
    for joint, parent in PARENTS.items():
        bone = STANDARD[INDEX[joint]] - STANDARD[INDEX[parent]]
        if joint in swings:
            tilt = swings[joint] * np.sin(phase)
            bone = length(bone) * np.column_stack([np.sin(tilt), 0 * tilt, -np.cos(tilt)])
        positions[:, INDEX[joint]] = positions[:, INDEX[parent]] + bone
    if stress > POCKETED:
        positions[:, [INDEX[joint] for joint in IN_POCKET]] = list(IN_POCKET.values())
    with atomic(path, durable=False) as file:
        np.save(file, positions[:, [INDEX[str(joint)] for joint in LAYOUTS["xsens23"]]].astype(np.float32))
