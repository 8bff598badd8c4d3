"""Files of arrays (.npy, .npz, .mat): which variable holds the points, and what the others say about them."""

import re
from pathlib import Path

import numpy as np

from cuefuse.errors import InputError, choices, listing
from cuefuse.npy import open_npy
from cuefuse.sheets.npz import read_npz
from cuefuse_mocap.readers.base import check_size
from cuefuse_mocap.readers.matlab import read_mat
from cuefuse_mocap.readers.names import MIN_NAMES, name_key
from cuefuse_mocap.readers.points import CONFIDENCE, TIME, Points, from_zero, stated_rate, ticks_per_second

ARRAY_FILES = (".npy", ".npz", ".mat")
# Numbers for each point: x and y, then perhaps z, a confidence or both.
WIDTHS = (2, 3, 4)
# Where Qualisys keeps its labelled markers, in millimetres with Z up. Their fourth number is a residual.
LABELLED = ".Trajectories.Labeled.Data"
_CONFIDENCE = re.compile(rf"(keypoints?)?({CONFIDENCE})s?")
_OTHER_QUANTITY = re.compile(r"rot|ori|quat|angle|vel|acc|box|force|gyr", re.I)


def read_variables(path: Path, variable: str | None) -> Points:
    """Read the array of points in a file, with its axes as they are stored.

    Args:
        path: A file that ends in one of `ARRAY_FILES`.
        variable: The array's name. By default it is the only one that could hold points.
    """
    if path.suffix.lower() == ".npy":
        return Points(_checked(open_npy(path)))
    variables = read_npz(path) if path.suffix.lower() == ".npz" else read_mat(path)
    name = variable or _only_candidate(variables)
    if name not in variables:
        raise InputError(f"it has no variable '{name}'. {choices(name, variables)}")
    values = _checked(variables[name])
    # What stands beside the array in its struct comes last, and so counts before the rest.
    beside = sorted(variables, key=lambda other: other.startswith(name.rpartition(".")[0]))
    others = {other.rpartition(".")[2]: variables[other] for other in beside if other != name}
    numbers = {key: array.squeeze() for key, array in others.items() if array.dtype.kind in "fiu"}
    scalars = {name_key(key): float(array) for key, array in numbers.items() if not array.ndim}
    points = Points(values, rate=stated_rate(scalars))
    for array in others.values():
        if array.dtype.kind in "OUS" and array.size >= MIN_NAMES and array.size in values.shape:
            names = [text.decode(errors="replace") if isinstance(text, bytes) else str(text) for text in array.flat]
            points.names = names if len(set(names)) > len(names) / 2 else points.names
    has_room = values.shape[2:] in ((2,), (3,))  # For a confidence after x, y and z.
    for key, array in numbers.items():
        clock = TIME.fullmatch(key) or TIME.fullmatch(key.removesuffix("s"))
        if clock and array.ndim == 1 and len(array) in values.shape:
            points.times = from_zero(array.astype(np.float64), key) / ticks_per_second(clock)
        elif _CONFIDENCE.fullmatch(name_key(key)) and array.shape == values.shape[:2] and has_room:
            depth = np.full((*array.shape, 3 - values.shape[2]), np.nan)
            points.values = np.dstack([values, depth, array])
    if name.endswith(LABELLED) and values.ndim == 3:
        points.values, points.unit, points.up = values[:, :3].transpose(2, 0, 1), "mm", "z"
    return points


def _checked(stored: np.ndarray) -> np.ndarray:
    """The array without spare axes of length 1, if it is of a kind and size that points may have."""
    while stored.ndim > 3 and 1 in stored.shape:
        stored = stored.squeeze(stored.shape.index(1))
    if stored.dtype.kind not in "fiu" or stored.ndim not in (2, 3):
        apart = ", a file for each person and recording" if stored.ndim > 3 else ""
        raise InputError(
            f"it holds {stored.dtype} of shape {stored.shape}. Save numbers as frames × joints × 3{apart}."
        )
    check_size(max(stored.size // 3, min(stored.size, 1)), 1)
    return stored


def _only_candidate(variables: dict[str, np.ndarray]) -> str:
    """The name of the one array that could hold points: by its axes, and then by what it is called."""
    shapes = {name: array.squeeze().shape for name, array in variables.items() if array.dtype.kind in "fiu"}
    solid = [name for name, shape in shapes.items() if len(shape) > 2 and set(shape) & set(WIDTHS)]
    names = solid or [name for name, shape in shapes.items() if len(shape) > 1]
    names = [name for name in names if name.endswith(LABELLED)] or names
    names = [name for name in names if not _OTHER_QUANTITY.search(name.rpartition(".")[2])] or names
    if not names:
        raise InputError(
            "it holds no array of positions. Tables and pickled objects are not read: "
            "save plain numbers as frames × joints × 3."
        )
    if len(names) > 1:
        found = listing(f"{name} {shapes[name]}" for name in names)
        raise InputError(f'it holds several arrays: {found}. Pick one with reader = {{variable = "{names[0]}"}}.')
    return names[0]
