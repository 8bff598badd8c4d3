"""Steps on evenly spaced series that have NaN where something is unseen. Time is the first axis."""

import numpy as np
from scipy.ndimage import gaussian_filter1d


def smoothed(values: np.ndarray, steps: float) -> np.ndarray:
    """Gaussian smoothing along time that skips NaN. `steps` is the standard deviation, in frames."""
    seen = ~np.isnan(values)
    # Where all is seen, one column of weights serves every column.
    weights = np.ones((len(values),) + (1,) * (values.ndim - 1)) if seen.all() else 1.0 * seen
    total = gaussian_filter1d(np.where(seen, values, 0), steps, 0, mode="constant")
    weight = gaussian_filter1d(weights, steps, 0, mode="constant")
    return total / np.where(weight > 0, weight, np.nan)


def mean(values: np.ndarray) -> np.ndarray:
    """The mean of the values that are seen; NaN, without a warning, where none is."""
    count = np.sum(~np.isnan(values), axis=0)
    return np.nansum(values, axis=0) / np.where(count, count, np.nan)


def median(values: np.ndarray) -> float:
    """The median of all values that are seen; NaN, without a warning, where none is."""
    seen = values[~np.isnan(values)]
    return float(np.median(seen)) if len(seen) else np.nan


def otherwise(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`first` where it is seen, and `second` elsewhere."""
    return np.where(np.isnan(first), second, first)
