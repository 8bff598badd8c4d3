"""The part of a sound that an encoder hears: all but the silence at its ends and in its long pauses."""

from itertools import chain

import numpy as np

from cuefuse.signals import Waveform, loudness

# The power is taken at steps so fine that silence before the speech does not shift the encoder's frames.
STEP_SECONDS = 0.001
WINDOW_STEPS = 50
STEPS_PER_BLOCK = 2**16
# Sound counts down to this far under the active level, in dB, which takes in soft consonants.
QUIETEST_DB = -25.0
# In a noisy room it must also stand clear of the quietest moments, unless it is active in the sense of ITU-T P.56.
NOISE_PERCENTILE = 2
NOISE_MARGIN_DB = 6.0
# Shorter pauses are part of the way of speaking. Longer ones are cut down to the margins.
MAX_PAUSE_SECONDS = 1.0
# Kept on each side, for the onset and the decay of a word.
MARGIN_SECONDS = 0.1


def without_silence(sound: Waveform) -> Waveform:
    """Join the utterances of a sound, each with a margin. A margin beyond the sound's own ends is silent.

    Args:
        sound: What `loudness.standardised` gives for a sound that is not silent.

    Returns:
        Sound whose `clock` gives the seconds in `sound`.
    """
    margin = np.zeros(round(MARGIN_SECONDS * sound.rate), np.float32)
    padded = Waveform.from_blocks(chain([margin], sound.blocks(), [margin]), sound.rate, -MARGIN_SECONDS)
    power = _power(padded)
    times = np.flatnonzero(power >= _threshold(power)) * STEP_SECONDS - MARGIN_SECONDS
    pauses = np.flatnonzero(np.diff(times) > MAX_PAUSE_SECONDS)
    starts = np.append(times[0], times[pauses + 1]) - MARGIN_SECONDS
    stops = np.append(times[pauses], times[-1]) + MARGIN_SECONDS
    return Waveform.join([padded.cut(start, stop) for start, stop in zip(starts, stops, strict=True)])


def _power(sound: Waveform) -> np.ndarray:
    """The mean square of the samples in a window around each step."""
    width = round(STEP_SECONDS * sound.rate)
    blocks = sound.even_blocks(STEPS_PER_BLOCK * width)
    sums = [np.add.reduceat(np.square(block), np.arange(0, len(block), width)) for block in blocks]
    return np.convolve(np.concatenate(sums), np.full(WINDOW_STEPS, 1 / (WINDOW_STEPS * width)), "same")


def _threshold(power: np.ndarray) -> float:
    """The power from which a step belongs to an utterance."""
    # A window that reaches into digital silence says nothing of the room.
    near_silence = np.convolve(power == 0, np.ones(2 * WINDOW_STEPS + 1), "same") > 0
    room = power if near_silence.all() else power[~near_silence]
    noise_db = 10 * np.log10(np.percentile(room, NOISE_PERCENTILE) + np.finfo(float).tiny) - loudness.TARGET_LEVEL_DB
    relative_db = np.clip(noise_db + NOISE_MARGIN_DB, QUIETEST_DB, -loudness.ACTIVE_MARGIN_DB)
    return min(10 ** ((loudness.TARGET_LEVEL_DB + relative_db) / 10), power.max())
