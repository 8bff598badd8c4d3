"""Keeping to one person. The landmark network takes whoever is in its crop, so every detection is checked."""

import math
from collections.abc import Iterable
from itertools import product

import numpy as np

from cuefuse_pose.appearance import Appearance
from cuefuse_pose.detection import HIPS, NOSE, SHOULDERS, Crop, Detection, Finder, in_picture
from cuefuse_pose.person import MEMORY, Candidate, Person
from cuefuse_pose.shots import is_cut, thumbnail
from cuefuse_pose.tiles import BODY_TILE, body_tiles

# Detections closer than this, in heights, are of one person. A head is about 0.13 of a height.
SAME_PLACE = 0.1
# Seconds between searches of the whole picture, and between those of its parts for people who are small in it.
SEARCH_STEP, SWEEP_STEP = 0.09, 1.0


class PersonTracker:
    """Follows the chosen person through frames given in order, and everyone numbered before them."""

    def __init__(self, finder: Finder, choice: int | tuple[float, float]) -> None:
        self._finder = finder
        self._wanted = choice if isinstance(choice, int) else 1
        self._point = None if isinstance(choice, int) else np.array(choice)
        self._people: list[Person] = []
        self._searched = self._swept = -math.inf
        self._scene: np.ndarray | None = None

    @property
    def chosen(self) -> Person | None:
        """The person asked for, once enough people have come into view."""
        return self._people[-1] if len(self._people) == self._wanted else None

    @property
    def settled(self) -> bool:
        """Whether `chosen` can no longer change."""
        return self.chosen is not None and all(person.established for person in self._people)

    def why_nobody(self) -> str:
        """The reason, for the user, why there is no `chosen`."""
        if self._point is not None:
            return f"nobody is seen at {self._point.tolist()} in the picture"
        count = len(self._people)
        return f"only {count} of {self._wanted} people came into view" if count else "nobody is in view"

    def see(self, image: np.ndarray, time: float) -> Detection | None:
        """Take the next frame, and return the chosen person if they are seen in it.

        Args:
            image: RGB, shape (height, width, 3), uint8.
            time: Seconds.
        """
        self._finder.show(image, time)
        self._image = image
        self._time = time
        were_present = [person for person in self._people if person.present]
        before = self._scene
        self._scene = thumbnail(image)
        cut = before is not None and is_cut(before, self._scene)
        for person in self._people:
            person.present = False
            person.same_shot = person.same_shot and not cut
        for person in were_present:
            self._continue(person)
        just_lost = any(not person.present for person in were_present)
        if just_lost or (self._incomplete() and time - self._searched >= SEARCH_STEP):
            self._search()
        if not (self.chosen and self.chosen.present):
            return None
        return self.chosen.raw if self._finder.smoothed else self.chosen.smooth

    def _incomplete(self) -> bool:
        return sum(person.present for person in self._people) < self._wanted

    def _apart(self, detection: Detection) -> bool:
        """Whether it is of nobody already accounted for in this frame."""
        return not any(each.present and each.raw.distance(detection) < SAME_PLACE for each in self._people)

    def _candidates(self, detections: Iterable[Detection | None]) -> list[Candidate]:
        found = [Candidate(each, Appearance.of(each, self._image)) for each in detections if each and self._apart(each)]
        return [each for each in found if each.look.weights.any()]

    def _continue(self, person: Person) -> None:
        for found in self._candidates([self._finder.at(Crop.around(person.smooth.axis))]):
            if person.likeness(found, self._time, following=True):
                person.update(found, self._time, following=True)

    def _search(self) -> None:
        self._searched = self._time
        whole = Crop.whole(self._image)
        recent = [each for each in self._people if not each.present and self._time - each.seen <= MEMORY]
        # The detector looks for a face, so the landmark network is also tried where the person was.
        crops = [Crop.around(person.smooth.axis) for person in recent]
        regions = [whole, *(Crop(crop.x, crop.y, 2 * crop.side) for crop in crops if 2 * crop.side < whole.side)]
        found = self._reclaim([*self._finder.within(regions), *map(self._finder.at, crops)])
        # The sweep is for people who are small in the picture, so it is spared where a large one will do.
        large = any(each.detection.size > BODY_TILE * whole.side for each in self._newcomers(found))
        spared = large and self._wanted == 1 and not self._people
        if self._incomplete() and not spared and self._time - self._swept >= SWEEP_STEP:
            self._swept = self._time
            found += self._reclaim(self._finder.within(body_tiles(*self._image.shape[:2])))
        self._people = [person for person in self._people if person.present or person.established]
        for newcomer in self._newcomers(found):
            if len(self._people) < self._wanted and self._apart(newcomer.detection):
                self._people.append(Person(newcomer, self._time))
        for person, other in product(self._people, found):
            if person.present and person.raw.distance(other.detection) >= 2 * SAME_PLACE:
                person.tell_from(other.look)

    def _reclaim(self, detections: Iterable[Detection | None]) -> list[Candidate]:
        """The candidates among the detections, once each absent person has been given the one most like them."""
        found = self._candidates(detections)
        pairs = [
            (person.likeness(each, self._time, following=False), person, each)
            for person, each in product(self._people, found)
        ]
        for likeness, person, each in sorted(pairs, key=lambda pair: -pair[0]):
            if likeness and not person.present and self._apart(each.detection):
                person.update(each, self._time, following=False)
        return found

    def _newcomers(self, found: list[Candidate]) -> list[Candidate]:
        """Those who may be taken up, the best first."""
        found = [each for each in found if in_picture(each.detection.pixels[NOSE], self._image)]
        if self._point is None:
            return sorted(found, key=lambda each: -each.detection.size)
        point = self._point * self._image.shape[1::-1]
        return sorted(
            (each for each in found if _covers(each.detection, point)),
            key=lambda each: math.dist(each.detection.pixels[SHOULDERS + HIPS].mean(axis=0), point),
        )


def _covers(detection: Detection, point: np.ndarray) -> bool:
    offsets, margin = detection.pixels - point, SAME_PLACE * detection.size
    return bool((offsets.min(axis=0) <= margin).all() and (offsets.max(axis=0) >= -margin).all())
