"""What a sample's evidence loses through changes of its features."""

from collections.abc import Sequence

import numpy as np

from cuefuse._explanation.samples import Changes, Sample
from cuefuse.evidence import TINY

# More summaries than this are an embedding's dimensions, and moving each by itself would cost too much.
MAX_MOVED_SUMMARIES = 512
# A summary is moved by at least this share of the range from its 5th to its 95th percentile: a normal deviation.
MIN_STEP = 0.3
# An effect counts half at this many times the usual jitter, the customary bound of what chance does.
JITTERS = 3


def losses_of(sample: Sample, copies: Sequence[Changes]) -> tuple[np.ndarray, np.ndarray]:
    """The sample's evidence, shape (classes,), and what each changed copy loses of it, shape (copies, classes).

    Hiding a stretch moves every summary a little. A tree does not notice until a threshold is crossed, and then it is
    as likely one of the many that mean nothing. So small changes are weighed by slopes that large ones have shown.
    """
    typical, size = sample.model.typical, sample.data.matrix.shape[1]
    only_summaries = not any(change.series or change.counts for changes in copies for change in changes.values())
    if not (typical and only_summaries and 0 < size <= MAX_MOVED_SUMMARIES):
        evidence = sample.evidence(copies)
        return evidence[0], evidence[0] - evidence[1:]

    low, _, high = typical.percentiles[:, :size]
    to_mean = np.nan_to_num(typical.mean[:size] - sample.data.matrix[sample.number])
    steps = np.copysign(np.fmax(np.abs(to_mean), MIN_STEP * (high - low)), to_mean)
    # The mean may lie right on the threshold between two classes, so each summary also goes as far beyond it.
    moves = np.vstack([np.diag(steps), np.diag(2 * steps)])
    evidence = sample.evidence([sample.changes(move) for move in moves])
    to, beyond = np.split(evidence[1:] - evidence[0], 2)
    effects = (to + beyond / 2) / 2
    # A linear model gives both moves the same slope. How far others do not shows what size of effect is only jitter.
    jitter = np.square(to - beyond / 2).sum(axis=1).mean()
    sizes = np.square(effects).sum(axis=1)
    trust = sizes / (sizes + JITTERS**2 * jitter + TINY)
    slopes = effects * (trust / np.where(steps == 0, np.inf, steps))[:, None]
    return evidence[0], -np.nan_to_num([sample.moves(changes) for changes in copies]) @ slopes
