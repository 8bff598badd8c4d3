"""The 67 cues and the 335 features made of them: their names, joints and body parts."""

from typing import NamedTuple

from cuefuse.geometry import BODY
from cuefuse.layouts import SIDES, SPINE

PARTS = {
    "head": ("neck", "head"),
    "torso": ("pelvis", *SPINE),
    **{f"{side}_arm": tuple(f"{side}_{j}" for j in ("clavicle", "shoulder", "elbow", "hand")) for side in SIDES},
    **{f"{side}_leg": tuple(f"{side}_{j}" for j in ("hip", "knee", "foot", "toe")) for side in SIDES},
}
PART_OF = {joint: part for part, joints in PARTS.items() for joint in joints}
# Many sources lack these, so no total or average includes them.
OPTIONAL = ("clavicle", "toe")
TYPES = ("movement", "angle", "distance", "symmetry")
STATISTICS = ("mean", "min", "max", "range", "std")

MOVING = BODY[1:]
TOTALS = {
    "head_and_neck": ("head",),
    **{part: (part,) for part in PARTS if part != "head"},
    "upper_body": ("head", "torso", "left_arm", "right_arm"),
    "full_body": tuple(PARTS),
}
# Each joint with the far end of the segment that leaves it.
HINGES = {"neck": "head"} | {
    f"{side}_{joint}": f"{side}_{end}"
    for joint, end in (("shoulder", "elbow"), ("elbow", "hand"), ("hip", "knee"), ("knee", "foot"))
    for side in SIDES
}
PAIRS = (
    ("head", "left_elbow"),
    ("head", "right_elbow"),
    ("left_hand", "right_hand"),
    ("left_hand", "right_elbow"),
    ("right_hand", "left_elbow"),
    ("left_hand", "left_knee"),
    ("right_hand", "right_knee"),
    ("left_knee", "right_knee"),
    ("left_foot", "right_foot"),
    ("pelvis", "left_foot"),
    ("pelvis", "right_foot"),
)
# A joint of the spine, neck or head is its own counterpart.
COUNTERPARTS = {joint: joint.replace("left", "right") for joint in MOVING if not joint.startswith("right")}


class Cue(NamedTuple):
    """One quantity that is measured in every frame.

    Attributes:
        type: One of `TYPES`.
        subject: What it is measured on: a joint, a pair of joints, a total or "average".
        joints: The joints at which it is drawn. Empty for a total or an average.
        parts: The body parts that it involves.
    """

    type: str
    subject: str
    joints: tuple[str, ...]
    parts: frozenset[str]

    @property
    def name(self) -> str:
        """The cue's column, such as `angle_left_knee`."""
        return f"{self.type}_{self.subject}"


def _at(kind: str, subject: str, *joints: str) -> Cue:
    return Cue(kind, subject, joints, frozenset(PART_OF[joint] for joint in joints))


def _average(kind: str) -> Cue:
    return Cue(kind, "average", (), frozenset(PARTS))


CUES = (
    *(_at("movement", joint, joint) for joint in MOVING),
    *(Cue("movement", name, (), frozenset(parts)) for name, parts in TOTALS.items()),
    *(_at("angle", joint, joint) for joint in HINGES),
    _average("angle"),
    *(_at("distance", "_to_".join(pair), *pair) for pair in PAIRS),
    _average("distance"),
    *(_at("symmetry", joint.removeprefix("left_"), joint, other) for joint, other in COUNTERPARTS.items()),
    _average("symmetry"),
)
COLUMNS = tuple(cue.name for cue in CUES)
# Each feature's name, with its cue and statistic.
FEATURES = {f"{cue.name}_{statistic}": (cue, statistic) for cue in CUES for statistic in STATISTICS}
