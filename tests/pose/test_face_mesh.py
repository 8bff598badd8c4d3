"""The converter `face-mesh`, on the real networks. Covers and turned photographs are synthetic."""

from itertools import islice

import cv2
import numpy as np
import pandas as pd
import pytest

import cuefuse
from cuefuse import Face, NoSignal, Subject, Video
from cuefuse.signals.subject import MAX_PEOPLE
from cuefuse.threads import with_cores
from cuefuse_pose.face.converter import FaceMesh

pytestmark = pytest.mark.slow

# The seated talker's head, as (x, y, size, roll) in the cut-out below, and mesh points.
HEAD = np.array([160.0, 195.0, 180.0, 0.0])
UPPER_LIP, CHEEK, LEFT_LID, RIGHT_LID = 13, 50, 386, 159
LEFT_CORNERS = [263, 362]


@pytest.fixture(scope="module")
def converter():
    made = FaceMesh()
    with_cores(1, made.preload)
    return made


@pytest.fixture(scope="module")
def follow(converter):
    def follow(images, heads=HEAD, rate=30, chunk=8):
        times = np.arange(len(images)) / rate
        people = np.full((len(images), MAX_PEOPLE, 4), np.nan)
        people[:, 0] = heads
        session, parts = converter.session(), []
        for start in range(0, len(images), chunk):
            part = slice(start, start + chunk)
            ones = np.ones(len(times[part]), int)
            subject = Subject(times[part], people[part], ones, ones == 0, images[0].shape[1::-1])
            parts.append(session.push(Video(images[part], times[part]), subject))
        return Face.join([part for part in [*parts, session.finish()] if part is not None])

    return follow


@pytest.fixture(scope="module")
def talker(clip):
    """Two seconds of a dark-skinned man with a moustache, who speaks and blinks."""
    return [image[:380, 450:790].copy() for image in islice(clip("seated_talker_dark_scene.mp4"), 60)]


@pytest.fixture(scope="module")
def face(follow, talker):
    return follow(talker)


def covered(image, face, points, size):
    """The first frame's face with an oval of its cheek's colour over the middle of some points."""
    x, y = np.rint(face.mesh[0, CHEEK, :2]).astype(int)
    middle = np.rint(face.mesh[0, points, :2].mean(axis=0)).astype(int).tolist()
    return cv2.ellipse(image.copy(), middle, size, 0, 0, 360, image[y, x].tolist(), cv2.FILLED)


def test_angles_and_blinks_agree_with_openface(data):
    trial = data / "real-life-trial"
    ours = with_cores(1, lambda: cuefuse.read(trial / "clips" / "trial_truth_018.mp4", Face))
    theirs = pd.read_csv(trial / "face" / "trial_truth_018.csv", skipinitialspace=True).query("success == 1")
    frames = np.abs(ours.times - theirs[["timestamp"]].to_numpy()).argmin(axis=1)
    expected = np.degrees(theirs[["pose_Ry", "pose_Rx", "pose_Rz"]].to_numpy()) * (-1, -1, 1)
    for one, other in zip(ours.angles[frames].T, expected.T, strict=True):
        assert np.corrcoef(one, other)[0, 1] > 0.7
    assert np.abs(ours.angles[frames, 0] - expected[:, 0]).mean() < 6
    assert np.corrcoef(ours.eye_opening[frames].mean(axis=1), theirs["AU45_r"])[0, 1] < -0.7


def test_a_bare_face_is_seen_whole_in_every_frame(face, talker):
    assert len(face.times) == len(talker)
    assert np.isfinite(face.mesh).all() and np.isfinite(face.eye_opening).all()


def test_neither_chunks_nor_the_video_before_change_anything(follow, talker, face):
    again = follow(talker, chunk=1)
    for name in Face.per_frame:
        np.testing.assert_array_equal(getattr(again, name), getattr(face, name))


def test_a_mirror_exchanges_left_and_right(follow, talker, face):
    mirrored = follow([image[:, ::-1].copy() for image in talker], (339 - HEAD[0], *HEAD[1:]))
    errors = mirrored.angles * (-1, 1, -1) - face.angles
    assert np.abs(errors.mean(axis=0)).max() < 0.3 and np.abs(errors).mean() < 0.7
    assert np.abs(mirrored.eye_opening[:, ::-1] - face.eye_opening).mean() < 0.015
    assert np.nanmean(np.abs(mirrored.gaze * (-1, 1) - face.gaze)) < 2


