"""What a pretrained model needs: to be loaded once, to get batches, and to be told the device."""

import gc
import os
import time
import uuid
import weakref
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import cuefuse
import studies
from cuefuse import Features, Waveform, devices
from cuefuse._execution import Executor, Lost

RATE = 1000


def note(log, text):
    """A file for each event, so that workers need no lock."""
    (Path(log) / uuid.uuid4().hex).write_text(f"{os.getpid()} {text}")


def notes(log, kind):
    """The process and the value of each event of a kind."""
    events = [path.read_text().split() for path in Path(log).iterdir()]
    return [(int(process), value) for process, name, value in events if name == kind]


class Hang(BaseException):
    """Stands for a call that never returns."""


class Level:
    """As the released manual has it: the constructor loads the model."""

    reads, heavy = Waveform, True

    def __init__(self, log: str, gain: float = 1.0) -> None:
        note(log, "load 1")
        self.log, self.gain = log, gain

    def extract(self, signal):
        level = round(float(signal.samples.mean()), 2)
        if level == -0.1:
            raise cuefuse.NoSignal("too quiet")
        if level == -0.2:
            raise cuefuse.UnreadableFile("garbled")
        if level == -0.3:
            os._exit(1)
        if level == -0.4:
            raise Hang
        if level == -0.5:
            raise ZeroDivisionError("a bug")
        return Features(summary={"level": self.gain * float(signal.samples.mean())})


class BatchedLevel(Level):
    batch_size = 16

    def extract_batch(self, signals):
        note(self.log, f"batch {len(signals)}")
        results = []
        for signal in signals:
            try:
                results.append(self.extract(signal))
            except cuefuse.NoSignal as error:
                results.append(error)
        return results


TOYS = studies.plugin(features={"level": Level, "batched": BatchedLevel})


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").mkdir()
    return str(tmp_path / "log")


