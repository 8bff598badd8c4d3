"""Noise that stands in for a hidden column of a series. A flat line would be nothing that a network has seen."""

from collections.abc import Sequence

import numpy as np

from cuefuse.features import run_means

# The rows of a texture: a column's deviation within a series, the correlation of neighbouring steps, and its limits.
STATISTICS = ("spread", "smoothness", "lowest", "highest")
# At a correlation of one, the filter would divide by zero.
MAX_SMOOTHNESS = 0.999


def column_means(frames: np.ndarray) -> np.ndarray:
    """Shape (columns,), from steps × columns with gaps. NaN where a column has no value."""
    return run_means(frames, np.array([0]))[0] if len(frames) else np.full(frames.shape[1], np.nan)


def texture_of(frames: np.ndarray) -> np.ndarray:
    """`STATISTICS` × columns of one series of steps × columns."""
    frames = np.asfortranarray(frames)  # NumPy reduces a few long columns much faster where each is contiguous.
    centred = frames - column_means(frames)
    variance = column_means(np.square(centred))
    with np.errstate(invalid="ignore", divide="ignore"):
        smoothness = column_means(centred[1:] * centred[:-1]) / variance
    limits = [extreme.reduce(frames, axis=0, initial=np.nan) for extreme in (np.fmin, np.fmax)]
    return np.array([np.sqrt(variance), smoothness, *limits])


def typical_texture(textures: Sequence[np.ndarray]) -> np.ndarray:
    """The median spread and smoothness of some series' textures, and the limits of them all."""
    every = np.stack(textures)
    usual = np.ma.median(np.ma.masked_invalid(every[:, :2]), axis=0).filled(0)
    return np.vstack([usual, np.fmin.reduce(every[:, 2]), np.fmax.reduce(every[:, 3])])


def noise_like(means: np.ndarray, texture: np.ndarray, white: np.ndarray) -> np.ndarray:
    """Steps × columns of first-order autoregressive noise with these `means` and this `texture`.

    Args:
        white: Shape (steps, columns). Independent normal values.
    """
    spread, smoothness, lowest, highest = texture
    delays = np.exp(-2j * np.pi * np.fft.rfftfreq(len(white)))
    spectrum = np.fft.rfft(white, axis=0) / (1 - np.outer(delays, np.clip(smoothness, -MAX_SMOOTHNESS, MAX_SMOOTHNESS)))
    spectrum[0] = 0
    noise = np.fft.irfft(spectrum, len(white), axis=0)
    deviation = noise.std(axis=0)
    # A classifier may take a logarithm, or refuse what no recording could give.
    return np.fmin(np.fmax(means + noise * spread / np.where(deviation > 0, deviation, 1), lowest), highest)
