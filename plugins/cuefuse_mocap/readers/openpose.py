"""OpenPose's folders of JSON, a file for each frame."""

import json
import re
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from cuefuse.errors import InputError, UnreadableFile, listing
from cuefuse.layouts import LAYOUTS, MAX_GAP, LayoutName, assemble
from cuefuse.sheets.decoding import contents
from cuefuse.signals import Skeleton
from cuefuse_mocap.readers.anatomy import Anatomy, in_layout, other_layouts, refusal
from cuefuse_mocap.readers.base import (
    Confidence,
    ImageSize,
    PositiveNumber,
    Seconds,
    SkeletonReader,
    check_person,
    check_size,
    without_placeholders,
)
from cuefuse_mocap.readers.keypoints import BEYOND_EDGE, MIN_CONFIDENCE, in_space, picture_size, standing
from cuefuse_mocap.readers.placement import PoseSample

# OpenPose finds at most 127 people, each of some 5 kB with face and hands.
MAX_PEOPLE, MAX_FRAME_BYTES = 127, 2**22
# Frames without a file: an hour at 30 a second. Each takes memory, so a stray number could take it all.
MAX_MISSING = 108_000
# The layouts that pose estimators write into such files. Of those with as many points, the usual one comes first.
MODELS = ("body25", "body25b", "coco18", "coco17", "halpe26", "halpe136", "coco133", "mediapipe33")
# No person is found within so few pixels of the picture's corner, so smaller coordinates are fractions.
MAX_FRACTION = 1.5

_COUNTS = {len(layout) for layout in LAYOUTS.values()}
_NAME = re.compile(r"(|[^.].*?)(\d{1,15})(?:_keypoints)?\.json", re.I)


