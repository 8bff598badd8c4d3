"""Figures from probabilities, for many weightings of the recordings at once.

`probabilities` is recordings × classes, and `weights` is recordings × weightings. Each figure has one value per
weighting, NaN where it is undefined.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

CALIBRATION_BINS = 10
# The least probability that log loss counts, as in scikit-learn.
LEAST = float(np.finfo(float).eps)
# Scores that agree to this many binary digits are tied, so that rounding error does not rank recordings.
SCORE_BITS = 36
# Values that vary less than this share of the true ratings' variance are constant but for rounding error.
NEGLIGIBLE_VARIANCE = 1e-12


class Rated(NamedTuple):
    """Held-out `ratings`, and each one's `guess`: the mean of its fold's training ratings.

    Both have the shape (repeats, recordings), with NaN where nothing was predicted.
    """

    ratings: np.ndarray
    guess: np.ndarray


def success(probabilities: np.ndarray, y: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """The figures by which two methods are compared."""
    truth = np.eye(probabilities.shape[1])[y].T
    actual, hits = truth @ weights, (truth * (probabilities.argmax(axis=1) == y)) @ weights
    with np.errstate(invalid="ignore"):
        accuracy, recalls = hits.sum(axis=0) / actual.sum(axis=0), hits / actual
    return {"accuracy": accuracy, "balanced_accuracy": defined_mean(recalls), "auc": auc(probabilities, y, weights)}


def quality(
    probabilities: np.ndarray, y: np.ndarray, weights: np.ndarray, positive: int | None
) -> dict[str, np.ndarray]:
    """The other figures. F1 is that of the `positive` class, or with None the mean over classes."""
    size, best, confidence = probabilities.shape[1], probabilities.argmax(axis=1), probabilities.max(axis=1)
    truth, called, right = np.eye(size)[y], np.eye(size)[best], best == y
    bins = np.eye(CALIBRATION_BINS)[confidence_bins(confidence)]
    total = weights.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        f1 = 2 * (truth * called).T @ weights / ((truth + called).T @ weights)
        return {
            "f1": defined_mean(f1) if positive is None else f1[positive],
            "log_loss": -np.log(np.maximum(probabilities[np.arange(len(y)), y], LEAST)) @ weights / total,
            "brier": np.square(probabilities - truth).sum(axis=1) @ weights / total / (2 if size == 2 else 1),
            "calibration_error": np.abs((bins.T * (confidence - right)) @ weights).sum(axis=0) / total,
        }


def agreement(
    ratings: np.ndarray, truth: np.ndarray, weights: np.ndarray, guess: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """The mean absolute error, Pearson's correlation and Lin's concordance of held-out `ratings` with the `truth`.

    Holding high ratings out lowers the training mean, so predictions that follow it correlate negatively with the
    truth: constant ones, with one subject left out, at -1. The `guess` serves to take that bias out.

    Args:
        ratings, truth: Shape (recordings,).
        weights: Recordings × weightings, of which the first is the study itself.
        guess: Each one's training mean. With it, a correlation that is not positive is taken again on the predictions'
            differences from it, which may raise it as far as zero.
    """
    total = weights.sum(axis=0)
    negligible = NEGLIGIBLE_VARIANCE * truth.var() if len(truth) else 0.0

    def mean(values: np.ndarray) -> np.ndarray:
        return values @ weights / total

    def covariance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        first, second = first - mean(first)[0], second - mean(second)[0]
        return mean(first * second) - mean(first) * mean(second)

    def pearson(values: np.ndarray) -> np.ndarray:
        variance = covariance(values, values)
        found = np.where(variance > negligible, covariance(values, truth) / np.sqrt(variance * true_variance), 0.0)
        return np.where(true_variance > negligible, found.clip(-1, 1), np.nan)

    with np.errstate(invalid="ignore", divide="ignore"):
        true_variance, variance = covariance(truth, truth), covariance(ratings, ratings).clip(0)
        correlation = pearson(ratings)
        if guess is not None and correlation[0] <= 0:
            correlation = pearson(ratings - guess)
            correlation -= max(correlation[0], 0)
        closeness = 2 * np.sqrt(variance * true_variance) / (variance + true_variance + mean(ratings - truth) ** 2)
        return {"mae": mean(np.abs(ratings - truth)), "correlation": correlation, "ccc": correlation * closeness}


def confidence_bins(confidence: np.ndarray) -> np.ndarray:
    return np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)


def defined_mean(values: np.ndarray) -> np.ndarray:
    """The mean over the first axis of the values that are not NaN."""
    seen = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return values.sum(axis=0, where=seen) / seen.sum(axis=0)


def scores(probabilities: np.ndarray, number: int) -> np.ndarray:
    """The odds of one class, which rank recordings even where its probability has rounded to one."""
    return _odds(probabilities[:, number], np.delete(probabilities, number, axis=1).sum(axis=1))


def _scores_by_class(probabilities: np.ndarray) -> np.ndarray:
    """Classes × recordings: the `scores` of every class, in time linear in the classes."""
    # The other classes are summed from both ends, as subtracting from one would lose the digits that matter.
    by_class = np.ascontiguousarray(probabilities.T)
    others = np.zeros_like(by_class)
    np.cumsum(by_class[:-1], axis=0, out=others[1:])
    others[:-1] += np.cumsum(by_class[:0:-1], axis=0)[::-1]
    return _odds(by_class, others)


def _odds(own: np.ndarray, others: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", over="ignore"):
        mantissa, exponent = np.frexp(own / others)
        return np.ldexp(np.round(mantissa * 2**SCORE_BITS), exponent - SCORE_BITS)


def ranked_classes(size: int) -> range:
    """The classes whose one-against-the-rest AUCs are averaged. With two, both are the same."""
    return range(1, 2) if size == 2 else range(size)


def auc(probabilities: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mean over classes of the AUC of one against the rest. A tie counts half."""
    odds, weights, areas = _scores_by_class(probabilities), np.ascontiguousarray(weights), []
    for number in ranked_classes(probabilities.shape[1]):
        score, is_own = odds[number], y == number
        own = np.flatnonzero(is_own)
        own = own[np.argsort(score[own])]
        # Half of another recording's weight goes to the first of the class's own that it does not beat, and half to
        # the first that beats it. Summing by these places first leaves a running sum only as long as the class.
        places = np.column_stack([np.searchsorted(score[own], score[~is_own], side) for side in ("left", "right")])
        starts = np.concatenate([[0], np.cumsum(2 * ~is_own)])
        halves = csc_array((np.full(places.size, 0.5), places.ravel(), starts), shape=(len(own) + 1, len(y)))
        halves.sum_duplicates()
        beneath, held = np.cumsum(halves @ weights, axis=0), weights[own]
        with np.errstate(invalid="ignore"):
            areas.append(np.einsum("ij,ij->j", held, beneath[:-1]) / (held.sum(axis=0) * beneath[-1]))
    return defined_mean(np.array(areas))


def auc_per_subject(probabilities: np.ndarray, y: np.ndarray, subjects: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` subjects, the AUC among their own recordings; NaN for one with a single label."""
    odds, sizes, areas = _scores_by_class(probabilities), np.bincount(subjects, minlength=count), []
    for number in ranked_classes(probabilities.shape[1]):
        keys = subjects * len(y) + np.unique(odds[number], return_inverse=True)[1]
        below, up_to = (np.searchsorted(np.sort(keys), keys, side) for side in ("left", "right"))
        ranks = (below + up_to + 1) / 2 - (np.cumsum(sizes) - sizes)[subjects]
        own, rank_sum = (np.bincount(subjects, values * (y == number), count) for values in (1.0, ranks))
        with np.errstate(invalid="ignore"):
            areas.append((rank_sum - own * (own + 1) / 2) / (own * (sizes - own)))
    return defined_mean(np.array(areas))
