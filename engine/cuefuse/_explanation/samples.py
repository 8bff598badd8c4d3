"""What a lane saw of one recording, and the means to ask its classifier about changed copies of that."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np

from cuefuse._extraction.items import ChangedPart, Item, TimedFrames
from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.lane_data import Counts, LaneData
from cuefuse._extraction.measurement import Measurement, Measuring, extract
from cuefuse._learning.lane_model import WINDOW_FLOOR, LaneModel
from cuefuse._registry.abilities import batch_size, cpu_per_second
from cuefuse._registry.instances import borrowed
from cuefuse.evidence import to_evidence
from cuefuse.features import Features
from cuefuse.signals import Video
from cuefuse.signals.timed import Spans, clipped, extent

# Numbers in the changed copies that a classifier gets at once (32 MB).
MAX_ASKED_VALUES = 2**22
# Stands for a probability of exactly zero, as trees give it. It is a little under one vote of several hundred.
ZERO_PROBABILITY = 1e-3


@dataclass
class Change:
    """How one extractor's features differ in a changed copy of a sample.

    Attributes:
        summary: Added to its summary, in the order of the lane's names.
        counts: Added to its counts.
        series: Gives the changed series.
    """

    summary: np.ndarray | float = 0.0
    counts: dict[str, float] = field(default_factory=dict)
    series: Callable[[TimedFrames], TimedFrames] | None = None

    def times(self, factor: float) -> "Change":
        """The change of the summary and the counts, multiplied."""
        return Change(factor * self.summary, {name: factor * value for name, value in self.counts.items()})


Changes = Mapping[str, Change]
"""By the extractor's key."""


