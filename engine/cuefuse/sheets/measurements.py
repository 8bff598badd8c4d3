"""A sheet as columns of numbers, and of text where they are not."""

import re
from collections.abc import Callable, Collection, Iterable
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cuefuse.errors import InputError, UnreadableFile
from cuefuse.sheets.cells import MISSING, Marks, is_ambiguous, is_date, number, quoted, values
from cuefuse.sheets.delimited import Delimited
from cuefuse.sheets.header import Row, column_names, extent, find_header, hits
from cuefuse.sheets.parsing import parse
from cuefuse.sheets.rows import Source, open_sheet, text_cells
from cuefuse.sheets.totals import without_worded_totals

if TYPE_CHECKING:
    import pandas as pd

# The first cells show how a file writes its numbers.
SAMPLE_CELLS = 500
# Given to the parser as the decimal mark where that is in doubt, it leaves all but whole numbers as text.
_NO_MARK = "\x01"
_WITH_UNIT = re.compile(r"[+-]?[$€£<>~]?\s?[+-]?\d[\d.,]*\s?[^\d\s]{0,4}")


def read_measurements(
    path: str | Path,
    sheet: str | None = None,
    expect: Collection[str] = (),
    *,
    as_text: Callable[[str], bool] = lambda name: False,
    is_time: Callable[[str], bool] = lambda name: False,
    header: bool | None = None,
    decimal: str | None = None,
    totals: bool = True,
) -> "pd.DataFrame":
    """As `read_sheet`, but columns of numbers or of yes and no are float64, with NaN for what is missing.

    Args:
        path, sheet, expect: As in `read_sheet`.
        as_text: Says, given a column's name, whether to leave its cells as they are.
        is_time: Says whether a column that is not all numbers is to be left as text for `seconds`.
        header: Whether there is a row of names; by default there is unless that row holds measurements.
            Without one, columns are called "0", "1", ..., a first column of text "id", and
            `attrs["headless"]` of the result is set.
        decimal: "." or ","; by default whichever the file shows itself to use.
        totals: With false, a row that has a word such as "Total" in place of its first number is left out.
    """
    source = open_sheet(Path(path), sheet, expect)
    place = find_header(source.head, expect)
    try:
        header = _is_header(source, place, expect) if header is None else header
        return _measurements(source, place, header, as_text, is_time, decimal, totals)
    except InputError:
        # A tracker that was stopped is damage, which costs one recording. Any other fault is the user's to mend.
        if isinstance(source, Delimited) and source.is_cut(extent(source.head[place][1])):
            raise UnreadableFile(f"{path} is cut short: its last row is incomplete.") from None
        raise


def _measurements(
    source: Source,
    place: int,
    header: bool,
    as_text: Callable[[str], bool],
    is_time: Callable[[str], bool],
    decimal: str | None,
    totals: bool,
) -> "pd.DataFrame":
    import pandas as pd

    names = source.head[place] if header else _stand_in(source.head[place])
    sample = list(islice(chain.from_iterable(row[1] for row in source.head[place + header :]), SAMPLE_CELLS))

    data = None
    if isinstance(source, Delimited):
        data = _parsed(source, names, as_text, _evidence(source, sample, decimal))
    data = text_cells(source, names) if data is None else data
    data = data if totals else without_worded_totals(data)
    kinds = zip(data.columns.tolist(), data.dtypes.tolist(), strict=True)
    if unread := [name for name, kind in kinds if kind.kind == "O" and not as_text(name)]:
        distinct = {name: set(data[name].tolist()) for name in unread}
        marks = _evidence(source, chain(sample, *distinct.values()), decimal)
        read = {n: typed_column(data[n], values(distinct[n], [marks]), source.path, is_time(n)) for n in unread}
        data = pd.concat([data.drop(columns=unread), pd.DataFrame(read, data.index)], axis=1)[data.columns]
    if not header:
        data.attrs["headless"] = True
    return data


