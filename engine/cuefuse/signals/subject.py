"""Where in a video the person who is studied is, so that every lane follows the same one."""

from dataclasses import dataclass

import numpy as np

from cuefuse.errors import InputError
from cuefuse.signals._frames import Frames
from cuefuse.signals.timed import checked_times

# People in one video who get a number.
MAX_PEOPLE = 10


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
