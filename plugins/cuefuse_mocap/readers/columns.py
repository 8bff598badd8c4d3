"""A sheet of joint positions, a row for each frame: which columns hold the time, and which each point."""

import re
from pathlib import Path
from typing import Literal

import numpy as np

from cuefuse.errors import InputError, listing
from cuefuse.sheets import read_measurements, seconds

_TIME = re.compile(r"(?:# ?)?(?:time|time[ _]?stamp|t|seconds)[ _]?[(\[]?(s|secs?|seconds|ms|)[)\]]?", re.I)
_FRAME = re.compile(r"frame[ _]?(#|index|idx|number|num|no|id)?", re.I)
_INDEX = re.compile(r"index|unnamed: \d+", re.I)
_CONFIDENCE = "visibility|confidence|likelihood|score|conf|vis"
# Characters in the name of a point's column. Matching takes time as the square of this.
MAX_NAME = 200
# As in LeftKneeX, knee_l.x (mm), x_12 and v12.
_FORMS = [
    re.compile(rf"(?P<point>.+?)[\W_]*(?P<part>[xyz]|{_CONFIDENCE}|(?<=[\W_])[vc])(?: ?[(\[]\w+[)\]])?", re.I),
    re.compile(rf"(?P<part>{_CONFIDENCE}|[xyzvc])(?=[\W_\d])[\W_]*(?P<point>.+)", re.I),
]


def read_points(
    path: Path, header: bool | None, decimal: Literal[".", ","] | None
) -> tuple[np.ndarray, list[str], np.ndarray | None, np.ndarray]:
    """Read a sheet with a row for each frame.

    Args:
        path: A CSV or xlsx file.
        header, decimal: Whether it has column names, and its decimal mark. None infers them.

    Returns:
        values: Shape (rows, points, 3), or (rows, points, 4) if the sheet has confidences. A missing z is NaN, and
            a missing confidence 1. If the columns do not name points, the shape is (rows, columns).
        names: The points' names, if any.
        times: Seconds from the first row, shape (rows,), or None without a time column.
        frames: Frame numbers from zero, shape (rows,).
    """
    data = read_measurements(path, header=header, decimal=decimal, is_time=lambda name: bool(_TIME.fullmatch(name)))
    # numpy.savetxt puts "# " before the first name.
    data = data.rename(columns=lambda name: name.removeprefix("# "))
    columns = data.columns.tolist()
    times = None
    frames = np.arange(len(data), dtype=np.float64)
    clock = next(filter(None, map(_TIME.fullmatch, columns)), None)
    if clock:
        cells = data[clock[0]]
        times = cells.to_numpy() if cells.dtype.kind == "f" else seconds(cells, f"{path}, column '{clock[0]}'")
        times = _from_zero(times, clock[0]) / (1000 if clock[1].lower() == "ms" else 1)
    numeric = [name for name in columns if data[name].dtype.kind == "f"]
    counter = next(filter(_FRAME.fullmatch, numeric), None)
    if counter:
        frames = _from_zero(data[counter].to_numpy(), counter)
    rest = [name for name in numeric if not any(form.fullmatch(name) for form in (_TIME, _FRAME, _INDEX))]
    points = max((_points(rest, form) for form in _FORMS), key=len)
    if not points:
        return data[rest].to_numpy(), [], times, frames
    values = np.full((len(data), len(points), 4), np.nan)
    values[..., 3] = 1
    for place, parts in enumerate(points.values()):
        values[:, place, list(parts)] = data[list(parts.values())].to_numpy()
    is_rated = any(3 in parts for parts in points.values())
    return values if is_rated else values[..., :3], list(points), times, frames


def _points(columns: list[str], form: re.Pattern[str]) -> dict[str, dict[int, str]]:
    """For each point with an x and a y, its columns by their place in (x, y, z, confidence)."""
    points: dict[str, dict[int, str]] = {}
    for match in filter(None, (form.fullmatch(name) for name in columns if len(name) <= MAX_NAME)):
        place = {"x": 0, "y": 1, "z": 2}.get(match["part"].lower(), 3)
        points.setdefault(match["point"], {})[place] = match[0]
    names = [name for name, parts in points.items() if parts.keys() >= {0, 1}]
    # Numbered columns may have been sorted as text: x1, x10, x11.
    if "".join(names).isdecimal():
        names.sort(key=float)
    return {name: points[name] for name in names}


def _from_zero(values: np.ndarray, column: str) -> np.ndarray:
    wrong = ~np.isfinite(values) | (np.diff(values, prepend=-np.inf) <= 0)
    if wrong.any():
        raise InputError(
            f"the column '{column}' is empty or does not go up in data row {listing(np.flatnonzero(wrong) + 1)}. "
            "Keep one row for each frame, in order, and one person to a file."
        )
    return values - values[:1]
