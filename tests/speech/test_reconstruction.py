import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuefuse_speech import emd, reconstruction
from cuefuse_speech.reconstruction import reconstruct, reconstruct_blocks, weights


def test_components_that_correlate_above_the_deviation_are_summed():
    # Orthogonal tones correlate with their sum in proportion to their amplitudes; the deviation is 0.30.
    tones = np.sin(np.outer([900, 400, 90, 20, 7], np.arange(8000) * 2 * np.pi / 8000))
    rows = np.vstack([tones * np.array([[0.8], [0.1], [0.55], [0.2], [0.01]]), np.ones(8000)])
    np.testing.assert_allclose(reconstruct(rows.sum(axis=0), lambda _: rows), rows[0] + rows[2], atol=1e-6)


def test_no_component_flips_at_the_threshold():
    shares = np.array([weights(np.array([0.8, r, 0, 0, 0, 0, 0, 0]))[1] for r in np.arange(0.1, 0.5, 0.002)])
    assert (shares[0], shares[-1]) == (0, 1)
    assert np.abs(np.diff(shares)).max() < 0.05


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=20))
def test_the_best_component_is_always_kept(coefficients):
    assert weights(np.array(coefficients))[np.argmax(coefficients)] >= 0.5


@pytest.mark.parametrize("level", [0, 0.01])
def test_digital_silence_stays_silent_and_leaves_the_speech_alone(testimonies, level):
    speech = np.diff(testimonies[0][:32001])
    rebuilt = reconstruct(np.insert(speech, 16000, np.full(80000, level)), emd)
    assert not rebuilt[16000:96000].any()
    np.testing.assert_allclose(np.delete(rebuilt, np.s_[16000:96000]), reconstruct(speech, emd), atol=1e-6)


@given(st.integers(2, 20000), st.integers(1, 9))
def test_blocks_that_keep_everything_give_back_the_signal(size, pieces):
    samples = np.random.default_rng(size).normal(size=size).astype(np.float32)
    blocks = reconstruct_blocks(np.array_split(samples, pieces), 100, lambda x: np.array([x, 0 * x]))
    np.testing.assert_allclose(np.concatenate(list(blocks)), samples, atol=1e-6)


def test_blocks_leave_no_seams(testimonies, monkeypatch):
    monkeypatch.setattr(reconstruction, "BLOCK_SECONDS", 1)
    monkeypatch.setattr(reconstruction, "weights", lambda coefficients: np.arange(len(coefficients)) < 3)
    speech = np.diff(testimonies[0][:80001])
    whole = reconstruct(speech, emd)
    pieced = np.concatenate(list(reconstruct_blocks([speech], 8000, emd)))
    assert np.abs(pieced - whole).max() < 0.01 * np.abs(whole).max()
