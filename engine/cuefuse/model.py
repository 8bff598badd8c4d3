"""A trained study: a classifier per lane, and their fusion."""

from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from cuefuse.extraction.baselines import rebased
from cuefuse.extraction.plan import Uses
from cuefuse.fusion.decision import decides
from cuefuse.fusion.model import Fusion
from cuefuse.learning.dataset import LaneData, Layout
from cuefuse.learning.lane_model import LaneModel
from cuefuse.learning.lengths import Length, too_short
from cuefuse.prediction import LaneResult, Prediction
from cuefuse.storage.shelf import Shelf
from cuefuse.study.study import Study


@dataclass(frozen=True)
class Model:
    """`study` has the lanes as they were trained, which with a search are those chosen.

    `figures` are its own cross-validated ones, and `files` fingerprints the files that its options name.
    `lengths` has the lanes with a clock. `absent` holds, per lane, the training recordings without it. As it has
    their ids, it is not saved.
    """

    study: Study
    classes: tuple[str, ...]
    layouts: dict[str, Layout]
    classifiers: dict[str, LaneModel]
    fusion: Fusion
    figures: dict[str, Any]
    files: dict[str, str]
    lengths: dict[str, Length]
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

    def predict(self, uses: Uses, shelf: Shelf | None = None) -> list[Prediction]:
        """A prediction for each recording that is more than a baseline."""
        lanes = self.study.lanes
        uses = rebased(lanes, uses, shelf)
        data = [LaneData.assemble(lane, uses[lane.name], self.layouts[lane.name]) for lane in lanes]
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
            short = too_short(self.lengths, {lane.name: uses[lane.name][row] for lane in compress(lanes, present)})
            reason = short or (None if decided else self._undecided(name))
            chances = self._named(fused[row] if name else self.fusion.priors)
            recording = uses[lanes[0].name][row][0].recording
            predictions.append(Prediction(chances, name, None if reason else name, results, reason, recording.id))
        return predictions

    def _named(self, chances: np.ndarray) -> dict[str, float]:
        return dict(zip(self.classes, chances.tolist(), strict=True))

    def _undecided(self, best: str | None) -> str:
        if best is None:
            return "every lane is absent"
        if not self.fusion.calibrated:
            return "the model is not calibrated"
        if not self.study.config.fusion.calibrate:
            return "the study's calibrate = false makes no decisions"
        if self.fusion.threshold is None:
            return "on unseen people, the model was not accurate enough at any threshold"
        return f"the probability is below the threshold of {self.fusion.threshold:.2f}"
