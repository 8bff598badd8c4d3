"""Bringing a series to another rate, so that it is what a recorder at that rate would have given.

Averaging, filtering and interpolating all quieten a tracker's noise, by which a classifier would know the series that
were resampled. So each new step takes the nearest old one, noise and all.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from cuefuse.signals.timed import GAP_SECONDS, is_gap, step

# Rates within this share of each other are one rate, such as 29.97 and 30 frames a second.
SAME_RATE = 0.02
# At most two steps in three are made up, as from 10 frames a second to 30.
MAX_UPSAMPLING = 3.1
# A study takes the rate of its coarsest recordings, but for this share of them, which may be slips.
MAX_COARSER_SHARE = 0.02
# A step is usual within this share of the median step. That takes in jitter, and not a dropped frame.
JITTER = 0.45
# An even clock shows its tick in at least this share of its steps, as when a tracker loses four frames in five.
MIN_TICK_SHARE = 0.2
# Slow rows are events, such as answers, rather than samples, unless there are this many and this share is usual.
MIN_STEPS, MIN_USUAL_SHARE = 8, 0.8
# A frequency stands out from noise at this many times the median power. White noise does so once in a million.
PEAK = 20
# Peaks too fast for the new rate are removed if they hold this share of a column's power. The harmonics of a square
# wave hold less.
MIN_ALIASED_SHARE = 0.15


def usual_rate(clocks: Sequence[np.ndarray], *, of_events: bool = False) -> float | None:
    """Steps a second of a series, from the times of each of its windows.

    It is None without two steps and, unless `of_events`, for slow rows that come at no regular rate.
    """
    steps = np.concatenate([np.diff(times) for times in clocks])
    steps = steps[steps > 0]
    if not len(steps):
        return None
    median = np.quantile(steps, 0.5, method="lower")
    usual = np.abs(steps - median) <= JITTER * median
    if not of_events and median > GAP_SECONDS and (len(steps) < MIN_STEPS or usual.mean() < MIN_USUAL_SHARE):
        return None
    # The mean undoes the rounding of times, as to 33, 33 and 34 ms.
    return float(1 / (_tick(steps) or steps[usual].mean()))


def _tick(steps: np.ndarray) -> float | None:
    """The seconds between the frames of an even clock, however many a tracker left out. None for any other clock."""
    if not len(steps) or steps.min() <= 0:
        return None
    shortest = steps < (1 + JITTER) * steps.min()
    tick = float(steps[shortest].mean())
    lengths = steps[~is_gap(steps, tick)] / tick
    even = shortest.mean() >= MIN_TICK_SHARE and np.abs(lengths - lengths.round()).max() < JITTER / 2
    return tick if even else None


def common_rate(rates: Sequence[float | None]) -> float | None:
    """The rate to which a study's recordings are brought. None unless most of them have one."""
    known = [rate for rate in rates if rate]
    if 2 * len(known) <= len(rates):
        return None
    return float(np.quantile(known, MAX_COARSER_SHARE, method="higher"))


def differs(rate: float | None, wanted: float | None) -> bool:
    """Whether both rates are known, and are not the same."""
    return bool(rate and wanted and not math.isclose(rate, wanted, rel_tol=SAME_RATE))


def too_coarse(rate: float | None, wanted: float | None) -> str | None:
    """Why a series at `rate` steps a second cannot be brought to `wanted`, if it cannot."""
    if rate and wanted and wanted > MAX_UPSAMPLING * rate:
        return f"its rate of {rate:.3g} steps a second is too coarse for the lane's {wanted:.3g}"
    return None


class Grid(NamedTuple):
    """New time steps at `rate` a second, over `old` times. `nearest` is the place in `old` of each of `times`."""

    old: np.ndarray
    rate: float
    times: np.ndarray
    nearest: np.ndarray

    @classmethod
    def over(cls, old: np.ndarray, rate: float) -> Self:
        """From ascending seconds. A gap stays a gap, and so do the frames that a tracker left out."""
        breaks = np.flatnonzero(is_gap(np.diff(old), step(np.unique(old)))) + 1
        stretches = []
        for stretch in np.split(old, breaks):
            count = math.floor((stretch[-1] - stretch[0]) * rate + SAME_RATE) + 1
            stretches.append(stretch[0] + np.arange(count) / rate)
        times = np.concatenate(stretches)
        nearest = np.interp(times, old, np.arange(len(old))).round().astype(int)
        if tick := _tick(np.diff(old)):
            kept = np.abs(times - old[nearest]) <= (0.5 + SAME_RATE) * max(tick, 1 / rate)
            times, nearest = times[kept], nearest[kept]
        return cls(old, rate, times, nearest)

    def resample(self, frames: np.ndarray) -> np.ndarray:
        """Old time steps × columns as new time steps × columns. NaN stays NaN, and whole numbers stay whole."""
        result = frames[self.nearest]
        smooth = np.flatnonzero((frames % 1 > 0).any(axis=0))
        if len(frames) < 3 or not len(smooth):
            return result
        values = frames[:, smooth].astype(np.float64)
        if len(self.times) < len(self.old):
            values -= _too_fast(values, self.rate / 2 * step(self.old))
        offsets = self.times - self.old[self.nearest]
        moved = values[self.nearest] + _slopes(values, self.old)[self.nearest] * offsets[:, None]
        # Where no old step is near, as between those of a slower series, there is only the line between two.
        far = np.abs(offsets) > 0.5 / self.rate
        if far.any():
            for column in range(len(smooth)):
                moved[far, column] = np.interp(self.times[far], self.old, values[:, column])
        result[:, smooth] = moved
        return result


def _slopes(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Change a second at each step, shrunk by the share of it that is noise. It is zero for white noise."""
    changes = values[2:] - values[:-2]
    bends = values[2:] - 2 * values[1:-1] + values[:-2]
    with np.errstate(invalid="ignore", divide="ignore"):
        # Of white noise, a bend has six times the variance and a change has twice.
        noise = np.nansum(bends**2, axis=0) / 3 / np.nansum(changes**2, axis=0)
        slopes = changes / (times[2:] - times[:-2])[:, None] * np.clip(1 - noise, 0, 1)
    return np.pad(np.nan_to_num(slopes, posinf=0, neginf=0), ((1, 1), (0, 0)), mode="edge")


def _too_fast(values: np.ndarray, limit: float) -> np.ndarray:
    """The strong vibrations in each column above `limit` cycles a step, which would pass for slow movements."""
    seen = ~np.isnan(values)
    means = np.nansum(values, axis=0) / seen.sum(axis=0)
    spectrum = np.fft.rfft(np.where(seen, values - means, 0), axis=0)
    power, fast = np.abs(spectrum) ** 2, np.fft.rfftfreq(len(values)) > limit
    if not fast.any():
        return np.zeros_like(values)
    peaks = fast[:, None] & (power > PEAK * np.median(power[fast], axis=0))
    strong = power.sum(axis=0, where=peaks) > MIN_ALIASED_SHARE * power.sum(axis=0)
    return np.fft.irfft(spectrum * (peaks & strong), len(values), axis=0)
