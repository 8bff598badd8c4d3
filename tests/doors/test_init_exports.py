"""`cuefuse init` on what the field's tools export. All files are synthetic, but for a real walk's points."""

import io
import json
import re

import av
import numpy as np
import pandas as pd
import pytest

import cuefuse
from doors.test_init import drafted, init, wav  # noqa: F401
from mocap.recordings import LIMBS, gliding, nexus_section

# ruff: noqa: F811  (The fixture `init` is imported.)

PATTERN = ("--pattern", "{subject}", "--no-pretrained")


def talk(host, guest):
    return [(0.5, 2, host, "where were you last night"), (2.5, 5, guest, "I was at home alone")]


def vtt(cues):
    return "WEBVTT\n\n" + "".join(f"00:{a:06.3f} --> 00:{b:06.3f}\n<v {who}>{text}\n\n" for a, b, who, text in cues)


TRANSCRIPTS = {
    "vtt": vtt,
    "txt": vtt,
    "json": lambda cues: json.dumps(
        {"segments": [{"start": a, "end": b, "speaker": c, "text": d} for a, b, c, d in cues]}
    ),
    "csv": lambda cues: "start,end,speaker,text\n" + "".join(",".join(map(str, cue)) + "\n" for cue in cues),
}
TURNS = {
    "rttm": lambda cues: "".join(f"SPEAKER x 1 {a} {b - a} <NA> <NA> {who} <NA> <NA>\n" for a, b, who, _ in cues),
    "txt": lambda cues: "".join(f"{a:.6f}\t{b:.6f}\t{who}\n" for a, b, who, _ in cues),
    "csv": lambda cues: "start,end,speaker\n" + "".join(f"{a},{b},{who}\n" for a, b, who, _ in cues),
}


@pytest.mark.parametrize("ending", TRANSCRIPTS)
def test_a_transcript_gives_words_turns_and_the_subjects_name(init, ending):
    files = {f"{n}.{ending}": TRANSCRIPTS[ending](talk("Interviewer", who)) for n, who in (("a", "Ann"), ("b", "Bob"))}
    result = init(files | {"a.wav": None, "b.wav": None}, *PATTERN)
    assert result.cells("text", "text.speaker") == [(f"a.{ending}", "Ann"), (f"b.{ending}", "Bob")]
    assert drafted(result, "segments") == {"speech": "text", "text": None}


@pytest.mark.parametrize("ending", TURNS)
def test_turns_become_segments(init, ending):
    files = {f"{n}_labels.{ending}": TURNS[ending](talk("Interviewer", f"P0{n}")) for n in (1, 2)}
    result = init(files | {"1.wav": None, "2.wav": None}, *PATTERN)
    assert result.cells("audio", "turns", "turns.speaker")[1] == ("2.wav", f"2_labels.{ending}", "P02")
    assert drafted(result, "segments") == {"speech": "turns"}


def test_audacitys_labels_of_classes_stay_spans(init):
    result = init({"a.txt": TURNS["txt"](talk("lie", "truth")) * 2, "a.wav": None})
    assert set(result.cells("start", "label")) == {("0.5", "lie"), ("2.5", "truth")}


def test_one_file_of_turns_serves_all_recordings(init):
    lines = "".join(TURNS["rttm"](talk("other", f"P{n}")).replace(" x ", f" {n} ") for n in "ab")
    result = init({"all.rttm": lines, "a.wav": None, "b.wav": None}, *PATTERN)
    assert result.cells("turns", "turns.speaker") == [("all.rttm", "Pa"), ("all.rttm", "Pb")]


@pytest.mark.parametrize(
    ("first", "second", "options", "expected"),
    [
        (("Dr Lee", "Ann"), ("Dr Lee", "Bob"), [], ["Ann", "Bob"]),
        (("Kim", "A"), ("Lee", "Participant"), [], ["A", "Participant"]),
        (("SPEAKER_00", "SPEAKER_01"), ("SPEAKER_00", "SPEAKER_02"), [], ["", ""]),
        (("Kim", "Lee"), ("Kim", "Lee"), ["--speaker", "lee"], ["Lee", "Lee"]),
    ],
)
def test_the_speaker_is_named_where_it_can_be_told_and_otherwise_asked_for(init, first, second, options, expected):
    result = init({"a.vtt": vtt(talk(*first)), "b.vtt": vtt(talk(*second))}, *PATTERN, *options)
    assert [row["text.speaker"] for row in result.rows] == expected
    assert ("b (SPEAKER_00, SPEAKER_02). Write the subject's name" in result.out) == (expected == ["", ""])


def test_a_wristbands_folder_gives_a_lane_for_each_sensor(init):
    files = {"info.txt": "The first row is the initial time of the session.", "tags.csv": "1700000003.25\n"}
    files |= {f"{name}.csv": "1700000000.000000\n4.000000\n" + "2.5\n3.5\n" * 20 for name in ("EDA", "HR", "TEMP")}
    result = init({f"{person}/{name}": files[name] for person in ("p1", "p2") for name in files}, *PATTERN)
    assert result.cells("subject", "table_hr") == [("p1", "p1/HR.csv"), ("p2", "p2/HR.csv")]
    assert set(drafted(result)) == {"table_eda", "table_hr", "table_temp"}


def test_a_device_pairs_up_among_many_of_its_kind(init):
    names = ["{}.wav", "{}_detailed.csv", *(f"{{}}/{sensor}.csv" for sensor in ("ACC", "BVP", "EDA", "HR", "IBI"))]
    result = init(" ".join(name.format(person) for name in names for person in ("ann", "bob", "cy")), *PATTERN)
    assert len(result.rows) == 3 and result.rows[0]["table_detailed"] == "ann_detailed.csv"


