"""The converter on real video. Where people stand in the clips is model-labelled, from looking at frames."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from itertools import islice

import numpy as np
import pandas as pd
import pytest

import cuefuse
import studies
from cuefuse import Face, InputError, NoSignal, PluginError, Skeleton, Subject, Video
from cuefuse._extraction.signal_state import from_state, to_state
from cuefuse.geometry import from_zero
from cuefuse.signals.video import shrink
from cuefuse.threads import with_cores
from cuefuse.weights import WeightsError, fetch, no_downloads
from cuefuse_blob.tracks import Tracks
from cuefuse_pose.blazepose import BlazePose
from cuefuse_pose.converter import Pose
from cuefuse_pose.subject.converter import SubjectFinder
from cuefuse_pose.wheel import DETECTOR, LANDMARKS
from media.filming import film

both_ways = pytest.mark.parametrize("guided", [True, False], ids=["guided", "unguided"])


def through(converter, size, video, *others):
    session, images, pieces = converter.session(), iter(video), []
    for first in range(0, len(video), size):
        times = video.times[first : first + size]
        beside = [other.cut(times[0], times[-1] + 1e-4) for other in others]
        pieces.append(session.push(Video(list(islice(images, len(times))), times), *beside))
    return converter.gives.join([piece for piece in [*pieces, session.finish()] if piece])


def convert(video, size=8, cores=1, guided=True, **options):
    def work():
        subject = [through(SubjectFinder(**options), size, video)] if guided else []
        return through(Pose(guided=guided, **options), size, video, *subject)

    return with_cores(cores, work)


def thinned(video, step):
    return Video(list(islice(video, 0, None, step)), video.times[::step])


def seen(skeleton, joint="neck"):
    return np.isfinite(skeleton.joint(joint)[:, 0])


def pixels(skeleton, joint):
    return skeleton.image[:, skeleton.joints.index(joint)]


@pytest.mark.slow
def test_a_walker_is_where_openpose_finds_him(walk, from_openpose):
    # He is 140 pixels tall.
    assert from_openpose(walk).max() < 6
    assert walk.times == pytest.approx(np.arange(141) / 30)


@pytest.mark.slow
def test_positions_are_metres_from_the_pelvis_with_z_up_and_left_on_the_left(walk):
    assert walk.root_relative and not walk.flat
    assert np.abs(walk.joint("pelvis")).max() < 0.02
    assert 1.2 < np.median((walk.joint("head") - walk.joint("right_foot"))[:, 2]) < 1.7
    # He walks to the picture's right, which is +X, so in right-handed axes his left is +Y.
    assert np.median((walk.joint("nose") - walk.joint("head"))[:, 0]) > 0.03
    assert np.median((walk.joint("left_shoulder") - walk.joint("right_shoulder"))[:, 1]) > 0.15
    assert np.array_equal(np.isnan(walk.positions[..., 0]), walk.confidence < 0.5)


@pytest.mark.slow
@pytest.mark.parametrize(("size", "cores"), [(1, 1), (1000, 2)])
def test_chunk_size_threads_and_earlier_videos_change_no_bit(clip, walk, size, cores):
    # The cut ends on a key frame.
    again, first = convert(clip("walk_side.mp4").cut(0, 0.81), size, cores), walk.cut(0, 0.81)
    for field in ("positions", "image", "confidence", "head_angles", "times"):
        np.testing.assert_array_equal(getattr(again, field), getattr(first, field))


@pytest.mark.slow
def test_a_gesture_keeps_its_timing_though_frames_at_rest_are_skipped(clip, monkeypatch):
    video = thinned(clip("signer_hand_to_mouth.mp4").cut(0, 1.5), 2)
    subject = through(SubjectFinder(), 8, video)
    runs, run = [], BlazePose.at
    monkeypatch.setattr(BlazePose, "at", lambda *arguments: runs.append(1) or run(*arguments))
    hand = pixels(through(Pose(), 8, video, subject), "right_hand")
    assert len(runs) < 0.8 * len(video)
    monkeypatch.setattr("cuefuse_pose.bodies.KEY_STEP", 0)
    in_every_frame = pixels(through(Pose(), 8, video, subject), "right_hand")
    assert np.ptp(in_every_frame[:, 1]) > 100
    assert np.abs(hand - in_every_frame).max() < 5


@pytest.mark.slow
def test_a_seated_person_has_arms_and_no_legs(clip):
    skeleton = convert(clip("seated_talker_dark_scene.mp4").cut(0, 1.5))
    assert all(seen(skeleton, joint).all() for joint in ("head", "left_elbow", "left_hand", "right_hand"))
    assert not any(seen(skeleton, f"{side}_{j}").any() for side in ("left", "right") for j in ("knee", "foot", "toe"))


@pytest.mark.slow
def test_hands_are_seldom_invented_in_a_close_up(data):
    """An invented hand lasts up to a second and a half, so a short stretch would show only chance."""
    skeleton = convert(cuefuse.read(data / "real-life-trial/clips/trial_lie_041.mp4", Video).cut(0, 12))
    assert seen(skeleton, "nose").mean() > 0.9
    # By the network's own visibility, each would be in over a third of the frames.
    assert seen(skeleton, "left_hand").mean() < 0.2 and seen(skeleton, "right_hand").mean() < 0.2


@pytest.mark.slow
@both_ways
def test_nobody_in_view_is_no_signal_and_furniture_is_nobody(clip, guided):
    for video in (clip("iphone_rotated.mov").cut(0, 1), clip("people_come_and_go.mp4").cut(0, 3)):
        with pytest.raises(NoSignal, match="nobody is in view"):
            convert(video, guided=guided)


@pytest.fixture(scope="module")
def one_after_another(clip):
    """A woman leaves, and a man comes to her place. Two seconds of the empty room between them are left out."""
    video = clip("people_come_and_go.mp4")
    return thinned(Video.join([video.cut(16.5, 20.5), video.cut(22.5, 26)]), 1)


@pytest.mark.slow
@pytest.mark.parametrize("person", [1, 2])
@both_ways
def test_the_next_person_to_stand_in_the_same_place_is_another_person(one_after_another, person, guided):
    video = one_after_another
    skeleton = convert(video, person=person, guided=guided)
    assert np.array_equal(skeleton.times, video.times)
    woman, man = seen(skeleton.cut(0, 21)), seen(skeleton.cut(21, 99))
    own, other = (woman, man) if person == 1 else (man, woman)
    assert own.sum() > 20 and not other.any()


@pytest.mark.slow
@both_ways
def test_a_small_walker_is_lost_behind_a_tree_and_found_again(clip, guided):
    skeleton = convert(clip("walk_occluded.mp4").cut(2, 4.5), guided=guided)
    assert seen(skeleton.cut(2, 2.7)).all() and seen(skeleton.cut(3.6, 4.5)).all()
    assert not seen(skeleton.cut(3.1, 3.2)).any()


@pytest.mark.slow
@both_ways
def test_each_of_three_abreast_can_be_chosen_by_place_and_they_never_change_places(clip, guided):
    video = thinned(clip("walk_front_group.mp4").cut(5.2, 7.2), 2)
    left, middle, right = (
        pixels(convert(video, person=(x, 0.45), guided=guided), "neck")[:, 0] for x in (0.39, 0.47, 0.56)
    )
    for one, next_to in ((left, middle), (middle, right)):
        apart = (next_to - one)[np.isfinite(next_to - one)]
        assert len(apart) > 0.7 * len(video) and apart.min() > 60
    with pytest.raises(NoSignal, match=r"nobody is seen at \[0.1, 0.9\]"):
        convert(video.cut(0, 5.5), person=(0.1, 0.9), guided=guided)


@pytest.mark.slow
@both_ways
def test_a_passer_by_who_hides_the_person_does_not_take_the_skeleton_away(clip, guided):
    """Synthetic: the signer is cut out of his green screen, and slid in front of the seated talker."""
    signer = shrink(next(iter(clip("signer_hand_to_mouth.mp4"))), 450)[50:410]
    body = np.abs(signer.astype(int) - signer[0, 0]).sum(axis=2) > 70
    images = []
    for number, image in enumerate(thinned(clip("seated_talker_dark_scene.mp4").cut(0, 5), 2)):
        wide = np.pad(shrink(image, 640), ((0, 0), (450, 450), (0, 0)))
        left = int(np.clip((number - 10) * 18, 0, 1090))
        wide[:, left : left + 450][body] = signer[body]
        images.append(wide[:, 450:-450])
    skeleton = convert(Video(images, np.arange(len(images)) / 15), guided=guided)
    assert seen(skeleton)[:20].all() and seen(skeleton)[-15:].all()
    # While they overlap, the nose may stray by half a head. The signer walks on for 340 pixels.
    assert np.nanmax(np.abs(pixels(skeleton, "nose")[:, 0] - pixels(skeleton, "nose")[0, 0])) < 70


@pytest.mark.slow
@both_ways
def test_a_cut_to_another_speaker_in_the_same_place_is_not_followed(data, guided):
    names = ("trial_lie_032.mp4", "trial_truth_028.mp4", "trial_lie_032.mp4")
    images = [i for name in names for i in cuefuse.read(data / "real-life-trial/clips" / name, Video).cut(2, 2.8)]
    skeleton = convert(Video(images, np.arange(len(images)) / 25), guided=guided)
    first, other, again = np.array_split(seen(skeleton, "nose"), 3)
    assert first[:-3].all() and not other[3:-3].any() and again[-10:].all()


@pytest.mark.slow
@both_ways
def test_a_walker_is_kept_at_five_frames_a_second_and_known_when_he_walks_back(clip, guided):
    there = list(thinned(clip("walk_side.mp4"), 6))
    images = there + [there[0] * 0] * 12 + [image[:, ::-1] for image in there]
    found = seen(convert(Video(images, np.arange(len(images)) / 5), guided=guided))
    assert found[: len(there)].all() and found[-len(there) :].mean() > 0.8


@pytest.mark.slow
@both_ways
def test_a_light_switched_off_makes_no_stranger(clip, guided):
    video = thinned(clip("signer_hand_to_mouth.mp4"), 6)
    images = [image // 3 if number > 15 else image for number, image in enumerate(video)]
    assert seen(convert(Video(images, video.times), guided=guided)).all()


@pytest.mark.slow
@both_ways
def test_a_glimpse_of_somebody_else_is_forgotten(clip, guided):
    glimpse, walker = list(clip("signer_hand_to_mouth.mp4").cut(0, 0.08)), list(clip("walk_side.mp4").cut(0, 1))
    skeleton = convert(Video(glimpse + walker, np.arange(35) / 30), size=1, guided=guided)
    assert seen(skeleton).tolist() == [False] * 5 + [True] * 30


@pytest.mark.slow
def test_the_body_is_that_of_the_subjects_head_and_of_no_other(clip):
    """Synthetic: the head is first the talker's, then unseen, then on the wall beside him, and then his again."""
    video = thinned(clip("seated_talker_dark_scene.mp4").cut(0, 2), 3)
    real = through(SubjectFinder(), 8, video)
    people = real.people.copy()
    people[5:10] = np.nan
    people[10:15, :, 0] += 2.2 * people[10:15, :, 2]
    subject = Subject(real.times, people, real.person, real.guessed, real.size)
    skeleton = through(Pose(), 8, video, subject)
    assert seen(skeleton, "nose").tolist() == [True] * 5 + [False] * 10 + [True] * 5
    assert np.array_equal(np.isfinite(skeleton.head_angles[:, 0]), seen(skeleton, "nose"))


