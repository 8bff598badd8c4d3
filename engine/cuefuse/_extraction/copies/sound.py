"""Copies of a sound: their fingerprints agree in outline, and also in the noise that no second take would repeat."""

from collections.abc import Iterator, Sequence

import numpy as np

from cuefuse._extraction.copies.fingerprint import HOP, MIN_WORDS, RATE
from cuefuse._extraction.copies.neighbours import CROWD_SHARE, MIN_CROWD, Sketch, peers

# The bits of an outline by which it is looked up. One that is wrong at either end is still found by the rest.
WORD_MASKS = (0xFFFFFFF0, 0x0FFFFFFF)
# Each sound is compared with at most this many later ones: those with which it shares most words.
MAX_CANDIDATES = 3
# Copies overlap in at least this share of the shorter one.
MIN_OVERLAP = 0.6
# Shares of bits that differ. Unrelated sounds differ in half, speech and its Opus at 16 kbit/s in up to a quarter,
# and its MP3 at 64 kbit/s in up to a twentieth. Another gain changes next to none.
MAX_ERRORS, MAX_FAITHFUL_ERRORS, MAX_EXACT_ERRORS = 0.25, 0.08, 0.0005
# A sound that repeats itself shows how far a second take would agree. A copy has fewer errors by this share of bits.
MARGIN = 0.2
# Frames this far apart share no samples.
MIN_PERIOD = 12
# Copies are within this factor of each other in loudness throughout, once a fifth of the peak is added to both.
MAX_LOUDNESS_RATIO, LOUDNESS_FLOOR = 1.8, 0.2
# Sounds have one rhythm if their loudness, out of 255, never differs by more than this.
MAX_RHYTHM_DIFFERENCE = 20

_BITS = np.array([32, 8])


