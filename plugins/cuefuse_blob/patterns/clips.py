"""Cutting series into clips of fixed length, each described by a few standardised numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cuefuse.errors import InputError, listing
from cuefuse.features import Features, run_means
from cuefuse.signals.timed import elapsed, step

SPEEDS = ("head_speed", "left_hand_speed", "right_hand_speed")
DISTANCES = ("left_hand_to_head", "right_hand_to_head", "hand_to_hand")
# About one stroke of a gesture.
BLOB_CLIP_SECONDS = 0.5
# Head sizes a second, added before the logarithm so that a tracker's jitter makes no patterns of its own.
STILL = 0.1
# Deviations at which a value is cut off, so that a wild one counts merely as extreme.
MAX_DEVIATIONS = 6.0
# A column whose deviation is this small beside its mean differs only by rounding.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Clips:
    """The clips in which something was measured, by recording and then by time.

    Attributes:
        values: Shape (clips, columns), NaN where unseen.
        spans: Shape (clips, 2): start and stop in seconds, or in rows for a series without a clock.
        recording: The number of each clip's recording, shape (clips,).
        fresh: Whether a clip begins a sequence, shape (clips,): it is its recording's first, or follows a gap.
    """

    values: np.ndarray
    spans: np.ndarray
    recording: np.ndarray
    fresh: np.ndarray

    def take(self, kept: np.ndarray) -> "Clips":
        """The clips that the mask `kept` marks. One that follows a dropped clip begins a new sequence."""
        fresh = self.fresh | ~np.roll(kept, 1)
        return Clips(self.values[kept], self.spans[kept], self.recording[kept], fresh[kept])


@dataclass(frozen=True)
class Cutter:
    """Cuts series into clips, and standardises each clip's means.

    Attributes:
        columns: The names of the columns that are used.
        moving: How many of them, from the first, measure motion. The others measure posture.
        blobs: Whether the series is that of `blobs`. Its speeds are taken as logarithms.
        seconds: The length of a clip, or None where each row is a clip.
        mean, deviation: Of each column over the training clips, shape (columns,).
    """

    columns: list[str]
    moving: int
    blobs: bool
    seconds: float | None
    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def fit(cls, recordings: Sequence[Features], seconds: float | None) -> Self:
        """Choose the columns and learn their scales. Columns that are constant or never measured are left out.

        Args:
            recordings: The training recordings, each with a series.
            seconds: The length of a clip, or None for the default. It is raised to the usual time step.
        """
        series = [_series(features) for features in recordings]
        columns = list(series[0].columns)
        blobs = _has_blobs(series[0])
        if blobs:
            columns = [name for name in (*SPEEDS, *DISTANCES) if name in columns]
        if any(one.times is None for one in series):
            if seconds:
                raise InputError("pattern-hmm: `clip` needs a series with times. Add a time column, or leave it out.")
        else:
            steps = [step(elapsed(one.times)) for one in series if one.times is not None and len(one.times) > 1]
            default = BLOB_CLIP_SECONDS if blobs else 0.0
            usual_step = float(np.median(steps or [0]))
            seconds = max(seconds or default, usual_step) or None
        moving = len(SPEEDS) if blobs else len(columns)
        raw = cls(columns, moving, blobs, seconds, np.zeros(0), np.ones(0))
        values = np.ma.masked_invalid(raw._unscaled(series).values)
        mean, deviation = values.mean(axis=0).filled(0), values.std(axis=0).filled(0)
        kept = np.flatnonzero(deviation > ROUNDING * np.abs(mean))
        names = [columns[number] for number in kept]
        return cls(names, int(np.sum(kept < moving)), blobs, seconds, mean[kept], deviation[kept])

    def cut(self, recordings: Sequence[Features]) -> Clips:
        """The standardised clips of all these recordings."""
        clips = self._unscaled([_series(features) for features in recordings])
        standardised = (clips.values - self.mean) / self.deviation
        return replace(clips, values=np.clip(standardised, -MAX_DEVIATIONS, MAX_DEVIATIONS))

    def _unscaled(self, series: Sequence[Features]) -> Clips:
        each = [_clip_means(self._frames(one), one.times, self.seconds) for one in series]
        values, spans, fresh = (np.concatenate(arrays) for arrays in zip(*each, strict=True))
        if self.blobs:
            values[:, : self.moving] = np.log(np.maximum(values[:, : self.moving], 0) + STILL)
        clips = Clips(values, spans, np.repeat(np.arange(len(each)), [len(one[0]) for one in each]), fresh)
        return clips.take(~np.isnan(values[:, : self.moving]).all(axis=1))

    def _frames(self, series: Features) -> np.ndarray:
        assert series.frames is not None
        lacking = set(self.columns) - set(series.columns)
        if lacking:
            raise InputError(f"pattern-hmm was fitted on columns that this series lacks: {listing(sorted(lacking))}.")
        return series.frames[:, [series.columns.index(name) for name in self.columns]]


def _has_blobs(series: Features) -> bool:
    return set(SPEEDS) <= set(series.columns)


def _series(features: Features) -> Features:
    """The blob series among a lane's features, or else all of its series."""
    series = next(filter(_has_blobs, features.parts.values()), features)
    if series.frames is None:
        raise InputError(
            "pattern-hmm needs one series per recording, such as that of `blobs` or a table with a row per time "
            'step. For summaries, choose another classifier, such as "logistic".'
        )
    return series


def _clip_means(
    frames: np.ndarray, times: np.ndarray | None, seconds: float | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each clip's mean of what was seen, its start and stop, and whether a gap precedes it."""
    if not len(frames):
        return frames, np.zeros((0, 2)), np.zeros(0, dtype=bool)
    start, times = (0, np.arange(len(frames), dtype=float)) if times is None else (times[0], elapsed(times))
    usual = step(times) or seconds or 1.0
    # A frame belongs to the clip that holds its middle, so rounded timestamps do not move it.
    number = np.floor((times + usual / 2) / seconds) if seconds else np.arange(len(frames))
    gap = np.diff(times, prepend=-np.inf) > 1.5 * usual + (seconds or 0)
    firsts = np.flatnonzero(np.diff(number, prepend=-1))
    means = run_means(frames, firsts)
    ends = np.where(np.roll(gap, -1), times + usual, np.roll(times, -1))
    spans = np.column_stack([times[firsts], ends[np.append(firsts[1:], len(times)) - 1]])
    return means, start + spans, gap[firsts]
