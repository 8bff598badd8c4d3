"""Each lane that runs networks, predicting a short and a long real video through Python, HTTP and the command line.

Python and HTTP have their model loaded, and the command starts cold. Nothing is cached. Times are wall seconds, or with
`--cpu` CPU seconds. The other arguments name the lanes; the default is all.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil
from bench_serve import running

import cuefuse
from measuring import CUEFUSE, DATA, run, show

CORPUS = DATA / "emotion-av"
VIDEOS = {"short": max(CORPUS.glob("videos/*.mp4")), "long": DATA / "real-life-trial/clips/trial_lie_002.mp4"}
STUDIES = {
    "face": {"face": {}},
    "voice": {"voice": {}},
    "text": {"text": {}},
    "turns": {"speech": {"features": "mfcc", "classifier": "logistic", "segments": "auto"}},
    "body": {"body": {}},
    "blob": {"blob": {}},
    "face+voice+text": {"face": {}, "voice": {}, "text": {}},
}


def clock():
    """Wall seconds, or the CPU seconds of this process and of all that it started."""
    if "--cpu" not in sys.argv:
        return time.perf_counter()
    family = [me := psutil.Process(), *me.children(recursive=True)]
    return sum(sum(process.cpu_times()[:4]) for process in family)


def seconds(work, *arguments):
    began = clock()
    work(*arguments)
    return clock() - began


def train(lanes, path):
    """A model of two emotions from four actors. Only its speed matters."""
    rows = pd.read_csv(CORPUS / "manifest.csv").groupby(["subject", "label"]).head(1)
    rows = rows[rows["subject"].isin(rows["subject"].unique()[:4]) & rows["label"].isin(rows["label"].unique()[:2])]
    rows["video"] = [CORPUS / name for name in rows["video"]]
    config = {"modalities": {name: {"input": "video"} | lane for name, lane in lanes.items()}}
    cuefuse.Engine.from_config(config | {"evaluation": {"folds": 2}}, manifest=rows).fit().save(path)


def measure(name, folder):
    train(STUDIES[name], model := folder / "model.cuefuse")
    engine = cuefuse.Engine.load(model, cache=False)
    with running([*CUEFUSE, "serve", model, "--port", 0]) as (http, _):

        def post(path):
            return http.post("/predict", files={"video": (path.name, path.read_bytes())})

        def command(path):
            run([*CUEFUSE, "predict", model, f"video={path}"], CUEFUSE_CACHE=tempfile.mkdtemp(dir=folder))

        ways = {
            "Python": lambda path: engine.predict({"video": path}),
            "HTTP": lambda path: post(path).raise_for_status(),
        }
        for work in ways.values():
            work(min(CORPUS.glob("videos/*.mp4")))
        ways["command"] = command
        for path in VIDEOS.values():
            duration = cuefuse.read(path, cuefuse.Waveform).duration
            times = ", ".join(f"{way} {seconds(work, path):.2f} s" for way, work in ways.items())
            show(f"{name}, {duration:.0f} s of video", times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CUEFUSE_CACHE"] = scratch
        for study in [name for name in STUDIES if name in sys.argv] or STUDIES:
            measure(study, Path(scratch))
