from dataclasses import replace

import cv2
import numpy as np
import pytest

import cuefuse
from blob import puppets
from blob.puppets import TONES, Puppet, agreement, track
from cuefuse import InputError, NoSignal, Video
from cuefuse_blob.converter import BlobTracker
from cuefuse_blob.extractor import Blobs
from cuefuse_blob.tracks import Tracks


@pytest.mark.slow
@pytest.mark.parametrize(("face", "thing"), [(False, "rectangle"), (True, "disc")])
@pytest.mark.parametrize("tone", TONES)
def test_crossing_hands_are_followed_in_every_tone(tmp_path, tone, face, thing):
    puppet = Puppet(tone=TONES[tone], face=face, thing=thing, seconds=3.6)
    assert puppet.hits(cuefuse.read(puppet.write(tmp_path / "puppet.mp4"), Tracks)).min() >= 0.95


@pytest.mark.slow
@pytest.mark.parametrize(
    "script",
    [
        puppets.still_head,
        puppets.statue,
        puppets.slow_crossing,
        puppets.quick_crossing,
        puppets.hand_on_face,
        puppets.hand_over_face,
        puppets.clasping,
        puppets.past_the_thing,
    ],
)
def test_identities_hold_beside_a_larger_disc_of_the_same_colour(script):
    puppet = Puppet(script, TONES["very dark"], thing="disc")
    assert puppet.hits(track(puppet.video())).min() >= 0.95


@pytest.mark.slow
def test_a_faceless_head_may_have_a_neck():
    puppet = Puppet(neck=True, seconds=3)
    assert puppet.hits(track(puppet.video())).min() >= 0.95


def test_ellipses_have_the_drawn_axes():
    ellipses = np.median(track(Puppet(puppets.statue, seconds=1).video()).ellipses, axis=0)
    drawn = 2 * 360 * np.array([puppets.HEAD, puppets.HAND, puppets.HAND])[:, ::-1]
    assert ellipses[:, 2:4] == pytest.approx(drawn, abs=4)
    assert ellipses[:, 4] == pytest.approx(90, abs=6)


@pytest.mark.slow
def test_a_hand_out_of_the_frame_is_unseen_and_comes_back_as_itself():
    puppet = Puppet(puppets.leaving)
    tracks, y = track(puppet.video()), puppet.truth[:, 1, 1] / 360
    assert np.isnan(tracks.ellipses[y > 1.06, 1]).all()
    assert tracks.ellipses[y < 0.9, :, :2] == pytest.approx(puppet.truth[y < 0.9], abs=5)


@pytest.mark.slow
def test_a_lone_patch_at_shoulder_height_is_no_hand_until_it_travels():
    def script(time):
        return [puppets.crossing(time)[0], puppets.eased(time, (3, 0.25, 0.45), (4, 0.25, 0.15)), (9, 9)]

    def fidgeting(time):
        return np.add(script(time), [(0, 0), (0.02 * np.sin(4 * time), 0), (0, 0)])

    puppet = Puppet(fidgeting, seconds=4.5)
    hands = track(puppet.video()).ellipses[:, 1:, :2]
    assert np.isnan(hands[puppet.times < 3]).all()
    assert hands[puppet.times > 3.6, 0] == pytest.approx(puppet.truth[puppet.times > 3.6, 1], abs=5)


@pytest.mark.slow
def test_a_hand_held_at_shoulder_height_stays_seen_when_the_other_leaves():
    def script(time):
        return [puppets.crossing(time)[0], puppets.eased(time, (1, 0.3, 0.45), (2, 0.3, 1.2)), (-0.3, 0.45)]

    puppet = Puppet(script, thing=None, seconds=3.5)
    assert puppet.hits(track(puppet.video()))[2] == 1


