"""Streams and timelines. The reference throughout is `predict` on a span, or what the extractor was shown."""

import json
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cuefuse
import studies
from cuefuse import InputError, Skeleton, Table, Video, Waveform
from cuefuse.threads import cores, with_cores

RATE, SECONDS = 2205, 12
SOUND = np.random.default_rng(0).normal(0, 0.1, RATE * SECONDS).astype(np.float32)
TIMES = np.cumsum(np.random.default_rng(1).uniform(0.05, 0.15, 118)) - 0.05
LIGHT = np.random.default_rng(2).integers(0, 255, len(TIMES))
SEEN = {"sound": [], "sessions": 0, "network": lambda title: None}


@dataclass
class Glow:
    """A plugin's own timed signal."""

    times: np.ndarray
    values: np.ndarray

    def cut(self, start, stop):
        kept = (self.times >= start - 1e-7) & (self.times < stop - 1e-7)
        return Glow(self.times[kept], self.values[kept])

    @classmethod
    def join(cls, parts):
        return cls(np.concatenate([p.times for p in parts]), np.concatenate([p.values for p in parts]))


class Glowing:
    """A converter that remembers the past and holds frames back, as trackers do."""

    reads, gives = Video, Glow

    def session(self):
        SEEN["sessions"] += 1
        self.held, self.level = [], 0.0
        return self

    def push(self, chunk):
        for image, time in zip(chunk, chunk.times, strict=True):
            self.level = 0.7 * self.level + 0.3 * image.mean() / 255
            self.held.append((time, self.level))
        done, self.held = self.held[:-4], self.held[-4:]
        return Glow(*np.transpose(done)) if done else None

    def finish(self):
        if not self.level:
            raise cuefuse.NoSignal("it is dark")
        return Glow(*np.transpose(self.held))


class Level:
    reads = Glow

    def extract(self, signal):
        if not signal.values.any():
            raise cuefuse.NoSignal("it is dark")
        return cuefuse.Features({"level": signal.values.mean()})


class Loudness:
    reads = Waveform

    def extract(self, signal):
        SEEN["sound"][:] = [signal]
        return cuefuse.Features({"rms": float(signal.samples.std()), "first": float(signal.samples[0])})


class Brightness:
    reads = Video

    def extract(self, signal):
        return cuefuse.Features({"mean": np.mean(list(signal)) / 255})


class Network(Loudness):
    def __init__(self, title: str = "a"):
        self.title = title

    def preload(self):
        pass

    def extract(self, signal):
        SEEN["network"](self.title)
        return super().extract(signal)


TOY = studies.plugin(
    readers={"glowing": Glowing},
    features={"level": Level, "loudness": Loudness, "brightness": Brightness, "network": Network},
)


def frame(light, size=4):
    return np.full((size, size, 3), light, np.uint8)


def film(path, lights, rate=10, sound=None):
    with av.open(str(path), "w") as file:
        track = file.add_stream("ffv1", rate, width=16, height=16, pix_fmt="bgr0")
        audio = sound is not None and file.add_stream("pcm_f32le", RATE, layout="mono")
        for light in lights:
            file.mux(track.encode(av.VideoFrame.from_ndarray(frame(light, 16), "rgb24")))
        file.mux(track.encode())
        if audio:
            block = av.AudioFrame.from_ndarray(sound[None], "flt", "mono")
            block.rate, block.pts = RATE, 0
            file.mux(audio.encode(block))
    return path


def lane(feature, column, **settings):
    return {"features": [feature], "classifier": "logistic", "input": column, **settings}


LANES = {
    "voice": lane("loudness", "audio"),
    "glow": lane("level", "video"),
    "flicker": lane("level", "video", window=1),
}


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("study"), np.random.default_rng(3)
    rows = studies.add_texts(folder, studies.people(4))

    def sound(path, label, _):
        studies.write_wav(path, random.normal(0, 0.09 + 0.02 * label, 2 * RATE), RATE)

    studies.add_files(folder, rows, "audio", ".wav", sound)
    studies.add_files(
        folder, rows, "video", ".mkv", lambda p, label, _: film(p, random.integers(0, 220, 20) + 30 * label)
    )
    studies.add_files(folder, rows, "turns", ".csv", lambda path, *_: path.write_text("start,stop\n0,2\n"))

    def face(path, label, _):
        studies.write_csv(path, [{"time": n / 10, "x": random.normal(label)} for n in range(20)])

    studies.add_files(folder, rows, "face", ".csv", face)
    return lambda **lanes: studies.engine(folder, rows, lanes, [TOY], evaluation={"folds": 2}).fit()


