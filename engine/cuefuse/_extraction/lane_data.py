"""One lane's measurements over all recordings, laid out for its classifier."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, repeat
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cuefuse._extraction.coverage import Coverage
from cuefuse._extraction.items import Item, Part, Series
from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.measurement import Absent, Measurement
from cuefuse._study.lanes import Lane
from cuefuse._study.rates import common_rate, differs, too_coarse, usual_rate
from cuefuse._study.recording import Recording
from cuefuse.errors import InputError, PluginError, listing
from cuefuse.features import Features, refuse_clashes, run_means
from cuefuse.signals import Table

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BLOCK_RECORDINGS = 128

FeatureNames = dict[str, tuple[tuple[str, ...], tuple[str, ...]]]
"""Per extractor, the names of its summary and the columns of its series."""


@dataclass
class Counts:
    """A sparse matrix of samples × `words`."""

    words: list[str]
    samples: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, counts: Sequence[dict[str, float]]) -> Self:
        """From each sample's counts by word."""
        words = sorted({word for sample in counts for word in sample})
        index = {word: column for column, word in enumerate(words)}
        return cls(
            words,
            np.repeat(np.arange(len(counts)), [len(sample) for sample in counts]),
            np.array([index[word] for sample in counts for word in sample], dtype=int),
            np.array([value for sample in counts for value in sample.values()], dtype=float),
        )

    @cached_property
    def is_word(self) -> np.ndarray:
        """Which of `words` are not named `column=value`, as a table's categories are."""
        return np.array(["=" not in word for word in self.words], dtype=bool)

    def dense(self, samples: np.ndarray, words: Sequence[str]) -> np.ndarray:
        """The given samples (ascending) × the given words."""
        matrix = np.zeros((len(samples), len(words)))
        rows, columns, values = self._entries(samples, words)
        matrix[rows, columns] = values
        return matrix

    def sparse(self, samples: np.ndarray, words: Sequence[str]) -> "csr_array":
        """The same as `dense`, with zero for NaN."""
        from scipy.sparse import csr_array

        rows, columns, values = self._entries(samples, words)
        # scikit-learn's trees and SVMs take only indices of 32 bits.
        places = rows.astype(np.int32), columns.astype(np.int32)
        matrix = csr_array((np.nan_to_num(values), places), shape=(len(samples), len(words)))
        matrix.eliminate_zeros()
        return matrix

    def _entries(self, samples: np.ndarray, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row, column and value of each count of these samples and words."""
        if not (words and len(samples)):
            return self.samples[:0], self.columns[:0], self.values[:0]
        index = {word: column for column, word in enumerate(words)}
        near = slice(*np.searchsorted(self.samples, [samples[0], samples[-1] + 1]))
        columns = np.fromiter(map(index.get, self.words, repeat(-1)), int, len(self.words))[self.columns[near]]
        places = np.full(samples[-1] - samples[0] + 1, -1)
        places[samples - samples[0]] = np.arange(len(samples))
        rows = places[self.samples[near] - samples[0]]
        kept = (columns >= 0) & (rows >= 0)
        return rows[kept], columns[kept], self.values[near][kept]


@dataclass
class LaneData:
    """A sample is a window, or a whole recording where the lane has no `window`.

    Attributes:
        recordings: How many recordings the study has, with or without this lane.
        owner: The recording of each sample, ascending.
        matrix: Samples × the summaries in `layout`.
        items: Each sample's `Features`, where the classifier or the caller wants them.
        absent: Why a recording has no samples.
        rates: By extractor, the steps a second to which its series in `items` are brought.
        measured: Where `matrix` holds differences from a baseline, what it was before.
        coverage: By recording, when it was measured, by that extractor which measured least. A text has none.
    """

    recordings: int
    layout: FeatureNames
    owner: np.ndarray
    matrix: np.ndarray
    counts: Counts
    items: list[Features] | None
    absent: dict[int, Absent]
    rates: dict[str, float | None] = field(default_factory=dict)
    measured: np.ndarray | None = None
    coverage: dict[int, Coverage] = field(default_factory=dict)

    @classmethod
    def assemble(
        cls,
        lane: Lane,
        jobs: Sequence[Sequence[ExtractionJob]],
        layout: FeatureNames | None = None,
        *,
        items: bool = False,
    ) -> Self:
        """Lay out a lane's finished jobs.

        Args:
            lane: The lane. If its classifier takes series, they are all brought to one rate.
            jobs: Recordings × extractors.
            layout: A trained model's features. A recording that lacks some of them is absent, and may have more.
            items: Whether to keep each sample's `Features`, as they were measured.
        """
        rates = _rates(lane, jobs, trained=layout is not None) if lane.takes_features and not items else {}
        trained, items = layout is not None, items or lane.takes_features
        known, reference = dict(layout or {}), "the model"
        owner: list[int] = []
        features: list[Features] = []
        blocks, measured, counts, absent, coverage = [], [], [], {}, {}
        for number, row in enumerate(jobs):
            found = _shared_windows(row)
            if not isinstance(found, Absent):
                found = _unfit(row, [measurement for measurement, _ in found], layout, rates) or found
            if isinstance(found, Absent):
                absent[number] = found
                continue
            if not known:
                known = {job.extractor.key: (m.names, m.columns) for job, (m, _) in zip(row, found, strict=True)}
                reference = str(row[0].recording)
            parts = {
                job.extractor.key: _Part(job, *picked, known[job.extractor.key], reference, trained, rates)
                for job, picked in zip(row, found, strict=True)
            }
            blocks.append(np.hstack([part.summaries for part in parts.values()]))
            if covered := [measurement.coverage for measurement, _ in found if measurement.coverage]:
                coverage[number] = min(covered, key=lambda each: each.share * each.cells)
            if lane.baseline:
                measured.append(np.hstack([part.measured for part in parts.values()]))
            for window in range(len(blocks[-1])):
                owner.append(number)
                counts.append({k: v for part in parts.values() for k, v in part.counts[window].items()})
                if items:
                    features.append(Item({key: part.features(window) for key, part in parts.items()}))
            if len(parts) > 1:
                refuse_clashes({key: (*known[key][0], *part.counts[0]) for key, part in parts.items()})
        matrix = np.vstack(blocks) if blocks else np.empty((0, sum(len(names) for names, _ in known.values())))
        kept, before = features if items else None, np.vstack(measured) if measured else None
        owners = np.array(owner, int)
        return cls(len(jobs), known, owners, matrix, Counts.of(counts), kept, absent, rates, before, coverage)

    @property
    def names(self) -> list[str]:
        """The name of each column of `matrix`."""
        return [name for names, _ in self.layout.values() for name in names]

    @property
    def sources(self) -> list[str]:
        """For each of `names`, the column of a series that it sums up, as `pulse` for `pulse_mean`, or else itself."""
        found = []
        for names, columns in self.layout.values():
            known = set(columns)
            for name in names:
                stem = name.rpartition("_")[0]
                while stem and stem not in known:
                    stem = stem.rpartition("_")[0]
                found.append(stem or name)
        return found

    @property
    def present(self) -> np.ndarray:
        """Shape (recordings,). Whether each has any sample."""
        return np.bincount(self.owner, minlength=self.recordings) > 0

    def samples(self, recordings: np.ndarray) -> np.ndarray:
        """The numbers of these recordings' samples, ascending."""
        wanted = np.zeros(self.recordings, dtype=bool)
        wanted[recordings] = True
        return np.flatnonzero(wanted[self.owner])

    def features(self, recording: int) -> list[Features]:
        """The `items` of one recording."""
        first, last = np.searchsorted(self.owner, [recording, recording + 1])
        return (self.items or [])[first:last]

    def absences(self, recordings: Sequence[Recording]) -> list[dict[str, Any]]:
        """The `id`, `reason` and `failed` of each recording that lacks the lane."""
        return [{"id": recordings[number].id, **vars(absent)} for number, absent in self.absent.items()]

    def per_recording(self, words: Sequence[str]) -> np.ndarray:
        """Recordings × summaries and `words`, averaged over windows; NaN where absent."""
        table = np.empty((self.recordings, self.matrix.shape[1] + len(words)))
        for row, values in enumerate(self.averages(words)):
            table[row] = values
        return table

    def word_means(self, words: Sequence[str]) -> "csr_array":
        """Recordings × `words`, averaged over windows; zero where absent."""
        from scipy.sparse import csr_array

        samples = np.arange(len(self.owner))
        shares = 1 / np.bincount(self.owner)[self.owner]
        averaging = csr_array((shares, (self.owner, samples)), shape=(self.recordings, len(samples)))
        return averaging @ self.counts.sparse(samples, words)

    def averages(self, words: Sequence[str]) -> Iterator[np.ndarray]:
        """The rows of `per_recording`, a few made at a time, since a vocabulary may be vast."""
        for first in range(0, self.recordings, BLOCK_RECORDINGS):
            samples = np.arange(*np.searchsorted(self.owner, [first, first + BLOCK_RECORDINGS]))
            values = np.hstack([self.matrix[samples], self.counts.dense(samples, words)])
            block = np.full((min(BLOCK_RECORDINGS, self.recordings - first), values.shape[1]), np.nan)
            present, starts = np.unique(self.owner[samples] - first, return_index=True)
            if len(present) < len(samples):
                values = run_means(values, starts)
            block[present] = values
            yield from block


def _shared_windows(row: Sequence[ExtractionJob]) -> list[tuple[Measurement, list[int]]] | Absent:
    """Each extractor's measurement, with the positions in it of the windows that all of them measured."""
    measurements = []
    for job in row:
        if not isinstance(job.result, Measurement):
            assert job.result is not None
            return job.result
        measurements.append(job.result)
    timed = [set(m.windows) for m in measurements if m.windows is not None]
    shared = sorted(set.intersection(*timed)) if timed else [0]
    if not shared:
        return Absent("the lane's extractors measured no window in common")
    return [(m, np.searchsorted(m.windows, shared).tolist() if m.windows else [0] * len(shared)) for m in measurements]


def _rates(lane: Lane, jobs: Sequence[Sequence[ExtractionJob]], trained: bool) -> dict[str, float | None]:
    """Per extractor, the rate of its series in training, or else that which suits these recordings."""
    if trained:
        return {extractor.key: extractor.rate for extractor in lane.extractors}
    rates = {}
    for place, extractor in enumerate(lane.extractors):
        results = [row[place].result for row in jobs]
        rates[extractor.key] = common_rate([found.rate for found in results if isinstance(found, Measurement)])
    return rates


def _unfit(
    row: Sequence[ExtractionJob],
    measurements: Sequence[Measurement],
    layout: FeatureNames | None,
    rates: dict[str, float | None],
) -> Absent | None:
    """Why a recording's measurements cannot be brought to the lane's rates, or to a trained model's `layout`."""
    for job, found in zip(row, measurements, strict=True):
        key = job.extractor.key
        is_table = issubclass(job.extractor.spec.cls.reads, Table)
        if layout and is_table and (reason := _other_columns(job, found, *layout[key])):
            return Absent(reason, failed=True)
        rate = found.rate
        if rate is None and rates.get(key) and found.times is not None:
            rate = usual_rate([np.asarray(found.times)], of_events=True)
        if reason := too_coarse(rate, rates.get(key)):
            return Absent(reason)
    return None


def _places(found: Measurement, columns: tuple[str, ...]) -> dict[str, int]:
    """Where the summaries are that a trained lane, whose series has these `columns`, may ask for."""
    places = {name: place for place, name in enumerate(found.names)}
    if found.steps == [1] and not columns:
        # A file with one row and no id reads as a series, yet is the row that the model was trained on.
        return {name.removesuffix("_mean"): place for name, place in places.items()} | places
    return places


def _other_columns(
    job: ExtractionJob, found: Measurement, names: tuple[str, ...], columns: tuple[str, ...]
) -> str | None:
    """Why a table did not give the summaries and the series that the lane was trained on, if it did not."""
    form, rows = job.extractor.form, sum(found.steps)
    series_for_row = f"the table is a series of {rows} rows, and the lane was trained on one row a recording"
    if form and form.lone_row and rows > 1:
        return series_for_row
    if found.names == names and found.columns == columns:
        return None
    places, own = _places(found, columns), set(found.columns)
    lacking = [name for name in columns if name not in own] or [name for name in names if name not in places]
    if not lacking:
        return None
    if as_text := [name for name in lacking if name in found.form.categories]:
        return f"the table has text in {listing(as_text, 6)}, where the lane was trained on numbers"
    if not columns and rows > 1 and own.issuperset(lacking):
        return series_for_row
    if columns and not own and places.keys() >= set(lacking):
        return "the table is a single row, and the lane was trained on series"
    return f"compared with the model, '{job.extractor.input}' lacks {listing(lacking, 6)}"


class _Part:
    """A measurement's chosen windows, with its features in the lane's order."""

    def __init__(
        self,
        job: ExtractionJob,
        found: Measurement,
        windows: list[int],
        layout: tuple[tuple[str, ...], tuple[str, ...]],
        reference: str,
        trained: bool,
        rates: dict[str, float | None],
    ) -> None:
        def order(have: tuple[str, ...], want: tuple[str, ...]) -> slice | list[int]:
            if have == want:
                return slice(None)
            index = {name: position for position, name in enumerate(have)}
            if trained and have is found.names:
                index = _places(found, layout[1])
            lacks = [name for name in want if name not in index]
            adds = [] if trained else sorted(set(have) - set(want))
            if lacks or adds:
                spec = job.extractor.spec
                changes = [f"{verb} {listing(names, 6)}" for verb, names in (("lacks", lacks), ("adds", adds)) if names]
                change = f"compared with {reference}, {job.recording} {' and '.join(changes)}."
                if spec.abilities.verbatim:
                    raise InputError(f"Every '{job.extractor.input}' must have the same columns, but {change}")
                raise PluginError(f"The {spec.component} must give the same features for every recording, but {change}")
            return [index[name] for name in want]

        self._found, self._windows, (self._names, self._columns) = found, windows, layout
        places = order(found.names, self._names)
        self.summaries = found.summaries[windows][:, places]
        self.measured = self.summaries if found.measured is None else found.measured[windows][:, places]
        self.counts = [found.counts[window] for window in windows]
        self._order = slice(None) if found.frames is None else order(found.columns, self._columns)
        rate = rates.get(job.extractor.key)
        self._rate = rate if differs(found.rate, rate) else None
        self._ends = [0, *accumulate(found.steps)]

    def features(self, window: int) -> Part:
        frames, times, place = self._found.frames, self._found.times, self._windows[window]
        if frames is not None:
            steps = slice(*self._ends[place : place + 2])
            frames, times = frames[steps], None if times is None else times[steps]
        series = Series(frames, times, self._order, self._rate if times is not None and len(times) else None)
        return Part(self._names, self.summaries[window], self.counts[window], self._columns, series)
