"""Finding one person's hands in one frame. Lengths are in head sizes, from brow to chin.

The pose network follows the arms from the person's own head, so it tells left from right and passes over a neighbour's
hands. It also guesses at hands that it cannot see, so where it is in doubt the hand network decides (Zhang et al.,
"MediaPipe Hands: On-device Real-time Hand Tracking").
"""

import math
from pathlib import Path

import numpy as np

from cuefuse_pose.blazepose import BlazePose
from cuefuse_pose.detection import NOSE, Crop, Detection, in_picture
from cuefuse_pose.networks import LiteRtNetwork

# BlazePose's wrist, little finger and index finger, of the left hand and of the right; and their shares in its middle.
HANDS = ([15, 17, 19], [16, 18, 20])
MIDDLE = np.array([0.2, 0.3, 0.5])
# From the face down to the hips, and the side of the crop that holds the body: medians over seated and standing people.
TO_HIPS, BODY_SIDE = 3.4, 12.0
# Degrees: a head that leans further may be on a body that does.
MAX_ROLL = 20
# A body whose nose is further from the head is somebody else's.
MAX_NOSE_DISTANCE = 0.6
# Visibilities, read from contact sheets of courtroom clips. No guessed hand was as high as the first, and few real ones
# are below the last. The second is enough for a hand that the search before has found.
SURE, STILL_THERE, POSSIBLE = 0.85, 0.68, 0.35
# The side of the hand network's crop, and its least probability for a hand being there.
HAND_SIDE, MIN_PRESENCE = 2.0, 0.6
# A hand further than this from where the arm ends is not that arm's.
MAX_HAND_DISTANCE = 0.6
# A hand is about 18 cm long, and a face 16 cm from brow to chin.
HAND_LENGTH = 1.1


class HandNetworks:
    """BlazePose and the hand landmark network, given as TFLite files. They keep nothing from frame to frame."""

    def __init__(self, detector: Path, pose: Path, hand: Path) -> None:
        self._pose = BlazePose(detector, pose)
        self._hand = LiteRtNetwork(hand, (0, 1, 2, 3), darkest=0, repeats=True)

    def search(self, image: np.ndarray, head: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """Find the hands of the person with this head.

        Args:
            image: RGB, shape (height, width, 3).
            head: A row of `Subject.heads`.
            seen: Shape (2,). Whether the search before found each hand.

        Returns:
            A row of `Hands.places`, shape (2, 3).
        """
        places = np.full((2, 3), np.nan)
        body = self._body(image, head)
        if body is None:
            return places
        for side, landmarks in enumerate(HANDS):
            points = body.pixels[landmarks]
            visibility = body.visibility[landmarks].mean()
            middle: np.ndarray | None = MIDDLE @ points
            if visibility < POSSIBLE or not in_picture(MIDDLE @ points, image):
                continue
            if visibility < (STILL_THERE if seen[side] else SURE):
                middle = self._confirm(image, points, head[2])
            if middle is not None and in_picture(middle, image):
                places[side] = *middle, HAND_LENGTH * head[2]
        return places

    def _body(self, image: np.ndarray, head: np.ndarray) -> Detection | None:
        """The body under a head: upright, or else in line with the head."""
        x, y, size, roll = head.tolist()
        self._pose.show(image, 0)
        for lean in (0, math.radians(roll)) if abs(roll) > MAX_ROLL else (0,):
            hips = x - TO_HIPS * size * math.sin(lean), y + TO_HIPS * size * math.cos(lean)
            body = self._pose.at(Crop(*hips, BODY_SIDE * size, lean))
            if body and math.dist(body.pixels[NOSE], (x, y)) < MAX_NOSE_DISTANCE * size:
                return body
        return None

    def _confirm(self, image: np.ndarray, points: np.ndarray, size: float) -> np.ndarray | None:
        """The middle of the hand that the hand network sees at the pose network's three points, if it sees one."""
        knuckles = points[1:].mean(axis=0)
        right, down = knuckles - points[0]
        crop = Crop(knuckles[0], knuckles[1], HAND_SIDE * size, math.atan2(right, -down))
        landmarks, presence, *_ = self._hand(image, crop)
        middle = crop.placed(landmarks.reshape(-1, 3)[:, :2].mean(axis=0) / self._hand.side)
        return middle if presence[0] > MIN_PRESENCE and math.dist(middle, knuckles) < MAX_HAND_DISTANCE * size else None
