"""From files to features: spans, segments, windows, converters and absence."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cuefuse
import studies
from cuefuse import Features, InputError, Skeleton, Video, Waveform
from cuefuse._extraction import signals, stages, task
from media import encoding
from studies import lane, people, tone, write_csv, write_wav

VOICE = {"voice": lane("audio")}
# The column of a `clock_table` is a clock, so it is a feature only by name.
CLOCK = {"name": "columns", "include": ["x"]}


def clock_table(path, seconds, first=0.0):
    """Ten rows a second, whose `x` is the time on the file's clock."""
    times = first + np.arange(10 * seconds) / 10
    return write_csv(path, [{"time": time, "x": time} for time in times.round(6)])


def summaries(folder, rows, lanes, plugins=()):
    return studies.engine(folder, rows, lanes, plugins).extract().summary(next(iter(lanes)))


@pytest.mark.slow
@pytest.mark.parametrize("features", ["mfcc", "emd-mfcc"])
def test_a_span_gives_the_features_of_the_same_clip_cut_out(tmp_path, features):
    sound = np.concatenate([tone(1.5, pitch, rate=16000) for pitch in (150, 420, 260)])
    write_wav(tmp_path / "long.wav", sound, 16000)
    write_wav(tmp_path / "clip.wav", sound[20000:52000], 16000)
    rows = [
        {"id": "clip", "audio": "clip.wav"},
        {"id": "span", "audio": "long.wav", "start": 1.25, "stop": 3.25},
        {"id": "late", "audio": "long.wav", "start": "1:00:01.25", "stop": "1:00:03.25", "audio.offset": 3600},
        {"id": "early", "audio": "long.wav", "start": 0.25, "stop": 2.25, "audio.offset": -1},
        {"id": "other", "audio": "long.wav", "start": 1.5, "stop": 3.5},
    ]
    found = summaries(tmp_path, rows, {"voice": lane("audio", features=features)})
    for name in ("span", "late", "early"):
        np.testing.assert_array_equal(found.loc[name], found.loc["clip"])
    assert not np.allclose(found.loc["other"], found.loc["clip"], atol=0.01)


def test_each_input_has_its_own_offset_and_series_come_out_on_the_rows_clock(tmp_path):
    clock_table(tmp_path / "t.csv", 10)
    rows = [{"id": "a", "p": "t.csv", "q": "t.csv", "start": 104, "stop": 106, "p.offset": 100, "q.offset": 103}]
    extraction = studies.engine(tmp_path, rows, {name: lane(name, features=CLOCK) for name in "pq"}).extract(
        frames=True
    )
    assert [extraction.summary(name).x_mean.item() for name in "pq"] == pytest.approx([4.95, 1.95])
    extraction.write(tmp_path / "out")
    series = studies.read_csv(tmp_path / "out/q/a.csv")
    assert (len(series), series[0]) == (20, {"time": "104.0", "x": "1.0"})


class Slow:
    reads, heavy = Waveform, True

    def extract(self, signal):
        raise AssertionError("slow work began")


@pytest.mark.slow
@pytest.mark.parametrize("column", ["audio", "table"])
def test_every_span_past_its_files_end_is_named_before_any_slow_work(tmp_path, column):
    rows = []
    for name, (start, stop) in {"fits": (0, 3.2), "long": (1, 9), "past": (5, 6), "before": (-4, 1)}.items():
        files = {
            "audio": write_wav(tmp_path / f"{name}.wav", tone(3)),
            "table": clock_table(tmp_path / f"{name}.csv", 3),
        }
        fitting = {
            "audio": write_wav(tmp_path / "roomy.wav", tone(10)),
            "table": clock_table(tmp_path / "roomy.csv", 10),
        }
        rows.append({"id": name, "start": start, "stop": stop} | fitting | {column: files[column]})
    lanes = {"voice": lane("audio", features="slow"), "table": lane()}
    plugins = [studies.plugin(features={"slow": Slow})]
    with pytest.raises(InputError, match=r"before.*starts before the file"):
        summaries(tmp_path, rows, lanes, plugins)
    for _ in ("cold", "cached"):
        with pytest.raises(InputError, match=r"(?s)^(?!.*fits)(?=.*long.*stops 9 s)(?=.*past.*starts 5 s)"):
            summaries(tmp_path, rows[:3], lanes, plugins)


