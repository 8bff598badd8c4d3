"""Text with times and speakers, turns, and converters that give or take them."""

from dataclasses import dataclass
from enum import Enum
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import cuefuse
import studies
from cuefuse import Features, Table, Text, Turns, Waveform

RATE = 1000
CALLS = []


def speech(numbers):
    """A second of sound for each word. Its level is the word's number in hundredths, negative for the interviewer."""
    return np.repeat(np.array(numbers) / 100, RATE)


def heard(sound):
    """The start and number of each word in such sound."""
    numbers, times = np.rint(sound.samples * 100).astype(int), sound.times
    begins = np.flatnonzero(np.diff(numbers, prepend=1000))
    return [(times[first], numbers[first]) for first in begins if numbers[first]]


def transcript(sound, speakers=False):
    starts = np.array([start for start, _ in heard(sound)])
    names = ["Ann" if number > 0 else "Bob" for _, number in heard(sound)]
    return Text.from_phrases([f"w{abs(n)}" for _, n in heard(sound)], starts, starts + 0.8, names if speakers else None)


class Recogniser:
    reads, gives, heavy = Waveform, Text, False

    def convert(self, sound):
        CALLS.append("words")
        return transcript(sound)


class Diariser(Recogniser):
    def convert(self, sound):
        return transcript(sound, speakers=True)


class LiveRecogniser:
    reads, gives, heavy = Waveform, Text, False

    def session(self):
        return self

    def push(self, sound):
        return transcript(sound)


class UntimedRecogniser:
    """As the released manual has it: a session that gives bare text at the end."""

    reads, gives, heavy = Waveform, Text, False

    class Session:
        def __init__(self):
            self.chunks = []

        def push(self, sound):
            self.chunks.append(sound)

        def finish(self):
            CALLS.append("words")
            return Text(transcript(Waveform.join(self.chunks)).text)

    def session(self):
        return self.Session()


class Voices:
    reads, gives, heavy = Waveform, Turns, False

    def __init__(self, guess: str = "subject") -> None:
        self.guess = guess

    def convert(self, sound):
        CALLS.append("turns")
        starts = np.array([start for start, _ in heard(sound)])
        return Turns(starts, starts + 1, [self.guess if number > 0 else "Bob" for _, number in heard(sound)])


class LiveVoices:
    reads, gives, heavy = Waveform, Turns, False

    def session(self):
        return self

    def push(self, sound):
        return Voices().convert(sound)


class Attributed:
    reads, gives, heavy = (Waveform, Turns), Text, False

    def convert(self, sound, turns):
        text = transcript(sound)
        speakers = [turns.cut(time, time + 0.01).speakers[0] for time in text.times]
        return Text.from_phrases(text.words, text.starts, text.stops, speakers)


class Lines:
    """Lines of start, stop, speaker and words."""

    gives, suffixes, heavy = Text, (".lines",), False

    def read(self, path):
        starts, stops, speakers, phrases = zip(*(line.split(",") for line in path.read_text().split("\n")), strict=True)
        return Text.from_phrases(phrases, starts, stops, speakers)


class ListedTurns(Lines):
    gives = Turns

    def read(self, path):
        starts, stops, speakers, _ = zip(*(line.split(",") for line in path.read_text().split("\n")), strict=True)
        return Turns(starts, stops, speakers)


SEEN = []


class Said:
    reads = Text

    def extract(self, text):
        SEEN.append(text.text)
        return Features(summary={"sum": sum(int(word[1:]) for word in text.words)})


class Heard(Said):
    reads = Waveform

    def extract(self, sound):
        return super().extract(transcript(sound))


@pytest.fixture(autouse=True)
def _fresh():
    CALLS.clear()
    SEEN.clear()


def engine_for(rows, *converters, features="said", **lane):
    readers = {each.__name__: each for each in converters}
    plugin = studies.plugin(
        readers=readers, features={"said": Said, "again": type("Again", (Said,), {}), "heard": Heard}
    )
    lanes = {"words": {"input": "talk", "features": features, "classifier": "logistic"} | lane}
    return cuefuse.Engine.from_config({"modalities": lanes}, [plugin], manifest=rows, jobs=0)


