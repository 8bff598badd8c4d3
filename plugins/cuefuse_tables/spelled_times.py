"""Times that are written as text: `1:23.5`, `0 days 00:00:01` and dates."""

import re
import warnings
from typing import TYPE_CHECKING

import numpy as np

from cuefuse.sheets import seconds
from cuefuse.sheets.cells import is_date
from cuefuse.sheets.roles import bare_heading

if TYPE_CHECKING:
    import pandas as pd

DAY = 86_400
_CLOCK = re.compile(r"(0 days )?\d\d:\d\d:\d\d([.,]\d+)?")
_LENGTH, _LENGTH_HEADING = re.compile(r"\d+(:[0-5]\d){1,2}([.,]\d+)?"), re.compile(r"\b(pace|duration|latency)\b")
_DAYS = re.compile(r"-?\d+ days?\b.*")
_HAS_DAY = re.compile(r"\d+[-/.]\w+[-/.]\d+|\d{8}[T_]|[a-z]{3}", re.I)
_COMPACT = re.compile(r"\d{8}_\d{9}")


def is_dated(cell: str) -> bool:
    """Whether a cell holds a day of the calendar, with or without a time."""
    return bool(
        _COMPACT.fullmatch(cell) or re.match(r"\d{4}-\d\d-\d\d", cell) or (is_date(cell) and _HAS_DAY.match(cell))
    )


def from_dates(cells: "pd.Series") -> np.ndarray:
    """Seconds since the earliest of some dates, NaN where a cell is none.

    Where day and month could be either way round, they are taken so that the recording is shortest.
    """
    import pandas as pd

    first = cells.iloc[0]
    if _COMPACT.fullmatch(first):
        ways: list[dict] = [{"format": "%Y%m%d_%H%M%S%f"}]
    else:
        ways = [{"format": "ISO8601"}] if re.match(r"\d{4}", first) else [{"dayfirst": False}, {"dayfirst": True}]
    readings = []
    for way in ways:
        with warnings.catch_warnings(action="ignore"):
            dates = pd.to_datetime(cells, utc=True, errors="coerce", **way)
        readings.append((dates - dates.min()).dt.total_seconds().to_numpy())
    return min(readings, key=lambda times: (np.isnan(times).sum(), np.fmax.reduce(times)))


def from_durations(cells: "pd.Series", where: str) -> np.ndarray:
    """Seconds from cells such as `83.5`, `1:23.5` and `0 days 00:01:23.5`, NaN where empty."""
    import pandas as pd

    first = cells.iloc[0]
    times = _aligned(cells, len(clock[1] or "")) if (clock := _CLOCK.fullmatch(first)) else None
    if times is not None:
        return times
    if _DAYS.fullmatch(first):
        return pd.to_timedelta(cells, errors="coerce").dt.total_seconds().to_numpy()
    return seconds(cells, where)


def with_lengths_in_seconds(data: "pd.DataFrame", where: object) -> "pd.DataFrame":
    """Make numbers of the paces and durations that are written as `5:36`, which would pass for times of day."""
    for name, kind in zip(data.columns.tolist(), data.dtypes.tolist(), strict=True):
        if kind.kind == "O" and _LENGTH_HEADING.search(bare_heading(name)):
            filled = set(data[name].tolist()) - {""}
            if filled and all(map(_LENGTH.fullmatch, filled)):
                data = data.assign(**{name: seconds(data[name], f"{where}, column '{name}'")})
    return data


def _aligned(cells: "pd.Series", start: int) -> np.ndarray | None:
    """Read all cells at once if each has `hh:mm:ss` from the character `start` on, which is ten times as fast."""
    try:
        text = cells.to_numpy(object).astype("S")
    except UnicodeError:
        return None
    codes = text.view(np.uint8).reshape(len(text), -1)
    fixed = [*range(start), start + 2, start + 5]
    marks, fraction = codes[:, start + 8 : start + 9], codes[:, start + 9 :]
    whole = codes[:, start + np.array([0, 1, 3, 4, 6, 7])]
    # Shorter cells are padded with zero bytes. Any character but a digit comes out above 9.
    digits = np.hstack([whole, np.where(fraction == 0, ord("0"), fraction).astype(np.uint8)]) - ord("0")
    if (codes[:, fixed] != codes[0, fixed]).any() or digits.max() > 9 or not np.isin(marks, list(b"\0.,")).all():
        return None
    scale = 10.0 ** fraction.shape[1]
    weights = [*np.array([36_000, 3600, 600, 60, 10, 1]) * scale, *10.0 ** np.arange(fraction.shape[1])[::-1]]
    return digits @ np.array(weights) / scale
