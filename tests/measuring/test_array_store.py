"""A large study's series stay out of memory, and no result shows it."""

import gc
import os
import pickle
import tempfile
import tracemalloc
from functools import partial

import numpy as np
import pytest

import cuefuse
import studies
from cuefuse._evaluation import reliance
from cuefuse._files import array_store as store
from cuefuse._files.array_store import ArrayStore, Scratch, StoredArray
from cuefuse._learning import attribution
from cuefuse._storage.outputs import write_csv
from studies import lane, people

SERIES_BYTES = 2**19


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("rows", [slice(None), slice(3, 7), slice(8, 20), slice(5, 5)])
def test_rows_come_back_as_they_were(tmp_path, monkeypatch, order, rows):
    monkeypatch.setattr(store, "HELD_BYTES", 0)
    frames, times = np.arange(30, dtype=np.float32).reshape(10, 3).copy(order), np.arange(10) / 7
    (own := ArrayStore.within(tmp_path)).expect(1)
    with Scratch() as keep:
        for kept in (own.put(frames, times), (keep(frames), keep(times))):
            for array, original in zip(kept, (frames, times), strict=True):
                assert isinstance(array, StoredArray)
                np.testing.assert_array_equal(np.asarray(array[rows]), original[rows], strict=True)
                assert np.asarray(array).strides == original.strides


def test_a_shelf_lasts_as_long_as_an_array_that_came_from_a_worker(tmp_path):
    (own := ArrayStore.within(tmp_path)).allowance = 0
    kept = pickle.loads(pickle.dumps(own.put(np.ones((4, 2)), None)[0]))
    del own
    assert np.asarray(kept).sum() == 8
    del kept
    assert not list(tmp_path.iterdir())


def test_a_run_removes_its_shelf_when_interrupted_and_a_killed_runs_a_day_later(tmp_path):
    killed, running = (tmp_path / f"cuefuse-{digit * 32}.series" for digit in "01")
    for folder in (killed, running, tmp_path / "other"):
        folder.mkdir()
        os.utime(folder, None if folder == running else (0, 0))
    with pytest.raises(KeyboardInterrupt), ArrayStore.within(tmp_path) as own:
        own.expect(10**9)
        kept, _ = own.put(np.ones((4, 2)), None)
        raise KeyboardInterrupt
    assert set(tmp_path.iterdir()) == {running, tmp_path / "other"}
    with pytest.raises(cuefuse.CuefuseError, match="cannot be read"):
        np.asarray(kept)


def test_without_a_place_to_write_a_series_stays_in_memory(tmp_path):
    frames = np.ones((4, 2))
    assert ArrayStore(tmp_path / "no" / "place", 0).put(frames, None)[0] is frames


class Noise:
    """A series of `SERIES_BYTES` from a few words."""

    reads = cuefuse.Text

    def extract(self, signal):
        frames = np.random.default_rng(list(signal.text.encode())).random((SERIES_BYTES // 32, 4))
        return cuefuse.Features(frames=frames, times=np.arange(len(frames)))


class Means:
    takes_features = True

    def fit(self, X, y):
        self.middle = np.mean([features.frames.mean() for features in X])

    def predict_proba(self, X):
        chances = np.array([0.5 + features.frames.mean() - self.middle for features in X])
        return np.column_stack([chances, 1 - chances])


@pytest.mark.slow
def test_a_study_holds_a_small_part_of_its_series(tmp_path, temporary, monkeypatch):
    plugins = [studies.plugin(features={"noise": Noise}, classifiers={"means": Means})]
    lanes = {"noise": {"kind": "text", "input": "text", "features": "noise", "classifier": "means"}}
    rows = studies.add_texts(tmp_path, people(60))
    engine = partial(studies.engine, tmp_path, rows, lanes, plugins, evaluation={"folds": 2})
    # Attribution takes the same time and memory whatever the study's size, so it is scaled down with the study.
    monkeypatch.setattr(attribution, "MAX_BATCH", SERIES_BYTES // 8)
    monkeypatch.setattr(reliance, "MAX_SERIES", 8)
    monkeypatch.setattr(reliance, "MIN_RECORDINGS", 8)
    expected = engine().evaluate().predictions
    monkeypatch.setattr(store, "HELD_BYTES", SERIES_BYTES)
    tracemalloc.start()
    try:
        found = engine().evaluate().predictions
        assert tracemalloc.get_traced_memory()[1] < len(rows) * SERIES_BYTES / 4
    finally:
        tracemalloc.stop()
    gc.collect()
    assert found.equals(expected) and not list(temporary.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"window": 2}, {"baseline": "subject"}], ids=str)
def test_series_on_a_shelf_are_written_and_learnt_from_alike(tmp_path, temporary, monkeypatch, options):
    def write(path, label, number):
        values = np.random.default_rng(number).normal(label, 1, (50, 2))
        studies.write_csv(path, [{"time": n / 10, "a": a, "b": b} for n, (a, b) in enumerate(values)])

    rows = studies.add_files(tmp_path, people(3), "table", ".csv", write)
    features = [{"name": "columns", "include": "a"}, {"name": "columns", "include": "b", "input": "again"}]
    classifier = {"name": "tcn-lstm", "epochs": 1, "width": 2, "tcn_layers": 0, "lstm_layers": 0}
    lanes = {"t": lane(features=features, classifier=classifier, **options)}
    rows, results = [row | {"again": row["table"]} for row in rows], []
    for held in (store.HELD_BYTES, 0):
        monkeypatch.setattr(store, "HELD_BYTES", held)
        engine = studies.engine(tmp_path, rows, lanes, fusion={"calibrate": False})
        extraction = engine.extract(frames=True)
        assert bool(list(temporary.glob("*.series"))) == (not held)
        extraction.write(out := tmp_path / str(held))
        files = {path.relative_to(out): path.read_bytes() for path in out.rglob("*.csv")}
        results.append((files, engine.evaluate().predictions.to_csv()))
    assert results[0] == results[1]


def test_a_section_can_load_the_series_of_some_recordings(tmp_path):
    plugins = [studies.plugin(features={"noise": Noise})]
    lanes = {"noise": {"kind": "text", "input": "text", "features": "noise"}}
    view = studies.engine(tmp_path, studies.add_texts(tmp_path, people(3)), lanes, plugins).evaluate().lanes["noise"]
    some, every = view.series("noise", ["r2_0", "r0_1"]), view.series("noise")
    assert list(some) == ["r0_1", "r2_0"] and all(some[name].equals(every[name]) for name in some)


def test_a_vocabulary_is_written_as_any_other_table(tmp_path):
    rows = studies.add_texts(tmp_path, people(3))
    rows[0]["id"], rows[1]["id"], rows[2]["text"] = '=a,"b"', "-x", ""
    extraction = studies.engine(tmp_path, rows, {"words": {"kind": "text", "input": "text"}}).extract()
    extraction.write(tmp_path / "out")
    table = extraction.summary("words").reset_index()
    write_csv(tmp_path / "plain.csv", list(table), table.itertuples(index=False))
    assert (tmp_path / "out" / "words.csv").read_bytes() == (tmp_path / "plain.csv").read_bytes()
