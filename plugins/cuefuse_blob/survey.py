"""Finding the person at the start of a shot: by a face if one shows, else by the shapes and motion of blobs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, product

import cv2
import numpy as np

from cuefuse_blob.anatomy import are_alike, could_be_hand, is_in_lap
from cuefuse_blob.changes import NEIGHBOURS, Background, motion
from cuefuse_blob.ellipses import Ellipse, powers
from cuefuse_blob.faces import find_faces
from cuefuse_blob.regions import MIN_PIXELS, Region, regions
from cuefuse_blob.skin import CELLS, CORE, RANGES, adapt, histogram, look_up, skin_mask

# Pictures, spread over the frames held, that show what moves and what is background; that are searched for a face;
# and that are searched for the shape of a head.
SAMPLES, FACE_SAMPLES, SHAPE_SAMPLES = 9, 3, 4
# Degrees by which a picture is turned to find a head that leans further than the cascade allows.
TILT = 20
# Where more than this share of the picture changes, the camera moves, and motion tells nothing about a blob.
SHAKEN = 0.5
# How many of the scene's commonest warm colours are tried as the colour of skin, and the levels of Y, Cr and Cb
# either side that count as that colour.
TONES, TOLERANCE = 6, (16, 5, 5)
# The Cr and Cb of grey. Skin of every tone is redder, and less blue.
GREY = 128
# A head's size as a share of the picture's shorter side; its greatest length over width; its least `Region.oval`.
HEAD_SIZES, HEAD_LENGTH, HEAD_OVAL = (0.08, 0.6), 2.0, 0.91
# A neck or ears make it less oval. That is allowed over two hands that leave no doubt.
WITH_NECK = 0.75
# A region at least this `oval` is a clean shape, and one more `boxy` than this is furniture.
CLEAN, BOX = 0.85, 0.9
# The share of a head's outline beyond which lies a plainly different colour (the rest may be neck), and
# how many times `TOLERANCE` that is.
DISTINCT, CONTRAST = 0.7, 1.3
# A hand that moves leaves this share of the place where it was.
VACATED = 0.15
# A hand's size is at most this share of the head's.
HAND_TO_HEAD = 0.95
# The `_likeness` that a head needs: that of an upright oval that moves, or of any still oval over two hands.
CONVINCING = 1.0
# The share of a drawn face that its features leave plain, and its greatest `unevenness`. That of 257 filmed faces was
# 0.05 or more, and that of noisy drawings seldom above 0.02.
PLAIN, MAX_UNEVENNESS = 0.6, 0.028


@dataclass
class BlobDetection:
    """A person's head in the frame numbered `frame`, and their own skin table."""

    frame: int
    head: Ellipse
    table: np.ndarray


