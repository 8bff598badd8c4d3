"""Tracking a person for as long as a shot lasts: by colour alone after a survey, or by colour near the guides."""

import cv2
import numpy as np

from cuefuse_blob.changes import Background
from cuefuse_blob.components import ConnectedComponents, share_out
from cuefuse_blob.ellipses import Ellipse, fit, powers
from cuefuse_blob.faces import face_near, find_faces
from cuefuse_blob.following import EVERYWHERE, HAND_MARGIN, HEAD_MARGIN, LOST, SEEN, HeadAndHands, HeadAndHandsTracker
from cuefuse_blob.guides import Guide, Guides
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
# How far outside its guide, as a ratio, a blob takes pixels: a neck or a bare forearm draws it no further.
GUIDE_MARGIN = 1.6
# Pixels: in a smaller head, colour says less of its place than the networks do.
MIN_HEAD = 8
# A table that finds skin in less than this share of the face is learnt anew: the light has changed.
MIN_FACE_SKIN = 0.5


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
            self._table = _renewed(self._table, adapt(self._offline, picture, face))
            track.ellipse = track.ellipse.shaped_like(face, RENEWAL)
            return face.distance(track.ellipse) < SLIPPED * face.size
        self._misses += 1
        if self._misses % SEARCH_CHECKS:
            return True
        # A smaller face is someone in the background.
        return not any(face.size > track.ellipse.size for face in find_faces(picture))


class GuidedShot:
    """Settles the head and hands on the skin near their guides, from one camera cut to the next.

    Args:
        offline: The general skin table, from which the person's is adapted.
    """

    def __init__(self, offline: np.ndarray) -> None:
        self._offline = offline
        self._table: np.ndarray | None = None
        self._checked = -np.inf
        self._misfit = False  # Whether the table found too little skin in the latest face.

    def track(self, picture: np.ndarray, time: float, guides: Guides) -> HeadAndHands:
        """Find the head and hands in the next YCrCb picture, at `time` seconds.

        A blob without a guide is unseen. One that shows too little skin, as a gloved hand does, is at its guide.
        """
        head, left, right = guides
        if not head:
            return LOST
        if head.ellipse.size < MIN_HEAD:
            return [guide.ellipse if guide else None for guide in guides]
        given = [guide for guide in guides if guide]
        if self._table is None or time - self._checked >= (UPDATE_SECONDS if self._misfit else CHECK_SECONDS):
            self._checked = time
            fresh = adapt(self._offline, picture, head.ellipse)
            self._table = fresh if self._table is None or self._misfit else _renewed(self._table, fresh)
        # Hands that touch would come to one place if they shared their pixels.
        touching = bool(left and right and left.ellipse.distance(right.ellipse) < HAND_MARGIN * left.ellipse.size)
        stride = max(int(head.ellipse.size / HEAD_PIXELS), 1)
        owned = _settle(self._table, picture, given, stride, overlapping=not touching)
        covered = [own.shape[1] * stride**2 / guide.ellipse.area for guide, own in zip(given, owned, strict=True)]
        self._misfit = covered[0] < MIN_FACE_SKIN
        needed = (MIN_FACE_SKIN, SEEN, SEEN)
        blobs = (
            fit(own) if share > least else guide.ellipse
            for guide, own, share, least in zip(given, owned, covered, needed, strict=False)
        )
        return [next(blobs) if guide else None for guide in guides]


def _renewed(table: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    return table + RENEWAL * (fresh - table)


def _settle(
    table: np.ndarray, picture: np.ndarray, guides: list[Guide], stride: int, overlapping: bool
) -> list[np.ndarray]:
    """Move a blob from each guide, of which the first is the head's, onto skin. Gives the `powers` of each's pixels."""
    ellipses = [guide.ellipse for guide in guides]
    margins = np.array([HEAD_MARGIN, HAND_MARGIN, HAND_MARGIN][: len(guides)])
    slacks = np.array([2 * guide.slack / guide.ellipse.size for guide in guides])
    regions = [ellipse.scaled(GUIDE_MARGIN + slack) for ellipse, slack in zip(ellipses, slacks, strict=True)]
    pixels = _skin_pixels(table, picture, regions, stride)
    inside = np.array([region.form() for region in regions]) @ pixels <= 1
    # A blob that may be far from its guide first reaches out for its skin, and then lets go of what is not near.
    for reach in (margins + slacks, margins) if slacks.max() > HAND_MARGIN - 1 else (margins,):
        ellipses, owned = share_out(pixels, ellipses, np.where(inside, reach[:, None] ** 2, -1), overlapping)
    return [pixels[:, mine] for mine in owned]


def _skin_pixels(table: np.ndarray, picture: np.ndarray, regions: list[Ellipse], stride: int) -> np.ndarray:
    """The `powers` of the skin in the box around some regions, at every `stride`-th row and column."""
    centres = np.array([(region.x, region.y) for region in regions])
    radii = 2 * np.sqrt([(region.xx, region.yy) for region in regions])
    # The grid stays where it is as the box moves.
    left, top = (centres - radii).min(axis=0).clip(0).astype(int) // stride * stride
    right, bottom = (centres + radii).max(axis=0).clip(0).astype(int) + 1
    patch = picture[top:bottom, left:right]
    if not patch.size:
        return np.empty((6, 0))
    rows, columns = np.nonzero(skin_mask(look_up(table, patch))[::stride, ::stride])
    return powers(left + stride * columns, top + stride * rows)
