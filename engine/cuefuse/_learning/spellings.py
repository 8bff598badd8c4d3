"""A category that was spelt otherwise in training, as when "02" has passed through a spreadsheet and become 2."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from cuefuse._extraction.lane_data import Counts


def in_trained_spelling(counts: Counts, trained: Sequence[str]) -> Counts:
    """`counts` with each unknown `column=value` renamed to the one trained word that is worth the same number."""
    known = set(trained)
    if not (unknown := [word for word in counts.words if "=" in word and word not in known]):
        return counts
    spellings = defaultdict(list)
    for word, worth in _worth(trained).items():
        spellings[worth].append(word)
    renamed = {word: spellings[worth][0] for word, worth in _worth(unknown).items() if len(spellings[worth]) == 1}
    return replace(counts, words=[renamed.get(word, word) for word in counts.words])


def _worth(words: Sequence[str]) -> dict[str, tuple[str, float]]:
    """The column and number of each word whose value is a number, or yes or no."""
    from cuefuse.sheets.cells import values

    parts = {word: word.partition("=") for word in words}
    numbers = values({cell for _, _, cell in parts.values()})
    found = {word: (column, numbers[cell]) for word, (column, _, cell) in parts.items()}
    return {
        word: (column, number) for word, (column, number) in found.items() if number is not None and number == number
    }
