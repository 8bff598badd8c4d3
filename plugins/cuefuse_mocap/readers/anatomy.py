"""Whether a skeleton is a body that somebody could have, and in which layout bare points are one.

Lengths are medians over a sample of poses, so noise and a tracker's passing mistakes do not count. They are compared
with each other and never with metres, so a child passes as an adult does.
"""

from collections.abc import Sequence

import numpy as np

from cuefuse.errors import InputError
from cuefuse.geometry import length
from cuefuse.layouts import LAYOUTS, SIDES, Layout, assemble
from cuefuse.signals import Skeleton
from cuefuse_mocap.readers.placement import RULERS, SAMPLE, PoseSample, quantile

# The most metres between neighbours in a body of that size: two to four times an adult's, which leaves room for an
# infant's head and for what is nearer a camera.
REACHES = [("left_eye", "right_eye", 0.22), ("left_ear", "right_ear", 0.4), ("left_hip", "right_hip", 0.65)]
REACHES += [("neck", "head", 0.65), ("neck", "nose", 0.65)] + [
    (first.replace("*", side), second.replace("*", side), metres)
    for side in SIDES
    for first, second, metres in [
        ("nose", "*_eye", 0.22),
        ("nose", "*_ear", 0.4),
        ("neck", "*_shoulder", 0.5),
        ("pelvis", "*_hip", 0.45),
        ("*_foot", "*_heel", 0.35),
        ("*_foot", "*_toe", 0.55),
    ]
]
# The most metres from the neck to midway between the shoulders, and from the pelvis to midway between the hips.
MIDWAY = 0.3
# No body has one bone this many times as long for its kind as another, or one this many times its twin.
OUT_OF_PROPORTION, LOPSIDED = 3.0, 1.8
# In a picture a bone may be as short as it likes. But trunk and shoulders are at right angles, so one of them shows
# 0.71 of its length or more. With `BUILD` on top of that, no bone is this many times as long for its kind.
TOO_LONG = 2.2
# Build and perspective make one bone at most this many times as long for its kind as another.
BUILD = 1.5
# Fewer bones than this say too little of a body's size.
MIN_RULERS = 3
# The median share by which bones differ from their usual length. Noise of 5 cm gives 0.14, and random numbers 0.3.
LOOSE = 0.25
# An axis has a scale of its own if bones vary by more than `STEADY`, and stretching it by one of these factors or more
# leaves less than that share of their variation. None of UTD-MHAD's Kinect skeletons, the noisiest at hand, does so.
STEADY, STRETCHES = 0.015, ((1.25, 0.4), (1.5, 0.6))
# Noise along one axis is lessened by any shrinking. With a true scale, going too far is this many times worse.
OVERSHOOT = 1.3
_FACTORS = np.geomspace(1 / 4, 4, 37)


class ImpossibleBody(InputError):
    """A file's skeleton is one that nobody could have. `fault` says why."""

    fault = ""


