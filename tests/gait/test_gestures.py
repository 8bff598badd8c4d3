from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import cuefuse
from cuefuse import NoSignal, Skeleton
from cuefuse_gait import gesture_spans
from cuefuse_gait.extractors import Gestures
from cuefuse_gait.spans import GESTURES
from gait import walkers
from gait.walkers import posing

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

POSES = {
    "hands_in_pockets": {"left_elbow": (-0.08, 0.25, 0.21), "left_hand": (0.06, 0.15, 0.03)},
    "looking_around": {"nose": (0.07, 0.085, 0.68)},
    "touching_face": {"right_elbow": (0.2, -0.15, 0.28), "right_hand": (0.16, -0.04, 0.52)},
    "touching_shirt": {"right_elbow": (0.02, -0.24, 0.19), "right_hand": (0.12, -0.04, 0.3)},
    "touching_hair": {"left_elbow": (0.12, 0.3, 0.7), "left_hand": (0.02, 0.13, 0.82)},
    "hands_folded": {
        "left_elbow": (0.1, 0.18, 0.2),
        "left_hand": (0.17, -0.06, 0.24),
        "right_elbow": (0.1, -0.18, 0.2),
        "right_hand": (0.14, 0.06, 0.21),
    },
    "looking_at_phone": {"right_hand": (0.22, -0.1, 0.27), "nose": (0.08, 0, 0.62)},
}


@pytest.mark.parametrize("gesture", GESTURES)
def test_each_staged_gesture_alone_is_found_at_its_time(gesture):
    staged = posing(1.0, 2.5, **POSES[gesture])
    views = [staged, walkers.mirrored(staged), walkers.turned(replace(staged, positions=0.7 * staged.positions), 2)]
    views += [walkers.flattened(walkers.turned(staged, 0 if gesture == "touching_shirt" else -np.pi / 2))]
    views += [walkers.without(staged, "pelvis", "hip", "knee", "foot", "toe")] * (gesture != "hands_in_pockets")
    for view in views:
        [span] = gesture_spans(view)
        assert span == pytest.approx({"gesture": gesture, "start": 1.1, "stop": 2.45, "count": 1}, abs=0.15)
    features = Gestures().extract(staged)
    assert features.summary == {name: float(name == gesture) for name in GESTURES}
    during = features.times[features.frames[:, features.columns.index(gesture)] == 1]
    assert (during.min(), during.max()) == pytest.approx((1.1, 2.4), abs=0.15)


def test_pockets_count_hands():
    both = POSES["hands_in_pockets"] | {"right_elbow": (-0.08, -0.25, 0.21), "right_hand": (0.06, -0.15, 0.03)}
    assert Gestures().extract(posing(**both)).summary["hands_in_pockets"] == 2
    assert [span["count"] for span in gesture_spans(posing(**both))] == [2]


def test_a_hand_that_only_passes_and_swinging_arms_are_no_gestures():
    assert not gesture_spans(posing(1.0, 1.15, **POSES["touching_face"]))
    assert not gesture_spans(walkers.walking(np.arange(300) / 30))


def test_a_span_ends_at_a_gap_in_the_clock():
    staged = posing(0, 4, **POSES["touching_face"])
    spans = gesture_spans(Skeleton.join([staged.cut(0, 1), staged.cut(3, 4)]))
    np.testing.assert_allclose([(span["start"], span["stop"]) for span in spans], [(0, 1), (3, 4)], atol=0.07)


def test_what_cannot_be_judged_is_nan():
    def unjudged(skeleton):
        return {name for name, value in Gestures().extract(skeleton).summary.items() if np.isnan(value)}

    still = posing()
    assert unjudged(walkers.without(still, "hand")) == set(GESTURES) - {"looking_around"}
    assert unjudged(walkers.without(still, "left_hand")) == {"hands_in_pockets", "hands_folded"}
    assert unjudged(walkers.without(still, "nose", "ear")) == {"looking_around"}
    assert unjudged(walkers.without(still, "pelvis", "hip")) == {"hands_in_pockets"}
    assert unjudged(walkers.without(still, "shoulder")) == set(GESTURES)
    assert "touching_face" in unjudged(posing(0.5, 4, left_hand=np.nan, right_hand=np.nan))
    for nobody in (replace(still, positions=still.positions * np.nan), still.cut(0, 0)):
        with pytest.raises(NoSignal, match="nobody is in view"):
            Gestures().extract(nobody)


