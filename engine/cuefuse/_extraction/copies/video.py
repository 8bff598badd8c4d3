"""Copies of a video, by how its light changes. That is noted as the frames pass, so nothing is decoded twice."""

import math
from collections.abc import Iterator

import numpy as np

from cuefuse._extraction.copies import series
from cuefuse._extraction.copies.neighbours import Sketch, standardised
from cuefuse.signals import Table, Video
from cuefuse.signals.timed import step

# A frame is averaged over this many cells a side, whatever its size, from this many samples a side.
CELLS, SAMPLES = 8, 96
# The least seconds between the moments that are compared, and the fewest such moments.
MIN_SECONDS, MIN_MOMENTS = 0.1, 12
# Moments over which a change is taken. Over fewer, a codec's flicker weighs more against the movement.
LAG = 2
# The changes that a cut or a quick fade takes part in. In a short video they are more than a tenth of all.
CUT_CHANGES = LAG + 2
# Grey levels by which a pattern changes between moments. Less is a still picture and its codec's flicker.
MIN_CHANGE = 0.02
# How far encoding again, resizing and brightening move the standardised changes: a correlation of 0.94.
SLACK = 0.35

# Each pattern sets half of the cells against the other half, so it follows whatever moves and not the exposure.
_HALVES = np.tile(np.resize([1, -1], CELLS**2), (series.MAX_COLUMNS, 1))
_PATTERNS = np.random.default_rng(0).permuted(_HALVES, axis=1) / CELLS**2


class WatchedVideo(Video):
    """The same video, which notes the light of each frame that anybody takes from it or from its parts.

    Attributes:
        light: Frames × patterns, in grey levels; NaN for the frames that nobody took.
    """

    def __init__(self, video: Video) -> None:
        super().__init__(self._frames, video.times)
        self._video = video
        self.light = np.full((len(video), len(_PATTERNS)), np.nan)

    def _frames(self, first: int, last: int) -> Iterator[np.ndarray]:
        import cv2

        times = np.append(self.times, math.inf)
        part = self._video.cut(times[first], times[last] if times[last] > times[last - 1] else math.inf)
        # A cut begins with the earliest of the frames that share a time.
        begins = len(self) - len(self._video.cut(times[first], math.inf))
        for number, image in zip(range(begins, last), part, strict=False):
            if number >= first:
                samples = cv2.resize(image, (SAMPLES, SAMPLES)).astype(np.float32)
                cells = cv2.resize(samples, (CELLS, CELLS), interpolation=cv2.INTER_AREA)
                self.light[number] = _PATTERNS @ cells.reshape(CELLS**2, -1).mean(axis=1)
                yield image


def sketch(light: Table) -> Sketch | None:
    """Sketch how a video's light changes, at moments that do not depend on its frame rate.

    Args:
        light: A stretch of `WatchedVideo.light`, with its times.

    Returns:
        The sketch of a series, or None for a video that is still or too short.
    """
    assert light.times is not None
    values = light.data.to_numpy()
    seen = ~np.isnan(values[:, 0])
    if seen.sum() <= MIN_MOMENTS:
        return None
    times, values = light.times[seen] - light.times[seen][0], values[seen]
    doublings = math.ceil(math.log2(max(times[-1] / MIN_SECONDS / series.MAX_SAMPLES, 1)))
    moments = np.arange(0, times[-1] + step(times) / 2, MIN_SECONDS * 2**doublings)
    if len(moments) <= MIN_MOMENTS:
        return None
    levels = np.transpose([np.interp(moments, times, column) for column in values.T])
    changes = levels[LAG:] - levels[:-LAG]
    # Rounding the count down keeps a copy comparable that has lost its last frame.
    changes = changes[: min(len(changes) // 4 * 4, series.MAX_SAMPLES)]
    # A cut or a fade that many videos have at the same moment must not outweigh the rest.
    usual = np.quantile(np.abs(changes), min(0.9, 1 - CUT_CHANGES / len(changes)), axis=0)
    if usual.min() < MIN_CHANGE:
        return None
    changes = standardised(np.tanh(changes / (2 * usual)))[0]
    return series.from_parts(changes, series.noise_of(changes), np.zeros(len(usual)), SLACK)