@pytest.fixture
def talk(tmp_path):
    return studies.write_wav(tmp_path / "talk.wav", speech([1, 2, -3, -4, 5, 0, 0, 0, 9, 10]), RATE)


def trained(tmp_path, *converters, **lane):
    rows = studies.people(6)
    for number, row in enumerate(rows):
        words = np.array([1, 2]) + number % 3 + 8 * (number % 2)
        row["talk"] = studies.write_wav(tmp_path / f"{number}.wav", speech([*words, -40 - number]), RATE)
        row |= {"start": 0, "stop": 2} if not lane else {}
    engine = engine_for(rows, *converters, **lane).fit()
    SEEN.clear()
    CALLS.clear()
    return engine


def by_seconds(path):
    sound = cuefuse.read(path, Waveform)
    return [("talk", sound.cut(second, second + 1)) for second in range(round(sound.duration))]


def test_plain_text_is_as_it_was():
    assert Text("some words") == Text("some words") != Text("other words")
    assert len({Text("a"), Text("a")}) == 1 and Text("some  words").text == "some  words"
    assert Text("a").times is None and repr(Text("a")) == "Text(text='a')"


def test_a_word_belongs_to_the_cut_that_holds_its_middle_and_cuts_join_up():
    text = Text.from_phrases(["yes", "I did not", "really"], [4, 0, 0.9], [5, 3, 1.5], ["A", "A", "B"])
    assert text.text == "I really did not yes" and text.spoken_by("A").text == "I did not yes"
    parts = [text.cut(0, 1.4), text.cut(1.4, 3.2), text.cut(3.2, 4), text.cut(4, 9)]
    assert [part.text for part in parts] == ["I really", "did not", "", "yes"]
    assert Text.join(parts) == text and parts[2].duration == pytest.approx(0.8)


def test_overlapping_subtitles_keep_their_words_in_order():
    assert Text.from_phrases(["a b c d", "e f"], [0, 1], [4, 2]).text == "a b c d e f"


@pytest.mark.parametrize(
    "fields",
    [{"starts": [0]}, {"starts": [0, 2], "stops": [1, 1]}, {"speakers": ["A"]}, {"starts": [3, 0], "stops": [4, 1]}],
)
def test_text_with_wrong_times_or_speakers_is_refused(fields):
    with pytest.raises(cuefuse.InputError):
        Text("two words", **fields)


def test_turns_are_shortened_by_a_cut_and_join_up():
    turns = Turns([5, 0, 3], [9, 4, 6], ["A", "A", "B"])
    assert turns.cut(2, 7).spans("A") == ((2, 4), (5, 7))
    whole = Turns.join([turns.cut(0, 3.5), turns.cut(3.5, 20)])
    assert (whole.starts.tolist(), whole.stops.tolist(), whole.speakers) == ([0, 3, 5], [4, 6, 9], ("A", "B", "A"))


RECOGNISERS = pytest.mark.parametrize("converter", [Recogniser, LiveRecogniser, UntimedRecogniser])


@RECOGNISERS
def test_each_span_gets_its_own_words(talk, converter):
    rows = [{"id": str(start), "talk": talk, "start": start, "stop": start + 2} for start in (0, 2, 8)]
    assert engine_for(rows, converter).extract().summary("words")["sum"].tolist() == [3, 7, 19]
    assert SEEN == ["w1 w2", "w3 w4", "w9 w10"]


@pytest.mark.slow
@RECOGNISERS
def test_windows_and_segments_cut_the_words(talk, converter):
    rows = [{"id": "a", "talk": talk, "turns": [(0, 2), (4, 9)]}]
    engine_for(rows, converter, segments="turns").extract()
    engine_for(rows, converter, window=5).extract()
    assert SEEN == ["w1 w2 w5 w9", "w1 w2 w3 w4 w5", "w9 w10"]


