"""From sound to words with their times, by Whisper."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np

from cuefuse import Text, Waveform
from cuefuse.devices import device
from cuefuse.errors import InputError, NoSignal
from cuefuse.threads import cores
from cuefuse.weights import ModelOption
from cuefuse_voice.passages import passages
from cuefuse_voice.whisper_conversion import converted

if TYPE_CHECKING:
    from cuefuse_voice.whisper_decoding import Whisper

_NETWORK_FILES = "model.safetensors|model-*.safetensors|pytorch_model.bin|model.bin"
MODEL = ModelOption(files=("*.json", "merges.txt", "vocabulary.txt", _NETWORK_FILES))
DEFAULT_MODEL = "openai/whisper-base@e37978b90ca9030d5170a5c07aadb050351a65bb"
# Passages of one recording that are decoded together. Each step then reads the weights once for all of them.
BATCH_SIZE = 8
# A passage is in the recording's prevailing language unless another is this many times as likely.
LANGUAGE_ODDS = 10
# Whisper's codes that are not those of ISO 639-1.
ISO_CODES = {"jw": "jv"}


class Recogniser:
    """Transcribes speech with Whisper, and gives each word its time. It does not tell who speaks.

    Args:
        model: A Whisper model, as a hub name or a folder, in transformers' format or CTranslate2's.
        language: The ISO 639-1 code of the language that is spoken, such as "de". By default it is detected.
    """

    reads, gives = Waveform, Text

    def __init__(self, model: Annotated[str | Path, MODEL] = DEFAULT_MODEL, language: str | None = None) -> None:
        if language is not None and not (isinstance(language, str) and re.fullmatch("[a-z]{2,3}", language)):
            raise InputError(
                f'language must be an ISO 639-1 code such as "en" or "de", not {language!r}. '
                "Leave it out to have the language detected."
            )
        self.model = model
        self.language = language
        self._folder: Path | None = None
        self._loaded: dict[tuple[str, int], Whisper] = {}

    def convert(self, sound: Waveform) -> Text:
        """The words in `sound`, with their seconds on its clock and the language of most of them.

        Raises:
            NoSignal: Nobody speaks.
        """
        heard = list(self._words(sound))
        if not heard:
            raise NoSignal("no speech was heard")
        words, languages, times = zip(*heard, strict=True)
        starts, stops = np.array(times).T.clip(max=sound.duration)
        # A word keeps its length even where the sound was joined from parts.
        shifts = sound.clock((starts + stops) / 2) - (starts + stops) / 2
        ((language, _),) = Counter(languages).most_common(1)
        text = Text.from_phrases(words, starts + shifts, stops + shifts)
        return replace(text, language=ISO_CODES.get(language, language))

    def _words(self, sound: Waveform) -> Iterator[tuple[str, str, tuple[float, float]]]:
        """Each word, its language, and its seconds since the first sample."""
        remaining = passages(sound)
        seconds_by_language = np.zeros(1)
        while batch := list(islice(remaining, BATCH_SIZE)):
            whisper = self._whisper()
            named = self._named_language(whisper)
            states = whisper.encode(batch)
            if named:
                languages = [named] * len(batch)
            else:
                odds = whisper.detect(states)
                seconds_by_language = seconds_by_language + np.array([each.duration for each in batch]) @ odds
                odds[:, seconds_by_language.argmax()] *= LANGUAGE_ODDS
                languages = [whisper.languages[index] for index in odds.argmax(axis=1)]
            transcribed = whisper.transcribe(batch, states, languages)
            for passage, language, words in zip(batch, languages, transcribed, strict=True):
                for word in words:
                    yield word.text, language, passage.place(word.start, word.stop)

    def _named_language(self, whisper: "Whisper") -> str | None:
        """Whisper's code for the option `language`."""
        if self.language is None:
            return None
        codes = {ISO_CODES.get(code, code): code for code in whisper.languages}
        if self.language not in codes:
            raise InputError(
                f"The model does not know the language '{self.language}'. Leave `language` out to have it detected, "
                f"or choose among: {', '.join(sorted(codes))}."
            )
        return codes[self.language]

    def _whisper(self) -> "Whisper":
        """The network. CTranslate2 fixes its threads on loading, so it is loaded again when the run grants others."""
        from cuefuse_voice.whisper_decoding import Whisper

        self._folder = self._folder or converted(MODEL.weights(self.model))
        setting = device(), cores()
        if setting not in self._loaded:
            self._loaded.clear()
            self._loaded[setting] = Whisper(self._folder, *setting)
        return self._loaded[setting]
