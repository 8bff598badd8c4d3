"""Local mean decomposition (Smith, *The local mean decomposition and its application to EEG perception data*).

PyLMD and PySDKit loop over samples in Python, which is too slow for recordings of speech.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from cuefuse.compiling import compiled
from cuefuse_speech.decomposing import MIN_EXTREMA, checked_samples, extract_components

# An envelope this close to 1 on average is flat: PyLMD's limit.
FLAT = 0.01
# Share of the largest local magnitude under which an envelope would be the rounding of the running sums.
MIN_MAGNITUDE = 1e-9


def lmd(samples: ArrayLike, sifts: int = 10, max_pfs: int = 8) -> np.ndarray:
    """Split a signal into product functions.

    Args:
        samples: One channel, evenly sampled.
        sifts: The most times that each is demodulated; fewer where its envelope is flat sooner.
        max_pfs: The most product functions; whatever is slower stays in the residue.

    Returns:
        Float64, of shape (functions + 1, samples): the fastest first and the residue last. They sum to `samples`.
    """
    signal = checked_samples(samples, sifts=sifts, max_pfs=max_pfs)
    return extract_components(signal, max_pfs, lambda row: _demodulate(row, sifts))


def _demodulate(signal: np.ndarray, sifts: int) -> bool:
    """Makes `signal` a product function in place, or returns False on finding it a trend.

    That is a frequency-modulated signal times the envelopes that were divided out of it.
    """
    peak = np.abs(signal).max()
    modulated, envelope = signal / peak, np.ones(len(signal))
    for sift in range(sifts):
        extrema = _extrema(modulated)
        if len(extrema) < MIN_EXTREMA + 2:
            if not sift:
                return False
            break
        mean, magnitude = _smoothed_steps(extrema, modulated[extrema])
        if sift and np.abs(magnitude - 1).mean() <= FLAT:
            break
        modulated -= mean
        modulated /= magnitude
        envelope *= magnitude
    signal[:] = modulated * envelope * peak
    return True


@compiled
def _extrema(x: np.ndarray) -> np.ndarray:
    """Where `x` turns, between its first and last index. A plateau turns at its middle."""
    found, count = np.zeros(len(x), np.int64), 1
    moved, heading = 0, 0
    for i in range(1, len(x)):
        if x[i] != x[i - 1]:
            way = 1 if x[i] > x[i - 1] else -1
            found[count] = (moved + i - 1) // 2
            count += way == -heading
            moved, heading = i, way
    found[count] = len(x) - 1
    return found[: count + 1]


def _smoothed_steps(extrema: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The local mean function and the envelope estimate, at every sample."""
    # The paper's moving average is a third as long as the longest step, and is repeated until no step is level.
    longest = int(np.diff(extrema).max())
    reach = max(longest // 6, 1)
    passes = max(math.ceil((longest - 2) / (2 * reach)), 1)
    means = (values[1:] + values[:-1]) / 2
    magnitudes = np.abs(np.diff(values)) / 2
    mean, magnitude = _smooth(extrema, means, magnitudes, reach, passes)
    return mean, np.maximum(magnitude, MIN_MAGNITUDE * magnitudes.max(), out=magnitude)


@compiled
def _smooth(
    extrema: np.ndarray, means: np.ndarray, magnitudes: np.ndarray, reach: int, passes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Both step functions under triangular moving averages of `reach` samples each way.

    A triangle is two running sums in a row, so the time does not depend on `reach`.
    """
    size, lead = extrema[-1] + 1, 2 * (reach + 1)
    # Zeros lie before and after the samples.
    rows, spare = np.zeros((lead + size + reach, 2)), np.zeros((lead + size + reach, 2))
    for j in range(len(means)):
        for i in range(lead + extrema[j], lead + extrema[j + 1] + 1):
            rows[i, 0], rows[i, 1] = means[j], magnitudes[j]
        if j:
            rows[lead + extrema[j], 0] = (means[j - 1] + means[j]) / 2
            rows[lead + extrema[j], 1] = (magnitudes[j - 1] + magnitudes[j]) / 2
    # Near the ends, part of the triangle is missing.
    scales = np.full(size, (reach + 1.0) ** 2)
    for i in range(reach):
        missing = (reach - i) * (reach - i + 1) / 2
        scales[i] -= missing
        scales[size - 1 - i] -= missing
    scales = 1 / scales
    for _ in range(passes):
        a = b = 0.0
        for i in range(size + reach):
            a += rows[lead + i, 0] - rows[reach + 1 + i, 0]
            b += rows[lead + i, 1] - rows[reach + 1 + i, 1]
            spare[lead + i, 0], spare[lead + i, 1] = a, b
        a = b = 0.0
        for i in range(size + reach):
            a += spare[lead + i, 0] - spare[reach + 1 + i, 0]
            b += spare[lead + i, 1] - spare[reach + 1 + i, 1]
            if i >= reach:
                rows[lead + i - reach, 0], rows[lead + i - reach, 1] = a * scales[i - reach], b * scales[i - reach]
    return rows[lead : lead + size, 0].copy(), rows[lead : lead + size, 1].copy()
