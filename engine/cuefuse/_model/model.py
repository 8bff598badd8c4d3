"""A trained study: a classifier per lane, and their fusion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cuefuse._extraction.baselines import Baselines
from cuefuse._extraction.job import ExtractionJob, JobsByLane
from cuefuse._extraction.lane_data import FeatureNames, LaneData
from cuefuse._extraction.measurement import Absent, Measurement
from cuefuse._extraction.setups import Setups, in_setups
from cuefuse._files.array_store import ArrayStore
from cuefuse._fusion.decision import decides
from cuefuse._fusion.model import Fusion
from cuefuse._learning.lane_model import LaneModel
from cuefuse._learning.lengths import Length, too_short, trained_on
from cuefuse._learning.norm_sizes import NormSizes
from cuefuse._model.folders import WeightFolders
from cuefuse._model.prediction import LaneResult, Prediction, with_ratings
from cuefuse._model.undecided import why_small_norm, why_undecided
from cuefuse._study.lanes import Lane
from cuefuse._study.recording import without_stored_folders
from cuefuse._study.study import Study


class _Answers(NamedTuple):
    """One lane's `probabilities` (recordings × classes), and by recording its `details` or why it is `absent`."""

    probabilities: np.ndarray
    details: dict[int, Any]
    absent: dict[int, Absent]


