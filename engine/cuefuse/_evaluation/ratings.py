"""What an evaluation says about a rating as a whole."""

from typing import Any

from cuefuse._evaluation.outcome import CrossValidation
from cuefuse._evaluation.scoring import Scorer
from cuefuse._learning.rating import RatingTargets, Scale
from cuefuse._model.recording_list import RecordingList


def overview(recording_list: RecordingList, outcome: CrossValidation, scorer: Scorer) -> dict[str, Any] | None:
    """`rating` of `metrics.json`, or None where the labels are classes.

    Returns:
        The bins of all that may be trained on, the `deviation` of those ratings, the bins of each of the `folds`, and
        the figures of the `guess` that always answers a fold's training mean.
    """
    targets = recording_list.targets
    if not isinstance(targets, RatingTargets) or outcome.rating is None:
        return None
    rows = recording_list.splitter.trainable.nonzero()[0]
    return Scale.of(targets, rows).describe() | {
        "deviation": float(targets.ratings[rows].std()),
        "guess": scorer.guess(outcome.rating),
        "folds": [scale.describe() for scale in outcome.scales],
    }
