"""A tracker's rows: which of their values are valid, and which face or eye each is of."""

import math
import re
from collections import Counter
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

import numpy as np

from cuefuse.errors import InputError, NoSignal, listing
from cuefuse.sheets.cells import cell_text
from cuefuse.sheets.roles import bare_heading, bookkeeping, validity_flags
from cuefuse_tables.roles import is_feature, named

if TYPE_CHECKING:
    import pandas as pd

# Pupil Labs advises discarding pupils that were found with less confidence.
MIN_PUPIL_CONFIDENCE = 0.6
# Tobii's older codes run from 0, an eye surely found, to 4. From this one on, it is not known which eye was seen.
MIN_DOUBTFUL_CODE = 2
# Faces that a table without ids is followed for at once. Those not seen for longest are given up.
MAX_FOLLOWED = 50

_FACE_ID = r"face ?(id|index|idx|number|no)|track(ing)? id"
_BOX = [rf"(face ?rect|face box|face|bbox|box) {part}" for part in ("(x|left)", "(y|top)", "(w|width)")]


def _column(data: "pd.DataFrame", pattern: str) -> str | None:
    """The first heading whose words fit a pattern."""
    return _heading(tuple(data.columns.tolist()), pattern)


@lru_cache(maxsize=1024)
def _heading(names: tuple[str, ...], pattern: str) -> str | None:
    fits = re.compile(pattern).fullmatch
    return next((name for name in names if fits(bare_heading(name))), None)


def eye_column(data: "pd.DataFrame") -> str | None:
    """The column that says which eye each row is of, if there is one."""
    if name := _column(data, "eye (id|index)"):
        return name
    name = _column(data, "eye")
    return name if name and cell_text(data[name].iloc[0]).casefold() in ("left", "right", "l", "r") else None


def is_eye_tracker(data: "pd.DataFrame") -> bool:
    """Whether the rows are an eye tracker's raw samples, which have a validity for each eye."""
    return any("left" in flag.casefold() for flag in validity_flags(data.columns.tolist()))


def without_invalid(data: "pd.DataFrame") -> "pd.DataFrame":
    """Empty the cells of a series that its validity flags, or a pupil's low confidence, disown."""
    names = data.columns.tolist()
    # `columns` heeds `success`, also in tables that no reader has seen.
    flags = {flag: scope for flag, scope in validity_flags(names).items() if flag.casefold() != "success"}
    invalid = [(_is_invalid(data[flag]), scope) for flag, scope in flags.items()]
    if "norm_pos_x" in names and "confidence" in names and data["confidence"].dtype.kind == "f":
        invalid.append((data["confidence"].to_numpy() < MIN_PUPIL_CONFIDENCE, names))
    invalid = [(rows, scope) for rows, scope in invalid if rows.any()]
    measured = set(_measured(names)) - {eye_column(data)} if invalid else set()
    for rows, scope in invalid:
        for name in measured.intersection(scope):
            data[name] = data[name].mask(rows, np.nan if data[name].dtype.kind == "f" else "")
    return data


def _measured(names: list[str]) -> list[str]:
    others = bookkeeping(names, series=True)
    return [name for name in names if is_feature(name) and name not in others]


def _is_invalid(flag: "pd.Series") -> np.ndarray:
    if flag.dtype.kind != "f":
        words = [word for word in flag.unique() if word.casefold() in ("invalid", "0", "false", "no")]
        return flag.isin(words).to_numpy()
    values = flag.to_numpy()
    if "validity" not in str(flag.name).casefold():
        return values <= 0
    # Under this heading, 0 is the worst of two values or the best of five. Zeros alone tell nothing.
    return values >= MIN_DOUBTFUL_CODE if np.fmax.reduce(values) != 1 else values == 0


def with_one_method(data: "pd.DataFrame") -> "pd.DataFrame":
    """Where each picture of an eye has a row from a 2D and from a 3D detector, keep the latter, which holds more."""
    if "method" not in data or data["method"].dtype.kind == "f" or not eye_column(data):
        return data
    methods = data["method"].unique()
    spatial = [method for method in methods if "3d" in method]
    return data[data["method"].isin(spatial)] if 0 < len(spatial) < len(methods) else data


def with_one_eye(data: "pd.DataFrame", eye: int | str | None, where: object) -> "pd.DataFrame":
    """Keep the rows of the `eye` that the reader's option names, if it names one."""
    if eye is None:
        return data
    column = eye_column(data)
    if column is None:
        raise InputError(f"{where} has no column eye_id or eye. Drop the reader's option eye.")
    wanted = [value for value in data[column].unique() if cell_text(value).casefold() == str(eye).casefold()]
    if not wanted:
        raise NoSignal(f"eye {eye} is never seen")
    return data[data[column].isin(wanted)]


