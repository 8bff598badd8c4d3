"""Worker processes: the same figures, and faults that cost one recording."""

import hashlib
import os
import subprocess
import sys
import threading
import time

import psutil
import pytest
from threadpoolctl import threadpool_info

import cuefuse
import studies
from cuefuse import _execution as execution
from studies import lane, people

PLUGIN = """
    import os, time
    from pathlib import Path
    import numpy as np
    import cuefuse

    class Moody:
        reads, heavy = cuefuse.Text, True

        def extract(self, signal):
            tried = Path(__file__).with_name("tried")
            if signal.text == "crash" or (signal.text == "crash once" and not tried.exists()):
                if signal.text == "crash once":
                    tried.touch()
                os._exit(1)
            if signal.text == "hang":
                time.sleep(60)
            return cuefuse.Features({"lies": signal.text.count("lie"), "length": len(signal.text)})

    class Dice:
        heavy = True

        def __init__(self, random_state=None, crash: bool = False):
            self.random_state, self.crash = random_state, crash

        def fit(self, X, y):
            if self.crash:
                os._exit(1)
            self.weights_ = np.random.default_rng(self.random_state).normal(size=X.shape[1]) / 50

        def predict_proba(self, X):
            chance = 1 / (1 + np.exp(X @ self.weights_))
            return np.column_stack([chance, 1 - chance])

    @cuefuse.hookimpl
    def cuefuse_features():
        return {"moody": Moody}

    @cuefuse.hookimpl
    def cuefuse_classifiers():
        return {"dice": Dice}
"""
MOODY = {"t": lane("text", features="moody", classifier="dice")}


@pytest.fixture
def plugin(tmp_path):
    return studies.module_from(tmp_path / "moods.py", PLUGIN)


@pytest.fixture
def workers():
    """Lists the worker processes that the test has started and left."""
    earlier = psutil.Process().children()

    def left():
        children = (child for child in psutil.Process().children() if child not in earlier)
        return [child for child in children if "cuefuse._execution.worker" in " ".join(child.cmdline())]

    return left


@pytest.mark.slow
def test_figures_and_models_are_the_same_with_any_number_of_workers_cached_or_not(tmp_path, plugin, workers):
    rows = studies.add_audio(tmp_path, studies.add_texts(tmp_path, people(6)))
    config = studies.config(tmp_path, rows, MOODY | {"voice": lane("audio")})
    results = []
    for jobs, cache in ((0, False), (1, False), (2, True), (0, True)):
        engine = cuefuse.Engine.from_config(config, [plugin], jobs=jobs, cache=cache)
        found = engine.evaluate()
        engine.fit().save(tmp_path / "model")
        loaded = cuefuse.Engine.load(tmp_path / "model", [plugin])
        results.append((found.metrics, found.predictions.to_csv(), loaded.predict({"text": cuefuse.Text("a lie")})))
    assert results == [results[0]] * 4 and not workers()


@pytest.mark.slow
def test_a_crash_or_a_hang_costs_one_recording_after_a_retry(tmp_path, plugin, monkeypatch, workers):
    # As importlib's recipe has it: known to this process, but to no worker.
    monkeypatch.setitem(sys.modules, "moods", plugin)
    texts = ["fine", "crash", "crash once", "hang", "also fine"]
    for text in texts:
        (tmp_path / f"{text}.txt").write_text(text)
    config = studies.config(tmp_path, [{"id": text, "text": f"{text}.txt"} for text in texts], MOODY)
    extraction = cuefuse.Engine.from_config(config, [plugin], jobs=1, timeout=1).extract()
    assert extraction.summary("t").length.dropna().to_dict() == {"fine": 4, "crash once": 10, "also fine": 9}
    crash, hang = extraction.absent["t"]
    assert "crashed" in crash["reason"] and "timeout of 1 s" in hang["reason"] and crash["failed"] and hang["failed"]
    assert not workers()


@pytest.mark.slow
def test_a_fit_that_crashes_stops_the_run_and_names_the_classifier(tmp_path, plugin):
    lanes = {"t": lane(classifier={"name": "dice", "crash": True})}
    sections = {"fusion": {"calibrate": False}, "evaluation": {"folds": 2}}
    engine = studies.engine(tmp_path, studies.add_table(tmp_path, people(4)), lanes, [plugin], jobs=2, **sections)
    with pytest.raises(cuefuse.CuefuseError, match=r"'dice' of plugin moods.*crashed"):
        engine.evaluate()


def heavy_engine(folder, measure):
    class Local:
        reads, heavy = cuefuse.Text, True

        def extract(self, signal):
            return cuefuse.Features(measure())

    rows, plugins = studies.add_texts(folder, people(1)), [studies.plugin(features={"local": Local})]
    return studies.engine(folder, rows, {"t": lane("text", features="local")}, plugins, jobs=1)


@pytest.mark.slow
def test_a_class_made_in_a_function_runs_in_a_worker_with_one_thread(tmp_path):
    def measure():
        return {"process": os.getpid(), "threads": max(pool["num_threads"] for pool in threadpool_info())}

    found = heavy_engine(tmp_path, measure).extract().summary("t")
    assert os.getpid() not in set(found.process) and set(found.threads) == {1}


