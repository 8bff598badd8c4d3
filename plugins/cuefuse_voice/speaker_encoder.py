"""Resemblyzer's speaker encoder, which gives similar vectors for one voice wherever it is heard.

See Wan, Wang, Papir and Lopez Moreno, "Generalized end-to-end loss for speaker verification".
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cuefuse.weights import Weights, Wheel, fetch
from cuefuse_voice.mel import SPECTRUM_STEP, mel_power

WEIGHTS = Weights(
    "pretrained.pt",
    sha256="39373b86598fa3da9fcddee6142382efe09777e8d37dc9c0561f41f0070f134e",
    source=Wheel("Resemblyzer-0.1.4-py3-none-any.whl"),
)
# The network's own figures: mel bands, and spectra in an utterance.
BANDS, SPECTRA = 40, 160
LAYERS, DIMENSIONS = 3, 256
UTTERANCE_SAMPLES = SPECTRA * SPECTRUM_STEP
# Its input is power, not decibels, so each utterance is brought to this root mean square: -24 dB of full scale.
# It was trained on -30 dB and louder.
LEVEL = 10 ** (-24 / 20)


class SpeakerEncoder:
    """The loaded network."""

    def __init__(self, device: str) -> None:
        import torch

        (path,) = fetch(WEIGHTS)
        state = torch.load(path, map_location="cpu", weights_only=True)["model_state"]
        # On the meta device the layers draw no random numbers, which would move the caller's generator.
        lstm = torch.nn.LSTM(BANDS, DIMENSIONS, LAYERS, batch_first=True, device="meta")
        linear = torch.nn.Linear(DIMENSIONS, DIMENSIONS, device="meta")
        self._layers = torch.nn.ModuleDict({"lstm": lstm, "linear": linear})
        self._layers.load_state_dict({name: state[name] for name in self._layers.state_dict()}, assign=True)
        self._layers.to(device)
        self._device = device

    def __call__(self, utterances: Sequence[NDArray[np.float32]]) -> NDArray[np.float32]:
        """Embed utterances.

        Args:
            utterances: Samples at 16 kHz. One that is shorter than `UTTERANCE_SAMPLES` is repeated.

        Returns:
            Shape (utterances, `DIMENSIONS`), in rows of length 1.
        """
        import torch

        spectra = np.stack([np.resize(mel_spectra(samples), (SPECTRA, BANDS)) for samples in utterances])
        with torch.inference_mode():
            _, (states, _) = self._layers["lstm"](torch.from_numpy(spectra).to(self._device))
            embeddings = self._layers["linear"](states[-1]).relu()
            return torch.nn.functional.normalize(embeddings).cpu().numpy()


def mel_spectra(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """The power in each mel band of `samples` brought to `LEVEL`, of shape (spectra, `BANDS`)."""
    centred = samples - samples.mean(dtype=np.float64)
    levelled = centred * LEVEL / (centred.std() or 1.0)
    return mel_power(levelled, BANDS, "constant")
