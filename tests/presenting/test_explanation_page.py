"""The page of an explanation: its words, its media, and what a browser makes of it. All data is synthetic."""

import base64
import html
import io
import re
from fractions import Fraction

import av
import numpy as np
import pytest

import browser
import cuefuse
import studies
from cuefuse._report import explanation_clip

pytestmark = pytest.mark.slow

HOSTILE = "</script><script>alert(1)</script>"
SECONDS, FRAME_RATE, SOUND_RATE = 6, 10, 16000
# When the picture flashes and the sound beeps.
EVENT = (3.0, 4.0)
TIMES = np.arange(SECONDS * FRAME_RATE) / FRAME_RATE
# Gives the player's time and the brightness of its picture, once it has found its place.
SETTLED = """new Promise((done, fail) => {
  const player = document.getElementById("player");
  const report = () => {
    if (player.error) return fail(player.error.message);
    if (player.seeking || player.readyState < 2) return setTimeout(report, 10);
    const canvas = document.createElement("canvas").getContext("2d");
    if (player.videoWidth) canvas.drawImage(player, 0, 0, 1, 1);
    done({time: player.currentTime, light: canvas.getImageData(0, 0, 1, 1).data[0],
          size: [player.videoWidth, player.videoHeight]});
  };
  report();
})"""


class Light:
    reads = cuefuse.Video
    feature_descriptions = {"light": ("Brightness of the picture", "levels")}  # noqa: RUF012

    def extract(self, signal):
        return cuefuse.Features(frames={"light": [image.mean() for image in signal]}, times=signal.times)


class Level:
    reads = cuefuse.Waveform

    def extract(self, signal):
        starts = np.arange(signal.extent[0], signal.extent[1] - 0.05, 0.1)
        levels = [signal.cut(start, start + 0.1).samples.max(initial=0) for start in starts]
        return cuefuse.Features(frames={HOSTILE: levels}, times=starts)


PLUGIN = studies.plugin(features={"light": Light, "level": Level})


def during(times, event=EVENT):
    return (times >= event[0] - 1e-6) & (times < event[1] - 1e-6)


def pictures(times=TIMES, flash=200, ground=20):
    """Of an odd size, which H.264 does not take."""
    return [np.full((33, 49, 3), flash if lit else ground, np.uint8) for lit in during(times)]


def samples(loudness=0.5, event=EVENT, seed=0):
    times = np.arange(SECONDS * SOUND_RATE) / SOUND_RATE
    hiss = np.random.default_rng(seed).normal(0, 0.002, len(times))
    return (loudness * during(times, event) * np.sin(2 * np.pi * 440 * times) + hiss).astype(np.float32)


def film(path, picture="libx264", sound="aac", times=TIMES, tracks=(EVENT,)):
    with av.open(path, "w") as container:
        container.metadata["title"] = "a private tag"
        voices = [container.add_stream(sound, SOUND_RATE, layout="mono") for _ in tracks if sound]
        if picture:
            stream = container.add_stream(picture, FRAME_RATE, width=48, height=32)
            for time, image in zip(times, pictures(times), strict=True):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image[:32, :48]))
                frame.pts = round(time * FRAME_RATE)
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
        for voice, event in zip(voices, tracks, strict=False):
            frame = av.AudioFrame.from_ndarray(samples(event=event)[None], "flt", "mono")
            frame.sample_rate, frame.time_base, frame.pts = SOUND_RATE, Fraction(1, SOUND_RATE), 0
            container.mux([*voice.encode(frame), *voice.encode(None)])
    return path


def transcript(path, word):
    cues = ((0, "<v Ann>we went"), (3, f"<v Ann>{word}"), (5, f"<v Ann>{html.escape(HOSTILE)}"))
    path.write_text("WEBVTT\n\n" + "".join(f"00:0{at}.000 --> 00:0{at + 1}.000\n{text}\n\n" for at, text in cues))
    return path