@pytest.mark.slow
def test_an_error_in_a_worker_and_a_plugin_that_cannot_reach_one_are_explained(tmp_path):
    lock = threading.Lock()
    with pytest.raises(cuefuse.PluginError, match=r"cannot pickle '_thread.lock'.*jobs = 0"):
        heavy_engine(tmp_path, lambda: {"locked": lock.locked()}).extract()
    with pytest.raises(cuefuse.PluginError, match=r"'local' of plugin toy failed on .*ZeroDivisionError"):
        heavy_engine(tmp_path, lambda: 1 / 0).extract()


def light(work):
    return type("Task", (), {"heavy": False, "__call__": staticmethod(work)})()


def test_light_work_moves_to_workers_only_when_it_proves_slow(monkeypatch, workers):
    tasks, steps = [light(lambda number=number: (number, os.getpid())) for number in range(6)], []
    with execution.Executor(2, progress=lambda *step: steps.append(step)) as executor:
        assert executor.run("Quick", tasks) == [(number, os.getpid()) for number in range(6)]
        monkeypatch.setattr(execution, "WORKER_START", 0)
        numbers, processes = zip(*executor.run("Slow", tasks), strict=True)
        assert workers()
    assert not workers()
    assert numbers == tuple(range(6)) and processes[0] == os.getpid() != processes[-1]
    assert steps == [(stage, done, 6) for stage in ("Quick", "Slow") for done in range(7)]


@pytest.mark.slow
def test_overlapping_runs_put_the_thread_settings_back(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    code = """
        import threading
        import sklearn.ensemble, threadpoolctl
        from cuefuse._execution import Executor

        def show():
            print({pool["num_threads"] for pool in threadpoolctl.threadpool_info()})

        def run(*tasks):
            for task in tasks:
                task.heavy = False
            Executor(0).run("", tasks)

        began, ended = threading.Event(), threading.Event()
        later = threading.Thread(target=run, args=(lambda: (show(), began.set(), ended.wait()),))
        show()
        run(lambda: (show(), later.start(), began.wait()))
        ended.set()
        later.join()
        show()
    """
    before, first, second, after = studies.python(code).splitlines()
    assert first == second == "{1}" and after == before


def test_a_library_that_a_task_loads_is_limited_from_the_next_task_on():
    code = """
        import threadpoolctl
        from cuefuse._execution import Executor

        def loads():
            import numpy
            threadpoolctl.threadpool_limits(2)

        def threads():
            return [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]

        loads.heavy = threads.heavy = False
        print(Executor(0).run("", [loads, threads])[1], threads())
    """
    assert studies.python(code) == "[1] [2]\n"


@pytest.mark.slow
def test_a_crash_in_a_bundle_of_light_tasks_costs_only_its_own(monkeypatch):
    monkeypatch.setattr(execution, "WORKER_START", 0.0)
    parent = os.getpid()

    class Light:
        heavy = False

        def __init__(self, number):
            self.number = number

        def __call__(self):
            if self.number == 7 and os.getpid() != parent:
                os._exit(1)
            return self.number

    with execution.Executor(2) as executor:
        results = executor.run("Counting", [Light(number) for number in range(10)])
    assert isinstance(results.pop(7), execution.Lost)
    assert results == [0, 1, 2, 3, 4, 5, 6, 8, 9]


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])
def test_the_caller_and_its_workers_together_run_no_more_tasks_at_once_than_jobs(tmp_path, jobs):
    (arrived := tmp_path / "arrived").mkdir()
    (running := tmp_path / "running").mkdir()

    def meet():
        """Ends only if `jobs` workers run at once."""
        (arrived / str(os.getpid())).touch()
        while len(list(arrived.iterdir())) < jobs:
            time.sleep(0.01)

    def task(heavy):
        def work():
            (mark := running / str(os.getpid())).touch()
            hashlib.pbkdf2_hmac("sha256", b"", b"", 100_000)
            together = len(list(running.iterdir()))
            mark.unlink()
            return together, cuefuse.threads.cores()

        work.heavy = heavy
        return work

    meet.heavy = True
    with execution.Executor(jobs, timeout=60) as executor:
        assert executor.run("Starting", [meet] * jobs) == [None] * jobs
        together, cores = zip(*executor.run("Mixed", [task(True), task(False)] * 4), strict=True)
    assert max(together) <= jobs and set(cores) == {1}


ABANDONING = """
import pathlib, sys, threading, time
from cuefuse._execution import Executor

class Endless:
    heavy, mark = True, pathlib.Path(sys.argv[1])

    def __call__(self):
        self.mark.touch()
        time.sleep(600)

threading.Thread(target=Executor(1).run, args=("Waiting", [Endless()]), daemon=True).start()
while not Endless.mark.exists():
    time.sleep(0.05)
"""


@pytest.mark.slow
def test_a_program_can_end_while_a_daemon_thread_has_a_run_under_way(tmp_path):
    assert subprocess.run([sys.executable, "-c", ABANDONING, tmp_path / "begun"], timeout=60).returncode == 0
