"""OpenPose's folders of JSON, a file for each frame."""

import json
import re
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from cuefuse.errors import InputError, NoSignal, UnreadableFile, listing
from cuefuse.layouts import LAYOUTS, MAX_GAP, assemble
from cuefuse.sheets.decoding import contents
from cuefuse.signals import Skeleton
from cuefuse_mocap.readers.base import (
    Confidence,
    PositiveNumber,
    Seconds,
    SkeletonReader,
    check_size,
    without_placeholders,
)
from cuefuse_mocap.readers.keypoints import MIN_CONFIDENCE, in_space, standing

# OpenPose finds at most 127 people, each of some 5 kB with face and hands.
MAX_PEOPLE, MAX_FRAME_BYTES = 127, 2**22
# Frames without a file: an hour at 30 a second. Each takes memory, so a stray number could take it all.
MAX_MISSING = 108_000
MODELS = {len(LAYOUTS[name]): LAYOUTS[name] for name in ("body25", "coco18", "coco17")}

_NAME = re.compile(r"(|[^.].*?)(\d{1,15})(?:_keypoints)?\.json", re.I)


class OpenPoseReader(SkeletonReader):
    """A folder of OpenPose's JSON files: one person's keypoints in the picture, without depth.

    Args:
        rate: Frames a second of the video, which the files do not state.
        person: Whom to follow: 1 is the most prominent person, 2 the next, and so on.
        min_confidence: Keypoints below this are unseen.
        max_gap: The longest gap to fill, in seconds.
    """

    suffixes = ("/",)

    def __init__(
        self,
        rate: PositiveNumber | None = None,
        person: Annotated[int, Field(ge=1)] = 1,
        min_confidence: Confidence = MIN_CONFIDENCE,
        max_gap: Seconds = MAX_GAP,
    ) -> None:
        super().__init__(max_gap=max_gap)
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
        check_size(frames, max(MODELS))
        tracks = follow(self._detections(files), self.rate)
        if len(tracks) < self.person:
            raise NoSignal(f"it shows only {len(tracks)} people" if tracks else "nobody is seen in it")
        track = tracks[self.person - 1]
        times = np.arange(0, max(files) + 1, step) / self.rate
        keypoints = np.full((len(times), *track.poses[0].shape), np.nan)
        keypoints[np.array(track.frames) // step] = track.poses
        pixels, confidence = keypoints[..., :2], keypoints[..., 2]
        layout = MODELS[pixels.shape[1]]
        skeleton = assemble(
            in_space(pixels), layout, times, confidence=confidence, image=pixels, max_gap=self.max_gap, flat=True
        )
        return standing(self._placed(skeleton, "-y", fixed_up=True))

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
    odd = [len(pose) for pose in poses if len(pose) not in MODELS]
    if odd:
        raise InputError(f"{file.name} has {odd[0]} keypoints a person. Use the BODY_25 or COCO model.")
    return poses


def _step(files: dict[int, Path]) -> int:
    """Frames from one file to the next. It is above 1 if OpenPose ran with --frame_step."""
    return int(np.gcd.reduce(list(files))) or 1


def _files(folder: Path) -> dict[int, Path]:
    """The files in order, by their frame's number counted from the first."""
    matches = [match for match in (_NAME.fullmatch(file.name) for file in folder.iterdir()) if match]
    if not matches:
        raise UnreadableFile("it holds no OpenPose files, such as clip_000000000000_keypoints.json.")
    clips = sorted({match[1] for match in matches})
    if len(clips) > 1:
        raise InputError(f"it holds the frames of several videos: {listing(clips)}. Give each a folder of its own.")
    numbered = sorted((int(match[2]), match[0]) for match in matches)
    return {number - numbered[0][0]: folder / name for number, name in numbered}
