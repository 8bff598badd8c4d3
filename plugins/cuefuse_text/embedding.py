"""What a text means, as the vector of a pretrained encoder."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar

from cuefuse import devices
from cuefuse.errors import NoSignal, require_libraries
from cuefuse.features import Features
from cuefuse.signals import Text
from cuefuse.weights import ModelOption
from cuefuse_text.citations import SENTENCE_BERT
from cuefuse_text.words import tokens

if TYPE_CHECKING:
    from cuefuse_text.encoder import TextEncoder

# Apache 2.0. It puts 50 languages in one space, and is among the smallest that do.
DEFAULT_NAME = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_MODEL = f"{DEFAULT_NAME}@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
MODEL = ModelOption(
    files=(
        "*config.json",
        "modules.json",
        "special_tokens_map.json",
        "added_tokens.json",
        "tokenizer.json|vocab.*|*.model",
        "merges.txt",
        "model.safetensors|model*.safetensors*|pytorch_model.bin",
        "*_Dense/model.safetensors|*_Dense/pytorch_model.bin",
    )
)


class TextEmbedding:
    """A pretrained encoder's vector for the whole text, in any language that the encoder knows.

    The features are `text_embedding_0`, `text_embedding_1` and so on. A sentence-transformers model keeps its own
    pooling, dense layers and normalisation, and no prompt is added. A plain encoder gives the mean of its last layer.
    A text over the model's maximum length is divided into equal pieces, whose vectors are averaged. A model that
    needs code of its own is refused.

    For English alone, `sentence-transformers/all-MiniLM-L6-v2` is 91 MB and has half the layers of the default.

    Args:
        model: A hub name or a folder: a sentence-transformers model, or a plain encoder such as BERT.
    """

    reads = Text
    # Enough texts that those of like length can share a pass through the network.
    batch_size = 256
    downloads: ClassVar = {DEFAULT_NAME: (479_725_000, "Apache-2.0")}
    cpu_per_second: ClassVar = {DEFAULT_NAME: 0.003}  # By bench_costs.py, for each second of the speech.
    citations: ClassVar = {"sentence-transformers/*": SENTENCE_BERT}

    def __init__(self, model: Annotated[str | Path, MODEL] = DEFAULT_MODEL) -> None:
        self.model = model
        self._loaded: dict[str, TextEncoder] = {}

    def check_libraries(self) -> None:
        """Raise `PluginError` if a library that it runs on is not installed."""
        require_libraries("A text embedding", "torch")

    def preload(self) -> None:
        """Load the encoder now, and not at the first text."""
        self._load()

    def extract(self, signal: Text) -> Features:
        """Give the vector as the summary `text_embedding_0`, `text_embedding_1`, ...

        Raises:
            NoSignal: The text has no words.
        """
        (features,) = self.extract_batch([signal])
        if isinstance(features, NoSignal):
            raise features
        return features

    def extract_batch(self, signals: Sequence[Text]) -> list[Features | NoSignal]:
        """Give for each of `signals` what `extract` gives or raises for it."""
        texts = [" ".join(signal.words) for signal in signals]
        wanted = [text for text in dict.fromkeys(texts) if tokens(text)]
        vectors = dict(zip(wanted, self._load().encode(wanted).tolist(), strict=True)) if wanted else {}
        return [_named(vectors[text]) if text in vectors else NoSignal("the text has no words") for text in texts]

    def _load(self) -> "TextEncoder":
        from cuefuse_text.encoder import TextEncoder

        device = devices.device()
        if device not in self._loaded:
            self._loaded[device] = TextEncoder(MODEL.fetch(MODEL.pin(self.model, default=DEFAULT_MODEL)), device)
        return self._loaded[device]


def _named(vector: Sequence[float]) -> Features:
    return Features(summary={f"text_embedding_{index}": value for index, value in enumerate(vector)})
