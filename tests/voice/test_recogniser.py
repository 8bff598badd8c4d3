"""Words from sound, with the real Whisper."""

import json
import os
import re
import shutil
import tracemalloc
from difflib import SequenceMatcher

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import cuefuse
import studies
from cuefuse import InputError, Text, Waveform
from cuefuse._report.page import render
from cuefuse.threads import with_cores
from cuefuse_voice import whisper_decoding
from cuefuse_voice.passages import passages
from cuefuse_voice.recogniser import DEFAULT_MODEL, MODEL, Recogniser
from cuefuse_voice.whisper_conversion import converted

TINY = "openai/whisper-tiny@169d4a4341b33bc18d8881c4b69c2e104e1cc0af"
RATE = 16_000
TIME = np.arange(6 * RATE) / RATE
slow = pytest.mark.slow


def plain(text):
    return re.findall(r"[\w']+", text.lower())


def agreement(one, other):
    return SequenceMatcher(None, plain(one), plain(other), autojunk=False).ratio()


@pytest.fixture(scope="module")
def transcribe():
    recogniser = Recogniser()
    return lambda sound: with_cores(1, lambda: recogniser.convert(sound))


@pytest.fixture(scope="module")
def call(data):
    return cuefuse.read(data / "conversation" / "phone_call.wav", Waveform)


@pytest.fixture(scope="module")
def german(data):
    """A sentence about a cloth that lies on a fridge."""
    return cuefuse.read(data / "emodb" / "audio" / "03a01Nc.opus", Waveform).resample(RATE)


@pytest.fixture(scope="module")
def english(call):
    return call.cut(17.8, 21.6).resample(RATE)


@slow
def test_the_words_and_their_times_are_those_of_the_reference(data, call, transcribe):
    text = transcribe(call)
    lines = [line.split(" ", 5) for line in (data / "conversation" / "phone_call.stm").read_text().splitlines()]
    assert agreement(text.text, " ".join(line[5] for line in lines)) > 0.8
    by_turn = [agreement(text.cut(float(line[3]), float(line[4])).text, line[5]) for line in lines]
    assert np.mean(by_turn) > 0.75 and not text.cut(0, 6.4).words
    assert text.language == text.cut(10, 12).language == "en" and text.speakers is None


@slow
def test_a_video_is_read_as_text_and_a_repeated_answer_is_not_taken_for_a_loop(data, monkeypatch):
    calls, encode = [], whisper_decoding.Whisper.encode
    monkeypatch.setattr(whisper_decoding.Whisper, "encode", lambda *given: calls.append(1) or encode(*given))
    text = cuefuse.read(data / "real-life-trial" / "clips" / "trial_lie_001.mp4", Text)
    assert "i absolutely did not" in " ".join(plain(text.cut(4.4, 6.6).text))
    assert plain(text.text)[-2:] == ["no", "sir"] and len(calls) == 1


def tune(seed, note, harmonics, vibrato, decay):
    steps = np.random.default_rng(seed).choice([0, 2, 4, 5, 7, 9, 11, 12, 14, 16], 100)
    pitch = np.repeat(110 * 2 ** (steps / 12), int(RATE * note))[: len(TIME)]
    phase = 2 * np.pi * np.cumsum(pitch * (1 + vibrato * np.sin(2 * np.pi * 5.5 * TIME))) / RATE
    return sum(np.sin(k * phase) / k for k in range(1, harmonics + 1)) * np.exp(-decay * (TIME % note))


@slow
def test_silence_hiss_and_tones_give_no_words(transcribe):
    hiss = np.random.default_rng(0).normal(size=len(TIME))
    beeps = np.sin(2 * np.pi * 1000 * TIME) * (TIME % 1 < 0.3)
    for samples in [[], [0.5], 0 * TIME, 0 * TIME + 1, hiss, 1e-4 * hiss, np.sin(2 * np.pi * 440 * TIME), beeps]:
        assert transcribe(Waveform(0.1 * np.array(samples), RATE)).words == ()


