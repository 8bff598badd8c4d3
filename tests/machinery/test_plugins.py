"""The five hooks, as a plugin's author uses them and as one gets them wrong."""

import importlib
import sys
import textwrap
from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import cuefuse
import studies
from cuefuse import Features, InputError, PluginError
from studies import add_table, add_texts, lane, people, plugin


@pytest.mark.slow
def test_one_object_brings_a_signal_reader_extractor_classifier_modality_and_fuser(tmp_path):
    @dataclass
    class Sweat:
        level: float

    class SweatReader:
        gives, suffixes = Sweat, (".eda.txt",)

        def read(self, path):
            return Sweat(float(path.read_text()))

    class Level:
        reads = Sweat

        def extract(self, signal):
            return Features(summary={"level": signal.level, "unmeasured": np.nan})

    class Nearest:
        def fit(self, X, y, feature_names, class_names):
            self.means_ = np.array([X[y == number].mean() for number in np.unique(y)])
            self.names_ = feature_names, class_names

        def predict_proba(self, X):
            near = np.exp(-np.abs(X - self.means_))
            return near / near.sum(axis=1, keepdims=True)

        def details(self, X):
            return [{"names": self.names_, "level": row[0]} for row in X]

    class Surest:
        def predict_proba(self, P):
            return P[np.arange(len(P)), np.nan_to_num(P).max(axis=2).argmax(axis=1)]

    class Plugin:
        @cuefuse.hookimpl
        def cuefuse_readers(self):
            return {"sweat": SweatReader}

        @cuefuse.hookimpl
        def cuefuse_features(self):
            return {"level": Level}

        @cuefuse.hookimpl
        def cuefuse_classifiers(self):
            return {"nearest": Nearest}

        @cuefuse.hookimpl
        def cuefuse_modalities(self):
            return {"skin": cuefuse.Modality(features=["level"], classifier="nearest")}

        @cuefuse.hookimpl
        def cuefuse_fusers(self):
            return {"surest": Surest}

    rows = add_table(tmp_path, people())
    studies.add_files(
        tmp_path, rows, "eda", ".eda.txt", lambda path, label, n: path.write_text(f"{4 * label + n / 20}")
    )
    lanes = {"hand": {"kind": "skin", "input": "eda"}, "table": lane()}
    engine = studies.engine(tmp_path, rows, lanes, [Plugin()], fusion={"rule": "surest"})
    assert engine.evaluate().metrics["modalities"]["hand"]["accuracy"] == 1
    engine.check_savable()
    engine.fit().save(tmp_path / "model")
    prediction = cuefuse.Engine.load(tmp_path / "model", plugins=[Plugin()]).predict({"eda": Sweat(4.5)})
    assert prediction == engine.predict({"eda": Sweat(4.5)}) and prediction.best == "truth"
    assert prediction.modalities["hand"].details == {"names": (["level"], ["lie", "truth"]), "level": 4.5}
    with pytest.raises(InputError, match="No plugin has the modality 'skin'"):
        studies.engine(tmp_path, rows, lanes)


@pytest.mark.slow
def test_a_bare_scikit_learn_class_gets_options_balancing_weights_and_the_summaries(tmp_path):
    rows = add_table(tmp_path, people(6, each=3))
    lanes = {"t": lane(classifier={"name": "plain", "C": 0.3})}
    engine = studies.engine(tmp_path, rows, lanes, [plugin(classifiers={"plain": LogisticRegression})]).fit()
    X = engine.extract().summary("t").to_numpy()
    reference = LogisticRegression(C=0.3, class_weight="balanced").fit(X, [row["label"] for row in rows])
    found = [list(p.modalities["t"].probabilities.values()) for p in engine.predict_manifest(tmp_path / "manifest.csv")]
    np.testing.assert_allclose(found, reference.predict_proba(X), atol=1e-6)


