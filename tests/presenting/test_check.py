"""What a check finds, held against what a run then does."""

import json
import os
import shutil
from collections import Counter
from pathlib import Path

import av
import numpy as np
import pytest

import cuefuse
import studies
from cuefuse import _demo as demo
from cuefuse._check import copies, run, survey, timing
from cuefuse._learning.lane_model import LaneModel
from cuefuse.weights import Weights
from studies import lane, write_csv, write_wav

AUDIO = {"audio": lane("audio")}


def series(path, seconds=4, seed=0, names=("x", "y")):
    random = np.random.default_rng(seed)
    return write_csv(path, [{"time": t / 5} | {n: random.normal() for n in names} for t in range(5 * seconds)])


@pytest.fixture
def rows(tmp_path):
    """6 people, each with two recordings of sound, a row in a shared table, and a series."""
    rows = studies.add_audio(tmp_path, studies.add_table(tmp_path, studies.people(6)), seconds=4)
    return studies.add_files(tmp_path, rows, "face", ".csv", lambda path, label, number: series(path, seed=number))


def lanes(**more):
    return AUDIO | {"table": lane(), "face": lane("face")} | more


def check(folder, rows, given=None, **sections):
    return studies.engine(folder, rows, given or lanes(), **sections).check()


def only(texts, *parts):
    assert len(texts) == 1 and all(part in texts[0] for part in parts), texts


@pytest.mark.slow
def test_a_sound_study_is_counted_and_nothing_is_written(tmp_path, rows, cli):
    study = studies.write_study(tmp_path, rows[:-1], lanes())
    before = sorted(tmp_path.rglob("*"))
    shown, found = cli("check", study), json.loads(cli("check", study, "--json").out)
    assert shown.status == 0 and "11 recordings of 6 subjects" in shown.out and "0 errors, 0 warnings" in shown.out
    assert found["ok"] and found["classes"]["truth"] == {"recordings": 5, "subjects": 5}
    assert found["lanes"]["audio"] == {"recordings": 11, "fits": 15}
    assert "not decoded (11 of audio)" in found["unchecked"][0]
    assert sorted(tmp_path.rglob("*")) == before and not any(Path(os.environ["CUEFUSE_CACHE"]).iterdir())


def copied(folder, rows):
    shutil.copy(folder / rows[0]["audio"], folder / rows[5]["audio"])


def copied_series(folder, rows):
    shutil.copy(folder / rows[0]["face"], folder / rows[5]["face"])


def overlapping(folder, rows):
    rows[0] |= {"start": 0, "stop": 3}
    rows[5] |= {"start": 1, "stop": 4, "audio": rows[0]["audio"]}


def overhanging(folder, rows):
    rows[3] |= {"start": 2, "stop": 9, "face": ""}


def overhanging_series(folder, rows):
    rows[3] |= {"start": 2, "stop": 9, "audio": ""}


def telling(folder, rows):
    studies.add_table(folder, rows, features=lambda row: {"code": len(row["label"])})


def other_columns(folder, rows):
    series(folder / rows[7]["face"], names=("x", "z"))


def no_reader(folder, rows):
    rows[2]["face"] = rows[2]["audio"]


def missing(folder, rows):
    rows[2]["audio"] = "gone.wav"


def one_liar(folder, rows):
    for row in rows[2:]:
        row["label"] = "truth"


MISTAKES = [copied, copied_series, overlapping, overhanging, overhanging_series, telling, other_columns, no_reader]


@pytest.mark.slow
@pytest.mark.parametrize("mistake", [*MISTAKES, missing, one_liar])
def test_an_error_is_what_evaluate_stops_on(tmp_path, rows, mistake):
    mistake(tmp_path, rows)
    engine = studies.engine(tmp_path, rows, lanes())
    with pytest.raises(cuefuse.InputError) as stop:
        engine.evaluate()
    only(engine.check().errors, str(stop.value))


def test_all_problems_are_named_at_once(tmp_path, rows, cli):
    for mistake in (copied, overhanging, telling, other_columns, no_reader):
        mistake(tmp_path, rows)
    rows[9] |= {"start": 3, "stop": 1}
    rows[10]["audio"] = "gone.wav"
    wrong = lanes(a=lane(classifier="logistik"), b=lane(features={"name": "columns", "parts": 0}))
    sections = {"evaluation": {"confounds": ["sex"], "split": "part"}, "fusion": {"rule": "luck"}}
    shown = cli("check", studies.write_study(tmp_path, rows, wrong, **sections))
    assert shown.status == 2 and "11 errors" in shown.out and "gone.wav" in shown.out
    for part in (
        "logistik",
        "parts",
        "'sex'",
        "'part'",
        "'luck'",
        "two subjects",
        "outside",
        "code",
        "z_",
        "No reader",
    ):
        assert part in shown.out


