"""Synthetic studies of a rating that two lanes each half explain."""

import numpy as np
import pandas as pd

import cuefuse

LANES = ("voice", "face")
# Of a feature's variance, the share that is the person's own.
PERSONAL = 0.2


def rated_rows(subjects=60, each=3, features=5, noise=0.5, signal=1.0, seed=0, per_person=False, telling=3):
    """A manifest with its features in it. `best` is the best possible prediction of `label`, and no lane reads it.

    `noise` and `signal` are the deviations of the label's two parts. With `per_person`, a subject has one rating.
    The first `telling` features of each lane share its half of the signal.
    """
    random = np.random.default_rng(seed)
    subject = np.repeat(np.arange(subjects), each)
    rows = pd.DataFrame({"id": [f"r{number}" for number in range(len(subject))], "subject": subject})
    best = np.zeros(len(subject))
    for lane in LANES:
        values = np.sqrt(PERSONAL) * random.normal(size=(subjects, features))[subject]
        values += np.sqrt(1 - PERSONAL) * random.normal(size=values.shape)
        best += values[:, :telling].sum(axis=1) / np.sqrt(telling * len(LANES))
        rows[[f"{lane}_{number}" for number in range(features)]] = values
    errors = random.normal(size=subjects)[subject] if per_person else random.normal(size=len(subject))
    return rows.assign(best=best, label=50 + 10 * (signal * best + noise * errors))


def rated_config(folder, rows, bins=5, classifier="logistic", **sections):
    """Writes the manifest, and gives the config as a dict."""
    rows.to_csv(folder / "manifest.csv", index=False)
    return {
        "manifest": str(folder / "manifest.csv"),
        "synthetic": True,
        "columns": {lane: {"features": f"{lane}_*"} for lane in LANES},
        "labels": {} if bins is None else {"bins": bins},
        "modalities": {lane: {"kind": "table", "input": lane, "classifier": classifier} for lane in LANES},
    } | sections


def rated_engine(folder, rows, bins=5, classifier="logistic", **sections):
    return cuefuse.Engine.from_config(rated_config(folder, rows, bins, classifier, **sections), jobs=0, cache=False)
