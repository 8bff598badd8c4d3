"""Joint positions as bare numbers, in NumPy arrays or sheets, whose order a named layout gives."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from cuefuse.errors import InputError
from cuefuse.layouts import LAYOUTS, MAX_GAP, Layout, assemble
from cuefuse.npy import open_npy
from cuefuse.signals import Skeleton
from cuefuse_mocap.readers.base import (
    Confidence,
    JointMap,
    PositiveNumber,
    Seconds,
    SkeletonReader,
    check_size,
    without_placeholders,
)
from cuefuse_mocap.readers.columns import read_points
from cuefuse_mocap.readers.keypoints import MIN_CONFIDENCE, in_space, lacks_depth, standing
from cuefuse_mocap.readers.placement import Axis, PoseSample, Unit
from cuefuse_mocap.readers.rigs import RIGS

LayoutName = Literal["kinect20", "kinect25", "mediapipe33", "coco17", "coco18", "body25", "gait16", "xsens23"]

# No body has one bone this many times as long for its kind as another; joints in the wrong order do.
OUT_OF_PROPORTION = 3.0
# Coordinates that span more than this beside a third between 0 and 1 are pixels beside a confidence.
PIXELS = 20
# How far outside the picture, as a share of its size, a pose estimator may put a point.
BEYOND_EDGE = 0.05
# The share of the body's extent that a joint may move in one frame.
FIRST_STEP = 0.1
# Metres within which a pelvis that is pinned to the origin stays.
PINNED = 0.02
# Seconds between frames beyond which a time column is more likely in milliseconds.
MAX_STEP = 2.0


class JointArrayReader(SkeletonReader):
    """Joint positions in .npy, CSV or xlsx: a row for each frame, with named columns or in a named layout.

    Args:
        layout: The order of the points: a known layout, or a name for each.
        rate: Frames a second, where there is no time column or it is not to be used.
        joints: For a joint of the vocabulary, the file's name for it, or several names whose mean it is.
        subject: The prefix of one person's names, in a file of several people.
        up: The file's axis that points up.
        units: The file's unit of length, by name or in metres.
        mirrored: Whether the file's axes are left-handed.
        flat: Whether the points lie in a picture, so that a third number is a confidence and not depth.
        min_confidence: Points below this are unseen.
        max_gap: The longest gap to fill, in seconds.
        header: Whether a sheet has column names, where it leaves that open.
        decimal: A sheet's decimal mark, where it leaves that open.
    """

    suffixes = (".npy", ".csv", ".tsv", ".txt", ".xlsx")

    def __init__(
        self,
        layout: LayoutName | list[str] | None = None,
        rate: PositiveNumber | None = None,
        joints: JointMap | None = None,
        subject: str | None = None,
        up: Axis | None = None,
        units: Unit | PositiveNumber | None = None,
        mirrored: bool | None = None,
        flat: bool | None = None,
        min_confidence: Confidence = MIN_CONFIDENCE,
        max_gap: Seconds = MAX_GAP,
        header: bool | None = None,
        decimal: Literal[".", ","] | None = None,
    ) -> None:
        super().__init__(joints, subject, up, units, mirrored, max_gap)
        self.layout = layout
        self.rate = rate
        self.flat = flat
        self.min_confidence = min_confidence
        self.header = header
        self.decimal = decimal

    def _duration(self, path: Path) -> float | None:
        return len(_array(path)) / self.rate if self.rate and path.suffix.lower() == ".npy" else None

    def _read(self, path: Path) -> Skeleton:
        values, names, times = self._load(path)
        layout: Layout = ()
        # Columns that name their joints need no layout, and are believed before one.
        if isinstance(self.layout, list):
            names = self.layout
        elif self.layout and 2 * len(RIGS.find(names, self.subject)) <= len(names):
            layout = LAYOUTS[self.layout]
        elif not names:
            raise InputError(f"its joints have no names. {_layouts_that_fit(values)}")
        points, confidence, flat = self._split(_by_point(values, len(layout or names)))
        if layout:
            layout = _head_first(layout, points) if self.layout == "kinect20" else layout
            skeleton = assemble(points, layout, times, confidence=confidence, max_gap=self.max_gap)
        else:
            skeleton = self._from_names(points, names, times)
        flat = flat or (self.flat is None and lacks_depth(skeleton))
        if layout:
            self._check_proportions(skeleton, flat)
        skeleton = self._placed(replace(skeleton, flat=flat), "-y" if flat else "y")
        reach = np.linalg.norm(skeleton.joint("pelvis"), axis=1)
        pinned = (reach < PINNED).any() and not (reach >= PINNED).any()  # NaN is neither.
        skeleton = replace(skeleton, root_relative=bool(pinned))
        return standing(skeleton) if flat else skeleton

    def _load(self, path: Path) -> tuple[np.ndarray, list[str], np.ndarray]:
        """The values, the names of the points if the file has them, and the times."""
        names: list[str] = []
        if path.suffix.lower() == ".npy":
            values = _array(path)
            check_size(len(values), values[:1].size // 3)
            times, frames = None, np.arange(len(values))
        else:
            values, names, times, frames = read_points(path, self.header, self.decimal)
            check_size(len(values), values.shape[1])
        if self.rate:
            times = frames / self.rate
        elif times is None:
            raise InputError("it has no times. Give the frames a second, as in reader = {rate = 30}.")
        elif times[-1] > MAX_STEP * len(times):
            raise InputError("its times do not look like seconds. Call the column time_ms, or give the option rate.")
        return np.asarray(values, dtype=np.float64), names, times

    def _split(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray | None, bool]:
        """Points (frames × points × 3, NaN where unseen), their confidence, and whether they are in a picture."""
        third = values[..., 2:3]
        low = np.fmin.reduce(third, axis=None, initial=np.nan)
        high = np.fmax.reduce(third, axis=None, initial=np.nan)
        is_share = values.shape[2] == 3 and low >= 0 and 0 < high <= 1
        if np.isnan(high) or self.flat:
            flat = True
        else:
            flat = bool(self.flat is None and is_share and _is_in_pixels(values[..., :2]))
        points = _with_origin(values[..., : 2 if flat else 3])
        confidence = None
        if values.shape[2] == 4 or (flat and is_share):
            confidence = np.nan_to_num(values[..., -1]).clip(0, 1)
            points[confidence < self.min_confidence] = np.nan
        return in_space(points) if flat else points, confidence, flat

    def _check_proportions(self, skeleton: Skeleton, flat: bool) -> None:
        if flat or not np.isfinite(skeleton.positions).any():
            return
        sizes = PoseSample(skeleton).sizes
        if len(sizes) and sizes[-1] > OUT_OF_PROPORTION * sizes[0]:
            raise InputError(
                f"in the layout '{self.layout}' its bones are not a person's, so its joints are in another order. "
                'Name them in order, as in layout = ["head", "neck", "left_shoulder", ...].'
            )


def _array(path: Path) -> np.ndarray:
    stored = open_npy(path)
    if stored.dtype.kind not in "fiu" or stored.ndim not in (2, 3):
        raise InputError(f"it holds {stored.dtype} of shape {stored.shape}. Save numbers as frames × joints × 3.")
    return stored


def _is_in_pixels(points: np.ndarray) -> bool:
    """Whether frames × points × 2 lie in a picture, so that a third number between 0 and 1 is a confidence."""
    points = without_placeholders(points)
    if np.isfinite(points).any() and not (np.abs(points - 0.5) > 0.5 + BEYOND_EDGE).any():
        raise InputError(
            "all its numbers lie between 0 and 1. Give reader = {flat = true} if they are x, y and a confidence, "
            "or flat = false if the third is depth."
        )
    return bool((_extent(points) > PIXELS).any())


def _extent(points: np.ndarray) -> np.ndarray:
    """Frames × coordinates: how far the points that are seen spread."""
    return np.fmax.reduce(points, axis=1) - np.fmin.reduce(points, axis=1)


def _with_origin(raw: np.ndarray) -> np.ndarray:
    """Frames × points × coordinates with NaN for placeholders, but not for a joint that was made the origin."""
    points = without_placeholders(raw)
    seen = np.flatnonzero(np.isfinite(points[..., 0]).any(axis=1))
    first = np.flatnonzero((raw[seen[:1]] == 0).all(axis=2))
    always = [place for place in first if not raw[seen, place].any()]
    # It is at zero whenever anything is seen, and amid the others.
    if len(always) == 1 and (np.nanmin(points, axis=(0, 1)) * np.nanmax(points, axis=(0, 1)) <= 0).all():
        points[seen, always[0]] = 0
    # Or it sets out from there.
    elif len(first) == 1 and len(seen) > 1:
        following = points[seen[1:2]]
        if np.linalg.norm(following[0, first[0]]) < FIRST_STEP * _extent(following).max():
            points[seen[0], first[0]] = 0
    return points


def _fits(values: np.ndarray, points: int) -> bool:
    """Whether each frame has 2, 3 or 4 numbers for each of so many points."""
    shapes = [(points, width) if values.ndim == 3 else (points * width,) for width in (2, 3, 4)]
    return values.shape[1:] in shapes


def _by_point(values: np.ndarray, points: int) -> np.ndarray:
    """Frames × points × 2, 3 or 4."""
    if not points or not _fits(values, points):
        raise InputError(
            f"its shape is {values.shape}, and the layout needs frames × {points} × 3. {_layouts_that_fit(values)}"
        )
    return values.reshape(len(values), points, -1)


def _layouts_that_fit(values: np.ndarray) -> str:
    fitting = [f'layout = "{name}"' for name, layout in LAYOUTS.items() if _fits(values, len(layout))]
    listed = 'layout = ["pelvis", "neck", ...] with a name for each point'
    return f"Give the reader {', or '.join([*fitting, listed])}. Layouts: {', '.join(LAYOUTS)}."


def _head_first(layout: Layout, points: np.ndarray) -> Layout:
    """Kinect's SDK lists the trunk from the pelvis up, and UTD-MHAD from the head down. The hips tell which."""
    hips = points[:, [layout.index("left_hip"), layout.index("right_hip")]].mean(axis=1)
    first, fourth = (np.linalg.norm(points[:, place] - hips, axis=1) for place in (0, 3))
    return (*layout[3::-1], *layout[4:]) if (first > fourth).sum() > (first < fourth).sum() else layout
