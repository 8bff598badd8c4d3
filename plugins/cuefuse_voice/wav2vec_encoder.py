"""The encoders of wav2vec 2.0 and its kin, such as HuBERT and WavLM, through transformers."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModel

from cuefuse.errors import InputError
from cuefuse.weights import quiet_transformers
from cuefuse_voice.int8 import Graph
from cuefuse_voice.onnx import session

# What transformers adds to the variance when it normalises a sound.
VARIANCE_FLOOR = 1e-7
# Only training uses this weight, and many models come without it.
MASK_WEIGHT = "masked_spec_embed"


class Wav2VecEncoder:
    """The first layers of a model of the wav2vec 2.0 family.

    Args:
        folder: Holds the model in the format of transformers. No code in it is run.
        config: The content of its `config.json`.
        layers: Ascending numbers, from 1, of the layers whose output is wanted. Those above the last are not built.
        device: "cpu" or "cuda".
        int8: Multiply in 8-bit integers, which only the CPU does.
    """

    def __init__(self, folder: Path, config: Mapping[str, Any], layers: Sequence[int], device: str, int8: bool) -> None:
        self.device = device
        # WavLM's attention has no fused kernel, and reads the weights of its linear layers itself.
        own_attention = config["model_type"] == "wavlm"
        # Building the network draws random numbers, which are not the caller's to lose.
        with quiet_transformers(), torch.random.fork_rng(devices=[]):
            network, report = AutoModel.from_pretrained(
                folder,
                num_hidden_layers=layers[-1],
                dtype=torch.float32,
                # Named, since a config may ask for a kernel from the hub.
                attn_implementation="eager" if own_attention else "sdpa",
                local_files_only=True,
                trust_remote_code=False,
                output_loading_info=True,
            )
        missing = sorted(set(report["missing_keys"]) - {MASK_WEIGHT})
        if missing:
            raise InputError(f"it has no weight '{missing[0]}'")
        if int8:
            for layer in network.encoder.layers:
                _to_int8(layer.feed_forward)
                if not own_attention:
                    _to_int8(layer.attention)
        self.network = network.to(device).eval()
        self.normalise = _normalises(folder)
        # In `hidden_states`, the top layer's output may have passed the norm that belongs after the model's last.
        self._states: list[torch.Tensor] = []
        for number in layers:
            network.encoder.layers[number - 1].register_forward_hook(self._keep)

    def _keep(self, _layer: object, _inputs: object, output: Any) -> None:
        self._states.append(output[0] if isinstance(output, tuple) else output)

    def __call__(self, pieces: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Give the states of each piece. Many of these models normalise over all of time, so none is padded."""
        return [self._encode(samples) for samples in pieces]

    @torch.inference_mode()
    def _encode(self, samples: np.ndarray) -> np.ndarray:
        if self.normalise:
            samples = (samples - samples.mean()) / np.sqrt(samples.var() + VARIANCE_FLOOR)
        self._states.clear()
        # The network draws for its layer dropout even when it drops none.
        with torch.random.fork_rng(devices=[]):
            self.network(torch.tensor(samples, device=self.device)[None])
        return torch.cat(self._states).cpu().numpy()


class _Int8Linear(torch.nn.Module):
    """Stands in for a linear layer on the CPU."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        graph = Graph()
        output = graph.linear("input", layer.weight.detach().numpy(), layer.bias.detach().numpy())
        self._session = session(graph.model([output]))

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(self._session.run(None, {"input": rows.numpy()})[0])


def _to_int8(module: torch.nn.Module) -> None:
    for name, child in list(module.named_children()):
        if isinstance(child, torch.nn.Linear):
            setattr(module, name, _Int8Linear(child))


def _normalises(folder: Path) -> bool:
    """Whether the model was trained on sound of zero mean and unit variance."""
    for name in ("preprocessor_config.json", "processor_config.json"):
        if (folder / name).exists():
            settings = json.loads((folder / name).read_bytes())
            return bool(settings.get("feature_extractor", settings).get("do_normalize", True))
    return True
