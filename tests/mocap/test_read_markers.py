"""C3D and TRC."""

import re
import struct

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cuefuse.errors import InputError, NoSignal, UnreadableFile
from cuefuse_mocap.readers.c3d_format import C3dFile
from cuefuse_mocap.readers.clusters import pivot
from cuefuse_mocap.readers.trc import TrcReader
from mocap.recordings import LIMBS, STANDING, gliding, joints, packed_c3d, read, trc, write_c3d, y_up

# On the left of the standing person: iliac spines, both sides of knee and ankle, heel, toe, acromion, elbow, wrist.
SKIN = [
    *[(0.0475, 0.125, 0.995), (-0.13, 0.04, 0.995), (0.04, 0.155, 0.5), (0.04, 0.045, 0.5), (0, 0.14, 0.08)],
    *[(0, 0.06, 0.08), (-0.05, 0.1, 0.02), (0.15, 0.11, 0.02), (0, 0.18, 1.4812), (-0.02, 0.22, 1.13)],
    (0.1, 0.24, 0.91),
]
SETS = {
    "Plug-in Gait": "*ASI *PSI *KNE *KNM *ANK *MED *HEE *TOE *SHO *ELB *WRA",
    "Helen Hayes": "*.ASIS *.PSIS *.Knee *.Knee.Medial *.Ankle *.Ankle.Medial *.Heel *.Toe *.Shoulder *.Elbow *.Wrist",
    "IOR": "*ASIS *PSIS *LE *ME *LM *MM *CA *SM *A *LEP *RSP",
    "CAST": "*_IAS *_IPS *_FLE *_FME *_FAL *_TAM *_FCC *_FM2 *_SAE *_HLE *_RSP",
    "Rajagopal": "*ASI *PSI *LFC *MFC *LMAL *MMAL *CAL *TOE *ACR *LEL *FAradius",
    "Motive": "Waist*Front Waist*Back *KneeOut *KneeIn *AnkleOut *AnkleIn *Heel *Toe *ShoulderTop *ElbowOut *WristIn",
}


def labels(names):
    return [name.replace("*", side) for side in "LR" for name in names.split()]


NAMES = labels(SETS["Plug-in Gait"])
MARKERS = gliding(NAMES, 100, dict(zip(NAMES, [*SKIN, *np.multiply(SKIN, [1, -1, 1])], strict=True)))
TRUTH = gliding(LIMBS, 100)


def assert_true(skeleton, truth=TRUTH, within=1e-4):
    np.testing.assert_allclose(joints(skeleton), truth, atol=within)


@pytest.fixture
def c3d(tmp_path):
    def load(names=NAMES, points=MARKERS * 1000, unit="mm", **options):
        return read(write_c3d(tmp_path / "take.c3d", names, points, unit), **options)

    return load


@pytest.fixture
def from_trc(tmp_path):
    def load(text, **options):
        (tmp_path / "take.trc").write_bytes(text.encode())
        return read(tmp_path / "take.trc", **options)

    return load


@pytest.mark.parametrize("name", SETS)
def test_marker_sets_give_the_joints_within(c3d, name):
    assert_true(c3d(labels(SETS[name])))


def test_outer_markers_alone_are_enough(c3d):
    kept = [place for place, name in enumerate(NAMES) if name[1:] not in ("KNM", "MED")]
    assert_true(c3d([NAMES[place] for place in kept], MARKERS[:, kept] * 1000), within=0.005)


@pytest.mark.parametrize(("unit", "factor"), [("m", 1), ("mm", 1000), ("", 100), ("mm", 1), ("m", 1000)])
def test_units_are_as_stated_unless_that_is_no_human(c3d, unit, factor):
    assert_true(c3d(points=y_up(MARKERS) * factor, unit=unit))


def test_a_small_child_keeps_the_stated_size(c3d):
    assert_true(c3d(points=MARKERS * 450), TRUTH * 0.45)


@pytest.mark.parametrize("blank", [0, np.nan])
def test_short_gaps_are_filled_and_long_ones_are_nan(c3d, blank):
    points, truth = MARKERS * 1000, TRUTH.copy()
    points[10:20, NAMES.index("LASI")] = points[40:90, NAMES.index("RELB")] = blank
    truth[40:90, LIMBS.index("right_elbow")] = np.nan
    assert_true(c3d(points=points), truth)
    assert np.isnan(c3d(points=points, max_gap=0).joint("pelvis")[10:20]).all()


def test_prefixes_props_and_model_outputs_do_no_harm(c3d):
    names = [*(f"Ann Lee:{name}" for name in NAMES), "Chair:Head", "LKneeAngles", "LHipMoment", "*57"]
    assert_true(c3d(names, np.hstack([MARKERS * 1000, np.full((100, 4, 3), 7e4)])))


