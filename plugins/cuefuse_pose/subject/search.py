"""Where to look in a frame, with which network, and whose track each finding continues.

Following a face costs a tenth of following a body, and searching the picture closely ten times as much again. So
the dear searches are made at the start of a shot, and after that only as often as the scene calls for.
"""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from cuefuse.signals.subject import MAX_PEOPLE
from cuefuse_pose.detection import Crop
from cuefuse_pose.following import tiles
from cuefuse_pose.subject.detectors import Detectors
from cuefuse_pose.subject.sighting import FACES_PER_BODY, Sighting
from cuefuse_pose.subject.track import SURE, Track

# Seconds for which a track is kept open without a sighting: two looks may fail.
MAX_GAP = 0.7
# Seconds between searches of the whole picture for faces, and between sweeps for small faces and for bodies, while
# somebody is in view. While nobody is, the first is made at every look.
SEARCH_STEP, SWEEP_STEP = 0.95, 5.9
# Seconds between sweeps while nobody is in view, and while only small figures are.
EMPTY_SWEEP_STEP, WIDE_SWEEP_STEP = 0.95, 1.9
# The side of the square in which each detector looks for a known face, in faces.
AROUND = {"near": 3.0, "far": 7.0}
# A face's height over the picture's shorter side: above the first there is no room for another body, and below the
# second the shot is a wide one.
CLOSE_UP, WIDE = 0.3, 0.09
# Tiles for small faces have this share of the picture's longer side, or this many pixels, and overlap by this share.
# That makes a face of 30 pixels in 1080p, and one of 16 in 360p, 9 pixels of the far detector's input.
FACE_TILE, MIN_FACE_TILE, OVERLAP = 0.33, 360, 0.12
# No face is looked for in a head of fewer pixels.
MIN_FACE = 12
# With this many faces, one search of the whole picture costs less than looking for each.
CROWD = 3
# Pictures and false detections are followed too.
MAX_TRACKS = MAX_PEOPLE + 4


