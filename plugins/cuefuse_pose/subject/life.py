"""Telling a living face from a picture of one.

A picture is flat, so however the camera or the light moves, one view of it is an affine map of another.
"""

from collections import deque

import cv2
import numpy as np

from cuefuse_pose.subject.patches import square_mapping, warped

# A head is compared as a grey patch of this many pixels a side, which spans this many faces.
PATCH, SPAN = 40, 1.8
# Each pixel of the patch is the mean of this many samples a side, which averages the sensor's noise away.
SAMPLES = 3
# Pixels at the patch's edge that are left out, since alignment may have moved them outside.
MARGIN = 5
# A view is compared with the earliest of this many before it.
VIEWS = 4
# Somebody is alive after this many changed views in a row, since one may show a passer-by's shoulder. It takes more
# once this many views have gone by, as a picture is watched for long and many may pass it.
MIN_CHANGES, MIN_LATE_CHANGES, EARLY_VIEWS = 2, 4, 12
# The least change of a living face, and what is added to that: over the face's pixels, since compression disturbs a
# small one more, and for aligning by a pixel or more, which is never exact. Stills with added noise, compression and
# shake stay below the sum, and nearly all of the trial's speakers pass it within two seconds.
MIN_CHANGE, COMPRESSION, MISALIGNMENT = 0.04, 1.0, 0.025
# Grey levels added to a patch's contrast, so that noise in a dark one is no change.
NOISE = 8.0
ALIGNMENT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-4)


class SignsOfLife:
    """Watches one face until it has moved as no picture can, which makes it `alive`."""

    def __init__(self) -> None:
        self.alive = False
        self._views: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=VIEWS)
        self._watched = self._changes = 0

    def watch(self, image: np.ndarray, head: np.ndarray) -> None:
        """Take another view of the head (x, y, size, roll) in an RGB image."""
        if self.alive:
            return
        view = (head, _patch(image, head))
        if not self._views:
            self._first = view
        else:
            # A view that was partly hidden makes the later ones seem changed, but not from the first as well.
            earlier = [self._views[0], self._first] if self._watched > VIEWS else [self._first]
            changed = all(_has_changed(*each, image, head) for each in earlier)
            self._changes = self._changes + 1 if changed else 0
        self._views.append(view)
        self._watched += 1
        self.alive = self._changes >= (MIN_CHANGES if self._watched <= EARLY_VIEWS else MIN_LATE_CHANGES)


def _has_changed(then: np.ndarray, before: np.ndarray, image: np.ndarray, head: np.ndarray) -> bool:
    # The detector's box wavers, so the patch is first cut at the old place, which a fixed camera keeps.
    places = (then, np.array([*head[:2], then[2]]))
    return all(change(before, _patch(image, place)) >= MIN_CHANGE + COMPRESSION / then[2] for place in places)


def change(before: np.ndarray, after: np.ndarray) -> float:
    """What differs between two patches once they are aligned and equally lit, as a share of their contrast."""
    warp = np.eye(2, 3, dtype=np.float32)
    try:
        cv2.findTransformECC(before, after, warp, cv2.MOTION_AFFINE, ALIGNMENT, None, 1)  # type: ignore[call-overload]
    except cv2.error:  # They are blank, or have nothing in common.
        warp = np.eye(2, 3, dtype=np.float32)
    aligned = warped(after, warp, PATCH, cv2.INTER_CUBIC)
    one, other = (patch[MARGIN:-MARGIN, MARGIN:-MARGIN] for patch in (before, aligned))
    one, other = one - one.mean(), other - other.mean()
    gain = one.std() / max(other.std(), 1e-3)
    differences = np.sort(np.abs(one - gain * other), axis=None)
    # A blink or a word changes a few pixels much, and noise changes all a little.
    usual, large = differences[len(differences) // 2], differences[-len(differences) // 50]
    shift = np.linalg.norm(warp @ (PATCH / 2, PATCH / 2, 1) - PATCH / 2)
    return float((large - 2 * usual) / (one.std() + NOISE)) - MISALIGNMENT * min(float(shift), 1)


def _patch(image: np.ndarray, head: np.ndarray) -> np.ndarray:
    side = PATCH * SAMPLES
    fine = warped(image, square_mapping(head[:2], SPAN * head[2], side), side)
    grey = cv2.cvtColor(fine, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return cv2.GaussianBlur(cv2.resize(grey, (PATCH, PATCH), interpolation=cv2.INTER_AREA), (3, 3), 0)
