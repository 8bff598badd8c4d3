"""`cuefuse init` on folders as researchers keep them."""

import csv
import io
import re
import tomllib
import wave
from pathlib import Path
from unicodedata import normalize
from xml.sax.saxutils import escape, quoteattr

import av
import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cuefuse
from cuefuse._init import draft, samples
from cuefuse._init.annotations.eaf import read_eaf
from cuefuse._init.annotations.export import read_export
from cuefuse._init.annotations.sheets import read_answers
from cuefuse._storage.toml_text import assignment, table_header
from cuefuse.errors import CuefuseError, UnreadableFile
from media.encoding import write, write_with_cover


def wav(seconds=0.1):
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(round(16000 * seconds)))
    return buffer.getvalue()


def mp4(picture=True, sound=False):
    with av.open(buffer := io.BytesIO(), "w", format="mp4") as container:
        frames = {}
        if picture:
            stream = container.add_stream("mpeg4", 5, width=16, height=16)
            frames[stream] = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
        if sound:
            frame = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), "fltp", "mono")
            frame.sample_rate = 8000
            frames[container.add_stream("aac", 8000, layout="mono")] = frame
        for stream, frame in frames.items():
            container.mux([*stream.encode(frame), *stream.encode(None)])
    return buffer.getvalue()


CONTENTS = {".wav": wav(), ".mp4": mp4(), ".txt": b'I said, "go home\nand left.\n', ".csv": b"time,a\n0,1\n1,2\n"}


def fill(folder, names):
    """`names` is paths with spaces between, or a dict of contents."""
    named = names if isinstance(names, dict) else dict.fromkeys(names.split())
    for name, content in named.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        content = CONTENTS.get(path.suffix.lower(), b"?") if content is None else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.fixture
def init(cli, tmp_path):
    """Fills a folder and drafts it. Whatever is drafted must be a study that the engine can read."""

    def run(names, *options):
        fill(tmp_path, names)
        result = cli("init", tmp_path, *options)
        if result.status == 0:
            with (tmp_path / "manifest.csv").open(encoding="utf-8", newline="") as file:
                result.rows = list(csv.DictReader(file))
            result.text = (tmp_path / "study.toml").read_text(encoding="utf-8")
            result.config = tomllib.loads(result.text)
            result.cells = lambda *names: [tuple(row[name] for name in names) for row in result.rows]
            plugins = options[options.index("--plugin") + 1 :][:1] if "--plugin" in options else ()
            cuefuse.Engine.from_config(tmp_path / "study.toml", plugins).check_outputs([tmp_path / "study.toml"])
        return result

    return run


def eaf(tiers, links="", participant=""):
    """`tiers` maps names to (start ms, stop ms, value)."""
    slots, body = [], []
    for name, annotations in tiers.items():
        body.append(f"<TIER TIER_ID={quoteattr(name)} PARTICIPANT={quoteattr(participant)}>")
        for start, stop, value in annotations:
            n = len(slots)
            slots += [f'<TIME_SLOT TIME_SLOT_ID="t{n + i}" TIME_VALUE="{t}"/>' for i, t in enumerate((start, stop))]
            body.append(
                f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{n}" TIME_SLOT_REF1="t{n}" '
                f'TIME_SLOT_REF2="t{n + 1}"><ANNOTATION_VALUE>{escape(value)}</ANNOTATION_VALUE>'
                "</ALIGNABLE_ANNOTATION></ANNOTATION>"
            )
        body.append("</TIER>")
    inside = f"<HEADER>{links}</HEADER><TIME_ORDER>{''.join(slots)}</TIME_ORDER>{''.join(body)}"
    return f"<ANNOTATION_DOCUMENT>{inside}</ANNOTATION_DOCUMENT>"


def link(url, origin=0, relative=""):
    return f'<MEDIA_DESCRIPTOR MEDIA_URL="{url}" RELATIVE_MEDIA_URL="{relative}" TIME_ORIGIN="{origin}"/>'


ANSWERS = [(1000, 2500, "lie"), (3000, 4125, "truth"), (61000, 62000, "lie")]
SPANS = [(1.0, 2.5, "lie"), (3.0, 4.125, "truth"), (61.0, 62.0, "lie")]


def spans(result, **where):
    rows = [row for row in result.rows if where.items() <= row.items()]
    return [(float(row["start"]), float(row["stop"]), row["label"]) for row in rows]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("audio", "video"),
    [
        ("{}.wav", "{}.mp4"),
        ("audio/{}.wav", "Videos/{}.MP4"),
        ("{}-mic.wav", "{}_cam.mp4"),
        ("{}_h4n.wav", "{}_gopro.mp4"),
        ("{}_audio_1.wav", "{}_video1.mp4"),
        ("mic_{}.wav", "cam_1/{}.mp4"),
        ("h4n/{}/a.wav", "gopro/{}/a.mp4"),
        ("{}/h4n/a.wav", "{}/gopro/a.mp4"),
        ("{}/audio.wav", "{}/video.mp4"),
        ("{}/lapel.wav", "{}/tripod.mp4"),
        ("monday/{}.wav", "films/2020/{}.mp4"),
    ],
)
def test_files_are_paired_by_name(init, audio, video):
    people = ["ann", "bob", "s_01", "s_02"]
    result = init(" ".join(form.format(name) for form in (audio, video) for name in people))
    assert result.cells("audio", "video") == [(audio.format(name), video.format(name)) for name in people]
    assert len(set(result.cells("id"))) == 4


def test_case_and_unicode_form_do_not_part_files(init):
    names = normalize("NFD", "audio/Zoë 1.wav"), normalize("NFC", "video/zoË_1.mp4")
    assert init(dict.fromkeys(names)).cells("audio", "video") == [names]


