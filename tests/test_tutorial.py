"""The tutorial, followed to the letter in an empty folder and an environment of its own."""

import json
import os
import re
import shlex
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

import studies

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[1] / "docs/tutorial.md"


def environment(folder):
    """The Python of a new environment that sees this one's packages, and installs into itself."""
    venv.create(folder)
    paths = sysconfig.get_paths("venv", {"base": folder, "platbase": folder})
    Path(paths["purelib"], "outer.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    return Path(paths["scripts"], "python")


def test_the_tutorial_ends_in_an_evaluation_with_the_new_plugin(tmp_path):
    python, printed, page = environment(tmp_path / "venv"), {}, PAGE.read_text(encoding="utf-8")
    (folder := tmp_path / "empty").mkdir()
    # pip builds with the hatchling that is here (it reads that variable inverted), and may fetch nothing.
    variables = os.environ | {"PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_INDEX": "1"}
    for before, language, block in re.findall(r"([^\n]*)\n\n```(\w+)\n(.*?)^```", page, re.M | re.S):
        lines = block.splitlines(keepends=True)
        if language == "diff":
            file = folder / re.search("`(.*?)`", before)[1]
            old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
            file.write_text(file.read_text().replace(old, new))
        for line in lines if language == "bash" else ():
            command = [python, "-m", *shlex.split(line)]
            done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
            assert done.returncode == 0, line + done.stdout + done.stderr
            printed[line.strip()] = done.stdout
    assert "split: float >0 = 1500.0" in printed["cuefuse plugins show brightness"]
    assert re.search(r"\d\d passed, 0 failed, 0 skipped", printed["cuefuse plugins check brightness"])
    assert re.search(r"= \d\d passed in", printed["pytest brightness"])
    metrics = json.loads((folder / "results/metrics.json").read_text())
    assert metrics["synthetic"] and metrics["modalities"]["voice"]["auc"] > 0.6
    assert any("peak" in row.values() for row in studies.read_csv(folder / "results/cues.csv"))
