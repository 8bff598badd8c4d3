"""Biovision hierarchy files."""

import math
import re
from pathlib import Path

import numpy as np

from cuefuse.errors import UnreadableFile
from cuefuse.layouts import ON_SPINE, SIDES, SPINE, assemble
from cuefuse.sheets import read_text
from cuefuse.signals import Skeleton
from cuefuse_mocap.readers import kinematics, rigs
from cuefuse_mocap.readers.base import FAR, MAX_POINTS, SkeletonReader, check_size, drop_cut_line, unknown_names
from cuefuse_mocap.readers.clock import checked_rate
from cuefuse_mocap.readers.ends import END_BYTES, ends, filled_lines
from cuefuse_mocap.readers.kinematics import Node
from cuefuse_mocap.readers.names import MIN_NAMES

# Joints from root to fingertip; a detailed rig has about 20.
MAX_DEPTH = 200
# Characters in which the hierarchy must end: a kilobyte for each of the most joints.
MAX_HEADER = 1024 * MAX_POINTS
# A first frame is a reference pose where it lies this many times further from the second than any of the next
# few frames from its neighbour, and further than this share of the body's extent.
JUMP, NEXT_FRAMES, MIN_JUMP = 5, 8, 0.02
# The share by which the last lines may be longer or shorter than the average, as numbers gain signs and digits.
SIZE_DOUBT = 0.05

_MOTION = re.compile(r"Frame[ \t]*Time[ \t]*+:?[ \t]*(\S+)", re.I)
_ITEM = re.compile(r"[{}]|[^\s{}][^\r\n{}]*")
_CHANNELS = {f"{name}{kind}": (kind, axis) for axis, name in enumerate("xyz") for kind in ("position", "rotation")}


class BvhReader(SkeletonReader):
    """Biovision hierarchy (.bvh): a rig and its joint angles.

    It knows the rigs of Xsens, CMU, Mixamo, MotionBuilder, Daz, 3ds Max Biped, SMPL, Rigify, Character Creator, Motive
    and Bandai Namco. For another rig, naming each wrist and ankle in `joints` is usually enough. A first frame that is
    a reference pose is replaced by continuing the motion backward.
    """

    suffixes = (".bvh",)

    def _duration(self, path: Path) -> float:
        size = path.stat().st_size
        if size > 2 * END_BYTES:
            head, tail = ends(path)
            header, rate, _ = _sections(head)
            stated = _stated_frames(header)
            # The stated number is often wrong, so the file's size must bear it out.
            likely = (size - len(header)) / END_BYTES * len(filled_lines(tail))
            if stated.isdecimal() and abs(float(stated) - likely) < SIZE_DOUBT * likely:
                return float(stated) / rate
        _, rate, lines = _sections(read_text(path))
        return len(lines) / rate

    def _read(self, path: Path) -> Skeleton:
        header, rate, lines = _sections(read_text(path))
        nodes = _hierarchy(header)
        channels = sum(len(node.shifts) + len(node.turns) for node in nodes)
        if len(lines) > 1 and len(lines[-1].split()) < channels <= len(lines[0].split()):
            drop_cut_line(lines, _stated_frames(header))
        check_size(len(lines), 1)
        motion = _motion(lines, channels)
        del lines
        mapped = self._mapped([node.name for node in nodes])
        joints = self._joints(nodes, mapped)
        extra = [place for places in mapped.values() for place in places[1:]]
        wanted = [*(place for _, place in joints), *extra]
        check_size(len(motion), len(wanted))
        points = kinematics.positions(nodes, motion, wanted)
        if _starts_with_reference_pose(points):
            points[0] = 2 * points[1] - points[2]  # The motion, continued backward.
        names = [name for name, _ in joints]
        means = {joint: points[:, [wanted.index(p) for p in places]].mean(axis=1) for joint, places in mapped.items()}
        for joint, mean in means.items():
            points[:, names.index(joint)] = mean
        times = np.arange(len(points)) / rate
        return self._placed(assemble(points[:, : len(names)], names, times, max_gap=self.max_gap), "y")

    def _joints(self, nodes: list[Node], mapped: dict[str, list[int]]) -> list[tuple[str, int]]:
        """The joints that the rig has, with their places in `nodes`."""
        names = [node.name for node in nodes]
        parents = [node.parent for node in nodes]
        found = rigs.RIGS.find(names, self.subject)
        # CMU's Neck sits on the joint below it, in the chest, and its Neck1 where the neck begins.
        found.get("neck", []).sort(key=lambda place: not any(nodes[place].offset))
        joints = rigs.identify(found, {joint: places[0] for joint, places in mapped.items()}, parents)
        named = [place for place, name in enumerate(names) if name]
        if not mapped and (len(joints) < MIN_NAMES or rigs.has_unknown_limb(joints, parents, named)):
            known = [i for i, place in enumerate(named) if place in joints.values()]
            raise unknown_names([names[place] for place in named], known)
        for side in SIDES:
            if f"{side}_toe" not in joints:
                toe = _longest_bone(nodes, joints.get(f"{side}_foot"))
                if toe:
                    joints[f"{side}_toe"] = toe
        spine = [place for place in rigs.spine(joints, parents) if any(nodes[place].offset)]
        labels = list(SPINE) if len(spine) == len(SPINE) else [ON_SPINE] * len(spine)
        unnamed = [(label, place) for label, place in zip(labels, spine, strict=True) if label not in joints]
        return [*joints.items(), *unnamed]