def test_a_file_is_transcribed_once_and_a_silent_span_is_absent(talk):
    rows = [{"id": str(start), "talk": talk, "start": start, "stop": start + 2} for start in (0, 2, 5)]
    assert [entry["id"] for entry in engine_for(rows, Recogniser).extract().absent["words"]] == ["5"]
    engine_for(rows, Recogniser, window=1).extract()
    assert CALLS == ["words"]


def test_an_excerpt_is_converted_once_for_all_extractors_and_runs(talk):
    rows = [{"id": "a", "talk": talk, "start": 1, "stop": 3}]
    engine_for(rows, UntimedRecogniser).extract()
    before = len(CALLS)
    engine_for(rows, UntimedRecogniser, features="again").extract()
    assert SEEN == ["w2 w3"] * 2 and len(CALLS) == before


def test_a_span_outside_the_sound_is_refused_even_without_word_times():
    rows = [{"id": "a", "talk": Waveform(speech([1, 2]), RATE), "start": 5, "stop": 6}]
    with pytest.raises(cuefuse.InputError, match="outside"):
        engine_for(rows, UntimedRecogniser).extract()


@pytest.mark.slow
@RECOGNISERS
def test_streams_and_timelines_give_each_window_its_own_words(tmp_path, talk, converter):
    trained(tmp_path, converter).save(tmp_path / "model")
    plugin = studies.plugin(readers={converter.__name__: converter}, features={"said": Said})
    engine = cuefuse.Engine.load(tmp_path / "model", [plugin])
    for windows in (engine.timeline({"talk": talk}, 2), engine.stream(2).run(by_seconds(talk))):
        SEEN.clear()
        assert [window.start for window in windows] == [0, 2, 4, 6, 8]
        assert [text for text in SEEN if text] == ["w1 w2", "w3 w4", "w5", "w9 w10"]


@pytest.mark.slow
def test_a_stream_takes_words_as_a_recogniser_finds_them(tmp_path, talk):
    engine = trained(tmp_path, Recogniser)
    chunks = [("talk", transcript(sound, speakers=True)) for _, sound in by_seconds(talk)]
    chunks.append(("talk", Text.from_phrases(["w11"], [10], [11], ["Bob"])))
    list(engine.stream(2, speakers={"talk": "ann"}).run(chunks))
    assert SEEN == ["w1 w2", "w5", "w9 w10"]
    # Whoever speaks first is the only speaker so far, and need not be the subject.
    assert not any(window.decision for window in engine.stream(2).run(chunks))


def test_a_timeline_knows_all_the_speakers(tmp_path, talk):
    rows = studies.people(6)
    for number, row in enumerate(rows):
        row["talk"] = Waveform(speech(np.array([1, 2]) + number % 3 + 8 * (number % 2)), RATE)
    engine = engine_for(rows, Diariser).fit()
    SEEN.clear()
    list(engine.timeline({"talk": talk, "talk.speaker": "Bob"}, 2))
    assert SEEN == ["w3 w4"]
    with pytest.raises(cuefuse.InputError, match="Ann, Bob"):
        list(engine.timeline({"talk": talk}, 2))


@pytest.fixture
def lines(tmp_path):
    def write(first="Ann", second="Bob"):
        path = tmp_path / f"{first}-{second}.lines"
        path.write_text(f"0,2,{first},w1 w2\n2,4,{second},w3 w4\n4,5,{first},w5")
        return path

    return write