def trained(folder, columns, **reader):
    """A model that answers `HOSTILE` for a flash, a beep or the word "lightning"."""
    rows = studies.people(8)
    for number, row in enumerate(rows):
        lit = number % 2
        row["label"] = HOSTILE if lit else "calm"
        row["video"] = cuefuse.Video(pictures(flash=(190 if lit else 30) + number, ground=15 + number // 2), TIMES)
        row["audio"] = cuefuse.Waveform(samples(0.4 * lit + number / 200, seed=number), SOUND_RATE)
        row["text"] = transcript(folder / f"{number}.vtt", "lightning" if lit else "nothing")
    lanes = {
        "video": {"input": "video", "features": "light", "classifier": "logistic"},
        "audio": {"input": "audio", "features": "level", "classifier": "logistic", "reader": reader},
        "text": studies.lane("text"),
    }
    config = {"modalities": {name: lanes[name] for name in columns}, "synthetic": True, "evaluation": {"folds": 2}}
    return cuefuse.Engine.from_config(config, [PLUGIN], manifest=rows, jobs=0, cache=False).fit()


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("study"), ["video", "audio", "text"])


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with browser.open_tab(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


def page_of(engine, folder, **inputs):
    engine.explain(inputs).write(folder / "page.html")
    return folder / "page.html"


def clip_in(page):
    return base64.b64decode(re.search('id="clip"[^>]*>([^<]*)', page.read_text("utf-8"))[1])


def played(page):
    """On the recording's clock: the clip's extent, and when it first flashes and beeps."""
    origin = float(re.search('data-origin="([^"]*)', page.read_text("utf-8"))[1])
    found = {}
    with av.open(io.BytesIO(clip_in(page))) as container:
        assert {stream.codec_context.name for stream in container.streams} <= {"h264", "aac"}
        found["extent"] = origin, origin + container.duration / av.time_base
        for frame in container.decode():
            if isinstance(frame, av.VideoFrame):
                if frame.to_ndarray(format="gray").mean() > 100:
                    found.setdefault("flash", origin + frame.time)
            elif (loud := np.flatnonzero(np.abs(frame.to_ndarray()[0]) > 0.2)).size:
                found.setdefault("beep", origin + frame.time + loud[0] / frame.sample_rate)
    return found


def in_step(extent=(0, SECONDS), **events):
    times = {name: pytest.approx(time, abs=0.02) for name, time in events.items()}
    return {"extent": pytest.approx(extent, abs=0.15), **times}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("a.avi", {"picture": "mpeg4", "sound": "pcm_s16le"}),
        ("a.mkv", {"sound": "flac"}),
        ("uneven.mov", {"picture": "mpeg4", "times": np.delete(TIMES, [*range(3, 14), *range(20, 29, 2)])}),
    ],
)
def test_any_file_becomes_an_mp4_that_is_in_step_and_has_no_tags(engine, tmp_path, name, options):
    file = film(tmp_path / name, **options)
    page = page_of(engine, tmp_path, video=file, audio=file)
    assert played(page) == in_step(flash=3, beep=3)
    assert b"a private tag" in file.read_bytes()
    assert b"a private tag" not in clip_in(page)
    assert str(tmp_path) not in page.read_text("utf-8")


def test_a_playable_file_is_not_encoded_again(engine, tmp_path):
    file = film(tmp_path / "a.mp4")
    clip = clip_in(page_of(engine, tmp_path, video=file))
    with av.open(file) as container:
        assert all(bytes(packet) in clip for packet in container.demux())


def test_a_lane_of_sound_shows_its_files_picture_and_plays_its_own_track(tmp_path):
    file = film(tmp_path / "a.mp4", tracks=[EVENT, (1.0, 2.0)])
    assert played(page_of(trained(tmp_path, ["audio"], track=2), tmp_path, audio=file)) == in_step(flash=3, beep=1)


def test_two_files_are_put_on_one_clock_and_only_the_span_is_kept(engine, tmp_path):
    inputs = {"video": film(tmp_path / "a.mp4"), "audio": film(tmp_path / "a.flac", None, "flac")}
    offsets = {"video.offset": 100, "audio.offset": 101.5}
    assert played(page_of(engine, tmp_path, **inputs, **offsets)) == in_step((100, 107.5), flash=103, beep=104.5)
    page = page_of(engine, tmp_path, **inputs, **offsets, start=102, stop=105)
    assert played(page) == in_step((102, 105), flash=103, beep=104.5)


