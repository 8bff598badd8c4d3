"""How many ordinary recordings the range guard costs a lane, on reference data and on simulated features."""

import sys
import tomllib

import numpy as np

import cuefuse
from cuefuse._extraction.lane_data import Counts, LaneData
from cuefuse._learning.ranges import Ranges
from measuring import DATA, ROOT, show

TARGET = "at most 2%"
DRAWS = {
    "normal": lambda random, size: random.normal(3, 1, size),
    "Student's t, 2 degrees": lambda random, size: random.standard_t(2, size),
    "log-normal, 1.5": lambda random, size: random.lognormal(0, 1.5, size),
    "Pareto, 1.5": lambda random, size: 1 + random.pareto(1.5, size),
    "Poisson, 4": lambda random, size: 1.0 * random.poisson(4, size),
    "sparse": lambda random, size: random.exponential(1, size) * (random.random(size) < 0.15),
}


def lost(data, train, test, y, people):
    """How many of the `test` samples are refused, and how many others have a value taken as unmeasured."""
    verdict = Ranges.fit(data, train, y[train], people).judge(data, test)
    return np.array([verdict.refused.sum(), (verdict.wild.any(axis=1) & ~verdict.refused).sum()])


def simulated():
    random, new = np.random.default_rng(0), 200
    for name, draw in DRAWS.items():
        for rows in (6, 12, 30, 100):
            shares = {}
            for columns in (1, 4, 9, 2000):
                layout, repeats, total = {"": (tuple(map(str, range(columns))), ())}, 2 if columns > 9 else 50, 0
                every = np.arange(rows + new)
                for _ in range(repeats):
                    matrix = draw(random, (len(every), columns))
                    data = LaneData(len(every), layout, every, matrix, Counts.of([]), None, {})
                    total += lost(data, every[:rows], every[rows:], every % 2, rows)[0]
                shares[columns] = total / repeats / new
            worst = max(shares, key=shares.get)
            show(f"{name}, {rows} rows: absent at worst, with {worst} columns", f"{shares[worst]:.2%}", TARGET)


def reference():
    import pandas as pd

    speech = {name: {"input": "audio", "features": name, "classifier": "logistic"} for name in ("mfcc", "prosody")}
    motion = tomllib.loads((ROOT / "examples/utd-mhad/study.toml").read_text(encoding="utf-8"))["modalities"]
    tables = {name: {"kind": "table", "input": name} for name in ("face", "gestures")}
    for corpus, lanes in {"emodb": speech, "utd-mhad": motion, "real-life-trial": tables}.items():
        path = DATA / corpus / "manifest.csv"
        rows = pd.read_csv(path, dtype=str)
        y, people = pd.factorize(rows.label)[0], pd.factorize(rows.subject)[0]
        for lane, data in (
            cuefuse.Engine.from_config({"modalities": lanes}, manifest=path, jobs=0).extract().data.items()
        ):
            for folds in (2, 5):
                fold, total = people[data.owner] % folds, 0
                for number in range(folds):
                    train, test = np.flatnonzero(fold != number), np.flatnonzero(fold == number)
                    total += lost(data, train, test, y[data.owner], len(set(people[data.owner[train]])))
                found = f"{total[0]} absent and {total[1]} with a value set aside, of {len(fold)}"
                show(f"{corpus}, {lane}, {folds} folds by subject", found, TARGET)


if __name__ == "__main__":
    for part in (simulated, reference):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
