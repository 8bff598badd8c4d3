"""One recording's way from frames to the places of the subject's hands."""

import math

import numpy as np

from cuefuse.signals import Hands, Subject, Video
from cuefuse.signals.timed import elapsed
from cuefuse_pose.hands.search import HandNetworks

# Seconds between searches while the hands rest or are unseen, and while they move. A stroke of a gesture takes 0.3 s
# or more. Both are a little short of a whole number of frames at the usual rates.
SLOW_STEP, QUICK_STEP = 0.23, 0.09
# Hand lengths a second above which a hand moves: about 25 cm/s.
MOVING = 1.5
# Frames between searches, so that video of a low rate is not searched in every frame; and seconds that overrule it.
MIN_FRAMES, MAX_STEP = 3, 0.39
# Seconds for which a confirmed hand is believed while it is only likely, as when it is blurred or turned edge on.
MAX_DOUBT = 0.75


class HandsSession:
    """Gives a row for each frame at once, and searches some of the frames."""

    def __init__(self, networks: HandNetworks) -> None:
        self._networks = networks
        self._places = np.full((2, 3), np.nan)
        self._searched: float | None = None  # The time of the latest search.
        self._frames = 0  # Since that search.
        self._step = QUICK_STEP
        self._doubted = np.full(2, np.inf)  # Seconds since each hand was confirmed.

    def push(self, video: Video, subject: Subject) -> Hands:
        """Take the next frames with the subject's head in each, and return their rows."""
        searched = np.zeros(len(video), bool)
        places = np.full((len(video), 2, 3), np.nan)
        for frame, (image, time, head) in enumerate(zip(video, video.times.tolist(), subject.heads, strict=True)):
            self._frames += 1
            waited = math.inf if self._searched is None else float(elapsed(time, self._searched))
            if waited >= MAX_STEP or (waited >= self._step and self._frames >= MIN_FRAMES):
                self._search(image, head, waited)
                self._searched, self._frames = time, 0
                searched[frame], places[frame] = True, self._places
        return Hands(video.times, searched, places)

    def finish(self) -> None:
        """Nothing is held back."""

    def _search(self, image: np.ndarray, head: np.ndarray, waited: float) -> None:
        before = self._places
        seen = np.isfinite(before[:, 0])
        self._places, confirmed = self._networks.search(image, head)
        self._doubted = np.where(confirmed, 0, self._doubted + waited)
        self._places[self._doubted > MAX_DOUBT] = np.nan
        travelled = np.linalg.norm(self._places[:, :2] - before[:, :2], axis=1) / before[:, 2]
        came_or_went = seen != np.isfinite(self._places[:, 0])
        self._step = QUICK_STEP if (came_or_went | (travelled > MOVING * waited)).any() else SLOW_STEP
