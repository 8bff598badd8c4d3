"""The spectrogram from which speech is told, and what is read from its frames."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# Frames of 64 ms resolve the harmonics of the lowest voice.
HOP_SECONDS = 0.016
HOPS_PER_FRAME = 4
BIN_HZ = 1 / (HOP_SECONDS * HOPS_PER_FRAME)
# From above the fundamental of mains hum to the top of the telephone band: 94 Hz to 3.6 kHz.
FIRST_BIN, BINS = 6, 224
BINS_PER_BAND = 8
# Power is averaged over neighbouring frames and bins, so that steady noise seldom rises by chance.
SMOOTHED_FRAMES, SMOOTHED_BINS = 5, 3
# Harmonics are sought among the bins with this share of the peak's power (−25 dB).
PEAK_RANGE = 0.003
# Delays in seconds, up to a little over the period of 50 Hz.
LAGS = np.arange(336) / 16_000
# Hum starts at the mains frequency or, from a rectifier, at twice that.
MAINS_HZ = np.array([50, 60, 100, 120])


def hop_samples(rate: float) -> int:
    """The samples from one frame to the next, at `rate` Hz."""
    return max(round(HOP_SECONDS * rate), 2)


def spectrogram(samples: np.ndarray, hop: int) -> np.ndarray:
    """Frames × `BINS` of power, from `FIRST_BIN` on. Bins that the rate does not reach are zero."""
    width = HOPS_PER_FRAME * hop
    frames = sliding_window_view(samples, width)[::hop] * np.hanning(width).astype(np.float32)
    spectra = np.fft.rfft(frames, norm="ortho")[:, FIRST_BIN : FIRST_BIN + BINS]
    power = np.zeros((len(frames), BINS), np.float32)
    power[:, : spectra.shape[1]] = np.abs(spectra) ** 2
    return power


def smooth(power: np.ndarray) -> np.ndarray:
    """Average a spectrogram over neighbouring frames and bins. Its shape stays."""
    padded = np.pad(power, [(SMOOTHED_FRAMES // 2,), (SMOOTHED_BINS // 2,)], "reflect")
    over_frames = np.mean([padded[first : first + len(power)] for first in range(SMOOTHED_FRAMES)], axis=0)
    return np.mean([over_frames[:, first : first + BINS] for first in range(SMOOTHED_BINS)], axis=0)


def spectral_change(power: np.ndarray) -> np.ndarray:
    """How far each frame's bands are from the mean of all in shape: the squared Hellinger distance, from 0 to 1."""
    bands = power.reshape(len(power), -1, BINS_PER_BAND).sum(axis=2)
    shapes = bands / bands.sum(axis=1, keepdims=True)
    mean_shape = bands.sum(axis=0) / bands.sum()
    return np.asarray(1 - np.sqrt(shapes * mean_shape).sum(axis=1))


def near_peak(magnitudes: np.ndarray) -> np.ndarray:
    """Frames × bins, with zero for the bins that lie more than `PEAK_RANGE` under their frame's peak."""
    return magnitudes * (magnitudes > np.sqrt(PEAK_RANGE) * magnitudes.max(axis=1, keepdims=True))


def autocorrelation(magnitudes: np.ndarray, lags: int = len(LAGS)) -> np.ndarray:
    """Frames × the first `lags`, from −1 to 1. Magnitudes stand in for powers, so that no one harmonic rules."""
    totals = magnitudes.sum(axis=1, keepdims=True)
    return magnitudes / np.maximum(totals, np.finfo(np.float32).tiny) @ _cosines()[:, :lags]


@cache
def _cosines() -> np.ndarray:
    """Bins × lags of the inverse Fourier transform, divided by the taper that the Hann window gives it."""
    hertz = (FIRST_BIN + np.arange(BINS)) * BIN_HZ
    taper = np.cos(np.pi * LAGS * BIN_HZ) ** 2
    return (np.cos(2 * np.pi * np.outer(hertz, LAGS)) / taper).astype(np.float32)
