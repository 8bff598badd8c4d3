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
GLANCE = 2**14


class Steps(NamedTuple):
    """The frames that sound: their numbers among all frames, their middles in seconds, and their mel energies."""

    kept: np.ndarray
    times: np.ndarray
    energies: np.ndarray


def measurable(signal: Waveform, rate: int, keep_level: bool, speech_only: bool) -> Waveform:
    """The signal as `prepare` gives it. Raises NoSignal where it is too short, silent or, if asked, not speech."""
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


def steps(signal: Waveform, blocks: Iterable[np.ndarray], rate: int) -> Steps:
    """The steps of `blocks`, which are the signal at `rate` Hz. Raises NoSignal where there are too few."""
    width, hop = mfcc.framing(rate)
    energies = mfcc.mel_energies(blocks, rate)
    kept = np.flatnonzero(mfcc.sounding(energies))
    if len(kept) < mfcc.DELTA_FRAMES:
        raise _too_short(rate)
    return Steps(kept, signal.clock((kept * hop + width / 2) / rate), energies[kept])


def _stays_within(signal: Waveform, extent: float) -> bool:
    return all(np.ptp(block) <= extent for block in signal.blocks(GLANCE))


def _shortest(rate: int) -> float:
    """The seconds that a difference of MFCCs spans."""
    width, hop = mfcc.framing(rate)
    return (width + (mfcc.DELTA_FRAMES - 1) * hop) / rate


def _too_short(rate: int) -> NoSignal:
    return NoSignal(f"There is less than {1000 * _shortest(rate):.0f} ms of sound.")
