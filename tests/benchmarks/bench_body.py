"""Body cues: the design of Poppe et al. on synthetic recordings, and UTD-MHAD. Name parts to run only those."""

import sys
import tempfile
import time
import tomllib
from pathlib import Path

import numpy as np
from sklearn.naive_bayes import GaussianNB

from measuring import DATA, ROOT, fastest, show

sys.path.append(str(ROOT / "tests"))
import cuefuse
import cuefuse_mocap
import studies
from cuefuse_mocap.body.extractor import BodyCues
from cuefuse_mocap.body.voting import VotingBayes
from mocap import sitters


def calls():
    whole = sitters.fidgeting(np.arange(9000) / 60)
    second, seated = whole.cut(1, 2), sitters.without(whole, "hip", "knee", "foot", "toe", "pelvis").cut(1, 2)
    for what, body in (("150 s", whole), ("1 s", second), ("1 s, upper body only", seated)):
        seconds = fastest(lambda body=body: [BodyCues().extract(body) for _ in range(100)])
        show(f"body-cues on {what} at 60 Hz, CPU", f"{10 * seconds:.2f} ms")
    X, y = np.random.default_rng(0).normal(size=(180, 335)), np.arange(180) % 2
    ours = fastest(lambda: [VotingBayes("all").fit(X[2:], y[2:]).predict(X[:2]) for _ in range(100)]) / 100
    theirs = fastest(lambda: [GaussianNB().fit(x[2:], y[2:]).predict(x[:2]) for x in X.T[:, :, None]])
    show("One fold: voting-bayes against a GaussianNB per feature", f"{theirs / ours:.0f} times as fast", "2")


def design(window=None):
    with tempfile.TemporaryDirectory() as name:
        rows, lane = sitters.interviews(folder := Path(name), pairs=90, seconds=150, rate=60)
        lane |= {"features": {"name": "body-cues", "task": "task"}, "window": window}
        config = studies.config(folder, rows, {"body": lane}, evaluation={"group": "pair", "folds": "each"})
        began, cpu = time.perf_counter(), time.process_time()
        evaluation = cuefuse.Engine.from_config(config | {"synthetic": True}, cache=folder / "cache").evaluate()
        evaluation.write(folder / "out")
        took = f"{time.perf_counter() - began:.1f} s wall, {time.process_time() - cpu:.1f} s CPU in this process"
        show(f"Synthetic, 180 × 150 s, 90 folds, window {window}, cold cache", took, "" if window else "30 s")
        show("  accuracy", f"{evaluation.metrics['fused']['accuracy']:.3f}")
        cpu = time.process_time()
        tables = cuefuse_mocap.analyse(evaluation.lanes["body"])
        show("  analyse, with 100 draws of noise, CPU", f"{time.process_time() - cpu:.1f} s")
        found = tables["cues"].head(20)["parts"].str.contains("left_arm").sum()
        show("  top 20 features that involve the planted left arm", found)


def windows():
    design(window=1)


def utd():
    config = tomllib.loads((ROOT / "examples/utd-mhad/study.toml").read_text(encoding="utf-8"))
    for rate in (5, 30):
        config["modalities"]["body"]["features"] = {"name": "body-cues", "rate": rate}
        metrics = cuefuse.Engine.from_config(config, manifest=DATA / "utd-mhad/manifest.csv").evaluate().metrics
        for name, figures in (metrics["modalities"] | {"fused": metrics["fused"]}).items():
            target = {"body": "0.78", "fused": "0.95"}.get(name, "")
            show(f"UTD-MHAD, cues at {rate} frames/s, accuracy of {name}", f"{figures['accuracy']:.4f}", target)


if __name__ == "__main__":
    for part in (calls, design, windows, utd):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
