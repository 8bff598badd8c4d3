"""Cells of CSV, TSV and their kin, as pandas splits them."""

import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cuefuse.errors import InputError, listing
from cuefuse.sheets.cells import MISSING, number
from cuefuse.sheets.decoding import BLOCK, MAX_VALUES, check_cells, counts
from cuefuse.sheets.header import COMMENT, HEAD_ROWS, Row, extent, hits, read_head
from cuefuse.sheets.measurements import Body

if TYPE_CHECKING:
    import pandas as pd

# On a tie the earlier wins, since commas also stand inside numbers and sentences.
DELIMITERS = "\t;,|"
# The largest sets of acoustic features have some 6,000 columns.
MAX_COLUMNS = 100_000
# Characters in a cell: two hours of speech. A longer one covers a whole block, which is how it is noticed.
MAX_CELL = 2 * BLOCK
# pandas holds some 25 bytes a cell while it parses, so a large file goes through in pieces. It is fastest with
# pieces that fit the processor's cache, but each also costs time for every column.
PIECE_ROWS, PIECE_CELLS, PIECE_TEXTS = 2**15, 2**20, 2**13
_OPEN_EXPONENT = re.compile(r"\d[eE][+-]?$")
_HINT = re.compile(r'"?sep=(.)"?\W*', re.I)
_QUOTED = re.compile(rf'"[^"]{{0,{BLOCK}}}"')
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|$)")


