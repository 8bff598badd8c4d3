"""Copies of a row of many numbers, such as an embedding: one is the other rescaled, to within its last digit."""

from collections.abc import Iterator, Sequence

import numpy as np

from cuefuse._extraction.copies.neighbours import MIN_CROWD, Sketch, measured, nearest_pairs, peers, standardised
from cuefuse.signals.table import DISTINCTIVE_VALUES

# The values that are kept of a row: 1 kB.
MAX_VALUES = 128
# Fewer than `DISTINCTIVE_VALUES` tell a row too, if so many have digits enough that at most this share of other rows
# match each. With a scale and a zero fitted, unrelated rows then agree with a chance of at most 0.05⁸, or 4e-11.
MIN_VALUES, MAX_MATCHING_SHARE = 10, 0.05
# Rounding moves a value by half a unit of its last digit. The rest is for the error of the fitted scale.
MAX_ERROR = 0.8
# Digits beyond these are lost in float32, and in what most programs write.
MAX_DIGITS = 6
# The deviation of the difference between standardised rows that rounding can leave. It only saves comparisons.
MAX_DISTANCE = 0.3


def sketch(values: np.ndarray) -> Sketch | None:
    """Sketch a row of numbers.

    Args:
        values: Shape (columns,), NaN where unmeasured.

    Returns:
        At most `MAX_VALUES` of the `values`, and the `width` of the row. None for a few numbers, codes or ratings.
    """
    kept = measured(values)[:: len(values) // (MAX_VALUES + 1) + 1]
    if len(np.unique(kept)) < MIN_VALUES:
        return None
    return {"kind": "row", "values": kept, "width": len(values)}


def copies(sketches: Sequence[Sketch], subjects: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield the pairs of positions that hold one row under two subjects."""
    rows = np.array([each["values"] for each in sketches])
    shapes = standardised(rows.T)[0].T
    sample = peers(np.arange(len(rows)))
    for first, second in nearest_pairs(shapes, subjects):
        if np.std(shapes[first] - shapes[second]) > MAX_DISTANCE:
            continue
        if not (_is_rounded(rows[first], rows[second]) or _is_rounded(rows[second], rows[first])):
            continue
        others = sample[(sample != first) & (sample != second)]
        distinctive = any(_is_distinctive(own, others, rows, shapes) for own in (first, second))
        if distinctive or all(_is_precise(own, others, rows, shapes) for own in (first, second)):
            yield first, second


def _is_distinctive(number: int, others: np.ndarray, rows: np.ndarray, shapes: np.ndarray) -> bool:
    """Whether a row has many different values of its own. One profile in many sizes is how some studies are made."""
    same_profile = np.abs(shapes[others] - shapes[number]).max(axis=1) < 10.0**-MAX_DIGITS
    if same_profile.sum() >= max(MIN_CROWD, len(others) / 2):
        return False
    row = rows[number]
    return len(np.unique(row[_own_columns(row, rows[others])])) >= DISTINCTIVE_VALUES


def _is_precise(number: int, others: np.ndarray, rows: np.ndarray, shapes: np.ndarray) -> bool:
    """Whether a row has `MIN_VALUES` of its own that, to their last digit, hardly any other row has."""
    if len(others) < MIN_CROWD:
        return False
    row = rows[number]
    seen = ~np.isnan(row)
    tolerance = np.zeros(len(row))
    tolerance[seen] = MAX_ERROR * _last_digit(row[seen]) / row[seen].std()
    matching = np.abs(shapes[others] - shapes[number]) <= tolerance
    rare = matching.mean(axis=0) <= MAX_MATCHING_SHARE
    return len(np.unique(row[rare & _own_columns(row, rows[others])])) >= MIN_VALUES


def _own_columns(row: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Where a row differs from the one most like it. The rest may be settings or stimuli that others have too."""
    seen = ~np.isnan(row)
    differing = (others != row) & seen
    differing = differing[differing.any(axis=1)]
    return np.asarray(differing[differing.sum(axis=1).argmin()] if len(differing) else seen)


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
