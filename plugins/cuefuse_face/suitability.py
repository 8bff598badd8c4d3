"""Whether a recording suits the modality `face`."""

import numpy as np

from cuefuse import Face, NoSignal

# The share of frames that must show the face. With less, the cues tell mostly of when it was seen.
MIN_SEEN_SHARE = 0.5


def judge(face: Face) -> None:
    """Raise `NoSignal` if too little of a recording shows the face."""
    if np.isfinite(face.angles[:, 0]).mean() < MIN_SEEN_SHARE:
        raise NoSignal("the face is mostly hidden, turned away or too small")
