"""How far a fusion is from deciding, or from deciding more, and what would take it there."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from cuefuse._fusion.decision import Accuracy, Trial, Z, decides, required_accuracy

# The values of `min_accuracy` that may be advised. They are round and few, since each is a chance to pass by luck.
ADVISABLE = tuple(twentieths / 20 for twentieths in range(19, 0, -1))
# An advised value is at least this far above always naming the likeliest class.
MIN_MARGIN = 0.049
# A lower value is preferred until it decides this much more of the recordings.
WORTHWHILE = 0.2
# A threshold that fewer held-out answers reach is no guide: among a dozen thresholds, some are all right by luck.
MIN_ANSWERS = 10
# A study of the advised size passes four times in five.
Z_POWER = 0.84
# An estimate of more than this many times the study's groups says only that accuracy is too near the mark.
MAX_GROWTH = 20


class Outlook(BaseModel, frozen=True):
    """What held-out predictions say of decisions. Accuracies and shares are from 0 to 1.

    Attributes:
        groups: How many there were to train on.
        seen: The accuracy from the threshold that showed the most.
        shown: The lower end of its 95% interval.
        decided: The share of recordings that get a decision.
        advised: A lower `min_accuracy` that would decide more, if there is one.
        decided_if_advised: The share that it would decide.
        groups_needed: About how many would show the study's `min_accuracy`, if more are all that it takes.
    """

    groups: int
    seen: float
    shown: float
    decided: float
    advised: float | None
    decided_if_advised: float | None
    groups_needed: int | None


class FoldOutlook(NamedTuple):
    """The little that is kept of one `Trial`. `decided` counts, by `min_accuracy`, of the `tested` recordings."""

    groups: int
    best: Accuracy
    groups_needed: int | None
    tested: int
    decided: dict[float, int]


def fold_outlook(trial: Trial | None, tested: np.ndarray | None = None) -> FoldOutlook | None:
    """Try the study's `min_accuracy` and lower ones on `tested` (recordings × classes), or on the trial's own."""
    if trial is None:
        return None
    tested = trial.fused if tested is None else tested
    useful = [value for value in ADVISABLE if value >= trial.largest_prior + MIN_MARGIN]
    values = [trial.min_accuracy, *(value for value in useful if value < trial.min_accuracy)]
    decided = {value: int(decides(tested, trial.threshold(value)).sum()) for value in values}
    levels = [level for level in useful if decides(trial.fused, level).sum() >= MIN_ANSWERS]
    best = max((trial.accuracy(level) for level in (0.0, *levels)), key=lambda accuracy: accuracy.shown)
    groups = len(np.unique(trial.groups))
    count = int(np.isfinite(tested[:, 0]).sum())
    return FoldOutlook(groups, best, _groups_needed(trial, best, groups), count, decided)


def outlook(folds: Sequence[FoldOutlook | None]) -> dict[str, float | None] | None:
    """The fields of the `Outlook` of some folds: the shares of all of them, and the accuracy of the median one."""
    tried = sorted(filter(None, folds), key=lambda fold: fold.best.shown)
    tested = sum(fold.tested for fold in tried)
    if not tested:
        return None
    middle = tried[(len(tried) - 1) // 2]
    shares = {value: sum(fold.decided[value] for fold in tried) / tested for value in middle.decided}
    decided = shares.pop(max(shares))
    enough = [value for value, share in shares.items() if share >= decided + WORTHWHILE]
    more = [value for value, share in shares.items() if share > decided + 0.01]
    advised = max(enough) if enough else max(more, key=shares.__getitem__, default=None)
    return Outlook(
        groups=middle.groups,
        seen=middle.best.seen,
        shown=middle.best.shown,
        decided=decided,
        advised=advised,
        decided_if_advised=shares[advised] if advised else None,
        groups_needed=middle.groups_needed,
    ).model_dump()


def fewest_groups(required: float) -> int:
    """The independent answers, all of them right, that it takes for Wilson's interval to begin at `required`."""
    return math.ceil(Z**2 * required / (1 - required))


def _groups_needed(trial: Trial, best: Accuracy, groups: int) -> int | None:
    """By the sample size of the score test, which Wilson's interval inverts. Luck gets no such promise."""
    required = required_accuracy(trial.min_accuracy, trial.largest_prior)
    if not trial.largest_prior < best.shown < required < best.seen:
        return None
    spread = Z * math.sqrt(required * (1 - required)) + Z_POWER * math.sqrt(max(best.seen * (1 - best.seen), 0))
    growth = (spread / (best.seen - required)) ** 2 / best.size
    return math.ceil(groups * growth) if growth <= MAX_GROWTH else None