@dataclass(frozen=True)
class Model:
    """A trained study. Each dict but `figures` and `files` is by lane.

    Attributes:
        study: The lanes as they were trained, which with a search are those chosen.
        layouts: The names of the features.
        figures: The model's own cross-validated figures, in the layout of `metrics.json`.
        files: The fingerprint of each file that an option names.
        lengths: With a clock, how long the training recordings were.
        norms: With a baseline, how many recordings a norm rested on.
        setups: The ways in which features were measured.
        absent: The training recordings without the lane. As it has their ids, it is not saved.
        folders: Its folders of pretrained weights, as they were when it was trained or loaded.
    """

    study: Study
    classes: tuple[str, ...]
    layouts: dict[str, FeatureNames]
    classifiers: dict[str, LaneModel]
    fusion: Fusion
    figures: dict[str, Any]
    files: dict[str, str]
    lengths: dict[str, Length]
    norms: dict[str, NormSizes]
    setups: dict[str, Setups]
    absent: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    folders: WeightFolders = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "folders", WeightFolders(self.study, self.files))

    @property
    def window(self) -> float | None:
        """The seconds that the model was trained on at a time, or None where no lane has a clock."""
        return max((length.usual for length in self.lengths.values()), default=None)

    def describe(self) -> dict[str, Any]:
        """What the model takes and gives, and how well it did, in JSON's types."""
        study = self.study
        lanes = {
            lane.name: {
                "inputs": list(dict.fromkeys(extractor.input for extractor in lane.extractors)),
                "features": [extractor.spec.name for extractor in lane.extractors],
                "classifier": lane.classifier.name,
                "baseline": lane.config.baseline,
                "window": self.lengths[lane.name].usual if lane.name in self.lengths else None,
                "shortest": self.lengths[lane.name].shortest if lane.name in self.lengths else None,
            }
            for lane in study.lanes
        }
        return {
            "title": study.config.title,
            "classes": list(self.classes),
            **({"rating": self.fusion.rater.scale.describe()} if self.fusion.rater else {}),
            "inputs": list(study.columns.inputs),
            "segments": list(study.columns.segments),
            "window": self.window,
            "trained_on": trained_on(study.lanes, self.lengths) or None,
            "lanes": lanes,
            "threshold": self.fusion.threshold,
            "plugins": study.versions(),
            "figures": self.figures,
        }

    def baselines(self, jobs: JobsByLane) -> Baselines:
        """Those among the measured recordings, for any number of calls to `predict`."""
        return Baselines(self.study.lanes, in_setups(jobs, self.setups))

    def comparable(
        self, jobs: JobsByLane, store: ArrayStore | None = None, baselines: Baselines | None = None
    ) -> tuple[JobsByLane, Baselines]:
        """What the classifiers get: `jobs` in their lanes' setups and less their norms. Also the baselines used."""
        jobs = in_setups(jobs, self.setups, store)
        baselines = baselines or Baselines(self.study.lanes, jobs)
        most = {name: sizes.most for name, sizes in self.norms.items() if sizes.most}
        return baselines.subtract(jobs, store, most), baselines

    def predict(
        self, jobs: JobsByLane, store: ArrayStore | None = None, baselines: Baselines | None = None
    ) -> list[Prediction]:
        """A prediction for each recording that is more than a baseline.

        Args:
            jobs: What was measured.
            store: Where large series may wait.
            baselines: The recordings for people's norms. By default they are among `jobs`.
        """
        lanes = self.study.lanes
        jobs, baselines = self.comparable(jobs, store, baselines)
        answers = [self._answers(lane, jobs[lane.name]) for lane in lanes]
        own = np.stack([each.probabilities for each in answers], axis=1)
        calibrated = self.fusion.calibrate(own)
        fused = self.fusion.fuse(calibrated)

        predictions = []
        for row, decided in enumerate(decides(fused, self.fusion.threshold)):
            top = int(fused[row].argmax())
            contributions = self.fusion.contributions(calibrated[row], top)
            results, present = {}, {}
            for number, (lane, answer) in enumerate(zip(lanes, answers, strict=True)):
                if row in answer.absent:
                    why = without_stored_folders(answer.absent[row].reason)
                    results[lane.name] = LaneResult(absent=why, failed=answer.absent[row].failed)
                    continue
                present[lane.name] = jobs[lane.name][row]
                results[lane.name] = LaneResult(
                    self._named(own[row, number]),
                    self._named(calibrated[row, number]),
                    float(contributions[number]),
                    details=answer.details.get(row),
                )
            best = self.classes[top] if present else None
            reason = too_short(self.lengths, present) or self._small_norm(baselines, present)
            if not reason and not decided:
                reason = why_undecided(self.study.config, self.fusion, self.figures, present)
            probabilities = self._named(fused[row] if present else self.fusion.priors)
            recording = jobs[lanes[0].name][row][0].recording
            decision, note = None if reason else best, _guesses(present)
            predictions.append(Prediction(probabilities, best, decision, results, reason, recording.id, note=note))
        return with_ratings(predictions, self.fusion.rater, own) if self.fusion.rater else predictions

    def _answers(self, lane: Lane, rows: Sequence[Sequence[ExtractionJob]]) -> _Answers:
        data = LaneData.assemble(lane, rows, self.layouts[lane.name])
        model = self.classifiers[lane.name]
        probabilities = model.predict(data, np.arange(data.recordings))
        details = model.details(data)
        if not lane.config.window:
            details = {row: windows[0] for row, windows in details.items()}
        unanswered = np.flatnonzero(np.isnan(probabilities[:, 0]))
        absent = dict.fromkeys(unanswered.tolist(), Absent("the lane had fewer than two classes to learn from"))
        absent |= {row: Absent(reason) for row, reason in model.out_of_range(data, unanswered).items()}
        return _Answers(probabilities, details, absent | data.absent)

    def _small_norm(self, baselines: Baselines, present: Mapping[str, Sequence[ExtractionJob]]) -> str | None:
        """Why a recording with these lanes gets no decision, if a baseline has too few recordings."""
        for lane, sizes in self.norms.items():
            size = baselines.size(lane, present[lane]) if lane in present else sizes.least
            if sizes.too_small(size):
                return why_small_norm(lane, sizes, size)
        return None

    def _named(self, probabilities: np.ndarray) -> dict[str, float]:
        return dict(zip(self.classes, probabilities.tolist(), strict=True))


def _guesses(present: Mapping[str, Sequence[ExtractionJob]]) -> str | None:
    """Sentences on the inputs in which one recording's lanes, which have these jobs, guessed the subject."""
    guessed = {}
    for jobs in present.values():
        for job in jobs:
            if isinstance(job.result, Measurement) and job.result.guessed:
                guessed[job.extractor.input] = job.result.person
    sentences = (
        f"Several people are in view in '{column}', and person {person} was followed on a guess. "
        f"Choose with {column}.person."
        for column, person in guessed.items()
    )
    return " ".join(sentences) or None
