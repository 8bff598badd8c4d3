"""Motion-capture files to skeletons, beside the libraries that parse them. Long files are real takes repeated.

Only pybvh also gives joint positions. The other peers stop at the file's numbers, before names, gaps, units and axes.
"""

import json
import shutil
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import ezc3d
import numpy as np
import pandas as pd
import pybvh

from measuring import DATA, ROOT, fastest, run, show

sys.path.append(str(ROOT / "tests"))
import cuefuse
from cuefuse_mocap.readers.arrays import JointArrayReader
from cuefuse_mocap.readers.bvh import BvhReader
from cuefuse_mocap.readers.c3d import C3dReader
from cuefuse_mocap.readers.mvnx import MvnxReader
from cuefuse_mocap.readers.openpose import OpenPoseReader
from cuefuse_mocap.readers.trc import TrcReader
from mocap.recordings import write_c3d

MOCAP = DATA / "mocap"
READ = "import sys, cuefuse; cuefuse.read(sys.argv[1], cuefuse.Skeleton)"


def compare(path, reader, name, peer):
    frames = len(reader.read(path).times)
    repeats = 10 if frames < 1000 else 2
    ours = fastest(partial(reader.read, path), repeats)
    label, took = f"{path.name}, {frames:,} frames", f"{1000 * ours:.1f} ms"
    try:
        theirs = fastest(partial(peer, path), repeats)
    except (ValueError, OSError):
        show(label, f"{took}; {name} refuses it")
    else:
        show(label, f"{took}; {name} {1000 * theirs:.1f} ms; {theirs / ours:.1f}×", "2×")


def long_bvh(path, times):
    header, mark, rest = (MOCAP / "cmu_12_01_walk.bvh").read_text().partition("Frame Time")
    step, _, *frames = rest.splitlines(keepends=True)
    header = header.replace("Frames: 524", f"Frames: {times * len(frames)}")
    path.write_text(header + mark + step + "".join(frames) * times)


def long_mvnx(path, times):
    text = (MOCAP / "xsens_v4_upper_body.mvnx").read_text()
    first, last = text.index('<frame time="0" index="0"'), text.index("</frames>")
    with path.open("w") as file:
        file.writelines([text[:first], *[text[first:last]] * times, text[last:]])


def long_c3d(path, times):
    take = ezc3d.c3d(str(MOCAP / "qualisys_walk.c3d"))
    points = take["data"]["points"][:3].T / 1000
    write_c3d(path, take["parameters"]["POINT"]["LABELS"]["value"], np.tile(points, (times, 1, 1)), "m")


def long_trc(path, times):
    lines = (MOCAP / "subject01_walk1.trc").read_text().rstrip().splitlines()
    path.write_text("\n".join(lines[:6] + lines[6:] * times) + "\n")


def long_openpose(path, times):
    path.mkdir()
    for number, file in enumerate(sorted((DATA / "openpose" / "walk_side").iterdir()) * times):
        shutil.copyfile(file, path / f"walk_{number:012d}_keypoints.json")


def long_joints(path, times):
    take = cuefuse.read(MOCAP / "cmu_12_01_walk.bvh", cuefuse.Skeleton)
    positions = np.tile(take.positions.reshape(len(take.times), -1), (times, 1))
    columns = [f"{joint}_{axis}" for joint in take.joints for axis in "xyz"]
    pd.DataFrame(positions, columns=columns).to_csv(path, index=False, float_format="%.5f")


def mvnx_positions(path):
    found = []
    for _, element in ElementTree.iterparse(path):
        if element.tag.endswith("}frame"):
            found += [np.array(each.text.split(), dtype=float) for each in element.findall("{*}position")]
            element.clear()
    return found


def keypoints(folder):
    frames = (json.loads(file.read_text())["people"] for file in sorted(folder.iterdir()))
    return [[np.reshape(person["pose_keypoints_2d"], (-1, 3)) for person in people] for people in frames]


# By suffix: how a long file is made and how often its take is repeated, the reader, and the peer.
FORMATS = {
    ".bvh": (long_bvh, 14, BvhReader(), "pybvh", lambda path: pybvh.read_bvh_file(path).joint_positions()),
    ".c3d": (long_c3d, 4, C3dReader(), "ezc3d", lambda path: ezc3d.c3d(str(path))["data"]["points"]),
    ".trc": (long_trc, 20, TrcReader(), "pandas", partial(pd.read_csv, sep="\t", skiprows=6, header=None)),
    ".mvnx": (long_mvnx, 13, MvnxReader(), "ElementTree", mvnx_positions),
    ".openpose": (long_openpose, 5, OpenPoseReader(rate=30), "json", keypoints),
    ".csv": (long_joints, 10, JointArrayReader(rate=120), "pandas", pd.read_csv),
}


def formats(folder):
    for suffix, (make, least, *readers) in FORMATS.items():
        for path in sorted(MOCAP.glob(f"*{suffix}")):
            compare(path, *readers)
        for times in (least, 10 * least):
            make(path := folder / f"repeated_{times}{suffix}", times)
            compare(path, *readers)


def memory(folder):
    _, idle = run([sys.executable, "-c", READ, MOCAP / "xsens_v3_seated.mvnx"])
    long_mvnx(path := folder / "long.mvnx", 1300)
    seconds, frames = fastest(partial(MvnxReader().read, path), 1), 112 * 1300
    _, peak = run([sys.executable, "-c", READ, path])
    show(
        f"MVNX of {path.stat().st_size / 1e9:.2f} GB, {frames:,} frames",
        f"{seconds:.1f} s; {peak - idle:.3f} GB of memory for {frames * 23 * 24 / 1e9:.3f} GB of positions",
    )


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="pybvh")
    for part in (formats, memory):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as name:
                part(Path(name))
