"""The voice as features: the states of a pretrained speech encoder."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from cuefuse import devices
from cuefuse.errors import require_libraries
from cuefuse.features import Features
from cuefuse.signals import Waveform
from cuefuse.threads import cores
from cuefuse.weights import ModelOption
from cuefuse_voice import encoders
from cuefuse_voice.citations import WAV2VEC, WHISPER
from cuefuse_voice.mel import RATE
from cuefuse_voice.pooling import Pool

MODEL = ModelOption(files=("*.json", "model.safetensors|model-*.safetensors|pytorch_model*.bin"))
DEFAULT_MODEL = "openai/whisper-small@973afd24965f72e36ca33b3055d56a652f456b4d"

# Pieces that are encoded at once, where so many cores are free. It bounds the memory that the states need.
MAX_PIECES = 8

Layer = Annotated[int, Field(ge=1)]


class SpeechEmbedding:
    """The states of a pretrained speech encoder, such as Whisper's, HuBERT or WavLM.

    The summary has each unit's mean and deviation in each layer, named `layer5_0_mean` to `layer8_767_std` for the
    default model: 6,144 numbers. They are taken over the frames within 20 dB of the speech's level. The series has the
    mean of the layers every 0.1 s, named `state_0` to `state_767`, and takes 110 MB an hour.

    The model may be a Whisper of any size, or wav2vec 2.0, HuBERT, WavLM, data2vec or UniSpeech, fine-tuned or not.
    Only Whisper and wav2vec 2.0 are tested with published weights, and the rest with random ones. Code that comes with
    a model is never run. On first use, a Whisper's layers are converted to 8 bits and kept beside the weights.

    Args:
        model: A name on the Hugging Face Hub, or a folder, in the format of transformers.
        layers: The layers whose output is used, counted from 1. By default, up to four from the middle third. Later
            layers know more of the words and less of the voice.
        precision: On the CPU, "fast" multiplies in 8-bit integers, and "float32" takes two to four times as long.
            A GPU always uses float32.
    """

    reads = Waveform
    heavy = True
    rate = RATE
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

    def check_libraries(self) -> None:
        """Raise `PluginError` if a library that it runs on is not installed."""
        require_libraries("A speech embedding", "torch", "onnxruntime")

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
        pool = Pool(signal)
        encode, layers = self._load()
        remaining = pool.pieces()
        while pieces := list(islice(remaining, min(cores(), MAX_PIECES))):
            for piece, states in zip(pieces, encode(pieces), strict=True):
                pool.add(piece, states)
        return pool.features(layers)

    def _load(self) -> tuple[encoders.Encoder, Sequence[int]]:
        device = devices.device()
        if device not in self._loaded:
            weights = MODEL.weights(MODEL.pin(self.model, default=DEFAULT_MODEL))
            self._loaded[device] = encoders.load(weights, self.layers, device, self.precision == "float32")
        return self._loaded[device]
