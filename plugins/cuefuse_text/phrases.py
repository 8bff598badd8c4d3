"""What every format of transcript comes to, a list of phrases, and how that becomes words or turns."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cuefuse.errors import InputError, NoSignal
from cuefuse.sheets.intervals import UNNAMED, NoTimes, is_a_role
from cuefuse.signals import Text, Turns

# Several hundred hours of talk.
MAX_BYTES = 64 * 2**20
# A hundred hours, with a line or an interval for each word.
MAX_PHRASES = 1_000_000
# A parliament has fewer members, and no name with its affiliation is longer.
MAX_SPEAKERS, MAX_NAME_LENGTH = 1000, 100
# Conversation runs at about 150 words a minute.
SECONDS_A_WORD = 0.4
# A track with more labels than a focus group has members holds words.
MAX_TRACK_SPEAKERS = 12
# As in "Dr. Ana de la Cruz (she/her)". More words than this before a colon are part of a sentence.
MAX_NAME_WORDS = 7

# "Ann: ", "[Ann]: " or ">> Ann: ". The colon of "10:30" has no space after it.
# A name may hold quotes or brackets that close, as in 'Robert "Bob" Ek [he/him]'.
_LETTER = r'[^:\uff1a\[\]"“?!]'
_NAME = rf'{_LETTER}(?:{_LETTER}|"[^":]*"|“[^”:]*”|\[[^\]:]*\]){{0,{MAX_NAME_LENGTH}}}'
_LABEL = re.compile(rf"(?:>>|-)? ?(?:\[(?P<bracketed>[^\]]+)\]|(?P<bare>{_NAME})) ?(?::(?:\s|$)|\uff1a ?)")
# "[SPEAKER_00]", "(speaker 0)" or "[[Ann]]", with no colon after it.
IN_BRACKETS = re.compile(rf"\s*[\[(]{{1,2}}([^\[\]()<>]{{1,{MAX_NAME_LENGTH}}})[\])]{{1,2}}(?![\]): \uff1a]*[:\uff1a])")
# Teams pads none of the numbers in a time, so that beside 0:0:1.250, 0:0:2.90 is 2 seconds and 90 milliseconds.
_UNPADDED = re.compile(r"(?<![\d:])\d:\d:\d\d?\.\d\d0(?!\d)")
_SHORT_FRACTION = re.compile(r"(:\d\d?:\d\d?\.)(\d\d?)(?!\d)")

_NOTE = re.compile(
    r"\[[^\[\]]*\]|</?[^\s\d<>][^<>]*>|\{[^{}]*\}|\(\([^()]*\)\)|\((?:\.+|\d+[.,]\d+)\)|[♪♫]"
    r"|\((?:inaudible|unintelligible|unclear|crosstalk|laugh|chuckl|cough|sigh|pause|silence|music|applause)[^()]*\)",
    re.IGNORECASE,
)


class Phrase(NamedTuple):
    """Words that one person says in one stretch of time. `text` is empty where only the turn is known.

    Attributes:
        start: Seconds into the recording, or NaN where the file does not say.
        stop: Likewise.
        speaker: None where the file names nobody.
    """

    text: str
    start: float = math.nan
    stop: float = math.nan
    speaker: str | None = None


class Transcript(NamedTuple):
    """What one file says.

    Attributes:
        phrases: In the file's order.
        turns: Longer phrases for the turns, where `phrases` are single words. In a file that has only turns, it is
            `phrases` itself.
        language: As in `Text`.
    """

    phrases: Sequence[Phrase]
    turns: Sequence[Phrase] | None = None
    language: str | None = None

    def to_text(self, path: Path) -> Text:
        """The words, with times if most phrases have them, and speakers if any is named. `path` is for messages."""
        _check(self.phrases, path)
        check_count(sum(phrase.text.count(" ") + 1 for phrase in self.phrases), path)
        if self.phrases and self.phrases is self.turns:
            raise InputError(f"{path} says who speaks when, but holds no words. Use it as a lane's segments.")
        if not any(phrase.text.strip() for phrase in self.phrases):
            raise NoSignal("the transcript has no words")
        named = any(phrase.speaker for phrase in self.phrases)
        speakers = [phrase.speaker or UNNAMED for phrase in self.phrases]
        if _are_timed(self.phrases):
            texts, starts, stops, _ = zip(*with_all_times(self.phrases), strict=True)
            return replace(Text.from_phrases(texts, starts, stops, speakers if named else None), language=self.language)
        words = [phrase.text.split() for phrase in self.phrases]
        by_word = tuple(name for name, own in zip(speakers, words, strict=True) for _ in own)
        return Text(" ".join(chain.from_iterable(words)), speakers=by_word if named else None, language=self.language)

    def to_turns(self, path: Path) -> Turns:
        """A turn for each phrase. Where nobody is named, all are taken for one speaker's. `path` is for messages."""
        phrases = self.turns or self.phrases
        _check(phrases, path)
        if not _are_timed(phrases):
            raise NoTimes(
                f"{path} does not say who speaks when: most of it has no times. Give a transcript with times, or a "
                "table with the columns start and stop."
            )
        phrases = with_all_times(phrases)
        starts, stops = [phrase.start for phrase in phrases], [phrase.stop for phrase in phrases]
        return Turns(starts, stops, [phrase.speaker or UNNAMED for phrase in phrases])


