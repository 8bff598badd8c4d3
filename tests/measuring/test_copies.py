"""One recording under two subjects is refused however it was stored, and recordings that are only alike are not."""

import re
from dataclasses import dataclass, replace

import av
import cv2
import numpy as np
import pandas as pd
import pytest
import soxr
from scipy.signal import lfilter

import cuefuse
import studies
from cuefuse import Features, InputError, Skeleton, Text, Video, Waveform
from cuefuse.signals.skeleton import JOINTS

RATE = 16_000


@pytest.fixture
def random():
    return np.random.default_rng(0)


def lane_of(signal, **members):
    """A plugin's extractor whose features tell nothing, so that only the signal can show a copy."""
    extractor = type("Blind", (), {"reads": signal, "extract": lambda self, signal: Features({"x": 1.0})} | members)
    return {"features": "blind", "classifier": "logistic"}, [studies.plugin(features={"blind": extractor})]


def refused(sources, lane, *, columns=None, cache=False, **sections):
    """The pairs of row numbers that are refused as one recording, where each row is another subject's."""
    settings, plugins = lane
    numbers = range(len(sources))
    manifest = pd.DataFrame({"id": [f"r{n}" for n in numbers], "subject": [f"s{n}" for n in numbers]} | (columns or {}))
    manifest["label"], manifest["x"] = [studies.CLASSES[n % 2] for n in numbers], list(sources)
    config = {"modalities": {"lane": {"input": "x", **settings}}, "fusion": {"calibrate": False}, **sections}
    try:
        cuefuse.Engine.from_config(config, manifest=manifest, plugins=plugins, cache=cache, jobs=0).fit()
    except InputError as error:
        assert "Refused as a leak" in str(error)
        return {(int(a), int(b)) for a, b in re.findall(r"r(\d+) \(s\d+\) and r(\d+) ", str(error))}
    return set()


def utterance(random, seconds=2.0):
    """Syllables of a rough voice with wandering pitch, in a quiet room."""
    size = round(seconds * RATE)

    def wandering(low, high, per_second):
        knots = random.uniform(low, high, round(seconds * per_second))
        return np.interp(np.linspace(0, len(knots) - 1, size), np.arange(len(knots)), knots)

    pulses = np.diff(np.floor(np.cumsum(wandering(100, 180, 8)) / RATE), prepend=0)
    voice = lfilter([1], [1, -1.6, 0.7], pulses + random.normal(0, 0.02, size)) * wandering(0, 1, 6) ** 2
    return 0.1 * (voice - voice.mean()) + random.normal(0, 0.001, size)


def encoded(path, samples, codec, rate, channels):
    layout = {1: "mono", 2: "stereo"}[channels]
    packed = np.repeat(soxr.resample(samples, RATE, rate), channels).astype(np.float32)[None]
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate, layout=layout)
        stream.bit_rate = 48_000 * channels
        frame = av.AudioFrame.from_ndarray(packed, "flt", layout)
        frame.sample_rate = rate
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suffix", "codec", "rate", "channels"),
    [
        ("wav", "pcm_s16le", 32_000, 1),
        ("flac", "flac", 22_050, 2),
        ("mp3", "libmp3lame", 44_100, 2),
        ("opus", "libopus", 48_000, 1),
        ("aac", "aac", 16_000, 1),
        ("mp4", "aac", 48_000, 2),
    ],
)
def test_a_sound_that_was_encoded_again_at_another_gain_is_refused(tmp_path, random, suffix, codec, rate, channels):
    sounds = [utterance(random) for _ in range(7)]
    copy = encoded(tmp_path / f"copy.{suffix}", -0.3 * sounds[2], codec, rate, channels)
    assert refused([*(Waveform(sound, RATE) for sound in sounds), copy], lane_of(Waveform)) == {(2, 7)}


