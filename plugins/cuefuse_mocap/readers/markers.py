"""Joint centres from markers on the skin."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from cuefuse.geometry import length, unit
from cuefuse.layouts import SIDES, best_seen
from cuefuse_mocap.readers.clusters import pivot
from cuefuse_mocap.readers.names import Glossary

# Plug-in Gait and its Vicon kin, Helen Hayes, IOR, CAST (with van Sint Jan's codes), and the sets of OpenSim's
# examples, Motive and Qualisys.
MARKERS = Glossary(
    single={
        "sacrum": "sacr sacrum sacral vsacral vsac sac waistback",
        "c7": "c7 cv7 backtop spinetop",
        "jugular": "clav ij sjn snj jn",
        "crown": "tophead headtop head",
        "brow": "fronthead headfront forehead sgl",
        "occiput": "rearhead backhead headback",
    },
    paired={
        "asis": "asi asis ias fwt waist*front",
        "psis": "psi psis ips bwt waist*back",
        "trochanter": "gt gtr gtro ftc tro troc troch trochanter hip",
        "knee": "kne fle le lfc lek lkn kneelat kneelateral latknee kneeout knee knee1",
        "inner_knee": "knm mkne knem kneemed kneemedial medknee mknee fme me mfc mek mkn kneein",
        "ankle": "ank fal lm lma lml lmal anklelat anklelateral latankle ankleout ankle mall latmal",
        "inner_ankle": "med mank ankm anklemed anklemedial medankle mankle tam mm mma mml mmal anklein medmal",
        "heel": "hee heel fcc ca cal calc heelback",
        "toe": "toe fm2 sm smh mt2 met",
        "inner_toe": "fm1 fm fmh mt1 toemed toein forefootin",
        "outer_toe": "fm5 vm vmh mt5 toelat toeout forefootout",
        "toe_tip": "toetip hlx",
        "acromion": "sho sae saj sat acromion acromium acr ac a shouldertop shoulder should",
        "elbow": "elb hle lep lel elbowlat elbowlateral latelbow elbowout elbow",
        "inner_elbow": "melb elbm hme mep mel elbowmed elbowmedial medelbow elbowin",
        "radius": "wra rsp faradius wristlat wristlateral wristin",
        "ulna": "wrb usp uhe faulna wristmed wristmedial wristout",
        "wrist": "wri wrist wr",
        "knuckle": "fin hm2 finger handout hand",
        "front_head": "fhd hdf",
        "back_head": "bhd hdb",
        "temple": "temple head ear",
        "thigh": "th1 th2 th3 th4 thighupper thighfront thighrear thigh1 thigh2 thigh3 thigh4 thi1 thi2 thi3 thi4",
        "shank": "sk1 sk2 sk3 sk4 shankupper shankfront shankrear shank1 shank2 shank3 shank4 tib1 tib2 tib3 tib4",
        # Centres that the lab's own model has worked out.
        **{f"{joint}_centre": f"{joint[0]}jc" for joint in ("hip", "knee", "ankle", "shoulder", "elbow", "wrist")},
    },
)
CLUSTERS = [f"{side}_{segment}" for side in SIDES for segment in ("thigh", "shank")]

# The hip from midway between the front iliac spines, in units of the distance between them: outward, back and
# down (Bell, Pedersen and Brand, 1990).
HIP = (0.36, 0.19, 0.30)
# Half of a knee and of an ankle, with a marker's radius, in the same unit: about 55 and 40 mm of 240.
HALF_KNEE, HALF_ANKLE = 0.23, 0.17
# The hip from one trochanter toward the other (Weinhandl and O'Connor, 2010).
TROCHANTER_TO_HIP = 0.25
# The shoulder below the acromion's marker, in units of the distance between the acromia: roughly 60 mm of 360.
ACROMION_TO_SHOULDER = 0.17
# Without a marker the ankle is put this far from heel to toe, and from there toward the shank's cluster.
ALONG_FOOT, UP_SHANK = 0.3, 0.15


def joint_centres(tracks: Mapping[str, list[np.ndarray]], frames: int) -> dict[str, np.ndarray]:
    """Estimate the joint centres, each by the best method that its markers allow.

    Args:
        tracks: For each role of `MARKERS`, the markers that may play it, each of shape (frames, 3).
        frames: The number of frames.

    Returns:
        Shape (frames, 3) for each joint that can be placed, in the markers' units.
    """
    unseen = np.full((frames, 3), np.nan)
    at = defaultdict(lambda: unseen, {role: best_seen(*found) for role, found in tracks.items()})
    joints = {f"{side}_hip": _hip(at, side) for side in SIDES}
    pelvis = _mid(*joints.values())
    acromia = _mid(at["left_acromion"], at["right_acromion"])
    drop = ACROMION_TO_SHOULDER * length(at["left_acromion"] - at["right_acromion"])[:, None] * unit(pelvis - acromia)
    for side, other in (SIDES, SIDES[::-1]):
        own = defaultdict(lambda: unseen, {role.removeprefix(f"{side}_"): track for role, track in at.items()})
        clusters = [tracks.get(f"{side}_{segment}", []) for segment in ("thigh", "shank")]
        leg = _leg(own, joints[f"{side}_hip"], at[f"{other}_asis"] - own["asis"], *clusters)
        joints |= {f"{side}_{joint}": track for joint, track in (leg | _arm(own, drop)).items()}
    joints["neck"] = best_seen(_mid(at["c7"], at["jugular"]), _mid(at["c7"], acromia), acromia, at["c7"])
    front = _mid(at["left_front_head"], at["right_front_head"])
    back = _mid(at["left_back_head"], at["right_back_head"])
    temples = _mid(at["left_temple"], at["right_temple"])
    joints["head"] = best_seen(_mid(front, back), temples, _mid(at["brow"], at["occiput"]), front, at["crown"])
    return {joint: track for joint, track in joints.items() if np.isfinite(track).any()}


def _hip(at: Mapping[str, np.ndarray], side: str) -> np.ndarray:
    """One hip's centre: the lab's own, or else from the pelvis's markers, or else from the trochanters."""
    other = "right" if side == "left" else "left"
    front = _mid(at["left_asis"], at["right_asis"])
    leftward = at["left_asis"] - at["right_asis"]
    rear = best_seen(_mid(at["left_psis"], at["right_psis"]), at["sacrum"])
    down = unit(np.cross(rear - front, leftward))
    back = unit(np.cross(leftward, down))
    outward = at[f"{side}_asis"] - at[f"{other}_asis"]
    trochanter = at[f"{side}_trochanter"]
    return best_seen(
        at[f"{side}_hip_centre"],
        front + HIP[0] * outward + length(leftward)[:, None] * (HIP[1] * back + HIP[2] * down),
        trochanter + TROCHANTER_TO_HIP * (at[f"{other}_trochanter"] - trochanter),
        front + HIP[0] * outward,
        trochanter,
    )