def check_count(count: float, path: Path) -> None:
    """Refuse a file whose `count` of lines, intervals or words is more than `MAX_PHRASES`."""
    if count > MAX_PHRASES:
        raise InputError(f"{path} has more than {MAX_PHRASES:,} lines, intervals or words, which is the limit.")


def split_lines(content: str, path: Path) -> list[str]:
    """The lines of a file's `content`, if they are not too many. `path` is for messages."""
    check_count(max(content.count("\n"), content.count("\r")), path)
    return re.split(r"\r\n|\r|\n", content)


def _check(phrases: Sequence[Phrase], path: Path) -> None:
    names = {phrase.speaker for phrase in phrases if phrase.speaker}
    if len(names) > MAX_SPEAKERS or any(len(name) > MAX_NAME_LENGTH for name in names):
        raise InputError(
            f"{path} has more than {MAX_SPEAKERS:,} speakers, or a name of more than {MAX_NAME_LENGTH} characters, "
            "which are the limits. Check that what stands in the speakers' place are names."
        )
    for text, start, stop, _ in phrases:
        if start > stop or math.isinf(start) or math.isinf(stop):
            raise InputError(f"{path}: '{text[:40]}' starts at {start:g} s and stops at {stop:g} s. Correct its times.")


def _are_timed(phrases: Sequence[Phrase]) -> bool:
    """A time stamp every few minutes does not tell when each phrase is spoken."""
    return 2 * sum(math.isnan(phrase.start) and math.isnan(phrase.stop) for phrase in phrases) <= len(phrases)


def with_all_times(phrases: Sequence[Phrase]) -> list[Phrase]:
    """The phrases with every time filled in. Those between two known times share the gap by their words.

    Before the first known time and after the last, words take `SECONDS_A_WORD`.
    """
    times = np.array([(phrase.start, phrase.stop) for phrase in phrases], dtype=float).reshape(-1)
    known = ~np.isnan(times)
    if known.all():
        return list(phrases)
    counts = np.array([len(phrase.text.split()) or 1 for phrase in phrases])
    words_before = np.column_stack([counts.cumsum() - counts, counts.cumsum()]).reshape(-1)
    # The tiny step sets a phrase's stop apart from the next one's start, and the rounding takes it out again.
    places = words_before + np.tile([1e-7, 0], len(phrases))
    first, last = places[known][[0, -1]]
    beyond = (np.minimum(places - first, 0) + np.maximum(places - last, 0)) * SECONDS_A_WORD
    guessed = np.maximum(np.interp(places, places[known], times[known]) + beyond, 0).round(3)
    starts, stops = np.where(known, times, guessed).reshape(-1, 2).T
    starts = np.where(known[::2], starts, np.minimum(starts, stops))
    spans = zip(phrases, starts.tolist(), np.maximum(starts, stops).tolist(), strict=True)
    return [Phrase(phrase.text, start, stop, phrase.speaker) for phrase, start, stop in spans]


