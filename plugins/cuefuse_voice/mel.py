"""The mel spectrogram that Whisper and the speaker encoder both take."""

from functools import cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.sparse import csr_array

# Every network here takes sound at this rate, in Hz.
RATE = 16_000
# In samples: a spectrum of 25 ms, every 10 ms.
SPECTRUM_SIZE, SPECTRUM_STEP = 400, 160


def mel_power(samples: NDArray[np.floating], bands: int, edges: Literal["constant", "reflect"]) -> NDArray[np.float32]:
    """Measure the power in mel bands.

    Args:
        samples: Shape (samples,), at `RATE`.
        bands: How many share the frequencies up to 8 kHz.
        edges: How the sound goes on beyond its ends, as the `mode` of `numpy.pad`.

    Returns:
        Shape (spectra, bands). The first spectrum is centred on the first sample.
    """
    frames = sliding_window_view(np.pad(samples, SPECTRUM_SIZE // 2, edges), SPECTRUM_SIZE)[::SPECTRUM_STEP]
    power = np.abs(np.fft.rfft(frames * np.hanning(SPECTRUM_SIZE + 1)[:-1])) ** 2
    return np.ascontiguousarray((_filters(bands) @ power.T).T, np.float32)


@cache
def _filters(bands: int) -> csr_array:
    """Triangles of equal area on Slaney's mel scale, which is linear up to 1 kHz (15 mel) and logarithmic above."""
    growth = 6.4 ** (1 / 27)
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / np.log(growth), bands + 2)
    corners = sliding_window_view(np.where(mels < 15, mels * 1000 / 15, 1000 * growth ** (mels - 15)), 3)
    hertz = np.fft.rfftfreq(SPECTRUM_SIZE, 1 / RATE)
    # Sparse, since a dense product rounds differently with each number of threads.
    return csr_array([np.interp(hertz, each, [0, 2 / (each[2] - each[0]), 0]) for each in corners])
