"""Blinks, and where the person looks."""

import numpy as np

from cuefuse.signals.timed import runs
from cuefuse_face.series import RATE, filtered, held, mean_of_seen, smoothed, stretches, windows

# Seconds. Lids that stay down for longer are shut or lowered, and do not blink.
MAX_BLINK = 0.5
# A blink closes the eyes by this share of their usual opening. It lasts while they are closed by half of that.
# The share is small because in a blurred face the lids are never measured as shut.
MIN_CLOSURE = 0.15
# Degrees from the usual direction. At conversational distance, that is well clear of the other person's face.
AWAY = 15.0
# Directions, evenly spread over the recording, among which the usual one is sought.
MAX_DIRECTIONS = 500


def closure(times: np.ndarray, opening: np.ndarray) -> np.ndarray:
    """How far the eyes are closed in each frame, from 0 at their usual `opening` or wider, to 1 when shut."""
    return np.clip(1 - smoothed(times, opening) / _usual_opening(opening), 0, 1)


def blinks(times: np.ndarray, opening: np.ndarray) -> list[slice]:
    """Find the brief dips of the eyes' `opening`, of shape (frames,). Returns the frames of each."""

    def without_dips(even: np.ndarray) -> np.ndarray:
        # A morphological closing, which fills every dip that is shorter than its window.
        reach = round(MAX_BLINK / 2 * RATE)
        return windows(windows(held(even, 2 * reach), reach).max(axis=-1), reach).min(axis=-1)

    dips = (filtered(times, opening, without_dips) - opening) / _usual_opening(opening)
    found = []
    for own in stretches(times, opening):
        for first, end in runs(dips[own] > MIN_CLOSURE / 2):
            if dips[own][first:end].max() >= MIN_CLOSURE:
                found.append(slice(own.start + first, own.start + end))
    return found


def gaze_shift(times: np.ndarray, angles: np.ndarray, gaze: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Degrees between where the person looks and where they mostly look, with shape (frames,).

    Args:
        times: Shape (frames,). Seconds.
        angles: Shape (frames, 3). The head's yaw, pitch and roll in degrees.
        gaze: Shape (frames, 2). The eyes' yaw and pitch in the head. Where they are unseen, as behind dark glasses
            or in a blink, they are taken to be at rest.
        seconds: Shape (frames,). How long each frame stands.
    """
    at_rest = np.nan_to_num(mean_of_seen(gaze.T))
    directions = smoothed(times, angles[:, :2] + np.where(np.isnan(gaze), at_rest, gaze))
    seen = np.isfinite(directions).all(axis=1)
    if not seen.any():
        return np.full(len(times), np.nan)
    return np.linalg.norm(directions - _usual_direction(directions[seen], seconds[seen]), axis=1)


def _usual_direction(directions: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """The middle of the densest cluster. A mean or median may lie between two, where the person never looks."""
    elapsed = seconds.cumsum()
    moments = (np.arange(MAX_DIRECTIONS) + 0.5) / MAX_DIRECTIONS * elapsed[-1]
    sample = directions[np.searchsorted(elapsed, moments)]
    distances = np.hypot(*(sample.T[:, :, None] - sample.T[:, None]))
    nearness = np.maximum(1 - distances / AWAY, 0)
    return np.average(sample, axis=0, weights=nearness[nearness.sum(axis=1).argmax()])


def _usual_opening(opening: np.ndarray) -> float:
    """The median, or NaN for eyes that are never seen open."""
    seen = opening[opening > 0]
    return float(np.median(seen)) if len(seen) else np.nan