@pytest.mark.parametrize(("first", "second"), [("cam1", "cam2"), ("north", "south")])
def test_two_cameras_are_two_inputs(init, first, second):
    result = init(" ".join(f"s{n}.wav s{n}_{first}.mp4 s{n}_{second}.mp4" for n in range(3)))
    assert result.cells(f"video_{first}", f"video_{second}")[2] == (f"s2_{first}.mp4", f"s2_{second}.mp4")


def test_people_who_lack_a_file_are_named_and_never_paired_with_each_other(init):
    result = init("ann/a.wav ann/b.wav bob/a.mp4 bob/b.mp4 cy/a.wav cy/a.mp4", "--pattern", "{subject}/*")
    assert [row["id"] for row in result.rows if row["audio"] and row["video"]] == ["cy_a"]
    assert "no video: ann_a, ann_b" in result.out
    assert "no audio: bob_a, bob_b" in result.out


def test_labels_come_from_folders_whose_files_share_names(init):
    result = init(" ".join(f"audio/{c}/{n}.wav video/{c}/{n}.mp4" for c in ("lie", "truth") for n in (1, 2)))
    assert result.cells("id", "subject", "label", "video")[1:3] == [
        ("lie_2", "", "lie", "video/lie/2.mp4"),
        ("truth_1", "", "truth", "video/truth/1.mp4"),
    ]
    assert "The subject is unknown" in result.out
    assert "cuefuse check" in result.out


def test_names_and_classes_that_look_like_marks_stay_apart(init):
    result = init("turn/audio1.wav turn/audio2.wav side/audio1.wav side/audio2.wav")
    assert result.cells("id", "label")[1:3] == [("side_audio2", "side"), ("turn_audio1", "turn")]


def test_a_sheet_of_answers_is_found_among_tables_with_unlike_names(init):
    names = [f"{first}1{second}" for first in "nopqrst" for second in "uvwxyz"]
    sheet = "file,start,stop,label\n" + "".join(f"{name},0,1,lie\n" for name in names)
    result = init(dict.fromkeys(f"{name}.csv" for name in names) | {"our answers.csv": sheet})
    assert result.cells("table", "label") == [(f"{name}.csv", "lie") for name in names]


def test_numbered_folders_and_splits_are_no_labels(init):
    result = init(
        " ".join(f"{part}/s{part == 'test':d}{n}/{k}.wav" for part in ("train", "test") for n in "12" for k in "ab")
    )
    assert set(result.cells("subject", "label")) == {("", "")}
    assert "Found no labels" in result.out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("{subject}_{label}_{take}", "audio/s1_lie_2_mic.wav"),
        ("{subject}_{label}_{take}.wav", "s1_lie_2.WAV"),
        ("{subject}_{label}_{take}_mic", "s1_lie_2_mic.wav"),
        ("{subject}\\run_{take}\\{label}", "day/s1/Run_2/lie.wav"),
        ("{subject}/**/{label}-{take}*", None),
        ("{subject}/**/{label}-{take}", "s1/a/b/lie-2.wav"),
        ("{subject}/{label}/{subject}-{take}", "s1/audio/lie/s1-2.wav"),
    ],
)
def test_patterns_give_fields(init, pattern, path):
    result = init(path or "a.wav", "--pattern", pattern)
    if path:
        assert result.cells("subject", "label", "take") == [("s1", "lie", "2")]
    else:
        assert (result.status, "what separates them" in result.err) == (2, True)


def test_a_pattern_pairs_files_of_any_name_and_what_it_misses_is_named(init):
    names = " ".join(f"s{n}/run_{k}/ZOOM{n}{k}.wav s{n}/run_{k}/GOPR{k}{n}.mp4" for n in (1, 2) for k in (1, 2))
    result = init(f"{names} pilot/x.wav", "--pattern", "{subject}/run_{take}/*")
    assert result.cells("subject", "take", "audio", "video")[1] == (
        "s1",
        "2",
        "s1/run_2/ZOOM12.wav",
        "s1/run_2/GOPR21.mp4",
    )
    assert len(result.rows) == 4
    assert "no pattern fits: pilot/x.wav" in result.out


def test_a_name_that_splits_several_ways_fits_no_pattern(init):
    result = init("van_berg_lie.wav ann_lie.wav", "--pattern", "{subject}_{label}")
    assert result.cells("subject") == [("ann",)]
    assert "no pattern fits: van_berg_lie.wav" in result.out


def test_junk_and_earlier_outputs_are_passed_over_and_other_files_named(init):
    junk = ".DS_Store ._a.wav Thumbs.db ~$x.xlsx a.pfsx a.eaf.001 .git/b.wav README.md old/manifest.csv old/study.toml"
    result = init(f"a.wav b.wav c.wav {junk} out/metrics.json out/predictions.csv out/cues.csv consent.pdf notes.txt")
    assert result.cells("audio") == [("a.wav",), ("b.wav",), ("c.wav",)]
    assert re.findall(r"(?:takes|nothing): (.*)", result.out) == ["consent.pdf", "notes.txt"]


def test_kinds_are_told_by_content(init):
    np.save(buffer := io.BytesIO(), np.ones(4))
    files = {"a.mp4": mp4(sound=True), "b.mp4": mp4(sound=True), "a.txt": None, "b.txt": None}
    files |= {"e/a.npy": buffer.getvalue(), "e/b.npy": buffer.getvalue(), "codes.csv": "id,nods\na,1\nb,2\n"}
    lanes = init(files).config["modalities"].values()
    expected = {("face", "video"), ("voice", "video"), ("text", "text"), ("table", "array"), ("table", "codes")}
    expected.add(("speech", "video"))
    assert {(lane["kind"], lane["input"]) for lane in lanes} == expected


