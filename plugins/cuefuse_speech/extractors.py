"""The speech extractors: MFCCs of the sound as it is, or as rebuilt from its main IMFs."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from cuefuse.errors import InputError, NoSignal
from cuefuse.features import Features, pool
from cuefuse.signals import Waveform
from cuefuse_speech import mfcc
from cuefuse_speech.preprocessing import pre_emphasise, resample
from cuefuse_speech.reconstruction import reconstruct_blocks

# From the lowest rate that the paper tries to the highest at which speech is commonly recorded.
Rate = Annotated[int, Field(ge=4000, le=48000)]
# PyEMD gives up on an IMF at its 1000th sift.
MAX_SIFTS = 999
# Dither on 16-bit silence stays within this range, from trough to peak.
SILENT_RANGE = 4 / 2**15


class Mfcc:
    """13 MFCCs with their first and second differences, every 10 ms.

    Args:
        rate: Hz to which the sound is resampled.
    """

    reads = Waveform
    heavy = True

    def __init__(self, rate: Rate = 8000) -> None:
        self.rate = rate

    def extract(self, signal: Waveform) -> Features:
        width, hop = mfcc.framing(self.rate)
        shortest = (width + (mfcc.DELTA_FRAMES - 1) * hop) / self.rate
        too_short = f"There is less than {1000 * shortest:.0f} ms of sound."
        if signal.duration < shortest:
            raise NoSignal(too_short)
        if all(np.ptp(block) <= SILENT_RANGE for block in signal.blocks()):
            raise NoSignal("The sound is silent.")
        energies = mfcc.mel_energies(self._samples(signal), self.rate)
        kept = np.flatnonzero(mfcc.sounding(energies))
        if len(kept) < mfcc.DELTA_FRAMES:
            raise NoSignal(too_short)
        frames = mfcc.with_deltas(mfcc.cepstra(energies[kept]))
        times = signal.clock((kept * hop + width / 2) / self.rate)
        return Features(summarise(frames), frames, times=times, columns=mfcc.COLUMNS)

    def _samples(self, signal: Waveform) -> Iterator[np.ndarray]:
        """Consecutive blocks of the sound whose MFCCs are taken."""
        return pre_emphasise(resample(signal, self.rate))


class EmdMfcc(Mfcc):
    """The 39 MFCC features of speech rebuilt from the IMFs that correlate best with it.

    Args:
        rate: Hz to which the sound is resampled.
        sifts: How many times each IMF is sifted.
        max_imfs: The most IMFs into which the sound is decomposed.
        backend: Whose EMD: ours ("numba"), or the much slower PyEMD ("pyemd").
    """

    draws = Waveform

    def __init__(
        self,
        rate: Rate = 8000,
        sifts: Annotated[int, Field(ge=1, le=MAX_SIFTS)] = 10,
        max_imfs: Annotated[int, Field(ge=1)] = 20,
        backend: Literal["numba", "pyemd"] = "numba",
    ) -> None:
        if backend == "pyemd" and find_spec("PyEMD") is None:
            raise InputError(
                'backend = "pyemd" needs PyEMD. Run `pip install EMD-signal` (the `pyemd` extra), '
                "or leave the option out."
            )
        super().__init__(rate)
        self.sifts = sifts
        self.max_imfs = max_imfs
        self.backend = backend

    def _decompose(self, samples: np.ndarray) -> np.ndarray:
        # Imported here, so that plain MFCCs do not wait for numba.
        from cuefuse_speech.sifting import emd, pyemd

        return (emd if self.backend == "numba" else pyemd)(samples, sifts=self.sifts, max_imfs=self.max_imfs)

    def _samples(self, signal: Waveform) -> Iterator[np.ndarray]:
        return reconstruct_blocks(super()._samples(signal), self.rate, self._decompose)

    def draw(self, signal: Waveform, image: np.ndarray, time: float, scale: float) -> None:
        """The IMFs around `time`. A preview goes forward, so only the present block is kept."""
        from cuefuse_speech import preview

        if not hasattr(self, "_blocks"):
            self._blocks = preview.blocks(super()._samples(signal), self.rate, self._decompose)
            self._block = next(self._blocks)
        sample = max(round((time - signal.extent[0]) * self.rate), 0)
        while sample >= self._block.first + self._block.rows.shape[1] and (following := next(self._blocks, None)):
            self._block = following
        preview.draw(self._block, image, sample, self.rate)


def summarise(frames: np.ndarray) -> dict[str, float]:
    """Each column's deviation, and the means of the 13 coefficients.

    The mean of a difference depends only on a clip's two ends, so it is left out.
    """
    pooled = pool(frames, mfcc.COLUMNS)
    return {name: value for name, value in pooled.items() if not ("_delta" in name and name.endswith("_mean"))}
