"""Calibration, fusion and decisions, on synthetic studies with known truth."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

import cuefuse
from cuefuse._fusion.calibration import Calibrator
from cuefuse._fusion.decision import Accuracy
from cuefuse._fusion.dependence import effective_weights
from cuefuse._fusion.model import only
from cuefuse._fusion.trainer import FusionSettings, FusionTrainer, lane_sets
from cuefuse._registry.registry import Registry
from cuefuse._study.lanes import choose
from cuefuse.evidence import balance, fit_pool, to_probabilities
from simulated import Simulated, write_scores

REGISTRY = Registry()
RULES = [component.name for component in REGISTRY.all("fuser")]


def trainer(chances, y, subjects, rule="stack", priors=None):
    lanes, size = chances.shape[1:]
    priors = np.full(size, 1 / size) if priors is None else np.array(priors)
    spec = choose(REGISTRY, "fuser", {"name": rule}, Path())
    return FusionTrainer(
        FusionSettings(tuple(map(str, range(lanes))), spec, True, priors, 0.75, 0), chances, y, subjects
    )


def fuse(trained, chances):
    return trained.predict(trained.calibrate(chances))


def slope(fused, y):
    """One for calibrated probabilities, less for overconfident ones."""
    return LogisticRegression(C=1e9).fit(np.log(fused[:, 1:] / fused[:, :1]), y).coef_[0, 0]


def test_the_solver_agrees_with_scikit_learn():
    study = Simulated.draw(np.random.default_rng(0), 200, [1.0, -0.5, 0.2])
    weights = np.random.default_rng(1).uniform(0.5, 2, 200)
    terms = np.stack([-study.cues, study.cues], axis=2) / 2
    theirs = LogisticRegression(C=0.25, fit_intercept=False, tol=1e-10).fit(study.cues, study.y, weights).coef_[0]
    assert fit_pool(terms, study.y, weights, 0.0, 0.5).coefficients == pytest.approx(theirs, abs=1e-3)
    without = LogisticRegression(C=0.25, fit_intercept=False, tol=1e-10).fit(study.cues[:, ::2], study.y, weights)
    bounded = fit_pool(terms, study.y, weights, 0.0, 0.5, nonnegative=True).coefficients
    assert bounded == pytest.approx(np.insert(without.coef_[0], 1, 0), abs=1e-3)


def test_the_solvers_biases_are_those_of_a_term_for_each_class():
    random = np.random.default_rng(0)
    y, weights = random.integers(5, size=300), random.uniform(0.5, 2, 300)
    terms = np.eye(5)[y][:, None] + random.normal(size=(300, 2, 5)) + random.normal(size=5)
    indicators = np.broadcast_to(np.eye(5), (300, 5, 5))
    spelt_out = fit_pool(np.hstack([terms, indicators]), y, weights, 0.0, np.array([2, 2, *[0.5] * 5]))
    fit = fit_pool(terms, y, weights, 0.0, 2.0, bias_deviation=0.5)
    assert fit.coefficients == pytest.approx(spelt_out.coefficients)
    assert fit.precision == pytest.approx(spelt_out.precision)
    assert fit.loss == pytest.approx(spelt_out.loss)


@pytest.mark.slow
def test_calibrating_many_classes_takes_memory_in_proportion_to_the_probabilities():
    y = np.arange(600) % 200
    said = to_probabilities(3 * np.eye(200)[y] + np.random.default_rng(0).normal(size=(600, 200)))
    tracemalloc.start()
    Calibrator.fit(said, y, np.ones(600))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * said.nbytes


def test_calibration_undoes_overconfidence_and_a_lean_whatever_the_class_sizes():
    random = np.random.default_rng(0)
    y = (random.random(8000) < 0.2).astype(int)
    true_odds = 1.2 * (1.2 * (y - 0.5) + random.normal(size=len(y)))
    said = expit(np.outer(4 * true_odds + 3, [-1, 1]))
    assert Calibrator.fit(said, y, np.ones(len(y)))(said)[:, 1] == pytest.approx(expit(true_odds), abs=0.03)


def test_calibration_copes_with_flat_zeros():
    study = Simulated.draw(np.random.default_rng(0), 3000, [1.5])
    votes = np.random.default_rng(1).binomial(5, study.chances(0.75)[:, 0, 1]) / 5
    said = np.column_stack([1 - votes, votes])
    honest = np.array([study.y[votes == vote].mean() for vote in np.unique(votes)])[(5 * votes).round().astype(int)]
    assert log_loss(study.y, Calibrator.fit(said, study.y, np.ones(3000))(said)) < log_loss(study.y, honest) + 0.015


@pytest.mark.parametrize("rule", RULES)
def test_a_lane_below_chance_is_never_flipped(rule):
    study = Simulated.draw(np.random.default_rng(0), 200, [-2.0, -1.0])
    fused = fuse(trainer(study.chances(), study.y, study.subjects, rule), study.chances())
    assert roc_auc_score(study.y, fused[:, 1]) <= 0.5
    assert np.abs(fused - 0.5).max() < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("rule", RULES)
def test_fused_probabilities_are_calibrated_whichever_lanes_are_present(rule):
    random = np.random.default_rng(0)
    study, new = (Simulated.draw(random, 4000, [1.4, 1.2, 0.9], correlation=0.6) for _ in range(2))
    sharpness = [3.0, 0.2, 1.0]
    trained = trainer(study.chances(sharpness), study.y, study.subjects, rule)
    for lanes in lane_sets(3):
        assert slope(fuse(trained, only(new.chances(sharpness), lanes)), new.y) == pytest.approx(1, abs=0.15)


def test_many_lanes_serve_a_pattern_that_has_no_fit_of_its_own():
    study = Simulated.draw(np.random.default_rng(0), 2000, [0.8] * 8)
    fused = fuse(trainer(study.chances(), study.y, study.subjects), only(study.chances(), (1, 4, 6)))
    assert slope(fused, study.y) == pytest.approx(1, abs=0.15)


def test_many_classes_gain_from_the_order_among_tiny_probabilities():
    random, y = np.random.default_rng(0), np.arange(600) % 20
    scores = 2.5 * np.eye(20)[y][:, None] + random.normal(size=(600, 2, 20))
    chances = to_probabilities(30 * scores)
    fused = fuse(trainer(chances[:300], y[:300], np.arange(300)), chances[300:])
    assert np.mean(fused.argmax(axis=1) == y[300:]) > np.mean(scores.sum(axis=1).argmax(axis=1)[300:] == y[300:]) - 0.03


@pytest.mark.slow
def test_absence_is_no_evidence_even_from_a_lane_that_leans():
    areas = []
    for seed in range(20):
        random = np.random.default_rng(seed)
        study, new = (Simulated.draw(random, 200, [0.0, 0.0]) for _ in range(2))

        def seen(part, random=random):
            chances = expit(np.stack([-1, 1]) * (part.cues + np.array([0, 2]))[:, :, None])
            chances[(part.y == 0) & (random.random(200) < 0.8), 1] = np.nan
            return chances

        areas.append(roc_auc_score(new.y, fuse(trainer(seen(study), study.y, study.subjects), seen(new))[:, 1]))
    assert np.mean(areas) == pytest.approx(0.5, abs=0.035)


def test_priors_enter_once():
    study = Simulated.draw(np.random.default_rng(0), 200, [1.0, 1.0, 1.0])
    equal, skewed = (
        fuse(trainer(study.chances(), study.y, study.subjects, priors=p), study.chances()) for p in (None, [0.2, 0.8])
    )
    assert skewed[:, 1] / skewed[:, 0] == pytest.approx(4 * equal[:, 1] / equal[:, 0])


def test_copies_of_a_recording_count_little_more_than_one():
    study = Simulated.draw(np.random.default_rng(0), 40, [1.0])
    copies = np.repeat(np.arange(40), 10)
    assert effective_weights(study.chances()[copies], study.y[copies], copies).sum() == pytest.approx(40, rel=0.05)
    apart = Simulated.draw(np.random.default_rng(0), 400, [1.0])
    assert effective_weights(apart.chances(), apart.y, np.arange(400) % 40).sum() > 250
    assert balance(np.array([0, 0, 0, 2])).tolist() == pytest.approx([2 / 3, 2 / 3, 2 / 3, 2])


def test_the_lower_bound_is_wilsons_over_subjects():
    right, y, subjects = np.arange(40) < 34, np.arange(40) % 2, np.arange(40)
    wilson = binomtest(34, 40).proportion_ci(method="wilson").low
    assert Accuracy.of(right, np.ones(40), y, subjects).shown == pytest.approx(wilson, abs=0.005)
    many = np.repeat(subjects, 25)
    assert Accuracy.of(right[many], np.ones(1000), y[many], many).shown == pytest.approx(wilson, abs=0.005)


@pytest.mark.slow
@pytest.mark.parametrize("priors", [None, [0.9, 0.1]])
def test_no_signal_gives_no_threshold(priors):
    studies = (Simulated.draw(np.random.default_rng(seed), 60, [0.0, 0.0], each=2) for seed in range(20))
    found = [trainer(study.chances(3), study.y, study.subjects, priors=priors).threshold() for study in studies]
    assert sum(threshold is not None for threshold in found) <= 1


@pytest.mark.slow
def test_decisions_reach_the_accuracy_asked_for(tmp_path):
    study = Simulated.draw(np.random.default_rng(0), 400, [1.3, 1.0])
    config = write_scores(tmp_path, study.chances(), study.y, study.subjects)
    shares = []
    for level in (0.7, 0.85):
        fused = cuefuse.Engine.from_config(config | {"fusion": {"min_accuracy": level}}).evaluate().metrics["fused"]
        assert fused["accuracy_when_decided"] >= level
        shares.append(fused["decided"])
    assert shares[0] > shares[1] > 0.1


@pytest.mark.slow
def test_contributions_add_up_to_the_log_odds(tmp_path):
    study = Simulated.draw(np.random.default_rng(0), 200, [1.5, 1.0, 0.0])
    engine = cuefuse.Engine.from_config(write_scores(tmp_path, study.chances(), study.y, study.subjects)).fit()

    def lane(lie):
        return cuefuse.Table({"id": ["new"], "p_lie": [lie], "p_truth": [1 - lie]})

    prediction = engine.predict({"lane0": lane(0.995), "lane1": lane(0.3), "lane2": lane(0.9)})
    first, second, useless = (result.contribution for result in prediction.modalities.values())
    assert (prediction.best, prediction.decision) == ("lie", "lie")
    assert first > 1 > 0.2 > abs(useless)
    assert second < 0
    assert expit(first + second + useless) == pytest.approx(prediction.probabilities["lie"])

    weak = engine.predict({"lane2": lane(0.999)})
    assert weak.decision is None
    assert "below the threshold" in weak.reason
    assert weak.modalities["lane0"].contribution is None


def test_one_recording_per_class_is_fused_by_the_mean_and_decides_nothing(tmp_path):
    chances = np.array([[[0.9, 0.1], [0.6, 0.4]], [[0.2, 0.8], [0.3, 0.7]]])
    engine = cuefuse.Engine.from_config(write_scores(tmp_path, chances, [0, 1], [0, 1])).fit()
    prediction = engine.predict({"lane0": tmp_path / "lane0.csv", "lane1": tmp_path / "lane1.csv", "id": "r0"})
    assert prediction.probabilities["lie"] == pytest.approx(0.75)
    assert prediction.decision is None
    assert prediction.reason.startswith("the model is not calibrated. There are too few people")
    assert any("fused by their mean" in warning for warning in engine.figures["warnings"])
