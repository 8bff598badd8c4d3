"""What is known of one person, and whether a detection is of them.

The thresholds were set by looking at the reference clips. They err towards losing a person over taking another.
"""

import math
from typing import NamedTuple

import numpy as np

from cuefuse_pose.appearance import FAMILIAR, Appearance, Wardrobe
from cuefuse_pose.detection import Detection
from cuefuse_pose.smoothing import Smoother

# The least likeness for a detection that continues the last frame's, one where a lost person is expected, and one
# anywhere else. A look that is `FAMILIAR` is believed even across a jump.
CONTINUED, EXPECTED, ELSEWHERE = 0.68, 0.78, 0.88
# Seconds between looks that are remembered, and for which one must be worn before it can identify a lost person.
# A look taken while somebody passed in front is worn for less.
LOOK_STEP, PROVEN = 0.5, 2.0
# A person is expected within this many heights of where they were heading, and more by this many each second.
SLACK, DRIFT = 0.06, 0.6
# Seconds: over which velocity is averaged, for which a lost person is expected near by, and for which they
# cannot have gone far.
VELOCITY_LAG, MEMORY, JUST_LOST = 0.2, 2.0, 0.5
# Seconds for which a newcomer must be followed before they count. Most false detections last a frame or two.
PROBATION = 0.5


class Candidate(NamedTuple):
    """Somebody detected in a frame, and how they look there."""

    detection: Detection
    look: Appearance


class Person:
    """Somebody who is being followed.

    Attributes:
        raw: Their last detection.
        smooth: The same, filtered over time.
        seen: The time of that detection, in seconds.
        present: Whether it was in the current frame.
        same_shot: Whether the camera has not cut since, so that where they were says where they may be.
    """

    def __init__(self, first: Candidate, time: float) -> None:
        self.raw = self.smooth = first.detection
        self.present = self.same_shot = True
        self.seen = self._since = self._dressed = time
        self._smoother = Smoother(first.detection)
        self._velocity = np.zeros(2)
        self._wardrobe = Wardrobe(first.look)
        self._others: Wardrobe | None = None

    @property
    def established(self) -> bool:
        """Whether they have been followed for long enough to be no false detection."""
        return self.seen - self._since >= PROBATION

    def likeness(self, found: Candidate, time: float, following: bool) -> float:
        """From 0 to 1, and 0 for somebody else. `following` means that it is from the crop of the frame before."""
        alike = self._wardrobe.likeness(found.look)
        if self._others and self._others.likeness(found.look).max() > alike.max():
            return 0.0
        expected = self._expects(found.detection, time)
        if expected and following:
            likeness = alike.max()
            least = CONTINUED
        else:
            likeness = alike[self._wardrobe.worn >= PROVEN].max()
            jumped = self.same_shot and time - self.seen <= JUST_LOST
            least_if_unexpected = FAMILIAR if jumped else ELSEWHERE
            least = EXPECTED if expected else least_if_unexpected
            # Somebody who has just passed in front is near by too, and is best matched by a look that is unproven.
            if jumped and alike.max() > likeness:
                least = max(least, ELSEWHERE)
        return float(likeness) if likeness >= least else 0.0

    def update(self, found: Candidate, time: float, following: bool) -> None:
        """Record that the candidate, seen at `time` seconds, is this person. `following` is as in `likeness`."""
        detection = found.detection
        seconds = time - self.seen
        alike = self._wardrobe.likeness(found.look)
        if not (following and self._expects(detection, time)):
            self.smooth = detection
            self._smoother = Smoother(detection)
            self._velocity = np.zeros(2)
        else:
            self.smooth = self._smoother.add(detection, seconds)
            self._velocity += (detection.place - self.raw.place - seconds * self._velocity) / (seconds + VELOCITY_LAG)
            self._wardrobe.worn[alike.argmax()] += seconds
        if alike.max() < FAMILIAR and time - self._dressed >= LOOK_STEP:
            self._wardrobe.add(found.look)
            self._dressed = time
        self.raw = detection
        self.seen = time
        self.present = self.same_shot = True

    def tell_from(self, other: Appearance) -> None:
        """Note somebody seen beside this person, unless they are too alike for colours to settle it."""
        if self._wardrobe.likeness(other).max() >= FAMILIAR:
            return
        if self._others is None:
            self._others = Wardrobe(other)
        elif self._others.likeness(other).max() < FAMILIAR:
            self._others.add(other)

    def _expects(self, detection: Detection, time: float) -> bool:
        away = time - self.seen
        miss = math.dist(self.raw.place + away * self._velocity, detection.place)
        return self.same_shot and away <= MEMORY and miss <= (SLACK + DRIFT * away) * min(self.raw.size, detection.size)
