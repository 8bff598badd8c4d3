"""An option that takes a hub name or a folder, through the cache and a saved model."""

import shlex
import shutil
from pathlib import Path
from typing import Annotated

import pytest
from sklearn.linear_model import LogisticRegression

import cuefuse
import servers
import studies
from cuefuse import Engine, ModelError
from cuefuse.weights import HubModel, ModelFolder, ModelOption, fetch, located

pytestmark = pytest.mark.slow

NAME, OLD, NEW = "lab/toy", "a" * 40, "b" * 40
MODEL = ModelOption()


class Counts:
    """Counts the word that its model names."""

    reads = cuefuse.Text

    def __init__(self, model: Annotated[str | Path, MODEL] = NAME):
        self.model = model

    def word(self):
        return (MODEL.fetch(self.model) / "word").read_text()

    def extract(self, signal):
        return cuefuse.Features({"count": signal.text.count(self.word())})


class Keeps:
    """Reads a text, and keeps only the word that its model names."""

    gives, suffixes = cuefuse.Text, (".said",)
    __init__, word = Counts.__init__, Counts.word

    def read(self, path):
        return cuefuse.Text(" ".join(word for word in ["-", *path.read_text().split()] if word in ("-", self.word())))


class Length:
    reads = cuefuse.Text

    def extract(self, signal):
        return cuefuse.Features({"count": len(signal.text.split()) - 1})