@pytest.mark.slow
def test_head_angles_are_the_faces_and_are_kept_by_cuts_joins_and_the_cache(data, tmp_path, walk):
    video = cuefuse.read(data / "real-life-trial/clips/trial_lie_001.mp4", Video).cut(0, 2)
    path = film(tmp_path / "talker.mp4", list(video), rate=30)
    skeleton, face = cuefuse.read(path, Skeleton), cuefuse.read(path, Face)
    assert np.median(np.abs(skeleton.head_angles - face.angles), axis=0).max() < 3
    again = Skeleton.join([skeleton.cut(0, 0.7), skeleton.cut(0.7, 9)])
    again = from_state(to_state(from_zero(again)[1], Skeleton), Skeleton)
    np.testing.assert_array_equal(again.head_angles, skeleton.head_angles)
    # The walker's face is 15 pixels high.
    assert np.isnan(walk.head_angles).all()


@both_ways
def test_frames_must_be_rgb_bytes(guided):
    with pytest.raises(InputError, match="uint8"):
        convert(Video(np.zeros((2, 8, 8, 3)), [0, 1]), guided=guided)


def test_pose_says_before_any_work_which_library_it_lacks(monkeypatch):
    monkeypatch.setitem(sys.modules, "mediapipe", None)
    Pose().check_libraries()
    with pytest.raises(PluginError, match=r"cuefuse\[mediapipe\]"):
        Pose(backend="mediapipe").check_libraries()
    monkeypatch.setitem(sys.modules, "ai_edge_litert", None)
    with pytest.raises(PluginError, match="ai-edge-litert"):
        Pose(guided=False).check_libraries()


