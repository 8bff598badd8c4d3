"""How each table was understood: its rows, its clock, its features, and what was left out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from cuefuse._check.survey import FileProbe
from cuefuse._extraction.bookkeeping import used_columns
from cuefuse._extraction.content import source_identity
from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.measurement import Measurement
from cuefuse.sheets.roles import bookkeeping

_DATE_IN_HEADING = re.compile(r"\(\d{4}[-/].*\)")


@dataclass
class TableReading:
    """The tables that were understood alike.

    Attributes:
        lanes: The lanes that read them so.
        files: How many of the files that were read.
        example: The name of one.
        series: Whether rows are time steps.
        id: The column that tells recordings apart, in a table that serves many.
        time: The time column.
        unit: What it counts, or else the rate of the rows. None where there are no times.
        from_first_row: Whether times count from each recording's first row.
        question: What the user must say before the rows have times.
        features: The columns that are used, or None where the extractor does not use columns as they are.
        left_out: By each other column, why.
    """

    lanes: list[str] = field(default_factory=list)
    files: int = 0
    example: str = ""
    series: bool = False
    id: str | None = None
    time: str | None = None
    unit: str | None = None
    from_first_row: bool = False
    question: str | None = None
    features: list[str] | None = None
    left_out: dict[str, str] = field(default_factory=dict)


def table_readings(
    jobs: Mapping[str, Sequence[Sequence[ExtractionJob]]],
    probes: Sequence[FileProbe],
    left_out: Mapping[str, Mapping[str, str]],
) -> list[TableReading]:
    """Describe the tables that were read, each way of understanding them once.

    Args:
        jobs: By lane, each recording's jobs.
        probes: The sources of those jobs.
        left_out: By lane and column, what the study found it to be in place of a measurement.
    """
    probe_of = {id(job): probe for probe in probes if probe.table for job in probe.jobs}
    readings: dict[str, TableReading] = {}
    files: dict[str, set[object]] = {}
    for lane, rows in jobs.items():
        measured: dict[int, list[ExtractionJob]] = {}
        for row in rows:
            for place in {id(probe_of[id(job)]) for job in row if id(job) in probe_of}:
                if not any(isinstance(job.result, Measurement) for job in measured.get(place, ())):
                    measured[place] = [job for job in row if id(probe_of.get(id(job))) == place]
        for own in measured.values():
            reading = _reading(probe_of[id(own[0])], own, left_out.get(lane, {}))
            key = repr(replace(reading, question=None))
            files.setdefault(key, set()).add(source_identity(own[0].source))
            kept = readings.setdefault(key, replace(reading, example=own[0].source_name))
            kept.files, kept.lanes = len(files[key]), list(dict.fromkeys([*kept.lanes, lane]))
    return list(readings.values())


def _reading(probe: FileProbe, jobs: list[ExtractionJob], judged: Mapping[str, str]) -> TableReading:
    """How one table serves the extractors of one lane."""
    assert probe.table
    notes, names, series = probe.table
    time = notes.time and _DATE_IN_HEADING.sub("", notes.time)
    reading = TableReading([], 0, "", series, notes.id, time, notes.unit, notes.from_first_row, notes.question)
    reading.left_out = {_DATE_IN_HEADING.sub("", name): reason for name, reason in notes.left_out.items()}
    found = [job.result for job in jobs if isinstance(job.result, Measurement)]
    used = {name for each in found for name in used_columns(each)}
    if used and used <= set(names):
        used -= judged.keys()
        reading.features = [name for name in names if name in used]
        reasons = bookkeeping(names, series=True) | dict(judged)
        reading.left_out |= {name: reasons.get(name, "not chosen, or empty") for name in names if name not in used}
    return reading
