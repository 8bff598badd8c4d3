"""What the labels and the split alone say about a study."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cuefuse._check.fits import count_fits
from cuefuse._check.result import Check, noting
from cuefuse._evaluation import cautions, verdict
from cuefuse._evaluation.outcome import CrossValidation
from cuefuse._evaluation.scoring import Scorer
from cuefuse._learning.folds import Fold
from cuefuse._learning.splitter import Splitter
from cuefuse._model.recording_list import RecordingList, fusion_settings
from cuefuse._study.bins import bins_advice
from cuefuse._study.labels import Labels, mixed
from cuefuse._study.manifest import Manifest
from cuefuse._study.spelling import one_spelling
from cuefuse._study.study import Study
from cuefuse.errors import listing


def check_design(study: Study, manifests: Sequence[Manifest], found: Check) -> Labels | None:
    """Check the labels, priors, split and confounds, each by itself so that no error hides another.

    Returns:
        The labels, or None if they cannot be read. Errors, warnings and counts are added to `found`.
    """
    config = study.config
    labels = None
    found.recordings = sum(len(manifest.recordings) for manifest in manifests)
    found.ignored = dict(Counter(label for manifest in manifests for label in manifest.ignored))
    with noting(found):
        labels = Labels.read(manifests, config)
        found.subjects = int(labels.people.max()) + 1
        for number, name in enumerate(labels.classes):
            people = labels.people[labels.y == number]
            found.classes[name] = {"recordings": len(people), "subjects": len(np.unique(people))}
        if labels.ratings is None:  # The names of bins depend on the split, so their priors are checked with that.
            found.warnings += filter(None, [bins_advice(labels.classes)])
            fusion_settings(study, labels.classes)
    with noting(found):
        Splitter.of(config, manifests, np.arange(found.recordings))
    for name in config.evaluation.confounds:
        with noting(found):
            cells = [cell for manifest in manifests for cell in manifest.column(name)]
            found.warnings += _about_confound(name, cells, labels) if labels else []
    with noting(found):
        _check_split(study, RecordingList.of(study, manifests), found)
    return labels


def _check_split(study: Study, recording_list: RecordingList, found: Check) -> None:
    settings = study.config.evaluation
    splitter = recording_list.splitter
    if obstacle := recording_list.obstacle(settings.group):
        found.errors.append(obstacle)
        return
    folds = splitter.folds(recording_list.labels.y, recording_list.needs_inner_folds)
    found.design = verdict.design(settings, len(folds) // splitter.repeats)
    for name, fits in count_fits(study, recording_list, folds).items():
        found.lanes.setdefault(name, {})["fits"] = fits
    if straddlers := recording_list.straddlers(folds):
        found.warnings.append(
            f"The split is leaking: it both trains and tests on {listing(straddlers, 5)}. "
            "Its figures will be marked so, and set beside those of a split by subject."
        )
    found.warnings += cautions.about_design(
        study.config,
        recording_list.labels,
        _unfitted(recording_list, folds),
        Scorer(recording_list.labels, 0),
        dataset=None,
    )


def _unfitted(recording_list: RecordingList, folds: list[Fold]) -> CrossValidation:
    """An outcome that has its folds and no predictions."""
    tested = np.full((recording_list.splitter.repeats, len(recording_list.recordings)), -1)
    for fold in folds:
        tested[fold.repeat, fold.test] = fold.number
    return CrossValidation(folds, tested, {}, np.empty(0), np.empty(0), {}, {})


def _about_confound(name: str, cells: list[str], labels: Labels) -> list[str]:
    values, codes = np.unique(one_spelling(cells), return_inverse=True)
    if len(values) == 1:
        return [f"The confound '{name}' is the same in every row, so it can explain nothing."]
    # Values that are each one person's own, such as ages, go with the class by chance.
    if 2 * len(values) <= labels.people.max() + 1 and not mixed(codes, labels.y).any():
        return [f"The confound '{name}' alone tells the class of every row, so no result can be told apart from it."]
    return []
