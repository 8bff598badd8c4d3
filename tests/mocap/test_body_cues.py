from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import cuefuse
from cuefuse import NoSignal, Skeleton
from cuefuse.geometry import BODY, INDEX
from cuefuse_mocap.body.extractor import BodyCues
from mocap.sitters import fidgeting, posed, without

TIMES = np.arange(240) / 60
LEGS = ("hip", "knee", "foot", "toe")


def series(skeleton, **options):
    features = BodyCues(**options).extract(skeleton)
    return pd.DataFrame(features.frames, features.times, features.columns)


def summary(skeleton, **options):
    return pd.Series(BodyCues(**options).extract(skeleton).summary)


def unmeasured(skeleton):
    return set(series(skeleton).columns[series(skeleton).isna().all()])


def test_there_are_67_cues_with_five_statistics_each():
    frames, named = series(fidgeting(TIMES)), summary(fidgeting(TIMES))
    kinds = Counter(name.split("_")[0] for name in frames)
    assert kinds == {"movement": 30, "angle": 10, "distance": 12, "symmetry": 15}
    assert frames.index.to_numpy() == pytest.approx(np.arange(20) / 5)
    low, high = frames.min(), frames.max()
    statistics = {"mean": frames.mean(), "min": low, "max": high, "range": high - low, "std": frames.std(ddof=0)}
    expected = {f"{cue}_{name}": values[cue] for cue in frames for name, values in statistics.items()}
    assert len(named) == 335
    assert named.to_dict() == pytest.approx(expected, abs=1e-6)


def test_a_held_pose_has_its_closed_forms():
    """The left forearm (0.25 m) points forward, and the right thigh (0.42 m) outward."""
    cues = series(posed(TIMES, left_hand=(1, 0, 0), right_knee=(0, -1, 0))).iloc[1]
    angles = {"neck": 0, "left_shoulder": 90, "right_shoulder": 90, "left_elbow": 90, "right_elbow": 0}
    angles |= {"left_hip": 90, "right_hip": 0, "left_knee": 0, "right_knee": 90, "average": 50}
    assert cues.filter(like="angle").to_dict() == pytest.approx({f"angle_{k}": v for k, v in angles.items()})
    apart = [
        *[(0.18, 0.46)] * 2,
        *[(0.25, 0.36, 0.25), (0.25, 0.36), (0.36, 0.25), (0.25, 0.09, 0.6), (0.33, 0.07)],
        *[(0.6, 0.42), (0.6, 0.42), (0.09, 0.83), (0.51, 0.41)],
    ]
    distances = [np.linalg.norm(vector) for vector in apart]
    assert cues.filter(like="distance").tolist() == pytest.approx([*distances, np.mean(distances)])
    uneven = {"hand": 0.25, "knee": 0.42, "foot": 0.42, "toe": 0.42, "average": (0.25 + 2 * 0.42) / 12}
    for name, value in cues.filter(like="symmetry").items():
        assert value == pytest.approx(np.sqrt(2) * uneven.get(name.removeprefix("symmetry_"), 0))
    assert not cues.filter(like="movement").any()


def test_a_lean_of_the_head_is_twice_as_far_from_its_mirror_image():
    cues = series(posed(TIMES, head=(0, 1, np.sqrt(3)))).iloc[0]
    assert cues[["angle_neck", "symmetry_head"]].tolist() == pytest.approx([30, 0.12])


@pytest.mark.parametrize("rate", [5, 10])
def test_a_circling_forearm_moves_by_its_chord_wherever_the_body_walks(rate):
    body = posed(TIMES, left_hand=np.column_stack([np.cos(2 * TIMES), np.sin(2 * TIMES), 0 * TIMES]))
    body = replace(body, positions=body.positions + TIMES[:, None, None])
    moved = series(body, rate=rate).filter(like="movement").iloc[1:]
    some = [f"movement_{name}" for name in ("left_hand", "left_arm", "upper_body", "full_body")]
    np.testing.assert_allclose(moved[some], 2 * 0.25 * np.sin(1 / rate))
    assert not moved.drop(columns=some).any(axis=None)


