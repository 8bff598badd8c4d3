"""The modality `text` on the Diplomacy messages, in 4 folds by game, beside a scikit-learn script on the same folds."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import CUEFUSE, DATA, show

MESSAGES = DATA / "diplomacy/messages.csv"
STUDY = """
[columns]
message = {text = "message"}

[modalities.text]
input = "message"

[evaluation]
group = "game"
folds = 4
"""
SCRIPTS = {
    "tuned": "the same 10 fits, each choosing C",
    "nested": "the same 10 fits, C given",
    "outer": "only the 4 outer fits, C given",
}


def timed(*command, **environment):
    """A command's output and CPU seconds, on one thread."""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} | environment
    before = os.times()
    output = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True, check=True).stdout
    after = os.times()
    return output.strip(), after.children_user + after.children_system - before.children_user - before.children_system


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    (folder / "study.toml").write_text(STUDY, encoding="utf-8")
    options = ["--manifest", MESSAGES, "--out", folder / "out", "--jobs", 1]
    _, ours = timed(*CUEFUSE, "evaluate", folder / "study.toml", *options, CUEFUSE_CACHE=str(folder / "cache"))
    metrics = json.loads((folder / "out/metrics.json").read_text(encoding="utf-8"))
    lane, fused = metrics["modalities"]["text"]["auc"], metrics["fused"]["auc"]
    show("Diplomacy AUC, text / after calibration", f"{lane:.3f} / {fused:.3f}", "0.63")
    (length,) = metrics["audit"]["amounts"]["text"]
    named = "named" if any("length" in sentence for sentence in metrics["summary"]) else "not named"
    show("  length alone", f"{length['alone']['auc']:.3f}, {named} in the findings", "named")
    show("cuefuse evaluate, empty cache", f"{ours:.1f} s of CPU", "no more than the same fits")
    for fits, title in SCRIPTS.items():
        script = Path(__file__).with_name("text_script.py")
        auc, seconds = timed(sys.executable, script, MESSAGES, folder / "out/predictions.csv", fits)
        show(f"scikit-learn, {title}", f"{seconds:.1f} s of CPU ({seconds / ours:.1f} times ours), AUC {auc}")
