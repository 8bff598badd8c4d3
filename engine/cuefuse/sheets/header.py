"""Finding the column names, between the metadata above them and the units or questions below."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from unicodedata import normalize

from cuefuse.errors import InputError, listing
from cuefuse.sheets.cells import MISSING, is_date, number

# The header is looked for in this many filled rows, or in `SPARE_ROWS` more than hold `HEAD_CELLS` filled cells.
# Exports have up to some 70 lines of metadata, a dozen of them as wide as the table.
HEAD_ROWS, SPARE_ROWS, HEAD_CELLS = 200, 25, 1000
# Enough of the head to tell which columns hold numbers.
SAMPLE_ROWS, SAMPLE_COLUMNS = 7, 30
# Rows between the names and the data. Surveys have two, and so do older Shimmer exports.
MAX_NOTE_ROWS = 3
# Samples a second. Wearables stay far below it.
MAX_RATE = 10_000
# As programs, MATLAB and Markdown begin one. "#12" and "#N/A" are cells.
COMMENT = re.compile(r"#(?![\d#]*\d|N/A$)|%\s*[A-Za-z]|//|```")
# Unix seconds from 2001 to 2033, or a date with a time.
_MOMENT = re.compile(r"1\d{9}([.,]\d*)?|\d{4}-\d\d-\d\d[ T][\d:.]+")
_UNIT = re.compile(
    r"[(\[].*[)\]]|%|°.?|\d+ samples|[a-zµμ°(1][\w()^*]{0,7}(/[\w()^*]{1,8}){1,2}|[hms:.0]{5,}|(no[ _])?units?|a\.?u\.?"
    r"|(milli|micro|kilo|centi|[kmcnuµμ])?(s|sec|seconds?|v|volts?|g|m|met(er|re)s?|n|nm|w|hz|pa|ohms?|Ω|siemens|mho|l)"
    r"|min|minutes|h|bpm|rpm|mmhg|db|deg(rees?)? ?[cf]?|rad|celsius|px|pixels?|percent|ticks|counts?|years|kcal|lux",
    re.I,
)

# A row's number as a spreadsheet shows it, and its stripped cells.
Row = tuple[int, list[str]]


def extent(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1]), 0)


def hits(cells: Sequence[str], expect: Collection[str]) -> int:
    """How many of the expected names a row holds."""
    return len({name.casefold() for name in expect}.intersection(map(str.casefold, cells)))


def read_head(rows: Iterable[Row]) -> list[Row]:
    """Take the first rows, in which the header is looked for."""
    head, cells, spare = [], 0, SPARE_ROWS
    for row in islice(rows, HEAD_ROWS):
        head.append(row)
        cells += _filled(row[1])
        spare -= cells > HEAD_CELLS
        if not spare:
            break
    return head


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _is_value(cell: str) -> bool:
    return number(cell) is not None or is_date(cell)


def _has_number(cells: list[str]) -> bool:
    return any(number(cell) is not None for cell in cells)


def _is_json(cells: list[str]) -> bool:
    return _filled(cells) > 1 and all(cell.startswith(('{"', "{'")) for cell in cells if cell)


def _value_columns(rows: list[list[str]]) -> list[int]:
    """The places of the columns whose last cells are mostly numbers or times."""
    last = rows[-min(SAMPLE_ROWS, len(rows) // 3 + 1) :]
    columns = zip_longest(*(cells[:SAMPLE_COLUMNS] for cells in last), fillvalue="")
    filled = ([cell for cell in column if cell.lower() not in MISSING] for column in columns)
    return [place for place, cells in enumerate(filled) if 2 * sum(map(_is_value, cells)) > len(cells)]


def find_header(head: list[Row], expect: Collection[str]) -> int:
    """Find the place in `head` of the column names, or of the first row of a table that has none."""
    rows = [cells for _, cells in head]
    if len(rows) > 2 and _is_start_and_rate(rows[0], rows[1]):
        return 2
    comments = next((i for i, cells in enumerate(rows) if not COMMENT.match(cells[0])), 0)
    if not comments:
        return _below_titles(head, expect)
    # The last comment may hold the names, as numpy.savetxt writes them.
    last, first = rows[comments - 1], rows[comments]
    may_be_names = extent(last) >= extent(first) and _filled(last) > 1 and not _has_number(last)
    if may_be_names and (any(map(_is_value, first)) or hits(last, expect) > hits(first, expect)):
        return comments - 1
    return comments + _below_titles(head[comments:], expect)


def _is_start_and_rate(first: list[str], second: list[str]) -> bool:
    """Whether every column begins with the same moment and then the same rate, as a wristband's do."""
    if len(set(first) - {""}) != 1 or len(set(second) - {""}) != 1:
        return False
    return bool(_MOMENT.fullmatch(first[0])) and 0 < (number(second[0]) or 0) <= MAX_RATE


