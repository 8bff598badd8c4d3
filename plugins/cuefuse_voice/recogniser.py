"""From sound to words with their times, by Whisper."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np

from cuefuse import Text, Waveform
from cuefuse.devices import device
from cuefuse.errors import InputError, listing, require_libraries
from cuefuse.threads import cores
from cuefuse.weights import ModelOption
from cuefuse_voice.citations import WHISPER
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
# The languages that Whisper knows, by ISO 639-1. Hawaiian and Cantonese have only codes of three letters.
LANGUAGES = (  # noqa: SIM905
    "af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr ht hu hy id "
    "is it ja jv ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt ro ru sa sd "
    "si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo yue zh "
).split()
# Whisper's codes that are not those of ISO 639-1.
ISO_CODES = {"jw": "jv"}


class Recogniser:
    """Transcribes speech with Whisper, and gives each word its time. It does not tell who speaks.

    The language is detected for each passage of about 15 s, and `Text.language` is that of most of the words. In a
    script without spaces, such as Chinese, a word is one character or a few. Silence, noise and music give no words.

    A file gives the same words with any other recordings and any number of workers. Its level is taken out first,
    though rounding in a louder or softer copy can tip a doubtful word.

    Args:
        model: A Whisper model, as a hub name or a folder. One in transformers' format is converted once, on first
            use, to CTranslate2's with 8-bit weights. One in CTranslate2's format needs its `tokenizer.json`.
        language: The ISO 639-1 code of the language that is spoken, such as "de". By default it is detected.
    """

    reads, gives = Waveform, Text
    downloads: ClassVar = {
        "openai/whisper-tiny": (155_434_424, "Apache-2.0"),
        "openai/whisper-base": (294_776_748, "Apache-2.0"),
        "openai/whisper-small": (971_367_937, "Apache-2.0"),
    }
    # From tests/benchmarks/bench_transcription.py, between its long clips and its short ones.
    cpu_per_second: ClassVar = {
        "openai/whisper-tiny": 0.025,
        "openai/whisper-base": 0.045,
        "openai/whisper-small": 0.15,
    }
    citations = WHISPER

    def __init__(self, model: Annotated[str | Path, MODEL] = DEFAULT_MODEL, language: str | None = None) -> None:
        if language is not None and language not in LANGUAGES:
            raise InputError(
                f"Whisper has no language {language!r}. Leave `language` out to have it detected, "
                f"or give one of these ISO 639-1 codes: {', '.join(LANGUAGES)}."
            )
        self.model = model
        self.language = language
        self._folder: Path | None = None
        self._loaded: dict[tuple[str, int], Whisper] = {}

    def check_libraries(self) -> None:
        """Raise `PluginError` if a library that it runs on is not installed."""
        # Another model may be in CTranslate2's format already, and then needs no PyTorch to convert it.
        converting = ["torch"] if self.model == DEFAULT_MODEL else []
        require_libraries("Transcribing", "ctranslate2", "faster_whisper", "onnxruntime", *converting)

    def preload(self) -> None:
        """Load the network now, and not at the first speech."""
        self._whisper()

    def convert(self, sound: Waveform) -> Text:
        """The words in `sound`, if any, with their seconds on its clock and the language of most of them."""
        heard = list(self._words(sound))
        if not heard:
            return Text.from_phrases([], [], [])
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
                f"The model {self.model} does not know the language '{self.language}', only {listing(codes)}. "
                "Set `model` to one that does."
            )
        return codes[self.language]

    def _whisper(self) -> "Whisper":
        """The network. CTranslate2 fixes its threads on loading, so it is loaded again when the run grants others."""
        from cuefuse_voice.whisper_decoding import Whisper

        self._folder = self._folder or converted(MODEL.weights(MODEL.pin(self.model, default=DEFAULT_MODEL)))
        setting = device(), cores()
        if setting not in self._loaded:
            self._loaded.clear()
            self._loaded[setting] = Whisper(self._folder, *setting)
        return self._loaded[setting]