def test_sound_in_an_mp4_is_audio_and_a_damaged_file_keeps_its_row(init):
    result = init({"s1.mp4": b"broken", "s2.mp4": mp4(picture=False, sound=True)})
    assert result.cells("audio") == [("s1.mp4",), ("s2.mp4",)]


def test_every_offer_is_valid_once_uncommented(init, tmp_path):
    tiers = {"label": [*ANSWERS, (70000, 71000, "unsure")], "topic": [(0, 5000, "work"), (60000, 80000, "home")]}
    result = init({"a.wav": None, "a.mp4": None, "a.txt": None, "a.eaf": eaf(tiers)})
    assert list(result.config["modalities"]) == ["speech", "text", "voice", "face"]
    (tmp_path / "study.toml").write_text(re.sub(r"(?m)^# ", "", result.text), encoding="utf-8")
    offered = {"text_text", "face", "body", "gait", "blob"}
    assert set(cuefuse.Engine.from_config(tmp_path / "study.toml").lanes) == {"speech", "text", "voice", *offered}


def drafted(result, setting="input"):
    return {name: lane.get(setting) for name, lane in result.config["modalities"].items()}


SUBTITLES = "WEBVTT\n\n00:00.000 --> 00:01.000\n<v subject>I went home.\n"
FILMED = {"a.mp4": mp4(sound=True), "b.mp4": mp4(sound=True)}


@pytest.mark.parametrize(
    ("files", "sound", "words"),
    [
        ("a.wav b.wav", "audio", "audio"),
        (FILMED, "video", "video"),
        (FILMED | {"a.wav": None, "b.wav": None}, "audio", "audio"),
        ("a.wav b.wav a.txt b.txt", "audio", "text"),
        (FILMED | {"a.vtt": SUBTITLES, "b.vtt": SUBTITLES}, "video", "text"),
    ],
)
def test_voice_and_words_come_from_the_best_source_of_each(init, files, sound, words):
    result = init(files)
    assert drafted(result).items() - {("face", "video")} == {("speech", sound), ("voice", sound), ("text", words)}
    assert (f"# [modalities.text_{sound}]" in result.text) == (words != sound)


def test_videos_without_sound_are_not_even_offered_voice_or_words(init):
    assert not re.search("modalities.(voice|text)", init("a.mp4 b.mp4").text)


def test_a_few_transcripts_do_not_stand_for_the_words_of_all(init):
    lanes = init("a.wav b.wav c.wav a.txt").config["modalities"].values()
    assert {lane["input"] for lane in lanes if lane["kind"] == "text"} == {"audio", "text"}


@pytest.mark.parametrize(("seconds", "segments"), [(3, None), (30, "auto")])
def test_turns_are_sought_only_in_what_could_be_a_conversation(init, tmp_path, seconds, segments):
    result = init({"a.wav": wav(seconds), "b.wav": wav(seconds)})
    assert drafted(result, "segments") == dict.fromkeys(("speech", "text", "voice"), segments)
    assert ("audio.speaker" in result.text) == bool(segments)
    assert ('\n# segments = "auto"  # Where' in result.text) != bool(segments)


def test_short_answers_in_a_long_interview_are_no_conversations(init):
    assert set(drafted(init({"a.wav": wav(70), "a.eaf": eaf({"label": ANSWERS})}), "segments").values()) == {None}


def test_annotated_turns_serve_every_lane_that_listens(init):
    tiers = {"label": [(0, 30000, "lie"), (30000, 60000, "truth")], "speaker": [(0, 40000, "subject")]}
    result = init({"a.wav": wav(60), "a.eaf": eaf(tiers)})
    assert drafted(result, "segments") == dict.fromkeys(("speech", "text", "voice"), "turns")


@pytest.mark.parametrize("pretrained", [True, False])
def test_the_downloads_are_named_and_not_begun(init, tmp_path_factory, monkeypatch, pretrained):
    monkeypatch.setenv("CUEFUSE_WEIGHTS", str(weights := tmp_path_factory.mktemp("weights")))
    result = init({"a.wav": wav(30), "b.wav": wav(30)}, *["--no-pretrained"] * (not pretrained))
    assert ("The first run will download" in result.out) == pretrained
    assert ("openai/whisper" in result.out) == ("pyannote" in result.out) == pretrained
    assert pretrained or drafted(result, "segments") == {"speech": None}
    assert not any(weights.iterdir())


def test_a_plugins_files_get_a_lane(init, tmp_path_factory):
    (plugin := tmp_path_factory.mktemp("plugin") / "pulse.py").write_text(
        "import cuefuse\n"
        "class HeartRate: pass\n"
        "class Reader:\n    gives, suffixes = HeartRate, ('.hr',)\n    def read(self, path): return HeartRate()\n"
        "class Mean:\n    reads = HeartRate\n    def extract(self, signal): pass\n"
        "@cuefuse.hookimpl\ndef cuefuse_readers(): return {'hr': Reader}\n"
        "@cuefuse.hookimpl\ndef cuefuse_features(): return {'pulse': Mean}\n"
    )
    result = init("a.hr b.hr", "--plugin", plugin)
    assert result.config["modalities"] == {
        "pulse": {"features": "pulse", "classifier": "logistic", "input": "heart_rate"}
    }


THIRD_PARTY = """
import cuefuse
class Cells:
    reads, verbatim = cuefuse.Table, True
    def __init__(self, exclude: list[str] | None = None): pass
    def extract(self, signal): pass
@cuefuse.hookimpl
def cuefuse_features(): return {"cells": Cells}
@cuefuse.hookimpl
def cuefuse_modalities():
    return {
        "timbre": cuefuse.Modality(["mfcc"], {"name": "tcn-lstm", "epochs": 9}, quick_classifier={"name": "knn"}),
        "song": cuefuse.Modality(["prosody"], "svm", needs="singing"),
        "grid": cuefuse.Modality([{"name": "cells", "exclude": ["x"]}], "lda"),
    }
"""


