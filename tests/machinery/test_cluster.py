"""A real Dask scheduler and two workers on loopback. The tests share them, and the last kills one."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import cuefuse
import faults
import studies
from cuefuse._execution import Executor, cluster, needs
from cuefuse._files import array_store as store
from faults import ended, eventually, extracted, extracting, marks

pytestmark = pytest.mark.slow

TINY = "openai/whisper-tiny@169d4a4341b33bc18d8881c4b69c2e104e1cc0af"
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    # Nothing of the tests can be imported there, and no limit on threads is inherited.
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder, "env": environment}
    with ExitStack() as stack:

        def start(*command):
            return stack.enter_context(faults.started("-m", "dask", *command, *LOOPBACK, **quiet))

        start("scheduler", "--port", 0, "--scheduler-file", file := folder / "scheduler.json")
        address = json.loads(eventually(lambda: file.exists() and file.read_text().strip()))["address"]
        with pytest.MonkeyPatch.context() as patch, pytest.raises(cuefuse.CuefuseError) as unmanned:
            patch.setattr(cluster, "CONNECT", 1.0)
            Executor(scheduler=address).__enter__()
        # As Dask starts them by default, under a nanny and daemonic.
        workers = [start("worker", address, "--nthreads", threads, "--local-directory", folder) for threads in (1, 2)]
        from distributed import Client

        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield SimpleNamespace(address=address, client=client, workers=workers, unmanned=str(unmanned.value))


def pids(dask):
    return set(dask.client.run(os.getpid).values())


def tasks(dask):
    return dask.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))


def test_figures_are_the_same_here_in_workers_and_on_the_cluster(dask, tmp_path, monkeypatch):
    rows = studies.add_table(tmp_path, studies.add_audio(tmp_path, studies.people(4)))
    network = studies.lane("audio", classifier={"name": "tcn-lstm", "epochs": 1})
    config = studies.config(tmp_path, rows, {"voice": network, "table": studies.lane()}, evaluation={"folds": 2})
    results = []
    for where in ({"jobs": 0}, {"jobs": 2}):
        engine = cuefuse.Engine.from_config(config, cache=False, **where)
        found = engine.evaluate()
        results.append((found.metrics, found.predictions.to_csv()))
    assert results[0] == results[1]
    # As in a large study, the workers that extract leave the series in files for those that fit.
    monkeypatch.setattr(store, "HELD_BYTES", 0)
    cache, stored = tmp_path / "shared", set()
    options = {"cache": cache, "progress": lambda *_: stored.update(cache.glob("*.series/*"))}
    found = cuefuse.Engine.from_config(config, scheduler=dask.address, **options).evaluate()
    assert (found.metrics, found.predictions.to_csv()) == results[0] and stored
    assert "cuefuse_batch" in dask.client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.task_prefixes))


def test_face_voice_words_and_turns_are_the_same_on_the_cluster(dask, data):
    rows = [{"id": "a", "video": data / "emotion-av/videos/01-01-02_01.mp4"}]
    lanes = {
        "face": {"input": "video"},
        "voice": {"input": "video", "features": {"name": "speech-embedding", "model": TINY}, "segments": "auto"},
        "text": {"input": "video", "reader": {"model": TINY}, "segments": "auto"},
    }
    here, there = (
        cuefuse.Engine.from_config({"modalities": lanes}, manifest=rows, cache=False, **where).extract()
        for where in ({"jobs": 0}, {"scheduler": dask.client})
    )
    for lane in lanes:
        assert here.summary(lane).notna().any(axis=None) and here.summary(lane).equals(there.summary(lane))


def test_a_file_that_crashes_or_hangs_costs_one_recording_and_no_dask_worker(dask, tmp_path):
    before, config = pids(dask), faults.study(tmp_path, ["read:crash", "read:wait", ""])
    found = cuefuse.Engine.from_config(config, [faults.PLUGIN], scheduler=dask.client, timeout=2).extract()
    crash, hang = (entry["reason"] for entry in found.absent["cue"])
    assert "crashed" in crash and "timeout of 2 s" in hang
    assert found.summary("cue").loc["r2"].to_dict() == {"x": 2, "threads": 1}
    assert [number for number, _ in marks(tmp_path, "read")] == [0, 0, 1, 1, 2] and pids(dask) == before


def test_a_script_sends_its_own_classes_modules_and_data_and_is_left_as_it_was(dask, tmp_path):
    code = """
        import logging, os, sys
        import distributed, cuefuse, faulty, studies

        class Where:
            reads = cuefuse.Text

            def extract(self, signal):
                return cuefuse.Features({"x": len(signal.text), "here": os.getpid() == caller})

        caller, before = os.getpid(), repr([logging.root.level, logging.root.handlers])
        plugins, defaults = [faulty, studies.plugin(features={"where": Where})], set()

        def progress(*step):
            defaults.add(distributed.client._get_global_client())

        engine = cuefuse.Engine.from_config(sys.argv[2], plugins, scheduler=sys.argv[1], progress=progress)
        print(engine.extract().summary("cue").x.tolist())
        config = {"modalities": {"t": studies.lane("text", features="where")}}
        rows = {"id": ["a", "b"], "text": [cuefuse.Text("a" * size) for size in (3, 11_000_000)]}
        engine = cuefuse.Engine.from_config(config, plugins, scheduler=sys.argv[1])
        print(engine.extract(rows).summary("t").values.tolist())
        print(defaults, before == repr([logging.root.level, logging.root.handlers]))
    """
    command = "-c", f"if True:{code}", dask.address, faults.study(tmp_path, ["", ""])
    with faults.started(*command, cwd=faults.PLUGIN.parent) as run:
        assert run.communicate() == ("[0.0, 1.0]\n[[3.0, 0.0], [11000000.0, 0.0]]\n{None} True\n", "")


def test_data_that_tasks_share_is_pickled_once(dask):
    pickled = []

    class Data:
        def __reduce__(self):
            pickled.append(True)
            return np.arange, (10,)

    class Task:
        heavy = True

        def __init__(self, data, number):
            self.shared, self.number = [data], number

        def __call__(self):
            return self.shared[0][self.number]

    for where in ({"jobs": 1}, {"scheduler": dask.client}):
        data = Data()
        with Executor(**where) as executor:
            assert executor.run("", [Task(data, number) for number in range(10)]) == list(range(10))
    assert len(pickled) == 2


def test_a_cluster_that_cannot_serve_says_why(dask, cli, tmp_path, monkeypatch):
    config = studies.write_study(tmp_path, studies.add_table(tmp_path, studies.people(2)))

    def refusal(address, *patches):
        with monkeypatch.context() as patch:
            for change in patches:
                patch.setattr(*change)
            done = cli("extract", config, "--out", tmp_path / "out", "--scheduler", address)
        assert done.status == 2 and not (tmp_path / "out").exists()
        return done.err

    assert "has no workers" in dask.unmanned
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nowhere = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert f"No Dask scheduler answers at '{nowhere}'" in refusal(nowhere, (cluster, "CONNECT", 0.5))
    other = needs.software() | {"cuefuse": "9.9"}
    assert "and this process 9.9" in refusal(dask.address, (cluster, "software", lambda: other))
    assert "another version of cuefuse_tables" in refusal(dask.address, (needs, "_source", lambda name: (None, "")))

    def progress(stage, done, total):
        if stage == "Extracting" and not done:
            size = (tmp_path / "table.csv").stat().st_size
            (tmp_path / "table.csv").unlink()
            monkeypatch.setattr(needs, "_size", lambda path: size)

    with pytest.raises(cuefuse.CuefuseError, match=r"cannot see .*table\.csv"):
        cuefuse.Engine.from_config(config, scheduler=dask.client, progress=progress).extract()
    studies.add_table(tmp_path, studies.people(2))
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install "cuefuse[dask]"' in refusal(dask.address)


def test_an_installed_plugin_that_the_workers_lack_is_named(dask, tmp_path, monkeypatch):
    (info := tmp_path / "site/lonely-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: lonely\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[cuefuse]\nlonely = lonely\n")
    (tmp_path / "site/lonely.py").write_bytes(faults.PLUGIN.read_bytes())
    monkeypatch.syspath_prepend(tmp_path / "site")
    with pytest.raises(cuefuse.CuefuseError, match="lacks lonely, which holds the"):
        cuefuse.Engine.from_config(faults.study(tmp_path, [""]), scheduler=dask.client).extract()


@pytest.mark.skipif(os.name != "posix", reason="needs SIGINT")
def test_ctrl_c_cancels_the_tasks_that_run_and_those_that_wait(dask, tmp_path):
    with extracting(faults.study(tmp_path, ["read:wait"] * 8), "--scheduler", dask.address) as run:
        running = eventually(lambda: len(found := marks(tmp_path, "read")) == 3 and found)
        os.killpg(run.pid, signal.SIGINT)
        assert run.communicate(timeout=10) == ("", "") and run.returncode == 130
    eventually(lambda: all(ended(pid) for _, pid in running) and not tasks(dask), 10)
    assert marks(tmp_path, "read") == running


def test_the_work_of_a_worker_that_is_killed_midway_is_done_by_the_other(dask, tmp_path):
    with extracting(faults.study(tmp_path, ["read:wait"] * 8), "--scheduler", dask.address) as run:
        running = eventually(lambda: len(found := marks(tmp_path, "read")) == 3 and found)
        family = dask.workers[1].children(recursive=True)
        held = [(number, pid) for number, pid in running if pid in {process.pid for process in family}]
        assert len(held) == 2
        for process in (dask.workers[1], psutil.Process(held[0][1]).parent()):
            process.kill()
        eventually(lambda: all(ended(pid) for _, pid in held), 10)
        (tmp_path / "faults").unlink()
        assert run.communicate(timeout=60)[1] == "" and run.returncode == 0
    assert extracted(tmp_path / "out") == {f"r{number}": number for number in range(8)}
    assert [number for number, _ in marks(tmp_path, "read")] == sorted([*range(8), *(number for number, _ in held)])
    assert len(pids(dask)) == 1
