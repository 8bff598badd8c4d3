"""One recording's way from frames to the heads of its people."""

import math
from pathlib import Path

import numpy as np

from cuefuse.errors import NoSignal
from cuefuse.signals import Subject, Video
from cuefuse.signals.subject import MAX_PEOPLE
from cuefuse_pose.anchors import anchor_grid, merged_boxes
from cuefuse_pose.detection import Crop
from cuefuse_pose.networks import LiteRtNetwork

ANCHORS = anchor_grid([(48, 1)])
# Seconds between looks.
LOOK_STEP = 0.24


class SubjectSession:
    """Gives a row for each frame. Faces keep their numbers by their places."""

    def __init__(self, detector: Path, person: int | tuple[float, float] | None) -> None:
        self._network = LiteRtNetwork(detector, (0, 1), darkest=-1, repeats=False)
        self._choice = person
        self._person = person if isinstance(person, int) else 0
        self._known: list[np.ndarray] = []
        self._people = np.full((MAX_PEOPLE, 4), np.nan)
        self._looked = -math.inf

    def push(self, chunk: Video) -> Subject | None:
        """Take the next frames, and return their rows."""
        rows = []
        for image, time in zip(chunk, chunk.times.tolist(), strict=True):
            if time - self._looked >= LOOK_STEP:
                self._looked = time
                self._look(image)
            rows.append((self._people, self._person, self._choice is None and len(self._known) > 1))
        if not rows:
            return None
        people, person, guessed = map(np.array, zip(*rows, strict=True))
        return Subject(chunk.times, people, person, guessed, (image.shape[1], image.shape[0]))

    def finish(self) -> Subject | None:
        """Raises `NoSignal` if the subject was never seen."""
        if not 0 < self._person <= len(self._known):
            raise NoSignal("nobody is in view")
        return None

    def _look(self, image: np.ndarray) -> None:
        height, width = image.shape[:2]
        crop = Crop(width / 2, height / 2, max(height, width))
        self._people = np.full((MAX_PEOPLE, 4), np.nan)
        boxes, logits = self._network(image, crop)
        found = merged_boxes(boxes, logits, ANCHORS, self._network.side, 0.6)
        for _, points in sorted(found, key=lambda each: -each[1][1, 1]):
            right, down = points[3] - points[2]
            head = np.array([*crop.placed(points[0]), points[1, 1] * crop.side, math.degrees(math.atan2(down, right))])
            near = (n for n, known in enumerate(self._known) if math.dist(known[:2], head[:2]) < 1.5 * head[2])
            number = next(near, len(self._known))
            if number < MAX_PEOPLE:
                self._known[number : number + 1] = [head]
                self._people[number] = head
        if self._known and not self._person:
            point = np.multiply(self._choice or (0.5, 0.5), (width, height))
            self._person = 1 + int(np.argmin([math.dist(head[:2], point) for head in self._known]))
