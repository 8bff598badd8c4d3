"""How an utterance is spoken: its level, its pitch and its brightness.

Somebody who raises their voice speaks both higher and brighter, which moves their embedding as far as another
speaker would. Between two people, a higher voice is not as a rule a brighter one.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from cuefuse_voice.mel import RATE
from cuefuse_voice.speaker_encoder import mel_spectra

# Brightness sets the speaker encoder's mel bands from 0.5 to 3.6 kHz against those below.
LOW_BANDS, HIGH_BANDS = slice(0, 6), slice(6, 30)
# Pitch is by Boersma, "Accurate short-term analysis of the fundamental frequency and the harmonics-to-noise ratio of
# a sampled sound". The range in Hz is from a low murmur to a shout, and a frame holds 2.5 of the longest periods.
MIN_PITCH, MAX_PITCH = 64, 570
FRAME_SIZE, FRAME_STEP, TRANSFORM_SIZE = 640, 320, 1024
# A voiced frame has this autocorrelation, and this share of the mean power. The cost favours the higher octave.
MIN_CORRELATION, MIN_POWER, OCTAVE_COST = 0.6, 0.1, 0.05
MIN_VOICED_FRAMES = 3
TINY = float(np.finfo(np.float32).tiny)


def delivery(samples: NDArray[np.float32]) -> tuple[float, float, float]:
    """Measure an utterance at `RATE`.

    Returns:
        The level in dB of full scale, the pitch in octaves above 1 Hz (NaN if unvoiced), and the brightness in dB.
    """
    return 10 * np.log10(samples.var(dtype=float) + TINY), _pitch(samples), _brightness(samples)


def _brightness(samples: NDArray[np.float32]) -> float:
    """The median over the louder half of the spectra, which are mostly vowels."""
    spectra = mel_spectra(samples)
    power = spectra.sum(axis=1)
    decibels = [10 * np.log10(spectra[:, bands].sum(axis=1) + TINY) for bands in (HIGH_BANDS, LOW_BANDS)]
    return float(np.median((decibels[0] - decibels[1])[power >= np.median(power)]))


def _pitch(samples: NDArray[np.float32]) -> float:
    """The median over the voiced frames."""
    if len(samples) < FRAME_SIZE:
        return np.nan
    frames = sliding_window_view(samples, FRAME_SIZE)[::FRAME_STEP]
    taper = np.hanning(FRAME_SIZE)
    products = _autocorrelation((frames - frames.mean(axis=1, keepdims=True)) * taper) / _autocorrelation(taper)
    lags = np.arange(RATE // MAX_PITCH, RATE // MIN_PITCH)
    power = products[:, 0]
    correlations = products[:, lags] / (power[:, None] + TINY)
    voiced = (correlations.max(axis=1) > MIN_CORRELATION) & (power > MIN_POWER * power.mean())
    if voiced.sum() < MIN_VOICED_FRAMES:
        return np.nan
    periods = lags[(correlations[voiced] - OCTAVE_COST * np.log2(lags)).argmax(axis=1)]
    return float(np.median(np.log2(RATE / periods)))


def _autocorrelation(frames: NDArray[np.float64]) -> NDArray[np.float64]:
    """Along the last axis, for lags up to the longest period."""
    return np.fft.irfft(np.abs(np.fft.rfft(frames, TRANSFORM_SIZE)) ** 2)[..., : RATE // MIN_PITCH]
