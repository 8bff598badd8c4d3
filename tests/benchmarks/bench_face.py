"""From file to face cues, beside OpenFace's output and MediaPipe's Face Landmarker.

Arguments: any of `accuracy`, `portraits`, `speed` and `long`; by default the first three. `--sample` takes every
other trial clip of those reported, and every tenth portrait. The peer is installed as for `bench_pose.py`.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from bench_pose import BATCH, PEER_PYTHON, TIMED, TRIAL, install_peer, write_long_video

import cuefuse
from cuefuse_face.extractor import FaceCues
from measuring import DATA, run, show

SAMPLE = "--sample" in sys.argv
PORTRAITS = sorted((DATA / "emotion-av" / "videos").glob("*.mp4"))
# Our series, OpenFace's column, its sign, and the target.
COMPARED = [("head_yaw", "pose_Ry", -1, "0.85"), ("head_pitch", "pose_Rx", -1, "0.70"), ("head_roll", "pose_Rz", 1, "")]
COMPARED += [("blink", "AU45_r", 1, "0.60")]
# The peer gets no network where the system can take it away.
OFFLINE = ["unshare", "--map-root-user", "--net"] if sys.platform == "linux" else []
EXTRACT = """
import cuefuse, sys

engine = cuefuse.Engine.from_config({"manifest": sys.argv[1], "modalities": {"face": {"input": "video"}}}, jobs=2)
assert not engine.extract().absent.get("face")
"""


def cues(path):
    return FaceCues().extract(cuefuse.read(path, cuefuse.Face))


def accuracy(folder):
    """Every third clip, from the first, was used in development and is left out."""
    clips = [path for number, path in enumerate(sorted(TRIAL.glob("*.mp4"))) if number % 3]
    correlations, frames, faces = [], 0, 0
    for path in clips[:: 2 if SAMPLE else 1]:
        try:
            frames += len(cuefuse.read(path, cuefuse.Video))
            found = cues(path)
        except cuefuse.NoSignal:
            continue
        ours = pd.DataFrame(found.frames, found.times, found.columns)
        faces += ours["head_yaw"].count()
        theirs = pd.read_csv(TRIAL.parent / "face" / f"{path.stem}.csv", skipinitialspace=True)
        theirs = theirs[theirs["success"] == 1].set_index("timestamp")
        ours = ours.reindex(theirs.index, method="nearest")
        correlations.append([sign * ours[name].corr(theirs[column]) for name, column, sign, _ in COMPARED])
    show(f"Frames with a face, of {frames} in the trial", f"{faces / frames:.1%}", "over 82%")
    for (name, column, _, target), median in zip(COMPARED, np.nanmedian(correlations, axis=0), strict=True):
        show(f"{name} against {column}, median of {len(correlations)} clips", f"{median:.2f}", target)


def portraits(folder):
    shares = [np.isfinite(cuefuse.read(path, cuefuse.Face).angles).mean() for path in PORTRAITS[:: 10 if SAMPLE else 1]]
    show(f"Frames with a face in the worst of {len(shares)} portraits", f"{min(shares):.1%}", "over 0")


def peer(paths):
    """Runs one process on the paths, and gives each one's frames, faces, wall seconds and CPU seconds."""
    script, bundle = Path(__file__).with_name("face_peer.py"), DATA / "peers" / "face_landmarker.task"
    done = subprocess.run([*OFFLINE, PEER_PYTHON, script, bundle, *paths], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return np.loadtxt(done.stdout.splitlines(), ndmin=2)


def speed(folder):
    install_peer()
    one_video()
    batch(folder, "trial clips", BATCH)
    batch(folder, "portraits", PORTRAITS[::10])


def one_video():
    """Both sides have made their imports, and load their networks within the time."""
    cues(PORTRAITS[0])
    for name, path in TIMED.items():
        began = np.array([time.perf_counter(), time.process_time()])
        cues(path)
        ours = [time.perf_counter(), time.process_time()] - began
        ((frames, _, *theirs),) = peer([path])
        for who, (wall, cpu) in {"ours": ours, "Face Landmarker": theirs}.items():
            show(f"{name}, {who}", f"{frames / wall:.0f} frames/s, {1000 * cpu / frames:.1f} CPU ms a frame")
        show(f"{name}, against the peer", "{:.2f}× in wall time, {:.2f}× in CPU time".format(*theirs / ours), "2×")


def batch(folder, name, paths):
    """Whole commands, with their imports, in two processes."""
    manifest = folder / "manifest.csv"
    manifest.write_text("id,video\n" + "".join(f"{path.stem},{path}\n" for path in paths))
    lengths = {path: len(cuefuse.read(path, cuefuse.Video)) for path in paths}
    halves = [], []
    for path in sorted(paths, key=lengths.get, reverse=True):
        min(halves, key=lambda half: sum(map(lengths.get, half))).append(path)
    clocks = [wall_and_children()]
    run([sys.executable, "-c", EXTRACT, manifest], CUEFUSE_CACHE=folder / "cache")
    clocks.append(wall_and_children())
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(peer, halves))
    ours, theirs = np.diff([*clocks, wall_and_children()], axis=0)
    show(f"{len(paths)} {name}, ours", f"{sum(lengths.values()) / ours[0]:.0f} frames/s")
    show(
        f"{len(paths)} {name}, against the peer",
        "{:.2f}× in wall time, {:.2f}× in CPU time".format(*theirs / ours),
        "2×",
    )


def wall_and_children():
    times = os.times()
    return time.perf_counter(), times.children_user + times.children_system


def long(folder):
    manifest = folder / "long.csv"
    manifest.write_text(f"id,video\nlong,{write_long_video(folder)}\n")
    wall, peak = run([sys.executable, "-c", EXTRACT, manifest], CUEFUSE_CACHE=folder / "cache")
    show("Ten minutes of 1080p", f"{peak:.2f} GB, {wall:.0f} s", "under 1 GB")


if __name__ == "__main__":
    parts = [part for part in (accuracy, portraits, speed, long) if part.__name__ in sys.argv]
    with tempfile.TemporaryDirectory() as scratch:
        for part in parts or (accuracy, portraits, speed):
            part(Path(scratch))
