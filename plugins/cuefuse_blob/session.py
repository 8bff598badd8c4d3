"""One recording's way from frames to tracks."""

import numpy as np

from cuefuse.errors import InputError, NoSignal
from cuefuse.signals import Video
from cuefuse.signals.timed import elapsed
from cuefuse_blob.changes import CutDetector
from cuefuse_blob.following import LOST, HeadAndHands
from cuefuse_blob.shot import Shot
from cuefuse_blob.skin import small_picture
from cuefuse_blob.survey import BlobDetection, PersonFinder
from cuefuse_blob.tracks import NOBODY, Tracks

# Seconds of frames that are held back for a survey: long enough for most hands to move. At most so many frames.
SURVEY_SECONDS, SURVEY_FRAMES = 2.0, 240
# Seconds without a frame after which nothing can be followed on.
STALL = 1.0
UNSEEN: tuple[float, ...] = (np.nan,) * 5


class BlobSession:
    """Tracks one recording by colour alone, chunk by chunk.

    Each frame's ellipses are given at once, except that frames are held back while the person is being looked for.

    Args:
        table: The general skin table.
    """

    def __init__(self, table: np.ndarray) -> None:
        self._table = table
        self._cuts = CutDetector()
        self._size: tuple[int, int] | None = None
        # Times of the first frame and of the latest. Everything is tracked in seconds since the first.
        self._first = self._latest = -np.inf
        self._times: list[float] = []
        self._shot: Shot | None = None
        self._held: list[tuple[np.ndarray, float]] = []
        self._done: list[tuple[list[tuple[float, ...]], bool]] = []
        self._afresh = False  # Whether the next frame given out does not follow on from the last.
        self._in_vain = False  # Whether the last search found nobody.
        self._anybody = False  # Whether any search found somebody.

    def push(self, chunk: Video) -> Tracks | None:
        """Take the next frames, and give the tracks of all frames that are ready, or None if none is."""
        for image, time in zip(chunk, chunk.times.tolist(), strict=True):
            self._take(*self._receive(image, time))
        return self._release()

    def finish(self) -> Tracks | None:
        """Give the tracks of the frames still held back. Raises `NoSignal` if nobody was ever found."""
        self._end_shot()
        if not self._anybody:
            raise NoSignal(NOBODY)
        return self._release()

    def _receive(self, image: np.ndarray, time: float) -> tuple[np.ndarray, float]:
        """Check a frame, and end the shot if it begins another. Returns its picture, and seconds since the first."""
        if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise InputError(f"A frame must be RGB, height × width × 3 of uint8, not {image.shape} of {image.dtype}.")
        if time < self._latest:
            raise InputError(f"Frames must come in order of time, but {time} s came after {self._latest} s.")
        if not self._size:
            self._size = (image.shape[1], image.shape[0])
            self._first = self._latest = time
        picture = small_picture(image)
        if self._cuts.is_cut(picture) or elapsed(time, self._latest) > STALL:
            self._end_shot()
            self._afresh = True
        self._latest = time
        self._times.append(time)
        return picture, float(elapsed(time, self._first))

    def _end_shot(self) -> None:
        self._survey()
        self._shot = None
        self._in_vain = False

    def _take(self, picture: np.ndarray, time: float) -> None:
        if self._shot:
            blobs = self._shot.track(picture, time)
            if blobs[0]:
                self._record(picture, blobs)
                return
            self._shot = None
            self._afresh = True
        self._held.append((picture, time))
        if time - self._held[0][1] >= SURVEY_SECONDS or len(self._held) == SURVEY_FRAMES:
            self._survey()

    def _survey(self) -> None:
        """Look for the person in the frames held, and track them through those frames."""
        held, self._held = self._held, []
        if not held:
            return
        finder = PersonFinder([picture for picture, _ in held])
        detection = self._find(finder)
        self._in_vain = not detection
        for number, (picture, time) in enumerate(held):
            # Before the frame of the detection, the head may not have come to its place yet.
            if detection and not self._shot and number in (0, detection.frame):
                self._shot = Shot(detection, finder.background(detection), self._table, time)
            blobs = self._shot.track(picture, time) if self._shot else LOST
            self._record(picture, blobs)
            if not blobs[0]:
                self._shot = None

    def _find(self, finder: PersonFinder) -> BlobDetection | None:
        return finder.find(self._table, thorough=not self._in_vain)

    def _record(self, picture: np.ndarray, blobs: HeadAndHands) -> None:
        assert self._size
        across, down = self._size[0] / picture.shape[1], self._size[1] / picture.shape[0]
        ellipses = [blob.stretched(across, down) if blob else None for blob in blobs]
        row = [(ellipse.x, ellipse.y, *ellipse.axes) if ellipse else UNSEEN for ellipse in ellipses]
        self._done.append((row, self._afresh))
        self._afresh = False
        self._anybody = self._anybody or any(blobs)

    def _release(self) -> Tracks | None:
        if not self._done or not self._size:
            return None
        ellipses, cuts = map(np.array, zip(*self._done, strict=True))
        times = np.array(self._times[: len(cuts)])
        self._times = self._times[len(cuts) :]
        self._done = []
        return Tracks(times, ellipses, self._size, cuts)
