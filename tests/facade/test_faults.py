"""Runs that are killed or interrupted, meet a full disk, share a cache, or read files that crash or hang."""

import errno
import os
import signal
import sys
import tempfile
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import cuefuse
import faults
import studies
from cuefuse._execution import process
from cuefuse._extraction import batches
from cuefuse._files.atomic import together
from faults import ended, eventually, extracted, extracting, marks

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_a_killed_run_leaves_no_worker_and_the_next_resumes_from_features_and_converted_signals(tmp_path):
    config = faults.study(tmp_path, ["", "", "extract:spin" if sys.platform == "linux" else "extract:wait", ""])
    with extracting(config, "--jobs", 1) as run:
        *_, (_, worker) = eventually(lambda: marks(tmp_path, "extract")[2:])
        run.kill()
        eventually(lambda: ended(worker), 10)
    assert worker != run.pid and not (tmp_path / "out").exists()
    (tmp_path / "faults").unlink()
    found = cuefuse.Engine.from_config(config, [faults.PLUGIN], jobs=0).extract()
    assert found.summary("cue").x.tolist() == [0, 1, 2, 3]
    assert [number for number, _ in marks(tmp_path, "convert")] == [0, 1, 2, 3]
    assert [number for number, _ in marks(tmp_path, "extract")] == [0, 1, 2, 2, 3]


@pytest.mark.slow
def test_a_kill_at_any_step_of_replacing_results_neither_mixes_nor_loses_them(tmp_path):
    code = """if True:
        import os, pathlib, sys
        from cuefuse._files.atomic import together

        steps, replace = iter(range(int(sys.argv[2]))), pathlib.Path.replace
        pathlib.Path.replace = lambda *paths: os._exit(9) if next(steps, None) is None else replace(*paths)
        with together(pathlib.Path(sys.argv[1]), last="b") as draft:
            for name in "abc":
                (draft / name).write_text("new")
    """
    for step in count():
        (folder := tmp_path / str(step)).mkdir()
        for name in "abc":
            (folder / name).write_text("old")
        with faults.started("-c", code, folder, step) as run:
            if not run.wait():
                break
        shown = {path.name: path.read_text() for path in folder.glob("[abc]")}
        assert len(set(shown.values())) <= 1 and ("b" not in shown or len(shown) == 3)
        assert sorted(contents(folder).values()) == [b"new"] * 3 + [b"old"] * 3
    assert step == 6 and contents(folder) == dict.fromkeys("abc", b"new")


def test_a_result_that_cannot_be_replaced_brings_the_earlier_ones_back(tmp_path):
    (tmp_path / "a").write_text("old")
    (tmp_path / "b").mkdir()
    with pytest.raises(OSError), together(tmp_path, last="b") as draft:
        for name in "ab":
            (draft / name).write_text("new")
    assert contents(tmp_path) == {"a": b"old"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "out", "files", "named"),
    [("evaluate", "", 6, "report.html"), ("extract", "", 2, "b.csv"), ("train", "model", 1, "model")],
)
def test_a_disk_that_fills_at_the_last_file_is_named_and_the_earlier_output_stays(
    cli, tmp_path, monkeypatch, command, out, files, named
):
    def run(seed):
        rows = studies.add_table(tmp_path, studies.people(6), seed=seed)
        config = studies.write_study(tmp_path, rows, dict.fromkeys("ab", studies.lane()), evaluation={"folds": 2})
        return cli(command, config, "--out", tmp_path / "out" / out, "--jobs", 0)

    def sync(file, calls=count(1)):  # noqa: B008
        if next(calls) == files:
            raise OSError(errno.ENOSPC, "No space left on device")

    assert not run(0).status
    before = contents(tmp_path / "out")
    monkeypatch.setattr(os, "fsync", sync)
    failed = run(1)
    assert failed.status == 2 and f"No space left on device: {tmp_path / 'out' / named}. Make room" in failed.err
    assert contents(tmp_path / "out") == before


@pytest.mark.slow
@posix
def test_a_full_cache_costs_nothing_and_a_full_temporary_folder_is_not_blamed_on_the_recording(tmp_path):
    code = """
        import resource, sys
        import cuefuse, cuefuse.signals.waveform

        engine = cuefuse.Engine.from_config(sys.argv[1], jobs=0)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        print(engine.extract().absent)
        cuefuse.signals.waveform.SPOOL_BYTES = 1000
        try:
            engine.extract()
        except cuefuse.CuefuseError as error:
            print(error)
    """
    config = studies.write_study(tmp_path, studies.add_audio(tmp_path, studies.people(1)), {"v": studies.lane("audio")})
    absent, error = studies.python(code, config).splitlines()
    assert absent == "{'v': []}" and not contents(Path(os.environ["CUEFUSE_CACHE"]))
    assert f"{tempfile.gettempdir()}, while reading" in error and "TMPDIR" in error


