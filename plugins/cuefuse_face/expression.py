"""The shape of the brows, nose and mouth, in the head's own frame and the face's own size.

Lengths are in eye spans: the distance between the eyes' outer corners, which is about 9 cm in an adult.
"""

import numpy as np

from cuefuse.geometry import length, unit
from cuefuse_face.series import mean_of_seen, velocity

# Points of MediaPipe's mesh. A pair has the person's left and then their right. One on the midline is given twice.
PAIRS = {
    "outer_eye": (263, 33),
    "inner_eye": (362, 133),
    "temple": (356, 127),
    "forehead": (338, 109),
    "nose_bridge": (351, 122),
    "nose_side": (456, 236),
    "nose_base": (326, 97),
    "inner_brow": (336, 107),
    "brow_head": (285, 55),
    "middle_brow": (334, 105),
    "outer_brow": (300, 70),
    "nose_wing": (358, 129),
    "cheek": (330, 101),
    "lower_lid": (374, 145),
    "mouth_corner": (291, 61),
    "upper_lip_top": (267, 37),
    "upper_lip_bottom": (312, 82),
    "lower_lip_top": (317, 87),
    "lower_lip_bottom": (314, 84),
    "chin": (377, 148),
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
    pixels = {name: mesh[:, pair] for name, pair in PAIRS.items()}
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
    """Measure the face's shape. Each cue has the shape (frames, 2), for the left and right, and is in eye spans."""
    out, up, forward = ({name: pair[..., axis] for name, pair in points.items()} for axis in (OUT, UP, FORWARD))
    lips = (up["upper_lip_bottom"] + up["lower_lip_top"]) / 2
    thickness = up["upper_lip_top"] - up["upper_lip_bottom"] + up["lower_lip_top"] - up["lower_lip_bottom"]
    return {
        "inner_brow_raise": up["inner_brow"],
        "outer_brow_raise": up["outer_brow"],
        "brow_lowering": up["forehead"] - up["middle_brow"],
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
    power = {}
    for name in (*RIGID, *MOVING):
        power[name] = np.square(velocity(times, points[name][..., :FORWARD])).sum(axis=2).mean(axis=1)
    jitter = np.mean([power[name] for name in RIGID], axis=0)
    cues = {}
    for cue, names in (("brow_movement", BROWS), ("mouth_movement", MOUTH), ("face_movement", MOVING)):
        cues[cue] = np.sqrt(np.maximum(np.mean([power[name] for name in names], axis=0) - jitter, 0))
    return cues
