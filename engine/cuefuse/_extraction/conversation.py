"""A recording's turns and words put together, as the short cues that transcripts and previews show."""

from collections.abc import Iterator
from itertools import chain, compress, groupby, pairwise
from typing import NamedTuple

import numpy as np

from cuefuse._extraction.cutting import Excerpt
from cuefuse._study.speakers import SUBJECT
from cuefuse.signals import Text, Turns
from cuefuse.signals.timed import Spans, between, clipped, merged

# The speaker of words that lie in nobody's turn, as where two people talk at once.
UNCLEAR = "unclear"
# Two lines of a subtitle hold about this many characters.
MAX_CHARACTERS = 80
# A cue of this many characters ends at the next comma.
ENOUGH_CHARACTERS = 40
# Seconds. A pause of this length ends a cue.
LONG_PAUSE = 0.5
# Seconds of a turn without words that get a cue of their own, where some may have been missed.
LONG_WORDLESS = 2.0
# Seconds. A shorter turn without words is a breath or a click, and gets no cue.
MIN_WORDLESS_TURN = 0.2

_SENTENCE_ENDS = tuple(".?!…\u3002\uff1f\uff01\u061f\u0964")
_COMMAS = tuple(",;:\u3001\uff0c\u060c")


class Cue(NamedTuple):
    """What one speaker says from `start` to `stop` seconds. `words` is empty where none were heard."""

    start: float
    stop: float
    speaker: str
    words: str = ""


def cues(text: Text | None, turns: Turns | None, start: float, stop: float, first: set[str]) -> list[Cue]:
    """The cues from `start` up to `stop` seconds, in order.

    A word is the speaker's in whose turn its middle lies, which is how `segments` cuts a text. A turn's cues fill it,
    so that they give the turns back too.

    Args:
        text: The words, with times. Speakers that it names itself are used if there are no `turns`.
        turns: Who speaks when.
        first: The speakers who get a word that lies in several turns: the subject's names.
    """
    text = Text.from_phrases([], [], []) if text is None else text.cut(start, stop)
    assert text.times is not None and text.starts is not None and text.stops is not None
    words = [Cue(*word) for word in zip(text.starts, text.stops, [UNCLEAR] * len(text.words), text.words, strict=True)]
    if turns is None:
        if text.speakers:
            words = [word._replace(speaker=name) for word, name in zip(words, text.speakers, strict=True)]
        runs = groupby(words, lambda word: word.speaker)
        return [_within(phrase, start, stop) for _, run in runs for phrase in _phrases(list(run))]
    found: list[Cue] = []
    taken = np.zeros(len(words), bool)
    for speaker in sorted(set(turns.speakers), key=lambda name: (name not in first, name)):
        for begins, ends in clipped(turns.spans(speaker), start, stop):
            inside = between(text.times, begins, ends)
            own = list(compress(words[inside], ~taken[inside]))
            taken[inside] = True
            found += _filling(Cue(begins, ends, speaker), list(_phrases(own)))
    spoken = clipped(merged(zip(turns.starts, turns.stops, strict=True)), start, stop)
    edges = [start, *chain.from_iterable(spoken), stop]
    for gap in zip(edges[::2], edges[1::2], strict=True):
        found += (_within(phrase, *gap) for phrase in _phrases(words[between(text.times, *gap)]))
    return sorted(found, key=lambda cue: cue.start)


def _within(cue: Cue, start: float, stop: float) -> Cue:
    return cue._replace(start=min(max(cue.start, start), stop), stop=max(min(cue.stop, stop), start))


def _phrases(words: list[Cue]) -> Iterator[Cue]:
    """One speaker's words, joined up to the end of a sentence, a pause, or the length of a subtitle."""
    if not words:
        return
    phrase = words[0]
    for word in words[1:]:
        ended = phrase.words.endswith(_SENTENCE_ENDS) or word.start - phrase.stop >= LONG_PAUSE
        at_comma = phrase.words.endswith(_COMMAS) and len(phrase.words) >= ENOUGH_CHARACTERS
        if ended or at_comma or len(phrase.words) + len(word.words) >= MAX_CHARACTERS:
            yield phrase
            phrase = word
        else:
            phrase = phrase._replace(stop=word.stop, words=f"{phrase.words} {word.words}")
    yield phrase


def _filling(turn: Cue, phrases: list[Cue]) -> list[Cue]:
    """The phrases, stretched so that they fill the turn, with a cue for each long part of it that has no words."""
    if not phrases:
        return [turn] if turn.stop - turn.start >= MIN_WORDLESS_TURN else []
    parts: list[tuple[float, str]] = []
    reached = turn.start
    for phrase in (_within(phrase, turn.start, turn.stop) for phrase in phrases):
        if phrase.start - reached >= LONG_WORDLESS:
            parts.append((reached, ""))
        parts.append((phrase.start if parts else turn.start, phrase.words))
        reached = max(reached, phrase.stop)
    if turn.stop - reached >= LONG_WORDLESS:
        parts.append((reached, ""))
    edges = [*(begins for begins, _ in parts), turn.stop]
    return [Cue(*times, turn.speaker, words) for times, (_, words) in zip(pairwise(edges), parts, strict=True)]


def length(spans: Spans) -> float:
    """The seconds in spans that do not overlap."""
    return float(sum(stop - start for start, stop in spans))


def kept_and_left_out(turns: Turns, kept: Spans, start: float, stop: float) -> tuple[float, float]:
    """The seconds of speech from `start` up to `stop` that lie in the segments `kept`, and those that do not."""
    own = length(clipped(kept, start, stop))
    everyone = merged([*zip(turns.starts, turns.stops, strict=True), *kept])
    return own, length(clipped(everyone, start, stop)) - own


def speech_figures(turns: Turns, selection: Excerpt) -> dict[str, float]:
    """What became of the speech in a selection whose segments were found in these turns.

    Returns:
        The seconds that are `kept` and `left_out` of its span. Where the subject was guessed, also `rival`: how long
        the most talkative of the others speaks in the whole file, as a share of the subject's time.
    """
    kept, left_out = kept_and_left_out(turns, selection.segments or (), selection.start, selection.stop)
    figures = {"kept": kept, "left_out": left_out}
    if SUBJECT in turns.speakers and not (selection.speaker and selection.speaker.name):
        others = [length(turns.spans(name)) for name in set(turns.speakers) - {SUBJECT}]
        figures["rival"] = max(others, default=0.0) / length(turns.spans(SUBJECT))
    return figures
