"""Early fusion beside late fusion, on synthetic studies."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cuefuse
import studies
from cuefuse.features import Features
from cuefuse.signals import Table

pytestmark = pytest.mark.slow

SIZE = 240
Y = np.arange(SIZE) % 2


def study(folder, tables, y=Y, lanes=None, **sections):
    """A lane for each matrix, whose columns all have the same names. A row of NaN is an absent lane."""
    rows = [{"id": f"r{n}", "subject": f"s{n // 2}", "label": studies.CLASSES[label]} for n, label in enumerate(y)]
    for name, values in tables.items():
        table = pd.DataFrame(values).add_prefix("f").assign(id=[row["id"] for row in rows]).dropna()
        table.to_csv(folder / f"{name}.csv", index=False)
        for number in table.index:
            rows[number][name] = f"{name}.csv"
    every = {name: studies.lane(name, classifier="logistic") for name in tables} | (lanes or {})
    return studies.config(folder, rows, every, synthetic=True, **sections)


def evaluate(config, plugins=()):
    return cuefuse.Engine.from_config(config, plugins, jobs=0, cache=False).evaluate()


def early(evaluation):
    return evaluation.metrics["comparisons"]["early_fusion"]


def noise(columns, seed, size=SIZE):
    return np.random.default_rng(seed).normal(size=(size, columns))


def shared_noise():
    return {"a": 3 * noise(3, 0) + 0.3 * noise(3, 1) + 0.4 * Y[:, None], "b": 3 * noise(3, 0) + 0.3 * noise(3, 2)}


def small_study(folder, **sections):
    """For tests that ask only what is run, and not how well."""
    return study(folder, {"a": noise(2, 0, 40), "b": noise(2, 1, 40)}, Y[:40], **sections)


def test_it_agrees_with_scikit_learn_on_the_same_folds_and_wins_where_shared_noise_cancels(tmp_path):
    tables = shared_noise()
    evaluation = evaluate(study(tmp_path, tables, evaluation={"early_fusion": {"name": "logistic", "C": 1.0}}))
    X, folds, scores = np.hstack(list(tables.values())), evaluation.predictions["fold"].to_numpy(), np.empty(SIZE)
    for fold in np.unique(folds):
        model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X[folds != fold], Y[folds != fold])
        scores[folds == fold] = model.predict_proba(X[folds == fold])[:, 1]
    found, difference = early(evaluation), early(evaluation)["minus_late_fusion"]
    assert found["fused"]["auc"] == pytest.approx(roc_auc_score(Y, scores), abs=1e-3)
    assert difference["auc"] == pytest.approx(found["fused"]["auc"] - evaluation.metrics["fused"]["auc"])
    assert difference["intervals"]["auc"][0] > 0.1
    assert any("beats the study's late fusion" in sentence for sentence in evaluation.metrics["summary"])
    evaluation.write(tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text()
    assert "Early against late fusion" in page and "under another split" not in page


def test_late_fusion_wins_where_a_lane_needs_its_own_classifier(tmp_path):
    tables = {"a": noise(2, 0) * (1 + 3 * Y[:, None]), "b": noise(2, 1)}
    found = early(evaluate(study(tmp_path, tables, lanes={"a": studies.lane("a", classifier="svm")})))
    assert found["minus_late_fusion"]["intervals"]["auc"][1] < 0


def test_a_wide_lane_of_noise_does_not_drown_a_few_cues(tmp_path):
    metrics = evaluate(study(tmp_path, {"cues": noise(3, 0) + Y[:, None], "wide": noise(600, 1).round(2)})).metrics
    assert metrics["comparisons"]["early_fusion"]["fused"]["auc"] > metrics["modalities"]["cues"]["auc"] - 0.02


@pytest.mark.parametrize("classifier", ["logistic", "tree"])
def test_absence_that_follows_the_label_is_no_evidence(tmp_path, classifier):
    lacking = noise(4, 1) + 5
    lacking[(Y == 1) & (np.arange(SIZE) % 10 > 1)] = np.nan
    found = early(evaluate(study(tmp_path, {"a": noise(4, 0), "b": lacking}, evaluation={"early_fusion": classifier})))
    assert (found["uneven"], found["fused"]["n"]) == (["b"], SIZE)
    assert abs(found["fused"]["auc"] - 0.5) < 0.1


@pytest.mark.parametrize("cells", [4_000_000, 1000])
def test_words_count_in_a_dense_or_a_sparse_matrix_where_some_recordings_have_none(tmp_path, monkeypatch, cells):
    monkeypatch.setattr("cuefuse._fusion.early.MAX_DENSE_CELLS", cells)
    rows = studies.add_table(tmp_path, studies.add_texts(tmp_path, studies.people(30)), effect=0)
    for row in rows[:6]:
        row["text"] = ""
    lanes = {"text": studies.lane("text", features="words", allow_identical=True), "table": studies.lane()}
    assert early(studies.engine(tmp_path, rows, lanes).evaluate())["fused"]["auc"] > 0.9


class OnlySeries:
    reads = Table

    def extract(self, table):
        return Features({}, table.data[["level"]].to_numpy(), times=table.times, columns=("level",))


class Highest:
    takes_features = True

    def fit(self, items, y):
        return self

    def predict_proba(self, items):
        return np.full((len(items), 2), 0.5)


def test_a_windowed_lane_with_only_a_series_is_summed_up(tmp_path):
    def write(path, label, number):
        levels = np.random.default_rng(number).normal(label, 1, 40)
        pd.DataFrame({"time": np.arange(40) / 10, "level": levels}).to_csv(path, index=False)

    rows = studies.add_files(tmp_path, studies.add_table(tmp_path, studies.people(12), effect=0), "s", ".csv", write)
    lanes = {"table": studies.lane(), "s": {"input": "s", "features": "series", "classifier": "flat", "window": 1}}
    plugin = studies.plugin(features={"series": OnlySeries}, classifiers={"flat": Highest})
    assert early(studies.engine(tmp_path, rows, lanes, [plugin]).evaluate())["fused"]["auc"] > 0.95


def test_each_fold_uses_the_features_that_the_lanes_search_chose(tmp_path):
    tables = {"a": np.hstack([noise(1, 0), noise(1, 1) + 3 * Y[:, None]]), "b": noise(2, 2)}
    choices = [{"name": "columns", "include": [name]} for name in ("f0", "f1")]
    config = study(tmp_path, tables, lanes={"a": studies.lane("a", search={"features": choices})})
    assert early(evaluate(config))["fused"]["auc"] > 0.95


def test_a_rating_gets_its_own_figures(tmp_path):
    tables = shared_noise()
    config = study(tmp_path, tables, labels={"bins": 3})
    ratings = (tables["a"] - tables["b"]).mean(axis=1).round(3)
    pd.read_csv(config["manifest"]).assign(label=ratings).to_csv(config["manifest"], index=False)
    config["modalities"]["floor"] = studies.lane("b", reference=True)
    evaluation = evaluate(config)
    assert early(evaluation)["fused"]["correlation"] > 0.8 and early(evaluation)["minus_late_fusion"]["mae"] < 0
    assert "correlation" in evaluation.metrics["modalities"]["floor"]["fused_minus_lane"]
    evaluation.write(tmp_path / "out")


def test_priors_move_its_answers_as_they_do_late_fusions(tmp_path):
    config = study(tmp_path, {"a": noise(2, 0), "b": noise(2, 1)}, (np.arange(SIZE) % 6 == 0) * 1)
    assert early(evaluate(config | {"fusion": {"priors": {"lie": 5, "truth": 1}}}))["fused"]["accuracy"] > 0.8


class Broken:
    def fit(self, X, y):
        raise MemoryError

    def predict_proba(self, X):
        raise NotImplementedError


def test_a_failure_is_a_warning_and_training_makes_no_comparison(tmp_path):
    config = small_study(tmp_path, evaluation={"early_fusion": "broken"})
    plugins = [studies.plugin(classifiers={"broken": Broken})]
    metrics = evaluate(config, plugins).metrics
    assert metrics["comparisons"] == {} and "Early fusion is left out" in metrics["warnings"][-1]
    engine = cuefuse.Engine.from_config(config, plugins, jobs=0, cache=False).fit()
    assert (engine.figures["comparisons"], engine.figures["warnings"]) == ({}, [])
    engine.save(tmp_path / "model")
    assert cuefuse.Engine.load(tmp_path / "model").classes == ("lie", "truth")


def test_it_can_be_turned_off_and_a_wrong_classifier_is_refused_at_once(tmp_path):
    config = small_study(tmp_path)
    assert evaluate(config | {"evaluation": {"early_fusion": False}}).metrics["comparisons"] == {}
    for name, message in (("logistik", "logistic"), ("passthrough", "plain columns")):
        with pytest.raises(cuefuse.errors.InputError, match=rf"evaluation\.early_fusion.*{message}"):
            cuefuse.Engine.from_config(config | {"evaluation": {"early_fusion": name}})
