"""Finding the subject. Places in the clips are model-labelled, and the composed scenes are synthetic."""

from itertools import islice

import cv2
import numpy as np
import pytest

import cuefuse
from cuefuse import InputError, NoSignal, Subject, Video
from cuefuse.threads import with_cores
from cuefuse_pose.subject.converter import SubjectFinder

pytestmark = pytest.mark.slow
RATE = 10


def find(video, person=None, size=8, cores=1, finder=None):
    def work():
        session = (finder or SubjectFinder(person)).session()
        images, pieces = iter(video), []
        for first in range(0, len(video), size):
            times = video.times[first : first + size]
            pieces.append(session.push(Video(list(islice(images, len(times))), times)))
        return Subject.join([piece for piece in [*pieces, session.finish()] if piece])

    subject = with_cores(cores, work)
    assert np.array_equal(subject.times, video.times)
    return subject


def filmed(images):
    return Video(images, np.arange(len(images)) / RATE)


def seen(subject):
    return np.isfinite(subject.heads[:, 0])


def numbered(subject):
    return np.isfinite(subject.people[..., 0]).any(axis=0).sum()


def pasted(room, *pieces):
    """The room with each (image, left, top, height) on it, as far as it fits."""
    room = room.copy()
    for image, left, top, height in pieces:
        scale = height / len(image)
        place = room[top : top + height, left : left + round(image.shape[1] * scale)]
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        place[:] = small[: place.shape[0], : place.shape[1]]
    return room


@pytest.fixture(scope="module")
def trial(data):
    return lambda name: cuefuse.read(data / f"real-life-trial/clips/trial_{name}.mp4", Video)


@pytest.fixture(scope="module")
def woman(trial):
    """Four seconds of a witness. Her face is 110 of these 360 pixels high, and 225 from the left."""
    return [image[:, 130:450].copy() for image in islice(trial("lie_020"), 0, 120, 3)]


@pytest.fixture(scope="module")
def man(trial):
    return [image[:, 130:450].copy() for image in islice(trial("truth_011"), 0, 120, 3)]


@pytest.fixture(scope="module")
def room(clip):
    return next(iter(clip("people_come_and_go.mp4")))


@pytest.fixture(scope="module")
def interview(room, woman, man):
    """The woman is nearer and at the left edge; the man is in the middle."""
    return filmed([pasted(room, (a[:, 50:], 0, 60, 300), (b, 280, 100, 240)) for a, b in zip(woman, man, strict=True)])


def test_one_speaker_has_a_head_in_every_frame_and_is_no_guess(data):
    subject = cuefuse.read(data / "video/signer_hand_to_mouth.mp4", Subject)
    x, y, size, roll = subject.heads.T
    assert np.abs(x - 265).max() < 20 and np.abs(y - 155).max() < 20 and np.abs(roll).max() < 20
    assert 50 < np.median(size) < 85
    assert numbered(subject) == 1 and not subject.guessed.any()


def test_roll_is_clockwise(woman):
    turn = cv2.getRotationMatrix2D((160, 160), -25, 1)
    upright, leaning = (
        find(filmed([image])).heads[0, 3] for image in (woman[0], cv2.warpAffine(woman[0], turn, (320, 360)))
    )
    assert leaning - upright == pytest.approx(25, abs=8)


def test_nobody_in_view_is_no_signal(room):
    for images in ([room] * 6, [room[:1, :1]], [room * 0]):
        with pytest.raises(NoSignal, match="nobody is in view"):
            find(filmed(images))
    with pytest.raises(InputError, match="uint8"):
        find(filmed([room / 255]))


def test_the_guess_is_not_the_larger_interviewer_and_the_user_can_choose_either(interview):
    guess = find(interview)
    assert (guess.heads[:, 0] > 280).all() and (guess.person == 2).all() and guess.guessed.all()
    for person, number in [(1, 1), (2, 2), ((0.1, 0.7), 1), ((0.5, 0.4), 2)]:
        chosen = find(interview, person)
        assert (chosen.person == number).all() and not chosen.guessed.any()
        np.testing.assert_array_equal(chosen.people, guess.people)
    with pytest.raises(NoSignal, match="only 2 of 3 people"):
        find(interview, 3)
    with pytest.raises(NoSignal, match=r"nobody is seen at \[0.9, 0.1\]"):
        find(interview, (0.9, 0.1))


