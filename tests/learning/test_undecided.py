"""Where there is no decision, the reason names a remedy. Each test follows it. The studies are synthetic but one."""

import re

import numpy as np
import pytest

import cuefuse
import studies
from cuefuse._fusion.decision import Trial
from cuefuse._fusion.outlook import fold_outlook
from cuefuse._model.undecided import evaluation_advice
from cuefuse._study.config import Config

pytestmark = pytest.mark.slow
ADVICE = re.compile(r"min_accuracy = ([\d.]+) under \[fusion\] would decide about (\d+)%")


def study(folder, subjects, effect=2.0, seed=0, **fusion):
    folder.mkdir(exist_ok=True)
    rows = studies.add_table(folder, studies.people(subjects, each=6), effect=effect, seed=seed)
    return studies.engine(folder, rows, fusion=fusion)


def reason(engine, x=9.0):
    return engine.predict({"table": {"x": x, "noise": 0.0}}).reason


def decided_share(engine, folder):
    return np.mean([bool(each.decision) for each in engine.predict_manifest(folder / "manifest.csv")])


def test_a_good_model_of_emodb_names_a_value_with_which_it_decides(data, tmp_path, cli):
    lane = {"input": "audio", "features": "mfcc", "classifier": "logistic"}
    config = {"manifest": data / "emodb/manifest.csv", "modalities": {"voice": lane}}
    cuefuse.Engine.from_config(config, jobs=0).fit().save(tmp_path / "model")
    shown = cli("predict", tmp_path / "model", f"audio={data / 'emodb/audio/03a01Fa.opus'}").out
    assert "no threshold was shown to reach min_accuracy = 0.75" in shown
    assert "whole recordings with a median length of 2.6 s" in shown
    assert "window" not in shown
    value, share = map(float, ADVICE.search(shown).groups())
    engine = cuefuse.Engine.from_config(config | {"fusion": {"min_accuracy": value}}, jobs=0).fit()
    assert decided_share(engine, data / "emodb") == pytest.approx(share / 100, abs=0.15)
    assert engine.figures["fused"]["accuracy_when_decided"] > value


def test_an_evaluation_decides_the_share_that_the_one_before_it_promised(tmp_path):
    before = study(tmp_path, 8).evaluate().metrics
    value, share = map(float, ADVICE.search(" ".join(before["summary"])).groups())
    after = study(tmp_path, 8, min_accuracy=value).evaluate().metrics
    assert before["fused"]["decided"] + 0.2 < after["fused"]["decided"] == pytest.approx(share / 100, abs=0.005)


def test_the_people_that_are_asked_for_bring_decisions(tmp_path):
    needed = int(re.search(r"takes about (\d+) people", reason(study(tmp_path / "few", 5, 3.0).fit()))[1])
    assert 5 < needed < 60
    assert reason(study(tmp_path / "more", needed, 3.0, seed=1).fit()) is None


@pytest.mark.parametrize("seed", range(4))
def test_without_signal_no_lower_value_is_advised(tmp_path, seed):
    found = reason(study(tmp_path, 10, effect=0.0, seed=seed).fit())
    assert "No lower value helps" in found
    assert not ADVICE.search(found)


def test_a_handful_of_right_answers_promises_nothing():
    y, number = np.arange(100) % 4, np.arange(100)
    # Five sure answers are right, and 40% of the unsure ones.
    answers = np.where((number < 5) | (number % 5 < 2), y, (y + 1) % 4)
    top = np.where(number < 5, 0.9, 0.4)[:, None]
    fused = np.where(np.eye(4)[answers], top, (1 - top) / 3)
    found = fold_outlook(Trial(fused, y, number, np.full(4, 0.25), 0.75))
    assert found.best.seen == pytest.approx(0.43) and found.groups_needed is None


def test_a_fold_without_a_threshold_is_not_explained_by_figures_that_would_pass():
    median = {"groups": 20, "seen": 0.97, "shown": 0.79, "decided": 0.5, "groups_needed": None}
    outlook = median | {"advised": None, "decided_if_advised": None}
    design = {"outlook": outlook, "thresholds": [0.8, 0.8, None], "priors": {"lie": 0.5, "truth": 0.5}}
    config = Config.model_validate({"modalities": {"table": studies.lane()}})
    advice = evaluation_advice({"design": design, "fused": {"decided": 0.5}}, config)
    assert advice.startswith("In 1 of 3 folds") and "79%" not in advice and "more people" in advice


def test_below_the_threshold_a_lower_value_decides_more(tmp_path):
    strict = study(tmp_path, 60, min_accuracy=0.85).fit()
    found = reason(strict, x=1.0)
    assert "which min_accuracy = 0.85 takes" in found
    value, share = map(float, ADVICE.search(found).groups())
    lenient = study(tmp_path, 60, min_accuracy=value).fit()
    assert decided_share(strict, tmp_path) < decided_share(lenient, tmp_path) == pytest.approx(share / 100, abs=0.05)


def test_the_settings_that_stand_in_the_way_are_named(tmp_path):
    assert "Set calibrate = true" in reason(study(tmp_path, 8, calibrate=False).fit())
    skewed = study(tmp_path, 8, priors={"lie": 0.95, "truth": 0.05}).fit()
    assert "95.05% accuracy, which the largest prior asks beyond min_accuracy = 0.75" in reason(skewed)


def test_training_says_what_would_make_its_model_decide(tmp_path, cli):
    path = studies.write_study(tmp_path, studies.add_table(tmp_path, studies.people(5, each=6), effect=3.0))
    shown = cli("train", path, "--jobs", 0, "--out", tmp_path / "model").out
    assert ADVICE.search(shown.partition("This model never decides")[2])
    assert "No decision in 30 of 30 recordings" in cli("predict", tmp_path / "model", tmp_path / "manifest.csv").out
