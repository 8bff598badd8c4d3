"""Fields taken from an id, by a pattern such as `{subject}_{take}` or by a regular expression."""

import math
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from cuefuse.errors import InputError
from cuefuse.signals.table import stem

# Python's matcher tries every way to share a text among an expression's repeats, and cannot be interrupted.
# This many ways take it a second or two.
MAX_WAYS = 10**8
# CPU seconds for a whole column. A million ordinary ids take less.
MAX_SECONDS = 10
# The longest name of a file.
MAX_CHARACTERS = 255

_PIECE = re.compile(r"(\{[^\W\d]\w*\}|\*)")
_CHARACTER = re.compile(r"\\[^1-9]|\[\^?+\]?+(?:\\.|[^\]\\])*+\]", re.S)
_OPENING = re.compile(r"\(\?(?:P<\w+>|:)")


@dataclass(frozen=True)
class IdPattern:
    """A way to split ids into named fields.

    Attributes:
        readings: The expressions, which must all agree on a cell.
        names: The fields.
        repeats: How many repeats of open length an expression has. With `branches`, it bounds the time of a match.
        branches: How many ways its alternatives and optional parts give.
        whole: Whether the whole cell must match.
    """

    readings: tuple[re.Pattern[str], ...]
    names: tuple[str, ...]
    repeats: int
    branches: int = 1
    whole: bool = True

    @classmethod
    def of_pattern(cls, text: str) -> Self:
        """Compile a pattern such as `{subject}_*_{take}`, raising `ValueError` for a faulty one."""
        pieces = _PIECE.split(text)
        names = tuple(piece[1:-1] for piece in pieces[1::2] if piece != "*")
        between = pieces[2:-1:2]
        if not names or len(set(names)) < len(names) or re.search("[{}]", "".join(pieces[::2])):
            raise ValueError('name each field once, as a word in braces: "{subject}_{take}"')
        if "" in between:
            raise ValueError("put what separates them between two fields, or give a regex")
        # A field never holds a mark that parts it from another, or "van_der_berg_1" could be split three ways.
        marks = re.escape("".join(mark for mark in "".join(between) if not mark.isalnum()))

        def reading(lazy: str) -> re.Pattern[str]:
            wild = {"*": f".*{lazy}"} | {f"{{{name}}}": f"([^/{marks}]+{lazy})" for name in names}
            return re.compile("".join(wild.get(piece) or re.escape(piece) for piece in pieces), re.I)

        return cls((reading(""), reading("?")), names, pieces.count("*") + sum(map(str.isalnum, between)))

    @classmethod
    def of_regex(cls, text: str, name: str) -> Self:
        """Compile a regular expression that cannot take for ever. `name` is for a single group that has none."""
        try:
            compiled = re.compile(text)
        except (re.error, OverflowError) as error:
            raise ValueError(f"not a regular expression ({error})") from None
        bare = _OPENING.sub("(", _CHARACTER.sub("x", text.removeprefix("(?i)")))
        if re.search(r"\\|\(\?|\)[*+{]", bare):
            raise ValueError("a regex may not repeat a group, look around or refer back, as that can take for ever")
        if not compiled.groupindex and compiled.groups != 1:
            raise ValueError(f"name the groups, as in (?P<{name}>...), or have just one")
        branches = 2 ** len(re.findall(r"(?<![*+?])\?", bare))
        open_groups = [1]
        for mark in re.findall("[(|)]", bare):
            if mark == "(":
                open_groups.append(1)
            elif mark == "|":
                open_groups[-1] += 1
            else:
                branches *= open_groups.pop()
        # A search may begin anywhere, which counts as one more repeat.
        repeats = len(re.findall(r"[*+]|\{\d*,\d*\}", bare)) + 1
        return cls((compiled,), tuple(compiled.groupindex) or (name,), repeats, branches * open_groups[0], False)

    def parse(self, cells: Iterable[str]) -> dict[str, dict[str, str] | str]:
        """Give each distinct cell's fields by name, or a few words that say why it has none."""
        parsed = {}
        deadline = time.thread_time() + MAX_SECONDS
        for cell in dict.fromkeys(cells):
            ways = self.branches * math.comb(len(cell) + self.repeats, self.repeats)
            if len(cell) <= MAX_CHARACTERS and (ways > MAX_WAYS or time.thread_time() > deadline):
                raise InputError(f"it could take too long on {cell}. Use fewer of *, + and ?.")
            parsed[cell] = self._fields(cell) if len(cell) <= MAX_CHARACTERS else "is too long for"
        return parsed

    def _fields(self, cell: str) -> dict[str, str] | str:
        for text in dict.fromkeys([stem(cell), cell]):
            matches = [reading.fullmatch(text) if self.whole else reading.search(text) for reading in self.readings]
            found = {tuple(m.groupdict("").values()) or m.groups("") for m in matches if m}
            if len(found) > 1:
                return "can be split in several ways by"
            if found:
                return dict(zip(self.names, map(str.strip, found.pop()), strict=True))
        return "does not fit"
