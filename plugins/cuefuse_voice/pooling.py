"""One sound on its way through a speech encoder: the pieces that go in, and what is kept of their states."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from cuefuse.features import Features, run_means
from cuefuse.signals import Waveform, loudness
from cuefuse.signals.speech import require_speech
from cuefuse_voice.mel import RATE
from cuefuse_voice.utterances import without_silence

# Attention takes time as the square of a piece's length. This much holds a sentence.
MAX_PIECE_SECONDS = 10
# The series has a step every 0.1 s, about half a syllable.
STEP_SAMPLES = RATE // 10
# The summary is of the frames within 20 dB of the active level. The others tell of the room more than of the voice.
MIN_SPEECH_POWER = 10 ** ((loudness.TARGET_LEVEL_DB - 20) / 10)
# As in torch's layer norm.
VARIANCE_FLOOR = 1e-5


class Pool:
    """Cuts a `signal` into pieces, and pools their states as they come, so that a long one needs little memory.

    Raises:
        NoSignal: The sound is too short, silent or not speech.
    """

    def __init__(self, signal: Waveform) -> None:
        sound = loudness.standardised(signal, RATE)
        require_speech(sound)
        self.signal = signal
        self.speech = without_silence(sound)
        self.count = 0
        self.sums: np.ndarray | float = 0.0
        self.squares: np.ndarray | float = 0.0
        self.steps: list[np.ndarray] = []

    def pieces(self) -> Iterator[np.ndarray]:
        """Stretches of the speech that are about equally long. Less than a step at the end is margin, and left out."""
        count = math.ceil(self.speech.duration / MAX_PIECE_SECONDS)
        size = math.ceil(len(self.speech) / count / STEP_SAMPLES) * STEP_SAMPLES
        return (piece for piece in self.speech.even_blocks(size) if len(piece) >= STEP_SAMPLES)

    def add(self, piece: np.ndarray, states: np.ndarray) -> None:
        """Take the next `piece` of samples, with its `states` of shape (layers, frames, width)."""
        # A transformer parks its attention on a few frames, and makes their states up to a hundred times as large
        # as the rest. They would outweigh the speech, so each frame is standardised, as a layer norm would do.
        states = states - states.mean(axis=2, keepdims=True)
        states /= np.sqrt(np.square(states).mean(axis=2, keepdims=True) + VARIANCE_FLOOR)

        # The frames share the piece equally.
        first_samples = np.linspace(0, len(piece), states.shape[1], endpoint=False, dtype=int)
        _, first_frames = np.unique(first_samples // STEP_SAMPLES, return_index=True)
        self.steps.append(run_means(states.mean(axis=0), first_frames).astype(np.float32))

        power = run_means(np.square(piece), first_samples)
        spoken = states[:, power >= MIN_SPEECH_POWER].astype(np.float64)
        self.count += spoken.shape[1]
        self.sums = self.sums + spoken.sum(axis=1)
        self.squares = self.squares + np.square(spoken).sum(axis=1)

    def features(self, layers: Sequence[int]) -> Features:
        """The summary and the series of all the pieces. `layers` are the numbers by which their states are named."""
        means = np.divide(self.sums, self.count)
        deviations = np.sqrt(np.maximum(self.squares / self.count - np.square(means), 0))
        summary: dict[str, float] = {}
        for statistic, values in (("mean", means), ("std", deviations)):
            for layer, row in zip(layers, values.tolist(), strict=True):
                summary |= {f"layer{layer}_{unit}_{statistic}": value for unit, value in enumerate(row)}
        series = np.concatenate(self.steps)
        # The seconds of each step's middle in the speech, then in the sound, which the margins may overhang.
        seconds = self.speech.clock((np.arange(len(series)) + 0.5) * STEP_SAMPLES / RATE)
        inside = (seconds >= 0) & (seconds < self.signal.duration)
        columns = [f"state_{unit}" for unit in range(series.shape[1])]
        return Features(summary, series[inside], times=self.signal.clock(seconds[inside]), columns=columns)