def copies(sketches: Sequence[Sketch], subjects: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield the pairs of positions that hold one sound under two subjects."""
    crowd = _Crowd([sketches[position] for position in peers(np.arange(len(sketches)))])
    for first, second, shift in _candidates([each["words"][:, 0] for each in sketches], subjects):
        one, other = sketches[first], sketches[second]
        outline, floor = _errors(one["words"], other["words"], shift)
        if max(outline, floor) > MAX_ERRORS:
            continue
        exact = max(outline, floor) <= MAX_EXACT_ERRORS
        shares_noise = exact or (floor <= crowd.allowed_errors(one) and floor <= _own_errors(one["words"]) - MARGIN)
        if shares_noise and _loudness_agrees(one, other, shift):
            yield first, second


def _candidates(words: Sequence[np.ndarray], subjects: np.ndarray) -> list[list[int]]:
    """Rows of two sounds that share a word, and how many frames later it comes in the first."""
    lengths = [len(each) for each in words]
    owners = np.repeat(np.arange(len(words), dtype=np.int32), lengths)
    frames = np.concatenate([np.arange(length, dtype=np.int16) for length in lengths])
    all_words = np.concatenate(words)
    longest = max(lengths)
    shape = len(words), len(words), 2 * longest
    matches = []
    for mask in WORD_MASKS:
        keys = all_words & np.uint32(mask)
        order = np.argsort(keys, kind="stable").astype(np.int32)
        keys = keys[order]
        # Only neighbours in this order are paired, so a word that many sounds have costs no more than any other.
        shared = (keys[1:] == keys[:-1]) & (keys[1:] != 0)
        shared &= subjects[owners[order[1:]]] != subjects[owners[order[:-1]]]
        earlier, later = order[:-1][shared], order[1:][shared]
        shifts = frames[earlier] - frames[later]
        matches.append(np.ravel_multi_index((owners[earlier], owners[later], shifts + longest), shape))
    distinct, votes = np.unique(np.concatenate(matches), return_counts=True)
    firsts = distinct // (shape[1] * shape[2])
    ranks = np.arange(len(firsts)) - np.searchsorted(firsts, firsts)
    best = distinct[np.lexsort([-votes, firsts])][ranks < MAX_CANDIDATES]
    first, second, shifts = np.unravel_index(best, shape)
    return np.column_stack([first, second, shifts - longest]).tolist()


def _errors(first: np.ndarray, second: np.ndarray, shift: int) -> np.ndarray:
    """The shares of bits that differ in outline and floor where both are heard. They are 1 if that is too little."""
    shorter = min(np.count_nonzero(first[:, 0]), np.count_nonzero(second[:, 0]))
    first, second = first[max(shift, 0) :], second[max(-shift, 0) :]
    first, second = first[: len(second)], second[: len(first)]
    heard = (first[:, 0] != 0) & (second[:, 0] != 0)
    if heard.sum() < max(MIN_OVERLAP * shorter, MIN_WORDS):
        return np.ones(2)
    return np.bitwise_count(first ^ second)[heard].mean(axis=0) / _BITS


def _mean_errors(words: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Others × (outline, floor): the shares of bits that differ, or 0.5 where too few frames are heard in both."""
    heard = (words[:, 0] != 0) & (others[..., 0] != 0)
    counts = heard.sum(axis=1, keepdims=True)
    errors = np.vecdot(np.bitwise_count(words ^ others).mT, heard[:, None].astype(np.float32))
    return np.where(counts >= MIN_WORDS, errors / np.maximum(counts, 1) / _BITS, 0.5)


def _own_errors(words: np.ndarray) -> float:
    """The share of the floor's bits that differ between a sound and itself, at the delay where its outline recurs."""
    delays = np.arange(MIN_PERIOD, max(len(words) // 2, MIN_PERIOD) + 1)
    padded = np.vstack([words, np.zeros_like(words)])
    errors = _mean_errors(words, padded[delays[:, None] + np.arange(len(words))])
    return float(errors[errors[:, 0].argmin(), 1])


class _Crowd:
    """Some of the study's sounds. Where many have one rhythm they come from one synthesiser, and agree by design."""

    def __init__(self, sketches: Sequence[Sketch]) -> None:
        self._loudness = _stacked([np.array(each["loudness"]) for each in sketches])
        self._words = _stacked([each["words"] for each in sketches])

    def allowed_errors(self, sketch: Sketch) -> float:
        """The share of the floor's bits in which a copy of this sound may differ from it."""
        loudness = sketch["loudness"][: self._loudness.shape[1]]
        words = sketch["words"][: self._words.shape[1]]
        alike = np.abs(self._loudness[:, : len(loudness)] - loudness).max(axis=1) <= MAX_RHYTHM_DIFFERENCE
        errors = _mean_errors(words, self._words[alike, : len(words)])
        floors = np.sort(errors[errors[:, 0] > MAX_EXACT_ERRORS, 1])
        if len(floors) < MIN_CROWD:
            return MAX_ERRORS
        return min(MAX_FAITHFUL_ERRORS, CROWD_SHARE * floors[MIN_CROWD - 1])


def _stacked(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """The arrays as rows of one, the shorter ones filled up with zeros."""
    stack = np.zeros((len(arrays), *max(array.shape for array in arrays)), arrays[0].dtype)
    for row, array in zip(stack, arrays, strict=True):
        row[: len(array)] = array
    return stack


def _loudness_agrees(first: Sketch, second: Sketch, shift: int) -> bool:
    """Two people may have been played the same question. Their own answers then show in the rest of the sound."""
    delay = first["start"] - second["start"] + shift * HOP / RATE
    times = (np.arange(len(first["loudness"])) + 0.5) * first["block"]
    other_times = (np.arange(len(second["loudness"])) + 0.5) * second["block"] + delay
    begins, ends = max(times[0], other_times[0]), min(times[-1], other_times[-1])
    if ends - begins < MIN_OVERLAP * min(np.ptp(times), np.ptp(other_times)) - first["block"]:
        return False
    moments = np.linspace(begins, ends, len(times))
    levels = np.array(
        [np.interp(moments, times, first["loudness"]), np.interp(moments, other_times, second["loudness"])]
    )
    levels = levels / np.maximum(levels.mean(axis=1, keepdims=True), 1)
    levels += LOUDNESS_FLOOR * levels.max()
    return bool((levels.max(axis=0) <= MAX_LOUDNESS_RATIO * levels.min(axis=0)).all())
