"""The level and the offset of a sound, which come from the microphone, and how to take them out.

Every function goes through the sound in blocks, so a recording of any length fits in memory.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cuefuse.signals.waveform import Waveform, resample

__all__ = ["TARGET_LEVEL_DB", "active_level", "at_target_level", "standardised", "without_offset"]

# The customary level of speech in telephony, in dB of full scale. It leaves room for the peaks.
TARGET_LEVEL_DB = -26.0
# Longer than the period of the lowest voice, so even clipped speech varies within a frame.
FRAME_SECONDS = 0.02
FRAMES_PER_BLOCK = 1024
# A click fills at most two frames. So a frame holds one if it lies this far above the third loudest around it.
NEIGHBOURS = 11
CLICK_DB = 6.0
# As in ITU-T P.56, speech is active down to this far under its own level.
ACTIVE_MARGIN_DB = 15.9
# In a noisy room, speech must also have twice the power of the quietest frames.
NOISE_PERCENTILE = 1
NOISE_MARGIN_DB = 3.0


def active_level(sound: Waveform) -> float:
    """Measure the level of a sound while it is active, so that pauses, padding and clicks do not count.

    Args:
        sound: Of any length and rate. A constant offset is no part of the level.

    Returns:
        The mean power of the active frames, in dB of full scale (a full-scale sine is −3). Silence is −inf.
    """
    power = np.concatenate([np.empty(0), *(frames.var(axis=1, dtype=np.float64) for frames in _frames(sound))])
    if not power.any():
        return -np.inf
    neighbours = sliding_window_view(np.pad(power, NEIGHBOURS // 2), NEIGHBOURS)
    third_loudest = np.sort(neighbours, axis=1)[:, -3]
    if third_loudest.any():
        power = np.where(power > third_loudest * _ratio(CLICK_DB), third_loudest, power)
    power = np.sort(power[power > 0])[::-1]
    noise = np.percentile(power, NOISE_PERCENTILE)

    # Frames are taken in from the loudest down, until the next is too quiet beside the level of those taken.
    levels = np.cumsum(power) / np.arange(1, len(power) + 1)
    above_noise = np.minimum(noise * _ratio(NOISE_MARGIN_DB), levels / _ratio(NOISE_MARGIN_DB))
    thresholds = np.maximum(levels / _ratio(ACTIVE_MARGIN_DB), above_noise)
    following = np.append(power[1:], 0)
    last_active = np.argmax(following < thresholds)
    return float(10 * np.log10(levels[last_active]))


def without_offset(sound: Waveform) -> Iterator[np.ndarray]:
    """Take away the constant (DC) offset of a sound. Do this before resampling, which turns an offset into clicks.

    Args:
        sound: Of any length and rate.

    Yields:
        Consecutive float32 blocks of samples. Digital silence is zero, whatever constant it had.
    """
    total, count = 0.0, 0
    for frames in _frames(sound):
        varying = ~_constant(frames)
        total += frames.sum(axis=1, dtype=np.float64)[varying].sum()
        count += varying.sum() * frames.shape[1]
    offset = np.float32(total / max(count, 1))
    for frames in _frames(sound):
        centred = frames - offset
        centred[_constant(frames)] = 0
        yield centred.ravel()


def at_target_level(sound: Waveform) -> Iterator[np.ndarray]:
    """Scale a sound by the one gain that brings its `active_level` to `TARGET_LEVEL_DB`.

    Args:
        sound: Of any length and rate.

    Yields:
        Consecutive float32 blocks of samples. Silence is left as it is.
    """
    level = active_level(sound)
    gain = np.sqrt(_ratio(TARGET_LEVEL_DB - level)) if np.isfinite(level) else np.float64(1)
    for block in sound.blocks():
        yield (block * gain).astype(np.float32)


def standardised(sound: Waveform, rate: float) -> Waveform:
    """Bring a sound to `rate` Hz, without offset and at the target level.

    The level is measured after resampling, so it does not depend on how wide a band the file holds.

    Returns:
        Unbroken sound that starts at 0 s. The `clock` of `sound` turns its seconds into true times.
    """
    centred = Waveform.from_blocks(resample(without_offset(sound), sound.rate, rate), rate)
    return Waveform.from_blocks(at_target_level(centred), rate)


def _frames(sound: Waveform) -> Iterator[np.ndarray]:
    """Blocks of frames × samples that hold each sample once. The last frame is longer where samples are left over."""
    width = max(round(FRAME_SECONDS * sound.rate), 2)
    last_frame = np.empty(0, np.float32)
    for block in sound.even_blocks(FRAMES_PER_BLOCK * width):
        samples = np.concatenate([last_frame, block])
        given = max(len(samples) // width - 1, 0) * width
        yield samples[:given].reshape(-1, width)
        last_frame = samples[given:]
    if len(last_frame):
        yield last_frame[None]


def _constant(frames: np.ndarray) -> np.ndarray:
    return (frames == frames[:, :1]).all(axis=1)


def _ratio(decibels: float) -> float:
    """The ratio of two powers that lie this far apart."""
    return 10 ** (decibels / 10)
