"""Choosing the best of a table's clocks, and counting its seconds."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cuefuse.errors import InputError
from cuefuse.sheets import Sheet
from cuefuse.sheets.roles import ClockHeading, bare_heading, names_a_clock, word_categories
from cuefuse.signals.table import TableNotes
from cuefuse_tables import spelled_times, units
from cuefuse_tables.clock import NO_CLOCK, earliest, refuse_gaps, refuse_restarts
from cuefuse_tables.roles import is_time, named
from cuefuse_tables.trackers import eye_column, is_eye_tracker

if TYPE_CHECKING:
    import pandas as pd

# Seconds. A clock that begins further from zero than this, and than its own length, was not started with the recording.
# Fine ticks, such as milliseconds, mostly come from a device, so less is enough for them.
MAX_START, MAX_FINE_START = 3600, 60
# Decimals of a second that are kept when a clock is counted from its first row. Unix times have no more in a float.
DECIMALS = 6
_DEVICE = re.compile(r"pupil|gaze|world|device|system|computer|tracker|sensor|shimmer|tick|uptime|millis$|micros$|lsl")
_EYELINK = re.compile(r"RECORDING_SESSION_LABEL|(LEFT|RIGHT|AVERAGE)_(GAZE_[XY]|PUPIL_SIZE)")
_LATER = re.compile(r"\b(end|stop|raw|approx)\b")


class Timing(NamedTuple):
    """The seconds of each row, in the unknown unit if `notes` has a question; or None where there is no clock."""

    times: np.ndarray | None
    notes: TableNotes


@lru_cache(maxsize=64)
def clock_columns(names: tuple[str, ...]) -> list[str]:
    """The headings that may be a clock's, the likeliest first."""
    found = [name for name in names if names_a_clock(name) and name not in word_categories(names)]
    # A unit alone, such as `min`, heads a clock only in the first column.
    found = [
        name for name in found if name == names[0] or is_time(name) or not bare_heading(name).startswith(("min", "h"))
    ]

    def rank(name: str) -> tuple[bool, ...]:
        words = bare_heading(name)
        is_sure = is_time(name) or names_a_clock(name) is ClockHeading.SURELY
        return not is_sure, bool(_LATER.search(words)), not is_time(name), bool(_DEVICE.search(words))

    return sorted(found, key=rank)


