"""What every format of transcript comes to, a list of phrases, and how that becomes words or turns."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cuefuse.errors import NoSignal
from cuefuse.signals import Text, Turns

# Several hundred hours of talk.
MAX_BYTES = 64 * 2**20
# Who speaks before anybody is named, in a transcript that names speakers.
UNNAMED = "unknown"
# As in "Dr. Ana de la Cruz (she/her)". More words than this before a colon are part of a sentence.
MAX_NAME_WORDS = 7

# "Ann: ", "[Ann]: " or ">> Ann: ". The colon of "10:30" has no space after it.
_LABEL = re.compile(r"(?:>>|-)? ?(?:\[(?P<bracketed>[^\]]+)\]|(?P<bare>[^:\uff1a\[\]\"“?!]+)) ?(?::(?: |$)|\uff1a ?)")


class Phrase(NamedTuple):
    """Words that one person says in one stretch of time. `text` is empty where only the turn is known.

    Attributes:
        start: Seconds into the recording.
        stop: Likewise.
        speaker: None where the file names nobody.
    """

    text: str
    start: float
    stop: float
    speaker: str | None = None


def to_text(phrases: Sequence[Phrase]) -> Text:
    """The phrases' words, with times, and with speakers if any is named."""
    if not any(phrase.text.strip() for phrase in phrases):
        raise NoSignal("the transcript has no words")
    texts, starts, stops, speakers = zip(*phrases, strict=True)
    return Text.from_phrases(texts, starts, stops, [name or UNNAMED for name in speakers] if any(speakers) else None)


def to_turns(phrases: Sequence[Phrase]) -> Turns:
    """A turn for each phrase. Where nobody is named, all are taken for one speaker's."""
    starts, stops = [phrase.start for phrase in phrases], [phrase.stop for phrase in phrases]
    return Turns(starts, stops, [phrase.speaker or UNNAMED for phrase in phrases])


def split_label(line: str) -> tuple[str | None, str]:
    """What may be a speaker's name before a colon, and the rest of the line."""
    match = _LABEL.match(line)
    if match is None:
        return None, line
    name = (match["bracketed"] or match["bare"]).strip()
    return (name, line[match.end() :]) if 0 < len(name.split()) <= MAX_NAME_WORDS else (None, line)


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
