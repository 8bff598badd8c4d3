"""Taking running numbers, ids, clocks and codes for "missing" out of the user's own columns.

It is decided once for a whole study, and the labels decide nothing. A model then lacks those columns, so whatever
it is given later is not judged again.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from cuefuse._extraction import numbering
from cuefuse._extraction.column_notes import ColumnNotes
from cuefuse._extraction.job import ExtractionJob, JobsByLane
from cuefuse._extraction.measurement import Absent, Measurement
from cuefuse._extraction.ramps import Ramp
from cuefuse._files.array_store import ArrayStore
from cuefuse._registry.abilities import named_columns
from cuefuse._study.lanes import Lane
from cuefuse.sheets import headings, roles
from cuefuse.sheets.cells import is_date
from cuefuse.sheets.codes import may_be_code, missing_codes

_LAST_NUMBER = re.compile(r"(?<!\d)\d{1,15}(?=\D*$)")
# How `features.pool` names a standard deviation, which is no cell of the table.
_DEVIATION = re.compile(r"_std(_\d+)?")
# Rows are ordered by label if they fall into at most this many blocks for each class.
MAX_BLOCKS = 2


def without_bookkeeping(
    lanes: Sequence[Lane],
    jobs: JobsByLane,
    subjects: Sequence[str] | None,
    store: ArrayStore | None,
    y: np.ndarray | None = None,
) -> tuple[JobsByLane, ColumnNotes]:
    """Leave out the columns that measure nothing, and make codes for "missing" unmeasured.

    Only `verbatim` extractors are touched, and never a column among their `named_columns`, though its codes are.

    Args:
        lanes: The lanes of `jobs`.
        jobs: Every recording's measurements, before any baseline is taken off.
        subjects: The person of each recording, if known. Rows that only serve as a baseline may follow these.
        store: Where large series are kept.
        y: The class of each recording, shape (recordings,), if known. It changes only the notes.

    Returns:
        The measurements, and notes on what was done to their columns.
    """
    cleaned = dict(jobs)
    notes = ColumnNotes()
    for lane in lanes:
        rows = [list(row) for row in jobs[lane.name]]
        for place, extractor in enumerate(lane.extractors):
            numbers = [number for number, row in enumerate(rows) if _has_features(row[place])]
            if not numbers or not extractor.spec.abilities.verbatim:
                continue
            own = [rows[number][place] for number in numbers]
            people = [_subject(job, number, subjects) for job, number in zip(own, numbers, strict=True)]
            found, codes = _without_codes([job.result for job in own if isinstance(job.result, Measurement)], store)
            asked_for = {name.casefold() for name in named_columns(extractor.spec.build())}
            reasons = _judge(found, _empty_sample([str(job.recording) for job in own], people))
            reasons = {name: reason for name, reason in reasons.items() if name.casefold() not in asked_for}
            for number, job, measurement in zip(numbers, own, found, strict=True):
                if reasons or measurement is not job.result:
                    rows[number][place] = replace(job, result=_without(measurement, frozenset(reasons), store))
            if reasons:
                notes.left_out.setdefault(lane.name, {}).update(reasons)
            for name, counts in codes.items():
                if name not in reasons:
                    notes.codes.setdefault(lane.name, {})[name] = counts
            if y is not None and _is_ordered(y):
                labelled = [each for number, each in zip(numbers, found, strict=True) if number < len(y)]
                for name in _in_row_order(labelled):
                    if name not in reasons:
                        notes.in_row_order.setdefault(lane.name, []).append(name)
        cleaned[lane.name] = rows
    return cleaned, notes


def _is_ordered(y: np.ndarray) -> bool:
    blocks = int(np.count_nonzero(np.diff(y))) + 1
    return blocks <= MAX_BLOCKS * len(np.unique(y))


def _in_row_order(found: list[Measurement]) -> list[str]:
    """The columns with a summary that only rises or only falls from one recording to the next."""
    names, matrix = _aligned([(each.names, each.summaries[:1]) for each in found])
    sources = _all_sources(found)
    columns = []
    for name, values in zip(names, matrix.T, strict=True):
        values = values[~np.isnan(values)]
        # A rare event in the first or last row is no order.
        if len(values) >= numbering.MIN_VALUES and values[1] != values[-2] and numbering.goes_one_way(values):
            columns.append(sources[name])
    return list(dict.fromkeys(columns))


def _has_features(job: ExtractionJob) -> bool:
    return isinstance(job.result, Measurement) and bool(job.result.names or any(job.result.counts))


def _subject(job: ExtractionJob, number: int, subjects: Sequence[str] | None) -> str:
    given = subjects[number] if subjects is not None and number < len(subjects) else None
    return str(job.recording.subject or given or job.recording)


def _last_number(name: str) -> float:
    match = _LAST_NUMBER.search(name)
    return float(match[0]) if match else np.nan


def _empty_sample(ids: Sequence[str], subjects: Sequence[str]) -> numbering.Sample:
    """All the recordings, as yet without any column's values."""
    people = np.unique(subjects, return_inverse=True)[1]
    id_numbers = np.array([_last_number(name) for name in ids])
    subject_numbers = np.array([_last_number(name) for name in subjects])
    return numbering.Sample(np.full(len(ids), np.nan), people, id_numbers, subject_numbers)


