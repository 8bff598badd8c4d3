"""Pitch by autocorrelation (Boersma, *Accurate short-term analysis of the fundamental frequency and the
harmonics-to-noise ratio of a sampled sound*), and the power of the same frames."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from cuefuse.compiling import compiled
from cuefuse_speech import mfcc
from cuefuse_speech.preprocessing import overlapping

# The telephone's, so that any recording of speech holds the whole band.
RATE = 8000
WIDTH, HOP = mfcc.framing(RATE)
# Boersma's method, with Praat's defaults for steps of 10 ms.
PERIODS = 3
VOICING_THRESHOLD = 0.45
SILENCE_THRESHOLD = 0.03
OCTAVE_COST = 0.01
OCTAVE_JUMP_COST = 0.35
VOICING_CHANGE_COST = 0.14
# Voiced candidates kept for a frame: as many multiples of a period as fit the default range.
CANDIDATES = 8
# Lags to a sample. A parabola through whole lags would flatten the narrow peaks of a high first formant.
OVERSAMPLING = 2


class PitchCandidates(NamedTuple):
    """The pitches that each frame may have, the best first.

    Attributes:
        power: Shape (frames,): the mean square of the samples.
        octaves: Shape (frames, `CANDIDATES`), in log₂ Hz.
        strengths: The same shape, up to 1. An empty place has 0.
    """

    power: np.ndarray
    octaves: np.ndarray
    strengths: np.ndarray


def half_window(lowest: float) -> int:
    """Return the samples on each side of a frame's middle, where the `lowest` pitch sought is so many Hz."""
    return max(round(PERIODS * RATE / lowest), WIDTH) // 2


def analyse(blocks: Iterable[np.ndarray], lowest: float, highest: float) -> PitchCandidates:
    """Find the candidates for the pitch around the middle of each MFCC frame.

    Args:
        blocks: Consecutive samples at `RATE`.
        lowest: The lowest pitch sought, in Hz.
        highest: The highest.
    """
    width = 2 * half_window(lowest)
    lags = int(OVERSAMPLING * RATE / lowest) + 3
    size = 2 * scipy.fft.next_fast_len((width + lags // OVERSAMPLING + 2) // 2, real=True)
    window = np.hanning(width + 2)[1:-1].astype(np.float32)
    bins = np.fft.rfftfreq(size, 1 / RATE)
    # Neither rumble, nor the top of the band, which codecs and resamplers each treat in their own way.
    band = (bins >= lowest / 2) & (bins <= mfcc.HIGHEST_SHARE_OF_NYQUIST * RATE / 2)

    def autocorrelation(power: np.ndarray) -> np.ndarray:
        return scipy.fft.dct(power, 1, OVERSAMPLING * size // 2 + 1)[..., :lags] / size

    taper = autocorrelation(np.abs(scipy.fft.rfft(window, size)) ** 2)
    margin = np.zeros((width - WIDTH) // 2, np.float32)
    found = []
    for block in overlapping(chain([margin], blocks, [margin]), mfcc.BATCH_FRAMES * HOP, width - HOP):
        frames = sliding_window_view(block, width)[::HOP]
        spectra = scipy.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * window, size)
        correlations = autocorrelation((spectra.real**2 + spectra.imag**2) * band) / taper
        found.append((correlations[:, 0].copy(), *_candidates(correlations, float(lowest), float(highest))))
    power, octaves, strengths = zip(*found, strict=True)
    return PitchCandidates(np.concatenate(power), np.concatenate(octaves), np.concatenate(strengths))


def track(frames: PitchCandidates, amplitudes: np.ndarray) -> np.ndarray:
    """Choose each frame's pitch, on the best path through the candidates.

    Args:
        frames: As `analyse` gives them.
        amplitudes: Shape (frames,), as shares of the loudest speech's. A frame of amplitude 0 is unvoiced.

    Returns:
        Shape (frames,), in Hz. NaN where unvoiced.
    """
    unvoiced = VOICING_THRESHOLD + np.maximum(2 - amplitudes * (1 + VOICING_THRESHOLD) / SILENCE_THRESHOLD, 0)
    return 2 ** _best_path(frames.octaves, frames.strengths, unvoiced)


@compiled
def _candidates(correlations: np.ndarray, lowest: float, highest: float) -> tuple[np.ndarray, np.ndarray]:
    """The octaves and strengths of the best peaks in frames × lags. An empty place has strength 0."""
    shape = (len(correlations), CANDIDATES)
    octaves, strengths = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    for i in range(len(correlations)):
        r = correlations[i]
        for lag in range(max(int(OVERSAMPLING * RATE / highest), 1), len(r) - 1):
            if r[lag] > VOICING_THRESHOLD / 2 * r[0] > 0 and r[lag - 1] < r[lag] >= r[lag + 1]:
                slope = (r[lag + 1] - r[lag - 1]) / 2
                shift = slope / ((r[lag] - r[lag - 1]) + (r[lag] - r[lag + 1]))
                hertz = OVERSAMPLING * RATE / (lag + shift)
                height = (r[lag] + slope * shift / 2) / r[0]
                # A height above 1 comes of a change in loudness, not of a better period.
                strength = min(height, 1 / height) - OCTAVE_COST * np.log2(highest / hertz)
                place = CANDIDATES - 1
                if lowest <= hertz <= highest and strength > strengths[i, place]:
                    while place and strength > strengths[i, place - 1]:
                        octaves[i, place], strengths[i, place] = octaves[i, place - 1], strengths[i, place - 1]
                        place -= 1
                    octaves[i, place], strengths[i, place] = np.log2(hertz), strength
    return octaves, strengths


@compiled
def _best_path(octaves: np.ndarray, strengths: np.ndarray, unvoiced: np.ndarray) -> np.ndarray:
    """Viterbi's algorithm. The state `CANDIDATES` is the unvoiced one."""
    states = CANDIDATES + 1
    came_from = np.zeros((len(octaves), states), np.uint8)
    before, scores = np.zeros(states), np.zeros(states)
    for i in range(len(octaves)):
        for new in range(states):
            scores[new] = -np.inf
            if new < CANDIDATES and not strengths[i, new]:
                continue
            for old in range(states):
                if not i:
                    cost = 0.0
                elif new < CANDIDATES and old < CANDIDATES:
                    cost = OCTAVE_JUMP_COST * abs(octaves[i, new] - octaves[i - 1, old])
                else:
                    cost = VOICING_CHANGE_COST * (new != old)
                if before[old] - cost > scores[new]:
                    scores[new], came_from[i, new] = before[old] - cost, old
            scores[new] += strengths[i, new] if new < CANDIDATES else unvoiced[i]
        before, scores = scores, before
    path, state = np.empty(len(octaves)), np.argmax(before)
    for i in range(len(octaves) - 1, -1, -1):
        path[i] = octaves[i, state] if state < CANDIDATES else np.nan
        state = came_from[i, state]
    return path
