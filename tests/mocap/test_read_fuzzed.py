"""Whatever is done to a file's bytes, it gives a sound skeleton or a plain refusal, and no warning."""

import io
import json
import random
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from cuefuse.errors import CuefuseError
from cuefuse.layouts import LAYOUTS
from cuefuse_mocap.readers.arrays import JointArrayReader
from cuefuse_mocap.readers.bvh import BvhReader
from cuefuse_mocap.readers.c3d import C3dReader
from cuefuse_mocap.readers.mvnx import MvnxReader
from cuefuse_mocap.readers.ntu import NtuReader
from cuefuse_mocap.readers.openpose import OpenPoseReader
from cuefuse_mocap.readers.trc import TrcReader
from mocap.recordings import LIMBS, MIXAMO, bvh, gliding, nexus_section, ntu, packed_c3d, qualisys, rig, trc

POINTS = gliding(LIMBS, 3)
MARKERS = ["LSHO", "LELB", "LWRA", "LASI", "LKNE", "LANK", "RSHO", "RELB", "RWRA", "RASI", "RKNE", "SACR"]
INSERTS = [b"", b"\n", b"\t", b" ", b"{", b"}", b"-", b"0", b"nan", b"inf", b"e308", b",", b'"', b"<", b"\xff"]


def samples():
    rows = [" ".join(map(str, row.ravel())) for row in POINTS]
    segments = "".join(f'<segment label="{name}"/>' for name in LIMBS)
    frames = "".join(f'<frame time="{20 * i}"><position>{row}</position></frame>' for i, row in enumerate(rows))
    mvnx = f'<mvnx><subject frameRate="50"><segments>{segments}</segments>{frames}</subject></mvnx>'
    header = " ".join(f"{joint}_{axis}" for joint in LIMBS for axis in "xyz")
    sheet = "\n".join(f"{time} {row}" for time, row in zip(["time", 0, 0.1, 0.2], [header, *rows], strict=True))
    keypoints = np.abs(gliding(LAYOUTS["coco18"], 1)[..., [1, 2, 2]]).round(2).ravel().tolist()
    np.save(array := io.BytesIO(), gliding(LAYOUTS["kinect20"], 2))
    variables = {"take": {"joints": POINTS, "names": np.array(LIMBS, dtype=object), "fps": 30}}
    savemat(matlab := io.BytesIO(), variables)
    savemat(packed := io.BytesIO(), variables, do_compression=True)
    np.savez(archive := io.BytesIO(), joints=POINTS, names=LIMBS, fps=30)
    sections = nexus_section("Devices", ["Plate"], POINTS[:, :1], "N") + nexus_section("Trajectories", LIMBS, POINTS)
    return {
        "a.mat": (JointArrayReader(), matlab.getvalue()),
        "packed.mat": (JointArrayReader(), packed.getvalue()),
        "a.npz": (JointArrayReader(), archive.getvalue()),
        "a.skeleton": (NtuReader(), ntu([[(1, pose)] for pose in gliding(LAYOUTS["kinect25"], 2)]).encode()),
        "nexus.csv": (JointArrayReader(), "\n".join(sections).encode()),
        "a.tsv": (JointArrayReader(), qualisys(LIMBS, POINTS, header=False).encode()),
        "a.bvh": (BvhReader(), bvh(rig(*MIXAMO), frames=2)[0].encode()),
        "a.trc": (TrcReader(), trc(MARKERS, POINTS).encode()),
        "a.c3d": (C3dReader(), packed_c3d(MARKERS, POINTS, 84, -1)),
        "a.mvnx": (MvnxReader(), mvnx.encode()),
        "a.csv": (JointArrayReader(), sheet.replace(" ", ",").encode()),
        "a.npy": (JointArrayReader("kinect20", 30), array.getvalue()),
        "0.json": (OpenPoseReader(30), json.dumps({"people": [{"pose_keypoints_2d": keypoints}] * 2}).encode()),
    }


SAMPLES = samples()


def damaged(raw, seed):
    rng, raw = random.Random(seed), bytearray(raw)
    for _ in range(rng.randint(1, 4)):
        place = rng.randrange(len(raw) // rng.choice([1, 1, 3, 40]) + 1)
        if rng.random() < 0.5:
            raw[place : place + 1] = rng.randbytes(1)
        else:
            raw[place : place + rng.choice([0, 1, 5, 60])] = rng.choice(INSERTS)
    return raw


def attempt(folder, name, raw):
    (folder / name).write_bytes(raw)
    return SAMPLES[name][0].read(folder if name.endswith("json") else folder / name)


@pytest.mark.parametrize("name", SAMPLES)
def test_the_samples_are_whole(tmp_path, name):
    assert np.isfinite(attempt(tmp_path, name, SAMPLES[name][1]).joint("left_elbow")).all()


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=80)
@given(seed=st.integers(0, 2**32))
def test_damage_is_refused_or_harmless(tmp_path_factory, name, seed):
    (folder := tmp_path_factory.getbasetemp() / "fuzzed").mkdir(exist_ok=True)
    with suppress(CuefuseError):
        skeleton = attempt(folder, name, damaged(SAMPLES[name][1], seed))
        assert np.isfinite(skeleton.positions).any() and not np.isinf(skeleton.positions).any()
        assert skeleton.times[0] == 0


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_negative_shape_and_a_body_of_no_size_are_refused(tmp_path):
    with pytest.raises(CuefuseError, match="not a plain NumPy array"):
        attempt(tmp_path, "a.npy", SAMPLES["a.npy"][1].replace(b"(2, 20", b"(-2,20"))
    with pytest.raises(CuefuseError, match="damaged") as refusal:
        attempt(tmp_path, "a.npy", SAMPLES["a.npy"][1].replace(b"False", b"Falsy"))
    assert "ast." not in str(refusal.value)
    np.save(array := io.BytesIO(), gliding(LAYOUTS["kinect20"], 2) * -1e-155)
    with pytest.raises(CuefuseError, match="tell its size"):
        attempt(tmp_path, "a.npy", array.getvalue())
