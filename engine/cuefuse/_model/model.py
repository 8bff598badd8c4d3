"""A trained study: a classifier per lane, and their fusion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from cuefuse._extraction.baselines import Baselines
from cuefuse._extraction.job import ExtractionJob, JobsByLane
from cuefuse._extraction.lane_data import FeatureNames, LaneData
from cuefuse._extraction.setups import Setups, in_setups
from cuefuse._files.array_store import ArrayStore
from cuefuse._fusion.decision import decides
from cuefuse._fusion.model import Fusion
from cuefuse._learning.lane_model import LaneModel
from cuefuse._learning.lengths import Length, too_short
from cuefuse._learning.norm_sizes import NormSizes
from cuefuse._model.prediction import LaneResult, Prediction
from cuefuse._study.study import Study


@dataclass(frozen=True)
class Model:
    """`study` has the lanes as they were trained, which with a search are those chosen.

    `figures` are its own cross-validated ones, and `files` fingerprints the files that its options name.
    `lengths` has the lanes with a clock, `norms` those with a baseline, and `setups` the ways in which each measured.
    `absent` holds, per lane, the training recordings without it. As it has their ids, it is not saved.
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

    @property
    def window(self) -> float | None:
        return max((length.usual for length in self.lengths.values()), default=None)

    def describe(self) -> dict[str, Any]:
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
            "inputs": list(study.columns.inputs),
            "segments": list(study.columns.segments),
            "window": self.window,
            "lanes": lanes,
            "threshold": self.fusion.threshold,
            "plugins": study.versions(),
            "figures": self.figures,
        }

    def baselines(self, jobs: JobsByLane) -> Baselines:
        """Those among the measured recordings, for any number of calls to `predict`."""
        return Baselines(self.study.lanes, in_setups(jobs, self.setups))

    def predict(
        self, jobs: JobsByLane, store: ArrayStore | None = None, baselines: Baselines | None = None
    ) -> list[Prediction]:
        """A prediction for each recording that is more than a baseline. By default `jobs` holds the `baselines` too."""
        lanes = self.study.lanes
        jobs = in_setups(jobs, self.setups, store)
        baselines = baselines or Baselines(lanes, jobs)
        jobs = baselines.subtract(jobs, store, {name: sizes.most for name, sizes in self.norms.items() if sizes.most})
        data = [LaneData.assemble(lane, jobs[lane.name], self.layouts[lane.name]) for lane in lanes]
        models = [self.classifiers[lane.name] for lane in lanes]
        rows = np.arange(data[0].recordings)
        own = np.stack([model.predict(found, rows) for model, found in zip(models, data, strict=True)], axis=1)
        offered = [model.details(found) for model, found in zip(models, data, strict=True)]
        lost = np.isnan(own[:, :, 0]).T
        strange = [model.out_of_range(found, rows[gone]) for model, found, gone in zip(models, data, lost, strict=True)]
        calibrated = self.fusion.calibrate(own)
        fused = self.fusion.fuse(calibrated)
        predictions = []
        for row, decided in enumerate(decides(fused, self.fusion.threshold)):
            best, present = int(fused[row].argmax()), ~np.isnan(own[row, :, 0])
            shares, results = self.fusion.contributions(calibrated[row], best), {}
            for number, lane in enumerate(lanes):
                if present[number]:
                    both = self._named(own[row, number]), self._named(calibrated[row, number])
                    windows = offered[number].get(row)
                    details = windows[0] if windows and not lane.config.window else windows
                    results[lane.name] = LaneResult(*both, float(shares[number]), details=details)
                elif absent := data[number].absent.get(row):
                    results[lane.name] = LaneResult(absent=absent.reason, failed=absent.failed)
                elif row in strange[number]:
                    results[lane.name] = LaneResult(absent=strange[number][row])
                else:
                    results[lane.name] = LaneResult(absent="the lane had fewer than two classes to learn from")
            name = self.classes[best] if present.any() else None
            counted = {lane.name: jobs[lane.name][row] for lane in compress(lanes, present)}
            short = too_short(self.lengths, counted) or self._small_norm(baselines, counted)
            reason = short or (None if decided else self._undecided(name))
            probabilities = self._named(fused[row] if name else self.fusion.priors)
            recording = jobs[lanes[0].name][row][0].recording
            predictions.append(Prediction(probabilities, name, None if reason else name, results, reason, recording.id))
        return predictions

    def _small_norm(self, baselines: Baselines, present: Mapping[str, Sequence[ExtractionJob]]) -> str | None:
        """Why a recording with these lanes gets no decision, if a baseline has too few recordings."""
        for lane, sizes in self.norms.items():
            if lane in present and sizes.too_small(size := baselines.size(lane, present[lane])):
                return f"the lane '{lane}' was trained on baselines of {sizes.least} or more recordings, and has {size}"
        return None

    def _named(self, probabilities: np.ndarray) -> dict[str, float]:
        return dict(zip(self.classes, probabilities.tolist(), strict=True))

    def _undecided(self, best: str | None) -> str:
        if best is None:
            return "every lane is absent"
        if not self.fusion.calibrated:
            return "the model is not calibrated"
        if not self.study.config.fusion.calibrate:
            return "the study's calibrate = false makes no decisions"
        if self.fusion.threshold is None and any(lane.baseline == "subject" for lane in self.study.lanes):
            return 'with baseline = "subject", answers are only ranked against the same person\'s others'
        if self.fusion.threshold is None:
            return "on unseen people, the model was not accurate enough at any threshold"
        return f"the probability is below the threshold of {self.fusion.threshold:.2f}"