@dataclass
class Part:
    """One extractor's work on one sample, before any baseline is subtracted.

    Attributes:
        signal: What the extractor was given, or None where a converter made that of each excerpt anew.
        names: The summaries that the lane uses.
        place: The sample's place among the measurement's windows.
    """

    job: ExtractionJob
    found: Measurement
    signal: Any
    names: tuple[str, ...]
    place: int

    @property
    def key(self) -> str:
        return self.job.extractor.key

    @property
    def offset(self) -> float:
        """The second on the recording's clock at which the signal's own begins."""
        return self.job.recording.offset(self.job.extractor.input)

    @cached_property
    def spans(self) -> Spans:
        """The seconds on the recording's clock that it covers, without other people's turns. None without a clock."""
        assert self.job.request
        limits = extent(self.signal)
        if not limits:
            return ()
        own = clipped(self.job.request.selection.segments or (limits,), *limits)
        return tuple((start + self.offset, stop + self.offset) for start, stop in own)

    @property
    def summary(self) -> np.ndarray:
        """The values of `names`."""
        return self.ordered(dict(zip(self.found.names, self.found.summaries[self.place].tolist(), strict=True)))

    @property
    def counts(self) -> dict[str, float]:
        return self.found.counts[self.place]

    @property
    def steps(self) -> int:
        """How long its series is; zero without one."""
        return self.found.steps[self.place] if self.found.steps else 0

    def ordered(self, summary: Mapping[str, float]) -> np.ndarray:
        """A summary's values for `names`."""
        return np.array([summary.get(name, np.nan) for name in self.names], dtype=float)

    @cached_property
    def series(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Its steps × columns, and their seconds on the recording's clock, where it has both."""
        found = self.found
        if found.frames is None or found.times is None:
            return None
        first = sum(found.steps[: self.place])
        steps = slice(first, first + self.steps)
        return np.asarray(found.frames)[steps], np.asarray(found.times)[steps] + self.offset

    @cached_property
    def cost(self) -> float:
        """CPU seconds for a second of signal, as declared: zero if it seems light, infinite if only known as slow."""
        spec = self.job.extractor.spec
        declared = cpu_per_second(spec.cls, [each.name for each in spec.weights])
        if declared is not None:
            return declared
        has_network = spec.weights or spec.abilities.extract_batch or spec.abilities.preload
        return np.inf if has_network or spec.heavy or isinstance(self.signal, Video) else 0.0

    def extract(self, signals: Iterable[Any]) -> Iterator[Features | None]:
        """The extractor's features of each of `signals`, or None where it fails, as it may on what is left of one."""
        spec, signals = self.job.extractor.spec, iter(signals)
        with borrowed(spec) as instance:
            size = (batch_size(instance.component) if spec.abilities.extract_batch else None) or 1
            while batch := list(islice(signals, size)):
                for outcome in extract(spec, instance.component, batch):
                    yield outcome if isinstance(outcome, Features) else None


@dataclass
class Sample:
    """A window of the recording, or all of it where the lane has no `window`.

    Attributes:
        number: Its row in `data`.
        wild: Which of its summaries are so far from those of training that the lane takes them as unmeasured.
    """

    model: LaneModel
    data: LaneData
    number: int
    parts: list[Part]
    wild: np.ndarray
    among_windows: bool

    def evidence(self, copies: Sequence[Changes]) -> np.ndarray:
        """The lane's evidence, shape (1 + copies, classes): for the sample as it is, then for each changed copy."""
        copies = [{}, *copies]
        size = self.data.matrix.shape[1] + len(self._counts) + 1
        if self.data.items:
            size += sum(part.series[0].size for part in self.parts if part.series)
        step = max(MAX_ASKED_VALUES // size, 1)
        probabilities = np.vstack([self._ask(copies[first : first + step]) for first in range(0, len(copies), step)])
        if self.among_windows:
            return to_evidence(probabilities, WINDOW_FLOOR)
        floor = min(ZERO_PROBABILITY, probabilities[probabilities > 0].min())
        return to_evidence(np.maximum(probabilities, floor))

    def moves(self, changes: Changes) -> np.ndarray:
        """What `changes` add to the lane's summaries."""
        own = (np.zeros(len(part.names)) + changes.get(part.key, Change()).summary for part in self.parts)
        return np.concatenate(list(own))

    def changes(self, moves: np.ndarray) -> Changes:
        """The changes that add `moves` to the lane's summaries."""
        return {part.key: Change(own) for part, own in zip(self.parts, self._by_part(moves), strict=True)}

    def _by_part(self, summaries: np.ndarray) -> list[np.ndarray]:
        return np.split(summaries, np.cumsum([len(part.names) for part in self.parts[:-1]], dtype=int))

    @cached_property
    def _counts(self) -> dict[str, float]:
        counts = self.data.counts
        own = slice(*np.searchsorted(counts.samples, [self.number, self.number + 1]))
        words = [counts.words[column] for column in counts.columns[own]]
        return dict(zip(words, counts.values[own].tolist(), strict=True))

    def _ask(self, copies: Sequence[Changes]) -> np.ndarray:
        """Copies × classes. Whether values are in range was judged on the sample itself, and is not asked again."""
        summaries = np.where(self.wild, np.nan, self.data.matrix[self.number])
        matrix = summaries + np.array([self.moves(changes) for changes in copies])
        counts = [_added(self._counts, *(change.counts for change in changes.values())) for changes in copies]
        items = None
        if self.data.items:
            items = [self._item(row, changes) for row, changes in zip(matrix, copies, strict=True)]
        rows = np.arange(len(copies))
        data = LaneData(len(copies), self.data.layout, rows, matrix, Counts.of(counts), items, {}, self.data.rates)
        return replace(self.model, ranges=None).predict(data, rows)

    def _item(self, summaries: np.ndarray, changes: Changes) -> Features:
        assert self.data.items
        wild = np.array(self.data.sources)[self.wild] if self.wild.any() else []
        changed = {}
        for part, values in zip(self.parts, self._by_part(summaries), strict=True):
            own, change = self.data.items[self.number].parts[part.key], changes.get(part.key, Change())
            summary = dict(zip(part.names, values.tolist(), strict=True))
            series = partial(_changed_series, np.isin(own.columns, wild), change)
            changed[part.key] = ChangedPart(own, summary, _added(own.counts, change.counts), series)
        return Item(changed)


def _changed_series(unmeasured: np.ndarray, change: Change, series: TimedFrames) -> TimedFrames:
    frames, times = change.series(series) if change.series else series
    return np.where(unmeasured, np.nan, frames) if unmeasured.any() else frames, times


def _added(counts: Mapping[str, float], *changes: Mapping[str, float]) -> dict[str, float]:
    total = dict(counts)
    for change in changes:
        for name, value in change.items():
            total[name] = total.get(name, 0.0) + value
    return {name: value for name, value in total.items() if value}


def count_changes(before: Mapping[str, float], after: Mapping[str, float], factor: float = 1.0) -> dict[str, float]:
    """What must be added to the counts `before` to give those `after`, times `factor`."""
    return {name: factor * (after.get(name, 0.0) - before.get(name, 0.0)) for name in {**before, **after}}


def samples_of(model: LaneModel, data: LaneData, jobs: Sequence[ExtractionJob]) -> list[Sample]:
    """The samples that count in a lane's answer for one recording.

    Args:
        data: What the classifier was given.
        jobs: Each extractor's job, with its series and its `signals`.
    """
    results = [job.result for job in jobs if isinstance(job.result, Measurement)]
    timed = [set(found.windows) for found in results if found.windows is not None]
    windows = sorted(set.intersection(*timed)) if timed else [0]
    parts: list[list[Part]] = [[] for _ in windows]
    for job, found in zip(jobs, results, strict=True):
        signals, names = _signals(job), data.layout[job.extractor.key][0]
        places = {window: place for place, window in enumerate(found.windows or ())}
        for own, window in zip(parts, windows, strict=True):
            own.append(Part(job, found, signals.get(window if places else 0), names, places.get(window, 0)))
    wild, refused = np.zeros(data.matrix.shape, dtype=bool), np.zeros(len(windows), dtype=bool)
    if model.ranges:
        verdict = model.ranges.judge(data, np.arange(len(windows)))
        wild, refused = verdict.wild, verdict.refused
    kept = np.flatnonzero(~refused).tolist()
    return [Sample(model, data, number, parts[number], wild[number], len(kept) > 1) for number in kept]


def _signals(job: ExtractionJob) -> dict[int, Any]:
    """By window, what the job's extractor was given. It is cut again from what was read and converted."""
    request = job.request
    assert request and job.signals
    if job.signals.steps_before_cut(request.route, (), request.selection) < len(request.route):
        return {}
    with borrowed(request.extractor) as instance:
        whole = job.signals.at(request.route)
        measuring = Measuring(request.extractor, instance.component, whole, request.selection, request.converted)
        return {window.number: window.signal for window in measuring.windows()}
