"""`pattern-hmm` on synthetic series from known three-state processes."""

import json

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import cuefuse
import studies
from blob.pattern_processes import blobs, chain, recovered, sample, table, walk
from cuefuse import Features
from cuefuse_blob.patterns.chains import posterior
from cuefuse_blob.patterns.classifier import PatternHmm

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.slow
@given(st.lists(st.integers(1, 6), min_size=1, max_size=5), st.integers(0, 1000))
def test_joined_sequences_give_what_hmmlearn_gives_for_each(lengths, seed):
    random = np.random.default_rng(seed)
    plain = CategoricalHMM(3, n_features=4, n_iter=1, init_params="", params="t")
    start, transitions = plain.startprob_, plain.transmat_ = random.dirichlet([2] * 3), random.dirichlet([2] * 3, 3)
    plain.emissionprob_ = random.dirichlet([2] * 4, 3)
    symbols = random.integers(4, size=(sum(lengths), 1))
    fresh = np.isin(np.arange(sum(lengths)), np.cumsum([0, *lengths]))
    found = posterior(start, transitions, plain.emissionprob_.T[symbols[:, 0]], fresh)
    score, states = plain.score_samples(symbols, lengths)
    assert found.logs.sum() == pytest.approx(score)
    np.testing.assert_allclose(found.states, states)
    if max(lengths) > 1:
        # One step of Baum-Welch turns the expected steps into the new transitions.
        steps = found.steps(transitions, np.ones(len(fresh)))
        assert steps.sum() == pytest.approx(sum(lengths) - len(lengths))
        np.testing.assert_allclose(steps / steps.sum(axis=1, keepdims=True), plain.fit(symbols, lengths).transmat_)


PROCESSES = {
    "levels": {},
    "overlapping levels": {"means": (0, 2, 4)},
    "spreads": {"means": np.zeros((3, 3)), "deviations": (0.2, 1, 4)},
    "three columns": {"means": [(0, 0, 5), (2, 1, 5), (3, 4, 5)]},
    "one telling column": {"means": np.outer([0, 3, 6], [1, 0, 0, 0, 0])},
    "timed": {"rate": 25},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PROCESSES)
def test_states_of_a_table_are_recovered_under_their_names(name):
    random, options = np.random.default_rng(0), PROCESSES[name]
    model = PatternHmm().fit(*sample([chain(0.95), chain(0.9)], 8, 150, random, **options)[:2])
    X, _, truth = sample([chain(0.95), chain(0.9)], 8, 150, random, **options)
    assert recovered(model, X, truth, 1 / options.get("rate", 1)) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_blob_states_follow_motion_at_any_frame_rate_and_without_hands(seed):
    random = np.random.default_rng(seed)
    model = PatternHmm(random_state=seed).fit(*sample([chain(0.8)] * 2, 8, 40, random, blobs)[:2])
    for options in ({}, {"rate": 30}, {"hands": False}):
        X, _, truth = sample([chain(0.8)], 8, 40, random, blobs, **options)
        assert recovered(model, X, truth) > 0.9


@pytest.mark.parametrize("make", [table, blobs])
def test_classes_that_differ_only_in_transitions_are_told_apart(make):
    random, chains = np.random.default_rng(1), [chain(0.9), chain(0.5, 0.9), chain(0.5, 0.1)]
    model = PatternHmm().fit(*sample(chains, 8, 80, random, make)[:2])
    X, y, _ = sample(chains, 20, 80, random, make)
    assert np.mean(model.predict(X) == y) > 0.9


def test_probabilities_do_not_saturate_with_length():
    random, chains = np.random.default_rng(2), [chain(0.9), chain(0.6)]
    model = PatternHmm().fit(*sample(chains, 10, 100, random)[:2])
    short = table(walk(chains[0], 200, random), random)
    once, often = model.predict_proba([short, Features(frames=np.tile(short.frames, (100, 1)))])[:, 0]
    assert 0.7 < once < 0.999
    assert often == pytest.approx(once, abs=0.03)


def test_a_common_class_is_no_more_likely():
    random = np.random.default_rng(3)
    X, _, _ = sample([chain(0.8)], 160, 60, random)
    model = PatternHmm().fit(X[:60], np.arange(60) % 6 == 0)
    assert model.predict_proba(X[60:])[:, 1].mean() == pytest.approx(0.5, abs=0.08)


