"""A transcript's words as features."""

import math
import re
import unicodedata
from collections import Counter

from cuefuse.errors import NoSignal
from cuefuse.features import Features
from cuefuse.signals import Text

_APOSTROPHES = re.compile("[\u2018\u2019\u02bc\u00b4`]")
# Unicode's blocks for Thai, Lao, Myanmar, Khmer, kana and Han, which are written without spaces.
_UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]+)"
)
_WORD = re.compile(r"[^ ']+(?:'[^ ']+)*")


def _kept(character: str) -> str:
    """Letters, digits and marks stay; a regular expression's `\\w` would cut Hindi words at their vowels."""
    category = unicodedata.category(character)
    if (category == "Cf" and character != "\u200b") or "\ufe00" <= character <= "\ufe0f":
        return ""  # Soft hyphens, joiners and variation selectors are invisible and part no words.
    return character if category[0] in "LNM" or character == "'" else " "


def tokens(text: str) -> list[str]:
    """Split a text into case-folded words. A script without spaces gives its characters and their pairs."""
    text = unicodedata.normalize("NFKC", _APOSTROPHES.sub("'", text))
    text = unicodedata.normalize("NFKC", text.casefold())
    text = text.translate({ord(character): _kept(character) for character in set(text)})
    pieces = _UNSPACED.split(text)
    found = _WORD.findall(" ".join(pieces[::2]))
    for run in pieces[1::2]:
        found += [*run, *map(str.__add__, run, run[1:])]
    return found


class Words:
    """How often each word is used, as the square root of its share of the transcript."""

    reads = Text

    def extract(self, signal: Text) -> Features:
        """Give each word's value as `counts`. A text without words raises `NoSignal`."""
        words = tokens(signal.text)
        if not words:
            raise NoSignal("the text has no words")
        # Roots of shares have unit length, damp common words, and stay the same when a text is repeated.
        return Features(counts={word: math.sqrt(n / len(words)) for word, n in Counter(words).items()})
