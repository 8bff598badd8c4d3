import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuefuse.errors import InputError, NoSignal, UnreadableFile
from mocap.recordings import LIMBS, MIXAMO, bvh, joints, read, rig

TRUNK, ARM, LEG = MIXAMO
RIGS = {
    "Mixamo": rig(*MIXAMO, prefix="mixamorig:"),
    "rig: prefix": rig(*MIXAMO, prefix="rig:"),
    "dummy root": rig(f"Reference {TRUNK}", ARM, LEG, prefix="Character1_"),
    "roll bones": rig(TRUNK, ARM.replace("*Hand", "*ForeArmRoll *Hand"), LEG.replace("*Leg", "*UpLegRoll *Leg")),
    "Xsens": rig(
        "Hips=pelvis Chest=spine Neck=neck Head=head",
        "*Collar=clavicle *Shoulder=shoulder *Elbow=elbow *Wrist=hand",
        "*Hip=hip *Knee=knee *Ankle=foot *Toe=toe",
    ),
    "CMU": rig(TRUNK, ARM, f"^HipJoint {LEG}"),
    "Daz": rig(
        "hip=pelvis abdomen chest=spine neck=neck head=head",
        "^Collar=clavicle ^Shldr=shoulder ^ForeArm=elbow ^Hand=hand",
        "^Buttock ^Thigh=hip ^Shin=knee ^Foot=foot",
    ),
    "Biped": rig(
        "Pelvis=pelvis Spine=spine Neck=neck Head=head",
        "^~Clavicle=clavicle ^~UpperArm=shoulder ^~Forearm=elbow ^~Hand=hand",
        "^~Thigh=hip ^~Calf=knee ^~Foot=foot ^~Toe0=toe",
        prefix="Bip01 ",
    ),
    "SMPL": rig(
        "pelvis=pelvis spine1=spine neck=neck head=head",
        "*_collar=clavicle *_shoulder=shoulder *_elbow=elbow *_wrist=hand *_hand=fingertip",
        "*_hip=hip *_knee=knee *_ankle=foot *_foot=toe",
        prefix="m_avg_",
    ),
    "Rigify": rig(
        "spine=pelvis spine.003=spine spine.004=neck spine.005 spine.006=head",
        "shoulder.^=clavicle upper_arm.^=shoulder forearm.^=elbow hand.^=hand",
        "thigh.^=hip shin.^=knee foot.^=foot toe.^=toe",
    ),
    "Motive": rig(
        "Hip=pelvis Ab Chest=spine Neck=neck Head=head",
        "^Shoulder=clavicle ^UArm=shoulder ^FArm=elbow ^Hand=hand",
        "^Thigh=hip ^Shin=knee ^Foot=foot ^Toe=toe",
    ),
    "Character Creator": rig(
        "BoneRoot Hip=pelvis Waist Spine02=spine NeckTwist01=neck NeckTwist02 Head=head",
        "^_Clavicle=clavicle ^_Upperarm=shoulder ^_Forearm=elbow ^_Hand=hand",
        "^_Thigh=hip ^_Calf=knee ^_Foot=foot ^_ToeBase=toe",
        prefix="CC_Base_",
    ),
    "Leg is the thigh": rig(TRUNK, ARM, "*Leg=hip *Shin=knee *Foot=foot"),
    "Arm is the forearm": rig(TRUNK, "*Collar=clavicle *Shoulder=shoulder *Arm=elbow *Hand=hand", LEG),
}
TEXT, TRUTH = bvh(rig(*MIXAMO))


@pytest.fixture
def load(tmp_path):
    def from_text(text, encoding="utf-8", **options):
        (tmp_path / "take.bvh").write_bytes(text.encode(encoding))
        return read(tmp_path / "take.bvh", **options)

    return from_text


def assert_true(skeleton, truth=TRUTH, frames=slice(None)):
    names = [name for name in truth if name not in ("", "spine")]
    np.testing.assert_allclose(joints(skeleton, names), np.stack([truth[n][frames] for n in names], axis=1), atol=1e-6)


@pytest.mark.parametrize("name", RIGS)
def test_rigs_are_recognised(load, name):
    text, truth = bvh(RIGS[name])
    assert_true(load(text), truth)


