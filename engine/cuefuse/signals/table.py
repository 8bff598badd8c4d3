"""Columns of measurements."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, Self
from unicodedata import normalize

import numpy as np

from cuefuse.errors import InputError, NoSignal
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


class Table:
    """Rows of named columns.

    A table with an `id` column serves many recordings, and `select` gives the rows of one. A table without
    belongs to one recording and has a row per time step.

    Args:
        data: A DataFrame, or what one can be made of. `{name: value}` is a single row.
        times: Seconds of each row, shape (rows,), where they are known.
        series: Whether rows are time steps. By default they are if there are times, or several rows a recording.
    """

    def __init__(self, data: Any, times: Any = None, *, series: bool | None = None) -> None:
        import pandas as pd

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
        rows = ids.groupby(ids, sort=False).indices
        # Corpora often name a row by its file, as in `clip_01.mp4`.
        stems: dict[str, list[str]] = {}
        for name in rows:
            suffix = PurePosixPath(name).suffix
            if suffix[1:2].isalpha():
                stems.setdefault(name.removesuffix(suffix), []).append(name)
        return {stem: rows[names[0]] for stem, names in stems.items() if len(names) == 1} | rows

    @property
    def _longest(self) -> Any:
        return max(self._rows.values(), key=len, default=()) if "id" in self.data else self.data

    def _take(self, data: "pd.DataFrame", rows: Any) -> Self:
        return type(self)(data.iloc[rows], None if self.times is None else self.times[rows], series=self.series)

    @cached_property
    def _without_ids(self) -> "pd.DataFrame":
        return self.data.drop(columns="id")

    def select(self, recording: str | None) -> Self:
        """Give the rows of one recording, without the `id` column.

        Args:
            recording: Its id. A table that holds only one recording needs none.

        Raises:
            NoSignal: If no row has that id.
        """
        if "id" not in self.data:
            return self
        if recording is None:
            count = self.data["id"].nunique()
            if count > 1:
                raise InputError(f"The table holds {count} recordings. Say which one is meant, as id=NAME.")
            return self._take(self._without_ids, slice(None))
        # macOS spells the accents of file names, and so of ids, as separate characters.
        recording = normalize("NFC", recording)
        # A CSV that is safe in a spreadsheet has an apostrophe before an id such as `-a`.
        for name in (recording, stem(recording), f"'{recording}"):
            if name in self._rows:
                return self._take(self._without_ids, self._rows[name])
        raise NoSignal("the table has no row with this id")

    def cut(self, start: float, stop: float) -> Self:
        """Give the rows from `start` up to `stop`, in seconds."""
        if self.times is None:
            raise InputError("A table without times cannot be cut.")
        return self._take(self.data, between(self.times, start, stop))

    @classmethod
    def join(cls, parts: Sequence["Table"]) -> Self:
        """Put `parts` one below the other, as one series. It has times only if all of them do."""
        import pandas as pd

        clocks = [part.times for part in parts if part.times is not None]
        times = np.concatenate(clocks) if len(clocks) == len(parts) else None
        return cls(pd.concat([part.data for part in parts], ignore_index=True), times, series=True)

    @property
    def distinctive(self) -> bool:
        """Whether finding the same content under two subjects shows a leak rather than a coincidence."""
        sample = self.data.iloc[:: len(self.data) // SAMPLED_ROWS + 1]
        rows = set(map(tuple, sample.to_numpy(object, na_value=None).tolist()))
        return len(rows) > 1 or any(len(set(row)) >= DISTINCTIVE_VALUES for row in rows)

    def __repr__(self) -> str:
        return f"Table({len(self.data)} rows × {self.data.shape[1]} columns)"
