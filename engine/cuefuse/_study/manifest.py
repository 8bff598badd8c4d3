"""The sheet that lists a study's recordings."""

import functools
import math
import os
import re
import textwrap
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from cuefuse._storage.outputs import unguarded
from cuefuse._study.config import AUTO
from cuefuse._study.lanes import Mark
from cuefuse._study.mapping import STANDARD, Mapper, expected
from cuefuse._study.persons import PERSON, Person, is_person
from cuefuse._study.recording import WHOLE, ManifestColumns, Recording
from cuefuse._study.rows import NAME, Rows
from cuefuse._study.span_headings import SpanColumn, span_columns
from cuefuse._study.spelling import label_key, people
from cuefuse.errors import InputError, UnreadableFile, choices, itemised, listing
from cuefuse.sheets import WORKBOOKS, read_sheet, seconds
from cuefuse.sheets.cells import number
from cuefuse.sheets.memory import cell_text, is_missing, is_scalar
from cuefuse.sheets.totals import total_rows

# A cell of more words than this is likelier a transcript than a path.
MAX_WORDS_IN_PATH = 6
SHEETS = (".csv", ".tsv", *WORKBOOKS)

Locate = Callable[[str], Path | None]


@dataclass(frozen=True)
class Manifest:
    """A sheet's rows, each checked and made a recording.

    Attributes:
        path: The file, or None for a manifest in memory.
        folder: What its paths are relative to.
        cells: The text, indexed by row number. A signal or bare value shows as its type.
        values: The columns that are more than their text: as given in memory, or as `[columns]` made them.
        baseline_rows: The rows that only serve as a baseline. They are in neither `cells` nor `recordings`.
        ignored: The label of each row that `labels.ignore` left out.
        unmade: Why the columns that the config defines and this sheet cannot give are missing.
    """

    path: Path | None
    folder: Path
    cells: pd.DataFrame
    values: dict[str, list[Any]] = field(default_factory=dict)
    recordings: list[Recording] = field(default_factory=list)
    baseline_rows: list[Recording] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    unmade: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(
        cls, source: Path | Rows, columns: ManifestColumns, *, partial: bool = False, errors: list[str] | None = None
    ) -> Self:
        """Read a manifest and check every row, naming all that are wrong.

        Args:
            source: The file, or rows held in memory.
            columns: The columns that the study needs, and how its config defines them.
            partial: Whether the columns of some inputs may be lacking.
            errors: If given, wrong rows are named here, and kept without the inputs that cannot serve.
        """
        sheet = cls._of_rows(source) if isinstance(source, Rows) else cls._of_file(source, columns)
        if sheet.cells.empty:
            raise InputError(f"{sheet.name} lists no recordings.")
        sheet = sheet._without_totals()
        locate = functools.cache(functools.partial(_locate, sheet.folder, functools.cache(Path.resolve)))
        sheet, lenient = sheet._without_ignored(columns, locate)
        sheet, problems = sheet._mapped(columns, locate, lenient, partial)
        if columns.layout.predicting and sheet.path and not (sheet.has("id") or "id" in sheet.unmade):
            reason = f"{sheet.name} has no column 'id'. {choices('id', sheet.cells)}"
            raise InputError(f"{reason} {_as_input(sheet.path, columns)}")
        some = partial and any(map(sheet.has, columns.inputs))
        recordings, problems = sheet._recordings(columns, some, locate, lenient, problems)
        if problems:
            base = "it" if sheet.path else sheet.folder
            text = itemised(f"{sheet.name} needs correcting (paths are relative to {base}):", problems)
            if errors is None:
                raise InputError(text)
            errors.append(text)
        sheet = replace(sheet, recordings=recordings)
        return sheet._with_baselines(columns.baselines, partial) if columns.baselines else sheet

    @classmethod
    def _of_file(cls, path: Path, columns: ManifestColumns) -> Self:
        if not path.is_file():
            raise InputError(f"There is no manifest {path}.")
        try:
            cells = _worksheet(path, columns)
        except UnreadableFile:
            if not columns.layout.predicting or path.suffix.lower() in SHEETS:
                raise
            raise InputError(f"{path} is not a manifest. {_as_input(path, columns)}") from None
        return cls(path, path.absolute().parent, cells.map(unguarded).astype(object).rename(columns=unguarded))

    @classmethod
    def _of_rows(cls, rows: Rows) -> Self:
        values = rows.columns()
        texts = {
            name: [cell_text(value) if is_scalar(value) else f"<{type(value).__name__}>" for value in column]
            for name, column in values.items()
        }
        return cls(None, rows.folder, pd.DataFrame(texts, dtype=object), values)

    @property
    def name(self) -> str:
        """What messages call the manifest."""
        return str(self.path or NAME)

    def _without_totals(self) -> Self:
        """A row in which the spreadsheet sums up the others is no recording."""
        totals = total_rows(pd.DataFrame({name: _typed(cells) for name, cells in self.cells.items()}))
        return self._only(~totals) if totals.any() else self

    def _only(self, kept: np.ndarray) -> Self:
        """With only the rows of a mask."""
        values = {name: list(compress(column, kept)) for name, column in self.values.items()}
        return replace(self, cells=self.cells[kept], values=values)

    def _without_ignored(self, columns: ManifestColumns, locate: Locate) -> tuple[Self, set[int]]:
        """Leave out the rows of `labels.ignore`, and give their row numbers.

        Prediction keeps those that have an id, and uses the numbers to let them lack their files.
        """
        layout = columns.layout
        if not layout.ignored:
            return self, set()
        marks = [dict(mark) for mark in columns.baselines if isinstance(mark, tuple)]
        known = self._mapped(columns, locate, only=["id", "label", *(name for mark in marks for name in mark)])[0]
        if not known.has("label"):
            return self, set()
        labels = known.column("label")
        ignored = np.array(list(map(functools.cache(layout.ignores), labels)))
        for mark in marks:  # A baseline's rows need no label.
            if all(map(known.has, mark)):
                ignored &= ~matching([known], mark, None)
        dropped = ignored
        if layout.predicting:
            dropped = ignored & (np.array(known.column("id"), dtype=object) == "")
        if dropped.all():
            raise InputError(f"labels.ignore leaves none of the rows of {self.name}.")
        kept = replace(self._only(~dropped), ignored=list(compress(labels, dropped)))
        return kept, set(self.cells.index[ignored])

    def _mapped(
        self,
        columns: ManifestColumns,
        locate: Locate,
        lenient: Collection[int] = (),
        partial: bool = False,
        only: Collection[str] = (),
    ) -> tuple[Self, list[str]]:
        """With the columns that the config defines, or `only` some, in place of any of the same names."""
        if not (columns.layout.columns or columns.layout.unused):
            return self, []
        mapper = Mapper(self, columns, lambda cell: locate(cell) is not None)
        if columns.layout.predicting and not only:
            marks = (name for mark in columns.baselines if isinstance(mark, tuple) for name, _ in mark)
            subject = ["subject"] if columns.baselines else []
            only = ["id", *columns.files, *columns.times, *columns.speakers, *columns.persons, *marks, *subject]
        names = [name for name in mapper.names if not only or name.casefold() in map(str.casefold, only)]
        unmade = {name: why for name in names if (why := mapper.lacking(name))}
        spared = {"label", *columns.files} if partial else {"label"}
        reasons = dict.fromkeys(why for name, why in unmade.items() if name not in spared)
        if reasons and not only:
            raise InputError(itemised(f"{self.name} does not fit the config:", reasons))
        made = {name: mapper.column(name, lenient, partial) for name in names if name not in unmade}
        replaced = set(map(str.casefold, names)).union(() if mapper.plain else columns.layout.unused)
        kept = [heading for heading in self.cells if heading.casefold() not in replaced]
        cells = pd.concat([pd.DataFrame(made, self.cells.index, dtype=object), self.cells[kept]], axis=1)
        values = {name: self.values[name] for name in kept if name in self.values} | mapper.held
        return replace(self, cells=cells, values=values, unmade=unmade), mapper.problems

    def _recordings(
        self, columns: ManifestColumns, partial: bool, locate: Locate, lenient: Collection[int], problems: list[str]
    ) -> tuple[list[Recording], list[str]]:
        ids = self.column("id") if problems else self.filled("id")
        optional = set(columns.files) if partial else {AUTO} & set(columns.segments)
        given = {name: self.inputs(name) for name in columns.files if self.has(name) or name not in optional}
        speakers = {name: self.column(name) for name in (*columns.speakers, "subject") if self.has(name)}
        times = {name: self._seconds(name) for name in columns.times if self.has(name)}
        ends, questions = self._span_columns(columns)
        times |= {name: self._seconds(column.heading) / (column.ticks or 1) for name, column in ends.items()}
        persons, wrong_persons = self._persons(columns, ids)
        problems = problems + self._repeats(ids) + self._stray_times(columns) + questions + wrong_persons
        recordings, missing = [], defaultdict(list)
        for index, row in enumerate(self.cells.index):
            inputs = {name: cells[index] for name, cells in given.items() if not is_missing(cells[index])}
            for name, cell in inputs.items():
                if isinstance(cell, str):
                    inputs[name] = WHOLE if name in columns.segments and cell.lower() == WHOLE else locate(cell)
                    if inputs[name] is None and row not in lenient:
                        missing[name].append(
                            (f"row {row} ({ids[index]}), {name}: there is no file {_shown(cell)}", cell)
                        )
            inputs = {name: cell for name, cell in inputs.items() if cell is not None}
            if AUTO in given and AUTO in columns.segments:
                inputs.setdefault(AUTO, ())  # An empty cell lists no segments, as in a column of any other name.
            names = {name: cells[index] for name, cells in speakers.items() if cells[index]}
            spans = {name: values[index] for name, values in times.items() if not math.isnan(values[index])}
            try:
                own = {"inputs": inputs, "times": spans, "speakers": names, "persons": persons[index]}
                recordings.append(Recording.checked(id=ids[index], **own))
            except InputError as error:
                problems.append(f"row {row} ({ids[index]}): {error}")
                recordings.append(Recording(id=ids[index]))
        for name, faults in missing.items():
            problems += _missing_files(name, faults, columns)
        return recordings, problems

    def _persons(self, columns: ManifestColumns, ids: list[str]) -> tuple[list[dict[str, Person]], list[str]]:
        """For each row, whom it names in the columns `<input>.person`; and what is wrong with those."""
        persons: list[dict[str, Person]] = [{} for _ in ids]
        problems = []
        for name in filter(self.has, columns.persons):
            for own, row, row_id, value in zip(persons, self.cells.index, ids, self.inputs(name), strict=True):
                if is_missing(value):
                    continue
                try:
                    own[name] = columns.person(name, value)
                except InputError as error:
                    problems.append(f"row {row} ({row_id}): {error}")
                    if not columns.is_followed(name):
                        break
        return persons, problems + self._stray_persons(columns)

    def _stray_persons(self, columns: ManifestColumns) -> list[str]:
        """Columns that were surely meant to say whom to follow, and would be passed over."""
        problems = []
        for heading in self.cells:
            match = re.fullmatch(rf"(.+)([._ -]){PERSON}", heading, re.IGNORECASE)
            cells = set(filter(None, self.cells[heading])) if match else None
            if not (match and cells and all(map(is_person, cells))) or heading in columns.layout.design:
                continue
            meant = next((name for name in columns.persons if name.casefold() == f"{match[1]}.{PERSON}".casefold()), "")
            if match[2] == "." and not (meant or self.has(match[1])) and any(map(columns.is_followed, columns.persons)):
                problems.append(
                    f"the column {heading} names the person of no input. {choices(heading, columns.persons)}"
                )
            elif meant and not self.has(meant) and columns.is_followed(meant):
                problems.append(_misspelt(heading, meant))
        return problems

    def _with_baselines(self, baselines: Sequence[Mark], partial: bool) -> Self:
        """Tell each row's person, and set aside the marked rows. A `partial` manifest may lack both."""
        if not (partial or self.has("subject")):
            raise InputError(f"{self.name} needs the column 'subject', since a baseline is a person's own.")
        subjects = people(self.filled("subject"), "subject") if self.has("subject") else self.column("id")
        marked = {
            mark: matching([self], dict(mark), None if partial else "baseline")
            for mark in baselines
            if isinstance(mark, tuple) and (not partial or all(map(self.has, dict(mark))))
        }
        rows = []
        for index, (row, subject) in enumerate(zip(self.recordings, subjects, strict=True)):
            marks = frozenset(mark for mark in marked if marked[mark][index])
            rows.append(row.model_copy(update={"subject": str(subject), "marks": marks}))
        kept = [not row.marks for row in rows]
        if not any(kept):
            raise InputError(f"Every row of {self.name} is marked as baseline, which leaves none to classify.")
        own = list(compress(rows, kept))
        baseline_rows = [row for row in rows if row.marks]
        return replace(self, cells=self.cells[kept], values={}, recordings=own, baseline_rows=baseline_rows)

    def inputs(self, name: str) -> list[Any]:
        """An input's column: paths as text, and signals and bare values as they were given."""
        texts = self.column(name)
        pairs = zip(texts, self.values.get(self._heading(name) or name, texts), strict=True)
        return [text if isinstance(value, str | os.PathLike) else value for text, value in pairs]

    def sources(self) -> set[Path]:
        """The manifest and the files that it names."""
        cells = (cell for row in self.recordings + self.baseline_rows for cell in row.inputs.values())
        return {cell for cell in (self.path, *cells) if isinstance(cell, Path)}

    def _heading(self, name: str) -> str | None:
        if name in self.cells:
            return name
        alike = [heading for heading in self.cells if heading.casefold() == name.casefold()]
        if len(alike) > 1:
            raise InputError(f"{self.name} has several columns for '{name}': {listing(alike)}. Rename one.")
        return alike[0] if alike else None

    def has(self, name: str) -> bool:
        """Whether there is a column of this name, in any case."""
        return self._heading(name) is not None

    def column(self, name: str) -> list[str]:
        """A column's cells, whatever the case of its heading."""
        if name in self.unmade:
            raise InputError(f"{self.name} does not fit the config: {self.unmade[name]}")
        if not self.has(name):
            remedy = "Give a template a name under [columns]." if "{" in name else choices(name, self.cells)
            raise InputError(f"{self.name} has no column '{name}'. {remedy}")
        return self.cells[self._heading(name)].tolist()

    def filled(self, name: str, remedy: str = "Fill it in.") -> list[str]:
        """Give a column's cells, refusing any empty one. `remedy` ends that message."""
        cells = self.column(name)
        empty = [row for row, cell in zip(self.cells.index, cells, strict=True) if not cell]
        if empty:
            raise InputError(f"{self.name}: '{name}' is empty in rows {listing(empty, 50)}. {remedy}")
        return cells

    def _repeats(self, ids: list[str]) -> list[str]:
        rows: dict[str, list[int]] = {name: [] for name, count in Counter(ids).items() if count > 1}
        for row, name in zip(self.cells.index, ids, strict=True):
            rows.get(name, []).append(row)
        return [f"rows {listing(found)} repeat the id {name}" for name, found in rows.items()]

    def _seconds(self, name: str) -> np.ndarray:
        return seconds(pd.Series(self.column(name), self.cells.index), f"{self.name}, column {name}")

    def _span_columns(self, columns: ManifestColumns) -> tuple[dict[str, SpanColumn], list[str]]:
        """The columns that stand for `start` and `stop`, or what must be asked about those that may."""
        layout = columns.layout
        rules = {name.casefold(): rule for name, rule in layout.columns.items()}
        has = [name for name in ("start", "stop") if self.has(name) and any(self.column(name))]
        switched_off = not has and {"start", "stop"} & layout.unused
        held = [rules.get(name.casefold()) for name in columns.inputs]
        if switched_off or all(rule and (rule.features or rule.text) for rule in held):
            return {}, []
        busy = [*columns.files, *columns.times, *columns.persons, *layout.unused, *layout.design]
        busy += _misspelt_offsets(columns)
        busy += [heading for rule in rules.values() for heading in rule.features or ()]
        busy += [heading for name in columns.times if name in rules for heading in rules[name].reads]
        taken = set(map(str.casefold, busy))
        free = [name for name in self.cells if name.casefold() not in taken and not name.casefold().endswith(".offset")]
        return span_columns({name: self.cells[name].tolist() for name in free}, has, columns.inputs)

    def _stray_times(self, columns: ManifestColumns) -> list[str]:
        """Columns that were surely meant as times, and would be passed over."""
        offsets = [heading for heading in self.cells if heading.casefold().endswith(".offset")]
        problems = [
            f"the column {name} is the offset of no column" for name in offsets if not self.has(name.rpartition(".")[0])
        ]
        for name, meant in _misspelt_offsets(columns).items():
            if self.has(name) and not self.has(meant):
                problems.append(_misspelt(name, meant))
        return problems


