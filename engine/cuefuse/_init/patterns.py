"""Fields from a file's path, by a pattern such as `{subject}/run_{take}/*`."""

import re
from collections.abc import Iterable
from unicodedata import normalize

from cuefuse.errors import InputError

_PIECE = re.compile(r"(\{\w*\}|\*+)")
# Each further wildcard or field in a name multiplies the ways in which it might match.
MAX_PIECES = 12


class Pattern:
    """It matches a whole path if it can, and otherwise the path's end, in any case."""

    def __init__(self, text: str) -> None:
        self.text, self.fields = text, list[str]()
        plain = normalize("NFC", text).replace("\\", "/").removeprefix("./").lstrip("/")
        plain += "*" * plain.endswith("/")
        if len(_PIECE.findall(plain)) > MAX_PIECES:
            raise InputError(f"--pattern {text} has more than {MAX_PIECES} fields and wildcards. Shorten it.")
        source = "".join("(?:[^/]*/)*?" if part == "**" else f"{self._part(part)}/" for part in plain.split("/"))
        if not self.fields:
            raise InputError(f'--pattern {text} names no field. Write one in braces, as in "{{subject}}_*".')
        source += "[^/]*/" * plain.endswith("**")
        self._whole, self._end = (re.compile(f"{lead}{source}", re.I | re.S) for lead in ("", "(?:[^/]*/)*"))

    def _part(self, part: str) -> str:
        pieces = _PIECE.split(part)
        if re.search("[{}]", "".join(pieces[::2])):
            raise InputError(f"--pattern {self.text}: a field is a word in braces, such as {{subject}}.")
        # A field never holds a mark that parts it from another, or "van_der_berg_1" could be split three ways.
        between = pieces[2:-1:2]
        if "" in between:
            raise InputError(f"--pattern {self.text}: put what separates them between two fields or wildcards.")
        marks = re.escape("".join(mark for mark in "".join(between) if not mark.isalnum()))
        for place, piece in enumerate(pieces):
            if place % 2 == 0:
                pieces[place] = re.escape(piece)
            elif (name := piece[1:-1].lower()) and piece[0] == "{":
                known = name in self.fields
                self.fields += [] if known else [name]
                group = f"f{self.fields.index(name)}"
                pieces[place] = f"(?P={group})" if known else f"(?P<{group}>[^/{marks}]+?)"
            else:
                pieces[place] = "[^/]*?"
        return "".join(pieces)

    def match(self, spellings: Iterable[str]) -> dict[str, str] | None:
        """The fields of the first of a path's spellings that fits."""
        for spelling in spellings:
            if found := self._whole.fullmatch(f"{spelling}/") or self._end.fullmatch(f"{spelling}/"):
                return dict(zip(self.fields, map(str.strip, found.groups()), strict=True))
        return None
