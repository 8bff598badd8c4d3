"""Sound."""

import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from cuefuse.errors import InputError

# Decoded sound beyond this many bytes (12 minutes at 48 kHz) waits in an unnamed temporary file.
SPOOL_BYTES = 2**27
BLOCK_SAMPLES = 2**20
# Samples. A cut midway between two goes to the later, however the sound was chunked and its times were rounded.
TIE = 1e-4
# Below this correlation, two channels hold one sound with opposite polarity. Spaced microphones stay above it.
OPPOSED = -0.8


class Downmix:
    """Averages the channels of a sound, block by block. A channel of opposite polarity is turned round first."""

    def __init__(self) -> None:
        self._covariance = np.zeros((0, 0))

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Take the next `samples`, of shape (samples, channels), and return their mix, of shape (samples,)."""
        channels = samples.shape[1]
        if channels == 1 or not samples.size:
            return samples[:, :1].ravel()
        if len(self._covariance) != channels:
            self._covariance = np.zeros((channels, channels))
        sums = np.ones(len(samples), samples.dtype) @ samples
        self._covariance += samples.T @ samples - np.outer(sums, sums) / len(samples)
        deviations = np.sqrt(np.maximum(self._covariance.diagonal(), 0))
        loudest = deviations.argmax()
        signs = np.where(self._covariance[loudest] < OPPOSED * deviations * deviations[loudest], -1, 1)
        # The first channel keeps its polarity, so that the mix does not flip when another becomes the loudest.
        return samples @ (signs * signs[0] / channels).astype(samples.dtype)


class _Spool:
    """Samples written once and read back in slices."""

    def __init__(self, blocks: Iterable[np.ndarray]) -> None:
        self._file = tempfile.SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        downmix = Downmix()
        self.size = sum(self._file.write(_mono(block, downmix).tobytes()) for block in blocks) // 4

    def __getitem__(self, samples: slice) -> np.ndarray:
        block = np.empty(samples.stop - samples.start, np.float32)
        with self._lock:
            self._file.seek(4 * samples.start)
            self._file.readinto(block.data)
        return block


class _Stretch(NamedTuple):
    """Unbroken sound: `size` samples of `store` from `first` on, beginning at `time`."""

    store: np.ndarray | _Spool
    first: int
    size: int
    time: float

    def read(self) -> np.ndarray:
        return self.store[self.first : self.first + self.size]

    def sample_at(self, time: float, rate: float) -> int:
        """The number of the nearest sample, from 0 to `size`."""
        return round(min(max((time - self.time) * rate + TIE, 0), self.size))


class Waveform:
    """Mono sound, as float32 samples with full scale at 1.

    Cutting and joining copy nothing. `blocks` goes through a long recording in bounded memory, whereas `samples`
    holds all of it.

    Args:
        samples: Shape (samples,) or (samples, channels). Channels are averaged as by `Downmix`, and integers are
            scaled by their type's range.
        rate: Samples a second.
        start: The time of the first sample, in seconds.
    """

    def __init__(self, samples: Any, rate: float, start: float = 0.0) -> None:
        if isinstance(rate, str) or not 0 < rate < np.inf:
            raise InputError(f"A waveform's rate must be a positive number of Hz, not {rate!r}.")
        self.rate = rate
        mono = _mono(samples, Downmix())
        self._stretches = [_Stretch(mono, 0, len(mono), start)]

    @classmethod
    def from_blocks(cls, blocks: Iterable[np.ndarray], rate: float, start: float = 0.0) -> Self:
        """Make a waveform of any length. A long one is kept in a temporary file.

        Args:
            blocks: Consecutive arrays, each like the `samples` of `Waveform`.
            rate: Samples a second.
            start: The time of the first sample, in seconds.
        """
        spool = _Spool(blocks)
        return cls._of([_Stretch(spool, 0, spool.size, start)], rate)

    @classmethod
    def _of(cls, stretches: list[_Stretch], rate: float) -> Self:
        waveform = cls(np.empty(0, np.float32), rate)
        waveform._stretches = stretches or waveform._stretches
        return waveform

    @classmethod
    def join(cls, parts: Sequence["Waveform"]) -> Self:
        """Put parts of one rate end to end. Each keeps its true times."""
        if len({part.rate for part in parts}) != 1:
            raise InputError("Only waveforms of one rate can be joined.")
        return cls._of([stretch for part in parts for stretch in part._stretches if stretch.size], parts[0].rate)

    def __len__(self) -> int:
        return sum(stretch.size for stretch in self._stretches)

    @property
    def samples(self) -> np.ndarray:
        """All the samples in memory, of shape (samples,)."""
        pieces = [stretch.read() for stretch in self._stretches]
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    def blocks(self, size: int = BLOCK_SAMPLES) -> Iterator[np.ndarray]:
        """Yield the samples in order, at most `size` at a time."""
        for stretch in self._stretches:
            for first in range(stretch.first, stretch.first + stretch.size, size):
                yield stretch.store[first : min(first + size, stretch.first + stretch.size)]

    def even_blocks(self, size: int) -> Iterator[np.ndarray]:
        """The samples in order, exactly `size` at a time but for the last block, however the sound was joined."""
        held: list[np.ndarray] = []
        count = 0
        for block in self.blocks(size):
            held.append(block)
            count += len(block)
            if count >= size:
                samples = np.concatenate(held)
                yield samples[:size]
                held = [samples[size:]]
                count -= size
        if count:
            yield np.concatenate(held)

    @property
    def duration(self) -> float:
        """Seconds of sound, without the gaps between joined parts."""
        return len(self) / self.rate

    @property
    def extent(self) -> tuple[float, float]:
        """The seconds at which the sound begins and ends."""
        last = self._stretches[-1]
        return self._stretches[0].time, last.time + last.size / self.rate

    @property
    def times(self) -> np.ndarray:
        """The time of each sample in seconds, of shape (samples,)."""
        return np.concatenate([stretch.time + np.arange(stretch.size) / self.rate for stretch in self._stretches])

    def clock(self, elapsed: np.ndarray) -> np.ndarray:
        """Convert positions in the samples to true times, which differ after a cut or a join.

        Args:
            elapsed: Seconds of sound since the first sample, of any shape.

        Returns:
            Seconds on the recording's clock, of the same shape.
        """
        begins = np.cumsum([0, *(stretch.size for stretch in self._stretches[:-1])]) / self.rate
        shifts = np.array([stretch.time for stretch in self._stretches]) - begins
        return elapsed + shifts[np.searchsorted(begins[1:], elapsed, side="right")]

    def cut(self, start: float, stop: float) -> Self:
        """Return the part from `start` up to `stop`, in seconds on the recording's clock."""
        kept = []
        for stretch in self._stretches:
            first, last = stretch.sample_at(start, self.rate), stretch.sample_at(stop, self.rate)
            if last > first:
                kept.append(
                    _Stretch(stretch.store, stretch.first + first, last - first, stretch.time + first / self.rate)
                )
        return self._of(kept, self.rate)

    def resample(self, rate: float) -> Self:
        """Return the same sound at `rate` Hz, through soxr and in bounded memory.

        It starts at the same time, and joined parts lose the gaps between them. This waveform's `clock` gives the true
        times. At its own rate, it is returned as it is.
        """
        if rate == self.rate:
            return self
        return self.from_blocks(resample(self.blocks(), self.rate, rate), rate, self.extent[0])

    def __getstate__(self) -> dict[str, Any]:
        held = [_Stretch(stretch.read(), 0, stretch.size, stretch.time) for stretch in self._stretches]
        return {"rate": self.rate, "_stretches": held}

    def __repr__(self) -> str:
        return f"Waveform({self.duration:.3f} s at {self.rate:g} Hz)"


