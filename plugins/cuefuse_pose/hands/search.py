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
# Visibilities, read from contact sheets of courtroom clips. A hand that is hidden at the end of an arm in plain view
# stays below the first. Above the second the pose network places a hand well, and below the last it seldom has one.
SURE, LIKELY, POSSIBLE = 0.92, 0.68, 0.35
# Sides of the hand network's crop, tried in turn: for most hands, for a curled or clasped one, and for a near one.
HAND_SIDES = (1.4, 1.0, 2.0)
# The hand network's least probability for a hand being there, and for another crop being worth a try.
MIN_PRESENCE, MIN_HINT = 0.6, 0.1
# A hand further than this from where the arm ends is not that arm's.
MAX_HAND_DISTANCE = 0.6
# A hand is about 18 cm long, and a face 16 cm from brow to chin.
HAND_LENGTH = 1.1


class HandNetworks:
    """BlazePose and the hand landmark network, given as TFLite files. They keep nothing from frame to frame."""

    def __init__(self, detector: Path, pose: Path, hand: Path) -> None:
        self._pose = BlazePose(detector, pose)
        self._hand = LiteRtNetwork(hand, (0, 1, 2, 3), darkest=0, repeats=True)

    def search(self, image: np.ndarray, head: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Find the hands of the person with this head.

        Args:
            image: RGB, shape (height, width, 3).
            head: A row of `Subject.heads`.

        Returns:
            A row of `Hands.places`, shape (2, 3), with each hand that is likely; and for each whether it is confirmed.
        """
        places, confirmed = np.full((2, 3), np.nan), np.zeros(2, bool)
        body = self._body(image, head) if np.isfinite(head[0]) else None
        if body is None:
            return places, confirmed
        for side, landmarks in enumerate(HANDS):
            points = body.pixels[landmarks]
            visibility, middle = body.visibility[landmarks].mean(), MIDDLE @ points
            if visibility < POSSIBLE or not in_picture(middle, image):
                continue
            seen_at = middle if visibility >= SURE else self._confirm(image, points, head[2])
            confirmed[side] = seen_at is not None
            place = middle if visibility >= LIKELY else seen_at
            if place is not None and in_picture(place, image):
                places[side] = *place, HAND_LENGTH * head[2]
        return places, confirmed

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
        for side in HAND_SIDES:
            crop = Crop(knuckles[0], knuckles[1], side * size, math.atan2(right, -down))
            middle, presence = self._hand_in(image, crop)
            if presence > MIN_PRESENCE and math.dist(middle, knuckles) < MAX_HAND_DISTANCE * size:
                return middle
            if presence < MIN_HINT:
                break
        return None

    def _hand_in(self, image: np.ndarray, crop: Crop) -> tuple[np.ndarray, float]:
        """The mean of the hand network's landmarks in pixels, and the probability that the crop holds a hand."""
        landmarks, presence, *_ = self._hand(image, crop)
        return crop.placed(landmarks.reshape(-1, 3)[:, :2].mean(axis=0) / self._hand.side), float(presence[0])
