"""Arrays of joint positions in a named layout."""

from pathlib import Path
from typing import Literal

import numpy as np

from cuefuse.layouts import assemble
from cuefuse.signals import Skeleton

_SIDES = ("left", "right")
_KINECT = (
    *("head", "neck", "t12", "pelvis"),
    *(f"{side}_{joint}" for side in _SIDES for joint in ("shoulder", "elbow", "hand", "fingertip")),
    *(f"{side}_{joint}" for side in _SIDES for joint in ("hip", "knee", "foot", "toe")),
)


class JointArrayReader:
    """NumPy's .npy: frames × joints × 3 in a named layout."""

    gives = Skeleton
    suffixes = (".npy",)

    def __init__(self, layout: Literal["kinect20"], rate: float, up: Literal["y", "z"] = "y") -> None:
        self.layout, self.rate, self.up = layout, rate, up

    def read(self, path: Path) -> Skeleton:
        positions = np.load(path).astype(np.float64)
        positions = positions[..., [2, 0, 1]] if self.up == "y" else positions
        return assemble(positions, _KINECT, np.arange(len(positions)) / self.rate)