def matching(manifests: Sequence[Manifest], wanted: Mapping[str, Sequence[str]], setting: str | None) -> np.ndarray:
    """Find the rows that have one of the wanted values in each column, spelt as freely as a label.

    Args:
        manifests: The rows.
        wanted: The values, by column.
        setting: If given, every value must occur, and the error names this setting.

    Returns:
        A mask of shape (rows of all the manifests,).
    """
    rows = np.ones(sum(len(manifest.cells) for manifest in manifests), dtype=bool)
    for column, values in wanted.items():
        cells = [cell for manifest in manifests for cell in manifest.column(column)]
        keys = list(map(functools.cache(label_key), cells))
        for value in values if setting else ():
            if label_key(value) not in keys:
                raise InputError(f"{setting}: no row has {column} = '{value}'. {choices(value, set(cells))}")
        rows &= np.isin(keys, list(map(label_key, values)))
    return rows


def _misspelt_offsets(columns: ManifestColumns) -> dict[str, str]:
    """Headings such as `audio_offset`, each with the one that was meant."""
    return {f"{name}{mark}offset": f"{name}.offset" for name in columns.files for mark in "_ -"}


def _misspelt(heading: str, meant: str) -> str:
    return f"rename the column {heading} to {meant}, or to something else if it is not that"


