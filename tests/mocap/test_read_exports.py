"""The exports of capture systems and trackers, laid out as their makers describe, with a synthetic person in them."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from cuefuse.errors import InputError, NoSignal, UnreadableFile
from cuefuse.layouts import LAYOUTS
from cuefuse_mocap.readers.arrays import JointArrayReader
from mocap.recordings import LIMBS, cells, gliding, joints, nexus_section, ntu, qualisys, read, y_up
from mocap.test_read_markers import MARKERS, NAMES

SKIN, TRUTH = MARKERS[:30], gliding(LIMBS)
JUNK = np.random.default_rng(0).normal(size=SKIN.shape)
MOTIVE_BONES = [f"{side}{bone}" for side in "LR" for bone in ("UArm", "FArm", "Hand", "Thigh", "Shin", "Foot")]
LANDMARKS = [
    "nose",
    "left_eye_inner",
    "left_eye",
    "left_eye_outer",
    "right_eye_inner",
    "right_eye",
    "right_eye_outer",
    "left_ear",
    "right_ear",
    "mouth_left",
    "mouth_right",
    "left_shoulder",
    "right_shoulder",
    "left_elbow",
    "right_elbow",
    "left_wrist",
    "right_wrist",
    "left_pinky",
    "right_pinky",
    "left_index",
    "right_index",
    "left_thumb",
    "right_thumb",
    "left_hip",
    "right_hip",
    "left_knee",
    "right_knee",
    "left_ankle",
    "right_ankle",
    "left_heel",
    "right_heel",
    "left_foot_index",
    "right_foot_index",
]


@pytest.fixture
def text(tmp_path):
    def load(content, name="take.csv", **options):
        (tmp_path / name).write_bytes((content if isinstance(content, str) else "\n".join(content) + "\n").encode())
        return read(tmp_path / name, **options)

    return load


def assert_true(skeleton, rate, truth=TRUTH):
    np.testing.assert_allclose(joints(skeleton), truth, atol=1e-4)
    np.testing.assert_allclose(skeleton.times, np.arange(len(truth)) / rate, atol=1e-9)


def assert_frontal(skeleton):
    """The limbs are those of the person as seen from the front, at any size and place."""
    seen, true = (points - points[:, :1] for points in (joints(skeleton)[..., [0, 2]], TRUTH[..., 1:]))
    assert skeleton.flat
    np.testing.assert_allclose(seen * np.abs(true).max() / np.abs(seen).max(), true, atol=1e-3)


PLATE = nexus_section("Devices", ["Plate - CoP"], np.ones((300, 1, 3)), "mm", 1000)
ANGLES = nexus_section("Model Outputs", ["LKneeAngles", "RKneeAngles"], JUNK[:, :2], "deg")
TRAJECTORIES = nexus_section("Trajectories", NAMES, SKIN * 1000)
EVENTS = ["Events", "100", "Subject,Context,Name,Time (s),Description", "Pat,Left,Foot Strike,0.5,The heel lands", ""]


@pytest.mark.parametrize(
    "lines",
    [
        TRAJECTORIES,
        ["", *EVENTS, *PLATE, *ANGLES, *TRAJECTORIES],
        [*TRAJECTORIES, *ANGLES],
        [line + "," * (70 - line.count(",")) for line in ANGLES + TRAJECTORIES],
        [line.replace(",", ";").replace(".", ",") for line in ANGLES + TRAJECTORIES],
        [line.replace(",", "\t") for line in TRAJECTORIES],
    ],
    ids=["alone", "last", "first", "padded by a spreadsheet", "decimal commas", "tabs"],
)
def test_nexus_trajectories_among_other_sections(text, lines):
    assert_true(text(lines), 100)


def test_nexus_gaps_and_what_it_lacks(text):
    points = SKIN * 1000
    points[10:13, -1] = points[:, NAMES.index("LELB")] = np.nan
    skeleton = text([line.rstrip(",") for line in nexus_section("Trajectories", NAMES, points)])
    np.testing.assert_allclose(skeleton.joint("right_hand"), gliding(["right_hand"])[:, 0], atol=1e-4)
    assert np.isnan(skeleton.joint("left_elbow")).all()
    with pytest.raises(InputError, match=r"none of its sections holds positions: Events, Model Outputs"):
        text(EVENTS + ANGLES)
    with pytest.raises(InputError, match="no positions"):
        text(ANGLES)
    with pytest.raises(NoSignal):
        text(TRAJECTORIES[:5])


def test_a_last_row_that_breaks_off_is_dropped(text):
    assert_true(text("\n".join(TRAJECTORIES)[:-407]), 100, TRUTH[:-1])
    assert_true(text("\n".join(TRAJECTORIES).rstrip()), 100)


def test_names_above_axes_beside_a_time(text):
    head = [",".join(["time", *np.repeat(LIMBS, 3)]), ",x,y,z" * 12]
    assert_true(text(head + [",".join([str(i / 25), *cells(frame)]) for i, frame in enumerate(TRUTH)]), 25)


def motive(groups, space="Global", labelled=True):
    """`groups` holds a kind, names and points in metres. Bones and rigid bodies have rotations too."""
    columns = []
    for kind, names, points in groups:
        for number, (name, track) in enumerate(zip(names, y_up(points).swapaxes(0, 1), strict=True)):
            about = [kind, name, f"{number}:7A{number}F", "Ann:Hip" if kind == "Bone" else ""]
            if kind in ("Bone", "Rigid Body"):
                columns += [[*about, "Rotation", axis, *["0.5"] * 30] for axis in "XYZW"]
            columns += [[*about, "Position", axis, *cells(100 * one)] for axis, one in zip("XYZ", track.T, strict=True)]
            if kind == "Rigid Body":
                columns.append([*about, "Mean Marker Error", "", *["0.001"] * 30])
    labels = ["Type", "Name", "ID", "Parent"] if labelled else [""] * 4
    frames = [*[""] * 5, "Frame", *map(str, range(0, 60, 2))]
    times = [*labels, "", "Time (Seconds)", *cells(np.arange(30) / 120)]
    settings = "Format Version,1.23,Take Name,walk,Take Notes,,Capture Frame Rate,240.0,Export Frame Rate,120.0"
    rows = map(",".join, zip(frames, times, *columns, strict=True))
    return [f"{settings},Length Units,Centimeters,Coordinate Space,{space}", "", *rows]


BONES = ("Bone", [f"Ann:{name}" for name in MOTIVE_BONES], TRUTH)
SEEN = ("Marker", [*(f"Ann:{name}" for name in NAMES), "Unlabeled 1001"], np.hstack([SKIN, JUNK[:, :1]]))
SOLVED = ("Bone Marker", SEEN[1][:-1], SKIN + 0.05)
PROP = ("Rigid Body", ["Box"], JUNK[:, :1])
UNLABELLED = ("Marker", [f"Unlabeled {1000 + number}" for number in range(20)], JUNK[:, :20])


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("groups", [[BONES], [PROP, BONES, UNLABELLED], [PROP, BONES, SOLVED, SEEN]])
def test_motive_gives_its_bones_or_markers_and_no_rotation(text, groups, labelled):
    assert_true(text(motive(groups, labelled=labelled)), 120)


def test_motive_that_shows_no_body_says_why(text):
    with pytest.raises(InputError, match="global coordinates"):
        text(motive([BONES], "Local"))
    assert_true(text(motive([("Bone", BONES[1], JUNK[:, :12]), SEEN], "Local")), 120)
    with pytest.raises(InputError, match="no known rig or marker set: Unlabeled 1000"):
        text(motive([UNLABELLED]))
    other = ("Bone", [f"Bob:{name}" for name in MOTIVE_BONES], TRUTH + 1)
    with pytest.raises(InputError, match="several people"):
        text(motive([BONES, other]))
    assert_true(text(motive([BONES, other]), subject="Bob"), 120, TRUTH + 1)


@pytest.mark.parametrize("gap", ["0.000", "NULL", ""])
@pytest.mark.parametrize("clock", [True, False])
@pytest.mark.parametrize(("header", "types"), [(True, False), (False, False), (True, True), (False, True)])
def test_qualisys_with_and_without_header_and_clock(text, header, types, clock, gap):
    points = SKIN * 1000
    points[10:13, 0] = points[:, -1] = np.nan
    truth = TRUTH.copy()
    truth[:, LIMBS.index("right_hand")] = np.nan
    assert_true(text(qualisys(NAMES, points, header, clock, types, gap), "take.tsv"), 100, truth)


def test_qualisys_that_is_cut_or_not_3d(text):
    whole = qualisys(NAMES, SKIN * 1000, header=False)
    with pytest.raises(UnreadableFile, match="cut short"):
        text(whole[: len(whole) // 2], "take.tsv")
    with pytest.raises(InputError, match="three numbers for each"):
        text(whole.replace("\tRWRA", ""), "take.tsv")
    with pytest.raises(InputError, match="as 3D"):
        text(whole.replace("MARKER_NAMES", "CHANNEL_NAMES"), "take.tsv")


@pytest.mark.slow
def test_an_xsens_workbook(tmp_path):
    limbs = ["Shoulder", "Upper Arm", "Forearm", "Hand"], ["Upper Leg", "Lower Leg", "Foot", "Toe"]
    names = ["Pelvis", "L5", "L3", "T12", "T8", "Neck", "Head"]
    names += [f"{side} {part}" for limb in limbs for side in ("Right", "Left") for part in limb]
    columns = [f"{name} {axis}" for name in names for axis in "xyz"]
    positions = pd.DataFrame(gliding(LAYOUTS["xsens23"]).reshape(30, -1), columns=columns).rename_axis("Frame")
    with pd.ExcelWriter(tmp_path / "take.xlsx") as book:
        about = pd.DataFrame([["MVN version", "2021.2"], ["Suit Label", "Ann"], ["Frame Rate", "240"]])
        about.to_excel(book, sheet_name="General Information", header=False, index=False)
        (positions * 7).to_excel(book, sheet_name="Segment Velocity")
        positions.to_excel(book, sheet_name="Segment Position")
    assert_true(read(tmp_path / "take.xlsx"), 240)


def pixels(names, shift=0):
    """Frames × names × (x, y, confidence) of the person from the front, in a picture of 1280 × 720."""
    _, across, height = np.moveaxis(gliding(names), 2, 0)
    return np.dstack([600 + shift + 300 * across, 650 - 300 * height, np.full_like(across, 0.9)])


def deeplabcut(*people):
    parts = [name.replace("hand", "wrist").replace("foot", "ankle") for name in LIMBS]
    levels = {"scorer": ["DLC_resnet50"], "individuals": ["ann", "bob"], "bodyparts": parts}
    if len(people) == 1:
        del levels["individuals"]
    columns = pd.MultiIndex.from_product([*levels.values(), ["x", "y", "likelihood"]], names=[*levels, "coords"])
    return pd.DataFrame(np.hstack(people).reshape(30, -1), columns=columns).to_csv()


def test_deeplabcut_with_one_animal_or_several(text):
    ann = pixels(LIMBS)
    assert_frontal(text(deeplabcut(ann), rate=25))
    assert_frontal(text(deeplabcut(ann * np.nan, ann), rate=25))
    with pytest.raises(InputError, match="rate = 30"):
        text(deeplabcut(ann))
    bob = pixels(LIMBS, 300)
    bob[:, LIMBS.index("left_hand")] = 5, 5, 0.01
    with pytest.raises(InputError, match="several people: ann, bob"):
        text(deeplabcut(ann, bob), rate=25)
    assert_frontal(text(deeplabcut(ann, bob), rate=25, subject="ann"))
    assert np.isnan(text(deeplabcut(ann, bob), rate=25, subject="bob").joint("left_hand")).all()


def landmarks(world):
    """Frames × 33 × (x, y, z, visibility), as MediaPipe gives them."""
    ahead, across, height = np.moveaxis(gliding(LAYOUTS["mediapipe33"]) - gliding(["pelvis"]), 2, 0)
    if world:
        return np.dstack([across, -height, -ahead, np.ones_like(ahead)])
    return np.dstack([pixels(LAYOUTS["mediapipe33"])[..., :2] / [1280, 720], -ahead / 2, np.ones_like(ahead)])


def landmark_table(form, world):
    columns = [
        form.format(name=name, NAME=name.upper(), i=i, n=i + 1, part=part, p=part[0], P=part[0].upper())
        for i, name in enumerate(LANDMARKS)
        for part in ("x", "y", "z", "visibility")
    ]
    return pd.DataFrame(landmarks(world).reshape(30, -1), columns=columns)


def assert_world(skeleton):
    assert skeleton.root_relative and not skeleton.flat
    ahead, across, height = np.moveaxis(joints(skeleton), 2, 0)
    # Which way the person faces is the file's own business, so any turn about the vertical will do.
    true = TRUTH - gliding(["pelvis"])
    np.testing.assert_allclose(height, true[..., 2], atol=1e-9)
    np.testing.assert_allclose(np.hypot(ahead, across), np.hypot(true[..., 0], true[..., 1]), atol=1e-9)


@pytest.mark.parametrize(
    "form",
    [
        "{name}_{part}",
        "PoseLandmark.{NAME}.{part}",
        "{P}_{NAME}",
        "{p}{n}",
        "landmark_{i}_{part}",
        "pose_{p}{i}",
        "{i}_{name}_pos_{part}",
    ],
)
def test_mediapipes_landmarks_by_name_or_number(text, form):
    assert_world(text(landmark_table(form, True).to_csv(), rate=30))
    pictured = landmark_table(form, False).to_csv()
    with pytest.raises(InputError, match=r"fractions.*image_size"):
        text(pictured, rate=30)
    assert_frontal(text(pictured, rate=30, image_size=[1280, 720]))


def test_mediapipes_landmarks_beside_others_or_a_row_each(text, tmp_path):
    both = landmark_table("{name}_{part}", False).join(landmark_table("{name}_world_{part}", True))
    assert_world(text(both.to_csv(), rate=30))
    # As a model from before the check reads it.
    former = JointArrayReader(rate=30, world=False, check_body=False).read(tmp_path / "take.csv")
    assert not former.root_relative and not former.flat
    holistic = landmark_table("face_{i}_{part}", False).join(landmark_table("pose_{i}_{part}", True))
    assert_world(text(holistic.to_csv(), rate=30))
    for labels in (LANDMARKS, range(33)):
        rows = pd.MultiIndex.from_product([range(30), labels], names=["frame", "landmark"])
        long = pd.DataFrame(landmarks(True).reshape(-1, 4), rows, ["x", "y", "z", "visibility"])
        assert_world(text(long.to_csv(), rate=30))
    with pytest.raises(InputError, match="one person to a file"):
        text(pd.concat([long, long]).to_csv(), rate=30)


def test_rows_of_two_people_are_never_blended(text):
    one = landmark_table("{name}_{part}", True)
    both = pd.concat([(one * 0.8).assign(person_id=0), one.assign(person_id=1)]).sort_index().to_csv(index=False)
    with pytest.raises(InputError, match="several people: 0, 1"):
        text(both, rate=30)
    assert_world(text(both, rate=30, subject="1"))


def test_dates_and_counted_frames_give_the_times(text):
    table = landmark_table("{name}_{part}", True)
    dated = table.assign(timestamp=pd.date_range("2024-01-01 23:59:59", periods=30, freq="100ms"))
    np.testing.assert_allclose(text(dated.to_csv()).times, np.arange(30) / 10)
    assert text(table.assign(frame_count=range(0, 90, 3)).to_csv(), rate=30).times[1] == 0.1
    assert text(table.assign(frame_count=30).to_csv(), rate=10).times[1] == 0.1


def test_holistics_body_comes_before_its_face(text):
    values = np.hstack([landmarks(True), np.full((30, 468, 4), 0.5)]).reshape(30, -1)
    assert_world(
        text(pd.DataFrame(values, columns=[f"{p}{n}" for n in range(1, 502) for p in "xyzv"]).to_csv(), rate=30)
    )


@pytest.mark.parametrize("form", ["{name}_{part}", "{p}{n}"])
def test_limbs_that_mediapipe_guessed_do_not_stop_the_run(text, form):
    values = landmarks(True)
    values[:, 25:, :3] *= 0.25  # The legs are out of view.
    skeleton = text(pd.DataFrame(values.reshape(30, -1), columns=landmark_table(form, True).columns).to_csv(), rate=30)
    np.testing.assert_allclose(skeleton.joint("left_shoulder")[:, 2], -values[:, 11, 1])


def test_pixels_beside_a_depth_in_another_unit_are_flat(text):
    table = landmark_table("{name}_{part}", False) * np.tile([1280, 720, 1, 1], 33)
    assert_frontal(text(table.to_csv(), rate=30))


@pytest.mark.parametrize("ids", [(72057594037931101, 72057594037931102), (1, 1)], ids=["alike as floats", "the same"])
def test_ntus_two_bodies_are_never_blended(text, ids):
    walker = y_up(gliding(LAYOUTS["kinect25"]))
    still = np.tile(walker[0] + 1, (30, 1, 1))
    frames = [[(ids[0], one), (ids[1], other)] for one, other in zip(still, walker, strict=True)]
    if ids[0] != ids[1]:
        frames[10:20] = [bodies[::-1] for bodies in frames[10:20]]
    frames[25] = []
    assert_true(text(ntu(frames), "a.skeleton"), 30)
    assert_true(text(ntu(frames), "a.skeleton", person=2), 30, np.tile(TRUTH[0] + 1, (30, 1, 1)))
    with pytest.raises(NoSignal, match="only 2"):
        text(ntu(frames), "a.skeleton", person=3)


def test_an_ntu_file_without_a_person_costs_only_itself(text):
    with pytest.raises(NoSignal, match="nobody"):
        text(ntu([[]] * 3), "a.skeleton")
    crumpled = ntu([[(1, pose)] for pose in np.random.default_rng(0).normal(size=(30, 25, 3))])
    with pytest.raises(UnreadableFile, match="no person"):
        text(crumpled, "a.skeleton")
    with pytest.raises(UnreadableFile, match="cut short"):
        text(crumpled[:-500], "a.skeleton")


KINECT = y_up(gliding(LAYOUTS["kinect20"]))


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0)], ids=str)
@pytest.mark.parametrize("frames", [30, 20])
def test_axes_in_any_order_even_with_as_many_frames_as_joints(tmp_path, order, frames):
    stored = KINECT[:frames].transpose(order)
    savemat(tmp_path / "a.mat", {"d_skel": stored}, do_compression=frames == 20)
    np.savez_compressed(tmp_path / "a.npz", stored[None])
    assert_true(read(tmp_path / "a.mat", layout="kinect20", rate=30), 30, TRUTH[:frames])
    assert_true(read(tmp_path / "a.npz", rate=30), 30, TRUTH[:frames])


@pytest.mark.parametrize("name", ["a.mat", "a.npz"])
def test_other_variables_give_names_and_rate_and_rivals_are_asked_about(tmp_path, name):
    def load(variables, **options):
        savemat(tmp_path / name, variables) if name == "a.mat" else np.savez(tmp_path / name, **variables)
        return read(tmp_path / name, **options)

    variables = {"xyz": TRUTH, "labels": np.array(LIMBS), "fps": 50, "rotations": JUNK[:, :12], "camera": np.eye(3)}
    assert_true(load(variables), 50)
    with pytest.raises(InputError, match=r"several arrays: xyz \(30, 12, 3\), raw.*variable = "):
        load(variables | {"raw": TRUTH + 1})
    assert_true(load(variables | {"raw": TRUTH + 1}, variable="raw"), 50, TRUTH + 1)
    with pytest.raises(InputError, match="no variable 'xzy'"):
        load(variables, variable="xzy")
    seen = pixels(LAYOUTS["coco17"])
    seen[:, 9, 2] = 0.1
    skeleton = load({"keypoints": seen[..., :2], "scores": seen[..., 2], "time": np.arange(30) / 8})
    assert np.isnan(skeleton.joint("left_hand")).all() and skeleton.flat and skeleton.times[8] == 1


def test_the_struct_that_qualisys_saves(tmp_path):
    data = np.dstack([SKIN * 1000, np.full(SKIN.shape[:2], 0.2)]).transpose(1, 2, 0)
    markers = {"Labeled": {"Labels": np.array(NAMES, dtype=object), "Data": data}, "Unidentified": {"Data": data[:3]}}
    savemat(tmp_path / "a.mat", {"walk": {"FrameRate": 100.0, "Trajectories": markers, "Analog": {"Frequency": 2e3}}})
    assert_true(read(tmp_path / "a.mat"), 100)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("It was unpickled.",)


def test_pickles_and_matlab_7_3_are_named(tmp_path):
    np.savez(tmp_path / "a.npz", positions=np.array([Trap()]))
    with pytest.raises(InputError, match="pickled"):
        read(tmp_path / "a.npz", rate=30)
    np.savez(tmp_path / "a.npz", meta=np.array([Trap()]), positions=KINECT)
    assert_true(read(tmp_path / "a.npz", rate=30), 30)
    (tmp_path / "a.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM".ljust(388) + b"\x89HDF")
    with pytest.raises(InputError, match=r"7\.3.*'-v7'"):
        read(tmp_path / "a.mat", rate=30)
