"""Whisper on CTranslate2: from a passage of speech to its language, its words and their times."""

from pathlib import Path
from typing import Any, NamedTuple

import ctranslate2
import numpy as np
import tokenizers
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer

# Whisper's spectrogram has 100 frames a second and at most 3,000. Its encoder gives a state for every two.
FRAME_RATE, MAX_FRAMES, STATE_RATE = 100, 3000, 50


class Word(NamedTuple):
    """A word with its punctuation, and its seconds in the passage."""

    text: str
    start: float
    stop: float


class Whisper:
    """A Whisper model in CTranslate2's format, loaded from `folder` to run on `device` with so many `threads`."""

    def __init__(self, folder: Path, device: str, threads: int) -> None:
        self._network = ctranslate2.models.Whisper(str(folder), device, compute_type="auto", intra_threads=threads)
        self._vocabulary = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._spectrogram = FeatureExtractor(feature_size=self._network.n_mels)

    def encode(self, samples: np.ndarray) -> Any:
        """The encoder's states for up to 30 s of sound at 16 kHz."""
        padded = np.pad(samples, (0, MAX_FRAMES * 160 - len(samples)))
        features = np.ascontiguousarray(self._spectrogram(padded)[None, :, :MAX_FRAMES])
        return self._network.encode(ctranslate2.StorageView.from_array(features))

    def language(self, states: Any) -> str:
        """The likeliest language."""
        return str(self._network.detect_language(states)[0][0][0][2:-2]) if self._network.is_multilingual else "en"

    def words(self, states: Any, seconds: float, language: str) -> list[Word]:
        """The words of a passage that lasts so many `seconds`."""
        tokenizer = Tokenizer(self._vocabulary, self._network.is_multilingual, "transcribe", language)
        (result,) = self._network.generate(states, [[*tokenizer.sot_sequence, tokenizer.no_timestamps]], beam_size=1)
        tokens = [token for token in result.sequences_ids[0] if token < tokenizer.eot]
        if not tokens:
            return []
        (aligned,) = self._network.align(states, tokenizer.sot_sequence, [tokens], int(seconds * FRAME_RATE))
        path = np.array(aligned.alignments)
        edges = path[np.searchsorted(path[:, 0], np.arange(len(tokens) + 1)).clip(max=len(path) - 1), 1] / STATE_RATE
        words: list[Word] = []
        first = 0
        for text, own in zip(*tokenizer.split_to_word_tokens(tokens), strict=True):
            if any(map(str.isalnum, text)):
                words.append(Word(text.strip(), edges[first], edges[first + len(own)]))
            elif words:
                words[-1] = words[-1]._replace(text=words[-1].text + text.strip())
            first += len(own)
        return words