def _typed(cells: pd.Series) -> pd.Series:
    """A column as numbers if all its filled cells are, and otherwise as it is."""
    numbers = {"": math.nan}
    for cell in dict.fromkeys(cells.tolist()):
        if cell:
            if (value := number(cell)) is None:
                return cells
            numbers[cell] = value
    return cells.map(numbers).astype(np.float64)


def _worksheet(path: Path, columns: ManifestColumns) -> pd.DataFrame:
    layout = columns.layout
    expect = (*STANDARD, *columns.files, *expected(layout.columns))
    if layout.sheet and not layout.own:
        with suppress(InputError):  # Another workbook may call its worksheets anything.
            return read_sheet(path, layout.sheet, expect)
    return read_sheet(path, layout.sheet if layout.own else None, expect)


def _is_prose(cell: str) -> bool:
    """Whether a cell has many words, or several and no ending or folder as a path does."""
    words = cell.split()
    return len(words) > MAX_WORDS_IN_PATH or (len(words) > 1 and not re.search(r"\.\w+$|[/\\]", cell))


def _shown(cell: str) -> str:
    """As much of a cell as a message needs, on one line."""
    return textwrap.shorten(cell, 60, placeholder=" ...") if "\n" in cell else cell[:200]


def _missing_files(name: str, faults: list[tuple[str, str]], columns: ManifestColumns) -> list[str]:
    """A line for each of a column's `(line, cell)`, or only one where the cells look like transcripts."""
    if 2 * sum(_is_prose(cell) for _, cell in faults) < len(faults):
        return [line for line, _ in faults]
    rule = columns.layout.columns.get(name)
    remedy = f'{name} = {{text = "{(rule and rule.heading) or name}"}}'
    more = f", nor in {len(faults) - 1} more rows" if len(faults) > 1 else ""
    return [f"{faults[0][0]}{more} (if the cells are the text itself, write {remedy} under [columns])"]


def _as_input(path: Path, columns: ManifestColumns) -> str:
    examples = " or ".join(f"{name}={path.name}" for name in columns.inputs)
    return f"To predict one recording, name its input, as in {examples}"


def _locate(folder: Path, resolve: Callable[[Path], Path], cell: str) -> Path | None:
    # Windows writes backslashes, and macOS and its editors disagree on how accents are encoded.
    slashed = cell.replace("\\", "/")
    for text in (slashed, unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed), cell):
        if os.path.exists(path := folder / text):  # noqa: PTH110  (Path.exists raises on a long text)
            # A link keeps its own name, as what it points to may have no suffix (git-annex, DVC).
            return resolve(path.parent) / path.name
    return None
