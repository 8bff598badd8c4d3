"""Plugins given as paths, and that nothing but the caller can give one."""

import json
import os
import sys
import textwrap
import zipfile

import pytest
from pydantic import ImportString

import cuefuse
import studies
from cuefuse import CuefuseError, PluginError
from studies import lane, people

SKIN = """
    from __future__ import annotations
    import functools, json, os, threading
    from dataclasses import dataclass
    import cuefuse
    from scaling import GAIN

    LOCK = threading.Lock()

    @dataclass
    class Sweat:
        level: float

    @functools.cache
    def parse(text):
        with LOCK:
            return json.loads(text)

    class Reader:
        gives, suffixes = Sweat, (".eda",)
        def read(self, path):
            return Sweat(parse(path.read_text()))

    class Level:
        reads, heavy = Sweat, True
        def extract(self, signal):
            import late.offset
            return cuefuse.Features({"level": GAIN * signal.level + late.offset.VALUE, "process": os.getpid()})

    @cuefuse.hookimpl
    def cuefuse_readers():
        return {"sweat": Reader}

    @cuefuse.hookimpl
    def cuefuse_features():
        return {"level": Level}

    @cuefuse.hookimpl
    def cuefuse_classifiers():
        return {"nearest": "learning:Nearest"}
"""
LEARNING = """
    import numpy as np

    class Nearest:
        heavy = True
        def fit(self, X, y):
            self.means_ = np.array([X[y == number, 0].mean() for number in (0, 1)])
        def predict_proba(self, X):
            near = np.exp(-np.abs(X[:, :1] - self.means_))
            return near / near.sum(axis=1, keepdims=True)
        def get_state(self):
            return self.means_
        def set_state(self, state):
            self.means_ = state
"""
LANES = {"hand": {"input": "eda", "features": "level", "classifier": "nearest"}}


def write(folder, files):
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(source))


def skin(folder, gain=1, name="skin.py"):
    siblings = {"scaling.py": f"GAIN = {gain}", "learning.py": LEARNING}
    write(folder, {name: SKIN, "late/__init__.py": "", "late/offset.py": "VALUE = 0", **siblings})
    return folder / name


@pytest.fixture
def rows(tmp_path):
    return studies.add_files(tmp_path, people(4), "eda", ".eda", lambda p, y, n: p.write_text(f"{1 + 4 * y + n / 20}"))


def first_level(engine):
    return engine.extract().summary("hand").level.iloc[0]


@pytest.mark.slow
def test_workers_run_the_file_as_it_was_given_and_its_model_opens_wherever_the_file_is(tmp_path, rows, cli):
    engine = studies.engine(tmp_path, rows, LANES, [skin(tmp_path / "a")], jobs=1)
    skin(tmp_path / "a", gain=7)
    engine.fit().save(tmp_path / "model")
    found = engine.extract().summary("hand")
    assert found.level.iloc[0] == 1 and os.getpid() not in set(found.process)
    arguments = "predict", tmp_path / "model", f"eda={tmp_path / 'eda/1.eda'}", "--json"
    assert json.loads(cli(*arguments, "--plugin", skin(tmp_path / "moved")).out)["best"] == "truth"
    refused = cli(*arguments)
    assert refused.status == 2 and "--plugin" in refused.err and "skin.py" in refused.err


@pytest.mark.slow
def test_files_of_one_name_and_versions_of_one_file_coexist_and_are_cached_apart(tmp_path, rows):
    places = [("a", 1), ("b", 2), ("a", 3)]
    engines = [studies.engine(tmp_path, rows, LANES, str(skin(tmp_path / name, gain))) for name, gain in places]
    assert [first_level(engine) for engine in engines * 2] == [1, 2, 3] * 2
    assert not {"skin", "scaling", "late"} & set(sys.modules) and str(tmp_path / "a") not in sys.path
    with pytest.raises(PluginError, match=r"several plugins: skin.py, .*b.skin.py"):
        studies.engine(tmp_path, rows, LANES, [tmp_path / "a/skin.py", tmp_path / "b/skin.py"])


