import re
import tracemalloc

import pytest

from cuefuse.signals.timed import extent
from cuefuse_mocap.readers.bvh import BvhReader
from cuefuse_mocap.readers.c3d import C3dReader
from cuefuse_mocap.readers.mvnx import MvnxReader
from cuefuse_mocap.readers.openpose import OpenPoseReader
from cuefuse_mocap.readers.trc import TrcReader
from mocap.recordings import LIMBS, MIXAMO, bvh, gliding, rig, trc, write_openpose
from mocap.test_read_fuzzed import SAMPLES

READERS = {".bvh": BvhReader(), ".c3d": C3dReader(), ".mvnx": MvnxReader(), ".trc": TrcReader()}


@pytest.mark.parametrize("suffix", READERS)
def test_real_files_last_as_long_as_what_is_read(data, suffix):
    paths = list((data / "mocap").glob(f"*{suffix}"))
    stated = [READERS[suffix].duration(path) for path in paths]
    assert paths and stated == pytest.approx([extent(READERS[suffix].read(path))[1] for path in paths])


def long_mvnx(frames):
    head, _, rest = SAMPLES["a.mvnx"][1].decode().partition('<frame time="0">')
    body = rest[: rest.index("<frame ")]
    motion = "".join(f'<frame time="{7000 + 20 * i}" type="normal">{body}' for i in range(frames))
    return f'{head}<frame time="0" type="tpose">{body}{motion}</subject></mvnx>'


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_long_take_is_not_read_for_its_duration(tmp_path, encoding):
    texts = {".bvh": bvh(rig(*MIXAMO), 3600)[0], ".trc": trc(LIMBS, gliding(LIMBS, 7200)), ".mvnx": long_mvnx(6000)}
    for suffix, text in texts.items():
        (path := tmp_path / f"take{suffix}").write_text(text, encoding, newline="\r\n")
        tracemalloc.start()
        seconds = READERS[suffix].duration(path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert seconds == pytest.approx(120, abs=1e-3) and peak < path.stat().st_size / 2


@pytest.mark.parametrize("stated", ["0", "400", "9" * 30, "many"])
def test_a_wrong_count_of_frames_is_not_believed(tmp_path, stated):
    (path := tmp_path / "take.bvh").write_text(re.sub(r"Frames: \d+", f"Frames: {stated}", bvh(rig(*MIXAMO), 600)[0]))
    assert BvhReader().duration(path) == 20


def test_openpose_with_a_step_between_frames(tmp_path):
    assert OpenPoseReader(rate=30).duration(write_openpose(tmp_path / "clip", [[]] * 10, step=3)) == 1


def test_openpose_files_named_by_a_bare_number_are_one_clip(tmp_path):
    for frame in range(30):
        (tmp_path / f"{frame}.json").write_text('{"people": []}')
    assert OpenPoseReader(rate=30).duration(tmp_path) == 1


@pytest.mark.parametrize("suffix", READERS)
def test_a_damaged_file_has_no_duration(tmp_path, suffix):
    (path := tmp_path / f"take{suffix}").write_bytes(SAMPLES[f"a{suffix}"][1][:150])
    assert READERS[suffix].duration(path) is None
