"""Rebuilding speech from the components that correlate best with it."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np

from cuefuse_speech.preprocessing import overlapping

# Samples to rows of components, with the residue last.
Decomposition = Callable[[np.ndarray], np.ndarray]

# About the paper's mean clip, 28 s, so that correlations are taken over as much speech as there.
BLOCK_SECONDS = 30
# Several periods of the slowest IMF that reaches the mel bands, so that end effects are faded out.
OVERLAP_SECONDS = 0.25
# Sound is silent where it varies by under this share of its deviation (−80 dB) for this many samples.
FLAT_SHARE = 1e-4
FLAT_SAMPLES = 16
# Re-encoding moves a correlation by a few hundredths, about this share of a typical threshold of 0.24.
RAMP = 0.15


def correlations(components: np.ndarray, signal: np.ndarray) -> np.ndarray:
    """Return Pearson's coefficient of each of components × samples with the signal, of shape (components,)."""
    # einsum keeps to one thread, where BLAS would start more than these sums repay.
    centred = signal - signal.mean(dtype=np.float64)
    rows = (row - row.mean() for row in components)
    projections = [np.einsum("j,j", row, centred) / np.sqrt(np.einsum("j,j", row, row)) for row in rows]
    return np.array(projections) / np.sqrt(np.einsum("j,j", centred, centred))


def weights(coefficients: np.ndarray) -> np.ndarray:
    """Each component's share in the sum: 1 above the threshold (the coefficients' deviation), else 0.

    Within `RAMP` of the threshold the share rises evenly, or a codec's noise could flip a whole IMF.
    """
    threshold = coefficients.std()
    if not 0 < threshold <= coefficients.max():
        return (coefficients == coefficients.max()).astype(float)
    return np.interp(coefficients / threshold, [1 - RAMP, 1 + RAMP], [0, 1])


def varying(samples: np.ndarray) -> np.ndarray:
    """Which samples lie outside digital silence."""
    starts = FLAT_SAMPLES * np.arange(max(len(samples) // FLAT_SAMPLES, 1))
    ranges = np.maximum.reduceat(samples, starts) - np.minimum.reduceat(samples, starts)
    return np.repeat(ranges > FLAT_SHARE * samples.std(), np.diff(starts, append=len(samples)))


class ComponentChoice(NamedTuple):
    """Which samples are `live`, the `components` of those, and each one's correlation with them.

    Digital silence is left out: it has no extrema, and a spline across it swings far beyond the signal.
    """

    live: np.ndarray
    components: np.ndarray
    coefficients: np.ndarray

    @classmethod
    def of(cls, samples: np.ndarray, decompose: Decomposition) -> Self:
        """Decompose the samples that lie outside digital silence, and correlate each component with them."""
        live = varying(samples)
        sound = samples[live]
        components = decompose(sound)[:-1]
        return cls(live, components, correlations(components, sound) if len(components) else np.empty(0))

    @property
    def shares(self) -> np.ndarray:
        """Each component's weight in the rebuilt sound, from 0 to 1."""
        return weights(self.coefficients) if len(self.coefficients) else self.coefficients

    def rebuilt(self, samples: np.ndarray) -> np.ndarray:
        """The sum of the chosen components as float32, or the samples if they have none. Silence stays silent."""
        rebuilt = np.zeros(len(samples), np.float32)
        chosen = (share * row for share, row in zip(self.shares, self.components, strict=True) if share)
        rebuilt[self.live] = sum(chosen) if len(self.components) else samples[self.live]
        return rebuilt


def reconstruct(samples: np.ndarray, decompose: Decomposition) -> np.ndarray:
    """Rebuild samples from their chosen components, as float32 of the same shape."""
    return ComponentChoice.of(samples, decompose).rebuilt(samples)


def reconstruct_blocks(blocks: Iterable[np.ndarray], rate: int, decompose: Decomposition) -> Iterator[np.ndarray]:
    """Rebuild a long sound at `rate` Hz in blocks of 30 s, each faded into the next, and yield it in order."""
    overlap = round(OVERLAP_SECONDS * rate)
    fade = np.sin(np.linspace(0, np.pi / 2, overlap, dtype=np.float32)) ** 2
    tail = np.empty(0, np.float32)
    for block in overlapping(blocks, BLOCK_SECONDS * rate, overlap):
        rebuilt = reconstruct(block, decompose)
        if len(tail):
            rebuilt[:overlap] = tail + fade * (rebuilt[:overlap] - tail)
        yield rebuilt[:-overlap]
        tail = rebuilt[-overlap:]
    yield tail
