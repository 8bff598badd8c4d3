import numpy as np
import pytest
import soxr

from cuefuse_media.audio import AudioReader


@pytest.fixture(scope="session")
def testimonies(data):
    """Six courtroom clips, as float32 samples at 8 kHz."""
    waveforms = map(AudioReader().read, sorted((data / "real-life-trial" / "clips").iterdir())[5::20])
    return [soxr.resample(waveform.samples, waveform.rate, 8000) for waveform in waveforms]


@pytest.fixture
def noise():
    """Two seconds of white noise at 8 kHz."""
    return np.random.default_rng(0).normal(0, 0.1, 16000).astype(np.float32)
