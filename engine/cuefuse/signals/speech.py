"""Whether a sound holds speech, told from its spectrogram without a model and whatever its gain.

Speech comes in syllables. So whatever lasts longer than a syllable at one frequency (hum, hiss, a tone, a slow
fade) is the background, and the frames that rise above it are examined: a click is too brief, a beep or a sweep has
too few harmonics, and a burst of noise has neither a pitch nor a changing spectrum. What is left counts as speech,
unless it is as regular as only a machine is.

The thresholds were set on acted, courtroom and telephone speech, degraded in many ways, and on synthetic sounds.
Where the two overlap, they keep the speech.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cuefuse.errors import NoSignal
from cuefuse.signals import _spectra
from cuefuse.signals._machines import machine_kind
from cuefuse.signals._spectra import HOPS_PER_FRAME, MAINS_HZ
from cuefuse.signals.waveform import Waveform

__all__ = ["SILENT", "require_speech"]

SILENT = "The sound is silent."
_TOO_SHORT = "The sound is too short to tell whether it is speech."
_HISS = "The sound is like hiss or other noise, not speech."
_HUM = "The sound is like mains hum, not speech."
_TONE = "The sound is like a tone, not speech."
_CLICKS = "The sound is like clicks, not speech."
_MACHINES = {"hum": _HUM, "tone": _TONE, "hiss": _HISS}
# Never shown: such a sound is named by its spectrum.
_UNNAMED = "no syllables"

# The sound is examined in passages, each with the end of the one before, until one holds speech.
PASSAGE_SECONDS = 2.0
OVERLAP_SECONDS = 0.5
MIN_SECONDS = 0.1
# What lies this far (100 dB) under the range of the samples is the rounding of a codec or a resampler.
ROUNDING = 1e-5

# Half a second, the longest syllable. It must be a power of two.
SYLLABLE_FRAMES = 32

# A bin rises when it has this many times the background's power (7 dB), and is within 40 dB of the frame's peak.
MIN_RISE = 5.0
LEAKAGE = 1e-4
# The dB beyond that rise, summed over a frame's bins, which an hour of steady noise does not reach.
MIN_TOTAL_RISE_DB = 40.0
# The share of its smoothed power that a rising frame must have itself.
MIN_OWN_POWER = 0.4
# The background is a running minimum, which lies at about half the mean power of noise.
BACKGROUND_BIAS = 2.0
# In a click, or at the edge of a beep, the quietest hop of a frame has less than this share of the loudest's power.
MIN_SUSTAIN = 0.02
# One tone, two tones or a square wave all but cancel a delayed copy of themselves. The harmonics of a voice do not.
MIN_AUTOCORRELATION = -0.77
# Delays up to 16 ms are tried, and those from 2 to 14 ms are the periods of a voice (500 to 70 Hz).
LAGS = _spectra.LAGS[:256]
VOICE_LAGS = (LAGS >= 0.002) & (LAGS < 0.0144)
# Boersma's threshold of voicing, as in Praat.
MIN_PERIODICITY = 0.45
# Squared Hellinger distance of a frame's bands from their mean, which noise of one colour does not reach.
MIN_SPECTRAL_CHANGE = 0.04
# A beep's spectrum is more than this alike (1 is the same) across two hops.
MAX_SIMILARITY = 0.995
# Each test must be passed by this many frames, this share of those tested, and this share of all that rise.
MIN_FRAMES = 3
MIN_SHARE = 0.2
MIN_SHARE_OF_RISING = 0.1

# A clear voice, such as a held vowel, need hardly rise: it is this periodic for a tenth of a second,
# and this share of its power comes and goes with its pitch or loudness.
CLEAR_PERIODICITY = 0.85
MIN_CLEAR_FRAMES = 6
MIN_MOVEMENT = 0.03

# Only to name a steady sound: it is tonal where this share of its power is in lines 13 dB over the nearby median.
LINE_RISE = 20.0
LINE_NEIGHBOURS = 32
MIN_LINE_SHARE = 0.3
# Under this, the slope of brown noise would pass for a line.
RUMBLE_HZ = 40.0
# Hz by which its lowest line may miss one of `MAINS_HZ`.
MAINS_TOLERANCE_HZ = 3.0


class _Frames(NamedTuple):
    """A passage's spectrograms, each frames × bins, and which of its frames are `sustained`."""

    power: np.ndarray
    smoothed: np.ndarray
    background: np.ndarray
    sustained: np.ndarray


