"""Arrays, sheets and OpenPose's folders."""

import numpy as np
import pandas as pd
import pytest

import cuefuse
from cuefuse.errors import InputError, NoSignal, UnreadableFile
from cuefuse.layouts import LAYOUTS
from mocap.recordings import LIMBS, STANDING, gliding, joints, read, write_openpose, y_up

TRUTH = gliding(LIMBS)
KINECT = gliding(LAYOUTS["kinect20"])
SEATED = STANDING | {
    f"{side}_{joint}": np.add(STANDING[f"{side}_{joint}"], [0.4, 0, 0.4])
    for side in ("left", "right")
    for joint in ("knee", "foot", "heel", "toe")
}


@pytest.fixture
def npy(tmp_path):
    def load(array, **options):
        np.save(tmp_path / "take.npy", array)
        return read(tmp_path / "take.npy", **{"rate": 30} | options)

    return load


def assert_true(skeleton, truth=TRUTH):
    np.testing.assert_allclose(joints(skeleton), truth, atol=1e-9)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_whole_or_flattened(npy, layout):
    points = y_up(gliding(LAYOUTS[layout]))
    assert_true(npy(points, layout=layout))
    assert_true(npy(points.reshape(30, -1) * 1000, layout=layout))


def test_kinect_from_the_head_down_is_told_from_the_sdks_order(npy):
    head_first = KINECT[:, [3, 2, 1, 0, *range(4, 20)]]
    np.testing.assert_array_equal(
        npy(head_first, layout="kinect20").positions, npy(KINECT, layout="kinect20").positions
    )


@pytest.mark.parametrize(
    ("names", "layout"),
    [
        (
            "SpineBase SpineMid Neck Head ShoulderLeft ElbowLeft WristLeft HandLeft ShoulderRight ElbowRight "
            "WristRight HandRight HipLeft KneeLeft AnkleLeft FootLeft HipRight KneeRight AnkleRight FootRight "
            "SpineShoulder HandTipLeft ThumbLeft HandTipRight ThumbRight",
            "kinect25",
        ),
        (
            "Nose Neck RShoulder RElbow RWrist LShoulder LElbow LWrist MidHip RHip RKnee RAnkle LHip LKnee LAnkle "
            "REye LEye REar LEar LBigToe LSmallToe LHeel RBigToe RSmallToe RHeel",
            "body25",
        ),
        (
            "nose left_eye_inner left_eye left_eye_outer right_eye_inner right_eye right_eye_outer left_ear right_ear "
            "mouth_left mouth_right left_shoulder right_shoulder left_elbow right_elbow left_wrist right_wrist "
            "left_pinky right_pinky left_index right_index left_thumb right_thumb left_hip right_hip left_knee "
            "right_knee left_ankle right_ankle left_heel right_heel left_foot_index right_foot_index",
            "mediapipe33",
        ),
    ],
    ids=["Kinect", "OpenPose", "MediaPipe"],
)
def test_the_makers_names_give_what_the_layout_gives(npy, names, layout):
    points = gliding(LAYOUTS[layout])
    np.testing.assert_array_equal(npy(points, layout=names.split()).positions, npy(points, layout=layout).positions)


def test_joints_in_another_order_are_refused_until_named(npy):
    order = [4, 8, 2, 1, 12, 16, 0, 5, 9, 6, 10, 7, 11, 13, 17, 14, 18, 15, 19, 3]
    with pytest.raises(InputError, match="another order"):
        npy(KINECT[:, order], layout="kinect20")
    assert_true(npy(KINECT[:, order], layout=[LAYOUTS["kinect20"][place] for place in order]))