@pytest.mark.slow
@given(st.integers(0, 1000), st.sampled_from([(), ("clavicle", "toe"), (*LEGS, "pelvis")]))
def test_position_heading_and_size_change_nothing(seed, missing):
    random = np.random.default_rng(seed)
    lengths = random.uniform(0.5, 2, 1 if missing else len(BODY))
    other = fidgeting(TIMES, seed, lengths)
    turn = Rotation.from_euler("z", random.uniform(0, 7)).as_matrix()
    other = replace(other, positions=other.positions @ turn + random.normal(0, 10, 3))
    np.testing.assert_allclose(summary(without(other, *missing)), summary(without(fidgeting(TIMES, seed), *missing)))


def assert_alike(one, other, metres, degrees):
    assert one.isna().equals(other.isna())
    limits = np.where(one.index.str.startswith("angle"), degrees, metres)
    assert not one.index[(one - other).abs() > limits].tolist()


@pytest.mark.parametrize("rate", [24, 30, 100, 120, None])
def test_the_source_rate_changes_nothing(rate):
    uneven = np.cumsum(np.random.default_rng(0).uniform(0.005, 0.05, 300))
    times = np.arange(4 * rate) / rate if rate else np.append(0, uneven[uneven < 4])
    assert_alike(summary(fidgeting(times)), summary(fidgeting(TIMES)), 5e-4, 0.1)


@pytest.mark.parametrize("start", [0, 7.03])
@pytest.mark.parametrize("rate", [5, 15, 25, 60])
def test_a_source_is_not_smoothed_where_its_own_frames_will_do(rate, start):
    """The forearm (0.25 m) swings through a right angle from each fifth of a second to the next."""
    turn = np.pi / 4 * np.cos(5 * np.pi * np.arange(4 * rate) / rate)
    body = posed(start + np.arange(4 * rate) / rate, left_hand=np.column_stack([np.cos(turn), np.sin(turn), 0 * turn]))
    np.testing.assert_allclose(series(body)["movement_left_hand"].iloc[1:], [0.25 * np.sqrt(2)] * 19)


def test_two_formats_of_one_take_give_the_same_cues(data):
    one, other = (cuefuse.read(data / f"mocap/xsens_v4_upper_body.{kind}", Skeleton) for kind in ("mvnx", "bvh"))
    assert_alike(summary(one), summary(other), 0.004, 0.5)


@pytest.mark.parametrize("rate", [0.5, 5])
def test_there_is_no_movement_across_a_gap(rate):
    body = Skeleton.join([posed(TIMES), posed(TIMES + 4.5, left_elbow=(0, 1, 0))])
    cues = summary(body, rate=rate)
    assert cues["movement_left_hand_max"] == 0
    assert cues["angle_left_shoulder_range"] == pytest.approx(90)


def test_missing_joints_cost_only_the_cues_that_need_them():
    body = fidgeting(TIMES)
    assert unmeasured(without(body, "clavicle", "toe")) == {"movement_left_toe", "movement_right_toe", "symmetry_toe"}
    lost = unmeasured(without(body, "left_hand"))
    assert lost == {name for name in series(body) if "left_hand" in name or "average" in name} | {
        *("movement_left_arm", "movement_upper_body", "movement_full_body", "angle_left_elbow", "symmetry_hand")
    }
    pd.testing.assert_frame_equal(
        series(without(body, "left_hand")).drop(columns=lost), series(body).drop(columns=lost)
    )
    lost = unmeasured(without(body, "left_elbow"))
    assert {"angle_left_shoulder", "angle_left_elbow"} <= lost
    assert "movement_left_hand" not in lost


@pytest.mark.slow
@given(st.integers(0, 1000))
def test_joints_that_come_and_go_leave_holes_and_shift_nothing(seed):
    times = np.arange(0.1, 20, 0.2)
    body, flickering = fidgeting(times, seed), fidgeting(times, seed)
    flickering.positions[np.random.default_rng(seed).random((len(times), len(BODY))) < 0.03] = np.nan
    seen = series(flickering)
    assert seen.notna().any().all()
    pd.testing.assert_frame_equal(seen, series(body).where(seen.notna()))