def test_a_module_with_postponed_annotations_has_its_options_checked(tmp_path):
    source = """
        from __future__ import annotations
        from typing import Literal
        import cuefuse

        class Count:
            reads = cuefuse.Text
            def __init__(self, of: Literal["we", "home"], gain: float = 1.0):
                self.of, self.gain = of, gain
            def extract(self, signal):
                return cuefuse.Features({"n": self.gain * signal.text.count(self.of)})

        @cuefuse.hookimpl
        def cuefuse_features():
            return {"count": Count}
    """
    module = studies.module_from(tmp_path / "counting.py", source)
    (tmp_path / "a.txt").write_text("we, we")

    def count(**options):
        lanes = {"t": lane("text", features={"name": "count", **options})}
        return studies.engine(tmp_path, [{"id": "a", "text": "a.txt"}], lanes, module).extract().summary("t").n.item()

    assert count(of="we", gain=2) == 4
    with pytest.raises(InputError, match=r"plugin counting.*needs the option 'of'.*gain = 'x'"):
        count(gain="x")
    with pytest.raises(InputError, match="'we' or 'home'"):
        count(of="they")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a module under the entry point, for this test."""
    site, names = tmp_path / "site", []

    def add(name, source):
        (info := site / f"{name}-1.2.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[cuefuse]\n{name} = {name}\n")
        (site / f"{name}.py").write_text(textwrap.dedent(source))
        monkeypatch.syspath_prepend(site)
        names.append(name)
        return site

    yield add
    for name in names:
        sys.modules.pop(name, None)


@pytest.mark.parametrize("source", ["import no_such_library", "raise SystemExit('no_such_library')"])
def test_a_plugin_that_fails_on_import_is_shown_and_stops_only_studies_that_need_it(tmp_path, install, cli, source):
    install("shaky", source)
    listed = cli("plugins")
    assert listed.status == 0 and "logistic" in listed.out
    assert "The plugin shaky failed to load" in listed.out and "no_such_library" in listed.out
    rows = add_table(tmp_path, people(2))
    assert len(studies.engine(tmp_path, rows).extract().summary("table")) == 4
    done = cli("extract", studies.write_study(tmp_path, rows, {"t": lane(features="tremor")}), "--out", tmp_path / "o")
    assert done.status == 2 and "tremor" in done.err and "no_such_library" in done.err


def test_a_component_given_as_text_that_fails_on_import_is_shown_and_stops_only_its_users(tmp_path, install, cli):
    source = """
        import cuefuse

        @cuefuse.hookimpl
        def cuefuse_features():
            return {"deep": "lazy_deep:Deep", "lost": "lazy_lost:Lost"}
    """
    (install("lazy", source) / "lazy_deep.py").write_text("import no_such_library")
    assert studies.engine(tmp_path, people()).lanes == ("table",)
    listed = cli("plugins").out
    assert ["extractor", "deep", "lazy", "1.2"] in [line.split() for line in listed.splitlines()]
    assert "'lazy_lost'" in listed and "no_such_library" in listed and cli("plugins", "--load").out == listed
    with pytest.raises(PluginError, match=r"'deep' of plugin lazy cannot be imported.*no_such_library"):
        studies.engine(tmp_path, people(), {"t": lane(features="deep")})


def test_the_listing_shows_options_in_80_columns(install, cli, monkeypatch):
    source = """
        from typing import Annotated, Literal
        from pydantic import Field

        class Count:
            'Counts things.\\n\\nAt length.'
            extract = len
            def __init__(self, of: Literal["a", "b"], gain: Annotated[float, Field(gt=0)] = 1.5, n: int | None = None):
                pass
    """
    hooks = "import cuefuse\ncuefuse_features = cuefuse.hookimpl(lambda: {'count': 'tally_count:Count'})"
    (install("tally", hooks) / "tally_count.py").write_text(textwrap.dedent(source))
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    listed = cli("plugins").out
    assert 'Counts things.\n    of: "a" | "b" (required); gain: float >0 = 1.5; n: int (optional)' in listed
    assert max(map(len, listed.splitlines())) <= 80 and "Broken" not in listed
    assert "At length." not in listed and "At length." in cli("plugins", "show", "count").out


@pytest.mark.slow
@pytest.mark.parametrize("edit", ["GAIN = 2", "WEIGHTS *= 2", "def level(): return 2"])
def test_features_of_code_that_differs_from_its_file_are_not_served_for_the_file(tmp_path, install, edit):
    source = """
        import cuefuse, numpy

        GAIN, WEIGHTS = 1, numpy.ones(1)

        def level():
            return GAIN * WEIGHTS.sum()

        class Level:
            reads = cuefuse.Text

            def extract(self, signal):
                return cuefuse.Features({"level": level()})

        cuefuse_features = cuefuse.hookimpl(lambda: {"level": Level})
    """
    install("drifting", source)
    rows, lanes = add_texts(tmp_path, people(2)), {"t": lane("text", features="level")}
    module = importlib.import_module("drifting")
    exec(edit, vars(module))
    assert set(studies.engine(tmp_path, rows, lanes).extract().summary("t")["level"]) == {2}
    del sys.modules["drifting"]
    assert set(studies.engine(tmp_path, rows, lanes).extract().summary("t")["level"]) == {1}


def test_a_name_that_two_plugins_claim_is_an_error_only_where_it_is_used(tmp_path):
    rows, rival = add_table(tmp_path, people(2)), plugin("rival", classifiers={"logistic": LogisticRegression})
    with pytest.raises(PluginError, match="cuefuse_learners, rival"):
        studies.engine(tmp_path, rows, plugins=[rival])
    assert studies.engine(tmp_path, rows, {"t": lane(classifier="lda")}, [rival, rival]).lanes == ("t",)


def test_two_readers_of_one_suffix_need_a_choice_and_the_longer_suffix_wins(tmp_path):
    def reader(suffix):
        return type(
            "Loud", (), {"gives": cuefuse.Text, "suffixes": (suffix,), "read": lambda _, path: cuefuse.Text("!")}
        )

    for name in ("a.TXT", "a.loud.txt"):
        (tmp_path / name).write_text("word")
    same, longer = ([plugin(readers={"loud": reader(suffix)})] for suffix in (".txt", ".loud.txt"))
    rivals = [plugin(readers={"loud": reader(".txt"), "louder": reader(".txt")})]
    with pytest.raises(PluginError, match=r"'loud' of plugin toy.*'louder' of plugin toy"):
        cuefuse.read(tmp_path / "a.TXT", cuefuse.Text, plugins=rivals)
    # One that the caller passes in comes before one that is installed.
    assert cuefuse.read(tmp_path / "a.TXT", cuefuse.Text, plugins=same).text == "!"
    assert cuefuse.read(tmp_path / "a.TXT", cuefuse.Text, plugins=same, name="text").text == "word"
    assert cuefuse.read(tmp_path / "a.TXT", cuefuse.Text, plugins=longer).text == "word"
    assert cuefuse.read(tmp_path / "a.loud.txt", cuefuse.Text, plugins=longer).text == "!"


def fail(error):
    raise error


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["classifiers", "fusers"])
@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda n: np.full(n, 0.5), "shape"),
        (lambda n: np.full((n, 3), 1 / 3), "shape"),
        (lambda n: np.full((n, 2), 0.7), "sum to one"),
        (lambda n: np.full((n, 2), np.nan), "NaN"),
        (lambda n: np.tile([1.5, -0.5], (n, 1)), "negative"),
        (lambda n: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_wrong_probabilities_name_the_plugin(tmp_path, kind, answer, message):
    class Wrong:
        def fit(self, X, y): ...

        def predict_proba(self, X):
            return answer(len(X))

    lanes = {"a": lane(classifier="wrong" if kind == "classifiers" else "logistic"), "b": lane()}
    fusion = {"rule": "wrong" if kind == "fusers" else "mean", "calibrate": False}
    rows, plugins = add_table(tmp_path, people(4)), [plugin(**{kind: {"wrong": Wrong}})]
    with pytest.raises(PluginError, match=f"'wrong' of plugin toy.*{message}"):
        studies.engine(tmp_path, rows, lanes, plugins, fusion=fusion).evaluate()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda text: Features({text: 1}), "same features for every recording"),
        (lambda text: {"a": 1}, "must return cuefuse.Features"),
        (lambda text: Features(frames=np.zeros((2, 2, 2))), "time steps × columns"),
        (lambda text: Features(frames=np.zeros((2, 2)), columns=["a", "a"]), "several columns named a"),
        (lambda text: Features(frames=np.zeros((2, 2)), times=[0]), "times has shape"),
        (lambda text: fail(KeyError("oops")), r"failed on \d.txt: KeyError"),
    ],
)
def test_a_faulty_extractor_is_named(tmp_path, answer, message):
    class Wrong:
        reads = cuefuse.Text

        def extract(self, signal):
            return answer(signal.text)

    rows, lanes = add_texts(tmp_path, people(2)), {"t": lane("text", features="wrong")}
    with pytest.raises(cuefuse.CuefuseError, match=f"'wrong' of plugin toy.*{message}"):
        studies.engine(tmp_path, rows, lanes, [plugin(features={"wrong": Wrong})]).extract()


@pytest.mark.parametrize(
    ("given", "settings", "message"),
    [
        (object(), {}, "no function marked with @cuefuse.hookimpl"),
        (plugin(feature={}), {}, "Did you mean 'cuefuse_features'"),
        (plugin(features=["a"]), {}, "must return {name: component}"),
        (plugin(features={"a": len}), {"features": "a"}, "must be a class"),
        (plugin(features={"a": type("A", (), {"extract": len})}), {"features": "a"}, "`reads`"),
        (plugin(classifiers={"a": LinearSVC}), {"classifier": "a"}, "has no `predict_proba`"),
        (plugin(modalities={"a": cuefuse.Modality([LinearSVC], "svm")}), {"kind": "a"}, "by name"),
    ],
)
def test_a_malformed_plugin_is_refused_before_any_work(tmp_path, given, settings, message):
    with pytest.raises(PluginError, match=message):
        studies.engine(tmp_path, people(), {"t": lane(**settings)}, [given])


def test_a_reader_that_stumbles_costs_one_recording(tmp_path):
    class Fussy:
        gives, suffixes = cuefuse.Text, (".say",)

        def read(self, path):
            return cuefuse.Text(path.read_bytes().decode("ascii"))

        def duration(self, path):
            return len(self.read(path).text)

    rows = studies.add_files(
        tmp_path, people(1), "text", ".say", lambda path, label, n: path.write_text("aé"[n], "utf-8")
    )
    rows = [row | {"start": 0} for row in rows]
    (absent,) = (
        studies.engine(tmp_path, rows, {"t": lane("text")}, [plugin(readers={"fussy": Fussy})]).extract().absent["t"]
    )
    assert absent["failed"] and "'fussy' of plugin toy cannot read 1.say" in absent["reason"]