def test_mirrored_zoomed_and_half_rate_copies_have_the_same_subject(interview):
    images, x = list(interview), find(interview).heads[:, 0]
    mirrored = find(filmed([image[:, ::-1] for image in images]))
    zoomed = find(filmed([cv2.resize(image[40:-40, 60:-60], None, fx=1.5, fy=1.5) for image in images]))
    slower = find(Video(images[::2], interview.times[::2]))
    assert np.abs(768 - mirrored.heads[:, 0] - x).max() < 12
    assert np.abs(zoomed.heads[:, 0] / 1.5 + 60 - x).max() < 12
    assert np.abs(slower.heads[:, 0] - x[::2]).max() < 12


def test_chunks_threads_and_earlier_videos_change_no_bit(interview, woman):
    used = SubjectFinder()
    find(filmed(woman), finder=used)
    first, again = find(interview, size=1), find(interview, size=1000, cores=2, finder=used)
    for field in Subject.per_frame:
        np.testing.assert_array_equal(getattr(first, field), getattr(again, field))


def test_no_frame_is_held_back_much_longer_than_two_seconds(interview):
    session, given = SubjectFinder().session(), 0
    for number, image in enumerate(interview):
        rows = session.push(Video([image], [number / RATE]))
        given += len(rows.times) if rows else 0
        assert number - given <= 2.2 * RATE


def test_somebody_who_joins_a_calm_scene_is_found_within_a_search(room, woman, man):
    """He fades in from the fourth second, so that the picture does not jolt."""
    images = [pasted(room, (image, 20, 100, 240)) for image in woman + woman[:14:-1]]
    for number, image in enumerate(man[:25]):
        before, share = images[40 + number], min(number / 5, 1)
        images[40 + number] = cv2.addWeighted(before, 1 - share, pasted(before, (image, 520, 150, 200)), share, 0)
    assert np.isfinite(find(filmed(images)).people[57:, :2]).all()


def test_a_cut_to_somebody_else_is_nan_and_the_subject_is_known_again_in_a_closer_view(woman, man):
    closer = [cv2.resize(image[40:320, 35:285], (320, 360)) for image in woman[25:]]
    subject = find(filmed(woman[:25] + man[:15] + closer))
    assert seen(subject).tolist() == [True] * 25 + [False] * 15 + [True] * 15
    assert numbered(subject) == 2


@pytest.fixture(scope="module")
def acted(data):
    """Two seconds of an actor in close-up. All sit before one wall."""

    def frames(name):
        video = cuefuse.read(data / f"emotion-av/videos/{name}_01.mp4", Video)
        return [image.copy() for image in islice(video, 6, 66, 3)]

    return frames


@pytest.mark.parametrize("gap", [0, 2])
def test_another_face_before_the_same_wall_is_somebody_else_until_the_subject_returns(acted, gap):
    first, other, again = acted("08-01-01"), acted("10-02-02"), acted("08-02-02")
    between = [first[0] * 0] * gap + other
    subject = find(filmed(first + between + again), person=1)
    assert seen(subject).tolist() == [True] * len(first) + [False] * len(between) + [True] * len(again)
    assert numbered(subject) == 2


