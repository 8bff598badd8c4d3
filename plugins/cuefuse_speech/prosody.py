"""The `prosody` extractor: how high, how loud and how fast someone speaks, and how they pause."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from cuefuse.errors import InputError
from cuefuse.features import Features
from cuefuse.signals import Waveform
from cuefuse_speech import descriptions, pitch, timing
from cuefuse_speech.citations import PITCH
from cuefuse_speech.framing import prepare_checked, sounding_frames
from cuefuse_speech.mfcc import HOP_SECONDS
from cuefuse_speech.pitch import HOP, RATE, WIDTH
from cuefuse_speech.preprocessing import pre_emphasise

# From creak to a child's cry.
Hertz = Annotated[float, Field(ge=40, le=1200)]
# Spreads a frame's power over its neighbours, so that ripples of a frame or two are not taken for syllables.
SMOOTHING = np.array([0.25, 0.5, 0.25])
# The level of digital silence, under that of the loudest frame.
FLOOR_DB = -100.0
# Seconds missing between two stretches of sound, above which they are not one.
JOIN_SECONDS = 0.001


class Prosody:
    """Pitch, energy, pauses and rate of speech.

    The series has `pitch` (Hz, NaN where unvoiced), `energy` (dB), and `voiced`, `pause` and `syllable` (1 or 0),
    every 10 ms. The summary has:

    - `pitch_median`, `pitch_low`, `pitch_high`: the 50th, 10th and 90th percentiles, in Hz.
    - `pitch_range`, `pitch_spread`: semitones from the 10th to the 90th percentile, and from the 25th to the 75th.
    - `pitch_change`, `pitch_slope`: the median step in semitones a second, without and with its sign.
    - `energy_mean`, `energy_std`: dB, over the frames that are not silent. `energy_change` is in dB a second.
    - `voiced_share`: the share of speaking time that is voiced.
    - `pause_rate`, `pause_share`, `pause_length`: pauses a minute, their share of the time, and their mean seconds.
    - `speech_rate`, `articulation_rate`: syllables a second, with and without the pauses.

    Pitch is found by Boersma's autocorrelation method, with Praat's default thresholds and costs. Silence lies 25 dB
    under the level that 1% of frames pass, or 6 dB over the noise if that is higher. Silence at either end, or beside
    a join between segments, is not a pause. Syllables are voiced peaks of energy that stand 2 dB over the dips beside
    them, after de Jong and Wempe. A whisper has NaN for pitch and rate.

    A rough voice or an echoing room can drop frames by an octave. That moves `pitch_low` and `pitch_range` more than
    `pitch_spread`. Music or a second voice fills pauses.

    Args:
        min_pitch: The lowest pitch sought, in Hz.
        max_pitch: The highest pitch sought, in Hz.
        min_pause: Seconds of silence that make a pause.
        keep_level: Keep the level of the sound, which is evidence only with a calibrated microphone.
        speech_only: Leave the lane absent for hiss, hum, tones and clicks.
    """

    reads = Waveform
    heavy = True
    cpu_per_second = 0.001  # By bench_costs.py.
    rate = RATE
    feature_descriptions = descriptions.PROSODY
    former_defaults: ClassVar = {"keep_level": True, "speech_only": False}
    citations = PITCH

    def __init__(
        self,
        min_pitch: Hertz = 75.0,
        max_pitch: Hertz = 600.0,
        min_pause: Annotated[float, Field(ge=0.05, le=60)] = 0.25,
        keep_level: bool = False,
        speech_only: bool = True,
    ) -> None:
        if min_pitch >= max_pitch:
            raise InputError(f"min_pitch ({min_pitch:g} Hz) must be below max_pitch ({max_pitch:g} Hz).")
        self.min_pitch = min_pitch
        self.max_pitch = max_pitch
        self.min_pause = min_pause
        self.keep_level = keep_level
        self.speech_only = speech_only

    def extract(self, signal: Waveform) -> Features:
        """Measure the prosody of a sound.

        Returns:
            A series of `pitch` (Hz), `energy` (dB), `voiced`, `pause` and `syllable` every 10 ms, and 16 summaries.

        Raises:
            NoSignal: The sound is too short, silent or not speech.
        """
        sound = prepare_checked(signal, RATE, self.keep_level, self.speech_only)
        kept, times = sounding_frames(signal, pre_emphasise(sound.blocks()), RATE)[:2]
        frames = pitch.analyse(sound.blocks(), self.min_pitch, self.max_pitch)
        broken = _broken(signal, len(frames.power), pitch.half_window(self.min_pitch))
        power = np.convolve(frames.power, SMOOTHING, "same")
        levels = 10 * np.log10(np.maximum(power, power.max() * 10 ** (FLOOR_DB / 10)))
        amplitudes = np.sqrt(frames.power / np.percentile(frames.power[kept], timing.LOUD_PERCENTILE))
        hertz = pitch.track(frames, np.where(broken, 0, amplitudes))
        periodic = ~np.isnan(hertz)
        voiceless = ~(periodic | broken)
        loud = levels > timing.silence_level(levels[kept], levels[kept][voiceless[kept]])
        speech, pauses = timing.speech_and_pauses(loud, periodic, broken, self.min_pause)
        voiced = periodic & speech
        hertz[~voiced] = np.nan
        syllables = timing.nuclei(levels, voiced & loud)
        summary = {
            **_pitch_summary(hertz),
            **_energy_summary(np.where(speech & loud, levels, np.nan)),
            **_timing_summary(speech.sum(), pauses[:, 1] - pauses[:, 0], voiced.sum(), syllables.sum()),
        }
        series = {
            "pitch": hertz,
            "voiced": voiced,
            "energy": levels,
            "pause": timing.covered(pauses, len(levels)),
            "syllable": syllables,
        }
        return Features(summary, {name: row[kept].astype(np.float32) for name, row in series.items()}, times=times)


def _broken(signal: Waveform, count: int, reach: int) -> np.ndarray:
    """Which of `count` frames reach, in `reach` samples each way, across a join or an end of the signal."""
    middles = np.arange(count) * HOP + WIDTH / 2
    starts, stops = (middles - reach) / RATE, (middles + reach) / RATE
    missing = signal.clock(stops) - signal.clock(starts) - (stops - starts)
    return (np.abs(missing) > JOIN_SECONDS) | (starts < 0) | (stops > signal.duration)


def _measured(values: np.ndarray) -> np.ndarray:
    """The values that are not NaN, or one NaN where there are none, so that their statistics are NaN."""
    values = values[~np.isnan(values)]
    return values if len(values) else np.array([np.nan])


def _pitch_summary(hertz: np.ndarray) -> dict[str, float]:
    """Percentiles, which a few frames in the wrong octave hardly move."""
    semitones = 12 * np.log2(hertz)
    low, lower, median, upper, high = np.percentile(_measured(semitones), [10, 25, 50, 75, 90])
    changes = _measured(np.diff(semitones)) / HOP_SECONDS
    return {
        "pitch_median": 2 ** (median / 12),
        "pitch_low": 2 ** (low / 12),
        "pitch_high": 2 ** (high / 12),
        "pitch_range": high - low,
        "pitch_spread": upper - lower,
        "pitch_change": np.median(np.abs(changes)),
        "pitch_slope": np.median(changes),
    }


def _energy_summary(levels: np.ndarray) -> dict[str, float]:
    return {
        "energy_mean": _measured(levels).mean(),
        "energy_std": _measured(levels).std(),
        "energy_change": np.abs(_measured(np.diff(levels))).mean() / HOP_SECONDS,
    }


def _timing_summary(speech: int, pauses: np.ndarray, voiced: int, syllables: int) -> dict[str, float]:
    """From counts of frames, and the frames in each pause. Syllables cannot be counted without a voice."""
    speaking = speech * HOP_SECONDS or np.nan
    total = speaking + pauses.sum() * HOP_SECONDS
    count = syllables if voiced else np.nan
    return {
        "voiced_share": voiced * HOP_SECONDS / speaking,
        "pause_rate": 60 * len(pauses) / total,
        "pause_share": 1 - speaking / total,
        "pause_length": _measured(pauses * HOP_SECONDS).mean(),
        "speech_rate": count / total,
        "articulation_rate": count / speaking,
    }
