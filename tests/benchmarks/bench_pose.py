"""From file to skeleton beside MediaPipe 0.10.21 on the same weights. `--long` adds ten minutes of 1080p.

The first run installs the peer in `build/`, which needs a Python that it supports (up to 3.12).
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import numpy as np

import cuefuse
from cuefuse.layouts import LAYOUTS
from measuring import DATA, ROOT, run, show

PEER = ROOT / "build" / "peer-mediapipe"
PEER_PYTHON = PEER / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PEER_PACKAGES = ["mediapipe==0.10.21", "numpy<2", "pluggy"]
PEER_PACKAGES += ["av<19", "EMD-signal", "librosa", "pandas", "scikit-learn"]  # For `researcher_script.py`.
PEER_PACKAGES += ["torch", "transformers", "faster-whisper"]  # For `video_script.py`.
APIS = ("solutions", "tasks")
TRIAL = DATA / "real-life-trial" / "clips"
TIMED = {"360p": TRIAL / "trial_lie_001.mp4", "720p": DATA / "video" / "seated_talker_dark_scene.mp4"}
COMPARED = [*TIMED.values(), DATA / "video" / "walk_side.mp4", DATA / "video" / "signer_hand_to_mouth.mp4"]
BATCH = [TRIAL / f"trial_lie_{number:03}.mp4" for number in (1, 4, 6, 9, 13, 14, 21, 29)]
REPEATS = 2
READ = "import cuefuse, sys; cuefuse.read(sys.argv[1], cuefuse.Skeleton)"
EXTRACT = """
import cuefuse, sys, types

class Frames:
    reads = cuefuse.Skeleton

    def extract(self, signal):
        return cuefuse.Features(summary={"frames": len(signal.times)})

