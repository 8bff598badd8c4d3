"""The range of values that a lane was trained on. Far outside it, as in other units, a classifier only guesses.

The limits are wide, so that a new person or a stronger cue than any in training is still evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from cuefuse._extraction.lane_data import LaneData
from cuefuse.sheets.codes import LONE_GAP, may_be_code

# Widths of the trained range that are allowed beyond it. In Gaussian data that is about 12 deviations from the mean.
MARGIN = 2.0
# Few people say little of the next: the margin grows by this over (people − 1)³. That keeps the share of Gaussian
# newcomers beyond it near 0.5% with two people, and lower with more.
FEW_PEOPLE = 100
# Few values do not show a long tail: the margin also grows by this over their number squared. That keeps the share
# beyond it near 1% for a log-normal feature with six values.
FEW_VALUES = 1000
# A range counts as at least this share of its values' size wide, however alike they were.
MIN_WIDTH = 0.2
# The extreme of a Gaussian sample is about this many times as far from the median as the quartile. A tail that is
# longer widens its margin in proportion, up to the second number of times.
GAUSSIAN_TAIL, MAX_TAIL = 3.0, 10.0
# A feature stays clear of zero if the gap is this share of its range, or the second for what may be a share or a
# small count, as those are zero at times. Few values keep clear by chance, so the third over their number is added.
CLEAR, CLEAR_IF_COUNTED, CLEAR_BY_CHANCE = 0.1, 1.0, 6
# Whole numbers that never fell below this are no small count.
MAX_SMALL_COUNT = 10
# Of such a feature, a value below this share of the least is a sensor that is off or stuck, or is in a larger unit.
NEAR_ZERO = 0.1
# The same holds where every feature is below this share of its usual size at once, among at least this many.
# A few features that range about zero may all be there by rounding.
FAINT, MIN_FAINT_FEATURES = 0.01, 4
# Wild cells in training are told by the range of the others, without this share at each end, and at least one.
TRIMMED = 0.02
# A feature has no range to speak of unless this many values differ from its median.
MIN_VALUES = 4
# More rows add nothing to what is known of a feature's quartiles.
MAX_ROWS = 500
# Features out of range are taken as unmeasured, rather than the lane as absent, up to this share of them,
# and a single one among at least this many.
MAX_WILD_SHARE, MIN_FEATURES_FOR_ONE = 0.1, 5


class Verdict(NamedTuple):
    """Which samples and values are out of range.

    Attributes:
        wild: The values to take as unmeasured, a mask of shape (samples, summaries).
        refused: The samples that give no evidence, a mask of shape (samples,).
        reasons: By recording, why it has no sample left.
    """

    wild: np.ndarray
    refused: np.ndarray
    reasons: dict[int, str]


@dataclass(frozen=True)
class Ranges:
    """Each attribute has a number per summary of the lane, and NaN for one without a range.

    With a baseline it has two: first for the summaries as they were measured, then for their differences.

    Attributes:
        least, most: The trained range, without wild cells.
        low, high: The limits beyond which a value is out of range.
        floor: So is a value that is nearer to zero than this.
        faint: So is a sample in which every value is nearer to zero than this.
    """

    least: np.ndarray
    most: np.ndarray
    low: np.ndarray
    high: np.ndarray
    floor: np.ndarray
    faint: np.ndarray

    @classmethod
    def fit(cls, data: LaneData, samples: np.ndarray, y: np.ndarray, people: int) -> Self:
        """Learn each summary's range from the training samples.

        Args:
            data: The lane's features.
            samples: The rows of `data` to learn from, shape (samples,).
            y: Their classes, as 0, 1, ...
            people: How many people they come from. Fewer give wider limits.
        """
        values = _values(data, samples)
        some = values[:: len(values) // MAX_ROWS + 1]
        shape = _Shape.of(some, MARGIN + FEW_PEOPLE / max(people - 1, 1) ** 3)
        wild = _outside(values, *shape.limits(*shape.trimmed))
        for number in range(y.max() + 1) if wild.any() else ():
            # What most of a class shows is its cue, however rare the class is.
            rows = np.flatnonzero(y == number)
            wild[rows] &= wild[rows].sum(axis=0) <= max(len(rows) / 2, 1)
        values[wild] = np.nan
        least = np.where(shape.varied, np.fmin.reduce(values), np.nan)
        most = np.where(shape.varied, np.fmax.reduce(values), np.nan)
        smallest, size = _quantiles(np.abs(some), [TRIMMED, 0.5])
        faint = np.where(shape.varied & ~shape.whole & (smallest > 0), FAINT * size, np.nan)
        if _all_faint(values, faint).any():
            faint[:] = np.nan
        return cls(least, most, *shape.limits(least, most), faint)

    def judge(self, data: LaneData, samples: np.ndarray) -> Verdict:
        """Which of these samples (ascending), and which of their values, are out of range.

        A recording of several windows keeps the others, unless most are out of range.
        """
        values = _values(data, samples)
        size = data.matrix.shape[1]
        coded = self._codes(values)
        values[coded] = np.nan
        outside = _outside(values, self.low, self.high, self.floor)
        faint = _all_faint(values, self.faint)
        outside[faint] |= np.abs(values[faint]) < self.faint
        wild = outside | coded
        refused = faint | (coded.any(axis=1) & np.isnan(values).all(axis=1))
        if not (outside.any() or refused.any()):
            return Verdict(wild[:, :size], refused, {})
        # A column of a series counts once, and is unmeasured in all its summaries or in none.
        sources = np.resize(np.unique(data.sources, return_inverse=True)[1], values.shape[1])
        for row in np.flatnonzero(outside.any(axis=1)):
            strange = np.unique(sources[outside[row]])
            judged = len(np.unique(sources[~np.isnan(values[row] + self.least)]))
            refused[row] |= len(strange) > max(MAX_WILD_SHARE * judged, judged >= MIN_FEATURES_FOR_ONE)
            wild[row] |= np.isin(sources, strange)
        owner = data.owner[samples]
        reasons = {}
        names = data.names + [f"{name} less its baseline" for name in data.names]
        lost = (2 * np.bincount(owner, refused) > np.bincount(owner))[owner]
        for row in np.flatnonzero(lost & refused):
            recording = int(owner[row])
            if recording not in reasons:
                reasons[recording] = self._reason(names, values[row], np.flatnonzero(outside[row]), faint[row])
        return Verdict(wild[:, :size], refused | lost, reasons)

    def _codes(self, values: np.ndarray) -> np.ndarray:
        """Which values are codes for "missing". A row that comes alone has no column of its own to show that."""
        reach = LONE_GAP * (self.most - self.least)
        far = (values < self.least - reach) | (values > self.most + reach) | ((values == -1) & (self.least >= 0))
        if not far.any():
            return far
        return far & may_be_code(values, np.maximum(np.abs(self.least), np.abs(self.most)))

    def _reason(self, names: Sequence[str], values: np.ndarray, columns: np.ndarray, faint: bool) -> str:
        if not len(columns):
            return 'every value is a code for "missing"'
        first = columns[0]
        found = f"{names[first]} is {values[first]:.6g}"
        trained = f"{self.least[first]:.4g} to {self.most[first]:.4g}"
        if faint:
            return f"the features are all near zero: {found}, and was {trained} in training; check units and sensors"
        others = f", as with {len(columns) - 1} more of the features" if len(columns) > 1 else ""
        return f"{found}, far outside the trained range of {trained}{others}; check units and sensors"

    def state(self) -> dict[str, np.ndarray]:
        """Give the attributes by name, for the model file."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