def require_speech(sound: Waveform) -> None:
    """Raise `NoSignal` unless there is speech somewhere in the sound.

    One word is enough, and the search stops there. Whispers, and speech under noise or hum, count. So may song,
    music, coughs and animals: this tells speech from a microphone that recorded nobody, not from every other sound.

    Args:
        sound: Of any length, at 4 kHz or more. The work is least at 8 kHz.

    Raises:
        NoSignal: Its message says whether the sound is silent, or like hiss, hum, a tone or clicks.
    """
    if sound.duration < MIN_SECONDS:
        raise NoSignal(_TOO_SHORT)
    reasons: Counter[str] = Counter()
    previous = np.empty(0, np.float32)
    widest = 0.0
    for block in sound.even_blocks(round(PASSAGE_SECONDS * sound.rate)):
        recent = np.concatenate([previous, block])
        passage = recent[-len(block) - round(OVERLAP_SECONDS * sound.rate) :]
        previous = block
        extent = np.ptp(passage)
        widest = max(widest, extent)
        if extent <= ROUNDING * widest:
            continue
        reason = _why_not_speech((passage - passage.mean()) / extent, sound.rate)
        if reason is None:
            # A last, short passage would show too little of a siren or a beep.
            recent = recent[-round((PASSAGE_SECONDS + OVERLAP_SECONDS) * sound.rate) :]
            kind = machine_kind((recent - recent.mean()) / np.ptp(recent), sound.rate)
            if kind is None:
                return
            reason = _MACHINES[kind]
        reasons[reason] += 1
    raise NoSignal(reasons.most_common(1)[0][0] if reasons else SILENT)


