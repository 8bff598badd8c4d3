"""What 12 spans of one long file cost, beside that file as a single recording, and how many workers share the files.

The files are synthetic: real clips played over and over, a buzzing voice and noise.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from bench_check import faces, footage, motion, write_sound
from voices import babble

import cuefuse
from measuring import fastest, show

SPANS, INTERVIEWS = 12, 80
TABLE = {"kind": "table"}
# Per input: its file, its seconds, and its lanes.
CASES = {
    "sound": ("a.wav", 600, [{"kind": "speech", "features": name} for name in ("mfcc", "prosody")]),
    "video (pose, blob)": ("a.mp4", 6, [{"kind": "body"}, {"kind": "body", "window": 1}, {"kind": "blob"}]),
    "motion capture": ("a.bvh", 600, [{"kind": "body"}, {"kind": "body", "window": 10}]),
    "table": ("a.csv", 1200, [TABLE, TABLE | {"window": 10}]),
}


def extract(rows, lanes, cache, jobs=0):
    config = {"modalities": {f"lane{n}": lane | {"input": "file"} for n, lane in enumerate(lanes)}}
    return cuefuse.Engine.from_config(config, jobs=jobs, cache=cache).extract(rows)


def spans(path, seconds, share):
    starts = np.arange(SPANS) * seconds / SPANS
    return [
        {"id": f"{path.stem}_{at}", "file": path, "start": at, "stop": at + share * seconds / SPANS} for at in starts
    ]


def compare(title, path, seconds, lanes):
    def cold(rows):
        return fastest(lambda: extract(rows, lanes, tempfile.mkdtemp(dir=path.parent)), 2)

    whole, rows = cold([{"id": "whole", "file": path}]), spans(path, seconds, 1)
    show(f"{title}, {seconds} s, {len(lanes)} lanes: the whole file", f"{whole:.2f} s of CPU")
    show("  12 spans that cover it", f"{cold(rows) / whole:.2f} times that", "1")
    show("  12 spans that cover a fifth", f"{cold(spans(path, seconds, 0.2)) / whole:.2f} times that", "1")
    extract(rows, lanes, path.parent / "cache")
    rows[0]["stop"] *= 0.9
    show(
        "  again, with one edited",
        f"{fastest(lambda: extract(rows, lanes, path.parent / 'cache'), 1) / whole:.2f} times that",
    )


def spread(folder, seconds=900):
    """Motion capture is the hard case, as its work starts in the calling process."""
    take, rows = motion(seconds), []
    for n in range(INTERVIEWS):
        (path := folder / f"{n}.bvh").write_text(take + " " * n)
        rows += spans(path, seconds, 1)
    for jobs in (0, None):
        began, own = time.perf_counter(), time.process_time()
        extract(rows, [{"kind": "body"}], cache=False, jobs=jobs)
        show(
            f"{INTERVIEWS} motion files of {seconds} s in 12 spans each, {'no' if jobs == 0 else 'all'} workers",
            f"{time.perf_counter() - began:.1f} s ({time.process_time() - own:.1f} s of CPU in the calling process)",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder, random = Path(scratch), np.random.default_rng(0)
        write_sound(folder / "a.wav", babble(CASES["sound"][1], 48000, random), 48000)
        (folder / "a.mp4").write_bytes(footage(CASES["video (pose, blob)"][1]))
        (folder / "a.bvh").write_text(motion(CASES["motion capture"][1]))
        (folder / "a.csv").write_text(faces(CASES["table"][1], random))
        for title, (name, seconds, lanes) in CASES.items():
            compare(title, folder / name, seconds, lanes)
        spread(folder)
