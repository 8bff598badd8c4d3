"""Sounds that come and go as syllables do, but too regularly for a voice: hum, buzzers, sirens and switched hiss.

Each is recognised by what it is, so whatever is in doubt stays a voice. That includes a synthetic one on a fixed
pitch, as long as its loudness moves smoothly.
"""

from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cuefuse.signals import _spectra
from cuefuse.signals._spectra import HOP_SECONDS, LAGS, MAINS_HZ

# A frame is examined if it has this share of the loudest one's power (−13 dB).
MIN_POWER = 0.05
# The fewest such frames. Within a longer time, 0.4 s, one syllable can be as even as a siren or as two noises.
MIN_FRAMES, SYLLABLE_FRAMES = 5, 25
# What holds for the first share of them holds for the sound, as the others may span a switch.
# Clipped speech is level for up to 86% of its time, so a siren must be for the second share.
MOST, NEARLY_ALL = 0.75, 0.95
# The background is the level that each bin all but never falls under.
BACKGROUND_PERCENTILE = 5
# The cosine between a frame's spectrum and its part above the background, where the whole sound swells as one.
MIN_LIKENESS = 0.95
# A frame has a pitch where it correlates this well with itself a period later. Bands of noise stay under it.
MIN_PERIODICITY = 0.6
# The period is the first peak with this share of the highest, since every multiple of it is a peak too.
FIRST_PEAK_SHARE = 0.7
# Mains drifts by less than this share of its pitch, and the faintest vibrato moves further.
MAX_DRIFT = 0.004
# A sound's colour is unchanging within this `spectral_change`. From one vowel to another it is several times more.
MAX_CHANGE = 0.02
# The frames of one noise differ by about 0.03 at random.
MAX_NOISE_CHANGE = 0.08
# Two noises differ in colour if the spectrum of both together is this far from either.
MIN_CONTRAST = 0.1
# Hz. Nobody speaks under the first, or at an even loudness over the second.
MIN_VOICE_HZ, MAX_VOICE_HZ = 70.0, 350.0
# The ratio of pitches that a voice does not cover at an even loudness: more than an octave.
MAX_GLIDE = 2.1
# Peak amplitudes a second. Syllables at 3 Hz that swell by 30% are this steep, and hum that does so at 2 Hz is not.
MIN_SYLLABLE_SLOPE = 3.6
# A switch covers this share of the amplitude's range within 24 ms. A fade of 30 ms covers 0.7.
MIN_SWITCH_STEP = 0.8
# Amplitudes are level within this share of their median, or for noise within the second.
MAX_RIPPLE, MAX_NOISE_RIPPLE = 0.08, 0.3


def machine_kind(samples: np.ndarray, rate: float) -> Literal["hum", "tone", "hiss"] | None:
    """Say which kind of machine made a sound.

    Args:
        samples: Shape (samples,): from a tenth of a second to a few seconds, at any gain.
        rate: Hz.

    Returns:
        None if it may be a voice.
    """
    hop = _spectra.hop_samples(rate)
    power = _spectra.spectrogram(samples, hop)
    loud = _loud(power.sum(axis=1))
    if loud.sum() < MIN_FRAMES:
        return None
    lasting = loud.sum() >= SYLLABLE_FRAMES
    # The bins are a little off their nominal width where a hop is no whole number of samples.
    pitches = _pitches(np.sqrt(power[loud])) * HOP_SECONDS * rate / hop
    if _mostly(np.isnan(pitches)):
        return "hiss" if lasting and _is_two_noises(power[loud]) else None
    foreground = _moving_as_one(power)
    if foreground is None:
        return None
    amplitudes = _amplitudes(samples, hop)
    pitch = np.nanmedian(pitches)
    # Some frames give a multiple of the period.
    multiples = np.maximum(np.rint(pitch / pitches), 1)
    steady = _mostly(np.abs(multiples * pitches / pitch - 1) < MAX_DRIFT)
    if not (steady and _mostly(_spectra.spectral_change(foreground) < MAX_CHANGE)):
        return "tone" if lasting and _is_siren(pitches, amplitudes) else None
    switched = _is_switched(amplitudes)
    mains = np.abs(pitch / MAINS_HZ - 1).min() < MAX_DRIFT
    if mains and (switched or pitch < MIN_VOICE_HZ or _swells_slowly(amplitudes)):
        return "hum"
    return "tone" if switched else None


def _loud(power: np.ndarray) -> np.ndarray:
    return np.asarray(power > MIN_POWER * power.max())


def _mostly(true: np.ndarray, share: float = MOST) -> bool:
    return bool(true.mean() >= share)