class PersonFinder:
    """Looks for the person, and for the background behind them, in the first seconds of a shot.

    Args:
        pictures: Consecutive YCrCb pictures, each of shape (height, width, 3).
    """

    def __init__(self, pictures: Sequence[np.ndarray]) -> None:
        self._pictures = pictures
        self._samples = [pictures[n] for n in _spread(len(pictures), SAMPLES)]
        self._motion = motion(self._samples)
        self._shaken = cv2.countNonZero(self._motion) > SHAKEN * self._motion.size

    def find(self, table: np.ndarray, thorough: bool) -> BlobDetection | None:
        """Find the head by an upright face, or else by its shape, or else by a tilted face.

        Args:
            table: The general skin table.
            thorough: Whether to search more than two of the pictures.

        Returns:
            The head with a skin table adapted to it, or None if nobody is found.
        """
        count = len(self._pictures)
        return (
            self._by_face(table, _spread(count, FACE_SAMPLES if thorough else 2), tilts=(0,))
            or self._by_shape(table, _spread(count, SHAPE_SAMPLES if thorough else 2))
            or self._by_face(table, [0], tilts=(TILT, -TILT))
        )

    def _by_face(self, table: np.ndarray, frames: list[int], tilts: tuple[float, ...]) -> BlobDetection | None:
        for frame, tilt in product(frames, tilts):
            picture = self._pictures[frame]
            for face in find_faces(picture, tilt):
                if self._is_alive(face) and _is_ruddy(face, picture, table):
                    return BlobDetection(frame, face, adapt(table, picture, face))
        return None

    def _by_shape(self, table: np.ndarray, frames: list[int]) -> BlobDetection | None:
        heads = [(likeness, n, head) for n in frames for likeness, head in self._heads(self._pictures[n], table)]
        # The best head that shows in more than one frame is taken from the first of them.
        for _, _, best in sorted(heads, reverse=True):
            showings = [(frame, head) for _, frame, head in heads if _same(head, best)]
            frame, head = showings[0]
            if showings[-1][0] > frame:
                return BlobDetection(frame, head, adapt(table, self._pictures[frame], head))
        return None

    def is_drawn(self, detection: BlobDetection) -> bool:
        """Whether the detected head is a drawing."""
        return is_drawn(self._pictures[detection.frame], detection.head)

    def background(self, detection: BlobDetection) -> Background:
        """Model the picture without the detected head and without the blobs that are likely to be its hands."""
        skins = [skin_mask(look_up(detection.table, picture)) for picture in self._samples]
        blobs = [each for each in regions(skins[0], self._motion) if could_be_hand(each.ellipse, detection.head)]
        always = reduce(np.bitwise_and, skins)
        hands = [each for each in blobs if each.moves and _is_vacated(each, skins[0], always)]
        person = detection.head.scaled(1.2).mask(skins[0].shape)
        if len(hands) < 2:
            pair = _pair(blobs, detection.head)
            hands += pair or [blob for blob in blobs if _rests(blob, detection.head, self._samples[0])]
        for hand in hands:
            hand.draw(person)
        return Background(self._samples, skins, cv2.dilate(person, NEIGHBOURS))

    def _is_alive(self, face: Ellipse) -> bool:
        """False for a portrait on the wall, which keeps still while something else moves."""
        return cv2.mean(self._motion, face.mask(self._motion.shape))[0] >= cv2.mean(self._motion)[0] / 2

    def _heads(self, picture: np.ndarray, table: np.ndarray) -> Iterator[tuple[float, Ellipse]]:
        """Each region of one picture that is convincing as a head, with its `_likeness`."""
        moving = np.zeros_like(self._motion) if self._shaken else self._motion
        for mask in (skin_mask(look_up(table, picture)), *_tones(picture, moving)):
            found = regions(mask, moving)
            for region in found:
                likeness = _likeness(region, found, mask.shape)
                if likeness >= CONVINCING and _stands_out(region, picture):
                    yield likeness, region.ellipse


def is_drawn(picture: np.ndarray, head: Ellipse) -> bool:
    """Whether a head in a YCrCb picture is a drawing: of one even colour, or evenly shaded, apart from its features."""
    return unevenness(picture, head) < MAX_UNEVENNESS


def unevenness(picture: np.ndarray, head: Ellipse) -> float:
    """The median distance of the head's brightness from an even slope, as a share of its brightness."""
    rows, columns = np.nonzero(head.scaled(CORE).mask(picture.shape))
    if len(rows) < MIN_PIXELS:
        return np.inf
    levels = cv2.medianBlur(picture[..., 0].copy(), 5)[rows, columns].astype(float)
    places = powers(columns, rows)[:3].T
    apart = abs(levels - np.median(levels))
    for _ in range(2):
        plain = apart <= np.quantile(apart, PLAIN)
        apart = abs(levels - places @ np.linalg.lstsq(places[plain], levels[plain])[0])
    return float(np.median(apart) / max(np.median(levels), 1))


def _spread(frames: int, count: int) -> list[int]:
    """The numbers of up to `count` frames, evenly spread."""
    return np.unique(np.linspace(0, frames - 1, count).astype(int)).tolist()


def _is_ruddy(face: Ellipse, picture: np.ndarray, table: np.ndarray) -> bool:
    """Whether a face is redder than grey or than the scene, or else known for skin. The cascade sees no colour."""
    mask = face.mask(picture.shape)
    redder = cv2.mean(picture, mask)[1] > min(GREY, cv2.mean(picture)[1]) + 1
    return redder or cv2.mean(look_up(table, picture), mask)[0] > 127


def _rests(region: Region, head: Ellipse, picture: np.ndarray) -> bool:
    """Whether a still region is like a hand at rest."""
    return is_in_lap(region.ellipse, head) and region.boxy < BOX and _stands_out(region, picture)


def _is_vacated(region: Region, skin: np.ndarray, always: np.ndarray) -> bool:
    """Whether skin leaves the inside of a region, and not just its flickering edge."""
    inside = cv2.erode(region.draw(np.zeros_like(skin)), NEIGHBOURS) & skin
    return cv2.countNonZero(inside & ~always) >= VACATED * cv2.countNonZero(inside)