@pytest.mark.parametrize("pose", [STANDING, SEATED], ids=["standing", "seated"])
@pytest.mark.parametrize("part", [slice(0, 20), slice(0, 12), slice(2, 12), slice(12, 20)], ids=str)
@pytest.mark.parametrize(("axes", "signs"), [([0, 1, 2], 1), ([2, 0, 1], 1), ([1, 2, 0], [1, -1, -1])], ids=str)
def test_up_and_unit_are_found_from_any_part_of_the_body(npy, pose, part, axes, signs):
    names = list(LAYOUTS["kinect20"][part])
    points = gliding(names, pose=pose)
    skeleton = npy(points[..., axes] * signs * 100, layout=names)
    limbs = [name for name in names if name in LIMBS]
    np.testing.assert_allclose(joints(skeleton, limbs)[..., 2], gliding(limbs, pose=pose)[..., 2], atol=1e-9)


def test_left_handed_axes_are_made_right_handed(npy):
    assert_true(npy(KINECT * [1, -1, 1], layout="kinect20"))
    assert_true(npy(KINECT * [1, -1, 1], layout="kinect20", mirrored=False), TRUTH * [1, -1, 1])


@pytest.mark.parametrize("turn", [1, -1], ids=["prone", "supine"])
def test_lying_down_is_not_taken_for_a_mirror_image(npy, turn):
    def lying(points):
        return points[..., ::-1] * [turn, 1, -turn]

    assert_true(npy(lying(gliding(LAYOUTS["body25"])), layout="body25", up="z"), lying(TRUTH))


def test_a_pelvis_at_the_origin_is_not_a_gap(npy):
    points = gliding(LAYOUTS["gait16"])
    skeleton = npy(points - points[:, :1], layout="gait16")
    assert skeleton.root_relative and not npy(points, layout="gait16").root_relative
    np.testing.assert_array_equal(skeleton.joint("pelvis"), 0)


def test_a_pelvis_that_sets_out_from_the_origin_is_not_a_gap_and_a_lost_hand_is(npy):
    points = KINECT - KINECT[0, 0]
    np.testing.assert_array_equal(npy(points, layout="kinect20").joint("pelvis"), points[:, 0])
    points += 0.1
    points[0, LAYOUTS["kinect20"].index("left_hand")] = 0
    assert np.isnan(npy(points, layout="kinect20").joint("left_hand")[0]).all()


def test_a_body_far_from_the_origin_keeps_its_depth(npy):
    assert_true(npy(y_up(KINECT + np.array([0.1, 100, 0])), layout="kinect20"), TRUTH + np.array([0.1, 100, 0]))


def test_a_depth_of_zero_is_flat_only_in_a_picture(npy):
    planar = y_up(KINECT * [0, 1, 1])
    assert_true(npy(planar, layout="kinect20"), TRUTH * [0, 1, 1])
    jittery = planar + np.random.default_rng(0).normal(0, 0.01, planar.shape) * [1, 1, 0]
    assert npy(jittery, layout="kinect20").flat and npy(planar * [200, -200, 0], layout="kinect20").flat


def test_a_fourth_number_is_a_confidence(npy):
    points = np.dstack([gliding(LAYOUTS["mediapipe33"]), np.full((30, 33), 0.9)])
    points[:, 25:, 3] = 0.1
    skeleton = npy(points, layout="mediapipe33")
    assert np.isnan(skeleton.joint("left_knee")).all() and np.isfinite(skeleton.joint("head")).all()
    assert skeleton.confidence[0, skeleton.joints.index("pelvis")] == 0.9


def pictured(layout, x=0.0, size=200):
    """The standing person from the front, as keypoints × (x, y, confidence)."""
    _, across, height = gliding(LAYOUTS[layout], 1)[0].T
    return np.column_stack([100 + x + size * across, 500 - size * height, np.full(len(across), 0.8)])


@pytest.mark.parametrize("width", [2, 3])
def test_pixels_are_flat_with_or_without_a_confidence(npy, width):
    skeleton = npy(np.tile(pictured("coco17")[:, :width], (5, 1, 1)), layout="coco17")
    assert skeleton.flat
    np.testing.assert_allclose(skeleton.joint("left_hip") - skeleton.joint("right_foot"), [[0.19, 0, 0.84]] * 5, 0.03)


