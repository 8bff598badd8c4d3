"""Weka's ARFF, which openSMILE also writes, as CSV. SciPy's reader takes neither strings nor sparse rows."""

import re
from pathlib import Path

from cuefuse.errors import InputError, UnreadableFile
from cuefuse.sheets.decoding import check_cells, read_text

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.I)
_VALUE = re.compile(rf"{_QUOTED}|%.*|[^\s,{{}}%]+")
_WEIGHT = re.compile(r", ?\{[\d.]+\}$")
_MARKUP = re.compile(r"""['"%{\s]""")
_ESCAPES = {"n": "\n", "r": "\n", "t": "\t"}


def arff_as_csv(path: Path) -> str:
    """Give a file's names and rows as CSV. Each row keeps the number of its line."""
    names: list[str] = []
    # What a sparse row means by leaving a value out: zero, or the first of the categories.
    zeros: list[str] = []
    lines, in_data, cells = [], False, 0
    for row, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", read_text(path))), start=1):
        if not line or line.startswith("%"):
            line = ""
        elif in_data and line.startswith("{"):
            cells += len(names)
            check_cells(cells, path)
            line = ",".join(_dense(_values(_WEIGHT.sub("", line)), zeros, path, row))
        elif in_data:
            line = ",".join(_values(_WEIGHT.sub("", line))) if _MARKUP.search(line) else line
        elif line.lower().startswith("@data") and names:
            line, in_data = ",".join(names), True
        elif (match := _ATTRIBUTE.fullmatch(line)) and not match[2].lower().startswith("relational"):
            names.append(_cell(match[1]))
            zeros.append([*_values(match[2]), "?"][0] if match[2].startswith("{") else "0")
            line = ""
        elif line.lower().startswith("@relation"):
            line = ""
        else:
            raise InputError(f"{path}, row {row}: this is no plain @attribute of ARFF. Correct it, or save as CSV.")
        lines.append(line)
    if not in_data:
        raise UnreadableFile(f"{path} has no @data line, so it is not a whole ARFF file.")
    return "\n".join(lines)


def _values(line: str) -> list[str]:
    return [_cell(value) for value in _VALUE.findall(line) if not value.startswith("%")]


def _cell(value: str) -> str:
    """A value as CSV would quote it."""
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        value = re.sub(r"""\\([nrt\\'"%])""", lambda match: _ESCAPES.get(match[1], match[1]), value[1:-1])
    return '"' + value.replace('"', '""') + '"' if re.search('[",\n]', value) else value


def _dense(pairs: list[str], zeros: list[str], path: Path, row: int) -> list[str]:
    cells = zeros.copy()
    places = pairs[::2]
    if len(pairs) % 2 or not all(place.isdecimal() and len(place) < 10 and int(place) < len(cells) for place in places):
        raise InputError(
            f"{path}, row {row}: a sparse row needs pairs of a column, 0 to {len(cells) - 1}, and a value."
        )
    for place, value in zip(places, pairs[1::2], strict=True):
        cells[int(place)] = value
    return cells
