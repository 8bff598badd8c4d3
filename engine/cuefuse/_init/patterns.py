"""Fields from a file's path, by a pattern such as `{subject}/run_{take}/*`."""

import re
from unicodedata import normalize

from cuefuse.errors import InputError

_PIECE = re.compile(r"(\{\w*\}|\*+)")
# Each further wildcard or field in a name multiplies the ways in which it might match.
MAX_PIECES = 12


class Pattern:
    """Matches a whole path if it can, and otherwise the path's end, in any case. `fields` are its fields' names."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.fields: list[str] = []
        plain = normalize("NFC", text).replace("\\", "/").removeprefix("./").lstrip("/")
        if plain.endswith("/"):
            plain += "*"
        if len(_PIECE.findall(plain)) > MAX_PIECES:
            raise InputError(f"--pattern {text} has more than {MAX_PIECES} fields and wildcards. Shorten it.")
        regex = "".join("(?:[^/]*/)*?" if name == "**" else f"{self._regex(name)}/" for name in plain.split("/"))
        if not self.fields:
            raise InputError(f'--pattern {text} names no field. Write one in braces, as in "{{subject}}_*".')
        if plain.endswith("**"):
            regex += "[^/]*/"
        self._whole = re.compile(regex, re.I | re.S)
        self._end = re.compile(f"(?:[^/]*/)*{regex}", re.I | re.S)

    def match(self, path: str) -> dict[str, str]:
        """Give the values of the fields, or nothing if the path does not fit."""
        found = self._whole.fullmatch(f"{path}/") or self._end.fullmatch(f"{path}/")
        return dict(zip(self.fields, map(str.strip, found.groups()), strict=True)) if found else {}

    def _regex(self, name: str) -> str:
        """Translate the pattern for one folder's or file's name."""
        pieces = _PIECE.split(name)
        texts, between = pieces[::2], pieces[2:-1:2]
        if re.search("[{}]", "".join(texts)):
            raise InputError(f"--pattern {self.text}: a field is a word in braces, such as {{subject}}.")
        if "" in between:
            raise InputError(f"--pattern {self.text}: put what separates them between two fields or wildcards.")
        # A field never holds what parts it from another, or "van_der_berg_1" could be split three ways.
        separators = re.escape("".join(character for character in "".join(between) if not character.isalnum()))
        regex = re.escape(texts[0])
        for piece, text in zip(pieces[1::2], texts[1:], strict=True):
            field = piece.strip("{*}").lower()
            if not field:
                regex += "[^/]*?"
            elif field in self.fields:
                regex += f"(?P=f{self.fields.index(field)})"
            else:
                regex += f"(?P<f{len(self.fields)}>[^/{separators}]+?)"
                self.fields.append(field)
            regex += re.escape(text)
        return regex
