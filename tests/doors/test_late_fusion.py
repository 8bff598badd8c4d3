"""`LateFusionClassifier` keeps scikit-learn's contract, and is the engine underneath."""

import pickle
import sys
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_selector
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import cuefuse
import studies
from cuefuse import LateFusionClassifier

LANES = {"voice": slice(0, 3), "face": slice(3, 5)}
NAMES = ["v0", "v1", "v2", "f0", "f1"]


def synthetic(people=24, each=4, classes=2, effect=2.0, seed=0):
    """The first column of each lane tells the class."""
    y = np.arange(people * each) % classes
    X = np.random.default_rng(seed).normal(size=(len(y), 5))
    X[:, [0, 3]] += effect * y[:, None]
    return X, y, np.repeat(np.arange(people), each)


X, Y, GROUPS = synthetic()
FRAME = pd.DataFrame(X, columns=NAMES)


@pytest.fixture(scope="module")
def fitted():
    return LateFusionClassifier(LANES).fit(X, Y, GROUPS)


@pytest.mark.slow
@pytest.mark.parametrize(
    "estimator",
    [
        LateFusionClassifier(),
        LateFusionClassifier({"first": [0], "both": slice(0, 2)}, classifiers={"first": LogisticRegression()}, folds=2),
    ],
    ids=["default", "lanes"],
)
def test_it_passes_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    # That check needs an environment variable, set before SciPy is imported.
    assert {r["check_name"] for r in results if r["status"] != "passed"} <= {"check_array_api_input"}
    check_dataframe_column_names_consistency("LateFusionClassifier", estimator)


@pytest.mark.slow
@pytest.mark.parametrize(("classes", "rule", "seed"), [(2, "stack", 0), (3, "weighted", 7)])
def test_it_gives_the_engines_probabilities_and_decisions(tmp_path, classes, rule, seed):
    rows = studies.people(16, 2 * classes, classes)
    X = synthetic(16, 2 * classes, classes, effect=3)[0]
    X[::7, 3:], X[::5, 1] = np.nan, np.nan
    frame = pd.DataFrame(X, [row["id"] for row in rows], NAMES).rename_axis("id")
    for lane, columns in LANES.items():
        frame.iloc[:, columns].to_csv(tmp_path / f"{lane}.csv")
    rows = [row | {lane: f"{lane}.csv" for lane in LANES} for row in rows]
    priors = {name: number + 1 for number, name in enumerate(studies.CLASSES[:classes])}
    forest = {"name": "forest", "n_estimators": 3}
    lanes = {"voice": studies.lane("voice"), "face": studies.lane("face", classifier=forest)}
    sections = {"fusion": {"rule": rule, "priors": priors}, "evaluation": {"folds": 3}, "seed": seed}
    expected = studies.engine(tmp_path, rows, lanes, **sections).fit().predict_manifest(tmp_path / "manifest.csv")

    options = {"classifiers": {"face": forest}, "rule": rule, "priors": priors, "folds": 3, "random_state": seed}
    model = LateFusionClassifier(LANES, **options).fit(X, *([row[key] for row in rows] for key in ("label", "subject")))
    assert model.classes_.tolist() == list(expected[0].probabilities)
    np.testing.assert_allclose(model.predict_proba(X), [list(p.probabilities.values()) for p in expected], atol=1e-9)
    assert model.decide(X).tolist() == [p.decision for p in expected]
    assert any(p.decision for p in expected)
    for calibrated, field in ((True, "calibrated"), (False, "probabilities")):
        face = [list((getattr(p.modalities["face"], field) or {}).values()) or [np.nan] * classes for p in expected]
        np.testing.assert_allclose(model.predict_lanes(X, calibrated)[:, 1], face, atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("modalities", "given"),
    [
        ({"voice": [0, 1, 2], "face": (-2, -1)}, X),
        ({"voice": range(3), "face": np.arange(5) > 2}, X.tolist()),
        ({"voice": NAMES[:3], "face": slice("f0", "f1")}, FRAME.assign(note="anything")),
        ({"voice": make_column_selector("^v"), "face": FRAME.columns[3:]}, FRAME.astype("Float64")),
        (None, {"voice": X[:, :3], "face": FRAME[NAMES[3:]]}),
        (None, [X[:, :3], X[:, 3:]]),
    ],
    ids=["positions", "mask", "names", "selector", "dict", "list"],
)
def test_every_way_to_name_the_lanes_gives_the_same_model(fitted, modalities, given):
    model = LateFusionClassifier(modalities).fit(given, Y, GROUPS)
    np.testing.assert_allclose(model.predict_proba(given), fitted.predict_proba(X), atol=1e-9)