def test_signals_in_memory_are_played_with_their_gaps(engine, tmp_path):
    sound = cuefuse.Waveform(samples(), SOUND_RATE)
    joined = cuefuse.Waveform.join([sound.cut(0, 1), sound.cut(2.5, SECONDS)])
    late = cuefuse.Video(pictures(), TIMES).cut(2, 5)
    assert played(page_of(engine, tmp_path, video=late, audio=joined)) == in_step(flash=3, beep=3)


def test_the_clip_keeps_to_its_bytes(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(explanation_clip, "MAX_BYTES", 200_000)
    times = np.arange(300) / FRAME_RATE
    random = np.random.default_rng(0)
    noise = cuefuse.Video(random.integers(0, 256, (len(times), 64, 96, 3), np.uint8), times)
    sound = cuefuse.Waveform(random.normal(0, 0.1, 30 * SOUND_RATE), SOUND_RATE)
    assert 100_000 < len(clip_in(page_of(engine, tmp_path, video=noise, audio=sound))) <= 200_000


@pytest.fixture(scope="module")
def full(engine, tmp_path_factory):
    """A page with everything, of a span that does not begin at zero."""
    folder = tmp_path_factory.mktemp("page")
    file = film(folder / "a.avi", "mpeg4", "pcm_s16le")
    words = transcript(folder / "a.vtt", "lightning")
    return page_of(engine, folder, id=HOSTILE, video=file, audio=file, text=words, start=1)


def test_a_click_on_a_moment_goes_there(tab, full):
    tab.open(full)
    before = tab.value(SETTLED)
    assert (before["time"], before["light"] < 100) == (0, True)
    bars = "[...document.querySelectorAll('[aria-label=\"Moments of video\"] .moment.for')]"
    lit = f"{bars}.find(bar => bar.dataset.start >= {EVENT[0]})"
    tab.click(lit)
    after = tab.value(SETTLED)
    assert 1 + after["time"] == pytest.approx(float(tab.value(f"{lit}.dataset.start")), abs=0.01)
    assert after["light"] > 150
    left = "({}).getBoundingClientRect().left".format
    assert tab.value(left("document.getElementById('playhead')")) == pytest.approx(tab.value(left(lit)), abs=2)
    tab.press("ArrowLeft")
    assert 0 < tab.value(SETTLED)["time"] < after["time"]


def test_a_click_on_a_word_goes_there(tab, full):
    tab.open(full)
    tab.click("[...document.querySelectorAll('.transcript .word.for')].find(e => e.textContent == 'lightning')")
    assert 1 + tab.value(SETTLED)["time"] == pytest.approx(3, abs=0.01)
    assert tab.value("document.querySelector('.spoken').textContent") == "lightning"


@pytest.mark.parametrize("width", [360, 1100])
def test_the_page_fits_asks_for_nothing_and_keeps_text_as_text(tab, full, width):
    tab.open(full, width)
    tab.value(SETTLED)
    assert tab.value("document.documentElement.scrollWidth - document.documentElement.clientWidth") == 0
    assert tab.value("document.querySelector('.cues .range').offsetWidth") > 120
    assert tab.value("document.scripts.length") == 2
    for place in ("title", "h1", ".transcript", ".cues tbody"):
        assert HOSTILE in tab.value(f"document.querySelector('{place}').textContent")
    text = tab.value("document.querySelector('header').innerText")
    assert all(words in text for words in ("explains the model, not the person", "contains the recording", "Synthetic"))
    asked = [event["request"]["url"] for event in tab.reported("Network.requestWillBeSent")]
    assert [url for url in asked if not url.startswith(("blob:", "data:"))] == [full.as_uri()]
    assert tab.reported("Log.entryAdded") + tab.reported("Runtime.exceptionThrown") == []


@pytest.mark.parametrize("span", [{}, {"start": 0.2}])
def test_a_phones_video_is_played_upright(tab, engine, data, tmp_path, span):
    tab.open(page_of(engine, tmp_path, video=data / "video/iphone_rotated.mov", **span))
    width, height = tab.value(SETTLED)["size"]
    assert width / height == pytest.approx(320 / 568, abs=0.01)


def test_cues_are_in_words_and_absent_lanes_have_reasons(engine, tmp_path):
    explanation = engine.explain({"video": cuefuse.Video(pictures(), TIMES)})
    cues = explanation.features.set_index("feature")
    assert cues.loc["light_mean", ["description", "unit"]].tolist() == [
        "Brightness of the picture, on average",
        "levels",
    ]
    assert explanation.to_dict()["features"][0]["description"].startswith("Brightness")
    explanation.write(tmp_path / "page.html")
    page = html.unescape((tmp_path / "page.html").read_text("utf-8"))
    assert "Brightness of the picture, on average" in page
    assert "No 'audio' was given." in page
    assert "Brightness of the picture" in repr(explanation)
    assert "not the person" in explanation._repr_html_()
    assert "<script" not in explanation._repr_html_()


def test_with_every_lane_absent_the_page_says_why(engine, tmp_path):
    (tmp_path / "a.mp4").write_text("no video")
    page = page_of(engine, tmp_path, video=tmp_path / "a.mp4").read_text("utf-8")
    assert "Why the model has no answer" in page
    assert "cannot be read" in page
    assert str(tmp_path) not in page


def test_bytes_are_played_and_a_file_that_has_gone_is_named(engine, tmp_path):
    file = film(tmp_path / "a.mp4")
    assert played(page_of(engine, tmp_path, video=file.read_bytes())) == in_step(flash=3, beep=3)
    explanation = engine.explain({"video": file})
    file.unlink()
    explanation.write(tmp_path / "page.html")
    assert "gone when the page was written: a.mp4" in (tmp_path / "page.html").read_text("utf-8")


def test_a_leaking_model_of_ratings_says_both(tmp_path):
    rows = studies.add_table(tmp_path, studies.people(10, each=3, classes=3))
    for row in rows:
        row["label"] = 1 + 3 * studies.CLASSES.index(row["label"])
    engine = studies.engine(tmp_path, rows, labels={"bins": 3}, evaluation={"folds": 2, "group": "id"}).fit()
    explanation = engine.explain({"table": {"x": 4.0, "noise": 0.0}})
    explanation.write(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert f"Rating: <b>{explanation.prediction.rating:.3g}</b>" in page
    assert "Leaking split." in page and "Synthetic" not in page
    assert f"log-odds of the likeliest bin ({explanation.prediction.best})" in explanation._repr_html_()
    assert "geometric mean" in page and "Its ratings were off by" in page and "bins of the rating" in page


def test_the_command_explains_a_series_without_media_and_overwrites_no_input(cli, tmp_path):
    def write(path, label, number):
        values = np.random.default_rng(number).normal(0, 0.3, len(TIMES)) + 5 * label * during(TIMES)
        studies.write_csv(path, [{"time": t, "heart_rate": v} for t, v in zip(TIMES, values, strict=True)])

    rows = studies.add_files(tmp_path, studies.people(8), "table", ".csv", write)
    model, file, page = tmp_path / "a.model", tmp_path / rows[1]["table"], tmp_path / "page.html"
    engine = studies.engine(tmp_path, rows, evaluation={"folds": 2}).fit()
    engine.save(model)
    result = cli("explain", model, f"table={file}", "--out", page)
    assert result.status == 0
    assert "Decision: truth" in result.out and "Heart rate, " in result.out
    assert 'class="moment for"' in page.read_text("utf-8")
    assert "<script" not in page.read_text("utf-8")

    before = file.read_bytes(), model.read_bytes()
    for target in (file, model):
        result = cli("explain", model, f"table={file}", "--out", target)
        assert result.status != 0 and "overwritten" in result.err
    with pytest.raises(cuefuse.InputError, match="overwritten"):
        engine.explain({"table": file}).write(file)
    assert (file.read_bytes(), model.read_bytes()) == before
