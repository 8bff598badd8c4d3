"""Voice and face from raw videos of acted emotions, with one actor left out at a time.

Name the parts to run, as in `bench_emotion_av.py drafted`. The default is all.
"""

import sys
import tempfile
import tomllib
from pathlib import Path

import cuefuse
from measuring import CUEFUSE, DATA, run, show

CORPUS = DATA / "emotion-av"
EACH_ACTOR = {"evaluation": {"folds": "each"}}
TARGET = "0.70, and 0.03 above the better lane"


def report(what, config, target=""):
    metrics = cuefuse.Engine.from_config(config | EACH_ACTOR, jobs=0).evaluate().metrics
    figures = {**metrics["modalities"], "fused": metrics["fused"]}
    show(what, ", ".join(f"{name} {own['accuracy']:.3f}" for name, own in figures.items()), target)


def defaults():
    lanes = {"voice": {"input": "video"}, "face": {"input": "video"}}
    config = {"manifest": CORPUS / "manifest.csv", "modalities": lanes}
    report("accuracy with the defaults", config, TARGET)
    report("accuracy by the plain product", config | {"fusion": {"rule": "product", "calibrate": False}})


def drafted():
    """`init` sees only a folder of videos for each emotion and actor."""
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        for line in (CORPUS / "manifest.csv").read_text().splitlines()[1:]:
            _, subject, label, _, video = line.split(",")
            path = folder / label / subject / Path(video).name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes((CORPUS / video).read_bytes())
        run([*CUEFUSE, "init", folder, "--pattern", "{label}/{subject}/*"])
        config = tomllib.loads((folder / "study.toml").read_text())
        report("accuracy of the study that init drafts", config | {"manifest": folder / "manifest.csv"}, TARGET)


if __name__ == "__main__":
    parts = {"defaults": defaults, "drafted": drafted}
    for part in sys.argv[1:] or parts:
        parts[part]()
