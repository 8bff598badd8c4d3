"""Copies of a long row of numbers, such as an embedding: one is the other rescaled, to within its last digit."""

from collections.abc import Iterator, Sequence

import numpy as np

from cuefuse._extraction.copies.neighbours import MIN_CROWD, Sketch, measured, nearest_pairs, peers, standardised
from cuefuse.signals.table import DISTINCTIVE_VALUES

# The values that are kept of a row: 1 kB.
MAX_VALUES = 128
# Rounding moves a value by half a unit of its last digit. The rest is for the error of the fitted scale.
MAX_ERROR = 0.8
# Digits beyond these are lost in float32, and in what most programs write.
MAX_DIGITS = 6
# The deviation of the difference between standardised rows that rounding can leave. It only saves comparisons.
MAX_DISTANCE = 0.3


def sketch(values: np.ndarray) -> Sketch | None:
    """Some of the `values`, which has one dimension, or None for a few numbers or a row of codes or ratings."""
    kept = measured(values)[:: len(values) // (MAX_VALUES + 1) + 1]
    # A rounded copy has fewer different values than its original, which must be distinctive.
    if len(kept) < DISTINCTIVE_VALUES or len(np.unique(kept)) < DISTINCTIVE_VALUES / 2:
        return None
    return {"kind": "row", "values": kept}


def copies(sketches: Sequence[Sketch], subjects: np.ndarray) -> Iterator[tuple[int, int]]:
    """The pairs of positions that hold one row under two subjects."""
    rows = np.array([each["values"] for each in sketches])
    shapes = standardised(rows.T)[0].T
    sample = peers(np.arange(len(rows)))
    for first, second in nearest_pairs(shapes, subjects):
        if np.std(shapes[first] - shapes[second]) > MAX_DISTANCE:
            continue
        if _is_rounded(rows[first], rows[second]) or _is_rounded(rows[second], rows[first]):
            others = sample[(sample != first) & (sample != second)]
            if any(_is_distinctive(rows[own], shapes[own], rows[others], shapes[others]) for own in (first, second)):
                yield first, second


def _is_distinctive(row: np.ndarray, shape: np.ndarray, others: np.ndarray, other_shapes: np.ndarray) -> bool:
    """Whether a row has many different values of its own, and not just the settings or stimuli that others have."""
    if np.count_nonzero(np.abs(other_shapes - shape).max(axis=1) < 10.0**-MAX_DIGITS) >= max(
        MIN_CROWD, len(others) / 2
    ):
        return False  # One profile in many sizes is how this study is made.
    own = ~np.isnan(row)
    differing = (others != row) & own
    differing = differing[differing.any(axis=1)]
    if len(differing):
        own = differing[differing.sum(axis=1).argmin()]
    return len(np.unique(row[own])) >= DISTINCTIVE_VALUES


def _is_rounded(copy: np.ndarray, original: np.ndarray) -> bool:
    """Whether `copy` is `original` with another scale and zero, rounded."""
    seen = ~np.isnan(copy)
    if (seen == np.isnan(original)).any():
        return False
    copy, original = copy[seen], original[seen]
    units = _last_digit(copy)
    terms = np.column_stack([original, np.ones(len(original))])
    line = np.linalg.lstsq(terms / units[:, None], copy / units)[0]
    return bool((np.abs(copy - terms @ line) <= MAX_ERROR * units).all())


def _last_digit(values: np.ndarray) -> np.ndarray:
    """One unit of each value's last digit, whether the row was rounded to decimals, to significant digits or bits."""
    sizes = np.abs(values)
    sizes[sizes == 0] = sizes[sizes > 0].min()
    leading = 10 ** np.floor(np.log10(sizes))
    shares = 10.0 ** -np.arange(MAX_DIGITS)[:, None]
    units = np.vstack([shares * leading, shares * np.full(len(values), leading.max())])
    multiples = values / units
    # The slack lets through decimals that were held in float32.
    fitting = (np.abs(multiples - np.rint(multiples)) <= 1e-7 * np.abs(multiples)).all(axis=1)
    fitting[MAX_DIGITS - 1] = True
    with np.errstate(over="ignore"):
        halves = values.astype(np.float16)
    if np.array_equal(halves, values):
        return np.maximum(units[fitting].max(axis=0), np.spacing(np.abs(halves)))
    return units[fitting].max(axis=0)
