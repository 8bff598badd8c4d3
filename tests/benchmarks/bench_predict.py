"""Prediction with the demo's model (synthetic): from a cold start, once loaded, and the engine's own share."""

import statistics
import sys
import tempfile
import time
import tomllib
from contextlib import chdir
from pathlib import Path

import numpy as np

from measuring import CUEFUSE, DATA, ROOT, run, show

sys.path.insert(0, str(ROOT / "tests"))

import cuefuse
import studies
from cuefuse._demo import make_study


def milliseconds(work, repeats):
    """The median, by the clock on the wall."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return f"{1000 * statistics.median(seconds):.2f} ms"


class Given:
    """Fifty features for next to nothing."""

    reads = cuefuse.Text

    def extract(self, signal):
        return cuefuse.Features(dict.fromkeys(map(str, range(50)), len(signal.text)))


class Free:
    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        return np.column_stack([X[:, 0] / 1000, 1 - X[:, 0] / 1000])


with tempfile.TemporaryDirectory() as name, chdir(name):
    config = tomllib.loads(make_study(Path()).read_text())
    voice = cuefuse.read(DATA / "real-life-trial/clips/trial_lie_002.mp4", cuefuse.Waveform)
    clip = studies.write_wav(Path("clip.wav").absolute(), voice.cut(0, 10).samples, voice.rate)
    for lanes in ({"voice": config["modalities"]["voice"]}, config["modalities"]):
        cuefuse.Engine.from_config(config | {"modalities": lanes}, cache="cache").fit().save("model")
        cold = statistics.median(run([*CUEFUSE, "predict", "model", f"audio={clip}"])[0] for _ in range(5))
        show(f"cuefuse predict on 10 s of speech, cold, {len(lanes)} lanes", f"{cold:.2f} s", "3 s")
    engine = cuefuse.Engine.load("model")
    for what, sound in (("10 s in memory", voice.cut(0, 10)), ("a 10 s WAV", clip), ("60 s", voice.cut(0, 60))):
        show(f"Engine.predict on {what}", milliseconds(lambda sound=sound: engine.predict({"audio": sound}), 30))

    rows, text = studies.add_texts(Path(name), studies.people(20)), {"text": cuefuse.Text("a few words")}
    plugins = [studies.plugin(features={"given": Given}, classifiers={"free": Free})]
    for count in (1, 4, 12):
        lanes = {f"lane{n}": {"input": "text", "features": "given", "classifier": "free"} for n in range(count)}
        engine = studies.engine(Path(name), rows, lanes, plugins).fit()
        show(f"The engine's share, {count} lanes", milliseconds(lambda e=engine: e.predict(text), 500), "2 ms")
