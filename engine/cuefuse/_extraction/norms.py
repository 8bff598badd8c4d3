"""A person's norm: the mean of some of their recordings, each weighing the same however long it is."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cuefuse._extraction.measurement import Measurement
from cuefuse.features import run_means


class Norm:
    """The means of one extractor's measurements.

    Args:
        members: The measurements of the person's baseline.
        categories: Whether a count named `column=value` is the share of a category. An empty one is then unmeasured,
            where an unused word is zero.
        most: Each feature's mean is of no more members than this, the first that measured it. None takes all.
    """

    def __init__(self, members: Sequence[Measurement], categories: bool, most: int | None) -> None:
        most = most or len(members)
        self._categories = categories
        self._summaries, self._frames, self._counts = _Means(most), _Means(most), _Means(most)
        own_counts = [_mean_counts(found) for found in members]
        self._words = list(dict.fromkeys(word for counts in own_counts for word in counts))
        for found, counts in zip(members, own_counts, strict=True):
            self._summaries.add(found.names, _mean(found.summaries))
            frames = np.full((1, len(found.columns)), np.nan) if found.frames is None else np.asarray(found.frames)
            self._frames.add(found.columns, _mean(frames))
            measured = self._measured(counts)
            values = [counts.get(word, 0.0) if self._column(word) in measured else np.nan for word in self._words]
            self._counts.add(self._words, np.array(values))

    def difference(self, found: Measurement, without: int | None) -> Measurement:
        """`found` minus the norm. The member at the place `without` is left out, so that none is its own norm."""
        summaries = _minus(found.summaries, self._summaries.of(found.names, without))
        frames = None
        if found.frames is not None:
            frames = _minus(np.asarray(found.frames), self._frames.of(found.columns, without))
        means = zip(self._words, self._counts.of(self._words, without).tolist(), strict=True)
        usual = {word: mean for word, mean in means if not np.isnan(mean)}
        counts = [self._count_differences(each, usual) for each in found.counts]
        return replace(found, summaries=summaries, measured=found.summaries, frames=frames, counts=counts)

    def _column(self, word: str) -> str:
        """The column of which a count is one category, or "" for a word."""
        return word.partition("=")[0] if self._categories and "=" in word else ""

    def _measured(self, counts: Mapping[str, float]) -> set[str]:
        return {"", *map(self._column, counts)} if self._categories else {""}

    def _count_differences(self, counts: dict[str, float], usual: dict[str, float]) -> dict[str, float]:
        shared = self._measured(counts) & self._measured(usual)
        words = (word for word in counts | usual if self._column(word) in shared)
        return {word: counts.get(word, 0) - usual.get(word, 0) for word in words}


class _Means:
    """Of named columns, each over the first `most` members that measured it.

    The next value in each column is kept too, to take the place of a member that is left out.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._places: dict[str, int] = {}
        self._totals, self._sizes, self._spares = np.zeros((3, 0))
        # Per member, the places of its nonzero values that count, those values, and which of all its values count.
        self._members: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def add(self, names: Sequence[str], values: np.ndarray) -> None:
        places = self._find(names)
        measured = ~np.isnan(values)
        used = measured & (self._sizes[places] < self._most)
        spare = measured & (self._sizes[places] == self._most)
        self._totals[places[used]] += values[used]
        self._spares[places[spare]] = values[spare]
        self._sizes[places[measured]] += 1
        counted = np.zeros(len(self._places), dtype=bool)
        counted[places[used]] = True
        nonzero = used & (values != 0)
        self._members.append((places[nonzero], values[nonzero], counted))

    def of(self, names: Sequence[str], without: int | None) -> np.ndarray:
        places = self._find(names)
        totals, sizes = self._totals.copy(), np.minimum(self._sizes, self._most)
        if without is not None:
            nonzero, values, counted = self._members[without]
            own = np.flatnonzero(counted)
            totals[nonzero] -= values
            totals[own] += self._spares[own]
            sizes[own] -= self._sizes[own] <= self._most
        return np.divide(totals, sizes, out=np.full(len(totals), np.nan), where=sizes > 0)[places]

    def _find(self, names: Sequence[str]) -> np.ndarray:
        places = [self._places.setdefault(name, len(self._places)) for name in names]
        more = len(self._places) - len(self._totals)
        if more:
            self._totals, self._sizes, self._spares = np.pad(
                [self._totals, self._sizes, self._spares], [(0, 0), (0, more)]
            )
        return np.array(places, dtype=int)


def _mean(rows: np.ndarray) -> np.ndarray:
    return run_means(rows, np.zeros(1, int))[0]


def _mean_counts(found: Measurement) -> Mapping[str, float]:
    totals: Counter[str] = Counter()
    for counts in found.counts:
        totals.update(counts)
    return {word: total / len(found.counts) for word, total in totals.items()}


def _minus(values: np.ndarray, norm: np.ndarray) -> np.ndarray:
    """A feature that never varies within a person comes out as zero, not as a rounding error that tells who it is."""
    difference = (values - norm).astype(values.dtype, copy=False)
    return np.where(np.abs(difference) <= 1e-12 * np.abs(norm), 0, difference)
