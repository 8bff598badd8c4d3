"""The sketch of a sound: an audio fingerprint, after Haitsma and Kalker (2002), and its loudness over time.

Each frame of a few seconds gives two words. The 32 bits of its `outline` say whether the contrast between two
neighbouring bands has grown. The 8 bits of its `floor` say whether the faint noise between the harmonics of a band
has risen. Gain and polarity change no bit, and codecs change few.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cuefuse._extraction.copies.neighbours import Sketch
from cuefuse.signals import Waveform

# Hz. Every codec keeps what lies below half of this.
RATE = 4000
# Samples: 128 ms and 16 ms. Frames overlap so far that a codec's delay changes few bits.
FRAME, HOP = 512, 64
# The first bin, the number of bands and the bins of each: 200 to 1,750 Hz, and 90 to 840 Hz.
OUTLINE_BANDS, FLOOR_BANDS = (26, 33, 6), (12, 8, 12)
# Frames over which a level rises or falls.
LAG = 3
# The seconds that are fingerprinted, around the moment by which half of the sound's amplitude has passed.
SECONDS = 3.0
# A frame with less than this share of the strongest one's power (-50 dB) is lost to codecs. Its outline is 0.
MIN_POWER = 1e-5
# Different outlines that it takes to tell a sound from all others: a third of a second.
MIN_WORDS = 16
# Loudness is kept for at most this many blocks, of at least these seconds.
MAX_BLOCKS, MIN_BLOCK_SECONDS = 256, 0.25

_WINDOW = np.hanning(FRAME).astype(np.float32)
_TINY = np.float32(1e-30)


def sketch(sound: Waveform) -> Sketch | None:
    """Sketch a sound.

    Returns:
        `words`, of shape (frames, 2), with the outline and the floor from the second `start` on, and the `loudness`
        of each `block` of seconds, from 0 to 255. None for a sound that is silent, steady or too short.
    """
    block = max(round(max(MIN_BLOCK_SECONDS, sound.duration / MAX_BLOCKS) * sound.rate), 1)
    loudness = _loudness(sound, block)
    if not 0 < loudness.sum() < np.inf:
        return None
    passed = np.append(0, np.cumsum(loudness))
    middle = np.interp(passed[-1] / 2, passed, np.arange(len(passed))) * block / sound.rate
    start = max(min(middle - SECONDS / 2, sound.duration - SECONDS), 0)
    begins, ends = sound.clock(np.array([start, start + SECONDS]))
    words = _words(sound.cut(begins, ends))
    if len(np.unique(words[:, 0])) < MIN_WORDS:
        return None
    return {
        "kind": "sound",
        "words": words,
        "start": float(start),
        "loudness": np.rint(255 * loudness / loudness.max()).astype(int).tolist(),
        "block": block / sound.rate,
    }


def _loudness(sound: Waveform, block: int) -> np.ndarray:
    """The deviation of each whole `block` of samples, in memory that is bounded however long the sound is."""
    variances = [np.empty(0)]
    left = np.empty(0, np.float32)
    for samples in sound.blocks():
        samples = np.concatenate([left, samples]) if len(left) else samples
        whole = len(samples) // block * block
        blocks, left = samples[:whole].reshape(-1, block), samples[whole:]
        with np.errstate(over="ignore", invalid="ignore"):
            means = blocks @ np.full(block, 1 / block, np.float32)
            variances.append(np.vecdot(blocks, blocks) / block - np.square(means))
    return np.sqrt(np.maximum(np.concatenate(variances), 0))


def _words(sound: Waveform) -> np.ndarray:
    import soxr
    from scipy.fft import rfft

    if sound.duration * RATE <= FRAME + (LAG + 1) * HOP:
        return np.empty((0, 2), np.uint32)
    samples = soxr.resample(sound.samples, sound.rate, RATE, quality="LQ")
    samples /= np.abs(samples).max() + _TINY
    power = np.square(np.abs(rfft(sliding_window_view(samples, FRAME)[::HOP] * _WINDOW))) + _TINY
    levels = _band_sums(power, *OUTLINE_BANDS)
    total = levels.sum(axis=1)
    heard = np.minimum(total[LAG:], total[:-LAG]) > MIN_POWER * total.max()
    outline = _rises(np.diff(np.log(levels), axis=1)).view(np.uint32)[:, 0] * heard
    # A sum of reciprocals is ruled by the faintest bins. Three are taken together, as one alone may be a chance null.
    floor = _rises(-_band_sums(1 / (power[:, :-2] + power[:, 1:-1] + power[:, 2:]), *FLOOR_BANDS))
    return np.column_stack([outline, floor])


def _band_sums(spectra: np.ndarray, first: int, bands: int, bins: int) -> np.ndarray:
    return spectra[:, first : first + bands * bins].reshape(-1, bands, bins) @ np.ones(bins, np.float32)


def _rises(levels: np.ndarray) -> np.ndarray:
    return np.packbits(levels[LAG:] > levels[:-LAG], axis=1)
