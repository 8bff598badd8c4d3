"""Where to look in a frame, with which network, and whose track each finding continues.

Following a face costs a tenth of following a body, and searching the picture closely ten times as much again. So
the dear searches are made at the start of a shot, and after that only as often as the scene calls for.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from cuefuse.signals.subject import MAX_PEOPLE
from cuefuse.signals.video import shrink
from cuefuse_pose.detection import FACES_PER_BODY, KNEES, Crop
from cuefuse_pose.shots import is_blank
from cuefuse_pose.subject.detectors import Detectors
from cuefuse_pose.subject.sighting import Sighting
from cuefuse_pose.subject.track import CONTINUED, EXPECTED, LIKELY, MAX_WAIT, SURE, Track
from cuefuse_pose.tiles import body_tiles, face_tiles

# Seconds for which a track is kept open without a sighting: two looks may fail.
MAX_GAP = 0.7
# Seconds after somebody is lost in which the whole picture is searched for faces at every look, as an empty one is.
MISSED = 2.9
# Seconds between those searches otherwise.
# This and the next fall between two looks, so that rounding never moves one.
SEARCH_STEP = 1.1
# Seconds between sweeps: while nobody is in view, and while a large face is. In a wide shot they double in between.
MIN_SWEEP_STEP, MAX_SWEEP_STEP = 0.93, 7.9
# Searches and sweeps are this many times rarer while nothing has moved but the people who are known.
CALM = 3
# Movement is a change by this many grey levels, in a copy of the picture with at most this many pixels a side.
MOVED, OVERVIEW_SIDE = 20, 64
# A person reaches this many faces from the middle of their own: to each side, and up.
PERSON_SIDE, PERSON_TOP = 2.0, 1.2
# The side of the square in which each detector looks for a known face, in faces.
AROUND = {"near": 3.0, "far": 7.0}
# A face's height over the picture's shorter side: above the first there is no room for another body, and below the
# second the shot is a wide one.
CLOSE_UP, WIDE = 0.3, 0.09
# Tiles for small faces, as their share of the picture's longer side and their fewest pixels. The first make a face
# of 30 pixels in 1080p, and one of 16 in 360p, 9 pixels of the far detector's input. The second are for wide shots.
FACE_TILES, FINE_TILES = (0.33, 360), (0.22, 160)
# No face is looked for in a head of fewer pixels.
MIN_FACE = 12
# Faces a second above which somebody is walking.
STROLL = 1.5
# With this many faces, one search of the whole picture costs less than looking for each.
CROWD = 3
# Pictures and false detections are followed too.
MAX_TRACKS = MAX_PEOPLE + 4


class _Moment(NamedTuple):
    """The seconds of a frame, and a small grey copy of it."""

    time: float
    overview: np.ndarray


class Search:
    """Follows every head through frames given in order.

    Attributes:
        tracks: In the order of their starts. The caller removes those that it is done with.
    """

    def __init__(self, detectors: Detectors) -> None:
        self.tracks: list[Track] = []
        self._detectors = detectors
        self.end_shot()

    def end_shot(self) -> None:
        """Close every track, since after a cut somebody else may be in its very place."""
        for track in self._open():
            track.open, track.cut = False, True
        self._searched = self._swept = _Moment(-math.inf, np.empty(0))
        self._lost = -math.inf
        self._sweep_step = MIN_SWEEP_STEP

    def look(self, image: np.ndarray, time: float, *, everyone: bool, jolt: bool) -> None:
        """Continue the tracks in a frame, and start one for each newcomer.

        Args:
            image: RGB, shape (height, width, 3).
            time: Seconds.
            everyone: Whether to look even for those who are at rest and were seen a moment ago.
            jolt: Whether the picture has just changed suddenly. Only those who look as they did are then continued.
        """
        if not self._open() and is_blank(image):
            return
        self._image, self._time = image, time
        self._jolt = jolt
        whole = Crop.whole(image)
        due = [track for track in self._open() if everyone or not track.rests(time)]
        self._due = due
        if not everyone:
            for track in due:
                track.carry_on(image, time)
        crowd = sum(not track.last.body and track.last.time < time for track in due) >= CROWD
        found = []
        missing = not self._people() or time - self._lost < MISSED
        if crowd or jolt or missing or self._is_due(self._searched, SEARCH_STEP):
            self._searched = self._now()
            found = self._faces("far", whole)
        if crowd:
            self._continue(found)
        for track in due:
            self._follow(track)
        self._take(found)
        if not self._people():
            self._take(self._faces("near", whole))
        self._sweep(whole)
        for track in due:
            if time - track.last.time > (0 if jolt else MAX_GAP):
                track.open, track.cut = False, jolt
                self._lost = time if track.number else self._lost

    def shows_legs(self, track: Track) -> bool:
        """Whether the head has a body down to the knees in the last frame."""
        side = 2 * FACES_PER_BODY * track.size
        x, y = track.last.place
        found = self._detectors.bodies(self._image, self._time, Crop(x, y + side / 4, side), [])
        bodies = [each.body for each in found if each.body and each.coincides(track.last)]
        return any(body.visibility[KNEES].max() > LIKELY for body in bodies)

    def _now(self) -> _Moment:
        return _Moment(self._time, cv2.cvtColor(shrink(self._image, OVERVIEW_SIDE), cv2.COLOR_RGB2GRAY))

    def _is_due(self, last: _Moment, step: float) -> bool:
        """Whether to repeat a search that is made every `step` seconds, or more rarely in a calm scene."""
        waited = self._time - last.time
        if not step <= waited < CALM * step:
            return waited >= step
        moved = cv2.absdiff(self._now().overview, last.overview) > MOVED
        for track in self._people():
            x, y, size, _ = track.last.head * moved.shape[1] / self._image.shape[1]
            left, right, top = np.maximum([x - PERSON_SIDE * size, x + PERSON_SIDE * size, y - PERSON_TOP * size], 0)
            moved[int(top) :, int(left) : math.ceil(right)] = False
        return bool(moved.any())

    def _open(self) -> list[Track]:
        return [track for track in self.tracks if track.open]

    def _placed(self) -> list[Sighting]:
        """The heads that are accounted for in this frame: seen in it, or at rest."""
        return [track.last for track in self._open() if track.last.time == self._time or track not in self._due]

    def _people(self) -> list[Track]:
        """The open tracks that are of people, or are too new to tell."""
        return [
            track
            for track in self._open()
            if track.number or (track.sure and (track.life.alive or self._time - track.start <= MAX_WAIT))
        ]

    def _largest_face(self) -> float:
        sizes = [track.last.size for track in self._people() if not track.last.body]
        return max(sizes, default=0) / min(self._image.shape[:2])

    def _faces(self, reach: str, region: Crop) -> list[Sighting]:
        return self._detectors.faces(reach, self._image, self._time, region)

    def _bodies(self, region: Crop) -> list[Sighting]:
        return self._detectors.bodies(self._image, self._time, region, self._placed())

    def _follow(self, track: Track) -> None:
        attempts = self._attempts(track)
        while track.open and track.last.time < self._time and (found := next(attempts, None)) is not None:
            self._continue(found)

    def _attempts(self, track: Track) -> Iterator[list[Sighting]]:
        """What each network finds where the track is heading, the cheapest and surest first."""
        last = track.last
        x, y = track.expected(self._time)
        # The detectors know faces that are roughly upright.
        angle = math.radians(45 * round(last.head[3] / 45))
        faces: list[Sighting] = []
        for reach, span in AROUND.items():
            if not last.body or (reach == "near" and last.size >= MIN_FACE):
                faces += self._faces(reach, Crop(x, y, span * last.size, angle))
                yield [face for face in faces if face.score >= SURE]
        # A doubtful face may be the back of a head, or badly placed. It will do for somebody who stays put.
        faces.sort(key=lambda face: -face.score)
        if last.body:
            crop = Crop.around(last.body.axis + ((x, y) - last.place))
            yield self._detectors.body_at(self._image, self._time, crop)
        elif track.speed < STROLL:
            yield from ([face] for face in faces)
        if last.body or track.life.alive:
            side = min(2 * FACES_PER_BODY * last.size, max(self._image.shape[:2]))
            yield self._bodies(Crop(x, y + side / 8, side))
        yield faces

    def _sweep(self, whole: Crop) -> None:
        """Look closely, if it is time to, for those whom a search of the whole picture for faces would miss."""
        height, width = self._image.shape[:2]
        if not self._people():
            self._sweep_step = MIN_SWEEP_STEP
        if not self._is_due(self._swept, self._sweep_step):
            if not self._people():
                self._take(self._bodies(whole))
            return
        for tile in face_tiles(height, width, *FACE_TILES):
            self._take(self._faces("far", tile))
        if self._largest_face() < CLOSE_UP:
            self._take(self._bodies(whole))
        wide = self._largest_face() < WIDE
        if wide:
            for tile in body_tiles(height, width):
                self._take(self._bodies(tile))
        if wide and self._people():
            for tile in face_tiles(height, width, *FINE_TILES):
                self._take(self._faces("far", tile))
        self._swept = self._now()
        self._sweep_step = min(2 * self._sweep_step, MAX_SWEEP_STEP) if wide else MAX_SWEEP_STEP

    def _is_new(self, found: Sighting) -> bool:
        return not any(found.coincides(other) for other in self._placed())

    def _continue(self, found: list[Sighting]) -> None:
        """Give each sighting to the track that it fits best, whichever track it was sought for."""
        waiting = [track for track in self._due if track.last.time < self._time]
        min_likeness = EXPECTED if self._jolt else CONTINUED
        pairs = [(track.mismatch(each, min_likeness), track, each) for track, each in product(waiting, found)]
        for mismatch, track, each in sorted(pairs, key=lambda pair: pair[0]):
            if mismatch < math.inf and track.open and track.last.time < self._time and self._is_new(each):
                if self._jolt and track.doubts(each, self._image):
                    # One frame cannot settle it. The new track gets the old number if it proves to be the same face.
                    track.open = False
                    self._start(each).sure = track.sure
                else:
                    track.add(each, self._image)

    def _start(self, found: Sighting) -> Track:
        self.tracks.append(Track(found, self._image, self._detectors.mesh))
        return self.tracks[-1]

    def _take(self, found: list[Sighting]) -> None:
        self._continue(found)
        for each in sorted(found, key=lambda each: -each.size):
            if self._is_new(each) and len(self._open()) < MAX_TRACKS:
                closer = self._closer(each)
                if closer and self._is_new(closer):
                    self._start(closer)

    def _closer(self, found: Sighting) -> Sighting | None:
        """A newcomer as the face detectors see them from close by. A false face seldom bears that."""
        x, y = found.place
        faces = []
        for reach, span in AROUND.items():
            faces += [face for face in self._faces(reach, Crop(x, y, span * found.size)) if face.coincides(found)]
            best = max(faces, key=lambda face: face.score, default=None)
            if best and best.score >= SURE:
                return best
        return found if found.body else best
