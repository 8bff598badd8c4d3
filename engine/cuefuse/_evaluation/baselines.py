"""What a study's baselines do to its figures."""

from collections.abc import Iterator

import numpy as np

from cuefuse._model.dataset import Dataset
from cuefuse._study.config import Config
from cuefuse._study.labels import Labels, mixed
from cuefuse.errors import listing

# A ratio above this between the classes' usual seconds of a baseline recording is pointed out.
UNEVEN_SECONDS = 1.5


def about_baselines(config: Config, labels: Labels, dataset: Dataset | None) -> Iterator[str]:
    """Warn where a baseline removes the classes' difference, or could make one of its own.

    Without the measured `dataset`, only what the manifest shows is checked.
    """
    centred = [name for name, lane in config.modalities.items() if lane.baseline == "subject"]
    alike = ~mixed(labels.people, labels.y)
    if centred and alike.mean() > 0.5:
        yield (
            f"{alike.mean():.0%} of the recordings are of people with a single label. In {listing(centred)}, "
            'baseline = "subject" takes away what tells them apart. Mark neutral rows as the baseline instead.'
        )
    if dataset is None:
        return
    for lane, (sizes, *_) in dataset.norm_sizes.items():
        if sizes.most:
            yield (
                f"In {lane}, baselines would rest on more recordings in some classes, which a classifier could tell. "
                f"So each person's norm has only their first {sizes.most}. Give everyone as many to have all used."
            )
        seconds = dataset.baseline_seconds[lane]
        by_class = {name: seconds[(labels.y == number) & (seconds > 0)] for number, name in enumerate(labels.classes)}
        usual = {name: np.median(own) for name, own in by_class.items() if len(own)}
        if usual and max(usual.values()) > UNEVEN_SECONDS * min(usual.values()):
            lengths = listing(f"{length:.3g} s for {name}" for name, length in usual.items())
            yield (
                f"In {lane}, the length of a baseline recording goes with the class (typically {lengths}). "
                "Differences from a shorter one scatter more, so the figures may come from that."
            )
