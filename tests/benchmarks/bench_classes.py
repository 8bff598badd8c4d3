"""Calibration, `evaluate` and `fit` as the classes grow to 200. Synthetic data."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import cuefuse
from cuefuse._fusion.calibration import Calibrator
from cuefuse.evidence import to_probabilities
from measuring import fastest, show

RECORDINGS, SUBJECTS, COLUMNS = 2000, 10, 20


def calibration(classes):
    y = np.arange(RECORDINGS) % classes
    noise = np.random.default_rng(0).normal(size=(RECORDINGS, classes))
    fit = partial(Calibrator.fit, to_probabilities(3 * (3 * np.eye(classes)[y] + noise)), y, np.ones(RECORDINGS))
    seconds = fastest(fit)
    tracemalloc.start()
    fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    show(f"Calibrating a lane: {RECORDINGS:,} recordings, {classes} classes", f"{seconds:.3f} s, {peak / 1e6:.0f} MB")


def study(folder, classes):
    """Two lanes of tables, in which each class has its own mean."""
    random, rows = np.random.default_rng(0), np.arange(RECORDINGS)
    y, ids = rows % classes, [f"r{row}" for row in rows]
    manifest = pd.DataFrame({"id": ids, "subject": rows * SUBJECTS // RECORDINGS, "label": [f"c{k}" for k in y]})
    for lane in ("a", "b"):
        values = 0.6 * random.normal(size=(classes, COLUMNS))[y] + random.normal(size=(RECORDINGS, COLUMNS))
        pd.DataFrame(values, pd.Index(ids, name="id")).add_prefix("f").to_csv(folder / f"{lane}.csv")
        manifest[lane] = f"{lane}.csv"
    manifest.to_csv(folder / "manifest.csv", index=False)
    lanes = {lane: {"kind": "table", "input": lane} for lane in ("a", "b")}
    return {"manifest": folder / "manifest.csv", "modalities": lanes}


def engine(config):
    return cuefuse.Engine.from_config(config, jobs=0)


def whole_job(classes):
    with tempfile.TemporaryDirectory() as name:
        config = study(Path(name), classes)
        evaluating = fastest(lambda: engine(config).evaluate().write(Path(name, "results")), 1)
        fitting = fastest(lambda: engine(config).fit(), 1)
    show(f"Two lanes of tables, {classes} classes", f"evaluate and report {evaluating:.1f} s; fit {fitting:.1f} s")


def main():
    for classes in (2, 20, 200):
        calibration(classes)
    for classes in (2, 200):
        whole_job(classes)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