def test_only_the_subjects_segments_count(tmp_path):
    clock_table(tmp_path / "t.csv", 10)
    turns = [(0, 2, "other"), (6, 7, "Subject."), (2, 3, "subject"), (2.5, 3, "subject")]
    write_csv(tmp_path / "turns.csv", [dict(zip(("Start", "stop", "speaker"), turn, strict=True)) for turn in turns])
    write_csv(tmp_path / "bare.csv", [{"start": "0:08", "stop": "0:09"}])
    write_csv(tmp_path / "others.csv", [{"start": 0, "stop": 9, "speaker": "Interviewer"}])
    cells = {
        "turns": {"turns": "turns.csv"},
        "span": {"turns": "turns.csv", "start": 5, "stop": 10},
        "moved": {"turns": "turns.csv", "turns.offset": 1},
        "bare": {"turns": "bare.csv"},
        "all": {"turns": "all"},
        "outside": {"turns": "bare.csv", "start": 0, "stop": 5},
        "others": {"turns": "others.csv"},
        "none": {},
    }
    rows = [{"id": name, "table": "t.csv"} | more for name, more in cells.items()]
    extraction = studies.engine(tmp_path, rows, {"t": lane(segments="turns", features=CLOCK)}).extract()
    np.testing.assert_allclose(extraction.summary("t").x_mean, [4.45, 6.45, 5.45, 8.45, 4.95, *[np.nan] * 3])
    outside, others, none = (entry["reason"] for entry in extraction.absent["t"])
    assert "lies within" in outside and "Interviewer" in others and "turns=all" in none


@pytest.mark.slow
def test_a_lane_trained_with_segments_is_absent_without_them(tmp_path):
    rows = [row | {"turns": "all"} for row in studies.add_audio(tmp_path, people(4))]
    engine = studies.engine(tmp_path, rows, {"voice": lane("audio", segments="turns")}).fit()
    audio = tmp_path / rows[0]["audio"]
    assert "turns=all" in engine.predict({"audio": audio}).modalities["voice"].absent
    whole, pairs = (engine.predict({"audio": audio, "turns": turns}) for turns in ("all", [(0, 0.2), (0.2, 9)]))
    assert whole.best and whole.probabilities == pairs.probabilities


class Recorder:
    """Says of each window when it begins and how many steps it has."""

    takes_features = True

    def fit(self, X, y, sample_weight, groups, recordings):
        Recorder.fitted = X, y, sample_weight, groups, recordings

    def predict_proba(self, X):
        return np.array([[0.9, 0.1] if features.times[0] < 2 else [0.4, 0.6] for features in X])

    def details(self, X):
        return [(features.times[0], len(features.frames)) for features in X]


