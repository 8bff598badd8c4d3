"""Rows of a worksheet in an xlsx file."""

import io
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from cuefuse._files.zips import Oversized, open_zip
from cuefuse.errors import CuefuseError, InputError, UnreadableFile, choices, listing
from cuefuse.sheets.decoding import MAX_BYTES, contents
from cuefuse.sheets.header import HEAD_ROWS, Row, hits

if TYPE_CHECKING:
    from cuefuse.sheets.xlsx import Book, Sheet

# Excel's own limit.
MAX_ROWS = 2**20
# Cells that are held as text take some 70 bytes each.
MAX_CELLS = 20_000_000


def check_cells(count: int, path: Path) -> None:
    """Refuse a sheet of more than `MAX_CELLS` cells."""
    if count > MAX_CELLS:
        raise InputError(
            f"{path} has more than {MAX_CELLS:,} cells, empty ones included, which is the limit. "
            "Delete unused rows and columns, or split it."
        )


def limited(rows: Iterator[Row], path: Path) -> Iterator[Row]:
    """The same rows, up to `MAX_CELLS` in the rectangle that they span."""
    width = 0
    for count, row in enumerate(rows, start=1):
        width = max(width, len(row[1]))
        check_cells(count * width, path)
        yield row


class Worksheet:
    """The named sheet of a workbook, or else the first visible one with the most expected names."""

    delimiter = None

    def __init__(self, path: Path, sheet: str | None, expect: Collection[str]) -> None:
        from cuefuse.sheets.xlsx import Book

        self.path = path
        file = io.BytesIO(contents(path))
        try:
            open_zip(file, MAX_BYTES).close()
            book = Book(file)
            self._rows = list(limited(_rows(book, _choose(book, sheet, expect, path), path), path))
        except Oversized as error:
            raise InputError(f"{path}: {error}. Split it, or save it as CSV.") from None
        except CuefuseError:
            raise
        except Exception as error:  # openpyxl has no error class of its own for a damaged file.
            raise UnreadableFile(f"{path} is not a readable workbook ({error}). Save it as .xlsx.") from error
        self.head = self._rows[:HEAD_ROWS]

    def rows(self) -> Iterator[Row]:
        """The rows that hold anything."""
        return iter(self._rows)


def _choose(book: "Book", name: str | None, expect: Collection[str], path: Path) -> "Sheet":
    if name is not None:
        for sheet in book.sheets:
            if sheet.title.strip().casefold() == name.strip().casefold():
                return sheet
        raise InputError(f"{path} has no sheet '{name}'. {choices(name, (sheet.title for sheet in book.sheets))}")
    visible = [sheet for sheet in book.sheets if sheet.visible]
    if len(visible) == 1:
        return visible[0]
    heads = {sheet: head for sheet in visible if (head := list(islice(_rows(book, sheet, path), HEAD_ROWS)))}
    found = {sheet: max(hits(cells, expect) for _, cells in head) for sheet, head in heads.items()}
    if len(found) > 1 and not any(found.values()):
        titles = listing(repr(sheet.title) for sheet in found)
        raise InputError(f'{path} has several sheets: {titles}. Choose one with the option sheet = "NAME".')
    return max(found, key=found.__getitem__, default=book.sheets[0])


def _rows(book: "Book", sheet: "Sheet", path: Path) -> Iterator[Row]:
    passed = last = 0
    for row, texts in book.rows(sheet):
        if row > MAX_ROWS:
            raise InputError(f"{path} has more than {MAX_ROWS:,} rows, which is the limit. Save it as CSV.")
        if row <= last:
            raise ValueError(f"row {row} follows row {last}")
        # One formatted cell far to the right makes its row cost as much as a full one.
        check_cells(passed := passed + len(texts), path)
        last = row
        if any(texts):
            yield row, texts
