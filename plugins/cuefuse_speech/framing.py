"""The time steps that all speech features share: one every 10 ms, outside digital silence."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cuefuse.errors import NoSignal
from cuefuse.signals import Waveform
from cuefuse.signals.speech import SILENT, require_speech
from cuefuse_speech import mfcc
from cuefuse_speech.preprocessing import prepare

# Dither on 16-bit silence stays within this range, from trough to peak.
SILENT_RANGE = 4 / 2**15
# Samples checked for silence at once. As a rule the first such block settles it.
SILENCE_CHECK_SAMPLES = 2**14


class SoundingFrames(NamedTuple):
    """The frames that sound: their numbers among all frames, their middles in seconds, and their mel energies."""

    kept: np.ndarray
    times: np.ndarray
    energies: np.ndarray


def prepare_checked(signal: Waveform, rate: int, keep_level: bool, speech_only: bool) -> Waveform:
    """Resample and level a sound, as `prepare` does, if there is something in it to measure.

    Raises:
        NoSignal: It is too short, silent or, with `speech_only`, not speech.
    """
    if signal.duration < _shortest(rate):
        raise _too_short(rate)
    # Only a calibrated level can be too low. Otherwise the quietest sound is measured like the loudest.
    silent_range = SILENT_RANGE if keep_level else 0
    if _stays_within(signal, silent_range):
        raise NoSignal(SILENT)
    sound = prepare(signal, rate, keep_level)
    if speech_only:
        try:
            require_speech(sound)
        except NoSignal:
            # Levelling has made hiss of any dither.
            if _stays_within(signal, SILENT_RANGE):
                raise NoSignal(SILENT) from None
            raise
    return sound


def sounding_frames(signal: Waveform, blocks: Iterable[np.ndarray], rate: int) -> SoundingFrames:
    """Cut a sound into frames, and keep those outside digital silence.

    Args:
        signal: The sound as it was given, whose clock the frames' times are on.
        blocks: Its consecutive samples at `rate` Hz.
        rate: Hz.

    Raises:
        NoSignal: Too few frames are left to take differences.
    """
    width, hop = mfcc.framing(rate)
    energies = mfcc.mel_energies(blocks, rate)
    kept = np.flatnonzero(mfcc.sounding(energies))
    if len(kept) < mfcc.DELTA_FRAMES:
        raise _too_short(rate)
    return SoundingFrames(kept, signal.clock((kept * hop + width / 2) / rate), energies[kept])


def _stays_within(signal: Waveform, extent: float) -> bool:
    return all(np.ptp(block) <= extent for block in signal.blocks(SILENCE_CHECK_SAMPLES))


def _shortest(rate: int) -> float:
    """The seconds that a difference of MFCCs spans."""
    width, hop = mfcc.framing(rate)
    return (width + (mfcc.DELTA_FRAMES - 1) * hop) / rate


def _too_short(rate: int) -> NoSignal:
    return NoSignal(f"There is less than {1000 * _shortest(rate):.0f} ms of sound.")
