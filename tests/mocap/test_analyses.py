"""On synthetic studies, in which lying shows only in the left forearm."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import cuefuse
import studies
from cuefuse_mocap import analyse
from cuefuse_mocap.body import section
from cuefuse_mocap.body.voting import VotingBayes
from mocap.sitters import interviews

QUICK = {"windows": (), "repetitions": 1}


def evaluate(folder, rows, lane, cache=False, **options):
    lanes = {"body": lane | {"features": {"name": "body-cues", **options}}}
    config = studies.config(folder, rows, lanes, evaluation={"group": "pair", "folds": 4}, synthetic=True)
    return cuefuse.Engine.from_config(config, jobs=0, cache=cache).evaluate()


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("interviews")
    rows, lane = interviews(folder, 24, 12, 10, lambda lying, task: 3.0 if lying and task == "game" else 1.0)
    rows[0]["body"] = ""
    return folder, rows, lane


@pytest.fixture(scope="module")
def evaluation(study):
    return evaluate(*study, cache=study[0] / "cache", task="Task")


@pytest.fixture(scope="module")
def view(evaluation):
    return evaluation.lanes["body"]


@pytest.fixture(scope="module")
def tables(view):
    return analyse(view, repetitions=5)


@pytest.mark.slow
def test_a_cue_planted_in_both_tasks_tops_the_list(tmp_path):
    view = evaluate(tmp_path, *interviews(tmp_path, 24, 12, 10), analyses=False).lanes["body"]
    assert analyse(view, **QUICK)["cues"].head(5)["parts"].str.contains("left_arm").all()


@pytest.mark.slow
def test_the_planted_cue_is_found(tables):
    assert tables["cues"]["parts"].iloc[0] == "left_arm"
    assert tables["body_part"]["selected"].idxmax() == "left_arm"
    assert tables["feature_type"]["features"].tolist() == [150, 50, 60, 75]
    assert tables["parts_involved"]["features"].sum() == tables["statistic"]["features"].sum() == 335
    assert tables["noise"].loc[3, "stat-99"] < tables["noise"].loc[0, "stat-99"]


@pytest.mark.slow
def test_a_cue_of_one_task_does_not_serve_the_other(tables):
    accuracy = tables["task"]["stat-99"]
    assert accuracy["game", "game"] > 0.85
    assert max(accuracy["game", "wallet"], accuracy["wallet", "wallet"]) < 0.7


@pytest.mark.slow
def test_rows_equal_the_classifier_fitted_on_each_fold(view, tables):
    present, y = view.recordings["present"].to_numpy(), view.recordings["label"].to_numpy(dtype=str)

    def accuracy(pattern, select, trained=True, tested=True):
        X, right = view.summaries.filter(regex=pattern).to_numpy(), np.full(len(y), np.nan)
        for train, test in view.splits:
            train, test = train[(present & trained)[train]], test[(present & tested)[test]]
            chances = VotingBayes(select).fit(X[train], y[train]).predict_proba(X[test])[:, 0]
            right[test] = np.where(chances == 0.5, 0.5, (chances > 0.5) == (y[test] == "lie"))
        return pytest.approx(pd.Series(right).groupby(y).mean().mean())

    assert tables["feature_type"].loc["angle", "accuracy"] == accuracy("^angle", "stat-95")
    assert tables["statistic"].loc["min", "accuracy"] == accuracy("_min$", "stat-95")
    assert tables["feature_count"].loc[10, "accuracy"] == accuracy(".", 10)
    assert tables["cues"].loc["symmetry_hand_std", "accuracy"] == accuracy("symmetry_hand_std", "all")
    assert tables["noise"].loc[0, "all"] == accuracy(".", "all")
    game = (view.manifest["task"] == "game").to_numpy()
    assert tables["task"].loc[("game", "wallet"), "stat-95"] == accuracy(".", "stat-95", game, ~game)


@pytest.mark.slow
@pytest.mark.parametrize("window", [1, 5, None])
def test_window_rows_equal_a_lane_with_that_window(study, tables, window):
    folder, rows, lane = study
    windowed = evaluate(folder, rows, lane | {"window": window}, analyses=False)
    accuracy = windowed.metrics["modalities"]["body"]["balanced_accuracy"]
    assert tables["window"].loc[window or np.inf, "combined"] == pytest.approx(accuracy)
    assert tables["window"].index.tolist() == [1, 5, 10, np.inf]
    assert not windowed.sections


@pytest.mark.slow
def test_selection_never_sees_the_test_recordings(view):
    noise = np.random.default_rng(0).normal(size=(20, *view.summaries.shape))
    found = [analyse(replace(view, summaries=view.summaries * 0 + values), **QUICK) for values in noise]
    assert np.mean([some["noise"].loc[0, "stat-95"] for some in found]) == pytest.approx(0.5, abs=0.06)


@pytest.mark.slow
def test_the_view_gives_the_same_series_with_and_without_a_cache(study, view):
    cached, fresh = view.series("body-cues"), evaluate(*study, analyses=False).lanes["body"].series("body-cues")
    assert list(cached) == list(fresh) == [row["id"] for row in study[1][1:]]
    pd.testing.assert_frame_equal(cached["3_game"], fresh["3_game"])
    assert cached["3_game"]["angle_neck"].max() == view.summaries.loc["3_game", "angle_neck_max"]


@pytest.mark.slow
def test_the_report_has_the_section(evaluation, tmp_path):
    evaluation.write(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not evaluation.metrics["warnings"]
    assert page.count("data:image/png") == sum(isinstance(item, Figure) for item in evaluation.sections[0].items) == 2
    assert all(words in page for words in ("best row or point is optimistic", "Trained on", "angle_left_elbow_"))


@pytest.mark.slow
def test_a_large_study_is_sampled_and_says_so(view, monkeypatch):
    monkeypatch.setattr(section, "MAX_TESTS", 40)
    monkeypatch.setattr(section, "MAX_FRAMES", 100)
    opening = section.section(replace(view, series=None)).items[0]
    assert "a random 20 of the 48 tests" in opening
    assert "Window lengths are left out" in opening


@pytest.mark.slow
def test_unmeasured_groups_have_no_accuracy(view):
    summaries = view.summaries.copy()
    summaries[summaries.filter(like="symmetry").columns] = np.nan
    found = analyse(replace(view, summaries=summaries), **QUICK)
    assert found["feature_type"]["accuracy"].isna().tolist() == [False, False, False, True]
    assert len(found["cues"]) == found["feature_count"].index[-1] == 260


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "tusk"}, "Did you mean 'task'"),
        ({"task": "id"}, "2 to 12 tasks"),
        ({"select": "best"}, "select must be"),
        ({"windows": [0]}, "at least one frame"),
    ],
)
def test_wrong_arguments_are_named(view, options, message):
    with pytest.raises(cuefuse.InputError, match=message):
        analyse(view, **QUICK | options)