def test_a_lane_of_gaps_is_absent_and_one_gap_is_not(fitted):
    rows = np.tile([4.0, 0, 0, 4, 0], (4, 1))
    rows[1, 1], rows[2, 3:], rows[3] = np.nan, np.nan, np.nan
    assert np.isnan(fitted.predict_lanes(rows)[:, :, 0]).tolist() == [[0, 0], [0, 0], [0, 1], [1, 1]]
    assert fitted.decide(rows).tolist() == [1, 1, 1, None]
    assert fitted.predict_proba(rows)[3].tolist() == [0.5, 0.5]
    np.testing.assert_allclose(fitted.predict_proba({"voice": rows[2:3, :3]}), fitted.predict_proba(rows[2:3]))


def test_priors_multiply_the_odds_and_the_proportions_of_y_do_not(fitted):
    skewed = LateFusionClassifier(LANES, priors=[1, 4]).fit(X, Y, GROUPS)
    odds = [p[:, 1] / p[:, 0] for p in (skewed.predict_proba(X), fitted.predict_proba(X))]
    np.testing.assert_allclose(odds[0], 4 * odds[1])
    noise = synthetic(100, effect=0)[0]
    rare = LateFusionClassifier(LANES).fit(noise, np.arange(400) < 40)
    assert rare.predict_proba(noise)[:, 1].mean() == pytest.approx(0.5, abs=0.05)


def test_recognising_a_person_counts_as_evidence_only_without_groups():
    random = np.random.default_rng(0)
    people = np.repeat(np.arange(40), 6)
    X, y = random.normal(size=(40, 5))[people] + random.normal(0, 0.01, (240, 5)), people % 2
    strangers, model = random.normal(size=(100, 5)), LateFusionClassifier(classifier="knn")
    assert None not in model.fit(X, y).decide(X)
    assert set(model.fit(X, y, people).decide(strangers)) == {None}
    assert model.predict_proba(strangers).max() < 0.75


class Witness(LogisticRegression):
    """Fails unless it is given people who have several rows."""

    def fit(self, X, y, groups):
        assert len(set(groups)) < len(groups)
        return super().fit(X, y)


@pytest.mark.slow
def test_groups_arrive_through_scikit_learns_tools():
    model, grid = LateFusionClassifier(LANES, classifier=Witness(), folds=2), {"classifier__C": [1e-9, 1]}
    shared = {"cv": GroupKFold(2), "error_score": "raise"}
    with pytest.raises(cuefuse.PluginError, match=r"Witness.* failed to fit"):
        model.fit(X, Y)
    scores = cross_val_score(model, X, Y, groups=GROUPS, params={"groups": GROUPS}, **shared)
    assert scores.min() > 0.8
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), model)
        assert cross_val_score(pipeline, X, Y, params={"groups": GROUPS}, **shared).min() > 0.8
        routed = GridSearchCV(model, grid, scoring="neg_log_loss", **shared).fit(X, Y, groups=GROUPS)
    model = clone(model).set_params(group_column="who", modalities=LANES | {"face": slice(3, None)})
    frame = FRAME.assign(who=[f"p{group:02}" for group in GROUPS])
    plain = GridSearchCV(model, grid, scoring="neg_log_loss", **shared).fit(frame, Y, groups=GROUPS)
    assert plain.best_params_ == routed.best_params_ == {"classifier__C": 1}
    assert plain.best_estimator_.lanes_["face"] == ("f0", "f1")
    assert plain.best_score_ == pytest.approx(routed.best_score_)


def test_nested_parameters_reach_one_lane_and_leave_the_originals_alone():
    shared = LogisticRegression()
    model = LateFusionClassifier(LANES, classifiers={"voice": shared, "face": shared})
    model.set_params(classifiers__voice__C=5.0, rule__weights={"voice": 1, "face": 0}, rule="weighted")
    params = clone(model).get_params()
    assert (params["classifiers__voice__C"], params["classifiers__face__C"], shared.C) == (5, 1, 1)
    assert model.rule == {"name": "weighted", "weights": {"voice": 1, "face": 0}}
    model.fit(X, Y)
    assert not hasattr(shared, "coef_")
    named = LateFusionClassifier().set_params(classifiers__face__C=2, classifier="svm", classifier__degree=2)
    assert named.classifiers == {"face": {"name": "svm", "degree": 2, "C": 2}}


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3])
def test_any_estimator_serves_and_is_seeded(classes):
    X, y, groups = synthetic(classes=classes, effect=3)
    own = {"voice": SVC(), "face": make_pipeline(StandardScaler(), RandomForestClassifier(3))}
    models = [LateFusionClassifier(LANES, classifiers=own, folds=2).fit(X, y, groups) for _ in range(2)]
    new = synthetic(classes=classes, effect=3, seed=1)[0]
    assert ((models[0].predict_lanes(new).argmax(axis=2) == y[:, None]).mean(axis=0) > 0.7).all()
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(models[0])).predict_proba(new), models[1].predict_proba(new)
    )


