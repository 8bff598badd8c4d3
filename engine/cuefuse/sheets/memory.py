"""Values and DataFrames held in memory, read as the sheet that they would be saved as."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import date, time, timedelta
from numbers import Number
from typing import TYPE_CHECKING, Any

import numpy as np

from cuefuse.errors import InputError, listing
from cuefuse.sheets.cells import Marks, values
from cuefuse.sheets.header import tidy
from cuefuse.sheets.measurements import typed_column
from cuefuse.sheets.totals import without_worded_totals

if TYPE_CHECKING:
    import pandas as pd


def is_missing(value: Any) -> bool:
    """Whether a value is None, NaN, empty text, or pandas' NA or NaT. It does not import pandas."""
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def is_scalar(value: Any) -> bool:
    """Whether a value could be one cell of a sheet."""
    return is_missing(value) or isinstance(value, str | os.PathLike | Number | np.generic | date | time | timedelta)


def cell_text(value: Any) -> str:
    """A value as a sheet would hold it. A gap makes pandas turn integers into floats, so 1.0 is "1"."""
    if is_missing(value):
        return ""
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value).strip()


def headings(names: Iterable[Any], where: object) -> list[str]:
    """Tidy the names of columns, and refuse any that repeats. `where` names the table for that message."""
    found = [tidy(str(name)) for name in names]
    if repeated := [name for name, count in Counter(found).items() if count > 1]:
        raise InputError(f"{where} has more than one column called {listing(map(repr, repeated))}. Rename them.")
    return found


def frame_text(frame: "pd.DataFrame", where: object) -> "pd.DataFrame":
    """As `read_sheet`, with rows counted from 0."""
    import pandas as pd

    cells = ([cell_text(cell) for cell in column.tolist()] for _, column in frame.items())
    return pd.DataFrame(dict(zip(headings(frame.columns, where), cells, strict=True)), dtype=object)


def frame_measurements(
    frame: "pd.DataFrame",
    where: Any,
    *,
    as_text: Callable[[str], bool],
    is_time: Callable[[str], bool],
    decimal: str | None,
    totals: bool = True,
) -> "pd.DataFrame":
    """As `read_measurements`, with rows counted from 0. The result shares no memory with `frame`."""
    import pandas as pd

    names = headings(frame.columns.tolist(), where)
    kinds = zip(names, frame.dtypes.tolist(), strict=True)
    plain = np.array([kind.kind in "fiub" and not as_text(name) for name, kind in kinds], dtype=bool)
    numbers = (frame if plain.all() else frame.iloc[:, plain]).to_numpy(np.float64, copy=True, na_value=np.nan)
    data = pd.DataFrame(numbers, columns=[name for name, kept in zip(names, plain, strict=True) if kept], copy=False)
    if plain.all():
        return data
    texts, written = {}, {}
    for place in np.flatnonzero(~plain):
        name, given = names[place], frame.iloc[:, place].tolist()
        if not all(map(is_scalar, given)):
            raise InputError(f"{where}, column '{name}': a cell holds several values. Give each a column of its own.")
        texts[name] = pd.Series(map(cell_text, given), name=name, dtype=object)
        # Only text can have been written with a decimal comma.
        written[name] = any(isinstance(cell, str) for cell in given)
    data = pd.concat([data, pd.DataFrame(texts, data.index)], axis=1)[names]
    data = data if totals else without_worded_totals(data)
    typed = {}
    for name in (name for name in texts if not as_text(name)):
        distinct = set(data[name])
        marks = Marks.stated(decimal) if decimal and written[name] else Marks.of(distinct)
        worth = values(distinct, [marks if marks.decimal else Marks(frozenset("."))])
        typed[name] = typed_column(data[name], worth, where, is_time(name))
    return pd.concat([data.drop(columns=list(typed)), pd.DataFrame(typed, data.index)], axis=1)[names]
