"""`cuefuse plugins new`. The tutorial's test installs what it writes."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from cuefuse._registry.registry import Registry


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("given", "name"),
    [("My_Plugin", "my-plugin"), ("cuefuse-foo", "foo"), *((name, name) for name in ("class", "json", "3d", "x" * 40))],
)
def test_any_fair_name_gives_a_clean_plugin_that_hides_no_module(tmp_path, cli, given, name):
    assert f"cuefuse plugins check {name}\n" in cli("plugins", "new", given).out
    folder = tmp_path / "here" / given
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    module = project["entry-points"]["cuefuse"][name]
    assert project["name"] == f"cuefuse-{name}" and not any("cuefuse" in need for need in project["dependencies"])
    assert Registry([folder / "src" / module]).get("extractor", name).load().__name__ == "Brightness"
    for command in (["check", "--extend-select", "I,B,UP"], ["format", "--check"]):
        done = subprocess.run([sys.executable, "-m", "ruff", *command], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("given", "message"),
    [
        *((name, "cannot name") for name in ("../x", "a/b", "", ".", "a b", "é", "a-", "cuefuse", "x" * 41)),
        ("mfcc", "taken by the extractor 'mfcc'"),
        ("cuefuse_media", "taken by the plugin cuefuse_media"),
    ],
)
def test_an_unfit_name_is_refused_and_nothing_is_written(tmp_path, cli, given, message):
    done = cli("plugins", "new", given)
    assert done.status == 2 and message in done.err
    assert list(tmp_path.rglob("*")) == [tmp_path / "here"]


@pytest.mark.slow
def test_mypy_passes_the_new_extractor_until_it_breaks_its_contract(tmp_path, cli):
    cli("plugins", "new", "mine")
    right = tmp_path / "here/mine/src/cuefuse_mine/features.py"
    wrong = tmp_path / "wrong.py"
    wrong.write_text(right.read_text().replace("signal: Waveform)", "signal: Waveform, rate: int)"))
    command = [sys.executable, "-m", "mypy", right, wrong]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    (error,) = (line for line in done.stdout.splitlines() if ": error: " in line)
    assert "wrong.py" in error and "Extractor" in error


def test_nothing_is_overwritten(tmp_path, cli):
    cli("plugins", "new", "mine")
    (tmp_path / "here/mine/README.md").write_text("edited")
    assert cli("plugins", "new", "mine").status == 2
    assert (tmp_path / "here/mine/README.md").read_text() == "edited"
    assert "pip install -e mine" in cli("plugins", "check", "mine").err
