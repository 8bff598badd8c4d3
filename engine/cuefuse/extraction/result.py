"""A study's features, for use elsewhere."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cuefuse.features import Features
from cuefuse.learning.dataset import LaneData
from cuefuse.storage.outputs import file_name, write_csv
from cuefuse.study.lanes import Lane
from cuefuse.study.recording import Recording

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Extraction:
    lanes: tuple[Lane, ...]
    recordings: list[Recording]
    data: dict[str, LaneData]
    with_frames: bool

    @property
    def absent(self) -> dict[str, list[dict[str, Any]]]:
        """Per lane, the recordings without it: `id`, `reason`, and whether through a fault (`failed`)."""
        return {name: lane.absences(self.recordings) for name, lane in self.data.items()}

    def summary(self, lane: str) -> "pd.DataFrame":
        """A row per recording, by id. Windows are averaged, and an absent lane is NaN."""
        import pandas as pd

        data = self.data[lane]
        ids = pd.Index([recording.id for recording in self.recordings], name="id")
        return pd.DataFrame(data.per_recording(data.counts.words), ids, data.names + data.counts.words)

    def write(self, folder: str | os.PathLike[str]) -> None:
        """`<lane>.csv`, and if frames were asked for, `<lane>/<id>.csv`."""
        for lane in self.lanes:
            summary = self.summary(lane.name)
            rows = ([name, *values.tolist()] for name, values in zip(summary.index, summary.to_numpy(), strict=True))
            write_csv(Path(folder, f"{lane.name}.csv"), ["id", *summary], rows)
            for recording, series in self._series(lane) if self.with_frames else ():
                path = Path(folder, lane.name, f"{file_name(str(recording))}.csv")
                write_csv(path, ["time", *series], _rows(series))

    def _series(self, lane: Lane) -> Iterator[tuple[Recording, "pd.DataFrame"]]:
        import pandas as pd

        data = self.data[lane.name]
        for number in np.unique(data.owner):
            recording, windows = self.recordings[number], data.features(number)
            tables = [
                pd.concat(
                    [_table(window.parts[extractor.key], recording.offset(extractor.input)) for window in windows]
                )
                for extractor in lane.extractors
                if windows[0].parts[extractor.key].frames is not None
            ]
            if tables:
                yield (
                    recording,
                    pd.concat(tables, axis=1).sort_index(level=0) if len(tables) > 1 else tables[0],
                )


def _table(features: Features, offset: float) -> "pd.DataFrame":
    """Indexed by time on the recording's clock and, as times may repeat or be unknown, a count within each."""
    import pandas as pd

    assert features.frames is not None
    unknown = np.full(len(features.frames), np.inf)
    times = pd.Series(unknown if features.times is None else np.round(features.times + offset, 7))
    index = pd.MultiIndex.from_arrays([times, times.groupby(times).cumcount()])
    return pd.DataFrame(features.frames, index, list(features.columns))


def _rows(series: "pd.DataFrame") -> Iterator[list[Any]]:
    times = series.index.get_level_values(0).tolist()
    for time, values in zip(times, series.to_numpy(), strict=True):
        yield [None if time == np.inf else time, *values]
