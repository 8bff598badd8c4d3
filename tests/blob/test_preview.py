"""`cuefuse preview`, on synthetic videos whose blobs are known."""

from fractions import Fraction

import av
import numpy as np
import pytest

import cuefuse
import studies
from cuefuse.sections import STATE_COLOURS
from cuefuse.signals.drawing import SIDE_COLOURS
from cuefuse_blob.tracks import Tracks

RATE, GREY = 10, 90


class Known:
    """Whatever the picture, a left hand that rests until 5 s, sways until 10 s and then shakes."""

    reads, gives = cuefuse.Video, Tracks

    def session(self):
        return self

    def push(self, chunk):
        times, (height, width) = chunk.times, next(iter(chunk)).shape[:2]
        ellipses = np.tile([(320, 90, 100, 60, 90), (480, 260, 60, 40, 0), (np.nan,) * 5], (len(times), 1, 1))
        reach = np.select([times < 5, times < 10], [0, 10], 60)
        ellipses[:, 1, :2] += (reach * [np.sin(5 * times), np.cos(5 * times)]).T
        return Tracks(times, ellipses, (width, height), np.zeros(len(times), bool))


class Sticks(Known):
    gives = cuefuse.Skeleton

    def push(self, chunk):
        image = np.tile([(100.0, 100.0), (200.0, 100.0), (np.nan, np.nan)], (len(chunk), 1, 1))
        joints = ("left_shoulder", "left_elbow", "left_hand")
        return cuefuse.Skeleton(np.zeros((len(chunk), 3, 3)), joints, chunk.times, image=image)


def engine(converter=Known, kind="blob", **settings):
    config = {"modalities": {"seen": {"kind": kind, "input": "video"}}} | settings
    return cuefuse.Engine.from_config(config, [studies.plugin(readers={"known": converter})], jobs=0)


def grey(times, shape=(360, 640)):
    return cuefuse.Video([np.full((*shape, 3), GREY, np.uint8)] * len(times), times)


def save(path, seconds, shade=0):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", RATE, width=64, height=48)
        for number in range(seconds * RATE):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), shade, np.uint8))
            frame.pts, frame.time_base = number, Fraction(1, RATE)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def watch(path):
    with av.open(str(path)) as container:
        track = container.streams.video[0].codec_context
        assert (track.name, track.pix_fmt) == ("h264", "yuv420p")
        frames = list(container.decode(video=0))
    return [frame.time for frame in frames], [frame.to_ndarray(format="rgb24") for frame in frames]


def near(pixels, colour):
    return np.abs(pixels.astype(int) - colour).max(axis=-1) < 60


@pytest.mark.slow
def test_ellipses_lie_on_their_blobs_above_a_timeline_of_the_states(tmp_path):
    video = grey(np.arange(15 * RATE) / RATE)
    assert "this recording alone" in engine().preview({"video": video}, tmp_path / "p.mp4")[0]
    image = watch(tmp_path / "p.mp4")[1][0]
    assert (
        near(image[38:43, 320], SIDE_COLOURS["middle"]).any() and near(image[90, 348:353], SIDE_COLOURS["middle"]).any()
    )
    assert near(image[260, 448:453], SIDE_COLOURS["left"]).any()
    assert not near(image[:360], SIDE_COLOURS["right"]).any()
    thirds = image[360:, [107, 320, 533]]
    assert near(thirds, STATE_COLOURS[:3]).all(axis=1).sum() > 15
    assert (next(iter(video)) == GREY).all()


def test_tracks_are_drawn_whatever_the_classifier(tmp_path):
    lanes = {"seen": {"kind": "blob", "input": "video", "classifier": "logistic"}}
    engine(modalities=lanes).preview({"video": grey(np.arange(5) / RATE)}, tmp_path / "p.mp4")
    assert near(watch(tmp_path / "p.mp4")[1][0][260, 448:453], SIDE_COLOURS["left"]).any()


def test_a_skeleton_draws_the_bones_that_are_seen_on_the_enlarged_frame(tmp_path):
    engine(Sticks, "body").preview({"video": grey(np.arange(5) / RATE, (180, 320))}, tmp_path / "p.mp4")
    rows, columns = np.nonzero(near(watch(tmp_path / "p.mp4")[1][2][:360], SIDE_COLOURS["left"]))
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == pytest.approx((200, 200, 200, 400), abs=3)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(33, 17), (1301, 701), (361, 641)])
def test_uneven_times_and_odd_sizes_survive(shape, tmp_path):
    times = np.array([2, 2.04, 2.04, 2.1, 3.5, 3.533])
    (caption,) = engine().preview({"video": grey(times, shape)}, tmp_path / "p.mp4")
    assert "too short" in caption
    assert watch(tmp_path / "p.mp4")[0] == pytest.approx(times - 2, abs=1e-4)


