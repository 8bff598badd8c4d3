"""Face, pose and blobs are of one person. Where people are in the clips is model-labelled, from looking at frames."""

import numpy as np
import pytest

import cuefuse
import studies
from cuefuse import Face, Skeleton, Video
from cuefuse.signals.video import shrink
from cuefuse_blob.tracks import Tracks
from media.filming import film

# In each signal, the head's distance from the picture's left edge in every frame.
HEAD_X = {
    Face: lambda face: face.mesh[..., 0].mean(axis=1),
    Skeleton: lambda skeleton: skeleton.image[:, skeleton.joints.index("head"), 0],
    Tracks: lambda tracks: tracks.ellipses[:, 0, 0],
}


def head_places(kind):
    class Places:
        reads = kind

        def extract(self, signal):
            x = HEAD_X[kind](signal)
            return cuefuse.Features(
                summary={"least": np.fmin.reduce(x), "most": np.fmax.reduce(x), "seen": np.isfinite(x).mean()}
            )

    return Places


def lanes_on(folder, path, people):
    """By lane, a table of where the head is for each value of `video.person`."""
    features = {"face": head_places(Face), "pose": head_places(Skeleton), "blob": head_places(Tracks)}
    lanes = {name: {"input": "video", "features": f"{name}-x", "classifier": "logistic"} for name in features}
    rows = [{"id": name, "video": path.name, "video.person": person} for name, person in people.items()]
    plugin = studies.plugin(features={f"{name}-x": extractor for name, extractor in features.items()})
    found = studies.engine(folder, rows, lanes, [plugin], jobs=1).extract()
    return {name: found.summary(name) for name in lanes}


def assert_within(lanes, row, left, right):
    for name, table in lanes.items():
        assert table.seen[row] > 0.7 and left < table.least[row] <= table.most[row] < right, (name, row)


@pytest.mark.slow
def test_all_lanes_follow_one_of_two_talkers_and_the_manifest_moves_them_all(data, tmp_path):
    """Synthetic: two real portraits, 360 pixels wide each, side by side. The right one is the larger."""
    left, right = (cuefuse.read(data / f"emotion-av/videos/{n}-01-01_01.mp4", Video).cut(0, 1.5) for n in ("01", "05"))
    margins = ((34, 34), (45, 45), (0, 0))
    images = [np.hstack([np.pad(shrink(a, 270), margins)[:270], b]) for a, b in zip(left, right, strict=True)]
    path = film(tmp_path / "pair.mp4", images[::3], rate=10)
    lanes = lanes_on(tmp_path, path, {"guess": "", "first": "1", "second": "2", "left": "0.25 0.5"})
    guessed_side = 360 * (lanes["pose"].least["guess"] // 360)
    assert_within(lanes, "guess", guessed_side, guessed_side + 360)
    assert_within(lanes, "first", 360, 720)
    for row in ("second", "left"):
        assert_within(lanes, row, 0, 360)


@pytest.mark.slow
def test_a_span_without_the_guessed_person_says_who_is_there(data, tmp_path):
    """Synthetic: a cut from one real portrait to another."""
    shots = (cuefuse.read(data / f"emotion-av/videos/{n}-01-01_01.mp4", Video).cut(0, 2.4) for n in ("10", "03"))
    film(tmp_path / "cut.mp4", [image for shot in shots for image in list(shot)[::3]], rate=10)
    rows = [{"id": "late", "video": "cut.mp4", "start": 3}, {"id": "early", "video": "cut.mp4", "stop": 2}]
    (late,) = studies.engine(tmp_path, rows, {"face": {"input": "video"}}).extract().absent["face"]
    assert late["id"] == "late" and "for person 2, set <input>.person" in late["reason"]


@pytest.mark.slow
def test_all_lanes_follow_the_chosen_one_of_three_who_walk_abreast(clip, tmp_path):
    path = film(tmp_path / "group.mp4", list(clip("walk_front_group.mp4").cut(6.5, 8))[::2], rate=12)
    lanes = lanes_on(tmp_path, path, {"left": "0.42 0.45", "right": "0.62 0.45"})
    # The one in the middle stays between 610 and 740 pixels. The faces are small, and mostly in profile.
    assert_within({name: lanes[name] for name in ("pose", "blob")}, "left", 450, 600)
    assert_within({name: lanes[name] for name in ("pose", "blob")}, "right", 750, 950)
    assert 750 < lanes["face"].least["right"] <= lanes["face"].most["right"] < 950


@pytest.mark.slow
def test_a_video_that_opens_on_somebody_else_follows_whom_it_mostly_shows(data, tmp_path):
    """Synthetic: three seconds of one portrait on the right, then eight of another on the left."""
    first, second = (
        list(cuefuse.read(data / f"real-life-trial/clips/trial_{name}.mp4", Video).cut(0, seconds))[::10]
        for name, seconds in (("truth_011", 3), ("lie_020", 8))
    )
    images = [np.pad(image[:, 130:450], ((0, 0), (320, 0), (0, 0))) for image in first]
    images += [np.pad(image[:, 130:450], ((0, 0), (0, 320), (0, 0))) for image in second]
    lanes = lanes_on(tmp_path, film(tmp_path / "cut.mp4", images, rate=3), {"guess": "", "first": "1"})
    for table in lanes.values():
        assert table.seen["guess"] > 0.6 and table.most["guess"] < 320
        assert 0.2 < table.seen["first"] < 0.4 and table.least["first"] > 320
