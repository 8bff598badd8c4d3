"""Makes the model files in this folder with the code that released each format, and what they predict.

    python tests/model/released/make.py FORMAT

It needs the git history. All data is synthetic. The inputs are written once, by the first run, and then kept.
"""

import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import wave
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).resolve().parent
INPUTS = HERE / "inputs"
RELEASES = {1: "14d0e643ecef6beb3b30def5bea93b12b774be31", 2: "6466b66abe85f6dbb28d4c5379a43f1b0055cc8d"}
TRAINED, PREDICTED = 32, 2
FILES = ("audio", "transcript", "mocap", "video", "walk", "series")
CLASSICS = {name: {} for name in ("svm", "knn", "tree", "naive-bayes")} | {"mlp": {"hidden_layer_sizes": [4]}}
CLASSICS |= {name: {"n_estimators": 3} for name in ("adaboost", "boosting", "forest")}
SMALL_NETWORK = {"name": "tcn-lstm", "epochs": 20, "width": 4, "lstm_width": 2, "tcn_layers": 1}


def models(number):
    """The lanes of each model. Those that hold scikit-learn's estimators open only under its same minor version."""
    speech = {"kind": "speech", "input": "audio"}
    sheet, series = {"kind": "table", "input": "sheet"}, {"kind": "table", "input": "series"}
    walk = {"kind": "gait", "input": "walk", "reader": {"layout": "xsens23", "rate": 15, "up": "z"}}
    found = {
        "voice": speech | {"classifier": SMALL_NETWORK, "window": 1},
        "mfcc": speech | {"features": "mfcc", "classifier": "logistic"},
        "words": {"kind": "text", "input": "transcript"},
        "body": {"kind": "body", "input": "mocap", "reader": {"layout": "xsens23", "rate": 10, "up": "z"}},
        "blobs": {"kind": "blob", "input": "video"},
        # With poses, gait-net has 600 kB of weights.
        "walk": walk | {"features": ["gait", "gestures"], "classifier": {"name": "gait-net", "epochs": 5}},
        "poses": walk | {"features": "poses", "classifier": SMALL_NETWORK},
        "scores": {"input": "scores"},
        "sheet": sheet,
        "lda": sheet | {"classifier": "lda"},
        "pooled": series,
        "series": series | {"classifier": SMALL_NETWORK},
        "patterns": series | {"classifier": "pattern-hmm"},
    }
    if number > 1:
        found["prosody"] = speech | {"features": "prosody", "classifier": "logistic"}
        found["baseline"] = series | {"baseline": "subject"}
    classics = {name: sheet | {"classifier": {"name": name, **options}} for name, options in CLASSICS.items()}
    classics["words"] = found["words"]
    return {f"format{number}": found, f"format{number}-scikit-learn": classics}


def write_study(folder):
    """The demo's recordings, and tables with gaps, categories, a counter and a code for "missing"."""
    from cuefuse import demo

    demo.SUBJECTS = TRAINED // demo.ANSWERS + 1
    demo.make_study(folder)
    rows = pd.read_csv(folder / "manifest.csv").drop(columns="gestures")
    random, lying, count = np.random.default_rng(0), (rows.label == "deceptive").to_numpy(), len(rows)
    sheet = pd.DataFrame({"id": rows.id, "Nr": np.arange(count) + 1, "pulse": random.normal(70 + 9 * lying, 5)})
    sheet["skin"] = np.where(random.random(count) < 0.1 + 0.3 * lying, np.nan, random.normal(8 + lying, 2))
    sheet["room"] = np.where(lying, random.choice(["2", "A", ""], count), random.choice(["A", "B"], count))
    sheet.loc[5, "pulse"] = -999
    sheet.round(2).to_csv(folder / "sheet.csv", index=False)
    scores = pd.DataFrame({"id": rows.id, "p_deceptive": random.beta(2 + 2 * lying, 3)})
    scores.round(2).to_csv(folder / "scores.csv", index=False)
    for name, lies in zip(rows.id, lying, strict=True):
        nodding(random, lies, rate=10).to_csv(folder / f"{name}.csv", index=False)
    return rows.assign(sheet="sheet.csv", scores="scores.csv", series=rows.id + ".csv")