def _is_level(amplitudes: np.ndarray, ripple: float, share: float = MOST) -> bool:
    return _mostly(np.abs(amplitudes / np.median(amplitudes) - 1) < ripple, share)


def _moving_as_one(power: np.ndarray) -> np.ndarray | None:
    """The power that rises over the background, in the frames where it does. None if that is another sound.

    Under speech, even the loudest hum or tone is not what comes and goes.
    """
    magnitudes = np.sqrt(power)
    foreground = np.maximum(magnitudes - np.percentile(magnitudes, BACKGROUND_PERCENTILE, axis=0), 0)
    moving = _loud(np.square(foreground).sum(axis=1))
    foreground, magnitudes = foreground[moving], magnitudes[moving]
    cosines = (
        np.vecdot(foreground, magnitudes) / np.linalg.norm(foreground, axis=1) / np.linalg.norm(magnitudes, axis=1)
    )
    return np.square(foreground) if moving.any() and _mostly(cosines > MIN_LIKENESS) else None


def _pitches(magnitudes: np.ndarray) -> np.ndarray:
    """The Hz of each frame, or NaN where it has no pitch."""
    correlations = _spectra.autocorrelation(_spectra.near_peak(magnitudes))
    before, middle, after = correlations[:, :-2], correlations[:, 1:-1], correlations[:, 2:]
    peaks = np.where((before < middle) & (middle >= after), middle, 0)
    highest = np.minimum(peaks.max(axis=1), 1)
    frames = np.flatnonzero(highest > MIN_PERIODICITY)
    first = np.argmax(peaks[frames] >= FIRST_PEAK_SHARE * highest[frames, None], axis=1)
    # The top of a parabola through the peak and its neighbours.
    rise, fall = (middle - before)[frames, first], (middle - after)[frames, first]
    pitches = np.full(len(magnitudes), np.nan)
    pitches[frames] = 1 / (LAGS[first + 1] + LAGS[1] * (rise - fall) / (rise + fall) / 2)
    return pitches


def _amplitudes(samples: np.ndarray, hop: int) -> np.ndarray:
    """The root mean square every half hop, in windows of two hops: short enough to show how sharp an onset is."""
    windows = sliding_window_view(np.square(samples), 2 * hop)[:: hop // 2]
    return np.asarray(np.sqrt(windows @ np.hanning(2 * hop).astype(np.float32) / hop))


def _is_switched(amplitudes: np.ndarray) -> bool:
    """Whether a sound jumps to one level, and stays there for as long as it is on."""
    jumps = np.abs(amplitudes[3:] - amplitudes[:-3]).max() > MIN_SWITCH_STEP * np.ptp(amplitudes)
    on = amplitudes >= amplitudes.min() + np.ptp(amplitudes) / 2
    return bool(jumps) and _is_level(amplitudes[on], MAX_RIPPLE)


def _swells_slowly(amplitudes: np.ndarray) -> bool:
    """Whether the loudness, even where it moves fastest, is slower than that of syllables."""
    slopes = np.abs(amplitudes[4:] - amplitudes[:-4]) / (2 * HOP_SECONDS)
    return bool(np.percentile(slopes, 95) < MIN_SYLLABLE_SLOPE * amplitudes.max())


def _is_siren(pitches: np.ndarray, amplitudes: np.ndarray) -> bool:
    """Whether the loudness is even, while the pitch goes higher or further than a speaking voice's."""
    lowest, highest = np.nanpercentile(pitches, [5, 95])
    sweeps = highest > MAX_VOICE_HZ or highest > MAX_GLIDE * lowest
    return bool(sweeps) and _is_level(amplitudes[_loud(np.square(amplitudes))], MAX_RIPPLE, NEARLY_ALL)


def _is_two_noises(power: np.ndarray) -> bool:
    """Whether the frames are of two colours, each at a level of its own. A whisper glides through many."""
    centroids = power @ np.arange(power.shape[1]) / power.sum(axis=1)
    high = centroids > (centroids.min() + centroids.max()) / 2
    if high.all() or not high.any():
        return False
    colours = []
    for noise in (power[high], power[~high]):
        unchanging = _mostly(_spectra.spectral_change(noise) < MAX_NOISE_CHANGE)
        if not (unchanging and _is_level(np.sqrt(noise.sum(axis=1)), MAX_NOISE_RIPPLE)):
            return False
        colours.append(noise.sum(axis=0) / noise.sum())
    return bool(_spectra.spectral_change(np.array(colours)).min() > MIN_CONTRAST)
