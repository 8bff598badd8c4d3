"""One head, for as long as it is followed without a break."""

import math
from dataclasses import replace

import numpy as np

from cuefuse_pose.appearance import Wardrobe
from cuefuse_pose.detection import Crop
from cuefuse_pose.glimpses import glimpse
from cuefuse_pose.subject.life import SignsOfLife
from cuefuse_pose.subject.portrait import MeshFinder, Portrait, Verdict, compare
from cuefuse_pose.subject.sighting import Sighting

# A head is expected within this many faces of where it was heading, and more by this many each second.
SLACK, DRIFT = 0.6, 2.0
# The same drift before its velocity is known: a brisk walk, in faces a second.
WALK = 9.0
# The most by which a head's size changes between sightings. Sizes from a face and from a body differ nearly as much.
MAX_GROWTH = 1.8
# The least likeness of colours for a sighting that continues a track, and for one that may follow a cut.
CONTINUED, EXPECTED = 0.66, 0.8
# Somebody who moves less than this many faces a second is not looked for until this many seconds have passed.
RESTING, REST = 0.7, 0.3
# Nor is a head whose pixels, in a square of this many faces, correlate this well with those of its last detection,
# unless that is this many seconds old. It has then moved by less than about a tenth of a face.
GLIMPSE_SPAN, UNMOVED, MAX_UNMOVED = 1.5, 0.9, 1.3
GLIMPSE_SHAPE = (24, 24)
# A track is real after this many sightings, if one was of a body or of a face with this probability.
MIN_SIGHTINGS, SURE = 3, 0.75
# A small or dim face never has it, so this many sightings with this probability will do too.
MIN_LIKELY, LIKELY = 5, 0.6
# Seconds that a track has to show signs of life, and for which its sightings are kept: longer than any frame is held.
MAX_WAIT, HISTORY = 2.0, 4.0
# People whose tracks start within this many seconds came into view together.
TOGETHER = 0.5


class Track:
    """The recent sightings of one head.

    Attributes:
        sightings: The latest last.
        portraits: Of those sightings that show the face well.
        start: Seconds of the first.
        number: The person's, or 0 while it is not known who it is.
        open: Whether it may yet be continued.
        cut: Whether it was closed by a cut, and not because the head was hidden or left.
        sure: Whether the networks have left no doubt of it.
        life: Whether it has moved as no picture can.
        framed: Whether the video is framed on it as a photograph would be, once that has been asked.
        scene: The thumbnail of the frame of the latest sighting.
    """

    def __init__(self, first: Sighting, image: np.ndarray, find_mesh: MeshFinder) -> None:
        self.sightings: list[Sighting] = []
        self.portraits: list[Portrait] = []
        self.start = first.time
        self.number = 0
        self.open = True
        self.cut = self.sure = False
        self.life = SignsOfLife()
        self.framed: bool | None = None
        self.scene = np.empty(0)
        self._find_mesh = find_mesh
        self._count = 0
        self._velocity = np.zeros(2)
        self._wardrobe = Wardrobe(first.look)
        self.add(first, image)

    @property
    def last(self) -> Sighting:
        """The latest sighting."""
        return self.sightings[-1]

    @property
    def real(self) -> bool:
        """Whether it is no false detection. It may still be a picture."""
        return self.sure and self._count >= MIN_SIGHTINGS

    @property
    def size(self) -> float:
        """The face's usual height in pixels."""
        return float(np.median([each.size for each in self.sightings]))

    @property
    def speed(self) -> float:
        """Faces a second across the picture."""
        return math.hypot(*self._velocity) / self.last.size

    def rests(self, time: float) -> bool:
        """Whether it moves so little, and was seen so lately, that a look at `time` seconds can pass it over."""
        settled = (self.real and self.life.alive) or time - self.start > MAX_WAIT
        return settled and time - self.last.time < REST and self.speed < RESTING

    def carry_on(self, image: np.ndarray, time: float) -> None:
        """Repeat the last sighting in this image, if the head looks as it did when it was last detected."""
        if time - self.start <= MAX_WAIT or time - self._detected >= MAX_UNMOVED:
            return
        if self._glimpse @ self._glimpse_in(image) > UNMOVED:
            self._velocity = np.zeros(2)
            self._keep(replace(self.last, time=time), image)

    def _glimpse_in(self, image: np.ndarray) -> np.ndarray:
        x, y = self.last.place.tolist()
        return glimpse(image, Crop(x, y, self.last.size), GLIMPSE_SPAN, GLIMPSE_SHAPE)

    def expected(self, time: float) -> np.ndarray:
        """The pixel where the head is heading for at `time` seconds."""
        return self.last.place + (time - self.last.time) * self._velocity

    def mismatch(self, found: Sighting, min_likeness: float) -> float:
        """How badly a sighting continues the track: from 0, and infinite where it is of somebody else."""
        last = self.last
        away = found.time - last.time
        reach = (SLACK + away * (DRIFT if self._count > 1 else WALK)) * max(last.size, found.size)
        miss = min(math.dist(place, found.place) for place in (last.place, self.expected(found.time))) / reach
        if miss > 1 or not 1 / MAX_GROWTH < found.size / last.size < MAX_GROWTH:
            return math.inf
        likeness = self._wardrobe.likeness(found.look).max()
        return miss + (1 - likeness) / (1 - CONTINUED) if likeness >= min_likeness else math.inf

    def doubts(self, found: Sighting, image: np.ndarray) -> bool:
        """Whether a sighting that would continue the track may be of another face in the same place."""
        # Tracks that start together are never joined again.
        if not (self.portraits and self.life.alive and found.time - self.start >= TOGETHER and Portrait.suits(found)):
            return False
        return compare(self.portraits, [Portrait(found, image, self._find_mesh)]) is not Verdict.SAME

    def add(self, found: Sighting, image: np.ndarray) -> None:
        """Continue the track with a sighting in this image."""
        if self.sightings:
            seconds = found.time - self.last.time
            # Frames that are very close in time show the detector's jitter, and no velocity.
            self._velocity += (found.place - self.expected(found.time)) / max(seconds, 0.2)
            self._wardrobe.wear(found.look, seconds)
        self._keep(found, image)
        self._detected, self._glimpse = found.time, self._glimpse_in(image)
        if found.score >= SURE and Portrait.suits(found):
            self.portraits.append(Portrait(found, image, self._find_mesh))
        self._count += 1
        steady = sum(each.score >= LIKELY for each in self.sightings) >= MIN_LIKELY
        self.sure = self.sure or found.body is not None or found.score >= SURE or steady

    def _keep(self, found: Sighting, image: np.ndarray) -> None:
        self.sightings = [each for each in self.sightings if found.time - each.time < HISTORY] + [found]
        self.portraits = [each for each in self.portraits if each.sighting in self.sightings]
        self.life.watch(image, found.head)

    def heads(self, times: np.ndarray) -> np.ndarray:
        """Frames × 4: the head at these seconds, interpolated, and held before the first and after the last."""
        known = [each.time for each in self.sightings]
        heads = np.array([each.head for each in self.sightings])
        heads[:, 3] = np.unwrap(heads[:, 3], period=360)
        heads = np.column_stack([np.interp(times, known, column) for column in heads.T])
        heads[:, 3] = (heads[:, 3] + 180) % 360 - 180
        return heads
