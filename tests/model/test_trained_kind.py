"""A model knows what it was trained on. New input is brought to that kind, or its lane is absent with the reason."""

import numpy as np
import pandas as pd
import pytest

import cuefuse
import studies
from cuefuse import Engine, InputError, ModelError, Table
from cuefuse.weights import Weights
from studies import people, plugin

QUICK = {"evaluation": {"folds": 2}}


def study(inputs, plugins=(), subjects=20, **lane):
    """`inputs(lies, random)` gives each recording's input."""
    rows, random = people(subjects, 4), np.random.default_rng(0)
    for row in rows:
        row["x"] = inputs(row["label"] == "lie", random)
    config = {"modalities": {"lane": {"kind": "table", "input": "x", **lane}}, **QUICK}
    return Engine.from_config(config, plugins, manifest=rows, jobs=0, cache=False)


def saved(engine, folder, plugins=()):
    engine.fit().save(folder / "model")
    return Engine.load(folder / "model", plugins, jobs=0, cache=False)


def lane_of(engine, value):
    return engine.predict({"x": value}).modalities["lane"]


def lie(engine, value):
    found = lane_of(engine, value)
    assert not found.absent, found.absent
    return found.probabilities["lie"]


def reading(lies, random):
    return {"pulse": random.normal(70 + 15 * lies, 5), "skin": random.normal(8, 2)}


@pytest.fixture(scope="module")
def pulses(tmp_path_factory):
    return saved(study(reading, subjects=40), tmp_path_factory.mktemp("pulses"))


# Columns


@pytest.fixture(scope="module")
def rooms(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("rooms"), np.random.default_rng(0)

    def cells(row):
        room = random.choice(["02", "yes", "A"] if row["label"] == "lie" else ["A", "B", "C"])
        return {"Room": room, "pulse": random.normal(70, 5)}

    rows = studies.add_table(folder, people(30, 4), "x", features=cells)
    return saved(studies.engine(folder, rows, {"lane": studies.lane("x")}, **QUICK), folder)


@pytest.mark.slow
@pytest.mark.parametrize(("trained", "given"), [("02", "02"), ("02", 2), ("02", 2.0), ("yes", "yes"), ("yes", True)])
def test_a_category_stays_one_however_it_comes(rooms, tmp_path, trained, given):
    beside_words = pd.DataFrame({"id": list("abc"), "Room": [trained, "A", "B"], "pulse": 70})
    expected = rooms.predict({"id": "a", "x": beside_words}).modalities["lane"].probabilities["lie"]
    assert expected > 0.7
    row = {"PULSE": 70, "room": given}
    for value in (row, pd.DataFrame([row]), Table(row), studies.write_csv(tmp_path / "one.csv", [row])):
        assert lie(rooms, value) == pytest.approx(expected)


@pytest.mark.slow
def test_a_category_that_training_never_saw_is_no_evidence(rooms):
    unseen, empty = (lie(rooms, {"Room": room, "pulse": 70}) for room in ("Z", None))
    assert unseen == pytest.approx(empty) and unseen == pytest.approx(0.5, abs=0.15)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("value", "reason"),
    [
        ({"pulse": 70}, "lacks skin"),
        ({"pulse": "high", "skin": 8}, "text in pulse"),
        ({"pulse": "70 bpm", "skin": 8}, "text in pulse"),
        (pd.DataFrame({"time": [0, 1, 2], "pulse": [70, 71, 72], "skin": 8}), "series of 3 rows"),
    ],
)
def test_other_columns_cost_only_their_own_recording(pulses, value, reason):
    odd, usual = pulses.predict_manifest([{"x": value}, {"x": {"pulse": 95, "skin": 8}}])
    assert reason in odd.modalities["lane"].absent and odd.modalities["lane"].failed and odd.best is None
    assert usual.best == "lie"


@pytest.mark.slow
def test_a_word_in_a_shared_table_costs_only_its_row(pulses, tmp_path):
    rows = [{"id": name, "pulse": pulse, "skin": 8} for name, pulse in zip("abcd", (95, "oops", 60.5, 90), strict=True)]
    path = studies.write_csv(tmp_path / "new.csv", rows)
    found = pulses.predict_manifest([{"id": row["id"], "x": path} for row in rows])
    assert [each.best for each in found] == ["lie", None, "truth", "lie"]
    assert "text in pulse" in found[1].modalities["lane"].absent


class Pulse:
    reads = Table

    def extract(self, signal):
        return cuefuse.Features({"beats": signal.data["pulse"].mean()})