def test_shares_of_the_picture_beside_a_confidence_are_not_taken_for_depth(npy):
    shares = np.tile(pictured("coco17") / [600, 600, 1], (5, 1, 1))
    with pytest.raises(InputError, match="flat = true"):
        npy(shares, layout="coco17")
    assert npy(shares, layout="coco17", flat=True, image_size=[600, 600]).confidence.max() == 0.8


@pytest.mark.parametrize(
    ("array", "options", "message"),
    [
        (gliding(LAYOUTS["gait16"]), {}, 'layout = "gait16"'),
        (KINECT, {"layout": "coco17"}, 'frames × 17 × 3. Give the reader layout = "kinect20"'),
        (KINECT, {"layout": "kinect20", "rate": None}, "rate = 30"),
        (KINECT.astype(str), {"layout": "kinect20"}, "Save numbers"),
    ],
)
def test_what_the_file_cannot_tell_is_asked_for(npy, array, options, message):
    with pytest.raises(InputError, match=message):
        npy(array, **options)


@pytest.mark.parametrize("form", ["{joint}_{axis}", "{axis}_{joint}", "{joint}.{axis} (m)"])
@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ",", "encoding": "utf-16"}])
def test_columns_that_name_joints_need_no_layout(tmp_path, form, style):
    columns = [form.format(joint=joint, axis=axis) for joint in LIMBS for axis in "xyz"]
    sheet = pd.DataFrame(TRUTH.reshape(30, -1), columns=columns).assign(time_ms=1000 + 40 * np.arange(30), note="a")
    sheet.to_csv(tmp_path / "take.csv", **style)
    skeleton = read(tmp_path / "take.csv")
    assert_true(skeleton)
    np.testing.assert_allclose(skeleton.times, np.arange(30) / 25)


@pytest.mark.parametrize("header", [False, True, [f"{axis}{point}" for point in range(20) for axis in "xyz"]])
def test_columns_in_a_layout(tmp_path, header):
    pd.DataFrame(KINECT.reshape(30, -1)).to_csv(tmp_path / "take.csv", header=header, index=False)
    assert_true(read(tmp_path / "take.csv", layout="kinect20", rate=30))


def test_numbered_columns_that_were_sorted_as_text(tmp_path):
    sheet = pd.DataFrame(KINECT.reshape(30, -1), columns=[f"{axis}{point}" for point in range(20) for axis in "xyz"])
    sheet[sorted(sheet)].to_csv(tmp_path / "take.csv", index=False)
    assert_true(read(tmp_path / "take.csv", layout="kinect20", rate=30))


@pytest.mark.parametrize("timed", [False, True])
def test_a_header_from_numpy(tmp_path, timed):
    names = ["time"] * timed + [f"{joint}_{axis}" for joint in LIMBS for axis in "xyz"]
    rows = np.column_stack([np.arange(30) / 25, TRUTH.reshape(30, -1)])[:, 1 - timed :]
    np.savetxt(tmp_path / "take.csv", rows, delimiter=",", header=",".join(names))
    assert_true(read(tmp_path / "take.csv", **{} if timed else {"rate": 25}))


def test_a_joint_without_its_depth_column_is_unseen(tmp_path):
    sheet = pd.DataFrame(TRUTH.reshape(30, -1), columns=[f"{joint}_{axis}" for joint in LIMBS for axis in "xyz"])
    sheet.drop(columns="left_hand_z").to_csv(tmp_path / "take.csv")
    assert np.isnan(read(tmp_path / "take.csv", rate=30).joint("left_hand")).all()
    sheet.filter(regex="_[xz]$").rename(columns=lambda name: name.replace("_z", "_y")).to_csv(tmp_path / "take.csv")
    assert read(tmp_path / "take.csv", rate=30).flat


