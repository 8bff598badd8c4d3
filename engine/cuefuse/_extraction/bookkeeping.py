"""Taking running numbers, ids, clocks and codes for "missing" out of the user's own columns.

It is decided once for a whole study, and without its labels. A model then lacks those columns, so whatever it is
given later is not judged again.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Self

import numpy as np

from cuefuse._extraction import numbering
from cuefuse._extraction.job import ExtractionJob, JobsByLane
from cuefuse._extraction.measurement import Absent, Measurement
from cuefuse._extraction.ramps import Ramp
from cuefuse._files.array_store import ArrayStore
from cuefuse._registry.abilities import named_columns
from cuefuse._study import headings
from cuefuse._study.lanes import Lane
from cuefuse.sheets.cells import is_date
from cuefuse.sheets.codes import may_be_code, missing_codes

_LAST_NUMBER = re.compile(r"(?<!\d)\d{1,15}(?=\D*$)")


def without_bookkeeping(
    lanes: Sequence[Lane], jobs: JobsByLane, subjects: Sequence[str] | None, store: ArrayStore | None
) -> tuple[JobsByLane, dict[str, dict[str, str]]]:
    """Leave out the columns that measure nothing, and make codes for "missing" unmeasured.

    Only `verbatim` extractors are touched, and never a column among their `named_columns`, though its codes are.

    Args:
        lanes: The lanes of `jobs`.
        jobs: Every recording's measurements, before any baseline is taken off.
        subjects: The person of each recording, if known. Rows that only serve as a baseline may follow these.
        store: Where large series are kept.

    Returns:
        The measurements, and by lane and column what each one that was left out is, such as "a running number".
    """
    cleaned, left_out = dict(jobs), {}
    for lane in lanes:
        rows = [list(row) for row in jobs[lane.name]]
        reasons: dict[str, str] = {}
        for place, extractor in enumerate(lane.extractors):
            numbers = [number for number, row in enumerate(rows) if _has_features(row[place])]
            if not numbers or not extractor.spec.abilities.verbatim:
                continue
            own = [rows[number][place] for number in numbers]
            people = [_subject(job, number, subjects) for job, number in zip(own, numbers, strict=True)]
            found = _without_codes([job.result for job in own if isinstance(job.result, Measurement)], store)
            asked_for = {name.casefold() for name in named_columns(extractor.spec.build())}
            verdicts = _judge(found, _Roll.of([str(job.recording) for job in own], people))
            verdicts = {name: reason for name, reason in verdicts.items() if name.casefold() not in asked_for}
            reasons |= verdicts
            for number, job, measurement in zip(numbers, own, found, strict=True):
                if verdicts or measurement is not job.result:
                    rows[number][place] = replace(job, result=_without(measurement, frozenset(verdicts), store))
        cleaned[lane.name] = rows
        if reasons:
            left_out[lane.name] = reasons
    return cleaned, left_out


def described(left_out: Mapping[str, Mapping[str, str]]) -> list[str]:
    """A sentence for each lane that had columns left out."""
    return [
        f"The lane {lane} leaves out {', '.join(f'{name} ({reason})' for name, reason in reasons.items())}. "
        "To keep a true measurement, give its exact name in the option include."
        for lane, reasons in left_out.items()
    ]


def _has_features(job: ExtractionJob) -> bool:
    return isinstance(job.result, Measurement) and bool(job.result.names or any(job.result.counts))


def _subject(job: ExtractionJob, number: int, subjects: Sequence[str] | None) -> str:
    given = subjects[number] if subjects is not None and number < len(subjects) else None
    return str(job.recording.subject or given or job.recording)


def _last_number(name: str) -> float:
    match = _LAST_NUMBER.search(name)
    return float(match[0]) if match else np.nan


class _Roll(numbering.Sample):
    """Whose the recordings are, ready to take any column's values."""

    @classmethod
    def of(cls, ids: Sequence[str], subjects: Sequence[str]) -> Self:
        people = np.unique(subjects, return_inverse=True)[1]
        id_numbers, subject_numbers = (np.array([_last_number(name) for name in names]) for names in (ids, subjects))
        return cls(np.empty(len(ids)), people, id_numbers, subject_numbers)

    def having(self, values: np.ndarray) -> numbering.Sample:
        seen = np.isfinite(values)
        return numbering.Sample(values[seen], self.subjects[seen], self.id_numbers[seen], self.subject_numbers[seen])


def _aligned(blocks: Sequence[tuple[tuple[str, ...], np.ndarray]]) -> tuple[list[str], np.ndarray]:
    """Blocks of rows, each with its columns' names, as one matrix. A column that a block lacks is NaN there."""
    layouts = dict.fromkeys(names for names, _ in blocks)
    index = {name: place for place, name in enumerate(dict.fromkeys(name for names in layouts for name in names))}
    places = {names: np.array([index[name] for name in names], dtype=int) for names in layouts}
    matrix, row = np.full((sum(len(block) for _, block in blocks), len(index)), np.nan, order="F"), 0
    for names, block in blocks:
        matrix[row : row + len(block), places[names]] = block
        row += len(block)
    return list(index), matrix


@lru_cache(maxsize=64)
def _sources(names: tuple[str, ...], columns: tuple[str, ...]) -> tuple[str, ...]:
    """The column that each summary is made from: `pulse` for `pulse_mean`, or itself where there is no series."""
    known = set(columns)

    def source(name: str) -> str:
        stem = name
        while stem := stem.rpartition("_")[0]:
            if stem in known:
                return stem
        return name

    return tuple(map(source, names))


