"""Who speaks when."""

import numpy as np
import soxr

from cuefuse import Turns, Waveform
from cuefuse.devices import device
from cuefuse_voice import segmentation
from cuefuse_voice.segmentation import FRAME_SIZE, FRAME_STEP, RATE, Segmentation


class Diariser:
    """Finds who speaks when. Whoever talks most in each half minute is called `subject`."""

    reads, gives = Waveform, Turns
    weights = (segmentation.WEIGHTS,)

    def __init__(self) -> None:
        self._network: Segmentation | None = None

    def convert(self, sound: Waveform) -> Turns | None:
        """Give the turns, or None if nobody speaks."""
        self._network = self._network or Segmentation(device())
        starts, stops, speakers = [], [], []
        for number, block in enumerate(sound.even_blocks(round(30 * sound.rate))):
            samples = soxr.resample(block, sound.rate, RATE)
            if len(samples) < 2 * FRAME_SIZE:
                continue
            speaking = self._network(samples)
            alone = speaking & (speaking.sum(axis=1, keepdims=True) == 1)
            for name, column in zip(["subject", "other", "other2"], np.argsort(-alone.sum(axis=0)), strict=True):
                edges = np.flatnonzero(np.diff(alone[:, column], prepend=False, append=False))
                seconds = sound.clock(30 * number + edges * FRAME_STEP / RATE)
                starts += list(seconds[::2])
                stops += list(seconds[1::2])
                speakers += [name] * (len(edges) // 2)
        return Turns(starts, stops, speakers) if speakers else None
