"""Values and DataFrames held in memory, read as the sheet that they would be saved as."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import date, time, timedelta
from functools import partial
from numbers import Number
from typing import TYPE_CHECKING, Any

import numpy as np

from cuefuse.errors import InputError, listing
from cuefuse.sheets.cells import cell_text, is_missing
from cuefuse.sheets.header import tidy
from cuefuse.sheets.measurements import Body, evidence, typed

if TYPE_CHECKING:
    import pandas as pd


def is_scalar(value: Any) -> bool:
    """Whether a value could be one cell of a sheet."""
    return is_missing(value) or isinstance(value, str | os.PathLike | Number | np.generic | date | time | timedelta)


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
    names = headings(frame.columns.tolist(), where)
    kinds = zip(names, frame.dtypes.tolist(), strict=True)
    plain = np.array([kind.kind in "fiub" and not as_text(name) for name, kind in kinds], dtype=bool)
    numbers = np.empty((len(names), len(frame)))
    numbers[plain] = (frame if plain.all() else frame.iloc[:, plain]).to_numpy(np.float64, na_value=np.nan).T
    cells = {place: frame.iloc[:, place].to_numpy(object) for place in np.flatnonzero(~plain).tolist()}
    for place, column in cells.items():
        if not all(map(is_scalar, column)):
            raise InputError(
                f"{where}, column '{names[place]}': a cell holds several values. Give each a column of its own."
            )
    body = Body(np.arange(len(frame)), numbers, cells)
    return typed(body, dict(enumerate(names)), where, as_text, is_time, partial(evidence, decimal=decimal), totals)