@pytest.mark.slow
@pytest.mark.parametrize(
    ("speakers", "row", "expected"),
    [
        (("Ann", "Bob"), {"speaker": "bob", "subject": "Ann"}, "w3 w4"),
        (("Ann", "Subject"), {"subject": "Ann"}, "w3 w4"),
        (("Ann", "Bob"), {"subject": "ann"}, "w1 w2 w5"),
        (("Ann", "Ann"), {"subject": "s1"}, "w1 w2 w3 w4 w5"),
    ],
)
def test_the_subject_is_picked_alike_in_a_transcript_and_in_turns(tmp_path, talk, lines, speakers, row, expected):
    path, known = lines(*speakers), {"id": "a", "subject": row["subject"]}
    sheet = tmp_path / "turns.csv"
    sheet.write_text("start,stop,speaker,words\n" + path.read_text())
    engine_for([known | {"talk": path, "talk.speaker": row.get("speaker")}], Lines).extract()
    for turns in (path, sheet):
        rows = [known | {"talk": talk, "turns": turns, "turns.speaker": row.get("speaker")}]
        engine_for(rows, ListedTurns, features="heard", segments="turns").extract()
    assert set(SEEN) == {expected} and len(SEEN) >= 2


@pytest.mark.parametrize("speaker", [None, "Cy"])
def test_an_unknown_subject_is_an_error_that_lists_the_speakers(talk, lines, speaker):
    with pytest.raises(cuefuse.InputError, match=r"Ann, Bob"):
        engine_for([{"id": "a", "talk": lines(), "talk.speaker": speaker}], Lines).extract()
    rows = [{"id": "a", "talk": talk, "turns": lines(), "turns.speaker": speaker}]
    with pytest.raises(cuefuse.InputError, match=r"Ann, Bob"):
        engine_for(rows, ListedTurns, features="heard", segments="turns").extract()


def test_a_span_may_go_on_after_a_transcripts_last_word(lines):
    engine = engine_for([{"id": "a", "talk": lines("Ann", "Ann"), "start": 3, "stop": 20}], Lines)
    engine.extract()
    assert SEEN == ["w4 w5"]
    assert not any("outside" in error for error in engine.check().errors)


@pytest.mark.slow
def test_both_people_of_one_conversation_may_be_subjects(tmp_path):
    rows, random = [], np.random.default_rng(0)
    for pair in range(6):
        numbers = random.integers(1, 90, 50) * np.tile([1, -1], 25)
        path = studies.write_wav(tmp_path / f"{pair}.wav", speech(numbers), RATE)
        for name, label in (("Ann", "lie"), ("Bob", "truth")):
            rows.append(
                {"id": f"{name}{pair}", "subject": f"{name}{pair}", "label": label, "talk": path, "talk.speaker": name}
            )
    assert engine_for(rows, Diariser).fit().classes == ("lie", "truth")
    rows[2] |= {"talk": rows[0]["talk"]}
    with pytest.raises(cuefuse.InputError, match="Ann0"):
        engine_for(rows, Diariser).fit()


def test_auto_segments_keep_the_subject_whom_the_user_may_name(talk):
    rows = [{"id": "a", "talk": talk}, {"id": "b", "talk": talk, "talk.speaker": "Bob"}]
    engine_for(rows, Voices, features="heard", segments="auto").extract()
    engine_for(rows, Voices, Recogniser, segments="auto").extract()
    assert SEEN == ["w1 w2 w5 w9 w10", "w3 w4"] * 2
    assert CALLS == ["turns", "words"]


def test_a_preview_finds_the_turns_too(tmp_path, talk):
    class Drawn(Said):
        draws = Text

        def draw(self, text, image, time, scale):
            pass

    plugin = studies.plugin(readers={"voices": Voices, "words": Recogniser}, features={"drawn": Drawn})
    lane = {"input": "talk", "features": "drawn", "classifier": "logistic", "segments": "auto"}
    cuefuse.Engine.from_config({"modalities": {"words": lane}}, [plugin]).preview({"talk": talk}, tmp_path / "a.png")
    assert SEEN == ["w1 w2 w5 w9 w10"]


@pytest.mark.slow
def test_the_service_takes_the_subjects_name(tmp_path, talk):
    from fastapi.testclient import TestClient

    from cuefuse.serve import create_app

    engine = trained(tmp_path, Voices, features="heard", segments="auto")
    with TestClient(create_app(engine, jobs=0)) as client:
        answers = [
            client.post("/predict", files={"talk": ("talk.wav", talk.read_bytes())}, data={"talk.speaker": name})
            for name in ("Bob", "Cy")
        ]
    assert answers[0].json()["probabilities"] == engine.predict({"talk": talk, "talk.speaker": "Bob"}).probabilities
    assert "Bob, subject" in answers[1].text


