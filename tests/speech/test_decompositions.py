"""LMD and VMD, beside the libraries that they replace."""

import numpy as np
import pytest
from PyLMD import LMD
from vmdpy import VMD

from cuefuse import InputError
from cuefuse_speech import lmd, vmd

T = np.arange(8000) / 8000


def agreement(ours, theirs):
    return np.array([np.corrcoef(pair)[0, 1] for pair in zip(ours, theirs, strict=False)])


@pytest.fixture(scope="module")
def excerpts(testimonies):
    return [np.diff(speech[16000:17025]).astype(float) for speech in testimonies[:3]]


def test_modes_of_speech_are_vmdpys(excerpts):
    for speech in excerpts:
        modes, _, centres = VMD(speech, alpha=2000, tau=0, K=4, DC=False, init=1, tol=1e-14)
        assert agreement(vmd(speech, modes=4), modes[np.argsort(-centres[-1])]).min() > 0.999


@pytest.mark.slow
def test_the_first_product_functions_of_speech_are_pylmds(excerpts):
    for speech in excerpts:
        once, _ = LMD(max_envelope_iteration=1, max_num_pf=1).lmd(speech)
        np.testing.assert_allclose(lmd(speech, sifts=1, max_pfs=1)[:1], once, atol=1e-12)
        # PyLMD smooths until no two neighbours are equal to the last bit, so in time it makes other passes.
        functions, _ = LMD(max_envelope_iteration=10, max_num_pf=2).lmd(speech)
        assert agreement(lmd(speech, max_pfs=2), functions).min() > 0.95


def test_vmd_parts_the_three_tones_of_its_paper():
    time = np.arange(1001) / 1000
    tones = np.cos(2 * np.pi * np.outer([288, 24, 2], time)) / [[16], [4], [1]]
    np.testing.assert_allclose(vmd(tones.sum(axis=0), modes=3)[:3, 50:-50], tones[:, 50:-50], atol=0.003)


def test_lmd_parts_a_modulated_tone_from_a_slow_one():
    parts = [(1 + 0.5 * np.sin(2 * np.pi * 3 * T)) * np.sin(2 * np.pi * 200 * T + 9 * T**2), np.sin(2 * np.pi * 11 * T)]
    assert agreement(lmd(sum(parts), max_pfs=1), parts).min() > 0.98


@pytest.mark.parametrize("count", [1, 5])
def test_options_set_the_number_of_rows(count):
    samples = np.random.default_rng(count).normal(size=999)
    assert len(vmd(samples, modes=count)) == count + 1
    assert len(lmd(samples, max_pfs=1 + count % 3)) == 2 + count % 3


@pytest.mark.parametrize("options", [{"modes": 0}, {"modes": 10**6}, {"alpha": 0}, {"alpha": np.nan}])
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        vmd(T, **options)
