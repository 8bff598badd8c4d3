"""The weights of Whisper's encoder, and its operations in float32 on any device."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from cuefuse.errors import InputError


def read_weight(folder: Path, name: str) -> Tensor:
    """Read the weight called `name` within the encoder, as float32."""
    # The prefix depends on the class that saved the model.
    keys = {f"model.encoder.{name}", f"encoder.{name}", name}
    whole = folder / "model.safetensors"
    for path in [whole] if whole.exists() else sorted(folder.glob("model-*.safetensors")):
        # Opened anew, so that the file's pages do not stay in this process's memory.
        with safe_open(path, "pt") as file:
            for key in keys.intersection(file.keys()):
                return file.get_tensor(key).to(torch.float32, copy=True)
    for path in sorted(folder.glob("pytorch_model*.bin")):
        # `weights_only` refuses a file that would run code.
        state = torch.load(path, "cpu", weights_only=True, mmap=True)
        for key in keys.intersection(state):
            return state[key].to(torch.float32, copy=True)
    raise InputError(f"it has no weight 'encoder.{name}' in model.safetensors or pytorch_model.bin")


def read_layers(folder: Path, *names: str, device: str = "cpu") -> tuple[Tensor, Tensor]:
    """Read the weight and the bias of a layer, or of several as one that has all their outputs."""
    weights = [read_weight(folder, f"{name}.weight") for name in names]
    # Attention's keys have no bias.
    biases = [
        torch.zeros(len(weight)) if name.endswith("k_proj") else read_weight(folder, f"{name}.bias")
        for name, weight in zip(names, weights, strict=True)
    ]
    return torch.cat(weights).to(device), torch.cat(biases).to(device)


class TorchOperations:
    """Computes each of `whisper_encoder.Operations` at once, with the weights in `folder`."""

    def __init__(self, folder: Path, device: str) -> None:
        self._device = device
        self._layers = cache(partial(read_layers, folder, device=device))
        self._weight = cache(lambda name: read_weight(folder, f"{name}.weight").to(device))

    def loaded(self, steps: Callable[..., list[Tensor]], bands: int) -> Callable[[np.ndarray], list[np.ndarray]]:
        """Read the weights that `steps` use, and give a function that takes them on a spectrogram."""

        @torch.inference_mode()
        def run(log_mel: np.ndarray) -> list[np.ndarray]:
            return [state.cpu().numpy() for state in steps(self, torch.from_numpy(log_mel).to(self._device))]

        run(np.zeros((1, bands, 2), np.float32))
        return run

    def convolve(self, name: str, spectra: Tensor, stride: int) -> Tensor:
        return functional.conv1d(spectra, *self._layers(name), stride, padding=1)

    def with_positions(self, name: str, spectra: Tensor) -> Tensor:
        return spectra.transpose(1, 2).contiguous() + self._weight(name)[: spectra.shape[2]]

    def norm(self, name: str, state: Tensor) -> Tensor:
        return functional.layer_norm(state, state.shape[2:], *self._layers(name))

    def linear(self, names: Sequence[str], state: Tensor) -> Tensor:
        return functional.linear(state, *self._layers(*names))

    def attend(self, query_key_value: Tensor, heads: int) -> Tensor:
        # Each is (1, heads, frames, width of a head), the shape that the fused kernels take.
        query, key, value = query_key_value.unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
        return functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)

    def gelu(self, state: Tensor) -> Tensor:
        return functional.gelu(state)

    def add(self, state: Tensor, change: Tensor) -> Tensor:
        return state + change
