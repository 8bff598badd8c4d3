"""A trained model has the findings of the study's evaluation, and names nobody."""

import json
import zipfile

import numpy as np
import pytest
from typer.testing import CliRunner

import cuefuse
import studies
from cuefuse._cli.app import app
from cuefuse._report.page import render

FINDINGS = ("summary", "warnings", "audit", "fused", "comparisons", "permutation", "left_out")


@pytest.fixture
def rows(tmp_path):
    rows = studies.add_table(tmp_path, studies.add_table(tmp_path, studies.people(12, 4)), "other", 0.5, seed=1)
    for number, row in enumerate(rows):
        row["subject"] = f"person{row['subject']}"
        row["site"] = "north" if row["label"] == "lie" else "south"
        row["part"] = "test" if number % 4 > 1 else "train"
        row["other"] = "" if row["label"] == "lie" and number < 30 else row["other"]
    return rows


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings", [{}, {"repeats": 2, "permutations": 2, "compare_ungrouped": True, "folds": 3}, {"split": "part"}]
)
def test_a_model_and_its_file_have_the_findings_of_the_evaluation(tmp_path, rows, settings):
    lanes = {name: studies.lane(name) for name in ("table", "other")}
    settings = settings | {"early_fusion": False}  # Only an evaluation makes that comparison.
    trained, evaluated = (
        studies.engine(tmp_path, rows, lanes, evaluation=settings | {"confounds": ["site"]}) for _ in range(2)
    )
    metrics = evaluated.evaluate().metrics
    trained.fit().save(tmp_path / "model.cuefuse")
    loaded = cuefuse.Engine.load(tmp_path / "model.cuefuse")
    assert metrics["warnings"] and "Knowing only site" in " ".join(metrics["summary"])
    for engine in (trained, loaded):
        assert {key: engine.figures[key] for key in FINDINGS} == {key: metrics[key] for key in FINDINGS}
        assert "Knowing only site" in engine._repr_html_()


@pytest.mark.slow
def test_train_prints_the_findings(tmp_path, rows):
    study = studies.write_study(tmp_path, rows, evaluation={"confounds": ["site"]})
    printed = CliRunner().invoke(app, ["train", str(study), "--out", str(tmp_path / "m.cuefuse"), "--jobs", "0"]).output
    summary = cuefuse.Engine.from_config(study, jobs=0).evaluate().metrics["summary"]
    assert all(sentence in printed for sentence in summary)


def test_a_model_quotes_no_confound_that_names_a_person_a_recording_or_a_file(tmp_path, rows):
    for number, row in enumerate(rows):
        row["name"] = f"Secret {row['subject'][7:]}"
        row["interviewer"] = f"persons{number % 2}"
        row["pair"] = f"persons{number % 2}+persons2"
        row["follows"] = f"r{number % 2}_0"
        row["folder"] = f"/secret/batch{number % 2}"
    confounds = ["subject", "id", "name", "interviewer", "pair", "follows", "folder", "table", "site"]
    engine = studies.engine(tmp_path, rows, evaluation={"confounds": confounds}).fit()
    engine.save(tmp_path / "model.cuefuse")
    with zipfile.ZipFile(tmp_path / "model.cuefuse") as file:
        saved = b"".join(map(file.read, file.namelist())).decode("latin-1")
    for text in (saved, json.dumps(engine.describe())):
        assert not [word for word in ("persons", "secret", "r0_0", "table.csv") if word in text.lower()]
        assert "north" in text
    assert list(engine.figures["audit"]["confounds"]["interviewer"]["groups"]) == ["group 1", "group 2"]


@pytest.mark.slow
def test_answers_that_are_relative_to_the_person_are_said_to_get_no_decision(tmp_path, rows):
    evaluation = studies.engine(tmp_path, rows, {"table": studies.lane(baseline="subject")}).evaluate()
    assert "relative to the person's other recordings, so no decision" in evaluation.metrics["summary"][-1]
    assert "A decision was made only" not in render(evaluation)


@pytest.mark.slow
def test_columns_that_are_left_out_are_named(tmp_path):
    rows = sorted(studies.people(20, 4), key=lambda row: row["label"])
    numbers = iter(range(1, 100))
    studies.add_table(tmp_path, rows, features=lambda row: {"Nr": (n := next(numbers)), "x": n**2 * 0.737 % 1})
    engine = studies.engine(tmp_path, rows)
    evaluation = engine.evaluate()
    (finding,) = (sentence for sentence in evaluation.metrics["summary"] if "Nr" in sentence)
    assert "exactly in `include`" in finding and finding in engine.fit().figures["summary"]
    assert evaluation.metrics["left_out"]["table"]["Nr"] in render(evaluation).replace("&#39;", "'")


def test_a_file_format_that_goes_with_the_class_is_named(tmp_path):
    rows, random = studies.people(12), np.random.default_rng(0)
    for row in rows:
        row["table"] = tmp_path / (row["id"] + (".csv" if row["label"] == "lie" else ".txt"))
        row["table"].write_text("pulse\n" + "\n".join(map(str, random.normal(70, 5, 5))))
    metrics = studies.engine(tmp_path, rows).evaluate().metrics
    assert "Knowing only the file format gives 100% accuracy" in " ".join(metrics["summary"])
    assert list(metrics["audit"]["file_format"]["groups"]) == [".csv", ".txt"]
