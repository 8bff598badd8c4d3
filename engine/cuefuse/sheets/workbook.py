"""Cells of a worksheet, read by calamine.

calamine runs in a process of its own. It allocates a sheet's whole rectangle before its size can be asked for, so one
far-off cell can take gigabytes, and a damaged file can abort the process. No `except` would catch either.
The process is kept for the next workbook, since starting it takes longer than reading a small one.
"""

import io
import marshal
import os
import re
import subprocess
import sys
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

import numpy as np

from cuefuse._files.zips import Oversized, open_zip
from cuefuse.errors import CuefuseError, InputError, UnreadableFile, choices, listing
from cuefuse.sheets.cells import cell_text
from cuefuse.sheets.decoding import MAX_BYTES, MAX_CELLS, check_cells, contents
from cuefuse.sheets.header import HEAD_ROWS, Row, read_head
from cuefuse.sheets.measurements import Body

# Excel's own limit.
MAX_ROWS = 2**20
# What calamine may use for any file, and beyond that for each byte of it: several times what full sheets need.
BASE_MEMORY, MEMORY_PER_BYTE = 2**30, 200
BASE_SECONDS, SECONDS_PER_BYTE = 20, 5e-6
# Seconds between two looks at what it uses.
WATCH_SECONDS = 0.05
# It is not kept if it holds more memory than this, some five times what it starts with.
MAX_IDLE_MEMORY = 2**26
# Those that are kept, by the id of the process that started them, so that a fork starts its own.
_IDLE: dict[int, list[Any]] = {}
_FORMULA = re.compile(rb"(?:</f>|<f [^<>]*/>)\s*(?:<v>([^<]*))?")
_LONG_INTEGER = re.compile(rb"<v>(\d{16,40})<")
_ADDRESS = re.compile(rb"""\br=["']([A-Z]{1,3})(\d{1,7})""")


class Worksheet:
    """The named sheet of a workbook, or else the first visible one with the most expected names."""

    delimiter = None

    def __init__(self, path: Path, sheet: str | None, expect: Collection[str]) -> None:
        self.path = path
        raw = contents(path)
        try:
            archive = open_zip(io.BytesIO(raw), MAX_BYTES) if raw.startswith(b"PK") else None
            found = _run_calamine(raw, sheet, expect, path)
            _check_choice(found, sheet, path)
            self._grid: list[list[Any]] = found["rows"]
            if archive and self._grid and "xl/workbook.xml" in archive.namelist():
                _amend(self._grid, archive, found["title"], path)
        except Oversized as error:
            raise InputError(f"{path}: {error}. Split it, or save it as CSV.") from None
        except CuefuseError:
            raise
        except Exception as error:  # A damaged zip or its XML can raise nearly anything.
            raise UnreadableFile(f"{path} is not a readable workbook ({error}). Save it as .xlsx.") from error
        self.head = read_head(self.rows())

    def _filled(self) -> Iterator[int]:
        return (row for row, cells in enumerate(self._grid, start=1) if any(cells) or 0 in cells)

    def rows(self) -> Iterator[Row]:
        """The rows that hold anything."""
        return ((row, list(map(cell_text, self._grid[row - 1]))) for row in self._filled())

    def body(self, span: range, header: list[str] | None, width: int, texts: Collection[int], decimal: str) -> Body:
        """As `Delimited.body`. A workbook's rows are all of one width, and its numbers have no decimal mark."""
        import pandas as pd

        rows = [row for row in self._filled() if row in span]
        table = pd.DataFrame([self._grid[row - 1] for row in rows])
        return Body.of([table], np.array(rows, dtype=np.int64), width, texts, self.path)


def _calamine() -> Any:
    import psutil

    with suppress(IndexError):
        if (child := _IDLE.setdefault(os.getpid(), []).pop()).poll() is None:
            return child
    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("_calamine.py")), *filter(None, sys.path)]
    return psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def _ask(child: Any, job: tuple[Any, ...]) -> dict[str, Any] | None:
    with suppress(OSError, EOFError):
        child.stdin.write(b"\n" + marshal.dumps(job))
        child.stdin.flush()
        return marshal.loads(marshal.load(child.stdout))
    return None


