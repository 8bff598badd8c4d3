"""Writing series a second time removes what is out of date, and only what cuefuse wrote."""

import pandas as pd
import pytest

import cuefuse


def write(folder, lanes, ids, source=None):
    source = source or pd.DataFrame({"time": [0, 1], "pulse": [70, 74]})
    config = {"modalities": {lane: {"kind": "table", "input": "x"} for lane in lanes}}
    engine = cuefuse.Engine.from_config(config, manifest={"id": ids, "x": [source] * len(ids)}, cache=False, jobs=0)
    engine.extract(frames=True).write(folder)
    return {path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*")}


@pytest.mark.slow
def test_recordings_and_lanes_that_are_gone(tmp_path):
    write(tmp_path, ["one", "two"], ["a", "b"])
    assert write(tmp_path, ["one"], ["a"]) == {"one.csv", "one", "one/a.csv"}


def test_the_users_files_stay(tmp_path):
    write(tmp_path, ["one", "two"], ["a", "b", "c"])
    (tmp_path / "one" / "mine.csv").write_text("time,pulse\n0,70\n")
    (tmp_path / "one" / "b.csv").write_text("corrected by hand")
    found = write(tmp_path, ["one"], ["a"], source=tmp_path / "two" / "c.csv")
    assert found == {"one.csv", "one", "one/a.csv", "one/b.csv", "one/mine.csv", "two", "two/c.csv"}
