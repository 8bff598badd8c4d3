"""What EMD, LMD and VMD share: the samples that they accept, and when nothing is left to decompose."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from cuefuse.errors import InputError

# Fewer extrema than this make a trend, not an oscillation.
MIN_EXTREMA = 3
MIN_SAMPLES = MIN_EXTREMA + 2
# A residue with this share of the signal's range is not decomposed further: PyEMD's limit at a range of 1.
NEGLIGIBLE_RANGE = 1e-3
# Each component has about half the extrema of the one before, so no signal that fits in memory has this many.
MAX_COMPONENTS = 64


def checked_samples(samples: ArrayLike, **counts: int) -> np.ndarray:
    """Check the arguments of a decomposition, and raise `InputError` for a bad one.

    Args:
        samples: Must be one channel of finite numbers.
        counts: Options by name, each of which must be at least 1.

    Returns:
        A float64 copy of the samples.
    """
    signal = np.array(samples, dtype=np.float64)
    if signal.ndim != 1:
        raise InputError(f"A decomposition takes one channel of samples, not an array of shape {signal.shape}.")
    if not np.isfinite(signal).all():
        raise InputError("The samples contain NaN or infinity. Remove or fill those values first.")
    for name, count in counts.items():
        if count < 1:
            raise InputError(f"{name} must be at least 1, not {count}.")
    return signal


def extract_components(
    residue: np.ndarray, max_components: int, make_component: Callable[[np.ndarray], bool]
) -> np.ndarray:
    """Take one component after another from a signal, each from what the earlier ones left.

    Args:
        residue: The signal, of shape (samples,). It is overwritten.
        max_components: The most that are taken.
        make_component: Turns a copy of the residue into the next component in place, or returns False for a trend.

    Returns:
        Shape (components + 1, samples), with the residue last.
    """
    if len(residue) < MIN_SAMPLES:
        return residue[None]
    negligible = NEGLIGIBLE_RANGE * np.ptp(residue)
    # Rows that are never written take no memory.
    rows = np.empty((min(max_components, MAX_COMPONENTS) + 1, len(residue)))
    count = 0
    while count < len(rows) - 1 and np.ptp(residue) > negligible:
        rows[count] = residue
        if not make_component(rows[count]):
            break
        residue -= rows[count]
        count += 1
    rows[count] = residue
    return rows[: count + 1]