@pytest.fixture(scope="module")
def engine(train):
    return train(**LANES)


@pytest.fixture(scope="module")
def voice(train):
    return train(voice=LANES["voice"])


def sound_chunks(cuts, shift=0.0):
    return [("audio", Waveform(SOUND[a:b], RATE, shift + a / RATE)) for a, b in pairwise([0, *cuts, len(SOUND)])]


def video_chunks(cuts, shift=0.0):
    pieces = pairwise([0, *cuts, len(TIMES)])
    return [("video", Video([frame(light) for light in LIGHT[a:b]], shift + TIMES[a:b])) for a, b in pieces]


def begins(chunk):
    return chunk[1].times[0]


def live(shift=0.0):
    return sorted(
        sound_chunks(range(221, len(SOUND), 221), shift) + video_chunks(range(1, len(TIMES)), shift), key=begins
    )


def whole():
    return dict(sound_chunks([]) + video_chunks([]))


def numbers(predictions):
    return [
        (p.probabilities, p.decision, {lane: result.probabilities for lane, result in p.modalities.items()})
        for p in predictions
    ]


def present(predictions, lane):
    return [round(p.start, 2) for p in predictions if not p.modalities[lane].absent]


@pytest.fixture(scope="module")
def reference(engine):
    """Its cuts fall midway between two samples."""
    return numbers(engine.predict(whole() | {"start": n / 2, "stop": n / 2 + 2}) for n in range(21))


@pytest.mark.slow
@settings(max_examples=10)
@given(st.sets(st.integers(1, len(SOUND) - 1), max_size=40), st.sets(st.integers(1, len(TIMES) - 1), max_size=40))
def test_each_window_equals_predict_on_its_span_whatever_the_chunks(engine, reference, samples, frames):
    chunks = sorted(sound_chunks(sorted(samples)) + video_chunks(sorted(frames)), key=begins)
    found = list(engine.stream(hop=0.5).run(chunks))
    assert [(p.start, p.stop) for p in found] == [(n / 2, n / 2 + 2) for n in range(21)]
    assert numbers(found) == reference


@pytest.mark.slow
def test_a_timeline_gives_the_same_with_one_session_for_all_lanes(engine, reference):
    SEEN["sessions"] = 0
    assert numbers(engine.timeline(whole(), hop=0.5)) == reference
    assert SEEN["sessions"] == 1
    assert len({str(each) for each in reference}) == 21


@pytest.mark.slow
def test_streams_of_one_engine_run_side_by_side(engine, reference):
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(lambda _: numbers(engine.stream(hop=0.5).run(live())), range(3))) == [reference] * 3


@pytest.fixture(scope="module")
def networks(train):
    return train(**{name: lane({"name": "network", "title": name}, "audio") for name in "ab"}, voice=LANES["voice"])


@pytest.mark.slow
def test_the_networks_of_a_window_share_the_cores_and_give_the_same(networks, monkeypatch):
    def run():
        return numbers(networks.stream(2, 1).run(sound_chunks([])))

    in_turn, meeting, shares = with_cores(1, run), threading.Barrier(2, timeout=30), set()
    monkeypatch.setitem(SEEN, "network", lambda _: (meeting.wait(), shares.add(cores())))
    assert with_cores(4, run) == in_turn
    assert shares == {2}


@pytest.mark.slow
def test_a_network_that_fails_beside_another_costs_only_its_window(networks, monkeypatch):
    stream = networks.stream(2, 2)
    with monkeypatch.context() as patch, pytest.raises(cuefuse.PluginError, match="division by zero"):
        patch.setitem(SEEN, "network", lambda title: 1 / (title == "a"))
        with_cores(2, lambda: stream.push("audio", SOUND[: 3 * RATE], rate=RATE))
    assert [each.start for each in stream.push("audio", SOUND[3 * RATE : 5 * RATE], rate=RATE)] == [2]


