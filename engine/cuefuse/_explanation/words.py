"""A lane's evidence, shared among the words of its text."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cuefuse._explanation.samples import Change, Part, Sample, count_changes
from cuefuse.signals import Text

# A word is left out of its passage, which is measured again. A text is one passage if that makes no more words to
# measure than the first number. Otherwise passages are as long as that allows, but no shorter than the second, so
# that the time is linear. Counting cues need a few sentences; a network is slow, and needs a phrase.
LIGHT_BUDGET, SLOW_BUDGET = (20_000, 40), (600, 6)

COUNTED = "sharing each word's feature among its uses"
LEFT_OUT = "leaving out each word"


@dataclass(frozen=True)
class Words:
    """Shares of a lane's evidence, by the words that one extractor read.

    Attributes:
        parts: By the sample's number, the extractor's work on its text.
        evidence: Likewise, shape (words, classes).
        method: How they were found, in words.
    """

    parts: dict[int, Part]
    evidence: dict[int, np.ndarray]
    method: str

    @property
    def key(self) -> str:
        return next(iter(self.parts.values())).key

    @property
    def fixes_moments(self) -> bool:
        """Whether its moments are those of its words. A light extractor of summaries may also heed the pauses."""
        return all(part.spans and (part.cost or self.method == COUNTED) for part in self.parts.values())

    def said_in(self, sample: int) -> tuple[np.ndarray, np.ndarray]:
        """The seconds on the recording's clock of a sample's timed words, and their evidence."""
        part = self.parts[sample]
        return part.signal.times + part.offset, self.evidence[sample]


def words_of(samples: Sequence[Sample], features: Mapping[str, np.ndarray]) -> list[Words]:
    """The words of each of a lane's extractors that reads a text. `features` has each feature's evidence by name."""
    found = []
    for place, first in enumerate(samples[0].parts):
        if not isinstance(first.signal, Text):
            continue
        parts = {sample.number: sample.parts[place] for sample in samples}
        if counted := _from_counts(parts, features):
            found.append(Words(parts, counted, COUNTED))
            continue
        total = sum(len(part.signal.words) for part in parts.values())
        evidence = {sample.number: _left_out(sample, parts[sample.number], total) / len(samples) for sample in samples}
        found.append(Words(parts, evidence, LEFT_OUT))
    return found


def _from_counts(parts: Mapping[int, Part], features: Mapping[str, np.ndarray]) -> dict[int, np.ndarray] | None:
    """By sample, words × classes, if all that the extractor gives are counts that each stem from a single word."""
    first = next(iter(parts.values()))
    if first.names or first.cost or first.found.frames is not None:
        return None
    said = Counter(word for part in parts.values() for word in part.signal.words)
    alone = first.extract(Text(word, language=first.signal.language) for word in said)
    names = {word: list(found.counts) if found else [] for word, found in zip(said, alone, strict=True)}
    uses: Counter[str] = Counter()
    for word, count in said.items():
        uses.update(dict.fromkeys(names[word], count))
    if any(name not in uses for part in parts.values() for name in part.counts) or not uses.keys() & features.keys():
        return None
    zero = np.zeros_like(next(iter(features.values())))
    shares = {word: sum((features.get(name, zero) / uses[name] for name in names[word]), zero) for word in said}
    return {number: np.array([shares[word] for word in part.signal.words]) for number, part in parts.items()}


def _left_out(sample: Sample, part: Part, total: int) -> np.ndarray:
    """Words × classes: what the sample's evidence loses without each word. The uses of one word go together.

    Args:
        total: The words in all the recording's samples.
    """
    text = part.signal
    budget, shortest = SLOW_BUDGET if part.cost else LIGHT_BUDGET
    count = math.ceil(len(text.words) / max(budget // total, shortest))
    changes: defaultdict[str, Change] = defaultdict(Change)
    passages = np.array_split(np.arange(len(text.words)), count)
    found = iter(list(part.extract(variant for passage in passages for variant in _variants(text, passage))))
    for passage in passages:
        whole, share = next(found), len(passage) / len(text.words)
        for word in dict.fromkeys(text.words[index] for index in passage):
            without, change = next(found), changes[word]
            if whole and without:
                change.summary += share * np.nan_to_num(part.ordered(without.summary) - part.ordered(whole.summary))
                for name, value in count_changes(whole.counts, without.counts, share).items():
                    change.counts[name] = change.counts.get(name, 0.0) + value
    evidence = sample.evidence([{part.key: change} for change in changes.values()])
    losses, uses = dict(zip(changes, evidence[0] - evidence[1:], strict=True)), Counter(text.words)
    return np.array([losses[word] / uses[word] for word in text.words])


def _variants(text: Text, passage: np.ndarray) -> Iterator[Text]:
    """The passage, whose words have these numbers, and then the passage without each of its different words."""
    whole = text.keep_words(passage.tolist(), text.covers)
    if text.starts is not None and text.stops is not None and len(passage) < len(text.words):
        start, stop = text.starts[passage].min(), text.stops[passage].max()
        covers = tuple((max(begins, start), min(ends, stop)) for begins, ends in text.covers or ())
        others = tuple(time for time in text.interruptions if start <= time <= stop)
        whole = replace(whole, covers=covers, interruptions=others)
    yield whole
    words = np.array(whole.words, dtype=object)
    for word in dict.fromkeys(whole.words):
        without = whole.keep_words(np.flatnonzero(words != word).tolist(), whole.covers)
        # Where a word was taken out, the speaker did not pause.
        gone = [] if whole.times is None else whole.times[words == word].tolist()
        yield replace(without, interruptions=tuple(sorted([*whole.interruptions, *gone])))
