"""Classifiers on `cuefuse.estimator` serve in scikit-learn, and predict without importing it."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from blob.pattern_processes import chain, sample
from cuefuse import InputError
from cuefuse_blob.patterns.classifier import PatternHmm
from cuefuse_mocap.body.voting import VotingBayes

Y = np.arange(60) % 2
X = np.random.default_rng(0).normal(size=(60, 8)) + np.outer(Y, [2, 2, 2, 0, 0, 0, 0, 0])


def test_it_can_be_searched_in_a_pipeline_and_calibrated():
    search = GridSearchCV(make_pipeline(StandardScaler(), VotingBayes()), {"votingbayes__select": [1, 3]}, cv=3)
    assert search.fit(X, Y).best_params_ == {"votingbayes__select": 3}
    assert CalibratedClassifierCV(VotingBayes(), cv=3).fit(X, Y).score(X, Y) > 0.85


def test_it_scores_and_clones_as_scikit_learn_does():
    model, weights = VotingBayes(1).fit(X, Y), np.arange(60)
    assert model.score(X, Y, weights) == pytest.approx(accuracy_score(Y, model.predict(X), sample_weight=weights))
    assert is_classifier(model) and repr(clone(model)) == "VotingBayes(select=1)"
    with pytest.raises(InputError, match="no option 'selected'"):
        model.set_params(selected=2)


def test_series_can_be_cross_validated():
    series, y, _ = sample([chain(0.97), chain(0.4)], 6, 80, np.random.default_rng(0))
    train, test = np.flatnonzero(np.arange(12) % 3), np.arange(0, 12, 3)
    model = PatternHmm().fit([series[n] for n in train], y[train])
    expected = accuracy_score(y[test], model.predict([series[n] for n in test]))
    assert cross_val_score(PatternHmm(), series, y, cv=[(train, test)]).tolist() == [expected]


@pytest.mark.slow
def test_the_papers_classifiers_do_not_import_scikit_learn():
    code = "import sys, cuefuse_blob.patterns.classifier, cuefuse_mocap.body.voting; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "sklearn" not in modules
