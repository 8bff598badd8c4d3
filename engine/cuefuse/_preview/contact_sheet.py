"""A whole study at a glance: what was measured of each recording, worst first."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from cuefuse._execution import Executor, Lost
from cuefuse._extraction import shares
from cuefuse._extraction.baselines import rebased
from cuefuse._extraction.bookkeeping import without_bookkeeping
from cuefuse._extraction.cache import Cache
from cuefuse._extraction.content import source_identity
from cuefuse._extraction.coverage import Coverage
from cuefuse._extraction.job import ExtractionJob, JobsByLane
from cuefuse._extraction.lane_data import LaneData
from cuefuse._extraction.measurement import Absent, Measurement
from cuefuse._extraction.plan import measure
from cuefuse._extraction.setups import in_setups, usual_setups
from cuefuse._extraction.shares import Shares
from cuefuse._files.array_store import ArrayStore
from cuefuse._preview import scene, seen
from cuefuse._preview.glimpses import Glimpse, GlimpseTask, Look, route_to
from cuefuse._study.lanes import Lane
from cuefuse._study.manifest import Manifest
from cuefuse._study.study import Study
from cuefuse.errors import InputError
from cuefuse.signals import Skeleton, Text, Video, Waveform

# The recordings that get pictures, which keeps the page near 10 MB. The rest are listed.
MAX_CARDS = 400
# The values that are shown of a lane that has nothing else to show.
MAX_VALUES = 6


@dataclass(frozen=True)
class LaneRow:
    """One lane of one recording. Shares are as in `Shares`.

    Attributes:
        coverage: When it was measured, on the clock of a file that begins `offset` seconds into the recording.
        lacking: The features that it lacks, and that are not seldom measured.
        first_values: Its first features, if its input cannot be shown.
    """

    name: str
    share: float
    values: float
    time: float
    absent: Absent | None
    coverage: Coverage | None
    offset: float
    lacking: list[str]
    first_values: dict[str, float]


@dataclass
class Card:
    """One recording.

    Attributes:
        guesses: By manifest column, the person who was followed on a guess.
        drawable: Whether it has a full preview.
    """

    id: str
    label: str
    subject: str
    lanes: list[LaneRow]
    guesses: dict[str, int]
    drawable: bool
    glimpses: list[Glimpse] = field(default_factory=list)

    @property
    def share(self) -> float:
        """The mean of its lanes' shares."""
        return sum(lane.share for lane in self.lanes) / len(self.lanes)

    @property
    def damaged(self) -> bool:
        """Whether one of its files could not be read."""
        return any(lane.absent and lane.absent.failed for lane in self.lanes) or any(g.fault for g in self.glimpses)

    def rank(self) -> tuple[Any, ...]:
        """Lowest for the recording that most needs a look."""
        return not self.damaged, round(self.share, 2), not self.guesses


@dataclass(frozen=True)
class ContactSheet:
    """A study's recordings, worst first. Only the first `MAX_CARDS` have glimpses.

    Attributes:
        shares: By lane, its mean measured share.
    """

    title: str
    synthetic: bool
    cards: list[Card]
    shares: dict[str, float]
    findings: list[str]

    @staticmethod
    def manifest(study: Study) -> Manifest:
        """Read the recordings to show."""
        if not (study.listed or study.config.manifest):
            raise InputError(
                'The config names no manifest. For a contact sheet, add manifest = "manifest.csv" or give --manifest. '
                "For one recording, give NAME=FILE."
            )
        return study.manifest()

    @classmethod
    def of(
        cls, study: Study, listed: Manifest, executor: Executor, cache: Cache | None, store: ArrayStore | None
    ) -> Self:
        """Measure the recordings as an evaluation would, through the same cache, and look at the worst."""
        lanes, count = study.lanes, len(listed.recordings)
        raw = measure(lanes, listed.recordings + listed.baseline_rows, executor, cache, store)
        labels, subjects = (listed.column(name) if listed.has(name) else None for name in ("label", "subject"))
        jobs, _ = without_bookkeeping(lanes, raw, subjects, store)
        jobs = in_setups(jobs, {name: usual_setups(rows) for name, rows in jobs.items()}, store)
        jobs = rebased(lanes, jobs, store)
        data = {lane.name: LaneData.assemble(lane, jobs[lane.name]) for lane in lanes}
        rows = [_lane_rows(lane, data[lane.name], jobs[lane.name]) for lane in lanes]

        cards = []
        for number, recording in enumerate(listed.recordings):
            own = [(lane, raw[lane.name][number]) for lane in lanes]
            label, subject = (column[number] if column else "" for column in (labels, subjects))
            guesses = _guesses([job for _, row in own for job in row])
            cards.append(Card(str(recording), label, subject, [row[number] for row in rows], guesses, scene.shows(own)))
        worst = sorted(range(count), key=lambda number: cards[number].rank())[:MAX_CARDS]
        for number, glimpse in _glimpses(lanes, raw, worst, executor, cache):
            cards[number].glimpses.append(glimpse)
        means = {lane.name: float(np.mean([row.share for row in own])) for lane, own in zip(lanes, rows, strict=True)}
        findings = shares.findings(data, advice=False)
        return cls(study.config.title or "", study.config.synthetic, sorted(cards, key=Card.rank), means, findings)

    def sentences(self) -> list[str]:
        """What the sheet amounts to."""
        counts = {
            "with a file that cannot be read": sum(card.damaged for card in self.cards),
            "mostly unmeasured": sum(card.share < shares.MOSTLY and not card.damaged for card in self.cards),
            "whose subject was a guess": sum(bool(card.guesses) for card in self.cards),
        }
        notable = "".join(f"; {count:,} {what}" for what, count in counts.items() if count)
        means = ", ".join(f"{share:.0%} of {lane}" for lane, share in self.shares.items())
        recordings = f"{len(self.cards):,} recording{'s' * (len(self.cards) != 1)}"
        return [f"{recordings}{notable}.", f"Measured on average: {means}.", *self.findings]