def clips(folder, count, levels=None, seconds=0.2):
    """Rows whose sound is a constant: its row's number in thousandths plus a tenth for the class, or from `levels`."""

    def write(path, label, number):
        level = (levels or {}).get(number, 0.1 + 0.2 * label + number / 1000)
        studies.write_wav(path, np.full(round(seconds * RATE), level), RATE)

    return studies.add_files(folder, studies.people(count // 2), "audio", ".wav", write)


def engine_for(folder, rows, features, plugins=(TOYS,), lane=None, **options):
    lanes = {"audio": {"input": "audio", "features": features, "classifier": "logistic"} | (lane or {})}
    return cuefuse.Engine.from_config(studies.config(folder, rows, lanes), plugins, **{"jobs": 0} | options)


@pytest.mark.slow
def test_80_clips_load_a_model_once_a_worker_and_come_in_batches(tmp_path, log):
    rows = clips(tmp_path, 80)
    batched = engine_for(tmp_path, rows, {"name": "batched", "log": log}, jobs=2).extract().summary("audio")
    loads = Counter(process for process, _ in notes(log, "load"))
    assert set(loads.values()) == {1} and len(loads) <= 2 and os.getpid() not in loads
    sizes = [int(size) for _, size in notes(log, "batch")]
    assert sum(sizes) == 80 and max(sizes) <= 16 and len(sizes) == 6

    singly = engine_for(tmp_path, rows, {"name": "level", "log": log}).extract().summary("audio")
    assert batched.equals(singly)
    assert len(notes(log, "load")) == len(loads) + 1


@pytest.mark.slow
def test_a_cluster_gets_batches_too(tmp_path, log):
    distributed = pytest.importorskip("distributed")
    rows = clips(tmp_path, 32)
    options = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "dashboard_address": None}
    with distributed.Client(**options) as client:
        engine = engine_for(tmp_path, rows, {"name": "batched", "log": log}, scheduler=client)
        assert engine.extract().summary("audio")["level"].notna().all()
    assert len(notes(log, "load")) == 1
    assert [size for _, size in notes(log, "batch")] == ["16", "16"]


def test_batches_span_windows_and_recordings_in_memory(tmp_path, log):
    ramp = np.repeat(np.arange(1, 6) / 10, RATE)
    rows = [row | {"audio": Waveform(ramp + n / 1000, RATE)} for n, row in enumerate(studies.people(4))]
    found = {}
    for name in ("level", "batched"):
        lane = {"input": "audio", "features": {"name": name, "log": log}, "classifier": "logistic", "window": 1}
        engine = cuefuse.Engine.from_config({"modalities": {"audio": lane}}, [TOYS], manifest=rows, jobs=0)
        found[name] = engine.extract().summary("audio")
    assert found["batched"].equals(found["level"])
    assert sorted(int(size) for _, size in notes(log, "batch")) == [8, 16, 16]


def test_progress_counts_the_files_in_a_batch(tmp_path, log):
    rows, steps = clips(tmp_path, 20), []
    engine_for(tmp_path, rows, {"name": "batched", "log": log}, progress=lambda *step: steps.append(step)).extract()
    assert [step[1:] for step in steps if step[0] == "Extracting"] == [(0, 20), (10, 20), (20, 20)]


@pytest.mark.slow
def test_long_recordings_do_not_pile_up_for_a_batch(tmp_path, log):
    rows = clips(tmp_path, 6, seconds=400)
    engine_for(tmp_path, rows, {"name": "batched", "log": log}).extract()
    assert [size for _, size in notes(log, "batch")] == ["2"] * 3


@pytest.mark.slow
def test_the_cache_works_recording_by_recording(tmp_path, log):
    rows = clips(tmp_path, 12)
    for some in (rows[:9], rows):
        engine_for(tmp_path, some, {"name": "batched", "log": log}).extract()
    assert sorted(size for _, size in notes(log, "batch")) == ["3", "9"]


@pytest.mark.slow
def test_a_bad_input_or_a_crash_in_a_batch_costs_only_its_recording(tmp_path, log):
    rows = clips(tmp_path, 8, {1: -0.1, 2: -0.2, 5: -0.3})
    (tmp_path / rows[6]["audio"]).write_bytes(b"no sound")
    absent = engine_for(tmp_path, rows, {"name": "batched", "log": log}, jobs=1).extract().absent["audio"]
    reasons = {entry["id"]: entry["reason"] for entry in absent}
    assert set(reasons) == {rows[number]["id"] for number in (1, 2, 5, 6)}
    assert "too quiet" in reasons["r0_1"] and "garbled" in reasons["r1_0"] and "crashed" in reasons["r2_1"]


@pytest.mark.parametrize("one_file", [False, True])
def test_a_hang_in_a_batch_costs_only_its_recording(tmp_path, log, monkeypatch, one_file):
    def run_or_time_out(task):
        try:
            return task()
        except Hang:
            return Lost("it did not finish")

    monkeypatch.setattr(Executor, "run", lambda self, stage, tasks: list(map(run_or_time_out, tasks)))
    rows = clips(tmp_path, 4, {2: -0.4})
    if one_file:
        studies.write_wav(tmp_path / "all.wav", np.repeat([0.1, 0.2, -0.4, 0.3], RATE), RATE)
        rows = [row | {"audio": "all.wav", "start": n, "stop": n + 1} for n, row in enumerate(rows)]
    extraction = engine_for(tmp_path, rows, {"name": "batched", "log": log}).extract()
    assert [entry["id"] for entry in extraction.absent["audio"]] == ["r1_0"]


def test_a_bug_in_a_batch_names_the_recording(tmp_path, log):
    rows = clips(tmp_path, 6, {3: -0.5})
    with pytest.raises(cuefuse.PluginError, match=r"'batched'.* failed on 3\.wav.*a bug"):
        engine_for(tmp_path, rows, {"name": "batched", "log": log}).extract()


@pytest.mark.parametrize(
    ("members", "message"),
    [({"batch_size": 0}, "batch_size"), ({"extract_batch": lambda self, signals: []}, "0 results for a batch of 4")],
)
def test_a_broken_batch_contract_is_named(tmp_path, log, members, message):
    plugin = studies.plugin(features={"broken": type("Broken", (BatchedLevel,), members)})
    with pytest.raises(cuefuse.PluginError, match=message):
        engine_for(tmp_path, clips(tmp_path, 4), {"name": "broken", "log": log}, [plugin]).extract()


@pytest.mark.slow
def test_an_engine_builds_each_component_once_and_frees_it(tmp_path, log):
    built = []

    class Numbers:
        gives, suffixes, heavy = cuefuse.Table, (".numbers",), False

        def __init__(self):
            built.append(weakref.ref(self))

        def read(self, path):
            return cuefuse.Table({"value": np.full(2 * RATE, float(path.read_text()))}, np.arange(2 * RATE) / RATE)

    class Sound:
        reads, gives, heavy = cuefuse.Table, Waveform, False

        def __init__(self):
            built.append(weakref.ref(self))

        def session(self):
            return self

        def push(self, table):
            return Waveform(table.data["value"].to_numpy(), RATE, table.times[0])

    def write(path, label, number):
        path.write_text(str(0.1 + 0.2 * label + number / 1000))

    rows = studies.add_files(tmp_path, studies.people(6), "audio", ".numbers", write)
    plugin = studies.plugin("more", readers={"numbers": Numbers, "sound": Sound})
    engine = engine_for(tmp_path, rows, {"name": "level", "log": log}, [TOYS, plugin]).fit()
    path = tmp_path / rows[0]["audio"]
    for _ in range(2):
        assert engine.predict({"audio": path}).decision
        assert len(list(engine.timeline({"audio": path}, 1))) == 2
        assert len(list(engine.stream(1).run([("audio", Numbers.read(None, path))]))) == 2
    assert len(built) == 2 and len(notes(log, "load")) == 1
    del engine
    gc.collect()
    assert not any(reference() for reference in built)


def test_weights_that_change_are_loaded_again(tmp_path):
    class Scaled:
        reads = Waveform

        def __init__(self, weights: Path) -> None:
            self.gain = float(weights.read_text())

        def extract(self, signal):
            return Features(summary={"gain": self.gain})

    (weights := tmp_path / "gain.txt").write_text("1")
    plugin = studies.plugin(features={"scaled": Scaled})
    engine = engine_for(tmp_path, clips(tmp_path, 2), {"name": "scaled", "weights": str(weights)}, [plugin])
    assert engine.extract().summary("audio")["gain"].tolist() == [1, 1]
    weights.write_text("25")
    assert engine.extract().summary("audio")["gain"].tolist() == [25, 25]


def test_lanes_with_other_options_have_their_own_instances(tmp_path, log):
    lane = {"input": "audio", "classifier": "logistic"}
    lanes = {
        name: lane | {"features": {"name": "level", "log": log, "gain": gain}}
        for name, gain in zip("abc", (1, 2, 1), strict=True)
    }
    extraction = studies.engine(tmp_path, clips(tmp_path, 4), lanes, [TOYS]).extract()
    assert extraction.summary("b").equals(2 * extraction.summary("a"))
    assert len(notes(log, "load")) == 2


@pytest.mark.slow
def test_a_model_kept_on_the_class_of_a_script_survives_in_a_worker(tmp_path):
    class Shared:
        reads, heavy, model = Waveform, True, None

        def __init__(self):
            if Shared.model is None:
                Shared.model = {"process": os.getpid(), "load": int.from_bytes(os.urandom(4))}

        def extract(self, signal):
            return Features(summary=dict(self.model))

    plugin = studies.plugin(features={"shared": Shared})
    summary = engine_for(tmp_path, clips(tmp_path, 4), "shared", [plugin], jobs=1).extract().summary("audio")
    assert summary["load"].nunique() == 1


@pytest.mark.slow
@pytest.mark.parametrize("load_seconds", [0, 100])
def test_threads_never_use_one_instance_at_once(tmp_path, monkeypatch, load_seconds):
    clock, built = [0.0], []
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    class Careless:
        reads = Waveform

        def __init__(self):
            clock[0] += load_seconds
            built.append(self)

        def extract(self, signal):
            self.held = signal
            np.sort(np.random.default_rng(0).random(200_000))  # This lets other threads run.
            return Features(summary={"level": float(self.held.samples.mean())})

    engine = engine_for(tmp_path, clips(tmp_path, 12), "careless", [studies.plugin(features={"careless": Careless})])
    engine.fit()
    inputs = [{"audio": Waveform(np.full(200, 0.1 + n / 100), RATE)} for n in range(16)]
    alone = [engine.predict(each).probabilities for each in inputs]
    with ThreadPoolExecutor(4) as threads:
        assert [prediction.probabilities for prediction in threads.map(engine.predict, inputs)] == alone
    assert len(built) <= (1 if load_seconds else 4)


class Placed(Level):
    def __init__(self, log: str, device: str = "cpu") -> None:
        super().__init__(log)
        note(log, f"built {device}")

    def extract(self, signal):
        note(self.log, f"asked {devices.device()}")
        return super().extract(signal)


PLACED = studies.plugin(features={"placed": Placed})


def told(log):
    return {value for kind in ("built", "asked") for _, value in notes(log, kind)}


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)