@pytest.mark.slow
def test_a_model_shows_its_own_states_within_a_span(tmp_path):
    rows = studies.add_files(tmp_path, studies.people(3), "video", ".mp4", lambda path, _, n: save(path, 12 + n, 9 * n))
    trained = engine(manifest=str(studies.write_csv(tmp_path / "manifest.csv", rows)), evaluation={"folds": 3}).fit()
    captions = trained.preview({"video": tmp_path / rows[5]["video"], "start": 11, "stop": 13}, tmp_path / "p.mp4")
    assert captions == ["seen: states by the trained model"]
    times, images = watch(tmp_path / "p.mp4")
    assert len(times) == 2 * RATE
    assert near(images[0][480:, 100:600], STATE_COLOURS[2]).all(axis=1).sum() > 15


def test_a_failure_leaves_the_old_preview(tmp_path):
    def frames(first, last):
        calls.append(first)
        yield from list(grey(range(3)))[: 1 if len(calls) > 1 else 3]
        if len(calls) > 1:
            raise cuefuse.UnreadableFile("damaged")

    calls, out = [], tmp_path / "p.mp4"
    out.write_text("old")
    with pytest.raises(cuefuse.UnreadableFile):
        engine().preview({"video": cuefuse.Video(frames, range(3))}, out)
    assert list(tmp_path.iterdir()) == [out] and out.read_text() == "old"


def test_a_video_with_nobody_in_it_is_shown_with_the_reason(tmp_path, cli):
    done = cli("preview", save(tmp_path / "dark.mp4", 1), "--out", tmp_path / "p.mp4")
    assert done.status == 0 and "nobody" in done.out
    assert len(watch(tmp_path / "p.mp4")[0]) == RATE


THIRD_PARTY = """
import cuefuse
class Glow: pass
class Meter:
    reads, gives = cuefuse.Video, Glow
    def session(self): return self
    def push(self, chunk): raise cuefuse.NoSignal("too dark")
class Level:
    reads = Glow
    def extract(self, signal): pass
@cuefuse.hookimpl
def cuefuse_readers(): return {"meter": Meter}
@cuefuse.hookimpl
def cuefuse_features(): return {"level": Level}
@cuefuse.hookimpl
def cuefuse_modalities():
    return {"glow": cuefuse.Modality(["level"], "svm"), "fire": cuefuse.Modality(["level"], "svm", needs="a flame")}
"""


def test_a_video_alone_is_shown_by_every_modality_that_only_video_can_feed(tmp_path, cli):
    (tmp_path / "theirs.py").write_text(THIRD_PARTY)
    video = save(tmp_path / "dark.mp4", 1)
    done = cli("preview", video, "--out", tmp_path / "p.png", "--plugin", tmp_path / "theirs.py")
    assert [line.partition(":")[0] for line in done.out.splitlines()[:-1]] == ["blob", "face", "glow"]
    assert "glow: too dark" in done.out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("clip.mp4 --out clip.mp4", "Choose another --out"),
        ("study.toml video=clip.mp4 --out clip.mp4", "Choose another --out"),
        ("clip.mp4 --out p.gif", "ends in .mp4"),
        ("none.mp4", "There is no file"),
        ("clip.mp4 --kind blobs", "Did you mean 'blob'"),
        ("clip.mp4 video=clip.mp4", "neither a study"),
        ("study.toml", "NAME=FILE"),
        ("study.toml clip.mp4", "NAME=FILE"),
        ("study.toml film=clip.mp4", "Known: video"),
        ("study.toml video=clip.mp4 start=5", "Check start and stop"),
        ("study.toml video=clip.mp4 --kind body", "Leave it out"),
    ],
)
def test_mistakes_give_a_remedy_and_write_nothing(arguments, remedy, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = save(tmp_path / "clip.mp4", 1).read_bytes()
    (tmp_path / "study.toml").write_text('[modalities.blob]\ninput = "video"')
    done = cli("preview", *arguments.split())
    assert done.status == 2 and remedy in done.err
    assert len(list(tmp_path.iterdir())) == 2 and (tmp_path / "clip.mp4").read_bytes() == before
