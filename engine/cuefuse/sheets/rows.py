"""A sheet as text cells under their column names."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cuefuse.errors import InputError, UnreadableFile, listing
from cuefuse.sheets.delimited import Delimited
from cuefuse.sheets.header import Row, column_names, extent, find_header
from cuefuse.sheets.workbook import Worksheet, limited

if TYPE_CHECKING:
    import pandas as pd

WORKBOOKS = (".xlsx", ".xlsm")

Source = Delimited | Worksheet


def open_sheet(path: Path, sheet: str | None, expect: Collection[str]) -> Source:
    """Open a workbook or delimited file, by its suffix. The arguments are those of `read_sheet`."""
    is_workbook = path.suffix.lower() in WORKBOOKS
    source = Worksheet(path, sheet, expect) if is_workbook else Delimited(path, expect)
    if not source.head:
        raise UnreadableFile(f"{path} is empty.")
    return source


def text_cells(source: Source, header: Row) -> "pd.DataFrame":
    """The rows below `header`. Nameless empty columns are left out."""
    import pandas as pd

    # In a workbook a cell beyond the header is a note in the margin; in text it may shift its neighbours.
    if source.delimiter:
        _refuse_ragged(source, header)
    body = [row for row in limited(source.rows(), source.path) if row[0] > header[0]]
    extents = {row: extent(cells) for row, cells in body}
    width = max([extent(header[1]), *extents.values()])
    names = column_names(header, width, source.path)
    grid = np.full((len(body), width), "", dtype=object)
    for place, (_, cells) in enumerate(body):
        grid[place, : len(cells)] = cells[:width]
    kept = [i for i in range(width) if any(header[1][i : i + 1]) or grid[:, i].any()]
    index = pd.Index(list(extents), dtype=np.int64)
    return pd.DataFrame(grid[:, kept], index=index, columns=[names[i] for i in kept], dtype=object)


def _refuse_ragged(source: Source, header: Row) -> None:
    least, most = extent(header[1]), len(header[1])
    short, long = [], []
    for row, cells in source.rows():
        if row > header[0] and len(cells) < least:
            short.append(row)
        elif row > header[0] and any(cells[most:]):
            long.append(row)
    if long:
        raise InputError(
            f"{source.path}, row {listing(long)}: more cells than the header's {most}. "
            f"Put quotation marks round any cell that holds {source.delimiter!r}, or name the extra column."
        )
    if short:
        raise InputError(
            f"{source.path}, row {listing(short)}: fewer cells than the header's {least}. "
            f"Keep the {source.delimiter!r} for each empty cell, or delete the row."
        )


def read_sheet(path: str | Path, sheet: str | None = None, expect: Collection[str] = ()) -> "pd.DataFrame":
    """Read a CSV, TSV or xlsx file as text.

    Args:
        path: The file.
        sheet: The name of a workbook's sheet.
        expect: Names of columns, in any case, by which to know the header.

    Returns:
        Stripped cells, "" where empty, indexed by a spreadsheet's row numbers.
    """
    source = open_sheet(Path(path), sheet, expect)
    return text_cells(source, source.head[find_header(source.head, expect)])