def test_windows_share_their_recordings_label_group_and_weight_and_average_their_evidence(tmp_path):
    clock_table(tmp_path / "t.csv", 60)
    spans = [(1, 7.4), (10, 13.2), (20, 20.5), (30, 38)]
    rows = [row | {"table": "t.csv", "start": a, "stop": b} for row, (a, b) in zip(people(2), spans, strict=True)]
    lanes = {"t": lane(window=2, features=CLOCK, classifier="recorder")}
    plugins = [studies.plugin(classifiers={"recorder": Recorder})]
    engine = studies.engine(tmp_path, rows, lanes, plugins).fit()
    X, y, weights, groups, recordings = Recorder.fitted
    # A last window under half full is dropped, and a row shorter than that is one window.
    assert [features.times[0] for features in X] == [1, 3, 5, 10, 12, 20, 30, 32, 34, 36]
    assert np.bincount(recordings, weights) == pytest.approx([1, 1, 1, 1])
    assert (y == recordings % 2).all() and (groups == recordings // 2).all()
    result = engine.predict({"table": tmp_path / "t.csv", "start": 1, "stop": 5}).modalities["t"]
    odds = np.sqrt(0.9 / 0.1 * 0.4 / 0.6)
    assert result.probabilities["lie"] == pytest.approx(odds / (1 + odds), abs=1e-5)
    assert result.details == [(1, 20), (3, 20)]
    assert engine.predict({"table": tmp_path / "t.csv", "stop": 0.5}).modalities["t"].details == [(0, 5)]


@pytest.fixture
def film(tmp_path):
    """A plugin that reads `.film` as video and finds a head in it, counting what it does."""
    calls = Counter()

    class FilmReader:
        gives, suffixes = Video, (".film",)

        def read(self, path):
            calls["read"] += 1
            levels = [int(level) for level in path.read_text().split()]
            return Video([np.full((2, 2, 3), level, np.uint8) for level in levels], np.arange(len(levels)) / 10)

    class Pose:
        reads, gives = Video, Skeleton

        def __init__(self, scale: float = 1.0):
            self.scale = scale

        def session(self):
            calls["converted"] += 1
            return self

        def push(self, chunk):
            heights = np.array([image.mean() for image in chunk])
            seen = heights > 0
            positions = np.tile(self.scale * heights[seen, None, None], 3)
            return Skeleton(positions, ["head"], chunk.times[seen]) if seen.any() else None

    class Height:
        reads = Skeleton

        def __init__(self, name_as: str = "height"):
            self.name_as = name_as

        def extract(self, signal):
            return Features(frames={self.name_as: signal.joint("head")[:, 2]}, times=signal.times)

    (tmp_path / "a.film").write_text(" ".join(map(str, range(1, 41))))
    (tmp_path / "leaves.film").write_text("7 " * 10 + "0 " * 30)
    (tmp_path / "empty.film").write_text("0 " * 40)
    return calls, [studies.plugin(readers={"film": FilmReader, "toy-pose": Pose}, features={"height": Height})]


def height(**settings):
    return {"input": "video", "features": "height", "classifier": "logistic"} | settings


@pytest.mark.slow
def test_a_file_is_read_and_converted_once_for_all_rows_lanes_and_windows_and_never_again(tmp_path, film):
    calls, plugins = film
    rows = [{"id": start, "video": "a.film", "start": start, "stop": start + 2} for start in (0, 1, 2)]
    found = summaries(tmp_path, rows, {"whole": height(), "windowed": height(window=1)}, plugins)
    assert found.height_mean.tolist() == [10.5, 20.5, 30.5]
    assert calls == {"read": 1, "converted": 1}
    other = {"other": height(features={"name": "height", "name_as": "h"})}
    assert summaries(tmp_path, [{"id": "new", "video": "a.film"}], other, plugins).h_mean.item() == 20.5
    assert calls == {"read": 1, "converted": 1}
    scaled = {"double": height(reader={"scale": 2}), "triple": height(reader={"scale": 3})}
    assert summaries(tmp_path, rows, scaled, plugins).height_mean.tolist() == [21, 41, 61]
    assert calls == {"read": 2, "converted": 3}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "kind"), [("a.wav", "audio"), ("a.csv", "table"), ("a.film", "video")])
def test_twelve_spans_read_their_file_once_and_an_edit_measures_only_that_span(tmp_path, film, monkeypatch, name, kind):
    studies.write_wav(tmp_path / "a.wav", studies.tone(4))
    clock_table(tmp_path / "a.csv", 4)
    steps, taken, advance, take = [], [], signals.advance, task.Measuring
    monkeypatch.setattr(signals, "advance", lambda step, source: steps.append(step.name) or advance(step, source))
    begin = stages.Conversion
    monkeypatch.setattr(stages, "Conversion", lambda step: steps.append(step.name) or begin(step))
    monkeypatch.setattr(task, "Measuring", lambda *given: taken.append(given[3].id) or take(*given))
    one = height() if kind == "video" else lane(kind)
    lanes = {"whole": one, "windowed": one | {"window": 0.15}}
    rows = [{"id": f"q{n}", kind: name, "start": n * 0.3, "stop": n * 0.3 + 0.3} for n in range(12)]
    studies.engine(tmp_path, rows, lanes, film[1]).extract()
    assert steps == {"audio": ["audio"], "table": ["sheet"], "video": ["film", "toy-pose"]}[kind] and len(taken) == 24
    steps.clear(), taken.clear()
    rows[5]["stop"] += 0.1
    studies.engine(tmp_path, rows, lanes, film[1]).extract()
    assert len(steps) == (kind != "video") and taken == ["q5", "q5"]


def test_nobody_in_view_is_absence_even_in_a_span_after_the_person_left(tmp_path, film):
    rows = [
        {"id": "leaving", "video": "leaves.film", "start": 0, "stop": 3},
        {"id": "left", "video": "leaves.film", "start": 2, "stop": 4},
        {"id": "never", "video": "empty.film"},
    ]
    extraction = studies.engine(tmp_path, rows, {"body": height()}, film[1]).extract()
    assert extraction.summary("body").height_mean["leaving"] == 7
    assert [(entry["id"], entry["failed"]) for entry in extraction.absent["body"]] == [
        ("left", False),
        ("never", False),
    ]