def nodding(random, lies, rate):
    time = np.arange(4 * rate) / rate
    table = pd.DataFrame({"time": time, "count": np.arange(len(time)), "success": 1 * (random.random(len(time)) > 0.1)})
    table["nod"] = np.sin(2 * np.pi * (1 + lies) * time) * (1 + lies) + random.normal(0, 0.2, len(time))
    table["gaze"] = np.where(random.random(len(time)) < 0.2, np.nan, random.normal(3 + lies, 1, len(time)))
    return table.round(3)


def write_inputs(folder, rows):
    """Two ordinary recordings of one more person, and a third with all that later releases treat otherwise."""
    INPUTS.mkdir()
    rows, random = rows[TRAINED : TRAINED + PREDICTED].drop(columns=["label", "sex"]), np.random.default_rng(1)
    rows = rows.assign(transcript=rows.transcript.bfill().ffill())
    for column in FILES:
        names = [f"{column}{number}{Path(path).suffix}" for number, path in enumerate(rows[column])]
        for path, name in zip(rows[column], names, strict=True):
            shutil.copy(folder / path, INPUTS / name)
        rows[column] = names
    odd = rows.iloc[0].to_dict() | dict.fromkeys(FILES) | {"id": "odd", "audio": "hiss.wav", "series": "fast.csv"}
    rows = pd.concat([rows, pd.DataFrame([odd])])
    rows.to_csv(INPUTS / "manifest.csv", index=False)
    with wave.open(str(INPUTS / "hiss.wav"), "wb") as file:
        file.setparams((1, 2, 6000, 0, "NONE", ""))
        file.writeframes(random.normal(0, 300, 6000).astype("<i2").tobytes())
    fast = nodding(random, True, rate=30)
    fast.loc[7, "gaze"] = -999
    fast.to_csv(INPUTS / "fast.csv", index=False)
    sheet = {"id": rows.id, "Nr": [3, 30, 900], "pulse": [68, 81, -999], "skin": [7, None, 0], "room": ["", "A", "Z"]}
    pd.DataFrame(sheet).to_csv(INPUTS / "sheet.csv", index=False)
    pd.DataFrame({"id": rows.id, "p_deceptive": [0.2, 0.7, 0.5]}).to_csv(INPUTS / "scores.csv", index=False)


def train_all(number, folder):
    rows = write_study(folder)
    if not INPUTS.exists():
        write_inputs(folder, rows)
    rows[:TRAINED].to_csv(folder / "trained.csv", index=False)
    for name, lanes in models(number).items():
        train(name, lanes, folder)


def train(name, lanes, folder):
    import cuefuse

    config = {"manifest": str(folder / "trained.csv"), "synthetic": True, "modalities": lanes}
    if name.endswith("scikit-learn"):
        config["fusion"] = {"rule": "mean", "calibrate": False}
    engine = cuefuse.Engine.from_config(config | {"evaluation": {"folds": 2}}, jobs=0, cache=False).fit()
    engine.save(folder / "model")
    # The members stay as they were saved, and are only compressed.
    with zipfile.ZipFile(folder / "model") as saved, zipfile.ZipFile(HERE / f"{name}.model", "w") as kept:
        for member in saved.infolist():
            kept.writestr(member, saved.read(member), zipfile.ZIP_DEFLATED)
    expected = [
        {"id": found.id, "best": found.best, "decision": found.decision, "fused": found.probabilities}
        | {"lanes": {lane: own.probabilities for lane, own in found.modalities.items()}}
        for found in engine.predict_manifest(INPUTS / "manifest.csv")
    ]
    (HERE / f"{name}.json").write_text("[\n" + ",\n".join(map(json.dumps, expected)) + "\n]\n")


def train_with_release(number):
    command = ["git", "archive", "--format=zip", RELEASES[number], "engine", "plugins"]
    source = subprocess.run(command, cwd=HERE.parents[2], capture_output=True, check=True).stdout
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(io.BytesIO(source)).extractall(folder)
        path = os.pathsep.join(str(Path(folder, part)) for part in ("engine", "plugins"))
        command = [sys.executable, __file__, str(number), str(Path(folder, "study"))]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, check=True)


if __name__ == "__main__":
    if sys.argv[2:]:
        train_all(int(sys.argv[1]), Path(sys.argv[2]))
    else:
        train_with_release(int(sys.argv[1]))
