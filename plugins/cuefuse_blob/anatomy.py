"""Where a hand can be and what it can look like. Lengths are in head sizes, of about 19 cm."""

import math

import numpy as np

from cuefuse_blob.ellipses import Ellipse, fit

# From the head to an outstretched hand is about five, and a face in shadow seems smaller than it is.
REACH = 7.0
# A hand is no further than this above the head's centre when it is first seen.
HIGHEST = 1.5
# The sizes of a hand seen edge on, of an open hand, and of two bare forearms together.
MIN_HAND, OPEN_HAND, MAX_HAND = 0.2, 0.7, 1.8
# The least width of a blob that is taken for a new hand.
MIN_HAND_WIDTH = 0.18
# Two hands' sizes are within this ratio.
ALIKE = 1.35
# The half width, and the depth below the head's centre, of the place of hair, ears and neck.
COLLAR = (0.8, 1.1)
# The same for an open neckline, and the greatest size of the skin that it shows.
NECKLINE = (0.5, 1.7, 0.65)
# How far aside a shoulder is.
SHOULDER = 1.2
# How far below the head's centre the chin is.
CHIN = 0.6
# Hands rest no further aside than this, and at least this far down.
LAP = (2.2, 1.7)
# A resting elbow, aside from and below the head's centre.
ELBOW = (1.3, 2.9)
# A blob longer than this, and than `SLENDER` times its width, is a hand with its forearm.
HAND_LENGTH, SLENDER = 1.0, 2.2


def within_reach(blob: Ellipse, head: Ellipse) -> bool:
    """Whether a blob is near enough to the head to be that person's hand."""
    return blob.distance(head) < REACH * head.size


def could_be_hand(blob: Ellipse, head: Ellipse) -> bool:
    """Whether a blob without a history has a hand's size, and lies within reach but off the hair, neck and neckline."""
    size = head.size
    aside, below = abs(blob.x - head.x) / size, (blob.y - head.y) / size
    return (
        MIN_HAND < blob.size / size < MAX_HAND
        and blob.axes[1] > MIN_HAND_WIDTH * size
        and within_reach(blob, head)
        and below > -HIGHEST
        and (aside > COLLAR[0] or below > COLLAR[1])
        and (aside > NECKLINE[0] or below > NECKLINE[1] or blob.size > NECKLINE[2] * size)
    )


def is_bystander(blob: Ellipse, head: Ellipse, cropped: bool) -> bool:
    """Whether a blob is someone else's: beside the person, and either like a head or running off the picture."""
    beside = abs(blob.x - head.x) > SHOULDER * head.size
    if has_forearm(blob, head):
        return beside and cropped and not is_in_lap(blob, head)
    return beside and (cropped or blob.size > head.size)


def is_raised(blob: Ellipse, head: Ellipse) -> bool:
    """Whether a blob is above the chin, where hair is and no hand rests."""
    return blob.y - head.y < CHIN * head.size


def is_in_lap(blob: Ellipse, head: Ellipse) -> bool:
    """Whether a blob is where hands rest: on a table, in the lap or at the side."""
    return abs(blob.x - head.x) < LAP[0] * head.size and blob.y - head.y > LAP[1] * head.size


def are_alike(blob: Ellipse, other: Ellipse) -> bool:
    """Whether two blobs are close enough in size to be a pair of hands."""
    return 1 / ALIKE < blob.size / other.size < ALIKE


def hand_likeness(blob: Ellipse, head: Ellipse) -> float:
    """For choosing among blobs that could be hands: more for a full size, and for being in front of the body."""
    return min(blob.size / head.size, OPEN_HAND) / max(abs(blob.x - head.x) / head.size / SHOULDER, 1) ** 0.5


def has_forearm(limb: Ellipse, head: Ellipse) -> bool:
    """Whether a blob is too long and slender to be a hand alone."""
    major, minor, _ = limb.axes
    return major > max(HAND_LENGTH * head.size, SLENDER * minor)


def hand_of(limb: Ellipse, pixels: np.ndarray, head: Ellipse, side: int) -> Ellipse:
    """The hand at that end of a bare forearm which is further from the elbow's resting place.

    Args:
        limb: The whole blob. It is returned as it is if it has no forearm.
        pixels: The `powers` of the limb's pixels, shape (6, pixels).
        head: The person's head, which gives the scale and the elbow's place.
        side: 1 for the arm on the picture's right, and -1 for the other.
    """
    if not has_forearm(limb, head):
        return limb
    major, minor, angle = limb.axes
    axis = np.array([math.cos(math.radians(angle)), math.sin(math.radians(angle))])
    from_elbow = limb.x - head.x - side * ELBOW[0] * head.size, limb.y - head.y - ELBOW[1] * head.size
    along = math.copysign(1, axis @ from_elbow) * axis @ pixels[1:3]
    # The cut closes in gradually as the limb lengthens, so that the centre never jumps.
    whole = max(HAND_LENGTH * head.size, SLENDER * minor)
    kept = max(HAND_LENGTH * head.size, 2 * whole - major)
    return fit(pixels[:, along >= along.max() - kept])
