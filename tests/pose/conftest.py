import json

import numpy as np
import pytest

import cuefuse
from cuefuse.threads import with_cores


@pytest.fixture(scope="session")
def clip(data):
    return lambda name: cuefuse.read(data / "video" / name, cuefuse.Video)


@pytest.fixture(scope="session")
def walk(data):
    return with_cores(1, lambda: cuefuse.read(data / "video" / "walk_side.mp4", cuefuse.Skeleton))


@pytest.fixture(scope="session")
def from_openpose(data):
    """Gives the median pixels between the near joints of `walk_side.mp4` and where OpenPose put them."""
    files = sorted((data / "openpose" / "walk_side").glob("*.json"))
    points = np.array([json.loads(file.read_text())["people"][0]["pose_keypoints_2d"] for file in files])
    numbers = {"nose": 0, "right_shoulder": 2, "right_elbow": 3, "right_hand": 4, "right_knee": 10, "right_foot": 11}

    def distances(skeleton):
        ours = skeleton.image[: len(files), [skeleton.joints.index(joint) for joint in numbers]]
        theirs = points.reshape(len(files), -1, 3)[:, list(numbers.values()), :2]
        return np.nanmedian(np.linalg.norm(ours - theirs, axis=2), axis=0)

    return distances
