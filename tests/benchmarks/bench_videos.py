"""`cuefuse extract` of face, voice and words from raw videos, beside the script in `video_script.py`.

Both sides have `openai/whisper-base` on disk, two processes and nothing cached, and start-up counts. Arguments: the
sets to run (by default all), and `--ours` to leave out the script. The peer is installed as for `bench_pose.py`.
"""

import compileall
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from bench_face import OFFLINE, PORTRAITS, wall_and_children
from bench_pose import PEER_PYTHON, TRIAL, install_peer

import cuefuse
from cuefuse_voice.recogniser import DEFAULT_MODEL, MODEL
from cuefuse_voice.whisper_conversion import converted
from measuring import CUEFUSE, DATA, ROOT, run, show

CLIPS = sorted(TRIAL.glob("*.mp4"))
# The whole command was profiled on the first.
SETS = {"trial": CLIPS[::5][:20], "others": CLIPS[2::5][:20], "short": PORTRAITS[::6], "one": CLIPS[3:4]}
STUDY = """manifest = "manifest.csv"

[modalities]
face = {input = "video"}
voice = {input = "video", features = {name = "speech-embedding", model = "openai/whisper-base"}}
text = {input = "video", reader = {model = "openai/whisper-base"}}
"""
PEER_SETTINGS = {"OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1", "ORT_DISABLE_TELEMETRY": "1"}


def ours(paths):
    """Wall seconds, CPU seconds and peak GB."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "manifest.csv").write_text("id,video\n" + "".join(f"{path.stem},{path}\n" for path in paths))
        (folder / "study.toml").write_text(STUDY)
        command = [*CUEFUSE, "extract", folder / "study.toml", "--out", folder / "features", "--jobs", 2]
        began = wall_and_children()
        _, memory = run(command, CUEFUSE_CACHE=folder / "cache")
        return *np.subtract(wall_and_children(), began), memory


def script(paths):
    """Wall seconds, CPU seconds, and the CPU seconds of the face, the voice and the words."""
    bundle = DATA / "peers" / "face_landmarker.task"
    models = [bundle, MODEL.fetch(DEFAULT_MODEL), converted(MODEL.weights(DEFAULT_MODEL))]
    with tempfile.TemporaryDirectory() as folder:
        command = [*OFFLINE, PEER_PYTHON, Path(__file__).with_name("video_script.py"), *models, folder, *paths]
        began = wall_and_children()
        done = subprocess.run(command, env=os.environ | PEER_SETTINGS, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        return *np.subtract(wall_and_children(), began), *map(float, done.stdout.split())


if __name__ == "__main__":
    with_script = "--ours" not in sys.argv
    # pip compiles what it installs, the script's libraries too. A checkout may never have been compiled.
    for folder in ("engine", "plugins"):
        compileall.compile_dir(ROOT / folder, quiet=1)
    # A first run fetches and converts the weights, and leaves compiled code on disk.
    ours(PORTRAITS[:1])
    if with_script:
        install_peer()
        script(PORTRAITS[:1])
    for name in [name for name in SETS if name in sys.argv] or SETS:
        seconds = sum(cuefuse.read(path, cuefuse.Waveform).duration for path in SETS[name])
        title = f"{name}: {len(SETS[name])} videos, {seconds:.0f} s"
        wall, cpu, memory = ours(SETS[name])
        show(f"{title}, cuefuse", f"{wall:.1f} s ({cpu:.1f} s of CPU), {memory:.2f} GB")
        if with_script:
            theirs = script(SETS[name])
            show(
                f"{title}, the script",
                "{:.1f} s ({:.1f} s of CPU: face {:.0f}, voice {:.0f}, words {:.0f})".format(*theirs),
            )
            show(f"{title}, times as fast", f"{theirs[0] / wall:.2f}", "2, and as a goal 3")
