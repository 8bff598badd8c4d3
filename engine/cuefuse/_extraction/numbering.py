"""Telling running numbers, ids and clocks from measurements.

That a column rises shows nothing, since a sheet may be sorted by it. But measurements fall at random: some tie or lie
close together, and others leave gaps. Numbers that were handed out, and clocks, are too even for that.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cuefuse._extraction import dates
from cuefuse._extraction.ramps import MAX_STRAY, MAX_WRAPS, MIN_REGULAR, Ramp, Regularity
from cuefuse.sheets import headings

RUNNING_NUMBER, PERSON_NUMBER, TRIAL_NUMBER = "a running number", "a number for each subject", "a trial number"
DATE, CLOCK, ID = "a date or a time of day", "a counter or a clock", "an id"

# The chance that one of a table's true columns is taken for a running number, at the very worst.
MAX_CHANCE = 1e-3
# Of the gaps between sorted random values, rounded or not, at most this share is within half of any one size.
EVEN_BY_CHANCE = 0.41
# A numbering that starts again in each of three classes has two thirds of the ties that measurements would.
MAX_TIES = 0.7
# Fewer values than this may be a rating's, however even they are.
MIN_VALUES = 8
# The share of a study's recordings that must agree on a column of their series.
MIN_AGREEING = 0.8
# Clocks of one make keep the same pace to within this share.
MAX_PACE_ERROR = 0.01
# The same for a few uneven ticks, and the recordings that it takes to show a clock going on from one to the next.
MAX_ROUGH_PACE_ERROR, MIN_RECORDINGS = 0.15, 4
# A clock's ticks a second: days, hours, minutes, and seconds down to nanoseconds.
TICK_RATES = np.array([1 / 86400, 1 / 3600, 1 / 60, 1, 1e3, 1e6, 1e7, 1e9])
# Scores on a scale of 0 to 100 come this near to both of its ends.
MAX_FROM_END = 10


@dataclass(frozen=True)
class Sample:
    """One column's value in each recording that has one, in the manifest's order. All have shape (recordings,).

    Attributes:
        subjects: A number for each recording's person.
        id_numbers: The last number in the recording's id, or NaN.
        subject_numbers: The last number in the name of its subject, or NaN.
    """

    values: np.ndarray
    subjects: np.ndarray
    id_numbers: np.ndarray
    subject_numbers: np.ndarray

    def with_values(self, values: np.ndarray) -> "Sample":
        """The same recordings with another column's values, leaving out those whose value is not finite."""
        seen = np.isfinite(values)
        return Sample(values[seen], self.subjects[seen], self.id_numbers[seen], self.subject_numbers[seen])


def judge_values(heading: str, sample: Sample, columns: int) -> str | None:
    """Say what a column with one value for each recording is, if it is no measurement.

    Args:
        heading: The column's name.
        sample: Its values.
        columns: How many columns the table has, each of which may look even by chance.

    Returns:
        A few words, such as "a running number", or None for a measurement.
    """
    values = sample.values
    limit = MAX_CHANCE / columns
    if len(values) < 2 or values.min() == values.max():
        return None
    whole = not (values % 1).any()
    if headings.names_a_date(heading) or _are_dates(heading, sample, limit):
        return DATE
    if whole and headings.names_an_id(heading):
        return ID
    if _counts_rows(values):
        return RUNNING_NUMBER
    if headings.suggests_a_quantity(heading):
        return TRIAL_NUMBER if _counts_trials(sample) else None
    if _are_sorted_scores(values) and not (headings.suggests_a_count(heading) or headings.suggests_a_clock(heading)):
        return None
    order = np.lexsort((values, sample.subjects))
    same_person = np.diff(sample.subjects[order]) == 0
    own_gaps = np.diff(values[order])[same_person]
    if len(own_gaps) and not own_gaps.any():
        firsts = np.sort(order[np.append(True, ~same_person)])
        named = _follows(values[firsts], sample.subject_numbers[firsts])
        return PERSON_NUMBER if named or _is_running(heading, values[firsts], limit) else None
    if _follows(values, sample.id_numbers) or _is_running(heading, values, limit):
        return RUNNING_NUMBER
    if len(own_gaps) and _runs_within_subjects(heading, sample, own_gaps, limit):
        return TRIAL_NUMBER if whole else CLOCK
    return None


def goes_one_way(values: np.ndarray) -> bool:
    """Whether values of shape (rows,) only rise or only fall, apart from ties and a rare step back."""
    steps = np.diff(values)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(rises + falls > 0 and min(rises, falls) <= MAX_WRAPS * (rises + falls))


