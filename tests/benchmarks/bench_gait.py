"""Gait cycles, gestures and walking styles against their targets. Name parts to run only those."""

import sys
import time
from collections import Counter
from functools import partial

import numpy as np

from measuring import DATA, ROOT, fastest, show

sys.path.append(str(ROOT / "tests"))
import cuefuse
from cuefuse_gait import gesture_spans
from cuefuse_gait.extractors import Gait, Gestures, Poses
from cuefuse_gait.gait_net import GaitNet
from gait import walkers

SEEDS = range(5)
# The mean of the left and the right cycle between the labs' own events, in seconds, and the tolerance.
WALKS = {
    "mocap/vicon_pig_walk_a.c3d": (1.0575, 0.03),
    "mocap/qualisys_walk.c3d": (0.9625, 0.03),
    "mocap/subject01_walk1.trc": (1.224, 0.03),
    "video/walk_side.mp4": (1.28, 0.08),
    "openpose/walk_side": (1.28, 0.08),
}
LANES = {
    "gait with lda": ({"features": ["gait"], "classifier": "lda"}, 20),
    "gait-net": ({}, 20),
    "gait-net on poses": ({"features": ["poses"]}, 15),
}


def read(path, **options):
    return cuefuse.read(DATA / path, cuefuse.Skeleton, **options)


def cycles():
    for path, (seconds, tolerance) in WALKS.items():
        found = Gait().extract(read(path, **({"rate": 30} if "openpose" in path else {}))).summary["cycle_time"]
        show(f"cycle_time of {path}", f"{found:.3f} s, {found / seconds - 1:+.1%}", f"{seconds} s ± {tolerance:.0%}")


def gestures():
    for clip, target in (("signer_hand_to_mouth", "in the first half of its 3 s"), ("walk_side", "none")):
        spans = [span for span in gesture_spans(read(f"video/{clip}.mp4")) if span["gesture"] == "touching_face"]
        show(f"Touching the face in {clip}", [(span["start"], span["stop"]) for span in spans], target)
    trials, found, walks = Counter(), Counter(), Counter()
    for path in sorted((DATA / "utd-mhad/skeleton").iterdir()):
        skeleton, action = read(path, layout="kinect20", rate=30, up="y"), path.name.partition("_")[0]
        trials[crossed := action == "a6"] += 1
        found.update({(span["gesture"], crossed) for span in gesture_spans(skeleton)})
        walks[action] += walkers.walks(skeleton)
    show("UTD-MHAD, folded hands in a06", f"{found.pop(('hands_folded', True), 0)} of {trials[True]}", "13")
    alarms = found.pop(("hands_folded", False), 0)
    show("  in the other actions", f"{alarms} of {trials[False]}, {alarms / trials[False]:.1%}", "at most 2%")
    show("  any other gesture", found.total())
    show("  trials taken for a walk (a22 and a23 jog and walk on the spot)", dict(+walks))


def styles():
    for name, (lane, target) in LANES.items():
        own, fused, began = [], [], time.process_time()
        for seed in SEEDS:
            config = {"seed": seed, "modalities": {"gait": {"input": "mocap"} | lane}, "evaluation": {"group": "take"}}
            engine = cuefuse.Engine.from_config(config, manifest=DATA / "walk-styles/manifest.csv", jobs=0)
            metrics = engine.evaluate().metrics
            own.append(round(21 * metrics["modalities"]["gait"]["accuracy"]))
            fused.append(round(21 * metrics["fused"]["accuracy"]))
        show(f"Walking styles by take, {name}, right of 21 by seed", f"lane {own}, fused {fused}", target)
        show("  CPU for one evaluation", f"{(time.process_time() - began) / len(SEEDS):.1f} s")


def speed():
    for minutes in (1, 10, 100):
        walk = walkers.walking(np.arange(minutes * 3600) / 60)
        for extractor in (Gait(), Gestures(), Poses()):
            seconds = fastest(lambda extractor=extractor, walk=walk: extractor.extract(walk))
            show(
                f"{type(extractor).__name__.lower()} on {minutes} min of synthetic walking at 60 Hz, CPU",
                f"{seconds:.3f} s",
            )


def network():
    for count in (100, 1000):
        cycles = np.random.default_rng(0).uniform(0.9, 1.3, 20)
        walks = [walkers.walking(np.arange(150) / 30, cycle) for cycle in cycles]
        X = [cuefuse.Features.combine({"gait": Gait().extract(w), "poses": Poses().extract(w)}) for w in walks]
        X, y, model = X * (count // 20), np.tile(cycles > 1.1, count // 20), GaitNet()
        fitting, predicting = (fastest(work, 1) for work in (partial(model.fit, X, y), partial(model.predict, X)))
        show(f"gait-net on {count:,} synthetic walks of 5 s, CPU", f"fit {fitting:.1f} s, predict {predicting:.2f} s")


if __name__ == "__main__":
    for part in (cycles, gestures, styles, speed, network):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
