"""WebVTT and SRT files as words and as turns."""

import pytest

import cuefuse
from cuefuse import Text, Turns
from cuefuse._study.speakers import SpeakerChoice
from cuefuse_text.readers import TextReader

ZOOM = """WEBVTT

1
00:00:00.500 --> 00:00:02.000
Dr. Zoë de Wit (she/her): where were you

2
00:00:02.500 --> 00:00:05.500
P01: I said: 10:30
"""
TEAMS = """WEBVTT

STYLE
::cue { color: red }

NOTE a remark
on two lines

6d1c-77/14-0
00:00.500 --> 00:02.000 align:start
<v Dr. Zoë de Wit (she/her)>where <i>were</i>
you</v>

0:0:2.5 --> 0:0:5.5
<v.loud P01>I said: [coughs] 10:30</v>
"""
SRT = """1
00:00:00,500 --> 00:00:02,000
{\\an8}[Dr. Zoë de Wit (she/her)]: where were you

2
00:00:02,500 --> 00:00:05,500
<font color="red">[P01]: I said:</font> 10:30
"""
HER = "Dr. Zoë de Wit (she/her)"


def read(folder, *cues, signal=Text):
    """A file in which cue number n lasts from second 10 n to 10 n + 4."""
    path = folder / "a.vtt"
    path.write_text("WEBVTT\n\n" + "".join(f"00:{n}0.000 --> 00:{n}4.000\n{cue}\n\n" for n, cue in enumerate(cues)))
    return cuefuse.read(path, signal)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\n"), ("utf-16", "\r\n"), ("cp1252", "\r")])
@pytest.mark.parametrize(("name", "content"), [("a.vtt", ZOOM), ("a.VTT", TEAMS), ("a.srt", SRT), ("srt.vtt", SRT)])
def test_names_numbers_and_times_are_no_words(tmp_path, name, content, encoding, newline):
    (tmp_path / name).write_text(content, encoding, newline=newline)
    text, turns = (cuefuse.read(tmp_path / name, signal) for signal in (Text, Turns))
    assert text.text == "where were you I said: 10:30"
    assert text.speakers == (HER,) * 3 + ("P01",) * 3
    assert text.starts.tolist() == [0.5, 1, 1.5, 2.5, 3.5, 4.5]
    assert (turns.spans(HER), turns.spans("P01")) == (((0.5, 2),), ((2.5, 5.5),))


def test_time_stamps_inside_a_cue_time_its_words(tmp_path):
    text = read(tmp_path, "<v A>one<00:00:03.000><c> two</c> <00:03.500>three")
    assert (text.words, text.starts.tolist()) == (("one", "two", "three"), [0, 3, 3.5])


def test_rolling_captions_give_each_word_once(tmp_path):
    text = read(tmp_path, "no<00:01.000><c> way</c>", "no way", "no way\nnot<00:21.000><c> me</c>")
    assert text.text == "no way not me"


def test_entities_are_resolved_and_typed_marks_stay(tmp_path):
    assert read(tmp_path, "R&amp;D &lt;b&gt; 2 < 3 & so&nbsp;on").text == "R&D <b> 2 < 3 & so on"


def test_a_colon_in_a_sentence_names_nobody(tmp_path):
    text = read(tmp_path, "Listen: it was late", "and dark", "I told him: no", "so he left")
    assert text.speakers is None and len(text.words) == 13


def test_a_name_holds_until_the_next(tmp_path):
    text = read(tmp_path, "Ann: so", "then", "and he said: go", "- yes\n- Bob: no", "never")
    assert (text.spoken_by("Ann").text, text.spoken_by("Bob").text) == ("so then and he said: go yes", "no never")


def test_two_voices_share_a_cue_and_a_voice_without_words_has_a_turn(tmp_path):
    turns = read(tmp_path, "<v A>one</v> <v B>two three four</v>", "[music]", "<v A>[inaudible]", signal=Turns)
    assert (turns.spans("A"), turns.spans("B")) == (((0, 1), (20, 24)), ((1, 4),))


@pytest.mark.parametrize(
    ("cues", "message"),
    [
        ("00:01.000 --> 00:02.000\none\n\ntwo\n", "line 6"),
        ("00:01.000 -> 00:02.000\none\n", "line 3"),
        ("00:03.000 --> 00:02.000\none\n", "00:00:03.000"),
    ],
)
def test_a_slip_in_editing_is_named_and_loses_no_words(tmp_path, cues, message):
    (tmp_path / "a.vtt").write_text(f"WEBVTT\n\n{cues}")
    with pytest.raises(cuefuse.InputError, match=message):
        cuefuse.read(tmp_path / "a.vtt", Text)


