"""`cuefuse compare`."""

import json

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

import cuefuse
from simulated import Simulated, write_scores

STUDY = Simulated.draw(np.random.default_rng(0), 60, [0.0, 2.0, 2.0], each=2)


def run(folder, lanes, rows=slice(None), y=STUDY.y, **evaluation):
    """Lanes of synthetic scores, so that each one's true figures are known."""
    pairs = [f"pair{subject // 2}" for subject in STUDY.subjects[rows]]
    config = write_scores(
        folder, STUDY.chances()[rows, lanes], y[rows], STUDY.subjects[rows], ("-lie", "NA"), pair=pairs
    )
    found = cuefuse.Engine.from_config(config | {"evaluation": evaluation}, jobs=0, cache=False).evaluate()
    found.write(folder / "out")
    return found


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    return folder, run(folder / "a", [0, 1]), run(folder / "b", [1, 2], repeats=2)


@pytest.mark.slow
def test_the_difference_is_that_of_the_runs_own_figures(runs, cli):
    folder, a, b = runs
    printed = cli("compare", folder / "a/out", folder / "b/out", "--json")
    fused, noise, alike = json.loads(printed.out)["rows"]
    for name in ("auc", "accuracy", "balanced_accuracy"):
        assert fused["difference"][name] == pytest.approx(b.metrics["fused"][name] - a.metrics["fused"][name])
    areas = [roc_auc_score(STUDY.y, cue) for cue in STUDY.cues.T]
    assert noise["difference"]["auc"] == pytest.approx(areas[1] - areas[0])
    assert noise["difference"]["intervals"]["auc"][0] > 0
    low, high = alike["difference"]["intervals"]["auc"]
    assert low < 0 < high
    assert cuefuse.compare(a, folder / "b/out").rows == [fused, noise, alike]


@pytest.mark.slow
def test_the_verdict_follows_the_interval(runs, cli):
    a, b = runs[0] / "a/out", runs[0] / "b/out"
    assert "The second is better" in cli("compare", a, b, "--lane", "lane0").out
    assert "The first is better" in cli("compare", a, a, "--lane", "lane1", "--lane", "lane0").out
    same = cli("compare", a, b, "--lane", "lane1", "--lane", "lane0").out
    assert "SYNTHETIC" in same and "+0.000 to +0.000" in same and "Neither" in same


@pytest.mark.slow
def test_other_recordings_and_a_leaking_split_are_pointed_out(runs, tmp_path):
    found = cuefuse.compare(runs[1], run(tmp_path, [0], slice(100), group="id"), "lane0")
    assert found.rows[0]["difference"]["n"] == 100 and found.rows[0]["difference"]["auc"] == 0
    assert found.leaking and "LEAKING" in found.summary
    assert all(words in repr(found) for words in ("tested 20 of its", "both sides", "folds differ"))


@pytest.mark.slow
def test_groups_that_hold_several_subjects_are_resampled_whole(runs, tmp_path):
    paired = run(tmp_path, [0, 1], group="pair")
    found = cuefuse.compare(tmp_path / "out", tmp_path / "out", ["lane1", "fused"]).rows[0]["difference"]
    own = paired.metrics["fused"]["minus_best_lane"]
    assert "group" in paired.predictions and "group" not in runs[1].predictions
    assert np.diff(found["intervals"]["auc"]) == pytest.approx(np.diff(own["intervals"]["auc"]), rel=0.1)


@pytest.mark.slow
def test_runs_that_cannot_be_paired_are_refused(runs, tmp_path, cli):
    run(tmp_path, [0], y=np.r_[1 - STUDY.y[:2], STUDY.y[2:]])
    a = runs[0] / "a/out"
    for arguments, message in (
        ([tmp_path / "out"], "differ in the label of r0, r1"),
        ([tmp_path], "does not hold the metrics.json"),
        ([a, "--lane", "lane9"], "has no lane 'lane9'"),
    ):
        result = cli("compare", a, *arguments)
        assert result.status == 2 and message in result.err


@pytest.mark.slow
def test_two_perfect_lanes_on_few_people_are_not_shown_to_be_equal():
    y, noise = np.arange(24) % 2, np.random.default_rng(0).normal(size=(2, 24))
    tables = {name: [{"x": x} for x in 20 * y + own] for name, own in zip("ab", noise, strict=True)}
    config = {"modalities": {name: {"kind": "table", "input": name} for name in tables}}
    found = cuefuse.Engine.from_config(config, jobs=0).evaluate({"subject": np.arange(24) // 2, "label": y} | tables)
    missed = binomtest(0, 12).proportion_ci().high
    apart, same = (cuefuse.compare(found, found, ["a", lane]).rows[0]["difference"] for lane in "ba")
    assert apart["intervals"]["accuracy"] == pytest.approx([-missed, missed])
    assert same["intervals"]["accuracy"] == [0, 0]
