"""Whisper's encoder, for sound of any length up to 30 s.

The network is that of Radford et al., "Robust Speech Recognition via Large-Scale Weak Supervision". transformers runs
it only on sound that is padded to 30 s, and takes seconds to import, so it is written out here.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from cuefuse.errors import InputError

# The paper's spectrogram: windows of 25 ms, every 10 ms, at 16 kHz.
WINDOW = 400
HOP = 160
NYQUIST_HZ = 8000
# The logarithm keeps this many decades under the loudest bin.
DECADES = 8.0


class WhisperEncoder:
    """The first layers of a Whisper model in the format of transformers.

    Args:
        folder: Holds the weights. Those of the decoder, and of layers above the last of `layers`, are not read.
        config: The content of its `config.json`.
        layers: Ascending numbers, from 1, of the layers whose output is wanted.
        device: "cpu" or "cuda".
        int8: Multiply in 8-bit integers, which only the CPU does.
    """

    def __init__(self, folder: Path, config: Mapping[str, Any], layers: Sequence[int], device: str, int8: bool) -> None:
        self.layers = layers
        self.device = device
        weights = _Weights(folder, device, int8)
        self.filters = torch.from_numpy(mel_filters(config["num_mel_bins"])).to(device)
        self.window = torch.hann_window(WINDOW, device=device)
        self.convolutions = [weights.pair("conv1"), weights.pair("conv2")]
        self.positions = weights.tensor("embed_positions.weight")
        heads = config["encoder_attention_heads"]
        self.blocks = [_Block(weights, f"layers.{index}", heads) for index in range(layers[-1])]

    @torch.inference_mode()
    def __call__(self, pieces: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each piece of sound at 16 kHz, the states of shape (layers, frames, width), a frame every 20 ms."""
        states = [self._embed(piece) for piece in pieces]
        kept = []
        # A layer takes all the pieces while its weights are in the processor's cache. It takes them one by one, since
        # the rounding of a matrix product depends on all its rows, and a piece may not depend on its companions.
        for number, block in enumerate(self.blocks, start=1):
            states = [block(state) for state in states]
            if number in self.layers:
                kept.append(states)
        return [torch.stack(of_piece).cpu().numpy() for of_piece in zip(*kept, strict=True)]

    def _embed(self, samples: np.ndarray) -> Tensor:
        """The input of the first layer, of shape (frames, width)."""
        sound = torch.tensor(samples, device=self.device)
        spectrum = torch.stft(sound, WINDOW, HOP, window=self.window, return_complex=True)[:, :-1]
        log_mel = (self.filters @ spectrum.abs().square()).clamp(min=1e-10).log10()
        state = (log_mel.clamp(min=log_mel.max() - DECADES) + 4) / 4
        for stride, (weight, bias) in enumerate(self.convolutions, start=1):
            state = functional.gelu(functional.conv1d(state, weight, bias, stride, padding=1))
        return state.T.contiguous() + self.positions[: state.shape[1]]


class _Weights:
    """The encoder's weights in a folder, each read when it is asked for."""

    def __init__(self, folder: Path, device: str, int8: bool) -> None:
        self.folder = folder
        self.device = device
        self.int8 = int8

    def tensor(self, name: str) -> Tensor:
        """The weight called `name` within the encoder, as float32 on the device."""
        # The prefix depends on the class that saved the model.
        keys = {f"model.encoder.{name}", f"encoder.{name}", name}
        whole = self.folder / "model.safetensors"
        for path in [whole] if whole.exists() else sorted(self.folder.glob("model-*.safetensors")):
            # Opened anew, so that the file's pages do not stay in this process's memory.
            with safe_open(path, "pt") as file:
                for key in keys.intersection(file.keys()):
                    return file.get_tensor(key).to(self.device, torch.float32, copy=True)
        for path in sorted(self.folder.glob("pytorch_model*.bin")):
            # `weights_only` refuses a file that would run code.
            state = torch.load(path, "cpu", weights_only=True, mmap=True)
            for key in keys.intersection(state):
                return state[key].to(self.device, torch.float32, copy=True)
        raise InputError(f"it has no weight 'encoder.{name}' in model.safetensors or pytorch_model.bin")

    def pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")

    def linear(self, weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
        if not self.int8:
            return partial(functional.linear, weight=weight, bias=bias)
        from cuefuse_voice.int8 import Int8Linear

        return Int8Linear(weight, bias)


class _Block:
    """One layer: self-attention and a perceptron, each after a layer norm and added to its input."""

    def __init__(self, weights: _Weights, name: str, heads: int) -> None:
        self.heads = heads
        self.attention_norm = weights.pair(f"{name}.self_attn_layer_norm")
        query, query_bias = weights.pair(f"{name}.self_attn.q_proj")
        key = weights.tensor(f"{name}.self_attn.k_proj.weight")
        value, value_bias = weights.pair(f"{name}.self_attn.v_proj")
        bias = torch.cat([query_bias, torch.zeros_like(query_bias), value_bias])
        self.query_key_value = weights.linear(torch.cat([query, key, value]), bias)
        self.attention_output = weights.linear(*weights.pair(f"{name}.self_attn.out_proj"))
        self.perceptron_norm = weights.pair(f"{name}.final_layer_norm")
        self.expand = weights.linear(*weights.pair(f"{name}.fc1"))
        self.contract = weights.linear(*weights.pair(f"{name}.fc2"))

    def __call__(self, state: Tensor) -> Tensor:
        frames, width = state.shape
        projected = self.query_key_value(functional.layer_norm(state, [width], *self.attention_norm))
        # Each is (1, heads, frames, width of a head), the shape that the fused kernels take.
        query, key, value = projected.view(1, frames, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value)
        state = state + self.attention_output(attended.transpose(1, 2).reshape(frames, width))
        hidden = self.expand(functional.layer_norm(state, [width], *self.perceptron_norm))
        return state + self.contract(functional.gelu(hidden))


def mel_filters(bands: int) -> np.ndarray:
    """Triangles of equal area on the mel scale of Slaney's Auditory Toolbox, of shape (bands, frequencies)."""
    # The scale has 15 mels in a line up to 1 kHz, and from there 27 mels to each factor of 6.4.
    mels = np.linspace(0, 15 + 27 * np.log(NYQUIST_HZ / 1000) / np.log(6.4), bands + 2)
    edges = 1000 * np.where(mels < 15, mels / 15, 6.4 ** ((mels - 15) / 27))
    hertz = np.linspace(0, NYQUIST_HZ, WINDOW // 2 + 1)
    triangles = [np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(bands)]
    return (2 * np.array(triangles) / (edges[2:] - edges[:-2])[:, None]).astype(np.float32)
