"""`logistic` chooses its penalty on unseen subjects, and takes sparse input. All data is synthetic."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from cuefuse import InputError
from cuefuse_learners.linear import LDA, Logistic

pytestmark = pytest.mark.filterwarnings("error")


def study(rows, columns, classes, apart, seed):
    y = np.arange(rows) % classes
    centres = np.random.default_rng(0).normal(0, apart, (classes, columns))
    return centres[y] + np.random.default_rng(seed).normal(size=(rows, columns)), y


@pytest.mark.parametrize(("columns", "classes", "apart"), [(60, 2, 0.12), (10, 2, 0.8), (40, 5, 0.3), (500, 3, 0.1)])
def test_the_chosen_penalty_is_about_as_good_on_new_rows_as_the_best_in_hindsight(columns, classes, apart):
    (X, y), (new, truth) = study(200, columns, classes, apart, 1), study(1000, columns, classes, apart, 2)
    chosen, *fixed = (
        log_loss(truth, Logistic(C).fit(X, y).predict_proba(new)) for C in (None, 0.001, 0.01, 0.1, 1, 10)
    )
    assert chosen < min(fixed) + 0.06 < max(fixed)


def test_features_that_only_tell_people_apart_earn_no_confidence():
    random, people = np.random.default_rng(1), np.arange(200) // 10
    X, y = random.normal(size=(20, 60))[people] + random.normal(0, 0.3, (200, 60)), people % 2
    strangers = random.normal(size=(500, 60))
    by_person, by_row = (Logistic().fit(X, y, groups=groups).predict_proba(strangers) for groups in (people, None))
    assert by_person[:, 0].std() < 0.85 * by_row[:, 0].std()


@pytest.mark.parametrize("subjects", [["a"] * 12, ["a", "b"] * 6, ["a", "b", "a", "c"] * 3, list("abcdefghijkl")])
def test_too_few_subjects_or_a_class_of_one_subject_still_learns(subjects):
    X, y = study(12, 4, 2, 3, 1)
    assert Logistic().fit(X, y, groups=subjects).score(*study(100, 4, 2, 3, 2)) > 0.95


def test_one_row_more_hardly_moves_the_answers_of_a_small_study():
    (X, y), (new, _) = study(40, 20, 2, 0.25, 1), study(200, 20, 2, 0.25, 2)
    spreads = [
        np.std(np.log(Logistic().fit(X[:rows], y[:rows]).predict_proba(new)) @ [-1, 1]) for rows in range(34, 41)
    ]
    assert max(spreads) < 2 * min(spreads)


@pytest.mark.parametrize("classes", [2, 3])
def test_sparse_input_is_taken_at_its_own_scale_as_scikit_learn_does(classes):
    X, y = study(90, 30, classes, 0.5, 1)
    X = sparse.csr_matrix(np.where(X > 1, X, 0) * np.arange(30) / 10)
    expected = LogisticRegression(C=0.3, tol=1e-9, max_iter=5000).fit(X, y).predict_proba(X)
    model = Logistic(0.3).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=2e-3)
    np.testing.assert_allclose(model.predict_proba(X.toarray()), expected, atol=2e-3)
    # The chosen penalty follows the unit.
    np.testing.assert_allclose(*(Logistic().fit(X * k, y).predict_proba(X * k) for k in (1, 10)), atol=2e-3)


def test_a_constant_sparse_matrix_is_no_evidence_and_a_dense_method_says_what_it_needs():
    X, y = sparse.csr_array([[0.0, 2.0]] * 6), [0, 1] * 3
    np.testing.assert_array_equal(Logistic().fit(X, y).predict_proba(X), 0.5)
    with pytest.raises(InputError, match="toarray"):
        LDA().fit(X, y)


def test_sparse_rows_that_differ_only_by_rounding_are_no_evidence():
    X = sparse.csr_array([[0.0, 1.0], [0.0, np.nextafter(1.0, 0)]] * 4)
    np.testing.assert_allclose(Logistic().fit(X, [0, 1] * 4).predict_proba(X), 0.5)