def _table_width(rows: list[list[str]], extents: list[int]) -> int:
    """The width that most cells stand in, or that of a short table of numbers below many narrower lines."""
    widths: Counter[int] = Counter()
    for cells, width in zip(rows, extents, strict=True):
        widths[width] += _filled(cells)
    last = rows[extents.index(extents[-1]) :]
    if extents[-1] == max(extents) and len(last) > 2 and not _has_number(last[0]) and all(map(_has_number, last[1:])):
        return extents[-1]
    return max(widths, key=lambda width: (widths[width], width))


def _below_titles(head: list[Row], expect: Collection[str]) -> int:
    """The first row as wide as the table, unless a row of words below it has the better claim."""
    rows = [cells for _, cells in head]
    extents = list(map(extent, rows))
    width = _table_width(rows, extents)
    most = max(_filled(cells) for cells, reach in zip(rows, extents, strict=True) if reach == width)
    wide = [i for i, cells in enumerate(rows) if extents[i] >= width and 2 * _filled(cells) >= most]
    # A survey's questions stand between its names and a row of JSON, and may hold any word.
    end = next((i - 1 for i in wide[2:] if _is_json(rows[i])), len(rows))
    worded = [i for i in wide if i < end and not any(map(_is_value, rows[i]))]
    first = wide[0]
    body = next((i for i in range(first + 1, end) if _has_number(rows[i])), end)
    near = [i for i in range(body) if i >= first or _filled(rows[i]) > 1]
    later = [] if any(hits(rows[i], expect) for i in near) else worded
    named = max(near + later, key=lambda i: (hits(rows[i], expect), not _has_number(rows[i]), i >= first, -i))
    if hits(rows[named], expect):
        return named
    columns = _value_columns(rows[first + 1 :])
    data = next((i for i in wide if columns and all(_is_value(rows[i][c]) for c in columns if c < extents[i])), 0)
    for i in reversed([i for i in worded if first < i < data]):
        # Settings end with an empty line, or differ in width from the table. Over one column, only their number tells.
        is_apart = head[i][0] > head[i - 1][0] + 1 or (extents[i - 1] != width and _has_number(rows[first]))
        if is_apart or (width == 1 and i > MAX_NOTE_ROWS and not _UNIT.fullmatch(rows[i][0])):
            return i
    if first + 1 in worded and width > 2 and len(set(rows[first][:width])) == 1:
        return first + 1  # A device's name over each column.
    # Rows that all overflow their header are a fault to report, not a table without a header.
    above = first > 0 and _filled(rows[first - 1]) > 1 and not _has_number(rows[first - 1])
    return first - 1 if above and _has_number(rows[first]) else first


def count_notes(head: list[Row], place: int, all_rows: Iterable[Row]) -> int:
    """Count the rows of units, questions or numbers of samples below the header at `place`.

    A row that may be a faulty measurement is not one of them, so that it is reported rather than lost.
    """
    rows = [cells for _, cells in head[place + 1 :]]
    count = 0
    for i, cells in enumerate(rows[:MAX_NOTE_ROWS]):
        if any(map(_is_value, cells)):
            later = (row for row in all_rows if row[0] > head[place + 1 + i][0])
            return i + 1 if place > 0 and _is_counts(cells, rows[i + 1 :], later) else count
        if _is_json(cells) or _describes(cells, rows[i + 1 :]):
            count = i + 1
    return count