def with_eyes_apart(data: "pd.DataFrame") -> "pd.DataFrame":
    """Where rows are of two eyes, give each eye columns of its own, such as `diameter_eye0` or `diameter_left`."""
    import pandas as pd

    column = eye_column(data)
    eyes = sorted(eye for eye in data[column].unique() if cell_text(eye)) if column else []
    if len(eyes) < 2:
        return data
    names = [name for name in _measured(data.columns.tolist()) if name != column]
    parts = [data.drop(columns=names).rename(columns={column: "eye_id"})]
    for eye in eyes:
        label = cell_text(eye).casefold()
        own = data[names].where(data[column] == eye, axis=0)
        parts.append(own.add_suffix(f"_eye{label}" if label.isdecimal() else f"_{label}"))
    return pd.concat(parts, axis=1)


def with_face_ids(data: "pd.DataFrame", clock: str | None) -> "pd.DataFrame":
    """Give a table that has several faces in a frame a column `face_id`, if it has none."""
    if named("face_id", data.columns):
        return data
    if column := _column(data, _FACE_ID):
        return data.rename(columns={column: "face_id"})
    box = [name for pattern in _BOX if (name := _column(data, pattern)) and data[name].dtype.kind == "f"]
    frame = _column(data, r"frame( (index|idx|number|no|id))?")
    has_box = len(box) == len(_BOX)
    # Where sensors are logged together, a frame's number repeats at later times, and so does its one face.
    moment = [name for name in ("id", frame, clock) if name in data]
    may_be_faces = (frame or clock) if has_box else (frame and _column(data, r"au \d+.*|identity|person( id)?"))
    if not may_be_faces:
        return data
    seen = data[moment + box].dropna()
    distinct = seen.drop_duplicates() if has_box else seen
    if not distinct.duplicated(moment).any():
        return data
    if not has_box:
        person = _column(data, r"identity|person( id)?")
        return data.assign(face_id=data[person].factorize()[0] if person else data.groupby(moment).cumcount())
    faces = np.full(len(data), np.nan)
    places = data.index.get_indexer(seen.index)
    frames = seen.groupby(moment, sort=False).ngroup().to_numpy()
    for rows in seen.groupby("id").indices.values() if "id" in seen else [np.arange(len(seen))]:
        faces[places[rows]] = _followed(frames[rows], seen[box].to_numpy()[rows])
    return data.assign(face_id=faces)


def _followed(frames: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Number faces by where they are: each goes on from the nearest earlier one within its own width.

    Args:
        frames: The frame of each row, shape (rows,).
        boxes: Left, top and width, shape (rows, 3).

    Returns:
        Shape (rows,). Face 0 is the most prominent, by its width summed over all frames.
    """
    faces = np.full(len(frames), -1)
    last: dict[int, list[float]] = {}
    count = 0
    order = np.argsort(frames, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(frames[order])) + 1):
        here = dict(zip(rows.tolist(), boxes[rows].tolist(), strict=True))
        pairs = [(math.dist(box, before), row, face) for row, box in here.items() for face, before in last.items()]
        for distance, row, face in sorted(pairs):
            if faces[row] < 0 and face in last and distance <= here[row][2]:
                faces[row] = face
                del last[face]
        for row, box in here.items():
            if faces[row] < 0:
                faces[row], count = count, count + 1
            last[int(faces[row])] = box
        last = dict(list(last.items())[-MAX_FOLLOWED:])
    by_prominence = np.argsort(-np.bincount(faces, boxes[:, 2]), kind="stable")
    return np.argsort(by_prominence)[faces]


def one_face(faces: np.ndarray, tracked: np.ndarray, face: int | Literal["longest"] | None) -> np.ndarray:
    """Find the rows of the face to follow.

    Args:
        faces: Each row's `face_id`, shape (rows,).
        tracked: Whether the tracker succeeded in each row.
        face: The extractor's option of that name.
    """
    import pandas as pd

    seen = Counter(faces[tracked & ~pd.isna(faces)].tolist())
    if isinstance(face, int):
        if face not in seen:
            raise NoSignal(f"face {face} is never seen")
        return faces == face
    if len(seen) > 1 and face is None:
        found = listing(f"{cell_text(number)} in {rows} rows" for number, rows in seen.items())
        raise InputError(
            f"The table holds several faces (face_id {found}). Choose one with the features' option "
            'face = NUMBER or face = "longest". In a file that does not number its faces, 0 is the most prominent.'
        )
    return faces == seen.most_common(1)[0][0] if seen else np.ones(len(faces), dtype=bool)
