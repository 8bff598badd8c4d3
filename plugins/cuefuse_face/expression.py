"""The shape of the brows, nose and mouth, in the head's own frame and the face's own size.

Lengths are in eye spans: the distance between the eyes' outer corners, which is about 9 cm in an adult.
"""

from typing import NamedTuple

import numpy as np

from cuefuse.geometry import length, unit
from cuefuse_face.series import mean_of_seen, velocity


class Pair(NamedTuple):
    """Two points of MediaPipe's mesh, by their numbers, and where they lie in an average face, as in `Points`."""

    left: int
    right: int
    average: tuple[float, float, float]


# The average is the median of the meshes of 15 clips of people who testify, with the lips closed. It only sets the
# cues' zero.
PAIRS = {
    "outer_eye": Pair(263, 33, (0.5, 0.01, -0.03)),
    "inner_eye": Pair(362, 133, (0.2, -0.01, 0.03)),
    "temple": Pair(356, 127, (0.79, 0.03, -0.58)),
    "forehead": Pair(338, 109, (0.21, 0.58, 0.2)),
    "nose_bridge": Pair(351, 122, (0.06, -0.08, 0.23)),
    "nose_side": Pair(456, 236, (0.11, -0.26, 0.28)),
    "nose_base": Pair(326, 97, (0.08, -0.53, 0.2)),
    "inner_brow": Pair(336, 107, (0.15, 0.21, 0.24)),
    "brow_head": Pair(285, 55, (0.13, 0.13, 0.21)),
    "middle_brow": Pair(334, 105, (0.44, 0.25, 0.15)),
    "outer_brow": Pair(300, 70, (0.63, 0.18, -0.03)),
    "nose_wing": Pair(358, 129, (0.23, -0.42, 0.1)),
    "cheek": Pair(330, 101, (0.38, -0.29, 0.06)),
    "lower_lid": Pair(374, 145, (0.35, -0.04, 0.04)),
    "mouth_corner": Pair(291, 61, (0.29, -0.75, -0.02)),
    "upper_lip_top": Pair(267, 37, (0.08, -0.68, 0.19)),
    "upper_lip_bottom": Pair(312, 82, (0.07, -0.76, 0.12)),
    "lower_lip_top": Pair(317, 87, (0.07, -0.76, 0.12)),
    "lower_lip_bottom": Pair(314, 84, (0.08, -0.87, 0.12)),
    "chin": Pair(377, 148, (0.14, -1.21, -0.11)),
}
# Those that lie on bone, and that no expression moves.
RIGID = ("outer_eye", "inner_eye", "temple", "forehead", "nose_bridge", "nose_side")
BROWS = ("inner_brow", "brow_head", "middle_brow", "outer_brow")
MOUTH = ("mouth_corner", "upper_lip_top", "upper_lip_bottom", "lower_lip_top", "lower_lip_bottom", "chin")
MOVING = (*BROWS, "nose_wing", "cheek", *MOUTH)
OUT, UP, FORWARD = 0, 1, 2

Points = dict[str, np.ndarray]
"""By the name of a pair, shape (frames, 2, 3): its left and right point, as (out, up, forward) from between the eyes.
Out is away from the midline on either side, so the two points of a symmetric face are equal."""


def head_frame(mesh: np.ndarray) -> Points:
    """Take the head's place, turn and size out of a `mesh` of shape (frames, 468, 3)."""
    pixels = {name: mesh[:, [pair.left, pair.right]] for name, pair in PAIRS.items()}
    middle = {name: pair.mean(axis=1) for name, pair in pixels.items()}
    across = {name: pair[:, 0] - pair[:, 1] for name, pair in pixels.items()}
    left = unit(across["outer_eye"] + across["inner_eye"] + across["temple"])
    # The picture's axes are right, down and away, which makes this product point out of the face.
    forward = unit(np.cross(left, middle["forehead"] - middle["nose_base"]))
    axes = np.stack([left, np.cross(forward, left), forward], axis=2)
    span = length(across["outer_eye"])
    axes = axes / np.where(span > 0, span, np.nan)[:, None, None]
    origin = (middle["outer_eye"] + middle["inner_eye"]) / 2
    sides = np.array([[1, 1, 1], [-1, 1, 1]])
    return {name: ((pair - origin[:, None]) @ axes * sides).astype(np.float32) for name, pair in pixels.items()}


def shape_cues(points: Points) -> dict[str, np.ndarray]:
    """Measure the face's shape.

    Returns:
        For each cue shape (frames, 2), for the left and right: eye spans more than in the average face.
    """
    average = _lengths({name: np.array(pair.average) for name, pair in PAIRS.items()})
    return {name: values - float(average[name]) for name, values in _lengths(points).items()}


def _lengths(points: Points) -> dict[str, np.ndarray]:
    out, up, forward = ({name: pair[..., axis] for name, pair in points.items()} for axis in (OUT, UP, FORWARD))
    lips = (up["upper_lip_bottom"] + up["lower_lip_top"]) / 2
    thickness = up["upper_lip_top"] - up["upper_lip_bottom"] + up["lower_lip_top"] - up["lower_lip_bottom"]
    return {
        "inner_brow_raise": up["inner_brow"],
        "outer_brow_raise": up["outer_brow"],
        "brow_lowering": -(up["brow_head"] + up["middle_brow"]) / 2,
        "brow_furrow": -2 * out["brow_head"],
        "brow_slant": up["inner_brow"] - up["outer_brow"],
        "lower_lid_raise": up["lower_lid"],
        "cheek_raise": up["cheek"],
        "nose_wrinkle": up["nose_wing"],
        "nose_width": 2 * out["nose_wing"],
        "upper_lip_raise": up["upper_lip_top"] - up["nose_base"],
        "smile": up["mouth_corner"] + out["mouth_corner"],
        "lip_corner_raise": up["mouth_corner"] - lips,
        "lip_press": -thickness,
        "lip_pucker": (forward["upper_lip_top"] + forward["lower_lip_bottom"]) / 2 - forward["mouth_corner"],
        "mouth_opening": up["upper_lip_bottom"] - up["lower_lip_top"],
        "mouth_width": 2 * out["mouth_corner"],
        "jaw_drop": up["nose_base"] - up["chin"],
        "chin_raise": up["lower_lip_bottom"] - up["chin"],
    }


def asymmetry(points: Points) -> np.ndarray:
    """Eye spans between each moving point and the mirror image of its partner, on average. Depth is left out."""
    apart = [np.linalg.norm(points[name][:, 0, :FORWARD] - points[name][:, 1, :FORWARD], axis=1) for name in MOVING]
    return np.mean(apart, axis=0)


def movement_cues(times: np.ndarray, points: Points) -> dict[str, np.ndarray]:
    """Eye spans a second at which the brows, the mouth and the whole face move within the head.

    Points on bone cannot move, so their speed is the mesh's jitter, which is taken out of the others'.
    """

    def squared_speeds(names: tuple[str, ...]) -> np.ndarray:
        places = np.stack([points[name][..., :FORWARD] for name in names], axis=1)
        return mean_of_seen(np.square(velocity(times, places)).sum(axis=-1))

    jitter = mean_of_seen(squared_speeds(RIGID))
    squares = dict(zip(MOVING, squared_speeds(MOVING).T, strict=True))
    cues = {}
    for cue, names in (("brow_movement", BROWS), ("mouth_movement", MOUTH), ("face_movement", MOVING)):
        cues[cue] = np.sqrt(np.maximum(np.mean([squares[name] for name in names], axis=0) - jitter, 0))
    return cues
