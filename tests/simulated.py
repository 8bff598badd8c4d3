"""Synthetic studies with known truth, for testing fusion and evaluation."""

import csv
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr

CLASSES = ("lie", "truth")


@dataclass
class Simulated:
    """Per recording: its subject, its class, and a cue per lane whose classes lie `separations` deviations apart."""

    subjects: np.ndarray
    y: np.ndarray
    cues: np.ndarray
    separations: np.ndarray
    correlation: float

    @classmethod
    def draw(cls, random, subjects, separations, each=1, correlation=0.0, within=False):
        """Half of a cue's noise belongs to the subject. `within` gives every subject both labels."""
        people, lanes = np.repeat(np.arange(subjects), each), len(separations)
        y = (np.arange(len(people)) if within else people) % 2

        def noise(count):
            shared = np.sqrt(correlation) * random.normal(size=(count, 1))
            return (shared + np.sqrt(1 - correlation) * random.normal(size=(count, lanes))) / np.sqrt(2)

        cues = np.outer(y - 0.5, separations) + noise(subjects)[people] + noise(len(people))
        return cls(people, y, cues, np.array(separations, dtype=float), correlation)

    @property
    def best_weights(self):
        """The weights on the cues that no fusion can improve on."""
        lanes = len(self.separations)
        return np.linalg.solve(np.eye(lanes) * (1 - self.correlation) + self.correlation, self.separations)

    @property
    def best_auc(self):
        return float(ndtr(np.sqrt(self.best_weights @ self.separations / 2)))

    def chances(self, sharpness=1.0):
        """Recordings × lanes × classes, as classifiers of any confidence might give them."""
        return expit(np.stack([-self.cues, self.cues], axis=2) * np.reshape(sharpness, (-1, 1)))


def write_scores(folder, chances, y, subjects, classes=CLASSES, **columns):
    """Write a study whose lanes `lane0`, `lane1`, ... pass on `chances`, and return its config."""
    folder.mkdir(parents=True, exist_ok=True)
    ids, lanes = [f"r{row}" for row in range(len(y))], [f"lane{lane}" for lane in range(chances.shape[1])]
    manifest = {"id": ids, "subject": [f"s{s}" for s in subjects], "label": [classes[c] for c in y], **columns}
    for lane, own in zip(lanes, chances.transpose(1, 0, 2), strict=True):
        present = ~np.isnan(own[:, 0])
        rows = [[ids[row], *own[row].tolist()] for row in np.flatnonzero(present)]
        _write(folder / f"{lane}.csv", ["id", *(f"p_{name}" for name in classes)], rows)
        manifest[lane] = [f"{lane}.csv" if there else "" for there in present]
    _write(folder / "manifest.csv", manifest, zip(*manifest.values(), strict=True))
    modalities = {lane: {"kind": "scores", "input": lane} for lane in lanes}
    return {"manifest": str(folder / "manifest.csv"), "synthetic": True, "modalities": modalities}


def _write(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(header), *rows])
