"""Lanes that are evaluated and shown, but not fused."""

import pandas as pd
import pytest

import cuefuse
import studies
from cuefuse.errors import InputError

FUSED = {"a": studies.lane("a"), "b": studies.lane("b")}
JUDGES = studies.lane("judges", reference=True)


@pytest.fixture
def rows(tmp_path):
    rows = studies.people(30)
    for seed, (column, effect) in enumerate({"a": 2, "b": 1, "judges": 6}.items()):
        studies.add_table(tmp_path, rows, column, effect, seed)
    for row in rows[:4]:
        row["judges"] = ""
    return rows


@pytest.mark.slow
def test_all_that_is_fused_is_as_without_the_lane_and_the_lane_as_if_it_were_fused(tmp_path, rows):
    def evaluate(lanes):
        settings = {"permutations": 2, "compare_ungrouped": True, "folds": 3}
        return studies.engine(tmp_path, rows, lanes, evaluation=settings).evaluate()

    without, beside = evaluate(FUSED), evaluate({"judges": JUDGES} | FUSED)
    for key in ("fused", "design", "best_lane", "rules", "combinations", "permutation", "audit"):
        assert beside.metrics[key] == without.metrics[key]
    for name, other in without.metrics["comparisons"].items():
        assert beside.metrics["comparisons"][name]["fused"] == other["fused"]
    pd.testing.assert_frame_equal(beside.predictions[without.predictions.columns], without.predictions)

    only = evaluate({"judges": studies.lane("judges")})
    judges = beside.metrics["modalities"]["judges"]
    assert judges.pop("reference") and judges.pop("fused_minus_lane")["auc"] < 0
    assert judges == only.metrics["modalities"]["judges"]
    assert "judges.p_lie" in beside.predictions and "judges" in set(beside.cues["lane"])


@pytest.mark.slow
def test_the_lane_is_marked_in_the_findings_the_table_and_the_report(tmp_path, rows):
    evaluation = studies.engine(tmp_path, rows, {"a": FUSED["a"], "judges": JUDGES}).evaluate()
    metrics = evaluation.metrics
    assert (metrics["comparisons"], metrics["rules"], metrics["best_lane"]) == ({}, {}, "a")
    assert any("the reference lane judges" in sentence for sentence in metrics["summary"])
    evaluation.write(tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text()
    assert "Reference lanes" in page and "best lane" not in page


@pytest.mark.slow
def test_a_model_neither_needs_nor_minds_the_lanes_input(tmp_path, rows):
    studies.engine(tmp_path, rows, FUSED | {"judges": JUDGES}).fit().save(tmp_path / "model")
    model, plain = cuefuse.Engine.load(tmp_path / "model"), studies.engine(tmp_path, rows, FUSED).fit()
    inputs = {"id": "r9_1", "a": tmp_path / "a.csv", "b": tmp_path / "b.csv"}
    assert model.predict(inputs) == model.predict(inputs | {"judges": tmp_path / "judges.csv"}) == plain.predict(inputs)
    assert model.describe()["inputs"] == ["a", "b"]
    assert list(model.predict_manifest(tmp_path / "manifest.csv")) == list(
        plain.predict_manifest(tmp_path / "manifest.csv")
    )
    with pytest.raises(InputError, match="no input 'judge'"):
        model.predict(inputs | {"judge": tmp_path / "judges.csv"})


@pytest.mark.slow
def test_a_floor_that_matches_the_label_is_a_warning_and_no_refusal(tmp_path, rows):
    studies.add_table(tmp_path, rows, "sex", features=lambda row: {"sex": "fm"[row["label"] == "lie"]})
    engine = studies.engine(tmp_path, rows, {"a": FUSED["a"], "floor": studies.lane("sex", reference=True)})
    assert not engine.check().errors
    metrics = engine.evaluate().metrics
    assert metrics["modalities"]["floor"]["auc"] == 1
    assert ["reference lane floor, sex matches the label" in warning for warning in metrics["warnings"]] == [True]


def test_a_study_needs_a_lane_to_fuse(tmp_path, rows):
    with pytest.raises(InputError, match="Every lane has reference = true"):
        studies.engine(tmp_path, rows, {"judges": JUDGES})


def test_a_reference_lane_may_not_take_rows_from_the_fused_ones(tmp_path, rows):
    with pytest.raises(InputError, match="would change the fused result"):
        studies.engine(tmp_path, rows, FUSED | {"judges": JUDGES | {"baseline": {"phase": "warmup"}}})