@pytest.mark.slow
def test_missing_files_hide_no_mistake_in_the_labels(tmp_path, rows):
    missing(tmp_path, rows), one_liar(tmp_path, rows)
    found = check(tmp_path, rows)
    assert "gone.wav" in found.errors[0] and "No split" in found.errors[1] and found.subjects == 6


@pytest.mark.parametrize("text", ["modalities = [", "modalities.a = {input = 'x', kind = 'none'}"])
def test_a_wrong_config_is_reported_as_json_too(tmp_path, cli, text):
    (tmp_path / "study.toml").write_text(text)
    shown = cli("check", tmp_path / "study.toml", "--json")
    assert shown.status == 2 and json.loads(shown.out)["errors"]


@pytest.mark.slow
def test_absent_lanes_are_warnings_with_the_reasons_that_a_run_gives(tmp_path, rows):
    (tmp_path / rows[0]["audio"]).write_bytes(b"")
    (tmp_path / rows[2]["audio"]).write_bytes(b"noise" * 100)
    os.truncate(tmp_path / rows[4]["audio"], 9000)
    with av.open(str(tmp_path / "mute.mp4"), "w") as film:
        track = film.add_stream("mpeg4", 5, width=16, height=16)
        film.mux(track.encode(av.VideoFrame(16, 16, "yuv420p")) + track.encode(None))
    rows[6]["audio"], rows[8]["audio"], rows[1]["id"] = "mute.mp4", "", "stranger"
    (tmp_path / rows[3]["face"]).write_bytes(b"")
    engine = studies.engine(tmp_path, rows, lanes())
    found, metrics = engine.check(), engine.evaluate().metrics
    assert found.ok and [len(absent) for absent in metrics["absent"].values()] == [5, 1, 1]
    for name, absent in metrics["absent"].items():
        assert found.lanes[name]["recordings"] == len(rows) - len(absent)
        assert all(f"{each['id']}: {each['reason']}" in "".join(found.warnings) for each in absent)
    only([text for text in found.warnings if "more often" in text and text in metrics["warnings"]], "audio")


def test_a_channel_that_a_file_lacks_is_an_error(tmp_path, rows):
    only(check(tmp_path, rows, {"audio": lane("audio", reader={"channel": 2})}).errors, "has 1 audio channel")


def test_a_person_without_a_baseline_is_named(tmp_path, rows):
    rows[0]["audio"] = ""
    only(check(tmp_path, rows, {"audio": lane("audio", baseline="subject")}).warnings, "r0_1: it needs the person's")


@pytest.mark.slow
@pytest.mark.parametrize(("seconds", "offset", "warned"), [(4.9, "", False), (7, "", True), (7, 0, False)])
def test_files_of_unequal_length_are_named_once(tmp_path, rows, seconds, offset, warned):
    write_wav(tmp_path / rows[0]["audio"], studies.tone(seconds))
    rows[0] |= {"start": 0, "stop": 1, "audio.offset": offset}
    rows[1] |= {key: rows[0][key] for key in ("audio", "face", "audio.offset")} | {"start": 2, "stop": 3}
    lines = [text.splitlines()[1:] for text in check(tmp_path, rows).warnings]
    assert lines == [["  r0_0: audio lasts 7.0 s, face lasts 4.0 s"]] * warned


def test_segments_in_milliseconds_are_noticed(tmp_path, rows):
    rows = [row | {"turns": "all"} for row in rows]
    rows[0]["turns"] = write_csv(tmp_path / "turns.csv", [{"start": 0, "stop": 3500}]).name
    only(check(tmp_path, rows, {"audio": lane("audio", segments="turns")}).warnings, "r0_0: they reach 3500 s")


@pytest.mark.slow
def test_a_leaking_split_and_a_confound_that_is_the_class_are_warned_of(tmp_path, rows):
    rows = [row | {"part": "test" if n > 6 else "train", "room": row["label"]} for n, row in enumerate(rows)]
    found = check(tmp_path, rows, evaluation={"split": "part", "confounds": ["room"]})
    assert found.ok and "'room' alone tells" in found.warnings[0] and "tests on s3." in found.warnings[1]


