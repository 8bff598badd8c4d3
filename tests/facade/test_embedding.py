"""The engine inside another program: data in memory, threads, progress, and results in a notebook."""

import copy
import json
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from pandas.testing import assert_frame_equal

import cuefuse
import studies
from cuefuse import Features, InputError
from cuefuse import _execution as execution
from studies import lane, people

RATE = 8000


def engine(manifest=None, lanes=None, plugins=(), jobs=0, progress=None, **sections):
    config = {"modalities": lanes or {"table": lane()}, "evaluation": {"folds": 2}} | sections
    return cuefuse.Engine.from_config(config, plugins, manifest=manifest, jobs=jobs, progress=progress)


def vectors(seed=0, count=16, width=3):
    label = np.arange(count) % 2
    table = np.random.default_rng(seed).normal(2 * label[:, None], size=(count, width))
    return {"subject": np.arange(count) // 2, "label": label, "table": table}


def extracting(measure, reads):
    """A lane on the column `table`, and its plugin, whose one feature is `measure(signal)`."""
    members = {"reads": reads, "extract": lambda self, signal: Features({"x": measure(signal)})}
    plugin = studies.plugin(features={"toy": type("Toy", (), members)})
    return {"lanes": {"table": lane(features="toy")}, "plugins": [plugin]}


@pytest.mark.slow
def test_figures_from_memory_are_those_from_files_and_the_data_is_left_alone(tmp_path):
    rows = studies.add_audio(tmp_path, studies.add_texts(tmp_path, studies.add_table(tmp_path, people(6))))
    rows[3]["audio"] = rows[4]["text"] = ""
    lanes = {name: lane(name) for name in ("table", "text", "audio")}
    from_files = engine(studies.write_csv(tmp_path / "manifest.csv", rows), lanes)

    table = pd.DataFrame(studies.read_csv(tmp_path / "table.csv")).astype({"x": float, "noise": float})
    held = pd.DataFrame(rows).set_index("id")
    held["table"] = [table] * len(held)
    held["text"] = [cuefuse.Text((tmp_path / name).read_text()) if name else pd.NA for name in held.text]
    sounds = [cuefuse.read(tmp_path / name, cuefuse.Waveform).samples if name else None for name in held.audio]
    held["audio"] = [np.nan if sound is None else (sound, RATE) for sound in sounds]
    before = copy.deepcopy((table, sounds, held.columns, held.index))

    expected, found = from_files.evaluate(), engine(lanes=lanes).evaluate(held)
    assert found.metrics == expected.metrics
    assert_frame_equal(found.predictions, expected.predictions, check_exact=True)
    fitted = cuefuse.Engine.from_config({"manifest": held, "modalities": lanes, "evaluation": {"folds": 2}}).fit()
    predictions = fitted.predict_manifest(held)
    assert predictions == from_files.fit().predict_manifest(tmp_path / "manifest.csv")
    one = fitted.predict({"id": held.index[3], **held.iloc[3][list(lanes)]})
    assert one.probabilities == pytest.approx(predictions[3].probabilities) and one.modalities["audio"].absent
    np.testing.assert_equal(sounds, before[1])
    assert table.equals(before[0]) and held.columns.equals(before[2]) and held.index.equals(before[3])


STEPS = np.arange(6)
TABLES = {
    "tracker": (
        {"frame": STEPS, " timestamp": STEPS / 2, "confidence": 0.9, "success": STEPS != 2, " AU01": STEPS**2},
        {},
    ),
    "milliseconds, unordered": ({"Time (ms)": [500, 0, 1500, 1000], "x": [1, 2, np.inf, 8]}, {}),
    "dates": ({"time": pd.date_range("2020-01-01", periods=6, freq="500ms"), "x": STEPS}, {}),
    "clock": ({"time": ["0:00.5", "0:01.0", "0:02.5"], "x": [1, 5, 2]}, {}),
    "rate": ({"x": STEPS, "y": pd.array([1, None, 3, 4, 5, 9], "Int64")}, {"rate": 2}),
    "named time": ({"t": STEPS / 2, "x": STEPS}, {"time": "t"}),
    "words": (
        {"mood": pd.Categorical(["Calm", None, "calm ", "NA", "cross"]), "smile": ["yes", "no"] * 2 + [None]},
        {},
    ),
    "coded": ({"code": [1, 2, 2], "on": [True, None, False], "x": ["1.5", "n/a", "2"]}, {"categories": ["code"]}),
    "ids": ({"ID": [8, 7], "subject": [1, 2], "x": [0.5, 0.25], "sex": ["f", "m"]}, {}),
    "ids and time": ({"id": [7, 8, 7, 8], "time": [0, 0, 1, 1], "x": [1, 2, 3, 5]}, {}),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", TABLES)
def test_a_dataframe_gives_the_features_of_its_csv(tmp_path, name):
    table, reader = pd.DataFrame(TABLES[name][0]), TABLES[name][1]
    table.to_csv(tmp_path / "table.csv", index=False)
    before, study = table.copy(), engine(lanes={"table": lane(reader=reader, window=1)})
    indexed = table.set_index(table.columns[0]) if name not in ("rate", "words", "coded") else table
    outputs = []
    for number, source in enumerate([tmp_path / "table.csv", table, indexed]):
        extraction = study.extract([{"id": 7, "table": source}], frames=True)
        assert not extraction.absent["table"]
        extraction.write(folder := tmp_path / str(number))
        outputs.append([path.read_text() for path in sorted(folder.rglob("*.csv"))])
    assert outputs[0] == outputs[1] == outputs[2]
    assert_frame_equal(table, before)


@pytest.mark.slow
def test_every_form_of_manifest_and_of_row_gives_the_same_features():
    given = vectors()
    matrix, rest = given["table"], {"subject": given["subject"], "label": given["label"]}
    named = pd.DataFrame(matrix)
    forms = [
        given,
        rest | {"table": named},
        rest | {"id": [f"r{i}" for i in range(16)], "table": named.rename(index="r{}".format)[::-1]},
        pd.DataFrame(rest).assign(table=list(matrix)),
        pd.DataFrame(rest).assign(table=matrix.tolist()).set_index(["subject", "label"]),
        ({"table": row} for _, row in named.iterrows()),
        [{"table": row} for row in named.to_dict("records")],
    ]
    for form in forms:
        summary = engine(form).extract().summary("table")
        assert list(summary) == ["0", "1", "2"] and summary.index.is_unique
        np.testing.assert_array_equal(summary, matrix)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("label", "classes"),
    [
        ([0, 1, 0.0, 1.0] * 4, ("0", "1")),
        (np.arange(16) % 2 == 1, ("False", "True")),
        (pd.Categorical(["b", "a"] * 8, ["a", "b", "unused"]), ("a", "b")),
    ],
)
def test_labels_and_subjects_need_not_be_text(label, classes):
    subject = [kind(number) for number in range(8) for kind in (int, np.float32)]
    fitted = engine().fit(vectors() | {"label": label, "subject": subject})
    assert fitted.classes == classes and fitted.figures["subjects"] == 8


def test_frames_come_with_a_rate_or_times():
    frames = np.arange(10, dtype=np.uint8)[:, None, None, None] * np.ones((4, 4, 3), np.uint8)
    study = engine(**extracting(lambda video: sum(frame.mean() for frame in video), cuefuse.Video))
    rows = [{"table": video, "start": 1, "stop": 2} for video in ((frames, 5), (list(frames), np.arange(10) / 5))]
    assert study.extract(rows).summary("table").x.tolist() == [5 + 6 + 7 + 8 + 9] * 2
    with pytest.raises(InputError, match=r"(?s)#0.*\(frames, rate\).*#1.*uint8, not \(4, 4, 3\) float64"):
        study.extract({"table": [frames, (frames / 255, 5)]})


SOUND = studies.tone(4)
SHIFTED = pd.Series(np.arange(16) % 2)[::-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"audio": [SOUND] * 16}, r"(?s)of #0: .*\(samples, 16000\).*of #15: "),
        ({"audio": [(SOUND * np.nan, RATE)] * 16}, "of #0: The samples contain NaN"),
        ({"audio": [(SOUND.copy(), RATE) for _ in range(16)]}, r"(?s)leak.*\(1\): 'audio' in memory"),
        ({"audio": (SOUND, RATE), "start": np.arange(16) / 8, "stop": np.arange(16) / 8 + 1}, "same recording"),
        ({"audio": (SOUND, RATE), "start": 0, "stop": [9, 8] + [1] * 14}, r"(?s)outside.*#0.*#1"),
        ({"table": [np.arange(30.0) + i % 15 for i in range(16)]}, r"(?s)leak.*#0 \(0\) and #15 \(7\)"),
        ({"table": pd.DataFrame({"x": range(16), "copy": np.arange(16) % 2})}, r"(?s)feature is the label.*copy"),
        ({"table": pd.DataFrame({"id": range(16), "x": range(16)})}, "no row with this id"),
        ({"id": [1, 1.0, *range(2, 16)], "table": "gone.csv"}, r"(?s)rows 0, 1 repeat the id 1.*no file gone.csv"),
        ({"label": [None, np.nan, pd.NA] + [0] * 13}, "'label' is empty in rows 0, 1, 2"),
        ({"label": [0, 1]}, "differ in length: subject has 16, label has 2"),
        ({"label": SHIFTED, "subject": SHIFTED.sort_index()}, "different indices"),
    ],
)
def test_mistakes_and_leaks_in_memory_are_named(change, message):
    column = "audio" if "audio" in change else "table"
    with pytest.raises(InputError, match=message):
        engine(vectors() | change, {column: lane(column)}).evaluate()


