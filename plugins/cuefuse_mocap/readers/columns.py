"""A table with one row of names: which columns hold the time, and which each point."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from cuefuse.errors import InputError, choices, listing
from cuefuse.sheets import seconds
from cuefuse_mocap.readers.base import check_size
from cuefuse_mocap.readers.points import CONFIDENCE, FRAME, TIME, Points, from_zero, ticks_per_second

if TYPE_CHECKING:
    import pandas as pd

# Characters in the name of a point's column. Matching takes time as the square of this.
MAX_NAME = 200
_INDEX = re.compile(r"index|unnamed: \d+", re.I)
# As in LeftKneeX and knee_l.x (mm); x_12 and v12; pose_x12.
_FORMS = [
    re.compile(rf"(?P<point>.+?)[\W_]*(?P<part>[xyz]|{CONFIDENCE}|(?<=[\W_])[vc])(?: ?[(\[]\w+[)\]])?", re.I),
    re.compile(rf"(?P<part>{CONFIDENCE}|[xyzvc])(?=[\W_\d])[\W_]*(?P<point>.+)", re.I),
    re.compile(rf"(?P<group>.+?[\W_])(?P<part>{CONFIDENCE}|[xyzvc])[\W_]?(?P<point>\d+)", re.I),
]
_PART = re.compile(rf"[xyz]|{CONFIDENCE}", re.I)
# The column that says which point a row is about, in a table with a row for each point of each frame.
_POINT = re.compile(
    r"(landmark|lm|joint|key_?point|marker|body_?part|point|node)[ _]?(name|id|index|idx)?|name|id", re.I
)
_WORLD = re.compile(r"world[\W_]|[\W_]?world", re.I)
_NUMBERED = re.compile(r"(\D*)(\d{1,9})")
# What may stand around every point's name, as in 11_left_shoulder and LASI Pos.
_EXTRAS = [re.compile(r"^\d+[\W_]+(?=[^\W\d])"), re.compile(r"[\W_]pos(ition)?$", re.I)]
_BODY = re.compile("pose|body", re.I)
# The column that says whom a row is about.
_PERSON = re.compile(r"(person|subject|participant|individual|track|body(?=.))[ _]?(id|index|idx|number|no)?", re.I)
# A count of frames, which may instead be their total.
_COUNT = re.compile(r"frame[ _]?(count|counter|nr)", re.I)
_DATE = re.compile(r"\d{4}-\d\d-\d\d[ T]\d")
# Scripts number MediaPipe Holistic's landmarks straight through: 33 of the body, and then 468 of the face.
BODY_LANDMARKS, FACE_LANDMARKS = 33, 468


def one_track(data: "pd.DataFrame", subject: str | None) -> "pd.DataFrame":
    """The rows of one person, `subject` if the table has several, under the frame numbers that it counts."""
    for column in filter(_PERSON.fullmatch, data.columns):
        people = data[column].dropna().astype(str).str.removesuffix(".0")
        known = [name for name in people.unique() if name]
        if len(known) < 2:
            continue
        if subject is None:
            raise InputError(
                f"its column '{column}' names several people: {listing(known)}. Pick one with "
                f'reader = {{subject = "{known[0]}"}}, or remove the column if they are the same person.'
            )
        if subject not in known:
            raise InputError(f"its column '{column}' has no subject '{subject}'. {choices(subject, known)}")
        data = data.loc[people.index[people == subject]]
    counts = [name for name in filter(_COUNT.fullmatch, data.columns) if data[name].dtype.kind == "f"]
    if counts and (np.diff(data[counts[0]]) > 0).all() and not any(map(FRAME.fullmatch, data.columns)):
        return data.rename(columns={counts[0]: "frame"})
    return data


def named_points(data: "pd.DataFrame", world: bool = False) -> Points:
    """Find the points in a table.

    Args:
        data: A row for each frame, or for each point of each frame. Columns of numbers are float64.
        world: Whether to take the columns that are called "world", where it has others as well.

    Returns:
        Values of shape (frames, points, 3), or (frames, points, 4) if it has confidences. A missing z is NaN, and a
        missing confidence 1. If the columns do not name points, the shape is (rows, columns).
    """
    # numpy.savetxt puts "# " before the first name.
    data = data.rename(columns=lambda name: name.removeprefix("# "))
    data = _row_for_each_frame(_world_landmarks(data) if world else data)
    numeric = [name for name, kind in data.dtypes.items() if kind.kind == "f"]
    rest = [name for name in numeric if not any(form.fullmatch(name) for form in (TIME, FRAME, _INDEX))]
    points = _in_order(max((find_points(rest, form) for form in _FORMS), key=len))
    times, frames = clocks(data)
    if not points:
        return Points(data[rest].to_numpy(), [], times, frames)
    if len(points) == BODY_LANDMARKS + FACE_LANDMARKS and are_numbered(list(points)):
        points = dict(list(points.items())[:BODY_LANDMARKS])
    names = list(points)
    for extra in _EXTRAS:
        if all(map(extra.search, names)):
            names = [extra.sub("", name) for name in names]
    return Points(gathered(data, list(points.values())), names, times, frames)


def clocks(data: "pd.DataFrame") -> tuple[np.ndarray | None, np.ndarray | None]:
    """A table's seconds and its frame numbers, both from zero. Either is None if no column is named so."""
    times = frames = None
    clock = next(filter(None, map(TIME.fullmatch, data.columns)), None)
    if clock:
        times = from_zero(_as_numbers(data[clock[0]]), clock[0]) / ticks_per_second(clock)
    counter = next((name for name in filter(FRAME.fullmatch, data.columns) if data[name].dtype.kind == "f"), None)
    if counter:
        frames = from_zero(data[counter].to_numpy(), counter)
    return times, frames