def stamp_seconds(stamp: str) -> float:
    """The seconds of a time stamp such as 1:02:03.5, 02:03,5 or 123.5."""
    return sum(float(part) * 60**place for place, part in enumerate(reversed(stamp.replace(",", ".").split(":"))))


def with_padded_times(content: str) -> str:
    """A file's `content` with three digits for the milliseconds, if its times leave out their leading zeros."""
    if "-->" not in content or not _UNPADDED.search(content):
        return content
    return _SHORT_FRACTION.sub(lambda match: match[1] + match[2].zfill(3), content)


def spoken(text: str) -> str:
    """A phrase without the transcriber's notes, such as [laughs], <noise>, {cough}, (inaudible) and (0.5)."""
    return " ".join(_NOTE.sub(" ", text).split())


def split_label(line: str) -> tuple[str | None, str]:
    """What may be a speaker's name, before a colon or as a role in brackets, and the rest of the line."""
    match = IN_BRACKETS.match(line)
    if match and is_a_role(match[1]):
        return match[1], line[match.end() :].lstrip()
    match = _LABEL.match(line)
    if match is None:
        return None, line
    name = (match["bracketed"] or match["bare"]).strip()
    words = name.split()
    # A longer name has an affiliation, and so mostly capitals.
    fits = len(words) <= MAX_NAME_WORDS or 2 * sum(word[0].isupper() for word in words) > len(words)
    return (name, line[match.end() :]) if words and fits else (None, line)


def speaker_names(paragraphs: Sequence[Sequence[str]]) -> set[str]:
    """Those of the labels before a colon that are speakers' names, unlike the first words of "I said: no".

    Args:
        paragraphs: The lines of each cue or paragraph of one transcript.
    """
    openings = [split_label(lines[0])[0] for lines in paragraphs if lines]
    labels = Counter(split_label(line)[0] for lines in paragraphs for line in lines)
    capitalised = {name for name in labels if name and not any(word[0].islower() for word in name.split())}
    named = [name for name in openings if name]
    if 2 * len(named) > len(openings):  # Every cue is labelled, as Zoom does it.
        return {*named, *(name for name in capitalised if name.isupper())}
    if openings and openings[0] in capitalised and sum(labels[name] for name in capitalised) > 1:
        return capitalised  # A name is given only where the speaker changes.
    return {name for name in capitalised if labels[name] > 1 and name.isupper()}


def with_names(phrases: Sequence[Phrase]) -> list[Phrase]:
    """Where phrases begin as "Ann: ", the same with those names as their speakers, until the next name."""
    names = speaker_names([[phrase.text] for phrase in phrases]) if len(phrases) > 1 else set()
    named, speaker = [], None
    for phrase in phrases:
        label, rest = split_label(phrase.text)
        speaker = label if label in names else speaker
        named.append(Phrase(rest if label in names else phrase.text, phrase.start, phrase.stop, speaker))
    return named


def are_names(labels: Sequence[str]) -> bool:
    """Whether the `labels` of a track's intervals say who speaks, and not what is said."""
    distinct = set(labels) - {""}
    if not distinct or any(len(label.split()) > MAX_NAME_WORDS or ": " in label for label in distinct):
        return False
    few = len(distinct) <= MAX_TRACK_SPEAKERS and 2 * len(distinct) <= len(labels)
    return few or 2 * sum(map(is_a_role, distinct)) >= len(distinct)
