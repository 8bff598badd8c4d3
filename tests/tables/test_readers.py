import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from cuefuse import InputError, NoSignal, Table, UnreadableFile
from cuefuse_tables.readers import ArrayReader, SheetReader
from cuefuse_text.readers import TextReader


@pytest.mark.slow
def test_choosing_a_reader_imports_nothing_heavy():
    code = "import sys, cuefuse_tables.readers; print({'pandas', 'sklearn', 'openpyxl'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_ids_are_text_and_may_name_files(table):
    shared = table("ID,x\n007,1\n7,2\nclip.mp4,3\nJose\u0301,4\nNA,5\n")
    assert shared.select("NA").data["x"].item() == 5
    assert not shared.series
    assert [shared.select(name).data["x"].item() for name in ("007", "7", "clip", "José")] == [1, 2, 3, 4]
    with pytest.raises(NoSignal):
        shared.select("07")


def test_a_workbook_reads_as_its_csv(data, tmp_path):
    source = data / "real-life-trial" / "gestures_as_published.csv"
    pd.read_csv(source).to_excel(tmp_path / "a.xlsx", index=False)
    pd.testing.assert_frame_equal(SheetReader().read(tmp_path / "a.xlsx").data, SheetReader().read(source).data)


def test_a_stray_repeat_is_refused_but_long_form_is_a_series(table):
    stray = "id,x\na,1\nb,2\nc,3\na,4\n"
    with pytest.raises(InputError, match=r"repeats an id in row 2 \('a'\), row 5"):
        table(stray)
    assert table(stray, series=True).select("b").series
    assert table("id,x\na,1\na,2\nb,3\nb,4\nc,5\n").select("c").series


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Time (s),x\n0,1\n0.5,2\n", {}),
        ("time_ms,x\n0,1\n500,2\n", {}),
        ("time;x\n0:00,0;1\n0:00,5;2\n", {}),
        ("timestamp,x\n2024-05-01 10:00:00,1\n2024-05-01 10:00:00.5,2\n", {}),
        ("time,x\n0.5,2\n0,1\n", {}),
        ("t,x\n0,1\n0.5,2\n", {"time": "t"}),
        ("x\n1\n2\n", {"rate": 2}),
        ("frame,x\n1,1\n6,2\n", {"rate": 10}),
        ("id,time,x\nb,0,9\na,0,1\nb,1,9\na,0.5,2\n", {}),
        ("id,x\nb,9\na,1\na,2\n", {"rate": 2}),
    ],
)
def test_times(table, text, options):
    series = table(text, **options).select("a")
    assert series.times.tolist() == [0, 0.5]
    assert series.cut(0.25, 1).data["x"].tolist() == [2]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("time,x\n0,1\n1,2\n0,3\n1,4\n", {}, "time starts again in row 4"),
        ("time,x\n0,1\n,2\n", {}, "no time in row 3"),
        ("id,time,x\na,morning,1\n", {}, "series = false"),
        ("t,x\n0,1\n", {"time": "tt"}, "no column 'tt'"),
        ("id,x\na,1\n,2\n", {}, "no id in row 3"),
        ("id,ID\na,1\n", {}, "Rename"),
        ("x\n1\n2\n", {"series": False}, "no id column"),
        ("5,6\n7,8\n", {}, "header = true"),
        ("id,code\na,1\nb,2\nc,x\n", {}, "categories"),
    ],
)
def test_what_is_ambiguous_gets_a_message(table, text, options, message):
    with pytest.raises(InputError, match=message):
        table(text, **options)


@pytest.mark.parametrize("text", ["0.5,1.5,2\n", "0.5\n1.5\n2\n", "5.0e-01 1.5e+00 2.0e+00\n"])
def test_a_headerless_vector_is_an_embedding(table, text):
    embedding = table(text)
    assert not embedding.series
    assert embedding.data.to_numpy().tolist() == [[0.5, 1.5, 2]]


def test_headerless_rows_may_begin_with_ids(table):
    assert table("a,0.5,1\nb,1.5,2\n").select("a").data.to_dict("list") == {"0": [0.5], "1": [1]}
    assert table("5,6\n7,8\n", header=False).data.shape == (2, 2)
    assert table(",0,1\n0,0.5,1.5\n").data["1"].tolist() == [1.5]


def test_a_vector_is_one_row_and_a_matrix_a_series(tmp_path):
    path = tmp_path / "a.npy"
    for shape, rows, series in [((6,), 1, False), ((1, 6), 1, True), ((3, 2), 3, True), ((1, 3, 2), 3, True)]:
        np.save(path, np.arange(6).reshape(shape))
        read = ArrayReader().read(path)
        assert (len(read.data), read.series) == (rows, series)
        assert read.data.to_numpy().ravel().tolist() == list(range(6))
    assert ArrayReader(rate=2).read(path).times.tolist() == [0, 0.5, 1]


def test_pickled_and_truncated_arrays_are_unreadable(tmp_path):
    np.save(tmp_path / "pickled.npy", np.array([{}], dtype=object))
    np.save(tmp_path / "cut.npy", np.zeros(100))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:200])
    (tmp_path / "empty.npy").touch()
    for name in ("pickled.npy", "cut.npy", "empty.npy"):
        with pytest.raises(UnreadableFile, match=name):
            ArrayReader().read(tmp_path / name)


def test_a_transcript_from_windows(tmp_path):
    (tmp_path / "a.txt").write_bytes("I didn’t".encode("cp1252"))
    assert TextReader().read(tmp_path / "a.txt").text == "I didn’t"


def test_only_content_unlikely_to_recur_is_distinctive():
    assert Table({"x": [1, 2]}).distinctive
    assert Table(np.linspace(0, 1, 64)[None]).distinctive
    assert not Table({"x": [1, 1], "y": [np.nan, np.nan]}).distinctive
    assert not Table({"smile": 1, "frown": 0}).distinctive


def test_ids_match_with_or_without_the_ending_of_a_clip(table):
    shared = table("id,x\na,1\nb.wav,2\nc.mp4,3\ns1,4\n")
    assert [shared.select(name).data["x"].item() for name in ("a.MP4", "b.mp4", "c", "c.mp4")] == [1, 2, 3, 3]
    with pytest.raises(NoSignal):
        shared.select("s1.lie")


def test_the_column_of_ids_can_be_named(table):
    numbered, worded = table("007,0.5,1\n7,1.5,2\n", id=True), table("a,0.5,1\nb,1.5,2\n", id=True)
    assert (
        numbered.select("007").data.to_dict("list") == worded.select("a").data.to_dict("list") == {"0": [0.5], "1": [1]}
    )
    assert table("ID,Clip,x\n1,007,3\n2,7,4\n", id="clip").select("007").data.to_dict("list") == {"x": [3]}
    held = SheetReader(id="clip").take({"Clip": ["007", "7"], "x": [3, 4]})
    assert held.select("007").data.to_dict("list") == {"x": [3]}
    with pytest.raises(InputError, match="Did you mean 'Clip'"):
        table("Clip,x\na,1\n", id="Clips")


def test_an_array_of_any_shape_can_be_one_embedding():
    for shape in ((6, 1), (1, 6), (1, 1, 6)):
        held = ArrayReader(series=False).take(np.arange(6).reshape(shape))
        assert (held.series, held.data.to_numpy().tolist()) == (False, [list(range(6))])
