"""Numbers and times, as people and spreadsheets spell them."""

import os
import re
from collections.abc import Collection, Iterable
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cuefuse.errors import InputError, listing

if TYPE_CHECKING:
    import pandas as pd

# What R, pandas, MATLAB, SPSS, Weka, Praat, C and Excel write for an unmeasured value, and what people type.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "-nan(ind)", "null", "missing", "--undefined--"}
    | {".", "?", "-", "--", "–", "—", "#n/a", "#div/0!", "#value!", "#num!", "#null!"}
    # What trackers write where they found no face or eyes.
    | {"find_failed", "fit_failed", "not analyzed", "eyesnotfound"}
)
# "none" is a gap among numbers, but a value among words.
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0, "none": np.nan} | dict.fromkeys(
    [*MISSING, "inf", "+inf", "-inf", "infinity", "-infinity"], np.nan
)
# Cells enough to tell categories from ids. Only speed depends on it.
_SAMPLE = 1000
_FLOATS = (float, np.floating)
_OTHER = {".": ",", ",": "."}
_PLAIN = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_NUMBER_START = re.compile(r"[+−(\uff0d-]?[\d.,]")
# A true minus sign, and the full-width signs and digits of East Asian keyboards.
_ASCII = {ord("−"): "-"} | {ord(plain) + 0xFEE0: plain for plain in "0123456789.,-%"}
# Accountants' negatives. Without decimals, the last would also be a school mark.
_ACCOUNTED = re.compile(r"\((\d[\d.,]*)\)|(\d[\d,.]{0,20}[.,]\d+)-")
_ONES = str.maketrans("023456789", "111111111")
# A cell and its repeats, each ended by a null character.
_RUN = re.compile(r"([^\0]*+)\0(?:\1\0)*+")
_EITHER = r"[+−(-]?[1-9]\d{0,2}[.,]\d{3}[%)-]?"
_AMBIGUOUS = re.compile(_EITHER)
# One separator throughout, or the comma of 1 200,125 would pass for a second.
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{other} '’\xa0\u202f])\d{{3}}(\1\d{{3}})*([{mark}]\d*)?")
    for mark, other in _OTHER.items()
}
_DECIMAL = {
    mark: re.compile(rf"^(?!{_EITHER}$)[+−-]?[\d '’\xa0\u202f]*[{mark}]\d+([eE][+-]?\d+)?\s?%?$", re.M)
    for mark in _OTHER
}
_THOUSANDS = {
    mark: re.compile(rf"^(?!{_EITHER}$)[+−-]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{other}]\d+)?$", re.M)
    for mark, other in _OTHER.items()
}
_CLOCK = re.compile(r"([+-]?)(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:[.,]\d+)?)")
_MONTH = r"(jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DAY = (
    r"\d{4}([-/.]\d\d?){2}|(\d\d?[-/.]){2}(\d\d){1,2}|(19|20)\d\d-[01]\d|\d{8}(?=t)"
    rf"|\d\d?(st|nd|rd|th|\.)?[ -]?{_MONTH}([ ,-]*\d{{2,4}})?|{_MONTH}[ -]\d\d?(st|nd|rd|th)?,?( ?\d{{2,4}})?"
)
_TIME_OF_DAY = r"(\d+[:h]\d\d(:\d\d)?([.,:]\d+)?( ?[ap]\.?m\.?)?|\d\d? ?[ap]m|(?<=t)\d{6}) ?(z|utc|gmt|[+-]\d\d:?\d\d)?"
_DATE = re.compile(rf"([a-z]{{3,9}},? )??({_DAY})([ t_,]+{_TIME_OF_DAY})?|{_TIME_OF_DAY}", re.I)


class Marks(NamedTuple):
    """Which of "." and "," some cells use, beyond doubt, before decimals and between thousands."""

    decimal: frozenset[str] = frozenset()
    thousands: frozenset[str] = frozenset()

    @classmethod
    def of(cls, cells: Iterable[str]) -> "Marks":
        """Find the marks that these cells show."""
        text = "\n".join(cells)
        used = [mark for mark in _OTHER if mark in text]
        thousands = frozenset(mark for mark in used if _THOUSANDS[mark].search(text))
        decimal = {mark for mark in used if _DECIMAL[mark].search(text)}
        return cls(frozenset(decimal | {_OTHER[mark] for mark in thousands}), thousands)

    @classmethod
    def stated(cls, decimal: str) -> "Marks":
        """Give the marks of a file whose decimal mark the user has stated."""
        return cls(frozenset(decimal), frozenset(_OTHER[decimal]))

    def settle(self, mark: str) -> str | None:
        """The decimal mark of a cell such as 1,234 that holds `mark`, or None where that stays open."""
        if len(self.decimal) != 1:
            return None
        return next(iter(self.decimal)) if mark in self.decimal | self.thousands else None


