"""Files to `Table`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from cuefuse.errors import InputError, NoSignal, choices, listing
from cuefuse.npy import open_npy
from cuefuse.sheets import SUFFIXES, Sheet, total_rows
from cuefuse.sheets.decoding import MAX_VALUES
from cuefuse.sheets.memory import frame_measurements, is_scalar
from cuefuse.sheets.roles import CLOCK, FILE, ClockHeading, bookkeeping, names_a_clock, names_a_file
from cuefuse.signals.table import Table, TableNotes
from cuefuse_tables import keys, trackers, units
from cuefuse_tables.clock import in_order, refuse_restarts, repeats_ids, steps_of, times_of
from cuefuse_tables.roles import LANDMARKS, is_feature, is_time, matches, named
from cuefuse_tables.spelled_times import with_lengths_in_seconds
from cuefuse_tables.stated_names import stated_names
from cuefuse_tables.timing import Clocks, Timing, clock_columns

if TYPE_CHECKING:
    import pandas as pd


FrameRate = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class SheetReader:
    """CSV, TSV, ARFF or a workbook (xlsx, xlsm, xlsb, xls, ods): a row per recording, or per time step.

    Delimiters, decimal commas, and titles or units around the header are recognised. Text may be UTF-8, UTF-16, UTF-32
    or Windows-1252; save any other code page as UTF-8. Empty cells, `NA`, `#N/A` and the like are unmeasured. Formulas
    give the values last saved. In workbooks other than xlsx and xlsm, type an id such as `007` as text.

    Without a column `id`, file names stand for it, then a recording's or participant's name, then a survey's response.
    An id may be a path, with or without its ending.

    Times come from the best clock: a column such as `time`, `timestamp` or `start` that has no gaps and tells the rows
    apart. Its unit is taken from its spelling, its heading, a stated rate or its size, and small numbers are seconds.
    Dates count from each recording's first row. So does a device's clock, which is known by its heading or by starting
    far from zero. In a file of one recording, spans may also be written on that clock.

    A tracker's flags, such as `success`, `valid`, `Validity left` or a pupil's `confidence` under 0.6, make the values
    that they describe unmeasured. A row of totals is known by a word such as `Total` or `Mean`, or at the foot of the
    table by holding that statistic of the rows above.

    Args:
        sheet: The sheet of a workbook. By default, the first visible one with most of the expected columns.
        rate: Rows a second. Times then come from the column `frame`, or from counting rows.
        time: The time column, where its name is not a usual one.
        series: Whether rows are time steps. By default they are, unless each id has one row and no time.
        header: Whether the file has column names. Without them, columns are called `0`, `1` and so on.
        decimal: The decimal mark, where the file leaves it open.
        categories: Globs for columns that hold categories although they look like numbers.
        id: The column of ids, where it has another name; true for the first column; false if all rows are of one
            recording.
        totals: Whether to keep the rows in which a spreadsheet gives its own totals, means and the like.
        time_unit: What the time column counts, or its ticks a second, where the file leaves that open.
        from_first_row: Whether times count from each recording's first row. By default a device's clock does.
        eye: The eye to keep, where rows are of two. By default each has columns of its own, such as `diameter_eye0`.
        detect: With false, only the plainest headings are known: `id`, `time`, `frame` and `success`.
    """

    gives = Table
    suffixes = SUFFIXES
    # Empatica's notes on its format, and the times at which the wristband's button was pressed.
    side_files: ClassVar = {"EDA.csv": ("info.txt", "tags.csv")}
    former_defaults: ClassVar = {"totals": True, "detect": False}

    def __init__(
        self,
        sheet: str | None = None,
        rate: FrameRate | None = None,
        time: str | None = None,
        series: bool | None = None,
        header: bool | None = None,
        decimal: Literal[".", ","] | None = None,
        categories: Sequence[str] = (),
        id: str | bool | None = None,
        totals: bool = False,
        time_unit: Literal["s", "ms", "us", "ns", "min", "h", "d"] | FrameRate | None = None,
        from_first_row: bool | None = None,
        eye: int | str | None = None,
        detect: bool = True,
    ) -> None:
        self.sheet = sheet
        self.rate = rate
        self.time = time
        self.series = series
        self.header = header
        self.decimal = decimal
        self.categories = categories
        self.id = id
        self.totals = totals
        self.time_unit = time_unit
        self.from_first_row = from_first_row
        self.eye = eye
        self.detect = detect

    def read(self, path: Path) -> Table:
        """Read a file as a table. A series is sorted by time, and its times are in seconds."""
        expect = [*LANDMARKS, *(name for name in (self.time, self.id) if isinstance(name, str))]
        sheet = Sheet(path, self.sheet, expect, self.header)
        if self.detect and not self.header and (names := stated_names(sheet.head)):
            sheet = Sheet(path, self.sheet, expect, header=False)
            sheet.names[: len(names)] = names
        if self.detect and sheet.has_header and len(sheet.names) > 1 and units.is_moment(sheet.names[0]):
            # A list of beats or other events has the moment at which it began over the seconds since.
            sheet.names[0] = "seconds"
        ids = self.id if isinstance(self.id, str) else "id"
        data = self._measurements(sheet, ids)
        column = data.columns[0] if self.id is True else self._detected_ids(data)
        if column and data[column].dtype.kind == "f":
            # Ids that look like numbers are read again as text, so that 007 stays 007.
            data = self._measurements(sheet, column)
        data = self._ids_named(data, path, sheet.has_header)
        is_clocked = self.detect and units.stated_rate(sheet.above)
        if len(data) and not sheet.has_header and "id" not in data and self._is_vector(data) and not is_clocked:
            return Table(data.to_numpy().reshape(1, -1), series=False)
        return self._table(data if self.totals else _without_totals(data), path, sheet=sheet)

    def _measurements(self, sheet: Sheet, ids: str) -> "pd.DataFrame":
        return sheet.measurements(
            as_text=lambda name: name.casefold() == ids.casefold() or self._is_text(name),
            is_time=self._may_be_text(sheet.names),
            decimal=self.decimal,
            totals=self.totals,
        )

    def _may_be_text(self, names: list[str]) -> Callable[[str], bool]:
        """Which columns may hold what is nearly a number, as times and IP addresses are."""

        @cache
        def others() -> set[str]:
            return {*bookkeeping(names, series=False), *clock_columns(tuple(names))} if self.detect else set()

        return lambda name: self._is_time(name) or name in others()

    def _ids_named(self, data: "pd.DataFrame", where: object, has_header: bool) -> "pd.DataFrame":
        """The table with the column that the option `id` picks called `id`, in place of any other of that name."""
        if not self.id:
            return data
        column = data.columns[0] if self.id is True else named(self.id, data.columns.tolist())
        if column is None:
            raise InputError(f"{where} has no column '{self.id}'. {choices(str(self.id), data.columns)}")
        others = [name for name in data.columns.tolist() if name != column and name.lower() != "id"]
        names = others if has_header else list(map(str, range(len(others))))
        return data[[column, *others]].set_axis(["id", *names], axis=1)

    def take(self, value: Any) -> Table:
        """Read a DataFrame or dict of columns as its file would be read. A Series or dict of values is one row."""
        import pandas as pd

        where = f"The {type(value).__name__}"
        is_row = isinstance(value, pd.Series) or (isinstance(value, dict) and all(map(is_scalar, value.values())))
        try:
            frame = pd.DataFrame([dict(value.items())] if is_row else value)
        except (TypeError, ValueError) as error:
            raise InputError(f"{where} is not a table ({error}). Give one row, or columns of one length.") from None
        frame = self._with_index(frame)
        if isinstance(self.id, str) and (column := named(self.id, map(str, frame.columns))):
            frame = frame.drop(columns="id", errors="ignore") if column != "id" else frame
            frame = frame.rename(columns={column: "id"})
        rows = slice(None)
        totals = self.totals or is_row
        if sheet := getattr(value, "attrs", {}).get("cuefuse.sheet"):
            # These are a manifest's own columns. With each row in its place there, a message names the right one.
            where, rows, totals = sheet, frame.index, True
            frame = frame.reindex(range(frame.index.max() + 1), fill_value="")
        may_be_text = self._may_be_text(list(map(str, frame.columns)))
        data = frame_measurements(
            frame, where, as_text=self._is_text, is_time=may_be_text, decimal=self.decimal, totals=totals
        )
        data = data.loc[rows] if totals else _without_totals(data, frame.index)
        return self._table(data, where, is_row)

    def _with_index(self, frame: "pd.DataFrame") -> "pd.DataFrame":
        """The frame with any ids, times and frame numbers of its index as columns."""
        if frame.index.dtype.kind in "mM" and not any(self._is_time(str(name)) for name in frame.columns):
            frame = frame.rename_axis(self.time or "time")
        names = [name for name in frame.index.names if isinstance(name, str) and name not in frame.columns]
        levels = [name for name in names if self._is_time(name) or not is_feature(name)]
        if self.detect:
            levels += [name for name in bookkeeping(names, series=True) if name not in levels]
        return frame.reset_index(levels) if levels else frame

    def _table(self, data: "pd.DataFrame", where: object, is_row: bool = False, sheet: Sheet | None = None) -> Table:
        if data.empty:
            raise NoSignal("the table has no rows")
        data = data.drop(columns=named("id", data.columns) or []) if self.id is False else _with_ids(data, where)
        clock = next(filter(self._is_time, data.columns.tolist()), None)
        if self.time and not clock:
            raise InputError(f"{where} has no column '{self.time}'. {choices(self.time, data.columns)}")
        if self.detect:
            return self._detected_table(with_lengths_in_seconds(data, where), where, is_row, sheet)
        if not self._is_series(data, clock, where, is_row):
            return Table(data.drop(columns=clock) if clock else data, series=False)
        if self.rate:
            times = steps_of(data) / self.rate
        elif clock:
            times = times_of(data[clock], data.get("id"), where)
        else:
            return Table(data, series=True)
        refuse_restarts(data, times, where)
        return Table(*in_order(data.drop(columns=clock) if clock else data, times), series=True)

    def _clocks(self, data: "pd.DataFrame") -> list[str]:
        names = tuple(data.columns.tolist())
        return list(filter(self._is_time, names))[:1] if self.time else clock_columns(names)

    def _detected_ids(self, data: "pd.DataFrame") -> str | None:
        """The column that tells the table's recordings apart, where neither the user nor a heading `id` says."""
        if not self.detect or self.id is not None or data.empty or named("id", data.columns):
            return None
        files, clock = keys.file_column(data), next(filter(self._is_time, self._clocks(data)), None)
        if files and keys.has_several(data[files]) and not keys.runs_on(data, clock):
            return files
        return keys.owner_column(data, clock)

    def _detected_table(self, data: "pd.DataFrame", where: object, is_row: bool, sheet: Sheet | None) -> Table:
        """The table with its ids, clocks, validity flags, faces and eyes found by the general rules."""
        files, column = keys.file_column(data), self._detected_ids(data)
        left_out = {}
        if files == "name" and sheet and sheet.path.suffix.lower() == ".arff" and data.columns[-1] == "class":
            left_out["class"] = "openSMILE's place for the label"
        may_be_pooled = self.id is None and not column and "id" not in data
        if files and may_be_pooled:
            keys.refuse_nameless(data, files, where)
        if files and files != column:
            left_out[files] = FILE
        data = data.drop(columns=list(left_out)) if left_out else data
        if column:
            data = keys.keyed_by(data, column)
        heading = column or (self.id if isinstance(self.id, str) else "id")
        by_file = "id" in data and (
            heading == files or names_a_file(heading) or keys.looks_like_a_file(data["id"].iloc[0])
        )
        clocks = self._clocks(data)
        sure = [name for name in clocks if self._is_time(name) or names_a_clock(name) is ClockHeading.SURELY]
        if column:
            series = self.series or repeats_ids(data["id"], where, self.series)
        elif len(data) == 1 and (files or named("ResponseId", data.columns)) and not named("frame", data.columns):
            series = bool(self.series)
        else:
            series = self._is_series(data, next(filter(self._is_time, clocks), None), where, is_row)
        if series:
            data = trackers.with_one_eye(trackers.with_one_method(data), self.eye, where)
            data = trackers.with_face_ids(data, next(iter(sure), None))
        times, notes = self._timing(data, clocks, where, sheet) if series else Timing(None, TableNotes())
        # A further clock of numbers stays, for `include`. Some have the day of the recording in their heading.
        spare = [name for name in sure if data[name].dtype.kind != "f" or self._is_time(name) or ":" in name]
        left_out |= {name: CLOCK for name in spare if name != notes.time}
        for name in {*spare, notes.time} - {None}:
            del data[name]
        if series:
            data = trackers.with_eyes_apart(trackers.without_invalid(data))
        if times is not None:
            data, times = in_order(data, times)
        ids = heading if "id" in data else None
        notes = replace(notes, id=ids, by_file=by_file, left_out=left_out, may_be_pooled=may_be_pooled)
        return Table(data, None if notes.question else times, series=series, notes=notes)

    def _timing(self, data: "pd.DataFrame", clocks: list[str], where: object, sheet: Sheet | None) -> Timing:
        """The times by the option `rate`, or else by the best clock, or else by a rate that the file states."""
        timing = Timing(None, TableNotes())
        if not self.rate:
            ticks = units.UNITS[self.time_unit] if isinstance(self.time_unit, str) else self.time_unit
            timing = Clocks(data, where, sheet, ticks, self.from_first_row).best(clocks, chosen=bool(self.time))
        if timing.times is not None:
            return timing
        if rate := self.rate or (sheet and units.stated_rate(sheet.above)):
            times = steps_of(data) / rate
            refuse_restarts(data, times, where)
            return Timing(times, TableNotes(unit=f"{rate:g} rows a second"))
        if not timing.notes.question and (frame := named("frame", data.columns)):
            question = f"Its column '{frame}' counts frames. Give the frames a second as the reader's option rate."
            return Timing(None, TableNotes(question=question))
        return timing

    def _is_text(self, name: str) -> bool:
        return name.lower() in ("id", "subject") or any(matches(name, glob) for glob in self.categories)

    def _is_time(self, name: str) -> bool:
        return name.casefold() == self.time.casefold() if self.time else is_time(name)

    def _is_vector(self, data: "pd.DataFrame") -> bool:
        return 1 in data.shape and not (self.series or self.rate)

    def _is_series(self, data: "pd.DataFrame", clock: str | None, where: object, is_row: bool) -> bool:
        """Decided by the columns where they can tell, so that a short file is read like its longer kin."""
        timed = bool(clock or self.rate or named("frame", data.columns.tolist()))
        if self.series or (self.series is None and (timed or not ("id" in data or is_row))):
            return True
        if "id" in data:
            return repeats_ids(data["id"], where, self.series)
        if len(data) > 1:
            raise InputError(f"{where} has {len(data)} rows and no id column. Add one, or drop series = false.")
        return False


