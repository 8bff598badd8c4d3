"""Mel-frequency cepstral coefficients and their differences."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cuefuse_speech.preprocessing import overlapping

# The paper gives the Hamming window and 13 coefficients. The rest is customary, as in the HTK Book.
COEFFICIENTS = 13
WINDOW_SECONDS = 0.025
HOP_SECONDS = 0.010
BANDS = 26
DELTA_FRAMES = 5
# Codecs and resamplers each treat hum and the last tenth of the band in their own way.
LOWEST_HZ = 60.0
HIGHEST_SHARE_OF_NYQUIST = 0.9
# Added to every band, relative to the recording's mean band: what is quieter is mostly the codec's doing.
FLOOR_DB = -50.0
# A frame this far under the recording's mean is digital silence or padding; a quiet room is louder.
SILENT_DB = -70.0
# Frames transformed at once: few enough to stay in the processor's cache.
BATCH_FRAMES = 256
# Multiplications up to which OpenBLAS keeps a product on one thread. Others, once woken, spin long after it is done.
SMALL_PRODUCT = 2**18

STATIC = tuple(f"mfcc{number}" for number in range(COEFFICIENTS))
COLUMNS = (*STATIC, *(f"{name}_delta" for name in STATIC), *(f"{name}_delta2" for name in STATIC))


def framing(rate: int) -> tuple[int, int]:
    """Return the samples in a window and in a hop, at `rate` Hz."""
    return round(WINDOW_SECONDS * rate), round(HOP_SECONDS * rate)


@cache
def mel_filters(rate: int, size: int) -> np.ndarray:
    """Triangles of height 1, evenly spaced on HTK's mel scale: bins of a `size`-point real FFT × bands."""
    # Even steps of mel = 2595 log10(1 + Hz / 700) are even ratios of 700 + Hz.
    edges = np.geomspace(700 + LOWEST_HZ, 700 + HIGHEST_SHARE_OF_NYQUIST * rate / 2, BANDS + 2) - 700
    bins = np.fft.rfftfreq(size, 1 / rate)
    triangles = [np.interp(bins, edges[band : band + 3], [0, 1, 0]) for band in range(BANDS)]
    return np.column_stack(triangles).astype(np.float32)


def mel_energies(blocks: Iterable[np.ndarray], rate: int) -> np.ndarray:
    """Measure the power in each mel band of each whole window.

    Args:
        blocks: Consecutive samples, enough for at least one window.
        rate: Hz.

    Returns:
        Shape (frames, `BANDS`).
    """
    width, hop = framing(rate)
    size = 1 << (width - 1).bit_length()
    window = np.hamming(width).astype(np.float32)
    filters = mel_filters(rate, size)
    energies = []
    for block in overlapping(blocks, BATCH_FRAMES * hop, width - hop):
        frames = sliding_window_view(block, width)[::hop]
        # NumPy's FFT is twice as fast on frames that are already padded, and with a scaling norm.
        padded = np.zeros((len(frames), size), np.float32)
        np.multiply(frames, window, out=padded[:, :width])
        energies.append(_product(np.abs(np.fft.rfft(padded, norm="ortho")) ** 2, filters))
    return np.concatenate(energies) * size


def sounding(energies: np.ndarray) -> np.ndarray:
    """Mark the frames that are not digital silence, from their `mel_energies`. The shape is (frames,)."""
    power = energies.sum(axis=1)
    return power > power.mean(dtype=np.float64) * 10 ** (SILENT_DB / 10)


def cepstra(energies: np.ndarray) -> np.ndarray:
    """Convert `mel_energies` to MFCCs, of shape (frames, 13): the orthonormal DCT-II of the levels in dB."""
    floor = float(energies.mean(dtype=np.float64)) * 10 ** (FLOOR_DB / 10)
    basis = np.cos(np.pi / BANDS * np.outer(np.arange(BANDS) + 0.5, np.arange(COEFFICIENTS)))
    basis /= np.linalg.norm(basis, axis=0)
    return _product(10 * np.log10(energies + floor), basis.astype(np.float32))


def delta(frames: np.ndarray) -> np.ndarray:
    """Each column's least-squares slope per frame over `DELTA_FRAMES`, with the end frames repeated."""
    reach = DELTA_FRAMES // 2
    padded = np.pad(frames, [(reach, reach), (0, 0)], "edge")
    lags = range(1, reach + 1)
    rises = sum(lag * (padded[reach + lag :][: len(frames)] - padded[reach - lag :][: len(frames)]) for lag in lags)
    return np.divide(rises, 2 * sum(lag**2 for lag in lags))


def with_deltas(static: np.ndarray) -> np.ndarray:
    """Append the first and second differences to frames × 13, which gives frames × 39 in the order of `COLUMNS`."""
    first = delta(static)
    return np.hstack([static, first, delta(first)])


def _product(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    step = max(SMALL_PRODUCT // matrix.size, 1)
    return np.concatenate([rows[first : first + step] @ matrix for first in range(0, len(rows), step)])
