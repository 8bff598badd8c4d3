"""Early fusion beside late fusion and a plain scikit-learn pipeline on the same folds, and what it adds to a run.

Give the names of the parts to run: synthetic, null, real, cost. By default all run.
"""

import sys
import tempfile
import tomllib
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import cuefuse
from measuring import DATA, ROOT, fastest, show

NULL_STUDIES = 20


def synthetic_study(folder, tables, y):
    """A lane for each matrix, in which a row of NaN is an absent lane. Each person has two recordings."""
    rows = np.arange(len(y))
    manifest = pd.DataFrame(
        {"id": [f"r{row}" for row in rows], "subject": rows // 2, "label": np.array(["no", "yes"])[y]}
    )
    for name, values in tables.items():
        table = pd.DataFrame(values.round(3)).add_prefix("f").assign(id=manifest["id"]).dropna()
        table.to_csv(folder / f"{name}.csv", index=False)
        manifest[name] = np.where(np.isnan(values[:, 0]), "", f"{name}.csv")
    manifest.to_csv(folder / "manifest.csv", index=False)
    lanes = {name: {"kind": "table", "input": name, "classifier": "logistic"} for name in tables}
    return {"manifest": folder / "manifest.csv", "modalities": lanes, "synthetic": True}


def evaluate(config):
    return cuefuse.Engine.from_config(config, jobs=0).evaluate()


def compare(title, config, figure="auc"):
    evaluation = evaluate(config)
    metrics, predictions = evaluation.metrics, evaluation.predictions
    X = pd.concat([view.summaries for view in evaluation.lanes.values()], axis=1).loc[predictions["id"]].to_numpy()
    y, folds = predictions["label"].to_numpy(), predictions["fold"].to_numpy()
    scores = np.empty((len(y), len(set(y))))
    for fold in np.unique(folds):
        test = folds == fold
        filled = np.nan_to_num(np.where(np.isnan(X), np.nanmean(X[~test], axis=0), X))
        model = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000))
        scores[test] = model.fit(filled[~test], y[~test]).predict_proba(filled[test])
    plain = roc_auc_score(y, scores[:, 1]) if figure == "auc" else np.mean(model.classes_[scores.argmax(axis=1)] == y)
    early = metrics["comparisons"]["early_fusion"]
    low, high = early["minus_late_fusion"]["intervals"][figure]
    show(
        f"{title}, {figure}",
        f"late {metrics['fused'][figure]:.3f}, early {early['fused'][figure]:.3f} "
        f"(difference {low:+.3f} to {high:+.3f}), scikit-learn {plain:.3f}",
    )


def synthetic(folder):
    random, y = np.random.default_rng(0), np.arange(400) % 2

    def noise(columns):
        return random.normal(size=(len(y), columns))

    shared, cue = 3 * noise(3), y[:, None]
    tables = {"a": shared + 0.3 * noise(3) + 0.4 * cue, "b": shared + 0.3 * noise(3)}
    compare("Synthetic: noise that two lanes share", synthetic_study(folder, tables, y))
    config = synthetic_study(folder, {"a": noise(2) * (1 + 2 * cue), "b": noise(5) + 0.3 * cue}, y)
    config["modalities"]["a"]["classifier"] = "svm"
    compare("Synthetic: one lane needs an SVM", config)
    compare(
        "Synthetic: 5 cues beside 6,144 of noise",
        synthetic_study(folder, {"a": noise(5) + 0.6 * cue, "b": noise(6144)}, y),
    )
    tables = {"a": noise(5), "b": noise(6144) + 0.06 * cue}
    compare("Synthetic: 5 of noise beside 6,144 weak cues", synthetic_study(folder, tables, y))


def null(folder):
    y = np.arange(200) % 2
    for lacking in (0.0, 0.8):
        areas, claims = [], 0
        for seed in range(NULL_STUDIES):
            random = np.random.default_rng(seed)
            tables = {"a": random.normal(size=(len(y), 5)), "b": random.normal(3, size=(len(y), 30))}
            tables["b"][(y == 1) & (random.random(len(y)) < lacking)] = np.nan
            early = evaluate(synthetic_study(folder, tables, y)).metrics["comparisons"]["early_fusion"]
            areas.append(early["fused"]["auc"])
            claims += np.prod(early["minus_late_fusion"]["intervals"]["auc"]) > 0
        show(
            f"No signal, {lacking:.0%} of one class lack a lane, {NULL_STUDIES} studies",
            f"AUC {np.mean(areas):.3f} (at most {max(areas):.3f}); {claims} differences exclude zero",
        )


def real(folder):
    lanes = {"gestures": {"kind": "table", "input": "gestures"}, "text": {"input": "transcript", "features": "words"}}
    compare("Trial: gestures and words", {"manifest": DATA / "real-life-trial/manifest.csv", "modalities": lanes})
    config = tomllib.loads((ROOT / "examples/utd-mhad/study.toml").read_text(encoding="utf-8"))
    compare("UTD-MHAD", config | {"manifest": DATA / "utd-mhad/manifest.csv"}, "accuracy")


def cost(folder):
    for rows, widths in ((200, (30, 30, 30)), (200, (5, 6144)), (10_000, (30, 30, 30))):
        random, y = np.random.default_rng(0), np.arange(rows) % 2
        tables = {f"lane{n}": random.normal(size=(rows, width)) + 0.1 * y[:, None] for n, width in enumerate(widths)}
        config = synthetic_study(folder, tables, y)
        configs = (config | {"evaluation": {"early_fusion": wanted}} for wanted in (False, True))
        off, on = (fastest(partial(evaluate, each), 2) for each in configs)
        show(f"Evaluating {rows:,} recordings of {widths} columns", f"{off:.2f} s without, {on:.2f} s with", "+10%")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (synthetic, null, real, cost)}
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