class ByName(BaseEstimator):
    takes_features = True

    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        return np.array([[0.1, 0.9] if features.summary["f0"] > 1 else [0.9, 0.1] for features in X])


def test_a_plugin_module_survives_cloning_and_pickling(monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", module := ModuleType("mine"))
    module.cuefuse_classifiers = cuefuse.hookimpl(lambda: {"by-name": ByName})
    model = clone(LateFusionClassifier(classifier="by-name", plugins=[module])).fit(FRAME, Y)
    restored = pickle.loads(pickle.dumps(model))
    assert restored.plugins == model.plugins == [module]
    assert restored.predict(FRAME).tolist() == (FRAME["f0"] > 1).tolist()


def test_with_one_person_it_says_what_it_could_not_learn():
    model = LateFusionClassifier(LANES).fit(X, Y, np.zeros(len(Y)))
    assert model.threshold_ is None
    assert "not calibrated" in model.warnings_[0]
    assert model.score(X, Y) > 0.8


def test_it_is_silent_and_starts_no_process(capfd, monkeypatch, recwarn):
    monkeypatch.setattr("cuefuse._execution.process.WorkerProcess", None)
    monkeypatch.setattr(Witness, "heavy", True, raising=False)
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    LateFusionClassifier(LANES, classifier=Witness()).fit(X, Y, GROUPS).decide(X * np.nan)
    assert capfd.readouterr() == ("", "")
    assert not recwarn.list
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


@pytest.mark.parametrize(
    ("options", "given", "message"),
    [
        ({"modalities": {"a": ["v00"]}}, FRAME, r"modalities\['a'\]: X has no column 'v00'. Did you mean 'v0'"),
        ({"modalities": {"a": "v0"}}, X, "Names need a DataFrame"),
        ({"modalities": {"a": [5]}}, X, "does not fit the 5 columns"),
        ({"modalities": {"a": [True, False]}}, X, "does not fit the 5 columns"),
        ({"modalities": {"a": slice(5, 9)}}, X, "picks none"),
        ({"modalities": [[0], [1]]}, X, "must be a dict"),
        ({"modalities": LANES}, {"voice": X}, "without modalities"),
        ({}, FRAME.assign(note="text"), "note must be numbers"),
        ({}, {"a": X, "b": X[1:]}, "inconsistent numbers"),
        ({}, X * np.nan, "nothing to learn"),
        ({"group_column": "who"}, FRAME.assign(who=[None, *GROUPS[1:]]), "these have none: 0"),
        ({"classifier": "logistics"}, X, "Did you mean 'logistic'"),
        ({"classifier": {"name": "svm", "c": 1}}, X, "no option 'c'"),
        ({"classifier": {"voice": "svm"}}, X, "use `classifiers`"),
        ({"classifier": LinearRegression()}, X, "with predict_proba"),
        ({"modalities": LANES, "classifiers": {"voce": "svm"}}, X, "Did you mean 'voice'"),
        ({"rule": 3}, X, "rule must be a name"),
        ({"priors": {0: 1, 2: 1}}, X, "priors must give"),
        ({"priors": [1, 0]}, X, "priors must give"),
        ({"folds": 1}, X, "folds: give a number of at least 2"),
        ({"min_accuracy": 75}, X, "min_accuracy: .* less than 1"),
    ],
)
def test_a_mistake_is_named(options, given, message):
    with pytest.raises(ValueError, match=message):
        LateFusionClassifier(**options).fit(given, Y)


def test_matrices_must_match_those_of_training():
    model = LateFusionClassifier().fit({"face": FRAME[["f0", "f1"]]}, Y)
    wrong = {"had f0, f1": {"face": FRAME[["f1", "f0"]]}, "no lane 'faces'": {"faces": X}, "as in fit": X}
    for message, given in wrong.items():
        with pytest.raises(cuefuse.InputError, match=message):
            model.predict(given)


def test_a_column_that_no_lane_takes_may_be_infinite_and_groups_is_no_column_name():
    X, y = np.random.default_rng(0).normal(size=(20, 3)), np.arange(20) % 2
    X[0, 1] = np.inf
    model = LateFusionClassifier({"a": [2, 0]})
    np.testing.assert_array_equal(
        model.fit(X, y).predict_proba(X), LateFusionClassifier().fit(X[:, [2, 0]], y).predict_proba(X[:, [2, 0]])
    )
    with pytest.raises(cuefuse.InputError, match="infinity"):
        LateFusionClassifier().fit(X, y)
    with pytest.raises(cuefuse.InputError, match="group_column='person'"):
        model.fit(X, y, groups="person")