@pytest.mark.slow
def test_a_window_comes_as_soon_as_every_lane_has_it(engine):
    stream = engine.stream()
    delays = [begins(chunk) - p.stop for chunk in live() for p in stream.push(*chunk)]
    assert len(delays) == 5
    assert max(delays) < 5 * 0.15


@pytest.mark.slow
def test_a_lane_may_stall_and_return(engine):
    stream, found = engine.stream(2, 1, patience=1), []
    for chunk in live():
        if chunk[0] == "audio" or not 4.3 < begins(chunk) < 8.7:
            for prediction in stream.push(*chunk):
                assert begins(chunk) <= prediction.stop + 1.11
                found.append(prediction)
    found += stream.finish()
    assert present(found, "voice") == list(range(11))
    assert present(found, "glow") == [0, 1, 2, 8, 9, 10]
    assert found[5].modalities["glow"].absent == "'video' gave nothing for this window"
    assert "less than 50%" in found[7].modalities["glow"].absent


@pytest.mark.slow
def test_no_window_waits_for_an_input_that_was_given_as_none(engine):
    stream = engine.stream()
    assert stream.push("audio", SOUND[: 2 * RATE], rate=RATE) == []
    (prediction,) = stream.push("video", None)
    assert prediction.modalities["glow"].absent == "no 'video' was given"


@pytest.mark.slow
def test_the_clock_advances_in_silence_and_may_leap(voice):
    stream = voice.stream(patience=1)
    stream.push("audio", SOUND[: round(3.5 * RATE)], rate=RATE)
    found = stream.advance(7)
    assert [(p.start, p.best is None) for p in found] == [(2, False), (4, True)]
    assert len(stream.advance(1e9)) < 5
    assert present(stream.push("audio", SOUND[: 4 * RATE], 1e9, rate=RATE), "voice") == [1e9, 1e9 + 2]


@pytest.mark.slow
def test_a_clock_that_counts_from_1970_changes_nothing(engine):
    plain, shifted = (list(engine.stream().run(live(shift))) for shift in (0, 1.8e9))
    assert [p.start - 1.8e9 for p in shifted] == [p.start for p in plain]
    assert numbers(shifted) == numbers(plain)


@pytest.mark.slow
@pytest.mark.parametrize("shift", [1798898271.6789, 5000.31])
def test_converters_see_the_same_times_wherever_the_clock_began(engine, shift, monkeypatch):
    """Trackers magnify the least rounding, and some features lie on the clock's whole steps."""
    times, seen, push = np.arange(90) / 30, [], Glowing.push
    monkeypatch.setattr(Glowing, "push", lambda self, chunk: seen.extend(chunk.times) or push(self, chunk))
    plain, shifted = (
        list(engine.stream(2, 0.1).run(("video", frame(LIGHT[n]), zero + time) for n, time in enumerate(times)))
        for zero in (0, shift)
    )
    assert seen == [*times, *times]
    assert numbers(shifted) == numbers(plain)
    assert [p.start - shift for p in shifted] == pytest.approx([p.start for p in plain], abs=1e-6)


@pytest.mark.slow
def test_offsets_put_inputs_on_one_clock(engine, reference):
    chunks = [(name, chunk if name == "audio" else Video(list(chunk), chunk.times + 5e4)) for name, chunk in live()]
    assert numbers(engine.stream(hop=0.5, offsets={"video": -5e4}).run(chunks)) == reference


@pytest.mark.slow
def test_jitter_and_drift_lose_no_sample_and_keep_to_the_clock(voice):
    stream, random, windows = voice.stream(start=0), np.random.default_rng(0), 0
    for first in range(0, 100 * RATE, 45):
        stamp = first / RATE * 1.001 + random.uniform(-0.015, 0.015)
        for prediction in stream.push("audio", np.arange(first, first + 45.0), stamp, rate=RATE):
            samples, windows = SEEN["sound"][0].samples, windows + 1
            assert (np.diff(samples) == 1).all()
            assert len(samples) == pytest.approx(2 * RATE, rel=0.01)
            assert samples[0] / RATE * 1.001 == pytest.approx(prediction.start, abs=0.02)
    assert windows == 50