@slow
def test_music_gives_no_words_even_where_it_passes_for_a_voice(transcribe):
    kinds = [(0.15, 3, 0.02, 0), (0.6, 15, 0.03, 3), (0.3, 15, 0, 5)]
    tunes = [Waveform(0.1 * tune(seed, *kind), RATE) for seed in range(5) for kind in kinds]
    assert sum(any(passages(each)) for each in tunes) >= 2
    assert [transcribe(each).text for each in tunes] == [""] * len(tunes)


@slow
def test_a_sentence_that_whisper_repeats_on_too_little_padding_comes_once(data, transcribe, monkeypatch):
    lengths, encode = [], whisper_decoding.Whisper.encode

    def starved(self, passages, min_seconds=0):
        lengths.append(min_seconds)
        return encode(self, passages, min_seconds)

    monkeypatch.setattr(whisper_decoding.Whisper, "encode", starved)
    for path in sorted((data / "emodb" / "audio").glob("*a0[12]*"))[2::16]:
        assert 4 <= len(transcribe(cuefuse.read(path, Waveform)).words) <= 8  # Each has six.
    assert any(lengths)


@slow
def test_another_language_is_transcribed_and_not_translated(german, transcribe):
    text = transcribe(german)
    assert text.language == "de" and "lappen liegt auf dem" in text.text.lower()


@slow
def test_a_recording_may_change_its_language(data, call, transcribe):
    paths = sorted((data / "emodb" / "audio").glob("03*N*"))[:6]
    parts = [cuefuse.read(path, Waveform).resample(RATE).samples for path in paths]
    sound = Waveform(np.concatenate([call.cut(12.5, 30).resample(RATE).samples, np.zeros(RATE), *parts]), RATE)
    text = transcribe(sound)
    assert "chicago" in plain(text.cut(0, 18).text) and "stunden" in plain(text.cut(18, 60).text)


@slow
def test_the_language_that_is_named_is_used(german):
    assert Recogniser(language="nl").convert(german).language == "nl"


@pytest.mark.parametrize("language", ["German", "xx", "en-GB", "auto", 3])
def test_a_wrong_language_is_refused_before_any_work(language):
    with pytest.raises(InputError, match=r"Leave `language` out.*de, el, en"):
        Recogniser(language=language)


@slow
def test_the_words_depend_on_neither_level_nor_threads_nor_what_came_before(english, german, transcribe):
    text = transcribe(english)
    transcribe(german)
    assert transcribe(english) == text == with_cores(2, lambda: Recogniser().convert(english))
    for gain, offset in [(0.003, 0), (3, 0.1)]:
        other = transcribe(Waveform(gain * english.samples + offset, RATE, english.extent[0]))
        assert other.words == text.words and other.times == pytest.approx(text.times, abs=0.1)


@slow
def test_times_are_those_of_the_recording_where_it_was_cut_and_joined(call, transcribe):
    text = transcribe(Waveform.join([call.cut(12.5, 14.2), call.cut(17.8, 20.1)]))
    assert "jersey" in plain(text.cut(12.5, 14.2).text) and "chicago" in plain(text.cut(17.8, 20.1).text)
    assert not text.cut(14.2, 17.8).words


@slow
def test_a_long_recording_is_heard_only_where_somebody_speaks_and_never_held_whole(english, transcribe, monkeypatch):
    monkeypatch.setattr("cuefuse.signals.waveform.SPOOL_BYTES", 2**20)
    monkeypatch.setattr("cuefuse_voice.passages.BLOCK_FRAMES", 1000)
    transcribe(english)
    quiet = [np.zeros(60 * RATE, np.float32)] * 10
    sound = Waveform.from_blocks([*quiet, english.samples, *quiet], RATE)
    tracemalloc.start()
    try:
        text = transcribe(sound)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert "chicago" in plain(text.text) and text.cut(600, 604).words == text.words
    assert peak < 4 * len(sound) / 2


