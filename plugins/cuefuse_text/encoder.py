"""Runs a text encoder from a folder, as its sentence-transformers files prescribe. Importing this imports torch."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file

from cuefuse.errors import InputError
from cuefuse.weights import quiet_transformers

# Tokens in one pass, padding included. A CPU gains nothing from more, while a GPU does.
MAX_BATCH_TOKENS = {"cpu": 512, "cuda": 16_384}
# Tokens in one piece where the model states no limit: BERT's.
DEFAULT_MAX_TOKENS = 512
# Tokens in one piece whatever the model allows, since attention costs the square of this.
MAX_TOKENS = 2048
# By their flag in a pooling config, the ways to pool, in the order in which their vectors are joined.
POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
ACTIVATIONS = {"Identity": torch.nn.Identity, "Tanh": torch.nn.Tanh, "ReLU": torch.nn.ReLU, "GELU": torch.nn.GELU}


class TextEncoder:
    """A network with its tokenizer and pooling. One without sentence-transformers' files gives its mean token.

    Args:
        folder: Holds the model. No code in it is run, and nothing is fetched.
        device: "cpu" or "cuda".

    Raises:
        InputError: The folder holds no text encoder that can be run.
    """

    def __init__(self, folder: Path, device: str) -> None:
        self.device = torch.device(device)
        self.pooling = ["mean"]
        self.dense = torch.nn.Sequential()
        self.normalise = False
        try:
            # Building layers draws random numbers, which must not move the caller's.
            with quiet_transformers(), torch.random.fork_rng(devices=[]):
                self._load(folder)
        except (OSError, ValueError, KeyError, ImportError, RuntimeError, SafetensorError) as error:
            reason = str(error).strip().partition("\n")[0]
            raise InputError(
                f"The model in {folder} cannot embed text: {reason} Set `model` to a "
                "sentence-transformers model or an encoder such as BERT, which needs no code of its own."
            ) from error
        self.network.to(self.device)
        self.dense.to(self.device)

    def _load(self, folder: Path) -> None:
        network_folder = folder
        for module in _read_json(folder / "modules.json"):
            kind, path = module["type"].rpartition(".")[2], folder / module["path"]
            if kind == "Transformer":
                network_folder = path
            elif kind == "Pooling":
                self.pooling = _pooling_modes(_read_json(path / "config.json"))
            elif kind == "Dense":
                self.dense.extend(_dense_layers(path))
            elif kind == "Normalize":
                self.normalise = True
            else:
                raise ValueError(f"its module {kind} is not supported.")
        self.network = _load_network(network_folder)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(
            network_folder, local_files_only=True, trust_remote_code=False
        )
        if len(self.tokenizer) <= len(self.tokenizer.all_special_ids):
            raise ValueError("its tokenizer's files are missing.")
        settings = _read_json(network_folder / "sentence_bert_config.json")
        self.lower_case = settings.get("do_lower_case", False)
        stated = settings.get("max_seq_length") or self.tokenizer.model_max_length
        positions = getattr(self.network.config, "max_position_embeddings", DEFAULT_MAX_TOKENS)
        # RoBERTa keeps two of its positions for padding, which only its tokenizer's limit tells.
        self.max_tokens = min(stated if stated <= positions else positions - 2, MAX_TOKENS)

    @torch.inference_mode()
    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Embed each text whole. One that is too long gets the mean of its pieces' vectors.

        Returns:
            Shape (texts, dimensions). A row does not depend on the other texts, but for rounding.
        """
        divided = [self._pieces(text) for text in texts]
        pieces = [piece for own in divided for piece in own]
        vectors: dict[int, torch.Tensor] = {}
        for batch in _batches([len(piece) for piece in pieces], MAX_BATCH_TOKENS.get(self.device.type, MAX_TOKENS)):
            vectors.update(zip(batch, self._forward([pieces[index] for index in batch]), strict=True))
        in_order = torch.stack([vectors[index] for index in range(len(pieces))])
        means = torch.stack([own.mean(dim=0) for own in in_order.split([len(own) for own in divided])])
        return (torch.nn.functional.normalize(means) if self.normalise else means).numpy()

    def _pieces(self, text: str) -> list[list[int]]:
        """A text's token ids in the fewest equal pieces that fit, each between the model's special tokens."""
        text = text.lower() if self.lower_case else text
        encoded = self.tokenizer(text, truncation=False, return_special_tokens_mask=True, verbose=False)
        ids = encoded["input_ids"]
        if len(ids) <= self.max_tokens:
            return [ids]
        own = np.flatnonzero(np.logical_not(encoded["special_tokens_mask"]))
        head, body, tail = ids[: own[0]], ids[own[0] : own[-1] + 1], ids[own[-1] + 1 :]
        count = math.ceil(len(body) / (self.max_tokens - len(head) - len(tail)))
        return [[*head, *piece.tolist(), *tail] for piece in np.array_split(body, count)]

    def _forward(self, pieces: Sequence[list[int]]) -> torch.Tensor:
        """The pieces' vectors, of shape (pieces, dimensions), on the CPU."""
        rows = [torch.tensor(piece) for piece in pieces]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=self.tokenizer.pad_token_id or 0)
        mask = torch.arange(ids.shape[1]) < torch.tensor([len(piece) for piece in pieces])[:, None]
        states = self.network(input_ids=ids.to(self.device), attention_mask=mask.long().to(self.device))[0]
        pooled = [
            torch.cat([_pool(own[: len(piece)], mode) for mode in self.pooling])
            for own, piece in zip(states, pieces, strict=True)
        ]
        return self.dense(torch.stack(pooled)).cpu()