@pytest.mark.slow
def test_a_signal_is_cached_by_what_it_holds_now(tmp_path):
    module = studies.module_from(
        tmp_path / "counting.py",
        """
        import time, cuefuse
        class Level:
            reads = cuefuse.Waveform
            def extract(self, signal):
                return cuefuse.Features({"x": float(signal.samples.max()), "at": time.perf_counter()})
        """,
    )
    samples = np.ones(100, np.float32)
    plugins = [studies.plugin(features={"level": module.Level})]
    study = engine([{"table": cuefuse.Waveform(samples, 10)}], {"table": lane(features="level")}, plugins)
    assert_frame_equal(study.extract().to_frame(), study.extract().to_frame(), check_exact=True)
    samples[50] = 2
    assert study.extract().summary("table").x.item() == 2

    table = cuefuse.Table(pd.DataFrame({"id": ["a", "b"], "x": [1.0, 2.0]}))
    study = engine({"id": ["a", "b"], "table": table})
    assert study.extract().summary("table").x.tolist() == [1, 2]
    table.data["id"] = ["b", "a"]
    assert study.extract().summary("table").x.tolist() == [2, 1]
    assert len(list(Path(os.environ["CUEFUSE_CACHE"]).rglob("*.zip"))) == 2


@pytest.mark.slow
def test_slow_work_moves_to_workers_except_on_signals_that_cannot_be_pickled(monkeypatch):
    @dataclass
    class Reading:
        device: object

    monkeypatch.setattr(execution, "WORKER_START", 0)
    readings = [Reading(number) for number in range(4)] + [Reading(threading.Lock())]
    study = engine({"table": readings}, jobs=2, **extracting(lambda signal: os.getpid(), Reading))
    *_, moved, stayed = study.extract().summary("table").x
    assert stayed == os.getpid() != moved


