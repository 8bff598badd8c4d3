"""The operations of Whisper's encoder as nodes of an ONNX graph."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cuefuse_voice.int8 import MICROSOFT, Graph
from cuefuse_voice.whisper_torch import read_layers, read_weight


class GraphOperations:
    """Adds each of `whisper_encoder.Operations` to its `graph`, with the weights in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.graph = Graph()

    def _layers(self, *names: str) -> list[np.ndarray]:
        return [tensor.numpy() for tensor in read_layers(self._folder, *names)]

    def convolve(self, name: str, spectra: str, stride: int) -> str:
        return self.graph.node("Conv", spectra, *self._layers(name), strides=[stride], pads=[1, 1])

    def with_positions(self, name: str, spectra: str) -> str:
        node, table = self.graph.node, read_weight(self._folder, f"{name}.weight").numpy()
        positions = node("Slice", table, np.zeros(1, np.int64), node("Shape", spectra, start=2))
        return node("Add", node("Transpose", spectra, perm=[0, 2, 1]), positions)

    def norm(self, name: str, state: str) -> str:
        return self.graph.node("LayerNormalization", state, *self._layers(name))

    def linear(self, names: Sequence[str], state: str) -> str:
        return self.graph.linear(state, *self._layers(*names))

    def attend(self, query_key_value: str, heads: int) -> str:
        parts = self.graph.nodes("Split", query_key_value, count=3, axis=2)
        return self.graph.node("MultiHeadAttention", *parts, domain=MICROSOFT, num_heads=heads)

    def gelu(self, state: str) -> str:
        return self.graph.node("Gelu", state, domain=MICROSOFT)

    def add(self, state: str, change: str) -> str:
        return self.graph.node("Add", state, change)
