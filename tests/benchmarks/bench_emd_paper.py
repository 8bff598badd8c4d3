"""The comparisons of Jiang et al. on the trial data, by subject and by recording, as in docs/speech.md.

Arguments name the studies of examples/emd-paper to run: `rates` (the default), `decompositions` or `classifiers`.
The last trains 90 networks.
"""

import sys
import tempfile
import tomllib
from types import SimpleNamespace

import pandas as pd

import cuefuse
from measuring import DATA, ROOT, show

SPLITS = {"by recording": "id", "by subject": "subject"}
# Those of the paper's ten classifiers that it names precisely enough to repeat.
CLASSIFIERS = ("knn", "svm", "tree", "forest", "naive-bayes", "adaboost", "mlp")
# The paper's claims: in each pair, the second lane is said to be at least as good as the first.
CLAIMS = {
    "rates": [("4kHz", "8kHz"), ("8kHz", "16kHz")],
    "decompositions": [("none", "emd"), ("none", "lmd"), ("lmd", "emd"), ("vmd", "none")],
    "classifiers": [("tcn", "tcn-lstm"), ("lstm", "tcn-lstm"), ("svm", "tcn-lstm")],
}


def evaluate(study, group, cache, classifier=None):
    config = tomllib.loads((ROOT / f"examples/emd-paper/{study}.toml").read_text(encoding="utf-8"))
    config["manifest"] = DATA / "real-life-trial/manifest.csv"
    config["evaluation"] |= {"group": group, "compare_ungrouped": False}
    for lane in config["modalities"].values():
        lane["classifier"] = classifier or lane["classifier"]
    return cuefuse.Engine.from_config(config, cache=cache).evaluate()


def averaged(runs):
    """The runs as further repeats of one, so that each figure and difference is their mean."""
    tables = [run.predictions.assign(repeat=run.predictions["repeat"] * len(runs) + n) for n, run in enumerate(runs)]
    return SimpleNamespace(metrics=runs[0].metrics, predictions=pd.concat(tables, ignore_index=True))


def report(title, first, second, lanes):
    for row in cuefuse.compare(first, second, lanes=lanes).to_frame().itertuples():
        if row.figure != "balanced_accuracy":
            change = f"{row.difference:+.3f} ({row.low:+.3f} to {row.high:+.3f})"
            show(f"{title}: {row.lane}, {row.figure}", f"{row.first:.3f} → {row.second:.3f}, {change}")


def claims(study, runs):
    for split, run in runs.items():
        for lanes in CLAIMS[study]:
            report(f"{study}, {split}", run, run, lanes)
    report(f"{study}, from by subject to by recording", runs["by subject"], runs["by recording"], CLAIMS[study][0][1])


def main(studies):
    with tempfile.TemporaryDirectory() as cache:
        for study in studies:
            classifiers = [None] if study == "classifiers" else CLASSIFIERS
            runs = {
                split: averaged([evaluate(study, group, cache, classifier) for classifier in classifiers])
                for split, group in SPLITS.items()
            }
            claims(study, runs)


if __name__ == "__main__":
    main(sys.argv[1:] or ["rates"])
