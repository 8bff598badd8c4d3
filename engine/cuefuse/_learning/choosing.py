"""Choosing among a lane's candidates, by a cross-validation that sees only the training recordings."""

from collections.abc import Sequence

import numpy as np

from cuefuse._extraction.lane_data import LaneData
from cuefuse._learning.folds import splits
from cuefuse._learning.lane_model import LaneModel, Targets
from cuefuse._learning.metrics import LEAST, auc
from cuefuse._registry.spec import Spec
from cuefuse.evidence import balance

# Every fit of the lane pays this many more for each candidate.
SEARCH_FOLDS = 3


def choose(candidates: Sequence[tuple[Spec, LaneData]], train: np.ndarray, targets: Targets, seed: int) -> int:
    """The candidate with the highest AUC on unseen groups, then the least log loss, then the first.

    AUC leads because calibration follows, and mends a lane's scale but not its order.
    """
    inner = splits(train, targets.y, targets.groups, SEARCH_FOLDS, (seed,))
    y, size = targets.y[train], len(targets.classes)
    merits = []
    for spec, data in candidates if inner else ():
        probabilities = np.empty((len(train), size))
        for kept, held in inner:
            probabilities[np.searchsorted(train, held)] = LaneModel.fit(spec, data, kept, targets, seed).predict(
                data, held
            )
        # Absence is no evidence, so a candidate gains nothing by measuring only the easy recordings.
        probabilities[np.isnan(probabilities)] = 1 / size
        likelihood = balance(y) @ np.log(np.maximum(probabilities[np.arange(len(y)), y], LEAST))
        merits.append((np.nan_to_num(auc(probabilities, y, np.ones((len(y), 1)))[0]).round(9), likelihood))
    return max(range(len(merits)), key=merits.__getitem__, default=0)
