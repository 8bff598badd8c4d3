"""A study's labelled recordings and their splits, as the manifests give them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from cuefuse._fusion.trainer import FusionSettings
from cuefuse._learning.folds import Fold
from cuefuse._learning.lane_model import Targets
from cuefuse._learning.rating import RatingTargets
from cuefuse._learning.splitter import Splitter
from cuefuse._registry.spec import named_files
from cuefuse._study.bins import bins_advice
from cuefuse._study.labels import Labels, mixed
from cuefuse._study.manifest import Manifest
from cuefuse._study.recording import Recording
from cuefuse._study.study import Study
from cuefuse.errors import InputError, listing


@dataclass(frozen=True)
class RecordingList:
    """The study's recordings with their labels and splits. It is quick to make, as no recording is read.

    Attributes:
        recordings: Those that are trained on or tested.
        settings: How their lanes are fused.
        confounds: The cells of each column that the audit scores.
        cells: The manifests' text.
        sources: The files that the study reads.
        baseline_rows: The rows that only serve as a baseline.
    """

    recordings: list[Recording]
    labels: Labels
    splitter: Splitter
    settings: FusionSettings
    confounds: dict[str, list[str]]
    cells: pd.DataFrame = field(default_factory=pd.DataFrame)
    sources: frozenset[Path] = frozenset()
    baseline_rows: list[Recording] = field(default_factory=list)

    @classmethod
    def read(cls, study: Study) -> Self:
        """From the study's manifest, followed by any `test_manifest`."""
        manifests = [study.manifest()]
        if study.config.evaluation.test_manifest:
            manifests.append(study.manifest(study.config.evaluation.test_manifest, partial=True))
        return cls.of(study, manifests)

    @classmethod
    def of(cls, study: Study, manifests: Sequence[Manifest]) -> Self:
        """From manifests that were read already."""
        evaluation, labels = study.config.evaluation, Labels.read(manifests, study.config)
        splitter = Splitter.of(study.config, manifests, labels.groups)
        if study.config.labels.bins is not None:
            labels = labels.binned(study.config.labels.bins, splitter.trainable)
        centred = [lane.name for lane in study.lanes if lane.baseline == "subject"]
        if centred and not mixed(labels.people, labels.y).any():
            raise InputError(
                f'In {listing(centred)}, baseline = "subject" would take away all that tells the classes apart, as '
                "every person has a single label. Leave it out, or mark neutral rows, as in "
                'baseline = {phase = "warmup"}.'
            )
        return cls(
            [recording for manifest in manifests for recording in manifest.recordings],
            labels,
            splitter,
            # A difference from the person's other answers ranks those, even where all of them are of one class.
            fusion_settings(study, labels.classes, decides=not any(lane.name in centred for lane in study.fused_lanes)),
            {name: [cell for m in manifests for cell in m.column(name)] for name in evaluation.confounds},
            pd.concat([manifest.cells for manifest in manifests]).fillna(""),
            frozenset(named_files(study.spelt_out())).union(*(manifest.sources() for manifest in manifests)),
            [recording for manifest in manifests for recording in manifest.baseline_rows],
        )

    @property
    def targets(self) -> Targets:
        labels, groups = self.labels, self.splitter.groups
        if labels.ratings is None or labels.edges is None:
            return Targets(labels.classes, labels.y, groups)
        return RatingTargets(
            labels.classes, labels.y, groups, ratings=labels.ratings, edges=labels.edges, fixed=labels.fixed_edges
        )

    @property
    def needs_inner_folds(self) -> bool:
        """Whether the fusion, or the way from bins to a rating, is learnt from held-out predictions."""
        return self.settings.learns or self.labels.ratings is not None

    def straddlers(self, folds: Sequence[Fold]) -> list[str]:
        """The subjects whom some fold both trains and tests on."""
        people = self.labels.people
        shared = (fold.test[np.isin(people[fold.test], people[fold.train])] for fold in folds)
        return sorted({str(subject) for rows in shared for subject in self.labels.subjects[rows]})

    def comparisons(self, leaking: bool, ungrouped: bool) -> dict[str, Self]:
        """The same study under other splits: by subject where its own leaks, and by recording on request."""
        labels, count, others = self.labels, self.splitter.count, {}
        if leaking:
            others["subject_disjoint"] = self.splitter.regrouped(labels.units)
        if ungrouped:
            count = min(count, int(labels.groups.max()) + 1)
            others["ungrouped"] = replace(self.splitter.regrouped(np.arange(len(labels.y))), count=count)
        lists = {name: replace(self, splitter=splitter) for name, splitter in others.items()}
        return {name: other for name, other in lists.items() if not other.obstacle("subject")}

    def obstacle(self, group: str) -> str | None:
        """Why no split can both train and test on two classes, if none can."""
        labels, splitter = self.labels, self.splitter
        able = []
        for number in range(len(labels.classes)):
            trained, tested = (
                set(splitter.groups[(labels.y == number) & rows]) for rows in (splitter.trainable, splitter.testable)
            )
            able.append(bool(trained and tested) and (bool(splitter.given) or len(trained | tested) > 1))
        if sum(able) >= 2:
            return None
        lacking = ", ".join(f"'{name}'" for name, fine in zip(labels.classes, able, strict=True) if not fine)
        advice = bins_advice(labels.classes) if labels.ratings is None else "Fewer bins under [labels] may do."
        return (
            f"No split can both train and test on {lacking}: that takes recordings of the class from "
            f"at least two values of '{group}', one to train on and one to test on. {advice or ''}"
        ).strip()


def fusion_settings(study: Study, classes: Sequence[str], decides: bool = True) -> FusionSettings:
    """The study's `[fusion]`, with its priors checked against the classes."""
    fusion, priors = study.config.fusion, np.ones(len(classes))
    if fusion.priors is not None:
        given = {name.casefold(): prior for name, prior in fusion.priors.items()}
        if set(given) != {name.casefold() for name in classes}:
            raise InputError(f"fusion.priors must give a number for each class, and no other: {listing(classes)}.")
        priors = np.array([given[name.casefold()] for name in classes])
    names, priors = tuple(lane.name for lane in study.fused_lanes), priors / priors.sum()
    seed = study.config.seed
    return FusionSettings(names, study.rule, fusion.calibrate, priors, fusion.min_accuracy, seed, decides=decides)
