"""What can be told about Windows and macOS from any machine."""

import importlib.util
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path, PureWindowsPath

import pytest

from cuefuse._storage.outputs import file_name

ROOT = Path(__file__).parents[1]
# From Microsoft's "Naming Files, Paths, and Namespaces".
DEVICES = ["CON", "PRN", "AUX", "NUL", *(f"{port}{digit}" for port in ("COM", "LPT") for digit in "123456789¹²³")]


@pytest.mark.slow
@pytest.mark.parametrize("platform", ["win32", "darwin"])
def test_the_source_uses_nothing_that_the_platform_s_standard_library_lacks(platform, tmp_path):
    """Without other libraries mypy takes seconds, but only what it says about modules then counts."""
    (linux_only := tmp_path / "linux_only.py").write_text("import os\nos.sched_getaffinity(0)\n", encoding="utf-8")
    options = ["--platform", platform, "--no-site-packages", "--cache-dir", tmp_path / "cache"]
    command = [sys.executable, "-m", "mypy", *options, "engine", "plugins", linux_only]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8").stdout
    assert re.findall(r'Module .*has no attribute "(\w+)"', printed) == ["sched_getaffinity"], printed


@pytest.mark.parametrize("spell", [str, str.lower, "{} ".format, "{}.take".format])
def test_an_id_never_names_a_windows_device(spell):
    names = [file_name(spell(device)) for device in DEVICES]
    assert not {name.split(".")[0].strip().upper() for name in names} & set(DEVICES)
    assert len(set(names)) == len(DEVICES)


@pytest.mark.parametrize("text", ["console", "aux1", "com10", "s01_nul", "Zoë 1.2"])
def test_an_ordinary_id_is_its_own_file_name(text):
    assert file_name(text) == text


@pytest.mark.parametrize("text", ["C:x", r"..\up", r"\\host\share", "a/b", "take:stream"])
def test_an_id_stays_one_file_on_windows(text):
    assert PureWindowsPath(name := file_name(text)).name == name
    assert ":" not in name


@pytest.mark.slow
@pytest.mark.parametrize(
    "missing",
    [["torch", "ai_edge_litert"], ["ctranslate2", "faster_whisper", "onnxruntime", "ai_edge_litert"]],
    ids=["Intel Mac", "Python 3.15"],
)
def test_without_a_library_init_drafts_what_runs_and_other_lanes_are_refused_before_any_download(
    missing, data, tmp_path, cli, monkeypatch
):
    for number, clip in enumerate(sorted((data / "emotion-av/videos").glob("0[1-4]-01-0[23]_01.mp4"))):
        shutil.copy(clip, tmp_path / f"actor{number // 2}_{('sad', 'happy')[number % 2]}.mp4")
    monkeypatch.setenv("CUEFUSE_WEIGHTS", str(tmp_path / "weights"))
    study = tmp_path / "study.toml"
    installed = importlib.util.find_spec
    for module in ("cuefuse.errors", "cuefuse_pose.wheel"):
        monkeypatch.setattr(f"{module}.find_spec", lambda name: None if name in missing else installed(name))

    drafted = cli("init", tmp_path, "--pattern", "{subject}_{label}")
    assert list(tomllib.loads(study.read_text(encoding="utf-8"))["modalities"]) == ["speech"]
    assert missing[0] in drafted.out and "ai-edge-litert" in drafted.out

    study.write_text('manifest = "manifest.csv"\n[modalities.t]\nkind = "text"\ninput = "video"', encoding="utf-8")
    for command in (["check", study], ["evaluate", study, "--jobs", 0, "--out", tmp_path / "out"]):
        refusal = cli(*command)
        assert refusal.status and f"not installed: {missing[0]}" in refusal.out + refusal.err
    assert not [path for path in (tmp_path / "weights").rglob("*") if path.is_file()]


def test_the_repository_can_be_checked_out_where_case_is_ignored_and_paths_are_short():
    names = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, encoding="utf-8").split("\0")[:-1]
    assert len({name.casefold() for name in names}) == len(names) > 0
    assert not {part.split(".")[0].upper() for name in names for part in name.split("/")} & set(DEVICES)
    # Of Windows's 260 characters, pip's folder for a clone takes about 100.
    assert max(map(len, names)) < 150