@pytest.mark.slow
def test_a_path_a_video_and_a_skeleton_predict_alike(tmp_path, film):
    plugins = film[1]
    rows = studies.add_files(
        tmp_path, people(4), "video", ".film", lambda path, label, n: path.write_text(f"{1 + n + 20 * label} " * 9)
    )
    engine = studies.engine(tmp_path, rows, {"body": height()}, plugins).fit()
    path = tmp_path / "a.film"
    sources = path, cuefuse.read(path, Video, plugins=plugins), cuefuse.read(path, Skeleton, plugins=plugins)
    first, *others = (engine.predict({"video": source}) for source in sources)
    assert first.best and others == [first, first]
    with pytest.raises(InputError, match=r"No reader turns a ndarray into a Skeleton.*\.film"):
        engine.predict({"video": np.zeros(3)})


def test_a_lane_joins_extractors_on_several_inputs(tmp_path, film):
    write_csv(tmp_path / "notes.csv", [{"id": "a", "nods": 3}, {"id": "b", "nods": 4}])
    (tmp_path / "untimed.csv").write_text("u\n1\n2\n3\n")
    files = {"notes": "notes.csv", "video": "a.film", "steps": "untimed.csv"}
    rows = [{"id": "a"} | files, {"id": "b"} | files | {"notes": ""}]
    features = ["height", {"name": "columns", "input": "notes"}, {"name": "columns", "input": "steps"}]
    engine = studies.engine(tmp_path, rows, {"walk": height(features=features, window=2)}, film[1])
    extraction = engine.extract(frames=True)
    assert extraction.summary("walk").loc["a", ["height_mean", "nods", "u_mean"]].tolist() == [20.5, 3, 2]
    assert extraction.absent["walk"] == [{"id": "b", "reason": "no 'notes' was given", "failed": False}]
    assert list(extraction.data["walk"].features(0)[1].parts) == ["height", "columns", "columns#2"]
    extraction.write(tmp_path / "out")
    assert studies.read_csv(tmp_path / "out/walk/a.csv")[39] == {"time": "3.9", "height": "40.0", "u": ""}
    with pytest.raises(InputError, match=r"same name \(height_mean"):
        summaries(tmp_path, rows, {"walk": height(features=["height", "height"])}, film[1])


