"""A lane's features as the network's inputs, plain or mirrored, on scales learnt from the training data."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cuefuse import Features
from cuefuse.errors import InputError
from cuefuse.training import Example, Standardiser
from cuefuse_gait.walk import COLUMNS

# Statures (1 cm). A coordinate that varies less, as a hip's does, is not magnified until it tells people apart.
MIN_DEVIATION = 0.006
# The commonest values of annotations in words that are kept.
MAX_COUNTS = 200
_SIDE = re.compile(r"(?<![a-z])(left|right)(?![a-z])")


def opposites(names: Sequence[str]) -> list[int]:
    """For each name, the index of the name with `left` and `right` exchanged (in any case), or else its own index."""
    lower = [name.casefold() for name in names]
    places = {name: place for place, name in enumerate(lower)}
    found = []
    for place, name in enumerate(lower):
        swapped = _SIDE.sub(lambda side: "right" if side[0] == "left" else "left", name)
        found.append(place if swapped == name else places.get(swapped, place))
    return found


_OPPOSITE_COLUMNS = opposites(COLUMNS)
_SIGNS = np.array([-1 if column.endswith("_y") else 1 for column in COLUMNS], dtype=np.float32)


def parts(features: Features) -> list[Features]:
    """What each extractor gave. Features that were made by hand are one part."""
    return list(features.parts.values()) or [features]


@dataclass(frozen=True)
class NetworkInputs:
    """Turns a recording's features into scaled examples for the network.

    Attributes:
        summaries, counts: The names of the summary features and of the word counts that join the deep features.
        mirror: Whether each recording also gives its mirror image.
        series: The scaler of the poses. It has no columns if the lane has no poses.
        summary: The scaler of the summaries followed by the counts.
    """

    summaries: list[str]
    counts: list[str]
    mirror: bool
    series: Standardiser
    summary: Standardiser

    @classmethod
    def fit(cls, X: Sequence[Features], mirror: bool, unit_range: bool) -> Self:
        """Learn the names and scales from the training recordings, and with `mirror` from their mirror images too.

        Inputs are scaled to mean 0 and deviation 1, or with `unit_range` to between 0 and 1.
        """
        # The engine pools a series that has no summary; the paper's network gets none of the poses.
        names = [name for part in parts(X[0]) if part.columns != COLUMNS for name in part.summary]
        common = Counter(name for features in X for name in features.counts).most_common(MAX_COUNTS)
        counts = sorted(name for name, _ in common)

        def examples() -> Iterator[Example]:
            return (example for features in X for example in _examples(features, names, counts, mirror))

        if not sum(np.asarray(values).size for values in next(examples())):
            raise InputError("gait-net got nothing that it can read. Give it 'gait', 'gestures' or 'poses'.")
        scale = _to_unit_range if unit_range else Standardiser.fit
        series = scale(lambda: (np.asarray(example.series) for example in examples()))
        series = series._replace(gain=np.minimum(series.gain, 1 / MIN_DEVIATION))
        summaries = np.array([example.summary for example in examples()])
        return cls(names, counts, mirror, series, scale(lambda: [summaries]))

    def __call__(self, features: Features) -> list[Example]:
        """The scaled example of one recording, followed with `mirror` by that of its mirror image."""
        examples = _examples(features, self.summaries, self.counts, self.mirror)
        if examples[0].series.shape[1] != len(self.series.mean) or not features.summary.keys() >= {*self.summaries}:
            raise InputError("gait-net got other features than it was trained on. Use the same extractors throughout.")
        return [Example(self.series(series), self.summary(summary)) for series, summary in examples]


def _examples(features: Features, names: list[str], counts: list[str], mirror: bool) -> list[Example]:
    poses = (part.frames for part in parts(features) if part.columns == COLUMNS)
    series = next((frames for frames in poses if frames is not None), np.empty((1, 0)))
    values = [features.summary.get(name, np.nan) for name in names] + [features.counts.get(name, 0) for name in counts]
    plain = Example(series, np.array(values, dtype=float))
    if not mirror:
        return [plain]
    reflected = series[:, _OPPOSITE_COLUMNS] * _SIGNS if series.size else series
    return [plain, Example(reflected, plain.summary[opposites(names + counts)])]


def _to_unit_range(matrices: Callable[[], Iterable[np.ndarray]]) -> Standardiser:
    """A min-max scaler of the columns, which skips NaN."""
    rows = np.array([end.reduce(matrix) for matrix in matrices() for end in (np.fmin, np.fmax)])
    low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
    return Standardiser(np.nan_to_num(low), 1 / np.where(high > low, high - low, np.inf))
