"""Which of the people is the subject.

The weights were set by looking at the reference clips and at half of the trial's.
"""

import math
from collections import defaultdict

import numpy as np

from cuefuse.signals import Subject
from cuefuse_pose.detection import FACES_PER_BODY
from cuefuse_pose.subject.detectors import MIN_SCORE
from cuefuse_pose.subject.sighting import Sighting
from cuefuse_pose.subject.track import SURE, Track

# What a profile or a back counts for, where a face turned to the camera counts 1.
TURNED_AWAY = 0.2
# The weight of a place falls as a normal curve about the picture's middle, with these shares of its width and height.
SPREAD = np.array([0.28, 0.6])
# The weight of a size is this power of it, and stops growing at this share of the picture's shorter side, since an
# interviewer may be nearer to the camera.
SIZE_POWER, LARGE = 0.75, 0.2
# Somebody who crosses the picture at this many faces a second, a quarter of a slow walk, counts half.
PASSING = 1.0
# What somebody counts for from whom the camera has already cut away.
CUT_AWAY = 0.3
# In hindsight, somebody who was in view this many times as long as the guess, and as prominently, replaces it.
HINDSIGHT = 2
# A person covers the points within this many faces of the line from their head to their feet.
HALF_WIDTH = 1.5


def guess(tracks: list[Track], size: tuple[int, int]) -> int:
    """The number of whoever most looks like the subject, given numbered tracks and the picture's width and height."""
    weights: dict[int, float] = defaultdict(float)
    for track in tracks:
        first, last = track.sightings[0], track.last
        speed = abs(last.place[0] - first.place[0]) / track.size / max(last.time - first.time, 1)
        staying = (CUT_AWAY if track.cut else 1) / (1 + (speed / PASSING) ** 2)
        weights[track.number] += staying * sum(_prominence(each, size) for each in track.sightings)
    return max(weights, key=weights.__getitem__)


def _prominence(sighting: Sighting, size: tuple[int, int]) -> float:
    # The key points of a doubtful face say little.
    trust = np.interp(sighting.score, (MIN_SCORE, SURE), (0, 1))
    facing = TURNED_AWAY + (1 - TURNED_AWAY) * float(trust) * sighting.facing
    return facing * float(_framing(sighting.place, sighting.size, size))


def _framing(places: np.ndarray, faces: np.ndarray | float, size: tuple[int, int]) -> np.ndarray:
    """How central and large heads are, from their x and y, of shape (..., 2), and their sizes, all in pixels."""
    central = np.exp(-0.5 * np.square((places / size - 0.5) / SPREAD).sum(axis=-1))
    return central * np.minimum(faces / min(size), LARGE) ** SIZE_POWER


def in_hindsight(subject: Subject) -> int:
    """The number of the subject, given a whole video. It is the first guess, unless they were far less in view."""
    framing = _framing(subject.people[..., :2], subject.people[..., 2], subject.size)
    frames, weights = np.isfinite(framing).sum(axis=0), np.nansum(framing, axis=0)
    first = int(subject.person[-1])
    rivals = (frames >= HINDSIGHT * frames[first - 1]) & (weights >= HINDSIGHT * weights[first - 1])
    return int(np.argmax(weights * rivals)) + 1 if rivals.any() else first


def first_at(tracks: list[Track], point: np.ndarray) -> int:
    """The number of whoever first covers a pixel, and is nearest if several do. 0 if nobody does."""
    covering = []
    for track in tracks:
        for each in track.sightings:
            distance = _distance(each, point)
            if distance <= HALF_WIDTH * each.size:
                on_face = math.dist(each.place, point) < each.size
                covering.append((each.time, not on_face, distance, track.number))
    return min(covering)[-1] if covering else 0


def _distance(sighting: Sighting, point: np.ndarray) -> float:
    """Pixels from the line between their head and their feet, which are taken to be below a face."""
    down = sighting.body.axis[0] - sighting.place if sighting.body else np.array([0.0, 1.0])
    down = down / max(math.hypot(*down), 1e-9)
    along = np.clip((point - sighting.place) @ down, 0, (FACES_PER_BODY - 1) * sighting.size)
    return math.dist(sighting.place + along * down, point)
