"""Files of weights, from URLs and from wheels on a package index."""

import base64
import hashlib
import io
import os
import subprocess
import sys
import threading
import zipfile
from types import SimpleNamespace

import pytest

import cuefuse
import servers
import studies
from cuefuse._registry import registry
from cuefuse.weights import Weights, WeightsError, Wheel, _index, fetch, located

# For a Python and a platform that no test runs on.
WHEEL = Wheel("Toy_models-1.0-cp38-cp38-win32.whl")
WHEEL_PATH = f"/files/{WHEEL.file}"
# Seconds after which a test that would otherwise hang gives up.
PATIENCE = 60


def declare(name, content, source=WHEEL):
    return Weights(name, hashlib.sha256(content).hexdigest(), source)


FIRST, SECOND = declare("first.bin", b"one"), declare("second.bin", b"two")


@pytest.fixture(autouse=True)
def site(monkeypatch):
    """The only package index that is set. It lists `WHEEL` among others."""
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as wheel:
        wheel.writestr("toy/deep/first.bin", "one")
        wheel.writestr("toy/second.bin", "two")
    links = ["/files/Toy_models-1.1-cp38-cp38-win32.whl", f"../..{WHEEL_PATH}#sha256=00"]
    with servers.serving() as site:
        site.pages[WHEEL_PATH] = content.getvalue()
        site.pages["/simple/toy-models/"] = "".join(f'<a href="{link}">wheel</a>' for link in links).encode()
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_INDEX_URL", f"{site.url}/simple")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield site


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("CUEFUSE_WEIGHTS", str(tmp_path / "store"))
    return tmp_path / "store"


def files(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file() and path.name != ".lock")


def worker(before=""):
    """Another process, which prints the content of `FIRST`."""
    code = f"{before}\nfrom cuefuse.weights import *\nprint(fetch({FIRST!r})[0].read_text())"
    return subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_a_wheel_comes_once_for_all_its_files_and_then_no_network_is_used(site, store):
    paths = fetch(FIRST, SECOND)
    assert [path.read_bytes() for path in paths] == [b"one", b"two"]
    assert files(store) == ["first.bin", "second.bin"] and site.downloads(".whl") == 1
    site.requests.clear()
    assert fetch(SECOND, FIRST) == paths[::-1] and not site.requests


def test_without_a_network_the_message_has_the_real_error_and_the_remedy(monkeypatch, store):
    with servers.unreachable() as url:
        monkeypatch.setenv("PIP_INDEX_URL", url.replace("//", "//ann:secret@"))
        for weights in (FIRST, declare("first.bin", b"one", f"{url}/first.bin")):
            with pytest.raises(WeightsError, match=r"(?s)first\.bin.*refused.*models fetch.*CUEFUSE_WEIGHTS") as error:
                fetch(weights)
            assert "secret" not in str(error.value)
    assert files(store) == []


@pytest.mark.parametrize("from_wheel", [False, True])
def test_a_download_cut_short_leaves_no_half_file_and_can_be_tried_again(site, store, from_wheel):
    site.pages["/first.bin"] = b"one"
    site.cut = {"/first.bin", WHEEL_PATH}
    weights = FIRST if from_wheel else declare("first.bin", b"one", f"{site.url}/first.bin")
    with pytest.raises(WeightsError, match="IncompleteRead"):
        fetch(weights)
    assert files(store) == [] and located(weights) is None
    site.cut.clear()
    assert fetch(weights)[0].read_bytes() == b"one"


@pytest.mark.slow
def test_two_workers_that_ask_at_once_share_one_download(site):
    release = threading.Event()
    site.before_body = lambda path: path == WHEEL_PATH and release.wait(PATIENCE)
    with worker() as one, worker() as other:
        said = sorted(each.stderr.readline().split()[0] for each in (one, other))
        release.set()
        assert [each.stdout.read() for each in (one, other)] == ["one\n"] * 2
    assert said == ["Downloading", "Waiting"] and site.downloads(".whl") == 1


@pytest.mark.slow
def test_a_download_is_named_with_its_size_before_it_comes_and_a_killed_one_holds_nobody_up(site, store):
    release = threading.Event()
    site.before_body = lambda path: path == WHEEL_PATH and release.wait(PATIENCE)
    with worker() as killed:
        said = killed.stderr.readline()
        killed.kill()
    release.set()
    assert f"{WHEEL.file} ({len(site.pages[WHEEL_PATH])} bytes)" in said and located(FIRST) is None
    assert fetch(FIRST)[0].read_bytes() == b"one" and files(store) == ["first.bin"]


def test_a_large_download_shows_how_far_it_is(site, capsys):
    site.pages["/large"] = content = bytes(20_000_000)
    fetch(declare("large.bin", content, f"{site.url}/large"))
    named, *steps = capsys.readouterr().err.splitlines()
    assert "large.bin (20.0 MB)" in named and len(steps) == 2 and all("MB of 20.0 MB" in step for step in steps)


def test_an_environment_without_pip_gets_a_wheel():
    # Neither this process nor one that it would start can use pip.
    with worker("import sys; sys.modules['pip'] = None; sys.executable = ''") as alone:
        assert alone.communicate()[0] == "one\n"


