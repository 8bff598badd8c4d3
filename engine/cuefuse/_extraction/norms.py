"""A person's norm: the mean of some of their recordings, each weighing the same however long it is."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from cuefuse._extraction.measurement import Measurement
from cuefuse.features import run_means


class Norm:
    """The means of one extractor's measurements.

    Args:
        members: The measurements.
        categories: Whether a count named `column=value` is the share of a category. An empty one is then unmeasured,
            where an unused word is zero.
    """

    def __init__(self, members: Iterable[Measurement], categories: bool) -> None:
        self._categories = categories
        self._summaries, self._frames = _Mean(), _Mean()
        self._counts: Counter[str] = Counter()
        self._counted: Counter[str] = Counter()
        for found in members:
            self._summaries.add(found.names, found.summaries)
            self._counts.update(counts := _mean_counts(found))
            self._counted.update(self._measured(counts))
            if found.frames is not None:
                self._frames.add(found.columns, np.asarray(found.frames))

    def difference(self, found: Measurement, without: Measurement | None) -> Measurement:
        """`found` minus the norm. The member `without` is left out of that, so that no recording is its own norm."""
        usual = self._summaries.of(found.names, (without.names, without.summaries) if without else None)
        frames = None
        if found.frames is not None:
            own = None if without is None or without.frames is None else (without.columns, np.asarray(without.frames))
            frames = _minus(np.asarray(found.frames), self._frames.of(found.columns, own))
        shares = self._usual_counts(without)
        counts = [self._count_differences(each, shares) for each in found.counts]
        summaries = _minus(found.summaries, usual)
        return replace(found, summaries=summaries, measured=found.summaries, frames=frames, counts=counts)

    def _column(self, word: str) -> str:
        """The column of which a count is one category, or "" for a word."""
        return word.partition("=")[0] if self._categories and "=" in word else ""

    def _measured(self, counts: Mapping[str, float]) -> set[str]:
        return {"", *map(self._column, counts)} if self._categories else {""}

    def _usual_counts(self, without: Measurement | None) -> dict[str, float]:
        own = _mean_counts(without) if without else {}
        counted = self._counted - Counter(self._measured(own) if without else ())
        return {
            word: (total - own.get(word, 0)) / size
            for word, total in self._counts.items()
            if (size := counted[self._column(word)])
        }

    def _count_differences(self, counts: dict[str, float], usual: dict[str, float]) -> dict[str, float]:
        shared = self._measured(counts) & self._measured(usual)
        words = (word for word in counts | usual if self._column(word) in shared)
        return {word: counts.get(word, 0) - usual.get(word, 0) for word in words}


class _Mean:
    """Of named columns, over the recordings that measured each."""

    def __init__(self) -> None:
        self._places: dict[str, int] = {}
        self._totals = np.zeros((2, 0))

    def add(self, names: Sequence[str], values: np.ndarray) -> None:
        places = self._find(names)
        self._totals[:, places] += _share(values)

    def of(self, names: Sequence[str], without: tuple[Sequence[str], np.ndarray] | None) -> np.ndarray:
        places = self._find(names)
        totals = self._totals.copy()
        if without:
            totals[:, self._find(without[0])] -= _share(without[1])
        total, count = totals[:, places]
        return np.divide(total, count, out=np.full(len(names), np.nan), where=count > 0)

    def _find(self, names: Sequence[str]) -> list[int]:
        places = [self._places.setdefault(name, len(self._places)) for name in names]
        if more := len(self._places) - self._totals.shape[1]:
            self._totals = np.pad(self._totals, ((0, 0), (0, more)))
        return places


def _share(values: np.ndarray) -> np.ndarray:
    """What one recording's rows × columns add to the sums and to the counts."""
    mean = run_means(values, np.zeros(1, int))[0]
    return np.array([np.nan_to_num(mean), ~np.isnan(mean)])


def _mean_counts(found: Measurement) -> Mapping[str, float]:
    totals: Counter[str] = Counter()
    for counts in found.counts:
        totals.update(counts)
    return {word: total / len(found.counts) for word, total in totals.items()}


def _minus(values: np.ndarray, norm: np.ndarray) -> np.ndarray:
    """A feature that never varies within a person comes out as zero, not as a rounding error that tells who it is."""
    difference = (values - norm).astype(values.dtype, copy=False)
    return np.where(np.abs(difference) <= 1e-12 * np.abs(norm), 0, difference)