@pytest.mark.slow
def test_threads_share_an_engine_and_engines_share_a_process():
    row, data = {"table": np.ones(3)}, [vectors(seed) for seed in range(2)]
    alone = [engine().fit(each) for each in data]
    shared = engine().fit(data[0])
    with ThreadPoolExecutor(4) as threads:
        fits = [threads.submit(each.fit, rows) for each, rows in ((engine(), data[0]), (shared, data[1]))]
        answers = []
        while not all(fit.done() for fit in fits):
            answers += threads.map(shared.predict, [row] * 4)
    assert [fit.result().figures for fit in fits] == [each.figures for each in alone]
    expected = [each.predict(row) for each in alone]
    assert answers and all(answer in expected for answer in answers) and shared.predict(row) == expected[1]


@pytest.mark.slow
def test_a_run_keeps_its_one_thread_when_an_earlier_run_ends_and_the_last_puts_it_back():
    code = """
        from concurrent.futures import ThreadPoolExecutor
        import numpy, threadpoolctl
        from cuefuse._execution import one_thread

        def show():
            print(threadpoolctl.threadpool_info()[0]["num_threads"])

        with ThreadPoolExecutor(1) as passing:
            passing.submit(threadpoolctl.threadpool_limits, 2).result()
        runs = [(ThreadPoolExecutor(1), one_thread()) for _ in range(2)]
        for thread, run in runs:
            thread.submit(lambda: run.__enter__()()).result()
        for thread, run in runs:
            show()
            thread.submit(run.__exit__, None, None, None).result()
        show()
        with threadpoolctl.threadpool_limits(1):
            show()
    """
    assert studies.python(code).split() == ["1", "1", "2", "1"]


