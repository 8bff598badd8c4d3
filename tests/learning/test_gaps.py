"""What is missing, and a wild cell, teach a classifier nothing; what was measured still does."""

import numpy as np
import pandas as pd
import pytest

import studies
from cuefuse import Engine
from cuefuse._learning.gaps import fill_series, with_lost_rows


class Spy:
    """Keeps what it was given, and says nothing."""

    seen: list

    def fit(self, X, y):
        self.seen.append((X, y))
        return self

    def predict_proba(self, X):
        self.seen.append((X, None))
        return np.full((len(X), 2), 0.5)


def spied(rows, **abilities):
    """The last training set of a plugin's classifier, and all that it was asked to predict."""
    spy = type("Spy", (Spy,), {"seen": [], **abilities})
    config = {"modalities": {"t": studies.lane(classifier="spy")}, "fusion": {"calibrate": False}}
    Engine.from_config(config, [studies.plugin(classifiers={"spy": spy})], jobs=0).fit(rows)
    return [each for each in spy.seen if each[1] is not None][-1], [X for X, y in spy.seen if y is None]


def sheet(table):
    """A manifest with a row for each of the table's, whose classes alternate."""
    rows = studies.people(len(table) // 4, each=4)
    table = table.assign(id=[row["id"] for row in rows])
    return [row | {"table": table} for row in rows]


def gappy(size=400, columns=4, seed=0):
    random = np.random.default_rng(seed)
    values = random.normal(size=(size, columns))
    values[:, 1:][random.random((size, columns - 1)) < np.where(np.arange(size) % 2, 0.1, 0.6)[:, None]] = np.nan
    return pd.DataFrame(values).add_prefix("c")


def lane_auc(rows, classifier):
    config = {"modalities": {"t": studies.lane(classifier=classifier)}, "fusion": {"calibrate": False}}
    return Engine.from_config(config, jobs=0, cache=False).fit(rows).figures["modalities"]["t"]["auc"]


@pytest.mark.slow
def test_a_classifier_sees_no_gap():
    (trained, _), asked = spied(sheet(gappy()))
    assert trained.shape == (400, 4) and not any(np.isnan(X).any() for X in (trained, *asked))


@pytest.mark.slow
def test_one_that_skips_gaps_sees_as_many_in_every_class():
    (trained, y), _ = spied(sheet(gappy()), skips_gaps=True)
    for number in (0, 1):
        assert np.isnan(trained[y == number]).mean(axis=0) == pytest.approx([0, 0.6, 0.6, 0.6], abs=0.12)


@pytest.mark.slow
def test_a_column_that_one_class_never_has_is_left_out():
    table = gappy().fillna(0.5)
    table.loc[::2, "c3"] = np.nan
    assert spied(sheet(table))[0][0].shape == (400, 3)


@pytest.mark.slow
@pytest.mark.parametrize("skips_gaps", [False, True])
def test_series_have_the_same_gaps_in_every_class_and_are_bridged(skips_gaps):
    rows, random = studies.people(20, each=4), np.random.default_rng(0)
    for row in rows:
        frames = random.normal(size=(200, 2))
        frames[np.repeat(random.random(20) < (0.5 if row["label"] == "lie" else 0.1), 10)] = np.nan
        row["table"] = frames, 25
    (items, y), _ = spied(rows, takes_features=True, skips_gaps=skips_gaps)
    shares = np.array([np.isnan(item.frames).mean() for item in items])
    assert [shares[y == 0].mean(), shares[y == 1].mean()] == pytest.approx([0.5 * skips_gaps] * 2, abs=0.07)


@pytest.mark.slow
@pytest.mark.parametrize("classifier", ["logistic", "svm"])
def test_what_was_measured_between_the_gaps_still_counts(classifier):
    table = gappy()
    table.loc[::2, "c1"] += 3
    table["mood"] = np.where(np.arange(400) % 8 < 2, "", np.resize(["tense", "calm"], 400))
    assert lane_auc(sheet(table.drop(columns="mood")), classifier) > 0.75
    table.loc[::5, "mood"] = "tense"
    assert lane_auc(sheet(table.drop(columns="c1")), classifier) > 0.75


@pytest.mark.slow
@pytest.mark.parametrize("classifier", ["logistic", "lda", "svm", "knn", "naive-bayes", "voting-bayes"])
@pytest.mark.parametrize("wild", [7123.4, -1e7])
def test_one_wild_cell_does_not_flatten_its_column(classifier, wild):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(70, 5, (160, 6))).add_prefix("c")
    table.loc[::2, "c0"] += 12
    clean = lane_auc(sheet(table), classifier)
    table.loc[7, "c0"] = wild
    assert lane_auc(sheet(table), classifier) > clean - 0.04 > 0.8


@pytest.mark.slow
def test_a_rare_event_in_a_constant_column_is_not_clipped():
    table = gappy().assign(c1=0.0)
    table.loc[[3, 5], "c1"] = 40.0
    assert spied(sheet(table))[0][0][:, 1].max() == 40


@pytest.mark.parametrize("correlation", [0, 0.6, 0.98])
def test_a_bridged_series_is_as_smooth_and_as_varied_as_the_whole(correlation):
    random = np.random.default_rng(0)
    whole = random.normal(size=20_000)
    for step in range(1, len(whole)):
        whole[step] += correlation * whole[step - 1]
    lost = random.random(len(whole)) < 0.6
    filled = fill_series(np.where(lost, np.nan, whole)[:, None])[:, 0]
    assert (filled[~lost] == whole[~lost]).all()
    assert [filled.std(), np.diff(filled).std()] == pytest.approx([whole.std(), np.diff(whole).std()], rel=0.05)


def test_rows_that_a_tracker_left_out_are_gaps_and_a_pause_is_none():
    times = np.array([0, 1, 2, 5, 6, 100, 101]) / 10
    frames, clock = with_lost_rows(np.arange(7.0)[:, None], times)
    np.testing.assert_array_equal(frames[:, 0], [0, 1, 2, np.nan, np.nan, 3, 4, 5, 6])
    assert clock == pytest.approx(np.array([0, 1, 2, 3, 4, 5, 6, 100, 101]) / 10)
    uneven = np.array([0, 0.1, 0.35, 0.5, 0.93])
    assert with_lost_rows(np.ones((5, 1)), uneven)[1] is uneven
