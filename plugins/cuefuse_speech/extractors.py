"""The speech extractors: MFCCs of the sound as it is, or as rebuilt from its main components."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from cuefuse.errors import InputError
from cuefuse.features import Features, pool
from cuefuse.signals import Waveform
from cuefuse_speech import descriptions, mfcc
from cuefuse_speech.citations import EMD, LMD, SPEECH_DECEPTION, VMD
from cuefuse_speech.decomposing import MAX_COMPONENTS
from cuefuse_speech.framing import prepare_checked, sounding_frames
from cuefuse_speech.preprocessing import pre_emphasise, prepare
from cuefuse_speech.reconstruction import reconstruct_blocks

# From the lowest rate that the paper tries to the highest at which speech is commonly recorded.
SampleRate = Annotated[int, Field(ge=4000, le=48000)]
# PyEMD gives up on an IMF at its 1000th sift.
MAX_SIFTS = 999
Sifts = Annotated[int, Field(ge=1, le=MAX_SIFTS)]


class Mfcc:
    """13 MFCCs with their first and second differences, every 10 ms.

    The series has the columns `mfcc0` to `mfcc12`, and the same names ending in `_delta` and `_delta2`. Its times are
    the middles of the 25 ms frames. The summary has the 13 coefficients' means, such as `mfcc0_mean`, and every
    column's standard deviation, such as `mfcc0_delta_std`. The other MFCC extractors use the same names, so each
    needs a lane of its own.

    The sound's offset is removed, and one gain brings its active level to -26 dB of full scale. Each window has its
    own gain, so the features do not show that one window is louder than another. With `keep_level`, gain moves
    `mfcc0` and its mean, and nothing else.

    The lane is absent for a sound under 0.1 s, and for one without speech. One word is enough, and whispers count. A
    vowel held at one pitch and loudness counts as a tone, so set `speech_only = false` to study it.

    Args:
        rate: Hz to which the sound is resampled.
        keep_level: Keep the level of the sound, which is evidence only with a calibrated microphone.
        speech_only: Leave the lane absent for hiss, hum, tones and clicks.
    """

    reads = Waveform
    heavy = True
    cpu_per_second = 0.001  # By bench_costs.py, as are those of the decompositions.
    feature_descriptions = descriptions.MFCC
    former_defaults: ClassVar = {"keep_level": True, "speech_only": False}

    def __init__(self, rate: SampleRate = 8000, keep_level: bool = False, speech_only: bool = True) -> None:
        self.rate = rate
        self.keep_level = keep_level
        self.speech_only = speech_only

    def extract(self, signal: Waveform) -> Features:
        """Measure the MFCCs of a sound.

        Returns:
            A series of shape (frames, 39), a frame every 10 ms, and its summary of 52 means and deviations.

        Raises:
            NoSignal: The sound is too short, silent or not speech.
        """
        sound = prepare_checked(signal, self.rate, self.keep_level, self.speech_only)
        _, times, energies = sounding_frames(signal, self._samples(sound), self.rate)
        del sound  # An hour's samples are as large as its features.
        frames = mfcc.with_deltas(mfcc.cepstra(energies))
        return Features(summarise(frames), frames, times=times, columns=mfcc.COLUMNS)

    def _samples(self, sound: Waveform) -> Iterator[np.ndarray]:
        """Consecutive blocks of the sound whose MFCCs are taken."""
        return pre_emphasise(sound.blocks())


class RebuiltMfcc(Mfcc, ABC):
    """MFCCs of the sound as rebuilt from those components of a decomposition that correlate best with it."""

    draws = Waveform
    component: str

    @abstractmethod
    def _decompose(self, samples: np.ndarray) -> np.ndarray:
        """Rows of components, with the residue last. It imports its own code, so that `mfcc` does not wait."""

    def _samples(self, sound: Waveform) -> Iterator[np.ndarray]:
        return reconstruct_blocks(super()._samples(sound), self.rate, self._decompose)

    def draw(self, signal: Waveform, image: np.ndarray, time: float, scale: float) -> None:
        """Draw the components around `time` seconds into `image`. Time only goes forward, so one block is kept."""
        from cuefuse_speech import preview

        if not hasattr(self, "_blocks"):
            emphasised = super()._samples(prepare(signal, self.rate, self.keep_level))
            self._blocks = preview.blocks(emphasised, self.rate, self._decompose, self.component)
            self._block = next(self._blocks)
        sample = max(round((time - signal.extent[0]) * self.rate), 0)
        while sample >= self._block.first + self._block.rows.shape[1]:
            following = next(self._blocks, None)
            if following is None:
                break
            self._block = following
        preview.draw(self._block, image, sample, self.rate)


class EmdMfcc(RebuiltMfcc):
    """The 39 MFCC features of speech rebuilt from the IMFs that correlate best with it.

    Empirical mode decomposition (EMD) splits the sound into intrinsic mode functions (IMFs). It stops at a residue
    with fewer than three extrema, or under a thousandth of the sound's range. An IMF is kept if its correlation with
    the sound is above the standard deviation of all the correlations. The features are named as those of `mfcc`.

    Sifting amplifies small changes, so re-encoding a recording moves these features more than those of `mfcc`.

    Args:
        rate: Hz to which the sound is resampled.
        sifts: How many times each IMF is sifted.
        max_imfs: The most IMFs into which the sound is decomposed.
        backend: Whose EMD: ours ("numba"), or PyEMD ("pyemd"), which gives the same IMFs much more slowly.
        keep_level: Keep the level of the sound, which is evidence only with a calibrated microphone.
        speech_only: Leave the lane absent for hiss, hum, tones and clicks.
    """

    component = "IMF"
    cpu_per_second = 0.003
    citations = (SPEECH_DECEPTION, EMD)

    def __init__(
        self,
        rate: SampleRate = 8000,
        sifts: Sifts = 10,
        max_imfs: Annotated[int, Field(ge=1)] = 20,
        backend: Literal["numba", "pyemd"] = "numba",
        keep_level: bool = False,
        speech_only: bool = True,
    ) -> None:
        if backend == "pyemd" and find_spec("PyEMD") is None:
            raise InputError(
                'backend = "pyemd" needs PyEMD. Run `pip install EMD-signal` (the `pyemd` extra), '
                "or leave the option out."
            )
        super().__init__(rate, keep_level, speech_only)
        self.sifts = sifts
        self.max_imfs = max_imfs
        self.backend = backend

    def _decompose(self, samples: np.ndarray) -> np.ndarray:
        from cuefuse_speech.sifting import emd, pyemd

        return (emd if self.backend == "numba" else pyemd)(samples, sifts=self.sifts, max_imfs=self.max_imfs)


class LmdMfcc(RebuiltMfcc):
    """The 39 MFCC features of speech rebuilt from the product functions of its local mean decomposition.

    It differs from `emd-mfcc` only in the decomposition, which follows Smith (2005). The moving averages are
    triangular, and a third as long as the longest half-wave. Demodulation stops once the envelope is within 0.01 of
    flat on average. More `sifts` make the product functions of speech grow and cancel each other.

    Args:
        rate: Hz to which the sound is resampled.
        sifts: The most times that each product function is demodulated.
        max_pfs: The most product functions.
        keep_level: Keep the level of the sound, which is evidence only with a calibrated microphone.
        speech_only: Leave the lane absent for hiss, hum, tones and clicks.
    """

    component = "PF"
    cpu_per_second = 0.008
    citations = (SPEECH_DECEPTION, LMD)

    def __init__(
        self,
        rate: SampleRate = 8000,
        sifts: Sifts = 10,
        max_pfs: Annotated[int, Field(ge=1)] = 8,
        keep_level: bool = False,
        speech_only: bool = True,
    ) -> None:
        super().__init__(rate, keep_level, speech_only)
        self.sifts = sifts
        self.max_pfs = max_pfs

    def _decompose(self, samples: np.ndarray) -> np.ndarray:
        from cuefuse_speech.local_means import lmd

        return lmd(samples, self.sifts, self.max_pfs)


class VmdMfcc(RebuiltMfcc):
    """The 39 MFCC features of speech rebuilt from the modes of its variational mode decomposition.

    It differs from `emd-mfcc` only in the decomposition, which follows Dragomiretskiy and Zosso (2014). The centre
    frequencies start evenly spread, the ends are mirrored, and there is no Lagrange multiplier. It stops when the
    centres stand still, or after 500 updates. The centres are fitted anew in each block of 30 s, and a small change
    in the sound can move them. As a rule all modes of speech are kept, so only what lies between them is lost.

    Args:
        rate: Hz to which the sound is resampled.
        modes: How many modes.
        alpha: The penalty on their bandwidth. A lone mode's gain is a half at `rate` / √`alpha` Hz from its centre.
        keep_level: Keep the level of the sound, which is evidence only with a calibrated microphone.
        speech_only: Leave the lane absent for hiss, hum, tones and clicks.
    """

    component = "Mode"
    cpu_per_second = 0.004
    citations = (SPEECH_DECEPTION, VMD)

    def __init__(
        self,
        rate: SampleRate = 8000,
        modes: Annotated[int, Field(ge=1, le=MAX_COMPONENTS)] = 8,
        alpha: Annotated[float, Field(ge=1, le=1e6)] = 2000.0,
        keep_level: bool = False,
        speech_only: bool = True,
    ) -> None:
        super().__init__(rate, keep_level, speech_only)
        self.modes = modes
        self.alpha = alpha

    def _decompose(self, samples: np.ndarray) -> np.ndarray:
        from cuefuse_speech.variational import vmd

        return vmd(samples, self.modes, self.alpha)


def summarise(frames: np.ndarray) -> dict[str, float]:
    """Summarise frames × 39 by each column's deviation, and by the means of the 13 coefficients.

    The mean of a difference depends only on a clip's two ends, so it is left out.
    """
    pooled = pool(frames, mfcc.COLUMNS)
    return {name: value for name, value in pooled.items() if not ("_delta" in name and name.endswith("_mean"))}
