"""How many times an evaluation fits each lane's classifier."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cuefuse._evaluation.permutation import shuffled_targets
from cuefuse._learning.choosing import SEARCH_FOLDS
from cuefuse._learning.folds import Fold
from cuefuse._learning.held_out import distinct_fits
from cuefuse._model.recording_list import RecordingList
from cuefuse._study.study import Study

# Shuffles have unequal numbers of fits only in small studies, where a fold may come out empty or like another.
# Where the first few agree the rest are taken to; otherwise up to this many are counted.
FIRST_SHUFFLES, MAX_SHUFFLES = 10, 1000


def count_fits(study: Study, recording_list: RecordingList, folds: Sequence[Fold]) -> dict[str, int]:
    """Count each lane's fits, over repeats, inner folds, a search's candidates, comparisons and permutations."""
    settings = study.config.evaluation
    y = recording_list.labels.y
    counts = _count(folds, recording_list.splitter.groups) + _permuted(recording_list, settings.permutations)
    leaking = bool(recording_list.straddlers(folds))
    others = recording_list.comparisons(leaking, settings.compare_ungrouped).values()
    for other in others:
        counts += _count(other.splitter.folds(y, recording_list.needs_inner_folds), other.splitter.groups)
    found = {}
    for lane in study.lanes:
        fits, trials = counts.tolist()
        if lane.config.reference:  # It is not permuted, and has inner folds only for a rating.
            inner = recording_list.labels.ratings is not None
            splitters = [each.splitter for each in (recording_list, *others)]
            fits, trials = np.sum([_count(each.folds(y, inner), each.groups) for each in splitters], axis=0).tolist()
        found[lane.name] = fits + trials * len(lane.variants) if len(lane.variants) > 1 else fits
    return found


def _count(folds: Sequence[Fold], groups: np.ndarray) -> np.ndarray:
    """The fits of a lane, and those that each candidate of a search adds."""
    sizes = [len(np.unique(groups[train])) for train, _ in distinct_fits(folds).values()]
    return np.array([len(sizes), sum(min(size, SEARCH_FOLDS) for size in sizes if size > 1)])


def _permuted(recording_list: RecordingList, shuffles: int) -> np.ndarray:
    splitter = replace(recording_list.splitter, repeats=1)
    counts: list[np.ndarray] = []
    for number in range(min(shuffles, MAX_SHUFFLES)):
        if number == FIRST_SHUFFLES and not np.ptp(counts, axis=0).any():
            break
        y = shuffled_targets(recording_list, number).y
        counts.append(_count(splitter.folds(y, recording_list.needs_inner_folds), splitter.groups))
    return sum(counts, np.zeros(2, int)) * shuffles // max(len(counts), 1)
