"""Columns of a manifest that look like a span are used or asked about."""

import re

import numpy as np
import pandas as pd
import pytest

import cuefuse

SERIES = pd.DataFrame({"time": np.arange(40) / 2, "pulse": [60] * 20 + [90] * 20})
LANE = {"modalities": {"table": {"input": "x"}}}


def means(given, **columns):
    manifest = {"id": ["a", "b"], "x": [SERIES] * 2, **given}
    engine = cuefuse.Engine.from_config(LANE | {"columns": columns}, manifest=manifest, cache=False, jobs=0)
    return engine.extract().summary("table").pulse_mean.tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "stop", "second"),
    [("start_s", "end_s", 1), ("Start (s)", "Stop (s)", 1), ("onsetMs", "offsetMs", 1000), ("start", "end [sec]", 1)],
)
def test_a_stated_unit_is_used(start, stop, second):
    assert means({start: [0, 10 * second], stop: [10 * second, 20 * second]}) == [60, 90]


@pytest.mark.parametrize(
    "headings",
    [
        "start_time,end_time",
        "StartTime,EndTime",
        "begin,end",
        "onset,offset",
        "t_start,t_end",
        "tmin,tmax",
        "from,to",
        "in,out",
        "TC In,TC Out",
        "in_ms,out_ms",
        "t0,t1",
        "t1,t2",
        "xmin,xmax",
        "first_frame,last_frame",
        "FirstSample,LastSample",
        "start_frame,stop_frame",
        "answer_start,answer_end",
        "start,duration",
        "onset,duration",
        "start,finish",
        "start_s,end_frame",
        "starttime",
        "end",
    ],
)
def test_anything_else_is_asked_about(headings):
    names = headings.split(",")
    with pytest.raises(cuefuse.InputError, match=rf"the column {re.escape(names[-1])} .*\[columns\]"):
        means(dict(zip(names, [[0, 10], ["0:10", "0:20"]], strict=False)))


def test_a_vague_heading_does_not_rival_a_plain_one():
    assert means({"start_s": [0, 10], "end_s": [10, 20], "time in ms": [400, 500]}) == [60, 90]


def test_the_remedies_work():
    given = {"start_time": [0, 10], "end_time": [10, 20]}
    assert means(given, start="start_time", stop="end_time") == [60, 90]
    assert means(given, start_time=False, end_time=False) == means(given, start=False) == [75, 75]


@pytest.mark.slow
@pytest.mark.parametrize(
    "given",
    [
        {"start_date": ["2024-01-05", "2024-01-06"], "end_date": [20240107, 20240108]},
        {"duration": [20, 20], "friend": [1, 0], "trend": [1, 2], "weekend": [0, 1]},
        {"from": ["Leeds", "York"], "to": ["Ann", "Bo"]},
        {"age_of_onset": [12, 30], "pulse_start": [60, 61], "pulse_end": [70, 71]},
        {"start_time": ["", ""]},
        {"t1": [12, 30], "t2": [15, 22]},
        {"first_name": ["Ann", "Bo"], "last_name": ["Li", "Ng"], "time_in_s": [3, 4]},
        {"first_pulse": [60, 61], "last_pulse": [70, 71], "out": [1, 0]},
        {"start": [0, 0], "stop": [20, 20], "duration": [20, 20], "start_frame": [0, 0]},
    ],
)
def test_other_columns_stop_nothing(given):
    assert means(given) == [75, 75]


def test_prediction_asks_too():
    random = np.random.default_rng(0)
    tables = [SERIES.assign(pulse=random.normal(70, 5, 40)) for _ in range(12)]
    manifest = {"id": list("abcdefghijkl"), "subject": list("ppqqrrssttuu"), "label": ["no", "yes"] * 6, "x": tables}
    model = cuefuse.Engine.from_config(LANE, manifest=manifest, cache=False, jobs=0).fit()
    with pytest.raises(cuefuse.InputError, match="begin"):
        model.predict_manifest({"id": ["a"], "x": [SERIES], "begin": [3], "end": [9]})
