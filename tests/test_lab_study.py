"""The lab study's README, followed from synthetic recordings to a report."""

import json
import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cuefuse

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[1] / "examples" / "lab-study"


def test_the_readme_leads_to_a_report_that_finds_the_planted_cues(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    block = re.search(r"```sh\n(.*?)```", (EXAMPLE / "README.md").read_text(encoding="utf-8"), re.S)[1]
    (_, script, folder), *commands = map(shlex.split, block.splitlines())
    interviews = runpy.run_path(EXAMPLE / script)["make"](Path(folder), people=8, seconds=3)
    for _, *arguments in commands:
        result = cli(*arguments, *["--jobs", 0] * (arguments[0] == "evaluate"))
        assert result.status == 0, result.out + result.err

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

    metrics = json.loads(Path("recordings/results/metrics.json").read_text(encoding="utf-8"))
    assert min(metrics["modalities"][lane]["auc"] for lane in ("speech", "body")) > 0.7
    assert metrics["fused"]["auc"] > 0.8
    assert "synthetic" in Path("recordings/results/report.html").read_text(encoding="utf-8").lower()