def _as_numbers(clock: "pd.Series") -> np.ndarray:
    """A column of times, with seconds for its dates or its h:mm:ss."""
    import pandas as pd

    if clock.dtype.kind == "f":
        return clock.to_numpy()
    if len(clock) and _DATE.match(str(clock.iloc[0])):
        moments = pd.to_datetime(clock, format="ISO8601", utc=True, errors="coerce")
        return (moments - moments.iloc[0]).dt.total_seconds().to_numpy()
    return seconds(clock, f"column '{clock.name}'")


def gathered(data: "pd.DataFrame", points: Sequence[Mapping[int, str | int]]) -> np.ndarray:
    """Frames × points × 3 or 4, from each point's columns by their place in (x, y, z, confidence)."""
    check_size(len(data), len(points))
    is_rated = any(3 in parts for parts in points)
    values = np.full((len(data), len(points), 4 if is_rated else 3), np.nan)
    values[..., 3:] = 1
    for place, parts in enumerate(points):
        for part, column in parts.items():
            if data[column].dtype.kind != "f":
                raise InputError("it has words among its coordinates. Correct or empty those cells.")
            values[:, place, part] = data[column].to_numpy()
    return values


def find_points(columns: list[str], form: re.Pattern[str] = _FORMS[0]) -> dict[str, dict[int, str]]:
    """For each point with an x and a y, its columns by their place in (x, y, z, confidence)."""
    points: dict[str, dict[int, str]] = defaultdict(dict)
    for match in filter(None, (form.fullmatch(name) for name in columns if len(name) <= MAX_NAME)):
        name = match.groupdict().get("group", "") + match["point"]
        points[name][{"x": 0, "y": 1, "z": 2}.get(match["part"].lower(), 3)] = match[0]
    return {name: parts for name, parts in points.items() if parts.keys() >= {0, 1}}


def are_numbered(names: list[str]) -> bool:
    """Whether the names, such as landmark_0 and landmark_1, say nothing but an order."""
    numbers = [int(match[2]) if match else -1 for match in map(_NUMBERED.fullmatch, names)]
    return numbers in (list(range(len(names))), list(range(1, len(names) + 1)))


def _in_order(points: dict[str, dict[int, str]]) -> dict[str, dict[int, str]]:
    """Numbered points by their numbers, as they may have been sorted as text, and without a face's and hands'."""
    matches = list(filter(None, map(_NUMBERED.fullmatch, points)))
    if len(matches) < len(points):
        return points
    matches = [match for match in matches if _BODY.search(match[1])] or matches
    if len({match[1] for match in matches}) > 1:
        return points
    return {match[0]: points[match[0]] for match in sorted(matches, key=lambda match: int(match[2]))}


def _world_landmarks(data: "pd.DataFrame") -> "pd.DataFrame":
    """The table with each column such as nose_world_x in the place of nose_x."""
    shorter = {name: _WORLD.sub("", name) for name in data.columns if _WORLD.search(name)}
    if len(set(shorter.values())) < len(shorter):
        return data
    return data.drop(columns=list(shorter.values()), errors="ignore").rename(columns=shorter)


def _row_for_each_frame(data: "pd.DataFrame") -> "pd.DataFrame":
    """The table itself, unless it has columns x and y and a row for each point of each frame."""
    import pandas as pd

    parts = [name for name in filter(_PART.fullmatch, data.columns) if data[name].dtype.kind == "f"]
    keys = [*filter(FRAME.fullmatch, data.columns), *filter(TIME.fullmatch, data.columns)]
    labels = list(filter(_POINT.fullmatch, data.columns))
    if not (keys and labels and {"x", "y"} <= {name.lower() for name in parts}):
        return data
    # Names say more than numbers, and a column of one value is a person's.
    label = max(labels, key=lambda name: (data[name].nunique(), data[name].dtype.kind != "f"))
    data = data.dropna(subset=[keys[0], label])
    if data.duplicated([keys[0], label]).any():
        raise InputError(f"a '{label}' comes twice in one '{keys[0]}'. Keep one person to a file.")
    rows, _ = pd.factorize(data[keys[0]])
    places, names = pd.factorize(data[label])
    wide = data.drop_duplicates(keys[0])[keys].reset_index(drop=True)
    check_size(len(wide), len(names))
    values = np.full((len(wide), len(names), len(parts)), np.nan)
    values[rows, places] = data[parts].to_numpy()
    columns = [f"{str(name).removesuffix('.0')}_{part}" for name in names for part in parts]
    return pd.concat([wide, pd.DataFrame(values.reshape(len(wide), -1), columns=columns)], axis=1)
