"""What an evaluation reports, through the public interface."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import cuefuse
from simulated import Simulated, write_scores

RULES = {"best", "max", "mean", "median", "product", "stack", "vote", "weighted"}


def evaluate(config, **evaluation):
    return cuefuse.Engine.from_config(config | {"evaluation": evaluation}, jobs=0, cache=False).evaluate()


def scored(folder, subjects=60, separations=(1.2, 1.0), each=2, **columns):
    study = Simulated.draw(np.random.default_rng(0), subjects, separations, each)
    return study, write_scores(folder, study.chances(), study.y, study.subjects, **columns)


def tabled(folder, values, y, subjects, **columns):
    """A study with one lane of features, for `knn`, which readily learns who a person is."""
    config = write_scores(folder, np.full((len(y), 1, 2), 0.5), y, subjects, **columns)
    pd.DataFrame(values).add_prefix("f").assign(id=[f"r{row}" for row in range(len(y))]).to_csv(
        folder / "lane0.csv", index=False
    )
    return config | {"modalities": {"lane0": {"kind": "table", "input": "lane0", "classifier": "knn"}}}


def recognisable(folder, **columns):
    """Features that tell only who the person is, and labels that are random per person."""
    random, subjects = np.random.default_rng(0), np.repeat(np.arange(60), 8)
    values = random.normal(size=(60, 6))[subjects] + random.normal(0, 0.01, (480, 6))
    return tabled(folder, values, random.permutation(np.arange(60) % 2)[subjects], subjects, **columns)


@pytest.mark.slow
def test_the_written_figures_can_be_recomputed_from_the_written_predictions(tmp_path):
    _, config = scored(tmp_path)
    evaluate(config, repeats=3).write(tmp_path / "out")
    metrics = json.loads((tmp_path / "out/metrics.json").read_text(), parse_constant=pytest.fail)
    table = pd.read_csv(tmp_path / "out/predictions.csv")
    assert list(table)[:9] == ["id", "subject", "label", "repeat", "fold", "best", "decision", "p_lie", "p_truth"]
    for column, figures in (("p_lie", metrics["fused"]), ("lane1.p_lie", metrics["modalities"]["lane1"])):
        areas = [roc_auc_score(rows["label"] == "lie", rows[column]) for _, rows in table.groupby("repeat")]
        assert (figures["n"], figures["auc"]) == (120, pytest.approx(np.mean(areas)))
    made = table.dropna(subset="decision")
    assert metrics["fused"]["accuracy"] == pytest.approx((table["best"] == table["label"]).mean())
    assert metrics["fused"]["decided"] == pytest.approx(len(made) / len(table))
    assert metrics["fused"]["accuracy_when_decided"] == pytest.approx((made["decision"] == made["label"]).mean())
    assert set(pd.read_csv(tmp_path / "out/cues.csv")["lane"]) == {"lane0", "lane1"}


@pytest.mark.slow
def test_each_rule_and_combination_scores_as_a_study_of_its_own_would(tmp_path):
    _, config = scored(tmp_path, separations=(1.2, 1.0, 0.4))
    metrics = evaluate(config).metrics
    assert set(metrics["rules"]) == RULES
    assert len(metrics["combinations"]) == 7
    assert "optimistic" in metrics["selection_note"]
    assert metrics["rules"]["max"]["auc"] == evaluate(config | {"fusion": {"rule": "max"}}).metrics["fused"]["auc"]
    del config["modalities"]["lane1"]
    (pair,) = (entry for entry in metrics["combinations"] if entry["lanes"] == ["lane0", "lane2"])
    assert pair["auc"] == pytest.approx(evaluate(config).metrics["fused"]["auc"], abs=0.003)
    assert pair["minus_best_lane"]["auc"] == pytest.approx(
        pair["auc"] - metrics["modalities"][metrics["best_lane"]]["auc"]
    )


@pytest.mark.slow
def test_beyond_five_lanes_each_is_taken_alone_and_left_out(tmp_path):
    _, config = scored(tmp_path, 40, [0.8] * 6, 1)
    assert [len(entry["lanes"]) for entry in evaluate(config).metrics["combinations"]] == [1] * 6 + [5] * 6 + [6]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("separations", "chance", "fusion"),
    [((1.1, 1.1, 1.1), "result beats chance", "Fusion beats"), ((0, 0), "not shown to beat chance", "is not shown")],
)
def test_the_summary_answers_plainly(tmp_path, separations, chance, fusion):
    summary = evaluate(scored(tmp_path, 200, separations)[1]).metrics["summary"]
    assert "synthetic" in summary[0]
    assert chance in summary[1]
    assert fusion in summary[2]


@pytest.mark.slow
def test_the_audit_finds_a_lane_that_only_measures_a_confound(tmp_path):
    random, y = np.random.default_rng(0), np.arange(400) % 2
    female = (y == 0) ^ (random.random(400) < 0.2)
    voice = Simulated(np.arange(400), y, (3 * (0.5 - female) + random.normal(0, 0.3, 400))[:, None], None, 0)
    columns = {"sex": np.where(female, "F", "m"), "age": (40 + 12 * y + random.normal(0, 8, 400)).round()}
    metrics = evaluate(
        write_scores(tmp_path, voice.chances(), y, voice.subjects, **columns), confounds=["sex", "age"]
    ).metrics
    sex, age = metrics["audit"]["confounds"].values()
    assert sex["alone"]["accuracy"] == pytest.approx(np.mean(female == (y == 0)))
    assert sex["alone"]["auc"] == pytest.approx(roc_auc_score(y == 0, female))
    assert metrics["fused"]["auc"] > 0.75
    assert [group["auc"] for group in sex["groups"].values()] == pytest.approx([0.5, 0.5], abs=0.13)
    assert age["alone"]["auc"] == pytest.approx(roc_auc_score(y, columns["age"]), abs=0.02)
    assert "a confound may be as good" in " ".join(metrics["summary"])


@pytest.mark.slow
def test_uneven_absence_is_flagged_and_earns_nothing(tmp_path):
    study = Simulated.draw(np.random.default_rng(0), 300, [0, 0, 0])
    chances = study.chances()
    chances[(study.y == 0) & (np.arange(300) % 10 < 8), 0] = np.nan
    chances[:60, 1] = np.nan
    metrics = evaluate(write_scores(tmp_path, chances, study.y, study.subjects)).metrics
    lanes = metrics["audit"]["absence_by_lane"]
    assert {lane: found["flagged"] for lane, found in lanes.items()} == {"lane0": True, "lane1": False}
    assert metrics["audit"]["absence"]["alone"]["accuracy"] == pytest.approx(0.9)
    assert metrics["fused"]["auc"] < 0.58
    assert any("lane0 is absent more often" in warning for warning in metrics["warnings"])


@pytest.mark.slow
def test_duration_is_audited(tmp_path):
    random, rows = np.random.default_rng(0), []
    for row in range(40):
        steps = 20 + 15 * (row % 2) + int(random.integers(10))
        pd.DataFrame({"time": np.arange(steps), "x": random.normal(size=steps)}).to_csv(
            tmp_path / f"{row}.csv", index=False
        )
        rows.append({"id": row, "subject": row, "label": "ab"[row % 2], "series": f"{row}.csv"})
    pd.DataFrame(rows).to_csv(tmp_path / "manifest.csv", index=False)
    config = {"manifest": tmp_path / "manifest.csv", "modalities": {"table": {"input": "series"}}}
    metrics = evaluate(config).metrics
    assert metrics["audit"]["duration"]["alone"]["accuracy"] > 0.9
    assert "Knowing only duration" in " ".join(metrics["summary"])


@pytest.mark.slow
def test_splitting_by_recording_is_shown_beside_the_real_split_as_leaking(tmp_path):
    metrics = evaluate(recognisable(tmp_path), compare_ungrouped=True).metrics
    ungrouped = metrics["comparisons"]["ungrouped"]
    assert (metrics["leaking"], metrics["fused"]["leaking"]) == (False, False)
    assert (ungrouped["leaking"], ungrouped["fused"]["leaking"]) == (True, True)
    assert metrics["fused"]["auc"] < 0.65 < 0.95 < ungrouped["fused"]["auc"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("evaluation", "tested"), [({"split": "part"}, 120), ({"split": "protocol"}, 480), ({"group": "id"}, 480)]
)
def test_a_split_that_shares_subjects_is_labelled_and_has_the_honest_figure_beside_it(tmp_path, evaluation, tested):
    columns = {"part": ["Train", "train", "dev", "test"] * 120, "protocol": ["1", "2", "3"] * 160}
    metrics = evaluate(recognisable(tmp_path, **columns), **evaluation).metrics
    fair = metrics["comparisons"]["subject_disjoint"]["fused"]
    assert metrics["leaking"] and metrics["fused"]["leaking"] and metrics["modalities"]["lane0"]["leaking"]
    assert metrics["design"]["overlap"] == {"subjects": 60, "share_of_test": 1.0}
    assert (metrics["fused"]["n"], fair["n"], fair["leaking"]) == (tested, tested, False)
    assert fair["auc"] < 0.65 < 0.95 < metrics["fused"]["auc"]
    assert "leaking: 100%" in metrics["summary"][1]


def test_another_corpus_is_only_tested_on(tmp_path):
    random = np.random.default_rng(0)
    home, away = (Simulated.draw(random, 80, [separation]) for separation in (3.0, -3.0))
    config = tabled(tmp_path / "home", home.cues, home.y, home.subjects)
    other = tabled(tmp_path / "away", away.cues[:50], away.y[:50], away.subjects[:50] + 100)
    metrics = evaluate(config, test_manifest=other["manifest"]).metrics
    assert (metrics["fused"]["n"], metrics["leaking"], metrics["comparisons"]) == (50, False, {})
    assert metrics["fused"]["auc"] < 0.15


@pytest.mark.slow
def test_training_on_one_task_and_testing_on_another_keeps_subjects_apart(tmp_path):
    study = Simulated.draw(np.random.default_rng(0), 60, [3.0], each=2)
    task = np.array(["game", "wallet"] * 60)
    config = tabled(tmp_path, study.cues * np.where(task == "game", 1, -1)[:, None], study.y, study.subjects, task=task)
    across = evaluate(config, train_on={"task": "game"}, test_on={"task": "Wallet"})
    assert (across.metrics["fused"]["n"], across.metrics["leaking"]) == (60, False)
    assert across.metrics["fused"]["auc"] < 0.15
    assert set(across.predictions["id"]) == {f"r{row}" for row in range(1, 120, 2)}
    assert evaluate(config, train_on={"task": "game"}, test_on={"task": "game"}).metrics["fused"]["auc"] > 0.85


@pytest.mark.parametrize(
    ("evaluation", "message"),
    [
        ({"split": "part"}, "must hold train and test"),
        ({"split": "parts"}, "Did you mean 'part'"),
        ({"train_on": {"part": "other"}}, "no row has part = 'other'"),
        ({"confounds": ["sex"]}, "no column 'sex'"),
        ({"split": "part", "test_manifest": "x.csv"}, "not both"),
    ],
)
def test_a_wrong_design_is_explained(tmp_path, evaluation, message):
    _, config = scored(tmp_path, part=["train", "spare"] * 60)
    with pytest.raises(cuefuse.InputError, match=message):
        evaluate(config, **evaluation)


@pytest.mark.slow
def test_the_permutation_test_refits_and_is_not_fooled_by_recognising_people(tmp_path):
    study = Simulated.draw(np.random.default_rng(0), 30, [2.5], each=2)
    real = evaluate(tabled(tmp_path / "real", study.cues, study.y, study.subjects), permutations=19, folds=4)
    test = real.metrics["permutation"]
    assert test["fused"]["p"] == test["modalities"]["lane0"]["p"] == 1 / 20
    assert np.mean(test["fused"]["shuffled_auc"]) < 0.58
    leaky = evaluate(recognisable(tmp_path / "leaky"), permutations=4, group="id", folds=2).metrics["permutation"]
    assert min(leaky["fused"]["shuffled_auc"]) > 0.85


@pytest.mark.slow
def test_on_the_trial_data_sex_alone_scores_and_absent_video_is_flagged(data):
    lanes = {
        "gestures": {"kind": "table", "input": "gestures"},
        "video": {"kind": "speech", "input": "video", "features": "mfcc", "classifier": "logistic"},
    }
    metrics = evaluate(
        {"manifest": data / "real-life-trial/manifest.csv", "modalities": lanes}, confounds="sex"
    ).metrics
    assert round(metrics["audit"]["confounds"]["sex"]["alone"]["accuracy"], 2) == 0.69
    video = metrics["audit"]["absence_by_lane"]["video"]
    assert video == {
        "classes": {"deceptive": {"absent": 14, "of": 61}, "truthful": {"absent": 5, "of": 60}},
        "flagged": True,
    }


def noise_lanes(folder, y, present, classes):
    """Two table lanes of noise, the second only for the `present` recordings."""
    random = np.random.default_rng(0)
    chances = random.dirichlet(np.ones(len(classes)), (len(y), 2))
    chances[~present, 1] = np.nan
    config = write_scores(folder, chances, y, np.arange(len(y)), classes)
    return config | {"modalities": {lane: {"kind": "table", "input": lane} for lane in config["modalities"]}}


@pytest.mark.slow
@pytest.mark.parametrize("having", [0, 2, 6, 15])
def test_a_lane_that_one_of_three_classes_mostly_lacks_does_not_rule_that_class_out(tmp_path, having):
    y = np.arange(300) % 3
    config = noise_lanes(tmp_path, y, (y != 2) | (np.arange(300) < 3 * having), ("a", "b", "c"))
    assert evaluate(config).metrics["fused"]["auc"] < 0.57


@pytest.mark.parametrize("name", ["condition", "Label"])
def test_a_copy_of_the_labels_is_refused_after_mapping_or_a_correction(tmp_path, name):
    written = np.arange(80) % 4
    config = tabled(tmp_path, written[:, None], written % 2, np.arange(80))
    table, manifest = (pd.read_csv(tmp_path / file) for file in ("lane0.csv", "manifest.csv"))
    manifest["label"] = written if name == "condition" else [1, *written[1:]]
    manifest.to_csv(tmp_path / "manifest.csv", index=False)
    table.rename(columns={"f0": name}).to_csv(tmp_path / "lane0.csv", index=False)
    with pytest.raises(cuefuse.InputError, match=f"(?s)Refused as a leak.*: {name}"):
        evaluate(config | {"labels": {"map": {"0": "lie", "1": "truth", "2": "lie", "3": "truth"}}})


def test_one_new_row_needs_no_id(tmp_path):
    study = Simulated.draw(np.random.default_rng(0), 40, [2.0, 1.0])
    engine = cuefuse.Engine.from_config(tabled(tmp_path, study.cues, study.y, study.subjects)).fit()
    (tmp_path / "new.csv").write_text("f1,f0\n0.2,-0.7\n")
    held = engine.predict({"lane0": cuefuse.Table({"f0": -0.7, "f1": 0.2})})
    assert engine.predict({"lane0": tmp_path / "new.csv"}).probabilities == held.probabilities


@pytest.mark.slow
def test_a_faulty_rule_that_the_study_does_not_use_costs_only_its_row(tmp_path):
    class Faulty:
        def predict_proba(self, P):
            raise RuntimeError("no")

    class Plugin:
        @cuefuse.hookimpl
        def cuefuse_fusers(self):
            return {"faulty": Faulty}

    metrics = cuefuse.Engine.from_config(scored(tmp_path)[1], [Plugin()]).evaluate().metrics
    assert set(metrics["rules"]) == RULES
    assert "fuser 'faulty'" in metrics["warnings"][0]


@pytest.mark.slow
def test_groups_are_not_called_people_without_a_subject_column(tmp_path):
    _, config = scored(tmp_path, take=np.arange(120) % 5)
    pd.read_csv(config["manifest"]).drop(columns="subject").to_csv(config["manifest"], index=False)
    metrics = evaluate(config, group="take").metrics
    assert metrics["summary"][1].startswith("On unseen values of 'take'")
    assert "no column 'subject'" in metrics["warnings"][0]


@pytest.mark.slow
def test_the_summary_states_the_baseline_and_the_bar_that_priors_set(tmp_path):
    study = Simulated.draw(np.random.default_rng(0), 200, [0.5])
    rows = (study.y == 0) | (np.arange(200) < 50)
    config = write_scores(tmp_path, study.chances()[rows], study.y[rows], study.subjects[rows])
    assert "Always answering lie would score 80%" in " ".join(evaluate(config).metrics["summary"])
    skewed = evaluate(config | {"fusion": {"priors": {"lie": 0.99, "truth": 0.01}}})
    assert "reach 99.01% accuracy" in skewed.metrics["summary"][-1]


def test_a_class_that_is_only_in_the_test_part_is_named(tmp_path):
    y, part = np.array([0, 1] * 30 + [2] * 10), ["train"] * 40 + ["test"] * 30
    config = write_scores(tmp_path, np.eye(3)[y, None] * 0.7 + 0.1, y, np.arange(70), ("a", "b", "c"), part=part)
    assert "No training recording has the label c" in evaluate(config, split="part").metrics["warnings"][0]