@pytest.mark.slow
def test_a_trimmed_sound_is_refused_unless_the_lane_allows_it(random):
    sounds = [utterance(random, 6) for _ in range(7)]
    sources = [Waveform(sound, RATE) for sound in (*sounds, sounds[0][5000:-3000])]
    settings, plugins = lane_of(Waveform)
    assert refused(sources, (settings, plugins)) == {(0, 7)}
    assert not refused(sources, (settings | {"allow_identical": True}, plugins))
    assert not refused(sources, (settings, plugins), columns={"subject": [f"s{n % 7}" for n in range(8)]})


@pytest.mark.slow
@pytest.mark.parametrize("pitches", [[120] * 12, range(120, 132), [120, 120, 150, 150, 180, 180]])
@pytest.mark.parametrize("noise", [0.02, 0.003])
def test_voices_from_one_synthesiser_are_no_copies(random, pitches, noise):
    time = np.arange(2 * RATE) / RATE

    def voice(pitch):
        phase = 2 * np.pi * np.cumsum(pitch * (1 + 0.03 * np.sin(2 * np.pi * 5 * time))) / RATE
        harmonics = sum(np.sin(number * phase) / number for number in range(1, 12))
        return 0.2 * harmonics * (1 + 0.8 * np.sin(2 * np.pi * 3 * time)) + random.normal(0, noise, len(time))

    voices = [voice(pitch) for pitch in pitches]
    sources = [Waveform(sound, RATE) for sound in (*voices, 0.5 * voices[1])]
    assert refused(sources, lane_of(Waveform)) == {(1, len(voices))}


def test_answers_to_one_recorded_question_are_no_copies(random):
    question = utterance(random, 8)
    sources = [Waveform(np.concatenate([question, utterance(random, 3)]), RATE) for _ in range(6)]
    assert not refused(sources, lane_of(Waveform))


@pytest.mark.slow
def test_only_the_spans_that_are_used_count(tmp_path, random):
    talk = utterance(random, 12)
    files = [studies.write_wav(tmp_path / f"{gain}.wav", gain * talk, RATE) for gain in (1, 0.5)]
    starts = np.arange(6) * 2.0
    assert not refused(files * 3, lane_of(Waveform), columns={"start": starts, "stop": starts + 2.2})
    starts[5] = starts[0]
    assert refused(files * 3, lane_of(Waveform), columns={"start": starts, "stop": starts + 2}) == {(0, 5)}


def film(path, frames, quality):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 10, {"crf": str(quality), "threads": "1"})
        stream.height, stream.width = frames[0].shape[:2]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode(None))
    return path


class Statue:
    """A converter that keeps nothing of the picture, and counts the frames that it is given."""

    reads, gives, heavy = Video, Skeleton, False
    frames = 0

    def session(self):
        return self

    def push(self, chunk):
        Statue.frames += len(list(chunk))
        return Skeleton(np.ones((len(chunk), 1, 3)), ["head"], chunk.times)


@pytest.mark.slow
def test_a_video_that_was_resized_and_brightened_is_refused_without_decoding_it_again(tmp_path, random):
    room, scenes = cv2.resize(random.integers(40, 160, (6, 8, 3), np.uint8), (128, 96)), []
    for _ in range(5):
        places = np.clip(50 + np.cumsum(random.normal(0, 4, (40, 3, 2)), axis=0), 10, 90).astype(int)
        scenes.append([room.copy() for _ in places])
        for frame, blobs in zip(scenes[-1], places.tolist(), strict=True):
            for centre in blobs:
                cv2.circle(frame, centre, 9, (200, 160, 140), cv2.FILLED)
    files = [film(tmp_path / f"{number}.mp4", frames, 18) for number, frames in enumerate(scenes)]
    changed = [cv2.convertScaleAbs(cv2.resize(frame, (96, 72)), alpha=1.1, beta=15) for frame in scenes[3]]
    files.append(film(tmp_path / "copy.mp4", changed, 28))

    class Plugin:
        @cuefuse.hookimpl
        def cuefuse_readers(self):
            return {"statue": Statue}

    Statue.frames = 0
    for version in (1, 2, 2):  # Then only the converter's output is cached, and then the features too.
        settings, plugins = lane_of(Skeleton, version=version)
        lane = settings | {"reader": {"name": "statue"}}, [*plugins, Plugin()]
        assert refused(files, lane, cache=tmp_path / "cache") == {(3, 5)}
    assert Statue.frames == 6 * 40
    watching = lane_of(Video, extract=lambda self, video: Features({"frames": len(list(video))}))
    assert refused([*files[:5], Video(changed, np.arange(40) / 10)], watching) == {(3, 5)}


