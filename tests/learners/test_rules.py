import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuefuse._registry.spec import accepted
from cuefuse.errors import InputError
from cuefuse_learners.rules import Max, Mean, Median, Product, Vote
from cuefuse_learners.stacking import Best, Stack, Weighted
from simulated import Simulated

RULES = [Best, Max, Mean, Median, Product, Stack, Vote, Weighted]
NONE = [np.nan, np.nan]


def fitted(rule, P, y):
    if hasattr(rule, "fit"):
        names = [f"lane{lane}" for lane in range(P.shape[1])]
        rule.fit(P, y, **accepted(rule.fit, sample_weight=np.ones(len(y)), lane_names=names))
    return rule


@pytest.mark.parametrize(
    ("rule", "first"),
    [
        (Mean, (0.9 + 0.4 + 0.2) / 3),
        (Product, 0.9 * 0.4 * 0.2 / (0.9 * 0.4 * 0.2 + 0.1 * 0.6 * 0.8)),
        (Max, 0.9 / (0.9 + 0.8)),
        (Median, 0.4),
        (Vote, (1 + 1) / (3 + 2)),
    ],
)
def test_fixed_rules_match_their_closed_forms_and_skip_absent_lanes(rule, first):
    P = np.array([[[0.9, 0.1], NONE, [0.4, 0.6], [0.2, 0.8]]])
    assert rule().predict_proba(P)[0] == pytest.approx([first, 1 - first], abs=1e-4)


def test_a_tied_vote_goes_to_the_higher_mean():
    assert Vote().predict_proba(np.array([[[0.6, 0.4], [0.1, 0.9]]]))[0].argmax() == 1


@pytest.mark.slow
@pytest.mark.parametrize("rule", RULES)
@given(seed=st.integers(0, 1000), lanes=st.integers(1, 5), classes=st.integers(2, 6), flat=st.booleans())
def test_every_rule_gives_probabilities_for_any_lanes_and_classes(rule, seed, lanes, classes, flat):
    random = np.random.default_rng(seed)
    P, y = random.dirichlet(np.full(classes, 0.3), (30, lanes)), np.arange(30) % classes
    P = np.eye(classes)[P.argmax(axis=2)] if flat else P
    absent = random.random((30, lanes)) < 0.4
    absent[np.arange(30), random.integers(lanes, size=30)] = False
    P[absent] = np.nan
    fused = fitted(rule(), P, y).predict_proba(P)
    assert fused.shape == (30, classes)
    assert (fused >= 0).all()
    assert fused.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("rule", [Best, Stack, Weighted])
def test_learnt_rules_favour_the_good_lane_and_never_flip_a_bad_one(rule):
    study = Simulated.draw(np.random.default_rng(0), 600, [1.5, -1.5])
    fuser = fitted(rule(), study.chances(1.5), study.y)
    agree, disagree = fuser.predict_proba(np.array([[[0.8, 0.2], [0.9, 0.1]], [[0.8, 0.2], [0.1, 0.9]]]))[:, 0]
    assert agree >= disagree > 0.7


@pytest.mark.parametrize("rule", [Best, Stack, Weighted])
def test_learnt_rules_survive_as_json(rule):
    study = Simulated.draw(np.random.default_rng(0), 100, [1.0, 0.7])
    fuser, copy = fitted(rule(), study.chances(), study.y), rule()
    copy.set_state(json.loads(json.dumps(fuser.get_state())))
    assert np.array_equal(copy.predict_proba(study.chances()), fuser.predict_proba(study.chances()))


def test_stack_finds_the_best_weights_for_redundant_lanes():
    study = Simulated.draw(np.random.default_rng(0), 20_000, [1.2, 1.0], correlation=0.6)
    assert fitted(Stack(), study.chances(), study.y).weights_ == pytest.approx(study.best_weights, abs=0.07)


def test_best_falls_back_to_the_next_lane():
    study = Simulated.draw(np.random.default_rng(0), 400, [0.0, 2.0, 1.0])
    fuser = fitted(Best(), study.chances(0.5), study.y)
    P = np.array([[[0.1, 0.9], [0.2, 0.8], [0.3, 0.7]], [[0.1, 0.9], NONE, [0.3, 0.7]]])
    assert fuser.predict_proba(P)[:, 0].tolist() == [0.2, 0.3]


def test_given_weights_go_by_lane_name():
    P, y = np.array([[[0.9, 0.1], [0.1, 0.9]], [NONE, [0.3, 0.7]]]), np.array([0, 1])
    fuser = fitted(Weighted({"lane1": 1, "lane0": 3}), P, y)
    assert fuser.predict_proba(P)[:, 0] == pytest.approx([0.7, 0.3])
    with pytest.raises(InputError, match="lane0, lane1"):
        fitted(Weighted({"voice": 1}), P, y)