def test_one_of_two_people_must_be_chosen(c3d):
    names = [f"{person}:{name}" for person in ("Ann", "Bob") for name in NAMES]
    points = np.hstack([MARKERS, MARKERS + 1]) * 1000
    with pytest.raises(InputError, match=r"several people: ann, bob.*subject"):
        c3d(names, points)
    assert_true(c3d(names, points, subject="Bob"), TRUTH + 1)


def test_a_repeated_label_is_a_piece_of_the_track_or_else_ignored(from_trc):
    elbow = NAMES.index("LELB")
    points = np.hstack([MARKERS, MARKERS[:, [elbow]], MARKERS[:, :1] + 1])
    points[50:, elbow] = points[:50, -2] = np.nan
    assert_true(from_trc(trc([*NAMES, "LELB", "LASI"], points, "m")))


def test_keypoints_from_one_camera_are_flat(from_trc):
    points = (y_up(TRUTH) + np.random.default_rng(0).normal(0, 0.01, TRUTH.shape)) * [1, 1, 0]
    skeleton = from_trc(trc(LIMBS, points, "m"))
    assert skeleton.flat and not skeleton.positions[..., 1].any()
    assert (skeleton.joint("neck") - skeleton.joint("pelvis"))[:, 2].mean() == pytest.approx(0.5, abs=0.03)


def test_unknown_markers_are_listed_and_can_be_mapped(c3d):
    names = [f"M{place}" for place in range(len(NAMES))]
    with pytest.raises(InputError, match=r"(?s)M0, M1, .*M21.*joints = \{"):
        c3d(names)
    skeleton = c3d(names, joints={"left_knee": ["M2", "M3"], "left_foot": ["M4", "M5"]})
    np.testing.assert_allclose(joints(skeleton, LIMBS[4:6]), TRUTH[:, 4:6], atol=1e-4)


def test_nobody_seen_is_no_signal(c3d):
    with pytest.raises(NoSignal):
        c3d(points=0 * MARKERS)


@pytest.mark.parametrize("processor", [84, 85, 86])
@pytest.mark.parametrize("scale", [-1, 0.1])
def test_c3d_of_every_processor_in_floats_or_integers(tmp_path, processor, scale):
    points, truth = MARKERS * 1000, TRUTH.copy()
    points[:30, NAMES.index("LELB")] = truth[:30, LIMBS.index("left_elbow")] = np.nan
    (tmp_path / "take.c3d").write_bytes(packed_c3d(NAMES, points, processor, scale))
    skeleton = read(tmp_path / "take.c3d")
    assert_true(skeleton, truth)
    assert skeleton.times[-1] == 99 / 50


def test_c3d_longer_than_its_header_can_count(tmp_path):
    points = np.tile(gliding(LIMBS[2:6], 10), (7001, 1, 1)) * 1000
    (tmp_path / "take.c3d").write_bytes(packed_c3d(LIMBS[2:6], points, 84, 0.1))
    assert len(read(tmp_path / "take.c3d").times) == 70_010


@pytest.mark.parametrize("size", [0, 300, 600, 20_000])
def test_a_cut_c3d_is_damaged(tmp_path, size):
    (tmp_path / "take.c3d").write_bytes(packed_c3d(NAMES, MARKERS, 84, -1)[:size])
    with pytest.raises(UnreadableFile):
        read(tmp_path / "take.c3d")


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\t\r\n"),
        lambda text: text.replace(".", ","),
        lambda text: text.replace("\t", "  "),
        lambda text: text.replace("\t\t\t", "\t").replace("\n\n", "\n").rstrip(),
        lambda text: text.replace("\t100\t22", "\t7\t22"),
    ],
)
def test_trc_as_programs_save_it(from_trc, change):
    skeleton = from_trc(change(trc(NAMES, y_up(MARKERS) * 1000)))
    assert_true(skeleton)
    np.testing.assert_array_equal(skeleton.times, np.arange(100) / 60)


def test_trc_with_empty_cells_short_rows_and_a_cut_last_line(from_trc):
    points, truth = MARKERS * 1000, TRUTH.copy()
    points[:40, -1] = truth[:40, LIMBS.index("right_hand")] = points[50:53, 0] = np.nan
    text = trc(NAMES, points).replace("\t\t\t\n", "\n")
    assert_true(from_trc(text[:-50]), truth[:-1])
    with pytest.raises(UnreadableFile, match="cut short"):
        from_trc(text[:-5000])


@pytest.mark.parametrize(
    "labelled", [("X2\tY2\tZ2", "X2\tZ2\tY2"), ("X1\tY1\tZ1\tX2\tY2\tZ2", "X2\tY2\tZ2\tX1\tY1\tZ1"), ("Y3", "Y4")]
)
def test_trc_with_coordinates_out_of_order_is_refused(from_trc, labelled):
    with pytest.raises(UnreadableFile, match=r"out of order at [XYZ]\d, column \d+"):
        from_trc(trc(NAMES, MARKERS, "m").replace(*labelled))


