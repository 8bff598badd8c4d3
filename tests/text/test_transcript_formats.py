"""Transcripts and turns as recognisers, annotation tools and meeting programs write them."""

import json
import random

import pandas as pd
import pytest
from praatio import textgrid as praatio

import cuefuse
from cuefuse import InputError, Text, Turns, UnreadableFile
from cuefuse.errors import CuefuseError
from cuefuse_text.readers import TextReader, TranscriptReader, TurnsReader
from text import transcript_files as files
from text.transcript_files import TURNS, docx, each, paragraph, textgrid, write

TIMED, STARTS, TURNS_ONLY = files.with_both_times(), files.with_starts(), files.turns_only()
ALL = TIMED | STARTS | TURNS_ONLY


@pytest.fixture
def read(tmp_path):
    return lambda name, content, signal=Text: cuefuse.read(write(tmp_path, name, content), signal)


def said(text):
    return {name: text.spoken_by(name).text for name in set(text.speakers)}


@pytest.mark.parametrize("name", TIMED | STARTS)
def test_each_format_gives_the_words_with_speakers_and_times(read, name):
    text = read(name, ALL[name])
    assert said(text) == {"Interviewer": "where were you", "P01": "at home alone all night"}
    assert text.cut(5.9, 9).text == "all night"


@pytest.mark.parametrize("name", TIMED | TURNS_ONLY)
def test_each_format_gives_the_turns(read, name):
    turns = read(name, ALL[name], Turns)
    assert (turns.spans("Interviewer"), turns.spans("P01")) == (((0.5, 2),), ((2.5, 5), (6, 8)))


def test_a_turn_with_only_a_start_lasts_until_the_next(read):
    turns = read("otter.txt", STARTS["otter.txt"], Turns)
    assert (turns.spans("Interviewer"), turns.spans("P01")) == (((0, 2),), ((2, 6.8),))


@pytest.mark.parametrize("name", TURNS_ONLY)
def test_names_of_turns_are_never_words(read, name):
    with pytest.raises(InputError, match="holds no words"):
        read(name, TURNS_ONLY[name])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", each("{who}: {text}")),
        ("a.txt", each("{who}\n{text}")),
        ("a.txt", each("{who} - {text}")),
        ("a.txt", each("{who}:{text}")),
        ("a.txt", each("{who}: {m} {text}")),
        ("a.txt", each("{who} {h:.8} {text}")),
        ("a.txt", each("[{a} - {b}] {who}: {text}")),
        ("a.txt", each("{h}\t{e}\t{who}\t{text}")),
        ("a.txt", "Interviewer: Dr Lee\nDate: 3 May\n\n" + each("{n}. {who}:\t{text} (laughs)")),
        ("a.txt", each("{who}: {text} #00:00:0{n}-3#")),
        ("a.txt", each("[{who}] 14:30:0{n}\n{text}")),
        ("a.txt", "00:00:00\n" + each("{who}:\n{text}")),
        ("a.csv", "speaker,text\n" + each("{who},{text}")),
        ("a.docx", docx(files.table(each("{who}:|{text}")))),
    ],
)
def test_typed_transcripts_give_speakers(read, name, content):
    assert said(read(name, content)) == {"Interviewer": "where were you", "P01": "at home alone all night"}


@pytest.mark.parametrize(
    "prose",
    [
        "I said: no. We left at 10:30 [I think].",
        "Tom: that was his name.\nWe met twice.\nHe was late.",
        "9:15 I woke up.\n10:30 We had coffee.\n11:00 Tom left.",
        "We met at 10:30\nand left at 11:45\n",
        "Monday: rain.\nTuesday: sun.\nNote: I was out.",
        "From: Ann\nTo: Bob\nSubject: lunch\nShall we?",
        "Genesis 1:3\nLet there be light.\nJohn 3:16\nFor so it goes.",
        "12 14 people came, from start to end.",
        "1. I woke.\n2. I ate.\n3. I left.",
        "",
    ],
)
def test_prose_stays_as_it_is(read, prose):
    assert read("a.txt", prose) == Text(prose)


