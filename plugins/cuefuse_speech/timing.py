"""Pauses and syllables from the level of each frame.

After de Jong and Wempe, *Praat script to detect syllable nuclei and measure speech rate automatically*.
"""

import numpy as np
from scipy.signal import find_peaks

from cuefuse.signals.timed import runs
from cuefuse_speech.mfcc import HOP_SECONDS

# De Jong and Wempe's: silence lies this far under the level that 1% of frames pass, and a syllable's peak stands
# this far above the dips beside it.
LOUD_PERCENTILE = 99
SILENCE_DB = 25.0
DIP_DB = 2.0
# In a noisy room, silence is what stays under twice the amplitude of the quietest unvoiced frames, and half
# that of the loudest frames.
NOISE_PERCENTILE = 5
MARGIN_DB = 6.0
# Also theirs: a shorter sound is not speech, unless it is voiced.
MIN_SOUND = round(0.1 / HOP_SECONDS)
# Frames around a peak in which its dips are sought: a second, which bounds the work on a steady sound.
MAX_SYLLABLE = round(1 / HOP_SECONDS)


def silence_level(levels: np.ndarray, voiceless: np.ndarray) -> float:
    """Return the level, in dB, under which a frame is not speech.

    Args:
        levels: The dB of every frame outside digital silence.
        voiceless: The dB of those that are unvoiced.
    """
    loud = np.percentile(levels, LOUD_PERCENTILE)
    noise = np.percentile(voiceless, NOISE_PERCENTILE) if len(voiceless) else -np.inf
    return float(np.clip(noise + MARGIN_DB, loud - SILENCE_DB, loud - MARGIN_DB))


def covered(spans: np.ndarray, size: int) -> np.ndarray:
    """Which of `size` frames lie in the spans, which are as `runs` gives them."""
    changes = np.bincount(spans[:, 0], minlength=size + 1) - np.bincount(spans[:, 1], minlength=size + 1)
    return changes.cumsum()[:size] > 0


def _holds(spans: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Which spans hold a true frame."""
    before = np.append(0, mask.cumsum())
    return before[spans[:, 1]] > before[spans[:, 0]]


def speech_and_pauses(
    loud: np.ndarray, voiced: np.ndarray, broken: np.ndarray, shortest: float
) -> tuple[np.ndarray, np.ndarray]:
    """Divide frames into speech and pauses. Speech takes in the silences that are too short for a pause.

    Args:
        loud: Shape (frames,): which are above the level of silence.
        voiced: Which have a pitch.
        broken: Which reach across a join. A silence with one is neither speech nor pause, as its length is unknown.
        shortest: Seconds of silence between two sounds that make a pause.

    Returns:
        Which frames are speech, and the `runs` of the pauses, of shape (pauses, 2).
    """
    sounds = runs(loud & ~broken)
    sounds = sounds[(sounds[:, 1] - sounds[:, 0] >= MIN_SOUND) | _holds(sounds, voiced)]
    gaps = np.column_stack([sounds[:-1, 1], sounds[1:, 0]])
    gaps = gaps[~_holds(gaps, broken)]
    long = gaps[:, 1] - gaps[:, 0] >= round(shortest / HOP_SECONDS)
    return covered(np.vstack([sounds, gaps[~long]]), len(loud)), gaps[long]


def nuclei(levels: np.ndarray, voiced: np.ndarray) -> np.ndarray:
    """Mark the `voiced` frames that are the peaks of syllables, from each frame's level in dB."""
    peaks = find_peaks(levels, prominence=DIP_DB, wlen=MAX_SYLLABLE)[0]
    return voiced & np.isin(np.arange(len(levels)), peaks)
