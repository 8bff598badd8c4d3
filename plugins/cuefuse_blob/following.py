"""Following one person's head and hands from frame to frame. Lengths are in head sizes, and times in seconds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np

from cuefuse_blob.anatomy import (
    MAX_HAND,
    MIN_HAND,
    are_alike,
    could_be_hand,
    hand_likeness,
    hand_of,
    has_forearm,
    is_bystander,
    is_in_lap,
    is_raised,
    within_reach,
)
from cuefuse_blob.components import ConnectedComponents, share_out
from cuefuse_blob.ellipses import Ellipse, fit

# How far outside its ellipse, as a ratio, a blob takes pixels from a component that holds other things too.
HEAD_MARGIN, HAND_MARGIN = 1.2, 1.5
# The share of its area that a blob must find to be seen.
SEEN = 0.2
# Time constants with which velocity and shape follow what is measured, where that is uncertain.
VELOCITY_LAG, SHAPE_LAG, AREA_LAG = 0.05, 0.3, 1.0
# How far a hand may be from where it was expected.
STRAY = 1.5
# The room that is searched around the blobs, and the speed that a hand may gain from one frame to the next.
ROOM, SURGE = 0.3, 8.0
# For how long a hand that has vanished is expected back, and one hidden in the head or background is reported.
MEMORY, HIDDEN = 0.5, 1.0
# Two joined hands are clasped, rather than crossing, once their offset has kept within this distance for this long.
CLASP_DISTANCE, CLASP_SECONDS = 0.15, 0.5
# A blob that comes into view alone is two hands if it is this large and no further aside from the head.
PAIR_SIZE, PAIR_ASIDE = 0.85, 1.0
# What was taken for two clasped hands is one, if another appears with this share of its area.
ANOTHER = 0.6
# How many untracked components are looked at in a frame.
MAX_FREE = 4
# A blob that has not travelled this far may be no hand, and gives way to one that is more likely.
PROVEN = 0.5
# How many times more like a hand a newcomer must be than one that is unproven, and than one that is proven.
TENURE = (1.2, 2.0)
# A new hand is at least this certain to be skin, relative to the head. Clothes and hair only just pass for it.
LIKE_FACE = 0.9

# The head, left hand and right hand in one frame.
HeadAndHands = Sequence[Ellipse | None]
LOST = (None, None, None)
EVERYWHERE = (slice(None), slice(None))


@dataclass(eq=False)
class BlobTrack:
    """One blob through time.

    Attributes:
        ellipse: The whole blob, with any forearm, in pixels.
        clear: The last time that it could be told from the head and the background.
        seen: Whether it was found in the latest frame.
        proven: Whether it has travelled as a hand does.
        paired: Whether it has been seen beside another hand of its size.
        velocity: Pixels a second, as (x, y).
        origin: Where it was, from the head, when it was last picked up, as x + iy.
        usual_area: A running mean of its area, in pixels.
    """

    ellipse: Ellipse
    clear: float
    seen: bool = True
    proven: bool = False
    paired: bool = False
    velocity: tuple[float, float] = (0, 0)
    origin: complex | None = None
    usual_area: float = field(init=False)

    def __post_init__(self) -> None:
        self.usual_area = self.ellipse.area

    def expected(self, elapsed: float) -> Ellipse:
        """Where it will be after `elapsed` seconds at its present velocity."""
        return self.ellipse.at(self.ellipse.x + self.velocity[0] * elapsed, self.ellipse.y + self.velocity[1] * elapsed)

    def is_credible(self, head: Ellipse) -> bool:
        """Whether to report it as a hand. Hair, clothes and furniture seldom travel, or come in pairs."""
        blob = self.ellipse
        resting = is_in_lap(blob, head) or (self.paired and not is_raised(blob, head))
        return self.seen and blob.size < MAX_HAND * head.size and (self.proven or resting)

    def move(self, ellipse: Ellipse, elapsed: float) -> None:
        """Put it where it is after `elapsed` seconds, and update its velocity and usual area."""
        if elapsed:
            share = _smoothing_factor(elapsed, VELOCITY_LAG)
            vx, vy = self.velocity
            dx, dy = ellipse.x - self.ellipse.x, ellipse.y - self.ellipse.y
            self.usual_area += _smoothing_factor(elapsed, AREA_LAG) * (ellipse.area - self.usual_area)
            self.velocity = vx + share * (dx / elapsed - vx), vy + share * (dy / elapsed - vy)
        self.ellipse = ellipse


class Assignment:
    """Which track has which connected component in one frame.

    Attributes:
        found: The frame's components.
        expected: Where each track is expected.
        homes: Each track's home: the label of the component that it covers most, or 0 for none.
    """

    def __init__(self, found: ConnectedComponents, expected: dict[BlobTrack, Ellipse]) -> None:
        self.found = found
        self.expected = expected
        overlaps = {track: found.overlaps(ellipse) for track, ellipse in expected.items()}
        self.homes = {track: _home(each * (found.areas > SEEN * track.usual_area)) for track, each in overlaps.items()}
        self._covered = sum(overlaps.values())

    def is_alone(self, track: BlobTrack) -> bool:
        """Whether a track has a component that no other track shares."""
        return self.homes[track] != 0 and list(self.homes.values()).count(self.homes[track]) == 1

    def free(self, head: Ellipse) -> dict[int, Ellipse]:
        """By label and largest first, the components of a hand's size that no track covers."""
        areas = self.found.areas
        free = (areas > MIN_HAND**2 * head.area) & (2 * self._covered < areas)
        free[[0, *self.homes.values()]] = False
        labels = sorted(np.flatnonzero(free).tolist(), key=lambda label: -areas[label])[:MAX_FREE]
        blobs = {label: self.found.ellipse(label) for label in labels}
        return {label: blob for label, blob in blobs.items() if blob.size < MAX_HAND * head.size}


