"""The studies of examples/emd-paper run to a report, on synthetic sound and with a short training."""

import tomllib
from pathlib import Path

import pytest

import cuefuse
import studies

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples" / "emd-paper"


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("voices"), studies.people(subjects=6)
    for number, row in enumerate(rows):
        lying = row["label"] == "lie"
        row |= {"label": "deceptive" if lying else "truthful", "audio": f"{row['id']}.wav"}
        studies.write_wav(folder / row["audio"], studies.tone(1, (900 if lying else 200) + number, seed=number))
    return studies.write_csv(folder / "manifest.csv", rows)


@pytest.mark.parametrize("study", ["rates", "decompositions", "classifiers"])
def test_every_variant_is_scored_by_subject_and_by_recording(study, manifest, tmp_path):
    config = tomllib.loads((EXAMPLE / f"{study}.toml").read_text(encoding="utf-8"))
    config |= {"synthetic": True, "evaluation": config["evaluation"] | {"folds": 2, "repeats": 1}}
    for lane in config["modalities"].values():
        if "tcn-lstm" in str(chosen := lane["classifier"]):
            lane["classifier"] = {"epochs": 5} | ({"name": chosen} if isinstance(chosen, str) else chosen)
    evaluation = cuefuse.Engine.from_config(config, manifest=manifest, jobs=0).evaluate()
    evaluation.write(tmp_path)
    lanes = list(config["modalities"])
    for split in (evaluation.metrics, evaluation.metrics["comparisons"]["ungrouped"]):
        assert [split["modalities"][lane]["auc"] > 0.9 for lane in lanes] == [True] * len(lanes)
    assert "split by recording" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert cuefuse.compare(tmp_path, tmp_path, lanes=lanes[:2]).rows[0]["difference"]["n"] == 12
