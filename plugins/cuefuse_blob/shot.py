"""Tracking a person whom a survey has found, for as long as the shot lasts."""

import cv2
import numpy as np

from cuefuse_blob.changes import Scenery
from cuefuse_blob.components import ConnectedComponents
from cuefuse_blob.faces import face_near, find_faces
from cuefuse_blob.following import EVERYWHERE, HAND_MARGIN, HEAD_MARGIN, LOST, BlobFollower, Sight
from cuefuse_blob.skin import adapt, look_up, skin_mask
from cuefuse_blob.survey import BlobDetection

# Seconds between looks at the scenery, and between checks of the head against the face.
LOOK_SECONDS, CHECK_SECONDS = 0.25, 2.0
# While no face is where the head is, the whole picture is searched at every so many checks.
SEARCH_CHECKS = 4
# The share of the skin table, and of the head's shape, that each face renews.
RENEWAL = 0.3
# Head sizes from the face at which the head has slipped, as onto the neck or hair.
SLIPPED = 0.5
# A head is sampled with at least this many pixels across.
HEAD_PIXELS = 18
# Head sizes: the width of the shadows between fingers, which must not part a hand.
CREASE = 0.08


class Shot:
    def __init__(self, sighting: BlobDetection, scenery: Scenery, offline: np.ndarray, time: float) -> None:
        self._table, self._offline, self._scenery = sighting.table, offline, scenery
        self._follower = BlobFollower(sighting.head, time)
        self._stride = max(int(sighting.head.size / HEAD_PIXELS), 1)
        self._crease = np.ones((2 * int(CREASE * sighting.head.size / 2) + 1,) * 2, np.uint8)
        self._looked = self._checked = time
        self._misses = 0

    def track(self, picture: np.ndarray, time: float) -> Sight:
        """The head and hands in the next YCrCb picture. Without a head, the person is lost."""
        if time - self._checked >= CHECK_SECONDS:
            self._checked = time
            if not self._check(picture):
                return LOST
        scenery = self._scenery.matches(picture)
        near_hands, probability, person = np.zeros((3, *scenery.shape), np.uint8)
        for hand in self._follower.expected_hands(time):
            hand.scaled(HAND_MARGIN).draw(near_hands)
        box = self._follower.surroundings(time)
        if looking := time - self._looked >= LOOK_SECONDS:
            self._looked, box = time, EVERYWHERE
        probability[box] = look_up(self._table, picture[box])
        skin = skin_mask(probability)
        speckless = cv2.medianBlur(cv2.subtract(skin[box], scenery[box]), 3)
        person[box] = cv2.morphologyEx(speckless, cv2.MORPH_CLOSE, self._crease)
        blobs = self._follower.step(
            ConnectedComponents(person, skin & scenery & near_hands, probability, self._stride), time
        )
        if looking:
            self._scenery.look(picture, skin, self._follower.head.ellipse.scaled(HEAD_MARGIN).draw(near_hands))
        return blobs

    def _check(self, picture: np.ndarray) -> bool:
        """Follow changes of light and distance by the face. False if the face shows that the head is wrong."""
        track = self._follower.head
        if face := face_near(picture, track.ellipse):
            self._misses = 0
            self._table = self._table + RENEWAL * (adapt(self._offline, picture, face) - self._table)
            track.ellipse = track.ellipse.shaped_like(face, RENEWAL)
            return face.distance(track.ellipse) < SLIPPED * face.size
        self._misses += 1
        if self._misses % SEARCH_CHECKS:
            return True
        # A smaller face is someone in the background.
        return not any(face.size > track.ellipse.size for face in find_faces(picture))
