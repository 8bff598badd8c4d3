"""Progress where standard error is no terminal."""

import io

import pytest

import studies
from cuefuse._cli import progress_lines
from cuefuse._cli.progress_lines import ProgressLines


def written(tasks, seconds_each):
    log, now = io.StringIO(), 0.0
    report = ProgressLines(log, lambda: now)
    for done in range(tasks + 1):
        now = done * seconds_each
        report("Extracting", done, tasks)
    return log.getvalue().splitlines()


def test_short_work_is_quiet_and_long_work_is_sparse():
    assert not written(40, 0.1)
    assert written(20, 1) == [
        "Extracting: 5 of 20, about 15 s left",
        "Extracting: 15 of 20, about 5 s left",
        "Extracting: 20 of 20, in 20 s",
    ]
    assert 20 < len(written(3600, 1)) < 50


def test_a_slow_start_does_not_count_in_the_time_left():
    log, now = io.StringIO(), 0.0
    report = ProgressLines(log, lambda: now)
    for done in range(42):
        now = 30.0 + done if done else 0.0
        report("Extracting", done, 100)
    lines = log.getvalue().splitlines()
    assert (lines[1], lines[-1]) == ("Extracting: 11 of 100, 41 s so far", "Extracting: 41 of 100, about 59 s left")


def test_one_long_task_is_not_met_with_silence():
    log, now = io.StringIO(), 0.0
    report = ProgressLines(log, lambda: now)
    report("Training", 0, 1)
    now = 120.0
    report.tick()
    assert log.getvalue() == "Training: 0 of 1, 2 min so far\n"


@pytest.mark.slow
def test_a_redirected_command_keeps_progress_out_of_its_output(tmp_path, cli, monkeypatch):
    study = studies.write_study(tmp_path, studies.add_table(tmp_path, studies.people(4)))
    monkeypatch.setattr(progress_lines, "QUIET", 0.0)
    result = cli("extract", study, "--jobs", 0, "--out", tmp_path / "out")
    assert ": 0 of 1, " in result.err
    assert " of 1, " not in result.out
