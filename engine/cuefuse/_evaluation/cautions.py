"""Warnings about what an evaluation's figures cannot show."""

from typing import Any

import numpy as np

from cuefuse._evaluation.baselines import about_baselines
from cuefuse._evaluation.outcome import CrossValidation
from cuefuse._evaluation.scoring import Scorer
from cuefuse._fusion.trainer import UNLEARNT
from cuefuse._model.dataset import Dataset
from cuefuse._study.config import Config
from cuefuse._study.labels import Labels
from cuefuse.errors import listing
from cuefuse.sheets.codes import missing_codes

# A class with fewer tested subjects than this gets a warning: one subject then moves its recall by a quarter or more.
MIN_SUBJECTS = 5


def about_design(
    config: Config, labels: Labels, outcome: CrossValidation, scorer: Scorer, dataset: Dataset | None
) -> list[str]:
    """Warnings about the splits, the fusion's fits, baselines and small classes.

    Without the measured `dataset`, only those warnings about baselines are given that the manifest shows.
    """
    warnings = []
    group = config.evaluation.group
    if not labels.people_known:
        warnings.append(
            f"The manifest has no column 'subject', so each {group} is counted as another person. "
            f"If one person is in more than one {group}, these figures are leaking."
        )
    if outcome.unlearnt:
        warnings.append(f"In {outcome.unlearnt} of {len(outcome.folds)} folds: {UNLEARNT}")
    untrained = {c for fold in outcome.folds for c in np.setdiff1d(labels.y[fold.test], labels.y[fold.train])}
    if untrained:
        warnings.append(
            f"No training recording has the label {listing(labels.classes[c] for c in sorted(untrained))} where it "
            f"is tested, so it counts as missed. That takes at least one more {group} with the label."
        )
    for lane, folds in outcome.silent.items():
        warnings.append(
            f"In {folds} of {len(outcome.folds)} folds the lane {lane} counts for nothing in the fusion: some classes "
            "lack it more than others, and it showed no signal among the training recordings that have it."
        )
    codes = [] if labels.ratings is None else sorted(set(labels.ratings[missing_codes(labels.ratings)]) - {0})
    if codes:
        quoted = ", ".join(f'"{code:g}"' for code in codes)
        warnings.append(
            f"Among the ratings, {quoted} may be a code for a missing value, which would distort every figure. "
            f"If so, leave those rows out with ignore = [{quoted}] under [labels]."
        )
    warnings += about_baselines(config, labels, dataset)
    sizes = scorer.units_per_class(outcome.fold.max(axis=0) >= 0)
    few = [name for name, size in zip(labels.classes, sizes, strict=True) if 0 < size < MIN_SUBJECTS]
    if few:
        warnings.append(f"Fewer than {MIN_SUBJECTS} subjects were tested on {listing(few)}: the figures are rough.")
    return warnings


def about_absence(metrics: dict[str, Any]) -> list[str]:
    """A warning for each lane that one class lacks more often than another."""
    meaning = "Absence is not used as evidence, but it suggests that the classes were recorded differently."
    warnings = []
    for lane, found in metrics["audit"]["absence_by_lane"].items():
        if found["flagged"]:
            counts = listing(f"{c['absent']} of {c['of']} {name}" for name, c in found["classes"].items())
            warnings.append(f"The lane {lane} is absent more often in some classes ({counts}). {meaning}")
    return warnings
