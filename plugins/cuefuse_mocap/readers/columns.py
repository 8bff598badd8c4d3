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
_SURENESS = "visibility|confidence|likelihood|score|conf|vis"
# Characters in the name of a point's column. Matching takes time as the square of this.
MAX_NAME = 200
# As in LeftKneeX, knee_l.x (mm), x_12 and v12.
_FORMS = [
    re.compile(rf"(?P<point>.+?)[\W_]*(?P<part>[xyz]|{_SURENESS}|(?<=[\W_])[vc])(?: ?[(\[]\w+[)\]])?", re.I),
    re.compile(rf"(?P<part>{_SURENESS}|[xyzvc])(?=[\W_\d])[\W_]*(?P<point>.+)", re.I),
]


def read_points(
    path: Path, header: bool | None, decimal: Literal[".", ","] | None
) -> tuple[np.ndarray, list[str], np.ndarray | None, np.ndarray]:
    """A sheet's values, the names of its points, its times if it has any, and its rows' frame numbers.

    The values are rows × points × (x, y, z, confidence), where z is NaN and confidence one if the sheet has
    none. If its columns do not name points, they are rows × columns.
    """
    data = read_measurements(path, header=header, decimal=decimal, is_time=lambda name: bool(_TIME.fullmatch(name)))
    # numpy.savetxt puts "# " before the first name.
    data = data.rename(columns=lambda name: name.removeprefix("# "))
    columns = data.columns.tolist()
    times, frames = None, np.arange(len(data), dtype=np.float64)
    if clock := next(filter(None, map(_TIME.fullmatch, columns)), None):
        cells = data[clock[0]]
        times = cells.to_numpy() if cells.dtype.kind == "f" else seconds(cells, f"{path}, column '{clock[0]}'")
        times = _from_zero(times, clock[0]) / (1000 if clock[1].lower() == "ms" else 1)
    numeric = [name for name in columns if data[name].dtype.kind == "f"]
    if counter := next(filter(_FRAME.fullmatch, numeric), None):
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
    return {name: points[name] for name in (sorted(names, key=float) if "".join(names).isdecimal() else names)}


def _from_zero(values: np.ndarray, column: str) -> np.ndarray:
    wrong = ~np.isfinite(values) | (np.diff(values, prepend=-np.inf) <= 0)
    if wrong.any():
        raise InputError(
            f"the column '{column}' is empty or does not go up in data row {listing(np.flatnonzero(wrong) + 1)}. "
            "Keep one row for each frame, in order, and one person to a file."
        )
    return values - values[:1]
