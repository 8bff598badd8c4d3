"""Telling dates and times of day that are written as numbers from measurements of the same size."""

import re
from collections.abc import Sequence

import numpy as np

# Each calendar's count at the start of 2005 and of 2040, and its ticks a day: Unix time in s, ms, µs and ns, then
# SPSS's and .NET's. Few measurements are so large.
TICK_CALENDARS = [(1.1045e9 * unit, 2.209e9 * unit, 86400 * unit) for unit in (1, 1e3, 1e6, 1e9)]
TICK_CALENDARS += [(1.3324e10, 1.4428e10, 86400), (6.324e17, 6.435e17, 864e9)]
# Excel's, MATLAB's and the Julian day. A sensor's raw counts may well lie in these ranges.
DAY_CALENDARS = [(38353, 51136, 1), (732313, 745096, 1), (2453371, 2466154, 1)]
# A study is recorded within so many days. Amounts of the same size, such as salaries, spread far more.
MAX_DAYS = 1500
# The pauses between a study's waves do not count: up to MAX_PAUSES, and one for every VALUES_A_PAUSE values.
MAX_PAUSES, VALUES_A_PAUSE = 3, 16
# The share of the values that must be dates. The rest are slips.
MIN_DATED = 0.9
# Recordings crowd into days if this share of their pairs has the same day, as in a study of a hundred days.
MIN_SAME_DAY = 0.01
# Of all endings from 00 to 99, the share that can be minutes or seconds.
SEXAGESIMAL = 0.6
# Times of day fall into each quarter of the hour. This is the least share of them in one, where 0.25 is expected.
MIN_IN_QUARTER = 0.1
# Most recordings are made after this hour.
FIRST_HOUR = 6

_YEAR, _MONTH, _DAY = r"(19|20)\d\d", r"(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
_TIME = r"([01]\d|2[0-3])([0-5]\d){1,2}"
_LONG_DATE = re.compile(rf"({_YEAR}{_MONTH}{_DAY}|{_DAY}{_MONTH}{_YEAR}|{_MONTH}{_DAY}{_YEAR})({_TIME})?")
_SHORT_DATE = re.compile(rf"[0-3]\d{_MONTH}{_DAY}|{_DAY}{_MONTH}[0-3]\d")


def are_timestamps(values: np.ndarray) -> bool:
    """Whether values of shape (recordings,) are surely dates: Unix times and the like, or digits as in 31012024."""
    return _in_calendar(values, TICK_CALENDARS) or _spell(values, _LONG_DATE, 8)


def may_be_days(values: np.ndarray) -> bool:
    """Whether values of shape (recordings,) could be a spreadsheet's days, or digits as in 240131."""
    return _in_calendar(values, DAY_CALENDARS) or _spell(values, _SHORT_DATE, 6)


def share_days(values: np.ndarray, subjects: np.ndarray) -> bool:
    """Whether values tie as the days of recordings do: each subject has one day, or all crowd into a few.

    Args:
        values: Days, shape (recordings,).
        subjects: A number for each recording's person, in the same shape.
    """
    days = np.floor(values)
    counts = np.unique(days, return_counts=True)[1]
    if 2 * len(counts) > len(days):
        return False
    visits = np.unique(np.column_stack([subjects, days]), axis=0)
    same_day = (counts * (counts - 1)).sum() / (len(days) * (len(days) - 1))
    return len(visits) == len(np.unique(subjects)) or bool(same_day >= MIN_SAME_DAY)


def are_times_of_day(values: np.ndarray, max_chance: float) -> bool:
    """Whether values are digits as in 1435 or 143502, which end in anything up to 59 and in nothing above.

    Args:
        values: Shape (recordings,).
        max_chance: How likely measurements may be to have such endings.
    """
    times = np.unique(values)
    if times[0] < 0 or times[-1] > 235959 or (times % 1).any():
        return False
    if not (times % 100).any():  # The seconds are always 00.
        times = times / 100
    hours = times // (100 if times[-1] < 2400 else 10_000)
    hundreds, endings = np.divmod(times, 100)
    if endings.max() >= 60 or (hundreds % 100).max() >= 60 or np.median(hours) < FIRST_HOUR or np.ptp(hundreds) == 0:
        return False
    quarters = np.bincount((endings // 15).astype(int), minlength=4)
    return bool(quarters.min() >= MIN_IN_QUARTER * len(times)) and SEXAGESIMAL ** len(times) < max_chance


def _in_calendar(values: np.ndarray, calendars: Sequence[tuple[float, float, float]]) -> bool:
    values = values[values != 0]  # A clock that was never set.
    for first, last, ticks_a_day in calendars:
        dated = values[(first <= values) & (values <= last)]
        if len(dated) and len(dated) >= MIN_DATED * len(values):
            gaps = np.sort(np.diff(np.sort(dated)))
            pauses = min(len(dated) // VALUES_A_PAUSE, MAX_PAUSES)
            return bool(gaps[: len(gaps) - pauses].sum() <= MAX_DAYS * ticks_a_day)
    return False


def _spell(values: np.ndarray, date: re.Pattern[str], digits: int) -> bool:
    """Whether all values but zero fit the pattern. A number has lost any zero that it began with."""
    values = values[values != 0]
    if not len(values) or values.min() < 10 ** (digits - 2) or (values % 1).any():
        return False
    texts = (f"{value:.0f}" for value in values)
    return all(date.fullmatch("0" * (len(text) % 2) + text) for text in texts)