def test_colons_and_clock_times_within_a_turn_are_words(read):
    text = read("a.txt", "Q: When?\nA: 10:30 or so.\nI said: wait.\nQ: Sure?\nA: 10:45")
    assert said(text) == {"Q": "When? Sure?", "A": "10:30 or so. I said: wait. 10:45"}


def test_turns_on_one_line_and_names_in_lower_case(read):
    assert said(read("a.txt", "Interviewer: Where? P01: Home.")) == {"Interviewer": "Where?", "P01": "Home."}
    assert said(read("b.txt", "Ann   0:03\nHi.\nbob lee   0:05\nYes.")) == {"Ann": "Hi.", "bob lee": "Yes."}


def test_older_models_keep_all_of_a_text_file(tmp_path):
    path = write(tmp_path, "a.txt", STARTS["otter.txt"])
    assert TextReader(**TextReader.former_defaults).read(path) == Text(STARTS["otter.txt"])


def test_whispers_pieces_are_joined_and_words_without_times_lie_between_their_neighbours(read):
    words = [{"word": "12"}, {"word": " well", "start": 2, "end": 3}, {"word": "-known", "start": 3, "end": 4}]
    words += [{"word": "5"}, {"word": " men.", "start": 6, "end": 7, "speaker": "B"}]
    segment = {"start": 1, "end": 7, "text": " 12 well-known 5 men.", "speaker": "A", "words": words}
    text = read("a.json", json.dumps({"segments": [segment]}))
    assert said(text) == {"A": "12 well-known 5", "B": "men."}
    assert (text.starts.tolist(), text.stops.tolist()) == ([1, 2, 4, 6], [2, 4, 6, 7])
    assert read("b.json", json.dumps([segment | {"text": "corrected by hand"}])).text == "corrected by hand"


def test_the_services_words_get_their_punctuation_back(read):
    words = [{"word": "Ja", "start": 1.0, "end": 1.5}, {"word": "gut", "start": 3.0, "end": 3.5}]
    for segments in (None, [{"start": 0, "end": 4, "text": " Ja, gut."}]):
        text = read(
            "a.json", json.dumps({"language": "german", "text": "Ja, gut.", "words": words, "segments": segments})
        )
        assert (text.text, text.starts.tolist(), text.language) == ("Ja, gut.", [1, 3], "de")


def test_segments_that_are_parts_of_words_are_joined(read):
    parts = [
        {"offsets": {"from": 100 * n, "to": 100 * n + 100}, "text": t} for n, t in enumerate([" ko", "mm", ",", " ja"])
    ]
    text = read("a.json", json.dumps({"transcription": parts}))
    assert (text.text, text.starts.tolist()) == ("komm, ja", [0, 0.3])


def test_speech_before_the_first_stamp_is_kept(read):
    assert read("a.txt", "Interview 7\nI left.\n[00:05] Then\n[00:09] home.").text == "I left. Then home."


def test_a_last_chunk_may_lack_its_end(read):
    chunks = [{"timestamp": [0, 2], "text": " [BLANK_AUDIO]"}, {"timestamp": [2, None], "text": " so long"}]
    assert read("a.json", json.dumps({"chunks": chunks})).cut(2, 3).text == "so long"


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "latin-1"])
def test_textgrids_that_praatio_writes(tmp_path, form, encoding):
    grid = praatio.Textgrid()
    tiers = {"Zoé - words": [(1, 2, "café"), (2, 3, "sil"), (3, 4, '"item" !')], "Zoé - phones": [(1, 2, "K")]}
    for name, rows in (tiers | {"Bob - words": [(6.25e-05, 1, "hi")]}).items():
        grid.addTier(praatio.IntervalTier(name, rows, 0, 8))
    grid.addTier(praatio.PointTier("bell", [(1, "ding")], 0, 8))
    grid.save(str(path := tmp_path / "a.TextGrid"), form, includeBlankSpaces=True)
    path.write_text(path.read_text("utf-8"), encoding)
    assert said(cuefuse.read(path, Text)) == {"Zoé": 'café "item" !', "Bob": "hi"}
    assert cuefuse.read(path, Turns).spans("Zoé") == ((1, 2), (3, 4))


