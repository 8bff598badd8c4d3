"""Files that are made once from weights."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from cuefuse.weights import ModelFolder, derived


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("CUEFUSE_WEIGHTS", str(tmp_path / "store"))
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "user" / name)
    return tmp_path / "store"


@pytest.fixture
def model(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "network").write_text("abc")
    return ModelFolder(tmp_path / "model")


class Capitals:
    calls = 0

    def __call__(self, source, target):
        self.calls += 1
        (target / "network").write_text((source / "network").read_text().upper())


def test_it_is_made_once_outside_the_model_and_again_for_other_weights(model, store):
    make, everyone = Capitals(), threading.Barrier(4)

    def ask(_):
        everyone.wait()
        return derived(model, "capitals", make)

    with ThreadPoolExecutor(4) as threads:
        (made,) = set(threads.map(ask, range(4)))
    assert make.calls == 1 and (made / "network").read_text() == "ABC" and made.is_relative_to(store)
    assert [path.name for path in model.path.iterdir()] == ["network"]
    (model.path / "network").write_text("xyz")
    assert (derived(model, "capitals", make) / "network").read_text() == "XYZ"


def test_a_failure_leaves_nothing_and_a_damaged_file_is_made_again(model, store):
    def fail(source, target):
        (target / "network").write_text("A")
        raise OSError("the disk is full")

    with pytest.raises(OSError, match="full"):
        derived(model, "capitals", fail)
    assert not list(store.rglob("network"))
    for damaged in ("A", "A\0C"):
        (derived(model, "capitals", Capitals()) / "network").write_text(damaged)
        assert (derived(model, "capitals", Capitals()) / "network").read_text() == "ABC"


@pytest.mark.parametrize("closed", [["store"], ["store", "user"]])
def test_it_is_kept_elsewhere_where_folders_cannot_be_written(model, tmp_path, closed):
    for name in closed:
        (tmp_path / name).write_text("A file in a folder's place stops even an administrator.")
    make = Capitals()
    made = derived(model, f"capitals-{len(closed)}", make)
    assert made == derived(model, f"capitals-{len(closed)}", make) and make.calls == 1
    assert (made / "network").read_text() == "ABC" and made.is_relative_to(tmp_path / "user") == ("user" not in closed)
