"""The share of each recording that a lane measured, on synthetic studies in which it is known."""

import json
import re

import numpy as np
import pytest

import cuefuse
from cuefuse import Features, NoSignal, Table, Waveform
from studies import add_table, engine, lane, people, plugin, read_csv, tone, write_study

RATE = 30


def series(seen, seed=0, drop=False):
    """A table with a row for each of `seen`, in which the others are empty or left out."""
    import pandas as pd

    values = np.where(seen, np.random.default_rng(seed).normal(size=len(seen)), np.nan)
    kept = seen if drop else slice(None)
    return Table(pd.DataFrame({"x": values[kept]}), (np.arange(len(seen)) / RATE)[kept], series=True)


class Dropping:
    """Gives only the steps that it saw."""

    reads = Table

    def extract(self, signal):
        values = signal.data["x"].to_numpy()
        seen = np.isfinite(values)
        if not seen.any():
            raise NoSignal("nobody is there")
        return Features(frames={"y": values[seen]}, times=signal.times[seen])


class Loud:
    """Gives a step for each loud hundredth of a second, up to `until` seconds."""

    reads = Waveform

    def __init__(self, until: float = 99.0):
        self.until = until

    def extract(self, signal):
        levels = np.abs(signal.samples).reshape(-1, 80).max(axis=1)
        times = signal.clock(np.arange(len(levels)) / 100)
        kept = (levels > 0.01) & (times < self.until)
        return Features(frames={"level": levels[kept]}, times=times[kept])


TOYS = plugin(features={"dropping": Dropping, "loud": Loud})


def extracted(signal, row=None, **settings):
    config = {"modalities": {"own": {"kind": "table", "input": "x", **settings}}}
    study = cuefuse.Engine.from_config(config, [TOYS], jobs=0)
    return study.extract([{"id": "a", "x": signal, **(row or {})}]).measured.iloc[0]


def stretch(first, last, count=600):
    return (np.arange(count) >= first) & (np.arange(count) < last)


@pytest.mark.parametrize("features", ["columns", "dropping"])
@pytest.mark.parametrize(
    "seen",
    [stretch(0, 600), stretch(200, 260), np.arange(600) % 10 == 0, np.random.default_rng(0).random(600) < 0.1],
    ids=["whole", "one stretch", "every tenth", "scattered"],
)
def test_a_full_summary_of_a_few_frames_is_poorly_measured(seen, features):
    found = extracted(series(seen), features=features)
    assert found["values"] == 1
    assert found["time"] == found["share"] == pytest.approx(seen.mean(), abs=0.015)


def test_rows_that_a_tracker_left_out_are_unmeasured():
    seen = stretch(0, 60) | stretch(540, 600)
    assert extracted(series(seen, drop=True))["time"] == pytest.approx(0.2, abs=0.01)
    assert extracted(series(seen, drop=True), window=1)["time"] == pytest.approx(0.2, abs=0.01)
    assert extracted(series(stretch(0, 60), drop=True), {"stop": 2.4})["time"] == 1


def test_a_window_in_which_nothing_was_found_is_unmeasured_and_a_stub_is_not():
    assert extracted(series(stretch(0, 150)), features="dropping", window=5)["time"] == pytest.approx(0.25, abs=0.01)
    assert extracted(series(stretch(0, 600)), window=9)["time"] == 1


def test_irregular_events_have_no_gaps():
    import pandas as pd

    random = np.random.default_rng(0)
    events = Table(pd.DataFrame({"x": random.normal(size=40)}), random.exponential(3, 40).cumsum(), series=True)
    assert extracted(events)["time"] == 1


def test_only_the_subjects_turns_count(tmp_path):
    (tmp_path / "turns.csv").write_text("start,stop,speaker\n0,2,subject\n2,18,other\n18,20,subject\n")
    row = {"turns": str(tmp_path / "turns.csv")}
    assert extracted(series(stretch(0, 60) | stretch(540, 600)), row, segments="turns")["time"] == 1
    assert extracted(series(stretch(0, 300)), row, segments="turns")["time"] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("noise", [0, 0.001])
def test_silence_is_no_fault_and_unmeasured_speech_is(noise):
    quiet = np.random.default_rng(0).normal(0, noise, 8 * 8000)
    sound = Waveform(np.concatenate([tone(1), quiet, tone(1)]), 8000)
    assert extracted(sound, kind="speech", features="loud")["time"] == 1
    half = extracted(sound, kind="speech", features={"name": "loud", "until": 5})
    assert half["time"] == pytest.approx(0.5, abs=0.05)


