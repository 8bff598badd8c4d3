"""The example plugins install with pip, and then work through their entry points alone."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import studies

pytestmark = pytest.mark.slow

EXAMPLES = sorted(path.parent for path in (Path(__file__).parents[1] / "examples/plugins").glob("*/pyproject.toml"))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A throw-away folder with the examples installed in it."""
    folder = tmp_path_factory.mktemp("site")
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *offline, "--target", folder, *EXAMPLES], check=True)
    return folder


def test_their_own_tests_pass_and_no_check_is_skipped(site, tmp_path):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "--basetemp",
        tmp_path / "own",
        *EXAMPLES,
    ]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": str(site)})
    assert done.returncode == 0, done.stdout + done.stderr
    assert "skipped" not in done.stdout


TRAIN = """
    import json, cuefuse, studies
    from pathlib import Path
    from cuefuse_skin_conductance import arousal, centroids, synthetic as skin
    from cuefuse_torch_model import synthetic as voice

    # Light work would stay in this process.
    arousal.Arousal.heavy = centroids.Centroids.heavy = True
    skin.write_study(Path("skin")), voice.write_study(Path("voice"))
    pairs = zip(*(studies.read_csv(Path(lane, "manifest.csv")) for lane in ("skin", "voice")), strict=True)
    rows = [a | {"eda": f"skin/{a['eda']}", "audio": f"voice/{b['audio']}"} for a, b in pairs]
    embedding = {"name": "torch-embedding", "weights": "voice/weights.pt"}
    lanes = {
        "skin": {"input": "eda", "window": 30},
        "voice": {"input": "audio", "features": embedding, "classifier": "centroids"},
    }
    engine = studies.engine(Path.cwd(), rows, lanes, jobs=1, fusion={"rule": "confusion"})
    metrics = engine.evaluate().metrics
    engine.fit().save("model.cuefuse")
    print(json.dumps([metrics, engine.predict(%r).probabilities]))
"""
PREDICT = """
    import json, cuefuse

    engine = cuefuse.Engine.load("model.cuefuse")
    print(json.dumps([engine.describe()["plugins"], engine.predict(%r).to_dict()]))
"""


def test_one_study_evaluates_trains_saves_loads_and_predicts_with_all_three(site, tmp_path):
    inputs = {"eda": "skin/s3_stressed_EDA.csv", "audio": "voice/s3_high.wav"}
    metrics, before = json.loads(studies.python(TRAIN % inputs, cwd=tmp_path, path=site))
    for figures in (*metrics["modalities"].values(), metrics["fused"]):
        assert figures["n"] == 24
        assert figures["auc"] > 0.9

    plugins, prediction = json.loads(studies.python(PREDICT % inputs, cwd=tmp_path, path=site))
    assert plugins == {f"cuefuse_{example.name.replace('-', '_')}": "0.1.0" for example in EXAMPLES}
    assert prediction["best"] == "stressed"
    assert prediction["probabilities"] == pytest.approx(before)
    assert [lane["absent"] for lane in prediction["modalities"].values()] == [None, None]