def test_the_converter_of_turns_takes_the_lanes_options(talk):
    with pytest.raises(cuefuse.InputError, match=r"Ann, Bob.*talk\.speaker"):
        engine_for(
            [{"id": "a", "talk": talk}], Voices, features="heard", segments="auto", reader={"guess": "Ann"}
        ).extract()


def test_a_column_called_auto_is_an_ordinary_column(talk):
    rows = [{"id": "a", "talk": talk, "auto": [(2, 3)]}, {"id": "b", "talk": talk, "auto": None}]
    absent = engine_for(rows, Voices, features="heard", segments="auto").extract().absent["words"]
    assert SEEN == ["w3"] and not CALLS and [entry["id"] for entry in absent] == ["b"]


def test_auto_segments_without_a_converter_say_what_is_missing(talk, monkeypatch):
    monkeypatch.delattr("cuefuse_voice.cuefuse_readers")
    with pytest.raises(cuefuse.InputError, match=r"converter from sound to cuefuse\.Turns"):
        engine_for([{"id": "a", "talk": talk}], features="heard", segments="auto").extract()


@pytest.mark.slow
@pytest.mark.parametrize("converter", [Voices, LiveVoices])
def test_a_model_finds_turns_in_files_timelines_and_streams(tmp_path, talk, converter):
    engine = trained(tmp_path, converter, features="heard", segments="auto")
    assert engine.window == 2
    engine.predict({"talk": talk})
    engine.predict({"talk": talk, "auto": "all"})
    assert SEEN == ["w1 w2 w5 w9 w10", "w1 w2 w3 w4 w5 w9 w10"]
    for windows in (engine.timeline({"talk": talk}, 5), engine.stream(5).run(by_seconds(talk))):
        SEEN.clear()
        assert len(list(windows)) == 2 and SEEN == ["w1 w2 w5", "w9 w10"]

    engine.save(tmp_path / "model")
    without = cuefuse.Engine.load(tmp_path / "model", [studies.plugin(features={"heard": Heard})])
    with pytest.raises(cuefuse.InputError, match=f"trained with the converter '{converter.__name__}'"):
        without.predict({"talk": talk})


@pytest.mark.slow
def test_a_converter_takes_several_signals_each_made_once(tmp_path, talk):
    rows = [{"id": str(start), "talk": talk, "start": start, "stop": start + 5} for start in (0, 5)]
    engine_for(rows, Attributed, Voices, segments="auto").extract()
    assert SEEN == ["w1 w2 w5", "w9 w10"] and CALLS == ["turns"]
    # Other turns make other words.
    engine_for([rows[0] | {"talk.speaker": "Ann"}], Attributed, Voices, reader={"guess": "Ann"}).extract()
    assert SEEN[2:] == ["w1 w2 w5"] and CALLS == ["turns"] * 2

    plugin = studies.plugin(readers={"attributed": Attributed, "voices": Voices})
    assert cuefuse.read(talk, Text, plugins=[plugin]).spoken_by("Bob").text == "w3 w4"
    engine = trained(tmp_path, Attributed, Voices)
    list(engine.stream(5).run(by_seconds(talk)))
    assert SEEN == ["w1 w2 w5", "w9 w10"]


def test_a_further_signal_without_times_is_made_of_the_excerpt_too(talk):
    class Copied:
        reads, gives, heavy = (Waveform, Text), Table, False

        def convert(self, sound, text):
            return Table({"samples": len(sound), "words": len(text.words)})

    rows = [{"id": "a", "talk": talk, "start": 1, "stop": 7}]
    summary = engine_for(rows, Copied, UntimedRecogniser, features="columns").extract().summary("words")
    assert summary.to_numpy().tolist() == [[6 * RATE, 4]]


