"""From sound to words with their times, by Whisper."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np

from cuefuse import Text, Waveform
from cuefuse.devices import device
from cuefuse.threads import cores
from cuefuse.weights import ModelOption
from cuefuse_voice.passages import passages
from cuefuse_voice.whisper_conversion import converted

MODEL = ModelOption(
    files=(
        "*.json",
        "merges.txt",
        "vocabulary.txt",
        "model.safetensors|model-*.safetensors|pytorch_model.bin|model.bin",
    )
)
DEFAULT_MODEL = "openai/whisper-base@e37978b90ca9030d5170a5c07aadb050351a65bb"


class Recogniser:
    """Transcribes speech with Whisper, and gives each word its time."""

    reads, gives = Waveform, Text

    def __init__(self, model: Annotated[str | Path, MODEL] = DEFAULT_MODEL, language: str | None = None) -> None:
        self.model = model
        self.language = language
        self._whisper = None

    def convert(self, sound: Waveform) -> Text | None:
        """The words in `sound`, or None if nobody speaks."""
        words, times, languages = [], [], Counter()
        for passage in passages(sound):
            if self._whisper is None:
                from cuefuse_voice.whisper_decoding import Whisper

                self._whisper = Whisper(converted(MODEL.weights(self.model)), device(), cores())
            states = self._whisper.encode(passage.samples)
            language = self.language or self._whisper.language(states)
            for word in self._whisper.words(states, passage.duration, language):
                words.append(word.text)
                times.append(passage.place(word.start, word.stop))
                languages[language] += 1
        if not words:
            return None
        starts, stops = sound.clock(np.array(times).T.clip(max=sound.duration))
        return replace(Text.from_phrases(words, starts, stops), language=languages.most_common(1)[0][0])