def _batches(lengths: Sequence[int], max_tokens: int) -> Iterator[list[int]]:
    """The indices of `lengths`, longest first, in batches of up to `max_tokens` once padded."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    start = 0
    while start < len(order):
        size = max(1, max_tokens // lengths[order[start]])
        yield order[start : start + size]
        start += size


def _pool(states: torch.Tensor, mode: str) -> torch.Tensor:
    """One vector from the `states` of a piece, of shape (tokens, dimensions)."""
    match mode:
        case "cls":
            return states[0]
        case "lasttoken":
            return states[-1]
        case "max":
            return states.amax(dim=0)
        case "mean_sqrt_len_tokens":
            return states.sum(dim=0) / math.sqrt(len(states))
        case "weightedmean":
            weights = torch.arange(1, len(states) + 1).to(states)
            return weights @ states / weights.sum()
        case _:
            return states.mean(dim=0)


def _pooling_modes(config: dict[str, Any]) -> list[str]:
    """The ways to pool, which a config gives by name or by flags."""
    named = config.get("pooling_mode") or [mode for flag, mode in POOLING_FLAGS.items() if config.get(flag)]
    modes = [named] if isinstance(named, str) else named
    if not modes or not set(modes) <= set(POOLING_FLAGS.values()):
        raise ValueError("its pooling config is missing, or names no known way to pool.")
    return modes


def _dense_layers(folder: Path) -> torch.nn.Sequential:
    """The linear layer and activation that follow the pooling in models such as LaBSE."""
    config = _read_json(folder / "config.json")
    if (folder / "model.safetensors").is_file():
        state = load_file(folder / "model.safetensors")
    else:
        state = torch.load(folder / "pytorch_model.bin", map_location="cpu", weights_only=True)
    linear = torch.nn.Linear(config["in_features"], config["out_features"], bias=config["bias"])
    linear.load_state_dict({name.removeprefix("linear."): values for name, values in state.items()})
    return torch.nn.Sequential(linear, ACTIVATIONS[config["activation_function"].rpartition(".")[2]]())


def _load_network(folder: Path) -> Any:
    """The network, or its encoder if it has a decoder too."""
    if not (folder / "config.json").is_file():
        raise ValueError("it has no config.json.")
    options: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False, "dtype": torch.float32}
    # The attention is named here because a config may name a kernel on the hub, which is code.
    try:
        network, report = transformers.AutoModel.from_pretrained(
            folder, attn_implementation="sdpa", output_loading_info=True, **options
        )
    except ValueError:
        network, report = transformers.AutoModel.from_pretrained(
            folder, attn_implementation="eager", output_loading_info=True, **options
        )
    if network.main_input_name != "input_ids":
        raise ValueError(f"a {network.config.model_type} network does not read text.")
    # transformers fills in missing weights at random. The pooler and decoder are not used.
    if missing := [key for key in report["missing_keys"] if not key.startswith(("pooler.", "decoder."))]:
        raise ValueError(f"it lacks weights, such as {min(missing)}.")
    return network.get_encoder() if network.config.is_encoder_decoder else network


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}