def _longest_bone(nodes: list[Node], top: int | None) -> int | None:
    """The far end of the longest bone below a joint."""
    below = {top}
    lengths = {}
    for place, node in enumerate(nodes):
        if node.parent in below:
            below.add(place)
            lengths[math.hypot(*node.offset)] = place
    return lengths[max(lengths)] if any(lengths) else None


def _sections(text: str) -> tuple[str, float, list[str]]:
    """The hierarchy, the frames a second, and the lines of motion."""
    match = _MOTION.search(text, 0, MAX_HEADER)
    if not match:
        within = f" in its first {MAX_HEADER:,} characters" if len(text) > MAX_HEADER else ""
        raise UnreadableFile(f"it is not a whole BVH file, as it has no 'Frame Time'{within}.")
    seconds = _numbers([match[1]], 1)[0]
    rate = checked_rate(1 / seconds if seconds else 0)
    return text[: match.start()], rate, filled_lines(text[match.end() :].replace(",", "."))


def _stated_frames(header: str) -> str:
    return header.rpartition(":")[2].strip()


def _numbers(words: list[str], count: int) -> tuple[float, ...]:
    try:
        numbers = tuple(float(word.replace(",", ".")) for word in words)
    except ValueError:
        numbers = ()
    if len(numbers) != count or not all(abs(number) < FAR for number in numbers):
        raise UnreadableFile(f"its header has '{' '.join(words)[:60]}' where {count} number(s) should be.")
    return numbers


def _hierarchy(header: str) -> list[Node]:
    """The joints in the file's order. An End Site is a joint without a name."""
    nodes: list[Node] = []
    opened: list[int] = []
    columns = 0
    for item in _ITEM.findall(header):
        keyword, *words = item.split()
        keyword = keyword.upper()
        if keyword in ("ROOT", "JOINT", "END"):
            nodes.append(Node("" if keyword == "END" else " ".join(words), opened[-1] if opened else -1))
            check_size(1, len(nodes))
        elif keyword == "{" and nodes and len(nodes) - 1 not in opened[-1:]:
            opened.append(len(nodes) - 1)
            if len(opened) > MAX_DEPTH:
                raise UnreadableFile(f"its joints are nested more than {MAX_DEPTH} deep.")
        elif keyword == "}" and opened:
            opened.pop()
        elif keyword == "OFFSET" and opened:
            nodes[opened[-1]].offset = _numbers(words, 3)
        elif keyword == "CHANNELS" and opened:
            node = nodes[opened[-1]]
            for name in words[1:]:
                if name.lower() not in _CHANNELS:
                    raise UnreadableFile(f"the joint '{node.name}' has an unknown channel, '{name[:60]}'.")
                kind, axis = _CHANNELS[name.lower()]
                (node.shifts if kind == "position" else node.turns).append((axis, columns))
                columns += 1
        elif nodes and (opened or keyword in "{}") and not keyword.startswith(("#", "//")):
            raise UnreadableFile(f"its hierarchy makes no sense at '{item[:60]}'.")
    if opened or not columns:
        raise UnreadableFile("its hierarchy is incomplete.")
    return nodes


def _motion(lines: list[str], channels: int) -> np.ndarray:
    """Frames × channels."""
    try:
        motion = np.loadtxt(lines, ndmin=2, comments=None)
    except ValueError as error:
        raise UnreadableFile(f"its motion is damaged: {str(error).partition(';')[0][:200]}") from error
    if motion.shape[1] != channels:
        raise UnreadableFile(f"its frames have {motion.shape[1]} numbers, and its hierarchy {channels} channels.")
    motion[np.abs(motion) > FAR] = np.nan
    return motion


def _starts_with_reference_pose(points: np.ndarray) -> bool:
    """Whether the first frame is a T-pose or the like, which exporters put in place of the true one."""
    if len(points) <= NEXT_FRAMES:
        return False
    steps = np.abs(np.diff(points[: NEXT_FRAMES + 1], axis=0)).mean(axis=(1, 2))
    return bool(steps[0] > JUMP * steps[1:].max() and steps[0] > MIN_JUMP * np.ptp(points[1], axis=0).max())
