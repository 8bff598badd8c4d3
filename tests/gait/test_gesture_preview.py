import av
import numpy as np
import pytest

import cuefuse
from cuefuse.signals.drawing import SIDE_COLOURS
from cuefuse_gait.labels import PAPER

pytestmark = pytest.mark.slow


def study(folder, path, start=""):
    (folder / "manifest.csv").write_text(f"id,subject,take,start\none,a,{path},{start}\n")
    config = {"manifest": str(folder / "manifest.csv"), "modalities": {"walk": {"kind": "gait", "input": "take"}}}
    return cuefuse.Engine.from_config(config, jobs=0)


def shown(path, colour):
    """For each frame, whether it has a patch of this colour."""
    with av.open(str(path)) as container:
        images = (frame.to_ndarray(format="rgb24").astype(int) for frame in container.decode(video=0))
        return np.array([(np.abs(image - colour).max(axis=2) < 40).sum() > 30 for image in images])


def test_a_row_s_video_has_its_gesture_named_while_it_lasts(data, tmp_path):
    study(tmp_path, data / "video/signer_hand_to_mouth.mp4").preview("one", tmp_path / "seen.mp4")
    first, second = np.array_split(shown(tmp_path / "seen.mp4", PAPER), 2)
    assert first.mean() > 0.3 and not first[0] and not second[-10:].any()


def test_motion_capture_is_a_stick_figure(data, tmp_path):
    path = data / "mocap/subject01_walk1.trc"
    engine = study(tmp_path, path, start=1)
    assert engine.preview("one", tmp_path / "seen.mp4") == ["walk: measured"]
    left = shown(tmp_path / "seen.mp4", SIDE_COLOURS["left"])
    assert left.all() and len(left) / 25 == pytest.approx(cuefuse.read(path, cuefuse.Skeleton).times[-1] - 1, abs=0.1)
    with pytest.raises(cuefuse.InputError, match="no row with the id 'two'"):
        engine.preview("two", tmp_path / "seen.mp4")