def test_trc_with_time_before_frame_is_refused_but_labels_may_skip_deleted_markers(from_trc):
    text = trc(NAMES, MARKERS, "m")
    with pytest.raises(UnreadableFile, match="frame numbers stand under Time"):
        from_trc(re.sub(r"(?m)^(\d+)\t(\d\.\d+)\t", r"\2\t\1\t", text))
    assert_true(from_trc(text.replace("X22\tY22\tZ22", "X30\tY30\tZ30")))


def test_trc_of_joint_centres_is_taken_as_it_is(from_trc):
    names = labels("*Shoulder *Elbow *Wrist *Hip *Knee *Ankle *Heel *BigToe")
    sources = [*LIMBS[:6], "left_heel", "left_toe", *LIMBS[6:], "right_heel", "right_toe"]
    assert_true(from_trc(trc(names, y_up(gliding(sources, 100)), "m")))


def test_trc_with_commas_or_semicolons_between_cells(from_trc, tmp_path):
    points = y_up(MARKERS) * 1000
    points[40:43, 2] = np.nan
    text = trc(NAMES, points)
    for saved in (text.replace("\t", ","), text.replace(".", ",").replace("\t", ";")):
        assert_true(from_trc(saved))
        assert TrcReader().duration(tmp_path / "take.trc") == pytest.approx(100 / 60, abs=1e-3)


@pytest.mark.parametrize("stated", [1.0, -1.0])
def test_c3d_whose_point_scale_is_not_its_headers(tmp_path, stated):
    import ezc3d

    path = write_c3d(tmp_path / "take.c3d", NAMES, MARKERS * 1000)
    raw = bytearray(path.read_bytes())
    start = 512 * (struct.unpack_from("<H", raw, 16)[0] - 1)
    struct.pack_into("<f", raw, 12, 7.0)
    struct.pack_into("<f", raw, raw.index(b"\x01SCALE") + 10, stated / 10)
    if stated > 0:
        raw[start:] = np.pad(MARKERS * 10_000, [(0, 0), (0, 0), (0, 1)]).round().astype("<i2").tobytes()
    path.write_bytes(raw)
    expected = ezc3d.c3d(str(path))["data"]["points"][:3].T
    np.testing.assert_allclose(C3dFile(path).points(list(range(len(NAMES)))), expected, atol=1e-3)
    assert_true(read(path), within=3e-4)


@pytest.mark.parametrize("first", [65_500, 70_000, 140_000])
@pytest.mark.parametrize("header", ["wrapped", "stuck"])
def test_a_c3d_excerpt_that_lies_past_frame_65535(tmp_path, first, header):
    import ezc3d

    few = NAMES[:7] + NAMES[11:18]  # So that the last block's padding is as long as a frame or two.
    points = MARKERS[:97, [NAMES.index(name) for name in few]] * 1000
    path = write_c3d(tmp_path / "take.c3d", few, points)
    expected = ezc3d.c3d(str(path))["data"]["points"][:3].T
    raw = bytearray(path.read_bytes())
    ends = [frame % 2**16 if header == "wrapped" else min(frame, 65_535) for frame in (first, first + 96)]
    struct.pack_into("<2H", raw, 6, *ends)
    path.write_bytes(raw)
    np.testing.assert_allclose(C3dFile(path).points(list(range(len(few)))), expected)
    np.testing.assert_allclose(read(path).times, np.arange(97) / 100)


def test_a_c3d_excerpts_length_is_its_trials_even_if_other_data_follows(tmp_path):
    import ezc3d

    file = ezc3d.c3d(str(write_c3d(tmp_path / "take.c3d", NAMES, MARKERS * 1000)))
    for name, low in {"ACTUAL_START_FIELD": 4465, "ACTUAL_END_FIELD": 4554}.items():
        parameter = ezc3d.ezc3d.Parameter(name)
        parameter.set([low, 1])
        file.c3d_swig.parameter("TRIAL", parameter)
    file.c3d_swig.write(str(tmp_path / "take.c3d"))
    raw = bytearray((tmp_path / "take.c3d").read_bytes())
    struct.pack_into("<2H", raw, 6, 65_535, 65_535)
    (tmp_path / "take.c3d").write_bytes(raw)
    assert_true(read(tmp_path / "take.c3d"), TRUTH[:90])


def test_a_hinge_is_found_between_two_clusters():
    knee, phase = np.array(STANDING["left_knee"]), np.linspace(0, 6, 50)[:, None]
    cluster = np.array([[0.05, 0.05, 0.2], [-0.03, 0.08, 0.15], [0.06, 0.02, 0.1]])
    thigh, shank = (Rotation.from_euler("y", angles) for angles in (0.4 * np.sin(phase), 0.6 * np.cos(phase) + 0.6))
    upper, lower = [knee + thigh.apply(m) for m in cluster], [knee + shank.apply(-m) for m in cluster]
    guess = np.tile(knee + np.array([-0.08, 0, 0.03]), (50, 1))
    assert np.abs(pivot(upper, lower, guess) - knee).max() < 0.01
