"""Time and memory of `body`, `gait`, `blob`, `face` and `voice`, in a usual study and in one of ten times its size.

The parts `body`, `gait` and `blob` have synthetic recordings as long as the trial's, so that the classifiers have their
full load. The parts `face`, `voice` and `whole` have the start of real videos, so that the networks have theirs.
`whole` runs all five lanes from those videos. Name the parts to run; the default is all.
"""

import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import av
import numpy as np
import pandas as pd
from bench_scale import measure

from cuefuse._demo import motion, video, walk
from measuring import CUEFUSE, DATA, show

USUAL, SECONDS, CLIP_SECONDS = 120, 28, 1.5
CORPUS = DATA / "emotion-av"
SKELETON = 'reader = {layout = "xsens23", rate = 30, up = "z"}'
FACE, VOICE = 'face = {input = "file"}\n', 'voice = {input = "file"}\n'
# The actors are seen from the shoulders up, so of the gait method only its gestures apply.
METHODS = 'body = {input = "file"}\ngait = {input = "file", features = "gestures"}\nblob = {input = "file"}\n'


def synthetic(module, write, suffix, rate):
    """A writer of recordings like the demo's, but longer."""

    def write_one(path, number, random):
        with patch.multiple(module, RATE=rate, SECONDS=SECONDS):
            write(path.with_suffix(suffix), random.normal(number % 2 - 0.5), random)
        return f"s{number // 4}", "ab"[number % 2], path.with_suffix(suffix)

    return write_one


def write_blobs(path, stress, random):
    video.write_video(path, random.random(), stress, random)


def real_clip(path, number, _):
    """The start of one of the corpus's videos. Its tag makes it a file of its own, which the cache has not seen."""
    row = pd.read_csv(CORPUS / "manifest.csv").iloc[2 * (number % USUAL)]
    with av.open(CORPUS / row["video"]) as source, av.open(path.with_suffix(".mp4"), "w") as copy:
        copy.metadata["title"] = str(number)
        streams = {stream: copy.add_stream_from_template(stream) for stream in source.streams}
        for packet in source.demux():
            if packet.dts is not None and packet.dts * packet.time_base < CLIP_SECONDS:
                packet.stream = streams[packet.stream]
                copy.mux(packet)
    return row["subject"], row["label"], path.with_suffix(".mp4")


PARTS = {
    "body": (synthetic(motion, motion.write_motion, ".npy", 30), f'body = {{input = "file", {SKELETON}}}'),
    "gait": (synthetic(walk, walk.write_walk, ".npy", 30), f'gait = {{input = "file", {SKELETON}}}'),
    "blob": (synthetic(video, write_blobs, ".mp4", 6), 'blob = {input = "file", reader = {guided = false}}'),
    "face": (real_clip, FACE),
    "voice": (real_clip, VOICE),
    "whole": (real_clip, FACE + VOICE + METHODS),
}


def evaluate(part, count):
    """Wall seconds, CPU seconds and peak GB of `cuefuse evaluate` from an empty cache."""
    write_one, lanes = PARTS[part]
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = [(f"r{n}", *write_one(folder / f"r{n}", n, random)) for n in range(count)]
        pd.DataFrame(rows, columns=["id", "subject", "label", "file"]).to_csv(folder / "manifest.csv", index=False)
        (folder / "study.toml").write_text(f'manifest = "manifest.csv"\n[modalities]\n{lanes}')
        command = [*CUEFUSE, "evaluate", folder / "study.toml", "--out", folder / "results", "--jobs", 2]
        wall, cpu, memory, _ = measure(command, folder / "cache")
    show(f"{part}, {count:,} recordings", f"{wall:.0f} s ({cpu:.0f} s of CPU), {memory:.2f} GB", "4 GB")
    return cpu


if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        usual, large = evaluate(part, USUAL), evaluate(part, 10 * USUAL)
        show(f"{part}, ten times the study", f"{large / usual:.1f} times the CPU time", "10")
