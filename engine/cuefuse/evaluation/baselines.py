"""Warnings about the baselines of a study's lanes."""

from collections.abc import Iterator

import numpy as np

from cuefuse.errors import listing
from cuefuse.study.config import Config
from cuefuse.study.corpus import Corpus
from cuefuse.study.labels import Labels, mixed

# A norm's variance goes as one over its recordings. Between classes, a ratio above this is pointed out.
UNEVEN_NORMS = 1.25


def about_baselines(config: Config, labels: Labels, corpus: Corpus | None) -> Iterator[str]:
    centred = [name for name, lane in config.modalities.items() if lane.baseline == "subject"]
    marked = [name for name, lane in config.modalities.items() if isinstance(lane.baseline, dict)]
    if centred and (alike := ~mixed(labels.people, labels.y)).mean() > 0.5:
        yield (
            f"{alike.mean():.0%} of the recordings are of people with a single label. In {listing(centred)}, "
            'baseline = "subject" takes away what tells them apart. Mark neutral rows as the baseline instead.'
        )
    references = np.array([labels.references[subject] for subject in labels.subjects.tolist()])
    others = references + np.bincount(labels.people)[labels.people] - 1
    for lanes, sizes in ((centred, others), (marked, references)):
        by_class = {name: sizes[(labels.y == number) & (sizes > 0)] for number, name in enumerate(labels.classes)}
        usual = {name: 1 / (1 / own).mean() for name, own in by_class.items() if len(own)}
        if lanes and usual and max(usual.values()) > UNEVEN_NORMS * min(usual.values()):
            counts = listing(f"{size:.1f} for {name}" for name, size in usual.items())
            yield (
                f"In {listing(lanes)}, baselines rest on more recordings in some classes (typically {counts}). "
                "Differences from a smaller one scatter more, so the figures may come from that alone. "
                "Mark as many baseline rows for each person."
            )