def test_a_plugins_modalities_are_drafted_from_what_they_declare(init, tmp_path_factory):
    (plugin := tmp_path_factory.mktemp("plugin") / "theirs.py").write_text(THIRD_PARTY)
    table = "time,a,class\n0,1,2\n1,2,2\n"
    result = init({"a.wav": None, "b.wav": None, "a.csv": table, "b.csv": table}, "--plugin", plugin)
    lanes = result.config["modalities"]
    assert lanes["timbre"] == {"kind": "timbre", "input": "audio", "classifier": {"name": "knn"}}
    assert lanes["speech"] == {"kind": "speech", "input": "audio", "classifier": "logistic"}
    assert lanes["grid"]["features"] == [{"name": "cells", "exclude": ["x", "label", "class"]}]
    assert lanes["table"]["features"] == [{"name": "columns", "exclude": ["label", "class"]}]
    assert "song" not in lanes and "only recordings with singing.\n# [modalities.song]" in result.text


def test_silent_videos_alone_get_one_lane_that_suits_any_recording(init):
    assert list(init("a.mp4 b.mp4").config["modalities"]) == ["face"]


def test_without_weights_silent_videos_get_a_lane_that_needs_none(init):
    result = init("a.mp4 b.mp4", "--no-pretrained")
    assert result.config["modalities"] == {"blob": {"kind": "blob", "input": "video", "reader": {"guided": False}}}
    assert "will download" not in result.out


@pytest.mark.parametrize(("suffix", "codec"), [("mp3", "libmp3lame"), ("opus", "libopus")])
def test_cover_art_makes_no_video(init, tmp_path_factory, suffix, codec):
    plain = write(tmp_path_factory.mktemp("songs") / f"plain.{suffix}", np.zeros(48000), 48000, codec)
    content = write_with_cover(plain.with_stem("covered"), plain).read_bytes()
    result = init({f"a.{suffix}": content, f"b.{suffix}": content})
    assert "video" not in result.rows[0] and drafted(result) == {"speech": "audio", "text": "audio", "voice": "audio"}


def comments(result):
    return result.text.replace("\n## ", " ")


@pytest.mark.slow
def test_portraits_get_the_face_and_the_reasons_against_the_other_lanes(init, data):
    paths = sorted((data / "emotion-av" / "videos").glob("*.mp4"))[::48]
    result = init({path.name: path.read_bytes() for path in paths})
    assert set(drafted(result)) == {"face", "speech", "voice", "text"}
    assert "the hands are mostly out of view.\n# [modalities.body]" in comments(result)
    assert "no gait to measure.\n# [modalities.gait]" in comments(result)
    assert re.search(r"the hands are mostly out of view.*\n# \[modalities.blob]", comments(result))


@pytest.mark.slow
def test_a_small_walker_gets_gait_and_body_and_no_face(init, data, monkeypatch):
    monkeypatch.setattr(samples, "MAX_SAMPLES", 1)  # The vote among several is tested with a quicker judge.
    result = init({"a.mp4": (data / "video/walk_occluded.mp4").read_bytes()})
    assert {"body", "gait"} <= set(drafted(result)) and "face" not in drafted(result)


def test_without_a_network_videos_get_the_cheapest_lane_and_a_note(init, data, tmp_path_factory, monkeypatch):
    empty = tmp_path_factory.mktemp("weights")
    for name, value in {"CUEFUSE_WEIGHTS": empty, "PIP_NO_INDEX": 1, "PIP_FIND_LINKS": empty}.items():
        monkeypatch.setenv(name, str(value))
    result = init({"a.mp4": (data / "emotion-av/videos/01-01-01_01.mp4").read_bytes()})
    assert set(drafted(result)) == {"face", "speech", "voice", "text"}
    assert re.search("without a look at the files.*mediapipe.*35.6 MB", result.out)


JUDGED = """
import cuefuse
def judge(sound):
    if not sound.samples.any():
        raise cuefuse.NoSignal("nobody sings")
@cuefuse.hookimpl
def cuefuse_modalities(): return {"song": cuefuse.Modality(["prosody"], "svm", needs="singing", judge=judge)}
"""


@pytest.mark.parametrize("singers", [2, 3])
def test_a_modalitys_judge_decides_by_most_samples(init, tmp_path_factory, singers):
    (plugin := tmp_path_factory.mktemp("plugin") / "judged.py").write_text(JUDGED)
    song = write(plugin.with_name("song.wav"), np.sin(np.arange(16000)), 8000).read_bytes()
    result = init({f"s{n}.wav": song if n < singers else wav(2) for n in range(5)}, "--plugin", plugin)
    assert ("song" in drafted(result)) == (singers == 3)
    assert ("samples of the files: nobody sings." in comments(result)) == (singers == 2)


def test_columns_that_the_engine_would_mistake_are_renamed(init):
    tiers = {"label": ANSWERS} | {name: [(0, 70000, "x")] for name in ("End", "audio", "ID", "video.offset")}
    result = init({"a.wav": None, "a.eaf": eaf(tiers)})
    assert spans(result, audio="a.wav") == SPANS
    assert set(result.cells("other End", "other audio", "other ID", "other video offset")) == {("x",) * 4}


def test_a_folder_of_keypoints_is_one_recording(init):
    frames = {f"openpose/{name}/x_{n:012}_keypoints.json": "{}" for name in "ab" for n in range(2)}
    result = init(frames | {"a.wav": None, "b.wav": None})
    assert result.cells("audio", "mocap") == [("a.wav", "openpose/a"), ("b.wav", "openpose/b")]
    assert "rate = 30" in result.text


