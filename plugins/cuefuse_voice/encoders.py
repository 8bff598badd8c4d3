"""Which speech encoder a folder holds, which of its layers to use, and how to load it."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.errors import InputError, listing
from cuefuse.weights import HubModel, ModelFolder, fetch

# By `model_type` in config.json, the key that holds the encoder's number of layers.
DEPTH_KEYS = {"whisper": "encoder_layers"} | dict.fromkeys(
    ("wav2vec2", "hubert", "wavlm", "data2vec-audio", "unispeech", "unispeech-sat"), "num_hidden_layers"
)
# Neighbouring layers are much alike, so more of them would add columns and little else.
MAX_DEFAULT_LAYERS = 4

# From pieces of sound at 16 kHz to each one's states, of shape (layers, frames, width), a frame every 20 ms.
Encoder = Callable[[Sequence[np.ndarray]], list[np.ndarray]]


def middle_layers(depth: int) -> list[int]:
    """Layers spread over the middle third of an encoder. Those below are near the spectrum, and above, the words."""
    first = depth // 3 + 1
    last = max(first, round(2 * depth / 3))
    return sorted({round(number) for number in np.linspace(first, last, MAX_DEFAULT_LAYERS)})


def load(
    weights: HubModel | ModelFolder, layers: Sequence[int] | None, device: str, exact: bool
) -> tuple[Encoder, Sequence[int]]:
    """Load an encoder, up to the last layer that is used.

    Args:
        weights: A model in the format of transformers.
        layers: Ascending numbers from 1, or None for the `middle_layers`.
        device: "cpu" or "cuda".
        exact: Multiply in float32 on the CPU too, and not in 8-bit integers.

    Returns:
        The encoder, and the layers whose states it gives.

    Raises:
        InputError: The folder holds no such model, or the model has too few layers.
    """
    (folder,) = fetch(weights)
    config = _read_config(folder)
    depth = config[DEPTH_KEYS[config["model_type"]]]
    layers = layers or middle_layers(depth)
    if layers[-1] > depth:
        raise InputError(f"layers has {layers[-1]}, but the encoder in {folder} has {depth}. Choose from 1 to {depth}.")
    int8 = device == "cpu" and not exact
    try:
        if config["model_type"] == "whisper":
            from cuefuse_voice.whisper_encoder import WhisperEncoder

            return WhisperEncoder(weights, config, layers, device, int8), layers
        from cuefuse_voice.wav2vec_encoder import Wav2VecEncoder

        return Wav2VecEncoder(folder, config, layers, device, int8), layers
    except ImportError as error:
        raise InputError(f"speech-embedding needs a library that is missing ({error}). Install it.") from error
    except MemoryError:
        raise
    except Exception as error:  # A damaged file raises any of several kinds.
        raise InputError(
            f"The model in {folder} cannot be loaded: {error}. Save it again with transformers' save_pretrained."
        ) from error


def _read_config(folder: Path) -> dict[str, Any]:
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError):
        config = None
    kind = config.get("model_type") if isinstance(config, dict) else None
    if kind not in DEPTH_KEYS or DEPTH_KEYS[kind] not in config:
        found = f"a model of the type '{kind}'" if kind else "no config.json that names a type of model"
        raise InputError(
            f"{folder} holds {found}. speech-embedding takes a model that was saved by transformers' "
            f"save_pretrained, of one of the types {listing(DEPTH_KEYS)}."
        )
    return config
