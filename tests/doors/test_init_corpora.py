"""`cuefuse init` on a corpus's own sheets, and its advice when followed. All files are synthetic."""

import csv
import io
import re
import shlex

import numpy as np
import pytest

import cuefuse
from doors.test_init import ANSWERS, SPANS, drafted, eaf, init, spans  # noqa: F401
from vocabulary.test_workbooks import ods, strict, xls

# ruff: noqa: F811  (The fixture `init` is imported.)

CLIPS = [("c1", "Ann", "lie"), ("c2", "Ann", "truth"), ("c3", "Bob", "truth"), ("c4", "Bob", "lie")]
FILES = {f"clips/{name}.wav": None for name, _, _ in CLIPS}
WORKBOOKS = {"strict.xlsx": strict, "a.xls": xls, "a.ods": ods}


def sheet(header, rows, name="{}"):
    csv.writer(text := io.StringIO()).writerows([header.split(","), *((name.format(a), *rest) for a, *rest in rows)])
    return text.getvalue()


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("Video,Speaker,Veracity", "{}"),
        ("FILE NAME,Actor ID,Ground truth", "{}.WAV"),
        ("VideoID,usernum,is_deceptive", "D:\\corpus\\clips\\{}.mp4"),
        ("Aufnahme,talker,Emotion", "clips/{}"),
    ],
)
def test_the_fields_usual_headings_give_subjects_and_labels(init, header, name):
    assert init(FILES | {"corpus.csv": sheet(header, CLIPS, name)}).cells("id", "subject", "label") == CLIPS


def test_a_sure_heading_outranks_a_likely_one_and_a_role_is_no_subject(init):
    rows = [(name, "Interviewee", person, "yes", label) for name, person, label in CLIPS]
    result = init(FILES | {"corpus.csv": sheet("Video,Speaker,Actor,Truthful,Class", rows)})
    assert result.cells("id", "subject", "label") == CLIPS


@pytest.mark.parametrize(("speakers", "subjects"), [("Ann Bob Ann", "Ann Bob Ann"), ("subject other subject", "")])
def test_the_speaker_of_spans_is_the_subject_or_marks_turns(init, speakers, subjects):
    rows = [("a", start, stop, who, label) for (start, stop, label), who in zip(SPANS, speakers.split(), strict=True)]
    result = init({"a.wav": None, "corpus.csv": sheet("Video,Start,End,Speaker,Veracity", rows)})
    assert spans(result) == SPANS
    assert " ".join(row["subject"] for row in result.rows).strip() == subjects
    assert drafted(result, "segments")["voice"] == (None if subjects else "turns")


@pytest.mark.parametrize(("numbers", "are_people"), [("0101", False), ("1234", True)])
def test_numbered_speakers_are_people_only_if_they_are_more_than_a_diariser_finds(init, numbers, are_people):
    rows = [(name, f"SPEAKER_0{number}", label) for (name, _, label), number in zip(CLIPS, numbers, strict=True)]
    result = init(FILES | {"corpus.csv": sheet("Video,Speaker,Veracity", rows)})
    assert result.cells("subject") == [(row[1] * are_people,) for row in rows]


def follow(init, tmp_path, result, advice):
    """Draft again as the output says."""
    for path in re.search("first delete (.*), or give", result.out)[1].split(", "):
        (tmp_path / path).unlink()
    return init({}, *shlex.split(advice))


@pytest.mark.parametrize("codes", [{"lie": "lie", "truth": "truth"}, {"lie": "1", "truth": "0"}])
def test_the_advised_column_gives_the_labels(init, tmp_path, codes):
    rows = [(name, person, codes[label]) for name, person, label in CLIPS]
    result = init(FILES | {"corpus.csv": sheet("Video,Speaker,Told as", rows)})
    (advice,) = re.findall('--tier "[^"]*"', result.out)
    assert follow(init, tmp_path, result, advice).cells("id", "subject", "label") == rows


