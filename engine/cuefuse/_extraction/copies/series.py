"""Copies of a series: they differ by no more than rounding, or by far less than the series' own noise.

A sketch holds `values`, samples × columns with each column standardised. In the same units, each column has its
`noise`, the part that its past does not predict, and the `step` that it was rounded to. Trimming changes which samples
those are, so a sketch also holds that of one `stretch`, which is found by its content and not by its place.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cuefuse._extraction.copies import rows
from cuefuse._extraction.copies.neighbours import (
    CROWD_SHARE,
    MIN_CROWD,
    Sketch,
    measured,
    nearest_pairs,
    peers,
    standardised,
)

# What is kept of a series: 1.8 kB, with one more column for the sum of all.
MAX_SAMPLES, MAX_COLUMNS = 64, 6
# In a shorter series noise cannot be told from shape, so it is compared as one row.
MIN_SAMPLES = 20
# The consecutive samples by which a trimmed copy is known: a few more than the least, for 0.7 kB.
STRETCH_SAMPLES = 24
# So many finely measured columns come from tracking a person. A stimulus has a few.
MIN_OWN_COLUMNS = 8
# A column with fewer different values may be ratings from 0 to 10, which two people can share.
MIN_LEVELS = 12
# Linear prediction from this many samples continues any sum of four sinusoids, or of ramps and decays.
LAGS = 8
# Less noise than this share of a column's deviation is the arithmetic's.
MIN_NOISE = 1e-4
# Two takes with noise of their own differ by 1.4 times that noise. Copies differ by less than this share of it.
NOISE_SHARE = 0.1
# Steps by which a value may miss its grid, having been held in float32 or converted to other units.
MAX_GRID_ERROR = 0.05
# Rounding leaves errors whose deviation is 0.29 steps. This is a quarter more.
STEP_SHARE = 0.36
# The share of a column's deviation that a format of few digits or bits may lose, on no grid.
FORMAT_ERROR = 0.05
# No column of a copy is further than this from its original, which is a correlation of 0.75.
MAX_DISTANCE = 0.7


def sampled(length: int) -> slice:
    """Which of a series' steps to sketch. They are mostly the same ones if a few are lost at the end."""
    if length <= MIN_SAMPLES:
        return slice(None)
    # Some formats begin with a calibration frame.
    stride = math.ceil((length - 1) / MAX_SAMPLES)
    count = (length - 1) // stride // 4 * 4
    return slice(1, 1 + count * stride, stride)


def sketch(samples: np.ndarray, step: np.ndarray | None = None) -> Sketch | None:
    """Sketch a series.

    Args:
        samples: Shape (time steps, columns), NaN where unmeasured.
        step: Shape (columns,): what each was rounded to, where it is derived and its own values do not show that.

    Returns:
        None for a series with nothing that two people could not share.
    """
    whole = _sketch_samples(samples[sampled(len(samples))], step)
    if whole is None or len(samples) < STRETCH_SAMPLES:
        return whole
    return whole | {"stretch": _sketch_stretch(samples, step)}


def _sketch_stretch(samples: np.ndarray, step: np.ndarray | None) -> Sketch | None:
    """Sketch the samples that follow the peak of the first finely measured column, with the series' `length`."""
    sample = measured(samples[sampled(len(samples))])
    varying = _varying(sample)
    fine = np.flatnonzero(varying & (_levels(sample) >= MIN_LEVELS))
    if not len(fine):
        return None
    start = min(int(np.nanargmax(samples[:, fine[0]])), len(samples) - STRETCH_SAMPLES)
    stretch = measured(samples[start : start + STRETCH_SAMPLES])
    # A column that rests here, such as a button, may be all that tells apart two people with one stimulus.
    if len(fine) < MIN_OWN_COLUMNS and (_levels(stretch)[varying] < 2).any():
        return None
    found = _sketch_samples(stretch[:, varying], None if step is None else step[varying])
    return found and found | {"kind": "stretch", "length": len(samples)}


def _sketch_samples(samples: np.ndarray, step: np.ndarray | None) -> Sketch | None:
    samples = measured(samples)
    if len(samples) < MIN_SAMPLES:
        return rows.sketch(samples[:, _varying(samples)].ravel() if len(samples) > 2 else samples.ravel())
    varying = np.flatnonzero(_varying(samples))
    if not len(varying):
        return None
    values, deviations = standardised(samples[:, varying])
    kept = np.linspace(0, len(varying) - 1, min(len(varying), MAX_COLUMNS)).astype(int)
    noise = np.where(_levels(values[:, kept]) >= MIN_LEVELS, noise_of(values[:, kept]), 0)
    steps = (rounding(samples[:, varying]) if step is None else step[varying]) / deviations
    # The sum shows a difference in the columns that are not kept.
    total, deviation = standardised(values.sum(axis=1, keepdims=True))
    steps = np.append(steps[kept], np.linalg.norm(steps) / deviation)
    return from_parts(np.hstack([values[:, kept], total]), np.append(noise, 0), steps)


