"""Cells of CSV, TSV and their kin.

pandas parses the table. The `csv` module only splits the rows that pandas cannot judge: those around the header,
and a table whose rows differ in length, which pandas would fill up without a word.
"""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, takewhile
from pathlib import Path

import numpy as np

from cuefuse.errors import InputError, listing
from cuefuse.sheets.cells import MISSING, is_missing, number
from cuefuse.sheets.decoding import PIECE_BYTES, byte_counts, check_cells, contents, decoded
from cuefuse.sheets.header import COMMENT, HEAD_ROWS, Row, extent, hits, read_head
from cuefuse.sheets.measurements import Body

# On a tie the earlier wins, since commas also stand inside numbers and sentences.
DELIMITERS = "\t;,|"
# The largest sets of acoustic features have some 6,000 columns. As many float64 cells as take 2 GiB.
MAX_COLUMNS, MAX_VALUES = 100_000, 2**28
# pandas holds some 25 bytes a cell while it parses, so a large file goes through in pieces. It is fastest with
# pieces that fit the processor's cache, but each also costs time for every column.
PIECE_ROWS, PIECE_CELLS = 2**15, 2**21
_OPEN_EXPONENT = re.compile(r"\d[eE][+-]?$")
_HINT = re.compile(r'"?sep=(.)"?\W*', re.I)
_QUOTED = re.compile(rb'"[^"]{0,%d}"' % PIECE_BYTES)
_LONE_RETURN = re.compile(rb"\r(?!\n)")
# No text holds this character, so it comes back as a row of its own unless a quotation swallowed it.
_END = "\0"


def as_utf8(path: Path) -> bytes:
    """Read a text file in any of the known encodings, and give it as UTF-8 whose lines end in a line feed."""
    raw = contents(path)
    match = decoded(raw, path)
    data = raw.removeprefix(codecs.BOM_UTF8) if match.encoding == "utf_8" else str(match).encode()
    if b"\r" in data and (b'"' in data or _LONE_RETURN.search(data)):
        return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data


