"""Which columns of a series stand still, and which count up or down as a clock does.

These are facts about one recording. `numbering` draws the conclusions, once for the whole study.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from cuefuse.features import Features

# The share of a ramp's steps that are regular. The rest are dropped samples, and a counter's return to zero.
MIN_REGULAR = 0.7
# Deviations of the steps, as a share of their mean: that of a clock which is merely rounded, and the most that one
# has whose errors add up. The speed of a walk varies more.
MAX_ROUNDING, MAX_DRIFT = 0.015, 0.1
# A clock that is read late once is on time again after, so neighbouring steps correlate at -0.5. Those of a
# running sum correlate at zero or more, and this is half way.
MAX_CORRELATION = -0.25
# Steps that correlate more than this are those of a smooth curve.
MIN_SMOOTH = 0.5
# The shares of a ramp's steps that may be glitches, and that may go the other way.
MAX_STRAY, MAX_WRAPS = 0.02, 0.05
# With fewer steps, a correlation that low is common by chance.
MIN_JITTERED_STEPS = 20


class Regularity(IntEnum):
    """How like a clock's the steps of a column are."""

    NONE = 0
    ONE_WAY = 1
    DRIFTING = 2
    JITTERED = 3
    EXACT = 4


class Ramp(NamedTuple):
    """A column that goes one way, by `pace` a row and by `rate` a second. The rate is 0 where there are no times."""

    regularity: int
    steps: int
    first: float
    pace: float
    rate: float
    whole: bool


def ramps(features: Sequence[Features]) -> dict[str, Any]:
    """Describe the columns of one recording's series.

    Args:
        features: Its windows, in order.

    Returns:
        Nothing where there is no series. Otherwise `levels`, shape (columns,), with the value of each constant column,
        infinity for one that varies and NaN for an empty one; and `ramps`, a `Ramp` as a list by column name.
    """
    series = [window.frames for window in features if window.frames is not None]
    if not series or not sum(map(len, series)):
        return {}
    frames = series[0] if len(series) == 1 else np.concatenate(series)
    clocks = [window.times for window in features if window.times is not None]
    times = np.concatenate(clocks) if len(clocks) == len(series) else None
    low, high = np.fmin.reduce(frames), np.fmax.reduce(frames)
    rises = (frames[1:] > frames[:-1]).sum(axis=0)
    falls = (frames[1:] < frames[:-1]).sum(axis=0)
    one_way = (low < high) & (np.maximum(rises, falls) >= MIN_REGULAR * (rises + falls))
    found = {features[0].columns[place]: list(_ramp(frames[:, place], times)) for place in np.flatnonzero(one_way)}
    return {"levels": np.where(low < high, np.inf, low), "ramps": found}


def _ramp(column: np.ndarray, times: np.ndarray | None) -> Ramp:
    rows = np.flatnonzero(~np.isnan(column))
    values = column[rows].astype(np.float64)
    changes = np.diff(values)
    resolution = 2 * float(np.spacing(np.abs(column[rows]).max()))
    seconds = None if times is None else np.diff(times[rows])
    if np.median(changes) == 0:
        regularity, pace = _stairs(changes, rows)
    else:
        regularity, pace = _regularity(changes / np.diff(rows), resolution)
    rate = 0.0
    # A clock that mostly stands still, as whole seconds do, tells nothing of single steps.
    if seconds is not None and 2 * np.count_nonzero(seconds > 0) > len(seconds):
        ticking = seconds > 0
        rate = pace / _regularity((seconds / np.diff(rows))[ticking], 0)[1]
        # Rows may come at uneven times, which a second clock follows.
        by_time = _regularity(changes[ticking] / seconds[ticking], resolution / np.median(seconds[ticking]))
        if by_time[0] > regularity:
            regularity, rate = by_time
    return Ramp(int(regularity), len(changes), float(values[0]), float(pace), float(rate), not (values % 1).any())


def _regularity(steps: np.ndarray, resolution: float) -> tuple[Regularity, float]:
    """How regular some steps are, and their usual size. `resolution` is the error of their floating point."""
    usual = float(np.quantile(steps, 0.5, method="lower"))
    if not usual:
        return Regularity.NONE, 0.0
    multiples = steps / usual
    tolerance = min(1e-6 + resolution / abs(usual), 0.1)
    errors = np.abs(multiples - 1)
    # A counter skips whole steps and wraps round, but it never stalls.
    skips = (multiples > 0.5) & (np.abs(multiples - np.round(multiples)) <= tolerance * multiples)
    if np.mean(errors <= tolerance) >= MIN_REGULAR and np.mean(~skips & (multiples >= -1)) <= MAX_STRAY:
        return Regularity.EXACT, usual
    regular = errors <= np.clip(6 * np.median(errors), 0.5, 1)
    pace = float(steps[regular].mean())
    if regular.mean() >= MIN_REGULAR and np.mean(steps == 0) <= MAX_STRAY:
        deviations = np.where(regular, steps / pace - 1, 0)
        jitter = np.sqrt(np.mean(deviations[regular] ** 2))
        correlation = deviations[1:] @ deviations[:-1] / (deviations @ deviations or 1)
        rounded = jitter <= MAX_ROUNDING and correlation < MIN_SMOOTH
        if len(steps) >= MIN_JITTERED_STEPS and (rounded or correlation < MAX_CORRELATION):
            return Regularity.JITTERED, pace
        if jitter <= MAX_DRIFT and correlation < MIN_SMOOTH:
            return Regularity.DRIFTING, pace
    return Regularity.ONE_WAY if np.mean(multiples < 0) <= MAX_WRAPS else Regularity.NONE, pace


def _stairs(changes: np.ndarray, rows: np.ndarray) -> tuple[Regularity, float]:
    """As `_regularity`, for a column that mostly stands still, such as whole seconds at 30 frames a second."""
    moves = np.flatnonzero(changes)
    treads = np.diff(rows[moves])
    risers = changes[moves]
    if len(treads) > 1 and np.ptp(treads) <= 1 and np.allclose(risers, risers[0]):
        return Regularity.DRIFTING, risers[0] / treads.mean()
    return Regularity.ONE_WAY if (risers * risers[0] > 0).all() else Regularity.NONE, 0.0