HOST = """
import json, logging, os, random, sys, tomllib, warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2, matplotlib, numba, numpy, pandas, scipy.signal, sklearn.base, threadpoolctl, torch

import cuefuse
from cuefuse import _demo as demo

torch.optim.Adam([torch.zeros(1)])  # torch makes the rest of its imports for its first optimiser.

def settings():
    return {
        "seeds": [hash(random.getstate()), numpy.random.get_state()[1].tolist(), torch.get_rng_state().tolist()],
        "threads": [torch.get_num_threads(), cv2.getNumThreads(), numba.get_num_threads()],
        "pools": {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()},
        "logging": repr([logging.root.level, logging.root.handlers, logging.root.manager.disable]),
        "warnings": repr([warnings.filters, warnings.showwarning, numpy.geterr()]),
        "environment": dict(os.environ),
        "matplotlib": repr(dict.items(matplotlib.rcParams)),
    }

demo.SUBJECTS, demo.ANSWERS = 4, 2
config = tomllib.loads(demo.make_study(Path("study")).read_text())
os.chdir("study")
config["evaluation"] = {"folds": 2}
for name in ("voice", "walk"):
    config["modalities"][name]["classifier"]["epochs"] = 1
rows = pandas.read_csv("manifest.csv")
rows["audio"] = [cuefuse.read(path, cuefuse.Waveform) for path in rows.audio]

def run(jobs):
    engine = cuefuse.Engine.from_config(config, manifest=rows, jobs=jobs, cache=False)
    predictions = engine.evaluate().predictions.to_csv()
    return predictions, engine.fit().predict({name: rows[name][1] for name in ("audio", "video", "mocap", "walk")})

before = settings()
with ThreadPoolExecutor(2) as threads:
    together = list(threads.map(run, [0, 0]))
after = settings()
changed = [name for name in before if before[name] != after[name]]
Path("found.json").write_text(json.dumps({"changed": changed, "same": together == [run(0)] * 2}))
"""


