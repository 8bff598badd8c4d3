import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import f_oneway
from sklearn.naive_bayes import GaussianNB

import cuefuse
import studies
from cuefuse_mocap.body.voting import VotingBayes


def sample(seed, classes=2, rows=60, features=31):
    random = np.random.default_rng(seed)
    y = np.concatenate([np.tile(np.arange(classes), 3), random.choice(classes, rows) * (random.random(rows) < 0.7)])
    X = random.normal(y[:, None] * np.linspace(0, 1, features), 1 + y[:, None] / 4)
    return X * random.lognormal(0, 3, features) + random.normal(0, 100, features), y


@pytest.mark.slow
@given(st.integers(0, 1000), st.integers(2, 5))
def test_votes_are_those_of_a_gaussian_per_feature_with_equal_priors(seed, classes):
    X, y = sample(seed, classes, features=7)
    peer = GaussianNB(priors=np.ones(classes) / classes, var_smoothing=0)
    votes = sum(np.eye(classes)[peer.fit(x, y).predict(x)] for x in X.T[:, :, None])
    model = VotingBayes("all").fit(X, y)
    assert [list(row["votes"].values()) for row in model.details(X)] == votes.tolist()
    assert (votes[np.arange(len(y)), model.predict(X)] == votes.max(axis=1)).all()
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@given(st.integers(0, 1000), st.integers(2, 4))
def test_selection_follows_the_analysis_of_variance(seed, classes):
    X, y = sample(seed, classes)
    p = f_oneway(*(X[y == number] for number in range(classes))).pvalue
    for select, expected in {"stat-95": p < 0.05, "stat-99": p < 0.01, 4: p <= np.sort(p)[3], 999: p <= 1}.items():
        assert VotingBayes(select).fit(X, y).columns_.tolist() == np.flatnonzero(expected).tolist()


def test_windows_neither_add_significance_nor_weight():
    X, y = sample(0)
    recordings = np.random.default_rng(0).permutation(np.repeat(np.arange(len(y)), 5 + np.arange(len(y))))
    whole, windowed = VotingBayes().fit(X, y), VotingBayes().fit(X[recordings], y[recordings], recordings=recordings)
    np.testing.assert_allclose(windowed.predict_proba(X), whole.predict_proba(X))
    assert len(VotingBayes().fit(X[recordings], y[recordings]).columns_) > len(whole.columns_)


def test_a_class_has_the_spread_of_its_windows():
    X, y = sample(1, rows=0, features=2)
    windows = np.repeat(X, 4, axis=0) + np.random.default_rng(0).normal(0, 5, (4 * len(y), 2))
    model = VotingBayes("all").fit(windows, y.repeat(4), recordings=np.arange(len(y)).repeat(4))
    np.testing.assert_allclose(model.variance_, GaussianNB(var_smoothing=0).fit(windows, y.repeat(4)).var_)


def test_features_without_evidence_abstain():
    y = np.array([0, 0, 0, 0, 1, 1])
    X = np.column_stack([np.full(6, 0.1), np.full(6, np.nan), np.where(y, np.nan, np.arange(6)), [1, 2] * 3])
    for select in ("all", "stat-95", 2):
        np.testing.assert_array_equal(VotingBayes(select).fit(X, y).predict_proba(X), 0.5)
    model = VotingBayes().fit(np.column_stack([X, y]), y)
    chances = model.predict_proba([[0, 0, 0, 0, value] for value in (1, 0, np.nan, np.inf, 1e300)])
    np.testing.assert_allclose(chances[:, 1], [5 / 6, 1 / 6, 0.5, 0.5, 0.5])


def test_one_recording_a_class_is_enough_for_all():
    X = np.array([[0.0, 5], [1, 3], [2, 1]])
    assert VotingBayes("all").fit(X, ["a", "b", "c"]).predict(X + 0.1).tolist() == ["a", "b", "c"]


def test_a_tied_vote_goes_to_the_likelier_class():
    model = VotingBayes("all").fit([[-1, -1], [1, 1], [9, 9], [11, 11]], [0, 0, 1, 1])
    assert model.predict([[4, 10], [0, 6]]).tolist() == [1, 0]


@pytest.mark.slow
def test_a_saved_model_predicts_alike_and_shows_its_votes(tmp_path):
    rows = studies.add_table(tmp_path, studies.people(8, 3, classes=3), effect=6)
    engine = studies.engine(tmp_path, rows, {"table": studies.lane(classifier={"name": "voting-bayes", "select": 1})})
    engine.fit().save(tmp_path / "model")
    inputs = {"id": "r0_1", "table": tmp_path / "table.csv"}
    loaded = cuefuse.Engine.load(tmp_path / "model").predict(inputs)
    assert loaded.probabilities == engine.predict(inputs).probabilities
    assert "'votes': {'lie': 0, 'other': 0, 'truth': 1}" in repr(loaded.modalities)


@pytest.mark.parametrize("select", [0, True, "stat-90"])
def test_an_unknown_selection_is_refused(tmp_path, select):
    with pytest.raises(cuefuse.InputError, match="select"):
        studies.engine(tmp_path, [{}], {"table": studies.lane(classifier={"name": "voting-bayes", "select": select})})
