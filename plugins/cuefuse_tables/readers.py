"""Files to `Table` and `Text`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from cuefuse.errors import InputError, NoSignal, choices, listing
from cuefuse.npy import open_npy
from cuefuse.sheets import SUFFIXES, Sheet, total_rows
from cuefuse.sheets.memory import frame_measurements, is_scalar
from cuefuse.signals import Table
from cuefuse_tables.clock import in_order, repeats_ids, steps_of, times_of
from cuefuse_tables.roles import LANDMARKS, is_feature, is_time, matches, named

if TYPE_CHECKING:
    import pandas as pd

# As many float64 values as take 2 GiB.
MAX_VALUES = 2**28

FrameRate = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class SheetReader:
    """CSV, TSV, ARFF or a workbook: a row per recording, or per time step.

    Args:
        sheet: The sheet of a workbook.
        rate: Rows a second, for a series without a time column.
        time: The time column, where its name is not a usual one.
        series: Whether rows are time steps. By default they are, unless each id has one row and no time.
        header: Whether the file has column names.
        decimal: The decimal mark, where the file leaves it open.
        categories: Globs for columns that hold categories although they look like numbers.
        id: The column of ids, where it has another name; true for the first column.
        totals: Whether to keep the rows in which a spreadsheet gives its own totals, means and the like.
    """

    gives = Table
    suffixes = SUFFIXES
    former_defaults: ClassVar = {"totals": True}

    def __init__(
        self,
        sheet: str | None = None,
        rate: FrameRate | None = None,
        time: str | None = None,
        series: bool | None = None,
        header: bool | None = None,
        decimal: Literal[".", ","] | None = None,
        categories: Sequence[str] = (),
        id: str | Literal[True] | None = None,
        totals: bool = False,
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

    def read(self, path: Path) -> Table:
        """Read a file as a table. A series is sorted by time, and its times are in seconds."""
        expect = [*LANDMARKS, *(name for name in (self.time, self.id) if isinstance(name, str))]
        sheet = Sheet(path, self.sheet, expect, self.header)
        # openSMILE's ARFF begins with each recording's name. A series of one recording has only a stand-in there.
        is_keyed = (
            path.suffix.lower() == ".arff" and sheet.names[0] == "name" and not any(map(self._is_time, sheet.names))
        )
        if is_keyed and not self.id and not named("id", sheet.names):
            sheet.names[0] = "id"
        data = self._measurements(sheet, self.id if isinstance(self.id, str) else "id")
        if self.id is True and data.columns[0] != "id":
            # Ids that look like numbers are read again as text, so that 007 stays 007.
            data = self._measurements(sheet, data.columns[0])
        data = self._ids_named(data, path, sheet.has_header)
        if len(data) and not sheet.has_header and "id" not in data and self._is_vector(data):
            return Table(data.to_numpy().reshape(1, -1), series=False)
        return self._table(data if self.totals else _without_totals(data), path)

    def _measurements(self, sheet: Sheet, ids: str) -> "pd.DataFrame":
        return sheet.measurements(
            as_text=lambda name: name.casefold() == ids.casefold() or self._is_text(name),
            is_time=self._is_time,
            decimal=self.decimal,
            totals=self.totals,
        )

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
        data = frame_measurements(
            frame, where, as_text=self._is_text, is_time=self._is_time, decimal=self.decimal, totals=totals
        )
        data = data.loc[rows] if totals else _without_totals(data, frame.index)
        return self._table(data, where, is_row)

    def _with_index(self, frame: "pd.DataFrame") -> "pd.DataFrame":
        """The frame with any ids, times and frame numbers of its index as columns."""
        if frame.index.dtype.kind in "mM" and not any(self._is_time(str(name)) for name in frame.columns):
            frame = frame.rename_axis(self.time or "time")
        names = [name for name in frame.index.names if isinstance(name, str) and name not in frame.columns]
        levels = [name for name in names if self._is_time(name) or not is_feature(name)]
        return frame.reset_index(levels) if levels else frame

    def _table(self, data: "pd.DataFrame", where: object, is_row: bool = False) -> Table:
        if data.empty:
            raise NoSignal("the table has no rows")
        data = _with_ids(data, where)
        clock = next(filter(self._is_time, data.columns.tolist()), None)
        if self.time and not clock:
            raise InputError(f"{where} has no column '{self.time}'. {choices(self.time, data.columns)}")
        ids = data.get("id")
        if not self._is_series(data, clock, where, is_row):
            return Table(data.drop(columns=clock) if clock else data, series=False)
        if self.rate:
            times = steps_of(data) / self.rate
        elif clock:
            times = times_of(data[clock], ids, where)
        else:
            return Table(data, series=True)
        if clock:
            del data[clock]
        return Table(*in_order(data, times, where), series=True)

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