def test_an_array_of_joints_is_mocap_whose_lane_is_only_offered(init):
    np.save(buffer := io.BytesIO(), np.ones((5, 20, 3)))
    result = init({f"kinect/{n}.npy": buffer.getvalue() for n in "ab"} | {f"imu/{n}.csv": None for n in "ab"})
    assert result.cells("mocap", "table")[1] == ("kinect/b.npy", "imu/b.csv")
    assert list(result.config["modalities"]) == ["table"]
    assert "Its reader needs more" in result.text


def test_sound_files_and_videos_of_other_takes_feed_one_lane(init):
    result = init({"a.wav": None, "b.mp4": mp4(sound=True), "c.mp4": mp4(sound=True)})
    assert result.cells("audio", "video") == [("a.wav", ""), ("b.mp4", "b.mp4"), ("c.mp4", "c.mp4")]
    assert drafted(result) == {"speech": "audio", "text": "audio", "voice": "audio", "face": "video"}


def test_a_sheet_of_labels_and_one_of_people_are_joined(init):
    sheets = {"labels.csv": "File;Participant;Class\na.wav;007;lie\nb;7;truth\nc;8;lie\n"}
    result = init(sheets | {"a.wav": None, "b.wav": None})
    assert result.cells("subject", "label") == [("007", "lie"), ("7", "truth")]
    assert "name no recording, or several: c" in result.out


def test_users_text_stays_text_and_the_draft_is_evaluated_as_it_stands(init, tmp_path):
    random, labels = np.random.default_rng(0), ["-ve", "=1+1"]
    tables = {f"{label}/@{n}.csv": f"x\n{random.normal(9 * k)}\n" for k, label in enumerate(labels) for n in range(6)}
    result = init(tables, "--pattern", "{label}/{subject}")
    assert not any(cell[0] in "=-@" for row in result.rows for cell in row.values())
    engine = cuefuse.Engine.from_config(tmp_path / "study.toml", jobs=0).fit()
    assert list(engine.classes) == labels
    assert engine.figures["fused"]["accuracy"] == 1


@given(st.text())
def test_any_text_survives_in_toml(text):
    lines = [table_header("a", text), assignment(text, {text: [text]})]
    assert tomllib.loads("\n".join(lines)) == {"a": {text: {text: {text: [text]}}}}


def test_nothing_is_overwritten_and_another_folder_can_be_written_to(init, cli, tmp_path):
    init("a.wav")
    (tmp_path / "manifest.csv").write_text("mine")
    again = cli("init", tmp_path)
    assert (again.status, "overwritten" in again.err, (tmp_path / "manifest.csv").read_text()) == (2, True, "mine")
    assert cli("init", tmp_path, "--out", tmp_path / "new").status == 0
    assert (tmp_path / "new/manifest.csv").read_text().splitlines()[1:] == ["a,,,../a.wav"]


def test_a_draft_that_cannot_be_finished_leaves_nothing(tmp_path):
    fill(tmp_path, {"a.wav": None, "a.eaf": eaf({"speaker": [(0, 9, "subject")]})})
    drafted = draft.draft(tmp_path, tmp_path, draft.DraftOptions())
    (tmp_path / "study.toml").write_text("written meanwhile")
    with pytest.raises(FileExistsError):
        drafted.write()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.eaf", "a.wav", "study.toml"]


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        ("a.pdf", [], "No installed reader takes: a.pdf"),
        ("a.wav", ["--pattern", "{a}_{b}"], "The paths are: a.wav"),
        ("a.wav", ["--pattern", "{a"], "word in braces"),
        ("a.wav", ["--baseline", "phase=warmup"], "no field, tier or column"),
        ({"a.wav": None, "a.eaf": eaf({"answers": ANSWERS})}, ["--tier", "answer"], "Did you mean 'answers'"),
        ({"a.wav": None, "a.csv": "start,stop,label\n1,2,a\n5,4,b\n"}, [], "a.csv, rows 3"),
        ({"a.wav": None, "a.txt": "t\t\t00:00:05.000\t00:00:01.000\tlie\n"}, [], "Export it again"),
    ],
)
def test_mistakes_name_their_remedy_and_write_nothing(init, tmp_path, names, options, message):
    result = init(names, *options)
    assert (result.status, message in result.err, (tmp_path / "manifest.csv").exists()) == (2, True, False)


def test_links_pair_files_of_any_name_and_give_offsets(init):
    files = dict.fromkeys(["tape é/ZOOM 1.wav", "tape é/ZOOM 2.wav", "ann/cam.mp4", "bob/cam.mp4"])
    for number, name in enumerate(("ann", "bob"), start=1):
        links = link(f"file:///C:/old%20disk/{name}/cam.mp4", 0, "./moved/cam.mp4")
        links += link("file:///gone.wav", 1500 * number, f"../tape%20%C3%A9/ZOOM%20{number}.wav")
        files[f"elan/{name}.eaf"] = eaf({"answers": ANSWERS}, links, participant=name.title())
    result = init(files)
    assert spans(result, subject="Bob") == SPANS
    assert result.cells("id", "video", "audio", "audio.offset")[3] == (
        "bob_01",
        "bob/cam.mp4",
        "tape é/ZOOM 2.wav",
        "-3",
    )


def test_a_copied_documents_stale_links_and_a_role_as_participant_are_not_believed(init):
    document = eaf({"answers": ANSWERS}, link("a.wav", 500), participant="Interviewee")
    result = init({"a.wav": None, "b.wav": None, "a.eaf": document, "b.eaf": document})
    assert set(result.cells("subject", "audio", "audio.offset")) == {("", "a.wav", "-0.5"), ("", "b.wav", "")}
    assert "files of its name: b.eaf" in result.out


