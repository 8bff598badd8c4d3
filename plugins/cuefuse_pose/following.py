"""Keeping to one person. The landmark network takes whoever is in its crop, so every sighting is checked."""

import math
from dataclasses import dataclass

import numpy as np

from cuefuse_pose.appearance import Look, Wardrobe
from cuefuse_pose.sighting import HIPS, SHOULDERS, Crop, Finder, Sighting, in_picture
from cuefuse_pose.smoothing import Smoother

# The least likeness for a sighting that continues the last frame's, one near where the person was just lost, and
# one anywhere at any time. Below `FAMILIAR`, a look is worth remembering.
CONTINUED, NEARBY, ANYWHERE, FAMILIAR = 0.68, 0.75, 0.82, 0.93
# Seconds between looks that are remembered: too long for the crop to slide to a passer-by one look at a time.
LOOK_STEP = 0.5
# Seconds for which a lost person is expected near where they were, and their greatest speed in heights a second.
MEMORY, SPEED = 2.0, 1.5
# Sightings closer than this, in heights, are of one person. A head is about 0.13 of a height.
SAME_PLACE = 0.1
# Seconds for which a newcomer must be followed before they count. Most false detections last a frame or two.
PROBATION = 0.5
# Seconds between searches of the whole picture, and between those of its parts for people who are small in it.
SEARCH_STEP, SWEEP_STEP = 0.09, 1.0
# Parts are squares of this share of the picture's longer side, which overlap by at least a third.
TILE = 0.4


@dataclass(frozen=True)
class Candidate:
    sighting: Sighting
    look: Look


class Person:
    """Somebody who has been seen. `last` is how they were at the time `seen`, and `present` whether that is now."""

    def __init__(self, first: Candidate, time: float) -> None:
        self.last, self.present = first.sighting, True
        self.raw = first.sighting
        self._since = self.seen = self._dressed = time
        self._wardrobe, self._smoother = Wardrobe(first.look), Smoother(first.sighting)

    @property
    def established(self) -> bool:
        return self.seen - self._since >= PROBATION

    def likeness(self, candidate: Candidate) -> float:
        return self._wardrobe.likeness(candidate.look)

    def could_reach(self, sighting: Sighting, time: float) -> bool:
        away = time - self.seen
        return away <= MEMORY and self.raw.distance(sighting) <= SAME_PLACE + SPEED * away

    def update(self, found: Candidate, likeness: float, time: float, unbroken: bool) -> None:
        if unbroken:
            self.last = self._smoother.add(found.sighting, time - self.seen)
        else:
            self.last, self._smoother = found.sighting, Smoother(found.sighting)
        if likeness < FAMILIAR and time - self._dressed >= LOOK_STEP:
            self._wardrobe.add(found.look)
            self._dressed = time
        self.raw, self.seen, self.present = found.sighting, time, True


