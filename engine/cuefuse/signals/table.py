"""Columns of measurements."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self
from unicodedata import normalize

import numpy as np

from cuefuse.errors import InputError, NoSignal
from cuefuse.signals._file_keys import FileKeys, OwnFile
from cuefuse.signals.timed import between, checked_times

if TYPE_CHECKING:
    import pandas as pd

# Two people may well share a row of codes or ratings, but not one of this many different values.
DISTINCTIVE_VALUES = 20
SAMPLED_ROWS = 50

_MEDIA = re.compile(r"(?<=.)\.(mp4|m4v|mov|avi|wmv|mkv|webm|mpe?g|flv|wav|mp3|m4a|flac|ogg)$", re.I)


def stem(name: str) -> str:
    """Strip the ending of a video or sound file from a name. Any other dot belongs to the name."""
    return _MEDIA.sub("", name)


@dataclass(frozen=True)
class TableNotes:
    """How a reader understood a table.

    Attributes:
        id: The heading in the file of the column that is now called `id`.
        by_file: Whether that column names files, so that a recording's own files also find its rows.
        time: The column that gave the times.
        unit: What that column counts, or else the rate of the rows, in words.
        from_first_row: Whether times count from each recording's first row.
        origin: The second on the file's own clock that is then time 0, where there is just one.
        question: What the user must say before the rows have times. It is an error for those who need them.
        left_out: By heading, what each column is that the reader dropped.
        may_be_pooled: Whether the rows count as one recording's only because no column of ids was recognised.
    """

    id: str | None = None
    by_file: bool = False
    time: str | None = None
    unit: str | None = None
    from_first_row: bool = False
    origin: float = 0.0
    question: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    may_be_pooled: bool = False


class Table:
    """Rows of named columns.

    A table with an `id` column serves many recordings, and `select` gives the rows of one. A table without
    belongs to one recording and has a row per time step.

    Args:
        data: A DataFrame, or what one can be made of. `{name: value}` is a single row.
        times: Seconds of each row, shape (rows,), where they are known.
        series: Whether rows are time steps. By default they are if there are times, or several rows a recording.
        notes: How a reader understood the file.
    """

    def __init__(
        self, data: Any, times: Any = None, *, series: bool | None = None, notes: TableNotes | None = None
    ) -> None:
        import pandas as pd

        self.notes = notes or TableNotes()
        # `{name: value}` is a single row.
        is_row = isinstance(data, dict) and all(np.ndim(value) == 0 for value in data.values())
        data = [data] if is_row else data
        self.data: pd.DataFrame = data if isinstance(data, pd.DataFrame) else pd.DataFrame(data)
        self.times: np.ndarray | None = None if times is None else np.asarray(times, dtype=np.float64)
        if self.times is not None and "id" not in self.data:
            checked_times(self.times, len(self.data))
        # A cut or a selection stays a series even where only one row is left.
        self.series: bool = (times is not None or len(self._longest) > 1) if series is None else series

    @cached_property
    def _rows(self) -> dict[str, np.ndarray]:
        ids = self.data["id"].astype(str).str.strip().str.normalize("NFC")
        return ids.groupby(ids, sort=False).indices

    @cached_property
    def _file_keys(self) -> FileKeys:
        return FileKeys(self._rows)

    @property
    def _longest(self) -> Any:
        return max(self._rows.values(), key=len, default=()) if "id" in self.data else self.data

    def _take(self, data: "pd.DataFrame", rows: Any) -> Self:
        part = type(self)(data.iloc[rows], None if self.times is None else self.times[rows], series=self.series)
        part.notes = self.notes
        return part

    @cached_property
    def _without_ids(self) -> "pd.DataFrame":
        return self.data.drop(columns="id")

    def select(self, recording: str | None, files: Sequence[OwnFile] = ()) -> Self:
        """Give the rows of one recording, without the `id` column.

        An id in the table may be a file's name or path, with or without its ending.

        Args:
            recording: Its id. A table that holds only one recording needs none.
            files: Its files, by which it is also found in a table that is keyed by file.

        Raises:
            NoSignal: If no row has that id.
            InputError: If the rows of several ids could be meant.
        """
        if "id" not in self.data:
            self._refuse_pooled(recording)
            return self
        key = self._key(recording, [file for file in files if self.notes.by_file or file.path == recording])
        if key is not None:
            return self._take(self._without_ids, self._rows[key])
        if recording is None:
            if len(self._rows) > 1:
                raise InputError(f"The table holds {len(self._rows)} recordings. Say which one is meant, as id=NAME.")
            return self._take(self._without_ids, slice(None))
        if self.notes.id and self.notes.id.casefold() != "id":
            raise NoSignal(
                f"the table has no row with this id in its column '{self.notes.id}'. The reader's option id names "
                "another column, and id = false says that all rows are of one recording"
            )
        raise NoSignal("the table has no row with this id")

    def _key(self, recording: str | None, files: Sequence[OwnFile]) -> str | None:
        if recording is None:
            return self._file_keys.find(files)
        # macOS spells the accents of file names, and so of ids, as separate characters.
        name = normalize("NFC", recording)
        # A CSV that is safe in a spreadsheet has an apostrophe before an id such as `-a`.
        for spelling in (name, stem(name), f"'{name}"):
            if spelling in self._rows:
                return spelling
        if not any(file.path == recording for file in files):
            files = [*files, OwnFile(name, depth=name.count("/") + 1, has_ending=stem(name) != name)]
        return self._file_keys.find(files)

    def _refuse_pooled(self, recording: str | None) -> None:
        """Raise `InputError` if a table without ids has a column that tells this recording's rows from others'."""
        if recording is None or not self.notes.may_be_pooled:
            return
        for place, (name, kind) in enumerate(zip(self.data.columns.tolist(), self.data.dtypes.tolist(), strict=True)):
            if kind.kind != "O":
                continue
            cells = self.data[name].to_numpy()
            own = np.flatnonzero(cells == recording)
            # A category that happens to be spelled like the id is scattered over the rows.
            if len(own) and (place == 0 or np.ptp(own) < len(own)) and len(set(cells) - {""}) > 1:
                raise InputError(
                    f"The table's column '{name}' holds '{recording}' among other names. Give the reader the option "
                    f'id = "{name}" if it tells recordings apart, or id = false if all rows are of one recording.'
                )

    def require_times(self) -> None:
        """Raise `InputError` if the rows would have times, had the user said something that the file does not."""
        if self.notes.question:
            raise InputError(f"Spans, segments and windows need the table's times. {self.notes.question}")

    def cut(self, start: float, stop: float) -> Self:
        """Give the rows from `start` up to `stop`, in seconds."""
        self.require_times()
        if self.times is None:
            raise InputError("A table without times cannot be cut.")
        return self._take(self.data, between(self.times, start, stop))

    @classmethod
    def join(cls, parts: Sequence["Table"]) -> Self:
        """Put `parts` one below the other, as one series. It has times only if all of them do."""
        import pandas as pd

        clocks = [part.times for part in parts if part.times is not None]
        times = np.concatenate(clocks) if len(clocks) == len(parts) else None
        whole = cls(pd.concat([part.data for part in parts], ignore_index=True), times, series=True)
        whole.notes = parts[0].notes
        return whole

    @property
    def distinctive(self) -> bool:
        """Whether finding the same content under two subjects shows a leak rather than a coincidence."""
        sample = self.data.iloc[:: len(self.data) // SAMPLED_ROWS + 1]
        rows = set(map(tuple, sample.to_numpy(object, na_value=None).tolist()))
        return len(rows) > 1 or any(len(set(row)) >= DISTINCTIVE_VALUES for row in rows)

    def __repr__(self) -> str:
        return f"Table({len(self.data)} rows × {self.data.shape[1]} columns)"
