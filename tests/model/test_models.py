"""Training, predicting, and the model file."""

import io
import json
import os
import pickle
import shutil
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cuefuse
import studies
from cuefuse import Engine, InputError, ModelError
from studies import add_table, lane, people, plugin

NAMED = ("logistic", "lda", "svm", "knn", "tree", "forest", "naive-bayes", "adaboost", "boosting", "mlp")
QUICK = {"fusion": {"rule": "mean", "calibrate": False}, "evaluation": {"folds": 2}}
LOADING = """
    import json, sys
    import cuefuse

    engine = cuefuse.Engine.load(sys.argv[1], jobs=0, cache=False)
    print(json.dumps([p.to_dict() for p in engine.predict_manifest(sys.argv[2])]))
"""


def same_in_a_new_process(engine, folder):
    engine.check_savable()
    engine.fit().save(folder / "model")
    expected = [p.to_dict() for p in engine.predict_manifest(folder / "manifest.csv")]
    assert json.loads(studies.python(LOADING, folder / "model", folder / "manifest.csv")) == expected
    for name in engine.lanes:
        assert len({p["modalities"][name]["probabilities"]["lie"] for p in expected}) > 1, name


@pytest.mark.slow
def test_speech_words_tables_and_scores_give_the_same_in_a_new_process(tmp_path):
    rows = studies.add_audio(tmp_path, studies.add_texts(tmp_path, add_table(tmp_path, people(6))))
    random = np.random.default_rng(0)
    add_table(tmp_path, rows, "scores", features=lambda row: {"p_lie": random.random()})
    lanes = {
        "voice": {"kind": "speech", "input": "audio", "classifier": {"name": "tcn-lstm", "epochs": 2, "width": 8}},
        "words": lane("text"),
        "table": lane(),
        "scores": {"input": "scores"},
    }
    same_in_a_new_process(studies.engine(tmp_path, rows, lanes, evaluation={"folds": 2}), tmp_path)


@pytest.mark.slow
def test_every_named_classifier_gives_the_same_in_a_new_process(tmp_path):
    few_trees = {name: {"name": name, "n_estimators": 10} for name in ("forest", "adaboost", "boosting")}
    lanes = {name: lane(classifier=few_trees.get(name, name)) for name in NAMED}
    same_in_a_new_process(studies.engine(tmp_path, add_table(tmp_path, people(24)), lanes, **QUICK), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cls", "options"),
    [
        (RandomForestClassifier, {"n_estimators": 3}),
        (KNeighborsClassifier, {}),
        (HistGradientBoostingClassifier, {"max_iter": 3}),
    ],
)
def test_bare_scikit_learn_classifiers_survive_saving(tmp_path, cls, options):
    plugins, lanes = [plugin(classifiers={"bare": cls})], {"t": lane(classifier={"name": "bare", **options})}
    engine = studies.engine(tmp_path, add_table(tmp_path, people(30)), lanes, plugins, **QUICK).fit()
    engine.save(tmp_path / "model")
    loaded = Engine.load(tmp_path / "model", plugins, jobs=0)
    assert loaded.predict_manifest(tmp_path / "manifest.csv") == engine.predict_manifest(tmp_path / "manifest.csv")


class Piped:
    def __init__(self, shift: Path | None = None):
        self.shift = shift

    def fit(self, X, y):
        self.pipeline_ = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)

    def predict_proba(self, X):
        return self.pipeline_.predict_proba(X + float(self.shift.read_text()) if self.shift else X)


PIPED = [plugin("piping", classifiers={"piped": Piped})]
ROW = {"table": cuefuse.Table({"x": 1.5, "noise": 0.0})}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private-folder")
    rows = studies.add_texts(folder, add_table(folder, people(20), effect=6))
    rows[0]["text"] = ""
    config = studies.config(folder, rows, {"table": lane(classifier="piped"), "words": lane("text")})
    engine = Engine.from_config(config, PIPED, jobs=0, cache=False).fit()
    engine.save(folder / "model")
    return engine, folder / "model"