def test_of_short_videos_that_all_cut_from_black_to_one_room_only_the_copy_is_refused(random):
    room = cv2.resize(random.integers(20, 220, (8, 8), np.uint8), (64, 48), interpolation=cv2.INTER_NEAREST)
    clips = [(room[..., None] + random.normal(0, 3, (15, 48, 64, 3))).astype(np.uint8) for _ in range(3)]
    for frames in clips:
        frames[:4] = 0
    videos = [Video(list(frames), np.arange(15) / 10) for frames in [*clips, clips[1] + 10]]
    watching = lane_of(Video, extract=lambda self, video: Features({"frames": len(list(video))}))
    assert refused(videos, watching) == {(1, 3)}


@pytest.mark.parametrize(
    "change",
    [lambda xyz: 1000 * xyz, lambda xyz: xyz.round(3), lambda xyz: (xyz[..., [1, 2, 0]] + 2).astype(np.float32)],
    ids=["units", "rounded", "axes"],
)
def test_of_people_who_make_one_movement_only_the_copy_is_refused(random, change):
    times = np.arange(90) / 30
    shape = len(JOINTS), 3
    movement = random.normal(0, 0.4, shape) + 0.2 * np.sin(4 * times[:, None, None] + random.uniform(0, 6, shape))
    takes = [Skeleton(movement + random.normal(0, 0.004, movement.shape), JOINTS, times) for _ in range(9)]
    copy = replace(takes[4], positions=change(takes[4].positions))
    assert refused([*takes, copy], lane_of(Skeleton)) == {(4, 9)}


TABLE = {"kind": "table"}, []
TIME = np.arange(200) / 20


@pytest.mark.slow
@pytest.mark.parametrize("course", [TIME, np.sin(9 * TIME), TIME % 3 > 1], ids=["ramp", "sinusoid", "steps"])
@pytest.mark.parametrize(("noise", "people"), [(0.5, 30), (0.01, 30), (0.01, 4)])
def test_series_that_follow_one_course_are_copies_only_if_they_share_their_noise(random, course, noise, people):
    tables = [pd.DataFrame({"time": TIME, "pulse": course + random.normal(0, noise, len(TIME))}) for _ in range(people)]
    copy = tables[1].assign(pulse=(60 * tables[1].pulse + 5).round(2))
    assert refused([*tables, copy], TABLE) == {(1, people)}


@pytest.mark.parametrize("rows", [8, 200])
def test_a_table_is_found_in_a_workbook_and_with_another_delimiter(tmp_path, random, rows):
    tables = [pd.DataFrame(random.normal(70, 8, (rows, 4)), columns=list("abcd")) for _ in range(6)]
    tables[0].round(1).to_excel(tmp_path / "copy.xlsx", index=False)
    (tables[3] / 60).to_csv(tmp_path / "copy.csv", sep=";", index=False, float_format="%.4g")
    assert refused([*tables, tmp_path / "copy.xlsx", tmp_path / "copy.csv"], TABLE) == {(0, 6), (3, 7)}


def test_a_stimulus_that_all_were_given_is_no_copy_even_where_two_answer_alike(random):
    stimulus = {name: random.normal(size=40) for name in ("pitch", "length", "delay")}
    answers = random.integers(1, 6, (12, 40))
    answers[1] = answers[0]
    tables = [pd.DataFrame(stimulus | {"rating": own, "age": 20 + n}) for n, own in enumerate(answers)]
    assert not refused(tables, TABLE)


