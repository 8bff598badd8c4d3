"""Where in a video the subject's hands are."""

from dataclasses import dataclass

import numpy as np

from cuefuse.errors import InputError
from cuefuse.signals.timed import Frames, checked_times


@dataclass(frozen=True, eq=False)
class Hands(Frames):
    """The subject's hands, in those frames of a video in which they were looked for.

    Attributes:
        times: Shape (frames,). Seconds of each frame.
        searched: Shape (frames,). Whether the hands were looked for in that frame.
        places: Shape (frames, 2, 3). For the person's left and right hand, the x and y of its middle and its length,
            in pixels of the upright picture. NaN where unseen or not looked for.
    """

    per_frame = ("times", "searched", "places")

    times: np.ndarray
    searched: np.ndarray
    places: np.ndarray

    def __post_init__(self) -> None:
        if self.places.shape[1:] != (2, 3):
            raise InputError(f"places must be frames × 2 × 3, not {self.places.shape}.")
        object.__setattr__(self, "times", checked_times(self.times, len(self.places)))
