"""Where in a video the person who is studied is, so that every lane follows the same one."""

from dataclasses import dataclass

import numpy as np

from cuefuse.errors import InputError
from cuefuse.signals.drawing import frame_at, pen
from cuefuse.signals.timed import Frames, checked_times

# People in one video who get a number.
MAX_PEOPLE = 10
# RGB for the subject's box in a preview, and for those of the others.
SUBJECT_COLOUR, OTHER_COLOUR = (80, 255, 80), (200, 200, 200)


@dataclass(frozen=True, eq=False)
class Subject(Frames):
    """The heads of the people in each frame of a video, and which of them is the subject's.

    A head is (x, y, size, roll): the middle of the face, or of where it would be, in pixels of the upright picture;
    the height from brow to chin in pixels; and its lean in degrees, clockwise in the picture.

    Attributes:
        times: Shape (frames,). Seconds of each frame.
        people: Shape (frames, `MAX_PEOPLE`, 4). The head of person 1, 2 and so on, NaN where unseen.
        person: Shape (frames,). The subject's number, or 0 before there is one.
        guessed: Shape (frames,). Whether several people have been seen, and the user did not say whom to follow.
        size: The picture's width and height in pixels.
    """

    per_frame = ("times", "people", "person", "guessed")

    times: np.ndarray
    people: np.ndarray
    person: np.ndarray
    guessed: np.ndarray
    size: tuple[int, int]

    def __post_init__(self) -> None:
        if self.people.shape[1:] != (MAX_PEOPLE, 4):
            raise InputError(f"people must be frames × {MAX_PEOPLE} × 4, not {self.people.shape}.")
        object.__setattr__(self, "times", checked_times(self.times, len(self.people)))

    @property
    def heads(self) -> np.ndarray:
        """The subject's head in each frame, with shape (frames, 4). NaN where they are unseen."""
        heads = self.people[np.arange(len(self.times)), self.person - 1]
        return np.where(self.person[:, None] > 0, heads, np.nan)

    def draw(self, image: np.ndarray, time: float, scale: float) -> None:
        """Draw a numbered box around each head on a frame of the source video, in place. The subject's is green.

        Args:
            image: The upright RGB frame, with shape (height, width, 3).
            time: The frame's seconds.
            scale: The size of `image` over the video's own.
        """
        import cv2

        frame = frame_at(self.times, time)
        if frame is None:
            return
        width = pen(image)
        for number, (x, y, size, _) in enumerate(self.people[frame] * scale, start=1):
            if np.isnan(x):
                continue
            # The box is wider than the face, to leave that clear for its mesh.
            left, top, right, bottom = (round(middle + side * 0.7 * size) for side in (-1, 1) for middle in (x, y))
            corner = (max(left, 0), max(top - 2 * width, 9 * width))
            colour = SUBJECT_COLOUR if number == self.person[frame] else OTHER_COLOUR
            # A black outline shows on any background.
            for ink, thickness in (((0, 0, 0), width + 2), (colour, width)):
                cv2.rectangle(image, (left, top), (right, bottom), ink, thickness - 1, cv2.LINE_AA)
                cv2.putText(
                    image, str(number), corner, cv2.FONT_HERSHEY_SIMPLEX, width / 3, ink, thickness, cv2.LINE_AA
                )
