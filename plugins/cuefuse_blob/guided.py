"""One recording's way from frames to tracks, where networks say which blobs are the head and hands."""

from typing import NamedTuple

import numpy as np

from cuefuse.signals import Hands, Subject, Video
from cuefuse_blob.guides import Guide, Search, hand_guide, head_guide
from cuefuse_blob.session import BlobSession
from cuefuse_blob.shot import GuidedShot
from cuefuse_blob.survey import BlobDetection, PersonFinder, is_drawn
from cuefuse_blob.tracks import Tracks

# Frames that wait for the next search for the hands: a quarter of a second at 240 frames a second.
MAX_WAITING = 60
# Frames in a row in which the networks must see a face that is no drawing, for the video to count as filmed.
FILMED_FRAMES = 5


class Frame(NamedTuple):
    """A small picture at `time` seconds, with the guide for its head, and the search for hands if it had one."""

    picture: np.ndarray
    time: float
    head: Guide | None
    search: Search | None


class GuidedSession(BlobSession):
    """Tracks the subject's head, and the hands that the networks confirm. Frames wait for the next search for hands.

    The networks know only photographs. So until they have seen a real face, a drawn figure is looked for and followed
    by colour alone. Nothing but a drawing is, so that a filmed room without a person gives no head.

    Args:
        table: The general skin table.
    """

    def __init__(self, table: np.ndarray) -> None:
        super().__init__(table)
        self._guided = GuidedShot(table)
        self._filmed = False
        self._real_faces = 0  # In a row, while the video is not known to be filmed.
        self._undecided: list[Frame] = []  # The frames that are held for a survey.
        self._waiting: list[Frame] = []
        self._search: Search | None = None

    def push(self, chunk: Video, subject: Subject | None = None, hands: Hands | None = None) -> Tracks | None:
        """Take the next frames with their rows of the other signals, which are None where nobody was found."""
        heads = np.full((len(chunk), 4), np.nan) if subject is None else subject.heads
        for number, (image, time) in enumerate(zip(chunk, chunk.times.tolist(), strict=True)):
            picture, seconds = self._receive(image, time)
            scale, shift = picture.shape[1] / image.shape[1], (0.5, 0.5, 0)
            search = None
            if hands is not None and hands.searched[number]:
                search = Search(seconds, hands.places[number] * scale - shift)
            frame = Frame(picture, seconds, head_guide(heads[number, :3] * scale - shift), search)
            if self._filmed:
                self._follow(frame)
            else:
                self._examine(frame)
        return self._release()

    def _examine(self, frame: Frame) -> None:
        """Give a frame to the tracker of drawings, unless it shows that the video is filmed."""
        real = not self._shot and frame.head and not is_drawn(frame.picture, frame.head.ellipse)
        self._real_faces = self._real_faces + 1 if real else 0
        self._undecided.append(frame)
        if self._real_faces == FILMED_FRAMES:
            self._start_guiding()
            return
        self._take(frame.picture, frame.time)
        self._undecided = self._undecided[-len(self._held) :] if self._held else []

    def _start_guiding(self) -> None:
        self._filmed = True
        frames, self._undecided, self._held = self._undecided, [], []
        for frame in frames:
            self._follow(frame)

    def _survey(self) -> None:
        """Follow a drawing through the frames held. Failing that, follow whomever the networks saw in them."""
        if self._held and any(frame.head for frame in self._undecided):
            finder = PersonFinder([picture for picture, _ in self._held])
            if not self._find(finder):
                self._start_guiding()
        super()._survey()
        self._undecided = []

    def _find(self, finder: PersonFinder) -> BlobDetection | None:
        detection = super()._find(finder)
        return detection if detection and finder.is_drawn(detection) else None

    def _end_shot(self) -> None:
        super()._end_shot()
        self._settle(None)
        self._guided = GuidedShot(self._table)

    def _follow(self, frame: Frame) -> None:
        self._waiting.append(frame)
        if frame.search or len(self._waiting) == MAX_WAITING:
            self._settle(frame.search)

    def _settle(self, search: Search | None) -> None:
        """Track the waiting frames, which lie between the last search and this one."""
        for picture, time, head, _ in self._waiting:
            hands = [hand_guide(side, time, self._search, search) for side in (0, 1)]
            self._record(picture, self._guided.track(picture, time, [head, *hands]))
        self._waiting = []
        self._search = search
