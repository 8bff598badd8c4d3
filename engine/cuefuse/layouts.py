"""From whatever joints a source has to a whole `Skeleton`."""

from collections.abc import Sequence

import numpy as np

from cuefuse.signals.skeleton import JOINTS, Skeleton

# How far from pelvis to neck each spine joint lies in Xsens's body model.
SPINE = {"l5": 0.21, "l3": 0.40, "t12": 0.58, "t8": 0.75}


def assemble(positions: np.ndarray, joints: Sequence[str], times: np.ndarray) -> Skeleton:
    """A skeleton from frames × joints × 3, with the spine and clavicles interpolated."""
    body = dict(zip(joints, positions.swapaxes(0, 1), strict=True))
    for name, share in SPINE.items():
        body.setdefault(name, body["pelvis"] + share * (body["neck"] - body["pelvis"]))
    for side in ("left", "right"):
        body.setdefault(f"{side}_clavicle", 0.8 * body["neck"] + 0.2 * body[f"{side}_shoulder"])
    names = tuple(name for name in JOINTS if name in body)
    return Skeleton(np.stack([body[name] for name in names], axis=1), names, times)