def test_two_people_in_one_sheet_are_refused(tmp_path):
    pd.DataFrame(KINECT.reshape(30, -1)).assign(frame=np.arange(30) // 2).to_csv(tmp_path / "take.csv")
    with pytest.raises(InputError, match="one person to a file"):
        read(tmp_path / "take.csv", layout="kinect20", rate=30)


def nose(skeleton):
    return skeleton.image[:, skeleton.joints.index("nose"), 0] - 100


@pytest.mark.parametrize("layout", ["body25", "coco18"])
def test_people_who_cross_are_never_blended(tmp_path, layout):
    rng, xs = np.random.default_rng(0), 10.0 * np.arange(60)
    frames = [rng.permutation([pictured(layout, x), pictured(layout, 600 - x, 190)]) for x in xs]
    folder = write_openpose(tmp_path / "clip.v2", frames)
    np.testing.assert_allclose(nose(read(folder, rate=30)), xs)
    np.testing.assert_allclose(nose(read(folder, rate=30, person=2)), 600 - xs)


def test_one_leaves_and_another_comes(tmp_path):
    frames = [[pictured("body25")]] * 20 + [[]] * 15 + [[pictured("body25")]] * 5 + [[pictured("body25", 400)]] * 10
    skeleton = read(write_openpose(tmp_path / "clip", frames, step=2), rate=60)
    np.testing.assert_array_equal(nose(skeleton), [0] * 20 + [np.nan] * 15 + [0] * 5 + [np.nan] * 10)
    np.testing.assert_allclose(skeleton.times, np.arange(50) / 30)


def test_what_is_wrong_with_a_folder_is_named(tmp_path):
    folder = write_openpose(tmp_path / "clip", [[], []])
    with pytest.raises(InputError, match="rate = 30"):
        read(folder)
    with pytest.raises(NoSignal, match="nobody"):
        read(folder, rate=30)
    (folder / "clip2_000000000002_keypoints.json").write_text("[" * 100_000)
    with pytest.raises(UnreadableFile, match="000002_keypoints"):
        read(folder, rate=30)
    (folder / "clip2_999999999999_keypoints.json").touch()
    with pytest.raises(UnreadableFile, match=r"999999999999_keypoints\.json have no file"):
        read(folder, rate=30)
    (folder / "other_0_keypoints.json").touch()
    with pytest.raises(InputError, match="several videos"):
        read(folder, rate=30)
    with pytest.raises(UnreadableFile, match=r"no OpenPose files.*AlphaPose"):
        read(tmp_path, rate=30)


def test_a_json_file_is_refused_with_the_formats_that_are_read(tmp_path):
    (tmp_path / "alphapose-results.json").write_text('[{"image_id": "0.jpg", "keypoints": [1, 2, 1]}]')
    with pytest.raises(InputError, match=r"ending in '\.json' into a Skeleton.*\.bvh, \.c3d.*, or a folder, or video"):
        read(tmp_path / "alphapose-results.json")


def test_frames_may_be_named_by_their_number_alone_as_alphapose_names_them(tmp_path):
    folder = write_openpose(tmp_path / "sep-json", np.tile(pictured("coco18"), (12, 1, 1, 1)))
    expected = read(folder, rate=30)
    for number, file in enumerate(sorted(folder.iterdir())):
        file.rename(folder / f"{number}.json")
    np.testing.assert_array_equal(read(folder, rate=30).positions, expected.positions)


def test_a_study_mixes_folders_and_files_in_one_lane(tmp_path):
    rng, rows = np.random.default_rng(0), ["id,subject,label,pose"]
    for person in range(8):
        poses = pictured("coco18") + rng.normal(0, 1 + 5 * (person % 2), (30, 18, 3)) * [1, 1, 0]
        if person < 4:
            name = write_openpose(tmp_path / f"p{person}", poses[:, None]).name
        else:
            np.save(tmp_path / (name := f"p{person}.npy"), poses)
        rows.append(f"r{person},s{person},{['still', 'restless'][person % 2]},{name}")
    (tmp_path / "manifest.csv").write_text("\n".join(rows))
    lane = {"kind": "body", "input": "pose", "reader": {"layout": "coco18", "rate": 10}}
    study = {"manifest": str(tmp_path / "manifest.csv"), "modalities": {"body": lane}, "evaluation": {"folds": 2}}
    engine = cuefuse.Engine.from_config(study).fit()
    assert [engine.predict({"pose": tmp_path / name}).best for name in ("p0", "p5.npy")] == ["still", "restless"]
