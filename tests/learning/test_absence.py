"""A lane that one class mostly lacks does not give that class away. All studies are synthetic."""

import numpy as np
import pytest
from scipy.stats import fisher_exact, mannwhitneyu
from sklearn.dummy import DummyClassifier
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB

import cuefuse
from cuefuse import LateFusionClassifier
from cuefuse._fusion.absence import has_signal, is_uneven
from cuefuse._registry.registry import Registry
from simulated import write_scores

RULES = [component.name for component in Registry().all("fuser")]
WIDTH = 6


def noise(random, rows, classes=2, lanes=2, having=0.15):
    """Only this share of the last class has the first lane."""
    y, X = np.arange(rows) % classes, random.normal(size=(rows, WIDTH * lanes))
    X[(y == classes - 1) & (random.random(rows) >= having), :WIDTH] = np.nan
    return X, y


def fitted(X, y, **options):
    lanes = {f"lane{start}": slice(start, start + WIDTH) for start in range(0, X.shape[1], WIDTH)}
    return LateFusionClassifier(lanes, **options).fit(X, y)


def auc_of_last_class(model, X, y):
    return roc_auc_score(y == y.max(), model.predict_proba(X)[:, -1].round(12))


def typical_leak(shape, studies=5, **options):
    """The median distance from chance on new recordings. One study in some dozens shows a signal by luck."""
    areas = []
    for seed in range(studies):
        random = np.random.default_rng(seed)
        model = fitted(*noise(random, 150, **shape), **options)
        areas.append(auc_of_last_class(model, *noise(random, 3000, **shape)))
    return np.median(np.abs(np.array(areas) - 0.5))


@pytest.mark.slow
@pytest.mark.parametrize("calibrate", [False, True])
@pytest.mark.parametrize("rule", RULES)
def test_no_rule_learns_from_absence(rule, calibrate):
    assert typical_leak({"having": 0.08}, classifier="knn", rule=rule, calibrate=calibrate) < 0.03


@pytest.mark.slow
@pytest.mark.parametrize("shape", [{"lanes": 1}, {"classes": 3}, {"classes": 4, "lanes": 1, "having": 0.3}])
@pytest.mark.parametrize("classifier", ["logistic", "lda", "svm", "naive-bayes", "tree", GaussianNB()], ids=str)
def test_no_classifier_gives_absence_away(classifier, shape):
    assert typical_leak(shape, studies=3, classifier=classifier, rule="product", calibrate=False) < 0.03


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["stack", "mean", "vote"])
def test_a_lane_that_tells_two_classes_apart_does_not_rule_out_a_third_that_lacks_it(rule):
    random = np.random.default_rng(0)
    (X, y), (new, truth) = (noise(random, rows, classes=3, having=0) for rows in (240, 3000))
    X[:, 0] += 3 * y
    new[:, 0] += 3 * truth
    model = fitted(X, y, rule=rule)
    assert auc_of_last_class(model, new, truth) == pytest.approx(0.5, abs=0.04)
    assert np.mean(model.predict_proba(new[truth < 2])[:, :2].argmax(axis=1) == truth[truth < 2]) > 0.85


@pytest.mark.parametrize("calibrate", [False, True])
def test_an_uneven_lane_with_a_signal_is_kept(calibrate):
    random = np.random.default_rng(0)
    (X, y), (new, truth) = (noise(random, rows, having=0.25) for rows in (200, 2000))
    X[:, 0] += 3 * y
    new[:, 0] += 3 * truth
    model, having = fitted(X, y, calibrate=calibrate, min_accuracy=0.6), ~np.isnan(new[:, 0])
    assert auc_of_last_class(model, new[having], truth[having]) > 0.9
    assert (model.threshold_ is not None) == calibrate


def test_even_absence_leaves_uncalibrated_lanes_their_own_probabilities_and_one_fit():
    fits = []

    class Counting(DummyClassifier):
        def fit(self, X, y):
            fits.append(len(y))
            return super().fit(X, y)

    X, y = noise(np.random.default_rng(0), 120, having=1)
    X[:40, :WIDTH] = np.nan
    model = fitted(X, y, classifiers={f"lane{WIDTH}": Counting()}, rule="mean", calibrate=False)
    assert fits == [120]
    assert model.predict_proba(X) == pytest.approx(np.nanmean(model.predict_lanes(X, calibrated=False), axis=1))


def leaning_scores(folder):
    """Two lanes of noise. The second leans to the first class, and the second class mostly lacks it."""
    random, y = np.random.default_rng(0), np.arange(300) % 2
    chances = np.stack([random.dirichlet(lean, 300) for lean in ([4, 4], [8, 1])], axis=1)
    chances[(y == 1) & (random.random(300) < 0.85), 1] = np.nan
    return write_scores(folder, chances, y, np.arange(300)) | {"fusion": {"rule": "mean", "calibrate": False}}


@pytest.mark.slow
def test_an_uncalibrated_evaluation_is_at_chance_and_decides_nothing(tmp_path):
    evaluation = cuefuse.Engine.from_config(leaning_scores(tmp_path), cache=False).evaluate()
    metrics = evaluation.metrics
    assert evaluation.outcome.calibrated
    assert list(evaluation.outcome.silent) == ["lane1"]
    assert all(figures["auc"] < 0.6 for figures in metrics["rules"].values())
    assert metrics["fused"]["decided"] == 0


@pytest.mark.slow
def test_a_saved_uncalibrated_model_takes_nothing_from_having_the_lane(tmp_path):
    cuefuse.Engine.from_config(leaning_scores(tmp_path), cache=False).fit().save(tmp_path / "model.cuefuse")
    engine = cuefuse.Engine.load(tmp_path / "model.cuefuse")
    inputs = {"lane0": tmp_path / "lane0.csv", "id": "r0"}
    without, having = engine.predict(inputs), engine.predict(inputs | {"lane1": tmp_path / "lane1.csv"})
    assert having.probabilities == pytest.approx(without.probabilities)
    assert (having.modalities["lane1"].contribution, having.decision) == (0, None)
    assert any("lane1 counts for nothing" in warning for warning in engine.figures["warnings"])


def test_the_tests_agree_with_scipy():
    random, y, verdicts = np.random.default_rng(0), np.repeat([0, 1], [30, 20]), set()
    for _ in range(60):
        present, score = random.random(50) < np.where(y, 0.5, 0.75), 1 / (1 + np.exp(random.normal(-0.7 * y)))
        table = [np.bincount(present[y == label], minlength=2) for label in (0, 1)]
        uneven = min(fisher_exact(table, side).pvalue for side in ("less", "greater")) < 0.05
        signal = mannwhitneyu(score[y == 1], score[y == 0], alternative="greater", use_continuity=False).pvalue
        assert is_uneven(present, y) == uneven
        if not 0.008 < signal < 0.012:
            assert has_signal(np.column_stack([1 - score, score]), y, np.ones(50)) == (signal < 0.01)
        verdicts.add((uneven, signal < 0.01))
    assert len(verdicts) == 4