def test_partners_who_share_all_but_one_column_are_no_copies(random):
    rooms = [pd.DataFrame(random.normal(size=(80, 13))).add_prefix("sensor") for _ in range(4)]
    assert not refused([room.assign(sensor1=random.normal(size=80)) for room in rooms for _ in range(2)], TABLE)


def test_equal_answers_to_one_of_several_short_lists_of_trials_are_no_copies(random):
    lists = [pd.DataFrame(random.normal(size=(10, 3)), columns=["pitch", "length", "delay"]) for _ in range(3)]
    answers = random.integers(0, 2, (12, 10))
    answers[3] = answers[0]
    assert not refused([lists[n % 3].assign(right=own, age=20 + n) for n, own in enumerate(answers)], TABLE)


def sheet(folder, values):
    table = pd.DataFrame(values).add_prefix("e")
    table.insert(0, "id", [f"r{number}" for number in range(len(values))])
    table.to_csv(folder / "sheet.csv", index=False)
    return [folder / "sheet.csv"] * len(values)


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [lambda row: row, lambda row: row / np.linalg.norm(row), lambda row: row.round(3), lambda row: row.astype("f2")],
    ids=["same", "normalised", "rounded", "float16"],
)
def test_of_embeddings_around_a_large_mean_only_the_copy_is_refused(tmp_path, random, change):
    means = random.normal(0, 5, (2, 48))
    values = means[np.arange(60) % 2] + random.normal(0, 0.05, (60, 48))
    values[40] = change(values[6])
    assert refused(sheet(tmp_path, values), TABLE) == {(6, 40)}


def test_rows_of_ratings_may_be_equal_even_beside_many_settings(tmp_path, random):
    ratings = random.integers(1, 8, (12, 30))
    ratings[5] = ratings[2]
    settings = np.tile(random.normal(size=25), (12, 1))
    assert not refused(sheet(tmp_path, np.hstack([ratings, settings])), TABLE)


def test_a_text_is_found_whatever_its_encoding_case_spacing_and_punctuation(tmp_path, random):
    words = ["we", "didn't", "go", "to", "the", "café", "until", "late"]
    texts = [" ".join(random.choice(words, 30)) for _ in range(5)]
    copy = texts[1].upper().replace("'", "").replace(" THE ", ",\r\n  THE ") + "."
    (tmp_path / "copy.txt").write_text(copy, encoding="utf-16", newline="")
    sources = [*map(Text, texts), tmp_path / "copy.txt", Text("No, I did not."), Text("no I did not")]
    assert refused(sources, lane_of(Text)) == {(1, 5)}
    games = {"game": list("abcdabcd")}
    assert not refused(sources, lane_of(Text), columns=games, evaluation={"group": "game"})


@dataclass
class Pressure:
    values: np.ndarray
    distinctive: bool = True


@pytest.mark.slow
@pytest.mark.parametrize(
    "extract",
    [lambda self, mat: Features(frames=mat.values), lambda self, mat: Features(dict(enumerate(mat.values[:, 0])))],
    ids=["series", "summary"],
)
def test_a_copy_of_a_plugins_own_signal_is_found_by_its_features(random, extract):
    mats = [Pressure(random.normal(size=(50, 3))) for _ in range(7)]
    mats.append(Pressure(9.81 * mats[0].values))
    assert refused(mats, lane_of(Pressure, extract=extract)) == {(0, 7)}
    assert not refused([replace(mat, distinctive=False) for mat in mats], lane_of(Pressure, extract=extract))


def sensors(random, rows, people=8):
    return [pd.DataFrame(random.normal(5, 1, (rows, 3)), columns=list("abc")) for _ in range(people)]


