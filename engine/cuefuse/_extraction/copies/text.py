"""Copies of a text: the same letters and digits in the same order, whatever their case and whatever lies between."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from unicodedata import normalize

import numpy as np

from cuefuse._extraction.copies.neighbours import Sketch
from cuefuse.signals.text import DISTINCTIVE_WORDS

# Thai, Japanese and Chinese are written without spaces. A word of theirs is counted as three characters.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff"
_UNSPACED_WORD = re.compile(f"[{_UNSPACED}]{{3}}")
_NOT_LETTERS = re.compile(r"[\W_]+")


def sketch(text: str) -> Sketch | None:
    """A digest of the letters and digits, or None for an answer so short that two people may both give it."""
    words = [_NOT_LETTERS.sub("", word) for word in normalize("NFKC", text).casefold().split()]
    letters = "".join(words)
    if max(sum(map(bool, words)), len(_UNSPACED_WORD.findall(letters))) < DISTINCTIVE_WORDS:
        return None
    return {"kind": "text", "digest": hashlib.sha256(letters.encode()).hexdigest()}


def copies(sketches: Sequence[Sketch], subjects: np.ndarray) -> Iterator[tuple[int, int]]:
    """The pairs of positions that hold one text under two subjects."""
    latest: dict[str, int] = {}
    for position, each in enumerate(sketches):
        earlier = latest.get(each["digest"], position)
        latest[each["digest"]] = position
        if subjects[earlier] != subjects[position]:
            yield earlier, position
