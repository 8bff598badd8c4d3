"""Inputs that break similar software, where the right outcome takes several parts of the product together."""

import gc
import threading
import tracemalloc
from html.parser import HTMLParser

import numpy as np
import pytest

import cuefuse
import studies
from blob.puppets import TONES, Puppet, track
from cuefuse import Engine, Features, InputError
from cuefuse_blob.patterns.classifier import PatternHmm
from cuefuse_blob.tracks import Tracks
from cuefuse_media.video import VideoReader
from cuefuse_mocap.readers.base import SkeletonReader
from cuefuse_speech.extractors import EmdMfcc
from media.filming import film
from mocap.test_read_fuzzed import SAMPLES
from studies import lane, people


@pytest.fixture(scope="module")
def seated(data, tmp_path_factory):
    video = cuefuse.read(data / "video" / "seated_talker_dark_scene.mp4", cuefuse.Video).cut(0, 1.2)
    images = [np.ascontiguousarray(image[::2, ::2]) for image in video][::3]
    return film(tmp_path_factory.mktemp("seated") / "seated.mp4", images, rate=10)


def traced(work):
    """Bytes that are still held after the work, and at its peak."""
    tracemalloc.start()
    try:
        work()
        gc.collect()
        return tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


@pytest.mark.slow
def test_long_speech_is_decomposed_in_pieces_and_its_memory_follows_the_sound():
    def peak(seconds):
        sound = cuefuse.Waveform(studies.tone(seconds), 8000)
        return traced(lambda: EmdMfcc(sifts=1).extract(sound))[1]

    peak(1)
    # Decomposed whole, each sample would take 8 bytes in each of a dozen IMFs.
    assert (peak(130) - peak(70)) / (60 * 8000) < 40


@pytest.mark.slow
def test_nan_in_an_array_given_to_predict_is_named(tmp_path):
    rows = studies.add_audio(tmp_path, people(3))
    engine = studies.engine(tmp_path, rows, {"voice": lane("audio")}, evaluation={"folds": 2}).fit()
    with pytest.raises(InputError, match="NaN"):
        engine.predict({"audio": (np.r_[studies.tone(0.5), np.nan], 8000)})


@pytest.mark.slow
def test_a_seated_person_on_video_has_upper_body_cues_and_no_gait(tmp_path, seated):
    lanes = {"body": lane("video", kind="body"), "walk": lane("video", kind="gait", features="gait")}
    found = studies.engine(tmp_path, [{"id": "a", "video": seated}], lanes).extract()
    cues = found.summary("body").loc["a"]
    assert [entry["id"] for entry in found.absent["walk"]] == ["a"]
    assert cues.filter(like="elbow").notna().any()
    assert len(legs := cues.filter(like="knee")) and legs.isna().all()


@pytest.mark.slow
@pytest.mark.parametrize("kind", [cuefuse.Skeleton, Tracks])
def test_one_video_after_another_leaves_no_frame_or_thread_behind(seated, kind, monkeypatch):
    # The decoder's own buffers are not traced, so the frames are NumPy's copies.
    video = cuefuse.read(seated, cuefuse.Video)
    images = list(video)
    copies = cuefuse.Video(lambda first, last: map(np.copy, images[first:last]), video.times)
    monkeypatch.setattr(VideoReader, "read", lambda self, path: copies)

    def convert():
        for _ in range(2):
            cuefuse.read(seated, kind)

    cuefuse.read(seated, kind)
    threads = threading.active_count()
    assert traced(convert)[0] < 640 * 360 * 3
    assert threading.active_count() == threads


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tone", "wall"), [("dark", (214, 176, 142)), ("light", (150, 105, 70))], ids=["beige", "wood"]
)
def test_blobs_stay_on_the_person_before_a_whole_wall_of_a_skin_colour(tone, wall):
    puppet = Puppet(tone=TONES[tone], wall=wall, thing=None, face=True, seconds=3)
    assert puppet.hits(track(puppet.video())).min() >= 0.9


def test_a_pattern_never_seen_in_a_state_that_one_class_never_visits_has_finite_evidence():
    random = np.random.default_rng(0)

    def visiting(levels, stay=10):
        return Features(
            frames=np.repeat(levels * 4, stay)[:, None] + random.normal(0, 0.05, (4 * stay * len(levels), 2))
        )

    model = PatternHmm().fit([visiting(levels) for levels in ([0, 1], [0, 1, 2]) * 3], [0, 1] * 3)
    chances = model.predict_proba([visiting([2, 0], stay=1), visiting([2]), visiting([2, 1, 0])])
    assert np.isfinite(np.log(chances)).all()
    np.testing.assert_allclose(chances.sum(axis=1), 1)


@pytest.mark.slow
def test_files_cut_short_among_a_hundred_are_named_and_the_rest_kept(tmp_path, cli):
    def write(path, label, number):
        text = f"frame,x,y\n1,{number},0.5\n2,{number},1.5\n"
        path.write_text({17: text[:-6], 40: "", 63: text[:20] + "\0" * 9}.get(number, text))

    rows = studies.add_files(tmp_path, people(50), "face", ".csv", write)
    lanes = {"t": lane("face", features={"name": "columns", "include": ["x", "y"]})}
    done = cli("extract", studies.write_study(tmp_path, rows, lanes), "--out", tmp_path / "out", "--jobs", 0)
    assert done.status == 0 and all(f"{number}.csv" in done.out for number in (17, 40, 63))
    means = [row["x_mean"] and float(row["x_mean"]) for row in studies.read_csv(tmp_path / "out" / "t.csv")]
    assert means == ["" if number in (17, 40, 63) else number for number in range(100)]


def test_spans_beyond_motion_capture_are_named_before_any_is_read(tmp_path, monkeypatch):
    names = ["a.bvh", "a.c3d", "a.mvnx", "a.trc"]
    for name in names:
        (tmp_path / name).write_bytes(SAMPLES[name][1])
    monkeypatch.setattr(SkeletonReader, "read", lambda self, path: pytest.fail("It was read."))
    rows = [{"id": name, "suit": name, "start": 0, "stop": 60} for name in names]
    with pytest.raises(InputError, match="(?s)outside their files.*" + ".*".join(names)):
        studies.engine(tmp_path, rows, {"body": lane("suit", kind="body")}).extract()


@pytest.mark.slow
def test_markup_in_ids_subjects_and_labels_makes_no_element_of_the_report(tmp_path):
    rows = people(4)
    for row in rows:
        row |= {name: f'"><script>{row[name]}</script>' for name in ("id", "subject")}
    rows = [row | {"label": f"<blink>{row['label']}"} for row in studies.add_table(tmp_path, rows)]
    rows[0]["table"] = ""
    Engine.from_config(studies.config(tmp_path, rows), jobs=0).evaluate().write(tmp_path / "out")
    tags, texts, page = set(), [], HTMLParser()
    page.handle_starttag, page.handle_data = lambda tag, _: tags.add(tag), texts.append
    page.feed((tmp_path / "out" / "report.html").read_text("utf-8"))
    assert not tags & {"script", "blink"}
    assert all(text in "".join(texts) for text in ("<script>r0_0", "<script>s1", "<blink>lie"))


def test_a_signal_named_in_words_is_refused_with_the_remedy(tmp_path):
    (path := tmp_path / "a.csv").write_text("x\n1\n")
    with pytest.raises(cuefuse.InputError, match=r"such as cuefuse\.Table"):
        cuefuse.read(path, "table")