def test_a_source_that_is_gone_or_wrong_gives_way_to_the_next(site):
    site.pages |= {"/wrong": b"else", "/cut": b"one", "/unused": b"one"}
    site.cut = {"/cut"}
    with servers.unreachable() as down:
        bad = [f"{site.url}/gone", down, f"{site.url}/wrong", f"{site.url}/cut", Wheel("gone-1-py3-none-any.whl")]
        with pytest.raises(WeightsError, match=r"(?s)/gone: 404.*refused.*/wrong: the SHA-256.*/cut: .*gone-1.*404"):
            fetch(declare("first.bin", b"one", bad))
        (path,) = fetch(declare("first.bin", b"one", [*bad, WHEEL, f"{site.url}/unused"]))
    assert path.read_bytes() == b"one" and not site.downloads("/unused")


@pytest.mark.parametrize("variable", ["UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "PIP_EXTRA_INDEX_URL", None])
def test_the_index_is_the_one_that_the_user_set(site, tmp_path, monkeypatch, variable):
    config = tmp_path / "pip.conf"
    config.write_text(f"[global]\nindex_url = {site.url}/{'empty' if variable else 'simple'}\n")
    monkeypatch.delenv("PIP_INDEX_URL")
    monkeypatch.setattr(_index, "_config_files", lambda: [config])
    if variable:
        monkeypatch.setenv(variable, f"{'own=' if variable == 'UV_INDEX' else ''}{site.url}/simple/")
    assert fetch(FIRST)[0].read_bytes() == b"one"


@pytest.mark.parametrize("place", ["named.conf", "pip/pip.conf"])
@pytest.mark.skipif(sys.platform != "linux", reason="pip's own folders differ by platform")
def test_pips_config_file_is_found_where_pip_finds_it(tmp_path, monkeypatch, place):
    (tmp_path / "pip").mkdir()
    (tmp_path / place).write_text("[global]\nindex-url = file:///somewhere\n")
    monkeypatch.delenv("PIP_INDEX_URL")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "named.conf"))
    assert "file:///somewhere/toy-models/" in _index.pages(WHEEL.file, _index.pip_settings())
    assert _index.pages(WHEEL.file, {}) == ["https://pypi.org/simple/toy-models/"]


def test_a_folder_of_wheels_serves_without_an_index(site, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(WeightsError, match="does not hold that wheel"):
        fetch(FIRST)
    (tmp_path / WHEEL.file).write_bytes(site.pages[WHEEL_PATH])
    assert fetch(FIRST)[0].read_bytes() == b"one" and not site.requests


@pytest.mark.parametrize("elsewhere", [False, True])
def test_an_index_gets_its_password_and_no_other_server_does(site, monkeypatch, capsys, elsewhere):
    monkeypatch.setenv("PIP_INDEX_URL", f"{site.url}/simple".replace("//", "//ann:secret@"))
    password = "Basic " + base64.b64encode(b"ann:secret").decode()
    with servers.serving() as other:
        other.pages = site.pages
        host = other if elsewhere else site
        site.pages["/simple/toy-models/"] = f'<a href="{host.url}{WHEEL_PATH}">wheel</a>'.encode()
        fetch(FIRST)
    assert site.headers[0]["Authorization"] == password and "secret" not in capsys.readouterr().err
    assert host.headers[-1]["Authorization"] == (None if elsewhere else password)


def test_a_spoilt_file_is_fetched_again_and_names_may_repeat(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    (tmp_path / "b").write_bytes(b"new")
    old, new = declare("m", b"old", (tmp_path / "a").as_uri()), declare("m", b"new", (tmp_path / "b").as_uri())
    fetch(old)[0].write_bytes(b"ol")
    assert [path.read_bytes() for path in fetch(old, new)] == [b"old", b"new"]


def test_files_put_in_the_folder_serve_offline_if_they_are_the_right_ones(site, store):
    site.pages.clear()
    store.mkdir()
    (store / "first.bin").write_bytes(b"one")
    (store / "second.bin").write_bytes(b"else")
    assert fetch(FIRST) == [store / "first.bin"]
    with pytest.raises(WeightsError, match="another SHA-256"):
        fetch(SECOND)


def test_a_folder_that_cannot_be_written_is_named(store):
    store.touch()
    with pytest.raises(WeightsError, match=r"(?s)store.*CUEFUSE_WEIGHTS"):
        fetch(FIRST)


class Needy:
    gives, suffixes, weights = cuefuse.Text, (".needy",), (FIRST, SECOND)

    def read(self, path):
        return cuefuse.Text(fetch(*self.weights)[0].read_text())


def test_a_failed_download_stops_a_study(site, tmp_path):
    site.pages.clear()
    (tmp_path / "a.needy").touch()
    lanes, plugins = {"words": {"kind": "text", "input": "file"}}, [studies.plugin(readers={"needy": Needy})]
    with pytest.raises(WeightsError):
        studies.engine(tmp_path, [{"id": "a", "file": "a.needy"}], lanes, plugins).extract()


def test_the_command_fetches_what_plugins_declare_or_says_why_not(store, cli, monkeypatch):
    plugin = studies.plugin(readers={"needy": Needy, "broken": "no_such_module:Reader"})
    entry = SimpleNamespace(value="needy", load=lambda: plugin)
    monkeypatch.setattr(registry, "_installed", lambda state: [(entry, "1.0")])
    done = cli("models", "fetch")
    assert done.status == 0 and str(store) in done.out
    assert files(store) == ["first.bin", "second.bin"]
    monkeypatch.setattr(Needy, "weights", (declare("third.bin", b""),))
    failed = cli("models", "fetch")
    assert failed.status == 2 and "holds no third.bin" in failed.err
