"""What is measured does not depend on where a recording's clock starts."""

from dataclasses import replace

import numpy as np
import pytest

from blob.pattern_processes import blobs, chain, sample
from blob.puppets import Puppet, track
from cuefuse import Features, Video
from cuefuse_blob.extractor import Blobs
from cuefuse_blob.patterns.classifier import PatternHmm
from cuefuse_gait.extractors import Gait, Gestures, Poses
from cuefuse_mocap.body.extractor import BodyCues
from gait import walkers

# The second is a clock of seconds since 1970.
STARTS = [100.37, 1.8e9 + 0.01]


def assert_shifted(found, expected, start):
    np.testing.assert_equal(found.summary, expected.summary)
    np.testing.assert_array_equal(found.frames, expected.frames)
    if expected.times is not None:
        np.testing.assert_allclose(found.times - start, expected.times, atol=1e-6)


@pytest.mark.parametrize("extractor", [BodyCues, Gait, Gestures, Poses])
@pytest.mark.parametrize("rate", [15, 25, 30000 / 1001, 30, 60])
@pytest.mark.parametrize("start", STARTS)
def test_a_skeletons_features(extractor, rate, start):
    walk = walkers.walking(np.arange(round(6 * rate)) / rate, knees=0.8)
    # At 60 frames a second this is just the longest gap that is filled.
    walk.positions[40:54, walk.joints.index("left_hand")] = np.nan
    assert_shifted(extractor().extract(replace(walk, times=walk.times + start)), extractor().extract(walk), start)


@pytest.mark.slow
def test_blobs_and_their_features():
    video = Puppet(seconds=4, size=(320, 180)).video()
    frames = list(video)
    first, *later = (Blobs().extract(track(Video(frames, video.times + start))) for start in [0, *STARTS])
    for features, start in zip(later, STARTS, strict=True):
        assert_shifted(features, first, start)


def test_patterns_at_a_rate_that_puts_frames_on_the_edges_of_clips():
    X, y, _ = sample([chain(0.95), chain(0.8)], 4, 20, np.random.default_rng(0), blobs, rate=25)
    model = PatternHmm().fit(X, y)
    for start in STARTS:
        later = [Features(frames=x.frames, columns=x.columns, times=x.times + start) for x in X]
        np.testing.assert_array_equal(model.predict_proba(later), model.predict_proba(X))


def test_windows_hold_the_same_frames():
    times = np.arange(600) / 30
    for start in STARTS:
        walk = walkers.walking(times + start)
        assert {len(walk.cut(start + 0.1 * n, start + 0.1 * n + 0.1).times) for n in range(200)} == {3}
