"""Labels that are ratings, on synthetic studies."""

import json
import tomllib

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import cuefuse
from cuefuse._cli.app import app
from cuefuse.errors import InputError
from rated import LANES, rated_engine, rated_rows

QUICK = {"early_fusion": False, "folds": 4}


def likert(rows):
    return rows.assign(label=np.clip(np.round(4 + (rows["label"] - 50) / 7), 1, 7).astype(int))


def checked(folder, labels, bins, **more):
    """The check of a study with these labels, each of another subject."""
    rows = rated_rows(len(labels), 1).assign(label=labels)
    return rated_engine(folder, rows, labels=({} if bins is None else {"bins": bins}) | more).check()


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Its folder, rows, fitted engine and evaluation. The ratings lie about zero."""
    folder, rows = tmp_path_factory.mktemp("ratings"), rated_rows(100, 3)
    rows["label"] -= 50
    engine = rated_engine(folder, rows, evaluation={"early_fusion": False})
    evaluation = engine.evaluate()
    return folder, rows, engine.fit(), evaluation


@pytest.mark.slow
def test_two_lanes_that_each_half_explain_a_rating_come_near_the_best_correlation(study):
    _, rows, _, evaluation = study
    fused = evaluation.metrics["fused"]
    assert fused["correlation"] > np.corrcoef(rows["best"], rows["label"])[0, 1] - 0.04
    assert fused["minus_best_lane"]["intervals"]["correlation"][0] > 0
    table = evaluation.predictions
    assert np.polyfit(table["rating"], table["true_rating"], 1)[0] == pytest.approx(1, abs=0.1)
    assert "the rating beats chance" in evaluation.metrics["summary"][1]


@pytest.mark.slow
def test_columns_of_noise_cost_a_rating_little_in_late_and_in_early_fusion(tmp_path):
    rows = rated_rows(60, 4, features=40)
    rows.loc[::7, ["voice_0", "face_9"]] = np.nan
    metrics = rated_engine(tmp_path, rows, evaluation={"folds": 4}).evaluate().metrics
    best = np.corrcoef(rows["best"], rows["label"])[0, 1]
    assert metrics["fused"]["correlation"] > best - 0.15
    assert metrics["comparisons"]["early_fusion"]["fused"]["correlation"] > best - 0.13


@pytest.mark.slow
def test_a_lane_that_is_sure_of_its_bins_still_rates_between_and_beyond_them(tmp_path):
    rows = rated_rows(50, 3, features=3, noise=0.1)
    rows["voice_0"] = rows["best"]
    lanes = {"voice": {"kind": "table", "input": "voice"}}
    assert rated_engine(tmp_path, rows, 3, modalities=lanes).evaluate().metrics["fused"]["correlation"] > 0.97


@pytest.mark.slow
def test_the_figures_are_those_of_the_predictions(study):
    _, rows, _, evaluation = study
    metrics, table = evaluation.metrics, evaluation.predictions
    truth = rows.set_index("id").loc[table["id"], "label"].to_numpy()
    for figures, column in (metrics["fused"], "rating"), (metrics["modalities"]["face"], "face.rating"):
        rating = table[column].to_numpy()
        spread = rating.var() + truth.var() + (rating.mean() - truth.mean()) ** 2
        assert figures["mae"] == pytest.approx(np.abs(rating - truth).mean())
        assert figures["correlation"] == pytest.approx(np.corrcoef(rating, truth)[0, 1])
        assert figures["ccc"] == pytest.approx(2 * np.cov(rating, truth, ddof=0)[0, 1] / spread)
        for name in ("mae", "correlation", "ccc"):
            assert figures["intervals"][name][0] < figures[name] < figures["intervals"][name][1]
    means = [truth[table["fold"] != fold].mean() for fold in table["fold"]]
    assert metrics["rating"]["guess"]["mae"] == pytest.approx(np.abs(means - truth).mean())


@pytest.mark.slow
def test_a_saved_model_rates_new_people_with_any_of_its_lanes(study, tmp_path):
    _, _, engine, _ = study
    engine.save(tmp_path / "model.cuefuse")
    loaded = cuefuse.Engine.load(tmp_path / "model.cuefuse", jobs=0, cache=False)
    assert loaded.describe()["rating"] == engine.describe()["rating"]
    new = rated_rows(50, 1, seed=1)
    new.drop(columns="label").to_csv(tmp_path / "new.csv", index=False)
    table = loaded.predict_manifest(tmp_path / "new.csv").to_frame()
    pd.testing.assert_frame_equal(table, engine.predict_manifest(tmp_path / "new.csv").to_frame())
    assert np.abs(table["rating"] - 10 * new["best"]).mean() < 2.5

    alone = loaded.predict({"voice": new.filter(like="voice_").iloc[0].to_dict()})
    assert alone.rating == alone.modalities["voice"].rating == pytest.approx(table["voice.rating"][0])
    assert json.loads(json.dumps(alone.to_dict()))["rating"] == alone.rating
    assert alone.modalities["face"].rating is None


@pytest.mark.slow
def test_the_report_and_compare_lead_with_the_rating(study, tmp_path):
    _, rows, _, evaluation = study
    evaluation.write(tmp_path / "first")
    page = (tmp_path / "first" / "report.html").read_text(encoding="utf-8")
    assert page.index("Fused correlation") < page.index("Predicted against true") < page.index("Fused AUC")
    assert page.split('id="ratings"')[1].split("</figure>")[0].count("<circle") == len(rows)
    (row,) = cuefuse.compare(tmp_path / "first", evaluation, ["voice", "fused"]).rows
    lane, fused = evaluation.metrics["modalities"]["voice"], evaluation.metrics["fused"]
    assert row["difference"]["mae"] == pytest.approx(fused["mae"] - lane["mae"])
    assert row["difference"]["intervals"]["mae"][1] < 0


@pytest.mark.slow
@pytest.mark.parametrize(("parts", "scale"), [(3, lambda rows: rows), (4, likert)], ids=["3 parts", "4 parts, Likert"])
def test_a_folds_predictions_do_not_depend_on_its_own_labels(tmp_path, parts, scale):
    rows = scale(rated_rows(36, 2))
    rows["part"] = "part " + (rows["subject"] % parts).astype(str)
    changed = rows.assign(label=rows["label"].where(rows["part"] != "part 0", 100 - 3 * rows["label"]))
    tables = []
    for each in rows, changed:
        table = rated_engine(tmp_path, each, 3, evaluation=QUICK | {"split": "part"}).evaluate().predictions
        tables.append(table.filter(regex=r"^fold|^guess|(^|\.)(rating$|p_)").to_numpy(float))
    own = table["fold"] == 0
    np.testing.assert_array_equal(tables[0][own], tables[1][own])
    assert not np.allclose(tables[0][~own], tables[1][~own])


@pytest.mark.slow
@pytest.mark.parametrize("folds", [4, "each"])
def test_constant_features_have_a_plain_correlation_whose_interval_reaches_zero(tmp_path, folds):
    rows = likert(rated_rows(12, 2, signal=0, noise=1, per_person=True))
    rows[list(rows.filter(regex="^(voice|face)_"))] = 1.0
    lanes = {lane: {"kind": "table", "input": lane, "allow_identical": True} for lane in LANES}
    evaluation = rated_engine(tmp_path, rows, 7, modalities=lanes, evaluation=QUICK | {"folds": folds}).evaluate()
    metrics, table = evaluation.metrics, evaluation.predictions
    assert "makes the correlation negative" in metrics["summary"][1]
    for figures in metrics["fused"], *metrics["modalities"].values():
        assert figures["correlation"] == pytest.approx(np.corrcoef(table["rating"], table["true_rating"])[0, 1])
        assert (
            figures["intervals"]["correlation"][0]
            <= figures["correlation"]
            < 0
            <= figures["intervals"]["correlation"][1]
        )
        assert figures["mae"] == pytest.approx(metrics["rating"]["guess"]["mae"])


@pytest.mark.slow
def test_without_a_signal_the_interval_covers_zero(tmp_path):
    for seed in range(3):
        rows = rated_rows(30, 2, signal=0, seed=seed, per_person=True)
        low, high = (
            rated_engine(tmp_path, rows, evaluation=QUICK).evaluate().metrics["fused"]["intervals"]["correlation"]
        )
        assert low < 0 < high


@pytest.mark.slow
def test_a_skewed_rating_is_not_overrated_whatever_the_rule(tmp_path):
    rows = rated_rows(60, 3)
    rows["label"] = np.maximum(rows["label"] - 50, 0).round()
    evaluation = rated_engine(
        tmp_path,
        rows,
        [1, 5, 15],
        "lda",
        fusion={"rule": "mean", "calibrate": False},
        evaluation=QUICK | {"repeats": 2, "permutations": 3, "compare_ungrouped": True},
    ).evaluate()
    metrics, ratings = evaluation.metrics, evaluation.predictions["rating"]
    assert ratings.min() >= 0
    assert ratings.mean() == pytest.approx(rows["label"].mean(), abs=0.5)
    assert metrics["comparisons"]["ungrouped"]["fused"]["correlation"] > 0.7
    test = metrics["permutation"]["fused"]
    assert max(test["shuffled_correlation"]) < 0.7 < test["correlation"]


SEVEN = np.repeat([1, 2, 3, 4, 5, 6, 7], [2, 3, 5, 8, 6, 4, 2])


@pytest.mark.parametrize(
    ("labels", "bins", "expected"),
    [
        (SEVEN, 7, {"1": 2, "2": 3, "3": 5, "4": 8, "5": 6, "6": 4, "7": 2}),
        (SEVEN, 9, {"1": 2, "2": 3, "3": 5, "4": 8, "5": 6, "6": 4, "7": 2}),
        (SEVEN, 5, {"1 to 2": 5, "3": 5, "4": 8, "5": 6, "6 to 7": 6}),
        (SEVEN, 3, {"1 to 3": 10, "4": 8, "5 to 7": 12}),
        (SEVEN, [3, 5], {"under 3": 5, "3 to under 5": 13, "5 or more": 12}),
        (SEVEN, [1, 3, 5, 7], {"under 3": 5, "3 to under 5": 13, "5 or more": 12}),
        (SEVEN, [-np.inf, 3, 5, np.inf], {"under 3": 5, "3 to under 5": 13, "5 or more": 12}),
        (SEVEN, [3.2, 3.7, 10], {"under 3.7": 10, "3.7 or more": 20}),
        ([0] * 12 + list(range(1, 13)), 4, {"0": 12, "1 to 3": 3, "4 to 6": 3, "7 to 12": 6}),
        (["-1,5", "-0,25", "2", "10,0"] * 3, 2, {"-1.5 to -0.25": 6, "2 to 10": 6}),
    ],
)
def test_bins_keep_ties_together_and_none_is_empty(tmp_path, labels, bins, expected):
    found = checked(tmp_path, labels, bins)
    assert not found.errors
    assert [(name, counts["recordings"]) for name, counts in found.classes.items()] == list(expected.items())


@pytest.mark.parametrize(
    ("labels", "bins", "message"),
    [
        (["1", "2", "3", "high"] * 3, 3, 'ignore = ["high"]'),
        (["1", "2", "3", ""] * 3, 3, 'ignore = [""]'),
        (SEVEN, [10, 20], "all fall into one bin"),
        (np.linspace(0, 1, 30), None, "bins = 5"),
        (np.arange(30), None, "bins = 5"),
    ],
)
def test_labels_that_cannot_be_used_are_refused_with_the_remedy(tmp_path, labels, bins, message):
    assert message in checked(tmp_path, labels, bins).errors[0]


def test_words_among_ratings_may_be_mapped_or_ignored_and_a_code_is_noticed(tmp_path):
    found = checked(tmp_path, [*map(str, SEVEN), "top", "unsure", "-99"], 3, map={"top": 7}, ignore=["unsure"])
    assert not found.errors
    assert any('ignore = ["-99"]' in warning for warning in found.warnings)


@pytest.mark.parametrize("bins", [1, True, 2.5, "5", [], [2, 1], [1, 1], ["a"], [float("nan")]])
def test_wrong_bins_are_refused(tmp_path, bins):
    with pytest.raises(InputError, match=r"labels\.bins"):
        rated_engine(tmp_path, rated_rows(4, 1), bins)


@pytest.mark.slow
def test_numbered_classes_still_work_and_are_told_of_bins(tmp_path):
    engine = rated_engine(tmp_path, likert(rated_rows(20, 3)), None, evaluation=QUICK)
    metrics = engine.evaluate().metrics
    assert "mae" not in metrics["fused"]
    (advice,) = (sentence for sentence in metrics["summary"] if "bins = " in sentence)
    assert advice in engine.check().warnings


@pytest.mark.slow
@pytest.mark.parametrize("heading", ["label", "rating"])
def test_init_drafts_bins_for_a_quantity_and_offers_them_for_a_scale(tmp_path, heading):
    rows = rated_rows(20, 2).drop(columns="best")
    for name, each in ("quantity", rows), ("scale", likert(rows)):
        (tmp_path / name).mkdir()
        each.rename(columns={"label": heading}).to_csv(tmp_path / name / "data.csv", index=False)
        result = CliRunner().invoke(app, ["init", str(tmp_path / name), "--out", str(tmp_path / f"{name}-study")])
        text = (tmp_path / f"{name}-study" / "study.toml").read_text(encoding="utf-8")
        assert "bins = 5" in text, result.output
        assert ("bins" in tomllib.loads(text)["labels"]) == (name == "quantity")


@pytest.mark.slow
def test_a_copy_of_the_rating_among_the_features_is_refused(tmp_path):
    rows = rated_rows(20, 2)
    with pytest.raises(InputError, match="face_0"):
        rated_engine(tmp_path, rows.assign(face_0=(rows["label"] / 10).round(3))).evaluate()
