"""The signal that blob tracking gives."""

from dataclasses import dataclass

import numpy as np

from cuefuse.errors import InputError
from cuefuse.signals.drawing import frame_at
from cuefuse.signals.timed import Frames, checked_times

# Left is the person's left.
BLOBS = ("head", "left_hand", "right_hand")
NOBODY = "nobody was found: there is no face in colour, nor any skin-coloured blob like a head"


@dataclass(eq=False)
class Tracks(Frames):
    """An ellipse for the head and for each hand in every frame of a video.

    Attributes:
        times: Seconds of each frame.
        ellipses: Frames × `BLOBS` × (x, y, major, minor, angle), NaN where unseen. The centre, from the frame's top
            left corner, and the whole lengths of the axes are in pixels. The angle is the major axis's, in degrees
            from 0 to 180, clockwise from the horizontal.
        size: The frame's width and height in pixels.
        cuts: For each frame, whether it does not follow on from the one before, as after a camera cut.
    """

    per_frame = ("times", "ellipses", "cuts")

    times: np.ndarray
    ellipses: np.ndarray
    size: tuple[int, int]
    cuts: np.ndarray

    def __post_init__(self) -> None:
        self.ellipses = np.asarray(self.ellipses, dtype=np.float64)
        self.cuts = np.asarray(self.cuts, dtype=bool)
        self.size = int(self.size[0]), int(self.size[1])
        if self.ellipses.shape[1:] != (len(BLOBS), 5) or self.cuts.shape != self.ellipses.shape[:1]:
            raise InputError(
                "Tracks need ellipses of frames × 3 × 5 and one value of cuts for each frame, "
                f"not shapes {self.ellipses.shape} and {self.cuts.shape}."
            )
        self.times = checked_times(self.times, len(self.ellipses))

    def draw(self, image: np.ndarray, time: float, scale: float) -> None:
        """Draw the ellipses at `time` seconds on an RGB frame, in place. `scale` is its size over the video's."""
        from cuefuse_blob.preview import draw

        frame = frame_at(self.times, time)
        if frame is not None:
            draw(self.ellipses[frame], image, scale)