@pytest.mark.parametrize(
    ("names", "count"),
    [("a.wav b.wav", 1), ("ann_1.wav bob_1.wav", 2), ("s1/x.wav s2/x.wav", 1), ("c_1.wav c_2.wav", 1)],
)
def test_every_advised_pattern_finds_the_subjects(init, tmp_path, names, count):
    result = init(names)
    patterns = re.findall('--pattern "[^"]*"', result.out)
    assert len(patterns) == count and "--tier" not in result.out
    for advice in patterns:
        result = follow(init, tmp_path, result, advice)
        assert len({row["subject"] for row in result.rows} - {""}) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("header", "options"), [("id,sender,label,message", []), ("No,Author,Told,Body", ["--tier", "told"])]
)
def test_a_lone_sheet_of_texts_is_a_study(init, tmp_path, header, options):
    texts = {"lie": '=I swear, "never"\nwas I there', "truth": "we went home by the river"}
    rows = [(n, f"p{n // 4}", label, f"{texts[label]} {n}") for n, label in enumerate(["lie", "truth"] * 12)]
    result = init({"messages.csv": sheet(header, rows)}, *options)
    assert result.cells("subject", "label") == [row[1:3] for row in rows] and drafted(result) == {"text": "text"}
    assert cuefuse.Engine.from_config(tmp_path / "study.toml", jobs=0).fit().figures["fused"]["accuracy"] == 1


def test_a_sheets_transcripts_serve_beside_recordings_and_its_notes_do_not(init):
    rows = [(*clip, f"this one is a {clip[2]}", "I was at home all day") for clip in CLIPS]
    result = init(FILES | {"corpus.csv": sheet("Video,Speaker,Veracity,Notes,Transcription", rows)})
    assert drafted(result)["text"] == "text" and set(result.cells("text")) == {("I was at home all day",)}


@pytest.mark.parametrize("width", [2, 30])
def test_a_lone_sheet_of_numbers_has_neither_label_nor_subject_among_its_features(init, tmp_path, width):
    random, names = np.random.default_rng(0), [f"f{n}" for n in range(width)]
    rows = [(f"c{n}", n // 2, n % 2, *random.random(width)) for n in range(12)]
    init({"features.csv": sheet(",".join(["id,Speaker,Veracity", *names]), rows)})
    engine = cuefuse.Engine.from_config(tmp_path / "study.toml", jobs=0)
    assert sorted(engine.extract().summary(*engine.lanes)) == sorted(names)


@pytest.mark.parametrize("name", WORKBOOKS)
def test_any_workbook_lists_recordings(init, name):
    content = WORKBOOKS[name]([["Video", "Speaker", "Veracity"], *CLIPS])
    assert init(FILES | {name: content}).cells("id", "subject", "label") == CLIPS


@pytest.mark.parametrize("name", WORKBOOKS)
def test_any_workbook_lists_spans(init, name):
    content = WORKBOOKS[name]([["file", "start", "stop", "label"], *(("x", *span) for span in SPANS)])
    assert spans(init({"x.wav": None, name: content})) == SPANS


@pytest.mark.parametrize("name", WORKBOOKS)
def test_any_workbook_is_a_manifest(tmp_path, name):
    (tmp_path / "t.csv").write_text("id,x\n007,1\n7,2\n8,3\n")
    rows = [["Study 1"], [], ["id", "subject", "label", "table"], ["007", "a", "NA", "t.csv"], [7, "b", "lie", "t.csv"]]
    (tmp_path / name).write_bytes(WORKBOOKS[name](rows))
    engine = cuefuse.Engine.from_config(
        {"modalities": {"table": {"kind": "table", "input": "table"}}}, manifest=tmp_path / name, jobs=0
    )
    assert engine.extract().summary("table")["x"].to_dict() == {"007": 1, "7": 2}


def test_annotations_stored_out_of_order_give_rows_and_turns_in_order_of_time(init, tmp_path):
    turns = [(3000, 62000, "subject"), (1000, 2000, "subject")]
    phases = [(60000, 70000, "late"), (0, 5000, "early")]
    result = init({"a.wav": None, "a.eaf": eaf({"label": ANSWERS[::-1], "speaker": turns, "phase": phases})})
    assert spans(result) == SPANS
    assert result.cells("id", "phase") == [("a_01", "early"), ("a_02", "early"), ("a_03", "late")]
    assert (tmp_path / result.rows[0]["turns"]).read_text().split() == ["start,stop", "1,2", "3,62"]
