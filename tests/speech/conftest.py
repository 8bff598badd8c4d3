import numpy as np
import pandas as pd
import pytest
import soxr
from threadpoolctl import threadpool_limits

from cuefuse_media.audio import AudioReader
from cuefuse_speech.extractors import Mfcc


@pytest.fixture(scope="module", autouse=True)
def _one_blas_thread():
    """As in the engine. On a busy machine, a second thread makes the speech check ten times as costly."""
    with threadpool_limits(1, "blas"):
        yield


@pytest.fixture(scope="session")
def testimonies(data):
    """Six courtroom clips, as float32 samples at 8 kHz."""
    waveforms = map(AudioReader().read, sorted((data / "real-life-trial" / "clips").iterdir())[5::20])
    return [soxr.resample(waveform.samples, waveform.rate, 8000) for waveform in waveforms]


@pytest.fixture(scope="session")
def emotions(data):
    """The manifest of the acted emotional speech, with each utterance's MFCCs in the column `features`."""
    manifest = pd.read_csv(data / "emodb" / "manifest.csv")
    sounds = (AudioReader().read(data / "emodb" / path) for path in manifest.audio)
    with threadpool_limits(1, "blas"):  # This runs before any module's fixture.
        manifest["features"] = [Mfcc().extract(sound) for sound in sounds]
    return manifest


@pytest.fixture
def noise():
    """Two seconds of white noise at 8 kHz."""
    return np.random.default_rng(0).normal(0, 0.1, 16000).astype(np.float32)
