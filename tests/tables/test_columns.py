import numpy as np
import pandas as pd
import pytest

from cuefuse import InputError, NoSignal, Table
from cuefuse_tables.columns import Columns
from cuefuse_tables.readers import SheetReader

FACES = "frame,face_id,timestamp,success,x\n1,0,0,1,1\n1,1,0,1,10\n2,0,0.1,0,0\n2,1,0.1,1,20\n"


def test_a_row_keeps_its_names_without_the_bookkeeping(table):
    shared = table(",id,Subject,x,smiled,mood\n0,a,7,1.5,yes,Calm\n1,b,8,,no,NA\n")
    first, second = (Columns().extract(shared.select(name)) for name in "ab")
    assert (first.summary, first.counts, first.frames) == ({"x": 1.5, "smiled": 1}, {"mood=calm": 1}, None)
    np.testing.assert_equal((second.summary, second.counts), ({"x": np.nan, "smiled": 0}, {}))


def test_a_table_in_memory():
    features = Columns().extract(Table({"x": 2, "on": True, "mood": "calm"}))
    assert (features.summary, features.counts) == ({"x": 2, "on": 1}, {"mood=calm": 1})


def test_codes_can_be_categories(table):
    assert Columns().extract(table("pose\n1\n1\n1\n2\n", categories=["po*"])).counts == {
        "pose=1": 0.75,
        "pose=2": 0.25,
    }


def test_the_published_label_column_shows_as_such(data):
    shared = SheetReader().read(data / "real-life-trial" / "gestures_as_published.csv")
    features = Columns().extract(shared.select("trial_lie_001"))
    assert (len(features.summary), features.counts) == (39, {"class=deceptive": 1})


@pytest.mark.slow
def test_openface_output_is_pooled_as_pandas_would(data):
    failed = 0
    for path in sorted((data / "real-life-trial" / "face").iterdir())[::4]:
        frame = pd.read_csv(path, skipinitialspace=True)
        good = frame[frame["success"] == 1].filter(regex="^AU")
        failed += len(frame) - len(good)
        expected = {**good.mean().add_suffix("_mean"), **good.std(ddof=0).add_suffix("_std")}
        if len(good):
            features = Columns(include=["AU*"]).extract(SheetReader().read(path))
            assert features.summary == pytest.approx(expected)
            np.testing.assert_allclose(features.times, frame["timestamp"])
    assert failed


@pytest.mark.parametrize("header", ["x,y", "time,x", "id,time"])
@pytest.mark.parametrize("parts", [1, 4])
def test_a_file_of_one_row_gives_the_names_of_its_longer_kin(table, header, parts):
    short, long = (
        Columns(parts=parts).extract(table(f"{header},z\n" + "1,2,3\n" * rows).select(None)) for rows in (1, 9)
    )
    assert list(short.summary) == list(long.summary)


def test_quarters(table):
    summary = Columns(parts=4).extract(table("x\n0\n2\n4\n4\n5\n7\n8\n9\n")).summary
    assert [summary[f"x_mean_{part}"] for part in "1234"] == [1, 4, 6, 8.5]


def test_several_faces_are_never_blended(table):
    with pytest.raises(InputError, match="several faces"):
        Columns().extract(table(FACES))
    assert Columns(face=0).extract(table(FACES)).summary["x_mean"] == 1
    assert Columns(face="longest").extract(table(FACES)).summary["x_mean"] == 15
    with pytest.raises(NoSignal, match="face 2"):
        Columns(face=2).extract(table(FACES))


def test_include_and_exclude(table):
    row = table("id,AU1_r,AU1_c,F0 [Hz],confidence\na,1,2,3,4\n").select("a")
    assert Columns(include=["au*", "F0 [Hz]"], exclude="*_c").extract(row).summary == {
        "AU1_r": 1,
        "F0 [Hz]": 3,
    }
    for options, message in [
        ({"include": ["AU*", "AU2_r"]}, "Did you mean 'AU1_r'"),
        ({"include": "conf*"}, "bookkeeping"),
        ({"exclude": "*"}, "is left as a feature"),
    ]:
        with pytest.raises(InputError, match=message):
            Columns(**options).extract(row)


@pytest.mark.parametrize("text", ["time,success,x\n0,0,0\n1,0,0\n", "id,x\na,NA\nb,1\n", "time,x\n"])
def test_nothing_measured_is_no_signal(table, text):
    with pytest.raises(NoSignal):
        Columns().extract(table(text).select("a"))


def test_a_span_without_rows_is_no_signal(table):
    with pytest.raises(NoSignal):
        Columns().extract(table("time,x\n0,1\n").cut(5, 6))
