"""Only possible bodies are read, and all of those."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cuefuse.errors import InputError
from cuefuse.layouts import LAYOUTS
from mocap.recordings import LIMBS, STANDING, gliding, joints, read, trc, write_openpose
from mocap.test_read_keypoints import SEATED, npy, pictured  # noqa: F401

# BODY_25's points in the orders that OpenPose's source and Halpe's README give for their other models.
BODY_25B = [0, 16, 15, 18, 17, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11, 1, 0, 19, 20, 21, 22, 23, 24]
HALPE_26 = [0, 16, 15, 18, 17, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11, 0, 1, 8, 19, 22, 20, 23, 21, 24]
LOWER = ("hip", "knee", "foot", "heel", "toe", "pelvis")
# Two fifths of an adult's legs, half of the trunk and arms, and nearly an adult's head.
TODDLER = {
    joint: np.multiply(place, 0.4) if place[2] <= 0.92 else np.subtract(place, [0, 0, 0.92]) * 0.55 + [0, 0, 0.37]
    for joint, place in STANDING.items()
} | {
    joint: np.subtract(place, STANDING["neck"]) * 0.85 + [0, 0, 0.67]
    for joint, place in STANDING.items()
    if place[2] > 1.5
}


@pytest.fixture(scope="module")
def walker(data):
    files = sorted((data / "openpose" / "walk_side").iterdir())
    frames = [json.loads(path.read_text())["people"] for path in files]
    return np.array([np.reshape(people[0]["pose_keypoints_2d"], (25, 3)) for people in frames if people])[20:50]


@pytest.mark.parametrize("hidden", [(), LOWER[1:5], LOWER], ids=["whole", "to the hips", "bust"])
@pytest.mark.parametrize("order", [BODY_25B, HALPE_26, HALPE_26 + [0] * 110], ids=["25B", "Halpe 26", "Halpe 136"])
def test_openposes_other_layouts_are_told_from_body_25(tmp_path, walker, order, hidden):
    points = walker * [[[not str(joint).endswith(hidden)] for joint in LAYOUTS["body25"]]]
    usual = read(write_openpose(tmp_path / "usual", points[:, None]), rate=25)
    other = read(write_openpose(tmp_path / "other", points[:, None, order]), rate=25)
    named = read(tmp_path / "usual", rate=25, layout="body25")
    for joint in [*LIMBS, "nose", "left_ear", "right_toe", "left_heel"]:
        expected = named.image[:, named.joints.index(joint)]
        np.testing.assert_array_equal(usual.image[:, usual.joints.index(joint)], expected)
        np.testing.assert_array_equal(other.image[:, other.joints.index(joint)], expected)


def test_a_wrong_layout_names_the_one_that_fits(tmp_path, walker, npy):  # noqa: F811
    folder = write_openpose(tmp_path / "clip", walker[:, None, BODY_25B])
    with pytest.raises(InputError, match=r"'body25' it is no possible body.*give layout = \"body25b\""):
        read(folder, rate=25, layout="body25")
    with pytest.raises(InputError, match=r'25 keypoints a person.*"body25b"'):
        read(folder, rate=25, layout="halpe26")
    with pytest.raises(InputError, match="no known layout"):
        read(write_openpose(tmp_path / "reversed", walker[:, None, ::-1]), rate=25)
    with pytest.raises(InputError, match='give layout = "kinect25"'):
        npy(gliding(LAYOUTS["kinect25"]), layout="body25")
    with pytest.raises(InputError, match='give layout = "h36m17"'):
        npy(np.tile(pictured("h36m17"), (5, 1, 1)), layout="coco17")
    # As models from before the check read it.
    former = read(folder, rate=25, check_body=False)
    np.testing.assert_array_equal(former.image[:, former.joints.index("left_elbow")], walker[:, 2, :2])


@pytest.mark.parametrize("layout", ["kinect25", "body25", "body25b", "halpe26", "coco17", "mediapipe33"])
def test_points_that_are_a_body_in_one_layout_only_need_no_layout(npy, layout):  # noqa: F811
    np.testing.assert_allclose(joints(npy(gliding(LAYOUTS[layout]))), gliding(LIMBS), atol=1e-9)


@pytest.mark.parametrize("signed", [False, True], ids=["keypoint_scale 3", "keypoint_scale 4"])
def test_fractions_of_the_picture_need_its_size(tmp_path, walker, signed):
    size = [2 * walker[..., 0].max(), 1.1 * walker[..., 1].max()]
    fractions = walker / [*size, 1]
    if signed:
        fractions[..., :2] = (2 * fractions[..., :2] - 1) * (walker[..., 2:] > 0)
    folder = write_openpose(tmp_path / "fractions", fractions[:, None])
    with pytest.raises(InputError, match="image_size"):
        read(folder, rate=25)
    true = read(write_openpose(tmp_path / "pixels", walker[:, None]), rate=25)
    np.testing.assert_allclose(read(folder, rate=25, image_size=size).positions, true.positions, atol=1e-9)


@pytest.mark.parametrize(
    ("scales", "message"),
    [([1, 1, 0.5], "z is multiplied by about 2"), ([1.5, 1, 1], r"x is multiplied by about 0\.6"), ([1, 1, 1e3], "")],
)
def test_an_axis_with_a_scale_of_its_own_is_refused(tmp_path, data, scales, message):
    walk = joints(read(data / "mocap" / "vicon_pig_walk_a.c3d"))
    (tmp_path / "a.trc").write_text(trc(LIMBS, walk * scales, "m"))
    with pytest.raises(InputError, match=f"no possible body.*{message}.*one unit"):
        read(tmp_path / "a.trc")
    assert read(tmp_path / "a.trc", check_body=False).positions.size


def test_random_numbers_are_no_body(npy):  # noqa: F811
    with pytest.raises(InputError, match="no possible body"):
        npy(np.random.default_rng(0).normal(size=(100, 16, 3)), layout="gait16")


@pytest.mark.parametrize("pose", [STANDING, SEATED, TODDLER], ids=["standing", "seated", "toddler"])
@pytest.mark.parametrize("hidden", [(), LOWER], ids=["whole", "bust"])
def test_noisy_bodies_pass_in_depth_and_from_any_side(npy, pose, hidden):  # noqa: F811
    points = gliding(LAYOUTS["body25"], pose=pose)
    points += np.random.default_rng(0).normal(0, 0.02 * pose["neck"][2], points.shape)
    points[:, [str(joint).endswith(hidden) for joint in LAYOUTS["body25"]]] = np.nan
    assert not npy(points, layout="body25").flat
    for angles in [(0, 0), (45, 0), (90, 0), (0, 45), (90, 45)]:
        seen = points @ Rotation.from_euler("zy", angles, degrees=True).as_matrix().T
        assert npy(500 - 200 * seen[..., 1:], layout="body25").flat


@pytest.mark.slow
def test_kinects_real_skeletons_pass_and_tell_their_layout(data):
    for path in sorted((data / "utd-mhad" / "skeleton").iterdir())[::20]:
        assert np.isfinite(read(path, rate=30).joint("head")).any()
