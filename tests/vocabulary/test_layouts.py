import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuefuse.errors import InputError
from cuefuse.layouts import LAYOUTS, ON_SPINE, SPINE, assemble, fill_gaps

TIMES = np.arange(20) / 20
POINTS = np.random.default_rng(0).uniform(size=(20, 33, 3))


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_has_its_number_of_points_and_gives_all_of_xsenss_trunk_and_limbs(name):
    layout = LAYOUTS[name]
    named = [joint for joint in layout if joint]
    assert len(layout) == int(re.search(r"(\d+)b?$", name)[1]) and len(set(named)) == len(named)
    skeleton = assemble(np.tile(POINTS, (1, 5, 1))[:, : len(layout)], layout, TIMES)
    assert set(skeleton.joints) >= set(LAYOUTS["xsens23"]) - {"left_toe", "right_toe"}


def test_mediapipes_landmarks_become_joints_with_pixels_and_confidence():
    confidence, image = POINTS[..., 0], 100 * POINTS[..., 1:]
    skeleton = assemble(POINTS, LAYOUTS["mediapipe33"], TIMES, confidence=confidence, image=image, root_relative=True)
    sources = {"left_hand": [15], "right_toe": [32], "pelvis": [23, 24], "neck": [11, 12], "head": [7, 8]}
    for joint, landmarks in sources.items():
        place = skeleton.joints.index(joint)
        np.testing.assert_allclose(skeleton.positions[:, place], POINTS[:, landmarks].mean(axis=1))
        np.testing.assert_allclose(skeleton.image[:, place], image[:, landmarks].mean(axis=1))
        np.testing.assert_allclose(skeleton.confidence[:, place], confidence[:, landmarks].min(axis=1))
    assert skeleton.root_relative


def test_unseen_hips_leave_the_upper_body_and_the_list_of_joints_alone():
    points = POINTS.copy()
    points[:, 23:] = points[:, 7] = np.nan
    skeleton = assemble(points, LAYOUTS["mediapipe33"], TIMES)
    assert skeleton.joints == assemble(POINTS, LAYOUTS["mediapipe33"], TIMES).joints
    assert np.isnan(skeleton.joint("t8")).all() and np.isfinite(skeleton.joint("left_clavicle")).all()
    np.testing.assert_allclose(skeleton.joint("head"), POINTS[:, [2, 5]].mean(axis=1))


def test_the_spine_follows_the_points_that_the_source_has():
    bent = np.array([[[0, 0, 0], [0, 0, 0.5], [0.5, 0, 0.5]]])
    skeleton = assemble(bent, ["pelvis", ON_SPINE, "neck"], TIMES[:1])
    for joint, share in SPINE.items():
        np.testing.assert_allclose(skeleton.joint(joint)[0], [max(share - 0.5, 0), 0, min(share, 0.5)])


@given(st.lists(st.booleans(), min_size=20, max_size=20), st.integers(0, 6))
def test_gaps_are_filled_as_pandas_would_but_only_the_short_ones(unseen, most):
    track = pd.Series(POINTS[:, 0, 0]).mask(unseen)
    lengths = track.isna().groupby(track.notna().cumsum()).transform("sum")
    expected = track.interpolate(limit_area="inside").mask(track.isna() & (lengths > most))
    points = track.to_numpy()[:, None, None]
    np.testing.assert_allclose(fill_gaps(points, TIMES, (most + 1.5) / 20)[:, 0, 0], expected)
    np.testing.assert_array_equal(np.isnan(points[:, 0, 0]), unseen)


def test_an_unknown_joint_is_refused():
    with pytest.raises(InputError, match="tail"):
        assemble(POINTS[:, :2], ["head", "tail"], TIMES)