@pytest.mark.slow
@pytest.mark.parametrize(("asked", "given"), [("auto", "cuda"), ("cuda", "cuda"), ("cpu", "cpu")])
def test_components_are_told_the_device_wherever_they_run(tmp_path, log, gpu, asked, given):
    rows = clips(tmp_path, 12)
    engine = engine_for(tmp_path, rows, {"name": "placed", "log": log}, [PLACED], device=asked).fit()
    sound = Waveform(np.full(RATE, 0.2), RATE)
    engine.predict({"audio": sound})
    list(engine.timeline({"audio": sound}))
    list(engine.stream().run([("audio", sound)]))
    assert told(log) == {given}


@pytest.mark.slow
def test_the_device_is_no_part_of_a_model_or_of_the_cache(tmp_path, log, gpu):
    rows, features = clips(tmp_path, 12), {"name": "placed", "log": log}
    engine_for(tmp_path, rows, features, [PLACED], device="cuda").fit().save(tmp_path / "model")
    assert b'"device"' not in zipfile.ZipFile(tmp_path / "model").read("index.json")
    engine_for(tmp_path, rows, features, [PLACED], device="cpu").extract()
    assert told(log) == {"cuda"}
    cuefuse.Engine.load(tmp_path / "model", [PLACED], device="cpu").predict({"audio": tmp_path / rows[0]["audio"]})
    assert told(log) == {"cuda", "cpu"}


