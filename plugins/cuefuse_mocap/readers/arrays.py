"""Joint positions in arrays and sheets, whose names or a layout say which joints they are."""

from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from cuefuse.errors import InputError
from cuefuse.layouts import LAYOUTS, MAX_GAP, LayoutName, assemble
from cuefuse.sheets import WORKBOOKS
from cuefuse.signals import Skeleton
from cuefuse_mocap.readers.anatomy import (
    OUT_OF_PROPORTION,
    Anatomy,
    ImpossibleBody,
    in_layout,
    layout_for,
    other_layouts,
    refusal,
)
from cuefuse_mocap.readers.base import (
    Confidence,
    ImageSize,
    JointMap,
    PositiveNumber,
    Seconds,
    SkeletonReader,
    are_markers,
    check_size,
    without_placeholders,
)
from cuefuse_mocap.readers.clock import checked_rate, true_times
from cuefuse_mocap.readers.columns import are_numbered
from cuefuse_mocap.readers.exports import ExportReader
from cuefuse_mocap.readers.keypoints import (
    BEYOND_EDGE,
    MIN_CONFIDENCE,
    in_space,
    is_in_fractions,
    lacks_depth,
    picture_size,
    standing,
    without_depth,
)
from cuefuse_mocap.readers.markers import MARKERS
from cuefuse_mocap.readers.names import name_key
from cuefuse_mocap.readers.placement import Axis, PoseSample, Unit
from cuefuse_mocap.readers.points import Points
from cuefuse_mocap.readers.rigs import RIGS
from cuefuse_mocap.readers.variables import ARRAY_FILES, WIDTHS, read_variables

# Layouts that are never taken unasked, as others differ from them only in left and right, which no length shows.
NOT_GUESSED = ("gait16", "h36m17")
# Frames, spread over the recording, on which a layout is tried.
TRIED_FRAMES = 1000
# Coordinates that span more than this beside a third between 0 and 1 are pixels beside a confidence.
PIXELS = 20
# A body in pixels whose depth is less than this share of its extent has its depth in another unit.
THIN = 0.02
# The share of the body's extent that a joint may move in one frame.
FIRST_STEP = 0.1
# Metres within which a pelvis that is pinned to the origin stays.
PINNED = 0.02
# Seconds between frames beyond which a time column is more likely in milliseconds.
MAX_STEP = 2.0


class _Reading(NamedTuple):
    """One way to take a file's numbers: as frames × points × 2, 3 or 4 in a layout, and what body that gives."""

    layout: str
    values: np.ndarray
    anatomy: Anatomy


