"""Whether a sheet's rows are time steps, and when each was taken."""

from typing import TYPE_CHECKING

import numpy as np

from cuefuse.errors import InputError, listing
from cuefuse.sheets import quoted, seconds
from cuefuse_tables.roles import named, ticks_per_second

if TYPE_CHECKING:
    import pandas as pd

NO_CLOCK = "If the rows are not time steps, give the reader the option series = false."
# A clock that does not repeat its times exactly has started again if it falls back over this many rows, at most once in
# as many. Rows that merely arrive out of order fall back less far, or more often.
MIN_RUN = 20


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
    """Convert a time column to seconds, for `detect = false`. Dates count from each recording's earliest.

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
            raise InputError(f"{error} {NO_CLOCK}") from None
    refuse_gaps(times, cells.index, place)
    return times


def refuse_gaps(times: np.ndarray, rows: "pd.Index", place: str) -> None:
    """Raise `InputError` if any of the `rows` has no time. `place` names the file and column."""
    if not np.isfinite(times).all():
        lacking = listing(rows[~np.isfinite(times)])
        raise InputError(f"{place}: no time in row {lacking}. Fill it in or delete the row. {NO_CLOCK}")


def earliest(values: np.ndarray, data: "pd.DataFrame") -> np.ndarray:
    """For each row of `data`, the least of the `values` in its recording. Without ids, the shape is (1,)."""
    import pandas as pd

    if "id" not in data:
        return values.min(keepdims=True)
    return pd.Series(values).groupby(data["id"].to_numpy()).transform("min").to_numpy()


def steps_of(data: "pd.DataFrame") -> np.ndarray:
    """Count how many time steps into its recording each row is, by any `frame` column. The shape is (rows,)."""
    frame = named("frame", data.columns)
    if frame and data[frame].dtype.kind == "f" and data[frame].notna().all():
        frames = data[frame].to_numpy()
        return frames - earliest(frames, data)
    return data.groupby("id").cumcount().to_numpy() if "id" in data else np.arange(len(data))


def refuse_restarts(
    data: "pd.DataFrame", times: np.ndarray, where: object, eye: str | None = None, jittered: bool = False
) -> None:
    """Raise `InputError` if a clock starts again, which shows two recordings run together.

    Args:
        data: The rows. Each `id` and `face_id` has a clock of its own.
        times: Shape (rows,), in any unit.
        where: The file, for messages.
        eye: A column of eyes, which also have a clock each.
        jittered: Whether to find a new start that repeats none of the times before it, too.
    """
    import pandas as pd

    if (times[1:] >= times[:-1]).all():
        return
    owners = [name for name in ("id", named("face_id", data.columns), eye) if name in data]
    clock = pd.Series(times, data.index)
    steps = clock.groupby([data[name] for name in owners]).diff() if owners else clock.diff()
    back = steps < 0
    if not back.any():
        return
    again = back & data[owners].assign(time=times).duplicated()
    if jittered and back.sum() * MIN_RUN <= len(times):
        again |= steps < -MIN_RUN * steps[steps > 0].median()
    if again.any():
        raise InputError(
            f"{where}: time starts again in row {listing(data.index[again])}. "
            "Give each recording a file, or an id, of its own."
        )


def in_order(data: "pd.DataFrame", times: np.ndarray) -> tuple["pd.DataFrame", np.ndarray]:
    """Sort the rows and their times by time."""
    if (times[1:] >= times[:-1]).all():
        return data, times
    order = np.argsort(times, kind="stable")
    return data.iloc[order], times[order]
