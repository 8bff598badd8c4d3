"""What all readers share: their options, and the way from a file's named points to a `Skeleton`."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from cuefuse.errors import CuefuseError, InputError, NoSignal, UnreadableFile, choices, listing
from cuefuse.layouts import MAX_GAP, ON_SPINE, assemble, fill_gaps
from cuefuse.sheets.decoding import MAX_VALUES
from cuefuse.signals import Skeleton
from cuefuse.signals.skeleton import JOINTS
from cuefuse_mocap.readers.anatomy import Anatomy, refusal
from cuefuse_mocap.readers.markers import CLUSTERS, MARKERS, joint_centres
from cuefuse_mocap.readers.names import MIN_NAMES, name_key
from cuefuse_mocap.readers.placement import METRES, TURNS, Axis, PoseSample, Unit
from cuefuse_mocap.readers.rigs import RIGS, identify

# Joints or markers in a file. A rig with face and fingers has a few hundred.
MAX_POINTS = 4096
# No coordinate in any unit; some programs write such a number where a marker is unseen.
FAR = 9e6

PositiveNumber = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Confidence = Annotated[float, Field(ge=0, le=1)]
ImageSize = Annotated[list[PositiveNumber], Field(min_length=2, max_length=2)]
JointMap = dict[str, str | Annotated[list[str], Field(min_length=1)]]


class SkeletonReader:
    """The base of the motion-capture readers. A reader of one format supplies `_read` and `_duration`.

    Where `up`, `units` or `mirrored` is None, it is inferred from the file and from the body's proportions.

    Args:
        joints: For a joint of the vocabulary, the file's name for it, or several names whose mean it is.
        subject: The prefix of one person's names, in a file of several people.
        up: The file's axis that points up.
        units: The file's unit of length, by name or in metres.
        mirrored: Whether the file's axes are left-handed.
        max_gap: The longest gap to fill, in seconds.
        check_body: Whether to refuse a skeleton that no person could have.
    """

    gives = Skeleton
    former_defaults: ClassVar[dict[str, object]] = {"check_body": False}
    suffixes: tuple[str, ...]

    def __init__(
        self,
        joints: JointMap | None = None,
        subject: str | None = None,
        up: Axis | None = None,
        units: Unit | PositiveNumber | None = None,
        mirrored: bool | None = None,
        max_gap: Seconds = MAX_GAP,
        check_body: bool = True,
    ) -> None:
        self.joints = {joint: [given] if isinstance(given, str) else given for joint, given in (joints or {}).items()}
        self.subject = subject
        self.up = up
        self.units = units
        self.mirrored = mirrored
        self.max_gap = max_gap
        self.check_body = check_body

    @classmethod
    def examples(cls, folder: Path) -> Sequence[object]:
        """Write a small synthetic recording in this format into `folder`, for `cuefuse plugins check`."""
        from cuefuse_mocap.readers.specimens import BY_SUFFIX

        return BY_SUFFIX[cls.suffixes[0]](folder)

    def read(self, path: Path) -> Skeleton:
        """Read one person's motion.

        Returns:
            A skeleton in metres, Z up and right-handed, with times in seconds from the first frame.

        Raises:
            UnreadableFile: If the file is damaged.
            InputError: If it needs an option, such as `joints` or `rate`.
            NoSignal: If nobody is seen in it.
        """
        try:
            return self._read(path)
        except CuefuseError as error:
            if str(path) not in str(error):
                error.args = (f"{path}: {error}",)
            raise

    def duration(self, path: Path) -> float | None:
        """The recording's length in seconds, or None if a quick look does not tell. Damage is left to `read`."""
        try:
            seconds = self._duration(path)
        except (CuefuseError, ValueError, LookupError):
            return None
        return seconds if seconds and 0 < seconds < np.inf else None

    def _read(self, path: Path) -> Skeleton:
        raise NotImplementedError

    def _duration(self, path: Path) -> float | None:
        raise NotImplementedError

    def _mapped(self, names: Sequence[str]) -> dict[str, list[int]]:
        """The places in `names` of the points that the option `joints` gives for each joint."""
        wrong = [joint for joint in self.joints if joint not in JOINTS]
        if wrong:
            raise InputError(
                f"'{wrong[0]}' in the option joints is not a joint. Write joints = {{joint = \"name in the file\"}}. "
                f"{choices(wrong[0], JOINTS)}"
            )
        return {joint: [self._place_of(name, names) for name in given] for joint, given in self.joints.items()}

    def _place_of(self, name: str, names: Sequence[str]) -> int:
        """The index in `names` of a name, which may be given without its prefix."""
        if name in names:
            return names.index(name)
        for place, other in enumerate(names):
            prefix, _, rest = other.rpartition(":")
            if name_key(rest) == name_key(name) and (not self.subject or name_key(prefix) == name_key(self.subject)):
                return place
        raise InputError(f"it has no '{name}', which the option joints names. {choices(name, names)}")

    def _from_names(self, points: np.ndarray, names: Sequence[str], times: np.ndarray) -> Skeleton:
        """Build a skeleton, still in the file's units and axes, from named points.

        Args:
            points: Shape (frames, points, 3): joint centres, or markers on the skin. NaN where unseen.
            names: The file's name for each point.
            times: Seconds, shape (frames,).
        """
        mapped = self._mapped(names)
        rig = RIGS.find(names, self.subject)
        markers = MARKERS.find(names, self.subject)
        places = identify(rig, {joint: given[0] for joint, given in mapped.items()})

        def tracks(chosen: list[int]) -> np.ndarray:
            return fill_gaps(points[:, chosen], times, self.max_gap)

        if are_markers(rig, markers):
            found = {role: list(tracks(chosen).swapaxes(0, 1)) for role, chosen in markers.items()}
            mended = {role: own if role in CLUSTERS else _mended(own) for role, own in found.items()}
            body = joint_centres(mended, len(times))
            known = [place for chosen in markers.values() for place in chosen]
            spine = []
        else:
            body = {joint: points[:, place] for joint, place in places.items()}
            known = list(places.values())
            spine = [points[:, place] for place in rig.get(ON_SPINE, [])]
        body |= {joint: tracks(chosen).mean(axis=1) for joint, chosen in mapped.items()}
        if len(body) < MIN_NAMES and not mapped:
            if known and not np.isfinite(points[:, known]).any():
                raise NoSignal("nobody is seen in it")
            raise unknown_names(names, known)
        joints = [*body, *[ON_SPINE] * len(spine)]
        return assemble(np.stack([*body.values(), *spine], axis=1), joints, times, max_gap=self.max_gap)

    def _placed(
        self, skeleton: Skeleton, usual_up: Axis, unit: str = "", fixed_up: bool = False, guessed: bool = False
    ) -> Skeleton:
        """Check that a skeleton is a possible body, and convert it to metres, Z up and right-handed.

        Args:
            skeleton: In the file's units and axes.
            usual_up: The axis that usually points up in this format.
            unit: The unit of length that the file states, if any.
            fixed_up: Whether the format leaves no doubt that `usual_up` is up.
            guessed: As for `Anatomy`.
        """
        if not np.isfinite(skeleton.positions).any():
            raise NoSignal("nobody is seen in it")
        sample = PoseSample(skeleton)
        fault = Anatomy(sample, skeleton.flat, guessed).fault if self.check_body else ""
        if fault:
            raise refusal(
                fault,
                "Its points are mislabelled, or its axes have unequal scales. Say which points are which joints, "
                'as in reader = {joints = {left_knee = "NAME"}}, and give all axes one unit.',
            )
        scale = METRES[self.units] if isinstance(self.units, str) else self.units
        stated = METRES.get(unit.strip().lower())
        if not scale and len(sample.sizes):
            scale = 1 / sample.size if skeleton.flat else sample.scale(stated)
        scale = scale or stated
        if not scale or scale > FAR:
            raise NoSignal("too little of a body is seen in it to tell its size")
        up = self.up or (usual_up if fixed_up else sample.up(usual_up))
        turn = TURNS[up].copy()
        if self.mirrored or (self.mirrored is None and not skeleton.flat and sample.is_mirrored(scale)):
            turn[1] *= -1
        positions = skeleton.positions.reshape(-1, 3) @ (scale * turn.T)
        return replace(skeleton, positions=positions.reshape(skeleton.positions.shape))


