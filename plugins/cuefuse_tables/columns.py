"""A table's own columns as features."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal
from unicodedata import normalize

import numpy as np
import pandas as pd
from pydantic import Field

from cuefuse.errors import InputError, NoSignal, choices, listing
from cuefuse.features import Features, pool
from cuefuse.sheets.roles import word_categories
from cuefuse.signals import Table
from cuefuse_tables.roles import is_feature, matches, named
from cuefuse_tables.trackers import one_face
from cuefuse_tables.wild import without_wild_cells


class Columns:
    """The table's own columns as features.

    A single row gives its numbers under the columns' names. A series gives its frames, and `<column>_mean` and
    `<column>_std`. A column of text gives `<column>=<value>`: the share of rows with that value, in lower case.

    Bookkeeping is left out. By its heading, that is a clock, a counter, an id, a name or address, a tracker's own
    state, or a survey's status. By its values, it is a date, a time of day, or a number that was handed out to rows,
    participants or trials, and so is too even for chance. A column is never left out only because it rises.

    A code for "missing" is unmeasured where it lies far outside its column's other values. The codes are -1, the ends
    of the integer types, values beyond 1e30, and with either sign 9, 99, 999, 99.9, 77, 88, 97, 98 and their longer
    forms. Zero is a dropout only where the other values keep clear of it, and never under a heading that may be at
    rest, such as `speed` or `blink_count`. In a series, up to three lone cells beyond ±100 that dwarf all the rest
    are unmeasured too.

    Args:
        include: Globs, in any case, for the columns to use; by default all. One named exactly is never bookkeeping.
        exclude: Globs for columns to leave out.
        parts: Pool each of this many equal shares of a series by itself. Names then end in `_1`, `_2` and so on.
        face: Which `face_id` to follow where a tracker saw several, or "longest" for the one seen most. Faces without
            ids are followed by their boxes, and 0 is the most prominent.
        wild: Whether to keep the cells of a series that hold a code such as -999, or a lone slip.
    """

    reads = Table
    verbatim = True
    quick = True
    former_defaults: ClassVar = {"wild": True}

    def __init__(
        self,
        include: Sequence[str] | str = (),
        exclude: Sequence[str] | str = (),
        parts: Annotated[int, Field(ge=1, le=100)] = 1,
        face: int | Literal["longest"] | None = None,
        wild: bool = False,
    ) -> None:
        self.include = [include] if isinstance(include, str) else include
        self.exclude = [exclude] if isinstance(exclude, str) else exclude
        self.parts = parts
        self.face = face
        self.wild = wild

    @property
    def named_columns(self) -> Sequence[str]:
        """The columns that stay features even if they look like a running number. No heading equals a glob."""
        return self.include

    def extract(self, signal: Table) -> Features:
        """Take the chosen columns of one recording's rows as features.

        Returns:
            Of a single row, its numbers as the summary. Of a series, the frames, shape (time steps, columns), and
            their means and deviations. Columns of text are `counts`, named `<column>=<value>`.
        """
        data, times = signal.data, signal.times
        names = [name.strip() for name in map(str, data.columns.tolist())]
        chosen = self._chosen(names)
        tracked = np.ones(len(data), dtype=bool)
        success = named("success", names)
        if success and signal.series:
            tracked = data.iloc[:, names.index(success)].to_numpy() != 0
        if face_id := named("face_id", names):
            rows = one_face(data.iloc[:, names.index(face_id)].to_numpy(), tracked, self.face)
            if not rows.all():
                data, tracked = data[rows], tracked[rows]
                times = None if times is None else times[rows]
        if not tracked.any():
            raise NoSignal("tracking failed in every frame" if len(data) else "the table has no rows here")

        kinds = data.dtypes.tolist()
        numeric = [place for place in chosen if kinds[place].kind in "fiub"]
        columns = [names[place] for place in numeric]
        frames = _matrix(data.take(numeric, axis=1), tracked)
        counts: dict[str, float] = {}
        for place in sorted(set(chosen) - set(numeric)):
            counts |= _shares(names[place], data.iloc[tracked, place])
        if not counts and np.isnan(frames).all():
            raise NoSignal("the table's cells are empty")
        if not signal.series:
            if len(frames) > 1:
                raise InputError(f"The table is not a series, yet has {len(frames)} rows for one recording.")
            return Features(dict(zip(columns, frames[0].tolist(), strict=True)), counts=counts)
        if not columns:
            return Features(counts=counts)
        if not self.wild:
            frames = without_wild_cells(frames, columns)
        return Features(pool(frames, columns, self.parts), frames, columns=columns, times=times, counts=counts)

    def _chosen(self, names: list[str]) -> list[int]:
        """The places of the columns that are features."""
        kept = {name.casefold() for name in (*self.include, *word_categories(names))}
        usable = {place: name for place, name in enumerate(names) if is_feature(name) or name.casefold() in kept}
        for glob in self.include:
            if not any(matches(name, glob) for name in usable.values()):
                problem = f"include = '{glob}' matches no column"
                if any(matches(name, glob) for name in names):
                    raise InputError(f"{problem} but bookkeeping. Name it exactly to use it as a feature.")
                raise InputError(f"{problem}. {choices(glob, usable.values())}")
        chosen = [
            place
            for place, name in usable.items()
            if (not self.include or any(matches(name, glob) for glob in self.include))
            and not any(matches(name, glob) for glob in self.exclude)
        ]
        if not chosen:
            raise InputError(
                f"None of the table's columns ({listing(names)}) is left as a feature. Check the file's "
                "header and the option exclude."
            )
        return chosen


def _matrix(numbers: pd.DataFrame, tracked: np.ndarray) -> np.ndarray:
    """Rows × columns, NaN where unmeasured. Failed frames keep their place in time."""
    single = all(kind == np.float32 for kind in numbers.dtypes.tolist())
    matrix = numbers.to_numpy(np.float32 if single else np.float64, na_value=np.nan)
    measured = np.isfinite(matrix) & tracked[:, None]
    return matrix if measured.all() else np.where(measured, matrix, np.nan)


def _shares(name: str, cells: pd.Series) -> dict[str, float]:
    """The share of the filled rows that each value of a text column takes, as `column=value`."""
    filled = map(str, cells.dropna().tolist())
    seen = Counter(normalize("NFC", " ".join(cell.split())).casefold() for cell in filled)
    del seen[""]
    total = seen.total()
    return {f"{name}={value}": count / total for value, count in seen.items()}
