"""Each feature's share of a lane's evidence, against sums by hand and Shapley values by brute force."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

import cuefuse
import studies
from cuefuse._extraction.items import Item, Part, Series
from cuefuse._extraction.lane_data import Counts, LaneData
from cuefuse._learning.attribution import Budget, attribute, learn_typical
from cuefuse._learning.lane_model import LaneModel, Targets
from cuefuse._learning.shapley import Coalitions
from cuefuse._study.lanes import choose
from cuefuse.evidence import to_evidence, to_probabilities
from cuefuse.features import pool

EVERYONE, SOME = np.arange(60), np.array([7, 2, 11, 4])


class Squared(LogisticRegression):
    """It has coefficients, and answers by the second column alone."""

    def predict_proba(self, X):
        return to_probabilities(np.outer(X[:, 1] ** 2, [0, 1]))


class Reversed(ExtraTreesClassifier):
    def predict_proba(self, X):
        return super().predict_proba(X)[:, ::-1]


class Peak:
    """It takes series, and knows the second class by a peak in the fourth column."""

    takes_features = True

    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        return to_probabilities(np.array([[0, each.frames[:, 3].max() - 4 + each.frames[0, 0] / 10] for each in X]))


class Fussy(Peak):
    def fit(self, X, y):
        self.known = {each.frames.tobytes() for each in X}

    def predict_proba(self, X):
        if any(each.frames.tobytes() not in self.known for each in X):
            raise ValueError("the checksum is wrong")
        return super().predict_proba(X)


class Watching(Peak):
    def fit(self, X, y):
        self.seen = []

    def predict_proba(self, X):
        self.seen += [each.frames for each in X]
        return super().predict_proba(X)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    own = {"squared": Squared, "reversed": Reversed, "peak": Peak, "fussy": Fussy, "watching": Watching}
    own |= {"theirs": LogisticRegression, "extra": ExtraTreesClassifier}
    folder = tmp_path_factory.mktemp("study")
    rows = studies.people()
    studies.add_table(folder, rows)
    engine = cuefuse.Engine.from_config(studies.config(folder, rows), plugins=[studies.plugin(classifiers=own)])

    def fit(name, data, y, **options):
        spec = choose(engine._study.registry, "classifier", {"name": name, **options}, folder)
        targets = Targets(tuple("abc"[: y.max() + 1]), y, np.arange(len(y)))
        model = LaneModel.fit(spec, data, np.arange(len(y)), targets, seed=0)
        learn_typical(model, data, np.arange(len(y)), targets)
        return model

    return fit


def table(columns=5, classes=2, windows=1, names=None, words=False, effect=2.0):
    """Sixty recordings, of which the first column tells the class."""
    random, y = np.random.default_rng(0), EVERYONE % classes
    owner = np.repeat(EVERYONE, windows)
    matrix = random.normal(size=(len(owner), columns))
    matrix[:, :1] += effect * y[owner, None]
    said = [[f"w{n}" for n in random.choice(80, 8)] + [f"sign{own}"] * 3 if words else [] for own in y[owner]]
    counts = Counts.of([{word: own.count(word) / 4 for word in own} for own in said])
    names = tuple(names or (f"f{number}" for number in range(columns)))
    return LaneData(len(y), {"table": (names, ())}, owner, matrix, counts, None, {}), y


def series(change=None):
    random, y, columns = np.random.default_rng(0), EVERYONE % 2, tuple(f"c{number}" for number in range(12))
    frames = random.normal(size=(len(y), 30, len(columns)))
    frames[y == 1, 10:15, 3] += 5
    frames = change(frames) if change else frames
    summaries = [pool(own, columns) for own in frames]
    names, matrix = tuple(summaries[0]), np.array([list(own.values()) for own in summaries])
    parts = [
        Part(names, *own[:1], {}, columns, Series(own[1], None, slice(None)))
        for own in zip(matrix, frames, strict=True)
    ]
    items = [Item({"table": part}) for part in parts]
    return LaneData(len(y), {"table": (names, columns)}, EVERYONE, matrix, Counts.of([{}] * len(y)), items, {}), y


def brute_force(value, players):
    """Shapley's definition: the mean gain over all orders."""
    shares = np.zeros(players)
    orders = list(itertools.permutations(range(players)))
    for order in orders:
        for place, player in enumerate(order):
            shares[player] += value(order[: place + 1]) - value(order[:place])
    return shares / len(orders)


def log_odds(evidence):
    return evidence[..., 1] - evidence[..., 0]


def top(found):
    return [found.names[number] for number in np.ptp(found.evidence, axis=2).argmax(axis=1)]


