"""A file of cells as a table, with what stands above and below its header."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cuefuse.errors import InputError, UnreadableFile
from cuefuse.sheets.arff import arff_as_csv
from cuefuse.sheets.cells import MISSING, Marks, number
from cuefuse.sheets.decoding import read_text
from cuefuse.sheets.delimited import Delimited
from cuefuse.sheets.header import Row, column_names, count_notes, extent, find_header, has_names
from cuefuse.sheets.measurements import Body, evidence, typed
from cuefuse.sheets.workbook import Worksheet

if TYPE_CHECKING:
    import pandas as pd

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".arff", *WORKBOOKS)
# The first cells show how a file writes its numbers.
SAMPLE_CELLS = 500
# Given to the parser as the decimal mark where that is in doubt, it leaves all but whole numbers as text.
_NO_MARK = "\x01"


def _never(name: str) -> bool:
    return False


class Sheet:
    """A CSV, TSV or ARFF file, or one sheet of a workbook. Rows are numbered as a spreadsheet shows them.

    Args:
        path: The file.
        sheet: The name of a workbook's sheet.
        expect: Names of columns, in any case, by which to know the header and the sheet.
        header: Whether there is a row of names; by default there is unless that row holds measurements.

    Attributes:
        head: The first filled rows, 25 to 200 of them, each as its number and its stripped cells.
    """

    def __init__(
        self, path: str | Path, sheet: str | None = None, expect: Collection[str] = (), header: bool | None = None
    ) -> None:
        self.path, self._expect, self._header = Path(path), expect, header
        self._source: Delimited | Worksheet
        suffix = self.path.suffix.lower()
        if suffix in WORKBOOKS:
            self._source = Worksheet(self.path, sheet, expect)
        elif suffix == ".arff":
            self._source = Delimited(self.path, arff_as_csv(self.path), expect, ",")
            self._place, self._header = 0, True
        else:
            self._source = Delimited(self.path, read_text(self.path), expect)
        self.head = self._source.head
        if not self.head:
            raise UnreadableFile(f"{path} is empty.")

    def rows(self) -> Iterator[Row]:
        """Give all filled rows, as in `head`."""
        return self._source.rows()

    @cached_property
    def _place(self) -> int:
        return find_header(self.head, self._expect)

    @cached_property
    def _notes(self) -> list[Row]:
        count = count_notes(self.head, self._place, self.rows()) if self.has_header else 0
        return self.head[self._place + 1 :][:count]

    @cached_property
    def has_header(self) -> bool:
        """Whether there is a row of names. Without one, columns are "0", "1", ..., and a first one of text "id"."""
        return has_names(self.head, self._place, self._expect, self.path) if self._header is None else self._header

    @cached_property
    def names(self) -> list[str]:
        """The names of the columns. One that has none is called as pandas would call it."""
        return column_names(self._heading, self.above, self.path)

    @property
    def above(self) -> list[list[str]]:
        """The rows of titles and metadata above the table, each as its cells up to the last that is filled."""
        return [cells[: extent(cells)] for _, cells in self.head[: self._place]]

    @property
    def below(self) -> dict[str, list[str]]:
        """By column, its cell in each row of units, questions or counts between the names and the data."""
        rows = [cells + [""] * len(self.names) for _, cells in self._notes]
        return {name: [cells[place] for cells in rows] for place, name in enumerate(self.names)}

    @cached_property
    def _heading(self) -> Row:
        """The header, or a stand-in for it placed above the first row."""
        row, cells = self.head[self._place]
        if self.has_header:
            return row, cells
        ids = ["id"] if cells[0].lower() not in MISSING and number(cells[0]) is None else []
        names = [*ids, *map(str, range(extent(cells) - len(ids)))]
        return row - 1, names + [""] * (len(cells) - len(names))

    def text(self) -> "pd.DataFrame":
        """Give the table's stripped cells, "" where empty, indexed by row. Nameless empty columns are left out."""
        return self._table(as_text=lambda name: True, is_time=_never, decimal=None, totals=True)

    def measurements(
        self,
        *,
        as_text: Callable[[str], bool] = _never,
        is_time: Callable[[str], bool] = _never,
        decimal: str | None = None,
        totals: bool = True,
    ) -> "pd.DataFrame":
        """As `text`, but columns of numbers or of yes and no are float64, with NaN for what is missing.

        Args:
            as_text: Says, given a column's name, whether to leave its cells as they are.
            is_time: Says whether a column that is not all numbers is to be left as text for `seconds`.
            decimal: "." or ","; by default whichever the file shows itself to use.
            totals: With false, a row that has a word such as "Total" in place of its first number is left out.
        """
        try:
            return self._table(as_text, is_time, decimal, totals)
        except InputError:
            # A tracker that was stopped is damage, which costs one recording. Any other fault is the user's to mend.
            if isinstance(self._source, Delimited) and self._source.is_cut(extent(self.head[self._place][1])):
                raise UnreadableFile(f"{self.path} is cut short: its last row is incomplete.") from None
            raise

    def columns(self, start: int, stop: int | None = None, decimal: str | None = None) -> "pd.DataFrame":
        """As `measurements`, for a caller who has read the header itself. Rows may differ in length.

        Args:
            start: The number of the first row.
            stop: The number of the row before which to stop; by default the file's end.
            decimal: As in `measurements`.

        Returns:
            Columns called 0, 1, ..., as many as the widest of the first rows has, or the row above them.
        """
        span = range(start, stop or sys.maxsize)
        before: list[str] = []
        first: list[list[str]] = []
        for row, cells in self.rows():
            if row >= span.stop or len(first) == len(self.head):
                break
            if row < start:
                before = cells
            else:
                first.append(cells)
        width = max(map(len, [before, *first]))
        body, marks_of = self._body(span, None, width, (), first, decimal)
        names = {place: str(place) for place in range(len(body.numbers))}
        table = typed(body, names, self.path, _never, _never, marks_of, totals=True)
        return table.rename(columns=int).reindex(columns=range(width))

    def _table(
        self, as_text: Callable[[str], bool], is_time: Callable[[str], bool], decimal: str | None, totals: bool
    ) -> "pd.DataFrame":
        row, header = self._heading
        start = (self._notes[-1][0] if self._notes else row) + 1
        first = [cells for row, cells in self.head if row >= start]
        width = max(map(len, [header, *first[:1]]))
        texts = {place for place, name in enumerate(self.names) if as_text(name)}
        body, marks_of = self._body(range(start, sys.maxsize), header, width, texts, first, decimal)
        names = {place: name for place, name in enumerate(self.names) if header[place] or body.is_filled(place)}
        return typed(body, names, self.path, as_text, is_time, marks_of, totals)

    def _body(
        self,
        span: range,
        header: list[str] | None,
        width: int,
        texts: Collection[int],
        first: list[list[str]],
        decimal: str | None,
    ) -> tuple[Body, Callable[[Iterable[str]], Marks]]:
        """The rows, and the function that finds the file's decimal mark from its `first` rows and other cells."""
        delimiter = self._source.delimiter
        # A workbook's own numbers say nothing of how its texts are written.
        sample = list(islice(chain.from_iterable(first), SAMPLE_CELLS)) if delimiter else []

        def marks_of(cells: Iterable[str]) -> Marks:
            return evidence(chain(sample, cells), decimal, delimiter)

        mark = "".join(marks_of([]).decimal)
        mark = mark if len(mark) == 1 and mark != delimiter else _NO_MARK
        return self._source.body(span, header, width, texts, mark), marks_of


def read_sheet(path: str | Path, sheet: str | None = None, expect: Collection[str] = ()) -> "pd.DataFrame":
    """Read a file that has a header as `Sheet.text` does. `path`, `sheet` and `expect` are as in `Sheet`."""
    return Sheet(path, sheet, expect, header=True).text()


def read_measurements(
    path: str | Path,
    sheet: str | None = None,
    expect: Collection[str] = (),
    *,
    header: bool | None = None,
    **options: Any,
) -> "pd.DataFrame":
    """Read a file as `Sheet.measurements` does, with its `options`.

    `path`, `sheet`, `expect` and `header` are as in `Sheet`.
    """
    return Sheet(path, sheet, expect, header).measurements(**options)
