"""What is kept between runs, and that nothing stale or damaged comes back."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import BaseEstimator

import cuefuse
import studies
from cuefuse._execution import Executor
from cuefuse._extraction.cache import BLOCK, Cache
from cuefuse._files.atomic import atomic
from cuefuse._files.digests import digest
from cuefuse._model.dataset import Dataset
from cuefuse._model.recording_list import RecordingList
from cuefuse._registry import source
from studies import lane

PLUGIN = """
    from pathlib import Path
    import cuefuse

    CALLS = []

    def bonus():
        return 0

    class Length:
        reads = cuefuse.Text

        def __init__(self, gain: float = 1.0, weights: Path | None = None, also: str = ""):
            self.gain = gain + sum(float(Path(file).read_text()) for file in (weights, also) if file)

        def extract(self, signal):
            CALLS.append(signal.text)
            if signal.text == "quiet":
                raise cuefuse.NoSignal("nothing was said")
            if signal.text == "torn":
                raise cuefuse.UnreadableFile("the page is torn")
            return cuefuse.Features({"length": self.gain * len(signal.text) + bonus()})

    @cuefuse.hookimpl
    def cuefuse_features():
        return {"length": Length}
"""


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "a.txt").write_text("abc")
    return studies.module_from(tmp_path / "lengths.py", PLUGIN)


def engine(folder, plugin, files=("a.txt",), **options):
    rows = [{"id": name, "text": name} for name in files]
    return studies.engine(folder, rows, {"t": lane("text", features={"name": "length", **options})}, [plugin])


def length(engine):
    return engine.extract().summary("t").length.iloc[0]


def test_the_cache_follows_content_and_options_not_names_or_dates(tmp_path, plugin):
    assert length(engine(tmp_path, plugin)) == 3
    path = (tmp_path / "a.txt").rename(tmp_path / "b.txt")
    assert length(engine(tmp_path, plugin, ["b.txt"], gain=1.0)) == 3 and plugin.CALLS == ["abc"]
    assert length(engine(tmp_path, plugin, ["b.txt"], gain=2)) == 6
    before = path.stat()
    path.write_text("xyz")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert length(engine(tmp_path, plugin, ["b.txt"])) == 3 and plugin.CALLS[-1] == "xyz"


@pytest.mark.parametrize("option", ["weights", "also"])
def test_a_changed_option_file_is_noticed_even_by_a_running_engine(tmp_path, plugin, option):
    (weights := tmp_path / "w.dat").write_text("1")
    running = engine(tmp_path, plugin, **{option: str(weights)})
    assert length(running) == 6
    weights.write_text("2")
    assert length(running) == 9
    weights.write_text("1")
    assert length(engine(tmp_path, plugin, **{option: str(weights)})) == 6 and len(plugin.CALLS) == 2


def test_a_change_anywhere_in_the_plugins_source_is_noticed(tmp_path, plugin):
    assert length(engine(tmp_path, plugin)) == 3
    again = studies.module_from(tmp_path / "lengths.py")
    assert length(engine(tmp_path, again)) == 3 and not again.CALLS
    changed = studies.module_from(tmp_path / "lengths.py", PLUGIN.replace("return 0", "return 1"))
    assert length(engine(tmp_path, changed)) == 4


@pytest.mark.slow
def test_a_change_in_another_module_of_the_plugins_package_is_noticed(tmp_path, plugin):
    package = tmp_path / "pack"
    package.mkdir()
    studies.module_from(package / "__init__.py", PLUGIN.replace("return 0", "from pack.bonus import B; return B"))
    code = """
        import pathlib, pack, studies
        lanes = {"t": studies.lane("text", features="length")}
        found = studies.engine(pathlib.Path(), [{"id": "a", "text": "a.txt"}], lanes, [pack]).extract()
        print(found.summary("t").length.item(), len(pack.CALLS))
    """
    printed = []
    for bonus in (1, 1, 20):
        (package / "bonus.py").write_text(f"B = {bonus}")
        printed += studies.python(code, cwd=tmp_path).splitlines()
    assert printed == ["4.0 1", "4.0 0", "23.0 1"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("made", "use"),
    [
        (float, lambda kept: kept),
        (lambda n: {"n": [n]}, lambda kept: kept["n"][0]),
        (lambda n: np.full(2000, n), np.mean),
        (lambda n: lambda: n, lambda kept: kept()),
    ],
)
def test_classes_from_one_function_are_told_apart_by_what_they_capture(tmp_path, plugin, made, use):
    def capturing(kept):
        class Length:
            reads = cuefuse.Text

            def extract(self, signal):
                return cuefuse.Features({"length": use(kept)})

        return studies.plugin(features={"length": Length})

    assert [length(engine(tmp_path, capturing(made(n)))) for n in (1, 2)] == [1, 2]


def test_code_without_a_file_is_never_cached(tmp_path, plugin):
    typed = type(os)("typed")
    exec(PLUGIN.replace("\n    ", "\n"), vars(typed))
    assert [length(engine(tmp_path, typed)) for _ in range(2)] == [3, 3] and len(typed.CALLS) == 2


def test_an_installed_librarys_base_class_is_not_read(monkeypatch):
    class Mine(BaseEstimator):
        def extract(self, signal): ...

    read = []
    monkeypatch.setattr(
        Path, "open", lambda path, *how, real=Path.open, **rest: read.append(path) or real(path, *how, **rest)
    )
    assert source.source_digest(Mine) and Path(__file__) in read
    assert not any("sklearn" in path.parts for path in read)


def test_no_signal_is_cached_and_a_failure_is_not(tmp_path, plugin):
    for text in ("quiet", "torn"):
        (tmp_path / f"{text}.txt").write_text(text)
    first, second = (engine(tmp_path, plugin, ["quiet.txt", "torn.txt"]).extract().absent["t"] for _ in range(2))
    assert first == second
    assert [(entry["reason"], entry["failed"]) for entry in first] == [
        ("nothing was said", False),
        ("the page is torn", True),
    ]
    assert sorted(plugin.CALLS) == ["quiet", "torn", "torn"]


@pytest.mark.slow
@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_a_truncated_entry_is_made_again(tmp_path, plugin, kept):
    length(engine(tmp_path, plugin))
    (entry,) = Path(os.environ["CUEFUSE_CACHE"]).rglob("*.zip")
    entry.write_bytes(entry.read_bytes()[: int(kept * entry.stat().st_size)])
    assert [length(engine(tmp_path, plugin)) for _ in range(2)] == [3, 3] and len(plugin.CALLS) == 2


@pytest.mark.slow
def test_an_altered_entry_is_a_miss_or_unharmed(tmp_path):
    cache, key = Cache(tmp_path), "ab" * 32
    cache.put(key, {"values": np.arange(3.0), "names": ("a", "b")})
    (entry,) = tmp_path.rglob("*.zip")
    whole = entry.read_bytes()

    @settings(max_examples=400)
    @given(st.integers(0, len(whole) - 1), st.sampled_from([0, 1, 8, 12, 14, 64, 255]))
    def check(place, byte):
        entry.write_bytes(whole[:place] + bytes([byte]) + whole[place + 1 :])
        found = cache.get(key)
        assert found is None or (found["values"].tolist(), found["names"]) == ([0, 1, 2], ("a", "b"))

    check()


def test_a_cache_that_cannot_be_written_costs_only_speed(tmp_path, plugin, monkeypatch):
    monkeypatch.setenv("CUEFUSE_CACHE", str(tmp_path / "a.txt" / "below a file"))
    assert length(engine(tmp_path, plugin)) == 3


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "model").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as file:
        file.write(b"half")
        file.flush()
        assert path.read_text() == "old"
        raise KeyboardInterrupt
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("model", "old")]


def fill(cache, numbers):
    """Entries of one block each."""
    for number in numbers:
        cache.put(digest(number), {"number": number})


def blocks(folder):
    return sum(-(-path.stat().st_size // BLOCK) for path in folder.rglob("*.zip"))


def test_a_full_cache_drops_what_was_used_longest_ago_and_never_passes_its_limit(tmp_path):
    cache = Cache(tmp_path, 20 * BLOCK)
    fill(cache, range(20))
    for age, entry in enumerate(cache.entries()):
        os.utime(entry.path, (age, age))
    assert blocks(tmp_path) == 20 and cache.get(digest(3))
    for number in range(20, 30):
        fill(cache, [number])
        assert blocks(tmp_path) <= 20
    assert all(cache.get(digest(number)) for number in (3, *range(20, 30)))


@pytest.mark.slow
def test_entries_are_listed_only_when_the_cache_is_new_or_full(tmp_path, monkeypatch):
    listings, entries = [], Cache.entries
    monkeypatch.setattr(Cache, "entries", lambda self: listings.append(1) or entries(self))
    fill(cache := Cache(tmp_path, 100 * BLOCK), range(100))
    cache.tidy()
    assert len(listings) == 1
    fill(cache, range(100, 200))
    assert len(listings) == 6


def test_a_cache_without_a_tally_and_a_lowered_limit_are_brought_within_it(tmp_path):
    fill(Cache(tmp_path), range(30))
    (tmp_path / "cuefuse.tally").unlink()
    fill(Cache(tmp_path, 20 * BLOCK), [30])
    assert blocks(tmp_path) == 16
    Cache(tmp_path, 10 * BLOCK).tidy()
    assert blocks(tmp_path) == 8


@pytest.mark.slow
def test_runs_that_share_a_full_cache_get_right_entries_or_none(tmp_path):
    def run(first):
        cache, found = Cache(tmp_path, 50 * BLOCK), []
        for number in range(first, first + 200):
            fill(cache, [number])
            found.append((cache.get(digest(number - 5)) or {"number": None})["number"] in (None, number - 5))
        return all(found)

    with ThreadPoolExecutor(4) as runs:
        assert all(runs.map(run, (0, 0, 100, 1000)))
    # Of 500 entries. The tally takes no lock, so each run may get a few past the limit.
    assert 30 <= blocks(tmp_path) <= 50 + 4 * 5 and not list(tmp_path.glob("*.tmp"))


def test_a_run_sweeps_what_a_killed_one_left_but_not_what_another_is_writing(tmp_path, plugin):
    old, new = (Path(os.environ["CUEFUSE_CACHE"], f"cuefuse-{digit * 32}.tmp") for digit in "01")
    old.touch(), new.touch(), os.utime(old, (0, 0))
    length(engine(tmp_path, plugin))
    assert new.exists() and not old.exists()


@pytest.mark.slow
def test_a_study_larger_than_the_cache_has_the_same_figures_and_series(tmp_path, monkeypatch):
    rows, found = studies.add_audio(tmp_path, studies.people(6)), []
    for gigabytes in ("1e-4", "0", "1"):
        monkeypatch.setenv("CUEFUSE_CACHE_GB", gigabytes)
        study = studies.engine(tmp_path, rows, {"a": lane("audio")})._study
        corpus = Dataset.measure(study, RecordingList.read(study), Executor(0), cache := Cache.default())
        series = corpus.series["a"]("mfcc")
        found.append(
            [corpus.learners["a"].data.matrix.tolist(), [table.to_numpy().tolist() for table in series.values()]]
        )
        assert (len(cache.entries()) < len(rows)) == (gigabytes != "1") and len(series) == len(rows)
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("word", ["clear", "--clear"])
def test_the_command_shows_and_clears_only_what_cuefuse_wrote(tmp_path, cli, monkeypatch, word):
    monkeypatch.setenv("CUEFUSE_CACHE", str(tmp_path))
    monkeypatch.setenv("CUEFUSE_CACHE_GB", "0.5")
    for name in ("notes.tmp", "data.zip", f"{digest(0)[:2]}/mine.zip", f"videos/{'a' * 32}.zip"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    fill(Cache.default(), range(3))
    shown = cli("cache").out
    assert all(part in shown for part in (str(tmp_path), "Entries: 3", "12.3 kB", "0.5 GB"))
    assert "Removed 3 entries" in cli("cache", word).out and sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("limit", ["5 GB", "-1", "nan"])
def test_a_limit_that_is_no_number_of_gigabytes_is_refused(cli, monkeypatch, limit):
    monkeypatch.setenv("CUEFUSE_CACHE_GB", limit)
    shown = cli("cache")
    assert shown.status == 2 and "CUEFUSE_CACHE_GB" in shown.err


def test_show_is_the_default_action(cli):
    assert cli("cache", "show").out == cli("cache").out != ""


def test_a_model_finds_what_its_study_measured_unless_it_needs_another_form(tmp_path):
    class Peak:
        reads = cuefuse.Waveform

        def extract(self, signal):
            with (tmp_path / "calls").open("a") as calls:
                calls.write(f"{signal.rate:g} ")
            return cuefuse.Features({"peak": float(signal.samples.max())})

    rows = studies.add_audio(tmp_path, studies.people(4))
    lanes = {"a": {"input": "audio", "features": "peak", "classifier": "logistic"}}
    engine = studies.engine(tmp_path, rows, lanes, [studies.plugin(features={"peak": Peak})])
    other = [{"id": "fast", "audio": studies.write_wav(tmp_path / "fast.wav", studies.tone(0.5, rate=16000), 16000)}]
    engine.extract(other)
    engine.fit().predict_manifest(tmp_path / "manifest.csv")
    assert (tmp_path / "calls").read_text().split() == ["16000"] + ["8000"] * len(rows)
    engine.predict_manifest(other)
    assert (tmp_path / "calls").read_text().split() == ["16000"] + ["8000"] * (len(rows) + 1)
