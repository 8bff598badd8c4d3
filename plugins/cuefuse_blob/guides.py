"""Where the networks put the head and hands, in the frames between their searches too."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuefuse_blob.ellipses import Ellipse

# The width and height of a face's skin, and how far its middle is above `Subject`'s, in heights from brow to chin.
FACE_WIDTH, FACE_HEIGHT, FACE_RISE = 0.85, 1.15, 0.05
# The diameter of a disc with a hand's area, in hand lengths.
HAND_DISC = 0.65
# Midway between two searches, a hand may be off the straight line by this share of the way that it has gone.
DETOUR = 0.4
# Hand lengths a second by which a hand may stray from the one search that saw it, and hand lengths in all.
STRAY_SPEED, MAX_STRAY = 6.0, 0.3


class Guide(NamedTuple):
    """Where a blob is expected, and by how many pixels it may be elsewhere."""

    ellipse: Ellipse
    slack: float = 0.0


class Search(NamedTuple):
    """The time of a search for the hands, and what it found: a row of `Hands.places` in the small picture's pixels."""

    time: float
    places: np.ndarray


# Of the head, the left hand and the right hand in one frame.
Guides = Sequence[Guide | None]


def head_guide(head: np.ndarray) -> Guide | None:
    """The guide for a head given as x, y and size, or None if it is unseen."""
    x, y, size = head.tolist()
    if np.isnan(size):
        return None
    return Guide(Ellipse.upright(x, y - FACE_RISE * size, FACE_WIDTH * size, FACE_HEIGHT * size))


def hand_guide(side: int, time: float, before: Search | None, after: Search | None) -> Guide | None:
    """The guide for a hand between two searches. If only one of them saw it, the nearer in time is believed.

    Args:
        side: 0 for the left hand, and 1 for the right.
        time: Seconds of the frame.
        before, after: The searches either side of the frame, or None where the shot has none.
    """
    searches = [search for search in (before, after) if search]
    sightings = [search for search in searches if np.isfinite(search.places[side, 0])]
    if not sightings:
        return None
    first, last = sightings[0], sightings[-1]
    if first.time < last.time:
        share = (time - first.time) / (last.time - first.time)
        way = last.places[side] - first.places[side]
        x, y, length = (first.places[side] + share * way).tolist()
        slack = DETOUR * np.hypot(*way[:2]) * 4 * share * (1 - share)
    elif any(abs(search.time - time) < abs(last.time - time) for search in searches):
        return None
    else:
        x, y, length = last.places[side].tolist()
        slack = length * min(STRAY_SPEED * abs(last.time - time), MAX_STRAY)
    return Guide(Ellipse.upright(x, y, HAND_DISC * length, HAND_DISC * length), float(slack))
