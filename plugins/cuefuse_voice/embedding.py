"""The voice as features: the states of a pretrained speech encoder."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from cuefuse import devices
from cuefuse.errors import NoSignal
from cuefuse.features import Features, run_means
from cuefuse.signals import Waveform, loudness
from cuefuse.signals.speech import require_speech
from cuefuse.weights import ModelOption
from cuefuse_voice import encoders
from cuefuse_voice.encoders import FRAME_SAMPLES, RATE
from cuefuse_voice.utterances import without_silence

MODEL = ModelOption(files=("*.json", "model.safetensors|model-*.safetensors|pytorch_model*.bin"))
DEFAULT_MODEL = "openai/whisper-small@973afd24965f72e36ca33b3055d56a652f456b4d"

# Attention takes time as the square of a piece's length. This much holds a sentence.
MAX_PIECE_SECONDS = 10
# The sound that the encoder takes at once. It bounds the memory that the states need.
MAX_BATCH_SECONDS = 30
# The series has a step for this many frames (0.1 s), about half a syllable.
STEP_FRAMES = 5
STEP_SAMPLES = STEP_FRAMES * FRAME_SAMPLES

Layer = Annotated[int, Field(ge=1)]


class SpeechEmbedding:
    """The states of a pretrained speech encoder, such as Whisper's, HuBERT or WavLM.

    Args:
        model: A name on the Hugging Face Hub, or a folder, of a Whisper or of a model of the wav2vec 2.0 family.
        layers: The layers whose output is used, counted from 1. By default, up to four from the middle third.
        precision: "fast" lets Whisper multiply in narrower numbers. "float32" gives what transformers would.
    """

    reads = Waveform
    heavy = True
    rate = RATE
    batch_size = 16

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

    def extract(self, signal: Waveform) -> Features:
        """Encode a sound, without its level, the silence at its ends and its long pauses.

        Returns:
            As summary, `layer<L>_<unit>_mean` over time for each layer. As series, `state_<unit>` every 0.1 s, which is
            the mean of the layers.

        Raises:
            NoSignal: The sound is too short, silent or not speech.
        """
        (found,) = self.extract_batch([signal])
        if isinstance(found, NoSignal):
            raise found
        return found

    def extract_batch(self, signals: Sequence[Waveform]) -> list[Features | NoSignal]:
        """Return for each of `signals` exactly what `extract` gives for it alone, or the `NoSignal` that it raises."""
        found: list[_Pool | NoSignal] = []
        for signal in signals:
            try:
                found.append(_Pool(signal))
            except NoSignal as absent:
                found.append(absent)
        layers: Sequence[int] = ()
        for pools, pieces in _batches(pool for pool in found if isinstance(pool, _Pool)):
            encode, layers = self._load()
            for pool, states in zip(pools, encode(pieces), strict=True):
                pool.add(states)
        return [each.features(layers) if isinstance(each, _Pool) else each for each in found]

    def _load(self) -> tuple[encoders.Encoder, Sequence[int]]:
        device = devices.device()
        if device not in self._loaded:
            folder = MODEL.fetch(MODEL.pin(self.model, default=DEFAULT_MODEL))
            self._loaded[device] = encoders.load(folder, self.layers, device, self.precision == "float32")
        return self._loaded[device]


class _Pool:
    """One signal's speech in pieces, and what is kept of their states."""

    def __init__(self, signal: Waveform) -> None:
        sound = loudness.standardised(signal, RATE)
        require_speech(sound)
        self.signal = signal
        self.speech = without_silence(sound)
        pieces = math.ceil(self.speech.duration / MAX_PIECE_SECONDS)
        self.piece_samples = math.ceil(len(self.speech) / pieces / STEP_SAMPLES) * STEP_SAMPLES
        self.frames = 0
        self.sums: np.ndarray | float = 0.0
        self.steps: list[np.ndarray] = []

    def pieces(self) -> Iterator[np.ndarray]:
        """Stretches of the speech that are about equally long. Less than a step at the end is margin, and left out."""
        return (piece for piece in self.speech.even_blocks(self.piece_samples) if len(piece) >= STEP_SAMPLES)

    def add(self, states: np.ndarray) -> None:
        """Take the next piece's states, of shape (layers, frames, width)."""
        self.frames += states.shape[1]
        self.sums = self.sums + states.sum(axis=1, dtype=np.float64)
        firsts = np.arange(0, states.shape[1], STEP_FRAMES)
        self.steps.append(run_means(states.mean(axis=0), firsts).astype(np.float32))

    def features(self, layers: Sequence[int]) -> Features:
        summary = {}
        for layer, means in zip(layers, np.divide(self.sums, self.frames).tolist(), strict=True):
            summary |= {f"layer{layer}_{unit}_mean": mean for unit, mean in enumerate(means)}
        series = np.concatenate(self.steps)
        # The seconds of each step's middle in the speech, then in the sound, which the margins may overhang.
        seconds = self.speech.clock((np.arange(len(series)) + 0.5) * STEP_SAMPLES / RATE)
        inside = (seconds >= 0) & (seconds < self.signal.duration)
        columns = [f"state_{unit}" for unit in range(series.shape[1])]
        return Features(summary, series[inside], times=self.signal.clock(seconds[inside]), columns=columns)


def _batches(pools: Iterable[_Pool]) -> Iterator[tuple[list[_Pool], list[np.ndarray]]]:
    """The pieces of all signals in order, as many at a time as fit in a batch, each beside its signal's pool."""
    owners: list[_Pool] = []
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
