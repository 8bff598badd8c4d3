"""Resampling, levelling and pre-emphasis, block by block, so that a recording of any length fits in memory."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from cuefuse.signals import Waveform, loudness

# The customary coefficient, as in the HTK Book (Young et al.).
PRE_EMPHASIS = 0.97


def prepare(signal: Waveform, rate: int, keep_level: bool) -> Waveform:
    """The signal's samples at `rate` Hz and, unless `keep_level`, without offset and at the standard level.

    The level is measured after resampling, so it does not depend on how wide a band the file holds.
    """
    if keep_level:
        return Waveform.from_blocks(resample(signal.blocks(), signal.rate, rate), rate)
    centred = Waveform.from_blocks(resample(loudness.without_offset(signal), signal.rate, rate), rate)
    return Waveform.from_blocks(loudness.at_target_level(centred), rate)


def resample(blocks: Iterable[np.ndarray], old_rate: float, rate: int) -> Iterator[np.ndarray]:
    """Consecutive float32 blocks at `rate` Hz, from those at `old_rate`."""
    if old_rate == rate:
        yield from blocks
        return
    stream = soxr.ResampleStream(old_rate, rate, 1)
    for block in blocks:
        yield stream.resample_chunk(block)
    yield stream.resample_chunk(np.empty(0, np.float32), last=True)


def pre_emphasise(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """y[n] = x[n] − 0.97 x[n − 1] across consecutive blocks, with x[−1] = x[0]."""
    before = None
    for block in filter(len, blocks):
        delayed = np.concatenate([block[:1] if before is None else before, block[:-1]])
        delayed *= PRE_EMPHASIS
        yield np.subtract(block, delayed, out=delayed)
        before = block[-1:]


def overlapping(blocks: Iterable[np.ndarray], step: int, overlap: int) -> Iterator[np.ndarray]:
    """The same samples in blocks that begin `step` apart and share `overlap` samples, however they came.

    The last block takes in a remainder of under half a step, so that none is much shorter than the others.
    """
    held = np.empty(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block]) if len(held) else block
        while len(held) >= step + step // 2 + overlap:
            yield held[: step + overlap]
            held = held[step:]
    yield held