def _are_dates(heading: str, sample: Sample, limit: float) -> bool:
    values = sample.values
    if len(values) < MIN_VALUES:
        return False
    if headings.suggests_a_quantity(heading):
        return values.max() > 1e9 and dates.are_timestamps(values)
    if dates.are_timestamps(values) or dates.are_times_of_day(values, limit):
        return True
    if not dates.may_be_days(values):
        return False
    return headings.suggests_a_clock(heading) or goes_one_way(values) or dates.share_days(values, sample.subjects)


def _counts_rows(values: np.ndarray) -> bool:
    """Whether the values are 0, 1, 2, ... or 1, 2, 3, ... in any order, as a manifest's order need not be a sheet's."""
    ordered = np.sort(values)
    return len(values) >= MIN_VALUES and ordered[0] in (0, 1) and bool((np.diff(ordered) == 1).all())


def _counts_trials(sample: Sample) -> bool:
    """Whether each subject's values are 0, 1, 2, ... or 1, 2, 3, ... in the order of the rows."""
    order = np.argsort(sample.subjects, kind="stable")
    subjects = sample.subjects[order]
    trials = np.arange(len(order)) - np.searchsorted(subjects, subjects)
    firsts = set(sample.values[order] - trials)
    return len(order) >= MIN_VALUES and trials.max() >= 2 and firsts in ({0}, {1})


def _are_sorted_scores(values: np.ndarray) -> bool:
    """Sorted scores that fill a scale of 0 to 100 are as even as row numbers with gaps. The findings name them."""
    fill_scale = 0 <= values.min() < MAX_FROM_END and 100 - MAX_FROM_END < values.max() <= 100
    gaps = np.diff(np.unique(values))
    return fill_scale and np.mean(gaps > 1.5 * gaps.min()) > MAX_WRAPS and goes_one_way(values)


def _follows(values: np.ndarray, numbers: np.ndarray) -> bool:
    """Whether the values are the numbers in some names, give or take a constant."""
    return len(values) >= MIN_VALUES and np.ptp(values - numbers) == 0 and len(np.unique(values)) >= MIN_VALUES


def _is_running(heading: str, values: np.ndarray, limit: float) -> bool:
    distinct, counts = np.unique(values, return_counts=True)
    whole = not (distinct % 1).any()
    untied = len(distinct) == len(values)
    if untied and whole and headings.suggests_a_count(heading) and len(values) > 2:
        return True
    steps = np.diff(values)
    if headings.suggests_a_clock(heading) and len(distinct) > 3 and max(np.mean(steps >= 0), np.mean(steps <= 0)) > 0.9:
        return True
    if len(distinct) < MIN_VALUES:
        return False
    gaps = np.diff(distinct)
    # Where each value occurs equally often, the numbering starts again or each number serves several rows.
    sorted_gaps = gaps if np.ptp(counts) == 0 else np.diff(np.sort(values))
    if _even_by_chance(sorted_gaps, 0.5) < limit or _even_by_chance(steps, 1e-6) < limit:
        return True
    if not whole or np.abs(distinct).max() > 2**53:
        return False
    ties, expected = _ties(values, np.zeros(len(values)))
    return ties <= MAX_TIES * expected and _so_few_by_chance(ties, expected) < limit


def _runs_within_subjects(heading: str, sample: Sample, own_gaps: np.ndarray, limit: float) -> bool:
    """`own_gaps` are those between the sorted values of each subject."""
    values, subjects = sample.values, sample.subjects
    whole = not (values % 1).any()
    sizes = np.bincount(subjects)
    if whole and own_gaps.all() and headings.suggests_a_count(heading):
        return True
    if headings.suggests_a_clock(heading) and len(own_gaps) >= MIN_VALUES:
        order = np.argsort(subjects, kind="stable")
        if sizes.max() > 2 and (np.diff(values[order])[np.diff(subjects[order]) == 0] > 0).all():
            return True
    if np.median(sizes[sizes > 0]) < 3:
        # Between a person's only two recordings, a true effect makes as even a step as any numbering.
        return set(values.tolist()) == {1, 2} and bool(own_gaps.all()) and 0.5 ** len(own_gaps) < limit
    if np.mean(own_gaps == 0) > MAX_STRAY:
        return False
    # A true effect of each of several classes makes steps too, but hardly within a tenth of one size.
    if _even_by_chance(own_gaps, 0.1) < limit:
        return True
    if not whole or np.abs(values).max() > 2**53:
        return False
    return _so_few_by_chance(*_ties(values, subjects)) < limit