def _run_calamine(raw: bytes, sheet: str | None, expect: Collection[str], path: Path) -> dict[str, Any]:
    import psutil

    child, is_stopped = _calamine(), False
    most_seconds = child.cpu_times().user + BASE_SECONDS + SECONDS_PER_BYTE * len(raw)
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(_ask, child, (raw, sheet, {name.casefold() for name in expect}, HEAD_ROWS, MAX_CELLS))
        while not wait([answer], WATCH_SECONDS).done:
            with suppress(psutil.Error):
                # On Windows, a virtual environment's Python starts the real one as its child.
                for process in [child, *(child.children() if sys.platform == "win32" else [])]:
                    is_large = process.memory_info().rss > BASE_MEMORY + MEMORY_PER_BYTE * len(raw)
                    if is_large or process.cpu_times().user > most_seconds:
                        is_stopped = True
                        process.kill()
    if (found := answer.result()) and child.memory_info().rss < MAX_IDLE_MEMORY:
        _IDLE[os.getpid()].append(child)
        return found
    errors = child.communicate()[1]
    if found:
        return found
    reason = errors.decode(errors="replace").strip().rpartition("\n")[2].split(": ", 1)[-1][:200]
    if "row number overflow" in reason:
        raise InputError(f"{path} has more than {MAX_ROWS:,} rows, which is the limit. Save it as CSV.")
    is_large = is_stopped or b"memory allocation" in errors or "limit exceeded" in reason
    if is_large and raw.startswith(b"PK"):  # Its checksums were right, so it is large rather than damaged.
        check_cells(MAX_CELLS + 1, path)
    raise ValueError(f"it is damaged, or spans more than {MAX_CELLS:,} cells" if is_large else reason)


def _check_choice(found: dict[str, Any], name: str | None, path: Path) -> None:
    if name is not None and "title" not in found:
        raise InputError(f"{path} has no sheet '{name}'. {choices(name, found['titles'])}")
    if len(found["hits"]) > 1 and not any(found["hits"].values()):
        titles = listing(map(repr, found["hits"]))
        raise InputError(f'{path} has several sheets: {titles}. Choose one with the option sheet = "NAME".')
    check_cells(found["cells"], path)


def _amend(grid: list[list[Any]], archive: ZipFile, title: str, path: Path) -> None:
    """Add what calamine does not tell of an xlsx file: formulas without values, zeros in front, and 16 digits."""
    book = fromstring(archive.read("xl/workbook.xml"))
    sheet = next(sheet for sheet in book.iterfind("{*}sheets/*") if sheet.get("name") == title)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    target = {part.get("Id"): part.get("Target", "") for part in fromstring(archive.read("xl/_rels/workbook.xml.rels"))}
    xml = archive.read("xl/" + target[link].removeprefix("/").removeprefix("xl/"))

    def tag(match: re.Match[bytes]) -> bytes:
        start = xml.rfind(b"<c", max(match.start() - 2**14, 0), match.start())
        return xml[start : xml.find(b">", start)]

    formulas = list(_FORMULA.finditer(xml)) if b"</f>" in xml else []
    # A program that cannot compute leaves the value out, or writes 0 and asks for all to be computed on opening.
    is_stale = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None and all(match[1] == b"0" for match in formulas)
    if empty := [match for match in formulas if is_stale or not (match[1] or b"str" in tag(match))]:
        cells = listing(b"".join(address).decode() for match in empty[:99] for address in _ADDRESS.findall(tag(match)))
        raise InputError(
            f"{path}: the formulas in {cells} were never computed. Open it in a spreadsheet program and save it."
        )
    changes = [(match, 0) for match in _LONG_INTEGER.finditer(xml)]
    for style, digits in _padded_styles(archive).items():
        changes += [(match, digits) for match in re.finditer(rb""" s=["']%d["'][^<]*<v>(\d+)<""" % style, xml)]
    for match, digits in changes:
        for letters, row in _ADDRESS.findall(tag(match)):
            column = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1
            if isinstance(grid[int(row) - 1][column], float):
                grid[int(row) - 1][column] = match[1].decode().zfill(digits)


def _padded_styles(archive: ZipFile) -> dict[int, int]:
    """The styles that show 7 as 007, each with its number of digits."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = fromstring(archive.read("xl/styles.xml"))
    codes = {form.get("numFmtId"): form.get("formatCode", "") for form in styles.iterfind("{*}numFmts/*")}
    used = (codes.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/*"))
    return {style: len(code) for style, code in enumerate(used) if re.fullmatch("0{2,40}", code)}