def _without_codes(found: list[Measurement], store: ArrayStore | None) -> list[Measurement]:
    """A single row, or a series that holds a code throughout, shows it only beside the other recordings."""
    names, matrix = _aligned([(each.names, each.summaries) for each in found])
    owners = np.repeat(np.arange(len(found)), [len(each.summaries) for each in found])
    codes: dict[int, dict[str, set[float]]] = defaultdict(lambda: defaultdict(set))
    for place in np.flatnonzero(may_be_code(matrix).any(axis=0)):
        for row in np.flatnonzero(missing_codes(matrix[:, place])):
            codes[owners[row]][names[place]].add(matrix[row, place])
    return [_blanked(each, codes[number], store) if number in codes else each for number, each in enumerate(found)]


def _blanked(found: Measurement, codes: Mapping[str, Collection[float]], store: ArrayStore | None) -> Measurement:
    """The measurement without the columns, in each window, of which a summary is one of its `codes`."""
    sources, summaries = np.array(_sources(found.names, found.columns)), found.summaries.copy()
    frames = None if found.frames is None else np.array(found.frames)
    levels = np.array(found.ramps.get("levels", []))
    for name, values in codes.items():
        place = found.names.index(name)
        windows = np.isin(found.summaries[:, place], list(values))
        summaries[np.ix_(windows, sources == sources[place])] = np.nan
        if sources[place] in found.columns:
            column = found.columns.index(sources[place])
            if windows.all() and len(levels):
                levels[column] = np.nan
            if frames is not None:
                frames[np.repeat(windows, found.steps), column] = np.nan
    ramps = found.ramps | {"levels": levels} if found.ramps else {}
    return replace(found, summaries=summaries, frames=frames, ramps=ramps).on(store)


def _judge(found: list[Measurement], roll: _Roll) -> dict[str, str]:
    """What each column is that is no measurement."""
    blocks = [
        (each.columns, each.ramps["levels"][None]) if each.ramps else (each.names, each.summaries[:1]) for each in found
    ]
    names, levels = _aligned(blocks)
    ramps = defaultdict(list)
    for each in found:
        for name, facts in each.ramps.get("ramps", {}).items():
            ramps[name].append(Ramp(*facts))
    verdicts = {}
    for name, values in zip(names, levels.T, strict=True):
        varying = int(np.isinf(values).sum())
        verdicts[name] = numbering.judge_ramps(name, ramps[name], varying)
        if not verdicts[name] and varying <= (1 - numbering.MIN_AGREEING) * np.isfinite(values).sum():
            verdicts[name] = numbering.judge_values(name, roll.having(values), len(names))
    for name, cells in _text_columns(found).items():
        verdicts[name] = _judge_text(name, cells, roll)
    return {name: reason for name, reason in verdicts.items() if reason}


def _text_columns(found: list[Measurement]) -> dict[str, dict[int, dict[str, float]]]:
    """By column and recording, the share of each value. They come as counts named `<column>=<value>`."""
    columns: dict[str, dict[int, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    for number, each in enumerate(found):
        for counts in each.counts:
            for word, share in counts.items():
                name, mark, value = word.partition("=")
                if mark:
                    columns[name][number][value] = share
    return columns


def _judge_text(name: str, cells: dict[int, dict[str, float]], roll: _Roll) -> str | None:
    users = Counter(value for shares in cells.values() for value in shares)
    if len(users) < 2:
        return None
    if headings.names_a_date(name) or sum(map(is_date, users)) >= numbering.MIN_AGREEING * len(users):
        return numbering.DATE
    if headings.names_an_id(name):
        return numbering.ID
    numbered = all(map(_LAST_NUMBER.search, users)) and len({re.sub(r"\d+", "", value) for value in users}) == 1
    if any(len(shares) > 1 for shares in cells.values()):
        # In a series, the names of its rows: each occurs once.
        once = all(len(set(shares.values())) == 1 for shares in cells.values())
        return numbering.RUNNING_NUMBER if numbered and once and len(users) >= numbering.MIN_VALUES else None
    owners = {(value, roll.subjects[number]) for number, shares in cells.items() for value in shares}
    if len(owners) == len(users) >= 2 * numbering.MIN_VALUES:
        return numbering.ID
    if not numbered:
        return None
    values = np.full(len(roll.values), np.nan)
    values[list(cells)] = [_last_number(value) for shares in cells.values() for value in shares]
    return numbering.judge_values(name, roll.having(values), 1)


@lru_cache(maxsize=64)
def _kept(names: tuple[str, ...], columns: tuple[str, ...], dropped: frozenset[str]) -> tuple[list[int], list[int]]:
    """The places of the summaries, and of the series' columns, that remain."""
    summaries = [place for place, source in enumerate(_sources(names, columns)) if source not in dropped]
    return summaries, [place for place, name in enumerate(columns) if name not in dropped]


def _without(found: Measurement, dropped: frozenset[str], store: ArrayStore | None) -> Measurement | Absent:
    summaries, columns = _kept(found.names, found.columns, dropped)
    counts = [{word: n for word, n in each.items() if word.partition("=")[0] not in dropped} for each in found.counts]
    if summaries and not any(counts) and np.isnan(found.summaries[:, summaries]).all():
        return Absent("the table's cells are empty, or hold codes for missing values")
    names = tuple(found.names[place] for place in summaries)
    found = replace(found, names=names, summaries=found.summaries[:, summaries], counts=counts)
    if len(columns) == len(found.columns):
        return found
    if not columns:
        return replace(found, columns=(), steps=[], ramps={}, frames=None, times=None)
    frames = None if found.frames is None else np.asarray(found.frames)[:, columns]
    return replace(found, columns=tuple(found.columns[place] for place in columns), ramps={}, frames=frames).on(store)