TIERS = {
    "phase": [(0, 900, "warmup"), (900, 70000, "main")],
    "veracity@A": ANSWERS,
    "gesture": [(1100, 1200, "nod"), (1300, 1400, "nod"), (3100, 3200, "shrug")],
    "speaker": [(0, 1000, "INT"), (1000, 2000, "P"), (3000, 62000, "P")],
}


def test_one_tier_gives_labels_and_those_that_cover_its_spans_give_columns(init):
    result = init({"a.wav": None, "a.eaf": eaf(TIERS)})
    assert spans(result, phase="main") == SPANS
    assert not {"gesture", "turns"} & set(result.rows[0])
    assert "--tier: gesture" in result.out
    assert "--speaker: INT, P" in result.out


def test_tier_turns_and_baseline_can_be_named(init, tmp_path):
    result = init({"a.wav": None, "a.eaf": eaf(TIERS, "", "Ann")}, "--speaker", "p", "--baseline", "phase=warmup")
    assert spans(result) == [(0, 0.9, ""), *SPANS]
    lane = result.config["modalities"]["voice"]
    assert (lane["segments"], lane["baseline"]) == ("turns", {"phase": "warmup"})
    assert (tmp_path / result.rows[0]["turns"]).read_text().split() == ["start,stop", "1,2", "3,62"]


@pytest.mark.parametrize(("options", "count"), [([], 1), (["--tier", "gesture"], 3)])
def test_a_label_in_the_pattern_outranks_the_tiers(init, options, count):
    result = init({"ann_calm.wav": None, "ann_calm.eaf": eaf(TIERS)}, "--pattern", "{subject}_{label}", *options)
    assert result.cells("subject", "label") == [("ann", "calm")] * count


def test_a_damaged_document_is_named_and_the_rest_kept(init):
    whole = eaf({"answers": ANSWERS})
    result = init({"a.wav": None, "b.wav": None, "a.eaf": whole, "b.eaf": whole[:200]})
    assert set(result.cells("audio")) == {("a.wav",)}
    assert "b.eaf is not a whole ELAN file" in result.out


DEPENDENT = """<ANNOTATION_DOCUMENT><TIME_ORDER><TIME_SLOT TIME_SLOT_ID="a" TIME_VALUE="1000"/>
<TIME_SLOT TIME_SLOT_ID="b"/><TIME_SLOT TIME_SLOT_ID="c"/><TIME_SLOT TIME_SLOT_ID="d" TIME_VALUE="4000"/></TIME_ORDER>
<TIER TIER_ID="gloss"><REF_ANNOTATION ANNOTATION_ID="7" ANNOTATION_REF="6"/>
<REF_ANNOTATION ANNOTATION_ID="8" ANNOTATION_REF="8"/></TIER><TIER TIER_ID="words" PARTICIPANT="Ann">
<ALIGNABLE_ANNOTATION ANNOTATION_ID="1" TIME_SLOT_REF1="a" TIME_SLOT_REF2="b"/>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="2" TIME_SLOT_REF1="b" TIME_SLOT_REF2="c"/>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="3" TIME_SLOT_REF1="c" TIME_SLOT_REF2="d"/></TIER>
<TIER TIER_ID="parts" PARENT_REF="words"><REF_ANNOTATION ANNOTATION_ID="5" ANNOTATION_REF="2"/>
<REF_ANNOTATION ANNOTATION_ID="6" ANNOTATION_REF="2" PREVIOUS_ANNOTATION="5"/></TIER></ANNOTATION_DOCUMENT>"""


def test_unaligned_slots_and_references_share_their_parents_time(tmp_path):
    fill(tmp_path, {"a.eaf": DEPENDENT})
    document = read_eaf(tmp_path / "a.eaf")
    assert {name: [each[:2] for each in tier] for name, tier in document.tiers.items()} == {
        "words": [(1, 2), (2, 3), (3, 4)],
        "parts": [(2, 2.5), (2.5, 3)],
        "gloss": [(2.5, 3)],
    }
    assert document.tiers["parts"][0].participant == "Ann"
    assert "no time" in document.remarks[0]


@pytest.mark.parametrize("text", [eaf({"a": [(0, "1e999", "b")]}), "<html/>"], ids=["time", "other"])
def test_xml_beyond_the_format_is_refused(tmp_path, text):
    fill(tmp_path, {"a.eaf": text})
    with pytest.raises(UnreadableFile, match="not a whole ELAN file"):
        read_eaf(tmp_path / "a.eaf")


@pytest.mark.parametrize("whole", [DEPENDENT, eaf(TIERS, link("a.wav", 5))], ids=["dependent", "aligned"])
def test_well_formed_nonsense_gives_finite_times_or_the_remedy(tmp_path, whole):
    """Exchanging the attributes' names and values makes cycles, loose ends and repeated ids."""
    random, outcomes = np.random.default_rng(0), set()
    pieces = re.split(r'(\w+)="([^"]*)"', whole)
    for _ in range(200):
        own = list(pieces)
        for first in random.choice([1, 2, 2, 2], random.integers(1, 5)):
            own[random.choice(range(first, len(own), 3))] = random.choice(pieces[first::3])
        attributes = [f'{name}="{value}"' for name, value in zip(own[1::3], own[2::3], strict=True)]
        fill(tmp_path, {"a.eaf": "".join(map(str.__add__, own[::3], [*attributes, ""]))})
        try:
            tiers = read_eaf(tmp_path / "a.eaf").tiers
            assert np.isfinite([each[:2] for tier in tiers.values() for each in tier]).all()
            outcomes.add("read")
        except UnreadableFile as error:
            assert re.search(r"a\.eaf is not a whole ELAN file \(.+\)\. Save it again", str(error))
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


