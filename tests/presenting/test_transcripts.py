"""`cuefuse transcribe`, and turns and words in previews and reports. Stand-ins hear a synthetic code for each word."""

import av
import cv2
import numpy as np
import pytest
import webvtt

import cuefuse
import studies
from cuefuse import Features, Text, Turns, Waveform
from cuefuse.weights import ModelFolder

RATE = 8000
WORDS = ["", "yes", "no.", "a<b", "R&D", "-->", "[sic]", "-", "Ann:", "да", "&amp;"]
CALLS, SEEN = [], []
# A word a second. The interviewer's are negative, and 0 is silence.
INTERVIEW = [-1, -2, 3, 4, 5, 6, 2, 7, 0, -1, 8, 9, 10, 0]


def record(path, numbers):
    path.parent.mkdir(exist_ok=True)
    studies.write_wav(path, np.repeat(np.array(numbers) / 20, RATE), RATE)
    return path


def heard(sound):
    numbers = np.rint(sound.samples[RATE // 2 :: RATE] * 20).astype(int)
    return np.flatnonzero(numbers), numbers[numbers != 0]


class Recogniser:
    reads, gives, heavy = Waveform, Text, False

    def __init__(self, shout: bool = False) -> None:
        self.shout = shout

    def convert(self, sound):
        CALLS.append("words")
        starts, numbers = heard(sound)
        words = [WORDS[abs(n)].upper() if self.shout else WORDS[abs(n)] for n in numbers]
        return Text.from_phrases(words, starts + 0.1, starts + 0.9) if words else None


class Diariser:
    reads, gives, heavy = Waveform, Turns, False

    def convert(self, sound):
        CALLS.append("turns")
        starts, numbers = heard(sound)
        return Turns(starts, starts + 1, ["subject" if n > 0 else "other1" for n in numbers]) if len(starts) else None


class Said:
    reads = Text

    def extract(self, text):
        SEEN.append(text.text)
        return Features(summary={"count": len(text.words), "seconds": text.duration})


class Length:
    reads = Waveform

    def extract(self, sound):
        return Features(summary={"seconds": sound.duration, "level": sound.samples.mean()})


PLUGIN = studies.plugin(readers={"ear": Recogniser, "who": Diariser}, features={"said": Said, "length": Length})


@pytest.fixture(autouse=True)
def _forget():
    CALLS.clear()
    SEEN.clear()


def engine(rows, cache=False, **lane):
    lane = {"input": "audio", "features": "said", "classifier": "logistic", "segments": "auto"} | lane
    config = {"modalities": {"lane": {key: value for key, value in lane.items() if value}}}
    return cuefuse.Engine.from_config(config, [PLUGIN], manifest=rows, jobs=0, cache=cache)


def said(study):
    SEEN.clear()
    absent = [each["id"] for each in study.extract().absent["lane"]]
    return sorted(SEEN), absent


@pytest.mark.slow
def test_uncorrected_files_give_the_words_and_turns_of_the_sound(tmp_path):
    sound = record(tmp_path / "a.wav", INTERVIEW)
    rows = [
        {"id": "whole", "audio": sound},
        {"id": "early", "audio": sound, "start": 0, "stop": 4},
        {"id": "late", "audio": sound, "start": 4, "stop": 14},
        {"id": "question", "audio": sound, "start": 0, "stop": 2},
        {"id": "asker", "audio": sound, "audio.speaker": "other1"},
    ]
    done = engine(rows).transcribe(tmp_path / "out")
    assert CALLS == ["words", "turns"]
    corrected = [row | {"vtt": done.written[row["id"]]} for row in rows]
    words = ["--> [sic] no. - Ann: да &amp;", "a<b R&D", "a<b R&D --> [sic] no. - Ann: да &amp;", "yes no. yes"]
    assert said(engine(corrected, input="vtt", segments=None)) == said(engine(rows)) == (words, ["question"])
    by_file, by_sound = (engine(corrected, features="length", segments=s).extract().to_frame() for s in ("vtt", "auto"))
    np.testing.assert_allclose(by_file, by_sound)
    np.testing.assert_allclose(by_file["lane.seconds"], [9, 2, 7, np.nan, 3])
    late = webvtt.read(done.written["late"])
    assert (late[0].start, late[0].voice, late[0].text) == ("00:00:04.000", "subject", "--> [sic] no.")


def test_the_lanes_options_apply_and_a_later_run_transcribes_nothing(tmp_path):
    study = engine([{"id": "a", "audio": record(tmp_path / "a.wav", [1, 1])}], tmp_path / "c", reader={"shout": True})
    assert "YES YES" in study.transcribe(tmp_path).written["a"].read_text()
    study.extract()
    study.preview("a", tmp_path / "a.png")
    assert CALLS == ["words", "turns"]
    assert "yes yes" in study.transcribe(tmp_path, shout=False).written["a"].read_text()


def test_a_corrected_file_and_that_of_another_recording_are_left_alone(tmp_path):
    rows = [{"id": name, "audio": record(tmp_path / f"{name}.wav", [1, -2])} for name in "abc"]
    files = engine(rows).transcribe(tmp_path).written
    files["a"].write_text(files["a"].read_text().replace("<v other1>no.", "<v subject>not me"))
    rows[1]["audio"] = record(tmp_path / "elsewhere" / "b.wav", [3])
    again = engine(rows).transcribe(tmp_path)
    assert (list(again.kept), list(again.written)) == (["a", "b"], ["c"])
    assert said(engine([{"id": "a", "audio": files["a"]}], segments=None)) == (["yes not me"], [])


def test_silence_damage_and_odd_ids_cost_no_other_recording(tmp_path):
    (tmp_path / "broken.wav").write_bytes(b"RIFF nothing")
    sound = record(tmp_path / "a.wav", [1])
    sources = {"../x": sound, "X": sound, "x": sound, "silent": record(tmp_path / "s.wav", [0])}
    rows = [{"id": name, "audio": path} for name, path in (sources | {"broken": tmp_path / "broken.wav"}).items()]
    done = engine(rows).transcribe(tmp_path / "out")
    assert (list(done.written), done.silent, list(done.skipped)) == (list(sources), ["silent"], ["broken"])
    assert len({path.name.casefold() for path in (tmp_path / "out").iterdir()}) == 4
    rows = [{"id": name, "audio": done.written[name]} for name in ("x", "silent")]
    assert said(engine(rows, segments=None)) == (["yes"], ["silent"])


def test_the_manifest_may_name_the_files_before_they_are_written(tmp_path):
    record(tmp_path / "sounds" / "a.wav", [1, -2])
    lanes = {
        "words": {"input": "vtt", "features": "said", "classifier": "logistic"},
        "sound": {"input": "audio", "features": "length", "classifier": "logistic", "segments": "vtt"},
    }
    rows = [{"id": "a", "audio": "sounds/a.wav", "vtt": "out/a.vtt"}]
    study = studies.engine(tmp_path, rows, lanes, [PLUGIN])
    study.transcribe(tmp_path / "out")
    assert study.extract().to_frame().loc["a", ["words.count", "sound.seconds"]].tolist() == [1, 1]
    with pytest.raises(cuefuse.InputError, match=r"no file b\.wav"):
        studies.engine(tmp_path, [*rows, {"id": "b", "audio": "b.wav", "vtt": ""}], lanes, [PLUGIN]).transcribe(
            tmp_path
        )


def test_a_study_without_sound_says_so(tmp_path):
    rows = studies.people()
    studies.add_table(tmp_path, rows)
    with pytest.raises(cuefuse.InputError, match="nothing to transcribe"):
        studies.engine(tmp_path, rows).transcribe(tmp_path / "out")


@pytest.mark.slow
def test_files_of_one_name_in_a_folder_each_get_a_transcript(tmp_path, cli):
    for name, number in {"p1/talk.wav": 1, "p2/talk.wav": 2, "p2/own.wav": 9}.items():
        record(tmp_path / name, [number])
    (tmp_path / "notes.txt").write_text("no recording")
    (tmp_path / "ours.py").write_text(f"from {__name__} import PLUGIN\ncuefuse_readers = PLUGIN.cuefuse_readers")
    done = cli("transcribe", tmp_path, "--out", tmp_path / "out", "--jobs", 0, "--plugin", tmp_path / "ours.py")
    assert done.status == 0 and 'segments = "transcript"' in done.out
    found = {path.name: webvtt.read(path)[0].text for path in (tmp_path / "out").iterdir()}
    assert found == {"p1_talk.vtt": "yes", "p2_talk.vtt": "no.", "own.vtt": "да"}


@pytest.mark.slow
def test_a_real_phone_call_is_read_back_as_it_was_heard(tmp_path, cli, data):
    call = data / "conversation" / "phone_call.wav"
    assert cli("transcribe", call, "--out", tmp_path, "--jobs", 0, "--language", "en").status == 0
    cues = webvtt.read(tmp_path / "phone_call.vtt")
    diane, sheila = (next(cue.voice for cue in cues if word in cue.text) for word in ("beep", "Yankee"))
    assert diane != sheila and "subject" in (diane, sheila)

    def words(source, **lane):
        config = {"modalities": {"lane": {"input": "x", "features": "said", "classifier": "logistic", **lane}}}
        rows, only_said = [{"id": "a", "x": source}], studies.plugin(features={"said": Said})
        return said(cuefuse.Engine.from_config(config, [only_said], manifest=rows, jobs=0))

    assert words(tmp_path / "phone_call.vtt") == words(call, segments="auto", reader={"language": "en"})
    assert cuefuse.read(tmp_path / "phone_call.vtt", Text).language == "en"
    assert "audio.speaker" in cli("preview", call, "--out", tmp_path / "call.png").out


@pytest.mark.slow
def test_a_preview_shows_who_is_kept_and_when(tmp_path):
    row = {"audio": record(tmp_path / "a.wav", [-1, -1, -1, 2]), "audio.speaker": "other1"}
    lines = engine(None).preview(row, tmp_path / "a.png")
    assert "Speakers: other1 (3.0 s, kept); subject (1.0 s, left out)." in lines
    image = cv2.imread(str(tmp_path / "a.png"))[:, :, ::-1]
    blue, orange = ((image == colour).all(axis=2).sum(axis=1).max() for colour in ((86, 180, 233), (230, 159, 0)))
    assert blue / orange == pytest.approx(3, abs=0.2)
    engine(None).preview(row, tmp_path / "a.mp4")
    with av.open(tmp_path / "a.mp4") as film:
        assert film.duration / av.time_base == pytest.approx(4, abs=0.2)


def test_a_preview_shows_listed_turns_on_the_sounds_clock(tmp_path):
    row = {"audio": record(tmp_path / "a.wav", [1] * 4), "turns": Turns([0, 2], [2, 9], ["Ann", "Bob"])}
    row |= {"turns.speaker": "Bob", "audio.offset": 1}
    lines = engine(None, features="length", segments="turns").preview(row, tmp_path / "a.png")
    assert "Speakers: Bob (3.0 s, kept); Ann (1.0 s, left out)." in lines and "turns.speaker" in lines[-1]


@pytest.mark.slow
@pytest.mark.parametrize("segments", ["auto", "turns"])
def test_the_report_says_how_much_speech_was_left_out(tmp_path, segments):
    rows = []
    for number in range(12):
        asked = 5 if number == 11 else 1 + number % 2
        sound = record(tmp_path / f"{number}.wav", [-1] * asked + [0, 1 + number // 2, 1, 1, 1 + number % 2])
        turns = Turns([0, asked + 1], [asked, asked + 5], ["other", "subject"])
        rows.append({"id": f"r{number}", "subject": number, "label": "ab"[number % 2], "audio": sound, "turns": turns})
    evaluation = engine(rows, features="length", segments=segments).evaluate()
    found, summary = evaluation.metrics["segments"]["lane"], " ".join(evaluation.metrics["summary"])
    assert (found["kept"], found["left_out"]) == (48, 21)
    assert [own["left_out"] for own in found["classes"].values()] == [6, 15]
    assert (found["most"][0]["id"], found["mostly_left_out"]) == ("r11", ["r11"])
    assert "left out 30% of the speech" in summary
    assert ("was close in r11" if segments == "auto" else "Most of the speech was left out in r11") in summary
    evaluation.write(tmp_path)
    assert "Recordings that lost most" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.slow
def test_the_report_names_a_model_and_only_counts_its_dimensions(tmp_path):
    (tmp_path / "my-encoder").mkdir()
    (tmp_path / "my-encoder" / "weights").write_text("none")

    class Encoder(Length):
        weights = (ModelFolder(tmp_path / "my-encoder"),)

        def extract(self, sound):
            values = np.random.default_rng(len(sound)).normal(size=300)
            return Features(
                summary={f"unit_{n}": value for n, value in enumerate(values)} | {"pitch": values[:2].sum()}
            )

    rows = [
        {"id": n, "subject": n, "label": "ab"[n % 2], "x": Waveform(studies.tone(0.2 + n / 50, seed=n), RATE)}
        for n in range(10)
    ]
    config = {"modalities": {"lane": {"input": "x", "features": "encoder", "classifier": "logistic"}}}
    plugin = studies.plugin(features={"encoder": Encoder})
    cuefuse.Engine.from_config(config, [plugin], manifest=rows, jobs=0, cache=False).evaluate().write(tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "used my-encoder (SHA-256" in page and "Of their 300 tests" in page
    assert "<th>pitch</th>" in page and "unit_" not in page
