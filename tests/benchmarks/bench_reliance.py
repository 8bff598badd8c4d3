"""How often a feature is called stable in synthetic studies, with no signal and with a planted one."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import cuefuse

FEATURES, RECORDINGS_EACH = 30, 4
PLANTED = "f7"
# The subjects, whether each has one label, and the deviation between subjects beside that of one within them.
DESIGNS = {
    "12 subjects, both labels": (12, False, 0.0),
    "12 subjects, both labels, subject effects": (12, False, 1.0),
    "8 subjects, one label each, subject effects": (8, True, 1.0),
    "24 subjects, one label each, subject effects": (24, True, 1.0),
    "30 subjects, both labels, subject effects": (30, False, 1.0),
}


def stable_features(folder, classifier, design, effect, seed):
    subjects, one_label, between = design
    random = np.random.default_rng(seed)
    subject = np.repeat(np.arange(subjects), RECORDINGS_EACH)
    y = (subject if one_label else np.arange(len(subject))) % 2
    values = random.normal(size=(len(y), FEATURES)) + between * random.normal(size=(subjects, FEATURES))[subject]
    table = pd.DataFrame(values).add_prefix("f")
    table[PLANTED] += effect * np.hypot(1, between) * y
    table.to_csv(folder / "table.csv", index_label="id")
    manifest = pd.DataFrame({"subject": subject, "label": np.array(["no", "yes"])[y], "table": "table.csv"})
    manifest.to_csv(folder / "manifest.csv", index_label="id")
    config = {
        "manifest": str(folder / "manifest.csv"),
        "modalities": {"table": {"input": "table", "kind": "table", "classifier": classifier}},
        "fusion": {"rule": "mean", "calibrate": False},
    }
    reliance = cuefuse.Engine.from_config(config, jobs=0).evaluate().reliance
    return set(reliance["feature"][reliance["stable"]])


def main(studies=20):
    classifiers = {"logistic": "logistic", "forest": {"name": "forest", "n_estimators": 25}}
    print("classifier | design | any stable, no signal | planted stable, d = 1.5 | d = 3 | others stable")
    for name, classifier in classifiers.items():
        for number, (title, design) in enumerate(DESIGNS.items()):
            found = {}
            for effect, count in ((0, studies), (1.5, studies // 4), (3, studies // 4)):
                with tempfile.TemporaryDirectory() as folder:
                    seeds = [(number, int(2 * effect), seed) for seed in range(count)]
                    found[effect] = [stable_features(Path(folder), classifier, design, effect, seed) for seed in seeds]
            cells = [f"{sum(map(bool, found[0]))} of {studies}"]
            cells += [f"{sum(PLANTED in own for own in found[d])} of {len(found[d])}" for d in (1.5, 3)]
            cells += [sum(len(own - {PLANTED}) for own in found[1.5] + found[3])]
            print(name, title, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