def are_markers(rig: Collection[str], markers: Collection[str]) -> bool:
    """Whether points are markers on the skin, from the roles that `RIGS` and `MARKERS` find among their names."""
    # Names such as RKnee serve for both. Only markers are ever put on the iliac spines.
    return "left_asis" in markers or len(markers) > len(rig)


def unknown_names(names: Sequence[str], known: Sequence[int]) -> InputError:
    """The error for a file whose points cannot be identified. `known` indexes those `names` that could be."""
    unknown = [name for place, name in enumerate(names) if place not in known] or list(names)
    return InputError(
        f"these names are of no known rig or marker set: {listing(unknown, 80)}.\n"
        'Say which joints they are, as in reader = {joints = {pelvis = "NAME", left_knee = ["NAME", "NAME"]}}, '
        f"where a list stands for its mean. The joints are: {', '.join(JOINTS)}."
    )


def check_size(frames: int, points: int) -> None:
    """Raise if a recording of so many frames and points is empty, or too large to hold in memory."""
    if points > MAX_POINTS:
        raise UnreadableFile(f"it has more than {MAX_POINTS:,} joints or markers.")
    if 3 * frames * points > MAX_VALUES:
        raise InputError(f"it has more than {MAX_VALUES:,} coordinates. Split it, or export it at a lower rate.")
    if not frames or not points:
        raise NoSignal("it holds no motion")


def check_person(person: int, people: int) -> None:
    """Raise `NoSignal` unless a file that shows so many `people` has the one numbered `person`, from 1."""
    if not people:
        raise NoSignal("nobody is seen in it")
    if people < person:
        raise NoSignal("it shows only one person" if people == 1 else f"it shows only {people} people")


def drop_cut_line(lines: list[str], stated: str) -> None:
    """Remove an incomplete last frame from `lines`, in place.

    Args:
        lines: A line of text for each frame.
        stated: The header's count of frames, as text. If it shows that more is lost, `UnreadableFile` is raised.
    """
    if stated.isdecimal() and float(stated) > len(lines):
        raise UnreadableFile(f"it is cut short in frame {len(lines):,} of {stated[:20]}.")
    lines.pop()


def without_placeholders(points: np.ndarray) -> np.ndarray:
    """Copy points of shape (frames, points, coordinates), with NaN for those that are all zero or huge: unseen."""
    # NumPy is slow to reduce along a last axis of three.
    largest = reduce(np.maximum, np.abs(points).transpose(2, 0, 1))
    points = points.astype(np.float64)
    points[~((largest > 0) & (largest < FAR))] = np.nan
    return points


def _mended(tracks: list[np.ndarray]) -> list[np.ndarray]:
    """Tracks of one landmark that are never seen together are pieces of one marker's track."""
    if (np.isfinite(tracks).sum(axis=0) > 1).any():
        return tracks
    return [np.fmax.reduce(tracks)]