def _is_header(source: Source, place: int, expect: Collection[str]) -> bool:
    row, cells = source.head[place]
    filled = [cell for cell in cells if cell.lower() not in MISSING]
    numeric = filled[1:] if filled and number(filled[0]) is None else filled
    if not numeric or hits(cells, expect) or any(number(cell) is None for cell in numeric):
        return True
    if place == len(source.head) - 1 or not all(map(str.isdecimal, numeric)):
        return False
    if len(numeric) > 1 and numeric == list(map(str, range(len(numeric)))):  # As pandas names columns.
        return True
    raise InputError(
        f"{source.path}, row {row}: these whole numbers may be column names or measurements. "
        "Say which with the reader's option header = true or header = false."
    )


def _stand_in(first: Row) -> Row:
    """A header for a sheet that has none, placed above its first row."""
    row, cells = first
    ids = ["id"] * (cells[0].lower() not in MISSING and number(cells[0]) is None)
    names = [*ids, *map(str, range(extent(cells) - len(ids)))]
    return row - 1, names + [""] * (len(cells) - len(names))


def _evidence(source: Source, cells: Iterable[str], decimal: str | None) -> Marks:
    """What settles a cell such as 1.234. Semicolons suggest a country where it could mean 1234."""
    if decimal:
        return Marks.stated(decimal)
    shown = Marks.of(cells)
    return shown if shown.decimal or source.delimiter == ";" else Marks(frozenset("."))


def _parsed(source: Delimited, header: Row, as_text: Callable[[str], bool], marks: Marks) -> "pd.DataFrame | None":
    """As `text_cells`, with plain columns already numbers. None where the file needs that closer look."""
    import pandas as pd

    given = header[1]
    width = max(len(cells) for _, cells in [header, *source.head[-1:]])
    names = column_names(header, width, source.path)
    mark = "".join(marks.decimal)
    mark = mark if len(mark) == 1 and mark != source.delimiter else _NO_MARK
    nameless = {place for place in range(width) if place >= len(given) or not given[place]}
    texts = nameless | {place for place, name in enumerate(names) if as_text(name)}
    if (parsed := parse(source, header, width, texts, mark)) is None:
        return None
    rows, matrix, cells = parsed
    numeric = [name for place, name in enumerate(names) if place not in cells]
    data = pd.DataFrame(matrix, rows, numeric, copy=False)
    blank = {place for place in nameless if not any(cells[place])}
    if max(nameless - blank, default=-1) >= len(given):
        return None
    if words := {names[place]: column for place, column in cells.items() if place not in blank}:
        data = pd.concat([data, pd.DataFrame(words, rows, dtype=object)], axis=1)
        return data[[name for place, name in enumerate(names) if place not in blank]]
    return data


def typed_column(
    cells: "pd.Series", worth: dict[str, float | None], path: object, is_time: bool
) -> "np.ndarray | pd.Series":
    """Numbers; or text, where most filled cells do not look like numbers."""
    unread = [cell for cell, value in worth.items() if value is None]
    if not unread:
        return np.array([worth[cell] for cell in cells.tolist()], dtype=np.float64)
    where = f"{path}, column '{cells.name}'"
    alike = [cell for cell in worth if number(cell) is not None or (_WITH_UNIT.fullmatch(cell) and not is_date(cell))]
    gaps = cells.isin([cell for cell in worth if cell.lower() in MISSING])
    if (is_time and not all(map(is_ambiguous, unread))) or 2 * cells.isin(alike).sum() < (~gaps).sum():
        return cells.mask(gaps, "")
    if doubtful := list(filter(is_ambiguous, unread)):
        raise InputError(
            f"{where}: the mark in {quoted(cells[cells.isin(doubtful)])} may stand before decimals or "
            'between thousands. Say which with the reader\'s option decimal = "," or decimal = ".".'
        )
    raise InputError(
        f"{where}: not a number in {quoted(cells[cells.isin(unread)])}. Correct or empty those cells, "
        f'or, if the column holds categories, give the reader the option categories = ["{cells.name}"].'
    )
