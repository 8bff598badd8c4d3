"""Text filled in from a row's cells, such as `Videos/{VideoID}.wmv`, and the files that it names."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from cuefuse.errors import InputError

# The longest path on Linux.
MAX_CHARACTERS = 4096

_FIELD = re.compile(r"\{([^{}]+?)(?::0(\d\d?)d?)?\}")
_WHOLE = re.compile(r"(\d+)(?:[.,]0+)?")


def fields(template: str) -> list[str]:
    """List the columns that a template names in braces."""
    if re.search("[{}]", _FIELD.sub("", template)):
        raise ValueError("braces hold a column's name, as in {VideoID}, or {Clip:03} to pad a number with zeros")
    return [found[1].strip() for found in _FIELD.finditer(template)]


def filled(template: str, cells: Mapping[str, str]) -> str:
    """Fill a template in from a row's cells, by column. The result is empty if any of them is."""

    def cell(field: re.Match[str]) -> str:
        text = cells[field[1].strip()]
        whole = _WHOLE.fullmatch(text)
        return whole[1].zfill(int(field[2])) if field[2] and whole else text

    text = _FIELD.sub(cell, template)
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"columns: {template} gives more than {MAX_CHARACTERS} characters. Name shorter columns.")
    return text if all(cells.values()) else ""


def escapes(path: str) -> bool:
    """Whether a path, read as on any platform, may lead out of the folder that it is relative to."""
    windows = PureWindowsPath(path)
    return bool(windows.anchor) or ".." in map(str.strip, windows.parts)


class Folder:
    """Finds paths in any case, as the system on which a corpus was packed may have. A part `*` is any subfolder."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._names = cache(_names)
        self._holders = cache(self._subfolders)

    def find(self, path: str) -> list[str]:
        """List the files and folders that a relative path fits, as they are spelt on disk."""
        return list(self._below("", [part for part in re.split(r"[/\\]", path) if part not in ("", ".")]))

    def _below(self, above: str, parts: list[str]) -> Iterator[str]:
        first, *rest = parts or [""]
        if first == "*" and rest:
            found = self._holders(above).get(_file_key(rest[0]), [])
        else:
            found = self._names(f"{self._root}/{above}").get(_file_key(first), [])
        for name in [first] if first in found else found:
            yield from self._below(f"{above}{name}/", rest) if rest else [above + name]

    def _subfolders(self, above: str) -> dict[str, list[str]]:
        """The subfolders that hold each name, so that no row searches them all. Under `*` are all of them."""
        holders: dict[str, list[str]] = {}
        for folder in chain.from_iterable(self._names(f"{self._root}/{above}").values()):
            if not folder.startswith((".", "__MACOSX")):
                for name in {"*", *self._names(f"{self._root}/{above}{folder}/")}:
                    holders.setdefault(name, []).append(folder)
        return holders


def _file_key(name: str) -> str:
    return normalize("NFC", name).casefold()


def _names(folder: str) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):  # noqa: PTH208  (a Path for each of many files is slow)
            names.setdefault(_file_key(name), []).append(name)
    return names
