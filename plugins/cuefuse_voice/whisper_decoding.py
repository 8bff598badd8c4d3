"""Whisper on CTranslate2: from passages of speech to their languages, their words and the words' times.

Whisper was trained on sound padded to 30 s, and most of its usual cost goes on that padding. Here it gets little,
and a passage on which it then repeats itself is heard again with all of it.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from string import punctuation
from typing import NamedTuple

import ctranslate2
import numpy as np
import tokenizers
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from cuefuse.errors import InputError
from cuefuse_voice.passages import RATE, Passage

# Whisper's spectrogram has this many frames a second, and its encoder this many states.
FRAME_RATE, STATE_RATE = 100, 50
# Seconds of input that Whisper was trained on.
FULL_SECONDS = 30
# Sound is padded by a second, and to this many. On less, Whisper tends to say a short sentence twice.
MIN_SECONDS = 8
# Tokens that fit in the decoder's 448 positions beside a prompt.
MAX_TOKENS = 440
# Tokens a second of fast speech in a Latin script. A first try is stopped at twice this rate.
FAST_SPEECH = 7
# Tokens that end by going on as they went just before may be a loop, if they do so for this many tokens and for this
# share of the phrase that they repeat. Less is how people talk: "No, sir, I was not. Did you know her? No, sir."
MIN_LOOP, MIN_LOOP_SHARE = 4, 0.5
# Whisper's own rule for sound without speech: it says so with this probability, and its mean log-probability is below
# this (Radford et al., "Robust Speech Recognition via Large-Scale Weak Supervision").
NO_SPEECH, UNSURE = 0.6, -1.0
# That rule lets tunes through. Here each unit of log-probability lower needs this much less probability of no speech,
# and the other way round, up to the log-probability of a text that is always kept.
TRADE, SURE = 0.25, -0.5


class Word(NamedTuple):
    """A word with its punctuation, and its seconds in the passage."""

    text: str
    start: float
    stop: float


class Whisper:
    """A Whisper model in CTranslate2's format, loaded from `folder` to run on `device` with so many `threads`."""

    def __init__(self, folder: Path, device: str, threads: int) -> None:
        try:
            with threadpool_limits():  # Loading sets the caller's OpenMP threads, which this puts back.
                self._network = ctranslate2.models.Whisper(
                    str(folder), device, compute_type="auto", intra_threads=threads
                )
        except (RuntimeError, ValueError, MemoryError) as error:
            raise InputError(
                f"CTranslate2 cannot load {folder} as a Whisper model on the device '{device}': {error}. "
                "Restore the folder, or choose another `model` or `device`."
            ) from error
        self._vocabulary = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._spectrogram = FeatureExtractor(feature_size=self._network.n_mels)
        # A dense product rounds differently with each number of threads, which is enough to change words.
        self._spectrogram.mel_filters = csr_array(self._spectrogram.mel_filters)

    @cached_property
    def languages(self) -> list[str]:
        """Whisper's codes for the languages that the model knows. Their tokens follow the one that starts a text."""
        if not self._network.is_multilingual:
            return ["en"]
        tokens = self._vocabulary.get_added_tokens_decoder()
        names = [tokens[number].content.strip("<|>") for number in sorted(tokens)]
        return names[names.index("startoftranscript") + 1 : names.index("translate")]

    def encode(self, passages: Sequence[Passage], min_seconds: int = MIN_SECONDS) -> np.ndarray:
        """The encoder's states, of shape (passages, steps, width). They serve `detect` and `transcribe`."""
        seconds = max(min_seconds, *(passage.duration + 1 for passage in passages))
        frames = round(seconds * STATE_RATE) * FRAME_RATE // STATE_RATE
        states = []
        for passage in passages:
            padded = np.pad(passage.samples, (0, frames * RATE // FRAME_RATE - len(passage.samples)))
            features = self._spectrogram(padded)[None, :, :frames]
            states.append(np.array(self._network.encode(_view(features), to_cpu=True)))
        return np.concatenate(states)

    def detect(self, states: np.ndarray) -> np.ndarray:
        """The probability of each of `languages`, of shape (passages, languages)."""
        if not self._network.is_multilingual:
            return np.ones((len(states), 1))
        found = [dict(pairs) for pairs in self._network.detect_language(_view(states))]
        return np.array([[each.get(f"<|{code}|>", 0) for code in self.languages] for each in found])

    def transcribe(self, passages: Sequence[Passage], states: np.ndarray, languages: Sequence[str]) -> list[list[Word]]:
        """The words of each passage, in its language."""
        multilingual = self._network.is_multilingual
        spellers = [Tokenizer(self._vocabulary, multilingual, "transcribe", language) for language in languages]
        prompts = [[*speller.sot_sequence, speller.no_timestamps] for speller in spellers]
        limit = round(2 * FAST_SPEECH * (max(passage.duration for passage in passages) + 1))
        words = []
        for index, tokens in enumerate(self._generate(states, prompts, limit)):
            passage, speller, own_states = passages[index], spellers[index], states[index : index + 1]
            looped = _loop(tokens)
            if looped or len(tokens) >= limit:
                # Some scripts take many tokens a second. A loop would only run on to any limit.
                longer_limit = min(2 * limit, MAX_TOKENS) if looped else MAX_TOKENS
                # Asked for time stamps too, Whisper keeps better track of where it is.
                own_states = self.encode([passage], FULL_SECONDS)
                (tokens,) = self._generate(own_states, [speller.sot_sequence], longer_limit)
                tokens = _without_loop(tokens, passage.duration)
            words.append(self._timed(tokens, speller, own_states, passage.duration) if tokens else [])
        return words

    def _generate(self, states: np.ndarray, prompts: list[list[int]], limit: int) -> list[list[int]]:
        """For each passage the likeliest token at each step, or none if it holds no speech."""
        results = self._network.generate(
            _view(states),
            prompts,
            beam_size=1,
            max_length=2 * limit,  # CTranslate2 keeps half of it for a prompt.
            return_scores=True,
            return_no_speech_prob=True,
        )
        end = self._vocabulary.token_to_id("<|endoftext|>")
        found = []
        for result in results:
            tokens = [token for token in result.sequences_ids[0] if token < end]
            # A loop is easy to predict, so its likelihood shows nothing.
            score = min(result.scores[0], UNSURE) if _loop(tokens) else result.scores[0]
            invented = score < SURE and result.no_speech_prob > NO_SPEECH + TRADE * (score - UNSURE)
            found.append([] if invented else tokens)
        return found

    def _timed(self, tokens: list[int], speller: Tokenizer, states: np.ndarray, seconds: float) -> list[Word]:
        """Join tokens into words, and time them by where the decoder attends."""
        (aligned,) = self._network.align(_view(states), speller.sot_sequence, [tokens], int(seconds * FRAME_RATE))
        token_numbers, steps = np.array(aligned.alignments).T
        edges = steps[np.searchsorted(token_numbers, np.arange(len(tokens) + 1)).clip(max=len(steps) - 1)] / STATE_RATE
        words: list[Word] = []
        first = 0
        for text, own in zip(*speller.split_to_word_tokens(tokens), strict=True):
            spoken, stop = any(map(str.isalnum, text)), edges[first + len(own)]
            if spoken and not (words and text[0] in punctuation):
                words.append(Word(text.strip(), edges[first], stop))
            elif words:  # Punctuation, or the rest of a word such as "fun-loving".
                last = words.pop()
                words.append(Word(last.text + text.strip(), last.start, stop if spoken else last.stop))
            first += len(own)
        return words


def _view(array: np.ndarray) -> ctranslate2.StorageView:
    return ctranslate2.StorageView.from_array(np.ascontiguousarray(array))


def _loop(tokens: list[int]) -> tuple[int, int] | None:
    """If the tokens end by repeating themselves: where the repeated phrase begins, and its length."""
    array = np.array(tokens[:-1])  # The last may be a full stop where the phrase had none.
    for period in range(1, len(array) - MIN_LOOP + 1):
        differing = np.flatnonzero(array[period:] != array[:-period])
        begin = int(differing[-1]) + 1 if len(differing) else 0
        if len(array) - period - begin >= max(MIN_LOOP, MIN_LOOP_SHARE * period):
            return begin, period
    return None


def _without_loop(tokens: list[int], seconds: float) -> list[int]:
    """People do repeat themselves. Only a phrase that comes more often than there is time for is cut to one."""
    loop = _loop(tokens)
    return tokens[: sum(loop)] if loop and len(tokens) > FAST_SPEECH * seconds else tokens