@pytest.mark.slow
def test_a_camera_cut_is_marked_and_gives_no_motion():
    before = Puppet(puppets.statue, seconds=3)
    after = replace(before, wall=(120, 130, 90), script=lambda time: np.add(puppets.statue(time), (0.1, 0.03)))
    tracks = track(Video([*before.video(), *after.video()], np.arange(150) / 25))
    assert np.flatnonzero(tracks.cuts).tolist() == [75]
    assert tracks.ellipses[75:, :, :2] == pytest.approx(after.truth, abs=3)
    assert Blobs().extract(tracks).summary["head_speed_mean"] == 0


@pytest.mark.slow
def test_neither_chunks_nor_an_earlier_video_change_the_tracks():
    video = Puppet(seconds=3).video()
    first = track(video, chunk=1)
    track(Puppet(tone=TONES["dark"], seconds=1).video())
    np.testing.assert_array_equal(track(video, chunk=50).ellipses, first.ellipses)


@pytest.mark.slow
def test_once_the_person_is_found_no_frame_is_held_back():
    video, session = Puppet(seconds=3).video(), BlobTracker(guided=False).session()
    session.push(video.cut(0, 2.5))
    assert session.push(video.cut(2.5, 3)).times.tolist() == video.cut(2.5, 3).times.tolist()


@pytest.mark.slow
def test_a_change_of_resolution_keeps_the_first_frames_scale():
    large = Puppet(puppets.statue, seconds=1)
    small = replace(large, size=(256, 144))
    tracks = track(Video([*large.video(), *small.video()], np.arange(50) / 25))
    assert tracks.ellipses[25:, :, :2] == pytest.approx(large.truth, abs=4)


@pytest.mark.slow
@pytest.mark.parametrize("thing", ["rectangle", "disc", None])
def test_a_room_without_a_person_is_no_signal(thing):
    with pytest.raises(NoSignal, match="nobody was found"):
        track(Puppet(lambda time: [(9, 9)] * 3, thing=thing, seconds=3).video())


@pytest.mark.parametrize("shape", [(1, 1), (2, 700), (23, 23), (700, 3)])
def test_frames_too_small_for_a_person_are_no_signal(shape):
    with pytest.raises(NoSignal):
        track(Video(np.random.default_rng(0).integers(0, 256, (5, *shape, 3), np.uint8), np.arange(5) / 25))


def test_frames_that_are_not_rgb_are_refused():
    with pytest.raises(InputError, match="must be RGB"):
        track(Video(np.zeros((2, 90, 160), np.uint8), [0, 0.04]))


@pytest.mark.slow
def test_a_wooden_floor_is_nobody(data):
    with pytest.raises(NoSignal):
        track(cuefuse.read(data / "video" / "people_come_and_go.mp4", Video).cut(0, 4))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["seated_talker_dark_scene.mp4", "signer_hand_to_mouth.mp4"])
def test_real_people_agree_with_pose_estimation(data, name):
    path = data / "video" / name
    right = agreement(cuefuse.read(path, Tracks, guided=False), cuefuse.read(path, cuefuse.Skeleton))
    assert (right >= (0.95, 0.8, 0.8)).all(), right


@pytest.mark.slow
def test_a_pink_jacket_is_not_a_hand_far_larger_than_the_head(data):
    ellipses = track(cuefuse.read(data / "real-life-trial" / "clips" / "trial_lie_001.mp4", Video).cut(0, 6)).ellipses
    sizes = np.sqrt(ellipses[..., 2] * ellipses[..., 3])
    assert (sizes[:, 1:] > 2.2 * sizes[:, :1]).mean() < 0.02


@pytest.mark.slow
def test_a_mirror_swaps_the_hands(data):
    video = cuefuse.read(data / "video" / "signer_hand_to_mouth.mp4", Video)
    plain, mirrored = track(video), track(Video([cv2.flip(image, 1) for image in video], video.times))
    apart = abs(540 - mirrored.ellipses[:, [0, 2, 1], 0] - plain.ellipses[..., 0])
    assert (apart < 20).mean() > 0.9