def test_a_converter_that_lacks_one_of_its_signals_says_which(talk, monkeypatch):
    monkeypatch.delattr("cuefuse_voice.cuefuse_readers")
    with pytest.raises(cuefuse.InputError, match=r"'Attributed' takes several signals.*into a Turns"):
        engine_for([{"id": "a", "talk": talk}], Attributed).extract()


class Hand(Enum):
    LEFT = 1


@dataclass
class Part:
    hand: Hand
    size: np.float32


@dataclass
class Nested:
    parts: list[Part]
    table: Table
    by_name: dict[str, tuple[int, str]]


class Own:
    def __init__(self, values):
        self.values = values

    def get_state(self):
        return {"values": sorted(self.values)}

    @classmethod
    def from_state(cls, state):
        return cls(set(state["values"]))


class Opaque:
    values: ClassVar = 1


def a_frame():
    columns = {
        "float": np.float32([1.5, np.nan]),
        "text": ["a", None],
        "mixed": pd.array([1, "b"], dtype=object),
        "count": pd.array([1, None], dtype="Int64"),
        "kind": pd.Categorical(["y", "x"], ["y", "x"], ordered=True),
        "when": pd.to_datetime(["2020-01-01", "2020-01-02"]),
        7: [True, False],
    }
    return pd.DataFrame(columns, index=pd.Index([3, 3], name="row"))


def described(value):
    """All that a signal holds, types included."""
    if isinstance(value, pd.DataFrame):
        return value.to_csv(), value.dtypes.to_dict()
    if isinstance(value, Waveform):
        return value.rate, value.samples.tolist(), value.times.tolist()
    if isinstance(value, Text):
        return value
    if isinstance(value, cuefuse.Video):
        return [frame.tolist() for frame in value], value.times.tolist()
    if isinstance(value, list):
        return list(map(described, value))
    if hasattr(value, "__dict__") and not isinstance(value, Enum):
        return type(value), {name: described(item) for name, item in vars(value).items() if name[0] != "_"}
    return repr(value)


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lambda: Table(a_frame(), [0.0, 0.5]),
        lambda: Table({"x": 1.0}),
        lambda: Text("plain  words"),
        lambda: Text.from_phrases(["a b", "c"], [0, 2], [1, 3], ["A", "B"]),
        lambda: Turns([0, 1], [1, 2], ["A", "B"]),
        lambda: Waveform.join([Waveform([0.1, 0.2], 10, 1.0), Waveform([0.3], 10, 5.0)]),
        lambda: cuefuse.Video(np.zeros((2, 2, 2, 3), np.uint8), [0, 1]),
        lambda: Nested([Part(Hand.LEFT, np.float32(0.1))], Table(a_frame()), {"@": (1, "a")}),
        lambda: Own({1, 2}),
        Opaque,
    ],
)
def test_a_converters_output_comes_back_from_the_cache_unchanged(tmp_path, make):
    class Raw:
        pass

    class Reader:
        gives, suffixes, heavy = Raw, (".raw",), False

        def read(self, path):
            return Raw()

    class Converter:
        reads, gives, heavy = Raw, type(make()), False

        def convert(self, raw):
            CALLS.append("converted")
            return make()

    class Looks:
        reads = Converter.gives

        def __init__(self, run: int) -> None:
            pass

        def extract(self, signal):
            SEEN.append(described(signal))
            return Features(summary={"one": 1})

    (tmp_path / "a.raw").write_text("a")
    plugin = studies.plugin(readers={"raw": Reader, "converter": Converter}, features={"looks": Looks})
    for run in range(2):
        lane = {"input": "raw", "features": {"name": "looks", "run": run}, "classifier": "logistic"}
        rows = [{"id": "a", "raw": tmp_path / "a.raw", "subject": "A"}]
        cuefuse.Engine.from_config({"modalities": {"lane": lane}}, [plugin], manifest=rows, jobs=0).extract()
    assert SEEN[0] == SEEN[1]
    assert len(CALLS) == (2 if make is Opaque else 1)
