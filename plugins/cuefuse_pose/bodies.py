"""Keeping to the body that belongs to the subject's head. The landmark network takes whoever is in its crop."""

import math
from collections.abc import Iterator

import numpy as np

from cuefuse_pose.detection import EARS, NOSE, Crop, Detection, Finder
from cuefuse_pose.smoothing import Smoother

# Lengths are in heads, from brow to chin. An adult is about 10 of them tall, with the hips 4 below the face's middle.
BODY_HEADS, HIPS_BELOW = 10.0, 4.0
# How far a body's face may be from the head: when it is taken up, and while it is followed, as the head may lag.
NEW_REACH, FOLLOWED_REACH = 1.0, 1.5
# A body may be this many times as large or as small as its head suggests. In a close-up its size is a guess.
MAX_SIZE_RATIO = 2.5
# The side of the square about a head in which the detector looks, which leaves room for the whole body.
REGION_HEADS = 18.0
# Seconds between attempts to take up a body that is not found.
ATTEMPT_STEP = 0.09


class BodyTracker:
    """Follows the subject's body through frames given in order."""

    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._smoother: Smoother | None = None
        # The `Detection.axis` that the body last had, from its head.
        self._stance: np.ndarray | None = None
        self._seen = self._attempted = -math.inf

    def see(self, image: np.ndarray, time: float, head: np.ndarray, people: np.ndarray) -> Detection | None:
        """Take the next frame, and return the subject's body if it is seen in it.

        Args:
            image: RGB, shape (height, width, 3), uint8.
            time: Seconds.
            head: The subject's (x, y, size, roll), as in `Subject.heads`. NaN if they are unseen.
            people: Shape (people, 4). Everybody's heads, the subject's among them.
        """
        smoother, self._smoother = self._smoother, None
        if np.isnan(head).any() or (smoother is None and time - self._attempted < ATTEMPT_STEP):
            return None
        heads = people[~np.isnan(people[:, 0])]
        self._finder.show(image, time, len(heads))
        body = self._finder.at(Crop.around(smoother.axis)) if smoother else None
        if smoother and body and _belongs(body, head, heads, FOLLOWED_REACH):
            smooth = smoother.add(body, time - self._seen)
        else:
            self._attempted = time
            found = (each for each in self._near(head, image) if each and _belongs(each, head, heads, NEW_REACH))
            body = next(found, None)
            if body is None:
                return None
            smoother, smooth = Smoother(body), body
        self._smoother, self._seen, self._stance = smoother, time, smooth.axis - head[:2]
        return body if self._finder.smoothed else smooth

    def _near(self, head: np.ndarray, image: np.ndarray) -> Iterator[Detection | None]:
        """The bodies about a head, each found only when it is asked for."""
        (x, y, size, _), (height, width) = head.tolist(), image.shape[:2]
        region = Crop(x, y + HIPS_BELOW * size / 2, REGION_HEADS * size)
        if region.side >= max(height, width):
            region = Crop(width / 2, height / 2, max(height, width))
        yield from self._finder.within([region])

        # The detector looks for a face, so the landmark network is also tried where a body should be.
        upright = size * np.array([[0, HIPS_BELOW], [0, HIPS_BELOW - BODY_HEADS / 2]])
        rough = self._finder.at(Crop.around(head[:2] + (upright if self._stance is None else self._stance)))
        yield rough and self._finder.at(Crop.around(rough.axis))
        # A stance that no longer fits is not tried again.
        self._stance = None


def _belongs(body: Detection, head: np.ndarray, heads: np.ndarray, reach: float) -> bool:
    """Whether a body has about the place and size for `head`, and is nearer to no other of the `heads`."""
    face = (body.pixels[NOSE] + body.pixels[EARS].mean(axis=0)) / 2
    distance = math.dist(face, head[:2])
    nearest = min(math.dist(face, each[:2]) for each in heads)
    ratio = body.size / (BODY_HEADS * head[2])
    return bool(distance <= min(nearest, reach * head[2]) and 1 / MAX_SIZE_RATIO < ratio < MAX_SIZE_RATIO)
