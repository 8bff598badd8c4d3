"""How something is said: the countable cues of the deception literature."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from cuefuse.errors import NoSignal
from cuefuse.features import Features
from cuefuse.signals import Text
from cuefuse_text import descriptions
from cuefuse_text.citations import LYING_WORDS
from cuefuse_text.english import is_english, is_filler, spelt_out
from cuefuse_text.pace import pace
from cuefuse_text.word_lists import CATEGORIES, IDIOMS, NUMBER
from cuefuse_text.words import tokens

# Words in the window of Covington and McFall's moving-average type-token ratio: few, so that one answer fills it.
DIVERSITY_WINDOW = 20
# Letters in a long word, as in Björnsson's readability index.
MIN_LONG_WORD = 7

# What a transcriber adds: anything in square brackets, and the usual remarks in round ones.
_NOTE = re.compile(
    r"\[[^\[\]]*\]|\((?:inaudible|unintelligible|crosstalk|laugh|sigh|cough|pause|crying|clears throat)[^()]{0,20}\)",
    re.IGNORECASE,
)
_INITIALS = re.compile(r"(?<![\w.'\u2019])(?:[^\W\d]\.)+[^\W\d](?![\w'\u2019])")
_ENTRIES = IDIOMS.union(*CATEGORIES.values())
_PHRASE_STARTS = {entry.split()[0] for entry in _ENTRIES if " " in entry}
_LONGEST_PHRASE = max(len(entry.split()) for entry in _ENTRIES)


class Style:
    """Pronouns, negations, hedges and other kinds of words, lexical diversity, word length, speech rate and pauses.

    Case, punctuation, fillers such as "um" and notes such as "[inaudible]" are dropped. Contractions are spelt out,
    and a number is one word however it is written. What cannot be measured is NaN.

    Kinds of words are counted per 100 words, in English only. A typed text counts as English if at least a quarter of
    its words are everyday English ones. The lists are in `cuefuse_text.word_lists`.

    - `pronouns_first_singular`, `pronouns_first_plural`, `pronouns_second`, `pronouns_third`, `pronouns_impersonal`.
    - `negation_words`, `hedge_words`, `certainty_words`, `honesty_claims`, `memory_lapses`.
    - `exclusive_words`, `causal_words`, `cognitive_words`, `positive_emotion`, `negative_emotion`.
    - `motion_words`, `sensory_words`, `time_words`, `space_words`, `quantifier_words`, `number_words`, `article_words`.

    Vocabulary is measured in any language that is written with spaces. Compare it only within one language.

    - `lexical_diversity`: the mean share of different words among 20 in a row (MATTR).
    - `word_repetition`: the chance, in percent, that two words drawn from the text are the same.
    - `word_length`, `long_words`: the mean letters in a word, and the percentage of words with 7 or more.

    Pace needs each word's times. Subtitles that time only phrases give `speech_rate` alone. A pause is a gap of at
    least 0.25 s within a turn. A turn ends where someone else speaks, at a cut, or at a silence of over 5 s.

    - `speech_rate`, `articulation_rate`: words a minute, with and without the pauses.
    - `pause_rate`, `pause_length`, `pause_share`: pauses a minute, their mean seconds, and their percent of the time.
    """

    reads = Text
    quick = True
    citations = LYING_WORDS
    feature_descriptions = descriptions.STYLE

    def extract(self, signal: Text) -> Features:
        """Give the same named cues for every text, as `summary`. Kinds of words are counted per 100 words.

        Raises:
            NoSignal: The text has no words.
        """
        written = _as_spoken(signal.words)
        found = tokens(" ".join(written))
        words = spelt_out(found)
        english = signal.language == "en" if signal.language else is_english(words)
        if not english:
            words = found
        if not words:
            raise NoSignal("the text has no words")

        cues = category_rates(words) if english else dict.fromkeys(CATEGORIES, math.nan)
        if not english and _lacks_spaces(words):
            cues |= vocabulary([])
            count = len(written)  # A recogniser gives each word its own time.
        else:
            cues |= vocabulary(words)
            count = len(words)
        timed = [] if signal.times is None else written
        spoken = [any(not (english and is_filler(token)) for token in tokens(word)) for word in timed]
        return Features(summary=cues | pace(signal, np.array(spoken, dtype=bool), count))


def category_rates(words: Sequence[str]) -> dict[str, float]:
    """How often each of `CATEGORIES` occurs per 100 of `words`, which `spelt_out` gave.

    A phrase counts once. Its words still count as pronouns, negations and so on, but "not sure" is no certainty.
    """
    counts = Counter(words)
    covered: Counter[str] = Counter()
    position = 0
    while position < len(words):
        phrase = _phrase_at(words, position)
        if phrase:
            counts[" ".join(phrase)] += 1
            covered.update(phrase)
        position += len(phrase) or 1
    outside_phrases = counts - covered
    rates = {}
    for name, entries in CATEGORIES.items():
        is_grammatical = name.startswith("pronouns") or name in ("negation_words", "article_words", "cognitive_words")
        counted = counts if is_grammatical else outside_phrases
        rates[name] = 100 * sum(counted[entry] for entry in entries.intersection(counted)) / len(words)
    return rates


def vocabulary(words: Sequence[str]) -> dict[str, float]:
    """The diversity and length of `words`, in any language. None of the measures grows or falls with their number."""
    lengths = [len(word.replace("'", "")) for word in words if word != NUMBER and not word[0].isdigit()]
    starts = range(len(words) - DIVERSITY_WINDOW + 1)
    different = [len(set(words[start : start + DIVERSITY_WINDOW])) for start in starts]
    pairs = math.comb(len(words), 2)
    equal_pairs = sum(math.comb(count, 2) for count in Counter(words).values())
    return {
        "lexical_diversity": _mean(different) / DIVERSITY_WINDOW,
        "word_repetition": 100 * equal_pairs / pairs if pairs else math.nan,
        "word_length": _mean(lengths),
        "long_words": 100 * _mean([length >= MIN_LONG_WORD for length in lengths]),
    }


def _as_spoken(words: Sequence[str]) -> list[str]:
    """Each word without the dots of initials, as in "p.m.", and empty where it is a transcriber's note."""
    text = _NOTE.sub(lambda note: " " * note[0].count(" "), " ".join(words))
    return _INITIALS.sub(lambda initials: initials[0].replace(".", ""), text).split(" ")


def _phrase_at(words: Sequence[str], position: int) -> Sequence[str]:
    """The words of the longest listed phrase that begins at `position`, if any does."""
    if words[position] in _PHRASE_STARTS:
        for length in range(_LONGEST_PHRASE, 1, -1):
            phrase = words[position : position + length]
            if len(phrase) == length and " ".join(phrase) in _ENTRIES:
                return phrase
    return ()


def _lacks_spaces(words: Sequence[str]) -> bool:
    """Whether most are of a script without spaces, which `tokens` splits into characters and not words."""
    return _mean([len(tokens(2 * word[0])) > 1 for word in words]) > 0.5


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values) if values else math.nan
