"""Whether a recording suits the modality `blob`."""

import numpy as np

from cuefuse import NoSignal
from cuefuse_blob.tracks import BLOBS, Tracks

# The share of frames that must show a hand. With less, most of the method's states are never seen.
MIN_HAND_SHARE = 0.5


def judge(tracks: Tracks) -> None:
    """Raise `NoSignal` if too little of a recording shows a hand."""
    hands = tracks.ellipses[:, [BLOBS.index("left_hand"), BLOBS.index("right_hand")], 0]
    if np.isfinite(hands).any(axis=1).mean() < MIN_HAND_SHARE:
        raise NoSignal("the hands are mostly out of view, or too small")