@pytest.mark.slow
def test_touching_the_face_on_video(data):
    [span] = gesture_spans(cuefuse.read(data / "video/signer_hand_to_mouth.mp4", Skeleton))
    assert span["gesture"] == "touching_face" and span["start"] < 0.6 and 1.3 < span["stop"] < 1.7
    assert Gestures().extract(cuefuse.read(data / "video/walk_side.mp4", Skeleton)).summary["touching_face"] == 0


@pytest.mark.slow
def test_of_27_actions_crossing_the_arms_is_folded_and_only_stepping_is_a_walk(data):
    folded, walked = Counter(), set()
    for path in (data / "utd-mhad/skeleton").iterdir():
        skeleton, action = cuefuse.read(path, Skeleton, layout="kinect20", rate=30, up="y"), path.name.split("_")[0]
        folded[action == "a6"] += Gestures().extract(skeleton).summary["hands_folded"]
        walked |= {action} if walkers.walks(skeleton) else set()
    assert folded[True] >= 13 and folded[False] <= 0.02 * 416
    assert walked <= {"a22", "a23"}


def test_a_hand_before_the_chest_is_not_judged_from_the_front():
    def touching(hand, radians):
        pose = posing(**POSES["touching_shirt"] | {"right_hand": hand})
        return Gestures().extract(walkers.flattened(walkers.turned(pose, radians))).summary["touching_shirt"]

    on, before = POSES["touching_shirt"]["right_hand"], (0.28, -0.1, 0.3)
    assert (touching(on, 0), touching(before, 0)) == (1, 0)
    assert np.isnan([touching(on, np.pi / 2), touching(before, np.pi / 2)]).all()


def filmed(head_yaw, body_yaw=0.0):
    """Someone who faces a camera until the head, or the body, turns by so many degrees from 1 s to 2.5 s.

    As with a pose network, the nose hardly shows the head's turn on the trunk.
    """
    still = walkers.turned(posing(), -np.pi / 2)
    during = (still.times >= 1) & (still.times < 2.5)
    positions = np.where(during[:, None, None], walkers.turned(still, np.radians(body_yaw)).positions, still.positions)
    angles = np.outer(during, (head_yaw, 0, 0)).astype(float)
    return replace(still, positions=positions, image=positions[..., ::2] * (300, -300), head_angles=angles)


@pytest.mark.parametrize("side", [1, -1])
def test_looking_around_follows_the_face_but_not_a_turn_of_the_whole_body(side):
    glance = filmed(side * 40)
    close_up = replace(glance, positions=glance.positions * np.nan, image=glance.image * np.nan)
    nose = glance.joints.index("nose")
    close_up.positions[:, nose], close_up.image[:, nose] = glance.positions[:, nose], glance.image[:, nose]
    for view in (glance, close_up, filmed(0, body_yaw=side * 40)):
        [span] = gesture_spans(view)
        assert span == pytest.approx({"gesture": "looking_around", "start": 1, "stop": 2.5, "count": 1}, abs=0.2)
    assert not gesture_spans(replace(glance, head_angles=None))
    # Without the hips in view, the shoulders' depth is a guess that follows the head.
    portrait = filmed(side * 40, body_yaw=side * 20)
    assert not gesture_spans(portrait)
    portrait.positions[:, [portrait.joints.index("left_hip"), portrait.joints.index("right_hip")]] = np.nan
    assert [span["gesture"] for span in gesture_spans(portrait)] == ["looking_around"]
    assert not gesture_spans(filmed(side * 45, body_yaw=side * 45))


def test_looking_around_falls_back_to_the_pose_where_no_face_is_seen():
    staged = walkers.turned(posing(1.0, 2.5, **POSES["looking_around"]), -np.pi / 2)
    lost = (staged.times >= 1) & (staged.times < 2.5)
    for unseen in (lost, np.ones_like(lost)):
        angles = np.where(unseen[:, None], np.nan, np.zeros(3))
        assert gesture_spans(replace(staged, head_angles=angles)) == gesture_spans(staged) != []
    # The two sources may differ in where straight ahead is. A change from one to the other is no turn.
    still = filmed(0)
    assert not gesture_spans(replace(still, head_angles=np.where(lost[:, None], np.nan, still.head_angles + 35)))
