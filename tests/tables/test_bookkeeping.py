"""Running numbers, ids and clocks are no features, and measurements that happen to rise are."""

import numpy as np
import pandas as pd
import pytest

import cuefuse

PEOPLE, EACH = 30, 4
N = PEOPLE * EACH
ROW = np.arange(N)
STEPS = np.arange(150)


def study(tables, each=EACH, block=1, **lane):
    n = len(tables)
    rows = {
        "id": [f"clip-{chr(97 + i // 26)}{chr(97 + i % 26)}" for i in range(n)],
        "subject": [f"{chr(97 + i // each // 26)}{chr(97 + i // each % 26)}" for i in range(n)],
        "label": [("no", "yes")[i // block % 2] for i in range(n)],
    }
    if isinstance(tables, pd.DataFrame):
        tables = [tables.assign(id=rows["id"])] * n
    config = {"modalities": {"table": {"input": "x", **lane}}}
    return cuefuse.Engine.from_config(config, manifest=rows | {"x": tables}, cache=False, jobs=0)


def used(engine):
    return {name.partition("=")[0].removesuffix("_mean") for name in engine.extract().summary("table")}


def numberings(random):
    return {
        "from one": ROW + 1,
        "down by fives, shuffled": random.permutation(9000 - 5 * ROW),
        "by halves": ROW / 2,
        "with gaps": np.sort(random.choice(3 * N, N, replace=False)),
        "in two blocks": np.where(ROW % 2, 1000, 5000) + ROW // 2,
        "again in each class": np.r_[1:51, 1:71],
        "again in each subject": ROW % EACH + 1,
        "some of each subject's": np.concatenate([random.choice(6, EACH, replace=False) for _ in range(PEOPLE)]),
        "participants": np.repeat(np.r_[101:116, 201:216], EACH),
        **{f"unix {unit:g}": (1.71e9 + random.uniform(0, 4e6, N)).round() * unit for unit in (1, 1e3, 1e6, 1e9)},
        "excel": 45300 + random.choice([0, 1, 7, 8], N),
        "digits": random.choice([20240130, 20240131, 20240201], N),
        "unix, once unset": np.r_[0, (1.71e9 + random.uniform(0, 4e6, N - 1)).round()],
        "unix in two waves": random.choice([1.4e9, 1.71e9], N) + random.integers(0, 4e6, N),
        "excel, a day each": np.repeat(45300 + random.integers(0, 900, PEOPLE), EACH),
        "excel with hours": np.sort(45300 + random.uniform(0, 400, N)),
        "day first": random.choice([5012024, 31012024, 1022024], N),
        "short digits": random.choice([240130, 240131, 240201], N),
        "hhmm": 100 * random.integers(8, 18, N) + random.integers(0, 60, N),
        "hhmmss": 10_000 * random.choice([9, 15], N) + 100 * random.integers(0, 60, N) + random.integers(0, 60, N),
        "Lfd. Nr": random.integers(1, 30, N).cumsum(),
        "score": ROW + 1,
        "total score": ROW[::-1],
        "position": ROW % EACH + 1,
        "ppg_sample": 500 + ROW,
        "every minute": 60 * ROW + random.normal(0, 4, N),
        "elapsed": random.exponential(40, N).cumsum(),
        "session": random.integers(1, 3, N),
        "iso": random.choice(["2024-03-01", "2024-03-02"], N),
        "german": random.choice(["01.03.2024", "02.03.2024"], N),
        "spelt": random.choice(["3 March 2024", "Mar 4, 2024"], N),
        "o'clock": random.choice(["9:30", "2:15 PM"], N),
        "text of people": [f"P{i // EACH}" for i in ROW],
        "text of trials": [f"take {i % EACH}" for i in ROW],
    }


def measurements(random):
    return {
        "sorted": np.sort(random.normal(70, 8, N)),
        "sorted and whole": np.sort(random.normal(70, 8, N)).round(),
        "sorted and flat": np.sort(random.uniform(0, 1, N)),
        "years lived": np.repeat(np.sort(random.integers(18, 65, PEOPLE)), EACH),
        "rating": random.integers(1, 8, N),
        "balanced rating": random.permutation(ROW % 5 + 1),
        "reaction": random.integers(300, 1500, N),
        "yearly pay": random.normal(45_000, 3000, N).round(),
        "bytes": random.uniform(1e9, 3e9, N).round(),
        "infrared": random.normal(45_000, 150, N).round(),
        "red": random.normal(740_000 + 300 * (ROW % 2), 120).round(),
        "two peaks": random.normal(930 + 100 * (ROW % 2), 7).round(),
        "pulse": 60 + ROW,
        "age": 20 + ROW // EACH,
        "test_score": random.permutation(40 + ROW),
        "strong effect": 70 + 20 * (ROW % 2) + random.normal(0, 1, N),
        "warming": 30 + ROW / 50 + random.normal(0, 0.05, N),
        "no": random.poisson(2, N),
        "smiled": random.permutation(ROW % 2),
        "mood": random.choice(["calm", "tense"], N),
        "room": random.choice(["R1", "R2", "R3"], N),
    }


@pytest.mark.slow
@pytest.mark.parametrize("shared", [True, False])
def test_a_row_for_each_recording(shared):
    random = np.random.default_rng(0)
    true = measurements(random)
    table = pd.DataFrame(numberings(random) | true)
    found = used(study(table if shared else [table.iloc[[row]] for row in ROW]))
    assert {name for name in found if not name.endswith("_std")} == set(true)


def clocks(random, number):
    return {
        "count": STEPS,
        "going on": 150 * number + STEPS,
        "down": 900 - 2 * STEPS,
        "wrapping": (STEPS + 7 * number) % 16,
        "lossy": np.cumsum(random.choice([1, 2, 3], len(STEPS), p=[0.9, 0.07, 0.03])),
        "rounded": np.round(STEPS / 30 + 11 * number, 3),
        "jittered": (5000 * number + STEPS * 1000 / 30 + random.normal(0, 3, len(STEPS))).round(),
        "score": 150 * number + STEPS + 1,
        "adc_ticks": 40 + STEPS,
        "ticks": 7 * STEPS + 10**6 * number,
        "unix": 1.71e9 + 600 * number + STEPS // 30,
        "as text": [f"10:{number:02}:{step / 30:06.3f}" for step in STEPS],
    }


def rises(random, number):
    return {
        "warming": 32 + STEPS * random.uniform(0.005, 0.02) + random.normal(0, 0.02, len(STEPS)),
        "skin_temp": np.linspace(32, 33, len(STEPS)),
        "pulse": 60 + number + STEPS,
        "walked": random.uniform(0.5, 1.5, len(STEPS)).cumsum(),
        "run steadily": random.normal(1.4, 0.1, len(STEPS)).cumsum(),
        "paces": random.poisson(2, len(STEPS)).cumsum(),
        "footfalls": (random.random(len(STEPS)) < 0.9).cumsum(),
        "switch": (40 + number < STEPS).astype(int),
    }


@pytest.mark.slow
@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("recordings", [1, 12])
def test_series(recordings, timed):
    random = np.random.default_rng(1)
    tables = [pd.DataFrame(clocks(random, number) | rises(random, number)) for number in range(recordings)]
    found = used(study([table.assign(time=STEPS / 30) if timed else table for table in tables]))
    assert {name for name in found if not name.endswith("_std")} == set(rises(random, 0))


@pytest.mark.parametrize("steps", [10, 200])
def test_a_clock_with_uneven_ticks_that_goes_on_across_recordings(steps):
    random = np.random.default_rng(4)
    ticks = random.integers(28, 39, 12 * steps).cumsum().reshape(12, steps)
    tables = [pd.DataFrame({"a": own, "b": random.uniform(0, 2, steps).cumsum()}) for own in ticks]
    assert list(study(tables).extract().left_out["table"]) == ["a"]


def test_the_columns_of_arrays_leave_the_frames_too(tmp_path):
    random = np.random.default_rng(2)
    for number in range(16):
        columns = [STEPS + 150 * number, random.normal(size=len(STEPS)), np.full(len(STEPS), 500 + number)]
        np.save(tmp_path / f"{number}.npy", np.column_stack(columns).astype(np.float32))
    extraction = study([tmp_path / f"{number}.npy" for number in range(16)]).extract(frames=True)
    extraction.write(tmp_path / "out")
    assert list(extraction.left_out["table"]) == ["0", "2"]
    assert list(pd.read_csv(tmp_path / "out" / "table" / "clip-aa.csv")) == ["time", "1"]


@pytest.mark.slow
@pytest.mark.parametrize("rows", [3, 6, 10, 20])
def test_small_studies_keep_their_measurements(rows):
    random = np.random.default_rng(rows)
    table = {f"rating {i}x": np.sort(random.integers(1, 11, rows)) for i in range(60)}
    table |= {f"level {i}x": np.sort(random.normal(70, 8, rows)).round(i % 3) for i in range(60)}
    assert study(pd.DataFrame(table), each=2).extract().left_out == {}


def test_a_column_that_is_named_exactly_is_kept():
    table = pd.DataFrame({"rank": ROW + 1, "ranks": ROW + 1})
    assert used(study(table, features={"name": "columns", "include": ["Rank", "ranks*"]})) == {"rank"}


@pytest.mark.slow
def test_check_evaluate_and_the_model_agree():
    random = np.random.default_rng(3)
    # The classes take turns, and each has a block of numbers.
    table = pd.DataFrame({"k": ROW // 2 + 1000 * (ROW % 2), "pulse": random.normal(70, 8, N)})
    engine = study(table)
    assert any("k (a running number)" in warning for warning in engine.check().warnings)
    assert engine.evaluate().metrics["fused"]["auc"] < 0.65
    model = engine.fit()
    rows = ({"pulse": 72}, {"pulse": 72, "k": 3}, {"pulse": 72, "k": 1003})
    first, *others = (model.predict({"x": row}).probabilities for row in rows)
    assert others == [first, first]


def test_sorted_scores_that_fill_their_scale_are_kept():
    marks = np.sort(np.random.default_rng(5).choice(101, 76, replace=False))
    assert used(study(pd.DataFrame({"a": marks, "b": marks + 500, "c": np.arange(76) + 20}))) == {"a"}


@pytest.mark.slow
@pytest.mark.parametrize("series", [False, True])
@pytest.mark.parametrize("block", [1, N // 2])
def test_a_column_that_follows_rows_ordered_by_label_is_kept_and_named(block, series):
    random = np.random.default_rng(6)
    table = pd.DataFrame({"up": random.exponential(1, N).cumsum(), "down": -(ROW // 40), "free": random.normal(size=N)})
    table["rare"] = ROW == N - 1
    tables = [table.iloc[[row] * 5] * random.normal(1, 1e-6, (5, 4)) for row in ROW] if series else table
    if series:
        tables = [each.drop(columns="down").astype(float) for each in tables]
    engine = study(tables, block=block)
    assert "up" in used(engine)
    findings = [line for line in engine.check().warnings if "ordered by label" in line]
    assert len(findings) == (block > 1)
    assert all(f"with them: {'up' if series else 'up, down'}." in line for line in findings)
    assert [line for line in engine.evaluate().metrics["summary"] if "ordered by label" in line] == findings


def test_a_series_of_nothing_but_a_counter_gives_chance():
    tables = [pd.DataFrame({"k": np.arange(20 + number) + 1000 * (number % 2)}) for number in range(24)]
    assert study(tables).evaluate().metrics["fused"]["auc"] == pytest.approx(0.5, abs=0.1)