class Height:
    reads = Skeleton

    def extract(self, signal):
        return cuefuse.Features(summary={"height": np.nanmean(signal.joint("head")[:, 2])})


@pytest.mark.slow
def test_workers_give_the_same_skeleton_and_a_video_of_nobody_is_absent(tmp_path, clip):
    film(tmp_path / "walker.mp4", list(clip("walk_side.mp4").cut(0, 0.7)))
    film(tmp_path / "wall.mp4", list(clip("iphone_rotated.mov").cut(0, 0.2)))
    rows = [{"id": name, "video": f"{name}.mp4"} for name in ("walker", "wall")]
    lanes = {"body": {"input": "video", "features": "height", "classifier": "logistic"}}
    found = studies.engine(tmp_path, rows, lanes, [studies.plugin(features={"height": Height})], jobs=2).extract()
    here = Height().extract(cuefuse.read(tmp_path / "walker.mp4", Skeleton))
    assert found.summary("body").height["walker"] == here.summary["height"]
    assert [(entry["id"], entry["reason"]) for entry in found.absent["body"]] == [("wall", "nobody is in view")]


def test_missing_weights_or_library_name_the_remedy(data, tmp_path, monkeypatch):
    path = data / "video" / "walk_side.mp4"
    if not find_spec("mediapipe"):
        with pytest.raises(PluginError, match=r"cuefuse\[mediapipe\]"):
            cuefuse.read(path, Skeleton, backend="mediapipe")
    for name, value in {"CUEFUSE_WEIGHTS": tmp_path, "PIP_NO_INDEX": 1, "PIP_FIND_LINKS": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    with pytest.raises(WeightsError, match="cuefuse models fetch"):
        cuefuse.read(path, Skeleton)


@pytest.mark.parametrize("signal", [Face, Skeleton, Tracks])
def test_without_litert_the_error_says_what_each_lane_can_do(data, monkeypatch, signal):
    monkeypatch.setitem(sys.modules, "ai_edge_litert", None)
    with pytest.raises(PluginError, match=r"pip install ai-edge-litert.*blob lane .* reader = \{guided = false"):
        cuefuse.read(data / "video" / "walk_side.mp4", signal)


@pytest.mark.slow
def test_a_model_from_before_guiding_predicts_with_only_the_weights_that_it_used(data, tmp_path, monkeypatch):
    class Earlier:
        reads, gives, weights = Video, Skeleton, (DETECTOR, LANDMARKS)

        def session(self):
            return Pose(guided=False).session()

    video = cuefuse.read(data / "video" / "walk_side.mp4", Video)
    rows = studies.people(3)
    for number, row in enumerate(rows):
        row["video"] = video.cut(1 + number / 4, 1.2 + number / 4)
    lanes = {"body": {"input": "video", "features": "height", "classifier": "logistic"}}
    plugins = [studies.plugin(features={"height": Height})]
    with monkeypatch.context() as then:
        then.setattr("cuefuse_pose.converter.Pose", Earlier)
        trained = cuefuse.Engine.from_config(
            {"manifest": pd.DataFrame(rows), "modalities": lanes, "evaluation": {"folds": 3}}, plugins=plugins, jobs=0
        ).fit()
        trained.save(tmp_path / "model")
        expected = trained.predict({"video": rows[0]["video"]}).probabilities

    (tmp_path / "weights").mkdir()
    for path in fetch(DETECTOR, LANDMARKS):
        shutil.copy(path, tmp_path / "weights")
    monkeypatch.setenv("CUEFUSE_WEIGHTS", str(tmp_path / "weights"))
    with no_downloads():
        loaded = cuefuse.Engine.load(tmp_path / "model", plugins, jobs=0)
        assert loaded.predict({"video": rows[0]["video"]}).probabilities == pytest.approx(expected)


@pytest.mark.slow
def test_a_fresh_process_prints_nothing_and_keeps_its_standard_error():
    code = "import sys; from cuefuse_pose.converter import Pose; Pose().session(); sys.stderr.write('mine')"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("", "mine")