class HeadAndHandsTracker:
    """Keeps the identities of the head and the two hands from frame to frame.

    Args:
        head: Where the head is at the start, in pixels.
        time: Seconds of the first frame.

    Attributes:
        hands: The person's left, which is on the picture's right, and then their right. None where not tracked.
    """

    def __init__(self, head: Ellipse, time: float) -> None:
        self.head = BlobTrack(head, time)
        self.hands: list[BlobTrack | None] = [None, None]
        self._time = time
        # While the hands are joined: when their offset last changed, and to what.
        self._joined: tuple[float, complex] | None = None
        self._clasped = False
        # Whether two hands have been seen at once. Until then, which one is in view is a guess.
        self._sided = False

    def expected_hands(self, time: float) -> list[Ellipse]:
        """Where each tracked hand should be at `time` seconds."""
        return [hand.expected(time - self._time) for hand in self.hands if hand]

    def surroundings(self, time: float) -> tuple[slice, ...]:
        """The rows and columns that matter: those around the blobs while all three are in view, else all."""
        if not all(hand and hand.seen for hand in self.hands):
            return EVERYWHERE
        blobs = [self.head.ellipse, *self.expected_hands(time)]
        # The faster and the more seldom seen, the less sure is a blob's place.
        speed = max(math.hypot(*hand.velocity) for hand in self.hands if hand) + SURGE * self.head.ellipse.size
        margin = ROOM * self.head.ellipse.size + speed * (time - self._time)
        rows = [(blob.y, 2 * blob.yy**0.5) for blob in blobs]
        columns = [(blob.x, 2 * blob.xx**0.5) for blob in blobs]
        spans = []
        for extents in (rows, columns):
            first = min(centre - radius for centre, radius in extents) - margin
            last = max(centre + radius for centre, radius in extents) + margin
            spans.append(slice(max(int(first), 0), int(last) + 1))
        return tuple(spans)

    def step(self, found: ConnectedComponents, time: float) -> HeadAndHands:
        """Advance to the frame at `time` seconds, whose skin components are `found`.

        Returns:
            The head, left hand and right hand, each None if it is unseen. `LOST` if the head is.
        """
        elapsed = time - self._time
        self._time = time
        frame = Assignment(found, {track: track.expected(elapsed) for track in (self.head, *self.hands) if track})
        free = frame.free(self.head.ellipse)
        self._recover(frame, free)
        self._start_tracks(frame, free)
        self._watch_clasp(frame.homes)
        owned = self._fit(frame, elapsed)
        if self.head not in owned:
            return LOST
        head = self.head.ellipse
        blobs = [fit(owned[self.head])]
        for number, hand in enumerate(self.hands):
            if hand and not self._lasts(hand, found):
                self.hands[number] = None
        left, right = self.hands
        if left and right and left.seen and right.seen and are_alike(left.ellipse, right.ellipse):
            left.paired = right.paired = True
        return blobs + [
            hand_of(hand.ellipse, owned[hand], head, side) if hand and hand.is_credible(head) else None
            for hand, side in zip(self.hands, (1, -1), strict=True)
        ]

    def _lasts(self, hand: BlobTrack, found: ConnectedComponents) -> bool:
        """Whether the track still passes for a hand. One that has travelled may go where a new one may not."""
        blob, head = hand.ellipse, self.head.ellipse
        if hand.origin is None:
            hand.origin = blob.offset(head)
        hand.proven = hand.proven or bool(abs(blob.offset(head) - hand.origin) > PROVEN * head.size)
        if not hand.proven and is_bystander(blob, head, found.is_cropped(blob)):
            return False
        patience = HIDDEN if hand.seen else MEMORY
        return within_reach(blob, head) and self._time - hand.clear <= patience

    def _recover(self, frame: Assignment, free: dict[int, Ellipse]) -> None:
        """Give `free` components to hands that have none to themselves, nearest first, and take those off `free`."""
        found, homes = frame.found, frame.homes
        head = self.head.ellipse
        hands = [hand for hand in self.hands if hand]
        offers = [(blob.distance(frame.expected[hand]), label, hand) for label, blob in free.items() for hand in hands]
        for distance, label, hand in sorted(offers, key=lambda offer: offer[0]):
            if label not in free or frame.is_alone(hand):
                continue
            if found.areas[label] <= 2 * SEEN * min(hand.usual_area, head.area):
                continue
            if distance >= STRAY * head.size:
                mistaken = self._clasped and found.areas[label] > ANOTHER * found.areas[homes[hand]]
                lost = mistaken or hand.clear < self._time - MEMORY / 2
                if not (lost and self._is_newcomer(frame, label, free[label])):
                    continue
                hand.ellipse = free[label]
                hand.velocity = (0, 0)
            frame.expected[hand] = free.pop(label)
            homes[hand] = label
            hand.origin = None
        # A hand that vanishes as the other swells has joined it.
        for hand, other in permutations(hands, 2):
            swollen = homes[other] and found.areas[homes[other]] > other.usual_area + SEEN * hand.usual_area
            if not homes[hand] and swollen and frame.expected[hand].distance(frame.expected[other]) < head.size:
                homes[hand] = homes[other]

    def _start_tracks(self, frame: Assignment, free: dict[int, Ellipse]) -> None:
        """Start tracks on the `free` components that pass for hands."""
        hands = [hand for hand in self.hands if hand]
        newcomers = [(label, blob) for label, blob in free.items() if self._is_newcomer(frame, label, blob)]
        if len(hands) == 1 and not newcomers and frame.is_alone(hands[0]):
            # The missing hand may have come unnoticed, touching the other.
            hand = hands[0]
            both = [(frame.homes[hand], frame.expected[hand])]
            if self._is_pair(both) and not has_forearm(hand.ellipse, self.head.ellipse):
                newcomers = both
                self.hands = [None, None]
        if newcomers and not any(self.hands) and self._is_pair(newcomers):
            # Two clasped hands: split the component down the middle.
            label = newcomers[0][0]
            pixels = frame.found.of(label)
            on_right = pixels[1] > pixels[1].mean()
            newcomers = [(label, fit(pixels[:, half])) for half in (on_right, ~on_right) if half.any()]
            self._clasped = True
        for label, blob in newcomers:
            track = self._admit(blob)
            if track:
                frame.expected[track] = blob
                frame.homes[track] = label
        for track in set(frame.homes) - {self.head, *self.hands}:
            del frame.expected[track], frame.homes[track]

    def _is_newcomer(self, frame: Assignment, label: int, blob: Ellipse) -> bool:
        """Whether a component passes for a hand by its looks alone."""
        found, head, face = frame.found, self.head.ellipse, frame.homes[self.head]
        if not face or not could_be_hand(blob, head) or is_bystander(blob, head, found.is_cropped(blob)):
            return False
        # A hand is smaller, so more of it is blurred edge.
        return found.certainty(label, 0.75) > LIKE_FACE * found.certainty(face, 0.5)

    def _is_pair(self, newcomers: list[tuple[int, Ellipse]]) -> bool:
        """Whether the first newcomer is two clasped hands: large, in front of the body, and without a rival."""
        head = self.head.ellipse
        blob, *others = (ellipse for _, ellipse in newcomers)
        alone = all(other.size < blob.size / 2 for other in others)
        return alone and blob.size > PAIR_SIZE * head.size and abs(blob.x - head.x) < PAIR_ASIDE * head.size

    def _admit(self, blob: Ellipse) -> BlobTrack | None:
        """A new hand, if there is room for one."""
        if all(self.hands):
            head = self.head.ellipse
            claims = {hand: hand_likeness(hand.ellipse, head) * TENURE[hand.proven] for hand in self.hands if hand}
            weakest = min(claims, key=claims.__getitem__)
            if hand_likeness(blob, head) < claims[weakest]:
                return None
            self.hands[self.hands.index(weakest)] = None
            self._sided = False
        track = BlobTrack(blob, self._time)
        if any(self.hands):
            self.hands[self.hands.index(None)] = track
            if not self._sided:
                self._sort_hands()
            self._sided = True
        else:
            side = 1 if blob.x < self.head.ellipse.x else 0
            self.hands[side] = track
            self._sided = False
        return track

    def _sort_hands(self) -> None:
        self.hands.sort(key=lambda hand: -hand.ellipse.x if hand else 0)

    def _watch_clasp(self, homes: dict[BlobTrack, int]) -> None:
        """Crossing hands keep going the way they went. Clasped hands part each to its own side."""
        left, right = self.hands
        if left and right and homes[left] == homes[right] != 0:
            offset = left.ellipse.offset(right.ellipse)
            if not self._joined or abs(offset - self._joined[1]) > CLASP_DISTANCE * self.head.ellipse.size:
                self._joined = self._time, offset
            self._clasped |= self._time - self._joined[0] > CLASP_SECONDS
            return
        if left and right and self._clasped:
            self._sort_hands()
        self._joined = None
        self._clasped = False

    def _fit(self, frame: Assignment, elapsed: float) -> dict[BlobTrack, np.ndarray]:
        """Move every track, and give the pixels of those that are seen."""
        found, expected, homes = frame.found, frame.expected, frame.homes
        tracks = list(expected)  # The head comes first.
        head = self.head.ellipse
        # For each track and component, how far from the ellipse its pixels may lie.
        limits = np.ones((len(tracks), len(found.areas)))
        limits[0, 1:] = HEAD_MARGIN**2
        for row, track in enumerate(tracks[1:], start=1):
            whole = homes[track] != homes[self.head] and found.areas[homes[track]] < MAX_HAND**2 * head.area
            limits[:, homes[track]] *= [homes[other] == homes[track] or not homes[track] for other in tracks]
            limits[row, homes[self.head]] = 0
            limits[row, homes[track]] = np.inf if whole else HAND_MARGIN**2
        limits[0, 0], limits[1:, 0] = 0, 1
        moved, owned = share_out(found.pixels, list(expected.values()), limits[:, found.labels], not self._clasped)
        # Pixels that could be nothing but this blob, or for a hand the other hand.
        telling = owned & (found.labels > 0)
        telling[1:] &= np.array(moved[0].form()) @ found.pixels > HEAD_MARGIN
        pixels = {}
        for track, ellipse, mine, told in zip(tracks, moved, owned, telling.sum(axis=1).tolist(), strict=True):
            own = found.pixels.compress(mine, axis=1)
            count = own.shape[1]
            full_area = min(ellipse.area, head.area if track is self.head else head.area / 4)
            track.seen = count * found.cell > SEEN * full_area
            if track.seen:
                pixels[track] = own
                measured = fit(own)
                if told > SEEN * count:
                    track.clear = self._time
                if track is self.head:
                    isolated = frame.is_alone(track) and 0.95 < found.areas[homes[track]] / (count * found.cell) < 1.05
                    if isolated:
                        ellipse = ellipse.shaped_like(measured, _smoothing_factor(elapsed, SHAPE_LAG))
                elif frame.is_alone(track) and told > 0.9 * count:
                    ellipse = measured
                elif self._clasped or has_forearm(ellipse, head):
                    ellipse = ellipse.shaped_like(measured, _smoothing_factor(elapsed, SHAPE_LAG))
            track.move(ellipse, elapsed)
        return pixels


def _home(overlaps: np.ndarray) -> int:
    """The component that an ellipse covers most of, or 0 if it covers none."""
    return int(overlaps[1:].argmax()) + 1 if overlaps[1:].any() else 0


def _smoothing_factor(elapsed: float, lag: float) -> float:
    """The weight of a new value in an exponential mean with the time constant `lag`, after `elapsed` seconds."""
    return 1 - math.exp(-elapsed / lag)
