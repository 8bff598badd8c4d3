"""The `face` lane and its preview on real videos."""

import av
import cv2
import numpy as np
import pandas as pd
import pytest

import cuefuse
from cuefuse import Face, Video
from cuefuse._preview.scene import Scene
from cuefuse_face.extractor import FaceCues

pytestmark = pytest.mark.slow

ACTOR = "emotion-av/videos/01-01-02_01.mp4"


def saved(path, images, rate):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate, {"crf": "12", "preset": "ultrafast"})
        stream.height, stream.width = images[0].shape[:2]
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image))))
        container.mux(stream.encode(None))
    return path


def measured(path):
    features = FaceCues().extract(cuefuse.read(path, Face))
    return pd.DataFrame(features.frames, features.times, features.columns), features.summary


@pytest.fixture(scope="module")
def actor(data, tmp_path_factory):
    """The frames of someone who speaks with much expression, and her cues."""
    images = list(cuefuse.read(data / ACTOR, Video))
    return images, measured(saved(tmp_path_factory.mktemp("actor") / "usual.mp4", images, 30))


@pytest.mark.parametrize("change", ["mirrored", "smaller", "half rate"])
def test_cues_are_the_same_in_a_changed_copy(actor, change, tmp_path):
    images, (usual, summary) = actor
    if change == "mirrored":
        images = [image[:, ::-1] for image in images]
    elif change == "smaller":
        images = [cv2.resize(image, (180, 136), interpolation=cv2.INTER_AREA) for image in images]
    step = 2 if change == "half rate" else 1
    changed, changed_summary = measured(saved(tmp_path / "changed.mp4", images[::step], 30 // step))
    if change == "mirrored":
        changed[["head_yaw", "head_roll"]] *= -1
    usual = usual.iloc[::step].set_axis(changed.index)
    for cue in ("head_yaw", "head_pitch", "blink", "smile", "mouth_opening", "inner_brow_raise"):
        assert usual[cue].corr(changed[cue]) > 0.8, cue
    for name in ("smile_mean", "mouth_opening_mean", "inner_brow_raise_mean", "lip_press_mean"):
        assert changed_summary[name] == pytest.approx(summary[name], abs=0.02), name
    for name in ("face_movement_mean", "head_speed_mean"):
        assert changed_summary[name] == pytest.approx(summary[name], rel=0.2), name


def test_cues_follow_openface(data):
    ours, _ = measured(data / "real-life-trial/clips/trial_truth_003.mp4")
    theirs = pd.read_csv(
        data / "real-life-trial/face/trial_truth_003.csv", index_col="timestamp", skipinitialspace=True
    )
    ours = ours.reindex(theirs.index, method="nearest")
    for cue, unit in (("blink", "AU45_r"), ("mouth_opening", "AU25_r"), ("inner_brow_raise", "AU01_r")):
        assert ours[cue].corr(theirs[unit]) > 0.5, cue


def preview(inputs, path):
    engine = cuefuse.Engine.from_config({"modalities": {"face": {"input": "video"}}}, jobs=0)
    return engine.preview(inputs, path), cv2.imread(str(path))[..., ::-1].astype(int)


def test_a_preview_has_the_mesh_on_the_face_and_the_traces_under_the_picture(actor, tmp_path):
    images = actor[0][:30]
    captions, picture = preview({"video": saved(tmp_path / "clip.mp4", images, 30)}, tmp_path / "p.png")
    assert captions == ["face: measured"]
    drawn = np.abs(picture[:480] - cv2.resize(images[15], (640, 480))).max(axis=2) > 60
    assert drawn[300:420, 260:360].mean() > 0.03 and not drawn[:, :100].any()
    blue = picture[480:, :, 2] - picture[480:, :, 0] > 80
    assert blue.any(axis=1).sum() > 20


def test_a_preview_numbers_the_people_and_shows_the_chosen_one(actor, data, tmp_path):
    other = list(cuefuse.read(data / "emotion-av/videos/02-01-01_01.mp4", Video))
    both = saved(tmp_path / "both.mp4", [np.hstack(pair) for pair in zip(actor[0][:20], other, strict=False)], 30)
    assert "People: 1, 2" in (caption := preview({"video": both}, tmp_path / "p.png")[0][-1]) and "a guess" in caption
    halves = []
    for person in (1, 2):
        captions, picture = preview({"video": both, "video.person": person}, tmp_path / "p.png")
        assert f"Followed: {person}. " in captions[-1]
        red_axis = (picture[:270, :, 0] > 230) & (picture[:270, :, 1] < 80)
        halves.append(np.nonzero(red_axis)[1].mean() > 360)
    assert sorted(halves) == [False, True]


def test_a_still_shows_the_subject_rather_than_a_crowd_without_them():
    times, people = np.arange(9.0), np.full((9, 10, 4), np.nan)
    people[:6, :3] = people[6:, 3] = people[8, 0] = 1
    subject = cuefuse.Subject(times, people, np.full(9, 4), np.full(9, True), (8, 8))
    scene = Scene(cuefuse.Video(np.zeros((9, 8, 8, 3), np.uint8), times), [], [], None, True, [subject])
    assert scene.still_time() == 8
