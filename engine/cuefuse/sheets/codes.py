"""Numbers that stand for "missing", such as -999."""

import numpy as np

from cuefuse.sheets import headings

# What codebooks and loggers write: runs of nines, their neighbours for "refused" and "not asked", and the ends of
# the integer types. They are compared in single precision, in which an array may have stored 999.9.
_WHOLE = [9, 77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 7777, 8888, 9997, 9998, 9999, 32767, 32768, 2**31]
_SIGNED = [*_WHOLE, 99_999, 999_999, 9_999_999, 99_999_999, 999_999_999, 9.99, 99.9, 99.99, 999.9, 999.99, 9999.9]
_CODES = np.unique(np.array([*_SIGNED, *np.negative(_SIGNED), -1, -999.25, 255, 65535, 2**32], dtype=np.float32))
# From here on a number is a fill value, such as netCDF's 9.97e36 or the largest float32.
MIN_FILL = 1e30

# Fewer values than this do not show how far a column spreads.
MIN_VALUES = 8
# A lone code lies this many times the column's spread beyond it. The tail of a skewed measurement seldom does.
LONE_GAP = 3.0
# A tail does not give one value again and again, so a code that occurs MIN_REPEATS times may lie nearer.
REPEATED_GAP, MIN_REPEATS = 0.5, 3
# A value within this share of its own size of the next is one of them, as a saturation of 99 is beside 95.
MIN_RELATIVE_GAP = 0.1

# Numbers below this are also ordinary pulses, ages and scores. One is a code only if it is more than SEVERAL times
# the next whole number above the column's other values: 99 among ratings, but not 88 among pulses of 60.
MAX_SMALL_CODE, SEVERAL = 100, 3
# Values from here up are no rating, small count or action unit.
MIN_LEVEL = 10
# Values keep clear of zero if all but the lowest LOW_SHARE of them reach this share of their median.
# A resting pulse is above half of the usual one.
MIN_CLEARANCE, LOW_SHARE = 0.4, 0.02
# Rows. A sensor that loses its signal for a moment gives runs of zeros that are mostly no longer, and a rest is longer.
MAX_FLICKER = 3


def may_be_code(values: np.ndarray, largest: np.ndarray | float = 0) -> np.ndarray:
    """Find the numbers that some people write for "missing", zero aside.

    Args:
        values: Any shape.
        largest: The largest absolute value among the measurements beside them. It is broadcast against `values`.

    Returns:
        A mask in the shape of `values`.
    """
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    nearest = _CODES[np.searchsorted(_CODES[:-1], single)]
    customary = (nearest == single) | (np.abs(single) >= MIN_FILL)
    ordinary = (single > 0) & (single < MAX_SMALL_CODE) & (single / SEVERAL <= largest + 1)
    return customary & ~ordinary


def missing_codes(column: np.ndarray, heading: str = "", *, series: bool = False) -> np.ndarray:
    """Find the cells that hold a code for "missing".

    That is a customary number far outside the column's other values, or a zero from a sensor that dropped out.

    Args:
        column: Shape (rows,). NaN is unmeasured.
        heading: The column's name, which may tell whether zero is a true value.
        series: Whether the rows are time steps, in order.

    Returns:
        A mask of the same shape. How common a code is does not count against it.
    """
    codes = _customary_codes(column)
    zeros = column == 0
    if zeros.any() and _are_dropouts(np.where(codes, np.nan, column), heading, series):
        # The zeros may have made the column look wider than it is.
        return zeros | _customary_codes(np.where(zeros, np.nan, column))
    return codes


def _are_dropouts(column: np.ndarray, heading: str, series: bool) -> bool:
    """Whether a column's zeros are a sensor's dropouts."""
    zeros = column == 0
    others = column[~zeros & ~np.isnan(column)]
    if not len(others) or others.min() < 0 or headings.names_an_activity(heading):
        return False
    low, median = np.quantile(others, [LOW_SHARE, 0.5], method="lower")
    if low < MIN_CLEARANCE * median:
        return False
    levels = len(np.unique(others))
    if headings.names_a_vital_sign(heading):
        return bool(low >= MIN_LEVEL or (levels > MIN_REPEATS and (others % 1).any()))
    if len(others) < MIN_VALUES or levels <= MIN_REPEATS or low < MIN_LEVEL:
        return False
    edges = np.flatnonzero(np.diff(zeros, prepend=False, append=False))
    run_lengths = edges[1::2] - edges[::2]
    return not series or bool(np.median(run_lengths) <= MAX_FLICKER)


def _customary_codes(column: np.ndarray) -> np.ndarray:
    suspect = may_be_code(column)
    if not suspect.any():
        return suspect
    others = column[~suspect & ~np.isnan(column)].astype(np.float64)
    centre = np.median(others) if len(others) else 0.0
    # A suspect that proves to be a measurement is among the values that those further out are compared with.
    for value in sorted(np.unique(column[suspect]), key=lambda value: abs(value - centre)):
        cells = column == value
        if not len(others) or not _is_code(float(value), int(cells.sum()), others):
            suspect &= ~cells
            others = np.append(others, column[cells])
    return suspect


def _is_code(value: float, repeats: int, others: np.ndarray) -> bool:
    distinct = np.unique(others)
    largest = np.abs(distinct).max()
    if not may_be_code(np.array(value), largest):
        return False
    low, high = np.quantile(others, [0.05, 0.95])
    gap = np.abs(distinct - value).min()
    if low <= value <= high or gap < MIN_RELATIVE_GAP * abs(value):
        return False
    if value < 0 <= distinct[0] and _is_impossible(value, repeats, others):
        return True
    # From the value's inner neighbour to the column's other end, so that sparse events count as spread.
    spread = distinct[distinct < value][-1] - low if value > high else high - distinct[distinct > value][0]
    if len(others) < MIN_VALUES or len(distinct) == 1:
        is_switch = largest == 0 and abs(value) <= 255
        return not is_switch and gap > LONE_GAP * max(spread, largest, 3)
    if gap <= 2 * np.diff(distinct).min():
        return False
    if repeats >= MIN_REPEATS and len(distinct) > MIN_REPEATS:
        return bool(gap > REPEATED_GAP * spread)
    return bool(gap > LONE_GAP * spread)


def _is_impossible(value: float, repeats: int, others: np.ndarray) -> bool:
    """Whether a negative value is out of place among `others`, none of which is negative."""
    if len(others) < MIN_VALUES:
        return bool(others.min() >= MIN_LEVEL)
    if value < -1 or (others % 1).any():
        return True
    if others.max() <= 2:  # A coding such as -1, 0, 1.
        return False
    # A scale that runs on through zero has about as many zeros as it has -1.
    zeros = int((others == 0).sum())
    return not zeros or repeats >= MIN_REPEATS + 2 * zeros
