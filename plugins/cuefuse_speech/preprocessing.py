"""Resampling, levelling and pre-emphasis, block by block, so that a recording of any length fits in memory."""

from collections.abc import Iterable, Iterator

import numpy as np

from cuefuse.signals import Waveform, loudness

# The customary coefficient, as in the HTK Book (Young et al.).
PRE_EMPHASIS = 0.97


def prepare(signal: Waveform, rate: int, keep_level: bool) -> Waveform:
    """The signal's samples at `rate` Hz from 0 s on and, unless `keep_level`, without offset and at one level."""
    if keep_level:
        return Waveform.from_blocks(signal.resample(rate).blocks(), rate)
    return loudness.standardised(signal, rate)


def pre_emphasise(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """y[n] = x[n] − 0.97 x[n − 1] across consecutive blocks, with x[−1] = x[0]."""
    before = None
    for block in filter(len, blocks):
        delayed = np.concatenate([block[:1] if before is None else before, block[:-1]])
        delayed *= PRE_EMPHASIS
        yield np.subtract(block, delayed, out=delayed)
        before = block[-1:]


def overlapping(blocks: Iterable[np.ndarray], step: int, overlap: int) -> Iterator[np.ndarray]:
    """Regroup consecutive blocks of samples into blocks that overlap.

    Args:
        blocks: Of any sizes.
        step: Samples from the start of one new block to the start of the next.
        overlap: Samples that each shares with the next.

    Yields:
        Blocks of `step + overlap` samples. The last takes in a remainder of under half a step, so none is very short.
    """
    held = np.empty(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block]) if len(held) else block
        while len(held) >= step + step // 2 + overlap:
            yield held[: step + overlap]
            held = held[step:]
    yield held