class Delimited:
    """A text of cells: its `delimiter`, its first rows (`head`), all its `rows()`, and a table's `body()`."""

    def __init__(self, path: Path, text: str, expect: Collection[str], delimiter: str | None = None) -> None:
        # pandas knows every line end, but leaves those within quotations as they are.
        self.path, self._text = path, _with_line_feeds(text) if '"' in text else text
        # How many lines precede each of the first rows.
        self._lines: dict[int, int] = {}
        filled = (match for match in _LINE.finditer(self._text) if match[0].strip())
        lines = list(islice(filled, HEAD_ROWS))
        if hint := _HINT.fullmatch(lines[0][0]) if lines else None:
            if not hint[1].isascii() or hint[1] in '"\r':
                raise InputError(f"{path}, row 1: '{hint[1]}' cannot stand between cells. Save it with commas or tabs.")
            delimiter, self._text = hint[1], self._text[lines[0].end() :]
        self.delimiter = delimiter or _delimiter([line[0] for line in lines], expect)
        self.head = read_head(self._whole_rows())

    def _whole_rows(self) -> Iterator[Row]:
        try:
            yield from self.rows()
        except InputError:
            # Whoever reads on meets the fault again, and can judge it against the rows before.
            if not (self._lines and self.is_cut(0)):
                raise

    def is_cut(self, width: int) -> bool:
        """Whether the file breaks off, without a line end, in a quotation, an exponent or a row of `width` cells."""
        last = self._text[max(map(self._text.rfind, "\r\n")) + 1 :].strip(" ")
        short = any(len(cells) < width for cells in _sample(last, self.delimiter))
        return bool(last and (short or last.count('"') % 2 or _OPEN_EXPONENT.search(last[-3:])))

    def rows(self) -> Iterator[Row]:
        """The rows that hold anything."""
        row = lines = 0
        try:
            for row, cells in enumerate(_split(self._text, self.delimiter), start=1):
                if any(stripped := list(map(str.strip, cells))):
                    if len(self._lines) <= HEAD_ROWS:
                        self._lines[row] = lines
                    yield row, stripped
                lines += 1 + "".join(cells).count("\n")
        except ValueError as error:
            raise InputError(f"{self.path}, row {row + 1}: {error}") from None

    def body(self, span: range, header: list[str] | None, width: int, texts: Collection[int], decimal: str) -> Body:
        """Read the filled rows whose numbers are in `span`.

        Args:
            span: Numbers of rows.
            header: The cells of the header, which each row must match in number. With None, any row will do.
            width: The number of columns to give.
            texts: The places of the columns to leave as they are written.
            decimal: The decimal mark.
        """
        row, cells = next((row for row in self.head if row[0] in span), (0, []))
        # pandas fills up a short row without a word, so a table goes to it as it is only if its delimiters add up.
        if cells and span.stop > len(self._text) and extent(header or []) <= len(cells) <= width:
            start = next(islice(_LINE.finditer(self._text), self._lines[row], None)).start()
            if count := _even_rows(self._text, start, self.delimiter, len(cells)):
                body = self._parse(self._text, start, range(row, row + count), len(cells), texts, decimal)
                unnamed = range(len(header) if header else width, width)
                if body and not body.has_gap_row() and not any(map(body.is_filled, unnamed)):
                    return body
        rows, text = self._evened(span, header, width)
        if body := self._parse(text, 0, np.array(rows, dtype=np.int64), width, texts, decimal):
            return body
        raise InputError(f"{self.path} cannot be split into rows of cells. Save it again as CSV.")

    def _evened(self, span: range, header: list[str] | None, width: int) -> tuple[list[int], str]:
        """The numbers of the filled rows, and those rows with `width` cells each. A faulty row is refused."""
        least, most = (extent(header), len(header)) if header else (0, MAX_COLUMNS)
        rows, lines, short, long = [], [], [], []
        for row, cells in takewhile(lambda row: row[0] < span.stop, self.rows()):
            if row < span.start or (len(cells) == 1 < least and COMMENT.match(cells[0])):
                continue
            if len(cells) < least:
                short.append(row)
            elif any(cells[most:]):
                long.append(row)
            else:
                rows.append(row)
                check_cells(len(rows) * width, self.path, MAX_VALUES)
                line = "\0".join(cells[:width] + [""] * (width - len(cells)))
                lines.append('"' + line.replace('"', '""').replace("\0", f'"{self.delimiter}"') + '"\n')
        if long:
            raise InputError(
                f"{self.path}, row {listing(long)}: more cells than the header's {most}. "
                f"Put quotation marks round any cell that holds {self.delimiter!r}, or name the extra column."
            )
        if short:
            raise InputError(
                f"{self.path}, row {listing(short)}: fewer cells than the header's {least}. "
                f"Keep the {self.delimiter!r} for each empty cell, or delete the row."
            )
        return rows, "".join(lines)

    def _parse(
        self, text: str, start: int, rows: range | np.ndarray, width: int, texts: Collection[int], decimal: str
    ) -> Body | None:
        """The table from `start` on, or None if pandas finds other rows there than those that were counted."""
        check_cells(len(rows) * width, self.path, MAX_VALUES)
        # Each word for a gap costs time in every column. One that is not listed is understood later, more slowly.
        seen = set(chain.from_iterable(cells for _, cells in self.head))
        gaps = ["", "NA", "NaN", "nan", *(cell for cell in seen if cell.lower() in MISSING)]
        gaps += [f" {gap}" for gap in gaps]
        pieces = _read_csv(
            _blocks(text, start),
            sep=self.delimiter,
            names=range(width),
            decimal=decimal,
            dtype=dict.fromkeys(texts, object) or None,
            na_values={place: gaps for place in range(width) if place not in texts} if texts else gaps,
            # Skipping spaces takes half as long again, and numbers and stripped text can do without.
            skipinitialspace=self.delimiter == " " or (text.find('"', start) >= 0 and text.find(' "', start) >= 0),
            chunksize=min(PIECE_ROWS, max(PIECE_CELLS // width, 1)),
        )
        try:
            return Body.of(pieces, rows, width, texts, self.path)
        except InputError:
            raise
        except ValueError:  # pandas' ParserError is one too.
            return None


class _Stream(io.TextIOBase):
    """Blocks of text as a file, so that a large text is never copied whole."""

    def __init__(self, blocks: Iterable[str]) -> None:
        self._blocks = iter(blocks)

    def read(self, size: int | None = -1) -> str:
        return next(self._blocks, "")


def _read_csv(blocks: Iterable[str], **options: Any) -> Iterator["pd.DataFrame"]:
    import pandas as pd

    yield from pd.read_csv(_Stream(blocks), keep_default_na=False, low_memory=False, **options)


def _blocks(text: str, start: int = 0) -> Iterator[str]:
    while start < len(text):
        stop = start + BLOCK + text.startswith("\r\n", start + BLOCK - 1)
        yield text[start:stop]
        start = stop


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _split(text: str, delimiter: str) -> Iterator[list[str]]:
    """Every row's cells as text, however many it has. A fault is a ValueError.

    pandas reads only rectangles, so it is given all cells as one column, where a row's last cell ends in a line feed.
    A last cell, `x"`, closes any open quotation, and so shows whether there was one.
    """
    line_end = "\n" + delimiter
    blocks = (_with_line_feeds(block).replace("\n", line_end) for block in chain(_blocks(text), ['\nx"']))
    options = {"names": [0], "dtype": object, "skipinitialspace": True, "skip_blank_lines": delimiter == " "}
    rest = ""
    for piece in _read_csv(blocks, sep="\0", lineterminator=delimiter, chunksize=PIECE_TEXTS, **options):
        # No text holds a null character, so it can part the cells.
        *lines, rest = (rest + "\0".join(piece[0].tolist()) + "\0").split("\n\0")
        for line in lines:
            yield _checked(line.replace(line_end, "\n")).split("\0")
        _checked(rest)
    if rest != 'x"\0':
        raise ValueError("a quotation mark is never closed. Close or remove it.")


def _checked(line: str) -> str:
    if len(line) > MAX_COLUMNS and line.count("\0") >= MAX_COLUMNS:
        raise ValueError(f"it has more than {MAX_COLUMNS:,} columns, which is the limit. Save it as .npy.")
    if len(line) > MAX_CELL and max(map(len, line.split("\0"))) > MAX_CELL:
        raise ValueError(f"a cell has more than {MAX_CELL:,} characters. Close any open quotation, or shorten it.")
    return line


def _even_rows(text: str, start: int, delimiter: str, width: int) -> int:
    """The number of rows from `start` on, if the delimiters outside quotations come to `width` cells a row; or 0."""
    if text.find('"', start) >= 0:
        text, start = _QUOTED.sub("q", text[start:]), 0
    found = counts(text, "\n" + delimiter, start)
    tail = text[-BLOCK:]
    ends, delimiters = found.sum(axis=0).tolist()
    rows = ends + 1 - tail.count("\n", len(tail.rstrip("\r\n")))
    # A block with neither lies in a cell that may be past the limit. Doubled returns are empty rows.
    is_even = delimiters == rows * (width - 1) and found[:-1].any(axis=1).all()
    is_even = is_even and text.find('"', start) < 0 and "\r\r" not in tail
    return rows if is_even else 0


def _sample(text: str, delimiter: str) -> list[list[str]]:
    rows: list[list[str]] = []
    # `Delimited.rows` reports a fault; here it only ends the sample.
    with suppress(ValueError):
        rows.extend(_split(text, delimiter))
    return rows


def _delimiter(lines: list[str], expect: Collection[str]) -> str:
    """The delimiter that reveals most expected names, and then gives most rows the same width."""
    # With any open quotation closed, its row counts too.
    text = "".join(lines) + '\nx"'

    def merit(delimiter: str) -> tuple[int, int]:
        rows = [list(map(str.strip, cells)) for cells in _sample(text, delimiter) if len(cells) > 1]
        agreeing = max(Counter(map(len, rows)).values(), default=0)
        return max((hits(cells, expect) for cells in rows), default=0), agreeing

    present = [delimiter for delimiter in DELIMITERS if delimiter in text]
    last = lines[-1].split(maxsplit=MAX_COLUMNS)[:MAX_COLUMNS] if lines else []
    filled = [cell for cell in last if cell.lower() not in MISSING]
    if len(last) > 1 and filled and not any(mark in lines[-1] for mark in present) and None not in map(number, filled):
        return " "
    if present == [","] and "," not in lines[0] and all(number(c.strip(), ",") is not None for c in lines[1:]):
        return ";"  # One column of decimal commas.
    return max(present, key=merit) if len(present) > 1 else "".join(present) or ","
