"""Tracking a person whom a survey has found, for as long as the shot lasts."""

import cv2
import numpy as np

from cuefuse_blob.changes import Background
from cuefuse_blob.components import ConnectedComponents
from cuefuse_blob.faces import face_near, find_faces
from cuefuse_blob.following import EVERYWHERE, HAND_MARGIN, HEAD_MARGIN, LOST, HeadAndHands, HeadAndHandsTracker
from cuefuse_blob.skin import adapt, look_up, skin_mask
from cuefuse_blob.survey import BlobDetection

# Seconds between updates of the background, and between checks of the head against the face.
UPDATE_SECONDS, CHECK_SECONDS = 0.25, 2.0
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
    """Tracks one person from one camera cut to the next, in pictures of `small_picture`'s size.

    Args:
        detection: Where the head is, and the person's own skin table.
        background: The picture without the person.
        offline: The general skin table, from which the person's is adapted again as the light changes.
        time: Seconds of the first picture.
    """

    def __init__(self, detection: BlobDetection, background: Background, offline: np.ndarray, time: float) -> None:
        self._table = detection.table
        self._offline = offline
        self._background = background
        self._tracker = HeadAndHandsTracker(detection.head, time)
        self._stride = max(int(detection.head.size / HEAD_PIXELS), 1)
        crease = 2 * int(CREASE * detection.head.size / 2) + 1  # An odd number of pixels.
        self._crease = np.ones((crease, crease), np.uint8)
        self._updated = self._checked = time
        self._misses = 0

    def track(self, picture: np.ndarray, time: float) -> HeadAndHands:
        """Find the head and hands in the next YCrCb picture, at `time` seconds. Without a head, the person is lost."""
        if time - self._checked >= CHECK_SECONDS:
            self._checked = time
            if not self._check(picture):
                return LOST
        background = self._background.matches(picture)
        near_hands, probability, person = np.zeros((3, *background.shape), np.uint8)
        for hand in self._tracker.expected_hands(time):
            hand.scaled(HAND_MARGIN).draw(near_hands)
        box = self._tracker.surroundings(time)
        updating = time - self._updated >= UPDATE_SECONDS
        if updating:
            self._updated = time
            box = EVERYWHERE
        probability[box] = look_up(self._table, picture[box])
        skin = skin_mask(probability)
        speckless = cv2.medianBlur(cv2.subtract(skin[box], background[box]), 3)
        person[box] = cv2.morphologyEx(speckless, cv2.MORPH_CLOSE, self._crease)
        components = ConnectedComponents(person, skin & background & near_hands, probability, self._stride)
        blobs = self._tracker.step(components, time)
        if updating:
            head_and_hands = self._tracker.head.ellipse.scaled(HEAD_MARGIN).draw(near_hands)
            self._background.update(picture, skin, head_and_hands)
        return blobs

    def _check(self, picture: np.ndarray) -> bool:
        """Follow changes of light and distance by the face. False if the face shows that the head is wrong."""
        track = self._tracker.head
        face = face_near(picture, track.ellipse)
        if face:
            self._misses = 0
            self._table = self._table + RENEWAL * (adapt(self._offline, picture, face) - self._table)
            track.ellipse = track.ellipse.shaped_like(face, RENEWAL)
            return face.distance(track.ellipse) < SLIPPED * face.size
        self._misses += 1
        if self._misses % SEARCH_CHECKS:
            return True
        # A smaller face is someone in the background.
        return not any(face.size > track.ellipse.size for face in find_faces(picture))