def _without_totals(data: "pd.DataFrame", names: "pd.Index | None" = None) -> "pd.DataFrame":
    """`names` is the index of a DataFrame, in which pandas labels such a row."""
    labelled = data
    if names is not None and names.dtype.kind == "O":
        labelled = data.assign(**{"cuefuse.index": names[data.index].map(str).to_numpy(object)})
    found = total_rows(labelled)
    return data[~found] if found.any() else data


def _with_ids(data: "pd.DataFrame", where: object) -> "pd.DataFrame":
    """The table with its id column, if it has one, called `id`."""
    found = [name for name in data.columns.tolist() if name.lower() == "id"]
    if len(found) > 1:
        raise InputError(f"{where} has the columns {listing(found)}. Rename all but the recordings' ids.")
    if not found:
        return data
    rows = data.index[data[found[0]] == ""]
    if len(rows):
        raise InputError(f"{where}: no id in row {listing(rows)}. Fill it in or delete the row.")
    return data.rename(columns={found[0]: "id"})


class ArrayReader:
    """NumPy's .npy: a vector is one recording's embedding, a matrix has a row per time step.

    Args:
        rate: Time steps a second. With it, a vector is a series of one column.
        series: With false, an array of any shape is one embedding.
        totals: Whether to keep last rows that are the sums, means or deviations of those above.
    """

    gives = Table
    suffixes = (".npy",)
    former_defaults: ClassVar = {"totals": True}

    def __init__(self, rate: FrameRate | None = None, series: bool | None = None, totals: bool = False) -> None:
        self.rate = rate
        self.series = series
        self.totals = totals

    @classmethod
    def examples(cls, folder: Path) -> Sequence[object]:
        """Give the options with which `cuefuse plugins check` tries this reader."""
        from cuefuse.testing import Example

        return [Example(options={"rate": 10})]

    def read(self, path: Path) -> Table:
        """Read a .npy file as a table whose columns are "0", "1", ..."""
        return self._table(open_npy(path), path)

    def take(self, value: Any) -> Table:
        """Read an array or list of numbers as its file would be read."""
        try:
            array = np.asarray(value)
            array = array.astype(np.float64) if array.dtype.hasobject else array
        except (TypeError, ValueError):
            raise InputError("The array must hold only numbers, in rows of one length.") from None
        return self._table(array, "The array")

    def _table(self, stored: np.ndarray, where: object) -> Table:
        if stored.dtype.kind not in "fiub":
            raise InputError(f"{where} holds {stored.dtype}. It must hold real numbers.")
        if stored.size > MAX_VALUES:
            raise InputError(f"{where} has {stored.size:,} values, and the limit is {MAX_VALUES:,}. Split it.")
        if not stored.size:
            raise NoSignal("the array is empty")
        array = np.array(stored, dtype=np.float32 if stored.dtype == np.float32 else np.float64, ndmin=1)
        if self.series is False or (array.ndim == 1 and not self.rate):
            return Table(array.reshape(1, -1), series=False)
        # Networks often leave a batch of one in front of time steps × columns.
        array = array[0] if array.ndim > 2 and len(array) == 1 else array
        data = Table(array.reshape(len(array), -1), series=True).data
        data = data if self.totals else _without_totals(data)
        return Table(data, np.arange(len(data)) / self.rate if self.rate else None, series=True)
