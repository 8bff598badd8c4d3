"""A study's features, for use elsewhere."""

import csv
import io
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cuefuse import _notebook as notebook
from cuefuse._extraction import shares
from cuefuse._extraction.column_notes import ColumnNotes
from cuefuse._extraction.lane_data import LaneData
from cuefuse._files.atomic import atomic, together
from cuefuse._storage import ledger
from cuefuse._storage.outputs import file_name, guarded, refuse_overwriting, write_csv
from cuefuse._study.lanes import Lane
from cuefuse._study.recording import Recording
from cuefuse.errors import InputError, choices, listing
from cuefuse.features import Features

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Extraction:
    """Every lane's features for every recording of a manifest.

    Attributes:
        data: The features, by lane.
        with_frames: Whether the series were kept.
        sources: The files that the study read, which `write` never replaces.
        notes: Which columns of tables were left out, and which codes for "missing" were taken as unmeasured.
    """

    lanes: tuple[Lane, ...]
    recordings: list[Recording]
    data: dict[str, LaneData]
    with_frames: bool
    sources: Collection[Path]
    notes: ColumnNotes

    @property
    def left_out(self) -> dict[str, dict[str, str]]:
        """By lane and column, why a table's column is no feature."""
        return self.notes.left_out

    @property
    def absent(self) -> dict[str, list[dict[str, Any]]]:
        """Per lane, the recordings without it: `id`, `reason`, and whether through a fault (`failed`)."""
        return {name: lane.absences(self.recordings) for name, lane in self.data.items()}

    @property
    def measured(self) -> "pd.DataFrame":
        """A row per recording and lane: the `share` that was measured, of its `values` and of its `time`."""
        return shares.table(self.data, self.recordings)

    def summary(self, lane: str) -> "pd.DataFrame":
        """Give a lane's features with a row per recording, by id. Windows are averaged, and an absent lane is NaN."""
        import pandas as pd

        if lane not in self.data:
            raise InputError(f"There is no lane '{lane}'. {choices(lane, self.data)}")
        data = self.data[lane]
        ids = pd.Index([recording.id for recording in self.recordings], name="id")
        return pd.DataFrame(data.per_recording(data.counts.words), ids, data.names + data.counts.words)

    def to_frame(self) -> "pd.DataFrame":
        """Every lane's `summary` side by side, with columns named `<lane>.<feature>`."""
        import pandas as pd

        return pd.concat([self.summary(lane).add_prefix(f"{lane}.") for lane in self.data], axis=1)

    def _repr_html_(self) -> str:
        import pandas as pd

        rows = []
        for name, data in self.data.items():
            names = data.names + data.counts.words
            reasons = dict.fromkeys(absent.reason for absent in data.absent.values())
            left_out = listing(self.left_out.get(name, ()), 4)
            rows.append([int(data.present.sum()), len(names), listing(names, 4), listing(reasons, 2), left_out])
        lanes = pd.Index(list(self.data), name="lane")
        table = pd.DataFrame(rows, lanes, ["recordings", "features", "names", "absent because", "left out"])
        return notebook.html(f"Features of {len(self.recordings)} recordings", table, shares.findings(self.data))

    def __repr__(self) -> str:
        return f"<Extraction of {len(self.recordings)} recordings; lanes: {listing(self.data)}>"

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write `<lane>.csv`, and if frames were asked for, `<lane>/<id>.csv`: all of them or none.

        With frames, the files that an earlier such call wrote and this one does not are removed.
        """
        refuse_overwriting(outputs(Path(folder), self.data, self.with_frames), self.sources)
        stale = ledger.unchanged(Path(folder), spared=self.sources) if self.with_frames else []
        with together(Path(folder), stale=stale) as draft:
            self._write(draft)
            if self.with_frames:
                ledger.write(draft)
        for parent in {name.parent for name in stale} - {Path()}:
            with suppress(OSError):  # It is not empty.
                Path(folder, parent).rmdir()

    def _write(self, folder: Path) -> None:
        for lane in self.lanes:
            data = self.data[lane.name]
            ids = (recording.id for recording in self.recordings)
            header = ["id", *data.names, *data.counts.words]
            _write_numbers(Path(folder, f"{lane.name}.csv"), header, ids, data.averages(data.counts.words))
            for recording, series in self._series(lane) if self.with_frames else ():
                path = Path(folder, lane.name, f"{file_name(str(recording))}.csv")
                if path.exists():  # The folder is new, so this disk does not tell two ids apart.
                    raise InputError(f"The id {recording} differs from another only in case. Rename one of them.")
                write_csv(path, ["time", *series], _rows(series))

    def _series(self, lane: Lane) -> Iterator[tuple[Recording, "pd.DataFrame"]]:
        import pandas as pd

        data = self.data[lane.name]
        for number in np.unique(data.owner):
            recording = self.recordings[number]
            windows = data.features(number)
            tables = [
                _table([window.parts[extractor.key] for window in windows], recording.offset(extractor.input))
                for extractor in lane.extractors
                if windows[0].parts[extractor.key].frames is not None
            ]
            if tables:
                yield recording, pd.concat(tables, axis=1).sort_index(level=0) if len(tables) > 1 else tables[0]


def outputs(folder: Path, lanes: Iterable[str], frames: bool) -> list[Path]:
    """The files, and the folders of series, that `Extraction.write` fills."""
    return [folder / f"{lane}{suffix}" for lane in lanes for suffix in ((".csv", "") if frames else (".csv",))]


def _write_numbers(path: Path, header: Sequence[str], ids: Iterable[Any], rows: Iterable[np.ndarray]) -> None:
    """What `write_csv` would write, with no work for a zero: nearly all of a vocabulary's cells are."""

    def line(cells: Iterable[Any]) -> str:
        text = io.StringIO()
        csv.writer(text).writerow(map(guarded, cells))
        return text.getvalue()

    with atomic(path) as file:
        file.write(line(header).encode())
        for name, values in zip(ids, rows, strict=True):
            places = np.flatnonzero((values != 0) | np.signbit(values))
            *before, after = (np.diff(places, prepend=-1, append=len(values)) - 1).tolist()
            cells = (f"{',0.0' * n},{guarded(value)}" for n, value in zip(before, values[places].tolist(), strict=True))
            file.write("".join([line([name]).removesuffix("\r\n"), *cells, ",0.0" * after, "\r\n"]).encode())


def _table(windows: Sequence[Features], offset: float) -> "pd.DataFrame":
    """Indexed by time on the recording's clock and, as times may repeat or be unknown, a count within each."""
    import pandas as pd

    frames = np.concatenate([window.frames for window in windows if window.frames is not None])
    known = [window.times for window in windows if window.times is not None]
    times = pd.Series(np.round(np.concatenate(known) + offset, 7) if known else np.full(len(frames), np.inf))
    index = pd.MultiIndex.from_arrays([times, times.groupby(times).cumcount()])
    return pd.DataFrame(frames, index, list(windows[0].columns))


def _rows(series: "pd.DataFrame") -> Iterator[list[Any]]:
    times = series.index.get_level_values(0).tolist()
    for time, values in zip(times, series.to_numpy(), strict=True):
        yield [None if time == np.inf else time, *values]
