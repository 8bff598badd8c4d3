"""A skeleton as the paper's 16 joints, normalised, with the cycles in which it walks."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cuefuse import NoSignal, Skeleton, geometry
from cuefuse.layouts import LAYOUTS, ON_SPINE, SIDES, fill_gaps
from cuefuse.signals.timed import step
from cuefuse_gait.cycles import Cycle, find_cycles
from cuefuse_gait.series import otherwise, smoothed

JOINTS = tuple(map(str, LAYOUTS["gait16"]))
COLUMNS = tuple(f"{joint}_{axis}" for joint in JOINTS for axis in "xyz")
AT = {joint: number for number, joint in enumerate(JOINTS)}
HIPS, KNEES, FEET = ([AT[f"{side}_{joint}"] for side in SIDES] for joint in ("hip", "knee", "foot"))
FORWARD, LEFT, UP = range(3)

# Frames a second at which every source is measured: fine enough for a third derivative.
RATE = 60
# Thigh and shank together, as a share of stature (Drillis and Contini, 1966).
LEG = 0.491
# Seconds over which size and heading are averaged: enough to take out the pelvis's twist at each step.
STEADY = 0.5
# In statures, the least swing of the feet past each other that counts: steps of 10 cm for an adult. From the front,
# a camera sees only that one foot is lifted or further away, and then the other.
MIN_SWING, MIN_LIFT = 0.12, 0.04


@dataclass(frozen=True)
class Walk:
    """A recording in which somebody walks.

    Attributes:
        start: Seconds of the recording's first frame, on its own clock.
        times: Seconds of each frame since `start`, `RATE` to a second.
        poses: Frames × `JOINTS` × (forward, left, up) from the pelvis, in statures; NaN where unseen.
        cycles: The gait cycles, in frames of `poses`.
        blind: The axis that a flat (2D) source cannot see, whose coordinates are zero. None for a 3D source.
        source_step: Seconds between the frames that `poses` was interpolated from.
    """

    start: float
    times: np.ndarray
    poses: np.ndarray
    cycles: list[Cycle]
    blind: int | None
    source_step: float

    @classmethod
    def of(cls, skeleton: Skeleton) -> Self:
        """Resample and normalise a skeleton, and find its cycles. Raises `NoSignal` where nobody walks."""
        start, skeleton = geometry.from_zero(skeleton)
        times, poses = _scaled(skeleton)
        if np.isnan(poses[:, FEET]).any(axis=(1, 2)).all():
            raise NoSignal("the legs are not in view, so there is no gait to measure")
        if not skeleton.flat:
            hips = smoothed(poses[:, HIPS[0]] - poses[:, HIPS[1]], STEADY * RATE)
            feet = smoothed(poses[:, FEET[0]] - poses[:, FEET[1]], STEADY * RATE)
            poses = geometry.in_body_frame(poses, otherwise(hips, feet))
        swings = find_cycles(poses[:, FEET], FORWARD, RATE, MIN_SWING)
        lifts = []
        if skeleton.flat or skeleton.root_relative or skeleton.image is not None:
            # A pose network's estimate in metres flattens the lifts that its picture shows.
            seen = poses if skeleton.image is None else _scaled(pictured(skeleton))[1]
            lifts = find_cycles(seen[:, FEET], UP, RATE, MIN_LIFT)
        # A view from the side shows the lifts too, but its swings are clearer.
        cycles, blind = (swings, LEFT) if 2 * len(swings) > len(lifts) else (lifts, FORWARD)
        if not cycles:
            raise NoSignal("nobody walks: no whole gait cycle was found")
        if skeleton.flat:
            return cls(start, times, _facing(poses, blind), cycles, blind, step(skeleton.times))
        return cls(start, times, poses, cycles, None, step(skeleton.times))

    @property
    def walking(self) -> np.ndarray:
        """Which frames lie in a cycle, or in the quarter of one that leads to the foot strike on either side."""
        marked = np.zeros(len(self.times), dtype=bool)
        for start, stop, _ in self.cycles:
            quarter = (stop - start) / 4
            marked[max(round(start - quarter), 0) : round(stop + quarter)] = True
        return marked & ~np.isnan(self.poses[:, FEET]).any(axis=(1, 2))


def pictured(skeleton: Skeleton) -> Skeleton:
    """A video's skeleton as the camera saw it: flat, in pixels, with x across the picture and z up."""
    assert skeleton.image is not None
    return replace(skeleton, positions=skeleton.image @ [[1, 0, 0], [0, 0, -1]], image=None, flat=True)


def _scaled(skeleton: Skeleton) -> tuple[np.ndarray, np.ndarray]:
    """Times, and frames × `JOINTS` × 3 from the pelvis in statures, still on the source's axes."""
    times, stretch = geometry.ticks(skeleton.times, RATE)
    if not len(times):
        raise NoSignal("the skeleton has no frames")
    joints = [geometry.INDEX["t12" if joint == ON_SPINE else joint] for joint in JOINTS]
    poses = fill_gaps(geometry.resample(skeleton, times)[:, joints], times)
    # An unseen frame keeps cycles and derivatives from reaching across a pause in the clock.
    poses[1:][np.diff(stretch) > 0] = np.nan
    pelvis = poses[:, [AT["pelvis"]]]
    hips, knees, feet = otherwise(poses[:, HIPS], pelvis), poses[:, KNEES], poses[:, FEET]
    legs = geometry.length(hips - knees) + geometry.length(knees - feet)
    # Without the knees, the straighter leg is nearly its full length.
    legs = np.fmax.reduce(np.fmax(legs, geometry.length(hips - feet)), axis=1)
    stature = smoothed(np.where(legs > geometry.COINCIDENT, legs, np.nan), STEADY * RATE) / LEG
    return times, (poses - pelvis) / stature[:, None, None]


def _facing(poses: np.ndarray, blind: int) -> np.ndarray:
    """Flat poses with the picture's horizontal as forward, or as left where forward is the `blind` axis."""
    x = poses[..., 0]
    # Knees bend forward, off the line from the pelvis to the ankle.
    side = np.nansum(2 * x[:, KNEES] - x[:, FEET], axis=1) if blind == LEFT else x[:, HIPS] @ (1, -1)
    turned = poses * (0, 0, 1)
    turned[..., FORWARD if blind == LEFT else LEFT] = np.where(smoothed(side, STEADY * RATE)[:, None] < 0, -x, x)
    return turned
