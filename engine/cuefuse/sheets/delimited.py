"""Rows of CSV, TSV and their kin."""

import csv
import re
from collections import Counter, deque
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from cuefuse.errors import InputError
from cuefuse.sheets.cells import number
from cuefuse.sheets.decoding import contents, decoded
from cuefuse.sheets.header import HEAD_ROWS, Row, hits

# On a tie the earlier wins, since commas also stand inside numbers and sentences.
DELIMITERS = "\t;,|"
# The largest sets of acoustic features have some 6,000 columns. As many float64 cells as take 2 GiB.
MAX_COLUMNS, MAX_VALUES = 100_000, 2**28
_OPEN_EXPONENT = re.compile(r"\d[eE][+-]?$")
_HINT = re.compile(r'"?sep=(.)"?\W*', re.I)
# No text holds this character, so it comes back as a row of its own unless a quotation swallowed it.
_END = "\0"


class Delimited:
    """A text file of cells: its `delimiter`, its first rows (`head`) and all its `rows()`."""

    def __init__(self, path: Path, expect: Collection[str]) -> None:
        self.path, self._hinted = path, False
        match = decoded(contents(path), path)
        text, self._encoding = str(match), "utf_8_sig" if match.encoding == "utf_8" and match.bom else match.encoding
        self._unended = text[text.rfind("\n") + 1 :].rpartition("\r")[2]
        with self._open() as file:
            lines = list(islice(filter(str.strip, file), HEAD_ROWS))
        hint = _HINT.fullmatch(lines[0]) if lines else None
        if hint and not hint[1].isascii():
            raise InputError(f"{path}, row 1: '{hint[1]}' cannot stand between cells. Save it with commas or tabs.")
        self._hinted = hint is not None
        _check_width(lines, DELIMITERS, path)
        self.delimiter = hint[1] if hint else _delimiter(lines, expect)
        _check_width([re.sub("  +", " ", line) for line in lines], self.delimiter, path)
        if len(text) > MAX_VALUES and text.count(self.delimiter) + text.count("\n") > MAX_VALUES:
            raise InputError(f"{path} has more than {MAX_VALUES:,} cells, which is the limit. Split it.")
        self.head: list[Row] = []
        try:
            with closing(self.rows()) as rows:
                self.head.extend(islice(rows, HEAD_ROWS))
        except InputError:
            # Whoever reads on meets the fault again, and can judge it against the rows before.
            if not (self.head and self.is_cut(0)):
                raise

    def is_cut(self, width: int) -> bool:
        """Whether the file breaks off, without a line end, in a quotation, an exponent or a row of `width` cells."""
        last = self._unended.strip(" ")
        short = any(len(cells) < width for cells in _sample([last], self.delimiter))
        return bool(last and (short or last.count('"') % 2 or _OPEN_EXPONENT.search(last[-3:])))

    def _open(self) -> TextIO:
        """The text, from below any `sep=` line."""
        file = self.path.open(encoding=self._encoding)
        if self._hinted:
            next(filter(str.strip, file))
        return file

    def lines(self, below: int) -> Generator[tuple[int, str], None, None]:
        """The lines that are not blank below a row, with their row numbers if no cell spans two lines."""
        blank = f"{self.delimiter} \t\n\xa0"
        with self._open() as file:
            deque(islice(split(file, self.delimiter), below), maxlen=0)
            yield from ((row, line) for row, line in enumerate(file, start=below + 1) if line.lstrip(blank))

    def rows(self) -> Generator[Row, None, None]:
        """The rows that hold anything."""
        row, cells = 0, [_END]
        with self._open() as file:
            try:
                for row, cells in enumerate(split(chain(file, [_END]), self.delimiter), start=1):
                    if any(stripped := list(map(str.strip, cells))) and not cells[-1].endswith(_END):
                        yield row, stripped
            except csv.Error as error:
                raise InputError(
                    f"{self.path}, row {row + 1}: a cell has more than {csv.field_size_limit():,} "
                    "characters. Close any quotation mark left open there, or shorten the cell."
                ) from error
        if cells != [_END]:
            raise InputError(f"{self.path}, row {row}: a quotation mark is never closed. Close or remove it.")


def split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """Split lines into cells, minding quotation marks."""
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _check_width(lines: list[str], delimiters: str, path: Path) -> None:
    if any(line.count(delimiter) >= MAX_COLUMNS for line in lines for delimiter in delimiters):
        raise InputError(f"{path} has more than {MAX_COLUMNS:,} columns, which is the limit. Save it as .npy.")


def _sample(lines: list[str], delimiter: str) -> list[list[str]]:
    rows: list[list[str]] = []
    # `Delimited.rows` reports an oversized cell; here it only ends the sample.
    with suppress(csv.Error):
        rows.extend(split(lines, delimiter))
    return rows


def _delimiter(lines: list[str], expect: Collection[str]) -> str:
    """The delimiter that reveals most expected names, and then gives most rows the same width."""

    def merit(delimiter: str) -> tuple[int, int]:
        rows = [list(map(str.strip, cells)) for cells in _sample(lines, delimiter) if len(cells) > 1]
        agreeing = max(Counter(map(len, rows)).values(), default=0)
        return max((hits(cells, expect) for cells in rows), default=0), agreeing

    text = "".join(lines)
    present = [delimiter for delimiter in DELIMITERS if delimiter in text]
    if not present:
        last = lines[-1].split() if lines else []
        return " " if len(last) > 1 and all(number(cell) is not None for cell in last) else ","
    if present == [","] and "," not in lines[0] and all(number(c.strip(), ",") is not None for c in lines[1:]):
        return ";"  # One column of decimal commas.
    return present[0] if len(present) == 1 else max(present, key=merit)
