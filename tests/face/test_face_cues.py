"""`face-cues`, on synthetic faces whose motion is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cuefuse import Face, NoSignal
from cuefuse_face.expression import PAIRS
from cuefuse_face.extractor import FaceCues

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def clock(seconds=10, rate=30):
    return np.arange(round(seconds * rate)) / rate


def bump(times, middle, seconds):
    """From 0 to 1 and back in so many seconds."""
    return np.where(np.abs(times - middle) < seconds / 2, np.cos(np.pi * (times - middle) / seconds) ** 2, 0)


def face(times, yaw=0, pitch=0, roll=0, opening=0.3, gaze=0, span=80, jitter=0, **moves):
    """A synthetic face. `moves` has eye spans (out, up, forward) by the name of a pair, or by `left_<pair>`."""
    still = np.zeros(len(times))
    points = np.zeros((len(times), 468, 3))
    for name, pair in PAIRS.items():
        points[:, [pair.left, pair.right]] = pair.average
        for key, moved in ((name, [pair.left, pair.right]), (f"left_{name}", [pair.left])):
            points[:, moved] += np.column_stack([still + each for each in moves.get(key, (0, 0, 0))])[:, None]
        points[:, pair.right, 0] *= -1
    angles = np.column_stack([still + yaw, still + pitch, still + roll])
    turns = Rotation.from_euler("YXZ", angles * (1, -1, -1), degrees=True).as_matrix()
    mesh = points @ turns.mT * (1, -1, -1) * np.reshape(span, (-1, 1, 1)) + (300, 200, 0)
    mesh += np.random.default_rng(0).normal(0, jitter, mesh.shape)
    eyes = np.column_stack([still + opening] * 2), np.column_stack([still + gaze, still])
    return Face(times, mesh.astype(np.float32), angles, *eyes)


def lively(times, **more):
    talk = 0.05 + 0.05 * np.sin(2 * np.pi * 1.5 * times)
    moves = dict.fromkeys(("lower_lip_top", "lower_lip_bottom", "chin"), (0, -talk, 0))
    moves["left_mouth_corner"] = (0, 0.1 * bump(times, 5, 3), 0)
    opening = 0.3 - 0.28 * (bump(times, 2, 0.3) + bump(times, 7, 0.3))
    return face(times, 40 * bump(times, 8, 3), -10 * bump(times, 3, 0.8), opening=opening, **moves, **more)


def hidden(signal, unseen):
    arrays = {name: getattr(signal, name).copy() for name in ("mesh", "angles", "eye_opening", "gaze")}
    for array in arrays.values():
        array[unseen] = np.nan
    return replace(signal, **arrays)


def summary(signal):
    return FaceCues().extract(signal).summary


def series(signal):
    features = FaceCues().extract(signal)
    return dict(zip(features.columns, features.frames.T, strict=True))


@pytest.mark.parametrize(
    ("cue", "moves", "expected"),
    [
        ("inner_brow_raise", {"inner_brow": (0, 0.05, 0)}, 0.05),
        ("outer_brow_raise", {"outer_brow": (0, 0.05, 0)}, 0.05),
        ("brow_lowering", {"brow_head": (0, -0.05, 0), "middle_brow": (0, -0.05, 0)}, 0.05),
        ("brow_furrow", {"brow_head": (-0.02, 0, 0)}, 0.04),
        ("smile", {"mouth_corner": (0.06, 0.04, 0)}, 0.1),
        ("mouth_width", {"mouth_corner": (0.06, 0.04, 0)}, 0.12),
        ("lip_corner_raise", {"mouth_corner": (0, -0.04, 0)}, -0.04),
        ("lip_press", {"upper_lip_top": (0, -0.02, 0), "lower_lip_bottom": (0, 0.03, 0)}, 0.05),
        ("mouth_opening", {"lower_lip_top": (0, -0.2, 0)}, 0.2),
        ("jaw_drop", {"chin": (0, -0.2, 0)}, 0.2),
        ("smile_asymmetry", {"left_mouth_corner": (0, 0.05, 0)}, 0.05),
    ],
)
def test_an_expression_is_measured_alike_however_the_head_is_turned_and_however_near(cue, moves, expected):
    times = clock(2)
    view = {"yaw": 20 * times, "pitch": -10 * times, "roll": 30 - 20 * times, "span": 30 + 100 * times}
    np.testing.assert_allclose(series(face(times, **view, **moves))[cue], expected, atol=1e-3)
    np.testing.assert_allclose(series(face(times, **view))[cue], 0, atol=1e-3)


@pytest.mark.slow
def test_movement_is_that_of_the_face_and_neither_of_the_head_nor_jitter():
    times = clock()
    assert summary(face(times, yaw=30 * np.sin(3 * times)))["face_movement_mean"] < 1e-3
    rising = dict.fromkeys(("inner_brow", "brow_head", "middle_brow", "outer_brow"), (0, 0.1 * times[:60], 0))
    found = series(face(times[:60], **rising))
    assert (found["brow_movement"][30], found["mouth_movement"][30]) == pytest.approx((0.1, 0), abs=1e-3)
    near, far = (summary(lively(times, span=span, jitter=0.3))["mouth_movement_mean"] for span in (200, 40))
    assert far == pytest.approx(near, rel=0.1)
    assert summary(face(times, span=40, jitter=0.3))["mouth_movement_mean"] < 0.4 * near


def test_nods_and_shakes_are_counted_and_glances_and_slow_turns_are_not():
    times = clock(30)
    nods = -8 * sum(bump(times, middle, 0.6) for middle in (2, 5, 5.6, 6.2))
    shakes = 8 * np.sin(2 * np.pi * 2 * times) * ((times > 10) & (times < 11))
    moving = face(times, yaw=shakes + 30 * bump(times, 15, 1), pitch=nods - 25 * bump(times, 22, 6))
    found, frames = summary(moving), series(moving)
    assert (found["nod_rate"], found["shake_rate"]) == pytest.approx((8, 4))
    assert set(np.round(times[frames["nod"] == 1])) <= {2, 5, 6, 7}
    assert set(np.round(times[frames["shake"] == 1])) == {10, 11}
    assert series(face(times, yaw=2 * times))["head_speed"][100] == pytest.approx(2, rel=1e-3)


@pytest.mark.parametrize("usual", [0.15, 0.4])
def test_blinks_are_counted_in_narrow_and_wide_eyes_but_not_eyes_that_stay_shut(usual):
    times = clock(20)
    closed = sum(bump(times, middle, 0.3) for middle in (1, 4, 4.6, 9, 18)) + ((times > 12) & (times < 14))
    blinking = face(times, opening=usual * (1 - closed))
    assert summary(blinking)["blink_rate"] == pytest.approx(15)
    blink = series(blinking)["blink"]
    assert (blink[times == 3], blink[times == 13]) == pytest.approx((0, 1), abs=1e-6)
    assert np.corrcoef(blink, closed)[0, 1] > 0.97


def test_looking_away_is_from_where_the_person_mostly_looks_by_head_or_eyes():
    times = clock()
    by_head, by_eyes = 40 * (times < 3), 25 * (times >= 7.5)
    assert summary(face(times, yaw=by_head - 30, gaze=by_eyes))["looking_away_mean"] == pytest.approx(0.55, abs=0.02)
    assert summary(face(times, yaw=by_head / 2, gaze=-by_head / 2))["looking_away_mean"] == 0
    dark_glasses = summary(face(times, yaw=by_head, gaze=np.nan, opening=np.nan))
    assert dark_glasses["looking_away_mean"] == pytest.approx(0.3, abs=0.02)
    assert np.isnan([dark_glasses[name] for name in ("blink_rate", "blink_mean", "gaze_yaw_std")]).all()


@pytest.mark.slow
def test_the_summary_is_the_same_at_any_frame_rate_and_clock():
    expected = summary(lively(clock(rate=60)))
    uneven = np.concatenate([clock(5, 60), 5 + clock(5, 15)])
    for times in (clock(rate=15), clock(rate=25), uneven, np.repeat(clock(), 2)):
        assert summary(lively(times)) == pytest.approx(expected, rel=0.1, abs=0.004)
    usual = lively(clock())
    assert summary(replace(usual, times=usual.times + 1.7e9)) == summary(usual)


def test_the_summary_tells_neither_the_camera_nor_a_mirror_nor_how_much_was_tracked():
    times = clock()
    usual = lively(times)
    mesh = usual.mesh * np.float32([-1, 1, 1])
    for pair in PAIRS.values():
        mesh[:, [pair.left, pair.right]] = mesh[:, [pair.right, pair.left]]
    mirrored = replace(usual, mesh=mesh, angles=usual.angles * (-1, 1, -1))
    np.testing.assert_allclose(series(mirrored)["smile_asymmetry"], -series(usual)["smile_asymmetry"], atol=1e-5)
    from_aside = replace(usual, angles=np.add(usual.angles, (25, -15, 5)))
    then_lost = Face.join([usual, hidden(lively(times + 10), slice(None))])
    for other in (mirrored, from_aside, then_lost):
        assert summary(other) == pytest.approx(summary(usual), rel=1e-3, abs=1e-5)


def test_nothing_reaches_across_a_gap():
    times = clock(4)
    after = times >= 2
    jumping = face(times, pitch=20 * after, opening=0.3 - 0.3 * (np.abs(times - 2) < 0.1), chin=(0, -0.2 * after, 0))
    lost = hidden(jumping, 60)
    assert np.isnan(FaceCues().extract(lost).frames[60]).all()
    for broken in (lost, replace(jumping, times=times + after)):
        found = summary(broken)
        assert [found[name] for name in ("head_speed_mean", "face_movement_mean", "blink_rate")] == pytest.approx(
            [0, 0, 0], abs=1e-4
        )
    assert summary(jumping)["blink_rate"] == pytest.approx(15)


def test_a_glimpse_has_no_spread_and_a_face_never_seen_is_absent():
    usual = lively(clock())
    glimpse = summary(hidden(usual, slice(3, None)))
    assert np.isfinite(glimpse["smile_mean"]) and np.isnan([glimpse["smile_std"], glimpse["blink_rate"]]).all()
    for nobody in (hidden(usual, slice(None)), usual.cut(0, 0)):
        with pytest.raises(NoSignal, match="no face"):
            FaceCues().extract(nobody)


def test_a_covered_part_takes_only_its_own_cues_with_it():
    usual = lively(clock())
    mesh = usual.mesh.copy()
    for name, pair in PAIRS.items():
        if "lip" in name or name in ("mouth_corner", "chin"):
            mesh[:, [pair.left, pair.right]] = np.nan
        elif "brow" in name:
            mesh[:, pair.left] = np.nan
    found, expected = summary(replace(usual, mesh=mesh)), summary(usual)
    lost = ["smile_mean", "lip_press_std", "mouth_movement_mean", "face_movement_mean", "brow_asymmetry_mean"]
    assert np.isnan([found[name] for name in lost]).all()
    for name in ("inner_brow_raise_mean", "brow_movement_mean", "nod_rate", "blink_rate"):
        assert found[name] == pytest.approx(expected[name], abs=1e-4)
