"""The trial study from raw files, beside `researcher_script.py`. Whole commands, with nothing extracted beforehand.

All clips take 25 minutes; `--clips N` takes N, evenly spaced. Both sides compile loops on first use, ours for EMD and
librosa for its own. The first comparison counts that for both, and the others for neither. The last also counts our
compiling for pose, which MediaPipe does not need.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from bench_pose import PEER_PYTHON, install_peer

from measuring import CUEFUSE, DATA, run, show

TRIAL = DATA / "real-life-trial"
LANES = {
    "speech": 'kind = "speech"\ninput = "audio"\n',
    "body": 'kind = "body"\ninput = "video"\nfeatures = [{name = "body-cues", root = "neck"}]\n',
}


def timed(command, folder, **environment):
    """Wall and CPU seconds, and GB. Compiled loops are kept in `folder`."""
    began = os.times()
    wall, memory = run(command, NUMBA_CACHE_DIR=folder / "compiled", **environment)
    return wall, sum(os.times()[2:4]) - sum(began[2:4]), memory


def ours(folder, lanes, classifier='classifier = "logistic"\n'):
    study = 'manifest = "manifest.csv"\n[labels]\npositive = "deceptive"\n[evaluation]\nfolds = 5\n'
    study += "".join(f"[modalities.{lane}]\n{LANES[lane]}{classifier}" for lane in lanes)
    (folder / "study.toml").write_text(study, encoding="utf-8")
    command = [*CUEFUSE, "evaluate", folder / "study.toml", "--jobs", 2, "--out", folder]
    cost = timed(command, folder, CUEFUSE_CACHE=tempfile.mkdtemp(dir=folder))
    metrics = json.loads((folder / "metrics.json").read_text(encoding="utf-8"))
    return cost, {name: each["auc"] for name, each in (metrics["modalities"] | {"fused": metrics["fused"]}).items()}


def theirs(folder, lanes):
    script = Path(__file__).with_name("researcher_script.py")
    cost = timed([PEER_PYTHON, script, folder / "manifest.csv", folder / "auc.json", *lanes], folder)
    return cost, json.loads((folder / "auc.json").read_text(encoding="utf-8"))


def report(what, cost, aucs):
    scores = ", ".join(f"{name} {auc:.2f}" for name, auc in aucs.items())
    show(what, "{:.1f} s, {:.1f} CPU s, {:.2f} GB".format(*cost) + f"; AUC {scores}")
    return np.array(cost[:2])


def compare(what, folder, lanes, target=""):
    slow, fast = report(f"{what}: the script", *theirs(folder, lanes)), report(f"{what}: ours", *ours(folder, lanes))
    show(f"{what}: times as fast", "{:.2f}×; in CPU seconds {:.2f}×".format(*slow / fast), target)


if __name__ == "__main__":
    table = pd.read_csv(TRIAL / "manifest.csv", usecols=["id", "subject", "label", "audio", "video"])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=len(table), metavar="N")
    table = table.iloc[np.unique(np.linspace(0, len(table) - 1, parser.parse_args().clips).round().astype(int))]
    table[["audio", "video"]] = f"{TRIAL}/" + table[["audio", "video"]]
    install_peer()
    run([*CUEFUSE, "models", "fetch", "pose"])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        table.to_csv(folder / "manifest.csv", index=False)
        compare("Speech, compiling included", folder, ["speech"])
        compare("Speech", folder, ["speech"], "5×")
        report("Speech: ours with the default, tcn-lstm", *ours(folder, ["speech"], classifier=""))
        compare("Speech and pose", folder, ["speech", "body"], "2×")
