"""Keeping to the body that belongs to the subject's head. The landmark network takes whoever is in its crop."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from cuefuse_pose.detection import EARS, FACES_PER_BODY, NOSE, Crop, Detection, Finder, in_picture
from cuefuse_pose.frames import Frame
from cuefuse_pose.smoothing import Smoother

# Lengths are in heads, from brow to chin. The hips lie this far below the face's middle.
HIPS_BELOW = 4.0
# How far a body's face may be from the head: when it is taken up, and while it is followed, as the head may lag.
NEW_REACH, FOLLOWED_REACH = 1.0, 1.5
# A body may be this many times as large or as small as its head suggests. In a close-up its size is a guess.
MAX_SIZE_RATIO = 2.5
# The side of the square about a head in which the detector looks, which leaves room for the whole body.
REGION_HEADS = 18.0
# Seconds between attempts to take up a body that is not found.
ATTEMPT_STEP = 0.09
# Seconds between key frames: a third of the stroke of a gesture.
KEY_STEP = 0.1
# Speeds in heights of the body a second. Below the first, 2.5 cm between key frames, it is interpolated. Above the
# second, as in a walk, the crop must follow from frame to frame, so the next key frame is not looked at first.
SLOW, BRISK = 0.14, 0.5


class BodyTracker:
    """Follows the subject's body through frames given in order."""

    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        # The last detection as the network gave it, and its filter. They are None while the body is lost.
        self._raw: Detection | None = None
        self._smoother: Smoother | None = None
        # The `Detection.axis` that the body last had, from its head.
        self._stance: np.ndarray | None = None
        self._seen = self._attempted = -math.inf
        # How fast it moved between the last two key frames.
        self._speed = math.inf

    def see(self, frames: Sequence[Frame]) -> list[Detection | None]:
        """Take the frames up to the next key frame, and return the subject's body in each where it is seen.

        A body that has moved slowly since the last key frame is interpolated. Otherwise it is found in every frame.
        """
        *between, key = frames
        before, since = self._raw, self._seen
        calm = self._speed < BRISK and not any(np.isnan(frame.head).any() for frame in frames)
        after = self._followed(key) if calm and between else None
        if before and after and _speed(before, after, key, since) < SLOW:
            shares = [(frame.time - since) / (key.time - since) for frame in between]
            bodies: list[Detection | None] = [*map(self._add, between, [before.towards(after, s) for s in shares])]
        else:
            bodies = [self._see(frame) for frame in between]
        bodies.append(self._add(key, after) if after and self._smoother else self._see(key))
        self._speed = _speed(before, self._raw, key, since) if before and self._raw else math.inf
        return bodies

    def _see(self, frame: Frame) -> Detection | None:
        body = None
        if not np.isnan(frame.head).any() and (self._smoother or frame.time - self._attempted >= ATTEMPT_STEP):
            if followed := self._followed(frame):
                return self._add(frame, followed)
            self._attempted = frame.time
            near = self._near(frame.head, frame.image)
            body = next((each for each in near if each and _belongs(each, frame, NEW_REACH)), None)
        self._raw, self._smoother = body, Smoother(body) if body else None
        if body:
            self._seen, self._stance = frame.time, body.axis - frame.head[:2]
        return body

    def _followed(self, frame: Frame) -> Detection | None:
        """Show the finder a frame, and return the subject's body if it is about where it was."""
        self._finder.show(frame.image, frame.time, len(frame.everyone))
        body = self._smoother and self._finder.at(Crop.around(self._smoother.axis))
        return body if body and _belongs(body, frame, FOLLOWED_REACH) else None

    def _add(self, frame: Frame, body: Detection) -> Detection:
        """Continue with a detection of the body that is being followed, and return it filtered."""
        assert self._smoother is not None
        smooth = self._smoother.add(body, frame.time - self._seen)
        self._raw, self._seen, self._stance = body, frame.time, smooth.axis - frame.head[:2]
        return body if self._finder.smoothed else smooth

    def _near(self, head: np.ndarray, image: np.ndarray) -> Iterator[Detection | None]:
        """The bodies about a head, each found only when it is asked for."""
        x, y, size, _ = head.tolist()
        region, whole = Crop(x, y + HIPS_BELOW * size / 2, REGION_HEADS * size), Crop.whole(image)
        yield from self._finder.within([region if region.side < whole.side else whole])

        # The detector looks for a face, so the landmark network is also tried where a body should be.
        upright = size * np.array([[0, HIPS_BELOW], [0, HIPS_BELOW - FACES_PER_BODY / 2]])
        rough = self._finder.at(Crop.around(head[:2] + (upright if self._stance is None else self._stance)))
        yield rough and self._finder.at(Crop.around(rough.axis))
        # A stance that no longer fits is not tried again.
        self._stance = None


def _belongs(body: Detection, frame: Frame, reach: float) -> bool:
    """Whether a body has about the place and size for the subject's head, and is nearer to nobody else's."""
    x, y, size, _ = frame.head.tolist()
    face = (body.pixels[NOSE] + body.pixels[EARS].mean(axis=0)) / 2
    nearest = min(math.dist(face, head[:2]) for head in frame.everyone)
    ratio = body.size / (FACES_PER_BODY * size)
    return math.dist(face, (x, y)) <= min(nearest, reach * size) and 1 / MAX_SIZE_RATIO < ratio < MAX_SIZE_RATIO


def _speed(before: Detection, after: Detection, frame: Frame, since: float) -> float:
    """Heights a second of the fastest landmark, from a body at `since` seconds to that in a frame."""
    seen = np.maximum(*(body.visibility * in_picture(body.pixels, frame.image) for body in (before, after)))
    # The network's guess at a landmark that it hardly sees jumps about, and so counts for little.
    movement = (np.square(seen) * np.linalg.norm(after.pixels - before.pixels, axis=1)).max()
    return float(movement) / after.size / (frame.time - since) if frame.time > since else math.inf