def _aligned(blocks: Sequence[tuple[tuple[str, ...], np.ndarray]]) -> tuple[list[str], np.ndarray]:
    """Blocks of rows, each with its columns' names, as one matrix. A column that a block lacks is NaN there."""
    layouts = dict.fromkeys(names for names, _ in blocks)
    index = {name: place for place, name in enumerate(dict.fromkeys(name for names in layouts for name in names))}
    places = {names: np.array([index[name] for name in names], dtype=int) for names in layouts}
    matrix = np.full((sum(len(block) for _, block in blocks), len(index)), np.nan, order="F")
    row = 0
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


def _all_sources(found: list[Measurement]) -> dict[str, str]:
    """By summary, the column that it is made from, in any of the measurements."""
    sources: dict[str, str] = {}
    for names, columns in dict.fromkeys((each.names, each.columns) for each in found):
        sources.update(zip(names, _sources(names, columns), strict=True))
    return sources


def used_columns(found: Measurement) -> set[str]:
    """The columns of a table that a `verbatim` extractor made its features of."""
    texts = {word.partition("=")[0] for counts in found.counts for word in counts}
    return texts.union(_sources(found.names, found.columns))


def _without_codes(
    found: list[Measurement], store: ArrayStore | None
) -> tuple[list[Measurement], dict[str, dict[str, int]]]:
    """Blank the codes that show only beside other recordings: in a single row, or throughout a series.

    Returns:
        The measurements, and by column and code the number of recordings that had it.
    """
    names, matrix = _aligned([(each.names, each.summaries) for each in found])
    owners = np.repeat(np.arange(len(found)), [len(each.summaries) for each in found])
    sources = _all_sources(found)
    codes: dict[int, dict[str, set[float]]] = defaultdict(lambda: defaultdict(set))
    holders: dict[tuple[str, str], set[int]] = defaultdict(set)
    for place in np.flatnonzero((may_be_code(matrix) | (matrix == 0)).any(axis=0)):
        name = names[place]
        if _DEVIATION.fullmatch(name.removeprefix(sources[name])):
            continue
        for row in np.flatnonzero(missing_codes(matrix[:, place], sources[name])):
            codes[owners[row]][name].add(matrix[row, place])
            holders[sources[name], f"{matrix[row, place]:.10g}"].add(owners[row])
    counts: dict[str, dict[str, int]] = {}
    for (column, code), recordings in holders.items():
        counts.setdefault(column, {})[code] = len(recordings)
    blanked = [_blanked(each, codes[number], store) if number in codes else each for number, each in enumerate(found)]
    return blanked, counts


def _blanked(found: Measurement, codes: Mapping[str, Collection[float]], store: ArrayStore | None) -> Measurement:
    """The measurement without the columns, in each window, of which a summary is one of its `codes`."""
    sources = np.array(_sources(found.names, found.columns))
    summaries = found.summaries.copy()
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


def _judge(found: list[Measurement], sample: numbering.Sample) -> dict[str, str]:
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
            verdicts[name] = numbering.judge_values(name, sample.with_values(values), len(names))
    for name, cells in _text_columns(found).items():
        verdicts[name] = _judge_text(name, cells, sample)
    by_heading = _by_heading(found)
    return {name: reason or by_heading[name] for name, reason in verdicts.items() if reason or name in by_heading}


def _by_heading(found: list[Measurement]) -> dict[str, str]:
    """What the headings alone show, among all those of each table."""
    reasons: dict[str, str] = {}
    tables = dict.fromkeys((each.form.numbers + each.form.categories, bool(each.columns)) for each in found)
    for names, series in tables:
        reasons |= roles.bookkeeping(names, series)
    return reasons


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


def _judge_text(name: str, cells: dict[int, dict[str, float]], sample: numbering.Sample) -> str | None:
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
    owners = {(value, sample.subjects[number]) for number, shares in cells.items() for value in shares}
    if len(owners) == len(users) >= 2 * numbering.MIN_VALUES:
        return numbering.ID
    if not numbered:
        return None
    values = np.full(len(sample.values), np.nan)
    values[list(cells)] = [_last_number(value) for shares in cells.values() for value in shares]
    return numbering.judge_values(name, sample.with_values(values), 1)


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