def resample(blocks: Iterable[np.ndarray], old_rate: float, rate: float) -> Iterator[np.ndarray]:
    """Resample consecutive float32 blocks of samples from `old_rate` to `rate` Hz."""
    if old_rate == rate:
        yield from blocks
        return
    import soxr

    stream = soxr.ResampleStream(old_rate, rate, 1)
    yield from map(stream.resample_chunk, blocks)
    yield stream.resample_chunk(np.empty(0, np.float32), last=True)


def _mono(samples: Any, downmix: Downmix) -> np.ndarray:
    array = np.asarray(samples)
    if array.dtype.kind not in "fiu" or array.ndim not in (1, 2):
        raise InputError(f"Samples must be numbers in one or two dimensions, not {array.dtype} {array.shape}.")
    # The last block of stereo sound may hold one sample, or none.
    if array.ndim == 2 and array.size and array.shape[1] > max(array.shape[0], 2):
        raise InputError(f"Samples must be samples × channels, not {array.shape}. Transpose them.")
    if array.dtype.kind in "iu":
        half = 2.0 ** (8 * array.itemsize - 1)
        array = array / half - (array.dtype.kind == "u")
    if not np.isfinite(array).all():
        raise InputError("The samples contain NaN or infinity. Remove or fill those values first.")
    return np.ascontiguousarray(downmix(array.astype(np.float32)) if array.ndim == 2 else array, dtype=np.float32)
