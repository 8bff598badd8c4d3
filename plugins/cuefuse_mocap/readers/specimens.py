"""A synthetic person in each format, for `cuefuse plugins check`."""

import json
import struct
from pathlib import Path

import numpy as np

from cuefuse.geometry import BODY, INDEX, PARENTS, STANDARD
from cuefuse.layouts import LAYOUTS
from cuefuse.testing import Example

RATE, FRAMES = 30, 20
# The vocabulary's `shoulder` is the joint, which rigs name after the bone that begins there.
NAMES = [joint.replace("shoulder", "upperarm") for joint in BODY]
# Frames × `BODY` × 3, in metres with Z up: standing, and drifting ahead.
POINTS = STANDARD + np.arange(1, FRAMES + 1)[:, None, None] * [0.01, 0, 0]
C3D_BLOCK = 512


def _numbers(values: np.ndarray, separator: str = " ") -> str:
    return separator.join(f"{value:.4f}" for value in np.ravel(values))


def _written(path: Path, lines: list[str]) -> list[Example]:
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return [Example(path)]


def bvh(folder: Path) -> list[Example]:
    """Write a BVH file, in centimetres with Y up."""

    def bone(joint: str) -> str:
        offset = STANDARD[INDEX[joint]] - STANDARD[INDEX[PARENTS.get(joint, joint)]]
        channels = "3" if joint in PARENTS else "6 Xposition Yposition Zposition"
        children = [f"JOINT {bone(child)}" for child, parent in PARENTS.items() if parent == joint]
        lines = [NAMES[INDEX[joint]], "{", f"OFFSET {_numbers(100 * offset[[1, 2, 0]])}"]
        return "\n".join([*lines, f"CHANNELS {channels} Zrotation Xrotation Yrotation", *children, "}"])

    rows = [_numbers(np.r_[100 * points[0, [1, 2, 0]], np.ones(3 * len(BODY))]) for points in POINTS]
    header = ["HIERARCHY", f"ROOT {bone(BODY[0])}", "MOTION", f"Frames: {FRAMES}", f"Frame Time: {1 / RATE}"]
    return _written(folder / "take.bvh", header + rows)


def c3d(folder: Path) -> list[Example]:
    """Write a C3D file of floats, in millimetres."""

    def record(name: bytes, group: int, body: bytes) -> bytes:
        return struct.pack(f"<bb{len(name)}sH", len(name), group, name, len(body) + 3) + body + b"\0"

    header = struct.pack("<BB5Hf2Hf", 2, 0x50, len(NAMES), 0, 1, FRAMES, 0, -1, 4, 0, RATE)
    labels = struct.pack("bBBB", -1, 2, 16, len(NAMES)) + b"".join(name.encode().ljust(16) for name in NAMES)
    section = bytes([1, 0x50, 2, 84]) + record(b"POINT", -1, b"") + record(b"LABELS", 1, labels)
    words = np.pad(1000 * POINTS, [(0, 0), (0, 0), (0, 1)]).astype("<f4").tobytes()
    path = folder / "take.c3d"
    path.write_bytes(header.ljust(C3D_BLOCK, b"\0") + section.ljust(2 * C3D_BLOCK, b"\0") + words)
    return [Example(path)]


def joint_array(folder: Path) -> list[Example]:
    """Write a CSV file with named columns, and a bare NumPy array."""
    header = ",".join(["time", *(f"{name}_{axis}" for name in NAMES for axis in "xyz")])
    rows = [_numbers(np.r_[frame / RATE, points.ravel()], ",") for frame, points in enumerate(POINTS)]
    array = folder / "array.npy"
    np.save(array, POINTS)
    return [*_written(folder / "take.csv", [header, *rows]), Example(array, {"layout": NAMES, "rate": RATE})]


def mvnx(folder: Path) -> list[Example]:
    """Write an MVNX file, in metres."""
    segments = [f'<segment label="{name}"/>' for name in NAMES]
    frames = [
        f'<frame time="{frame * 1000 / RATE:.0f}"><position>{_numbers(points)}</position></frame>'
        for frame, points in enumerate(POINTS)
    ]
    start, end = f'<mvnx><subject frameRate="{RATE}"><segments>', "</frames></subject></mvnx>"
    return _written(folder / "take.mvnx", [start, *segments, "</segments><frames>", *frames, end])


def ntu(folder: Path) -> list[Example]:
    """Write an NTU skeleton file, in metres with Y up."""
    lines = [str(FRAMES)]
    for points in POINTS:
        places = dict(zip(BODY, points[:, [1, 2, 0]] + [0, 0, 3], strict=True))
        joints = [_numbers(np.r_[places.get(str(joint), np.zeros(3)), np.zeros(8), 2]) for joint in LAYOUTS["kinect25"]]
        lines += ["1", "1 0 0 0 0 0 0 0 0 2", "25", *joints]
    return _written(folder / "take.skeleton", lines)


def openpose(folder: Path) -> list[Example]:
    """Write a folder of BODY_25 frames, seen from the front."""
    clip = folder / "clip"
    clip.mkdir()
    for frame, points in enumerate(POINTS):
        pixels = {joint: [320 + 200 * y, 400 - 200 * z, 0.9] for joint, (_, y, z) in zip(BODY, points, strict=True)}
        pose = [value for joint in LAYOUTS["body25"] for value in pixels.get(str(joint), [0, 0, 0])]
        _written(clip / f"clip_{frame:012}_keypoints.json", [json.dumps({"people": [{"pose_keypoints_2d": pose}]})])
    return [Example(clip, {"rate": RATE})]


def trc(folder: Path) -> list[Example]:
    """Write a TRC file, in metres."""
    header = ["PathFileType\t4", "DataRate\tNumFrames\tUnits", f"{RATE}\t{FRAMES}\tm"]
    header += ["Frame#\tTime\t" + "\t\t\t".join(NAMES), "\t\t" + "\t".join("XYZ" * len(NAMES))]
    rows = [_numbers(np.r_[frame + 1, frame / RATE, points.ravel()], "\t") for frame, points in enumerate(POINTS)]
    return _written(folder / "take.trc", header + rows)


BY_SUFFIX = {".bvh": bvh, ".c3d": c3d, ".npy": joint_array, ".mvnx": mvnx, "/": openpose, ".skeleton": ntu, ".trc": trc}
