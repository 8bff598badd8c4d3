"""Which joint of a rig is which joint of the vocabulary."""

from collections.abc import Iterator, Mapping, Sequence

from cuefuse.layouts import ON_SPINE, SIDES, SPINE
from cuefuse_mocap.readers.names import Glossary

# A bone's name stands for the joint at which it begins. Some names mean different joints in different rigs
# (shoulder, arm, hand, leg, foot): they come last, and go to the first joint in `LIMBS` that has no surer name.
RIGS = Glossary(
    single={
        "pelvis": "hips pelvis hip hipcenter hipcentre midhip spinebase chips",
        **{name: name for name in SPINE},
        ON_SPINE: "spine spinemid spinenavel spinechest abdomen torso chest",
        "neck": "spineshoulder shouldercenter shouldercentre neck neck0 neck1 neck01 necktwist01 necklower lowerneck "
        "cneck spine004",
        "head": "head chead spine006",
        "nose": "nose",
    },
    paired={
        "eye": "eye",
        "ear": "ear",
        "clavicle": "clavicle collar shoulder",
        "shoulder": "upperarm uparm uarm upperarm01 shldr shldrbend humerus arm shoulder",
        "elbow": "elbow forearm lowerarm lowarm farm lowerarm01 forearmbend radius",
        "hand": "wrist hand",
        "fingertip": "fingertip handtip handmiddle4 handmiddle3 middle03 mid3 handend handindex1 index hand",
        "hip": "upleg upperleg upperleg01 thigh thighbend femur leg hip",
        "knee": "knee lowerleg lowleg lowerleg01 shin calf shank tibia leg",
        "foot": "ankle foot",
        "heel": "heel",
        "toe": "toebase toe toes toe0 ball bigtoe footindex foot",
    },
)
# From the far end inward.
LIMBS = [
    [f"{side}_{joint}" for joint in limb]
    for side in SIDES
    for limb in (("hand", "elbow", "shoulder"), ("foot", "knee", "hip"))
]


def ancestors(place: int | None, parents: Sequence[int]) -> Iterator[int]:
    """The indices of the joints above the one at `place`, nearest first. `parents` has -1 for a root."""
    if place is None or not parents:
        return
    while parents[place] >= 0:
        place = parents[place]
        yield place


def identify(found: Mapping[str, list[int]], given: Mapping[str, int], parents: Sequence[int] = ()) -> dict[str, int]:
    """Match the vocabulary's joints to a rig's, and return each one's index in the rig.

    Args:
        found: What `RIGS` finds among the rig's names.
        given: What is settled already.
        parents: The place of each joint's parent, where the source has a hierarchy. A limb's joints must then
            descend from each other, and one with an unknown name is taken to be the parent of the next.
    """
    joints = dict(given)

    def claim(joint: str, places: Sequence[int]) -> None:
        free = [place for place in places if place not in joints.values()]
        if free and joint not in joints:
            joints[joint] = free[0]

    for limb in LIMBS:
        above: list[int] = []
        for joint in limb:
            named = found.get(joint, [])
            if above:
                # A joint with other children is the trunk's.
                parent = [above[0]] if parents.count(above[0]) == 1 else []
                claim(joint, [place for place in named if place in above] + parent)
            else:
                claim(joint, named)
            above = list(ancestors(joints.get(joint), parents))
    for joint, places in found.items():
        if joint != ON_SPINE:
            claim(joint, places)
    return joints


def spine(joints: Mapping[str, int], parents: Sequence[int]) -> list[int]:
    """The places of the rig's joints between pelvis and neck, from the bottom up."""
    below = {joints.get("pelvis"), *ancestors(joints.get("pelvis", joints.get("left_hip")), parents)}
    top = joints.get("neck", joints.get("head"))
    return [place for place in ancestors(top, parents) if place not in below][::-1]


def has_unknown_limb(joints: Mapping[str, int], parents: Sequence[int], named: Sequence[int]) -> bool:
    """Whether a limb is missing although a chain of `named` joints, long enough for one, leaves the trunk."""
    if all(joint in joints for limb in LIMBS for joint in limb):
        return False
    known = {above for place in joints.values() for above in (place, *ancestors(place, parents))}
    ends = {joints.get(joint) for joint in ("head", *(limb[0] for limb in LIMBS))}
    lines = ({place, *ancestors(place, parents)} for place in named)
    return any(len(line - known) >= len(LIMBS[0]) and not line & ends for line in lines)
