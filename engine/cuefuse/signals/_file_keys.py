"""Finding a recording in a table whose ids are file names, or paths of any system."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from unicodedata import normalize

from cuefuse.errors import InputError, listing

ENDING = re.compile(r"(?<=.)\.[A-Za-z]\w*$")


class OwnFile(NamedTuple):
    """A file of a recording, or its id.

    Attributes:
        path: As the user wrote it.
        depth: How many of its last parts it takes to tell it from the other recordings' files.
        has_ending: Whether what follows its last dot is an ending, and so no part of the name.
    """

    path: str
    depth: int = 1
    has_ending: bool = True


def _parts(path: str) -> list[str]:
    """The file's name, and then its folders from the innermost on."""
    return re.split(r"[/\\]+", normalize("NFC", path))[::-1]


def told_apart(paths: Iterable[str]) -> dict[str, int]:
    """By path, how many of its last parts no other of `paths` has."""
    parts = {path: _parts(path) for path in paths}
    tails = Counter(tuple(own[:depth]) for own in parts.values() for depth in range(1, len(own) + 1))
    return {
        path: next((depth for depth in range(1, len(own)) if tails[tuple(own[:depth])] == 1), len(own))
        for path, own in parts.items()
    }


class FileKeys:
    """A table's ids, by the names of the files that they may stand for."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._by_tail: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._whole: dict[tuple[str, ...], str] = {}
        for key in keys:
            name, *folders = _parts(key)
            for spelling in {name, ENDING.sub("", name)}:
                self._whole[spelling, *folders] = key
                for count in range(len(folders) + 1):
                    self._by_tail[spelling, *folders[:count]].append(key)

    def find(self, files: Sequence[OwnFile]) -> str | None:
        """The one id that stands for any of a recording's files, or None. Raises `InputError` if several could."""
        fits = [keys for keys in map(self._fitting, files) if keys]
        if not fits:
            return None
        common = set(fits[0]).intersection(*fits[1:])
        if len(common) == 1:
            return common.pop()
        keys = dict.fromkeys(key for keys in fits for key in keys)
        raise InputError(
            f"The rows of {listing(map(repr, keys), 4)} could each be those of {files[-1].path}. Give the table a "
            "column id with the manifest's ids."
        )

    def _fitting(self, file: OwnFile) -> list[str]:
        """The ids that share most of the file's path, with its ending if any has that."""
        name, *folders = _parts(file.path)
        spellings = [name, ENDING.sub("", name)] if file.has_ending else [name]
        for count in range(len(folders), -1, -1):
            for tail in ((spelling, *folders[:count]) for spelling in spellings):
                if count + 1 >= file.depth and tail in self._by_tail:
                    return self._by_tail[tail]
                if file.has_ending and tail in self._whole:
                    raise InputError(
                        f"The table's '{self._whole[tail]}' could be {file.path} or a file of that name in another "
                        "folder. Write the folders in the table, or give it a column id with the manifest's ids."
                    )
        return []
