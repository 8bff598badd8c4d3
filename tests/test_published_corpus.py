"""The example of a published corpus goes from its own codebook to a report, as its clean manifest would."""

import shutil
import tomllib
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import cuefuse
import studies

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[1] / "examples" / "published-corpus"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The folder, and an engine that has evaluated its study."""
    folder = tmp_path_factory.mktemp("published")
    studies.module_from(EXAMPLE / "make_corpus.py").make(folder / "corpus")
    shutil.copy(EXAMPLE / "study.toml", folder)
    engine = cuefuse.Engine.from_config(folder / "study.toml", jobs=0, cache=folder / "cache")
    return folder, engine, engine.evaluate()


@pytest.fixture(scope="module")
def clean(example):
    """The manifest that the user's own script would have written."""
    corpus = example[0] / "corpus"
    rows = []
    sheet = openpyxl.load_workbook(corpus / "Codebook.xlsx")["Video-Level Data"]
    for clip, number, veracity, sex, anxious, warm, said in list(sheet.values)[1:]:
        if veracity == 9:
            continue
        name, label = clip[:-4], ("deceptive", "truthful")[veracity]
        (corpus / f"{name}.txt").write_text(said)
        rows.append(
            {"id": name, "subject": name[:5], "label": label, "Sex": sex, "transcript": f"{name}.txt"}
            | {"video": f"Videos/{label.title()}/{clip}", "gaze": f"Gaze/clip_{number:03}.csv"}
            | {"face": f"Face/{name}.npy" * (corpus / f"Face/{name}.npy").exists()}
            | {"sentences": "sentence_embeddings.csv", "ratings": "ratings.csv"}
            | {"Rated_Anxious": anxious, "Rated_Warm": warm}
        )
    ratings = [{"id": row["id"]} | {key: row.pop(key) for key in ("Rated_Anxious", "Rated_Warm")} for row in rows]
    studies.write_csv(corpus / "ratings.csv", ratings)
    return studies.write_csv(corpus / "clean.csv", rows)


def test_the_results_are_those_of_a_clean_manifest(example, clean):
    folder, _, evaluation = example
    config = tomllib.loads((folder / "study.toml").read_text())
    del config["columns"], config["sheet"]
    config |= {"manifest": clean, "labels": {"positive": "deceptive"}}
    expected = cuefuse.Engine.from_config(config, jobs=0, cache=folder / "cache").evaluate()
    found = evaluation.predictions
    pd.testing.assert_frame_equal(found.assign(id=found["id"].str.removesuffix(".mp4")), expected.predictions)
    assert evaluation.metrics["fused"] == expected.metrics["fused"]


def test_the_planted_cues_are_found_and_no_others(example):
    metrics = example[2].metrics
    assert (metrics["recordings"], metrics["subjects"], metrics["synthetic"]) == (80, 20, True)
    assert metrics["ignored"] == {"9": 20}
    above_chance = {name for name, lane in metrics["modalities"].items() if lane["intervals"]["auc"][0] > 0.5}
    assert above_chance == {"words", "face"}
    assert [metrics["cues"][lane][0]["feature"] for lane in ("words", "face")] == ["honestly", "3"]
    assert len(metrics["absent"]["face"]) == 4


def test_the_command_writes_a_report_that_shows_the_mapping(example, cli, monkeypatch):
    folder = example[0]
    monkeypatch.setenv("CUEFUSE_CACHE", str(folder / "cache"))
    assert cli("evaluate", folder / "study.toml", "--out", folder / "results", "--jobs", 0).status == 0
    assert "Gaze/clip_{ClipNo:03}.csv" in (folder / "results" / "report.html").read_text(encoding="utf-8")
    written = tomllib.loads((folder / "study.toml").read_text())
    assert example[2].metrics["config"]["columns"] == written["columns"]


def test_a_model_reads_the_codebook_and_a_plain_manifest_alike(example, clean):
    folder, engine, _ = example
    engine.fit().save(folder / "model.cuefuse")
    with zipfile.ZipFile(folder / "model.cuefuse") as model:
        held = b"".join(map(model.read, model.namelist()))
    assert not [text for text in ("BF001", "Codebook", folder.name) if text.encode() in held]
    loaded = cuefuse.Engine.load(folder / "model.cuefuse", jobs=0, cache=folder / "cache")
    published = {p.id: p.probabilities for p in loaded.predict_manifest(folder / "corpus" / "Codebook.xlsx")}
    plain = {f"{p.id}.mp4": p.probabilities for p in loaded.predict_manifest(clean)}
    assert (len(published), len(plain)) == (100, 80)
    assert all(published[name] == pytest.approx(chances) for name, chances in plain.items())