def test_missing_weights_and_a_model_that_cannot_be_saved(tmp_path, rows, monkeypatch):
    class Net:
        weights = (Weights("net.bin", "0" * 64, cuefuse.weights.Wheel("net-1-py3-none-any.whl")),)
        fit = predict_proba = get_state = lambda self, *given: None

    monkeypatch.setenv("CUEFUSE_WEIGHTS", str(tmp_path / "weights"))
    found = check(tmp_path, rows, {"t": lane(classifier="net")}, plugins=[studies.plugin(classifiers={"net": Net})])
    only(found.errors, "cannot be saved")
    only(found.warnings, "net.bin", "models fetch")


def test_the_default_models_are_stated_with_size_licence_and_time(tmp_path, cli, monkeypatch):
    monkeypatch.setenv("CUEFUSE_WEIGHTS", str(tmp_path / "weights"))
    write_csv(tmp_path / "manifest.csv", interviews(tmp_path)[1])
    listening = 'input = "audio"\nsegments = "auto"\n'
    lanes = f'[modalities.voice]\n{listening}[modalities.text]\n{listening}features = "text-embedding"'
    (study := tmp_path / "study.toml").write_text(f'manifest = "manifest.csv"\n{lanes}')
    found = json.loads(cli("check", study, "--json").out)
    components = {"pyannote-diariser", "whisper-recogniser", "speech-embedding", "text-embedding"}
    assert {each["command"] for each in found["downloads"]} == {f"cuefuse models fetch {name}" for name in components}
    assert all(each["size"] and each["licence"] for each in found["downloads"])
    assert found["time"]["cpu_seconds"].keys() == components and not found["time"]["uncounted"]
    printed = cli("check", study).out
    assert "MB, Apache-2.0)" in printed and "Time ahead: about" in printed
    assert not (tmp_path / "weights").exists()


def costly_plugin():
    """A converter of 2 CPU seconds a second, and an extractor of 0.5 on what it makes."""

    class Listener:
        reads, gives, cpu_per_second = cuefuse.Waveform, cuefuse.Text, 2.0

        def convert(self, sound):
            starts = np.arange(sound.duration)
            return cuefuse.Text.from_phrases(["yes"] * len(starts), starts, starts + 1)

    class Ponder:
        reads, cpu_per_second = cuefuse.Text, 0.5

        def __init__(self, depth: int = 1):
            self.depth = depth

        def extract(self, text):
            return cuefuse.Features({"words": len(text.words)})

    class Mystery(Ponder):
        heavy, cpu_per_second = True, {"another/model": 1.0}

    return studies.plugin(readers={"listener": Listener}, features={"ponder": Ponder, "mystery": Mystery})


def interviews(folder, depths=(1, 2), name="ponder", **options):
    """Four files of 10 s, each with two spans of 3 s, and a lane for each depth."""
    rows = []
    for number in range(4):
        path = write_wav(folder / f"{number}.wav", np.random.default_rng(number).normal(0, 0.1, 80_000), 8000)
        person = {"subject": f"s{number}", "audio": path}
        rows += [person | {"id": f"{number}{n}", "label": "ab"[n], "start": 5 * n, "stop": 5 * n + 3} for n in (0, 1)]
    lanes = {f"depth{depth}": lane("audio") | {"features": {"name": name, "depth": depth}} for depth in depths}
    config = {"modalities": lanes}
    return cuefuse.Engine.from_config(config, [costly_plugin()], manifest=rows, **options), rows


def test_a_converter_counts_once_for_a_file_and_an_extractor_for_each_span_and_lane(tmp_path):
    ahead = interviews(tmp_path)[0].check().time
    assert ahead.cpu_seconds == {"listener": 4 * 10 * 2, "ponder": 2 * 8 * 3 * 0.5}
    assert ahead.uncounted == []


@pytest.mark.parametrize("hashed_bytes", [2**30, 1])
def test_what_the_cache_holds_takes_no_time_even_where_only_a_sample_is_looked_up(tmp_path, monkeypatch, hashed_bytes):
    monkeypatch.setattr(timing, "MAX_HASHED_BYTES", hashed_bytes)
    interviews(tmp_path, depths=[1], jobs=0)[0].extract()
    ahead = interviews(tmp_path)[0].check().time
    assert ahead.cpu_seconds == {"ponder": 8 * 3 * 0.5}
    assert ahead.cached_cpu_seconds == 4 * 10 * 2 + 8 * 3 * 0.5
    assert interviews(tmp_path, cache=False)[0].check().time.cached_cpu_seconds == 0


