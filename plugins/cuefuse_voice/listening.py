"""Sliding the segmentation network along sound that comes in chunks, and cutting the speech into short pieces."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import soxr
from numpy.typing import NDArray

from cuefuse import Waveform
from cuefuse_voice.segmentation import FRAME_SIZE, FRAME_STEP, RATE, WINDOW_FRAMES, Segmentation
from cuefuse_voice.speaker_encoder import UTTERANCE_SAMPLES

FRAME_SECONDS = FRAME_STEP / RATE
# A frame stands for the `FRAME_STEP` samples in the middle of those that it sees.
FRAME_MARGIN = (FRAME_SIZE - FRAME_STEP) // 2
# 2.5 s. An embedding of 1.6 s stands for a piece, so a longer one could hide a change of speaker.
MAX_PIECE_FRAMES = 147


@dataclass
class Piece:
    """A little speech that the network takes for one person's, with nobody else speaking.

    Attributes:
        frames: Their numbers in the recording, ascending.
        voice: Its row in the `Voices` that it was added to.
    """

    frames: NDArray[np.intp]
    voice: int = -1


@dataclass(frozen=True)
class Window:
    """What the network made of up to ten seconds. Windows overlap, and each has the say on one stretch.

    Attributes:
        first: The number of its first frame in the recording.
        speaking: Shape (frames, 3). Who speaks, in an order that holds for this window only.
        stretch: The frames on which it has the say. The next window's begin where these end.
        pieces: The speech in the stretch.
        utterances: For each piece, samples of its speaker from in and around it, to embed.
    """

    first: int
    speaking: NDArray[np.bool_]
    stretch: range
    pieces: list[Piece]
    utterances: list[NDArray[np.float32]]

    @property
    def alone(self) -> NDArray[np.bool_]:
        """Like `speaking`, without the frames in which two speak at once."""
        alone: NDArray[np.bool_] = self.speaking & (self.speaking.sum(axis=1, keepdims=True) == 1)
        return alone

    @property
    def overlap(self) -> NDArray[np.bool_]:
        """For each frame of the stretch, whether two speak at once."""
        overlap: NDArray[np.bool_] = self.speaking[np.array(self.stretch) - self.first].sum(axis=1) > 1
        return overlap


class Listener:
    """Gives the windows of one recording, the same however it is chunked, and holds only the sound they need.

    Args:
        network: Finds who speaks in a window.
        rate: Hz of the sound.
        hop: The frames in each window's stretch.
        lookahead: The frames that a window reaches beyond its stretch.
    """

    def __init__(self, network: Segmentation, rate: float, hop: int, lookahead: int) -> None:
        self._network, self._hop, self._lookahead = network, hop, lookahead
        self._resampler = soxr.ResampleStream(rate, RATE, 1)
        self._samples = np.empty(0, np.float32)
        # Frames: where the held samples begin, and where the next stretch does.
        self._held_from = self._reached = 0

    def push(self, sound: Waveform) -> Iterator[Window]:
        """Take the next chunk, and yield the windows that are complete."""
        for block in sound.blocks():
            self._samples = np.concatenate([self._samples, self._resampler.resample_chunk(block)])
            while self._heard >= self._reached + self._hop + self._lookahead:
                yield self._window(self._reached + self._hop, self._reached + self._hop + self._lookahead)

    def finish(self) -> Iterator[Window]:
        """Yield the last window, which has the say on all that is left."""
        rest = self._resampler.resample_chunk(np.empty(0, np.float32), last=True)
        self._samples = np.concatenate([self._samples, rest])
        # The network normalises over time, which takes more than one frame.
        if self._heard > max(self._reached, 1):
            yield self._window(self._heard, self._heard)

    @property
    def _heard(self) -> int:
        return self._held_from + (len(self._samples) - FRAME_SIZE) // FRAME_STEP + 1

    def _window(self, stretch_end: int, end: int) -> Window:
        first = max(end - WINDOW_FRAMES, 0)
        self._samples = self._samples[(first - self._held_from) * FRAME_STEP :]
        speaking = self._network(self._samples[: (end - first - 1) * FRAME_STEP + FRAME_SIZE])
        window = Window(first, speaking, range(self._reached, stretch_end), [], [])
        self._held_from, self._reached = first, stretch_end
        for alone in window.alone.T:
            frames = first + np.flatnonzero(alone)
            for start in window.stretch[::MAX_PIECE_FRAMES]:
                own = frames[(frames >= start) & (frames < min(start + MAX_PIECE_FRAMES, stretch_end))]
                if len(own):
                    window.pieces.append(Piece(own))
                    window.utterances.append(self._utterance(frames, float(np.median(own))))
        return window

    def _utterance(self, frames: NDArray[np.intp], middle: float) -> NDArray[np.float32]:
        """The samples of as many of `frames` as the encoder takes, nearest to the frame `middle`."""
        count = UTTERANCE_SAMPLES // FRAME_STEP + 1
        nearest = np.sort(frames[np.argsort(np.abs(frames - middle), kind="stable")[:count]])
        starts = (nearest - self._held_from) * FRAME_STEP + FRAME_MARGIN
        return self._samples[np.add.outer(starts, np.arange(FRAME_STEP)).ravel()]
