"""Praat's TextGrid, in its long and short forms.

As the manual's page "TextGrid file formats" has it, both are one series of numbers and quoted texts, and all else is
comment. praatio is not used: it drops minus signs, refuses times such as 6.25e-05, and takes a cut file for whole.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from cuefuse.errors import UnreadableFile
from cuefuse_text.formats.tiers import Tier, from_tiers
from cuefuse_text.phrases import Phrase, Transcript, check_count

_TOKEN = re.compile(
    r'"(?P<text>(?:[^"]++|"")*+)"|![^\r\n]*|\[[^\[\]"]*\]'
    r"|(?<![^\s=])(?P<number>[+-]?(?:\d++(?:\.\d*+)?|\.\d++)(?:[eE][+-]?\d++)?)(?!\S)"
)


class _Tokens:
    """A file's numbers and texts, one at a time."""

    def __init__(self, content: str, path: Path) -> None:
        self._content, self._path = content, path
        self._matches: Iterator[re.Match[str]] = (each for each in _TOKEN.finditer(content) if each.lastgroup)

    def text(self) -> str:
        return self._next("text").replace('""', '"')

    def number(self) -> float:
        return float(self._next("number"))

    def count(self) -> int:
        count = self.number()
        check_count(count, self._path)
        return int(max(count, 0))

    def skip(self, *kinds: str) -> None:
        for kind in kinds:
            self._next(kind)

    def finish(self) -> None:
        if match := next(self._matches, None):
            raise self._damage(match, "more follows than its sizes say")

    def _next(self, kind: str) -> str:
        match = next(self._matches, None)
        if match is None:
            raise UnreadableFile(f"{self._path} is not a whole TextGrid: it is cut short. Save it again from Praat.")
        if match.lastgroup != kind:
            raise self._damage(match, f"a {kind} is missing")
        return match[kind]

    def _damage(self, match: re.Match[str], cause: str) -> UnreadableFile:
        line = self._content.count("\n", 0, match.start()) + 1
        return UnreadableFile(f"{self._path} is not a whole TextGrid: at line {line}, {cause}. Save it from Praat.")


def parse(content: str, path: Path) -> Transcript:
    """The speech in the interval tiers of a TextGrid's `content`. `path` is for messages."""
    tokens = _Tokens(content, path)
    if not re.match(r'[^"]*"ooTextFile[^"]*"[^"]*"TextGrid"', content):
        raise UnreadableFile(f"{path} does not begin as a TextGrid does. In Praat, choose Save as text file.")
    tokens.skip("text", "text", "number", "number")
    tiers, total = [], 0
    for _ in range(0 if "tiers? <absent>" in content[:200] else tokens.count()):
        kind, name = tokens.text(), tokens.text()
        tokens.skip("number", "number")
        count = tokens.count()
        total += count
        check_count(total, path)
        intervals = []
        for _ in range(count):
            if kind == "IntervalTier":
                start, stop = tokens.number(), tokens.number()
                intervals.append(Phrase(tokens.text(), start, stop))
            else:  # A point marks a tone or an event, and is no speech.
                tokens.skip("number", "text")
        tiers.append(Tier(name, intervals))
    tokens.finish()
    return from_tiers(tiers, path)