def test_a_seated_person_without_hips_is_measured_from_the_neck():
    body = fidgeting(TIMES)
    upper = without(body, *LEGS, "pelvis", "l5", "l3", "t12", "t8")
    cues = series(upper)
    same = ["angle_left_elbow", "angle_right_shoulder", "distance_left_hand_to_right_elbow"]
    assert_alike(cues[same].mean(), series(body)[same].mean(), 0.03, 1e-9)
    totals = cues[["movement_head", "movement_left_arm", "movement_right_arm"]].sum(axis=1, skipna=False)
    np.testing.assert_allclose(cues["movement_upper_body"], totals)
    assert cues[["movement_upper_body", "symmetry_hand", "symmetry_head"]].iloc[1:].gt(0).all(axis=None)
    assert {"movement_neck", "movement_torso", "movement_full_body", "angle_left_hip"} <= unmeasured(upper)
    # Hips that show now and then, or a chosen root, give the same upper body.
    glimpsed = fidgeting(TIMES)
    glimpsed.positions[60:, [INDEX[joint] for joint in BODY if joint not in upper.joints]] = np.nan
    kept = cues.dropna(axis=1, how="all")
    for other in (series(glimpsed), series(body, root="neck")):
        pd.testing.assert_frame_equal(other[kept.columns], kept)


def test_a_flat_view_keeps_foreshortening_and_has_symmetry_only_from_the_front():
    body = posed(TIMES, left_hand=(0.8, 0, -0.6))
    front, side = (replace(body, positions=1.4 * body.positions * kept, flat=True) for kept in ((0, 1, 1), (1, 0, 1)))
    assert summary(front)["symmetry_hand_mean"] == pytest.approx(0.25 * (1 - 0.6))
    assert summary(side).filter(like="symmetry").isna().all()
    assert summary(side)["angle_left_elbow_mean"] == pytest.approx(np.degrees(np.arccos(0.6)))


def test_a_few_frames_show_posture_and_no_change():
    cues = summary(fidgeting(TIMES[:3]))
    assert cues["angle_left_elbow_mean"] > 0
    assert cues.filter(regex="^movement|_std$|_range$").isna().all()


@pytest.mark.parametrize(
    "body",
    [
        Skeleton(np.full((240, 23, 3), np.nan), BODY, TIMES),
        Skeleton(np.zeros((240, 23, 3)), BODY, TIMES),
        Skeleton(np.ones((240, 1, 3)), ["nose"], TIMES),
        Skeleton(np.zeros((0, 23, 3)), BODY, []),
    ],
)
def test_nothing_to_measure_is_no_signal(body):
    with pytest.raises(NoSignal):
        BodyCues().extract(body)


@pytest.mark.slow
def test_the_example_study_fuses_skeleton_and_inertial_sensor(data):
    study = Path(__file__).parents[2] / "examples/utd-mhad/study.toml"
    metrics = cuefuse.Engine.from_config(study, manifest=data / "utd-mhad/manifest.csv", jobs=0).evaluate().metrics
    lanes = {name: figures["accuracy"] for name, figures in metrics["modalities"].items()}
    assert lanes["body"] >= 0.78
    assert metrics["fused"]["accuracy"] >= 0.95 > max(lanes.values())
    assert not metrics["warnings"]


def test_a_lane_compares_only_cues_that_were_measured_alike(tmp_path):
    from dataclasses import replace

    import studies
    from cuefuse import Engine

    times, rows = np.arange(40) / 10, studies.people(10)
    for number, row in enumerate(rows):
        row["body"] = fidgeting(times, number, left_hand=3 if row["label"] == "lie" else 1)
    Engine.from_config({"modalities": {"body": {"input": "body"}}}, jobs=0).fit(rows).save(tmp_path / "model")
    engine, body = Engine.load(tmp_path / "model"), fidgeting(times, 99, left_hand=3)
    whole, seated = (
        engine.predict({"body": each}).modalities["body"]
        for each in (body, without(body, "pelvis", "l5", "l3", "hip", "knee", "foot", "toe"))
    )
    assert 0 < sum(seated.details["votes"].values()) < sum(whole.details["votes"].values())
    flat = engine.predict({"body": replace(body, positions=body.positions * (0, 1, 1), flat=True)})
    assert flat.modalities["body"].absent == "it is measured in a flat picture, and the lane in three dimensions"