PLUGINS = [studies.plugin(features={"counts": Counts, "length": Length}, readers={"keeps": Keeps})]
LANES = {
    "extractor": lambda options: {"features": {"name": "counts", **options}, "reader": {"name": "text"}},
    "reader": lambda options: {"features": "length", "reader": options},
    "extractor's reader": lambda options: {"features": {"name": "length", "reader": options}},
}


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    monkeypatch.setenv("CUEFUSE_WEIGHTS", str(tmp_path / "store"))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub home"))
    monkeypatch.delenv("HF_TOKEN", raising=False)
    with servers.serving() as site:
        site.publish(NAME, OLD, {"word": b"lie"})
        monkeypatch.setenv("HF_ENDPOINT", site.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield site


def study(folder, lane, plugins=PLUGINS, jobs=0, **options):
    """One class says "lie" three times, and the other says "truth" once."""
    rows = studies.people(6)
    for row in rows:
        row["text"] = f"{row['id']}.said"
        (folder / row["text"]).write_text(f"{row['id']} " + ("lie lie lie" if row["label"] == "lie" else "truth"))
    lanes = {"t": {"input": "text", "classifier": "logistic"} | lane}
    return Engine.from_config(
        studies.write_study(folder, rows, lanes, evaluation={"folds": 2}), plugins, jobs=jobs, **options
    )


def most(engine):
    return engine.extract().summary("t").to_numpy().max()


def best(engine, folder):
    return engine.predict({"text": folder / "r0_0.said"}).best


@pytest.mark.parametrize(
    ("place", "options"), [*((place, {"model": NAME}) for place in LANES), ("reader", {})], ids=str
)
def test_a_saved_model_keeps_its_revision_and_loading_it_asks_the_hub_nothing(
    tmp_path, hub, monkeypatch, place, options
):
    study(tmp_path, LANES[place](options)).fit().save(tmp_path / "model")
    hub.publish(NAME, NEW, {"word": b"truth"})
    hub.requests.clear()
    monkeypatch.setenv("CUEFUSE_WEIGHTS", str(tmp_path / "another machine"))
    loaded = Engine.load(tmp_path / "model", PLUGINS, jobs=0, cache=False)
    assert not hub.requests
    assert best(loaded, tmp_path) == "lie" and all(OLD in path for _, path in hub.requests)


def test_a_model_that_a_search_chose_loads_without_the_hub(tmp_path, hub, monkeypatch):
    lane = LANES["extractor"]({}) | {"search": {"features.model": [NAME, f"{NAME}@main"]}}
    study(tmp_path, lane).fit().save(tmp_path / "model")
    monkeypatch.setenv("CUEFUSE_WEIGHTS", str(tmp_path / "another machine"))
    assert best(Engine.load(tmp_path / "model", PLUGINS, jobs=0), tmp_path) == "lie"


def test_the_revision_is_in_the_cache_key_and_check_names_what_is_missing(tmp_path, hub):
    assert most(study(tmp_path, LANES["extractor"]({}))) == 3
    hub.publish(NAME, NEW, {"word": b"truth"})
    newer = study(tmp_path, LANES["extractor"]({"model": f"{NAME}@{NEW}"}))
    assert any(NAME in warning for warning in newer.check().warnings) and not hub.downloads(f"{NEW}/word")
    assert most(newer) == 1


@pytest.mark.parametrize("place", LANES)
def test_a_folder_is_followed_by_the_cache_and_by_a_saved_model(tmp_path, hub, place):
    (folder := tmp_path / "some" / "folder").mkdir(parents=True)
    (folder / "word").write_text("lie")
    engine = study(tmp_path, LANES[place]({"model": "some/folder"}))
    (away := tmp_path / "away").mkdir()
    engine.fit().save(away / "model")
    shutil.copytree(folder, tmp_path / "kept")
    assert most(engine) == 3
    (folder / "word").write_text("truth")
    assert most(engine) == 1
    with pytest.raises(ModelError, match="has changed"):
        Engine.load(away / "model", PLUGINS)
    shutil.move(tmp_path / "kept", away / "folder")
    assert best(Engine.load(away / "model", PLUGINS, jobs=0), tmp_path) == "lie" and not hub.requests


def test_a_folder_that_a_class_declares_is_followed_too(tmp_path):
    (folder := tmp_path / "folder").mkdir()
    (folder / "word").write_text("lie")

    class Fixed:
        reads, weights = cuefuse.Text, (ModelFolder(folder),)

        def __init__(self):
            self.word = (fetch(*self.weights)[0] / "word").read_text()

        def extract(self, signal):
            return cuefuse.Features({"count": signal.text.count(self.word)})

    plugins = [studies.plugin(features={"counts": Fixed})]
    engine = study(tmp_path, LANES["extractor"]({}), plugins)
    engine.fit().save(tmp_path / "model")
    (folder / "word").write_text("truth")
    assert most(engine) == 1
    with pytest.raises(ModelError, match="other weights"):
        Engine.load(tmp_path / "model", plugins)


class Declares(Counts):
    def __init__(self):
        self.model = self.weights[0].path


@pytest.mark.parametrize("place", [*LANES, "class"])
def test_a_model_in_memory_refuses_a_folder_while_it_has_other_content(tmp_path, monkeypatch, place):
    (folder := tmp_path / "folder").mkdir()
    (folder / "word").write_text("lie")
    plugins, lane = PLUGINS, LANES.get(place, LANES["extractor"])({"model": "folder"})
    if place == "class":
        monkeypatch.setattr(Declares, "weights", (ModelFolder(folder),), raising=False)
        plugins, lane = [studies.plugin(features={"counts": Declares})], LANES["extractor"]({})
    fitted = study(tmp_path, lane, plugins).fit()
    fitted.save(tmp_path / "model")
    for engine in (fitted, Engine.load(tmp_path / "model", plugins, jobs=0)):
        assert best(engine, tmp_path) == "lie"
        (folder / "word").write_text("truth")
        with pytest.raises(ModelError, match="has changed"):
            best(engine, tmp_path)
        with pytest.raises(ModelError, match="has changed"):
            engine.predict_manifest([{"text": tmp_path / "r0_0.said"}])
        with pytest.raises(ModelError, match="has changed"):
            engine.save(tmp_path / "other")
        (folder / "word").write_text("lie")
        assert best(engine, tmp_path) == "lie"


def test_a_model_in_memory_refuses_a_changed_folder_that_its_reader_declares(tmp_path):
    (folder := tmp_path / "folder").mkdir()
    (folder / "word").write_text("lie")

    class Fixed(Keeps):
        weights = (ModelFolder(folder),)
        __init__ = Declares.__init__

    plugins = [studies.plugin(features={"length": Length}, readers={"keeps": Fixed})]
    engine = study(tmp_path, LANES["reader"]({}), plugins).fit()
    assert best(engine, tmp_path) == "lie"
    (folder / "word").write_text("truth")
    with pytest.raises(ModelError, match="other weights"):
        best(engine, tmp_path)
    (folder / "word").write_text("lie")
    assert best(engine, tmp_path) == "lie"


@pytest.mark.parametrize("lane", LANES)
def test_check_names_a_model_without_asking_the_hub_and_its_command_fetches_it(tmp_path, hub, cli, lane):
    hub.publish("lab/other", NEW, {"word": b"lie"})
    engine = study(tmp_path, LANES[lane]({"model": "lab/other"}))
    hub.requests.clear()
    (download,) = engine.check().downloads
    assert (download.name, download.size) == ("lab/other", None) and not hub.requests
    assert cli(*shlex.split(download.command)[1:]).status == 0
    assert engine.check().downloads == []
    assert best(engine.fit(), tmp_path) == "lie"


def test_a_run_has_fetched_its_weights_before_any_extracting_begins(tmp_path, hub):
    here = {}

    def note(stage, done, total):
        here.setdefault(stage, bool(located(HubModel(NAME, OLD))))

    study(tmp_path, LANES["extractor"]({"model": f"{NAME}@{OLD}"}), jobs=1, progress=note).extract()
    assert here["Extracting"] and not here["Checking inputs"]


class Eager(LogisticRegression):
    weights = (HubModel(NAME, OLD),)

    def get_state(self):
        return {name: getattr(self, name) for name in ("coef_", "intercept_", "classes_")}

    def set_state(self, state):
        fetch(*self.weights)
        vars(self).update(state)


def test_loading_downloads_nothing_even_for_a_plugin_that_would(tmp_path, hub, monkeypatch):
    plugins = [*PLUGINS, studies.plugin("eager", classifiers={"eager": Eager})]
    study(tmp_path, LANES["extractor"]({}) | {"classifier": "eager"}, plugins).fit().save(tmp_path / "model")
    hub.requests.clear()
    monkeypatch.setenv("CUEFUSE_WEIGHTS", str(tmp_path / "another machine"))
    with pytest.raises(ModelError, match="cuefuse models fetch"):
        Engine.load(tmp_path / "model", plugins)
    assert not hub.requests
