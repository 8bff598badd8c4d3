"""Variational mode decomposition (Dragomiretskiy and Zosso, *Variational Mode Decomposition*).

Without the Lagrange multiplier, which the paper leaves out for noisy signals, every update multiplies the
signal's spectrum by a real, smooth gain. So the centre frequencies can be found on a coarse power spectrum,
whatever the signal's length, and the modes then follow from them in closed form.

No library suits recordings of this length. vmdpy reserves 1 GB for each second of speech at 8 kHz, and the
others go through the whole spectrum at every update.
"""

import math

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from cuefuse.errors import InputError
from cuefuse_speech.decomposing import MAX_COMPONENTS, MIN_SAMPLES, checked_samples

# Of the coarse spectrum. At the default `alpha` a mode is about 90 of them wide.
BANDS = 1024
# The limit in the authors' code.
MAX_UPDATES = 500
# Cycles a sample (a thousandth of a hertz at 8 kHz): centres that move less in an update have settled.
SETTLED = 1e-7


def vmd(samples: ArrayLike, modes: int = 8, alpha: float = 2000.0) -> np.ndarray:
    """Split a signal into narrow-band modes.

    Args:
        samples: One channel, evenly sampled.
        modes: How many.
        alpha: The penalty on bandwidth, as in the authors' code: a lone mode's gain is a half at
            1 / √alpha cycles a sample from its centre.

    Returns:
        Float64, of shape (modes + 1, samples): the fastest first and the residue last. They sum to `samples`.
    """
    signal = checked_samples(samples, modes=modes)
    if modes > MAX_COMPONENTS or not 0 < alpha < np.inf:
        raise InputError(f"VMD takes at most {MAX_COMPONENTS} modes and a positive alpha, not {modes} and {alpha}.")
    if len(signal) < MIN_SAMPLES or not np.ptp(signal):
        return signal[None]
    peak = np.abs(signal).max()
    # The cosine transform is the spectrum of the signal with its ends mirrored.
    spectrum = scipy.fft.dct(signal / peak)
    frequencies = np.arange(len(signal)) / (2 * len(signal))
    centres = _centres(*_coarse(frequencies, spectrum**2), modes, alpha)
    # Where the updates stand still, each mode is the residue over alpha × its squared distance from the centre.
    rows = np.empty((modes + 1, len(signal)))
    for row, centre in zip(rows, centres, strict=False):
        row[:] = 1 / (alpha * (frequencies - centre) ** 2 + np.finfo(float).eps)
    rows[:-1] *= spectrum / (1 + rows[:-1].sum(axis=0))
    rows[:-1] = scipy.fft.idct(rows[:-1], overwrite_x=True)
    rows[:-1] *= peak
    rows[-1] = signal - rows[:-1].sum(axis=0)
    return rows


def _coarse(frequencies: np.ndarray, power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre of gravity and the power of each of at most `BANDS` bands that has any."""
    firsts = np.arange(0, len(power), math.ceil(len(power) / BANDS))
    moments, totals = np.add.reduceat(frequencies * power, firsts), np.add.reduceat(power, firsts)
    return moments[totals > 0] / totals[totals > 0], totals[totals > 0]


def _centres(frequencies: np.ndarray, power: np.ndarray, modes: int, alpha: float) -> np.ndarray:
    """Centre frequencies in cycles a sample, highest first, by the paper's updates from an even spread."""
    centres = np.arange(modes) / (2 * modes)
    gains, left = np.zeros((modes, len(power))), np.ones(len(power))
    for _ in range(MAX_UPDATES):
        # A mode is the Wiener filter, about its centre, of what the others leave.
        for gain, wiener in zip(gains, 1 / (1 + alpha * (frequencies - centres[:, None]) ** 2), strict=True):
            left += gain
            np.multiply(left, wiener, out=gain)
            left -= gain
        energy = gains**2 * power
        totals = energy.sum(axis=1)
        before = centres
        centres = np.divide(energy @ frequencies, totals, out=before.copy(), where=totals > 0)
        if np.abs(centres - before).max() < SETTLED:
            break
    return np.sort(centres)[::-1]