def test_workers_share_the_files_and_never_one_file(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "cores", lambda: 16)
    seconds = [interviews(tmp_path, jobs=jobs)[0].check().time.seconds for jobs in (0, 2, 4, 16)]
    assert seconds == [104, 52, 26, 26]


def test_a_slow_component_without_a_cost_is_named(tmp_path):
    ahead = interviews(tmp_path, name="mystery")[0].check().time
    assert ahead.uncounted == ["mystery"] and list(ahead.cpu_seconds) == ["listener"]


def test_with_no_budget_left_it_says_what_it_skipped_and_thorough_reads_that(tmp_path, rows, monkeypatch):
    monkeypatch.setattr(survey, "BUDGET", 0)
    other_columns(tmp_path, rows)
    engine = studies.engine(tmp_path, rows, {"face": lane("face")})
    only(engine.check().unchecked, "11 of face", "--thorough")
    assert engine.check().ok and not engine.check(thorough=True).ok


@pytest.mark.slow
def test_how_much_is_read_depends_on_bytes_alone(tmp_path, rows, monkeypatch):
    monkeypatch.setattr(survey, "BUDGET", 10 * survey.MIN_BYTES)
    only(check(tmp_path, rows, {"face": lane("face")}).unchecked, "2 of face")


@pytest.mark.slow
def test_an_odd_table_is_among_the_first_to_be_read(tmp_path, rows, monkeypatch):
    series(tmp_path / rows[7]["face"], 40, names=("x", "z"))
    read, advance = [], survey.advance
    monkeypatch.setattr(survey, "advance", lambda step, path: read.append(path) or advance(step, path))
    check(tmp_path, rows, {"face": lane("face")})
    assert read[1].name == "7.csv"


def test_only_files_that_agree_in_size_and_samples_are_hashed(tmp_path, monkeypatch):
    noise = np.random.default_rng(0).bytes(10**5)
    files = {"a": noise, "copy": noise, "near": noise[:-1] + b"!", "other": noise[::-1], "longer": noise + b"!"}
    paths = [tmp_path / name for name in files]
    for path in paths:
        path.write_bytes(files[path.name])
    hashed, content = [], copies.content
    monkeypatch.setattr(copies, "content", lambda path: hashed.append(path.name) or content(path))
    marks = list(copies.fingerprints(paths).values())
    assert hashed == ["a", "copy", "near"] and marks[0] == marks[1] and len(set(marks)) == 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("subjects", "sections"),
    [
        (12, {"evaluation": {"repeats": 2, "folds": 4, "compare_ungrouped": True}}),
        (3, {"evaluation": {"folds": "each", "permutations": 12}}),
        (5, {"evaluation": {"folds": 2, "permutations": 12, "test_on": {"part": ["test"]}}}),
        (8, {"evaluation": {"split": "part", "folds": 3}}),
        (
            6,
            {
                "evaluation": {"group": "id", "folds": 3, "permutations": 2},
                "fusion": {"calibrate": False, "rule": "mean"},
            },
        ),
    ],
)
def test_the_fits_ahead_are_those_that_evaluate_makes(tmp_path, monkeypatch, subjects, sections):
    rows = studies.add_table(tmp_path, studies.people(subjects))
    rows = [row | {"part": "train" if number % 3 else "test"} for number, row in enumerate(rows)]
    given = {"plain": lane(classifier="lda"), "searching": lane(search={"classifier.C": [0.1, 1]})}
    engine = studies.engine(tmp_path, rows, given, **sections)
    ahead, made = engine.check().lanes, Counter()

    def fit(spec, data, recordings, targets, seed):
        if "early fusion" not in data.layout:
            made["plain" if spec.name == "lda" else "searching"] += 1
        return LaneModel(spec, 2, np.arange(2), np.arange(0), preprocessor=None)

    monkeypatch.setattr(LaneModel, "fit", fit)
    engine.evaluate()
    assert {name: counts["fits"] for name, counts in ahead.items()} == made


@pytest.mark.slow
def test_the_demo_says_that_its_files_began_together(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "SUBJECTS", 5)
    found = cuefuse.Engine.from_config(demo.make_study(tmp_path)).check()
    assert found.ok and not any("differ in length" in warning for warning in found.warnings)