class OpenPoseReader(SkeletonReader):
    """A folder of OpenPose's JSON files: one person's keypoints in the picture, without depth.

    The keypoints may be BODY_25, BODY_25B, COCO, Halpe or COCO-WholeBody. The skeleton is flat, and has `image` and
    `confidence`. OpenPose's 3D, face and hand keypoints are not read.

    AlphaPose's `alphapose-results.json` is not read. Give it `--format open`, and name the folder `sep-json`.

    Args:
        rate: Frames a second of the video, which the files do not state.
        person: Whom to follow: 1 is the most prominent person, 2 the next, and so on.
        min_confidence: Keypoints below this are unseen.
        max_gap: The longest gap to fill, in seconds.
        layout: The order of the keypoints. By default it is the one in which they are a body.
        image_size: The picture's width and height in pixels, for keypoints that are fractions of them.
        check_body: Whether to refuse a skeleton that no person could have.
    """

    suffixes = ("/",)

    def __init__(
        self,
        rate: PositiveNumber | None = None,
        person: Annotated[int, Field(ge=1)] = 1,
        min_confidence: Confidence = MIN_CONFIDENCE,
        max_gap: Seconds = MAX_GAP,
        layout: LayoutName | None = None,
        image_size: ImageSize | None = None,
        check_body: bool = True,
    ) -> None:
        super().__init__(max_gap=max_gap, check_body=check_body)
        self.layout = layout
        self.image_size = image_size
        self.rate = rate
        self.person = person
        self.min_confidence = min_confidence

    def _duration(self, path: Path) -> float | None:
        files = _files(path)
        return (max(files) + _step(files)) / self.rate if self.rate else None

    def _read(self, path: Path) -> Skeleton:
        from cuefuse_mocap.readers.following import follow

        files = _files(path)
        if not self.rate:
            raise InputError("OpenPose does not state the video's frame rate. Give it, as in reader = {rate = 30}.")
        step = _step(files)
        frames = max(files) // step + 1
        if frames - len(files) > MAX_MISSING:
            raise UnreadableFile(f"more than {MAX_MISSING:,} frames before {files[max(files)].name} have no file.")
        check_size(frames, len(LAYOUTS[MODELS[0]]))
        tracks = follow(self._detections(files), self.rate)
        check_person(self.person, len(tracks))
        track = tracks[self.person - 1]
        times = np.arange(0, max(files) + 1, step) / self.rate
        check_size(frames, len(track.poses[0]))
        keypoints = np.full((len(times), *track.poses[0].shape), np.nan)
        keypoints[np.array(track.frames) // step] = track.poses
        pixels, confidence = keypoints[..., :2], keypoints[..., 2]
        layout = LAYOUTS[self._layout(in_space(pixels))]
        skeleton = assemble(
            in_space(pixels), layout, times, confidence=confidence, image=pixels, max_gap=self.max_gap, flat=True
        )
        return standing(self._placed(skeleton, "-y", fixed_up=True))

    def _layout(self, points: np.ndarray) -> str:
        """The name of the layout of frames × keypoints × 3."""
        known = [
            name for name in dict.fromkeys([self.layout, *MODELS]) if name and len(LAYOUTS[name]) == points.shape[1]
        ]
        if not known or self.layout not in (None, known[0]):
            fitting = [name for name, layout in LAYOUTS.items() if len(layout) == points.shape[1]]
            raise InputError(f"it has {points.shape[1]} keypoints a person. {other_layouts(fitting)}")
        if not self.check_body:
            return known[0]
        bodies = {name: Anatomy(PoseSample(in_layout(name, points)), flat=True) for name in known}
        likely = sorted((name for name in known if bodies[name].is_likely), key=lambda name: bodies[name].strain)
        first = bodies[known[0]]
        if first.fault and (self.layout or not likely):
            unknown = "Its keypoints are in no known layout. Save them as an array, and name them in the option layout."
            raise refusal(first.fault, other_layouts(likely) if likely else unknown, known[0])
        # The usual layout gives way only if enough is seen to judge it.
        return likely[0] if likely and not self.layout and (first.fault or first.strain < np.inf) else known[0]

    def _detections(self, files: dict[int, Path]) -> list[tuple[int, list[np.ndarray]]]:
        """Each frame's number and its people, as keypoints × (x, y, confidence) with x and y NaN where unseen."""
        people = [_people(file) for file in files.values()]
        everyone = list(chain.from_iterable(people))
        if not everyone:
            return []
        if len(set(map(len, everyone))) > 1:
            raise UnreadableFile("its files do not all have the same keypoints.")
        poses = np.array(everyone)
        poses[..., 2] = np.nan_to_num(poses[..., 2]).clip(0, 1)
        poses[..., :2] = without_placeholders(poses[..., :2])
        poses[poses[..., 2] < self.min_confidence, :2] = np.nan
        places = poses[..., :2]
        if (self.check_body or self.image_size) and not (np.abs(places) > MAX_FRACTION).any() and (places > -1).any():
            # --keypoint_scale 3 runs from 0 to 1, and 4 from -1 to 1.
            fractions = (places + 1) / 2 if np.nanmin(places) < -BEYOND_EDGE else places
            poses[..., :2] = fractions * picture_size(self.image_size)
        cleaned = iter(poses)
        return [(frame, list(islice(cleaned, len(own)))) for frame, own in zip(files, people, strict=True)]


def _people(file: Path) -> list[np.ndarray]:
    """Each person in one frame, as keypoints × 3."""
    try:
        people = json.loads(contents(file, MAX_FRAME_BYTES))["people"][:MAX_PEOPLE]
        # Before version 1.2 the key had no "_2d".
        lists = [person.get("pose_keypoints_2d") or person.get("pose_keypoints") for person in people]
        poses = [np.array(values, dtype=np.float64).reshape(-1, 3) for values in lists if values]
    except RecursionError:
        raise UnreadableFile(f"{file.name} is nested deeper than Python's limit on recursion.") from None
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise UnreadableFile(f"{file.name} is not a whole frame from OpenPose ({str(error)[:200]}).") from error
    odd = [len(pose) for pose in poses if len(pose) not in _COUNTS]
    if odd:
        raise InputError(f"{file.name} has {odd[0]} keypoints a person. Use one of the layouts {', '.join(MODELS)}.")
    return poses


def _step(files: dict[int, Path]) -> int:
    """Frames from one file to the next. It is above 1 if OpenPose ran with --frame_step."""
    return int(np.gcd.reduce(list(files))) or 1


def _files(folder: Path) -> dict[int, Path]:
    """The files in order, by their frame's number counted from the first."""
    matches = [match for match in (_NAME.fullmatch(file.name) for file in folder.iterdir()) if match]
    if not matches:
        raise UnreadableFile(
            "it holds no OpenPose files, such as clip_000000000000_keypoints.json. "
            "For AlphaPose, run it with --format open, and name the folder sep-json that it writes."
        )
    clips = sorted({match[1] for match in matches})
    if len(clips) > 1:
        raise InputError(f"it holds the frames of several videos: {listing(clips)}. Give each a folder of its own.")
    numbered = sorted((int(match[2]), match[0]) for match in matches)
    return {number - numbered[0][0]: folder / name for number, name in numbered}