def _why_not_speech(samples: np.ndarray, rate: float) -> str | None:
    """What a passage is like, or None if it is like speech."""
    hop = _spectra.hop_samples(rate)
    samples = samples[: len(samples) // hop * hop]
    if len(samples) < HOPS_PER_FRAME * hop:
        return _TOO_SHORT
    power = _spectra.spectrogram(samples, hop)
    smoothed = _spectra.smooth(power)
    frames = _Frames(power, smoothed, _background(smoothed), _sustained(samples, hop))
    reason = _why_no_syllables(frames)
    if reason is None or _has_clear_voice(frames):
        return None
    if reason != _UNNAMED:
        return reason
    if power[~frames.sustained].sum() > power[frames.sustained].sum():
        return _CLICKS
    return _name_steady_sound(samples, rate)


def _why_no_syllables(frames: _Frames) -> str | None:
    """What the frames that rise above the background are like, or None if they are like syllables."""
    power, smoothed, background, sustained = frames
    floor = LEAKAGE * smoothed.max(axis=1, keepdims=True) + ROUNDING**2
    rise_db = 10 * np.log10(np.maximum((smoothed + floor) / (background + floor) / MIN_RISE, 1))
    rising = rise_db.sum(axis=1) > MIN_TOTAL_RISE_DB
    needed = max(MIN_FRAMES, MIN_SHARE_OF_RISING * rising.sum())
    # Smoothing spreads a click over its neighbours, which have none of that power themselves.
    own = (power * rise_db).sum(axis=1) > MIN_OWN_POWER * (smoothed * rise_db).sum(axis=1)
    chosen = rising & own & sustained
    if chosen.sum() < needed:
        return _UNNAMED

    foreground = np.sqrt(np.maximum(power[chosen] - BACKGROUND_BIAS * background[chosen], 0))
    of_rising_bins = _autocorrelation(_spectra.near_peak(foreground * (rise_db[chosen] > 0)))
    rich = (of_rising_bins.min(axis=1) > MIN_AUTOCORRELATION) & ~_held(power)[chosen]
    if not _enough(rich, needed):
        return _TONE

    # Taken alone, the rising bins of noise can be periodic by chance, and all bins of noisy speech too little so.
    autocorrelation = (of_rising_bins + _autocorrelation(foreground))[rich] / 2
    voiced = autocorrelation[:, VOICE_LAGS].max(axis=1) > MIN_PERIODICITY
    changing = _spectra.spectral_change((smoothed - background)[chosen][rich]) > MIN_SPECTRAL_CHANGE
    return None if _enough(voiced | changing, needed) else _UNNAMED


def _has_clear_voice(frames: _Frames) -> bool:
    """Whether there is a plainly harmonic sound whose pitch or loudness moves at the pace of syllables."""
    moved = np.square(np.sqrt(frames.smoothed) - np.sqrt(frames.background)).sum(axis=1)
    moving = moved > MIN_MOVEMENT * frames.smoothed.sum(axis=1) + ROUNDING**2
    autocorrelation = _autocorrelation(_spectra.near_peak(np.sqrt(frames.power[moving])))
    rich = autocorrelation.min(axis=1) > MIN_AUTOCORRELATION
    periodic = autocorrelation[:, VOICE_LAGS].max(axis=1) > CLEAR_PERIODICITY
    return _enough(rich & periodic & frames.sustained[moving], MIN_CLEAR_FRAMES)


def _enough(found: np.ndarray, fewest: float) -> bool:
    return bool(found.sum() >= max(fewest, MIN_SHARE * len(found)))


def _background(power: np.ndarray) -> np.ndarray:
    """Each bin without its peaks that are shorter than a syllable: a morphological opening along time."""
    values = np.pad(power, [(SYLLABLE_FRAMES - 1,), (0,)], "reflect")
    for extreme in (np.minimum, np.maximum):
        # Each pass doubles the span of the running extreme.
        span = 1
        while span < SYLLABLE_FRAMES:
            values = extreme(values[span:], values[:-span])
            span *= 2
    return values


def _sustained(samples: np.ndarray, hop: int) -> np.ndarray:
    """Which frames sound throughout. Differences of samples are used, so that hum does not hide a click."""
    hop_power = np.diff(samples.reshape(-1, hop), axis=1).var(axis=1)
    frames = sliding_window_view(hop_power, HOPS_PER_FRAME)
    return frames.min(axis=1) > MIN_SUSTAIN * frames.max(axis=1)


def _held(power: np.ndarray) -> np.ndarray:
    """Which frames lie between two that have the same spectrum."""
    padded = np.pad(power, [(1,), (0,)], "edge")
    earlier, later = padded[:-2], padded[2:]
    shared = np.sqrt(earlier * later).sum(axis=1)
    return shared > MAX_SIMILARITY * (earlier + later).sum(axis=1) / 2


def _autocorrelation(magnitudes: np.ndarray) -> np.ndarray:
    return _spectra.autocorrelation(magnitudes, len(LAGS))


def _name_steady_sound(samples: np.ndarray, rate: float) -> str:
    """Whether a sound without syllables is like hiss, hum or a tone."""
    hertz = np.fft.rfftfreq(len(samples), 1 / rate)
    power = np.abs(np.fft.rfft(samples * np.hanning(len(samples))))[hertz >= RUMBLE_HZ] ** 2
    groups = np.pad(power, (0, -len(power) % LINE_NEIGHBOURS), "reflect").reshape(-1, LINE_NEIGHBOURS)
    lines = (groups * (groups > LINE_RISE * np.median(groups, axis=1, keepdims=True))).ravel()
    if lines.sum() <= MIN_LINE_SHARE * power.sum():
        return _HISS
    lowest_hz = hertz[hertz >= RUMBLE_HZ][np.argmax(lines > lines.max() / LINE_RISE)]
    return _HUM if np.abs(MAINS_HZ - lowest_hz).min() <= MAINS_TOLERANCE_HZ else _TONE