@pytest.mark.slow
def test_a_prediction_explains_itself(trained):
    engine, _ = trained
    found = engine.predict({"table": cuefuse.Table({"noise": 0.0, "x": 7.0, "extra": 1.0})})
    assert found.best == found.decision == "truth" and sum(found.probabilities.values()) == pytest.approx(1)
    assert found.modalities["table"].contribution > 0 and found.modalities["table"].probabilities["truth"] > 0.9
    assert found.modalities["words"] == cuefuse.LaneResult(absent="no 'text' was given")


@pytest.mark.slow
def test_with_every_lane_absent_there_is_no_decision_and_the_reasons_are_given(trained):
    found = trained[0].predict({"text": cuefuse.Text("?!"), "table": None})
    assert (found.best, found.decision) == (None, None)
    assert found.reason.startswith("every lane is absent. Give")
    assert [result.absent for result in found.modalities.values()] == ["no 'table' was given", "the text has no words"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"txt": "a.txt"}, "Did you mean 'text'"),
        ({"text": "we went home " * 99}, "there is no file we went"),
        ("a.txt", "Give the inputs by name"),
        ({"start": 2, "stop": "0:01"}, "must be before stop"),
    ],
)
def test_wrong_inputs_to_predict_are_explained(trained, inputs, message):
    with pytest.raises(InputError, match=message):
        trained[0].predict(inputs)


def test_an_engine_without_a_model_says_so(tmp_path):
    with pytest.raises(ModelError, match=r"Call fit\(\) first"):
        studies.engine(tmp_path, people()).predict({})


@pytest.mark.slow
def test_predicting_from_several_threads_gives_each_its_own_answer(trained):
    inputs = [{"table": cuefuse.Table({"x": x, "noise": 0.0}), "text": cuefuse.Text("we lie")} for x in range(16)]
    engine = Engine.load(trained[1], PIPED)
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(engine.predict, inputs)) == list(map(trained[0].predict, inputs))


@pytest.mark.slow
def test_predict_writes_nothing_starts_no_process_and_prints_nothing(tmp_path):
    rows = studies.add_audio(tmp_path, people(4))
    studies.engine(tmp_path, rows, {"voice": lane("audio")}).fit().save(tmp_path / "model")
    code = """
        import os, sys
        import cuefuse

        sys.dont_write_bytecode = True
        engine = cuefuse.Engine.load("model")

        def watch(event, arguments):
            writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
            if writes or event.startswith(("os.mkdir", "os.fork", "os.posix_spawn", "subprocess.", "socket.")):
                print(event, arguments)

        sys.addaudithook(watch)
        print(engine.predict({"audio": "audio/1.wav"}).best, "joblib" in sys.modules)
    """
    shutil.rmtree(os.environ["CUEFUSE_CACHE"])
    assert studies.python(code, cwd=tmp_path) == "truth False\n"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.slow
def test_a_model_describes_itself_and_holds_no_ids_or_paths(trained):
    engine, path = trained
    index = json.loads(members(path)["index.json"])
    assert (index["format"], index["classes"]) == (3, ["lie", "truth"])
    assert index["plugins"]["cuefuse_tables"] == cuefuse.__version__
    assert index["config"]["modalities"]["words"]["classifier"]["name"] == "logistic"
    assert Engine.load(path, PIPED).figures["fused"]["auc"] == engine.evaluate().metrics["fused"]["auc"]
    assert [entry["id"] for entry in engine.absent["words"]] == ["r0_0"]
    for private in (b"r0_0", b"r1_1", b'"s1"', b"private-folder", b"manifest.csv", os.fsencode(Path(__file__).parent)):
        assert private not in path.read_bytes()


class Trap:
    def __reduce__(self):
        return print, ("the trap ran",)


def with_trap(files):
    buffer = io.BytesIO()
    np.save(buffer, np.array([Trap()]), allow_pickle=True)
    return {name: buffer.getvalue() if name.endswith(".npy") else content for name, content in files.items()}


def with_stranger(files):
    (name,) = (name for name in files if name.endswith(".skops"))
    release, _, packed = files[name].partition(b"\n")
    inner = members(io.BytesIO(packed))
    inner["schema.json"] = inner["schema.json"].replace(b"sklearn.pipeline", b"this")
    return files | {name: release + b"\n" + zipped(inner)}