@pytest.mark.slow
def test_two_runs_fill_one_cache_at_once(tmp_path):
    config = faults.study(tmp_path, ["read:wait", *[""] * 40])
    with extracting(config, "--jobs", 0, out="a") as first, extracting(config, "--jobs", 0, out="b") as second:
        eventually(lambda: len(marks(tmp_path, "read")) == 2)
        (tmp_path / "faults").unlink()
        assert (first.wait(), second.wait()) == (0, 0)
    assert extracted(tmp_path / "a") == extracted(tmp_path / "b") == {f"r{n}": n for n in range(41)}
    before = marks(tmp_path, "extract")
    found = cuefuse.Engine.from_config(config, [faults.PLUGIN], jobs=0).extract()
    assert found.summary("cue").x.tolist() == list(range(41)) and marks(tmp_path, "extract") == before


@pytest.mark.slow
@posix
@pytest.mark.parametrize(
    ("stage", "number"),
    [*((stage, "SIGINT") for stage in ("hashing", "computing", "starting", "working")), ("working", "SIGTERM")],
)
def test_a_signal_ends_every_process_without_a_word(tmp_path, stage, number):
    config, number = (
        faults.study(tmp_path, ["read:compute" if stage == "computing" else "read:spin"]),
        signal.Signals[number],
    )
    if stage == "hashing":
        os.truncate(tmp_path / "0.cue", 2**39)  # Sparse.
    with extracting(config, "--jobs", int(stage != "computing")) as run:
        reached = {
            "hashing": lambda: any(file.path.endswith(".cue") for file in run.open_files()),
            "starting": run.children,
        }
        eventually(reached.get(stage, lambda: marks(tmp_path, "read")))
        workers = run.children()
        # A terminal signals the whole group, and `kill` one process.
        (os.killpg if number == signal.SIGINT else os.kill)(run.pid, number)
        assert run.communicate(timeout=10) == ("", "") and run.returncode == 128 + number
        eventually(lambda: all(ended(worker.pid) for worker in workers), 10)
    (tmp_path / "0.cue").unlink()


@pytest.mark.slow
def test_a_reader_that_never_said_it_was_heavy_may_crash_or_hang_under_the_defaults(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "SAMPLE", 0.1)
    monkeypatch.setattr(process, "STALL", 1.0)
    monkeypatch.setattr(process, "STALL_SHARE", 0)
    config = faults.study(tmp_path, ["read:crash", "read:wait", ""])
    found = cuefuse.Engine.from_config(config, [faults.PLUGIN]).extract()
    crash, hang = (entry["reason"] for entry in found.absent["cue"])
    assert "0.cue was given up: its process crashed" in crash and "1.cue was given up: it hung" in hang
    assert found.summary("cue").x["r2"] == 2


@pytest.mark.slow
def test_a_header_that_crashes_or_hangs_costs_at_most_its_recording(tmp_path, monkeypatch):
    monkeypatch.setattr(batches._Probe, "timeout", 1.0)
    config = faults.study(tmp_path, ["header:crash read:crash", "header:wait", ""], start=0, stop=1)
    absent = cuefuse.Engine.from_config(config, [faults.PLUGIN]).extract().absent["cue"]
    assert [entry["id"] for entry in absent if entry["failed"]] == ["r0", "r1"]
    assert "timeout of 1 s" in absent[1]["reason"] and {number for number, _ in marks(tmp_path, "read")} == {0, 2}


@pytest.mark.slow
def test_a_row_that_crashes_does_not_cost_the_table_that_it_shares(tmp_path):
    class Picky:
        reads, heavy = cuefuse.Table, True

        def extract(self, signal):
            return cuefuse.Features({"x": x}) if (x := float(signal.data["x"].iloc[0])) != 1 else os._exit(1)

    numbers = count()
    rows = studies.add_table(tmp_path, studies.people(2), features=lambda row: {"x": next(numbers)})
    plugins = [studies.plugin(features={"picky": Picky})]
    found = studies.engine(tmp_path, rows, {"t": studies.lane(features="picky")}, plugins, jobs=1).extract()
    np.testing.assert_array_equal(found.summary("t").x, [0, np.nan, 2, 3])
