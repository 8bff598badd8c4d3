"""The sheet that lists a study's recordings."""

import functools
import math
import os
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from cuefuse.errors import InputError, choices, itemised, listing
from cuefuse.sheets import read_sheet, seconds
from cuefuse.study.recording import WHOLE, Columns, Recording


@dataclass(frozen=True)
class Manifest:
    """`cells` is the sheet's text, indexed by row number, and `recordings` has an entry for each of its rows."""

    path: Path
    cells: pd.DataFrame
    recordings: list[Recording]

    @classmethod
    def read(cls, path: Path, columns: Columns, *, partial: bool = False) -> Self:
        """Read and check every row, naming all that are wrong. A `partial` one may lack some inputs' columns."""
        if not path.is_file():
            raise InputError(f"There is no manifest {path}.")
        manifest = cls(path, read_sheet(path, expect=("id", "subject", "label", *columns.files)), [])
        if manifest.cells.empty:
            raise InputError(f"{path} lists no recordings.")
        ids = manifest.filled("id")
        partial = partial and any(map(manifest.has, columns.inputs))
        files = {name: manifest.column(name) for name in columns.files if manifest.has(name) or not partial}
        times = {
            name: seconds(pd.Series(manifest.column(name), manifest.cells.index), f"{path}, column {name}")
            for name in columns.times
            if manifest.has(name)
        }
        problems = manifest._repeats(ids) + manifest._stray_times(columns)
        for name in times:
            # Among measurements a spreadsheet's error is a gap. Here a gap would widen the span unseen.
            failed = zip(manifest.cells.index, manifest.column(name), strict=True)
            problems += [f"row {row}, {name}: {cell} is not a time" for row, cell in failed if cell.startswith("#")]
        locate = functools.cache(functools.partial(_locate, path.absolute().parent, functools.cache(Path.resolve)))
        for index, row in enumerate(manifest.cells.index):
            inputs: dict[str, Path | str | None] = {}
            for name, cells in files.items():
                if cell := cells[index]:
                    inputs[name] = WHOLE if name in columns.segments and cell.lower() == WHOLE else locate(cell)
                    if inputs[name] is None:
                        problems.append(f"row {row} ({ids[index]}), {name}: there is no file {cell}")
            given = {name: values[index] for name, values in times.items() if not math.isnan(values[index])}
            try:
                manifest.recordings.append(Recording.checked(id=ids[index], inputs=inputs, times=given))
            except InputError as error:
                problems.append(f"row {row} ({ids[index]}): {error}")
        if problems:
            raise InputError(itemised(f"{path} needs correcting (paths are relative to it):", problems))
        return manifest

    def sources(self) -> set[Path]:
        """The manifest and the files that it names."""
        return {self.path, *(cell for row in self.recordings for cell in row.inputs.values() if isinstance(cell, Path))}

    def _heading(self, name: str) -> str | None:
        if name in self.cells:
            return name
        alike = [heading for heading in self.cells if heading.casefold() == name.casefold()]
        if len(alike) > 1:
            raise InputError(f"{self.path} has several columns for '{name}': {listing(alike)}. Rename one.")
        return alike[0] if alike else None

    def has(self, name: str) -> bool:
        return self._heading(name) is not None

    def column(self, name: str) -> list[str]:
        """A column's cells, whatever the case of its heading."""
        if not self.has(name):
            raise InputError(f"{self.path} has no column '{name}'. {choices(name, self.cells)}")
        return self.cells[self._heading(name)].tolist()

    def filled(self, name: str) -> list[str]:
        """A column that every row must have."""
        cells = self.column(name)
        if empty := [row for row, cell in zip(self.cells.index, cells, strict=True) if not cell]:
            raise InputError(f"{self.path}: '{name}' is empty in rows {listing(empty, 50)}. Fill it in.")
        return cells

    def _repeats(self, ids: list[str]) -> list[str]:
        rows: dict[str, list[int]] = {name: [] for name, count in Counter(ids).items() if count > 1}
        for row, name in zip(self.cells.index, ids, strict=True):
            rows.get(name, []).append(row)
        return [f"rows {listing(found)} repeat the id {name}" for name, found in rows.items()]

    def _stray_times(self, columns: Columns) -> list[str]:
        """Columns that were surely meant as times, and would be passed over."""
        offsets = [heading for heading in self.cells if heading.casefold().endswith(".offset")]
        misspelt = {f"{name}{mark}offset": f"{name}.offset" for name in columns.files for mark in "_ -"}
        misspelt |= {"end": "stop"} if self.has("start") else {}
        return [f"the column {name} is the offset of no column" for name in offsets if not self.has(name[:-7])] + [
            f"rename the column {name} to {meant}, or to something else if it is not that"
            for name, meant in misspelt.items()
            if self.has(name) and not self.has(meant)
        ]


def _locate(folder: Path, resolve: Callable[[Path], Path], cell: str) -> Path | None:
    # Windows writes backslashes, and macOS and its editors disagree on how accents are encoded.
    slashed = cell.replace("\\", "/")
    for text in (slashed, unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed), cell):
        if os.path.exists(path := folder / text):  # noqa: PTH110  (Path.exists raises on a long text)
            # A link keeps its own name, as what it points to may have no suffix (git-annex, DVC).
            return resolve(path.parent) / path.name
    return None