def test_a_plugin_gets_the_trained_headings_and_types_or_its_lane_is_absent():
    engine = study(reading, [plugin(features={"pulse": Pulse})], features="pulse").fit()
    assert lie(engine, Table({"Pulse": "95", "skin": 8})) > 0.9
    assert "lacks pulse" in lane_of(engine, {"skin": 8}).absent


def test_a_lane_trained_on_files_of_one_row_takes_a_row_and_no_series():
    engine = study(lambda lies, random: pd.DataFrame([reading(lies, random)])).fit()
    assert lie(engine, {"pulse": 95, "skin": 8}) > 0.9
    assert "series of 2 rows" in lane_of(engine, pd.DataFrame({"pulse": [95, 96], "skin": 8})).absent


# Rate


def nodding(hertz, rate, random, seconds=4):
    time = np.arange(seconds * rate) / rate
    nod = np.sin(2 * np.pi * hertz * time + random.uniform(0, 6)) + random.normal(0, 0.05, len(time))
    return pd.DataFrame({"time": time, "nod": nod})


def roughness(series):
    return np.nanmean(np.abs(np.diff(series, axis=0)))


class ByRoughness:
    """A classifier of series that knows nothing of time. It goes by the change from one step to the next."""

    takes_features = True

    def fit(self, X, y):
        values = np.log([roughness(each.frames) for each in X])
        self.means = [values[y == number].mean() for number in (0, 1)]

    def predict_proba(self, X):
        values = np.log([roughness(each.frames) for each in X])
        nearness = np.exp(-3 * np.square(values[:, None] - self.means)) + 1e-12
        return nearness / nearness.sum(axis=1, keepdims=True)

    def get_state(self):
        return {"means": self.means}

    def set_state(self, state):
        self.means = state["means"]


class Roughness:
    reads = Table

    def extract(self, signal):
        return cuefuse.Features({"roughness": roughness(signal.data["nod"].to_numpy())})


ROUGH = [plugin(classifiers={"rough": ByRoughness}, features={"rough": Roughness})]
BY_STEPS = pytest.mark.parametrize("lane", [{"classifier": "rough"}, {"features": "rough"}], ids=str)


