"""Explanations of synthetic recordings, in which the cue and its time are known."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cuefuse
import studies
from cuefuse import Features, Table, Text, Waveform

pytestmark = pytest.mark.slow

TIMES = np.arange(120) / 10
FILLERS = [
    "we",
    "went",
    "to",
    "the",
    "shop",
    "and",
    "then",
    "came",
    "home",
    "for",
    "some",
    "tea",
    "with",
    "my",
    "friend",
]


def series(label, seed, start=None, shift=4.0, times=TIMES):
    """Noise in five columns. With a label of 1, `x3` is raised for 2 s."""
    random = np.random.default_rng(seed)
    start = random.uniform(0, 10) if start is None else start
    values = random.normal(size=(len(times), 5))
    values[:, 3] += shift * label * ((start <= times) & (times < start + 2))
    return Table(pd.DataFrame(values, columns=[f"x{column}" for column in range(5)]), times)


def sentence(label, seed, timed=False, length=24):
    """Common words, one every half second. With a label of 1, the tenth is "never"."""
    words = np.random.default_rng(seed).choice(FILLERS, length).tolist()
    words[9] = "never" if label else words[9]
    starts = np.arange(length) / 2
    return Text.from_phrases(words, starts, starts + 0.4) if timed else Text(" ".join(words))


def fitted(lanes, inputs, plugins=(), classes=2, count=32, **sections):
    rows = [
        {"id": f"r{n}", "subject": f"s{n // 4}", "label": "abc"[n % classes], **inputs(n % classes, n)}
        for n in range(count)
    ]
    config = {"modalities": lanes, "evaluation": {"folds": 2}, **sections}
    return cuefuse.Engine.from_config(config, plugins, jobs=0, cache=False).fit(rows)


def table_engine(plugins=(), **settings):
    return fitted({"table": studies.lane(**settings)}, lambda label, n: {"table": series(label, n)}, plugins)


def top_moment(explanation):
    return explanation.moments.loc[0, ["start", "stop"]].mean()


def assert_adds_up(explanation):
    lanes = explanation.lanes.set_index("lane")
    for lane, rows in explanation.features.groupby("lane"):
        expected = explanation.prediction.modalities[lane].contribution
        assert rows["contribution"].sum() + lanes.loc[lane, "typical"] == pytest.approx(expected, abs=1e-9)
    for lane, rows in explanation.moments.groupby("lane"):
        assert rows["contribution"].sum() == pytest.approx(explanation.prediction.modalities[lane].contribution)


class Peak:
    """A summary without a series, which hiding half of the cue leaves as it is."""

    reads = Table

    def extract(self, signal):
        return Features({f"{name}_peak": signal.data[name].max() for name in signal.data})


class SlowMeans:
    reads = Table
    cpu_per_second = 1.0
    rows = 0

    def extract(self, signal):
        SlowMeans.rows += len(signal.data)
        return Features({f"{name}_level": signal.data[name].mean() for name in signal.data})


class WholeOnly:
    reads = Table

    def extract(self, signal):
        if np.diff(signal.times).max() > 0.15:
            raise ValueError("a gap")
        return Features({"x3_level": signal.data["x3"].mean()})


class Maximum:
    """A classifier of series that looks only at the highest value of `x3`."""

    takes_features = True

    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        high = np.array([0.9 if each.frames[:, 3].max() > 4 else 0.1 for each in X])
        return np.column_stack([1 - high, high])


TOYS = studies.plugin(
    features={"peak": Peak, "slow-means": SlowMeans, "whole-only": WholeOnly}, classifiers={"maximum": Maximum}
)


@pytest.fixture(scope="module")
def engine():
    return table_engine()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"classifier": {"name": "forest"}},
        {"classifier": "maximum"},
        {"features": "peak"},
        {"features": "slow-means"},
        {"features": "whole-only"},
        {"features": {"name": "columns", "parts": 2}},
        {"window": 4},
    ],
    ids=str,
)
def test_the_top_feature_and_moment_are_the_planted_ones(settings):
    engine = table_engine([TOYS], **settings)
    for start in (0.0, 3.5, 6.3, 10.0):
        inputs = {"table": series(1, 100, start, shift=5)}
        explanation = engine.explain(inputs)
        assert explanation.prediction == engine.predict(inputs)
        assert explanation.features["feature"][0].startswith("x3")
        assert start <= top_moment(explanation) <= start + 2
        assert_adds_up(explanation)


def test_a_contribution_is_what_the_fused_log_odds_lose_without_the_feature():
    def row(label, n):
        values = np.random.default_rng(n).normal(size=4) + label * np.array([1, 0.5, 1, 0])
        return {"one": {"p": values[0], "q": values[1]}, "two": {"r": values[2], "s": values[3]}}

    def log_odds(inputs):
        probabilities = engine.predict(inputs).probabilities
        return np.log(probabilities["b"] / probabilities["a"])

    engine = fitted({name: studies.lane(name) for name in ("one", "two")}, row, count=60)
    inputs = {"one": {"p": 1.5, "q": 0.5}, "two": {"r": 1.0, "s": 0.0}}
    explanation = engine.explain(inputs)
    mean = np.mean([row(n % 2, n)["one"]["p"] for n in range(60)])
    loss = log_odds(inputs) - log_odds(inputs | {"one": {"p": mean, "q": 0.5}})
    assert explanation.features.set_index("feature").loc["p", "contribution"] == pytest.approx(loss, rel=0.05)
    assert explanation.moments.empty and explanation.words.empty


@pytest.mark.parametrize("rule", ["stack", "mean", "vote"])
def test_features_account_for_the_lane_under_any_rule_and_many_classes(rule):
    def inputs(label, n):
        return {"one": series(label - 1, n), "two": series(label - 1, n + 500, shift=2)}

    lanes = {name: studies.lane(name) for name in ("one", "two")}
    engine = fitted(lanes, inputs, classes=3, count=48, fusion={"rule": rule})
    explanation = engine.explain({"one": series(1, 100, 4.4), "two": series(1, 101, 4.4, shift=2)})
    assert explanation.prediction.best == "c"
    assert explanation.features["feature"][0].startswith("x3")
    assert 4.4 <= top_moment(explanation) <= 6.4
    assert_adds_up(explanation)


def test_a_rating_is_explained_by_the_odds_of_its_likeliest_bin():
    def inputs(_, n):
        return {"label": 1 + n % 7, "table": series(n % 7, n, shift=1)}

    engine = fitted({"table": studies.lane()}, inputs, count=56, labels={"bins": 3})
    explanation = engine.explain({"table": series(6, 100, 4.4, shift=1)})
    assert explanation.prediction.rating > 5
    assert explanation.features["feature"][0].startswith("x3")
    assert 4.4 <= top_moment(explanation) <= 6.4
    assert_adds_up(explanation)


def test_moments_are_on_the_recordings_clock_and_within_its_span(engine):
    explanation = engine.explain({"table": series(1, 100, 5.2), "table.offset": 100, "start": 102, "stop": 111})
    assert 105.2 <= top_moment(explanation) <= 107.2
    assert explanation.moments["start"].min() == pytest.approx(102)
    assert explanation.moments["stop"].max() == pytest.approx(111)


def test_other_peoples_turns_are_no_moment(tmp_path):
    def turns(*spans):
        return studies.write_csv(tmp_path / f"{len(spans)}.csv", [{"start": a, "stop": b} for a, b in spans])

    whole = turns((0, 12))
    lanes = {"table": studies.lane(segments="turns")}
    engine = fitted(lanes, lambda label, n: {"table": series(label, n), "turns": whole})
    explanation = engine.explain({"table": series(1, 100, 8.5), "turns": turns((0, 3.3), (6.1, 12))})
    assert 8.5 <= top_moment(explanation) <= 10.5
    assert ((explanation.moments["stop"] < 3.31) | (explanation.moments["start"] > 6.09)).all()


def test_a_lane_with_a_baseline_is_explained_against_it():
    def own(label, n, start=None):
        table = series(label, n, start)
        return Table(table.data + 3 * (n // 4), table.times)

    engine = fitted({"table": studies.lane(baseline="subject")}, lambda label, n: {"table": own(label, n)})
    inputs = {"table": own(1, 8, 2.7), "baseline": [{"table": own(0, n)} for n in (9, 10, 11)]}
    explanation = engine.explain(inputs)
    assert explanation.prediction == engine.predict(inputs)
    assert 2.7 <= top_moment(explanation) <= 4.7
    assert abs(explanation.features.set_index("feature").loc["x0_mean", "value"]) < 1


@pytest.mark.parametrize("settings", [{}, {"window": 4}, {"classifier": "maximum"}], ids=str)
def test_a_long_recording_has_few_moments(settings):
    explanation = table_engine([TOYS], **settings).explain({"table": series(1, 1, 250, 8, np.arange(4000) / 10)})
    assert len(explanation.moments) <= 60
    moments = explanation.moments.sort_values("start")
    assert np.allclose(moments["start"][1:], moments["stop"][:-1])
    # Most of it has no cue, so the answer may be either class.
    start, stop = explanation.moments.iloc[0 if explanation.prediction.best == "b" else -1][["start", "stop"]]
    assert start < 252 and stop > 250


def test_a_slow_extractor_passes_over_the_signal_only_once_more():
    engine = table_engine([TOYS], features="slow-means")
    SlowMeans.rows = 0
    engine.explain({"table": series(1, 100)})
    assert SlowMeans.rows == 2 * len(TIMES)


def test_a_tone_in_sound_is_found_with_one_conversion():
    @dataclass
    class Levels:
        """A signal that can be cut, but not joined."""

        times: np.ndarray
        values: np.ndarray

        def cut(self, start, stop):
            kept = (start <= self.times) & (self.times < stop)
            return Levels(self.times[kept], self.values[kept])

    class Meter:
        reads, gives, calls = Waveform, Levels, 0

        def convert(self, signal):
            Meter.calls += 1
            return Levels(TIMES, signal.samples.reshape(len(TIMES), -1).std(axis=1))

    class Level:
        reads = Levels

        def extract(self, signal):
            return Features({"level": signal.values.mean()})

    def sound(label, seed, start=7.4):
        times = np.arange(12_000) / 1000
        tone = label * np.sin(2 * np.pi * 200 * times) * ((start <= times) & (times < start + 2))
        return {"audio": Waveform(0.1 * (np.random.default_rng(seed).normal(size=len(times)) + tone), 1000)}

    plugin = studies.plugin(readers={"meter": Meter}, features={"level": Level})
    engine = fitted({"sound": {"input": "audio", "features": "level", "classifier": "logistic"}}, sound, [plugin])
    Meter.calls = 0
    assert 1.6 <= top_moment(engine.explain(sound(1, 100, 1.6))) <= 3.6
    assert Meter.calls == 1


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("features", ["words", "style"])
def test_text_is_explained_by_its_words(features, timed):
    lanes = {"text": studies.lane("text", features=features)}
    engine = fitted(lanes, lambda label, n: {"text": sentence(label, n, timed)})
    text = sentence(1, 100, timed)
    explanation = engine.explain({"text": text})
    words = explanation.words
    assert tuple(words["word"]) == text.words
    assert words["contribution"].idxmax() == 9
    if timed:
        assert words["start"][9] == 4.5
        assert explanation.moments["start"][0] <= 4.7 <= explanation.moments["stop"][0]
    else:
        assert words["start"].isna().all() and explanation.moments.empty


def test_a_text_embedding_is_one_feature_and_is_explained_by_words():
    def message(label, n, length=10):
        return {"text": Text(sentence(label, n, length=length).text.replace("never", "murder"))}

    engine = fitted({"text": studies.lane("text", features="text-embedding")}, message)
    for length in (10, 40):
        explanation = engine.explain(message(1, 100, length))
        assert explanation.features[["feature", "kind"]].to_numpy().tolist() == [["text-embedding", "unnamed"]]
        towards_b = explanation.words["contribution"] * (1 if explanation.prediction.best == "b" else -1)
        assert towards_b.idxmax() == 9


def test_lanes_that_are_absent_or_have_no_weight_say_so():
    def inputs(label, n):
        return {"one": series(label, n), "two": series(label, n + 500)}

    class First:
        def predict_proba(self, P):
            return np.nan_to_num(P[:, 0], nan=0.5)

    lanes = {name: studies.lane(name) for name in ("one", "two")}
    engine = fitted(lanes, inputs, [studies.plugin(fusers={"first": First})], fusion={"rule": "first"})
    explanation = engine.explain(inputs(1, 100))
    unheard = explanation.features[explanation.features["lane"] == "two"]
    assert not unheard["contribution"].any()
    assert unheard["feature"].iloc[0].startswith("x3") and unheard["unfused"].iloc[0] > 0
    assert "no weight" in explanation.lanes["note"][1]

    alone = engine.explain({"one": series(1, 100)})
    assert set(alone.features["lane"]) == set(alone.moments["lane"]) == {"one"}
    assert "absent" in alone.lanes["note"][1]
    nothing = engine.explain({})
    assert nothing.prediction.best is None and nothing.features.empty and nothing.moments.empty


def test_a_saved_model_gives_the_same_explanation_in_strict_json(engine, tmp_path):
    engine.save(tmp_path / "model.cuefuse")
    inputs = {"table": series(1, 100)}
    first, second = (
        each.explain(inputs).to_dict() for each in (engine, cuefuse.Engine.load(tmp_path / "model.cuefuse"))
    )
    assert json.dumps(first, allow_nan=False) == json.dumps(second, allow_nan=False)
    assert {"lane", "feature", "value", "contribution"} <= first["features"][0].keys()


def test_a_released_model_is_explained():
    released = Path(__file__).parents[1] / "model/released"
    engine = cuefuse.Engine.load(released / "format1.model", jobs=0)
    row = studies.read_csv(released / "inputs/manifest.csv")[0]
    inputs = {name: released / "inputs" / row[name] for name in engine.describe()["inputs"]} | {"id": row["id"]}
    explanation = engine.explain(inputs)
    assert set(explanation.features["lane"]) == set(engine.lanes)
    assert len(explanation.moments) and explanation.features["median"].isna().all()
    assert_adds_up(explanation)