def _leg(
    at: Mapping[str, np.ndarray], hip: np.ndarray, inward: np.ndarray, thigh: list[np.ndarray], shank: list[np.ndarray]
) -> dict[str, np.ndarray]:
    """One leg's joints. `inward` runs from this side's front iliac spine to the other's."""
    toe = best_seen(at["toe"], _mid(at["inner_toe"], at["outer_toe"]), at["toe_tip"], at["outer_toe"], at["inner_toe"])
    sole = at["heel"] + ALONG_FOOT * (toe - at["heel"])
    guess = sole + UP_SHANK * (best_seen(_mid(*shank), sole) - sole) if shank else sole
    ankle = best_seen(*_centres(at, "ankle", HALF_ANKLE * inward), guess)
    knee = best_seen(*_centres(at, "knee", HALF_KNEE * inward))
    if not np.isfinite(knee).any():
        knee = pivot(thigh, shank, _mid(hip, ankle))
    return {"knee": knee, "foot": ankle, "heel": at["heel"], "toe": toe}


def _centres(at: Mapping[str, np.ndarray], joint: str, inward: np.ndarray) -> list[np.ndarray]:
    """Ways to place a joint that has a marker on its outside, the best first."""
    return [at[f"{joint}_centre"], _mid(at[joint], at[f"inner_{joint}"]), at[joint] + inward, at[joint]]


def _arm(at: Mapping[str, np.ndarray], drop: np.ndarray) -> dict[str, np.ndarray]:
    """One arm's joints. `drop` runs from the acromion's marker to the shoulder's centre."""
    return {
        "shoulder": best_seen(at["shoulder_centre"], at["acromion"] + drop, at["acromion"]),
        "elbow": best_seen(at["elbow_centre"], _mid(at["elbow"], at["inner_elbow"]), at["elbow"]),
        "hand": best_seen(at["wrist_centre"], _mid(at["radius"], at["ulna"]), at["wrist"], at["radius"], at["ulna"]),
        "fingertip": at["knuckle"],
    }


def _mid(*tracks: np.ndarray) -> np.ndarray:
    return np.mean(tracks, axis=0)