@pytest.mark.slow
def test_hands_that_are_only_glimpsed_leave_the_states_and_classes_to_the_head():
    def glimpsed(states, random):
        series = blobs(states, random)
        seen = np.repeat((states == 2) & (random.random(len(states)) < 0.1), 10)
        frames = np.where(seen[:, None] | (np.arange(6) == 0), series.frames, np.nan)
        return Features(frames=frames, columns=series.columns, times=series.times)

    random, chains = np.random.default_rng(0), [chain(0.9), chain(0.6)]
    model = PatternHmm().fit(*sample(chains, 15, 30, random, glimpsed)[:2])
    X, y, truth = sample(chains, 15, 30, random, glimpsed)
    assert recovered(model, X, truth) > 0.9
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) > 0.9


@pytest.mark.slow
def test_whether_hands_are_in_view_does_not_tell_the_class():
    def framed(random):
        y = np.arange(60) % 2
        return [blobs(walk(chain(0.8), 30, random), random, hands=label) for label in y], y

    scores = []
    for random in map(np.random.default_rng, range(4)):
        model, (X, y) = PatternHmm().fit(*framed(random)), framed(random)
        scores.append(roc_auc_score(y, model.predict_proba(X)[:, 1]))
    assert np.mean(scores) == pytest.approx(0.5, abs=0.12)


def test_gaps_and_unseen_stretches_have_no_state():
    random = np.random.default_rng(4)
    model = PatternHmm().fit(*sample([chain(0.8)] * 2, 4, 30, random, blobs)[:2])
    series = blobs(np.full(9, 2), random)
    series.times = series.times + 5 + 1000 * (series.times >= 6)
    series.frames[20:40] = np.nan
    (found,) = json.loads(json.dumps(model.details([series]), allow_nan=False))
    assert [tuple(span.values()) for span in found["timeline"]] == [
        (5, 7, "agitation"),
        (9, 11, "agitation"),
        (1011, 1014, "agitation"),
    ]
    assert found["states"] == {"over-control": 0, "normal": 0, "agitation": 1}


HARD = {
    "one clip each": lambda random: random.normal(size=(1, 2)),
    "a constant column": lambda random: np.column_stack([random.normal(size=30), np.full(30, 0.1)]),
    "all constant": lambda random: np.ones((30, 2)),
    "two values only": lambda random: np.repeat(random.integers(2, size=(30, 1)), 2, axis=1),
    "a column never seen": lambda random: random.normal(size=(30, 2)) * [1, np.nan],
}


@pytest.mark.parametrize("recordings", [2, 12])
@pytest.mark.parametrize("name", HARD)
def test_hard_inputs_give_finite_probabilities_and_no_noise(name, recordings, caplog):
    random = np.random.default_rng(5)
    X = [Features(frames=HARD[name](random)) for _ in range(recordings)]
    model = PatternHmm().fit(X, np.arange(recordings) % 2)
    X += [Features(frames=frames) for frames in (np.full((9, 2), 1e30), np.zeros((0, 2)), np.full((9, 2), np.nan))]
    chances = model.predict_proba(X)
    assert (chances > 0).all()
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    np.testing.assert_allclose(chances[-2:], 0.5)
    assert json.dumps(model.details(X), allow_nan=False) and not caplog.records


def test_mistakes_name_their_remedy():
    with pytest.raises(cuefuse.InputError, match="logistic"):
        PatternHmm().fit([Features({"x": 1}), Features({"x": 2})], [0, 1])
    with pytest.raises(cuefuse.InputError, match="time column"):
        PatternHmm(clip=1).fit([Features(frames=[1, 2]), Features(frames=[2, 3])], [0, 1])


@pytest.mark.slow
def test_a_study_is_evaluated_reported_saved_and_predicted(tmp_path):
    random = np.random.default_rng(6)

    def write(path, label, number):
        values = table(walk(chain((0.9, 0.6)[label]), 120, random), random).frames[:, 0]
        studies.write_csv(path, [{"time": row / 5, "x": x} for row, x in enumerate(values)])

    rows = studies.add_files(tmp_path, studies.people(16), "table", ".csv", write)
    engine = studies.engine(tmp_path, rows, {"moves": studies.lane(classifier="pattern-hmm")})
    evaluation = engine.evaluate()
    assert evaluation.metrics["modalities"]["moves"]["accuracy"] > 0.9
    evaluation.write(tmp_path / "out")
    assert "of all 32 recordings without their labels" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    engine.fit().save(tmp_path / "model")
    inputs = {"table": tmp_path / rows[0]["table"]}
    prediction = cuefuse.Engine.load(tmp_path / "model").predict(inputs)
    assert prediction.to_dict() == engine.predict(inputs).to_dict()
    timeline = prediction.modalities["moves"].details["timeline"]
    assert (timeline[0]["start"], timeline[-1]["stop"]) == (0, 24)