class _Shape(NamedTuple):
    """What is robustly known of each column.

    `trimmed` is its range without the ends, and `differing` the number of its values that differ from the median.
    """

    margin: float
    quartiles: np.ndarray
    trimmed: np.ndarray
    whole: np.ndarray
    differing: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, margin: float) -> Self:
        found = _quantiles(values, [0.25, 0.5, 0.75, TRIMMED, 1 - TRIMMED])
        count = np.count_nonzero(np.abs(values - found[1]) > 0, axis=0)
        return cls(margin, found[:3], found[3:], ~(np.floor(values) < values).any(axis=0), count)

    @property
    def varied(self) -> np.ndarray:
        return self.differing >= MIN_VALUES

    def limits(self, least: np.ndarray, most: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `low`, `high` and `floor` of `Ranges`, for columns with this range."""
        lower, median, upper = self.quartiles
        width = np.maximum(most - least, MIN_WIDTH * np.abs(median))
        count = np.where(self.varied, self.differing, np.nan)
        reach = (self.margin + FEW_VALUES / count**2) * np.where(width > 0, width, np.nan)
        # The gap between zero and the range, which is negative where the range holds zero.
        gap = np.maximum(least, -most)
        counted = (self.whole & (gap < MAX_SMALL_COUNT)) | ((least > 0) & (most <= 1))
        share = np.where(counted, CLEAR_IF_COUNTED, CLEAR) + CLEAR_BY_CHANCE / count
        clear = (gap > 0) & (gap >= share * (most - least))
        return (
            least - reach * _tail(median - least, median - lower),
            most + reach * _tail(most - median, upper - median),
            np.where(clear, NEAR_ZERO * gap, np.nan),
        )


def _values(data: LaneData, samples: np.ndarray) -> np.ndarray:
    """A copy of the samples' values, in the order of `Ranges`."""
    if data.measured is None:
        return data.matrix[samples]
    return np.hstack([data.measured[samples], data.matrix[samples]])


def _tail(to_end: np.ndarray, to_quartile: np.ndarray) -> np.ndarray:
    """How many times as long as a Gaussian's each tail is, from 1 to `MAX_TAIL`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.clip(np.nan_to_num(to_end / to_quartile) / GAUSSIAN_TAIL, 1, MAX_TAIL)


def _quantiles(values: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """Shares × columns, ignoring NaN. Each is a value of its column, and of two the nearer to the median."""
    ordered = np.sort(values, axis=0)
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=0) - 1, 0)
    rows = [np.ceil(share * last) if share < 0.5 else np.floor(share * last) for share in shares]
    return np.take_along_axis(ordered, np.array(rows, dtype=int), axis=0)


def _outside(values: np.ndarray, low: np.ndarray, high: np.ndarray, floor: np.ndarray) -> np.ndarray:
    return (values < low) | (values > high) | (np.abs(values) < floor)


def _all_faint(values: np.ndarray, faint: np.ndarray) -> np.ndarray:
    """The rows in which enough values can be judged, and all that can are below `faint`."""
    sizes = np.abs(values)
    return ~(sizes >= faint).any(axis=1) & (np.count_nonzero(sizes < faint, axis=1) >= MIN_FAINT_FEATURES)