def test_a_cut_to_a_closer_and_darker_take_of_the_same_face_keeps_its_number(acted):
    closer = [cv2.resize(image[55:215, 73:287], (360, 270)) // 3 * 2 for image in acted("08-03-04")]
    subject = find(filmed(acted("08-01-01") + closer))
    assert seen(subject).all() and numbered(subject) == 1


def test_a_glimpse_of_somebody_before_the_speaker_is_not_the_subject(woman, man):
    assert seen(find(filmed(man[:6] + woman))).tolist() == [False] * 6 + [True] * 40


def test_a_passer_by_is_not_the_subject_though_larger_and_first(room, woman, man):
    images = [pasted(room, (man[n], 280, 150, 200), (woman[n][:, 60:260], 22 * n, 0, 330)) for n in range(34)]
    x = find(filmed(images)).heads[:, 0]
    assert np.isfinite(x[:4]).all() and np.isfinite(x[-8:]).all() and np.nanmax(np.abs(x - x[0])) < 25


def test_a_face_of_30_pixels_in_1080p_is_found_and_a_larger_portrait_is_nobody(room, woman, man):
    hall = pasted(cv2.resize(room, (1920, 1080)), (man[0], 800, 150, 360))
    noise = np.random.default_rng(0).integers(0, 8, (3, *hall.shape), np.uint8)
    images = [cv2.add(pasted(hall, (woman[n], 1400, 600, 98)), noise[n % 3]) for n in range(25)]
    subject = find(filmed(images))
    assert (np.abs(subject.heads[:, 0] - 1460) < 15).all()
    assert numbered(subject) == 1 and not subject.guessed.any()


def test_a_portrait_in_an_empty_room_is_nobody_though_the_camera_shakes(room, man):
    wall = pasted(room, (man[0], 80, 40, 150))
    shifts = np.random.default_rng(0).normal(0, 2, (25, 2))
    images = [cv2.warpAffine(wall, np.c_[np.eye(2), shift], (768, 432), borderMode=1) for shift in shifts]
    with pytest.raises(NoSignal, match="nobody is in view"):
        find(filmed(images))


@pytest.mark.parametrize("frames", [1, 30])
def test_a_video_of_one_photograph_gives_its_face(clip, woman, frames):
    for photograph in (woman[0], next(iter(clip("signer_hand_to_mouth.mp4")))):
        assert seen(find(filmed([photograph] * frames))).all()


def test_a_short_video_of_a_photograph_gives_a_face_that_is_off_to_one_side(room, woman):
    assert seen(find(filmed([pasted(room, (woman[0], 10, 200, 230))] * 2 * RATE))).all()


def test_black_frames_run_no_network_and_the_face_after_them_is_found_at_once(woman, monkeypatch):
    black = [np.zeros_like(woman[0])] * 5
    assert seen(find(filmed(black + list(woman[:15])))).tolist() == [False] * 5 + [True] * 15
    monkeypatch.setattr("cuefuse_pose.networks.LiteRtNetwork.__call__", None)
    with pytest.raises(NoSignal, match="nobody is in view"):
        find(filmed(black))


def test_the_next_person_in_the_same_place_has_the_next_number_though_no_face_shows(clip):
    subject = find(clip("people_come_and_go.mp4").cut(15, 26))
    woman, man = (np.isfinite(part.people[:, :2, 0]).sum(axis=0) for part in (subject.cut(0, 21), subject.cut(21, 99)))
    assert woman[0] > 25 and man[1] > 20 and woman[1] == man[0] == 0
    assert subject.person[-1] == 1 and subject.guessed[-1]


def test_a_small_walker_is_one_person_before_and_after_a_tree(clip):
    subject = find(clip("walk_occluded.mp4").cut(2, 5.5))
    assert seen(subject).mean() > 0.8 and numbered(subject) == 1
    assert (np.diff(subject.heads[seen(subject), 0][::10]) < 0).all()


def test_the_witness_is_preferred_to_a_lawyer_who_is_nearer_and_seen_from_behind(trial):
    assert (find(trial("truth_041").cut(0, 2.5)).heads[:, 0] < 200).all()


def test_drawing_marks_the_subject_in_green_and_the_others_in_grey():
    people = np.full((1, 10, 4), np.nan)
    people[0, :2] = [(100, 120, 60, 0), (300, 120, 60, 0)]
    image = np.zeros((120, 200, 3), np.uint8)
    Subject(np.zeros(1), people, np.array([2]), np.array([True]), (400, 240)).draw(image, 0, 0.5)
    green = image[..., 1].astype(int) - image[..., 0] > 100
    assert image[:, :100].any() and not green[:, :100].any() and green[:, 100:].any()


def test_a_camera_that_changes_its_shape_keeps_the_subject(woman):
    """The picture is only stretched, so its thumbnail shows no cut."""
    subject = find(filmed(woman[:10] + [cv2.resize(image, (380, 360)) for image in woman[10:30]]))
    assert seen(subject).all() and numbered(subject) == 1
