"""Steps on series in true time. Time is the first axis, NaN is unseen, and nothing reaches across a gap."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cuefuse.signals.timed import is_gap, step

# Steps a second of the even clock on which series are filtered, whatever the video's rate.
RATE = 60
# Seconds: the deviation of the Gaussian that halves the power at 2.7 Hz. Frames at 12 a second hold all that it passes.
SMOOTHING = 0.05
# Seconds that a stretch must last to show a speed.
MIN_STRETCH = 0.2


def stretches(times: np.ndarray, values: np.ndarray) -> list[slice]:
    """The runs of frames in which all of `values`, of shape (frames, ...), are seen, split at gaps in the clock."""
    seen = np.isfinite(values).all(axis=tuple(range(1, values.ndim)))
    joined = seen[1:] & seen[:-1] & ~is_gap(np.diff(times), step(np.unique(times)))
    firsts = np.flatnonzero(seen & ~np.append(False, joined))
    lasts = np.flatnonzero(seen & ~np.append(joined, False))
    return [slice(first, last + 1) for first, last in zip(firsts, lasts, strict=True)]


def frame_seconds(times: np.ndarray) -> np.ndarray:
    """The seconds for which each frame stands, with shape (frames,). One before a gap stands for a usual step."""
    usual = step(np.unique(times)) or 1 / RATE
    steps = np.diff(times, append=np.inf)
    return np.where(is_gap(steps, usual), usual, steps)


def filtered(times: np.ndarray, values: np.ndarray, apply: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Filter each stretch of each series by itself, on the even clock.

    Args:
        times: Shape (frames,). Seconds.
        values: Shape (frames, ...).
        apply: Takes a stretch of shape (steps, series) at `RATE` steps a second, and gives an array of the same shape.

    Returns:
        The result at `times`, with the shape of `values`.
    """
    columns = values.reshape(len(values), -1)
    result = np.full_like(columns, np.nan)
    # Columns that are seen in the same frames are filtered together.
    alike = defaultdict(list)
    for number, column in enumerate(columns.T):
        alike[np.isfinite(column).tobytes()].append(number)
    for numbers in alike.values():
        for own in stretches(times, columns[:, numbers[0]]):
            seconds = times[own] - times[own.start]
            ticks = np.arange(np.ceil(seconds[-1] * RATE) + 1) / RATE
            even = _interpolated(ticks, seconds, columns[own, numbers])
            result[own, numbers] = _interpolated(seconds, ticks, apply(even))
    return result.reshape(values.shape)


def smoothed(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`values`, of shape (frames, ...), without what changes too quickly for a slow camera to see."""
    return filtered(times, values, _gaussian)


def velocity(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The change in a second of the smoothed `values`, of shape (frames, ...)."""

    def slope(even: np.ndarray) -> np.ndarray:
        if len(even) <= MIN_STRETCH * RATE:
            return np.full_like(even, np.nan)
        return np.gradient(_gaussian(even), axis=0) * RATE

    return filtered(times, values, slope)


def held(even: np.ndarray, steps: int) -> np.ndarray:
    """An even stretch with its first and last value held for so many more `steps`."""
    return even[np.clip(np.arange(-steps, len(even) + steps), 0, len(even) - 1)]


def windows(even: np.ndarray, reach: int) -> np.ndarray:
    """The values within `reach` steps of each step that has so many on both sides, along a new last axis."""
    return sliding_window_view(even, 2 * reach + 1, axis=0)


def mean_of_seen(values: np.ndarray) -> np.ndarray:
    """The mean over the last axis of the values that are seen; NaN, without a warning, where none is."""
    count = np.isfinite(values).sum(axis=-1)
    return np.nansum(values, axis=-1) / np.where(count, count, np.nan)


def _gaussian(even: np.ndarray) -> np.ndarray:
    reach = round(3 * SMOOTHING * RATE)
    kernel = np.exp(-np.square(np.arange(-reach, reach + 1) / (SMOOTHING * RATE)) / 2)
    return np.einsum("...k,k->...", windows(held(even, reach), reach), (kernel / kernel.sum()).astype(even.dtype))


def _interpolated(wanted: np.ndarray, times: np.ndarray, values: np.ndarray) -> np.ndarray:
    places = np.interp(wanted, times, np.arange(len(times)))
    before = places.astype(int)
    after = np.minimum(before + 1, len(times) - 1)
    share = (places - before).astype(values.dtype)[:, None]
    return values[before] + share * (values[after] - values[before])