@pytest.mark.slow
def test_hundreds_of_recordings_keep_their_own_averages(tmp_path):
    clock_table(tmp_path / "t.csv", 300)
    rows = [{"id": n, "table": "t.csv" if n % 7 else "", "start": n, "stop": n + 1 + n // 200} for n in range(280)]
    expected = [n + 0.45 + n // 200 / 2 if n % 7 else np.nan for n in range(280)]
    np.testing.assert_allclose(summaries(tmp_path, rows, {"t": lane(window=1, features=CLOCK)}).x_mean, expected)
    studies.add_files(tmp_path, rows := people(140), "text", ".txt", lambda path, _, n: path.write_text(f"w{n:03}"))
    np.testing.assert_array_equal(summaries(tmp_path, rows, {"t": lane("text")}), np.eye(280))


def test_an_extractor_may_read_the_path_itself(tmp_path):
    class Size:
        reads = Path

        def extract(self, signal):
            return Features({"bytes": signal.stat().st_size})

    (tmp_path / "a.bin").write_bytes(b"12345")
    rows, plugins = [{"id": "a", "file": "a.bin", "start": 1}], [studies.plugin(features={"size": Size})]
    assert summaries(tmp_path, rows, {"size": lane("file", features="size")}, plugins).bytes.item() == 5


@pytest.mark.slow
def test_every_encoding_of_a_recording_gives_nearly_the_same_features(tmp_path, data):
    clips = sorted((data / "emodb/audio").iterdir())
    sound = cuefuse.read(clips[0], Waveform)
    paths = [encoding.encode(tmp_path, sound.samples, sound.rate, name) for name in encoding.ENCODINGS]
    paths.append(encoding.write(tmp_path / "film.mp4", sound.samples, sound.rate, "aac", picture=sound.duration))
    rows = [{"id": number, "audio": path} for number, path in enumerate([*clips[::20], *paths])]
    found = summaries(tmp_path, rows, VOICE).to_numpy()
    apart = np.linalg.norm((found - found[0]) / found[: -len(paths)].std(axis=0), axis=1)
    assert apart[-len(paths) :].max() < 0.3 * apart[1 : -len(paths)].min()


@pytest.mark.slow
def test_awkward_sound_is_measured_or_absent_and_a_corrupt_file_is_named(tmp_path, cli):
    square = 0.9 * np.sign(np.sin(np.arange(4000) / 7))
    sounds = {"square": square, "gap": np.r_[tone(0.3), np.zeros(8000), tone(0.3)], "silent": np.zeros(4000)}
    rows = [{"id": name, "audio": write_wav(tmp_path / f"{name}.wav", sound)} for name, sound in sounds.items()]
    rows.append({"id": "short", "audio": write_wav(tmp_path / "short.wav", tone(0.03))})
    rows.append({"id": "mute", "audio": mute_video(tmp_path / "mute.mp4")})
    (tmp_path / "corrupt.wav").write_bytes(b"RIFF" + bytes(range(200)))
    rows.append({"id": "corrupt", "audio": "corrupt.wav", "start": 0, "stop": 1})
    study = studies.write_study(
        tmp_path, [row | {"audio": str(row["audio"])} for row in rows], {"voice": lane("audio", features="emd-mfcc")}
    )
    done = cli("extract", study, "--out", tmp_path / "out", "--jobs", 0)
    assert done.status == 0 and done.out.startswith("voice is absent for corrupt: ") and "corrupt.wav" in done.out
    filled = {row.pop("id"): set(map(bool, row.values())) for row in studies.read_csv(tmp_path / "out/voice.csv")}
    assert filled == {row["id"]: {row["id"] == "gap"} for row in rows}
    assert all(f"absent for {name}: " in done.out for name in ("square", "silent", "short", "mute"))


def mute_video(path):
    import av

    with av.open(str(path), "w") as container:
        video = container.add_stream("mpeg4", 10, width=32, height=32)
        container.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
        container.mux(video.encode(None))
    return path


def test_nan_in_samples_is_an_error_that_says_so():
    with pytest.raises(InputError, match="NaN"):
        Waveform(np.array([0.0, np.nan]), 8000)


@given(st.lists(st.integers(-5, 45), min_size=6, max_size=6, unique=True).map(sorted))
def test_cutting_and_joining_keep_steps_with_their_true_times(ends):
    steps = np.arange(40)
    signals = {
        Waveform(steps / 64, 10): lambda signal: signal.samples * 64,
        Video(steps[:, None, None, None], steps / 10): lambda signal: [image.item() for image in signal],
        Skeleton(np.tile(steps[:, None, None], 3), ["head"], steps / 10): lambda signal: signal.positions[:, 0, 0],
    }
    a, b, c, d, e, f = ends
    expected = [step for step in steps if b <= step < c or d <= step < e]
    for whole, content in signals.items():
        part = type(whole).join([whole.cut(a / 10, c / 10), whole.cut(d / 10, f / 10)]).cut(b / 10, e / 10)
        assert list(content(part)) == expected
        np.testing.assert_allclose(part.times * 10, expected)


def test_a_lanes_reader_options_do_not_reach_another_input(tmp_path):
    (tmp_path / "motion.csv").write_text("x\n1\n2\n3\n4\n")
    (tmp_path / "notes.csv").write_text("id,nods\na,7\n")
    (tmp_path / "pulse.csv").write_text("bpm\n60\n70\n80\n90\n")
    (tmp_path / "manifest.csv").write_text("id,stop,motion,notes,pulse\na,1,motion.csv,notes.csv,pulse.csv\n")
    others = [{"name": "columns", "input": "notes"}, {"name": "columns", "input": "pulse", "reader": {"rate": 1}}]
    table = {"input": "motion", "reader": {"rate": 2}, "features": ["columns", *others]}
    engine = cuefuse.Engine.from_config({"manifest": tmp_path / "manifest.csv", "modalities": {"table": table}})
    summary = engine.extract().summary("table").loc["a"]
    assert summary[["x_mean", "nods", "bpm_mean"]].tolist() == [1.5, 7, 60]
