"""The Real-life Trial study through the command line: time, memory and what it scores."""

import json
import tempfile
from pathlib import Path

from measuring import CUEFUSE, DATA, ROOT, run, show

STUDY = (ROOT / "examples/real-life-trial/study.toml").read_text(encoding="utf-8")
LOGISTIC = STUDY.replace('kind = "speech"', 'kind = "speech"\nclassifier = "logistic"')
REPEATED = LOGISTIC.replace("folds = 5", "folds = 10\nrepeats = 5")


def evaluate(folder, study, cache):
    (folder / "study.toml").write_text(study, encoding="utf-8")
    options = ["--manifest", DATA / "real-life-trial/manifest.csv", "--out", folder]
    seconds, memory = run([*CUEFUSE, "evaluate", folder / "study.toml", *options], CUEFUSE_CACHE=folder / cache)
    return f"{seconds:.1f} s, {memory:.2f} GB", json.loads((folder / "metrics.json").read_text(encoding="utf-8"))


def scores(metrics):
    for name, figures in (metrics["modalities"] | {"fused": metrics["fused"]}).items():
        low, high = figures["intervals"]["auc"]
        show(f"  {name}", f"accuracy {figures['accuracy']:.3f}, AUC {figures['auc']:.3f} ({low:.2f} to {high:.2f})")


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    cost, metrics = evaluate(folder, STUDY, "first")
    show("5 folds, speech by tcn-lstm, empty cache", cost, "300 s, 3 GB")
    scores(metrics)
    show("5 folds, speech by logistic, empty cache", evaluate(folder, LOGISTIC, "second")[0], "45 s")
    show("5 folds, speech by logistic, cached", evaluate(folder, LOGISTIC, "second")[0], "8 s")
    cost, metrics = evaluate(folder, REPEATED, "second")
    show("10 folds × 5 repeats, speech by logistic, cached", cost, "fused AUC 0.80, within 0.01 of the best lane")
    scores(metrics)
    show("  AUC by rule", ", ".join(f"{rule} {figures['auc']:.3f}" for rule, figures in metrics["rules"].items()))
    show("  sex alone", f"accuracy {metrics['audit']['confounds']['sex']['alone']['accuracy']:.3f}", "0.69")
    show("The same, split by recording (leaking)", "")
    scores(evaluate(folder, REPEATED + "compare_ungrouped = true\n", "second")[1]["comparisons"]["ungrouped"])
    for seed in (1, 2, 3):
        metrics = evaluate(folder, f"seed = {seed}\n{REPEATED}", "second")[1]
        best = metrics["modalities"][metrics["best_lane"]]["auc"]
        show(f"By subject with seed {seed}: AUC fused / best lane", f"{metrics['fused']['auc']:.3f} / {best:.3f}")
