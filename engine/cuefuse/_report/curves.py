"""What the charts show.

Throughout, `probabilities` has the shape (repeats, recordings, classes), with NaN where nothing was predicted, and `y`
holds the true class numbers, shape (recordings,).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cuefuse._learning.metrics import CALIBRATION_BINS, confidence_bins, ranked_classes, scores

# About one for each pixel of a chart's width. Thinning moves the area under a ROC curve by at most half a step.
MAX_POINTS = 400
# A curve is read this far to each side of a point, which keeps its vertical steps vertical.
NUDGE = 1e-9
HISTOGRAM_BINS = 40
# More dots than this fill a chart, and more steps than this crowd the numbers on an axis.
MAX_DOTS, MAX_STEPS = 2000, 7


class Curve(NamedTuple):
    """The points of a line in a chart. Both coordinates are from 0 to 1."""

    x: np.ndarray
    y: np.ndarray


class Bin(NamedTuple):
    """Predictions whose confidence lies from `low` to `high`. `n` counts them per repeat."""

    low: float
    high: float
    confidence: float
    accuracy: float
    n: float


def _repeats(probabilities: np.ndarray, y: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The probabilities and labels of what each repeat predicted."""
    for repeat in probabilities:
        rows = ~np.isnan(repeat[:, 0])
        if rows.any():
            yield repeat[rows], y[rows]


def _running(score: np.ndarray, marked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cumulative counts of all items and of the `marked` ones, from zero, as a threshold falls past each score."""
    level = np.unique(-score, return_inverse=True)[1] + 1
    return np.bincount(level).cumsum(), np.bincount(level, marked).cumsum()


def roc(probabilities: np.ndarray, y: np.ndarray, positive: int) -> Curve | None:
    """The ROC curve of the class numbered `positive`, or with more than two classes of each against the rest.

    Heights are averaged over classes and then repeats, as the AUC is, so the area beneath is the stated AUC.

    Returns:
        The true against the false positive rate, or None if no repeat has two classes.
    """
    size = probabilities.shape[2]
    repeats = []
    for own, labels in _repeats(probabilities, y):
        numbers = [positive] if size == 2 else ranked_classes(size)
        counts = [_running(scores(own, number), labels == number) for number in numbers]
        sides = [(taken - hits, hits) for taken, hits in counts if 0 < hits[-1] < taken[-1]]
        if sides:
            repeats.append([Curve(false / false[-1], true / true[-1]) for false, true in sides])
    if not repeats:
        return None
    knots = np.unique(np.concatenate([curve.x for curves in repeats for curve in curves]))
    if len(knots) > MAX_POINTS:
        knots = np.linspace(0, 1, MAX_POINTS)
    at = np.add.outer(knots, [-NUDGE, NUDGE]).ravel()
    heights = [np.mean([np.interp(at, *curve) for curve in curves], axis=0) for curves in repeats]
    return Curve(knots.repeat(2), np.mean(heights, axis=0))


def calibration(probabilities: np.ndarray, y: np.ndarray) -> list[Bin]:
    """The occupied bins of the reliability diagram, with all repeats pooled."""
    repeat, row = np.nonzero(~np.isnan(probabilities[:, :, 0]))
    predicted = probabilities[repeat, row]
    confidence = predicted.max(axis=1)
    right = predicted.argmax(axis=1) == y[row]
    bins = confidence_bins(confidence)
    members = {number: bins == number for number in np.unique(bins).tolist()}
    return [
        Bin(
            low=number / CALIBRATION_BINS,
            high=(number + 1) / CALIBRATION_BINS,
            confidence=confidence[rows].mean(),
            accuracy=right[rows].mean(),
            n=rows.sum() / len(probabilities),
        )
        for number, rows in members.items()
    ]


def confusion(probabilities: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The confusion matrix, shape (true classes, predicted classes), in recordings per repeat."""
    counts = np.zeros((probabilities.shape[2],) * 2)
    for own, labels in _repeats(probabilities, y):
        np.add.at(counts, (labels, own.argmax(axis=1)), 1)
    return counts / len(probabilities)


def risk(probabilities: np.ndarray, y: np.ndarray) -> Curve | None:
    """The risk-coverage curve: the error rate against the share of recordings taken, most confident first.

    It is averaged over repeats, and tied recordings share their errors evenly. None if nothing was predicted.
    """
    counts = [_running(own.max(axis=1), own.argmax(axis=1) != labels) for own, labels in _repeats(probabilities, y)]
    if not counts:
        return None
    steps = min(counts[0][0][-1], MAX_POINTS)
    shares = np.arange(1, steps + 1) / steps
    rates = [np.interp(shares * taken[-1], taken, errors) / (shares * taken[-1]) for taken, errors in counts]
    return Curve(shares, np.mean(rates, axis=0))


def coverage(probabilities: np.ndarray, level: float) -> float:
    """The share of predictions whose confidence reaches `level`."""
    confidence = probabilities.max(axis=2)
    return float(np.sum(confidence >= level) / max(np.sum(~np.isnan(confidence)), 1))


class Scatter(NamedTuple):
    """Predicted against true ratings, with the round numbers that mark both axes from end to end."""

    truth: np.ndarray
    predicted: np.ndarray
    ticks: list[float]


def scatter(ratings: np.ndarray, truth: np.ndarray | None) -> Scatter | None:
    """The first repeat's `ratings` (repeats, recordings) against the `truth`. None if nothing was predicted."""
    rows = np.flatnonzero(~np.isnan(ratings[0]))
    if truth is None or not len(rows):
        return None
    low, high = truth.min(), truth.max()
    power = 10 ** np.floor(np.log10((high - low) / MAX_STEPS))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= MAX_STEPS)
    ticks = step * np.arange(np.floor(low / step), np.ceil(high / step) + 1)
    rows = np.random.default_rng(0).permutation(rows)[:MAX_DOTS]
    return Scatter(truth[rows], ratings[0, rows], (ticks + 0.0).tolist())


def histogram(areas: list[float | None]) -> list[int]:
    """How many AUCs fall in each of `HISTOGRAM_BINS` equal bins from 0 to 1."""
    return np.histogram([area for area in areas if area is not None], HISTOGRAM_BINS, (0, 1))[0].tolist()
