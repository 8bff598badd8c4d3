"""The unit of a clock and the rate of a table's rows, as far as the file states or shows them."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from cuefuse.sheets import Sheet
from cuefuse.sheets.cells import is_date, number
from cuefuse.sheets.roles import bare_heading

# Ticks a second.
UNITS = {"d": 1 / 86400, "h": 1 / 3600, "min": 1 / 60, "s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SPELLINGS = {
    "ms": r"ms|m ?secs?|milli ?sec(ond)?s?|millis",
    "us": r"[uμ] ?s(ec)?|micro ?sec(ond)?s?|micros",
    "ns": r"ns(ec)?|nano ?sec(ond)?s?",
    "s": r"s|sec(ond)?s?",
    "min": r"min(ute)?s?",
    "h": r"h|hrs?|hours?",
    "d": r"days?",
}
_NAMES = {
    "d": "days",
    "h": "hours",
    "min": "minutes",
    "s": "seconds",
    "ms": "milliseconds",
    "us": "microseconds",
    "ns": "nanoseconds",
}
_NUMBER = r"(\d+(?:[.,]\d+)?(?:e[+-]?\d+)?)"
_PERIOD = re.compile(rf"{_NUMBER} ?(\w+) ?/ ?sample")
_RATE = re.compile(
    rf"(?:(?:sampl(?:e|ing)|frame)[ _]?(?:rate|freq(?:uency)?)|^\W*(?:fps|rate|fs))(?:\W|hz)*{_NUMBER} ?(khz)?"
)
_PER_SECOND = re.compile(rf"{_NUMBER} ?samples ?/ ?sec()")

# Seconds at the start of 2001 and of 2040 in Unix time, and in the calendar of .NET with its ticks a second.
UNIX_YEARS, DOTNET_YEARS, DOTNET_TICKS = (9.78e8, 2.209e9), (6.311e10, 6.435e10), 1e7
# Seconds between rows. With longer steps, numbers as large as Unix times may be a device's microseconds.
MAX_UNIX_STEP = 300
# The same years in a spreadsheet's days. Steps below MAX_DAY_STEP would be over 1000 rows a second.
DAY_YEARS, MAX_DAY_STEP = (36892, 51136), 1e-3
# The raw samples of an eye tracker come this many times a second. Only one unit can fit so narrow a range.
TRACKER_RATES = (10, 2500)
# The share by which the usual step may differ from what a stated rate leads one to expect.
MAX_RATE_ERROR = 0.2
# A clock with smaller steps than this counts seconds. So does one with steps of about 1 that stays within an hour, or
# one that as milliseconds would not last half a second.
MAX_FRACTION, MAX_ONE, MAX_SECONDS, MIN_MILLISECONDS = 0.9, 2, 3600, 500
# Rows enough to show the usual step.
SAMPLE_ROWS = 2000


def unit_name(ticks: float) -> str:
    """What a clock with so many ticks a second counts, in words."""
    return next((_NAMES[unit] for unit in UNITS if UNITS[unit] == ticks), f"ticks, {ticks:.10g} a second")


def _spelled(text: str) -> float | None:
    """The ticks a second of a unit such as `ms`, `[µs]`, `in secs` or `f=10000000`."""
    text = text.casefold().strip("()[] ").removeprefix("in ")
    if frequency := re.fullmatch(r"f ?= ?([1-9]\d*)", text):
        return float(frequency[1])
    return next((UNITS[unit] for unit, spelling in _SPELLINGS.items() if re.fullmatch(spelling, text)), None)


def stated_unit(heading: str, sheet: Sheet | None) -> float | None:
    """The ticks a second of a column by its heading, a row of units or the metadata. None if they do not say."""
    words = bare_heading(heading).split()
    texts = [*re.findall(r"[(\[](.*?)[)\]]", heading), " ".join(words[-2:]), *words[-1:]]
    if sheet and heading in sheet.names:
        place = sheet.names.index(heading)
        texts += sheet.below[heading]
        for cells in sheet.above:
            if re.fullmatch(r"\W*units?\W*", cells[0], re.I):
                texts += cells[place : place + 1]
            texts += re.findall(r"time\w*[ _]units?\W+(\w+)", " ".join(cells), re.I)
    # Further to the front, a lone letter is likelier part of a device's name.
    texts += [word for word in words if len(word) > 1]
    return next(filter(None, map(_spelled, texts)), None)


def is_moment(cell: str) -> bool:
    """Whether a cell is a Unix time in seconds, or a date with a time of day."""
    return UNIX_YEARS[0] < (number(cell) or 0) < UNIX_YEARS[1] or (is_date(cell) and ":" in cell and len(cell) > 15)


def stated_rate(above: Sequence[Sequence[str]]) -> float | None:
    """The rows a second that the lines above a table state, if they state just one rate."""
    if len(above) == 2 and is_moment(above[0][0]) and number(above[1][0]):
        return number(above[1][0])
    rates = set(_rates(" ".join(cells).casefold() for cells in above))
    return rates.pop() if len(rates) == 1 else None


def _rates(lines: Iterable[str]) -> Iterable[float]:
    for line in lines:
        if period := _PERIOD.search(line):
            length, ticks = number(period[1]), _spelled(period[2])
            if length and ticks:
                yield ticks / length
        elif (match := _RATE.search(line) or _PER_SECOND.search(line)) and (rate := number(match[1])):
            yield rate * (1000 if match[2] else 1)


def usual_step(values: np.ndarray) -> float:
    """The median step between the distinct ones among a clock's first values; 0 if there is none."""
    steps = np.diff(np.unique(values[:SAMPLE_ROWS]))
    return float(np.median(steps)) if len(steps) else 0.0


def evident_unit(values: np.ndarray, heading: str, rate: float | None, is_tracker: bool) -> float | None:
    """The ticks a second that a clock's values show, or None where they leave it open.

    Args:
        values: Those of one recording, shape (rows,).
        heading: The column's name.
        rate: The rows a second that the file states, if any.
        is_tracker: Whether the rows are the raw samples of an eye tracker.
    """
    step, low, high = usual_step(values), values.min(), values.max()
    fine = [UNITS[unit] for unit in ("s", "ms", "us", "ns")]
    fitting = [ticks for ticks in fine if rate and abs(step * rate / ticks - 1) < MAX_RATE_ERROR]
    if is_tracker and step >= MAX_ONE:
        fitting += [ticks for ticks in fine if TRACKER_RATES[0] <= ticks / step <= TRACKER_RATES[1]]
    says_unix = re.search(r"unix|epoch|utc|posix", heading, re.I)
    for ticks, (first, last) in [*((ticks, UNIX_YEARS) for ticks in fine), (DOTNET_TICKS, DOTNET_YEARS)]:
        if first < low / ticks < last and (says_unix or step / ticks <= MAX_UNIX_STEP):
            fitting.append(ticks)
    if fitting:
        return fitting[0]
    if "tick" in heading.casefold() or (DAY_YEARS[0] < low < DAY_YEARS[1] and 0 < step < MAX_DAY_STEP):
        return None
    is_seconds = step < MAX_FRACTION or (step < MAX_ONE and high <= MAX_SECONDS) or high < MIN_MILLISECONDS
    return 1.0 if is_seconds else None