@dataclass(frozen=True)
class Clocks:
    """The clocks of one table.

    Attributes:
        data: Its rows, with the recordings in any column `id`.
        where: The file, for messages.
        sheet: What surrounds its header, if it is a file.
        ticks: The ticks a second, where the user has said.
        from_first_row: The reader's option of that name.
    """

    data: "pd.DataFrame"
    where: object
    sheet: Sheet | None
    ticks: float | None
    from_first_row: bool | None

    def best(self, columns: list[str], chosen: bool) -> Timing:
        """The first of `columns` that is sound, has a known unit and tells the rows apart, or else the next best.

        A fault in a usual time column, or in one that the user has `chosen`, is an error. Under another heading it
        becomes the question, so that it stops only those who need the times.
        """
        found, faults = [], {}
        for name in columns:
            is_sure = chosen or is_time(name)
            try:
                timing = self._read(name, is_sure)
            except InputError as error:
                if is_sure or names_a_clock(name) is ClockHeading.SURELY:
                    faults[name] = error
                continue
            if timing and timing.times is not None and not timing.notes.question and not _is_coarse(timing.times):
                return timing
            found += [timing] if timing else []
        if found:
            return min(found, key=lambda timing: bool(timing.notes.question))
        for name, fault in faults.items():
            if chosen or is_time(name):
                raise fault
        return Timing(None, TableNotes(question=str(next(iter(faults.values()))) if faults else None))

    def _read(self, name: str, is_sure: bool) -> Timing | None:
        """None for a column that proves to be no clock."""
        cells = self.data[name]
        place = f"{self.where}, column '{name}'"
        first = str(cells.iloc[0])
        is_dated = cells.dtype.kind != "f" and spelled_times.is_dated(first)
        unit = None
        if cells.dtype.kind == "f":
            values = cells.to_numpy()
        elif is_dated:
            values, unit = spelled_times.from_dates(cells), "dates"
        else:
            try:
                values = spelled_times.from_durations(cells, place)
            except InputError as error:
                raise InputError(f"{error} {NO_CLOCK}") from None
            if ":" in first or "day" in first:
                values, unit = self._past_midnight(values), "h:mm:ss"
        refuse_gaps(values, cells.index, place)
        own = values[: self._first_rows]
        if not is_sure and len(values) > 1 and values.min() == values.max():
            return None
        if not is_sure and names_a_clock(name) is ClockHeading.PERHAPS and (np.diff(own) < 0).any():
            return None
        refuse_restarts(self.data, values, self.where, eye_column(self.data), jittered=True)
        ticks = 1.0 if unit else self._ticks(name, own)
        if ticks is None:
            return Timing(values, TableNotes(time=name, question=_question(name, own)))
        notes = TableNotes(time=name, unit=unit or units.unit_name(ticks))
        if not self._is_counted_from_first_row(name, own, ticks, is_dated):
            return Timing(self._spread(values / ticks), notes)
        times = np.round((values - earliest(values, self.data)) / ticks, DECIMALS)
        origin = 0.0 if is_dated or "id" in self.data else float(values.min() / ticks)
        return Timing(times, replace(notes, from_first_row=True, origin=origin))

    @property
    def _first_rows(self) -> int:
        """How many rows at the top are of one recording. If recordings take turns, it is all of them."""
        ids = self.data["id"].to_numpy() if "id" in self.data else np.zeros(1)
        count = int(np.argmax(ids != ids[0]))
        return count if count > 1 else len(self.data)

    def _ticks(self, name: str, values: np.ndarray) -> float | None:
        rate = units.stated_rate(self.sheet.above) if self.sheet else None
        stated = self.ticks or units.stated_unit(name, self.sheet)
        if not stated and name == "TIMESTAMP" and any(map(_EYELINK.fullmatch, self.data.columns.tolist())):
            return units.UNITS["ms"]  # EyeLink's reports have no other unit.
        return stated or units.evident_unit(values, name, rate, is_eye_tracker(self.data))

    def _is_counted_from_first_row(self, name: str, values: np.ndarray, ticks: float, is_dated: bool) -> bool:
        if is_dated or self.from_first_row is not None:
            return is_dated or bool(self.from_first_row)
        latest = ticks * (MAX_FINE_START if ticks > 1 else MAX_START)
        return bool(_DEVICE.search(bare_heading(name)) or abs(values.min()) >= max(latest, np.ptp(values)))

    def _past_midnight(self, times: np.ndarray) -> np.ndarray:
        """Times of day that go on counting after 23:59:59."""
        wraps = np.diff(times, prepend=times[0]) < -spelled_times.DAY + MAX_START
        return times + spelled_times.DAY * np.cumsum(wraps) if wraps.any() and "id" not in self.data else times

    def _spread(self, times: np.ndarray) -> np.ndarray:
        """Where a clock gives only whole seconds, place the rows within them by their frame numbers."""
        frame = named("frame", self.data.columns)
        if not frame or "id" in self.data or not _is_coarse(times) or self.data[frame].dtype.kind != "f":
            return times
        frames, turns = self.data[frame].to_numpy(), np.flatnonzero(np.diff(times)) + 1
        if (times % 1).any() or len(turns) < 2 or not frames[turns[-1]] > frames[turns[0]] or np.isnan(frames).any():
            return times
        pace = (times[turns[-1]] - times[turns[0]]) / (frames[turns[-1]] - frames[turns[0]])
        return np.round(times[turns[0]] + (frames - frames[turns[0]]) * pace, DECIMALS).clip(times, times + 1)


def _is_coarse(times: np.ndarray) -> bool:
    """Whether most rows have the time of the one before."""
    steps = np.diff(times[: units.SAMPLE_ROWS])
    return bool(2 * np.count_nonzero(steps) < len(steps))


def _question(name: str, values: np.ndarray) -> str:
    return (
        f"The column '{name}' goes up by {units.usual_step(values):.6g} a row, and the file does not say whether it "
        "counts seconds, milliseconds or something else. Say which with the reader's option time_unit: "
        '"s", "ms", "us", "ns", "min", "h", "d", or the ticks a second.'
    )
