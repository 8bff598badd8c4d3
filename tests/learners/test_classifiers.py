from pkgutil import resolve_name

import numpy as np
import pytest
import skops.io
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.class_weight import compute_sample_weight

from cuefuse_learners import cuefuse_classifiers
from cuefuse_learners.linear import LDA, Logistic
from cuefuse_learners.nonlinear import KNN

pytestmark = pytest.mark.filterwarnings("error")

CLASSIFIERS = cuefuse_classifiers()
QUICK = {
    "forest": {"n_estimators": 15},
    "adaboost": {"n_estimators": 10},
    "boosting": {"n_estimators": 15},
    "mlp": {"max_iter": 25, "learning_rate_init": 0.01},
}
each = pytest.mark.parametrize("name", CLASSIFIERS)


def fitted(name, X, y):
    model = clone(resolve_name(CLASSIFIERS[name])(**QUICK.get(name, {})))
    return model.fit(X, y, sample_weight=compute_sample_weight("balanced", y))


def clusters(rows, columns, classes, seed=0, apart=4):
    y = np.arange(rows) % classes
    return np.random.default_rng(seed).normal(size=(rows, columns)) + apart * np.eye(classes, columns)[y], y


@each
@pytest.mark.parametrize("classes", [2, 4])
def test_it_learns_despite_gaps_and_units(name, classes):
    X, y = clusters(240, 7, classes)
    X = X * [1e-6, 1e6, 1, 1, 1e9, 0, np.nan] + 5
    X[::9, 4] = np.nan
    before = X.copy()
    model = fitted(name, X[:120], y[:120])
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.score(X[120:], y[120:]) > 0.85
    np.testing.assert_array_equal(X, before)


@pytest.mark.slow
@each
@pytest.mark.parametrize("y", [[0, 1], [0, 0, 0, 1], [0, 0, 1, 1], [0, 1, 2]])
def test_tiny_training_sets(name, y):
    X = np.random.default_rng(0).normal(size=(len(y), 6))
    probabilities = fitted(name, X, y).predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities[-1, y[-1]] >= probabilities[-1].max() - 1e-9


@each
def test_nothing_to_go_by_is_no_evidence(name):
    y = [0] * 9 + [1]
    for X in (np.full((10, 2), 0.1), np.full((10, 2), np.nan), np.empty((10, 0))):
        np.testing.assert_allclose(fitted(name, X, y).predict_proba(X), 0.5)
    np.testing.assert_allclose(fitted(name, *clusters(20, 2, 2)).predict_proba([[np.nan, np.nan]]), 0.5)
    np.testing.assert_allclose(fitted(name, [[0], [1]] * 2, [0, 0, 1, 1]).predict_proba([[0]]), 0.5, atol=0.25)


@pytest.mark.slow
@each
def test_weights_remove_the_training_proportions(name):
    """Unweighted, the mean would be 0.1. Methods that fit single rows get only part of the way to 0.5."""
    random, y = np.random.default_rng(0), (np.arange(400) < 40).astype(int)
    models = [fitted(name, random.normal(size=(400, 3)), y) for _ in range(3)]
    mean = np.mean([model.predict_proba(random.normal(size=(300, 3)))[:, 1] for model in models])
    assert mean == pytest.approx(0.5, abs=0.25 if name in ("svm", "knn", "tree", "forest", "boosting") else 0.1)


@pytest.mark.slow
@each
@pytest.mark.parametrize("classes", [2, 3])
def test_fits_repeat_and_their_state_survives_saving(name, classes):
    X, y = clusters(30, 4, classes, apart=1)
    X[3, 1] = np.nan
    saved = skops.io.dumps(fitted(name, X, y).get_state())
    types = skops.io.get_untrusted_types(data=saved)
    assert {kind.split(".")[0] for kind in types} <= {"sklearn", "numpy", "scipy"}
    loaded = resolve_name(CLASSIFIERS[name])(**QUICK.get(name, {}))
    loaded.set_state(skops.io.loads(saved, trusted=types))
    np.testing.assert_array_equal(loaded.predict_proba(X), fitted(name, X, y).predict_proba(X))