def test_a_trackers_log_under_a_transcripts_ending_is_a_table(init):
    rows = [f"00:00:{n / 30:06.3f}\t" + ("0.6\t0.3" if n > 70 else "FIT_FAILED\tFIT_FAILED") for n in range(100)]
    log = "\n".join(["Video analysis detailed log", "", "Frame rate\t30.0", "", "Video Time\tNeutral\tHappy", *rows])
    result = init({"a_detailed.txt": log, "b_detailed.txt": log, "a.wav": None, "b.wav": None}, *PATTERN)
    assert result.cells("audio", "table") == [("a.wav", "a_detailed.txt"), ("b.wav", "b_detailed.txt")]


FOR_ALL = {
    "smile.csv": "file,start,end,x\n"
    + "".join(f"/data/{n}.wav,0 days 00:00:00,0 days 00:00:03.500000,{x}\n" for n, x in (("b", 35), ("a", 25))),
    "smile.arff": "@relation a\n@attribute name string\n@attribute x numeric\n@attribute class numeric\n@data\n"
    "'b',35.0,?\n'a',25.0,?\n",
    "liwc.csv": "Filename,Segment,WC,emotion,x\nb.txt,1,90,1,35\na.txt,1,80,2,25\n",
    "survey.csv": 'Participant,x\nWho are you?,How nervous?\n"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n'
    "b,35\na,25\n",
}


@pytest.mark.parametrize("name", FOR_ALL)
def test_one_table_serves_every_row(init, tmp_path, name):
    result = init({name: FOR_ALL[name], "a.wav": None, "b.wav": None}, *PATTERN)
    assert result.cells("label") == [("",), ("",)]
    config = {"modalities": {"table": result.config["modalities"]["table"]}}
    features = cuefuse.Engine.from_config(config, manifest=tmp_path / "manifest.csv", jobs=0).extract()
    assert features.summary("table")["x"].to_dict() == {"a": 25, "b": 35}


@pytest.fixture(scope="module")
def deeplabcut(data):
    paths = sorted((data / "openpose/walk_side").iterdir())
    people = [person[0] for path in paths if (person := json.loads(path.read_text())["people"])][:50]
    points = np.array([person["pose_keypoints_2d"] for person in people]).reshape(50, 25, 3)
    limbs = [(2, "shoulder", "elbow", "wrist"), (9, "hip", "knee", "ankle")]
    parts = {"nose": 0}
    for first, *names in limbs:
        sided = [f"{side}_{name}" for side in ("right", "left") for name in names]
        parts |= {name: place for place, name in enumerate(sided, first)}
    levels = [["DLC"], list(parts), ["x", "y", "likelihood"]]
    columns = pd.MultiIndex.from_product(levels, names=["scorer", "bodyparts", "coords"])
    return pd.DataFrame(points[:, list(parts.values())].reshape(50, -1), columns=columns).to_csv()


def film(frames):
    with av.open(buffer := io.BytesIO(), "w", format="mp4") as container:
        stream = container.add_stream("mpeg4", 25, width=16, height=16)
        for _ in range(frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))))
        container.mux(stream.encode(None))
    return buffer.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize(("frames", "reader"), [(50, {"rate": 25}), (60, None)])
def test_tracked_points_are_mocap_at_the_rate_of_a_video_of_as_many_frames(init, deeplabcut, frames, reader):
    name = "aDLC_resnet50_walkJan1shuffle1_1000.csv"
    result = init({name: deeplabcut, "a.mp4": film(frames)}, *PATTERN)
    assert result.cells("video", "mocap") == [("a.mp4", name)]
    lanes = [lane for lane in result.config["modalities"].values() if lane["input"] == "mocap"]
    assert [lane["reader"] for lane in lanes[:1]] == [reader] * bool(reader)
    assert ("do not state their rate" in result.out) == (reader is None)


@pytest.mark.slow
def test_a_large_export_is_known_by_its_beginning(init, deeplabcut):
    *head, body = deeplabcut.split("\n", 3)
    frames = [line.partition(",")[2] for line in body.splitlines()]
    rows = [f"{n},{frames[n % 50]}" for n in range(2**23 // len(body) * 55)]
    assert init({"a.csv": "\n".join(head + rows)}, *PATTERN).cells("mocap") == [("a.csv",)]


def test_an_export_of_two_people_is_mocap_that_needs_a_subject(init):
    lines = nexus_section("Trajectories", LIMBS * 2, 1000 * np.hstack([gliding(LIMBS), gliding(LIMBS) + 1]))
    lines[2] = lines[2].replace("Pat:", "Ann:", len(LIMBS))
    result = init({"a.csv": "\n".join(lines)}, *PATTERN)
    assert result.cells("mocap") == [("a.csv",)]
    assert 'subject = "ann"' in result.out


def test_several_sound_tracks_are_pointed_out(init):
    with av.open(buffer := io.BytesIO(), "w", format="matroska") as file:
        for track in [file.add_stream("pcm_f32le", rate=8000, layout="mono") for _ in range(2)]:
            frame = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.float32), "flt", "mono")
            frame.sample_rate, frame.pts = 8000, 0
            file.mux([*track.encode(frame), *track.encode()])
    result = init({"a.mkv": buffer.getvalue(), "b.wav": wav()})
    assert re.findall(r"reader = \{track = 2\}: (.*)", result.out) == ["a.mkv"]
