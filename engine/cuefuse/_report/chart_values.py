"""The numbers behind the charts, which the report and the figures for a paper share."""

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING, Any

from cuefuse._report import curves, listings

if TYPE_CHECKING:
    from cuefuse._evaluation.result import Results

# As many as have a colour and a dash of their own.
MAX_CURVES = 6


def chart_values(evaluation: "Results") -> dict[str, Any]:
    """What each chart shows, under the names that the templates use. See `curves` for the shapes."""
    metrics, outcome, labels = evaluation.metrics, evaluation.outcome, evaluation.recording_list.labels
    positive = labels.positive or labels.classes[0]
    roc = partial(curves.roc, y=labels.y, positive=labels.classes.index(positive))
    ranked = [name for name, figures in listings.by_auc(metrics["modalities"]) if figures["auc"] is not None]
    confusion = curves.confusion(outcome.fused, labels.y)
    levels = Counter(level for level in outcome.thresholds if level is not None)
    return {
        "scatter": None if outcome.rating is None else curves.scatter(outcome.rating.ratings, labels.ratings),
        "positive": positive,
        "fused_roc": roc(outcome.fused),
        "lane_rocs": {name: roc(outcome.lanes[name]) for name in ranked[:MAX_CURVES]},
        "undrawn": len(ranked[MAX_CURVES:]),
        "bins": curves.calibration(outcome.fused, labels.y),
        "confusion": confusion.tolist(),
        "mistakes": listings.mistakes(confusion, labels.classes),
        "risk": curves.risk(outcome.fused, labels.y),
        "thresholds": [(level, levels[level], curves.coverage(outcome.fused, level)) for level in sorted(levels)],
    }