class JointArrayReader(SkeletonReader):
    """Joints or markers in arrays (.npy, .npz, .mat), CSV or workbooks, with names or in a known layout.

    It reads these exports as the program wrote them:

    - Vicon Nexus: the section Trajectories.
    - OptiTrack Motive: markers, rigid bodies, or bones in global coordinates.
    - Qualisys: a 3D `.tsv`, or the labelled trajectories of a `.mat`.
    - Xsens: the sheet Segment Position.
    - DeepLabCut: one individual, flat. It needs `rate`.
    - MediaPipe: landmarks by name or number. Those in the picture need `image_size`, and are flat by default.

    In any other sheet, name the columns like `left_knee_x` or `LKnee.X (mm)`, beside `time`, `time_ms` or `frame`. An
    array is frames × points × (x, y, z), with its axes in any order or flattened. A fourth number is a confidence.
    Other variables of an `.npz` or `.mat` file may give the names, `fps`, `time` and `scores`. MATLAB's versions 5 to
    7 are read, so save a file of version 7.3 again with `-v7`.

    Points without names need a layout. It is inferred, except for flattened arrays, `gait16` and `h36m17`:

    - `kinect20` (the SDK's or UTD-MHAD's order), `kinect25`, `xsens23` and `mediapipe33`.
    - `coco17` and `coco133`: COCO and COCO-WholeBody.
    - `coco18`, `body25` and `body25b`: OpenPose.
    - `halpe26` and `halpe136`: AlphaPose and RTMPose.
    - `h36m17`: Human3.6M, right leg first.
    - `gait16`: root, spine, neck, head; left then right shoulder, elbow, hand; left then right hip, knee, foot.

    Args:
        layout: The order of the points: a known layout, or a name for each. By default it is the one known layout
            in which they are a body.
        rate: Frames a second, where the file does not tell or is not to be believed.
        joints: For a joint of the vocabulary, the file's name for it, or several names whose mean it is.
        subject: In a file of several people, the prefix of one person's names, or their entry in a column of persons.
        up: The file's axis that points up.
        units: The file's unit of length, by name or in metres.
        mirrored: Whether the file's axes are left-handed.
        flat: Whether the points lie in a picture, so that a third number is a confidence and not depth.
        min_confidence: Points below this are unseen.
        max_gap: The longest gap to fill, in seconds.
        header: Whether a sheet has column names, where it leaves that open.
        decimal: A sheet's decimal mark, where it leaves that open.
        sheet: The name of a workbook's sheet. By default it is "Segment Position", or the only one.
        variable: The name of the array in an .npz or .mat file, such as "take.joints", where several could be meant.
        image_size: The picture's width and height in pixels, for points that are fractions of them.
        world: Whether to take MediaPipe's world landmarks from a sheet that has those in the picture too.
        check_body: Whether to refuse a skeleton that no person could have.
    """

    suffixes = (*ARRAY_FILES, ".csv", ".tsv", ".txt", *WORKBOOKS)
    name_tail = r"DLC_\w+?shuffle\d.*"  # What DeepLabCut appends to a video's name.
    former_defaults: ClassVar[dict[str, object]] = {"world": False}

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
        sheet: str | None = None,
        variable: str | None = None,
        image_size: ImageSize | None = None,
        world: bool = True,
        check_body: bool = True,
    ) -> None:
        super().__init__(joints, subject, up, units, mirrored, max_gap, check_body)
        self.layout = layout
        self.rate = rate
        self.flat = flat
        self.min_confidence = min_confidence
        self.header = header
        self.decimal = decimal
        self.sheet = sheet
        self.variable = variable
        self.image_size = image_size
        self.world = world

    def _duration(self, path: Path) -> float | None:
        if not self.rate or path.suffix.lower() != ".npy":
            return None
        values = read_variables(path, None).values
        given = LAYOUTS[self.layout] if isinstance(self.layout, str) else self.layout
        counts = [len(given)] if given else [len(layout) for layout in LAYOUTS.values()]
        frames = {len(each) for count in counts for each in _arrangements(values, count)}
        return frames.pop() / self.rate if len(frames) == 1 else None

    def _read(self, path: Path) -> Skeleton:
        if path.suffix.lower() in ARRAY_FILES:
            file = read_variables(path, self.variable)
        else:
            options = self.sheet, self.header, self.decimal, self.world, self.subject
            file = ExportReader(self._count_known, *options, every_row=not (self.check_body or self.subject)).read(path)
        check_size(len(file.values), 1)
        if not (self.rate or file.rate or file.times is not None):
            raise InputError("it has no times. Give the frames a second, as in reader = {rate = 30}.")
        names = self.layout if isinstance(self.layout, list) else file.names
        layout = None
        if self._goes_by_names(names):
            values = _arranged(file.values, len(names))[0]
            # No marker stays at the origin, so its zeros are gaps.
            is_markers = self.check_body and are_markers(*(each.find(names, self.subject) for each in (RIGS, MARKERS)))
            points, _, flat = self._split(values, may_hold_origin=not is_markers)
            skeleton, flat = self._in_one_scale(self._from_names(points, names, self._times(file, len(points))), flat)
        else:
            layout, values = self._reading(file.values)
            points, confidence, flat = self._split(values)
            times = self._times(file, len(points))
            skeleton = assemble(points, layout_for(layout, points), times, confidence=confidence, max_gap=self.max_gap)
            skeleton, flat = self._in_one_scale(skeleton, flat)
            self._check_proportions(skeleton, flat)
        guessed = self.check_body and not flat and _are_world_landmarks(values)
        up, unit = "-y" if flat else file.up, file.unit or ("m" if guessed else "")
        try:
            skeleton = self._placed(replace(skeleton, flat=flat), up, unit, file.fixed_up, guessed)
        except ImpossibleBody as error:
            bodies = self._bodies(file.values) if layout else []
            fitting = dict.fromkeys(reading.layout for reading in bodies if reading.layout != layout)
            if not (fitting or flat) and values.shape[2] == 4 and _is_a_body_in_a_picture(skeleton):
                remedy = "Its depth is too rough, or in another unit: give flat = true."
                raise refusal(error.fault, remedy, layout) from None
            if not layout:
                raise
            raise refusal(error.fault, other_layouts(list(fitting)), layout) from None
        reach = np.linalg.norm(skeleton.joint("pelvis"), axis=1)
        pinned = (reach < PINNED).any() and not (reach >= PINNED).any()  # NaN is neither.
        skeleton = replace(skeleton, root_relative=bool(pinned))
        return standing(skeleton) if flat else skeleton

    def _count_known(self, names: list[str]) -> int:
        """How many joints or markers the names stand for. One that the option `joints` gives outweighs them all."""
        wanted = [name for given in self.joints.values() for name in given]
        keys = {name_key(name.rpartition(":")[2]) for name in names}
        mapped = sum(name_key(name.rpartition(":")[2]) in keys for name in wanted)
        return 100 * mapped + max(RIGS.count(names), MARKERS.count(names))

    def _goes_by_names(self, names: list[str]) -> bool:
        """Points that name their joints need no layout, and are believed before one."""
        if isinstance(self.layout, list):
            return True
        if self.layout:
            return 2 * len(RIGS.find(names, self.subject)) > len(names)
        has_layout = are_numbered(names) and any(len(layout) == len(names) for layout in LAYOUTS.values())
        return bool(names) and (bool(self.joints) or not has_layout)

    def _times(self, file: Points, count: int) -> np.ndarray:
        frames = np.arange(count) if file.frames is None else file.frames
        if len(frames) != count:
            raise InputError("its rows are numbered as frames, but do not hold a whole body each. Check the layout.")
        if self.rate:
            return frames / self.rate
        if file.times is None or len(file.times) != count:
            if not file.rate:
                raise InputError("its times are not one for each frame. Give the option rate.")
            return frames / checked_rate(file.rate)
        if file.times[-1] > MAX_STEP * count:
            raise InputError("its times do not look like seconds. Call the column time_ms, or give the option rate.")
        return true_times(file.times, file.rate) if file.rate and file.unit else file.times

    def _reading(self, values: np.ndarray) -> tuple[str, np.ndarray]:
        """The layout in which the numbers are a body, and those numbers as frames × points × 2, 3 or 4."""
        if isinstance(self.layout, str):
            arrangements = _arranged(values, len(LAYOUTS[self.layout]))
            if self.check_body and len(arrangements) > 1:
                arrangements.sort(key=lambda each: bool(self._tried(str(self.layout), each).anatomy.fault))
            return self.layout, arrangements[0]
        # Bare columns are too often another kind of table.
        bodies = self._bodies(values) if self.check_body and values.ndim == 3 else []
        if len(bodies) == 1 and bodies[0].anatomy.is_whole and bodies[0].layout not in NOT_GUESSED:
            return bodies[0].layout, bodies[0].values
        raise InputError(f"its joints have no names. {_layouts_that_fit(values, [body.layout for body in bodies])}")

    def _bodies(self, values: np.ndarray) -> list[_Reading]:
        """Each reading in a known layout that gives a possible body."""
        readings = []
        for name, layout in LAYOUTS.items():
            readings += [self._tried(name, each) for each in _arrangements(values, len(layout))]
        return [reading for reading in readings if reading.anatomy.is_likely]

    def _tried(self, layout: str, values: np.ndarray) -> _Reading:
        points, _, flat = self._split(values[:: len(values) // TRIED_FRAMES + 1])
        skeleton, flat = self._in_one_scale(in_layout(layout, points), flat)
        return _Reading(layout, values, Anatomy(PoseSample(skeleton), flat, not flat and _are_world_landmarks(values)))

    def _split(self, values: np.ndarray, may_hold_origin: bool = True) -> tuple[np.ndarray, np.ndarray | None, bool]:
        """Points (frames × points × 3, NaN where unseen), their confidence, and whether they are in a picture."""
        check_size(*values.shape[:2])
        values = np.asarray(values, dtype=np.float64)
        third = values[..., 2:3]
        low = np.fmin.reduce(third, axis=None, initial=np.nan)
        high = np.fmax.reduce(third, axis=None, initial=np.nan)
        is_share = values.shape[2] == 3 and low >= 0 and 0 < high <= 1
        if np.isnan(high) or self.flat:
            flat = True
        else:
            flat = bool(self.flat is None and is_share and _is_in_pixels(values[..., :2]))
        coordinates = values[..., : 2 if flat else 3]
        points = _with_origin(coordinates) if may_hold_origin else without_placeholders(coordinates)
        confidence = None
        if values.shape[2] == 4 or (flat and is_share):
            confidence = np.nan_to_num(values[..., -1]).clip(0, 1)
            points[confidence < self.min_confidence] = np.nan
        return in_space(points) if flat else points, confidence, flat

    def _in_one_scale(self, skeleton: Skeleton, flat: bool) -> tuple[Skeleton, bool]:
        """The skeleton with one unit on all its axes, and whether it is flat."""
        flat = flat or (self.flat is None and lacks_depth(skeleton))
        if not (self.image_size or (self.check_body and not self.units)):
            return skeleton, flat
        if is_in_fractions(skeleton, flat):
            width, height = picture_size(self.image_size)
            # MediaPipe's depth in the picture has the scale of x, but is so rough that it is kept only on request.
            flat = flat or self.flat is None
            return replace(skeleton, positions=skeleton.positions * [width, height, 0 if flat else width]), flat
        if self.flat is None and not flat:
            extents = np.fmax.reduce(_extent(PoseSample(skeleton).at(skeleton.joints)))
            if extents[:2].max() > PIXELS and 0 < extents[2] < THIN * extents[:2].max():
                return without_depth(skeleton), True
        return skeleton, flat

    def _check_proportions(self, skeleton: Skeleton, flat: bool) -> None:
        """Even without `check_body`, a named layout may not give bones out of all proportion."""
        if self.check_body or flat:
            return
        sizes = PoseSample(skeleton).sizes
        if len(sizes) and sizes[-1] > OUT_OF_PROPORTION * sizes[0]:
            raise InputError(
                f"in the layout '{self.layout}' its bones are not a person's, so its joints are in another order. "
                'Name them in order, as in layout = ["head", "neck", "left_shoulder", ...].'
            )


def _are_world_landmarks(values: np.ndarray) -> bool:
    """Whether frames × points × 3 or 4 are MediaPipe's in metres, where limbs out of view come out at any length."""
    layout = LAYOUTS["mediapipe33"]
    if values.shape[1] != len(layout):
        return False
    hips = values[:, [layout.index("left_hip"), layout.index("right_hip")], :3]
    reach = np.linalg.norm(hips.mean(axis=1), axis=1)
    return bool((reach < PINNED).sum() > (reach >= PINNED).sum())


def _is_a_body_in_a_picture(skeleton: Skeleton) -> bool:
    return Anatomy(PoseSample(without_depth(skeleton)), flat=True).is_likely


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


def _arrangements(values: np.ndarray, points: int) -> list[np.ndarray]:
    """Each way to see the numbers as frames × so many points × 2, 3 or 4. The stored order comes first."""
    if not points:
        return []
    if values.ndim == 2:
        fitting = [each for each in (values, values.T) if each.shape[1] in [points * width for width in WIDTHS]]
        return [each.reshape(len(each), points, -1) for each in fitting]
    turned = (values.transpose(order) for order in permutations(range(3)))
    return [each for each in turned if each.shape[1] == points and each.shape[2] in WIDTHS]


def _arranged(values: np.ndarray, points: int) -> list[np.ndarray]:
    """As `_arrangements`, but raises `InputError` if there are none."""
    found = _arrangements(values, points)
    if not found:
        raise InputError(
            f"its shape is {values.shape}, and the layout needs frames × {points} × 3. {_layouts_that_fit(values, [])}"
        )
    return found


def _layouts_that_fit(values: np.ndarray, possible: list[str]) -> str:
    """Advice that names the `possible` layouts, or else those that have as many points."""
    names = possible or [name for name, layout in LAYOUTS.items() if _arrangements(values, len(layout))]
    fitting = [f'layout = "{name}"' for name in dict.fromkeys(names)]
    listed = 'layout = ["pelvis", "neck", ...] with a name for each point'
    return f"Give the reader {', or '.join([*fitting, listed])}. Layouts: {', '.join(LAYOUTS)}."
