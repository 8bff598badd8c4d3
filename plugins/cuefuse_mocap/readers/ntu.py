"""The .skeleton files of Shahroudy et al., *NTU RGB+D: A Large Scale Dataset for 3D Human Activity Analysis*.

A file states its number of frames, and each frame its number of bodies. Each body has a line that begins with its
id, a line with its number of joints, and a line for each joint.
"""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from cuefuse.errors import InputError, UnreadableFile
from cuefuse.layouts import LAYOUTS, MAX_GAP, assemble
from cuefuse.sheets import read_text
from cuefuse.signals import Skeleton
from cuefuse_mocap.readers.anatomy import ImpossibleBody
from cuefuse_mocap.readers.base import PositiveNumber, Seconds, SkeletonReader, check_person, without_placeholders
from cuefuse_mocap.readers.ends import ends, filled_lines
from cuefuse_mocap.readers.placement import Axis

# Kinect 2's frames a second, and the most bodies that it follows.
RATE, MAX_BODIES = 30, 6
LAYOUT = LAYOUTS["kinect25"]
# An hour's frames, and the bytes of half an hour with one body. The data set's own files last some seconds.
MAX_FRAMES, MAX_BYTES = 108_000, 2**28


class NtuReader(SkeletonReader):
    """NTU RGB+D (.skeleton): one of the bodies that a Kinect 2 followed.

    Args:
        person: Whom to follow: 1 is the body that moves most, 2 the next.
        rate: Frames a second.
        up: The file's axis that points up.
        mirrored: Whether the file's axes are left-handed.
        max_gap: The longest gap to fill, in seconds.
        check_body: Whether to refuse a skeleton that no person could have.
    """

    suffixes = (".skeleton",)

    def __init__(
        self,
        person: Annotated[int, Field(ge=1)] = 1,
        rate: PositiveNumber = RATE,
        up: Axis | None = None,
        mirrored: bool | None = None,
        max_gap: Seconds = MAX_GAP,
        check_body: bool = True,
    ) -> None:
        super().__init__(up=up, mirrored=mirrored, max_gap=max_gap, check_body=check_body)
        self.person = person
        self.rate = rate

    def _duration(self, path: Path) -> float:
        return int(filled_lines(ends(path)[0])[0]) / self.rate

    def _read(self, path: Path) -> Skeleton:
        frames, bodies = _bodies(filled_lines(read_text(path, MAX_BYTES)))
        tracks = sorted(((list(body), _positions(body)) for body in bodies), key=lambda track: -_movement(track[1]))
        check_person(self.person, len(tracks))
        seen, positions = tracks[self.person - 1]
        points = np.full((frames, len(LAYOUT), 3), np.nan)
        points[seen] = positions
        skeleton = assemble(points, LAYOUT, np.arange(frames) / self.rate, max_gap=self.max_gap)
        try:
            return self._placed(skeleton, "y", "m", fixed_up=True)
        except ImpossibleBody as error:
            # The format fixes the joints' order, so the tracker is at fault, and only this recording is lost.
            raise UnreadableFile(
                f"the tracker followed no person: {error.fault}. Try the option person = 2, or check_body = false."
            ) from None


def _bodies(lines: list[str]) -> tuple[int, list[dict[int, list[str]]]]:
    """The number of frames; and for each body, by frame, the lines of its joints."""
    bodies: dict[tuple[str, int], dict[int, list[str]]] = defaultdict(dict)
    frames = _count(lines, 0, "the number of frames")
    if frames > MAX_FRAMES:
        raise InputError(f"it has more than {MAX_FRAMES:,} frames, which is the limit. Split it.")
    place = 1
    for frame in range(frames):
        count = _count(lines, place, f"the number of bodies in frame {frame + 1}")
        if count > MAX_BODIES:
            raise UnreadableFile(f"it has more than {MAX_BODIES} bodies in frame {frame + 1}.")
        place += 1
        ids: list[str] = []
        for _ in range(count):
            joints = lines[place + 2 : place + 2 + len(LAYOUT)]
            if _count(lines, place + 1, f"the number of joints in frame {frame + 1}") != len(joints):
                raise UnreadableFile(f"it is cut short or damaged: a body in frame {frame + 1} lacks its 25 joints.")
            # Ids have 17 digits, more than a float tells apart. Converted files give all bodies the same one.
            name = lines[place].split(maxsplit=1)[0]
            bodies[name, ids.count(name)][frame] = joints
            ids.append(name)
            place += 2 + len(LAYOUT)
    if place != len(lines):
        raise UnreadableFile(f"it is cut short or damaged: it does not end after its {frames:,} frames.")
    return frames, list(bodies.values())


def _count(lines: list[str], place: int, what: str) -> int:
    text = "".join(lines[place : place + 1]).strip()
    if not (text.isdecimal() and len(text) < 20):
        raise UnreadableFile(f"it is not a whole NTU skeleton file: {what} is missing.")
    return int(text)


def _positions(body: dict[int, list[str]]) -> np.ndarray:
    """Frames in which the body is seen × joints × 3, in metres."""
    lines = [line for joints in body.values() for line in joints]
    try:
        numbers = np.loadtxt(lines, usecols=range(3), comments=None)
        return without_placeholders(numbers.reshape(len(body), len(LAYOUT), 3))
    except ValueError as error:
        raise UnreadableFile(f"its numbers are damaged: {str(error)[:200]}") from error


def _movement(positions: np.ndarray) -> float:
    """The squared distances of the joints from their mean places, summed. Furniture taken for a body has little."""
    mean = np.nansum(positions, axis=0) / np.maximum(np.isfinite(positions).sum(axis=0), 1)
    return float(np.nansum((positions - mean) ** 2))