@slow
def test_a_file_is_transcribed_once_for_its_spans_and_a_silent_one_is_absent(data, tmp_path, monkeypatch):
    calls, convert = [], Recogniser.convert
    monkeypatch.setattr(Recogniser, "convert", lambda self, sound: calls.append(1) or convert(self, sound))
    path = data / "conversation" / "phone_call.wav"
    spans = {"quiet": (0, 6), "jersey": (12.5, 14.2), "chicago": (17.8, 20.1)}
    rows = [{"id": name, "audio": path, "start": start, "stop": stop} for name, (start, stop) in spans.items()]
    lane = {"kind": "text", "input": "audio", "features": "words"}
    found = studies.engine(tmp_path, rows, {"text": lane}).extract().summary("text")
    said = {name: " ".join(row.index[row > 0]) for name, row in found.iterrows()}
    assert "jersey" in said["jersey"] and "chicago" not in said["jersey"] and "chicago" in said["chicago"]
    assert not said.get("quiet") and len(calls) == 1


@slow
def test_a_folder_is_converted_once_offline_and_left_as_it_was(data, tmp_path, monkeypatch):
    folder = shutil.copytree(MODEL.fetch(TINY), tmp_path / "own", copy_function=os.symlink)
    (folder / "tokenizer.json").unlink()  # Fine-tuned models often have only vocab.json and merges.txt.
    before = sorted(folder.iterdir())
    monkeypatch.setenv("CUEFUSE_WEIGHTS", str(tmp_path / "store"))
    code = """
        import sys
        sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and print(event))
        import cuefuse
        print(cuefuse.read(sys.argv[1], cuefuse.Text, model=sys.argv[2]).language)
        print({"torch", "transformers"} & set(sys.modules))
    """
    assert studies.python(code, data / "emodb" / "audio" / "03a01Nc.opus", folder).split() == ["de", "set()"]
    assert sorted(folder.iterdir()) == before and len(list((tmp_path / "store").rglob("model.bin"))) == 1


@slow
def test_a_model_in_the_runtimes_own_format_is_used_as_it_is(german, transcribe, tmp_path, monkeypatch):
    folder, expected = converted(MODEL.weights(DEFAULT_MODEL)), transcribe(german)
    monkeypatch.setenv("CUEFUSE_WEIGHTS", str(tmp_path / "store"))
    assert Recogniser(folder).convert(german) == expected and not (tmp_path / "store").exists()


@slow
@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({}, "no config.json"),
        ({"config.json": json.dumps({"model_type": "wav2vec2"})}, "'wav2vec2'.*Whisper model"),
        ({"model.bin": ""}, "no tokenizer.json"),
        ({"model.bin": "", "tokenizer.json": "{}"}, "cannot load"),
    ],
)
def test_a_folder_without_a_whisper_model_is_refused(german, tmp_path, files, problem):
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=problem):
        Recogniser(tmp_path).convert(german)


@slow
def test_a_language_that_goes_with_the_class_is_named_also_from_the_cache(data, tmp_path):
    german = sorted((data / "emodb" / "audio").glob("*a02N*"))
    english = [(8.4, 9.8), (12.5, 14.2), (17.8, 20.1), (20.1, 21.5), (21.9, 24), (24, 28.4)]
    rows = studies.people(6, each=2)
    for row in rows:
        if row["label"] == "lie":
            row |= {"audio": german.pop(), "start": "", "stop": ""}
        else:
            start, stop = english.pop()
            row |= {"audio": data / "conversation" / "phone_call.wav", "start": start, "stop": stop}
    for _ in ("measured", "cached"):
        evaluation = studies.engine(tmp_path, rows, {"text": {"input": "audio"}}).evaluate()
        assert list(evaluation.metrics["audit"]["language"]["groups"]) == ["de", "en"]
        assert "Knowing only the language gives 100% accuracy" in " ".join(evaluation.metrics["summary"])
    assert "language: de" in render(evaluation)


@slow
def test_the_threads_of_numpy_change_no_word(transcribe, data):
    sound = cuefuse.read(data / "real-life-trial/clips/trial_truth_006.mp4", Waveform)
    texts = []
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            texts.append(transcribe(sound))
    assert texts[0].text == texts[1].text and np.array_equal(texts[0].starts, texts[1].starts)
