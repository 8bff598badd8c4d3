"""Copies of a text: the same letters and digits in the same order, or nearly so, whatever their case and spacing.

Near copies are found by the shingles that they share, which are short runs of letters (Broder, 1997).
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from unicodedata import normalize

import numpy as np

from cuefuse._extraction.copies.neighbours import MIN_CROWD, Sketch
from cuefuse.signals.scripts import UNSPACED
from cuefuse.signals.text import DISTINCTIVE_WORDS

# Two or three words. A word that is put into a text of 20 leaves five in six of its shingles.
SHINGLE_LETTERS = 10
# Of a longer text the lowest hashes are kept, which are the same sample in any copy: 1 kB.
MAX_SHINGLES = 256
# Near copies share this much of the longer one. Answers that only have a sentence in common share less.
MIN_SHARED = 0.8
# This share of a near copy, and about ten words, is in few other texts. A form that many fill in is in all of theirs.
MIN_RARE_SHARE, MIN_RARE_SHINGLES = 0.4, 35

# In a script without spaces, a word is counted as three characters.
_UNSPACED_WORD = re.compile(f"[{UNSPACED}]{{3}}")
_NOT_LETTERS = re.compile(r"[^\w\s]+|_+")
# What begins a line of a transcript, such as "Speaker 1:" or "[00:12] Anna:".
_LINE_LABEL = re.compile(r"^.{1,30}:", re.MULTILINE)
_HASH_FACTORS = np.random.default_rng(0).integers(2**64, size=SHINGLE_LETTERS, dtype=np.uint64)


def sketch(text: str) -> Sketch | None:
    """Sketch a text.

    Returns:
        A `digest` of its letters and digits, and the hashes of some `shingles`. None for an answer so short that two
        people may both give it.
    """
    words = _words(text)
    letters = "".join(words)
    if max(len(words), len(_UNSPACED_WORD.findall(letters))) < DISTINCTIVE_WORDS:
        return None
    spoken = "".join(_words(_LINE_LABEL.sub("", text))) if ":" in text else letters
    return {"kind": "text", "digest": hashlib.sha256(letters.encode()).hexdigest(), "shingles": _shingles(spoken)}


def _words(text: str) -> list[str]:
    return _NOT_LETTERS.sub("", normalize("NFKC", text).casefold()).split()


def _shingles(letters: str) -> np.ndarray:
    """The lowest hashes of the shingles that occur once. Long texts from a small vocabulary share all the others."""
    codes = np.frombuffer(letters.ljust(SHINGLE_LETTERS).encode("utf-32-le"), np.uint32).astype(np.uint64)
    hashes = np.sort((np.correlate(codes, _HASH_FACTORS) >> 32).astype(np.uint32))
    differs = np.concatenate([[True], hashes[1:] != hashes[:-1], [True]])
    return hashes[differs[1:] & differs[:-1]][:MAX_SHINGLES]


def copies(sketches: Sequence[Sketch], subjects: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield the pairs of positions that hold one text under two subjects."""
    latest: dict[str, int] = {}
    for position, each in enumerate(sketches):
        earlier = latest.get(each["digest"], position)
        latest[each["digest"]] = position
        if subjects[earlier] != subjects[position]:
            yield earlier, position
    for first, second in _near_copies([each["shingles"] for each in sketches]):
        if subjects[first] != subjects[second]:
            yield first, second


def _near_copies(shingles: Sequence[np.ndarray]) -> Iterator[tuple[int, int]]:
    from scipy import sparse

    sizes = np.array([len(each) for each in shingles])
    owners = np.repeat(np.arange(len(shingles)), sizes)
    distinct, columns, counts = np.unique(np.concatenate(shingles), return_inverse=True, return_counts=True)
    # A rare shingle joins only a few texts, so the product below is linear in their number.
    rare = (counts[columns] > 1) & (counts[columns] <= MIN_CROWD)
    holds = sparse.csr_array((np.ones(rare.sum()), (owners[rare], columns[rare])), (len(shingles), len(distinct)))
    shared = sparse.triu(holds @ holds.T, 1, "coo")
    longer = np.maximum(sizes[shared.row], sizes[shared.col])
    for pair in np.flatnonzero(shared.data >= np.maximum(MIN_RARE_SHARE * longer, MIN_RARE_SHINGLES)):
        first, second = shared.row[pair], shared.col[pair]
        if len(np.intersect1d(shingles[first], shingles[second])) >= MIN_SHARED * longer[pair]:
            yield first, second