def test_a_linear_share_is_the_coefficient_times_the_distance_from_the_mean(fitted):
    data, y = table()
    model = fitted("theirs", data, y)
    found = attribute(model, data, SOME)
    assert found.method == "linear coefficients"
    by_hand = model.estimator.coef_ * (data.matrix[SOME] - data.matrix.mean(axis=0))
    assert log_odds(found.evidence) == pytest.approx(by_hand)
    assert found.values == pytest.approx(data.matrix[SOME])
    assert np.array([found.low, found.median, found.high]) == pytest.approx(np.percentile(data.matrix, [5, 50, 95], 0))


@pytest.mark.parametrize("name", ["logistic", "lda", "svm", "knn", "tree", "extra", "voting-bayes"])
@pytest.mark.parametrize("kind", ["plain", "three classes", "windows", "gaps", "words"])
def test_the_shares_account_for_the_evidence_and_find_the_cue(fitted, name, kind):
    data, y = table(4, 2 + (kind == "three classes"), 1 + 2 * (kind == "windows"), words=kind == "words", effect=4)
    if kind == "gaps":
        data.matrix[::7, 2] = np.nan
    model = fitted(name, data, y, **({"n_estimators": 5} if name == "extra" else {}))
    found = attribute(model, data, SOME, floor=1e-3, budget=Budget(300, 10**6))
    evidence = to_evidence(model.predict(data, SOME), 1e-3)
    assert found.base + found.evidence.sum(axis=1) == pytest.approx(evidence)
    assert np.abs(found.base).mean() < np.abs(evidence).mean()
    largest = found.names[np.abs(found.evidence).sum(axis=(0, 2)).argmax()]
    assert largest in ("f0", "sign0", "sign1")
    if kind == "gaps":
        assert not found.evidence[SOME == 7, 2].any()


def test_a_few_features_get_the_shapley_values_of_the_definition(fitted):
    data, y = table(4)
    model = fitted("svm", data, y)
    found = attribute(model, data, SOME[:1])

    def value(kept):
        rows = np.where(np.isin(range(4), kept), data.matrix[SOME[0]], model.typical.draws)
        return log_odds(np.log(model.estimator.predict_proba(rows))).mean()

    assert found.method == "exact Shapley values"
    assert log_odds(found.evidence[0]) == pytest.approx(brute_force(value, 4))


def test_sampled_orders_are_exact_for_interactions_of_two():
    pairs = np.random.default_rng(0).normal(size=(6, 6))
    coalitions = Coalitions.within(14, np.ones(6), 1, np.random.default_rng(0))
    values = np.array([[kept @ pairs @ kept] for kept in coalitions.kept])
    assert len(values) == 14
    assert coalitions.shares(values)[:, 0] == pytest.approx(
        brute_force(lambda kept: pairs[np.ix_(kept, kept)].sum(), 6)
    )


def test_coefficients_that_do_not_give_the_answers_are_not_used(fitted):
    data, y = table()
    found = attribute(fitted("squared", data, y), data, SOME)
    assert top(found) == ["f1"] * len(SOME)
    assert np.delete(found.evidence, 1, axis=1) == pytest.approx(0)


def test_trees_that_do_not_give_the_answers_are_not_used(fitted):
    data, y = table(effect=5)
    honest, other = (attribute(fitted(name, data, y, n_estimators=5), data, SOME) for name in ("extra", "reversed"))
    assert (honest.method, other.method) == ("decision paths", "exact Shapley values")
    assert ((log_odds(honest.evidence[:, 0]) > 0) == y[SOME]).all()
    assert ((log_odds(other.evidence[:, 0]) > 0) != y[SOME]).all()


@pytest.mark.parametrize("name", ["logistic", "naive-bayes", "knn"])
def test_two_copies_of_an_overwhelming_cue_share_the_credit(fitted, name):
    data, y = table(effect=20)
    data.matrix[:, 1] = data.matrix[:, 0]
    shares = np.abs(log_odds(attribute(fitted(name, data, y), data, SOME).evidence)).mean(axis=0)
    assert shares[:2] / shares.sum() == pytest.approx([0.5, 0.5], abs=0.12)


def test_a_wide_lane_stays_within_its_calls_and_still_shows_the_cue(fitted, monkeypatch):
    data, y = table(300, names=["".join(name) for name in itertools.product("abcdefg", repeat=3)][:300], effect=4)
    model, asked = fitted("lda", data, y), []
    monkeypatch.setattr(model, "ask", lambda rows, ask=model.ask: asked.append(len(rows)) or ask(rows))
    assert top(attribute(model, data, SOME, budget=Budget(64, 10**6))) == ["aaa"] * len(SOME)
    assert sum(asked) <= 64 * len(SOME)