def _even_by_chance(gaps: np.ndarray, tolerance: float) -> float:
    """The chance that so many gaps between measurements are within `tolerance`, a share, of their median."""
    usual = np.sort(gaps)[len(gaps) // 2]
    even = np.count_nonzero(np.abs(gaps - usual) < tolerance * abs(usual))
    if even < MIN_REGULAR * len(gaps):
        return 1.0
    from scipy.special import bdtrc

    return float(bdtrc(even - 1, len(gaps), EVEN_BY_CHANCE))


def _ties(values: np.ndarray, groups: np.ndarray) -> tuple[int, float]:
    """How many pairs of whole numbers tie within their groups, and how many at least would among measurements.

    Whatever the distribution, a pair is as likely to tie as its first is to exceed its second by any given step.
    """
    units = (values - values.min()).astype(np.int64)
    units //= np.gcd.reduce(units)
    # Complex numbers sort by their real part and then by their imaginary part, so each is a pair (group, value).
    distinct, counts = np.unique(groups + 1j * units, return_counts=True)
    neighbours = []
    for step in (1, 2):
        places = np.searchsorted(distinct[:-1], distinct + 1j * step)
        neighbours.append((counts * counts[places])[distinct[places] == distinct + 1j * step].sum())
    return int((counts * (counts - 1)).sum() // 2), float(np.mean(neighbours)) / 2


def _so_few_by_chance(ties: int, expected: float) -> float:
    from scipy.special import pdtr

    return float(pdtr(ties, expected))


def judge_ramps(heading: str, ramps: Sequence[Ramp], varying: int) -> str | None:
    """Say what a column of a series is, if it is no measurement.

    Args:
        heading: The column's name.
        ramps: One for each recording in which the column goes one way.
        varying: In how many recordings it varies at all.

    Returns:
        A few words, or None for a measurement.
    """
    if not ramps or len(ramps) < MIN_AGREEING * varying:
        return None
    regularity, steps, firsts, paces, rates, whole = np.array(ramps, dtype=np.float64).T

    def mostly(true: np.ndarray) -> bool:
        return bool(true.sum() >= MIN_AGREEING * varying)

    def agree(speeds: np.ndarray, error: float = MAX_PACE_ERROR) -> bool:
        usual = np.median(speeds)
        return mostly(np.abs(speeds - usual) < error * abs(usual))

    if mostly(regularity >= Regularity.ONE_WAY):
        counts = (headings.suggests_a_count(heading) or headings.names_an_id(heading)) and mostly(whole)
        if counts or headings.suggests_a_clock(heading):
            return CLOCK
        if firsts.min() > 1e9 and dates.are_timestamps(firsts):
            return DATE
    if steps.sum() < MIN_VALUES - 1:
        return None
    one_pace = agree(paces) or agree(rates)
    exact = mostly(regularity == Regularity.EXACT)
    if exact and one_pace and mostly(whole):
        # Row numbers start from 0 or 1, or go on from where another recording's ended.
        lows, highs = np.sort([firsts, firsts + steps * paces], axis=0)
        numbers_rows = np.isin(lows, [0, 1]) | np.isin(lows - 1, highs)
        from_start = lows.min() in (0, 1)
        if not headings.suggests_a_quantity(heading) or (from_start and mostly(numbers_rows & (np.abs(paces) == 1))):
            return CLOCK
    if headings.suggests_a_quantity(heading):
        return None
    if mostly(regularity >= Regularity.ONE_WAY):
        if dates.are_timestamps(firsts) or dates.may_be_days(firsts):
            return DATE
        # A running sum starts from nothing each time, and a device's clock wherever it has got to.
        goes_on = varying >= MIN_RECORDINGS and np.ptp(firsts) > (MIN_RECORDINGS - 1) * np.median(np.abs(steps * paces))
        if goes_on and mostly(steps >= MIN_VALUES - 1) and agree(paces, MAX_ROUGH_PACE_ERROR):
            return CLOCK
    if not mostly(regularity >= Regularity.DRIFTING):
        return None
    keeps_time = mostly((np.abs(np.abs(rates[:, None]) / TICK_RATES - 1) < MAX_PACE_ERROR).any(axis=1))
    if keeps_time or (exact and one_pace):
        return CLOCK
    # Beside a time column, a clock that is in no unit of time counts whole ticks.
    if rates.any() and not mostly(whole):
        return None
    return CLOCK if mostly(regularity >= Regularity.JITTERED) and (one_pace or mostly(whole)) else None
