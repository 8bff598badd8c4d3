"""The paper's 29 gait features: 13 of posture and 16 of movement. Statures, degrees and seconds."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from cuefuse.geometry import angle, length
from cuefuse_gait.series import mean
from cuefuse_gait.walk import AT, FORWARD, RATE, Walk

MOVERS = ("left_hand", "right_hand", "head", "left_foot", "right_foot")
DERIVATIVES = ("speed", "acceleration", "jerk")
POSTURE = (
    *("volume", "neck_angle", "right_shoulder_angle", "left_shoulder_angle", "back_angle", "head_angle"),
    *("right_hand_distance", "left_hand_distance", "right_foot_distance", "left_foot_distance", "stride_length"),
    *("hands_area", "feet_area"),
)
FEATURES = (*POSTURE, *(f"{joint}_{derivative}" for joint in MOVERS for derivative in DERIVATIVES), "cycle_time")
# Seconds: the deviation of the Gaussian through which all movement is seen. It halves the power at 3 Hz, the third
# harmonic of a walk, and leaves next to nothing at 7.5 Hz, which is all that 15 frames a second can hold.
BLUR = 0.044


def gait_features(walk: Walk) -> dict[str, float]:
    """The 29 `FEATURES` by name, in statures, degrees and seconds.

    Each is a mean over the frames of walking in which its joints are seen, and NaN if there are none.
    """
    walking = walk.walking
    per_frame = _posture(walk.poses[walking]) | _movement(walk, walking)
    features = {name: float(mean(values)) for name, values in per_frame.items()}
    apart = length(walk.poses[:, AT["left_foot"]] - walk.poses[:, AT["right_foot"]])
    strides = [apart[cycle.frames].max() for cycle in walk.cycles]
    features["stride_length"] = np.nan if walk.blind == FORWARD else float(np.median(strides))
    starts, stops, shared = np.transpose(walk.cycles)
    features["cycle_time"] = float(np.average(stops - starts, weights=shared**2) / RATE)
    if walk.blind is not None:
        features["volume"] = np.nan
    return {name: features[name] for name in FEATURES}


def _posture(poses: np.ndarray) -> dict[str, np.ndarray]:
    """The posture features in each frame of poses of shape (frames, joints, 3)."""
    at = dict(zip(AT, poses.swapaxes(0, 1), strict=True))
    neck, left, right = at["neck"], at["left_shoulder"], at["right_shoulder"]
    back = at["spine"] - neck
    return {
        "volume": np.ptp(poses, axis=1).prod(axis=1),
        "neck_angle": angle(left - neck, right - neck),
        "right_shoulder_angle": angle(neck - right, left - right),
        "left_shoulder_angle": angle(neck - left, right - left),
        "back_angle": angle(np.array([0.0, 0, -1]), back),
        "head_angle": angle(at["head"] - neck, back),
        **{f"{end}_distance": length(at[end]) for end in ("right_hand", "left_hand", "right_foot", "left_foot")},
        "hands_area": length(np.cross(at["left_hand"] - neck, at["right_hand"] - neck)) / 2,
        "feet_area": length(np.cross(at["left_foot"], at["right_foot"])) / 2,
    }


def _movement(walk: Walk, walking: np.ndarray) -> dict[str, np.ndarray]:
    """The speed, acceleration and jerk of each of `MOVERS` in the frames that `walking` marks."""
    # Straight lines between the source's frames have already blurred it, by a variance of a sixth of a step squared.
    blur = np.sqrt(max(BLUR**2 - walk.source_step**2 / 6, BLUR**2 / 4))
    tracks = walk.poses[:, [AT[joint] for joint in MOVERS]]
    tracks = gaussian_filter1d(tracks, blur * RATE, axis=0, mode="constant", cval=np.nan)
    sizes = {}
    for derivative in DERIVATIVES:
        tracks = np.gradient(tracks, 1 / RATE, axis=0)
        sizes[derivative] = length(tracks[walking])
    return {f"{joint}_{name}": sizes[name][:, number] for number, joint in enumerate(MOVERS) for name in DERIVATIVES}
