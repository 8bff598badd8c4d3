"""Finding one recording twice in a study, even when it was rescaled, rounded or encoded again.

Each recording is reduced to a sketch of at most 3 kB: a dict of arrays and plain values, whose `kind` names the module
that made it. Likely pairs are found by sorting, and only those are compared. Two recordings of the same sentence or
action share their outline, so each comparison asks whether they also share the detail that nobody could repeat.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from cuefuse._extraction.copies import rows, series, sound, text
from cuefuse._extraction.copies.neighbours import Sketch

_FINDERS = {
    "row": rows.copies,
    "series": series.copies,
    "stretch": series.trimmed_copies,
    "sound": sound.copies,
    "text": text.copies,
}


def find_copies(sketches: Sequence[Sketch], subjects: Sequence[str] | np.ndarray) -> Iterator[tuple[int, int]]:
    """Find the recordings that are copies of each other under different subjects, in about linear time.

    Args:
        sketches: One for each recording.
        subjects: One for each recording.

    Yields:
        Pairs of positions in `sketches`, perhaps twice. Of a recording with many copies, not every pair is given.
    """
    subject_numbers = np.unique(subjects, return_inverse=True)[1]
    comparable: dict[tuple[str, tuple[int, ...]], dict[int, Sketch]] = defaultdict(dict)
    for position, sketch in enumerate(sketches):
        for part in (sketch, sketch.get("stretch")):
            if part:
                comparable[part["kind"], np.shape(part.get("values", ()))][position] = part
    for (kind, _), group in comparable.items():
        positions = list(group)
        if len(positions) > 1:
            for first, second in _FINDERS[kind](list(group.values()), subject_numbers[positions]):
                yield positions[first], positions[second]
