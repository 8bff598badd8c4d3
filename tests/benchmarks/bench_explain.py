"""Whether explanations find planted cues in synthetic studies, and what they cost on real video.

`cues [CLASSIFIER ...]`: one feature in 30 carries the label for 2 s of 12, from a random instant.
`time [LANES ...]`: CPU seconds to explain 30 s of real video, beside those to predict it.
"""

import sys
import tempfile
from pathlib import Path

import av
import numpy as np
import pandas as pd

import cuefuse
from measuring import DATA, fastest

FEATURES, SECONDS, CUE_SECONDS, RATE = 30, 12, 2, 10
TRAINED, TESTED = 120, 60
TIMES = np.arange(SECONDS * RATE) / RATE
# What each cue adds to the planted column, whose noise has a deviation of 1, and whether only one class has it.
CUES = {
    "shift": (lambda label, random: 3.0 * label, True),
    "opposite shifts": (lambda label, random: 2.0 * (2 * label - 1), False),
    "burst of variance": (lambda label, random: 4.0 * label * random.normal(size=len(TIMES)), True),
    "oscillation": (lambda label, random: 4.0 * label * np.sin(2 * np.pi * (2 * TIMES + random.random())), True),
}
TALK, WALK = DATA / "real-life-trial/clips/trial_lie_002.mp4", DATA / "video/walk_occluded.mp4"
CLIP_SECONDS = 30
LANES = ("face+voice+text", "face", "voice", "text", "body", "gait", "blob", "speech")


def planted(cue, label, random):
    """A recording whose column `x7` has the cue, and the second at which that begins."""
    start = random.uniform(0, SECONDS - CUE_SECONDS)
    values = random.normal(size=(len(TIMES), FEATURES))
    values[:, 7] += CUES[cue][0](label, random) * ((start <= TIMES) & (start + CUE_SECONDS > TIMES))
    names = [f"x{column}" for column in range(FEATURES)]
    return cuefuse.Table(pd.DataFrame(values, columns=names), TIMES), start


def cues(classifiers):
    for classifier in classifiers or ("logistic", "forest", "tcn-lstm"):
        for cue, (_, one_class) in CUES.items():
            random = np.random.default_rng(0)
            rows = [
                {"id": f"r{n}", "subject": f"s{n // 4}", "label": "ab"[n % 2], "table": planted(cue, n % 2, random)[0]}
                for n in range(TRAINED)
            ]
            lane = {"input": "table", "kind": "table", "classifier": classifier}
            config = {"modalities": {"table": lane}, "evaluation": {"folds": 2}}
            engine = cuefuse.Engine.from_config(config, jobs=0, cache=False).fit(rows)
            right, features, moments = [], [], []
            for label in np.arange(TESTED) % 2:
                table, start = planted(cue, label, random)
                found = engine.explain({"table": table})
                right.append(found.prediction.best == "ab"[label])
                features.append(found.features["feature"][0].split("_")[0] == "x7")
                if label or not one_class:
                    moments.append(start <= found.moments.loc[0, ["start", "stop"]].mean() <= start + CUE_SECONDS)
            shares = (
                f"right {np.mean(right):.2f}, top feature {np.mean(features):.2f}, top moment {np.mean(moments):.2f}"
            )
            print(f"{classifier}, {cue}: {shares}", flush=True)


def excerpt(source, path, seconds):
    """Copy a video's first seconds, without encoding them again. A shorter one is repeated."""
    with av.open(source) as read, av.open(path, "w") as written:
        streams = {stream.index: written.add_stream_from_template(stream) for stream in read.streams}
        for shift in np.arange(0, seconds, read.duration / av.time_base):
            with av.open(source) as again:
                for packet in again.demux():
                    if packet.dts is not None and shift + packet.dts * packet.time_base < seconds:
                        ticks = round(shift / packet.time_base)
                        packet.dts, packet.pts = packet.dts + ticks, packet.pts + ticks
                        packet.stream = streams[packet.stream.index]
                        written.mux(packet)
    return path


def timed(study, folder):
    """The model learns from spans of one clip, with made-up labels. Its accuracy has no bearing on the time."""
    source, length, hop = (WALK, 5, 0.5) if study == "gait" else (TALK, 2, 2)
    inputs = {"video": excerpt(source, folder / "long.mp4", CLIP_SECONDS)}
    short = excerpt(source, folder / "short.mp4", 7 * hop + length)
    rows = [
        {"id": f"r{n}", "subject": f"s{n}", "label": "ab"[n % 2], "video": short}
        | {"start": hop * n, "stop": hop * n + length}
        for n in range(8)
    ]
    lanes = {kind: {"kind": kind, "input": "video", "allow_identical": True} for kind in study.split("+")}
    config = {"modalities": lanes, "evaluation": {"folds": 2}}
    engine = cuefuse.Engine.from_config(config, jobs=0, device="cpu").fit(rows)
    found = engine.explain(inputs)
    repeats = 5 if study == "speech" else 1
    predicting = fastest(lambda: engine.predict(inputs), repeats)
    explaining = fastest(lambda: engine.explain(inputs), repeats)
    ratio = f"{explaining / predicting:.2f} times"
    print(f"{study}: predict {predicting:.2f} s, explain {explaining:.2f} s, {ratio}; {found.methods}", flush=True)


def times(studies):
    for study in studies or LANES:
        with tempfile.TemporaryDirectory() as folder:
            timed(study, Path(folder))


if __name__ == "__main__":
    {"cues": cues, "time": times}[sys.argv[1]](sys.argv[2:])