def test_an_aligners_tiers_give_each_word_once(read):
    tiers = [("phrase", [(-1, 4, "a b")]), ("ORT-MAU", [(-1, 1, "a"), (3, 4, "b")]), ("MAU", [(0, 1, "@")])]
    text = read("a.TextGrid", textgrid(tiers))
    assert (text.text, text.starts.tolist(), text.speakers) == ("a b", [-1, 3], None)
    tiers.append(("speaker", [(-1, 2, "Ann"), (2, 4, "Bob")]))
    assert said(read("b.TextGrid", textgrid(tiers))) == {"Ann": "a", "Bob": "b"}


def test_chat_gives_what_was_said(read):
    line = "&-uh <I went> [//] I (.) goed [: went] [* m] xxx &=laughs 0to (be)cause \x151000_2000\x15"
    line += "\n\tno [x 2] ice+cream"
    text = read(
        "a.cha", f"@Languages:\tfra, eng\n*PAR:\t{line} b@l so:: &*INV:mhm +... \x152000_5000\x15\n%mor:\tn|x\n"
    )
    assert (text.text, text.language) == ("uh I went I goed because no no ice cream b so.", "fr")
    assert text.extent == (1, 5)


def test_a_document_reads_as_with_its_changes_accepted(read):
    run = "<w:r><w:t>{}</w:t></w:r>".format
    changes = f"<w:del>{run('away')}</w:del><w:moveFrom>{run('x')}</w:moveFrom><w:ins>{run('home')}</w:ins>"
    field = '<w:r><w:instrText>PAGE</w:instrText><w:commentReference w:id="0"/></w:r>'
    body = f"<w:p>{run('at ')}{changes}{field}</w:p><w:sdt><w:sdtContent>{paragraph('alone')}</w:sdtContent></w:sdt>"
    assert read("a.docx", docx(body)).words == ("at", "home", "alone")


def pulse_within(folder, turns, ids=("a",), **cells):
    """The mean of a pulse that is 90 while P01 speaks and 60 otherwise, over each row's segments."""
    speaking = [any(a <= i / 10 < b for a, b, who, _ in TURNS if who == "P01") for i in range(80)]
    path = write(
        folder, "pulse.csv", "time,pulse\n" + "".join(f"{i / 10},{60 + 30 * on}\n" for i, on in enumerate(speaking))
    )
    config = {"modalities": {"lane": {"kind": "table", "input": "x", "segments": "turns"}}}
    manifest = pd.DataFrame({"id": ids, "x": str(path), "turns": str(turns), **cells})
    summary = cuefuse.Engine.from_config(config, manifest=manifest, cache=False).extract().summary("lane")
    return summary.filter(like="mean").iloc[:, 0].tolist()


@pytest.mark.slow
def test_each_row_gets_its_own_turns_of_a_pooled_rttm(tmp_path):
    lines = TURNS_ONLY["a.rttm"] + "SPEAKER b.wav 1 0.5 1.5 <NA> <NA> P01 <NA> <NA>\n"
    path = write(tmp_path, "all.rttm", lines)
    assert pulse_within(tmp_path, path, ("a", "b"), **{"turns.speaker": "P01"}) == [90, 60]
    with pytest.raises(InputError, match=r"c has no turns of its own.*a, b\.wav"):
        pulse_within(tmp_path, path, ("c",))
    with pytest.raises(InputError, match="several recordings"):
        cuefuse.read(path, Turns)


