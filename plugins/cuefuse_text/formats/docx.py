"""Word documents: their paragraphs and tables, as they read with all tracked changes accepted."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cuefuse.errors import CuefuseError, InputError, UnreadableFile
from cuefuse.sheets.intervals import Intervals, find_columns, intervals
from cuefuse.sheets.zipped import checked_zip
from cuefuse_text.formats import typed
from cuefuse_text.formats.tables import are_headings
from cuefuse_text.phrases import Transcript, split_lines

# Unpacked, with pictures. Teams puts a portrait beside each turn.
MAX_BYTES = 2**28
# Tags and attributes, each some 200 bytes in memory. Ten hours from Teams have about half as many.
MAX_MARKUP = 3_000_000
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# Deleted or moved text, what floats beside the page, and reading aids. Comments and footnotes are in other parts.
_NOT_READ = {_WORD + tag for tag in ("del", "moveFrom", "drawing", "pict", "object", "txbxContent", "rt", "pPr")}
_CHARACTERS = {_WORD + "tab": "\t", _WORD + "br": "\n", _WORD + "cr": "\n", _WORD + "noBreakHyphen": "-"}


def read(path: Path) -> Transcript | Intervals | str:
    """Read the transcript in a .docx, a table of phrases that has headings, or else its prose."""
    lines: list[str] = []
    table: list[list[str]] = []
    for block in _within(_body(path), "p", "tbl"):
        if block.tag == _WORD + "p":
            lines.append(_text(block))
            continue
        rows = [[" ".join(_text(cell).split()) for cell in _within(row, "tc")] for row in _within(block, "tr")]
        if rows and are_headings(rows[0]) and (not table or rows[0] == table[0]):
            table += rows[1:] if table else rows
        else:
            lines += map(typed.row_as_line, rows)
    if table:
        return _intervals(table, path)
    prose = "\n".join(lines)
    return typed.parse(split_lines(prose, path)) or prose


def _body(path: Path) -> Any:
    import docx

    try:
        file = checked_zip(path, MAX_BYTES)
        with zipfile.ZipFile(file) as archive:
            parts = (archive.read(member) for member in archive.infolist())
            markup = sum(part.count(b"<") + part.count(b"=") for part in parts if b"<" in part.lstrip()[:8])
        if markup > MAX_MARKUP:
            raise InputError(f"{path} has more than {MAX_MARKUP:,} tags and attributes, which is the limit. Split it.")
        return docx.Document(file).element.body[:]
    except CuefuseError:
        raise
    except Exception as error:  # zipfile, lxml and python-docx have no class of error in common.
        raise UnreadableFile(
            f"{path} is not a readable Word document ({str(error)[:200]}). Save it again as .docx, without a password."
        ) from error


def _within(parent: Any, *tags: str) -> Iterator[Any]:
    """The outermost elements of these kinds. python-docx's own lists leave out insertions and content controls."""
    wanted = {_WORD + tag for tag in tags}
    for child in parent:
        if child.tag in wanted:
            yield child
        elif child.tag not in _NOT_READ:
            yield from _within(child, *tags)


def _text(block: Any) -> str:
    if block.tag != _WORD + "p":
        return "\n".join(map(_text, _within(block, "p")))
    parts = _within(block, "t", "tab", "br", "cr", "noBreakHyphen")
    return "".join(_CHARACTERS.get(part.tag) or part.text or "" for part in parts)


def _intervals(table: list[list[str]], path: Path) -> Intervals:
    import pandas as pd

    headings, *rows = table
    places = {heading: headings.index(heading) for heading in find_columns(headings).values()}
    columns = {name: [row[place] if place < len(row) else "" for row in rows] for name, place in places.items()}
    return intervals(pd.DataFrame(columns, index=range(2, len(table) + 1), dtype=object), path)
