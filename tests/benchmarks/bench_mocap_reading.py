"""Motion-capture files to joint positions: BVH beside pybvh, and the time and memory of a long MVNX."""

import sys
import tempfile
import warnings
from pathlib import Path

import pybvh
from measuring import DATA, fastest, run, show

from cuefuse_mocap.readers.bvh import BvhReader
from cuefuse_mocap.readers.mvnx import MvnxReader

READ = "import sys, cuefuse; cuefuse.read(sys.argv[1], cuefuse.Skeleton)"


def compare(path, label, repeats):
    ours = fastest(lambda: BvhReader().read(path), repeats)
    try:
        theirs = fastest(lambda: pybvh.read_bvh_file(path).joint_positions(), repeats)
    except ValueError:
        show(label, f"{1000 * ours:.1f} ms; pybvh refuses it")
    else:
        show(label, f"{1000 * ours:.1f} ms; pybvh {1000 * theirs:.1f} ms; {theirs / ours:.1f}×", "2×")


def long_bvh(path, times):
    header, mark, rest = (DATA / "mocap" / "cmu_12_01_walk.bvh").read_text().partition("Frame Time")
    step, _, *frames = rest.splitlines(keepends=True)
    header = header.replace("Frames: 524", f"Frames: {times * len(frames)}")
    path.write_text(header + mark + step + "".join(frames) * times)
    return path


def long_mvnx(path, times):
    text = (DATA / "mocap" / "xsens_v4_upper_body.mvnx").read_text()
    first, last = text.index('<frame time="0" index="0"'), text.index("</frames>")
    with path.open("w") as file:
        file.writelines([text[:first], *[text[first:last]] * times, text[last:]])
    return path


warnings.filterwarnings("ignore", module="pybvh")
for file in [*sorted((DATA / "mocap").glob("*.bvh")), DATA / "walk-styles" / "normal_001.bvh"]:
    compare(file, file.name, 30)

with tempfile.TemporaryDirectory() as folder:
    for times in (14, 140):
        compare(long_bvh(Path(folder, "long.bvh"), times), f"The CMU walk repeated to {times * 523:,} frames", 3)
    _, idle = run([sys.executable, "-c", READ, DATA / "mocap" / "xsens_v3_seated.mvnx"])
    for times in (130, 1300):
        path, frames = long_mvnx(Path(folder, "long.mvnx"), times), 112 * times
        seconds = fastest(lambda path=path: MvnxReader().read(path), 1)
        _, peak = run([sys.executable, "-c", READ, path])
        show(
            f"MVNX of {path.stat().st_size / 1e9:.2f} GB, {frames:,} frames",
            f"{seconds:.1f} s; {peak - idle:.3f} GB of memory for {frames * 23 * 24 / 1e9:.3f} GB of positions",
        )