@pytest.mark.parametrize(("zoom", "step"), [(2, 1), (0.6, 1), (1, 2)])
def test_size_and_frame_rate_change_little(follow, talker, face, zoom, step):
    images = [cv2.resize(image, None, fx=zoom, fy=zoom) for image in talker[:40:step]]
    other = follow(images, HEAD * zoom, rate=30 / step)
    assert np.abs(other.angles - face.angles[:40:step]).mean() < 1
    assert np.abs(other.eye_opening - face.eye_opening[:40:step]).mean() < 0.025


def test_a_photograph_has_its_pose_at_once_even_tightly_cut(follow, talker):
    still = follow(talker[:1] * 12)
    assert np.ptp(still.angles, axis=0).max() < 1
    (left, top), (right, bottom) = (edge(still.mesh[0, :, :2], axis=0).astype(int) for edge in (np.min, np.max))
    tight = follow([talker[0][top:bottom, left:right].copy()], HEAD - (left, top, 0, 0))
    assert tight.angles[0] == pytest.approx(still.angles[-1], abs=5)


def test_roll_is_the_turn_of_the_picture(follow, talker, face):
    clockwise = cv2.warpAffine(talker[0], cv2.getRotationMatrix2D(HEAD[:2], -25, 1), talker[0].shape[1::-1])
    assert follow([clockwise]).angles[0, 2] - face.angles[0, 2] == pytest.approx(25, abs=2)


def test_a_quick_turn_between_key_frames_is_placed_within_a_frame(follow, talker):
    turned = cv2.warpAffine(talker[0], cv2.getRotationMatrix2D(HEAD[:2], -12, 1), talker[0].shape[1::-1])
    roll = follow([talker[0]] * 8 + [turned] * 8).angles[:, 2]
    assert np.delete(roll - roll[0], [7, 8]) == pytest.approx([0] * 7 + [12] * 7, abs=1.5)


@pytest.mark.parametrize("first", [0, 6])
def test_a_covered_mouth_is_unseen_until_it_is_bare_again(follow, talker, face, first):
    hidden = covered(talker[0], face, [UPPER_LIP], (60, 38))
    found = follow([talker[0]] * first + [hidden] * 8 + [talker[0]] * 6)
    assert np.isnan(found.mesh[first : first + 8, UPPER_LIP]).all()
    assert np.isfinite(found.mesh[:, LEFT_LID]).all() and np.isfinite(found.angles).all()
    assert np.isfinite(found.mesh[-4:]).all()


def test_a_covered_eye_is_unseen_and_no_blink(follow, talker, face):
    found = follow([talker[0]] * 4 + [covered(talker[0], face, [LEFT_LID], (30, 34))] * 6)
    assert np.isnan(found.eye_opening[4:, 0]).all() and np.isnan(found.mesh[4:, LEFT_LID]).all()
    assert np.isfinite(found.eye_opening[:, 1]).all() and np.isfinite(found.mesh[:, RIGHT_LID]).all()


def test_a_face_30_pixels_wide_has_angles_but_no_lids(follow, talker, face):
    small = follow([cv2.resize(talker[0], None, fx=0.18, fy=0.18, interpolation=cv2.INTER_AREA)], HEAD * 0.18)
    assert small.angles[0, 0] == pytest.approx(face.angles[0, 0], abs=6)
    assert np.isnan(small.eye_opening).all() and np.isnan(small.gaze).all()


def test_the_mesh_leaves_a_face_that_is_not_the_subjects(follow, talker):
    pair = np.hstack([talker[0][:, :260], talker[0][:, 80:]])
    found = follow([pair] * 12, [HEAD] * 6 + [np.add(HEAD, (180, 0, 0, 0))] * 6)
    assert (found.mesh[:6, UPPER_LIP, 0] < 260).all() and (found.mesh[6:, UPPER_LIP, 0] > 260).all()


def test_a_head_without_a_face_is_absent(follow, clip):
    books = next(iter(clip("seated_talker_dark_scene.mp4")))[100:480, 900:1240].copy()
    with pytest.raises(NoSignal, match="never seen"):
        follow([books] * 3)


def test_drawing_marks_the_face_and_closed_eyes(face, talker):
    def drawn(opening):
        image = np.zeros((190, 170, 3), np.uint8)
        Face(face.times, face.mesh, face.angles, np.full_like(face.eye_opening, opening), face.gaze).draw(image, 0, 0.5)
        return image

    x, y = np.rint(face.mesh[0, LEFT_CORNERS, :2].mean(axis=0) / 2).astype(int)
    assert drawn(0.02)[y, x].tolist() == [255, 0, 255] != drawn(0.3)[y, x].tolist()
    assert not drawn(0.3)[-10:].any()
