"""The cells of an xlsx file as the texts that a spreadsheet shows, but with all their digits.

openpyxl reads the list of sheets, the shared texts and the styles. The cells are walked here, since its objects
for them take most of its time. calamine is faster still, but drops the formats that show 7 as 007, and allocates
a sheet's whole rectangle before its size can be checked.
"""

import datetime as dt
from collections.abc import Iterator
from functools import cache
from typing import IO, BinaryIO, NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils import column_index_from_string
from openpyxl.utils.datetime import from_excel, from_ISO8601
from openpyxl.xml.constants import SHEET_MAIN_NS

from cuefuse.sheets.header import Row

# With larger pieces, elements live long enough for the garbage collector to go through them.
CHUNK_BYTES = 2**12
_DATA, _ROW, _VALUE, _INLINE, _RUN, _TEXT = (
    f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("sheetData", "row", "v", "is", "r", "t")
)


class Sheet(NamedTuple):
    """A worksheet, and the `member` of the zip file that holds it."""

    title: str
    visible: bool
    member: str


class _Format(NamedTuple):
    """Whole numbers are padded with zeros to `digits`."""

    digits: int
    is_date: bool
    is_duration: bool


class Book:
    """A workbook's `sheets`, and the `rows` of each."""

    def __init__(self, file: BinaryIO) -> None:
        self._reader = reader = ExcelReader(file, read_only=True, keep_links=False)
        reader.read_manifest()
        reader.read_strings()
        reader.read_workbook()
        apply_stylesheet(reader.archive, reader.wb)
        self.sheets = [
            Sheet(sheet.name, sheet.state == "visible", link.target)
            for sheet, link in reader.parser.find_sheets()
            if link.target in reader.valid_files and "chartsheet" not in link.Type
        ]
        self.parent = reader.wb  # Where a cell looks its style up.
        self._formats: dict[str, _Format] = {}

    def rows(self, sheet: Sheet) -> Iterator[Row]:
        """The rows that the file lists, empty or not, up to their last listed cells."""
        number = 0
        with self._reader.archive.open(sheet.member) as stream:
            for row in _elements(stream):
                number = int(float(row.get("r") or number + 1))
                texts: list[str] = []
                for cell in row:
                    # Empty cells may be left out, and so may a cell's address.
                    place = _place(address.rstrip("0123456789")) if (address := cell.get("r")) else len(texts)
                    if place == len(texts):
                        texts.append(self._text(cell))
                    else:
                        texts += [""] * (place + 1 - len(texts))
                        texts[place] = self._text(cell)
                yield number, texts

    def _text(self, cell: Element) -> str:
        kind, value = cell.get("t", "n"), cell.findtext(_VALUE)
        if kind == "inlineStr":
            runs = [run for inline in cell.findall(_INLINE) for run in (inline, *inline.findall(_RUN))]
            return "".join(run.findtext(_TEXT, "") for run in runs).strip()
        if not value:
            return ""
        if kind == "n":
            return self._number(value, cell.get("s") or "0")
        if kind == "s":
            return self._reader.shared_strings[int(value)].strip()
        if kind == "b":
            return "TRUE" if int(value) else "FALSE"
        return _moment(from_ISO8601(value)) if kind == "d" else value.strip()

    def _number(self, written: str, style: str) -> str:
        digits, is_date, is_duration = self._formats.get(style) or self._format(style)
        value = float(written)
        if is_date:
            try:
                return _moment(from_excel(value, self.parent.epoch, timedelta=is_duration))
            except (OverflowError, ValueError):
                return "#VALUE!"
        if not value.is_integer():
            return repr(value)
        return str(int(written if written.lstrip("-").isdecimal() else value)).zfill(digits)

    def _format(self, style: str) -> _Format:
        shown = ReadOnlyCell(self, 1, 1, None, style_id=int(style)).number_format or ""
        found = _Format(0 if shown.strip("0") else len(shown), is_date_format(shown), is_timedelta_format(shown))
        return self._formats.setdefault(style, found)


def _elements(stream: IO[bytes]) -> Iterator[Element]:
    """A sheet's rows, taken off the tree as it grows. `iterparse` would come back to Python for every cell."""
    builder = TreeBuilder()
    top, parser = builder.start("top", {}), XMLParser(target=builder)
    more = True
    while more:
        more = bool(chunk := stream.read(CHUNK_BYTES))
        if more:
            parser.feed(chunk)
        else:
            parser.close()
        if len(top) and (data := top[0].find(_DATA)) is not None:
            whole = slice(-1 if more else None)
            yield from (row for row in data[whole] if row.tag == _ROW)
            del data[whole]


@cache
def _place(letters: str) -> int:
    return column_index_from_string(letters) - 1


def _moment(value: dt.date | dt.time | dt.timedelta) -> str:
    """A date as it is written, and a time of day or a duration as h:mm:ss.f."""
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date.min, value) - dt.datetime.min
    if not isinstance(value, dt.timedelta):
        return str(value).removesuffix(" 00:00:00")
    minutes, rest = divmod(abs(value.total_seconds()), 60)
    clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{rest:09.6f}".rstrip("0").removesuffix(".")
    return f"-{clock}" if value < dt.timedelta() else clock
