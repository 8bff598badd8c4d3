"""Who each track is: somebody seen before, or the next number."""

import math
from collections import deque

import numpy as np

from cuefuse.signals.subject import MAX_PEOPLE
from cuefuse_pose.appearance import Wardrobe
from cuefuse_pose.shots import is_cut
from cuefuse_pose.subject.portrait import Portrait, Verdict, compare
from cuefuse_pose.subject.track import EXPECTED, MAX_GROWTH, Track

# The least likeness of colours for somebody who is not where a lost person was. Of the pairs of different speakers in
# half of the trial's clips, 1% are as alike; three quarters of the pairs of one speaker's clips are above 0.9.
ELSEWHERE = 0.86
# A lost person is expected within this many faces of where they were.
NEAR_BY = 2.0
# The views of each person that are remembered.
MAX_VIEWS = 8
# Beyond this many portraits, every second one is forgotten, so that some old ones remain.
MAX_PORTRAITS = 32


class Identity:
    """What is known of one numbered person.

    Attributes:
        track: The latest of theirs.
        alive: Whether they have been seen to move.
    """

    def __init__(self, track: Track) -> None:
        self.track = track
        self.alive = False
        self._wardrobe = Wardrobe(track.sightings[0].look)
        # The picture's thumbnail and their head, as they were last seen in each view.
        self._views: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=MAX_VIEWS)
        self._portraits: list[Portrait] = []
        self._learnt = -math.inf

    def learn(self) -> None:
        """Remember how they look, and where they are, in their track's new sightings."""
        self.alive = self.alive or self.track.life.alive
        fresh = [each for each in self.track.sightings if each.time > self._learnt]
        for each in fresh:
            self._wardrobe.wear(each.look, 1)
        self._portraits += [each for each in self.track.portraits if each.sighting in fresh]
        if len(self._portraits) > MAX_PORTRAITS:
            del self._portraits[1::2]
        if fresh:
            self._learnt = fresh[-1].time
            if self._views and not is_cut(self._views[-1][0], self.track.scene):
                self._views.pop()
            self._views.append((self.track.scene, fresh[-1].head))

    def likeness(self, track: Track) -> float:
        """From 0 to 1, and 0 where the track is of somebody else."""
        likeness = self._likeness_of_colours(track)
        return likeness if likeness and self._verdict(track) is not Verdict.OTHER else 0.0

    def doubts(self, track: Track) -> bool:
        """Whether the track has their colours, but has not yet shown their face."""
        return bool(self._likeness_of_colours(track)) and self._verdict(track) is not Verdict.SAME

    def _verdict(self, track: Track) -> Verdict:
        """Where either has no portrait, the colours have the last word."""
        return compare(self._portraits, track.portraits) if self._portraits and track.portraits else Verdict.SAME

    def _likeness_of_colours(self, track: Track) -> float:
        expected = self._expects(track)
        # A face that has not moved, and is not in their place, may be their portrait.
        if self.track.last.time >= track.start or (self.alive and not track.life.alive and not expected):
            return 0.0
        likeness = float(np.median([self._wardrobe.likeness(each.look).max() for each in track.sightings]))
        return likeness if likeness >= (EXPECTED if expected else ELSEWHERE) else 0.0

    def _expects(self, track: Track) -> bool:
        first = track.sightings[0]
        return any(
            not is_cut(scene, track.scene)
            and math.dist(head[:2], first.place) < NEAR_BY * head[2]
            and 1 / MAX_GROWTH < first.size / head[2] < MAX_GROWTH
            for scene, head in self._views
        )


def is_doubtful(track: Track, people: list[Identity]) -> bool:
    """Whether the track has the colours of somebody who was lost, but so far the face of nobody."""
    doubted = [person for person in people if person.doubts(track)]
    return bool(doubted) and not any(person.likeness(track) for person in people if person not in doubted)


def recognise(tracks: list[Track], people: list[Identity]) -> None:
    """Give the numbers of people who were lost to those of the tracks that are theirs."""
    pairs = [(person.likeness(track), number, track) for number, person in enumerate(people, 1) for track in tracks]
    taken = set()
    for likeness, number, track in sorted(pairs, key=lambda pair: -pair[0]):
        if likeness and not track.number and number not in taken:
            taken.add(number)
            people[number - 1].track.open = False
            people[number - 1].track = track
            track.number = number


def admit(tracks: list[Track], people: list[Identity]) -> None:
    """Give the next numbers to those of the tracks that have none, the largest first, and add them to `people`."""
    for track in sorted(tracks, key=lambda track: -track.size):
        if not track.number and len(people) < MAX_PEOPLE:
            people.append(Identity(track))
            track.number = len(people)