@pytest.mark.parametrize(("start", "rate"), [(0.8, RATE), (0.5, 2 * RATE)], ids=["gap", "new rate"])
def test_sound_is_not_joined_across_a_break(voice, start, rate):
    stream = voice.stream()
    stream.push("audio", SOUND[: RATE // 2], 0, rate=RATE)
    (prediction,) = stream.push("audio", SOUND[: 2 * rate], start, rate=rate)
    assert SEEN["sound"][0].extent == pytest.approx((start, 2), abs=1e-3)
    assert prediction.best


@pytest.mark.slow
def test_overlapping_repeated_and_refused_chunks_change_nothing(engine, reference):
    stream, found, chunks = engine.stream(hop=0.5), [], live()
    wrong = [
        (("audio", np.full(9, np.nan), 5.0), {"rate": RATE}, "NaN"),
        (("audio", SOUND), {}, "rate=HZ"),
        (("audio", SOUND, 1e6), {"rate": RATE}, "one clock"),
        (("audio", SOUND, 1.8e12), {"rate": RATE}, "seconds"),
        (("audio", SOUND[:9], -3.0), {"rate": RATE}, "went back"),
        (("audio", frame(1), 9.0), {}, "of no use"),
        (("video", frame(1) / 255, 9.0), {}, "uint8"),
        (("video", Video([frame(1), frame(1, 8)], [9, 10])), {}, "one size"),
        (("vidoe", frame(1), 9.0), {}, "Did you mean 'video'"),
    ]
    for number, chunk in enumerate(chunks):
        found += stream.push(*chunk)
        if number == 100:
            for arguments, options, message in wrong:
                with pytest.raises(InputError, match=message):
                    stream.push(*arguments, **options)
            for again in chunks[90:101]:
                found += stream.push(*again)
            found += stream.push("audio", whole()["audio"].cut(4, 5.5)) + stream.push(
                "video", whole()["video"].cut(4, 5.5)
            )
    assert numbers(found + stream.finish()) == reference
    assert stream.late.total() > 11


def test_waveforms_without_their_starts_are_refused(voice):
    stream = voice.stream()
    stream.push("audio", Waveform(SOUND[:99], RATE))
    with pytest.raises(InputError, match="its own start"):
        stream.push("audio", Waveform(SOUND[99:198], RATE))


def test_a_device_may_reuse_its_array_and_change_its_size(train):
    engine, image = train(bright=lane("brightness", "video"), voice=LANES["voice"]), frame(0)
    stream, found, block = engine.stream(), [], np.empty(441, np.float32)
    for number in range(20):
        image[:], block[:] = LIGHT[number], SOUND[441 * number :][:441]
        found += stream.push("video", image, number / 5) + stream.push("audio", block, rate=RATE)
    inputs = {"video": Video([frame(light) for light in LIGHT[:20]], np.arange(20) / 5), "audio": whole()["audio"]}
    assert numbers(found) == numbers([engine.predict(inputs | {"start": 0, "stop": 2})])
    stream.push("audio", None)
    for number in range(20, 31):
        found += stream.push("video", frame(9, 4 if number < 23 else 8), number / 5)
    assert present(found, "bright") == [0, 2, 4]


@pytest.mark.slow
def test_a_signal_that_needs_no_converter_takes_the_place_of_video(engine):
    SEEN["sessions"], glow = 0, Glow(TIMES, LIGHT / 255)
    chunks = [("video", glow.cut(second, second + 1)) for second in range(SECONDS)]
    expected = engine.timeline({"video": glow})
    assert numbers(engine.stream().run(sorted(chunks + video_chunks([50]), key=begins))) == numbers(expected)
    assert SEEN["sessions"] == 0


def test_rows_come_as_dicts_and_text_holds_until_it_is_replaced(train):
    engine = train(face=studies.lane("face"), words=studies.lane("text"))
    stream, found, values = engine.stream(), [], np.sin(np.arange(81.0))
    for number, value in enumerate(values):
        if number in (25, 65):
            found += stream.push("text", "lie lie" if number == 25 else "truth", number / 10)
        found += stream.push("face", {"x": value}, number / 10)
    face, texts = Table({"x": values}, np.arange(81) / 10), [None, *map(cuefuse.Text, ["lie lie", "lie lie", "truth"])]
    spans = ({"face": face, "text": text, "start": 2 * n, "stop": 2 * n + 2} for n, text in enumerate(texts))
    assert numbers(found) == numbers(map(engine.predict, spans))


def test_a_lane_with_segments_needs_to_be_told_who_is_the_subject(train):
    engine = train(voice=lane("loudness", "audio", segments="turns"))
    chunks, spans = sound_chunks([5000, 9000]), [(0.5, 1.0), (1.2, 3.9), (8, 10)]
    assert "turns=all" in next(engine.stream().run(chunks)).modalities["voice"].absent
    assert present(engine.stream(segments="all").run(chunks), "voice") == [0, 2, 4, 6, 8, 10]
    found = list(engine.stream(segments=spans[:1]).run([("turns", spans[1:]), *chunks]))
    inputs = {"audio": whole()["audio"], "turns": spans}
    assert present(found, "voice") == [0, 2, 8]
    assert numbers(found) == numbers(engine.predict(inputs | {"start": p.start, "stop": p.stop}) for p in found)
    assert numbers(found) == numbers(engine.timeline(inputs))


def test_a_window_much_shorter_than_in_training_gets_no_decision(voice):
    (short,) = voice.stream().run([("audio", Waveform(SOUND[: RATE // 2], RATE))])
    for prediction in (short, next(voice.stream(0.5).run(sound_chunks([])))):
        assert (prediction.stop, prediction.decision) == (pytest.approx(0.5, abs=1e-3), None)
        assert "trained on whole recordings with a median length of 2 s" in prediction.reason


def test_a_lane_without_a_clock_decides_nothing_on_a_much_shorter_window(train, monkeypatch):
    engine = train(voice=LANES["voice"], words={"kind": "text", "input": "text"})
    monkeypatch.setattr("cuefuse._model.model.decides", lambda fused, _: [True] * len(fused))
    chunks = [("text", "We went home."), ("audio", None), ("text", "We went home.", 0)]
    usual, short = (next(engine.stream(window).run([*chunks, ("text", "No.", 9)])) for window in (2, 0.5))
    assert usual.decision == usual.best == short.best is not None
    assert short.decision is None
    assert short.reason.startswith("the window has 0.5 s, and the model was trained on whole recordings")
    assert short.reason.endswith("A decision takes at least 1 s")


def test_stereo_samples_may_come_with_their_rate_in_blocks_of_any_length(voice):
    blocks = np.split(np.column_stack([SOUND, SOUND]), [1, 1, 3000])
    found = voice.stream().run(("audio", (block, RATE)) for block in blocks)
    assert numbers(found) == numbers(voice.timeline([{"id": "a", "audio": Waveform(SOUND, RATE)}]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("chunk", "remedy"),
    [
        (("voice", (SOUND, RATE)), "'voice' is a lane. Name the input that it reads: audio"),
        (("audio", SOUND), "Give sound as samples with rate=HZ.$"),
        (("audio", (SOUND, "8000")), "rate must be a positive number"),
        (("video", np.zeros((23, 3)), 0), "Give one RGB frame, .*; or a Glow"),
        (("audio", SOUND, 0, RATE), r"Samples are \(samples, rate\)"),
    ],
)
def test_a_wrong_guess_is_told_what_to_push(engine, chunk, remedy):
    with pytest.raises(InputError, match=remedy):
        list(engine.stream().run([chunk]))


@pytest.mark.slow
def test_memory_is_flat_although_an_input_has_stalled_and_no_frame_is_kept(engine):
    stream, image, sizes = engine.stream(10), frame(9, 200), {}
    tracemalloc.start()
    for second in range(300):
        stream.push("audio", SOUND[:RATE], rate=RATE)
        if second < 100:
            stream.push("video", image, second)
        sizes[second] = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert sizes[99] < 5 * image.nbytes
    assert sizes[299] - sizes[99] < 10 * SOUND[:RATE].nbytes


@pytest.mark.parametrize("options", [{"window": 0}, {"hop": np.nan}, {"patience": np.inf}, {"window": "2"}])
def test_impossible_options_are_named(voice, options):
    with pytest.raises(InputError, match=f"{next(iter(options))} must be"):
        voice.stream(**options)


def test_a_finished_stream_takes_no_more(voice):
    with voice.stream() as stream:
        assert stream.finish() == stream.finish() == []
    with pytest.raises(InputError, match="has finished"):
        stream.push("audio", SOUND, rate=RATE)


@pytest.fixture(scope="module")
def saved(train, tmp_path_factory):
    """A model of built-in parts, and a recording for it."""
    folder = tmp_path_factory.mktemp("saved")
    train(voice=studies.lane("audio"), face=studies.lane("face")).save(folder / "model")
    studies.write_wav(folder / "a.wav", SOUND, RATE)
    studies.write_csv(folder / "face.csv", [{"time": n / 10, "x": np.sin(n)} for n in range(100)])
    return folder


@pytest.mark.slow
def test_the_command_gives_predicts_numbers_for_a_manifest_with_spans_and_offsets(saved, cli):
    files = {"audio": saved / "a.wav", "face": saved / "face.csv", "face.offset": 1.5}
    rows = [files | {"id": "late", "start": 5, "stop": 9}, files | {"id": "early", "start": 2, "stop": 5}]
    manifest = studies.write_csv(saved / "rows.csv", rows)
    found = json.loads(cli("predict", saved / "model", manifest, "--timeline", "--hop", 1, "--json").out)
    assert [(p["id"], p["start"]) for p in found] == [("late", 5), ("late", 6), ("late", 7), ("early", 2), ("early", 3)]
    engine = cuefuse.Engine.load(saved / "model")
    for p in found:
        assert p["probabilities"] == engine.predict(files | {"start": p["start"], "stop": p["stop"]}).probabilities


@pytest.mark.slow
def test_the_command_shows_and_writes_a_timeline(saved, cli):
    arguments = "predict", saved / "model", f"audio={saved / 'a.wav'}", f"face={saved / 'face.csv'}"
    shown = cli(*arguments, "--timeline").out
    assert "face is absent for 10.00 to 12.00 s" in shown
    assert "trained on whole recordings with a median length of 2 s" in shown
    cli(*arguments, "--timeline", "--window", 4, "--out", saved / "out.csv")
    assert [float(row["stop"]) for row in studies.read_csv(saved / "out.csv")] == [4, 8, 12]
    assert "Add --timeline" in cli(*arguments, "--hop", 1).err
    assert "Check start, stop" in cli(*arguments, "stop=99", "--timeline").err


@pytest.mark.slow
def test_a_recording_of_one_instant_is_one_window(saved, cli):
    face = studies.write_csv(saved / "instant.csv", [{"time": 3, "x": 1}])
    engine = cuefuse.Engine.load(saved / "model")
    (found,) = engine.timeline({"face": Table({"x": 1.0}, [3.0])})
    assert (found.start, found.stop, found.decision) == (3, 3, None)
    assert "No decision in 1 of 1" in cli("predict", saved / "model", f"face={face}", "--timeline").out


@pytest.mark.slow
def test_a_model_file_of_format_1_knows_only_its_lanes_own_windows(train, tmp_path, monkeypatch):
    monkeypatch.setattr("cuefuse._model.model_file.FORMAT", 1)
    for name in ("glow", "flicker"):
        train(**{name: LANES[name]}).save(tmp_path / name)
    plain, windowed = (cuefuse.Engine.load(tmp_path / name, [TOY]) for name in ("glow", "flicker"))
    assert (plain.window, windowed.window) == (None, 1)
    with pytest.raises(InputError, match="Give window"):
        plain.stream()
    assert numbers(plain.stream(2).run(video_chunks([]))) == numbers(plain.timeline(dict(video_chunks([])), 2))
    assert "trained on windows of 1 s" in next(windowed.stream(0.3).run(video_chunks([]))).reason


@pytest.mark.slow
def test_rows_of_one_video_share_its_conversion_and_a_damaged_file_is_absent(engine, tmp_path):
    video = film(tmp_path / "a.mkv", LIGHT[:100])
    (tmp_path / "a.wav").write_bytes(b"no sound")
    rows = [{"id": n, "video": video, "audio": tmp_path / "a.wav", "start": n, "stop": n + 2} for n in (1, 2, 7, 3)]
    SEEN["sessions"] = 0
    found = list(engine.timeline(studies.write_csv(tmp_path / "rows.csv", rows)))
    assert SEEN["sessions"] == 2
    assert all(p.modalities["voice"].failed for p in found)
    assert numbers(found) == numbers(map(engine.predict, rows))


@pytest.mark.slow
def test_poses_serve_a_lane_trained_on_video_as_its_frames_do(data, tmp_path):
    """With the real pose and blob converters, which hold frames back."""
    video = cuefuse.read(data / "video/signer_hand_to_mouth.mp4", Video).cut(0, 2.6)
    rows = studies.people(2)
    for number, row in enumerate(rows):
        row["video"] = video.cut(0.5 * number, 0.5 * number + 0.9)
    lanes = {name: {"input": "video", "classifier": "logistic"} for name in ("body", "blob")}
    config = {"modalities": lanes, "evaluation": {"folds": 2}}
    engine = cuefuse.Engine.from_config(config, manifest=rows, jobs=0).fit()
    frames = [("video", image, time) for image, time in zip(video, video.times, strict=True)]
    found = list(engine.stream(1, 0.5).run(frames))
    assert present(found, "body") == present(found, "blob") == [0, 0.5, 1, 1.5]
    assert numbers(found) == numbers(engine.timeline({"video": video}, 1, 0.5))
    assert numbers(found[2:3]) == numbers([engine.predict({"video": video, "start": 1, "stop": 2})])
    poses = cuefuse.read(data / "video/signer_hand_to_mouth.mp4", Skeleton)
    posed = engine.stream(1, 0.5).run(("video", poses.cut(n / 5, (n + 1) / 5)) for n in range(13))
    assert [p.modalities["body"].probabilities for p in posed] == [p.modalities["body"].probabilities for p in found]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["file", "devices"])
def test_the_live_example_runs(engine, source, tmp_path, monkeypatch, capsys):
    """FFmpeg's generators stand in for devices."""
    path = film(tmp_path / "a.mkv", LIGHT[:60], sound=SOUND[: 6 * RATE])
    devices = ["--camera", "lavfi:testsrc=duration=6:size=16x16:rate=10", "--microphone", "lavfi:sine=duration=6"]
    monkeypatch.setattr(cuefuse.Engine, "load", lambda _: engine)
    monkeypatch.setattr(sys, "argv", ["live.py", "model", *(["--file", str(path)] if source == "file" else devices)])
    studies.module_from(Path(__file__).parents[2] / "examples/live/live.py").main()
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) >= 5
    if source == "file":
        for line, p in zip(lines, engine.timeline({"audio": path, "video": path}, hop=1), strict=True):
            assert f"{p.best} {p.probabilities[p.best]:.2f}  [voice, glow, flicker]" in line
    else:
        assert all(any(lane in line for line in lines) for lane in ("voice", "glow"))


@pytest.mark.slow
@pytest.mark.parametrize("lacking", ["model", "file"])
def test_the_live_example_makes_do_with_sound_or_pictures_alone(engine, voice, lacking, tmp_path, monkeypatch, capsys):
    path = film(tmp_path / "a.mkv", LIGHT[:20], sound=SOUND[: 2 * RATE] if lacking == "model" else None)
    monkeypatch.setattr(cuefuse.Engine, "load", lambda _: voice if lacking == "model" else engine)
    monkeypatch.setattr(sys, "argv", ["live.py", "model", "--file", str(path)])
    studies.module_from(Path(__file__).parents[2] / "examples/live/live.py").main()
    assert ("[voice]" if lacking == "model" else "[glow, flicker]") in capsys.readouterr().out