def number(cell: str, marks: Collection[str] = ".,") -> float | None:
    """The value of a stripped cell under the first decimal mark that fits it; None if it is no number."""
    if not _NUMBER_START.match(cell):
        return None
    text = cell if cell.isascii() else cell.translate(_ASCII)
    if text.endswith((")", "-")) and (negative := _ACCOUNTED.fullmatch(text)):
        text = f"-{negative[1] or negative[2]}"
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip()
    for mark in marks:
        digits = re.sub(rf"[^\d{mark}+-]", "", text) if _GROUPED[mark].fullmatch(text) else text
        if _OTHER[mark] not in digits and _PLAIN.fullmatch(digits := digits.replace(mark, ".")):
            return float(digits) / scale
    return None


def values(cells: Collection[str], around: Collection[Marks] = ()) -> dict[str, float | None]:
    """The number in each distinct cell of a column: NaN if missing, None if no number or an ambiguous one.

    A cell such as 1,234 is settled by the first of `around` that can, and else by the column itself.
    """

    @cache
    def settled(mark: str) -> str:
        return next(filter(None, (marks.settle(mark) for marks in around)), None) or Marks.of(cells).settle(mark) or ""

    def value(cell: str) -> float | None:
        if is_ambiguous(cell):
            return number(cell, settled("," if "," in cell else "."))
        return float(cell) if _PLAIN.fullmatch(cell) else _WORDS.get(cell.lower(), number(cell))

    return {cell: value(cell) for cell in cells}


def shapes(cells: list[str]) -> set[str]:
    """The distinct cells once every digit is made 1. A million ids or dates have few, which are quickly looked at."""
    repeats = 2 * len(set(cells[:_SAMPLE])) < _SAMPLE
    text = "\0".join(set(cells) if repeats else cells).translate(_ONES)
    return set(_RUN.findall(text + "\0"))


def is_ambiguous(cell: str) -> bool:
    """Whether a cell's one mark may as well stand before decimals as between thousands."""
    return bool(_AMBIGUOUS.fullmatch(cell))


def is_date(cell: str) -> bool:
    """Whether a cell is a date, a time of day or both, in one of the usual spellings."""
    return bool(_DATE.fullmatch(cell))


def is_missing(value: Any) -> bool:
    """Whether a value is None, NaN, empty text, or pandas' NA or NaT. It does not import pandas."""
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, _FLOATS):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def cell_text(value: Any) -> str:
    """A value as a sheet would hold it. A gap makes pandas turn integers into floats, so 1.0 is "1"."""
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, _FLOATS) and value == value:
        return str(int(value)) if value.is_integer() else str(value)
    if is_missing(value):
        return ""
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value).strip()


def quoted(cells: "pd.Series") -> str:
    """Quote `cells` with their row numbers, for a message."""
    return listing((f"row {row} ('{str(cell)[:40]}')" for row, cell in cells.items()), most=30)


def seconds(cells: "pd.Series", where: str) -> np.ndarray:
    """Seconds from text cells that hold seconds, m:ss.f or h:mm:ss.f. An empty cell is NaN.

    `where` names the file and column for a message, and the index of `cells` names the rows.
    """
    distinct = set(cells)
    clocks = {cell: match for cell in distinct if (match := _CLOCK.fullmatch(cell))}
    marks = Marks.of(distinct - clocks.keys() | {clock[4] for clock in clocks.values()})
    numbers = values(distinct - clocks.keys(), [marks, Marks(marks.decimal | {"."})])
    # A word for a gap may be a time that went missing, and taken as empty it would widen a span unseen.
    numbers |= {cell: None for cell in numbers if (cell and cell.lower() in _WORDS) or "%" in cell}
    for cell, clock in clocks.items():
        sign, hours, minutes, rest = clock.groups()
        total = 3600 * float(hours or 0) + 60 * float(minutes) + float(rest.replace(",", "."))
        numbers[cell] = -total if sign == "-" else total
    if bad := [cell for cell, value in numbers.items() if value is None or abs(value) == np.inf]:
        doubt = " A value such as 1,234 is ambiguous: write 1234 or 1,2340." if any(map(is_ambiguous, bad)) else ""
        if any(cell.lower() in MISSING for cell in bad):
            doubt += " Where no time is meant, empty the cell."
        raise InputError(
            f"{where}: not a time in {quoted(cells[cells.isin(bad)])}. "
            f"Write seconds (83.5), m:ss.f (1:23.5) or h:mm:ss.f.{doubt}"
        )
    return np.array([numbers[cell] for cell in cells], dtype=np.float64)
