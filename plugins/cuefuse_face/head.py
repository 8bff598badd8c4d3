"""How the head moves: its speed, nods and shakes."""

from typing import NamedTuple

import numpy as np

from cuefuse.signals.timed import runs
from cuefuse_face.series import smoothed, stretches, velocity

YAW, PITCH = 0, 1
# A stroke is a turn one way, faster than the drift of a head at rest (degrees a second), and further than the error
# of its angles (degrees).
MIN_SPEED, MIN_TURN = 5.0, 3.0
# Seconds of a stroke, and of the pause before the stroke back. Slower turns are changes of posture.
MAX_STROKE, MAX_PAUSE = 0.8, 0.25
# A nod goes down and up. A shake takes a third stroke, since there and back is only a glance.
MIN_STROKES = {PITCH: 2, YAW: 3}


class _Stroke(NamedTuple):
    first: int
    last: int
    sign: int


def head_speed(times: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Degrees a second at which the head turns, given its `angles` of shape (frames, 3)."""
    return np.linalg.norm(velocity(times, angles), axis=1)


def swings(times: np.ndarray, angles: np.ndarray, axis: int) -> tuple[np.ndarray, int]:
    """Find nods or shakes.

    Args:
        times: Shape (frames,). Seconds.
        angles: Shape (frames, 3). The head's yaw, pitch and roll in degrees.
        axis: `PITCH` for nods, or `YAW` for shakes.

    Returns:
        A series of shape (frames,) that is 1 during them and 0 elsewhere, and their number: once for each time
        there and back.
    """
    turns, speeds = smoothed(times, angles[:, :2]), velocity(times, angles[:, axis])
    during = np.where(np.isnan(speeds), np.nan, 0.0)
    count = 0
    for own in stretches(times, speeds):
        strokes = _strokes(times[own], turns[own], speeds[own], axis)
        for chain in _chains(times[own], strokes):
            if len(chain) >= MIN_STROKES[axis]:
                during[own][chain[0].first : chain[-1].last + 1] = 1
                count += len(chain) // 2
    return during, count


def _strokes(times: np.ndarray, turns: np.ndarray, speeds: np.ndarray, axis: int) -> list[_Stroke]:
    """The quick turns of one stretch that go more about `axis` than about the other, in order of time."""
    found = []
    for sign in (1, -1):
        for first, end in runs(sign * speeds > MIN_SPEED):
            # The turn begins and ends at the frames beside the run.
            turn = np.abs(turns[min(end, len(times) - 1)] - turns[max(first - 1, 0)])
            if turn[axis] >= max(MIN_TURN, turn[1 - axis]) and times[end - 1] - times[first] <= MAX_STROKE:
                found.append(_Stroke(first, end - 1, sign))
    return sorted(found)


def _chains(times: np.ndarray, strokes: list[_Stroke]) -> list[list[_Stroke]]:
    """The strokes in groups, in which each goes back on the one before."""
    chains: list[list[_Stroke]] = []
    for stroke in strokes:
        previous = chains[-1][-1] if chains else None
        if previous and previous.sign != stroke.sign and times[stroke.first] - times[previous.last] <= MAX_PAUSE:
            chains[-1].append(stroke)
        else:
            chains.append([stroke])
    return chains
