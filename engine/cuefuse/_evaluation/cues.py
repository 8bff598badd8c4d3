"""Which named features differ between classes, with subjects as the unit."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtr, stdtrit

from cuefuse._fusion.dependence import cells
from cuefuse._study.labels import Labels
from cuefuse.features import run_means

FIELDS = ("feature", "class", "effect", "low", "high", "p", "p_corrected", "subjects")
# Features are tested in blocks of about this many values, since a test makes a dozen copies of them.
BLOCK_VALUES = 2**19


def cue_table(
    values: np.ndarray, names: Sequence[str], labels: Labels, counts: tuple[csr_array, np.ndarray] | None = None
) -> list[dict[str, Any]]:
    """Test each feature for a difference between a class and the rest, on each subject's means.

    The test is Welch's where subjects have one label (with the pooled variance if that gives a larger error), the
    paired one where they have both, and between the two otherwise.

    Args:
        values: Shape (recordings, features), NaN where unmeasured.
        names: The features' names.
        labels: Each recording's class and subject.
        counts: Further features, whose names come last: a sparse matrix with a row for each recording, and which
            recordings were measured.

    Returns:
        A row of `FIELDS` for each feature that can be tested (with more than two classes, for each class too), most
        significant first. `effect` is Hedges' g, `low` to `high` its 95% interval, and `p_corrected` is Holm's over
        the whole table.
    """
    positive = labels.classes.index(labels.positive or labels.classes[0])
    numbers = [positive] if len(labels.classes) == 2 else range(len(labels.classes))
    _, firsts, cell = np.unique(cells(labels.y, labels.units), return_index=True, return_inverse=True)
    # A block of one feature would be summed in another order, and so rounded differently.
    blocks = np.array_split(values, max(min(values.size // BLOCK_VALUES, values.shape[1] // 2), 1), axis=1)
    cell_means: Iterable[np.ndarray] = (_means(block, cell, len(firsts)) for block in blocks)
    if counts is not None:
        cell_means = chain(cell_means, _sparse_means(*counts, cell, len(firsts)))
    parts = []
    for means in cell_means:
        parts.append([_contrast(means, labels.y[firsts] == number, labels.units[firsts]) for number in numbers])
    effect, low, high, p, subjects = np.hstack(list(np.concatenate(parts, axis=2)))
    titles = [(name, labels.classes[number]) for number in numbers for name in names]

    order = np.flatnonzero(~np.isnan(p))
    order = order[np.argsort(p[order], kind="stable")]
    holm = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    figures = np.column_stack([effect[order], low[order], high[order], p[order], holm]).tolist()
    return [
        dict(zip(FIELDS, (*titles[test], *row, int(subjects[test])), strict=True))
        for test, row in zip(order, figures, strict=True)
    ]


def _contrast(values: np.ndarray, own: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Compare one class with the rest in every feature.

    Args:
        values: Shape (rows, features), with a row for each subject and class.
        own: Which rows are of the class.
        units: The subject of each row.

    Returns:
        Shape (5, features): the effect, its interval's two ends, p, and the number of subjects.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        sides = [_means(values[rows], units[rows], units.max() + 1) for rows in (own, ~own)]
        seen = [~np.isnan(side) for side in sides]
        # The class and the rest have `a` and `b` subjects.
        a, b = (rows.sum(axis=0) for rows in seen)
        centres = [np.nansum(side, axis=0) / n for side, n in zip(sides, (a, b), strict=True)]
        first, second = (np.nan_to_num(side - centre) for side, centre in zip(sides, centres, strict=True))
        scatter_a, scatter_b = np.square(first).sum(axis=0), np.square(second).sum(axis=0)
        part_a, part_b = scatter_a / (a * (a - 1)), scatter_b / (b * (b - 1))
        pooled = (scatter_a + scatter_b) / (a + b - 2)
        # Subjects who are on both sides cancel what the two means have in common.
        common = (first * second).sum(axis=0) / np.sqrt(a * (a - 1) * b * (b - 1))
        # Welch's error alone collapses where a small class happens not to vary, as with a rare gesture.
        error = np.sqrt(np.maximum(np.maximum(part_a + part_b, pooled * (1 / a + 1 / b)) - 2 * common, 0))
        welch = np.square(part_a + part_b) / (part_a**2 / (a - 1) + part_b**2 / (b - 1))
        freedom = np.where((seen[0] & seen[1]).any(axis=0), np.minimum(a, b) - 1, welch)
        # The effect's unit is the spread of the rows: a subject's mean over many other classes hardly varies.
        residuals = values - np.where(own[:, None], *centres)
        rows = (~np.isnan(residuals)).sum(axis=0)
        hedges_correction = 1 - 3 / (4 * rows - 9)
        deviation = np.sqrt(np.nansum(np.square(residuals), axis=0) / (rows - 2)) / hedges_correction
        # A feature that is constant but for rounding error has no effect to measure.
        deviation[deviation <= 1e-9 * np.abs(centres).max(axis=0)] = np.nan
        effect = (centres[0] - centres[1]) / deviation
        spread = error / deviation
        subjects = (seen[0] | seen[1]).sum(axis=0)
        # The interval also allows for the deviation being an estimate.
        half_width = stdtrit(freedom, 0.975) * np.sqrt(spread**2 + effect**2 / (2 * subjects))
        p = 2 * stdtr(freedom, -np.abs(effect) / spread)
        return np.array([effect, effect - half_width, effect + half_width, p, subjects])


def _sparse_means(values: csr_array, measured: np.ndarray, units: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """`_means` of the `measured` rows of a sparse matrix, a block of features at a time."""
    rows = np.flatnonzero(measured)
    members = csr_array((np.ones(len(rows)), (units[rows], rows)), shape=(count, len(units)))
    sums, sizes = (members @ values).tocsc(), np.bincount(units[rows], minlength=count)
    width = max(BLOCK_VALUES // count, 1)
    for first in range(0, values.shape[1], width):
        yield sums[:, first : first + width].toarray() / np.where(sizes, sizes, np.nan)[:, None]


def _means(values: np.ndarray, units: np.ndarray, count: int) -> np.ndarray:
    """The mean of the rows of each of `count` units, shape (count, features). NaN where a unit has no value."""
    order = np.argsort(units, kind="stable")
    present, firsts = np.unique(units[order], return_index=True)
    means = np.full((count, values.shape[1]), np.nan)
    if len(present):
        means[present] = run_means(values[order], firsts)
    return means
