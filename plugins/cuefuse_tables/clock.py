"""Whether a sheet's rows are time steps, and when each was taken."""

from typing import TYPE_CHECKING

import numpy as np

from cuefuse.errors import InputError, listing
from cuefuse.sheets import quoted, seconds
from cuefuse_tables.roles import named, ticks_per_second

if TYPE_CHECKING:
    import pandas as pd

_NO_CLOCK = "If the rows are not time steps, give the reader the option series = false."


def repeats_ids(ids: "pd.Series", where: object, series: bool | None) -> bool:
    """Decide whether a table without a clock gives its recordings several rows each.

    Args:
        ids: Each row's recording, indexed by row number.
        where: The file, for messages.
        series: The reader's option of that name.

    Raises:
        InputError: If only a few ids repeat, which is a slip.
    """
    repeated = ids[ids.duplicated(keep=False)]
    if repeated.empty:
        return False
    if series is None and 2 * repeated.nunique() > ids.nunique():
        return True
    raise InputError(
        f"{where} repeats an id in {quoted(repeated)}. Keep one row for each id or, if the rows are time "
        "steps, add a time column or give the reader the option series = true."
    )


def times_of(cells: "pd.Series", ids: "pd.Series | None", where: object) -> np.ndarray:
    """Convert a time column to seconds. Dates count from each recording's earliest.

    Args:
        cells: Numbers, `h:mm:ss.f` or ISO dates, indexed by row number.
        ids: Each row's recording, or None if the table holds one.
        where: The file, for messages.

    Returns:
        Shape (rows,).
    """
    import pandas as pd

    place = f"{where}, column '{cells.name}'"
    if cells.dtype.kind == "f":
        times = cells.to_numpy() / ticks_per_second(str(cells.name))
    elif cells.str.match(r"\d{4}-\d\d-\d\d").all():
        dates = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
        first = dates.min() if ids is None else dates.groupby(ids).transform("min")
        times = (dates - first).dt.total_seconds().to_numpy()
    else:
        try:
            times = seconds(cells, place) / ticks_per_second(str(cells.name))
        except InputError as error:
            raise InputError(f"{error} {_NO_CLOCK}") from None
    if not np.isfinite(times).all():
        rows = listing(cells.index[~np.isfinite(times)])
        raise InputError(f"{place}: no time in row {rows}. Fill it in or delete the row. {_NO_CLOCK}")
    return times


def steps_of(data: "pd.DataFrame") -> np.ndarray:
    """Count how many time steps into its recording each row is, by any `frame` column. The shape is (rows,)."""
    frame = named("frame", data.columns)
    if frame and data[frame].dtype.kind == "f" and data[frame].notna().all():
        first = data[frame].groupby(data["id"]).transform("min") if "id" in data else data[frame].min()
        return (data[frame] - first).to_numpy()
    return data.groupby("id").cumcount().to_numpy() if "id" in data else np.arange(len(data))


def in_order(data: "pd.DataFrame", times: np.ndarray, where: object) -> tuple["pd.DataFrame", np.ndarray]:
    """Sort the rows and their times, in seconds, by time.

    Raises:
        InputError: If a clock starts again, which shows two recordings run together.
    """
    import pandas as pd

    if "id" not in data and (times[1:] >= times[:-1]).all():
        return data, times
    owners = [name for name in ("id", named("face_id", data.columns)) if name in data]
    clock = pd.Series(times, data.index)
    back = (clock.groupby([data[name] for name in owners]).diff() if owners else clock.diff()) < 0
    again = back & data[owners].assign(time=times).duplicated()
    if again.any():
        raise InputError(
            f"{where}: time starts again in row {listing(data.index[again])}. "
            "Give each recording a file, or an id, of its own."
        )
    order = np.argsort(times, kind="stable")
    return data.iloc[order], times[order]
