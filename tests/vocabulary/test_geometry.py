import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from cuefuse import Skeleton, geometry
from cuefuse.geometry import BODY, INDEX, STANDARD, StandardBody
from mocap import sitters

TIMES = np.arange(20) / 5


def test_ticks_keep_to_the_clock_and_out_of_gaps():
    times = np.concatenate([np.arange(3, 60), np.arange(6e9, 6e9 + 30)]) / 60
    ticks, stretch = geometry.ticks(times, 5)
    assert ticks == pytest.approx([0.1, 0.3, 0.5, 0.7, 0.9, 1e8 + 0.1, 1e8 + 0.3], abs=1e-6)
    assert stretch.tolist() == [0] * 5 + [1] * 2


def test_ticks_from_an_origin():
    assert geometry.ticks(np.arange(3, 60) / 60, 5, origin=0.05)[0] == pytest.approx([0.05, 0.25, 0.45, 0.65, 0.85])


def test_dropped_frames_and_slow_sources_are_no_gaps():
    assert not geometry.ticks(np.delete(np.arange(60) / 30, [10, 11, 12, 13]), 5)[1].any()
    assert len(geometry.ticks(np.arange(4.0), 5)[0]) == 15


@given(st.integers(0, 1000))
def test_resampling_is_linear_interpolation_in_true_time(seed):
    random = np.random.default_rng(seed)
    body = sitters.fidgeting(np.cumsum(random.uniform(0.01, 0.1, 50)), seed)
    ticks = geometry.ticks(body.times, 7)[0]
    expected = np.apply_along_axis(lambda track: np.interp(ticks, body.times, track), 0, body.positions)
    np.testing.assert_allclose(geometry.resample(body, ticks), expected, atol=1e-6)


def test_repeated_times_and_unseen_neighbours_do_not_spoil_a_frame():
    body = sitters.posed(np.array([0, 0.1, 0.1, 0.2, 0.4]))
    body.positions[[0, 3], INDEX["head"], 1] = np.nan, np.inf
    head = geometry.resample(body, np.array([0.1, 0.3]))[:, INDEX["head"]]
    np.testing.assert_allclose(head, [STANDARD[INDEX["head"]], [np.nan] * 3])


@given(st.integers(0, 1000))
def test_scaling_keeps_directions_and_gives_standard_lengths(seed):
    lengths = np.random.default_rng(seed).uniform(0.5, 2, len(BODY))
    own = sitters.fidgeting(TIMES, seed, lengths).positions + np.arange(3)
    np.testing.assert_allclose(StandardBody.of(own).positions, sitters.fidgeting(TIMES, seed).positions, atol=1e-12)


def test_a_hand_without_its_elbow_is_scaled_with_the_body():
    whole = sitters.fidgeting(TIMES).positions
    positions = 1.3 * whole
    positions[:, INDEX["left_elbow"]] = np.nan
    hand = INDEX["left_hand"]
    np.testing.assert_allclose(StandardBody.of(positions).positions[:, hand], whole[:, hand])


def test_a_rig_with_bones_of_no_length_keeps_its_height():
    positions = sitters.posed(TIMES).positions
    for joint, twin in (("l5", "pelvis"), ("left_clavicle", "t8")):
        positions[:, INDEX[joint]] = positions[:, INDEX[twin]]
    scaled = StandardBody.of(geometry.resample(Skeleton(positions, BODY, TIMES), TIMES)).positions
    np.testing.assert_allclose(scaled, np.broadcast_to(STANDARD, scaled.shape), atol=0.04)


@given(st.floats(0, 180))
def test_angles_are_exact_from_straight_to_folded(degrees):
    turned = Rotation.from_rotvec([0, degrees, 0], degrees=True).apply([3, 0, 0])
    assert geometry.angle(np.array([0.5, 0, 0]), turned) == pytest.approx(degrees, abs=1e-9)
    assert np.isnan(geometry.angle(np.zeros(3), turned))


@given(st.floats(-180, 180))
def test_the_body_frame_undoes_heading_and_mirroring_swaps_sides(heading):
    turned = Rotation.from_euler("z", heading, degrees=True).apply(STANDARD.copy())[None]
    across = turned[:, INDEX["left_hip"]] - turned[:, INDEX["right_hip"]]
    np.testing.assert_allclose(geometry.in_body_frame(turned, across)[0], STANDARD, atol=1e-12)
    mirrored = geometry.mirrored(turned, across)
    np.testing.assert_allclose(mirrored[:, INDEX["left_toe"]], turned[:, INDEX["right_toe"]], atol=1e-12)
