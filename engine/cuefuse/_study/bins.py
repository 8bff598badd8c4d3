"""Reading labels as numbers, and cutting those into ordered classes.

Edges lie between bins, so there is one fewer than there are bins. A rating on an edge belongs to the bin above it.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from cuefuse.errors import InputError, listing
from cuefuse.sheets import cells as sheet_cells

# What is offered to a study without bins. Quintiles keep 90% of the variance of a normal rating.
USUAL_BINS = 5
# Whole numbers with this many values may be the points of a scale. Two classes have no order to use.
MIN_SCALE_POINTS = 3
# Numbers with more values than this are many: the longest usual Likert scale runs from 0 to 10.
MAX_SCALE_POINTS = 11
# Significant digits in the name of a bin, unless it takes more to tell two apart.
NAME_DIGITS = 3


def as_numbers(labels: Sequence[str]) -> np.ndarray:
    """The value of each label, with a decimal point or comma. NaN where it is not a finite number."""
    numbers = {}
    for label, value in sheet_cells.values(set(labels)).items():
        # Where nothing settles what 1,250 means, a rating is taken to have decimals rather than thousands.
        if value is None and sheet_cells.is_ambiguous(label):
            value = float(label.replace(",", "."))
        is_number = value is not None and math.isfinite(value) and any(map(str.isdigit, label))
        numbers[label] = value if is_number else math.nan
    return np.array([numbers[label] for label in labels], dtype=float)


def read_ratings(labels: Sequence[str], where: str) -> np.ndarray:
    """The labels as numbers. An `InputError` names those that are none, and calls their source `where`."""
    ratings = as_numbers(labels)
    words = sorted({label for label, rating in zip(labels, ratings, strict=True) if math.isnan(rating)})
    if words:
        raise InputError(
            f"{where}: with labels.bins every label must be a number, and these are not: {listing(words, 5)}. "
            f'Under [labels], leave their rows out with ignore = ["{words[0]}"], or give them numbers with '
            f'map = {{"{words[0]}" = "1"}}.'
        )
    return ratings


def is_quantity(numbers: np.ndarray) -> bool:
    """Whether labels (`as_numbers`) cannot be meant as classes: they have many values, and fractions or few repeats."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if len(values) <= MAX_SCALE_POINTS:
        return False
    has_fractions = bool((values % 1).any())
    return has_fractions or 2 * int(np.sum(counts == 1)) > len(values)


def bins_advice(classes: Sequence[str]) -> str | None:
    """A sentence for classes that may be ratings, as 1 to 7 may, though numbers may as well be their names."""
    numbers = as_numbers(classes)
    if np.isnan(numbers).any() or len(numbers) < MIN_SCALE_POINTS:
        return None
    return (
        f"The labels are {len(numbers)} numbers from {numbers.min():g} to {numbers.max():g}, and are taken for "
        f"unrelated classes. If they are ratings, put bins = {suggested_bins(numbers)} under [labels]."
    )


def suggested_bins(numbers: np.ndarray) -> int:
    """A number of bins for these ratings."""
    return min(len(np.unique(numbers[~np.isnan(numbers)])), USUAL_BINS)


def bin_numbers(ratings: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The bin of each rating: 0, 1, ..."""
    return np.searchsorted(edges, ratings, side="right")


def even_edges(ratings: np.ndarray, count: int) -> np.ndarray:
    """The edges of `count` bins that are about equally full, or of one bin for each value if those are fewer.

    Equal ratings stay together, and no bin is empty. An edge lies halfway between two values.
    """
    values, sizes = np.unique(ratings, return_counts=True)
    halfway = (values[:-1] + values[1:]) / 2
    if len(values) <= count:
        return halfway
    # Cut number i has the first i values below it.
    below = np.concatenate([[0], np.cumsum(sizes)])

    def nearest(wanted: float, first: int, last: int) -> int:
        return first + 1 + int(np.abs(below[first + 1 : last] - wanted).argmin())

    cuts = {0, len(values)} | {nearest(len(ratings) * step / count, 0, len(values)) for step in range(1, count)}
    # Quantiles that fell on one tie gave one cut, so the fullest bins that have several values are halved.
    while len(cuts) <= count:
        divisible = [(first, last) for first, last in pairwise(sorted(cuts)) if last - first > 1]
        first, last = max(divisible, key=lambda ends: below[ends[1]] - below[ends[0]])
        cuts.add(nearest((below[first] + below[last]) / 2, first, last))
    return halfway[np.array(sorted(cuts)[1:-1]) - 1]


def given_edges(ratings: np.ndarray, edges: Sequence[float]) -> np.ndarray:
    """The user's edges, without the scale's outer ends, and with each empty bin joined to the one below it."""
    low, high = ratings.min(), ratings.max()
    has_ends = len(edges) > 2 and edges[0] <= low and high <= edges[-1]
    inner = np.array(edges[1:-1] if has_ends else edges, dtype=float)
    filled = np.unique(bin_numbers(ratings, inner))
    if len(filled) < 2:
        raise InputError(
            f"labels.bins: the ratings, which run from {low:g} to {high:g}, all fall into one bin. Give edges that "
            "lie between them, or a number of bins. A rating on an edge belongs to the bin above it."
        )
    return inner[filled[1:] - 1]


def names_by_edges(edges: np.ndarray) -> tuple[str, ...]:
    """Names such as "under 5", "5 to under 10" and "10 or more"."""
    texts = _texts(edges)
    between = (f"{low} to under {high}" for low, high in pairwise(texts))
    return f"under {texts[0]}", *between, f"{texts[-1]} or more"


def names_by_ratings(ratings: np.ndarray, edges: np.ndarray) -> tuple[str, ...]:
    """Names such as "1 to 2" and "3", from the least and greatest rating in each bin."""
    bins = bin_numbers(ratings, edges)
    members = [ratings[bins == number] for number in range(len(edges) + 1)]
    texts = _texts(np.array([(own.min(), own.max()) for own in members]).ravel())
    return tuple(low if low == high else f"{low} to {high}" for low, high in zip(texts[::2], texts[1::2], strict=True))


def _texts(values: np.ndarray) -> list[str]:
    """The values with no more digits than it takes to tell them apart. Whole parts are never rounded."""
    digits = max(NAME_DIGITS, len(str(int(np.abs(values).max()))))
    while True:
        texts = [np.format_float_positional(value + 0.0, digits, fractional=False, trim="-") for value in values]
        if len(set(texts)) == len(set(values)):
            return texts
        digits += 1
