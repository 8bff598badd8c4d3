"""Start-up, the demo, and evaluating probabilities that are already in hand (all synthetic)."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from measuring import CUEFUSE, ROOT, run, show

sys.path.insert(0, str(ROOT / "tests"))

from simulated import Simulated, write_scores


def quickest(command):
    return f"{min(run(command)[0] for _ in range(5)):.2f} s"


def evaluate_scores(folder, recordings, lanes, target, **evaluation):
    random = np.random.default_rng(0)
    study = Simulated.draw(random, (recordings + 1) // 2, np.linspace(1.2, 0, lanes), each=2)
    chances, rows = study.chances(), slice(recordings)
    chances[random.random(chances.shape[:2]) < 0.1] = np.nan
    sex = random.choice(["F", "M"], recordings)
    config = write_scores(folder, chances[rows], study.y[rows], study.subjects[rows], sex=sex)
    config["evaluation"] = {"confounds": ["sex"], "compare_ungrouped": True, **evaluation}
    script = (
        "import cuefuse, json, sys; cuefuse.Engine.from_config(json.loads(sys.argv[1])).evaluate().write(sys.argv[2])"
    )
    seconds, memory = run([sys.executable, "-c", script, json.dumps(config), folder], CUEFUSE_CACHE=folder / "cache")
    what = f"{lanes} lanes of scores, {recordings:,} recordings, {evaluation['folds']} folds × {evaluation['repeats']}"
    show(what, f"{seconds:.1f} s, {memory:.2f} GB", target)


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    show("import cuefuse", quickest([sys.executable, "-c", "import cuefuse"]), "0.5 s")
    show("cuefuse --help", quickest([*CUEFUSE, "--help"]), "0.5 s")
    fresh = {"CUEFUSE_CACHE": folder / "cache", "NUMBA_CACHE_DIR": folder / "numba"}
    show(
        "cuefuse demo, compiling included",
        f"{run([*CUEFUSE, 'demo', '--out', folder / 'demo'], **fresh)[0]:.1f} s",
        "60 s",
    )
    evaluate_scores(folder / "small", 121, 4, "10 s", folds=10, repeats=5)
    evaluate_scores(folder / "middle", 1000, 12, "", folds=5, repeats=1)
    evaluate_scores(folder / "large", 10_000, 12, "", folds=5, repeats=1)
