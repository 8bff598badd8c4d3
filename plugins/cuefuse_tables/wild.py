"""The cells of a series that measure nothing: codes for "missing", and lone slips such as 7000 in a pulse."""

from collections.abc import Sequence

import numpy as np

from cuefuse.sheets import may_be_code, missing_codes

# More cells than this, or two in a row, are events.
MAX_SLIPS = 3
# Probabilities, action units and percentages end here, and may well get there in a single frame.
MAX_EVENT = 100
# How many times the largest other value a slip is. A signal that keeps well away from zero, such as a pulse, does not
# leap fivefold, though a lost decimal point does. One that rests near zero has true peaks. One that is zero but for
# an event or two gives no scale at all, and is taken to have the scale 1.
LEVEL_RATIO, RESTING_RATIO, SPARSE_RATIO = 5, 50, 10_000
# The values that are not zero which it takes to show a signal's scale.
MIN_VALUES = 4


def without_wild_cells(frames: np.ndarray, columns: Sequence[str]) -> np.ndarray:
    """Make a series' codes and slips unmeasured.

    Args:
        frames: Time steps × columns, NaN where unmeasured. It is not changed.
        columns: Their names.

    Returns:
        The same shape and type.
    """
    ends = np.array([np.fmin.reduce(frames), np.fmax.reduce(frames)])
    peaks = np.abs(ends).max(axis=0)
    peaked = peaks > MAX_EVENT
    peaked[peaked] = (np.abs(frames[:, peaked]) > peaks[peaked] / LEVEL_RATIO).sum(axis=0) <= MAX_SLIPS
    coded = may_be_code(ends).any(axis=0) | (ends[0] == 0)
    doubtful = np.flatnonzero((coded | peaked) & (ends[0] < ends[1]))
    if len(doubtful):
        frames = frames.copy(order="K")
    for place in doubtful.tolist():
        column = frames[:, place]
        column[missing_codes(column, columns[place], series=True)] = np.nan
        if np.fmax.reduce(np.abs(column)) > MAX_EVENT:
            column[_slips(column)] = np.nan
    return frames


def _slips(column: np.ndarray) -> np.ndarray:
    """The rows of the few lone cells that dwarf all the others."""
    sizes = np.abs(column)
    rows = np.argsort(-sizes)[: np.count_nonzero(~np.isnan(sizes))]
    for count in range(min(MAX_SLIPS, len(rows) - MIN_VALUES), 0, -1):
        largest, others = rows[:count], sizes[rows[count:]]
        alone = (np.diff(np.sort(largest)) > 1).all()
        if alone and sizes[largest[-1]] > max(MAX_EVENT, _reach(others)):
            return largest
    return rows[:0]


def _reach(sizes: np.ndarray) -> float:
    """The largest true peak that a signal with these absolute values may have."""
    peak = float(sizes.max())
    if np.count_nonzero(sizes) < MIN_VALUES:
        return SPARSE_RATIO * max(peak, 1)
    return peak * (LEVEL_RATIO if LEVEL_RATIO * sizes.min() > peak else RESTING_RATIO)
