"""What differs between pictures: motion, camera cuts, and whatever is not background."""

from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np

# Levels of Y, Cr and Cb within which two pixels are the same, allowing for sensor noise and compression.
SAME = (9, 5, 5)
# The same for skin-coloured background, which a change of exposure must not turn into a hand.
DRIFT = (20, 10, 10)
# Compression makes a still edge shimmer by up to this share of its contrast.
SHIMMER = 0.25
NEIGHBOURS = np.ones((3, 3), np.uint8)
# Cuts are judged on thumbnails this many times smaller, in which a gesture is slight.
THUMBNAIL = 8
# At a cut at least this share of the thumbnail changes, and this many times the share that has lately been changing.
CUT_SHARE, CUT_SURGE = 0.2, 3.0
# Updates for which a pixel must stay the same to become background.
SETTLED = 4


def unchanged(picture: np.ndarray, other: np.ndarray) -> np.ndarray:
    """255 where two YCrCb pictures agree, else 0."""
    return cv2.inRange(cv2.absdiff(picture, other), (0, 0, 0), SAME)


def motion(pictures: Sequence[np.ndarray]) -> np.ndarray:
    """255 on and beside the pixels where any picture differs from the first."""
    first, *others = (cv2.blur(picture, (3, 3)) for picture in pictures)
    change = reduce(cv2.max, (cv2.absdiff(first, other) for other in others), np.zeros_like(first))
    change = cv2.addWeighted(change, 1, cv2.morphologyEx(first, cv2.MORPH_GRADIENT, NEIGHBOURS), -SHIMMER, 0)
    return cv2.dilate(cv2.bitwise_not(cv2.inRange(change, (0, 0, 0), SAME)), NEIGHBOURS)


class CutDetector:
    """Finds camera cuts, as sudden changes in a large share of a thumbnail."""

    def __init__(self) -> None:
        self._last: np.ndarray | None = None
        self._usual: float | None = None

    def is_cut(self, picture: np.ndarray) -> bool:
        """Whether this picture begins another shot than the one given before it."""
        size = [max(length // THUMBNAIL, 1) for length in picture.shape[1::-1]]
        last = self._last
        self._last = cv2.resize(picture, size)
        if last is None or last.shape != self._last.shape:
            return last is not None
        share = 1 - cv2.countNonZero(unchanged(last, self._last)) / (size[0] * size[1])
        usual = share if self._usual is None else self._usual
        # It falls slowly, because footage converted to a higher rate repeats its frames.
        self._usual = max(min(share, 2 * usual + CUT_SHARE / CUT_SURGE / 2), 0.9 * usual)
        return share > max(CUT_SHARE, CUT_SURGE * usual)


class Background:
    """The picture without the person, so that skin-coloured walls, wood and objects are not taken for them.

    Args:
        pictures: Some YCrCb pictures of one shot, each of shape (height, width, 3).
        skins: The skin mask of each, uint8.
        person: A mask of what is known to be the person in the first.
    """

    def __init__(self, pictures: Sequence[np.ndarray], skins: Sequence[np.ndarray], person: np.ndarray) -> None:
        # What the person hides is given a colour that nothing there has, until it is seen.
        self._picture = pictures[0].copy()
        cv2.copyTo(pictures[0] ^ 128, person, self._picture)
        for picture, skin in zip(pictures, skins, strict=True):
            cv2.copyTo(picture, ~skin, self._picture)
        self._last = pictures[0]
        self._skin = reduce(np.bitwise_and, skins)
        self._still_for = np.zeros(person.shape, np.uint8)
        self._same, self._drift = (np.full_like(self._picture, levels) for levels in (SAME, DRIFT))
        self._bound()

    def _bound(self) -> None:
        leeway = cv2.copyTo(self._drift, self._skin, self._same.copy())
        self._bounds = cv2.subtract(self._picture, leeway), cv2.add(self._picture, leeway)

    def matches(self, picture: np.ndarray) -> np.ndarray:
        """255 where the picture shows the background, else 0."""
        return cv2.inRange(picture, *self._bounds)

    def update(self, picture: np.ndarray, skin: np.ndarray, person: np.ndarray) -> None:
        """Take in whatever has come to rest in the picture, outside the mask `person`. `skin` is its skin mask."""
        self._still_for = np.minimum(self._still_for + 1, SETTLED) & unchanged(picture, self._last) & ~person
        settled = (self._still_for == SETTLED).view(np.uint8)
        cv2.copyTo(picture, settled, self._picture)
        cv2.copyTo(skin, settled, self._skin)
        self._last = picture
        self._bound()