FORMATS = {
    "hh:mm:ss.ms": lambda t: f"{t // 3600000:02}:{t // 60000 % 60:02}:{t // 1000 % 60:02}.{t % 1000:03}",
    "ss.msec": lambda t: str(t / 1000),
    "msec": str,
    "PAL": lambda t: f"{t // 3600000:02}:{t // 60000 % 60:02}:{t // 1000 % 60:02}:{t % 1000 // 40:02}",
}


def export(annotations, formats=("hh:mm:ss.ms",), lead=("answers", ""), groups=3, after=(), header=False):
    names = [f"{time} - {form}" for time in ("Begin Time", "End Time", "Duration")[:groups] for form in formats]
    rows = [[*names, "answers"]] * header
    for start, stop, value in annotations:
        times = [FORMATS[form](time) for time in (start, stop, stop - start)[:groups] for form in formats]
        rows.append([*lead * (not header), *times, value, *after])
    return "".join("\t".join(row) + "\n" for row in rows)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


@pytest.mark.slow
@settings(max_examples=120)
@given(
    st.lists(
        st.tuples(st.integers(20, 10**7), st.integers(200, 10**5), st.sampled_from(["lie", 'a "b', "1", "0"])),
        min_size=2,
        max_size=4,
    ),
    st.sets(st.sampled_from(list(FORMATS)), min_size=1).filter(lambda forms: forms != {"PAL"}),
    st.sampled_from([("answers",), ("answers", ""), ("answers", "Ann"), ("answers", "12")]),
    st.sampled_from([2, 3]),
    st.booleans(),
)
def test_every_layout_of_an_export_gives_back_its_annotations(scratch, drawn, forms, lead, groups, header):
    annotations = [(start, start + length, value) for start, length, value in drawn]
    fill(scratch, {"a.txt": export(annotations, [form for form in FORMATS if form in forms], lead, groups, (), header)})
    (document,) = read_export(scratch / "a.txt")
    found = [(round(1000 * start), round(1000 * stop), value) for start, stop, value, _ in document.tiers["answers"]]
    assert found == annotations
    assert document.tiers["answers"][0].participant == "".join(lead[1:]) * (not header)


MEDIA = '"#file:///D:/my tapes/{}.wav -- offset: {}, duration: 00:05:00.000 / 300.000 / 300000"\n'
GERMAN = export(ANSWERS, header=True).replace("Begin Time", "Anfangszeit").replace("End Time", "Endzeit")
SHEETS = {
    "one export each": {"a.txt": export(ANSWERS), "b.txt": export(ANSWERS, lead=())},
    "columns moved": {
        f"{n}.txt": "End Time - msec\tAnswers\tBegin Time - msec\n" + "".join(f"{b}\t{c}\t{a}\n" for a, b, c in ANSWERS)
        for n in "ab"
    },
    "in German, with ids": {"a.txt": GERMAN.replace("lie", "lie [a12]").encode("utf-16"), "b.txt": GERMAN},
    "as CSV": {f"{n}.csv": MEDIA.format(n, 0) + GERMAN.replace("\t", ",") for n in "ab"},
    "files in a column": {"all.txt": "".join(export(ANSWERS, after=(f"{n}.eaf", f"C:\\x\\{n}.eaf")) for n in "ab")},
    "files in lines": {"all.txt": "".join(f'"#{n}.eaf"\n{export(ANSWERS)}\n' for n in "ab")},
    "media in lines": {"all.txt": "".join(MEDIA.format(n, 0) + export(ANSWERS) for n in "ab")},
    "tiers in columns": {
        "all.txt": export([], header=True).replace("\n", "\tFile\tFile Path\n")
        + "".join(export(ANSWERS, lead=(), after=(f"{n}.eaf", f"/x/{n}.eaf")) for n in "ab")
    },
    "files sorted together, after an empty row": {
        "all.txt": export([], header=True).replace("\n", "\tFile\n")
        + export([(0, 500, "")], lead=(), after=("a.eaf",))
        + "".join(export([answer], lead=(), after=(f"{n}.eaf",)) for answer in ANSWERS for n in "ba")
    },
    "one sheet each": {
        "a_answers.csv": "Answers\n\nStart;End;Label\n0:01;0:02,5;lie\n3;4,1250;truth\n1:01;62;lie\n",
        "b.csv": "onset (ms),duration_ms,label\n1000,1500,lie\n3000,1125,truth\n61000,1000,lie\n",
    },
    "one sheet by file": {
        "x.csv": "file,start,stop,label\n" + "".join(f"{n},{a},{b},{c}\n" for n in ("a.wav", "B") for a, b, c in SPANS)
    },
    "one sheet by person": {
        "x.csv": "id,Participant,start,stop,label\n"
        + "".join(f"1,{n},{a},{b},{c}\n" for n in "ab" for a, b, c in SPANS)
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SHEETS)
def test_exports_and_sheets_give_the_same_rows(init, name):
    options = ["--tier", "*"] * (name == "one export each")
    result = init(SHEETS[name] | {"a.wav": None, "b.wav": None}, *options)
    assert spans(result, audio="a.wav") == spans(result, audio="b.wav") == SPANS


def test_a_workbook_gives_spans_subjects_and_offsets(init):
    book = openpyxl.Workbook()
    for row in [("subject", "start", "stop", "truthful", "Audio offset"), *(("a", *span, 0.5) for span in SPANS)]:
        book.active.append(row)
    book.save(buffer := io.BytesIO())
    result = init({"answers.xlsx": buffer.getvalue(), "a.wav": None})
    assert spans(result, subject="a") == SPANS
    assert set(result.cells("audio.offset")) == {("0.5",)}


def test_an_exports_media_lines_give_offsets(init):
    text = MEDIA.format("a", 0) + MEDIA.format("zoom", 2250) + export(ANSWERS)
    result = init({"a.txt": text, "a.wav": None, "zoom.wav": None})
    assert set(result.cells("audio", "audio_2", "audio_2.offset")) == {("a.wav", "zoom.wav", "-2.25")}


SEEDS = [DEPENDENT, eaf(TIERS, link("a.wav", 5)), *(text for files in SHEETS.values() for text in files.values())]
PIECES = [b"", b"\t", b"\n", b'"', b",", b"-", b"<", b"9" * 400, b"\xff", b"#", b":", b"a.eaf", b"b", b"\0", b" - msec"]


@pytest.mark.slow
@settings(max_examples=150)
@given(
    st.sampled_from(SEEDS),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 12), st.sampled_from(PIECES)), max_size=4),
)
def test_a_mangled_file_gives_finite_times_or_a_message(scratch, seed, edits):
    raw = seed.encode() if isinstance(seed, str) else seed
    for share, length, piece in edits:
        place = int(share * len(raw))
        raw = raw[:place] + piece + raw[place + length :]
    fill(scratch, {"a.txt": raw})
    for read in (lambda path: [read_eaf(path)], read_export, read_answers):
        try:
            documents = list(read(Path(scratch, "a.txt")))
        except CuefuseError as error:
            assert "a.txt" in str(error)
        else:
            assert np.isfinite([each[:2] for d in documents for tier in d.tiers.values() for each in tier]).all()


