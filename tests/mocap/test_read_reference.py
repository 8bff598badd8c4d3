"""Real files, against their known answers, other libraries and the labs' own models."""

import ezc3d
import numpy as np
import pybvh
import pytest

from cuefuse_mocap.body.extractor import BodyCues
from cuefuse_mocap.readers.bvh import BvhReader
from cuefuse_mocap.readers.c3d import C3dReader
from cuefuse_mocap.readers.c3d_format import C3dFile
from cuefuse_mocap.readers.openpose import OpenPoseReader
from cuefuse_mocap.readers.trc import TrcReader
from mocap.recordings import LIMBS, joints, read

C3D = ["vicon_pig_walk_a", "qualisys_walk", "metres_spaced_labels", "motionanalysis_duplicate_labels"]


def span(skeleton, a, b):
    return np.nanmedian(np.linalg.norm(skeleton.joint(a) - skeleton.joint(b), axis=1))


@pytest.mark.slow
def test_every_file_is_upright_human_and_faces_where_its_toes_point(data):
    files = [*(data / "mocap").iterdir(), *(data / "walk-styles").glob("*.bvh")]
    assert len(files) == 34
    for file in files:
        skeleton = read(file)
        at = skeleton.joint
        assert skeleton.times[0] == 0, file
        assert np.nanmedian(at("neck") - at("pelvis"), axis=0)[2] > 0.85 * span(skeleton, "neck", "pelvis"), file
        assert 0.33 < span(skeleton, "neck", "pelvis") < 0.62, file
        for side in ("left", "right"):
            assert 0.3 < span(skeleton, f"{side}_hip", f"{side}_knee") < 0.53, file
            assert 0.3 < span(skeleton, f"{side}_knee", f"{side}_foot") < 0.53, file
        ahead = np.cross(at("left_hip") - at("right_hip"), [0, 0, 1])
        assert np.nanmedian((ahead * (at("left_toe") - at("left_foot"))).sum(axis=1)) > 0, file
        np.testing.assert_array_equal(skeleton.positions, read(file, mirrored=False).positions)


def test_the_mvnx_and_bvh_of_one_take_are_the_same(data):
    mvnx, bvh = (read(data / "mocap" / f"xsens_v4_upper_body.{suffix}") for suffix in ("mvnx", "bvh"))
    assert mvnx.joints == bvh.joints and len(mvnx.joints) == 23
    np.testing.assert_allclose(mvnx.joint("head")[0], [0.018556, -0.007836, 0.570135], atol=1e-9)
    np.testing.assert_array_equal(mvnx.times, np.arange(112) / 60)
    np.testing.assert_array_equal(bvh.times, mvnx.times)
    assert np.abs(mvnx.positions - bvh.positions)[1:].max() < 0.002
    # The BVH has a T-pose here.
    assert np.abs(mvnx.positions - bvh.positions)[0].max() < 0.005
    assert BodyCues().extract(bvh).summary == pytest.approx(BodyCues().extract(mvnx).summary, rel=0.02, abs=0.002)


def test_mvnx_3_loses_its_calibration_frames(data):
    np.testing.assert_array_equal(read(data / "mocap" / "xsens_v3_seated.mvnx").times, np.arange(10) / 60)


@pytest.mark.filterwarnings("ignore:Rest pose")
@pytest.mark.parametrize(
    ("name", "elbow", "knee"),
    [
        ("cmu_12_01_walk", "LeftForeArm", "RightLeg"),
        ("pymo_walk_HVHA", "LeftForeArm", "RightLeg"),
        ("spine3_fingers_test3", "LeftForeArm", "RightLeg"),
        ("xsens_names_test2", "LeftElbow", "RightKnee"),
    ],
)
def test_bvh_agrees_with_pybvh(data, name, elbow, knee):
    path = data / "mocap" / f"{name}.bvh"
    theirs, ours = pybvh.read_bvh_file(path), read(path, units=1, up="z", mirrored=False)
    expected = theirs.joint_positions()[:, [theirs.joint_names.index(joint) for joint in (elbow, knee)]]
    np.testing.assert_allclose(joints(ours, ["left_elbow", "right_knee"])[1:], expected[1:], atol=1e-8)
    assert BvhReader().duration(path) == pytest.approx(len(expected) * theirs.frame_time)


