"""Empirical mode decomposition (Huang et al., *The empirical mode decomposition and the Hilbert spectrum*).

Maxima and minima alternate, so one array holds the knots of both envelopes: knot j is followed on its own
envelope by knot j + 2. The two splines are then solved in one loop, each working while the other waits for a
division. Indices are cast to unsigned in hot loops, which spares numba's test for negative ones. Constant
arguments are cast too, or numba would compile the function again for each value.
"""

import numpy as np
from numba import intp, uintp
from numpy.typing import ArrayLike

from cuefuse.compiling import compiled, inner
from cuefuse_speech.decomposing import MIN_EXTREMA, MIN_SAMPLES, NEGLIGIBLE_RANGE, checked_samples, extract_components

# Knots added beyond each end: two for each envelope, as in Rilling, Flandrin and Gonçalves's method.
MIRRORED = 4


def emd(samples: ArrayLike, sifts: int = 10, max_imfs: int = 20) -> np.ndarray:
    """Split a signal into intrinsic mode functions (IMFs).

    Args:
        samples: One channel, evenly sampled.
        sifts: How many times the mean of the envelopes is taken from each IMF.
        max_imfs: The most IMFs; whatever is slower stays in the residue.

    Returns:
        Float64, of shape (IMFs + 1, samples): the fastest first and the residue last. They sum to `samples`.
    """
    signal = checked_samples(samples, sifts=sifts, max_imfs=max_imfs)
    words = np.zeros(len(signal) // 8 + 1, np.uint64)
    max_knots = len(signal) + 2 * MIRRORED
    knot_times = np.empty(max_knots + 8, np.int64)
    work_space = (words.view(np.uint8), words, knot_times, *np.empty((4, max_knots)))
    return extract_components(signal, max_imfs, lambda row: _sift(row, int(sifts), *work_space))


def pyemd(samples: np.ndarray, sifts: int = 10, max_imfs: int = 20) -> np.ndarray:
    """The same rows as `emd`, computed by PyEMD."""
    from PyEMD import EMD

    signal = np.asarray(samples, np.float64)
    if len(signal) < MIN_SAMPLES:
        return signal[None]
    # Its limits are absolute by default, so a quiet recording would get fewer IMFs.
    sifter = EMD(FIXE=sifts, range_thr=NEGLIGIBLE_RANGE * np.ptp(signal), total_power_thr=0)
    sifter.emd(signal, max_imf=max_imfs)
    return np.vstack(sifter.get_imfs_and_residue())


@compiled
def _sift(
    x: np.ndarray,
    sifts: int,
    turns: np.ndarray,
    words: np.ndarray,
    t: np.ndarray,
    y: np.ndarray,
    chords: np.ndarray,
    slopes: np.ndarray,
    ratios: np.ndarray,
) -> bool:
    """Makes `x` an IMF in place, or returns False on finding it a trend. The other arrays are work space."""
    for _ in range(sifts):
        count = _extrema(x, turns, words, t, y)
        if count < MIN_EXTREMA:
            return False
        first, last = intp(MIRRORED), MIRRORED + count - 1
        first -= _mirror(x, t, y, first, count, intp(1), intp(0))
        last += _mirror(x, t, y, last, count, intp(-1), len(x) - 1)
        _solve_splines(t, y, first, last, chords, slopes, ratios)
        _subtract_mean(x, t, y, first, last, chords, slopes)
    return True


@inner
def _extrema(x: np.ndarray, turns: np.ndarray, words: np.ndarray, t: np.ndarray, y: np.ndarray) -> int:
    """Counts the extrema, and puts their times and values in `t` and `y` from index `MIRRORED` on.

    `turns` is a byte for each sample, and `words` is the same memory eight bytes at a time.
    """
    for i in range(len(x) - 2):
        a, b, c = x[i], x[i + 1], x[i + 2]
        turns[i + 1] = ((a < b) & (b >= c)) | ((a > b) & (b <= c))
    # Slow IMFs seldom turn, so empty words are skipped. Fast ones turn at random, so nothing else branches.
    end = MIRRORED
    for word in range(len(words)):
        if words[word]:
            for byte in range(8):
                t[uintp(end)] = 8 * word + byte
                end += turns[uintp(8 * word + byte)]
    kept = MIRRORED
    for j in range(MIRRORED, end):
        at = t[uintp(j)]
        value = x[uintp(at)]
        if x[uintp(at + 1)] == value:
            # A plateau is an extremum, at its middle, only if the signal turns back after it.
            after = at + 1
            while after < len(x) and x[after] == value:
                after += 1
            if after == len(x) or (x[at - 1] < value) != (x[after] < value):
                continue
            at = round((at + after - 1) / 2)
        t[uintp(kept)], y[uintp(kept)] = at, value
        kept += 1
    return kept - MIRRORED


@inner
def _mirror(x: np.ndarray, t: np.ndarray, y: np.ndarray, outer: int, count: int, inward: int, edge: int) -> int:
    """Reflects extrema beyond knot `outer`, the nearest of `count` to sample `edge`. Returns how many."""
    second = outer + inward
    if (x[edge] <= y[second]) if y[outer] > y[second] else (x[edge] >= y[second]):
        # The end sample lies outside the envelopes, so it becomes a knot and the axis.
        t[outer - inward], y[outer - inward] = edge, x[edge]
        for k in range(MIRRORED - 1):
            source, image = outer + k * inward, outer - (k + 2) * inward
            t[image], y[image] = 2 * edge - t[source], y[source]
        return MIRRORED
    added = min(MIRRORED, count - 1)
    if (2 * t[outer] - t[outer + (added - 1) * inward] - edge) * inward <= 0:
        # About the outer extremum, since both envelopes then reach the end.
        for k in range(1, added + 1):
            source, image = outer + k * inward, outer - k * inward
            t[image], y[image] = 2 * t[outer] - t[source], y[source]
        return added
    # About the end sample. Pairs are swapped to keep each image on its own envelope.
    added = min(MIRRORED, count - count % 2)
    for k in range(added):
        source, image = outer + (k ^ 1) * inward, outer - (k + 1) * inward
        t[image], y[image] = 2 * edge - t[source], y[source]
    return added


@inner
def _end_condition(t: np.ndarray, chords: np.ndarray, end: int, step: int, few: bool) -> tuple[float, float]:
    """(a, b) in slope[end] + a × slope[end + step] = b: not-a-knot, or natural for too `few` knots."""
    outer = chords[min(end, end + step)]
    if few:
        return 0.5, 1.5 * outer
    g, h = t[end + step] - t[end], t[end + 2 * step] - t[end + step]
    following = chords[min(end + step, end + 2 * step)]
    return (g + h) / h, ((3.0 * g + 2.0 * h) * h * outer + following * g * g) / (g + h) / h


@inner
def _solve_splines(
    t: np.ndarray,
    y: np.ndarray,
    first: int,
    last: int,
    chords: np.ndarray,
    slopes: np.ndarray,
    ratios: np.ndarray,
) -> None:
    """The slopes of both cubic splines at knots `first` to `last`, by Thomas's algorithm."""
    for j in range(first, last - 1):
        here, ahead = uintp(j), uintp(j + 2)
        chords[here] = (y[ahead] - y[here]) / (t[ahead] - t[here])
    for j in range(first, first + 2):
        ratios[j], slopes[j] = _end_condition(t, chords, j, intp(2), j + 6 > last)
    for j in range(first + 2, last - 1):
        behind, here, ahead = uintp(j - 2), uintp(j), uintp(j + 2)
        g, h = float(t[here] - t[behind]), float(t[ahead] - t[here])
        scale = 1.0 / (2.0 * (g + h) - h * ratios[behind])
        ratios[here] = g * scale
        slopes[here] = (3.0 * (h * chords[behind] + g * chords[here]) - h * slopes[behind]) * scale
    for j in range(last - 1, last + 1):
        a, b = _end_condition(t, chords, j, intp(-2), j - 6 < first)
        slopes[j] = (b - a * slopes[j - 2]) / (1.0 - a * ratios[j - 2])
    for j in range(last - 2, first - 1, -1):
        slopes[uintp(j)] -= ratios[uintp(j)] * slopes[uintp(j + 2)]


@inner
def _subtract_mean(
    x: np.ndarray, t: np.ndarray, y: np.ndarray, first: int, last: int, chords: np.ndarray, slopes: np.ndarray
) -> None:
    """Takes half of each envelope from `x`, one cubic piece at a time."""
    for j in range(first, last - 1):
        here, ahead = uintp(j), uintp(j + 2)
        begin, scale = t[here], 1.0 / (t[ahead] - t[here])
        bend = slopes[here] + slopes[ahead] - 2.0 * chords[here]
        a, b = 0.5 * y[here], 0.5 * slopes[here]
        c, d = 0.5 * (chords[here] - slopes[here] - bend) * scale, 0.5 * bend * scale * scale
        # An envelope's last piece includes its closing knot, which may be the last sample.
        for i in range(max(begin, 0), min(t[ahead] + (j + 4 > last), len(x))):
            u = float(i - begin)
            x[uintp(i)] -= a + u * (b + u * (c + u * d))
