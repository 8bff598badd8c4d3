"""Telling running numbers, ids and clocks from measurements.

That a column rises shows nothing, since a sheet may be sorted by it. But measurements fall at random: some tie or lie
close together, and others leave gaps. Numbers that were handed out, and clocks, are too even for that.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cuefuse._extraction.ramps import MAX_STRAY, MIN_REGULAR, Ramp, Regularity
from cuefuse._study import headings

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
# Each calendar's count at the start of 2005 and of 2040, and its ticks a day: Unix time in s, ms, µs and ns, then
# Excel's, MATLAB's, SPSS's, .NET's and the Julian day.
_UNIX = [(1.1045e9 * unit, 2.209e9 * unit, 86400 * unit) for unit in (1, 1e3, 1e6, 1e9)]
CALENDARS = [*_UNIX, (38353, 51136, 1), (732313, 745096, 1), (1.3324e10, 1.4428e10, 86400)]
CALENDARS += [(6.324e17, 6.435e17, 864e9), (2453371, 2466154, 1)]
# A study is recorded within so many days. Amounts of the same size, such as salaries, spread far more.
MAX_DAYS = 1500
_DIGITS_OF_A_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){1,2})?")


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


def judge_values(heading: str, sample: Sample, columns: int) -> str | None:
    """Say what a column with one value for each recording is, if it is no measurement.

    Args:
        heading: The column's name.
        sample: Its values.
        columns: How many columns the table has, each of which may look even by chance.

    Returns:
        A few words, such as "a running number", or None for a measurement.
    """
    values, limit = sample.values, MAX_CHANCE / columns
    if len(values) < 2 or values.min() == values.max():
        return None
    whole = not (values % 1).any()
    if headings.names_a_date(heading) or (len(values) >= MIN_VALUES and _are_dates(heading, values)):
        return DATE
    if whole and headings.names_an_id(heading):
        return ID
    if not whole and headings.suggests_a_quantity(heading):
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


def _are_dates(heading: str, values: np.ndarray) -> bool:
    low, high = values.min(), values.max()
    if headings.suggests_a_quantity(heading) and high < 1e9:
        return False
    if any(first <= low and high <= last and high - low <= MAX_DAYS * day for first, last, day in CALENDARS):
        return True
    return all(value % 1 == 0 and _DIGITS_OF_A_DATE.fullmatch(f"{value:.0f}") for value in values)


def _follows(values: np.ndarray, numbers: np.ndarray) -> bool:
    """Whether the values are the numbers in some names, give or take a constant."""
    return len(values) >= MIN_VALUES and np.ptp(values - numbers) == 0 and len(np.unique(values)) >= MIN_VALUES


def _is_running(heading: str, values: np.ndarray, limit: float) -> bool:
    distinct, counts = np.unique(values, return_counts=True)
    whole, untied, steps = not (distinct % 1).any(), len(distinct) == len(values), np.diff(values)
    if untied and whole and headings.suggests_a_count(heading) and len(values) > 2:
        return True
    if headings.suggests_a_clock(heading) and len(distinct) > 3 and max(np.mean(steps >= 0), np.mean(steps <= 0)) > 0.9:
        return True
    if len(distinct) < MIN_VALUES:
        return False
    gaps = np.diff(distinct)
    if untied and distinct[0] in (0, 1) and (gaps == 1).all():
        return True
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
    whole, sizes = not (values % 1).any(), np.bincount(subjects)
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
        if firsts.min() > 1e9 and _are_dates(heading, firsts):
            return DATE
    if steps.sum() < MIN_VALUES - 1:
        return None
    one_pace, long = agree(paces) or agree(rates), mostly(steps >= MIN_VALUES - 1)
    exact = mostly(regularity == Regularity.EXACT)
    if exact and one_pace and mostly(whole):
        return CLOCK
    if headings.suggests_a_quantity(heading):
        return None
    if mostly(regularity >= Regularity.ONE_WAY):
        if _are_dates(heading, firsts):
            return DATE
        # A running sum starts from nothing each time, and a device's clock wherever it has got to.
        goes_on = varying >= MIN_RECORDINGS and np.ptp(firsts) > (MIN_RECORDINGS - 1) * np.median(np.abs(steps * paces))
        if goes_on and long and agree(paces, MAX_ROUGH_PACE_ERROR):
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
