import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuefuse import InputError, NoSignal
from cuefuse_blob.extractor import Blobs
from cuefuse_blob.tracks import Tracks


def circling(times, zoom=1.0, shift=0.0):
    """A head of size 100. The left hand circles at π head sizes a second; the right lies 3 below the head."""
    ellipses = np.tile([[400.0, 100, 125, 80, 90], [0, 0, 60, 40, 10], [400, 400, 60, 40, 10]], (len(times), 1, 1))
    ellipses[:, 1, :2] = (600, 400) + 100 * np.column_stack([np.cos(np.pi * times), np.sin(np.pi * times)])
    ellipses[..., :4] *= zoom
    ellipses[..., :2] += shift
    return Tracks(times, ellipses, (800, 500), np.zeros(len(times), bool))


def series(tracks):
    features = Blobs().extract(tracks)
    return pd.DataFrame(features.frames, columns=features.columns)


def test_positions_are_fractions_and_distances_are_head_sizes():
    first = series(circling(np.arange(50) / 25)).iloc[0]
    names = ["head_x", "head_y", "left_hand_x", "head_shape", "right_hand_to_head", "hand_to_hand"]
    assert first[names].tolist() == pytest.approx([0.5, 0.2, 0.875, 0.64, 3, 3])


@pytest.mark.parametrize("rate", [10, 25, 60, 240, "variable"])
def test_speed_is_in_true_time(rate):
    steps = np.random.default_rng(0).uniform(0.01, 0.08, 90) if rate == "variable" else np.full(4 * rate, 1 / rate)
    assert series(circling(np.cumsum(steps))).left_hand_speed.mean() == pytest.approx(np.pi, rel=0.03)


def test_jitter_is_not_motion():
    tracks = circling(np.arange(300) / 30)
    tracks.ellipses[..., :2] += np.random.default_rng(0).normal(0, 1, (300, 3, 2))
    assert series(tracks).head_speed.mean() < 0.01


@pytest.mark.parametrize("cause", ["cut", "gap", "unseen", "leap"])
def test_no_speed_reaches_across(cause):
    tracks = circling(np.arange(100) / 25)
    tracks.ellipses[50:, :, 0] += 300 if cause == "leap" else 50
    tracks.cuts[50] = cause == "cut"
    tracks.times[50:] += cause == "gap"
    if cause == "unseen":
        tracks.ellipses[49] = np.nan
    speed = series(tracks).head_speed
    assert np.isnan(speed[50])
    assert speed.max() == 0


@pytest.mark.slow
@given(st.floats(0.2, 5), st.floats(-300, 300))
def test_the_summary_ignores_zoom_and_placement(zoom, shift):
    times = np.arange(60) / 25
    plain = Blobs().extract(circling(times)).summary
    assert Blobs().extract(circling(times, zoom, shift)).summary == pytest.approx(plain, abs=1e-6)


def test_an_unseen_hand_is_unmeasured_and_an_unseen_head_is_no_signal():
    tracks = circling(np.arange(50) / 25)
    tracks.ellipses[:, 1] = np.nan
    assert all(np.isnan(value) for name, value in Blobs().extract(tracks).summary.items() if "left" in name)
    tracks.ellipses[:] = np.nan
    with pytest.raises(NoSignal, match="nobody"):
        Blobs().extract(tracks)


def test_one_frame_has_places_but_no_speeds():
    row = series(circling(np.zeros(1))).iloc[0]
    assert row.head_x == 0.5
    assert np.isnan(row.head_speed)


def test_cuts_of_tracks_join_up_again():
    tracks = circling(np.arange(50) / 25)
    np.testing.assert_array_equal(Tracks.join([tracks.cut(0, 1), tracks.cut(1, 9)]).ellipses, tracks.ellipses)
    with pytest.raises(InputError, match="frames × 3 × 5"):
        Tracks(tracks.times, tracks.ellipses[:, :2], tracks.size, tracks.cuts)
