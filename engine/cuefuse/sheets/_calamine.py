"""The program that reads one worksheet with calamine, for `workbook`. It imports nothing of cuefuse, to start quickly.

It takes arguments for `read` on standard input until that ends, and gives each result on standard output, marshalled.
"""

import datetime as dt
import io
import marshal
import sys
from typing import Any


def read(raw: bytes, name: str | None, expect: set[str], head_rows: int, most_cells: int) -> dict[str, Any]:
    """Read the named sheet, or else the first visible one whose first rows hold most of the expected names.

    Returns:
        `titles`: all worksheets. `hits`: by title, the expected names in each candidate that is not empty.
        Of the chosen one, if any, its `title`, the number of `cells` that it spans and, unless that is more than
        `most_cells`, its `rows`. A cell is a float, text or None.
    """
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if name is None:
        titles = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        titles = [sheet.name for sheet in sheets if sheet.name.strip().casefold() == name.strip().casefold()]
    hits: dict[str, int] = {}
    found: dict[str, Any] = {"titles": [sheet.name for sheet in sheets], "hits": hits, "cells": 0, "rows": []}
    best = None
    for title in titles:
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        found.setdefault("title", title)
        if sheet.end:
            head = sheet.to_python(nrows=head_rows) if len(titles) > 1 else []
            hits[title] = max((len(expect & {str(cell).strip().casefold() for cell in row}) for row in head), default=0)
            if best is None or hits[title] > hits[best.name]:
                best = sheet
                found.update(title=title, cells=(sheet.end[0] + 1) * (sheet.end[1] + 1))
    if best and found["cells"] <= most_cells:
        rows = best.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
        found["rows"] = [
            [cell if cell is None or type(cell) is float else _plain(cell) for cell in row] for row in rows
        ]
    return found


def _plain(value: Any) -> float | str | None:
    """A date as it is written, a time of day or a duration as h:mm:ss.f, and an error as it is shown."""
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, int):
        return str(value).upper() if isinstance(value, bool) else float(value)
    if isinstance(value, dt.date):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date.min, value) - dt.datetime.min
    if not isinstance(value, dt.timedelta):
        return str(value.value)
    minutes, rest = divmod(abs(value.total_seconds()), 60)
    clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{rest:09.6f}".rstrip("0").removesuffix(".")
    return f"-{clock}" if value < dt.timedelta() else clock


if __name__ == "__main__":
    sys.path += sys.argv[1:]
    while sys.stdin.buffer.read(1):
        # Wrapped in bytes, the result crosses the pipe in one read rather than one for each cell.
        marshal.dump(marshal.dumps(read(*marshal.load(sys.stdin.buffer)), 2), sys.stdout.buffer)
        sys.stdout.buffer.flush()
