"""A synthetic voice of any length, since a speech lane takes no noise."""

import numpy as np

SYLLABLE_SECONDS = 0.25


def babble(seconds, rate, random):
    """16-bit samples of buzzing syllables, each with a pitch and a loudness of its own."""
    time = np.arange(round(SYLLABLE_SECONDS * rate), dtype=np.float32) / rate
    count = round(seconds / SYLLABLE_SECONDS)
    pitches = random.uniform(100, 250, (count, 1)).astype(np.float32)
    peaks = random.uniform(2000, 20000, (count, 1)).astype(np.float32)
    sawtooth = pitches * time % 1 - 0.5
    return (sawtooth * peaks * np.hanning(len(time)).astype(np.float32)).astype("<i2").ravel()