def test_an_embedding_is_one_feature_and_numbered_cues_are_not(fitted):
    data, y = table(40, names=[f"embedding_{n}" for n in range(10)] + [f"cue_{n}" for n in range(30)])
    found = attribute(fitted("logistic", data, y), data, SOME)
    assert found.names == ["table"] + [f"cue_{n}" for n in range(30)]
    assert np.isnan([*found.values[:, 0], found.median[0]]).all()


@pytest.mark.parametrize("name", ["logistic", "lda"])
def test_only_the_words_that_were_said_have_a_share(fitted, name):
    data, y = table(2, words=True, effect=0)
    found = attribute(fitted(name, data, y), data, np.array([7]))
    said = {data.counts.words[column] for column in data.counts.columns[data.counts.samples == 7]}
    assert set(itertools.compress(found.names, found.is_word)) <= said
    assert top(found) == ["sign1"]


def test_a_class_that_is_known_by_the_lack_of_a_peak_owes_that_to_the_peaks_column(fitted):
    data, y = series()
    found = attribute(fitted("peak", data, y), data, SOME)
    assert found.names == [f"c{number}" for number in range(12)]
    assert top(found) == ["c3"] * len(SOME)
    assert ((log_odds(found.evidence[:, 3]) > 0) == y[SOME]).all()


def test_a_hidden_column_is_as_wide_and_as_smooth_as_in_training_and_within_its_limits(fitted):
    def change(frames):
        # The correlation of 30 steps would be too uncertain to test.
        frames = np.concatenate([frames, np.random.default_rng(1).normal(size=(len(frames), 170, 12))], axis=1)
        frames[..., 0] = 100 + 7 * frames[..., 0]
        frames[..., 1] = frames[..., 1].cumsum(axis=1)
        frames[..., 2] = np.exp(frames[..., 2])
        return frames

    data, y = series(change)
    model = fitted("watching", data, y)
    model.estimator.seen.clear()
    attribute(model, data, np.array([7]))
    own = data.items[7].frames
    wide, smooth, positive = (
        np.array([each[:, column] for each in model.estimator.seen if each[0, column] != own[0, column]])
        for column in range(3)
    )
    assert wide.mean(axis=1) == pytest.approx(100, abs=1)
    assert wide.std(axis=1) == pytest.approx(7, abs=0.7)
    neighbours = [np.mean([np.corrcoef(row[1:], row[:-1])[0, 1] for row in rows]) for rows in (wide, smooth)]
    assert neighbours[0] < 0.3 and neighbours[1] > 0.85
    assert positive.min() > 0


def test_a_classifier_that_refuses_changed_input_is_explained_as_a_whole(fitted):
    data, y = series()
    model = fitted("fussy", data, y)
    found = attribute(model, data, SOME)
    assert found.names == ["table"]
    assert found.evidence[:, 0] == pytest.approx(to_evidence(model.predict(data, SOME)))


def test_a_model_without_typical_values_is_explained_without_ranges(fitted):
    data, y = table()
    model = fitted("logistic", data, y)
    old = attribute(replace(model, typical=None), data, SOME)
    assert np.isnan(old.median).all()
    assert old.evidence == pytest.approx(attribute(model, data, SOME).evidence, abs=0.01)


def test_a_word_that_everyone_says_takes_no_credit_from_the_cue(fitted):
    data, y = table(0, words=True)
    said = [{"the": 3 + number % 5 / 100} for number in EVERYONE]
    for sample, column, value in zip(data.counts.samples, data.counts.columns, data.counts.values, strict=True):
        said[sample][data.counts.words[column]] = value
    data = replace(data, counts=Counts.of(said))
    found = attribute(fitted("svm", data, y), data, SOME, budget=Budget(16, 10**6))
    assert top(found) == [f"sign{own}" for own in y[SOME]]
    assert np.abs(found.evidence[:, found.names.index("the")]).max() < np.abs(found.evidence).max() / 10


@pytest.mark.parametrize("name", ["logistic", "svm", "tree"])
def test_a_text_of_unknown_words_and_an_absent_lane_have_no_shares(fitted, name):
    data, y = table(0, words=True)
    model = fitted(name, data, y)
    new = LaneData(2, data.layout, np.array([1]), np.empty((1, 0)), Counts.of([{"unheard": 1.0}]), None, {})
    found = attribute(model, new, np.arange(2))
    assert not found.evidence.any()
    assert found.base == pytest.approx(to_evidence(model.predict(new, np.arange(2))))
