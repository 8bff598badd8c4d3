"""Whether a recording suits the modality `body`."""

import numpy as np

from cuefuse import NoSignal, Skeleton

# The share of a video's frames that must show a hand. With less, most cues are of the head and shoulders alone.
MIN_HAND_SHARE = 0.5


def judge(skeleton: Skeleton) -> None:
    """Raise `NoSignal` if a skeleton from video shows too little of the body. Motion capture always suits."""
    hands = np.stack([skeleton.joint("left_hand"), skeleton.joint("right_hand")], axis=1)
    is_from_video = skeleton.image is not None and not skeleton.flat
    if is_from_video and np.isfinite(hands).any(axis=(1, 2)).mean() < MIN_HAND_SHARE:
        raise NoSignal("the hands are mostly out of view")
