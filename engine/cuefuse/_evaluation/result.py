"""All that an evaluation found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cuefuse._evaluation.outcome import CrossValidation
from cuefuse._model.recording_list import RecordingList
from cuefuse.sections import LaneView, Section


@dataclass(frozen=True, repr=False)
class Results:
    """The results of an evaluation.

    Attributes:
        metrics: The content of `metrics.json`.
        recording_list: The study's recordings, labels and splits.
        outcome: Every held-out probability.
        lanes: By name, each lane's features, probabilities and cues as DataFrames.
        sections: What plugins added to the report.
        measured: How much was measured, with a row per recording and lane, as in `measured.csv`.
        reliance: The features that each lane relied on in held-out folds, largest first, as in `reliance.csv`.
    """

    metrics: dict[str, Any]
    recording_list: RecordingList
    outcome: CrossValidation
    lanes: Mapping[str, LaneView]
    sections: Sequence[Section]
    measured: pd.DataFrame = field(default_factory=pd.DataFrame, kw_only=True)
    reliance: pd.DataFrame = field(default_factory=pd.DataFrame, kw_only=True)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row per tested recording and repeat, as in `predictions.csv`.

        The columns are `id`, `subject`, `label`, `repeat`, `fold`, `best`, `decision`, the fused `p_<class>` and each
        lane's `<lane>.p_<class>`. There is a `group` too where the groups are larger than subjects.
        For a rating, `label` is the bin, and there are also `true_rating`, `rating`, `guess` (the mean of the fold's
        training ratings) and each lane's `<lane>.rating`.
        """
        labels, outcome = self.recording_list.labels, self.outcome
        at = np.nonzero(outcome.fold >= 0)
        repeat, row = at
        names = np.array(labels.classes, dtype=object)
        fused = outcome.fused[at]
        best = np.where(np.isnan(fused[:, 0]), np.array(None), names[fused.argmax(axis=1)])
        columns = {
            "id": [self.recording_list.recordings[number].id for number in row],
            "subject": labels.subjects[row],
            "label": names[labels.y[row]],
            "repeat": repeat,
            "fold": outcome.fold[at],
            "best": best,
            "decision": np.where(outcome.decided[at], best, np.array(None)),
        }
        if outcome.rating and labels.ratings is not None:
            columns["true_rating"] = labels.ratings[row]
            columns |= {"rating": outcome.rating.ratings[at], "guess": outcome.rating.guess[at]}
            columns |= {f"{lane}.rating": rated.ratings[at] for lane, rated in outcome.lane_ratings.items()}
        by_prefix = {"": outcome.fused} | {f"{lane}.": own for lane, own in outcome.lanes.items()}
        for prefix, probabilities in by_prefix.items():
            columns |= {f"{prefix}p_{name}": column for name, column in zip(names, probabilities[at].T, strict=True)}
        if labels.units.max() < labels.people.max():
            columns["group"] = labels.units[row]
        return pd.DataFrame(columns)

    @property
    def cues(self) -> pd.DataFrame:
        """A row per `lane` and named `feature`, and beyond two classes per `class`, as in `cues.csv`.

        `effect` is Hedges' g of the class against the rest, with a 95% interval from `low` to `high`. Each of the
        `subjects` counts once per class, with the mean of their recordings. `p` is from Welch's test where subjects
        have one label, and a paired test where they have both. `p_corrected` is Holm's, within the lane.
        """
        tables = {name: view.cues for name, view in self.lanes.items()}
        return pd.concat(tables, names=["lane"]).reset_index(level=0).reset_index(drop=True)