def test_a_saved_classifier_gets_the_device_of_the_run_that_loads_it(tmp_path, gpu):
    used = []

    class Coin:
        def __init__(self, device: str = "cpu") -> None:
            self.device = device

        def fit(self, X, y):
            return self

        def predict_proba(self, X):
            used.append(self.device)
            return np.full((len(X), 2), 0.5)

    plugins, rows = [studies.plugin(classifiers={"coin": Coin})], studies.add_table(tmp_path, studies.people())
    studies.engine(tmp_path, rows, {"table": studies.lane(classifier="coin")}, plugins).fit().save(tmp_path / "model")
    cuefuse.Engine.load(tmp_path / "model", plugins, device="cpu").predict({"table": {"x": 1.0, "noise": 0.0}})
    assert (used[0], used[-1]) == ("cuda", "cpu")


@pytest.mark.slow
def test_a_worker_resolves_the_device_itself(tmp_path, log, gpu):
    """Only this process has the made-up GPU."""
    rows, features = clips(tmp_path, 2), {"name": "placed", "log": log}
    if devices._count_gpus():
        pytest.skip("The workers have a real GPU.")
    with pytest.raises(cuefuse.InputError, match="cuda"):
        engine_for(tmp_path, rows, features, [PLACED], device="cuda", jobs=1).extract()
    engine_for(tmp_path, rows, features, [PLACED], jobs=1).extract()
    assert told(log) == {"cpu"}


def test_an_option_called_device_that_is_set_or_means_a_sensor_is_left_alone(tmp_path, log, gpu):
    class Sensor(Level):
        def __init__(self, log: str, device: str = "wristband") -> None:
            super().__init__(log)
            note(log, f"built {device}")

    plugins = [PLACED, studies.plugin("more", features={"sensor": Sensor})]
    for features in ({"name": "sensor", "log": log}, {"name": "placed", "log": log, "device": "mps"}):
        engine_for(tmp_path, clips(tmp_path, 2), features, plugins).extract()
    assert {value for _, value in notes(log, "built")} == {"wristband", "mps"}


@pytest.mark.parametrize(("device", "message"), [("cuda", "cannot use one"), ("gpu", '"auto", "cpu" or "cuda"')])
def test_a_device_that_cannot_be_had_is_refused_at_once(tmp_path, cli, monkeypatch, device, message):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    study = studies.write_study(tmp_path, studies.add_table(tmp_path, studies.people()))
    with pytest.raises(cuefuse.InputError, match=message):
        cuefuse.Engine.from_config(study, device=device)
    for command in ("extract", "evaluate", "train"):
        done = cli(command, study, "--device", device, "--out", tmp_path / "out")
        assert done.status and message in " ".join(done.err.split())
