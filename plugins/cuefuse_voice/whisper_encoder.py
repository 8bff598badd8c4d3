"""Whisper's encoder, for sound of any length up to 30 s.

The network is that of Radford et al., "Robust Speech Recognition via Large-Scale Weak Supervision". transformers runs
it only on sound that is padded to 30 s, and takes seconds to import, so it is written out here. `network` says what is
computed. `whisper_torch` computes it in float32, and `whisper_graph` writes it as a graph of 8-bit integers, which is
kept on disk and runs without torch.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np

from cuefuse.weights import HubModel, ModelFolder, derived, fetch
from cuefuse_voice.mel import mel_power
from cuefuse_voice.onnx import session

# The logarithm keeps this many decades under the loudest bin.
DECADES = 8.0
GRAPH_FILE = "encoder.onnx"
# The code that writes the graph. It is part of the graph's name, so that no release runs another's.
GRAPH_CODE = [Path(__file__).with_stem(name) for name in ("whisper_encoder", "whisper_graph", "whisper_torch", "int8")]

T = TypeVar("T")


class Operations(Protocol[T]):
    """The steps of `network`. A state has the shape (1, frames, width), and a name is that of weights in the model."""

    def convolve(self, name: str, spectra: T, stride: int) -> T:
        """Convolve over time. The shapes are (1, channels, frames)."""

    def with_positions(self, name: str, spectra: T) -> T:
        """Turn (1, width, frames) into a state, and add each frame's embedding of its position."""

    def norm(self, name: str, state: T) -> T:
        """Apply a layer norm."""

    def linear(self, names: Sequence[str], state: T) -> T:
        """Apply linear layers to the same state, and give their outputs side by side."""

    def attend(self, query_key_value: T, heads: int) -> T:
        """Let each frame attend to all."""

    def gelu(self, state: T) -> T:
        """Apply the activation function."""

    def add(self, state: T, change: T) -> T:
        """Add two states."""


def network(do: Operations[T], log_mel: T, layers: Sequence[int], heads: int) -> list[T]:
    """From a spectrogram of shape (1, bands, spectra), give the output of each of `layers`, counted from 1."""
    spectra = do.gelu(do.convolve("conv1", log_mel, stride=1))
    state = do.with_positions("embed_positions", do.gelu(do.convolve("conv2", spectra, stride=2)))
    outputs = []
    for index in range(layers[-1]):
        layer = f"layers.{index}"
        normed = do.norm(f"{layer}.self_attn_layer_norm", state)
        attended = do.attend(do.linear([f"{layer}.self_attn.{part}_proj" for part in "qkv"], normed), heads)
        state = do.add(state, do.linear([f"{layer}.self_attn.out_proj"], attended))
        hidden = do.gelu(do.linear([f"{layer}.fc1"], do.norm(f"{layer}.final_layer_norm", state)))
        state = do.add(state, do.linear([f"{layer}.fc2"], hidden))
        if index + 1 in layers:
            outputs.append(state)
    return outputs


class WhisperEncoder:
    """The first layers of a Whisper model in the format of transformers.

    Args:
        weights: The model. Its decoder, and the layers above the last of `layers`, are not read.
        config: The content of its `config.json`.
        layers: Ascending numbers, from 1, of the layers whose output is wanted.
        device: "cpu" or "cuda".
        int8: Multiply in 8-bit integers, which only the CPU does.
    """

    def __init__(
        self, weights: HubModel | ModelFolder, config: Mapping[str, Any], layers: Sequence[int], device: str, int8: bool
    ) -> None:
        self._int8 = int8
        self._bands = config["num_mel_bins"]
        steps = partial(network, layers=layers, heads=config["encoder_attention_heads"])
        self._run: Callable[[np.ndarray], list[np.ndarray]]
        if int8:
            graph = session(derived(weights, _graph_kind(layers), partial(_write_graph, steps)) / GRAPH_FILE)
            self._run = lambda log_mel: graph.run(None, {"input": log_mel})
        else:
            from cuefuse_voice.whisper_torch import TorchOperations

            self._run = TorchOperations(fetch(weights)[0], device).loaded(steps, self._bands)

    def __call__(self, pieces: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Give the states of each piece. The graph takes each on a thread of its own, so threads change no result."""
        if not self._int8 or len(pieces) == 1:
            return list(map(self._states, pieces))
        with ThreadPoolExecutor(len(pieces)) as threads:
            return list(threads.map(self._states, pieces))

    def _states(self, samples: np.ndarray) -> np.ndarray:
        return np.concatenate(self._run(log_mel(samples, self._bands)))


def log_mel(samples: np.ndarray, bands: int) -> np.ndarray:
    """Whisper's input for sound at 16 kHz, of shape (1, bands, spectra)."""
    decades = np.log10(mel_power(samples, bands, "reflect")[:-1].T.clip(min=1e-10), order="C")
    return (decades.clip(min=decades.max() - DECADES)[None] + 4) / 4


def _graph_kind(layers: Sequence[int]) -> str:
    recipe = [list(layers), *(path.read_text(encoding="utf-8") for path in GRAPH_CODE)]
    return f"whisper-encoder-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]}"


def _write_graph(steps: Callable[..., list[str]], source: Path, target: Path) -> None:
    from cuefuse_voice.whisper_graph import GraphOperations

    operations = GraphOperations(source)
    (target / GRAPH_FILE).write_bytes(operations.graph.model(steps(operations, "input")))