plugin = types.SimpleNamespace(cuefuse_features=cuefuse.hookimpl(lambda: {"frames": Frames}))
lane = {"input": "video", "features": "frames", "classifier": "logistic"}
engine = cuefuse.Engine.from_config({"manifest": sys.argv[1], "modalities": {"pose": lane}}, plugins=[plugin], jobs=2)
assert not engine.extract().absent.get("pose")
"""


def install_peer():
    if not PEER_PYTHON.exists():
        subprocess.run([sys.executable, "-m", "venv", PEER], check=True)
    install = [PEER_PYTHON, "-m", "pip", "install", "--quiet", "--constraint", ROOT / "constraints.txt"]
    subprocess.run([*install, *PEER_PACKAGES], check=True)


def peer(api, folder, paths):
    """Runs one process on the paths, and gives what it found in each."""
    command = [PEER_PYTHON, Path(__file__).with_name("mediapipe_peer.py"), api, folder, *paths]
    environment = os.environ | {"PYTHONPATH": f"{ROOT / 'engine'}{os.pathsep}{ROOT / 'plugins'}"}
    if (done := subprocess.run(command, env=environment, capture_output=True, text=True)).returncode:
        sys.exit(done.stderr)
    return [dict(np.load(folder / f"{path.stem}.{api}.npz")) for path in paths]


def ours(path):
    began = np.array([time.perf_counter(), time.process_time()])
    skeleton = cuefuse.read(path, cuefuse.Skeleton)
    return skeleton, [time.perf_counter(), time.process_time()] - began


def one_video(folder):
    """Both sides have made their imports, and load their networks within the time."""
    ours(COMPARED[-1])
    for name, path in TIMED.items():
        seconds = {who: [] for who in ("ours", *APIS)}
        for _ in range(REPEATS):
            skeleton, taken = ours(path)
            seconds["ours"].append(taken)
            for api in APIS:
                seconds[api].append(peer(api, folder, [path])[0]["seconds"])
        frames, best = len(skeleton.times), {who: np.min(taken, axis=0) for who, taken in seconds.items()}
        assert np.isfinite(skeleton.joint("nose")).all(), "Frames without a person would flatter the figure."
        for who, (wall, cpu) in best.items():
            show(f"{name}, {who}", f"{frames / wall:.0f} frames/s, {1000 * cpu / frames:.1f} CPU ms a frame")
        show(f"{name}, against the faster", f"{min(best[api][0] for api in APIS) / best['ours'][0]:.2f}×", "2×")


def agreement(folder):
    kept = [number for number, name in enumerate(LAYOUTS["mediapipe33"]) if name]
    for api in APIS:
        peer(api, folder, [path for path in COMPARED if path not in TIMED.values()])
    for path in COMPARED:
        skeleton = ours(path)[0]
        joints = [skeleton.joints.index(LAYOUTS["mediapipe33"][number]) for number in kept]
        found = {"ours": (skeleton.image[:, joints], skeleton.positions[:, joints])}
        for api in APIS:
            theirs = np.load(folder / f"{path.stem}.{api}.npz")
            found[api] = theirs["image"][:, kept, :2], theirs["world"][:, kept]
        seen = np.isfinite(skeleton.positions[:, joints, 0])
        for one, other in (("ours", "solutions"), ("ours", "tasks"), ("solutions", "tasks")):
            pairs = zip(found[one], found[other], strict=True)
            pixels, metres = (np.nanmedian(np.linalg.norm(a - b, axis=2)[seen]) for a, b in pairs)
            target = "2 px, 15 mm" if one == "ours" else ""
            show(f"{path.name}: {one} from {other}", f"{pixels:.2f} px, {1000 * metres:.1f} mm", target)


def batch(folder):
    """Whole commands, with their imports."""
    manifest = folder / "manifest.csv"
    manifest.write_text("id,video\n" + "".join(f"{path.stem},{path}\n" for path in BATCH))
    walls = {"ours": run([sys.executable, "-c", EXTRACT, manifest], CUEFUSE_CACHE=folder / "cache")[0]}
    lengths = {path: len(cuefuse.read(path, cuefuse.Video)) for path in BATCH}
    halves = [], []
    for path in sorted(BATCH, key=lengths.get, reverse=True):
        min(halves, key=lambda half: sum(map(lengths.get, half))).append(path)
    for api in APIS:
        began = time.perf_counter()
        with ThreadPoolExecutor(2) as threads:
            list(threads.map(peer, [api] * 2, [folder] * 2, halves))
        walls[api] = time.perf_counter() - began
    for who, wall in walls.items():
        show(f"{len(BATCH)} videos in two processes, {who}", f"{sum(lengths.values()) / wall:.0f} frames/s")
    show("The batch, against the faster", f"{min(walls[api] for api in APIS) / walls['ours']:.2f}×", "2×")


def write_long_video(folder):
    """Ten seconds of the 720p clip are enlarged, and their packets repeated."""
    path, rate, frames = folder / "long.mp4", 30, 300
    with av.open(path, "w") as out, av.open(TIMED["720p"]) as source:
        track = out.add_stream("libx264", rate, width=1920, height=1080, options={"preset": "veryfast"})
        packets = []
        for number, frame in enumerate(islice(source.decode(video=0), frames)):
            frame.pts, frame.time_base = number, Fraction(1, rate)
            packets += track.encode(frame)
        packets += track.encode(None)
        for shift in range(0, 600 * rate, frames):
            for packet in packets:
                copy = av.Packet(bytes(packet))
                copy.pts, copy.dts, copy.time_base = packet.pts + shift, packet.dts + shift, packet.time_base
                copy.stream, copy.is_keyframe = track, packet.is_keyframe
                out.mux(copy)
    return path


def long_video(folder):
    wall, peak = run([sys.executable, "-c", READ, write_long_video(folder)])
    show("Ten minutes of 1080p", f"{peak:.2f} GB, {600 * 30 / wall:.0f} frames/s", "under 1 GB")


if __name__ == "__main__":
    install_peer()
    with tempfile.TemporaryDirectory() as scratch:
        for part in (one_video, agreement, batch, *[long_video] * ("--long" in sys.argv)):
            part(Path(scratch))
