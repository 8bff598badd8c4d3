"""The guided tracker: on real people through the real networks, and on puppets with given heads and hands."""

from itertools import islice

import cv2
import numpy as np
import pytest

import cuefuse
from blob import puppets
from blob.puppets import TONES, Puppet, agreement, smaller_mirror, track, write
from cuefuse import Hands, NoSignal, Subject, Video
from cuefuse.signals.subject import MAX_PEOPLE
from cuefuse_blob.converter import BlobTracker
from cuefuse_blob.tracks import Tracks

pytestmark = pytest.mark.slow


def filmed(puppet):
    """The puppet with mottled light, as on a real face, so that it is not taken for a drawing."""
    width, height = puppet.size
    light = 1 + 0.1 * np.add.outer(np.sin(np.arange(height) / 6), np.sin(np.arange(width) / 6))[..., None]
    light = light.astype(np.float32).repeat(3, axis=2)
    return Video([cv2.multiply(image, light, dtype=cv2.CV_8U) for image in puppet.video()], puppet.times)


def guided(puppet, places=None, chunk=8):
    """Tracks, where the networks are some pixels off, and look for the hands at `places` in every fifth frame."""
    video, count = filmed(puppet), len(puppet.times)
    errors = np.random.default_rng(0).uniform(-6, 6, (count, 3, 2))
    places = (puppet.truth if places is None else places) + errors
    people = np.full((count, MAX_PEOPLE, 4), np.nan)
    people[:, 0] = np.column_stack([places[:, 0], np.full(count, 62), np.zeros(count)])
    subject = Subject(video.times, people, np.ones(count, int), np.zeros(count, bool), puppet.size)
    searched = np.arange(count) % 5 == 0
    found = np.concatenate([places[:, 1:], np.full((count, 2, 1), 50)], axis=2)
    hands = Hands(video.times, searched, np.where(searched[:, None, None], found, np.nan))
    session = BlobTracker().session()
    edges = np.append(video.times[::chunk], np.inf)
    pieces = [
        session.push(*(signal.cut(*edges[n : n + 2]) for signal in (video, subject, hands)))
        for n in range(len(edges) - 1)
    ]
    return Tracks.join([piece for piece in [*pieces, session.finish()] if piece])


@pytest.mark.parametrize(
    ("script", "tone", "wall"),
    [
        (puppets.quick_crossing, "very dark", (70, 100, 130)),
        (puppets.crossing, "dark", (214, 176, 142)),
        (puppets.hand_over_face, "light", (150, 105, 70)),
        (puppets.hand_on_face, "medium", (190, 150, 115)),
    ],
    ids=["dark skin", "beige wall", "wood", "wall of nearly the same colour"],
)
def test_hands_that_cross_or_touch_the_face_keep_their_identity(script, tone, wall):
    puppet = Puppet(script, TONES[tone], wall, seconds=3)
    assert puppet.hits(guided(puppet)).min() >= 0.9


def test_colour_follows_a_hand_between_the_searches():
    def beating(time):  # At every search it is back in the same place.
        return np.add(puppets.statue(time), [(0, 0), (0, 0.012 * (1 - np.cos(10 * np.pi * time))), (0, 0)])

    puppet = Puppet(beating, seconds=2)
    assert guided(puppet).ellipses[..., :2] == pytest.approx(puppet.truth, abs=3)


def test_a_hand_that_the_networks_lose_is_unseen_however_plain_its_colour():
    puppet = Puppet(seconds=2)
    places = puppet.truth
    places[25:, 1] = np.nan
    seen = np.isfinite(guided(puppet, places).ellipses[..., 0])
    assert seen[:21].all()
    assert seen[25:].tolist() == [[True, False, True]] * 25


def test_chunks_make_no_difference():
    puppet = Puppet(seconds=1)
    np.testing.assert_array_equal(guided(puppet, chunk=1).ellipses, guided(puppet, chunk=11).ellipses)


def test_a_drawing_in_which_the_networks_see_nobody_is_tracked_by_colour_alone(tmp_path):
    path = Puppet(seconds=2.4).write(tmp_path / "puppet.mp4")
    with pytest.raises(NoSignal):
        cuefuse.read(path, Subject)
    np.testing.assert_array_equal(cuefuse.read(path, Tracks).ellipses, track(cuefuse.read(path, Video)).ellipses)


def test_a_filmed_oval_that_is_no_person_is_no_head(tmp_path):
    video = filmed(Puppet(seconds=2.4))
    assert np.isfinite(track(video).ellipses[:, 0]).all()
    with pytest.raises(NoSignal, match="nobody is in view"):
        cuefuse.read(write(video, tmp_path / "ovals.mp4"), Tracks)


def test_unguided_tracking_needs_no_network(tmp_path, monkeypatch):
    monkeypatch.setattr("cuefuse_pose.subject.converter.SubjectFinder.session", None)
    puppet = Puppet(seconds=1)
    assert puppet.hits(cuefuse.read(puppet.write(tmp_path / "puppet.mp4"), Tracks, guided=False)).min() == 1


@pytest.mark.parametrize("number", [0, 77, 154, 231])
def test_a_portrait_has_a_head_and_no_hands(data, number):
    path = sorted((data / "emotion-av" / "videos").iterdir())[number]
    seen = np.isfinite(cuefuse.read(path, Tracks).ellipses[..., 0])
    assert seen[:, 0].all()
    assert not seen[:, 1:].any()


@pytest.mark.parametrize("name", ["seated_talker_dark_scene.mp4", "signer_hand_to_mouth.mp4"])
def test_real_people_and_their_smaller_mirror_images_agree_with_pose_estimation(data, tmp_path, name):
    video = cuefuse.read(data / "video" / name, Video).cut(0, 5)
    path = write(video, tmp_path / "plain.mp4")
    skeleton = cuefuse.read(path, cuefuse.Skeleton)
    assert agreement(cuefuse.read(path, Tracks), skeleton).min() >= 0.9
    assert agreement(smaller_mirror(video, tmp_path / "mirrored.mp4"), skeleton).min() >= 0.9


@pytest.mark.parametrize("person", [(0.25, 0.2), (0.75, 0.2)])
def test_a_neighbours_hands_are_not_the_subjects(data, tmp_path, person):
    signer = cuefuse.read(data / "video" / "signer_hand_to_mouth.mp4", Video)
    frames = [image[:, 150:390] for image in islice(signer, 0, None, 3)]
    pair = Video([np.hstack(both) for both in zip(frames[:30], frames[30:], strict=True)], np.arange(30) / 20)
    hands = cuefuse.read(write(pair, tmp_path / "pair.mp4"), Hands, person=person)
    across = hands.places[hands.searched, :, 0] / 480
    assert np.isfinite(across).mean() > 0.8
    assert np.nanmax(abs(across - person[0])) < 0.25
    assert np.nanmean(across[:, 0] - across[:, 1]) > 0  # He faces the camera.
    assert 0.1 < hands.searched.mean() < 0.4