@pytest.mark.slow
@pytest.mark.parametrize("rows", [50, 700])
@pytest.mark.parametrize(
    "change",
    [
        lambda table: table[["c", "a", "b"]],
        lambda table: table.iloc[1:],
        lambda table: (1.8 * table[["b", "c", "a"]].iloc[3:-2] + 32).round(2),
    ],
    ids=["reordered", "first row lost", "all at once"],
)
def test_a_series_is_found_with_its_columns_in_another_order_or_its_ends_trimmed(random, rows, change):
    tables = sensors(random, rows)
    assert refused([*tables, change(tables[2])], TABLE) == {(2, 8)}


def test_a_trimmed_skeleton_is_found(random):
    takes = [Skeleton(random.normal(size=(200, len(JOINTS), 3)), JOINTS, TIME) for _ in range(7)]
    assert refused([*takes, takes[3].cut(0.25, 9.5)], lane_of(Skeleton)) == {(3, 7)}


def test_people_who_seldom_press_a_button_during_one_stimulus_are_no_copies(random):
    stimulus = pd.DataFrame({"brightness": random.normal(size=60)})
    tables = [stimulus.iloc[: 60 - n].assign(pressed=np.arange(60 - n) == 2 + n) for n in range(8)]
    assert not refused(tables, TABLE)


@pytest.mark.slow
@pytest.mark.parametrize("width", [12, 30])
@pytest.mark.parametrize("numbered", [False, True])
@pytest.mark.parametrize("decimals", [2, 9])
def test_a_row_of_many_digits_is_found_rounded_and_beside_a_running_number(tmp_path, random, width, numbered, decimals):
    values = random.normal(5, 1, (60, width))
    values[40] = values[6].round(decimals)
    if numbered:
        values = np.column_stack([np.arange(1, 61), values])
    assert refused(sheet(tmp_path, values), TABLE) == {(6, 40)}


@pytest.mark.slow
def test_short_rows_that_agree_by_design_or_by_chance_are_no_copies(tmp_path, random):
    profile = random.normal(50, 20, 12)
    sizes = np.outer(random.uniform(1, 2, 60), profile).round(2)
    stimuli = random.normal(size=(6, 12))[np.arange(60) // 10]
    counts = (profile + random.normal(0, 0.4, (60, 12))).round()
    for values in (sizes, stimuli, counts):
        assert not refused(sheet(tmp_path, values), TABLE)


def prose(random, length, vocabulary=300):
    """Words of two to six letters."""
    letters = np.random.default_rng(1).choice(list("abcdefghiklmnoprstuw"), (vocabulary, 6))
    return ["".join(letters[word, : 2 + word % 5]) for word in random.integers(vocabulary, size=length)]


@pytest.mark.slow
@pytest.mark.parametrize("length", [30, 900])
@pytest.mark.parametrize(
    "change",
    [
        lambda words: ["Um,", *words],
        lambda words: [*words[:12], "really", *words[13:]],
        lambda words: ["Speaker 1:", *words],
        lambda words: [f"\n[00:{n % 60:02}] Anna: {word}" if n % 6 == 0 else word for n, word in enumerate(words)],
    ],
    ids=["a word added", "a word changed", "a speaker", "a label on each line"],
)
def test_a_text_is_found_after_a_small_change(random, length, change):
    texts = [prose(random, length) for _ in range(7)]
    texts.append(change(texts[4]))
    assert refused([Text(" ".join(words)) for words in texts], lane_of(Text)) == {(4, 7)}


def test_texts_that_share_a_sentence_a_form_or_a_small_vocabulary_are_no_copies(random):
    sentence, form = prose(random, 20), prose(random, 60)
    answers = [sentence + prose(random, 10) for _ in range(4)]
    forms = [[*form, f"number{n}"] for n in range(8)]
    chants = [prose(random, 400, vocabulary=4) for _ in range(4)]
    assert not refused([Text(" ".join(words)) for words in answers + forms + chants], lane_of(Text))
