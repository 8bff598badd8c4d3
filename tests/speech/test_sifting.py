import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PyEMD import EMD

from cuefuse import InputError
from cuefuse_speech import emd, lmd, vmd

T = np.arange(8000) / 8000
TONE = np.sin(2 * np.pi * 440 * T)
HARD = {
    "square": np.sign(np.sin(2 * np.pi * 50.3 * T)),
    "clipped": np.clip(3 * TONE + np.sin(2 * np.pi * 37 * T), -1, 1),
    "plateaus": np.round(3 * TONE * T),
    "silence inside": np.concatenate([TONE * T, np.zeros(80000), TONE * T[::-1]]),
    "alternating": np.resize([1.0, -1.0], 1001),
    "impulse": np.eye(1, 500, 200)[0],
    "integers": (TONE * 32767).astype(np.int16),
    "tiny": TONE * T * 1e-300,
    "huge": TONE * T * 1e300,
}
every = pytest.mark.parametrize("decompose", [emd, lmd, vmd])


@pytest.mark.slow
@pytest.mark.parametrize("sifts", [3, 10])
def test_imfs_of_speech_are_pyemds(testimonies, sifts):
    for speech in testimonies:
        samples = speech[8000:24000].astype(float)
        np.testing.assert_allclose(emd(samples, sifts, 6), EMD(FIXE=sifts)(samples, max_imf=6), atol=1e-7)


@given(st.integers(0, 10**6), st.booleans())
def test_ends_and_plateaus_are_treated_as_in_pyemd(seed, plateaus):
    random = np.random.default_rng(seed)
    samples = random.normal(size=60)
    if plateaus:
        samples = np.repeat(samples, [1, 1, 1, *random.integers(1, 5, 57)])
    np.testing.assert_allclose(emd(samples, 1, 1), EMD(FIXE=1)(samples, max_imf=1), atol=1e-9)


def test_two_tones_come_apart():
    slow = 0.5 * np.sin(2 * np.pi * 40 * T)
    rows = emd(TONE + slow)
    assert np.corrcoef(rows[0], TONE)[0, 1] > 0.99
    assert np.corrcoef(rows[1], slow)[0, 1] > 0.97


@every
@pytest.mark.parametrize("name", HARD)
def test_hard_signals_sum_to_the_input(decompose, name):
    rows = decompose(HARD[name])
    assert len(rows) <= 21
    np.testing.assert_allclose(rows.sum(axis=0), HARD[name], rtol=0, atol=1e-9 * np.abs(HARD[name]).max())


@every
@given(st.lists(st.floats(-1e6, 1e6) | st.sampled_from([0.0, 1.0]), max_size=80), st.integers(1, 12))
def test_any_samples_sum_to_the_input(decompose, samples, count):
    np.testing.assert_allclose(decompose(samples, count).sum(axis=0), samples, atol=1e-6)


@pytest.mark.parametrize("samples", [[], [1.0], [0, 1, 0], np.zeros(99), np.full(99, 0.3), np.arange(99) ** 2])
def test_without_oscillation_there_is_only_a_residue(samples):
    np.testing.assert_array_equal(emd(samples), [samples])


@every
def test_loudness_changes_nothing_but_scale(decompose, noise):
    np.testing.assert_array_equal(decompose(noise / 2**20) * 2**20, decompose(noise))


def test_max_imfs_leaves_the_rest_in_the_residue_and_the_input_alone(noise):
    samples = noise.astype(float)
    few, every = emd(samples, max_imfs=3), emd(samples, max_imfs=10**9)
    np.testing.assert_allclose(few, [*every[:3], every[3:].sum(axis=0)], atol=1e-12)
    np.testing.assert_array_equal(samples, noise)


@every
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(([0, np.nan, 1],), "NaN"), ((np.ones((9, 2)),), "one channel"), ((TONE, 0), "at least 1")],
)
def test_bad_arguments_are_named(decompose, arguments, cause):
    with pytest.raises(InputError, match=cause):
        decompose(*arguments)
