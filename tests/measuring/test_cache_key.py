"""Which changes to the code discard cached work, tried on a copy of the source."""

import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import pytest

import studies
from cuefuse._registry.imports import module_of, names_used

ROOT = Path(__file__).parents[2]
TOY = """
from dataclasses import dataclass
import cuefuse

RAN, ON_SPANS = [], []

@dataclass
class Count:
    letters: int

class Counter:
    reads, gives = cuefuse.Text, Count

    def session(self):
        return self

    def push(self, text):
        from cuefuse import layouts

        RAN.append("converter")
        return Count(len(text.text))

class Samples(Counter):
    reads = cuefuse.Waveform

    def push(self, sound):
        ON_SPANS.append(len(sound.samples))
        return Count(len(sound.samples))

class Letters:
    reads = Count

    def extract(self, count):
        RAN.append("extractor")
        return cuefuse.Features({"letters": count.letters})

@cuefuse.hookimpl
def cuefuse_readers():
    return {"counter": Counter, "samples": Samples}

@cuefuse.hookimpl
def cuefuse_features():
    return {"letters": Letters}
"""
RUN = """
import json, cuefuse, toy
from cuefuse._registry.registry import Registry
from cuefuse._registry.spec import Spec

lanes = {"t": {"input": "text", "features": "letters", "classifier": "logistic"}}
cuefuse.Engine.from_config({"manifest": "m.csv", "modalities": lanes}, plugins=[toy], jobs=0).extract()
ran = list(toy.RAN)
toy.RAN.clear()  # The values that a class reaches are part of its key.
cuefuse.Engine.from_config({"manifest": "spans.csv", "modalities": lanes}, plugins=[toy], jobs=0).extract()
names = {"pose", "video", "audio", "bvh", "sheet", "mfcc", "body-cues", "gait", "columns"}
found = [each for each in Registry().components if each.name in names and each.kind in ("reader", "extractor")]
keys = {each.name: Spec(each, each.load(), {}).fingerprint() for each in found}
print(json.dumps([cuefuse.__file__, ran, toy.ON_SPANS, keys]))
"""


class Copy:
    """The engine, the built-in plugins and a toy plugin, with a study of one recording that has been run once."""

    def __init__(self, folder):
        self.folder = folder
        for part in ("engine", "plugins"):
            shutil.copytree(ROOT / part, folder, dirs_exist_ok=True)
        (folder / "toy.py").write_text(TOY)
        (folder / "a.txt").write_text("some words")
        (folder / "m.csv").write_text("id,text\na,a.txt\n")
        (folder / "spans.csv").write_text("id,text,start,stop\na,a.wav,0.25,0.75\n")
        studies.write_wav(folder / "a.wav", studies.tone(1))
        self.digests = {}
        assert self.run()[0] == ["converter", "extractor"]

    def edit(self, *patterns):
        for pattern in patterns:
            files = list(self.folder.glob(pattern))
            assert files, pattern
            for file in files:
                file.write_bytes(file.read_bytes() + b"\nEDITED = True\n")

    def run(self):
        """Which of the toy's components ran, and the built-in components whose key is not as in the run before."""
        variables = os.environ | {"PYTHONPATH": str(self.folder), "CUEFUSE_CACHE": str(self.folder / "cache")}
        done = subprocess.run([sys.executable, "-c", RUN], cwd=self.folder, env=variables, capture_output=True)
        assert not done.returncode, done.stderr.decode()
        home, ran, self.on_spans, digests = json.loads(done.stdout)
        assert Path(home).is_relative_to(self.folder)
        changed = {name for name, digest in digests.items() if digest != self.digests.get(name)}
        self.digests = digests
        return ran, changed


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    return Copy(tmp_path_factory.mktemp("source"))


@pytest.mark.slow
def test_the_cache_outlives_changes_to_code_that_made_none_of_it(copy):
    unrelated = ("_report", "_cli", "_evaluation", "_learning", "_fusion", "_model", "_service", "_init", "testing")
    copy.edit(*(f"cuefuse/{package}/*.py" for package in unrelated), "cuefuse_learners/*.py", "cuefuse_blob/*.py")
    copy.edit("cuefuse/_engine.py", "cuefuse/_study/config.py", "cuefuse/weights/_http.py")
    (copy.folder / "cuefuse/_version.py").write_text('__version__ = "99.0"')
    (release := copy.folder / "cuefuse-99.0.dist-info").mkdir()
    (release / "METADATA").write_text("Name: cuefuse\nVersion: 99.0\n")
    (release / "entry_points.txt").write_text(distribution("cuefuse").read_text("entry_points.txt"))
    assert copy.run() == ([], set()) and not copy.on_spans


@pytest.mark.slow
@pytest.mark.parametrize("module", ["cutting", "measurement"])
def test_a_change_to_cutting_or_measuring_discards_features_but_not_converters_output(copy, module):
    copy.edit(f"cuefuse/_extraction/{module}.py")
    assert copy.run() == (["extractor"], {"mfcc", "body-cues", "gait", "columns"})
    assert copy.on_spans == [4000]  # What was converted after cutting is converted again.


@pytest.mark.slow
def test_a_change_to_a_public_module_discards_the_work_of_those_that_import_it(copy):
    copy.edit("cuefuse/layouts.py")
    ran, changed = copy.run()
    assert ran == ["converter", "extractor"] and {"pose", "bvh"} <= changed and not {"video", "audio"} & changed


@pytest.mark.slow
def test_a_change_to_how_converters_are_fed_discards_their_output(copy):
    copy.edit("cuefuse/_extraction/reading.py")
    assert copy.run() == (["converter", "extractor"], set(copy.digests))


@pytest.mark.slow
def test_a_change_to_a_plugin_discards_only_its_own_work(copy):
    copy.edit("toy.py", "cuefuse_pose/smoothing.py")
    (copy.folder / "cuefuse_speech/table.npy").write_bytes(b"data")
    assert copy.run() == (["converter", "extractor"], {"pose", "mfcc"})


@pytest.mark.parametrize(
    "code",
    [
        "import cuefuse.geometry",
        "from cuefuse import geometry as g",
        "from cuefuse.geometry import BODY",
        "import cuefuse as cf\nsize = len(cf.geometry.BODY)",
        "def f():\n  try: pass\n  finally: from cuefuse.geometry import *",
        "import importlib\nimportlib.import_module('cuefuse.geometry')",
        "if TYPE_CHECKING:\n  from cuefuse import layouts\nelse:\n  from cuefuse import geometry",
    ],
)
def test_every_way_to_import_a_module_counts(code):
    assert set(map(module_of, names_used(code.encode()))) == {"cuefuse.geometry"}
