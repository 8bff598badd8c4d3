"""What the labels and the split alone say about a study."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cuefuse.checking.fits import count_fits
from cuefuse.checking.result import Check, noting
from cuefuse.errors import listing
from cuefuse.evaluation import cautions, verdict
from cuefuse.evaluation.outcome import Outcome
from cuefuse.evaluation.scoring import Scorer
from cuefuse.learning.design import Design
from cuefuse.learning.folds import Fold
from cuefuse.study.corpus import Roster
from cuefuse.study.labels import Labels, mixed
from cuefuse.study.manifest import Manifest
from cuefuse.study.spelling import one_spelling
from cuefuse.study.study import Study


def check_design(study: Study, manifests: Sequence[Manifest], found: Check) -> Labels | None:
    """The labels, if they can be read. Each part of a roster is tried by itself, so that none hides another."""
    config, labels = study.config, None
    found.recordings = sum(len(manifest.recordings) for manifest in manifests)
    found.ignored = dict(Counter(label for manifest in manifests for label in manifest.ignored))
    with noting(found):
        labels = Labels.read(manifests, config)
        found.subjects = int(labels.people.max()) + 1
        found.classes = {
            name: {"recordings": int(rows.sum()), "subjects": len(np.unique(labels.people[rows]))}
            for name, rows in ((name, labels.y == number) for number, name in enumerate(labels.classes))
        }
        study.fusion_settings(labels.classes)
    with noting(found):
        Design.of(config, manifests, np.arange(found.recordings))
    for name in config.evaluation.confounds:
        with noting(found):
            cells = [cell for manifest in manifests for cell in manifest.column(name)]
            found.warnings += _about_confound(name, cells, labels) if labels else []
    with noting(found):
        _check_split(study, Roster.of(study, manifests), found)
    return labels


def _check_split(study: Study, roster: Roster, found: Check) -> None:
    settings, design = study.config.evaluation, roster.design
    if obstacle := roster.obstacle(settings.group):
        found.errors.append(obstacle)
        return
    folds = design.folds(roster.labels.y, roster.settings.learns)
    found.design = verdict.design(settings, len(folds) // design.repeats)
    for name, fits in count_fits(study, roster, folds).items():
        found.lanes.setdefault(name, {})["fits"] = fits
    if straddlers := roster.straddlers(folds):
        found.warnings.append(
            f"The split is leaking: it both trains and tests on {listing(straddlers, 5)}. "
            "Its figures will be marked so, and set beside those of a split by subject."
        )
    found.warnings += cautions.about_design(
        study.config, roster.labels, _unfitted(roster, folds), Scorer(roster.labels, 0), corpus=None
    )


def _unfitted(roster: Roster, folds: list[Fold]) -> Outcome:
    """An outcome that has its folds and no predictions."""
    tested = np.full((roster.design.repeats, len(roster.recordings)), -1)
    for fold in folds:
        tested[fold.repeat, fold.test] = fold.number
    return Outcome(folds, tested, {}, np.empty(0), np.empty(0), {}, {})


def _about_confound(name: str, cells: list[str], labels: Labels) -> list[str]:
    values, codes = np.unique(one_spelling(cells), return_inverse=True)
    if len(values) == 1:
        return [f"The confound '{name}' is the same in every row, so it can explain nothing."]
    # Values that are each one person's own, such as ages, go with the class by chance.
    if 2 * len(values) <= labels.people.max() + 1 and not mixed(codes, labels.y).any():
        return [f"The confound '{name}' alone tells the class of every row, so no result can be told apart from it."]
    return []
