"""Stand-ins for the words that a font, or pdflatex, cannot set."""

import re
import unicodedata
from collections.abc import Callable
from itertools import count

from anyascii import anyascii

# A word ends at a space, or at any of ASCII's characters that is no letter or digit.
_WORD = re.compile(r"[^\s\x00-/:-@\[-`{-\x7f“”\u2018’…]+")


class StandIns:
    """Gives each such word a transliteration in angle brackets, and never the same one to two words.

    Attributes:
        given: By word, its stand-in.
    """

    def __init__(self) -> None:
        self.given: dict[str, str] = {}
        self._taken: set[str] = set()

    def apply(self, text: str, settable: Callable[[str], bool]) -> str:
        """The text, with a stand-in for each word that is not `settable`."""
        composed = unicodedata.normalize("NFC", text)
        return _WORD.sub(lambda word: word[0] if settable(word[0]) else self._stand_in(word[0]), composed)

    def _stand_in(self, word: str) -> str:
        if word not in self.given:
            latin = anyascii(word).strip() or code_points(word)
            choices = (f"⟨{latin}⟩" if number == 1 else f"⟨{latin}#{number}⟩" for number in count(1))
            self.given[word] = next(choice for choice in choices if choice not in self._taken)
            self._taken.add(self.given[word])
        return self.given[word]


def code_points(word: str) -> str:
    """Such as "U+771F U+8BDD"."""
    return " ".join(f"U+{ord(character):04X}" for character in word)


def one_line(text: str) -> str:
    """The text with a space in place of each control character and line break."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]", " ", text)