def test_a_sheet_names_recordings_by_the_patterns_fields_together(init):
    sheet = "Subject;Take;Label\nP1;1;lie\nP1;2;truth\nP2;1;truth\nP2;2;lie\n"
    files = dict.fromkeys(f"p{person}/run_{take}/a.wav" for person in (1, 2) for take in (1, 2))
    result = init(files | {"labels.csv": sheet}, "--pattern", "{subject}/run_{take}/*")
    assert result.cells("subject", "label") == [("p1", "lie"), ("p1", "truth"), ("p2", "truth"), ("p2", "lie")]


def test_any_column_of_a_sheet_can_be_named_as_the_label_and_disagreement_is_told(init):
    sheet = "file,participant,condition\na.wav,a,lie\nb.wav,x,truth\n"
    result = init({"a.wav": None, "b.wav": None, "list.csv": sheet}, "--tier", "condition", "--pattern", "{subject}")
    assert result.cells("subject", "label") == [("a", "lie"), ("b", "truth")]
    assert "b ('x' for 'b')" in result.out


@pytest.mark.parametrize("participants", [("Interviewee", "interviewee", "P3"), ("SP", "sp", "")])
def test_a_role_is_no_subject_however_it_is_spelt(init, participants):
    documents = {f"{n}.eaf": eaf({"answers": ANSWERS}, participant=name) for n, name in enumerate(participants)}
    result = init(documents | dict.fromkeys(["0.wav", "1.wav", "2.wav"]))
    assert {row["subject"] for row in result.rows} <= {"", "P3"}


def test_of_two_coders_the_same_one_counts_in_every_take(init):
    coders = {1: eaf({"answers": ANSWERS}), 2: eaf({"answers": ANSWERS[:2]})}
    files = {f"p{n}_coder{c}.eaf": coders[c] for n in range(6) for c in coders}
    files = {name: text.replace("<HEADER>", f"<HEADER>{link(f'{name[:2]}.wav')}") for name, text in files.items()}
    assert spans(init(files | dict.fromkeys(f"p{n}.wav" for n in range(6)))) == SPANS * 6


def test_two_coders_tiers_are_not_doubled_in_silence(init):
    assert "Spans overlap" in init({"a.wav": None, "a.eaf": eaf({"answers@1": ANSWERS, "answers@2": ANSWERS})}).out


def test_a_tier_for_each_class_gives_its_name(init):
    tiers = {label: [(a, b, "") for a, b, own in ANSWERS if own == label] for label in ("lie", "truth")}
    assert spans(init({"a.wav": None, "a.eaf": eaf(tiers)}, "--tier", "*")) == SPANS


def test_an_export_with_added_headings_keeps_its_tiers_apart_and_its_unit_is_questioned(init):
    rows = [*(("answers", *answer) for answer in ANSWERS), ("gaze", 0, 500, "left")]
    sheet = "Tier,Begin Time,End Time,Annotation\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    result = init({"a.wav": None, "a.csv": sheet})
    assert spans(result) == ANSWERS and "If they are milliseconds" in result.out


@pytest.mark.parametrize("folders", [("lie", "truth"), ("class1", "class2")])
def test_two_folders_of_one_file_each_are_classes(init, folders):
    assert init(" ".join(f"{name}/{name[-1]}.wav" for name in folders)).cells("label") == [(name,) for name in folders]


def test_class_folders_that_a_tier_outranks_are_named(init):
    files = {f"{name}/{name[0]}.eaf": eaf({"gesture": ANSWERS}) for name in ("calm", "tense")}
    assert "Did not take the folders calm, tense" in init(files | {"calm/c.wav": None, "tense/t.wav": None}).out


def test_one_take_without_the_subjects_turns_does_not_advise_another_speaker(init):
    turns = {"a": "subject", "b": "other"}
    files = {f"{name}.eaf": eaf({"answers": ANSWERS, "speaker": [(0, 9000, who)]}) for name, who in turns.items()}
    result = init(files | {"a.wav": None, "b.wav": None})
    assert "speech is absent" in result.out and "--speaker" not in result.out


def test_lanes_of_two_tables_are_named_alike(init):
    result = init(" ".join(f"{take}/{name}" for take in ("p1", "p2") for name in ("audio.wav", "eda.csv", "face.csv")))
    assert set(result.config["modalities"]) == {"speech", "text", "voice", "table_eda", "table_face"}
