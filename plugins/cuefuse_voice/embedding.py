"""The voice as features: the states of a pretrained speech encoder."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from cuefuse import devices
from cuefuse.errors import NoSignal
from cuefuse.features import Features
from cuefuse.signals import Waveform
from cuefuse.weights import ModelOption
from cuefuse_voice import encoders
from cuefuse_voice.citations import WAV2VEC, WHISPER
from cuefuse_voice.encoders import RATE
from cuefuse_voice.pooling import Pool

MODEL = ModelOption(files=("*.json", "model.safetensors|model-*.safetensors|pytorch_model*.bin"))
DEFAULT_MODEL = "openai/whisper-small@973afd24965f72e36ca33b3055d56a652f456b4d"

# The sound that the encoder takes at once. It bounds the memory that the states need.
MAX_BATCH_SECONDS = 30

Layer = Annotated[int, Field(ge=1)]


class SpeechEmbedding:
    """The states of a pretrained speech encoder, such as Whisper's, HuBERT or WavLM.

    Args:
        model: A name on the Hugging Face Hub, or a folder, of a Whisper or of a model of the wav2vec 2.0 family.
        layers: The layers whose output is used, counted from 1. By default, up to four from the middle third.
        precision: "fast" multiplies in 8-bit integers on the CPU, and in "float32" on a GPU.
    """

    reads = Waveform
    heavy = True
    rate = RATE
    batch_size = 16
    downloads: ClassVar = {
        "openai/whisper-tiny": (154_940_555, "Apache-2.0"),
        "openai/whisper-base": (294_282_879, "Apache-2.0"),
        "openai/whisper-small": (970_874_068, "Apache-2.0"),
    }
    # By bench_costs.py, with the default layers.
    cpu_per_second: ClassVar = {
        "openai/whisper-tiny": 0.005,
        "openai/whisper-base": 0.008,
        "openai/whisper-small": 0.022,
    }
    citations: ClassVar = {"*whisper*": WHISPER, "*wav2vec2*": WAV2VEC}

    def __init__(
        self,
        model: Annotated[str | Path, MODEL] = DEFAULT_MODEL,
        layers: Layer | Annotated[list[Layer], Field(min_length=1)] | None = None,
        precision: Literal["fast", "float32"] = "fast",
    ) -> None:
        self.model = model
        self.layers = [layers] if isinstance(layers, int) else layers and sorted(set(layers))
        self.precision = precision
        self._loaded: dict[str, tuple[encoders.Encoder, Sequence[int]]] = {}

    def preload(self) -> None:
        """Load the encoder now, and not at the first speech."""
        self._load()

    def extract(self, signal: Waveform) -> Features:
        """Encode a sound, without its level, the silence at its ends and its long pauses.

        Returns:
            As summary, `layer<L>_<unit>_mean` and `layer<L>_<unit>_std` over the frames of speech. As series,
            `state_<unit>` every 0.1 s, which is the mean of the layers.

        Raises:
            NoSignal: The sound is too short, silent or not speech.
        """
        (found,) = self.extract_batch([signal])
        if isinstance(found, NoSignal):
            raise found
        return found

    def extract_batch(self, signals: Sequence[Waveform]) -> list[Features | NoSignal]:
        """Return for each of `signals` exactly what `extract` gives for it alone, or the `NoSignal` that it raises."""
        found: list[Pool | NoSignal] = []
        for signal in signals:
            try:
                found.append(Pool(signal))
            except NoSignal as absent:
                found.append(absent)
        layers: Sequence[int] = ()
        for pools, pieces in _batches(pool for pool in found if isinstance(pool, Pool)):
            encode, layers = self._load()
            for pool, piece, states in zip(pools, pieces, encode(pieces), strict=True):
                pool.add(piece, states)
        return [each.features(layers) if isinstance(each, Pool) else each for each in found]

    def _load(self) -> tuple[encoders.Encoder, Sequence[int]]:
        device = devices.device()
        if device not in self._loaded:
            folder = MODEL.fetch(MODEL.pin(self.model, default=DEFAULT_MODEL))
            self._loaded[device] = encoders.load(folder, self.layers, device, self.precision == "float32")
        return self._loaded[device]


def _batches(pools: Iterable[Pool]) -> Iterator[tuple[list[Pool], list[np.ndarray]]]:
    """The pieces of all signals in order, as many at a time as fit in a batch, each beside its signal's pool."""
    owners: list[Pool] = []
    pieces: list[np.ndarray] = []
    for pool in pools:
        for piece in pool.pieces():
            if sum(map(len, pieces)) + len(piece) > MAX_BATCH_SECONDS * RATE:
                yield owners, pieces
                owners, pieces = [], []
            owners.append(pool)
            pieces.append(piece)
    if pieces:
        yield owners, pieces