class Search:
    """Follows every head through frames given in order.

    Attributes:
        tracks: In the order of their starts. The caller removes those that it is done with.
    """

    def __init__(self, detectors: Detectors) -> None:
        self.tracks: list[Track] = []
        self._detectors = detectors
        self._searched = self._swept = -math.inf

    def end_shot(self) -> None:
        """Close every track, since after a cut somebody else may be in its very place."""
        for track in self.tracks:
            track.open = False
        self._searched = self._swept = -math.inf

    def look(self, image: np.ndarray, time: float) -> None:
        """Continue the tracks in an RGB frame at `time` seconds, and start one for each newcomer."""
        self._image, self._time = image, time
        height, width = image.shape[:2]
        whole = Crop(width / 2, height / 2, max(height, width))
        faces = [track for track in self._open() if not track.last.body]
        searching = time - self._searched >= SEARCH_STEP or not self._people()
        found = []
        if searching or len(faces) >= CROWD:
            self._searched = time
            found = self._faces("far", whole)
        if len(faces) >= CROWD:
            self._continue(found)
        for track in self._open():
            self._follow(track)
        if not self._seen():
            found += self._faces("near", whole)
        self._take(found)
        self._sweep(whole)
        for track in self._open():
            track.open = track.last.time == time or time - track.last.time < MAX_GAP

    def _open(self) -> list[Track]:
        return [track for track in self.tracks if track.open]

    def _seen(self) -> list[Track]:
        return [track for track in self.tracks if track.last.time == self._time]

    def _people(self) -> list[Track]:
        """The open tracks that are of people, or are too new to tell."""
        hopeful = [track for track in self._open() if track.sure and self._time - track.start < SEARCH_STEP]
        return hopeful + [track for track in self._open() if track.number or (track.real and track.life.alive)]

    def _largest(self) -> float:
        return max((track.last.size for track in self._people()), default=0) / min(self._image.shape[:2])

    def _faces(self, reach: str, region: Crop) -> list[Sighting]:
        return self._detectors.faces(reach, self._image, self._time, region)

    def _follow(self, track: Track) -> None:
        attempts = self._attempts(track)
        while track.last.time < self._time and (found := next(attempts, None)) is not None:
            self._continue(found)

    def _attempts(self, track: Track) -> Iterator[list[Sighting]]:
        """What each network finds where the track is heading, the cheapest first."""
        last = track.last
        x, y = track.expected(self._time)
        # The detectors know faces that are roughly upright.
        angle = math.radians(45 * round(last.head[3] / 45))
        if last.size >= MIN_FACE or not last.body:
            faces = self._faces("near", Crop(x, y, AROUND["near"] * last.size, angle))
            # The back of a head may pass for a doubtful face.
            yield [face for face in faces if not last.body or face.score >= SURE]
        if last.body:
            crop = Crop.around(last.body.axis + ((x, y) - last.place))
            yield self._detectors.body_at(self._image, self._time, crop)
        else:
            yield self._faces("far", Crop(x, y, AROUND["far"] * last.size, angle))
        if last.body or (track.real and track.life.alive):
            side = min(2 * FACES_PER_BODY * last.size, max(self._image.shape[:2]))
            yield self._detectors.bodies(self._image, self._time, [Crop(x, y + side / 8, side)])

    def _sweep(self, whole: Crop) -> None:
        height, width = self._image.shape[:2]
        largest = self._largest()
        step = SWEEP_STEP if largest >= WIDE else WIDE_SWEEP_STEP if largest else EMPTY_SWEEP_STEP
        due = self._time - self._swept >= step
        if due:
            self._swept = self._time
            for tile in face_tiles(height, width):
                self._take(self._faces("far", tile))
        if not self._people() or (due and self._largest() < CLOSE_UP):
            self._take(self._detectors.bodies(self._image, self._time, [whole]))
        if due and self._largest() < WIDE:
            self._take(self._detectors.bodies(self._image, self._time, tiles(height, width)))

    def _is_new(self, found: Sighting) -> bool:
        return not any(found.coincides(track.last) for track in self._seen())

    def _continue(self, found: list[Sighting]) -> None:
        """Give each sighting to the track that it fits best, whichever track it was sought for."""
        waiting = [track for track in self._open() if track.last.time < self._time]
        pairs = [(track.mismatch(each), track, each) for track, each in product(waiting, found)]
        for mismatch, track, each in sorted(pairs, key=lambda pair: pair[0]):
            if mismatch < math.inf and track.last.time < self._time and self._is_new(each):
                track.add(each, self._image)

    def _take(self, found: list[Sighting]) -> None:
        self._continue(found)
        for each in sorted(found, key=lambda each: -each.size):
            if self._is_new(each) and len(self._open()) < MAX_TRACKS:
                closer = self._closer(each)
                if closer and self._is_new(closer):
                    self.tracks.append(Track(closer, self._image))

    def _closer(self, found: Sighting) -> Sighting | None:
        """A newcomer as the face detectors see them from close by. A false face seldom bears that."""
        for reach, span in AROUND.items():
            for face in self._faces(reach, Crop(*found.place, span * found.size)):
                if face.coincides(found) and (face.score >= SURE or not found.body):
                    return face
        return found if found.body else None


def face_tiles(height: int, width: int) -> list[Crop]:
    """Squares that cover a picture of this many pixels, in which to look for small faces. None if it is small."""
    side = max(FACE_TILE * max(height, width), MIN_FACE_TILE)
    if side >= max(height, width):
        return []
    centres = []
    for length in (height, width):
        count = 1 + max(math.ceil((length / side - 1) / (1 - OVERLAP)), 0)
        centres.append(np.linspace(side / 2, length - side / 2, count) if count > 1 else [length / 2])
    return [Crop(x, y, side) for y, x in product(*centres)]
