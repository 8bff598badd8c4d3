"""Codes for "missing" and lone slips are unmeasured. True extremes stay."""

import numpy as np
import pandas as pd
import pytest

import cuefuse
from cuefuse_tables.columns import Columns

N = 60


def study(tables):
    ids = [f"r{number}" for number in range(len(tables))]
    if isinstance(tables, pd.DataFrame):
        tables = [tables.assign(id=ids)] * len(ids)
    config = {"modalities": {"table": {"input": "x"}}}
    manifest = {"id": ids, "subject": ids, "label": ["no", "yes"] * (len(ids) // 2), "x": tables}
    return cuefuse.Engine.from_config(config, manifest=manifest, cache=False, jobs=0)


def summary(tables):
    return study(tables).extract().summary("table")


def columns(share):
    """A table with codes, and the same with NaN for them."""
    random = np.random.default_rng(0)
    coded = {code: random.normal(70, 8, N).round(1) for code in (-999, -99, -9, -1, 999, 999.9, 9999, 32767, 65535)}
    coded[255] = random.normal(70, 8, N)
    coded |= {99: random.integers(1, 8, N), -9999: random.normal(0, 1, N), 9.97e36: random.normal(0, 1, N)}
    true = {
        "reaction": np.r_[[999] * 4, random.integers(700, 1200, N - 4)],
        "saturation": np.r_[[99] * 20, random.integers(94, 99, N - 20)],
        "direction": random.integers(-1, 2, N),
        "side": random.choice([-1, 1], N),
        "trigger": random.choice([0, 255], N),
        "correlation": np.r_[-1, random.uniform(-0.9, 0.9, N - 1)],
        **{f"stressed {top}": np.r_[[top] * 20, random.integers(58, 65, N - 20)] for top in (77, 88, 99, 99.9)},
        "nods": np.r_[[9] * 20, random.integers(0, 4, N - 20)],
        "clipped": random.normal(20_000, 9000, N).round().clip(max=32767),
    }
    gaps = {code: np.arange(N) % round(1 / share) == place % 2 for place, code in enumerate(coded)}
    return [
        pd.DataFrame({f"c{code}x": np.where(gaps[code], fill or code, cells) for code, cells in coded.items()} | true)
        for fill in (None, np.nan)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("share", [1 / N, 0.5])
def test_rows_of_a_sheet_and_in_files_of_their_own(share):
    coded, empty = columns(share)
    np.testing.assert_array_equal(summary(coded), empty)
    own = summary([coded.iloc[[row]] for row in range(N)])
    np.testing.assert_array_equal(own.filter(like="_mean"), empty)


@pytest.mark.parametrize("share", [1 / N, 0.5])
@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_series(share, kind):
    coded, empty = (table.astype(kind) for table in columns(share))
    np.testing.assert_array_equal(Columns().extract(cuefuse.Table(coded)).frames, empty)
    former = Columns(**Columns.former_defaults)
    np.testing.assert_array_equal(former.extract(cuefuse.Table(coded.iloc[:, :5])).frames, coded.iloc[:, :5])


def test_a_sensor_that_was_off_for_a_whole_recording():
    random = np.random.default_rng(1)
    tables = [pd.DataFrame(random.normal(70, 5, (30, 2)), columns=["a", "b"]) for _ in range(12)]
    tables[3]["a"] = tables[4]["a"] = tables[4]["b"] = -999.0
    empty = summary(tables).isna()
    assert empty.sum(axis=1).tolist() == [0, 0, 0, 2, 4, *[0] * 7]


def zeros(random):
    """Columns in which zero is a dropout, and columns in which it is a value."""
    now_and_then, first_half = random.random(N) < 0.4, np.arange(N) < N // 2
    dropouts = {
        "a": np.where(now_and_then, 0, random.normal(70, 8, N)),
        "HeartRate": np.where(first_half, 0, random.normal(70, 8, N).round()),
        "pupil_left": np.where(now_and_then, 0, random.normal(3.5, 0.3, N)),
        "skin_temp": np.r_[0, 0, random.normal(33, 0.5, N - 2)],
    }
    values = {
        "b": random.poisson(2, N),
        "c": np.where(now_and_then, 0, random.normal(3, 0.3, N)),
        "d": np.where(now_and_then, 0, 100),
        "e": np.where(now_and_then, 0, random.lognormal(4, 1, N)),
        "f": np.where(now_and_then, 0, random.normal(0, 50, N)),
        "grip_force": np.where(now_and_then, 0, random.normal(200, 10, N)),
        "word_count": np.where(now_and_then, 0, random.poisson(60, N)),
        "pulse_change": np.where(now_and_then, 0, random.normal(20, 2, N)),
    }
    return pd.DataFrame(dropouts), pd.DataFrame(values)


def test_zero_is_a_code_only_where_a_sensor_dropped_out():
    random = np.random.default_rng(3)
    dropouts, values = zeros(random)
    table, expected = dropouts.join(values), dropouts.replace(0, np.nan).join(values)
    np.testing.assert_array_equal(summary(table), expected)
    rest_then_active = {"g": np.r_[np.zeros(20), random.normal(50, 2, N - 20)]}
    series = Columns().extract(cuefuse.Table(table.assign(**rest_then_active)))
    np.testing.assert_array_equal(series.frames, expected.assign(**rest_then_active))


def test_a_steady_series_keeps_its_deviation_of_zero():
    random = np.random.default_rng(4)
    tables = [pd.DataFrame({"pulse": random.normal(70, 5 * (number > 0), 200)}) for number in range(20)]
    assert summary(tables).iloc[0].tolist() == [70, 0]


@pytest.mark.slow
def test_codes_are_named_with_their_counts():
    pulse = np.random.default_rng(5).normal(70, 5, N)
    pulse[:7], pulse[7] = -999, 0
    engine = study(pd.DataFrame({"pulse": pulse, "other": np.sin(np.arange(N))}))
    assert engine.extract().notes.codes == {"table": {"pulse": {"-999": 7, "0": 1}}}
    for lines in (engine.check().warnings, engine.evaluate().metrics["summary"]):
        assert any("-999 in pulse (7 recordings), 0 in pulse (1 recording)" in line for line in lines)


def test_a_model_takes_a_small_number_for_a_code_only_far_above_its_column():
    random = np.random.default_rng(6)
    yes = np.arange(N) % 2
    model = study(pd.DataFrame({"pulse": random.normal(60 + 4 * yes, 0.7), "mood": random.integers(1, 6, N)})).fit()

    def answer(pulse, mood):
        return model.predict({"x": {"pulse": pulse, "mood": mood}}).probabilities["yes"]

    assert answer(88, 3) == pytest.approx(answer(88.1, 3), abs=0.01) and answer(88, 3) > 0.9
    assert answer(62, 99) == answer(62, np.nan)


@pytest.mark.parametrize(
    ("level", "noise", "cells", "kept"),
    [
        (70, 5, [7000], False),
        (70, 5, [712], False),
        (0, 1, [-2e4], False),
        (0, 0, [1e6], False),
        (70, 5, [140], True),
        (0, 0, [1], True),
        (0, 0, [250], True),
        (0.1, 0.01, [4.8], True),
        (0, 5, [300], True),
        (2, 0.01, [150, 400, 200, 60, 10], True),
    ],
)
def test_slips_and_events(level, noise, cells, kept):
    series = np.random.default_rng(2).normal(level, noise, 100)
    series[40 : 40 + len(cells)] = cells
    expected = series if kept else np.delete(series, 40)
    found = Columns().extract(cuefuse.Table({"a": series})).summary
    assert found == pytest.approx({"a_mean": expected.mean(), "a_std": expected.std()})
