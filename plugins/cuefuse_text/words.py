"""A transcript's words as features."""

import math
import re
import unicodedata
from collections import Counter
from functools import cache

from cuefuse.errors import NoSignal
from cuefuse.features import Features
from cuefuse.signals import Text
from cuefuse.signals.scripts import UNSPACED

_APOSTROPHES = re.compile("[\u2018\u2019\u02bc\u00b4`]")
_UNSPACED = re.compile(f"([{UNSPACED}]+)")
_WORD = re.compile(r"[^ ']+(?:'[^ ']+)*")
_ASCII_WORD = re.compile(r"\w+(?:'\w+)*")


@cache
def _kept(character: str) -> str:
    """Letters, digits and marks stay; a regular expression's `\\w` would cut Hindi words at their vowels."""
    category = unicodedata.category(character)
    if (category == "Cf" and character != "\u200b") or "\ufe00" <= character <= "\ufe0f":
        return ""  # Soft hyphens, joiners and variation selectors are invisible and part no words.
    return character if category[0] in "LNM" or character == "'" else " "


def tokens(text: str) -> list[str]:
    """Split a text into case-folded words. A script without spaces gives its characters and their pairs."""
    if text.isascii():  # Most are, and need none of what follows.
        return _ASCII_WORD.findall(text.lower().replace("`", "'").replace("_", " "))
    text = unicodedata.normalize("NFKC", _APOSTROPHES.sub("'", text))
    text = unicodedata.normalize("NFKC", text.casefold())
    text = text.translate({ord(character): _kept(character) for character in set(text)})
    pieces = _UNSPACED.split(text)
    found = _WORD.findall(" ".join(pieces[::2]))
    for run in pieces[1::2]:
        found += [*run, *map(str.__add__, run, run[1:])]
    return found


class Words:
    """How often each word is used, as the square root of its share of the transcript.

    Case, Unicode normal form and the shape of apostrophes make no difference. Chinese, Japanese, Thai, Lao, Burmese
    and Khmer give characters and pairs of characters.
    """

    reads = Text
    quick = True

    def extract(self, signal: Text) -> Features:
        """Give each word's value as `counts`. A text without words raises `NoSignal`."""
        words = tokens(signal.text)
        if not words:
            raise NoSignal("the text has no words")
        # Roots of shares have unit length, damp common words, and stay the same when a text is repeated.
        return Features(counts={word: math.sqrt(n / len(words)) for word, n in Counter(words).items()})