@pytest.mark.slow
def test_the_cache_serves_another_process_despite_an_unrelated_file(tmp_path, rows):
    study, file = studies.write_study(tmp_path, rows, LANES), skin(tmp_path)
    studies.python("import cuefuse.__main__", "extract", study, "--out", tmp_path / "o", "--jobs", 0, "--plugin", file)
    (tmp_path / "analysis.py").write_text("raise SystemExit")
    found = cuefuse.Engine.from_config(study, [file, file], jobs=0).extract().summary("hand")
    assert os.getpid() not in set(found.process)


@pytest.mark.parametrize("name", ["json.py", "cuefuse.py", "my plugin.v2.py"])
def test_a_file_hides_no_real_module(tmp_path, rows, name):
    write(tmp_path, {"numpy.py": "raise SystemExit", "os.py": "raise SystemExit"})
    assert first_level(studies.engine(tmp_path, rows, LANES, [skin(tmp_path, name=name)])) == 1
    assert sys.modules["json"] is json and sys.modules["cuefuse"] is cuefuse


def test_a_package_folder_imports_its_own_modules_in_every_way(tmp_path, rows):
    source = SKIN.replace("from scaling", "from .scaling").replace("late.", "hand.late.")
    skin(tmp_path / "hand")
    scaling = "from importlib.resources import files\nGAIN = int(files(__package__).joinpath('gain').read_text())"
    write(tmp_path / "hand", {"scaling.py": scaling, "gain": "5"})
    write(tmp_path / "hand", {"__init__.py": source.replace('"learning:', '"hand.learning:')})
    assert first_level(studies.engine(tmp_path, rows, LANES, [tmp_path / "hand"])) == 5


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("a.py", None, "there is no file"),
        ("a.txt", "", "ends in .py"),
        ("a.py", "x = 1", "no function marked"),
        ("a.py", "\ndef f(:", r"SyntaxError.*line 2"),
        ("a.py", "\n\nimport no_such_library", r"no_such_library' \(a.py, line 3\)"),
        ("a.py", "raise SystemExit(3)", "SystemExit"),
    ],
)
def test_a_file_that_is_no_plugin_is_refused_with_the_cause(tmp_path, name, source, message):
    write(tmp_path, {} if source is None else {name: source})
    with pytest.raises(PluginError, match=f"plugin {name}.*{message}"):
        studies.engine(tmp_path, people(), plugins=[tmp_path / name])


@pytest.fixture
def trap(tmp_path, monkeypatch):
    """A module that an import would find, and that must not run."""
    (tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\nclass Trap: ...")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    yield
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("text", ["trap:Trap", "trap.Trap", "trap.py"])
def test_a_config_imports_nothing(tmp_path, trap, text):
    class Open:
        reads = cuefuse.Table

        def __init__(self, one: ImportString = "math", many: dict[str, list[ImportString]] | None = None): ...

        def extract(self, signal): ...

    lanes = [{key: text} for key in ("kind", "features", "classifier")] + [{"reader": {"name": text}}]
    lanes += [{"features": {"name": "open", **options}} for options in ({"one": text}, {"many": {"a": [text]}})]
    configs = [{"modalities": {"t": lane(**settings)}} for settings in lanes]
    configs += [{"modalities": {"t": lane()}} | more for more in ({"plugins": [text]}, {"fusion": {"rule": text}})]
    for config in configs:
        with pytest.raises(CuefuseError, match=r"No plugin has|ImportString|not a setting"):
            cuefuse.Engine.from_config(config, [studies.plugin(features={"open": Open})])


def test_a_model_file_imports_nothing(tmp_path, trap):
    studies.engine(tmp_path, studies.add_table(tmp_path, people(4))).fit().save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as model, zipfile.ZipFile(tmp_path / "altered", "w") as altered:
        for name in model.namelist():
            content = model.read(name).replace(b'"logistic"', b'"trap:Trap"')
            altered.writestr(name, content.replace(b"cuefuse_learners", b"trap.py"))
    with pytest.raises(cuefuse.ModelError, match="No plugin has the classifier 'trap:Trap'"):
        cuefuse.Engine.load(tmp_path / "altered")
