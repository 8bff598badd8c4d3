"""Keeping a lane that some classes lack from giving those classes away.

A lane moves only the recordings that have it. Where having it goes with the class, any lean, overconfidence or noise
in the lane therefore ranks the classes, however far calibration shrinks it. Such a lane counts only once it has shown
that it tells the classes apart among the recordings that have it.
"""

import numpy as np

from cuefuse.evidence import balance, to_evidence

# A gap between classes in the share that has a lane moves an AUC by at most half its size.
MAX_HARMLESS_GAP = 0.1
# The level at which such a gap is taken for more than chance. It is lax, as a false alarm costs only a weak lane.
GAP_LEVEL = 0.1
# Standard errors by which held-out ranks must beat guessing: the one-sided 1% point of the normal distribution.
MIN_Z = 2.33


def is_uneven(present: np.ndarray, y: np.ndarray) -> bool:
    """Whether some class has a lane more or less often than the others do, by Fisher's exact test.

    Args:
        present: Shape (recordings,). Which recordings have the lane.
        y: The class of each recording: 0, 1, ...
    """
    sizes, having = np.bincount(y), np.bincount(y, present)
    sizes, having = sizes[sizes > 0], having[sizes > 0]
    if np.ptp(having / sizes) <= MAX_HARMLESS_GAP:
        return False
    from scipy.stats import hypergeom

    by_chance = hypergeom(len(y), present.sum(), sizes)
    tails = np.minimum(by_chance.cdf(having), by_chance.sf(having - 1))
    # Bonferroni's correction for both tails of each class. With two classes, one's tails are the other's.
    tests = 2 * len(sizes) if len(sizes) > 2 else 2
    return bool(tails.min() * tests < GAP_LEVEL)


def has_signal(probabilities: np.ndarray, y: np.ndarray, weights: np.ndarray) -> bool:
    """Whether held-out probabilities rank recordings by class better than chance does.

    With two classes and equal weights this is Mann and Whitney's test. A lean or a scale changes no rank.

    Args:
        probabilities: Shape (recordings, classes), without NaN.
        y: The class of each recording: 0, 1, ...
        weights: Each recording's worth in independent recordings.
    """
    from scipy.stats import rankdata

    ranks = rankdata(to_evidence(probabilities), axis=0)
    ranks -= ranks.mean(axis=1, keepdims=True)
    balanced = balance(y, weights)
    ranks -= np.average(ranks, axis=0, weights=balanced)
    statistic = balanced @ ranks[np.arange(len(y)), y]
    variance = (balanced**2 / weights) @ ranks.var(axis=0)[y]
    return bool(statistic > MIN_Z * np.sqrt(variance))
