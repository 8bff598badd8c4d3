"""The recipes' commands, followed on synthetic files. `test_docs.py` runs their Python."""

import json
import re
import runpy
import shlex
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cuefuse

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


def without_decimals(text):
    """Figures may round otherwise on another machine."""
    return re.sub(r" +", " ", re.sub(r"\d+\.\d+", "#", text))


@pytest.fixture
def follow(cli, capsys, tmp_path, monkeypatch):
    """Runs a page's commands, and checks that they print what it shows below them. Gives all that was printed."""
    monkeypatch.chdir(tmp_path)

    def run(command):
        program, *arguments = shlex.split(command)
        if program == "python":
            monkeypatch.setattr(sys, "argv", arguments)
            runpy.run_path(str(ROOT / arguments[0]), run_name="__main__")
            return capsys.readouterr().out
        result = cli(*arguments, *["--jobs", 0] * (arguments[0] in ("evaluate", "train")))
        assert result.status == 0, result.out + result.err
        return result.out

    def follow(page, make=True):
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        everything = "".join(map(run, re.findall(r"run `(python .+?)`", text) if make else ()))
        blocks = re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S)
        for (language, commands), (following, shown) in pairwise([*blocks, ("", "")]):
            if language == "bash":
                printed = "".join(map(run, commands.splitlines())).replace("\\", "/")
                for line in shown.splitlines() if following == "text" else ():
                    assert without_decimals(line.removesuffix("...")) in without_decimals(printed)
                everything += printed
        assert everything
        return everything

    return follow


def figures():
    return json.loads(Path("results/metrics.json").read_text(encoding="utf-8"))


def test_the_elan_recipe_leads_to_a_report_that_finds_the_planted_cues(follow):
    folder = Path("recordings")
    interviews = runpy.run_path(ROOT / "examples/lab-study/make_recordings.py")["make"](folder, people=8, seconds=3)
    follow("recipes/elan.md", make=False)

    manifest = pd.read_csv("recordings/manifest.csv")
    for interview, (subject, rows) in zip(interviews, manifest.groupby("subject"), strict=True):
        assert subject == interview.person
        assert rows["label"].tolist() == np.where(interview.lies, "lie", "truth").tolist()
        np.testing.assert_allclose(rows[["start", "stop"]].T, [interview.starts, interview.stops])
        np.testing.assert_allclose(rows["audio.offset"], -interview.microphone_lead)
        np.testing.assert_allclose(rows["mocap.offset"], -interview.xsens_lead)

    # The sign of the offset, by ear: the interviewer's 160 Hz is heard before each answer, and not in it.
    row = manifest.iloc[5]
    sound = cuefuse.read(Path(folder, row["audio"]), cuefuse.Waveform)
    for begin, interviewer in ((row["start"] - 1, True), (row["start"], False)):
        second = sound.samples[round((begin - row["audio.offset"]) * sound.rate) :][: sound.rate]
        assert (abs(np.abs(np.fft.rfft(second)).argmax() - 160) < 8) == interviewer

    metrics = figures()
    assert min(metrics["modalities"][lane]["auc"] for lane in ("speech", "body")) > 0.7
    assert metrics["fused"]["auc"] > 0.8
    assert "synthetic" in Path("results/report.html").read_text(encoding="utf-8").lower()


def test_the_zoom_recipe_leaves_the_interviewer_out(follow):
    printed = follow("recipes/zoom.md")
    manifest = pd.read_csv("zoom/manifest.csv")
    assert manifest["text.speaker"].nunique() == 8 and "Sam Hill" not in set(manifest["text.speaker"])
    assert "left out 25% of the speech" in " ".join(printed.split())
    assert figures()["modalities"]["speech"]["auc"] > 0.7

    for name in ("manifest.csv", "study.toml"):
        Path("zoom", name).unlink()
    follow("init.md", make=False)


def test_the_sensors_recipe_aligns_the_wristband_and_its_model_runs_live_on_a_video(follow):
    assert "--tier" not in follow("recipes/sensors.md")  # An offset is not offered as the label.
    answers, manifest = pd.read_csv("sensors/answers.csv"), pd.read_csv("sensors/manifest.csv")
    columns = ["subject", "start", "stop", "label", "table.offset"]
    assert manifest[columns].equals(answers[columns])
    assert figures()["modalities"]["table"]["auc"] > 0.8

    assert follow("recipes/camera.md").count("[speech]") == 4


def test_the_ratings_recipe_predicts_the_rating(follow):
    printed = follow("recipes/ratings.md")
    assert figures()["fused"]["correlation"] > 0.8
    assert float(re.search(r"Rating: (\S+)", printed)[1]) == pytest.approx(6.7, abs=1)