def from_parts(values: np.ndarray, noise: np.ndarray, step: np.ndarray, slack: float = 0.0) -> Sketch:
    """Put a series' sketch together.

    Args:
        values: Shape (samples, columns), standardised. The other arguments are in these units.
        noise: Shape (columns,), as `noise_of` gives it.
        step: Shape (columns,): what each was rounded to, or 0.
        slack: The distance by which encoding again may move any column.
    """
    return {
        "kind": "series",
        "values": values.astype(np.float32),
        "noise": noise.tolist(),
        "step": step.tolist(),
        "slack": slack,
    }


def rounding(values: np.ndarray) -> np.ndarray:
    """Find what each column was rounded to.

    Args:
        values: Shape (samples, columns).

    Returns:
        Shape (columns,): the step of the grid on which the values lie, or 0 where they lie on none.
    """
    gaps = np.diff(np.sort(values, axis=0), axis=0)
    least = gaps.min(axis=0, where=gaps > 0, initial=np.inf)
    multiples = gaps / least
    off_grid = (np.abs(multiples - np.rint(multiples)) > MAX_GRID_ERROR).any(axis=0)
    return np.where(off_grid | np.isinf(least), 0, least)


def _levels(values: np.ndarray) -> np.ndarray:
    """How many different values each column has."""
    return np.asarray((np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0) + 1)


def _varying(frames: np.ndarray) -> np.ndarray:
    """Which columns rise and fall, unlike clocks and running numbers. Failing any, those that are not constant."""
    rises = (frames > np.fmin.accumulate(frames, axis=0)).any(axis=0)
    falls = (frames < np.fmax.accumulate(frames, axis=0)).any(axis=0)
    return np.asarray(rises & falls if (rises & falls).any() else rises | falls)


def noise_of(values: np.ndarray) -> np.ndarray:
    """Estimate each column's noise as the usual error of the best of three forecasts: level, slope and linear.

    Args:
        values: Shape (samples, columns), without NaN.

    Returns:
        Shape (columns,), in the units of `values`.
    """
    windows = sliding_window_view(values.T, min(LAGS, len(values) // 4) + 1, axis=1)
    windows = windows - windows.mean(axis=1, keepdims=True)
    past, present = windows[..., :-1], windows[..., -1:]
    products = past.mT @ past + 1e-10 * np.eye(past.shape[2])
    unpredicted = (present - past @ np.linalg.solve(products, past.mT @ present))[..., 0]
    # Differences magnify white noise by these factors.
    level = np.diff(windows[..., -2:])[..., 0] / math.sqrt(2)
    slope = np.diff(windows[..., -3:], 2)[..., 0] / math.sqrt(6)
    errors = np.sort(np.abs([unpredicted, level, slope]))
    # The median passes over jumps, which many recordings may have at the same moments.
    return errors[..., errors.shape[2] // 2].min(axis=0)


def copies(sketches: Sequence[Sketch], subjects: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield the pairs of positions that hold one series under two subjects."""
    values = np.array([each["values"] for each in sketches])
    others = peers(values)
    for first, second in nearest_pairs(values.reshape(len(values), -1), subjects):
        if _are_copies(sketches[first], sketches[second], others):
            yield first, second


def trimmed_copies(stretches: Sequence[Sketch], subjects: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield the pairs of positions that share a stretch. Series of one length are judged as wholes instead."""
    for first, second in copies(stretches, subjects):
        if stretches[first]["length"] != stretches[second]["length"]:
            yield first, second


def _are_copies(first: Sketch, second: Sketch, others: np.ndarray) -> bool:
    distances = _distances(first["values"], second["values"])
    if distances.max() > MAX_DISTANCE:
        return False
    noise = np.maximum(first["noise"], second["noise"])
    finer, coarser = np.sort([first["step"], second["step"]], axis=0)
    slack = min(first["slack"], second["slack"])
    # Every column must be near, as two people in one room may share all but one.
    if (distances > 2 * (NOISE_SHARE * noise + STEP_SHARE * coarser + slack) + FORMAT_ERROR).any():
        return False
    # Series that were rounded alike get no allowance for it here, as copies of that kind would be equal.
    step = np.where(coarser > 2 * finer, coarser, 0)
    allowed = np.maximum(NOISE_SHARE * noise + STEP_SHARE * step, slack)
    telling = noise > np.maximum(MIN_NOISE, STEP_SHARE * finer)
    agreeing = telling & (distances <= allowed)
    if 2 * agreeing.sum() <= telling.sum():
        return False
    # A stimulus that everybody was given agrees too, but no better than it does with the others.
    crowd = _distances(first["values"], others)
    crowd = crowd[crowd.max(axis=1) > MIN_NOISE]
    if len(crowd) < MIN_CROWD:
        return True
    usual = np.sort(crowd, axis=0)[MIN_CROWD - 1]
    return bool((agreeing & (distances + MIN_NOISE < CROWD_SHARE * usual)).any())


def _distances(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each column, the root mean square of the difference."""
    return np.sqrt(np.square(others - values).mean(axis=-2))