def _is_counts(cells: list[str], below: list[list[str]], all_below: Iterable[Row]) -> bool:
    """Whether a row gives each channel's number of samples: under no time, or as many as there are rows."""
    filled = [cell for cell in cells if cell]
    if not below or not all(cell.isdecimal() and len(cell) < 10 for cell in filled):
        return False
    if not cells[0]:
        return number(below[0][0]) == 0 and max(map(int, filled)) >= len(below)
    has_fractions = not all(cell.isdecimal() for row in below for cell in row if cell)
    most = max(map(int, filled))
    return has_fractions and most >= len(below) and most == sum(1 for _ in all_below)


def _describes(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row of words has units or questions over the columns of numbers, and nothing that they repeat."""
    for row in below[MAX_NOTE_ROWS:] or below[-1:]:
        if any(cell and cell == other for cell, other in zip(cells, row, strict=False)):
            return False
    if below and set(cells) <= {"", "-", "–"}:
        return True
    over = [cells[place] for place in _value_columns(below) if place < len(cells)]
    words = [cell for cell in over if cell.lower() not in MISSING]
    units = sum(bool(_UNIT.fullmatch(word)) for word in words)
    # One short word beside an id may as well be a typing error.
    if 2 * units >= len(words) and (units > 1 or units == _filled(cells)):
        return True
    phrases = sum(" " in cell for cell in cells)
    is_asked = any(word.endswith("?") for word in words) or (phrases > 2 and 2 * phrases >= _filled(cells))
    return is_asked and len(words) == len(over) and 2 * len(set(words)) > len(words)


def has_names(head: list[Row], place: int, expect: Collection[str], path: Path) -> bool:
    """Whether the row at `place` holds column names rather than measurements."""
    row, cells = head[place]
    filled = [cell for cell in cells if cell.lower() not in MISSING]
    numeric = filled[1:] if filled and number(filled[0]) is None else filled
    if not numeric or hits(cells, expect):
        return True
    if any(number(cell) is None for cell in numeric):
        # Words among the numbers are labels if every column of numbers has one here too, and not all are whole.
        over = [cells[i] for i in _value_columns([cells for _, cells in head[place + 1 :]]) if i < len(cells)]
        return len(over) < 2 or None in map(number, over) or all(map(str.isdecimal, over))
    if place == len(head) - 1 or not all(map(str.isdecimal, numeric)):
        return False
    if place == 2 and _is_start_and_rate(head[0][1], head[1][1]):
        return False
    if len(numeric) > 1 and numeric == list(map(str, range(len(numeric)))):  # As pandas names columns.
        return True
    raise InputError(
        f"{path}, row {row}: these whole numbers may be column names or measurements. "
        "Say which with the reader's option header = true or header = false."
    )


def tidy(name: str) -> str:
    """A column's name with single spaces, and its accents in one form."""
    return normalize("NFC", " ".join(name.split()))


def column_names(header: Row, above: list[list[str]], path: Path) -> list[str]:
    """Give each column a distinct name. One without a name is called as pandas would call it.

    An export that describes each column `above` the header may use a name for several sensors. The second is `name.1`.
    """
    row, cells = header
    names = [tidy(cell) or f"Unnamed: {i}" for i, cell in enumerate(cells)]
    if any(COMMENT.match(line[0]) and 2 * _filled(line) > len(cells) > 2 for line in above):
        seen: Counter[str] = Counter()
        for place, name in enumerate(names):
            names[place] += f".{seen[name]}" if seen[name] else ""
            seen[name] += 1
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{path}, row {row}: more than one column is called {listing(map(repr, repeated))}. "
            "Give each column a name of its own."
        )
    return names