def test_a_file_without_words_has_no_signal(tmp_path):
    with pytest.raises(cuefuse.NoSignal):
        read(tmp_path, "[music]")


@pytest.mark.parametrize("content", [ZOOM, SRT])
def test_subtitles_saved_as_plain_text_are_known_by_their_content(tmp_path, content):
    (tmp_path / "a.txt").write_text(content, "utf-8")
    assert TextReader().read(tmp_path / "a.txt").spoken_by("P01").text == "I said: 10:30"
    assert TextReader(**TextReader.former_defaults).read(tmp_path / "a.txt").text == content


def srt(folder, *cues):
    """The text of a file in which cue number n lasts from second n to n + 1."""
    blocks = (f"{n + 1}\n00:00:0{n},000 --> 00:00:0{n + 1},000\n{cue}\n\n" for n, cue in enumerate(cues))
    (folder / "a.srt").write_text("".join(blocks), "utf-8")
    return cuefuse.read(folder / "a.srt", Text)


@pytest.mark.parametrize(
    ("cues", "said"),
    [
        ([" \nno way", "no way\n ", "no way\nnot me", "not me\n ", "", "\nlater"], "no way not me later"),
        (["no way", "no way\nnot me", "not me\nat all"], "no way not me at all"),
        ([" \nno<00:00.500><c> way</c>", "no way\n ", " \nnot<00:02.500><c> me</c>", "not me\n "], "no way not me"),
        (["<u>no</u> way", "no way", "no <u>way</u>", "<u>no</u> way", "no <u>way</u>"], "no way no way"),
        (["no way", "no way", "no way"], "no way no way no way"),
    ],
    ids=["rolling", "rolling without holds", "with pauses", "highlighted", "really repeated"],
)
def test_words_count_as_often_as_they_are_said(tmp_path, cues, said):
    assert srt(tmp_path, *cues).text == said


@pytest.mark.parametrize(
    ("form", "first", "second"),
    [
        ("({})\n{}", "Ann Lee", "Bo"),
        ("({}) {}", "speaker 0", "speaker 1"),
        ("[{}] {}", "SPEAKER_00", "SPEAKER_01"),
        ("{}: {}", "Ann Lee [she/her]", 'Robert "Bob" Ek'),
        ("{}: {}", "Dr. Ann Lee - Dept. of Psychology, Univ. of Leeds", "Bo"),
    ],
)
def test_names_as_other_programs_write_them(tmp_path, form, first, second):
    text = srt(tmp_path, form.format(first, "where"), form.format(second, "at (laughs) home"))
    assert (text.text, text.speakers) == ("where at home", (first, second, second))


def test_a_role_that_hides_a_name_is_no_speaker(tmp_path):
    text = srt(tmp_path, "Ann: I asked", "[Participant] about it", "Bo: why", "Ann: well")
    assert text.speakers == ("Ann",) * 4 + ("Bo", "Ann")


def test_a_name_in_the_identifier_and_a_voice_without_one(tmp_path):
    cues = '1 "Ann Lee" (12)\n00:01.000 --> 00:02.000\nwhere\n\n00:02.000 --> 00:03.000\n<v >here</v>\n'
    (tmp_path / "a.vtt").write_text(f"WEBVTT\n\n{cues}")
    assert cuefuse.read(tmp_path / "a.vtt", Text).speakers == ("Ann Lee", "unknown")


@pytest.mark.parametrize(("name", "head", "form"), [("a.vtt", "WEBVTT\n\n", "<v {}>"), ("a.txt", "", "{}\n")])
def test_teams_milliseconds_without_leading_zeros(tmp_path, name, head, form):
    first, second = form.format("Lee, Ann"), form.format("Ek, Bo")
    (tmp_path / name).write_text(f"{head}0:0:0.0 --> 0:0:1.250\n{first}Where?\n\n0:0:2.90 --> 0:0:4.5\n{second}Here.\n")
    assert cuefuse.read(tmp_path / name, Turns).spans("Ek, Bo") == ((2.09, 4.005),)


def test_a_role_stands_for_its_code():
    assert SpeakerChoice("text", "Participant").among(["INV", "PAR"]) == {"PAR"}
    assert SpeakerChoice("text", "Participant").among(["participant", "PAR"]) == {"participant"}
