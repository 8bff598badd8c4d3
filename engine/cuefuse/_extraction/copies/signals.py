"""The sketch of each kind of signal."""

from typing import Any

import numpy as np

from cuefuse._extraction.copies import fingerprint, series, text
from cuefuse._extraction.copies.neighbours import Sketch, measured, standardised
from cuefuse.signals import Skeleton, Table, Text, Waveform

SKETCHED = (Skeleton, Table, Text, Waveform)
# The share of a squared distance by which it varies through the arithmetic of a file's rotations alone.
MIN_MOVEMENT = 1e-4
# Joints that most formats have, in pairs whose distance changes as a person moves.
_LIMBS = (
    ("left_hand", "right_hand"),
    ("left_hand", "right_shoulder"),
    ("right_hand", "left_shoulder"),
    ("left_elbow", "right_elbow"),
    ("left_foot", "right_knee"),
    ("right_foot", "left_hip"),
)


def sketch(signal: Any) -> Sketch | None:
    """Sketch one recording's signal, of a class in `SKETCHED`. None where two people could well share it."""
    if isinstance(signal, Waveform):
        return fingerprint.sketch(signal)
    if isinstance(signal, Text):
        return text.sketch(signal.text)
    if isinstance(signal, Table):
        return series.sketch(_numbers(signal))
    return _skeleton(signal)


def _numbers(table: Table) -> np.ndarray:
    """Rows × columns, in the order of their names. A series' categories are numbered; a single row's are left out."""
    order = np.argsort([str(name).casefold() for name in table.data.columns.tolist()], kind="stable")
    is_number = np.array([kind.kind in "fiub" for kind in table.data.dtypes.tolist()], dtype=bool)[order]
    if is_number.all():  # Ordering an array takes a tenth of the time that ordering a DataFrame does.
        return table.data.to_numpy(float, na_value=np.nan)[:, order]
    data = table.data.iloc[:, order]
    columns = [data.iloc[:, is_number].to_numpy(float, na_value=np.nan)]
    if len(data) > 1:
        columns += [cells.astype(str).factorize()[0] for _, cells in data.iloc[:, ~is_number].items()]
    return np.column_stack(columns)


def _skeleton(skeleton: Skeleton) -> Sketch | None:
    """Sketch the squared distances between joints, which depend on neither the axes nor the origin."""
    limbs = np.stack([skeleton.joint(one) - skeleton.joint(other) for one, other in _LIMBS], axis=1)
    all_squares = np.square(measured(limbs)).sum(axis=2)
    all_coordinates = skeleton.positions.reshape(len(limbs), 3 * len(skeleton.joints))
    frames = series.sampled(len(limbs))
    squares = all_squares[frames]
    coordinates = measured(all_coordinates[frames])
    seen = ~np.isnan(squares)
    if len(squares) < series.MIN_SAMPLES or not seen.any():
        return series.sketch(all_coordinates)
    varying = np.fmax.reduce(coordinates) > np.fmin.reduce(coordinates)
    step = np.median(series.rounding(coordinates[:, varying])) if varying.any() else 0
    # Both ends of a distance are rounded, and its square changes by twice the distance times the error.
    mean_squares = squares.sum(axis=0, where=seen) / np.maximum(seen.sum(axis=0), 1)
    steps = 2 * np.sqrt(2 * mean_squares) * step
    # A limb that is held rigid varies only by the rounding of its format.
    moving = standardised(squares)[1] > np.maximum(steps / 2, MIN_MOVEMENT * mean_squares)
    return series.sketch(all_squares[:, moving], steps[moving]) if moving.any() else series.sketch(all_coordinates)