@pytest.mark.slow
def test_spans_without_speakers_are_the_subjects_unless_a_speaker_is_asked_for(tmp_path):
    path = write(tmp_path, "turns.csv", "start,end,label\n2.5,5,q1\n6,8,q2\n")
    assert pulse_within(tmp_path, path) == [90]
    with pytest.raises(InputError, match="names no speakers"):
        pulse_within(tmp_path, path, **{"turns.speaker": "P01"})


@pytest.mark.parametrize(
    ("name", "content", "signal", "cause"),
    [
        ("a.json", '{"version": 1.3, "people": []}', Text, "no transcript: it has version, people.*OpenPose"),
        ("a.json", '[{"image_id": "0.jpg", "keypoints": [1, 2, 1]}]', Text, "AlphaPose with --format open"),
        (
            "a.json",
            '{"chunks": [{"text": "a", "timestamp": [25, 29]}, {"text": "b", "timestamp": [0, 2]}]}',
            Text,
            "again",
        ),
        ("a.json", '{"segments": [{"text": "a", "start": "soon"}]}', Text, "'soon' is no time"),
        ("a.txt", "time x y\n" + "0.1 2 3.5\n" * 5, Text, "line 2 is no label"),
        ("a.txt", "x y\n" + "1 2\n" * 5, Text, "table of numbers"),
        ("a.txt", "I was at home.", Turns, "has no times"),
        ("a.txt", "0.5\t1.0\tAnn\n1.0\t2.0\tBob\n3.0\t2.0\tAnn", Turns, "line 3 is no label"),
        ("a.csv", "time,pulse\n0,60\n", Text, "column called text"),
        ("a.csv", "start,end,speaker\n" + each("{ms},{me},{who}"), Turns, "start_ms for milliseconds"),
        ("a.csv", "file,speaker,text\na,A,yes\nb,A,no\n", Text, "several recordings: a, b"),
        ("a.rttm", "SPEAKER a 1 0.5 -1 <NA> <NA> A <NA> <NA>", Turns, "line 1 is no turn"),
        ("a.TextGrid", files.tier_each()[:-20], Text, "cut short"),
        ("a.TextGrid", textgrid([("phones", [(0, 1, "K")])]), Text, "no tier of speech among phones"),
        ("a.cha", "*PAR:\tyes .\nstray\n", Text, "line 2 is not CHAT"),
        ("a.docx", b"\xd0\xcf\x11\xe0", Text, "without a password"),
    ],
)
def test_a_file_that_cannot_serve_names_the_cause(read, name, content, signal, cause):
    with pytest.raises((InputError, UnreadableFile), match=cause):
        read(name, content, signal)


def damaged(raw, rng):
    pieces = [
        b'"',
        b"\n",
        b"\t",
        b":",
        b"-",
        b"[",
        b"{",
        b"9" * 400,
        b"1e999",
        b"null",
        b"NaN",
        b"\x15",
        b"*",
        b"\xff",
        b"",
    ]
    for _ in range(rng.randint(1, 4)):
        place = rng.randrange(len(raw) + 1)
        other = rng.randrange(len(raw) + 1)
        insert = rng.choice([*pieces, raw[other : other + 30]])
        raw = raw[:place] + insert + raw[place + rng.choice([0, 1, 3, 20]) :]
    return raw


@pytest.mark.slow
@pytest.mark.parametrize("name", ALL)
def test_damage_gives_a_result_or_a_clear_error(tmp_path, name, rounds=25):
    # The readers are called directly, since the engine would wrap any other error.
    rng = random.Random(name)
    readers = [TurnsReader(), TextReader() if name.endswith((".txt", ".md")) else TranscriptReader()]
    for _ in range(rounds):
        path = write(tmp_path, name, damaged(write(tmp_path, name, ALL[name]).read_bytes(), rng))
        for reader in readers:
            try:
                assert isinstance(reader.read(path), reader.gives)
            except CuefuseError as error:
                assert name in str(error) or "no words" in str(error)
