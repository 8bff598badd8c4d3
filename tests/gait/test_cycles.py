from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d

import cuefuse
from cuefuse import NoSignal, Skeleton
from cuefuse.geometry import INDEX
from cuefuse_gait.extractors import Gait, Poses
from gait import walkers
from gait.walkers import LEG, STATURE, walking

TIMES = np.arange(360) / 60


def features(skeleton):
    return Gait().extract(skeleton).summary


def cycle_time(skeleton):
    return features(skeleton)["cycle_time"]


@pytest.mark.parametrize(
    ("name", "left", "right"),
    [
        ("vicon_pig_walk_a.c3d", 1.055, 1.060),
        ("qualisys_walk.c3d", 0.945, 0.980),
        ("subject01_walk1.trc", 1.235, 1.213),
    ],
)
def test_cycle_time_agrees_with_the_labs_events_from_any_viewpoint(data, name, left, right):
    skeleton = cuefuse.read(data / "mocap" / name, Skeleton)
    assert cycle_time(skeleton) == pytest.approx((left + right) / 2, rel=0.03)
    for degrees in range(0, 360, 30):
        flat = walkers.flattened(walkers.turned(skeleton, np.radians(degrees)))
        assert cycle_time(flat) == pytest.approx((left + right) / 2, rel=0.05), degrees


@pytest.mark.slow
@pytest.mark.parametrize(("path", "options"), [("video/walk_side.mp4", {}), ("openpose/walk_side", {"rate": 30})])
def test_cycle_time_of_a_filmed_walk(data, path, options):
    assert cycle_time(cuefuse.read(data / path, Skeleton, **options)) == pytest.approx(1.28, rel=0.08)


def test_only_the_walks_among_the_reference_files_have_a_gait(data):
    walked = {path.name for path in (data / "mocap").iterdir() if walkers.walks(cuefuse.read(path, Skeleton))}
    named = {path.name for path in (data / "mocap").glob("*walk*")}
    assert walked == named | {"motionanalysis_duplicate_labels.c3d"}


def test_a_real_walk_keeps_its_features_at_any_frame_rate(data):
    whole = cuefuse.read(data / "mocap/cmu_12_01_walk.bvh", Skeleton)
    expected = features(whole)
    for every, tolerance in ((4, 0.02), (8, 0.1)):
        thinned = Skeleton(whole.positions[::every], whole.joints, whole.times[::every])
        assert features(thinned) == pytest.approx(expected, rel=tolerance)


def test_features_of_pendulum_limbs_have_their_closed_forms():
    found = features(walking(np.arange(1200) / 60, cycle=2.0, legs=(0.13, 0.13), arms=(0, 0)))
    speed = LEG / STATURE * 0.13 * np.pi * 2 / np.pi  # radius × swing × angular frequency × the mean of |cos|
    expected = {
        "cycle_time": 2.0,
        "stride_length": np.hypot(2 * LEG * np.sin(0.13), 0.18) / STATURE,
        "left_foot_speed": speed,
        "left_foot_acceleration": speed * np.pi,
        "left_foot_jerk": speed * np.pi**2,
        "left_foot_distance": np.hypot(LEG, 0.09) / STATURE,
        "right_hand_distance": np.hypot(0.18, 0.07) / STATURE,
        "hands_area": 0.18 * 0.59 / STATURE**2,
        "neck_angle": 2 * np.degrees(np.arctan2(0.18, 0.04)),
        "left_shoulder_angle": np.degrees(np.arctan2(0.04, 0.18)),
        "head_angle": 180,
        "back_angle": 0,
        "head_speed": 0,
    }
    assert len(found) == 29
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.05, abs=1e-6)


@pytest.mark.slow
@given(st.floats(-np.pi, np.pi), st.floats(0.5, 2), st.floats(0, 2))
def test_heading_size_and_travel_change_nothing(heading, size, speed):
    moved = walking(TIMES, heading=heading, speed=speed, knees=1)
    moved = replace(moved, positions=size * moved.positions)
    assert features(moved) == pytest.approx(features(walking(TIMES, knees=1)), abs=1e-4)


@given(st.floats(0.6, 3), st.floats(0, 1), st.sampled_from([15, 25, 100]))
def test_little_more_than_one_cycle_is_enough(cycle, phase, rate):
    times = np.arange(0, 1.15 * cycle + 2 / rate, 1 / rate)
    assert cycle_time(walking(times, cycle, phase=phase)) == pytest.approx(cycle, rel=0.03)


def test_standing_before_between_and_after_is_left_out():
    times = np.arange(20 * 60) / 60
    swing = 0.35 * np.interp(times, [4, 4.3, 9, 9.3, 11, 11.3, 16, 16.3], [0, 1, 1, 0, 0, 1, 1, 0])
    paused = walking(times, legs=(swing, swing))
    noisy = replace(paused, positions=np.random.default_rng(0).normal(paused.positions, 0.002))
    for name in ("cycle_time", "stride_length", "left_foot_speed"):
        assert features(noisy)[name] == pytest.approx(features(walking(times))[name], rel=0.1)
    posed = Poses().extract(noisy).times
    assert 3.7 < posed.min() < 4.8 and 15.5 < posed.max() < 16.6 and not ((posed > 9.6) & (posed < 10.7)).any()