@pytest.mark.parametrize("name", C3D)
def test_c3d_agrees_with_ezc3d(data, name):
    path = data / "mocap" / f"{name}.c3d"
    theirs, ours = ezc3d.c3d(str(path)), C3dFile(path)
    assert ours.texts("LABELS") == theirs["parameters"]["POINT"]["LABELS"]["value"]
    np.testing.assert_allclose(ours.points(list(range(ours.count))), theirs["data"]["points"][:3].T, rtol=1e-6)
    assert C3dReader().duration(path) == theirs["data"]["points"].shape[2] / theirs["header"]["points"]["frame_rate"]


def test_joints_from_markers_are_near_those_of_the_labs_own_model(data):
    path = data / "mocap" / "vicon_pig_walk_a.c3d"
    file = ezc3d.c3d(str(path))
    labels = file["parameters"]["POINT"]["LABELS"]["value"]
    origins = [labels.index(side + bone) for side in "LR" for bone in ("HUP", "HUO", "RAO", "FEP", "FEO", "TIO")]
    errors = np.linalg.norm(joints(read(path), LIMBS) - file["data"]["points"][:3, origins].T / 1000, axis=2)
    assert errors.mean(axis=0).max() < 0.05
    assert errors.mean() < 0.03


@pytest.mark.parametrize(
    ("name", "left", "right"),
    [
        ("vicon_pig_walk_a.c3d", 1.055, 1.060),
        ("qualisys_walk.c3d", 0.945, 0.980),
        ("subject01_walk1.trc", 1.235, 1.213),
    ],
)
def test_the_legs_repeat_at_the_labs_cycle_time(data, name, left, right):
    skeleton = read(data / "mocap" / name)
    gap = skeleton.joint("left_foot") - skeleton.joint("right_foot")
    lags = np.flatnonzero((skeleton.times > 0.6) & (skeleton.times < 1.5))
    best = min(lags, key=lambda lag: np.mean((gap[lag:] - gap[:-lag]) ** 2))
    assert skeleton.times[best] == pytest.approx((left + right) / 2, rel=0.03)


def test_trc_and_openpose_tell_their_durations(data):
    assert TrcReader().duration(data / "mocap" / "subject01_walk1.trc") == pytest.approx(151 / 60)
    assert OpenPoseReader(rate=32).duration(data / "openpose" / "walk_side") == 4


def test_a_knee_without_markers_keeps_its_bones_rigid_and_bends(data):
    hip, knee, foot = joints(read(data / "mocap" / "subject01_walk1.trc"), LIMBS[3:6]).swapaxes(0, 1)
    thigh, shank = (np.linalg.norm(bone, axis=1) for bone in (knee - hip, foot - knee))
    bend = np.degrees(np.arccos(((knee - hip) * (foot - knee)).sum(axis=1) / thigh / shank))
    assert max(thigh.std(), shank.std()) < 0.015
    assert bend.min() < 15 and 50 < bend.max() < 80


def test_missing_limbs_stay_missing(data):
    skeleton = read(data / "mocap" / "metres_spaced_labels.c3d")
    assert np.isnan(joints(skeleton, ["head", "left_elbow", "right_hand"])).all()
    assert np.isfinite(joints(skeleton, ["pelvis", "t8", "left_knee", "right_shoulder"])).all()


@pytest.mark.slow
def test_utd_mhad_is_read_head_first_and_never_mirrored(data):
    for file in sorted((data / "utd-mhad" / "skeleton").iterdir())[::9]:
        skeleton = read(file, layout="kinect20", rate=30, up="y")
        np.testing.assert_allclose(joints(skeleton, ["head", "pelvis"]), np.load(file)[:, [0, 3]][..., [2, 0, 1]])


def test_openpose_is_flat_upright_and_of_human_size(data):
    skeleton = read(data / "openpose" / "walk_side", rate=30)
    assert skeleton.flat and len(skeleton.times) == 128
    assert np.nanmax(np.abs(skeleton.positions[..., 1])) == 0
    assert 1.3 < np.nanmedian(skeleton.joint("nose")[:, 2] - skeleton.joint("right_foot")[:, 2]) < 1.7
    np.testing.assert_allclose(skeleton.image[50, skeleton.joints.index("nose")], [172.423, 71.8755])
    assert skeleton.confidence[50, skeleton.joints.index("nose")] == pytest.approx(0.867851)
