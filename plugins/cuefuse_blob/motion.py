"""Velocities from tracked positions, in true time."""

import numpy as np

from cuefuse.signals.timed import is_gap, step

# Seconds: the deviation of the Gaussian window in which a line is fitted. It passes three quarters of the speed of a
# 2 Hz gesture, and is wide enough to hold several frames at 10 frames/s.
SMOOTHING = 0.06
# Head sizes per second. A head is about 0.2 m, so this is 5 m/s: a blob that moves faster has been taken for another.
LEAP = 25
# Head sizes per second: three times the error of a velocity when centres wander by 1% of a head at 30 frames/s.
JITTER = 0.15


def breaks(times: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """For each frame, whether a camera cut or a gap in time parts it from the one before."""
    return cuts | is_gap(np.diff(times, prepend=-np.inf), step(times))


def velocity(times: np.ndarray, centres: np.ndarray, head: np.ndarray, broken: np.ndarray) -> np.ndarray:
    """Estimate a blob's velocity by fitting a line around each frame.

    No fit reaches across a break, an unseen frame or a leap. The first frame after any of these is NaN.

    Args:
        times: Seconds, shape (frames,).
        centres: Pixels, shape (frames, 2), NaN where unseen.
        head: The head's size in pixels, shape (frames,).
        broken: What `breaks` gives, shape (frames,).

    Returns:
        Head sizes a second, shape (frames, 2), with `JITTER` taken off in quadrature.
    """
    usual = step(times)
    travelled = np.linalg.norm(np.diff(centres, axis=0, prepend=np.nan), axis=1) / head
    starts = broken | ~(travelled <= LEAP * np.maximum(np.diff(times, prepend=np.nan), usual))
    slopes = _slopes(times, np.nan_to_num(centres), np.cumsum(starts), max(SMOOTHING, usual / 2)) / head[:, None]
    slopes[starts] = np.nan
    squared = np.square(slopes).sum(axis=1, keepdims=True)
    return slopes * np.sqrt(1 - JITTER**2 / np.maximum(squared, JITTER**2))


def _slopes(times: np.ndarray, values: np.ndarray, runs: np.ndarray, deviation: float) -> np.ndarray:
    """At each frame, the slope of a line fitted to the `values` of its run under a Gaussian window."""
    frames = np.arange(len(times))
    reach = int((np.searchsorted(times, times + 3 * deviation, side="right") - frames).max())
    weight, lag, lag_squared = np.zeros((3, len(times), 1))
    rise, product = np.zeros((2, *values.shape))
    for offset in range(-reach, reach + 1):
        other = np.clip(frames + offset, 0, len(times) - 1)
        apart = (times[other] - times)[:, None]
        change = values[other] - values
        in_run = (runs[other] == runs) & (other == frames + offset)
        share = np.exp(-0.5 * (apart / deviation) ** 2) * in_run[:, None]
        weight += share
        lag += share * apart
        lag_squared += share * apart**2
        rise += share * change
        product += share * apart * change
    spread = weight * lag_squared - lag**2
    return (weight * product - lag * rise) / np.where(spread > 0, spread, np.nan)