class Follower:
    """Follows the chosen person through frames given in order, and everyone numbered before them."""

    def __init__(self, finder: Finder, choice: int | tuple[float, float]) -> None:
        self._finder = finder
        self._wanted, self._point = (choice, None) if isinstance(choice, int) else (1, choice)
        self._people: list[Person] = []
        self._searched = self._swept = -math.inf

    @property
    def chosen(self) -> Person | None:
        return self._people[-1] if len(self._people) == self._wanted else None

    @property
    def settled(self) -> bool:
        """Whether `chosen` can no longer change."""
        return self.chosen is not None and all(person.established for person in self._people)

    def why_nobody(self) -> str:
        if self._point is not None:
            return f"nobody is seen at {list(self._point)} in the picture"
        count = len(self._people)
        return f"only {count} of {self._wanted} people came into view" if count else "nobody is in view"

    def see(self, image: np.ndarray, time: float) -> Sighting | None:
        """The chosen person in this frame."""
        self._finder.show(image, time)
        self._image, self._time = image, time
        were_present = [person for person in self._people if person.present]
        for person in self._people:
            person.present = False
        for person in were_present:
            self._continue(person)
        just_lost = any(not person.present for person in were_present)
        if just_lost or (self._incomplete() and time - self._searched >= SEARCH_STEP):
            self._search()
        if not (self.chosen and self.chosen.present):
            return None
        return self.chosen.raw if self._finder.smoothed else self.chosen.last

    def _incomplete(self) -> bool:
        return sum(person.present for person in self._people) < self._wanted

    def _candidate(self, sighting: Sighting | None) -> Candidate | None:
        """None for a sighting of somebody already accounted for in this frame."""
        if not sighting or any(each.present and each.raw.distance(sighting) < SAME_PLACE for each in self._people):
            return None
        look = Look.of(sighting, self._image)
        return Candidate(sighting, look) if look.weights.any() else None

    def _continue(self, person: Person) -> None:
        if found := self._candidate(self._finder.at(Crop.around(person.last.axis))):
            likeness = person.likeness(found)
            unbroken = person.could_reach(found.sighting, self._time)
            if likeness >= (CONTINUED if unbroken else ANYWHERE):
                person.update(found, likeness, self._time, unbroken)

    def _search(self) -> None:
        self._searched = self._time
        height, width = self._image.shape[:2]
        recent = [each for each in self._people if not each.present and self._time - each.seen <= MEMORY]
        # The detector looks for a face, so the landmark network is also tried where the person was.
        crops = [Crop.around(person.last.axis) for person in recent]
        regions = [Crop(width / 2, height / 2, max(height, width))]
        regions += [Crop(crop.x, crop.y, 2 * crop.side) for crop in crops if 2 * crop.side < regions[0].side]
        found = self._reclaim([*self._finder.within(regions), *map(self._finder.at, crops)])
        if len(found) < self._wanted - len(self._people) or (self._people and self._incomplete()):
            if self._time - self._swept >= SWEEP_STEP:
                self._swept = self._time
                found += self._reclaim(list(self._finder.within(tiles(height, width))))
        self._people = [person for person in self._people if person.present or person.established]
        for newcomer in sorted(found, key=self._precedence):
            if len(self._people) < self._wanted and self._candidate(newcomer.sighting):
                self._people.append(Person(newcomer, self._time))

    def _reclaim(self, sightings: list[Sighting | None]) -> list[Candidate]:
        """Give absent people the sightings most like them, and return those that may be of the next newcomer."""
        candidates = [candidate for candidate in map(self._candidate, sightings) if candidate]
        pairs = [(person.likeness(each), person, each) for person in self._people for each in candidates]
        for likeness, person, found in sorted(pairs, key=lambda pair: -pair[0]):
            least = NEARBY if person.could_reach(found.sighting, self._time) else ANYWHERE
            if not person.present and likeness >= least and self._candidate(found.sighting):
                person.update(found, likeness, self._time, unbroken=False)
        return [each for each in candidates if self._candidate(each.sighting) and self._eligible(each.sighting)]

    def _eligible(self, sighting: Sighting) -> bool:
        if not in_picture(sighting.pixels[SHOULDERS], self._image).any():
            return False
        if self._point is None:
            return True
        point, margin = np.multiply(self._point, self._image.shape[1::-1]), SAME_PLACE * sighting.size
        return bool(
            ((sighting.pixels.min(axis=0) - margin <= point) & (point <= sighting.pixels.max(axis=0) + margin)).all()
        )

    def _precedence(self, newcomer: Candidate) -> float:
        if self._point is None:
            return -newcomer.sighting.size
        trunk = newcomer.sighting.pixels[SHOULDERS + HIPS].mean(axis=0)
        return math.dist(trunk, np.multiply(self._point, self._image.shape[1::-1]))


def tiles(height: int, width: int) -> list[Crop]:
    side = TILE * max(height, width)
    rows, columns = (
        np.linspace(side / 2, length - side / 2, 1 + math.ceil(1.5 * (length / side - 1)))
        if length > side
        else [length / 2]
        for length in (height, width)
    )
    return [Crop(x, y, side) for y in rows for x in columns]