@pytest.mark.parametrize("name", ["tree", "forest", "mlp"])
def test_the_seed_matters(name):
    X, y = clusters(40, 9, 2, apart=0)
    kind = resolve_name(CLASSIFIERS[name])
    first, second = (kind(**QUICK.get(name, {}), random_state=s).fit(X, y).predict_proba(-X) for s in (1, 2))
    assert not np.allclose(first, second)


@pytest.mark.parametrize("name", ["logistic", "lda", "knn", "mlp"])
def test_state_needs_no_scikit_learn(name):
    assert b"sklearn" not in skops.io.dumps(fitted(name, *clusters(20, 3, 2)).get_state())


@pytest.mark.slow
@given(st.integers(8, 60), st.integers(1, 40), st.integers(2, 4), st.sampled_from([0.01, 1, 10]))
def test_logistic_is_scikit_learns(rows, columns, classes, C):
    X, y = clusters(rows, columns, classes, apart=1)
    weights = np.random.default_rng(rows).uniform(0.2, 3, rows)
    Z = StandardScaler().fit(X, sample_weight=weights).transform(X)
    expected = LogisticRegression(C=C, tol=1e-9, max_iter=5000).fit(Z, y, weights).predict_proba(Z)
    np.testing.assert_allclose(Logistic(C).fit(X, y, weights).predict_proba(X), expected, atol=2e-3)


@pytest.mark.parametrize(("classes", "C"), [(2, 1), (5, 0.01)])
def test_logistic_on_wide_data_with_repeated_rows_is_scikit_learns_on_new_rows(classes, C):
    X, y = clusters(40, 300, classes, apart=1)
    rows = np.tile(np.arange(30), 2)
    Z = StandardScaler().fit(X[rows]).transform(X)
    expected = LogisticRegression(C=C, tol=1e-9, max_iter=5000).fit(Z[rows], y[rows]).predict_proba(Z[30:])
    np.testing.assert_allclose(Logistic(C).fit(X[rows], y[rows]).predict_proba(X[30:]), expected, atol=5e-3)


@pytest.mark.parametrize(("columns", "classes"), [(5, 2), (200, 3), (30, 27)])
@pytest.mark.parametrize("shrinkage", [0.3, None])
def test_lda_is_scikit_learns(columns, classes, shrinkage):
    X, y = clusters(100, columns, classes, apart=1)
    X = scale(X + X[:, :1])
    residuals = X - np.array([X[y == label].mean(axis=0) for label in range(classes)])[y]
    X, residuals = X / residuals.std(axis=0), residuals / residuals.std(axis=0)
    expected = LinearDiscriminantAnalysis("lsqr", shrinkage or ledoit_wolf_shrinkage(residuals)).fit(X, y)
    np.testing.assert_allclose(LDA(shrinkage, False).fit(X, y).predict_proba(X), expected.predict_proba(X), atol=1e-8)


@pytest.mark.parametrize("options", [{}, {"weights": "distance", "metric": "manhattan", "n_neighbors": 3}])
def test_knn_is_scikit_learns(options):
    X, y = clusters(50, 4, 3, apart=1)
    X = scale(X)
    expected = KNeighborsClassifier(**options).fit(X, y).predict_proba(-X)
    np.testing.assert_allclose(KNN(**options).fit(X, y).predict_proba(-X), expected)


def test_lda_recovers_most_of_what_skew_costs():
    random, y = np.random.default_rng(0), np.arange(2000) % 10
    gaussian = random.normal(size=(10, 8))[y] + random.normal(size=(2000, 8))
    skewed = np.exp(0.8 * gaussian)
    best, plain, unskewed = (
        lda.fit(X[:400], y[:400]).score(X[400:], y[400:])
        for lda, X in ((LDA(unskew=False), gaussian), (LDA(unskew=False), skewed), (LDA(), skewed))
    )
    assert unskewed > (best + plain) / 2 > plain + 0.03
