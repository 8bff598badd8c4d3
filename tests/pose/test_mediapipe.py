"""The library's own back end. `make test-mediapipe` runs this in an environment of its own, without a network."""

import os

import numpy as np
import pytest

import cuefuse

pytestmark = pytest.mark.skipif(not os.environ.get("CUEFUSE_TEST_MEDIAPIPE"), reason="Run `make test-mediapipe`.")


def read(data, name, **options):
    return cuefuse.read(data / "video" / name, cuefuse.Skeleton, backend="mediapipe", **options)


def test_it_agrees_with_openpose_and_with_the_default(data, walk, from_openpose):
    skeleton = read(data, "walk_side.mp4")
    assert skeleton.joints == walk.joints and np.array_equal(skeleton.times, walk.times)
    assert from_openpose(skeleton).max() < 6
    assert np.nanmedian(np.linalg.norm(skeleton.image - walk.image, axis=2)) < 2
    assert np.nanmedian(np.linalg.norm(skeleton.positions - walk.positions, axis=2)) < 0.025


@pytest.mark.parametrize(("person", "seconds"), [(1, (5, 21)), (2, (21, 46))])
def test_it_keeps_to_one_person(data, person, seconds):
    skeleton = read(data, "people_come_and_go.mp4", person=person)
    seen = skeleton.times[np.isfinite(skeleton.joint("neck")[:, 0])]
    assert len(seen) > 80 and seconds[0] < seen[0] < seen[-1] < seconds[1]


def test_nobody_in_view_is_no_signal(data):
    with pytest.raises(cuefuse.NoSignal):
        read(data, "iphone_rotated.mov")