def _lane_rows(lane: Lane, data: LaneData, jobs: Sequence[Sequence[ExtractionJob]]) -> list[LaneRow]:
    own, names = Shares.of(data), np.array(data.names, dtype=object)
    usual = np.array([name not in own.seldom for name in names], dtype=bool)
    share, sources, rows = own.share, dict(zip(data.names, data.sources, strict=True)), []
    for number, (row, values) in enumerate(zip(jobs, data.averages([]), strict=True)):
        absent, coverage = data.absent.get(number), data.coverage.get(number)
        lacking = [] if absent else shares.by_column(sources, names[np.isnan(values) & usual])
        wanted = 0 if absent or any(map(_is_shown, row)) else MAX_VALUES
        first = np.flatnonzero(~np.isnan(values))[:wanted]
        offset = row[0].recording.offset(lane.config.input)
        figures = float(share[number]), float(own.values[number]), float(own.time[number])
        rows.append(
            LaneRow(lane.name, *figures, absent, coverage, offset, lacking, {names[n]: values[n] for n in first})
        )
    return rows


def _guesses(jobs: Sequence[ExtractionJob]) -> dict[str, int]:
    found = [(job.extractor.input, job.result) for job in jobs if isinstance(job.result, Measurement)]
    return {f"{column}.person": result.person for column, result in found if result.guessed and result.person}


def _is_shown(job: ExtractionJob, kinds: Sequence[type] = (Video, Skeleton, Waveform, Text)) -> bool:
    """Whether the job's input passes through a signal of one of these classes."""
    request = job.request
    return request is not None and any(route_to(kind, job.source, request.route) is not None for kind in kinds)


def _glimpses(
    lanes: Sequence[Lane], jobs: JobsByLane, numbers: Sequence[int], executor: Executor, cache: Cache | None
) -> list[tuple[int, Glimpse]]:
    """The glimpses of these recordings, each with its recording's number. A source is read once for all its rows."""
    sources: dict[Any, Any] = {}
    looks: dict[Any, dict[int, list[Look]]] = {}
    heavy = set()
    for lane in lanes:
        for number in numbers:
            for job in filter(_is_shown, jobs[lane.name][number]):
                # What crashed or hung a worker once would do so again.
                if isinstance(job.result, Absent) and job.result.failed:
                    continue
                name = source_identity(job.source)
                sources[name] = job.source
                looks.setdefault(name, {}).setdefault(number, []).append(_look(lane, job))
                if isinstance(job.source, Path) and _is_shown(job, (Video, Waveform)):
                    heavy.add(name)
    tasks = [GlimpseTask(sources[name], list(own.values()), cache, name in heavy) for name, own in looks.items()]
    found: list[tuple[int, Glimpse]] = []
    for own, results in zip(looks.values(), executor.run("Drawing", tasks), strict=True):
        if isinstance(results, Lost):
            results = [Glimpse(fault=f"Drawing it was given up: {results.reason}")] * len(own)
        found += zip(own, results, strict=True)
    return found


def _look(lane: Lane, job: ExtractionJob) -> Look:
    assert job.request
    found = job.result if isinstance(job.result, Measurement) else None
    drawers = seen.drawers(lane, job.extractor.spec.abilities.reads)
    offset = job.recording.offset(job.extractor.input)
    return Look(job.request, drawers, found is not None, found.coverage if found else None, offset)