def test_turning_limping_gaps_and_jitter():
    assert cycle_time(walking(TIMES, heading=np.interp(TIMES, [2, 3.5], [0, np.pi]), speed=1)) == pytest.approx(
        1.1, 0.01
    )
    assert cycle_time(walking(TIMES, legs=(0.35, 0.12))) == pytest.approx(1.1, rel=0.01)
    step_to = walking(TIMES, legs=(0.15, 0.15))
    step_to.positions[:, [INDEX["left_foot"], INDEX["left_knee"]], 0] += (0.25, 0.125)
    assert cycle_time(step_to) == pytest.approx(1.1, rel=0.01)
    assert cycle_time(walkers.without(walking(TIMES, heading=1), "hip")) == pytest.approx(1.1, rel=0.01)
    damaged = walking(TIMES)
    damaged.positions[:] = np.random.default_rng(0).normal(damaged.positions, 0.02)
    damaged.positions[150:200] = damaged.positions[::7, INDEX["left_foot"]] = np.nan
    assert cycle_time(damaged) == pytest.approx(1.1, rel=0.02)


def test_nothing_is_measured_across_a_gap_in_the_clock():
    whole = walking(np.arange(720) / 60)
    assert features(Skeleton.join([whole.cut(0, 4), whole.cut(7.7, 12)])) == pytest.approx(features(whole), 0.04, 1e-4)


def test_what_a_source_cannot_show_is_nan():
    def unmeasured(skeleton):
        return {name for name, value in features(skeleton).items() if np.isnan(value)}

    walk = walking(TIMES, knees=1)
    legs = walkers.without(walk, "l5", "l3", "t12", "t8", "neck", "head", "clavicle", "shoulder", "elbow", "hand")
    assert unmeasured(legs) == {
        n for n in features(walk) if not any(w in n for w in ("foot", "feet", "stride", "cycle"))
    }
    assert unmeasured(walkers.flattened(walkers.turned(walk, 0.3))) == {"volume"}
    assert unmeasured(walkers.flattened(walkers.turned(walk, np.pi / 2))) == {"volume", "stride_length"}


def test_flat_poses_face_forward_whichever_way_the_walker_goes():
    right, left = (Poses().extract(walkers.flattened(walking(TIMES, knees=1, heading=turn))) for turn in (0, np.pi))
    np.testing.assert_allclose(left.frames, right.frames, atol=1e-6)
    assert np.isnan(right.frames[:, 1::3]).all()


def seated():
    walk = walking(TIMES)
    walk.positions[:, [INDEX["left_knee"], INDEX["right_knee"]]] = [(0.42, 0.09, 0.9), (0.42, -0.09, 0.9)]
    walk.positions[:, [INDEX["left_foot"], INDEX["right_foot"]]] += (0.42, 0, 0.4)
    return walk


@pytest.mark.parametrize("extractor", [Gait(), Poses()])
@pytest.mark.parametrize(
    ("skeleton", "reason"),
    [
        (walking(TIMES, legs=(0, 0)), "nobody walks"),
        (walking(TIMES, legs=(0.5, 0)), "nobody walks"),
        (seated(), "nobody walks"),
        (walking(TIMES[:40]), "nobody walks"),
        (walking(TIMES).cut(0, 0.01), "nobody walks"),
        (walking(TIMES).cut(0, 0), "no frames"),
        (walkers.without(walking(TIMES), "knee", "foot", "toe"), "legs are not in view"),
        (replace(walking(TIMES), positions=np.zeros((360, 23, 3))), "legs are not in view"),
    ],
    ids=["arms only", "one leg", "seated", "half a cycle", "one frame", "empty", "no legs", "zeros"],
)
@pytest.mark.filterwarnings("error")
def test_no_walking_is_no_signal(extractor, skeleton, reason):
    with pytest.raises(NoSignal, match=reason):
        extractor.extract(skeleton)


def jittering(skeleton, metres, frames, seed):
    noise = gaussian_filter1d(np.random.default_rng(seed).normal(size=skeleton.positions.shape), frames, axis=0)
    return replace(skeleton, positions=skeleton.positions + metres * noise / noise.std(), root_relative=True)


@pytest.mark.slow
@pytest.mark.parametrize("metres", [0.02, 0.04])
@pytest.mark.parametrize("frames", [2, 4, 7])
def test_minutes_of_jitter_are_no_walk(metres, frames):
    standing = walking(np.arange(5 * 60 * 30) / 30, legs=(0, 0))
    assert not walkers.walks(jittering(standing, metres, frames, seed=0))


def test_a_short_walk_is_found_among_minutes_of_jitter():
    times = np.arange(5 * 60 * 30) / 30
    swing = 0.35 * np.interp(times, [100, 100.3, 104, 104.3], [0, 1, 1, 0])
    skeleton = jittering(walking(times, legs=(swing, swing)), 0.025, 4, seed=0)
    assert cycle_time(skeleton) == pytest.approx(1.1, rel=0.05)
    posed = Poses().extract(skeleton).times
    assert 99 < posed.min() < posed.max() < 105.5


def test_a_walk_toward_the_camera_is_timed_in_the_picture():
    seen = walkers.turned(walking(TIMES, knees=1), np.pi / 2)
    stiff = walkers.turned(walking(TIMES, legs=(0.02, 0.02)), np.pi / 2)
    filmed = replace(stiff, image=seen.positions[..., [0, 2]] * (300, -300), root_relative=True)
    assert cycle_time(filmed) == pytest.approx(1.1, rel=0.02)