def replacing(old, new):
    return lambda whole, files: zipped({name: content.replace(old, new, 1) for name, content in files.items()})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda whole, files: b"", "damaged, cut short"),
        (lambda whole, files: whole[: len(whole) // 2], "damaged, cut short"),
        (lambda whole, files: whole.replace(b"truth", b"trout"), "damaged, cut short"),
        (lambda whole, files: pickle.dumps(Trap()), "not a cuefuse model"),
        (lambda whole, files: zipped({"index.json": "[1]"}), "not a cuefuse model"),
        (lambda whole, files: zipped(with_trap(files)), "damaged"),
        (lambda whole, files: zipped(with_stranger(files)), "this.Pipeline, which no installed plugin registered"),
        (replacing(b'"classes": ["lie"', b'"classes": [[7]'), r"\[7\] is out of place"),
        (replacing(b'"classes": ["lie"', b'"classes": ["new", "lie"'), "damaged"),
        (replacing(b'"format": 3', b'"format": 4'), "newer format 4.*Upgrade cuefuse"),
        (replacing(b'"name": "piped"', b'"name": "this:Class"'), "No plugin has the classifier"),
        (replacing(b'"class": "Piped"', b'"class": "Other"'), "It holds a Other"),
        (
            lambda whole, files: zipped(
                {k: b'"0.1"' + v[v.index(b"\n") :] if "skops" in k else v for k, v in files.items()}
            ),
            "scikit-learn==0.1",
        ),
    ],
)
def test_a_bad_model_file_is_refused_and_nothing_in_it_is_run(trained, tmp_path, capsys, change, message):
    (tmp_path / "bad").write_bytes(change(trained[1].read_bytes(), members(trained[1])))
    with pytest.raises(ModelError, match=message):
        Engine.load(tmp_path / "bad", PIPED)
    assert not capsys.readouterr().out


@pytest.mark.slow
def test_a_model_names_the_plugin_that_it_lacks(trained, cli):
    done = cli("predict", trained[1], "text=a.txt")
    assert done.status == 2 and "'piped'" in done.err and "piping" in done.err


@pytest.mark.slow
def test_a_model_notices_other_weights_and_finds_its_own_beside_it(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    lanes = {"t": lane(classifier={"name": "piped", "shift": "shift.dat"})}
    study = studies.write_study(old, add_table(old, people(4)), lanes)
    (old / "shift.dat").write_text("1")
    engine = Engine.from_config(study, PIPED, jobs=0).fit()
    engine.save(old / "model")
    expected = engine.predict(ROW)
    old.rename(new)
    assert Engine.load(new / "model", PIPED).predict(ROW) == expected
    (new / "shift.dat").write_text("2")
    with pytest.raises(ModelError, match=r"shift\.dat has changed"):
        Engine.load(new / "model", PIPED)
    (new / "shift.dat").unlink()
    with pytest.raises(ModelError, match="put it beside the model"):
        Engine.load(new / "model", PIPED)


class Locked(Piped):
    def __init__(self):
        self.lock = threading.Lock()


class LearnsAFunction(Piped):
    def fit(self, X, y):
        self.rule_ = lambda row: row[0] > 0


class LearnsFromSeries(LearnsAFunction):
    takes_features = True


class Forgetful(Piped):
    def get_state(self):
        return {"rule": Trap()}


class BadState(Forgetful):
    def set_state(self, state): ...


@pytest.mark.parametrize(
    ("kind", "cls"),
    [
        *(("classifiers", cls) for cls in (Locked, LearnsAFunction, LearnsFromSeries, Forgetful, BadState)),
        ("fusers", LearnsAFunction),
    ],
)
def test_what_could_not_be_saved_is_refused_before_any_file_is_read(tmp_path, kind, cls):
    settings = {"modalities": {"t": lane(classifier="odd" if kind == "classifiers" else "logistic")}}
    settings["fusion"] = {"rule": "odd" if kind == "fusers" else "mean"}
    with pytest.raises(ModelError, match=r"'odd' of plugin toy.*set_state"):
        Engine.from_config(settings, [plugin(**{kind: {"odd": cls}})]).check_savable()
