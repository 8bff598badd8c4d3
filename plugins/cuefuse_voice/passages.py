"""Finding the speech in a recording, and packing it into passages that a recogniser takes at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cuefuse import Waveform
from cuefuse.signals.loudness import at_target_level, standardised
from cuefuse_voice.onnx import runtime

# Whisper and the Silero voice detector take sound at this rate, and the detector judges this many samples at a time.
RATE, FRAME = 16_000, 512
FRAME_SECONDS = FRAME / RATE
# Speech begins at the first probability and lasts until it falls below the second. They are Silero's defaults.
ONSET, OFFSET = 0.5, 0.35
# Frames kept on either side of speech (0.4 s, as in faster-whisper), since the detector misses soft sounds.
MARGIN = 12
# A run of speech has at least this many frames (0.1 s). No syllable is shorter, but a click is.
MIN_RUN = 3
# The frames that a passage should have, and the share by which it may differ so as to end in a pause.
USUAL_FRAMES, LEEWAY = int(15 / FRAME_SECONDS), 0.25
# Frames that the detector gets in one call (5 minutes), which bounds the memory.
BLOCK_FRAMES = 9375


@dataclass(frozen=True)
class Passage:
    """Some seconds of speech, without its longer silences.

    Attributes:
        samples: Shape (samples,), at `RATE` and the customary level of speech.
        frames: For each `FRAME` of the samples, its number in the recording.
        voiced: For each frame, whether it is speech rather than the margin around speech.
    """

    samples: np.ndarray
    frames: np.ndarray
    voiced: np.ndarray

    @property
    def duration(self) -> float:
        """Its length in seconds."""
        return len(self.samples) / RATE

    def place(self, start: float, stop: float) -> tuple[float, float]:
        """Turn a word's seconds in the passage into seconds since the recording's first sample.

        The recogniser's times count a pause as part of a word, so the word is narrowed to its longest run of speech.
        """
        first = min(int(start / FRAME_SECONDS), len(self.frames) - 1)
        last = max(int(stop / FRAME_SECONDS), first + 1)
        frames, voiced = self.frames[first:last], self.voiced[first:last]
        if voiced.any():
            frames = frames[voiced]
        run = max(reversed(_runs(frames)), key=len)
        return float(run[0] * FRAME_SECONDS), float((run[-1] + 1) * FRAME_SECONDS)


def passages(sound: Waveform) -> Iterator[Passage]:
    """The speech in `sound`, in order of time. Silence, noise and music give none."""
    sound = standardised(sound, RATE)
    probabilities = _speech_probabilities(sound)
    voiced = _voiced(probabilities)
    if not voiced.any():
        return
    near_speech = np.convolve(voiced, np.ones(2 * MARGIN + 1))[MARGIN:-MARGIN] > 0
    for frames in _divided(np.flatnonzero(near_speech), probabilities):
        parts = [sound.cut(run[0] * FRAME_SECONDS, (run[-1] + 1) * FRAME_SECONDS) for run in _runs(frames)]
        samples = np.concatenate(list(at_target_level(Waveform.join(parts))))
        yield Passage(samples, frames, voiced[frames])


def _speech_probabilities(sound: Waveform) -> np.ndarray:
    """For each frame, the probability that somebody speaks."""
    runtime()
    from faster_whisper.vad import get_vad_model

    blocks = (np.pad(block, (0, -len(block) % FRAME)) for block in sound.even_blocks(BLOCK_FRAMES * FRAME))
    return np.concatenate([np.empty(0), *(get_vad_model()(block).ravel() for block in blocks)])


def _voiced(probabilities: np.ndarray) -> np.ndarray:
    voiced = np.zeros(len(probabilities), bool)
    for run in _runs(np.flatnonzero(probabilities >= OFFSET)):
        voiced[run] = len(run) >= MIN_RUN and (probabilities[run] >= ONSET).any()
    return voiced


def _divided(frames: np.ndarray, probabilities: np.ndarray) -> Iterator[np.ndarray]:
    """Divide the frames into passages of about equal length, each of which ends in the clearest pause in reach."""
    while len(frames) > USUAL_FRAMES * (1 + LEEWAY):
        share = len(frames) / np.ceil(len(frames) / USUAL_FRAMES)
        earliest, latest = int(share * (1 - LEEWAY)), int(share * (1 + LEEWAY))
        around = probabilities[frames[earliest - MARGIN : latest + MARGIN]]
        end = earliest + int(np.convolve(around, np.hanning(2 * MARGIN + 1), "valid").argmin())
        yield frames[:end]
        frames = frames[end:]
    yield frames


def _runs(frames: np.ndarray) -> list[np.ndarray]:
    """Split ascending frame numbers wherever some are left out."""
    return np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
