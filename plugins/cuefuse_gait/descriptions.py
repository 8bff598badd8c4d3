"""The features of gait, the gestures and the poses in words, each with its unit."""

from cuefuse_gait.measures import DERIVATIVES, MOVERS
from cuefuse_gait.walk import JOINTS

_UNITS = ("statures/s", "statures/s²", "statures/s³")
_AXES = {"x": "ahead of", "y": "to the left of", "z": "above"}


def _spoken(joint: str) -> str:
    return joint.replace("_", " ")


GAIT = {
    "volume": ("Room that the body takes up", "statures³"),
    "neck_angle": ("Angle between the shoulders, at the neck", "degrees"),
    "left_shoulder_angle": ("Rise of the neck from the left shoulder", "degrees"),
    "right_shoulder_angle": ("Rise of the neck from the right shoulder", "degrees"),
    "back_angle": ("Lean of the back", "degrees"),
    "head_angle": ("Angle between the head and the spine", "degrees"),
    "stride_length": ("Greatest distance between the feet in a stride", "statures"),
    "hands_area": ("Triangle of the hands and the neck", "statures²"),
    "feet_area": ("Triangle of the feet and the pelvis", "statures²"),
    "cycle_time": ("Length of a gait cycle", "s"),
    **{
        f"{joint}_distance": (f"Distance from the pelvis to the {_spoken(joint)}", "statures")
        for joint in MOVERS
        if joint != "head"
    },
    **{
        f"{joint}_{derivative}": (f"{derivative.capitalize()} of the {_spoken(joint)}", unit)
        for joint in MOVERS
        for derivative, unit in zip(DERIVATIVES, _UNITS, strict=True)
    },
}

GESTURES = {
    "hands_in_pockets": ("Arms held as with hands in pockets", "hands"),
    "looking_around": ("Looking around", ""),
    "touching_face": ("Touching the face", ""),
    "touching_shirt": ("A hand on the chest or belly", ""),
    "touching_hair": ("Touching the hair", ""),
    "hands_folded": ("Arms crossed", ""),
    "looking_at_phone": ("A posture as of looking at a phone", ""),
    "hands_seen": ("Hands in view", "hands"),
}

POSES = {
    f"{joint}_{axis}": (f"How far the {_spoken(joint)} is {place} the pelvis", "statures")
    for joint in JOINTS
    for axis, place in _AXES.items()
}