class Delimited:
    """A text file of cells: its `delimiter`, its first rows (`head`), all its `rows()`, and a table's `body()`."""

    def __init__(self, path: Path, data: bytes, expect: Collection[str], delimiter: str | None = None) -> None:
        self.path, self._data, self._start = path, data, 0
        # Where in `data` each row that has been split begins.
        self._offsets: dict[int, int] = {}
        lines = list(islice(filter(str.strip, map(bytes.decode, io.BytesIO(data))), HEAD_ROWS))
        if hint := _HINT.fullmatch(lines[0]) if lines else None:
            if not hint[1].isascii() or hint[1] == '"':
                raise InputError(f"{path}, row 1: '{hint[1]}' cannot stand between cells. Save it with commas or tabs.")
            delimiter, self._start = hint[1], data.index(lines[0].encode()) + len(lines[0].encode())
        _check_width(lines, DELIMITERS, path)
        self.delimiter = delimiter or _delimiter(lines, expect)
        if self.delimiter not in DELIMITERS:
            _check_width([re.sub("  +", " ", line) for line in lines], self.delimiter, path)
        self.head = read_head(self._whole_rows())

    def _whole_rows(self) -> Iterator[Row]:
        try:
            yield from self.rows()
        except InputError:
            # Whoever reads on meets the fault again, and can judge it against the rows before.
            if not (self._offsets and self.is_cut(0)):
                raise

    def is_cut(self, width: int) -> bool:
        """Whether the file breaks off, without a line end, in a quotation, an exponent or a row of `width` cells."""
        last = self._data[self._data.rfind(b"\n") + 1 :].decode().strip(" ")
        short = any(len(cells) < width for cells in _sample([last], self.delimiter))
        return bool(last and (short or last.count('"') % 2 or _OPEN_EXPONENT.search(last[-3:])))

    def rows(self) -> Iterator[Row]:
        """The rows that hold anything."""
        file = io.BytesIO(self._data)
        offset = file.seek(self._start)
        row, cells = 0, [_END]
        try:
            for row, cells in enumerate(_split(chain(map(bytes.decode, file), [_END]), self.delimiter), start=1):
                if any(stripped := list(map(str.strip, cells))) and not cells[-1].endswith(_END):
                    if len(self._offsets) <= HEAD_ROWS:
                        self._offsets[row] = offset
                    yield row, stripped
                offset = file.tell()
        except csv.Error as error:
            raise InputError(
                f"{self.path}, row {row + 1}: a cell has more than {csv.field_size_limit():,} "
                "characters. Close any quotation mark left open there, or shorten the cell."
            ) from error
        if cells != [_END]:
            raise InputError(f"{self.path}, row {row}: a quotation mark is never closed. Close or remove it.")

    def body(self, span: range, header: list[str] | None, width: int, texts: Collection[int], decimal: str) -> Body:
        """Read the filled rows whose numbers are in `span`.

        Args:
            span: Numbers of rows.
            header: The cells of the header, which each row must match in number. With None, any row will do.
            width: The number of columns to give.
            texts: The places of the columns to leave as they are written.
            decimal: The decimal mark.
        """
        first = next((row for row in self.head if row[0] in span), None)
        if first and span.stop > len(self._data) and extent(header or []) <= len(first[1]) <= width:
            # Most tables have as many delimiters in every line, and go to pandas as they are.
            start, columns = self._offsets[first[0]], len(first[1])
            if count := _even_rows(self._data, start, self.delimiter, columns):
                with suppress(_Uneven):
                    body = self._parse(self._data, start, range(first[0], first[0] + count), columns, texts, decimal)
                    if _is_sound(body, len(header) if header else width):
                        return body
        rows, text = self._evened(span, header, width)
        return self._parse(text, 0, np.array(rows, dtype=np.int64), width, texts, decimal)

    def _evened(self, span: range, header: list[str] | None, width: int) -> tuple[list[int], bytes]:
        """The numbers of the filled rows, and those rows with `width` cells each. A faulty row is refused."""
        least, most = (extent(header), len(header)) if header else (0, MAX_COLUMNS)
        rows, short, long = [], [], []
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self.delimiter, lineterminator="\n", quoting=csv.QUOTE_ALL)
        for row, cells in takewhile(lambda row: row[0] < span.stop, self.rows()):
            if row < span.start or (len(cells) == 1 < least and COMMENT.match(cells[0])):
                continue
            if len(cells) < least:
                short.append(row)
            elif any(cells[most:]):
                long.append(row)
            else:
                rows.append(row)
                self._check_size(len(rows) * width)
                writer.writerow(cells[:width] + [""] * (width - len(cells)))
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
        return rows, text.getvalue().encode()

    def _check_size(self, cells: int) -> None:
        if cells > MAX_VALUES:
            raise InputError(f"{self.path} has more than {MAX_VALUES:,} cells, which is the limit. Split it.")

    def _parse(
        self, data: bytes, start: int, rows: range | np.ndarray, width: int, texts: Collection[int], decimal: str
    ) -> Body:
        import pandas as pd

        self._check_size(len(rows) * width)
        texts = {place for place in texts if place < width}
        check_cells(len(rows) * len(texts), self.path)
        body = Body(rows, np.empty((width, len(rows))), {place: np.empty(len(rows), object) for place in texts})
        if not len(rows):
            return body
        # Each word for a gap costs time in every column. One that is not listed is understood later, more slowly.
        seen = set(chain.from_iterable(cells for _, cells in self.head))
        gaps = ["", "NA", "NaN", "nan", *(cell for cell in seen if cell.lower() in MISSING)]
        gaps += [f" {gap}" for gap in gaps]
        # Skipping spaces takes half as long again, and numbers and stripped text can do without.
        is_spaced = self.delimiter == " " or (data.find(b'"', start) >= 0 and data.find(b' "', start) >= 0)
        file = io.BytesIO(data)
        file.seek(start)
        done = 0
        with suppress(pd.errors.ParserError):
            for piece in pd.read_csv(
                file,
                sep=self.delimiter,
                names=range(width),
                decimal=decimal,
                dtype=dict.fromkeys(texts, object) or None,
                na_values={place: gaps for place in range(width) if place not in texts} if texts else gaps,
                keep_default_na=False,
                skipinitialspace=is_spaced,
                low_memory=False,
                chunksize=min(PIECE_ROWS, max(PIECE_CELLS // width, 1)),
            ):
                here = slice(done, done + len(piece))
                done = here.stop
                if done > len(rows):
                    break
                for place, kind in enumerate(piece.dtypes.tolist()):
                    if kind.kind not in "fiu" and place not in body.cells:
                        check_cells(len(rows) * (len(body.cells) + 1), self.path)
                        body.cells[place] = np.empty(len(rows), object)
                        body.cells[place][: here.start] = body.numbers[place, : here.start]
                for place, cells in body.cells.items():
                    cells[here] = piece[place].to_numpy(object)
                plain = [place for place in range(width) if place not in body.cells]
                body.numbers[plain, here] = (piece[plain] if body.cells else piece).to_numpy(np.float64).T
            if done == len(rows):
                return body
        raise _Uneven(f"{self.path} cannot be split into rows of cells. Save it again as CSV.")


class _Uneven(InputError):
    """pandas did not find the rows that were counted."""


def _split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _even_rows(data: bytes, start: int, delimiter: str, width: int) -> int:
    """The number of rows from `start` on, if the delimiters outside quotations come to `width` cells a row; or 0."""
    if data.find(b'"', start) >= 0:
        data, start = _QUOTED.sub(b"q", data[start:]), 0
    tail = data[-PIECE_BYTES:]
    text = memoryview(data)[start : len(data) - len(tail) + len(tail.rstrip(b"\r\n"))]
    ends, delimiters = byte_counts(text, "\n"), byte_counts(text, delimiter)
    # A piece with neither lies in a cell that may be past the limit.
    if data.find(b'"', start) >= 0 or not (ends + delimiters)[:-1].all():
        return 0
    rows = int(ends.sum()) + 1
    return rows if delimiters.sum() == rows * (width - 1) else 0


def _is_sound(body: Body, named: int) -> bool:
    """Whether no row may be an empty one, and the columns past the `named` ones are empty."""
    if any(map(body.is_filled, range(named, len(body.numbers)))):
        return False
    blank = np.ones(len(body.rows), dtype=bool)
    for place in sorted(range(len(body.numbers)), key=body.cells.__contains__):
        if place in body.cells:
            blank[blank] = list(map(is_missing, body.cells[place][blank]))
        else:
            blank &= np.isnan(body.numbers[place])
        if not blank.any():
            return True
    return False


def _check_width(lines: list[str], delimiters: str, path: Path) -> None:
    if any(line.count(delimiter) >= MAX_COLUMNS for line in lines for delimiter in delimiters):
        raise InputError(f"{path} has more than {MAX_COLUMNS:,} columns, which is the limit. Save it as .npy.")


def _sample(lines: list[str], delimiter: str) -> list[list[str]]:
    rows: list[list[str]] = []
    # `Delimited.rows` reports an oversized cell; here it only ends the sample.
    with suppress(csv.Error):
        rows.extend(_split(lines, delimiter))
    return rows


def _delimiter(lines: list[str], expect: Collection[str]) -> str:
    """The delimiter that reveals most expected names, and then gives most rows the same width."""

    def merit(delimiter: str) -> tuple[int, int]:
        rows = [list(map(str.strip, cells)) for cells in _sample(lines, delimiter) if len(cells) > 1]
        agreeing = max(Counter(map(len, rows)).values(), default=0)
        return max((hits(cells, expect) for cells in rows), default=0), agreeing

    text = "".join(lines)
    present = [delimiter for delimiter in DELIMITERS if delimiter in text]
    last = lines[-1].split() if lines else []
    if len(last) > 1 and not any(mark in lines[-1] for mark in present) and None not in map(number, last):
        return " "
    if not present:
        return ","
    if present == [","] and "," not in lines[0] and all(number(c.strip(), ",") is not None for c in lines[1:]):
        return ";"  # One column of decimal commas.
    return present[0] if len(present) == 1 else max(present, key=merit)
