"""A synthetic seated body that fidgets. The effect of stress is invented, not a finding."""

from pathlib import Path

import numpy as np

from cuefuse._files.atomic import atomic
from cuefuse.geometry import BODY, INDEX, PARENTS, STANDARD, length, unit
from cuefuse.layouts import LAYOUTS

RATE, SECONDS = 10, 8
# Radians by which a bone sways, and the change in the left arm's log sway per deviation of stress.
SWAY, FIDGET = 0.05, 0.3
SEAT_HEIGHT = 0.5


def write_motion(path: Path, stress: float, random: np.random.Generator) -> None:
    """Write an `.npy` of frames × the 23 joints of Xsens × 3, in metres with Z up."""
    time = np.arange(RATE * SECONDS)[:, None] / RATE
    positions = np.tile([0, 0, SEAT_HEIGHT], (len(time), len(BODY), 1))
    for joint, parent in PARENTS.items():
        bone = STANDARD[INDEX[joint]] - STANDARD[INDEX[parent]]
        rest = (1, 0, 0) if joint.endswith(("knee", "hand")) else unit(bone)
        sway = SWAY * (3 if joint.endswith(("elbow", "hand")) else 1)
        sway *= np.exp(FIDGET * stress) if joint in ("left_elbow", "left_hand") else 1
        swing = sway * np.sin(time * random.uniform(2, 3, 3) + random.uniform(0, 2 * np.pi, 3))
        positions[:, INDEX[joint]] = positions[:, INDEX[parent]] + length(bone) * unit(rest + swing)
    with atomic(path, durable=False) as file:
        np.save(file, positions[:, [INDEX[str(joint)] for joint in LAYOUTS["xsens23"]]].astype(np.float32))