@pytest.mark.slow
@given(st.integers(0, 999), st.sampled_from([None, "whole", "change"]), st.sampled_from([1, 0.01, 0.001, 0.0254]))
def test_any_rotation_orders_channels_and_common_unit(tmp_path_factory, seed, shifts, unit):
    text, truth = bvh(rig(*MIXAMO), unit=unit, shifts=shifts, seed=seed)
    (path := tmp_path_factory.mktemp("bvh") / "take.bvh").write_text(text)
    assert_true(read(path), truth)


def test_long_takes_are_right_throughout(load):
    text, truth = bvh(rig(*MIXAMO), frames=1100)
    assert_true(load(text, up="y", mirrored=False), truth)


def test_an_arbitrary_unit_gives_human_size_or_is_stated(load):
    text, truth = bvh(rig(*MIXAMO), unit=0.056)
    np.testing.assert_allclose(load(text).joint("head"), truth["head"], rtol=0.05)
    assert_true(load(text, units=0.056), truth)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" ", "\t").replace("\n", " \n\n"),
        lambda text: text.replace(".", ","),
        lambda text: text.replace("\n{", " {").lower(),
        lambda text: text.replace("Frames: 12", "Frames: 999999999999"),
        lambda text: text.replace("Frames: 12", "Frames: 3").rstrip(),
        lambda text: text.replace("End Site\n{\nOFFSET 0 0 0\n}\n", ""),
    ],
)
def test_files_as_programs_save_them(load, change):
    skeleton = load(change(TEXT))
    assert_true(skeleton)
    np.testing.assert_array_equal(skeleton.times, np.arange(12) / 30)


def test_a_cut_last_line_is_dropped_but_a_cut_file_is_damaged(load):
    assert_true(load(TEXT[:-40]), frames=slice(11))
    with pytest.raises(UnreadableFile, match=r"cut short in frame \d+ of 12"):
        load(TEXT[:-2000])


def test_a_t_pose_first_frame_gives_way_to_the_motion(load):
    lines = TEXT.splitlines()
    lines[-12] = re.sub(r"\S+", "0", lines[-12])
    skeleton = load("\n".join(lines))
    np.testing.assert_allclose(joints(skeleton), joints(load(TEXT)), atol=1e-3)


def test_unknown_names_are_listed_and_can_be_mapped(load):
    text, truth = bvh(rig(TRUNK, ARM, "*Oben=hip *Mitte=knee *Unten=foot"))
    with pytest.raises(InputError, match=r"(?s)take.bvh.*LeftOben, LeftMitte, LeftUnten.*joints = \{pelvis = "):
        load(text)
    assert_true(load(text, joints={"left_foot": "LeftUnten", "right_foot": "rightunten"}), truth)
    with pytest.raises(InputError, match="Did you mean 'LeftUnten'"):
        load(text, joints={"left_foot": "LeftUnte"})
    with pytest.raises(InputError, match="'LeftUnten' in the option joints is not a joint"):
        load(text, joints={"LeftUnten": "left_foot"})


def test_a_mapped_list_is_its_mean(load):
    skeleton = load(TEXT, joints={"pelvis": ["LeftUpLeg", "RightLeg"]})
    np.testing.assert_allclose(skeleton.joint("pelvis"), (TRUTH["left_hip"] + TRUTH["right_knee"]) / 2, atol=1e-6)


@pytest.mark.parametrize(("arm", "leg"), [(ARM, ""), ("", LEG)])
def test_half_a_body_is_enough(load, arm, leg):
    text, truth = bvh(rig(TRUNK, arm, leg))
    skeleton = load(text)
    assert_true(skeleton, truth)
    assert len(set(LIMBS) - set(skeleton.joints)) == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Frame Time"),
        (TEXT.replace("0.0333333", "0"), "frame rate"),
        (TEXT.replace("}\nMOTION", "MOTION"), "hierarchy"),
        (TEXT.replace("Xrotation", "Wrotation"), "unknown channel"),
        (TEXT[:-300] + "?" + TEXT[-300:], "motion is damaged"),
        ("ROOT a\n{\n" * 10_000 + "Frame Time: 0.1\n0", "nested"),
        ("ROOT a\n{\n}\n" * 100_000 + "Frame Time: 0.1\n0", "more than 4,096 joints"),
    ],
    ids=range(7),
)
def test_damage_is_named(load, text, message):
    with pytest.raises(UnreadableFile, match=message):
        load(text)


def test_no_frames_is_no_signal(load):
    with pytest.raises(NoSignal):
        load(TEXT[: TEXT.index("0.0333333") + 10])