def _same(head: Ellipse, other: Ellipse) -> bool:
    return head.distance(other) < head.size and 0.9 < head.size / other.size < 1.1


def _tones(picture: np.ndarray, moving: np.ndarray) -> Iterator[np.ndarray]:
    """A mask for each of the commonest warm colours, so that no tone depends on what the offline table has seen."""
    edges = [np.linspace(RANGES[2 * n], RANGES[2 * n + 1], cells + 1) for n, cells in enumerate(CELLS)]
    centres = np.meshgrid(*((each[1:] + each[:-1] - 1) / 2 for each in edges), indexing="ij", sparse=True)
    # What moves counts for more.
    counts = (histogram(picture) + 10 * histogram(picture, moving)) * (centres[1] > GREY) * (centres[2] < GREY)
    for _ in range(TONES):
        if not counts.any():
            return
        cell = np.unravel_index(counts.argmax(), CELLS)
        low = np.array([each[index] for each, index in zip(edges, cell, strict=True)])
        high = np.array([each[index + 1] for each, index in zip(edges, cell, strict=True)])
        tone = np.round(cv2.mean(picture, cv2.inRange(picture, low, high - 1))[:3])
        y, cr, cb = (abs(axis - level) <= most for axis, level, most in zip(centres, tone, TOLERANCE, strict=True))
        counts[y & cr & cb] = 0
        yield cv2.medianBlur(cv2.inRange(picture, tone - TOLERANCE, tone + TOLERANCE), 3)


def _stands_out(region: Region, picture: np.ndarray) -> bool:
    """Whether the region is a thing of its own, not a patch that a threshold has cut from a wall or a floor."""
    inside = region.draw(np.zeros(picture.shape[:2], np.uint8))
    near, far = (cv2.dilate(inside, NEIGHBOURS, iterations=steps) for steps in (2, 3))
    contrast = abs(picture[far > near] - cv2.mean(picture, inside)[:3]) / TOLERANCE
    return np.mean(np.linalg.norm(contrast, axis=1) > CONTRAST) > DISTINCT


def _likeness(region: Region, others: list[Region], shape: tuple[int, ...]) -> float:
    """How much a region is like a head: an upright oval that moves, near the middle, over a pair of hands."""
    head = region.ellipse
    major, minor, _ = head.axes
    if not HEAD_SIZES[0] < head.size / min(shape) < HEAD_SIZES[1] or major > HEAD_LENGTH * minor:
        return 0
    if region.oval < WITH_NECK or region.boxy > BOX:
        return 0
    blobs = [each for each in others if each is not region and could_be_hand(each.ellipse, head)]
    pair = _pair(blobs, head)
    if region.oval < HEAD_OVAL and not (pair and all(each.oval > HEAD_OVAL for each in pair)):
        return 0
    hands = [each.ellipse for each in pair]
    likeness = 1.0 * region.moves + 0.5 * (head.yy > 1.2 * head.xx) - abs(head.x / shape[1] - 0.5)
    if hands:
        aside, below = np.mean(hands, axis=0)[:2] - head[:2]
        likeness += 2 + all(each.moves for each in pair) - min(abs(aside) / head.size, 3) / 2 - (below < 0)
    elif any(each.moves and each.ellipse.size < HAND_TO_HEAD * head.size for each in blobs):
        likeness += 0.75
    # A clean oval above that is as large is the better head.
    outdone = any(
        each.moves and each.oval > CLEAN and each.ellipse.size > head.size and each.ellipse.y < head.y for each in blobs
    )
    return likeness - 1 if outdone else likeness


def _pair(blobs: list[Region], head: Ellipse) -> tuple[Region, ...]:
    """The two blobs that are most like a pair of hands even if they lie still: clean shapes of one size."""
    clean = [
        b for b in blobs if (b.moves or (b.oval > CLEAN and b.boxy < BOX)) and b.ellipse.size < HAND_TO_HEAD * head.size
    ]
    pairs = [(a, b) for a, b in combinations(clean, 2) if are_alike(a.ellipse, b.ellipse)]

    def merit(pair: tuple[Region, Region]) -> tuple[int, float]:
        return sum(each.moves for each in pair), -abs(sum(each.ellipse.x - head.x for each in pair))

    return max(pairs, key=merit, default=())