@pytest.mark.slow
def test_engines_racing_through_every_method_in_a_fresh_script_print_nothing_and_change_no_setting(tmp_path):
    (tmp_path / "host.py").write_text(HOST)
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    done = subprocess.run([sys.executable, "host.py"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.stdout, done.stderr, done.returncode) == ("", "", 0)
    assert json.loads((tmp_path / "study/found.json").read_text()) == {"changed": [], "same": True}


@pytest.mark.slow
def test_an_error_in_the_progress_callback_cancels_the_run_at_any_stage():
    steps, row = [], {"table": np.ones(3)}
    expected = engine(vectors(1), progress=lambda *step: steps.append(step)).fit().predict(row)
    stages = {stage for stage, _, _ in steps}
    assert stages >= {"Checking inputs", "Extracting", "Fitting"}
    assert {stage for stage, done, total in steps if done == total} == stages
    stop = set()

    def progress(stage, done, total):
        if done and stage in stop:
            raise KeyError(stage)

    study, threads = engine(progress=progress).fit(vectors(1)), threading.active_count()
    for seed, stage in enumerate(sorted(stages), start=2):
        stop = {stage}
        with pytest.raises(KeyError, match=stage):
            study.fit(vectors(seed))
        assert study.predict(row) == expected
    assert threading.active_count() <= threads


def test_cancelling_ends_the_workers():
    def progress(stage, done, total):
        if stage == "Waiting" and done:
            raise KeyError(stage)

    def task():
        return os.getpid()

    task.heavy, before = True, {child.pid for child in psutil.Process().children()}
    with pytest.raises(KeyError), execution.Executor(1, progress=progress) as executor:
        executor.run("Waiting", [task] * 3)
    left = [child for child in psutil.Process().children() if child.pid not in before]
    assert not [child for child in left if "resource_tracker" not in " ".join(child.cmdline())]


class Page(HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(result._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += f"{data} "


@pytest.mark.slow
def test_results_convert_to_dataframes_and_show_users_text_as_text():
    rows = vectors() | {"id": [f"<i>{n}" for n in range(16)], "label": ["<script>", "b&b"] * 8, "spare": None}
    rows["table"] = pd.DataFrame(rows["table"], columns=["<img>", "y", "z"])
    rows["spare"] = [None, *np.random.default_rng(1).normal(size=15)]
    lanes = {"table": lane(), "spare": lane("spare")}
    study = engine(rows, lanes, title="<u>", synthetic=True, evaluation={"folds": 2, "group": "id"})
    assert "not fitted" in Page(study).text and list(study.to_frame().classifier) == ["logistic"] * 2
    evaluation, extraction, predictions = study.evaluate(), study.extract(), study.fit().predict_manifest(rows)

    figures = evaluation.to_frame()
    assert figures.auc["fused"] == evaluation.metrics["fused"]["auc"] and figures.n["spare"] == 15
    assert figures.synthetic.all() and figures.leaking.tolist() == [True, True, True, False, True]
    assert study.to_frame().auc["table"] == study.figures["modalities"]["table"]["auc"]
    assert list(extraction.to_frame()) == ["table.<img>", "table.y", "table.z", "spare.spare"]
    assert isinstance(predictions, list) and pickle.loads(pickle.dumps(predictions)) == predictions
    assert predictions.to_frame()["p_b&b"].tolist() == [each.probabilities["b&b"] for each in predictions]
    assert_frame_equal(cuefuse.Predictions(iter(predictions[:1])).to_frame(), predictions[0].to_frame())
    assert predictions[0].to_frame()["spare.contribution"].dtype == float
    assert cuefuse.Predictions().to_frame().empty and "Predictions: 0" in Page(cuefuse.Predictions()).text

    for result, shown in [
        (study, "SYNTHETIC LEAKING <u>"),
        (evaluation, "SYNTHETIC LEAKING"),
        (extraction, "<img>"),
        (predictions, "<i>15"),
        (predictions[0], "p_<script>"),
    ]:
        page = Page(result)
        assert shown in page.text and not page.tags & {"script", "img", "i", "u"}
    assert all(len(repr(result)) < 200 for result in (study, extraction, predictions[0]))


def test_an_evaluation_is_not_written_over_an_input(tmp_path):
    rows = studies.add_table(tmp_path, people(4), column="cues")
    before = (tmp_path / "cues.csv").read_bytes()
    evaluation = studies.engine(tmp_path, rows, {"cues": lane("cues")}).evaluate()
    with pytest.raises(InputError, match=r"cues\.csv is one of the inputs"):
        evaluation.write(tmp_path)
    assert (tmp_path / "cues.csv").read_bytes() == before and not (tmp_path / "metrics.json").exists()