def test_the_cache_gives_the_same_share(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("time,x\n" + "".join(f"{n / 10},{n % 7 if n < 30 else ''}\n" for n in range(100)))
    assert extracted(path)["time"] == extracted(path)["time"] == pytest.approx(0.3, abs=0.01)


def gappy(empty):
    """Features for `add_table`: of eleven columns, a row lacks the last `empty(row)`."""
    random = np.random.default_rng(0)
    return lambda row: {
        f"cue_{name}": random.normal() if n < 11 - empty(row) else "" for n, name in enumerate("abcdefghijk")
    }


def about_measuring(metrics):
    return [text for text in metrics["summary"] if re.search("mostly empty|was measured differs", text)]


@pytest.mark.slow
def test_a_mostly_empty_lane_is_named_with_its_figure_everywhere(tmp_path, cli):
    rows = add_table(tmp_path, people(12), "legs", features=gappy(lambda row: 0 if row["id"] == "r0_0" else 8))
    add_table(tmp_path, rows)
    rows[3]["legs"] = ""
    study = write_study(tmp_path, rows, {"legs": lane("legs"), "table": lane()})
    assert cli("evaluate", study, "--out", tmp_path / "out", "--jobs", 0).status == 0
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    legs = metrics["measured"]["legs"]
    assert legs["share"] == pytest.approx((1 + 22 * 3 / 11) / 24, abs=1e-4)
    assert legs["classes"]["truth"]["share"] == pytest.approx(11 * 3 / 11 / 12, abs=1e-4)
    assert list(legs["seldom"]) == [f"cue_{name}" for name in "defghijk"]
    assert legs["worst"][0]["id"] == "r1_1" and metrics["measured"]["table"]["worst"] == []
    (finding,) = about_measuring(metrics)
    assert "legs is mostly empty: 71%" in finding and "cue_d" in finding

    table = {(row["id"], row["lane"]): row for row in read_csv(tmp_path / "out/measured.csv")}
    assert len(table) == 48 and table["r0_0", "legs"]["share"] == table["r1_1", "table"]["share"] == "1.0"
    assert table["r1_1", "legs"]["share"] == "0.0" and "given" in table["r1_1", "legs"]["reason"]
    assert "mostly empty</span>" in (tmp_path / "out/report.html").read_text("utf-8")

    assert finding in cli("extract", study, "--out", tmp_path / "features", "--jobs", 0).out
    figures = cuefuse.Engine.from_config(study, jobs=0).fit().figures
    assert about_measuring(figures) == [finding] and "r1_1" not in json.dumps(figures)


@pytest.mark.slow
def test_a_difference_between_classes_is_said_once(tmp_path):
    rows = add_table(tmp_path, people(12), features=gappy(lambda row: 3 * (row["label"] == "lie")))
    metrics = engine(tmp_path, rows).evaluate().metrics
    assert metrics["measured"]["table"]["differs"]
    said = about_measuring(metrics) + [text for text in metrics["summary"] if "share of filled" in text]
    assert len(said) == 1 and "100%" in said[0] and re.search("73%|72.7%", said[0])


@pytest.mark.slow
def test_gaps_by_chance_get_no_finding(tmp_path):
    random = np.random.default_rng(1)
    lacking = {row["id"]: random.integers(4) for row in people(12)}
    metrics = (
        engine(tmp_path, add_table(tmp_path, people(12), features=gappy(lambda row: lacking[row["id"]])))
        .evaluate()
        .metrics
    )
    assert 0.7 < metrics["measured"]["table"]["share"] < 0.95 and about_measuring(metrics) == []


@pytest.mark.parametrize("empty_columns", [0, 4])
def test_empty_cells_all_over_a_series_count(empty_columns):
    import pandas as pd

    random = np.random.default_rng(0)
    cells = np.where(random.random((600, 8)) < 0.73, np.nan, random.normal(size=(600, 8)))
    cells[:, :empty_columns] = np.nan
    table = Table(pd.DataFrame(cells, columns=list("abcdefgh")), np.arange(600) / RATE, series=True)
    assert extracted(table)["share"] == pytest.approx(np.isfinite(cells).mean(), abs=0.015)
