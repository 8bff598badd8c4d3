"""A model knows how long its training recordings were."""

import re

import numpy as np
import pytest

import studies
from cuefuse import Engine, Features, Skeleton, Table, Waveform
from cuefuse._learning.lengths import Length
from studies import lane, people, tone


def saved(folder, **settings):
    rows = studies.add_audio(folder, studies.add_table(folder, people(20), effect=8), seconds=2)
    for row in rows:
        row["turns"] = "all"
    studies.engine(folder, rows, {"voice": lane("audio", **settings), "table": lane()}).fit().save(folder / "model")
    return Engine.load(folder / "model")


def voice(seconds):
    return Waveform(tone(seconds, 220), 8000)


@pytest.mark.slow
def test_a_much_shorter_recording_gets_probabilities_and_no_decision(tmp_path):
    engine = saved(tmp_path, segments="turns")
    assert engine.window == 2
    assert [found["shortest"] for found in engine.describe()["lanes"].values()] == [pytest.approx(1, abs=0.02), None]
    for seconds in (1.1, 2, 9):
        assert engine.predict({"audio": voice(seconds), "turns": "all"}).decision == "lie"
    for inputs in ({"audio": voice(0.5), "turns": "all"}, {"audio": voice(9), "turns": [(1, 1.2), (4, 4.3)]}):
        short = engine.predict(inputs)
        assert (short.best, short.decision) == ("lie", None)
        assert re.match(r"the lane 'voice' measured 0.4\d s, and was trained on whole recordings .* 2 s", short.reason)
    assert engine.predict({"table": Table({"x": 0.0, "noise": 0.0})}).decision == "lie"


@pytest.mark.slow
def test_a_lane_with_windows_was_trained_on_those(tmp_path):
    engine = saved(tmp_path, window=0.5)
    assert engine.window == 0.5
    assert engine.predict({"audio": voice(0.5)}).decision == "lie"
    assert engine.predict({"audio": voice(0.2)}).decision is None


@pytest.mark.parametrize(("short", "shortest"), [(1, 15), (10, 3)])
def test_a_length_is_too_short_only_if_it_was_rare_in_training(short, shortest):
    assert Length.of(None, np.array([[3.0, 3.0]] * short + [[30.0, 30.0]] * 60 + [[np.nan] * 2])) == (30, shortest)


def test_a_window_is_compared_with_what_was_seen_in_a_window_of_training():
    assert Length.of(10, np.array([[60.0, 24.0]] * 20)) == (10, 2)


@pytest.mark.slow
def test_silence_does_not_count(tmp_path):
    muted = saved(tmp_path).predict({"audio": Waveform(np.append(tone(0.5, 220), np.zeros(40_000)), 8000)})
    assert (muted.best, muted.decision) == ("lie", None)


class Height:
    reads = Skeleton

    def extract(self, signal):
        return Features({"height": np.nanmean(signal.positions)})


def person(height, visible):
    """Ten seconds, of which the first are `visible`."""
    times = np.arange(100) / 10
    return Skeleton(np.where(times < visible, height, np.nan)[:, None, None] * np.ones(3), ["head"], times)


@pytest.mark.slow
@pytest.mark.parametrize(("trained", "decided"), [(10, [False, False, True]), (4, [False, True, True])])
def test_frames_without_the_person_count_neither_in_training_nor_in_predicting(trained, decided):
    rows = people(20)
    for number, row in enumerate(rows):
        row["pose"] = person(1 + (row["label"] == "lie") + number / 1000, trained)
    config = {"modalities": {"body": {"input": "pose", "features": ["height"], "classifier": "logistic"}}}
    plugin = studies.plugin(features={"height": Height})
    engine = Engine.from_config(config, [plugin], manifest=rows, jobs=0, cache=False).fit()
    assert engine.window == pytest.approx(10)
    for visible, expected in zip((1, 3, 6), decided, strict=True):
        pose = person(2, visible)
        (live,), (filed,) = engine.stream().run([("pose", pose)]), engine.timeline({"pose": pose})
        assert [p.decision == "lie" for p in (engine.predict({"pose": pose}), live, filed)] == [expected] * 3