class Anatomy:
    """What the lengths in a skeleton say of it, in any unit and axes.

    Args:
        sample: Some of its poses.
        flat: Whether it lies in a picture.
        guessed: Whether its limbs may be an estimator's guesses, whose lengths are then not held against it.

    Attributes:
        fault: Why nobody could have it, as in "left_eye is too far from nose"; empty if somebody could.
        strain: The mean share of their reach that neighbours are apart. It is lowest in the right layout, and
            infinite if too little is seen.
        is_likely: Whether it has no fault although enough was seen to find one, and from an ordinary angle.
        is_whole: Whether nearly all of trunk and limbs were seen.
    """

    def __init__(self, sample: PoseSample, flat: bool, guessed: bool = False) -> None:
        self._bones, self._sizes = _spans(sample, RULERS)
        self._flat = flat
        seen = np.sort(self._sizes[np.isfinite(self._sizes)])
        self.is_whole = len(seen) >= len(RULERS) - 2
        self.fault, self.strain, self.is_likely = "", np.inf, False
        if len(seen) < MIN_RULERS:
            return
        if not flat:
            size = seen[len(seen) // 2]
        elif np.isfinite(self._sizes[:2]).all():
            trunk, shoulders = self._sizes[:2]
            if len(seen) == len(RULERS):
                # Where the trunk shows its whole length, so do a few other bones.
                trunk = min(trunk, BUILD * seen[-4])
            size = max(trunk, shoulders, seen[len(seen) // 2])
        else:
            size = seen[-1] if len(seen) <= len(RULERS) / 2 else min(seen[-1], BUILD * seen[-2])
        reaches = _spans(sample, REACHES)[1] / size
        if guessed:
            reaches[[first.endswith("foot") for first, _, _ in REACHES]] = np.nan
        if np.isfinite(reaches).any():
            self.strain = float(np.nanmean(reaches))
        proportions = "" if guessed else self._proportions(size)
        self.fault = self._stretch() or proportions or _too_far(reaches) or _off_centre(sample, size)
        # Shoulders that dwarf the trunk are seen from straight above, or are no shoulders.
        is_from_above = self._sizes[1] > TOO_LONG * self._sizes[0]
        has_trunk = np.isfinite(self._sizes[:2]).any()
        self.is_likely = bool(not self.fault and self.strain < np.inf and has_trunk and not is_from_above)

    def _proportions(self, size: float) -> str:
        longest, shortest = np.nanargmax(self._sizes), np.nanargmin(self._sizes)
        if self._flat:
            return f"{_bone(longest)} is too long for its trunk" if self._sizes[longest] > TOO_LONG * size else ""
        if self._sizes[longest] > OUT_OF_PROPORTION * self._sizes[shortest]:
            return f"{_bone(longest)} is too long beside {_bone(shortest)}"
        left, right = self._sizes[2:].reshape(2, -1)
        lopsided = np.flatnonzero(np.maximum(left / right, right / left) > LOPSIDED)
        if len(lopsided):
            return f"{_bone(2 + lopsided[0])} is far from the length of its twin on the right"
        changes = np.abs(length(self._bones) / quantile(length(self._bones), 0.5) - 1)
        return "its bones do not keep their lengths" if np.nanmedian(changes) > LOOSE else ""

    def _stretch(self) -> str:
        """A picture cannot tell: a walker who is seen at an angle is narrowed just as by another scale."""
        squares = self._bones[:, 2:] ** 2
        if self._flat or not np.isfinite(squares).any():
            return ""
        whole = squares.sum(axis=2)
        given = _unsteadiness(whole)
        if given < STEADY:
            return ""
        # Axes × factors.
        tried = _unsteadiness(whole + (_FACTORS**2 - 1)[:, None, None] * squares.transpose(2, 0, 1)[:, None])
        axis, best = np.unravel_index(tried.argmin(), tried.shape)
        factor, left = _FACTORS[best], tried.min()
        helps = any(max(factor, 1 / factor) >= least and left < share * given for least, share in STRETCHES)
        if helps and tried[axis, [0, -1]].min() > OVERSHOOT * left:
            return f"its bones keep their lengths only if {'xyz'[axis]} is multiplied by about {factor:.2g}"
        return ""


def _spans(sample: PoseSample, pairs: Sequence[tuple[str, str, float]]) -> tuple[np.ndarray, np.ndarray]:
    """Poses × pairs × 3 from one joint to the other, and each usual length over its metres; NaN if seldom seen."""
    first, second, metres = zip(*pairs, strict=True)
    offsets = sample.at(first) - sample.at(second)
    offsets[~(length(offsets) > 0)] = np.nan
    # What a tracker finds in a quarter of the frames or fewer is often something else.
    offsets[:, 4 * np.isfinite(offsets[..., 0]).sum(axis=0) <= len(offsets)] = np.nan
    return offsets, quantile(length(offsets), 0.5) / metres


def _unsteadiness(squares: np.ndarray) -> np.ndarray:
    """The mean share by which bones differ from their mean length, from squared lengths as ... × poses × bones."""
    seen = np.isfinite(squares)
    logs = np.log(np.where(seen, squares, 1)) / 2
    means = logs.sum(axis=-2, keepdims=True) / np.maximum(seen.sum(axis=-2, keepdims=True), 1)
    return (np.abs(logs - means) * seen).sum(axis=(-2, -1)) / seen.sum(axis=(-2, -1))


def _bone(place: int | np.intp) -> str:
    return f"the bone from {RULERS[place][0]} to {RULERS[place][1]}"


def _too_far(reaches: np.ndarray) -> str:
    if not (reaches > 1).any():
        return ""
    first, second, _ = REACHES[np.nanargmax(reaches)]
    return f"{second} is too far from {first}"


def _off_centre(sample: PoseSample, size: float) -> str:
    for centre, pair in (("neck", "shoulder"), ("pelvis", "hip")):
        middle = sample.at([f"{side}_{pair}" for side in SIDES]).mean(axis=1, keepdims=True)
        if quantile(length(sample.at([centre]) - middle), 0.5)[0] > MIDWAY * size:
            return f"its {centre} is not between its {pair}s"
    return ""


def refusal(fault: str, remedy: str, layout: str | None = None) -> ImpossibleBody:
    """The error for a skeleton with this `fault`, when read in `layout` if it has one."""
    where = f"in the layout '{layout}' " if layout else ""
    error = ImpossibleBody(
        f"{where}it is no possible body: {fault}. {remedy} If it is right as it is, give check_body = false."
    )
    error.fault = fault
    return error


def layout_for(name: str, points: np.ndarray) -> Layout:
    """The named layout of frames × points × 3.

    Kinect's SDK lists the trunk from the pelvis up, and UTD-MHAD from the head down. The hips tell which.
    """
    layout = LAYOUTS[name]
    if name != "kinect20":
        return layout
    hips = points[:, [layout.index("left_hip"), layout.index("right_hip")]].mean(axis=1)
    first, fourth = (np.linalg.norm(points[:, place] - hips, axis=1) for place in (0, 3))
    return (*layout[3::-1], *layout[4:]) if (first > fourth).sum() > (first < fourth).sum() else layout


def in_layout(name: str, points: np.ndarray) -> Skeleton:
    """A sample of frames × points × 3 as a skeleton in the named layout, to be judged."""
    counts = np.isfinite(points[..., 0]).sum(axis=1)
    fullest = np.flatnonzero(2 * counts >= counts.max())
    poses = points[fullest[:: len(fullest) // SAMPLE + 1]]
    return assemble(poses, layout_for(name, poses), np.arange(len(poses), dtype=np.float64), max_gap=0)


def other_layouts(fitting: Sequence[str]) -> str:
    """The remedy for points in the wrong order, given the layouts in which they would be a body."""
    if fitting:
        return f"""Its joints are in another order: give {" or ".join(f'layout = "{name}"' for name in fitting)}."""
    return (
        "Its joints are in another order than any known layout's, or its axes have unequal scales. Name the points in "
        'order, as in layout = ["head", "neck", "left_shoulder", ...], and give all axes one unit.'
    )