@pytest.mark.slow
@BY_STEPS
def test_a_series_is_brought_to_the_trained_rate(lane, tmp_path):
    engine = saved(study(lambda lies, random: nodding(3 if lies else 1, 30, random), ROUGH, 6, **lane), tmp_path, ROUGH)
    random = np.random.default_rng(1)
    for rate in (15, 25, 50, 90, 1000):
        assert lie(engine, nodding(3, rate, random)) > 0.8 > 0.2 > lie(engine, nodding(1, rate, random)), rate
    for rate in (1, 5):
        assert f"{rate} steps a second is too coarse" in lane_of(engine, nodding(1, rate, random)).absent

    fast = nodding(3, 120, random, seconds=8)
    jittery = fast.iloc[np.sort(random.choice(len(fast), 600, replace=False))]
    assert lie(engine, jittery) > 0.8 and lie(engine, fast[~fast.time.between(3, 5)]) > 0.8
    assert [each.best for each in engine.timeline({"x": fast}, 4)] == ["lie", "lie"]
    chunks = [("x", Table(part[["nod"]], part.time)) for _, part in fast.groupby(fast.time // 0.5)]
    assert [each.best for each in engine.stream(4).run(chunks)] == ["lie", "lie"]

    # Every third step of a vibration at 27 Hz is a nod at 3 Hz.
    shaken = nodding(1, 90, random)
    shaken["nod"] += np.sin(2 * np.pi * 27 * shaken.time)
    assert lie(engine, shaken) < 0.2


@pytest.mark.slow
@BY_STEPS
@pytest.mark.parametrize("rates", [(30, 60), (25, 30)], ids=str)
@pytest.mark.parametrize("noise", [0.0, 10.0])
def test_the_rate_does_not_tell_the_classes_of_a_study(lane, rates, noise):
    def table(lies, random):
        movement = nodding(random.uniform(0.9, 1.1), rates[lies], random, seconds=8)
        return movement.assign(nod=movement.nod + random.normal(0, noise, len(movement)))

    assert study(table, ROUGH, 30, **lane).evaluate().metrics["modalities"]["lane"]["auc"] < 0.68


def test_rows_that_are_events_keep_their_own_times():
    def answers(lies, random):
        times = np.cumsum(2 + random.exponential(40 if lies else 8, 12))
        return pd.DataFrame({"time": times, "nod": random.normal(size=12)})

    class Counting(ByRoughness):
        def predict_proba(self, X):
            assert {len(each.frames) for each in X} == {12}
            return super().predict_proba(X)

    study(answers, [plugin(classifiers={"counting": Counting})], 6, classifier="counting").evaluate()


class Crossings:
    """Counts per sample, so it depends on the sample rate."""

    reads = cuefuse.Waveform

    def __init__(self, rate: int | None = None):
        self.rate = rate

    def extract(self, signal):
        share = np.mean(np.diff(signal.samples > 0))
        return cuefuse.Features({"crossings": share * (signal.rate / self.rate if self.rate else 1)})


def hum(hertz, rate):
    return np.sin(2 * np.pi * hertz * np.arange(rate // 4) / rate + 1), rate


@pytest.mark.slow
@pytest.mark.parametrize("own_rate", [None, 8000])
def test_sound_is_brought_to_the_trained_rate_unless_it_lacks_a_band_that_the_lane_uses(own_rate):
    plugins, features = [plugin(features={"crossings": Crossings})], {"name": "crossings", "rate": own_rate}
    engine = study(lambda lies, random: hum(random.normal(200 + 200 * lies, 20), 22050), plugins, 6, features=features)
    engine.fit()
    for rate in (16000, 48000):
        assert lie(engine, hum(400, rate)) > 0.8 > 0.2 > lie(engine, hum(200, rate))
    assert "6000 Hz" in lane_of(engine, hum(400, 6000)).absent
    assert bool(lane_of(engine, hum(400, 8000)).absent) == (own_rate is None)


# Converters


def meter(name, default=1.0, sha256="a" * 64):
    class Meter:
        reads, gives = cuefuse.Waveform, Table
        weights = (Weights("meter.bin", sha256, "unused"),)

        def __init__(self, scale: float = default):
            self.scale = scale

        def session(self):
            return self

        def push(self, chunk):
            return Table(pd.DataFrame({"level": [self.scale * chunk.samples.std()]}), chunk.times[:1], series=True)

    return plugin(f"{name}-plugin", readers={name: Meter})


def noise(lies, random):
    return cuefuse.Waveform(random.normal(0, random.normal(0.2 if lies else 0.1, 0.01), 800), 8000)


SOFT = noise(False, np.random.default_rng(1))


@pytest.fixture(scope="module")
def metered(tmp_path_factory):
    path = tmp_path_factory.mktemp("metered") / "model"
    engine = study(noise, [meter("volts")], 6).fit()
    engine.save(path)
    return path, lie(engine, SOFT)


@pytest.mark.slow
@pytest.mark.parametrize("others", [[], [meter("half-volts", 2)]], ids=["alone", "with another"])
def test_a_model_names_its_missing_converter_and_still_takes_what_that_would_give(metered, others):
    engine = Engine.load(metered[0], others)
    for use in (lambda: engine.predict({"x": SOFT}), lambda: engine.stream(0.1).push("x", SOFT)):
        with pytest.raises(InputError, match="converter 'volts' of the plugin volts-plugin"):
            use()
    assert lie(engine, Table({"level": [SOFT.samples.std()]}, [0])) == pytest.approx(metered[1])


@pytest.mark.slow
def test_a_model_uses_its_own_converter_with_the_defaults_that_it_had(metered, tmp_path):
    engine = Engine.load(metered[0], [meter("amperes", 3), meter("volts", 2)])
    from_file = studies.write_wav(tmp_path / "soft.wav", SOFT.samples)
    assert metered[1] < 0.2 and [lie(engine, SOFT), lie(engine, from_file)] == pytest.approx([metered[1]] * 2, abs=0.01)


@pytest.mark.slow
def test_a_model_notices_a_converter_with_other_weights(metered):
    with pytest.raises(ModelError, match=r"'volts'.*other weights"):
        Engine.load(metered[0], [meter("volts", sha256="b" * 64)]).predict({"x": SOFT})


@pytest.mark.slow
def test_a_lane_trained_without_a_converter_takes_no_evidence_from_one():
    engine = study(lambda lies, random: Table({"level": [noise(lies, random).samples.std()]}, [0]), [meter("volts")], 6)
    engine.fit()
    (streamed,) = engine.stream(0.1).run([("x", SOFT)])
    for found in (engine.predict({"x": SOFT}), streamed):
        assert "converter 'volts', which the lane was not trained with" in found.modalities["lane"].absent


# Range


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pulse", "skin", "named"),
    [
        (70_000, 8000, "pulse is 70000"),
        (0, 0, "pulse is 0"),
        (1.2, 8, "pulse is 1.2"),
        (70, 8000, "skin is 8000"),
        (70, 0, "skin is 0"),
        (700, 8, "pulse is 700"),
    ],
)
def test_other_units_or_a_dead_sensor_make_the_lane_absent(pulses, pulse, skin, named):
    found = pulses.predict({"x": {"pulse": pulse, "skin": skin}})
    assert found.best is None and named in found.modalities["lane"].absent
    assert " to " in found.modalities["lane"].absent


@pytest.mark.slow
def test_a_stronger_cue_than_any_in_training_is_evidence(pulses):
    assert lie(pulses, {"pulse": 140, "skin": 8}) > 0.9 > 0.1 > lie(pulses, {"pulse": 35, "skin": 20})


def many(lies, random):
    return reading(lies, random) | {f"n{number}": random.normal() for number in range(12)}


@pytest.mark.slow
def test_a_lone_wild_cell_is_unmeasured_and_a_row_of_zeros_is_absent():
    engine, row = study(many).fit(), many(True, np.random.default_rng(1))
    assert lie(engine, row | {"n3": -999}) == pytest.approx(lie(engine, row | {"n3": None}))
    embedded = study(lambda lies, random: random.normal(lies, 1, 8)).fit()
    assert "near zero" in lane_of(embedded, np.zeros(8)).absent


@pytest.mark.slow
def test_a_wild_cell_in_training_does_not_widen_the_range_and_a_rare_class_does():
    rows, random = people(60, 2), np.random.default_rng(0)
    for row in rows[:2] + rows[2:3]:
        row["label"] = "other"
    for row in rows:
        row["x"] = {"pulse": random.normal(70, 5), "skin": random.normal(80 if row["label"] == "other" else 8, 2)}
    rows[9]["x"]["pulse"] = 71_234.5
    engine = Engine.from_config({"modalities": {"lane": studies.lane("x")}, **QUICK}, manifest=rows, jobs=0).fit()
    assert "pulse is 7000" in lane_of(engine, {"pulse": 7000, "skin": 8}).absent
    assert lane_of(engine, {"pulse": 70, "skin": 80}).probabilities["other"] > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("classifier", ["logistic", "rough"])
def test_a_series_in_other_units_or_from_a_stuck_sensor_is_absent(classifier):
    engine = study(lambda lies, random: nodding(3 if lies else 1, 30, random), ROUGH, 10, classifier=classifier).fit()
    usual = nodding(3, 30, np.random.default_rng(1))
    assert not lane_of(engine, usual.assign(nod=1.4 * usual.nod)).absent
    for nod in (1000 * usual.nod, usual.nod / 1000, 0.01):
        assert "nod_" in lane_of(engine, usual.assign(nod=nod)).absent
        assert "nod_" in next(engine.timeline({"x": usual.assign(nod=nod)})).modalities["lane"].absent


@pytest.mark.slow
@pytest.mark.parametrize("subjects", [3, 10])
def test_new_people_keep_their_lane_with_long_tails_and_sparse_features(subjects):
    def row(lies, random):
        sparse = random.exponential() * (random.random() < 0.3)
        return {"a": random.lognormal(lies, 1.5), "b": random.standard_t(2), "c": sparse, "d": random.poisson(3)}

    engine, random = study(row, subjects=subjects).fit(), np.random.default_rng(1)
    found = engine.predict_manifest([{"x": row(number % 2, random)} for number in range(300)])
    assert np.mean([each.best is None for each in found]) <= 0.02


def test_scores_have_no_range():
    engine = study(lambda lies, random: {"p_lie": random.normal(0.5 + 0.01 * lies, 0.01)}, kind="scores").fit()
    assert [lie(engine, {"p_lie": score}) for score in (0.01, 0.99)] == pytest.approx([0.01, 0.99])


def test_an_evaluation_scores_what_the_model_would_do():
    def row(lies, random):
        values = reading(lies, random)
        return {name: 1000 * value for name, value in values.items()} if next(wrong, False) else values

    wrong = iter([True])
    metrics = study(row).evaluate().metrics
    (absent,) = metrics["absent"]["lane"]
    assert metrics["modalities"]["lane"]["n"] == 79 and absent["id"] == "r0_0" and "far outside" in absent["reason"]


def test_a_dead_sensor_is_no_difference_from_a_baseline():
    engine, random = study(reading, baseline="subject").fit(), np.random.default_rng(1)
    baseline = [{"x": reading(False, random)} for _ in range(3)]
    usual, dead = (engine.predict({"x": {"pulse": pulse, "skin": 8}, "baseline": baseline}) for pulse in (90, 0))
    assert usual.best == "lie" and "pulse is 0" in dead.modalities["lane"].absent


@pytest.mark.slow
def test_a_loaded_model_is_trained_again_on_input_of_any_kind(metered):
    rows, random = people(6, 4), np.random.default_rng(0)
    rows = [row | {"x": noise(row["label"] == "lie", random)} for row in rows]
    engine = Engine.load(metered[0], [meter("amperes", 3)], jobs=0).fit(rows)
    assert lie(engine, SOFT) < 0.2
