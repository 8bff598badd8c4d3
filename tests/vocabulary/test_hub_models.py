"""Weights that are a hub model or a folder."""

import json
import os
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated

import pytest

import servers
import studies
from cuefuse import InputError
from cuefuse._registry import registry
from cuefuse.weights import HubModel, ModelFolder, ModelOption, WeightsError, fetch, located, needed, no_downloads

NAME, OLD, NEW = "lab/toy", "a" * 40, "b" * 40
FILES = {"config.json": b"{}", "onnx/model.onnx": b"graph", "model.bin": b"pickle", "other.h5": b"unwanted"}
MODEL = ModelOption(("*.json", "model.safetensors|onnx/*|model.bin"))
TOY = HubModel(NAME, OLD, MODEL.files)


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("CUEFUSE_WEIGHTS", str(tmp_path / "store"))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub home"))
    return tmp_path / "store"


@pytest.fixture
def hub(monkeypatch):
    for name in ("HF_TOKEN", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "DISABLE_TELEMETRY", "DO_NOT_TRACK"):
        monkeypatch.delenv(name, raising=False)
    with servers.serving() as site:
        site.publish(NAME, OLD, FILES)
        monkeypatch.setenv("HF_ENDPOINT", site.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield site


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_the_files_wanted_come_once_and_unreported_and_a_copy_of_them_serves_offline(hub, store, monkeypatch, capsys):
    variables = dict(os.environ)
    with ThreadPoolExecutor(2) as threads:
        (one,), (other,) = threads.map(fetch, [TOY, TOY])
    assert one == other and contents(one) == {"config.json": b"{}", "onnx/model.onnx": b"graph"}
    assert hub.downloads("model.onnx") == 1 and capsys.readouterr().err.count(f"{NAME}@{OLD} (7 bytes)") == 1
    assert all(NAME in path for _, path in hub.requests) and dict(os.environ) == variables
    assert not any(word in headers["User-Agent"] for headers in hub.headers for word in ("torch", "agent"))
    hub.requests.clear()
    monkeypatch.setenv("CUEFUSE_WEIGHTS", str(shutil.copytree(store, store.with_name("copy"))))
    assert contents(fetch(TOY)[0]) == contents(one) and not hub.requests


@pytest.mark.slow
@pytest.mark.parametrize("served", [b"gr", b"wrong"])
def test_a_file_that_is_short_or_altered_is_not_kept_and_only_it_comes_again(hub, store, served):
    path = f"/{NAME}/resolve/{OLD}/onnx/model.onnx"
    hub.pages[path] = served
    with pytest.raises(WeightsError, match=r"model\.onnx"):
        fetch(TOY)
    assert located(TOY) is None and served not in contents(store).values()
    hub.pages[path] = b"graph"
    assert (fetch(TOY)[0] / "onnx/model.onnx").read_bytes() == b"graph" and hub.downloads("config.json") == 1


@pytest.mark.slow
def test_a_model_that_is_gone_from_the_hub_is_named_with_the_remedy_and_a_mirror_serves(hub, monkeypatch):
    hub.pages.clear()
    with pytest.raises(WeightsError, match=rf"(?s){NAME}.*404.*CUEFUSE_WEIGHTS"):
        fetch(TOY)
    with servers.serving() as mirror:
        mirror.publish(NAME, OLD, FILES)
        monkeypatch.setenv("HF_ENDPOINT", mirror.url)
        assert len(contents(fetch(TOY)[0])) == 2


@pytest.mark.slow
def test_without_a_network_the_message_gives_a_command_that_gets_the_model(hub, monkeypatch, cli):
    with servers.unreachable() as url, monkeypatch.context() as patch:
        patch.setenv("HF_ENDPOINT", url)
        with pytest.raises(WeightsError, match="refused") as error:
            fetch(TOY)
    command = shlex.split(str(error.value).split("`")[-2])
    monkeypatch.setattr(registry, "_installed", lambda state: [])
    assert cli(*command[1:]).status == 0 and len(contents(located(TOY))) == 2


@pytest.mark.slow
def test_a_name_is_pinned_once_and_keeps_its_meaning_when_the_hub_moves_on(hub):
    assert MODEL.pin(NAME) == f"{NAME}@{OLD}"
    hub.publish(NAME, NEW, FILES)
    hub.requests.clear()
    assert MODEL.weights(NAME) == TOY
    assert MODEL.pin(f"{NAME}@{NEW}") == MODEL.pin(NAME, default=f"{NAME}@{NEW}") == f"{NAME}@{NEW}"
    assert MODEL.weights(f"{NAME}@{NEW}").sha256 != TOY.sha256 and not hub.requests


@pytest.mark.slow
def test_what_is_neither_a_folder_nor_on_the_hub_is_said_to_be_neither(hub, tmp_path):
    with pytest.raises(WeightsError, match=r"(?s)no folder.*404"):
        MODEL.pin("some/folder", tmp_path)
    hub.requests.clear()
    for wrong in ("./folder", "a/b/c", "../up", "", Path("some/folder")):
        with pytest.raises(InputError, match="no folder"):
            MODEL.pin(wrong, tmp_path)
    with pytest.raises(ValueError, match="commit"):
        HubModel(NAME, "main")
    assert not hub.requests


def test_a_folder_comes_before_a_hub_name_and_is_known_by_its_content(hub, tmp_path):
    (folder := tmp_path / NAME).mkdir(parents=True)
    (folder / "model.bin").write_text("one")
    pinned = MODEL.pin(NAME, tmp_path, default=f"{NAME}@{OLD}")
    weights = MODEL.weights(pinned)
    before = weights.sha256
    assert MODEL.fetch(pinned) == folder and not hub.requests
    assert ModelFolder(shutil.copytree(folder, tmp_path / "copy")).sha256 == before
    (folder / "model.bin").write_text("two")
    assert weights.sha256 != before
    shutil.rmtree(folder)
    with pytest.raises(WeightsError, match="no folder"):
        fetch(weights)


def test_downloads_can_be_forbidden(hub):
    with no_downloads():
        for model in (NAME, f"{NAME}@{OLD}"):
            with pytest.raises(WeightsError, match="models fetch"):
                MODEL.fetch(model)
    assert not hub.requests


class Embedding:
    def __init__(
        self, model: Annotated[str | Path, MODEL] = f"{NAME}@{OLD}", head: Annotated[str, MODEL] | None = None
    ):
        self.model = model


@pytest.mark.slow
def test_the_command_fetches_the_default_of_an_option_or_the_model_named(hub, cli, monkeypatch):
    entry = SimpleNamespace(value="toy", load=lambda: studies.plugin(features={"embedding": Embedding}))
    monkeypatch.setattr(registry, "_installed", lambda state: [(entry, "1.0")])
    assert cli("models", "fetch").status == 0 and located(TOY)
    assert NAME in cli("models", "fetch", "embedding").out
    hub.publish("lab/larger", NEW, FILES)
    assert cli("models", "fetch", "lab/larger").status == 0
    both = needed(Embedding, {"head": "lab/larger"})
    assert [len(contents(located(each))) for each in both] == [2, 2] and not hub.downloads("other.h5")


@pytest.mark.slow
def test_a_real_model_comes_from_the_real_hub():
    commit = "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"
    (folder,) = fetch(HubModel("openai/whisper-tiny", commit, ("config.json", "tokenizer_config.json")))
    assert sorted(contents(folder)) == ["config.json", "tokenizer_config.json"]
    assert json.loads((folder / "config.json").read_bytes())["d_model"] == 384
