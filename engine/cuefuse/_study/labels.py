"""Who each recording is of, and its class."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from cuefuse._study import bins
from cuefuse._study.config import Config
from cuefuse._study.manifest import Manifest
from cuefuse._study.recording import SheetLayout
from cuefuse._study.spelling import label_key, one_spelling, people
from cuefuse.errors import InputError, choices


@dataclass(frozen=True)
class Labels:
    """The class and the person of each recording. Every array has shape (recordings,).

    Attributes:
        classes: The names of the classes, sorted. Those of a rating are its bins, from low to high.
        positive: The class that the config calls positive, if any.
        y: Indexes `classes`.
        groups: Numbers the values of the column that the split keeps whole.
        subjects: Names the person.
        written: Numbers the labels as they were before mapping.
        person: The column that is taken to tell people apart.
        ignored: The rows that were left out, counted by their label.
        ratings: With `[labels] bins`, the labels as numbers.
        edges: Those between a rating's bins, one fewer than the bins.
        fixed_edges: Whether they hold in every fold, as they were given or each value of the scale is a bin.
    """

    classes: tuple[str, ...]
    positive: str | None
    y: np.ndarray
    groups: np.ndarray
    subjects: np.ndarray
    written: np.ndarray | None = None
    person: str = "subject"
    ignored: dict[str, int] = field(default_factory=dict)
    ratings: np.ndarray | None = None
    edges: np.ndarray | None = None
    fixed_edges: bool = True

    @classmethod
    def read(cls, manifests: Sequence[Manifest], config: Config) -> Self:
        """Read the labels, groups and subjects of all the manifests' rows, in order."""
        group = config.evaluation.group
        where = manifests[0].name
        for manifest in manifests:
            if not manifest.has(group):
                raise InputError(
                    f"{manifest.name} has no column '{group}', so one person could land on both sides of a "
                    'split. Add it, or set group = "id" under [evaluation] if every recording is of another person.'
                )
        groups = people([cell for m in manifests for cell in m.filled(group)], group)
        named = all(manifest.has("subject") for manifest in manifests)
        subjects = people([cell for m in manifests for cell in m.filled("subject")], "subject") if named else groups

        mapping = SheetLayout.of(config).classes
        remedy = 'Fill it in, or leave those rows out with ignore = [""] under [labels].'
        cells = [cell for manifest in manifests for cell in manifest.filled("label", remedy)]
        labels = [mapping.get(label_key(cell), cell) for cell in cells]
        classes, y = np.unique(one_spelling(labels, mapping.values(), label_key), return_inverse=True)
        names = tuple(classes.tolist())
        if len(names) < 2:
            raise InputError(f"{where}: every recording has the label '{names[0]}'. A study needs two classes.")
        if config.labels.bins is None and bins.is_quantity(bins.as_numbers(labels)):
            raise InputError(
                f"{where}: the labels are numbers with {len(names)} different values, each of which would be a class "
                f"of its own. To predict them as a rating, put bins = {bins.USUAL_BINS} under [labels]. If they do "
                "stand for classes, give those names with map."
            )
        positive = config.labels.positive
        if positive is not None:
            positive = class_named(mapping.get(label_key(positive), positive), names, "labels.positive")
        spelt = one_spelling(cells, key=label_key)
        numbers = np.unique(groups, return_inverse=True)[1]
        written = np.unique(spelt, return_inverse=True)[1]
        ignored = Counter(one_spelling([label for m in manifests for label in m.ignored], key=label_key))
        person = "subject" if named else group
        read = cls(names, positive, y, numbers, subjects, written, person, dict(ignored))
        if config.labels.bins is None:
            return read
        rated = replace(read, ratings=bins.read_ratings(labels, where))
        return rated.binned(config.labels.bins, np.ones(len(y), bool))

    def binned(self, wanted: int | Sequence[float], rows: np.ndarray) -> Self:
        """These ratings with classes that are cut from those of the mask `rows`. `wanted` is `[labels] bins`."""
        assert self.ratings is not None
        ratings = self.ratings[rows]
        values = len(np.unique(ratings))
        if values < 2:
            raise InputError(f"Every recording to train on has the rating {ratings[0]:g}. A study needs two values.")
        if isinstance(wanted, int):
            edges, fixed = bins.even_edges(ratings, wanted), values <= wanted
            names = bins.names_by_ratings(ratings, edges)
        else:
            edges, fixed = bins.given_edges(ratings, wanted), True
            names = bins.names_by_edges(edges)
        return replace(self, classes=names, y=bins.bin_numbers(self.ratings, edges), edges=edges, fixed_edges=fixed)

    @cached_property
    def people(self) -> np.ndarray:
        """The subjects as numbers."""
        return np.unique(self.subjects, return_inverse=True)[1]

    @cached_property
    def units(self) -> np.ndarray:
        """What is independent of the rest: the groups where they hold whole subjects, otherwise the subjects."""
        return self.people if mixed(self.people, self.groups).any() else self.groups

    @property
    def people_known(self) -> bool:
        """Whether the manifest tells who is who, rather than each group being taken for a person."""
        return self.person in ("subject", "id")


def mixed(holders: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Find the recordings whose holder, such as a person, has more than one value.

    Args:
        holders: A whole number from 0 for each recording, shape (recordings,).
        values: A number for each recording, such as its class.

    Returns:
        A mask of shape (recordings,).
    """
    pairs = np.unique(np.column_stack([holders, values]), axis=0)
    return np.bincount(pairs[:, 0])[holders] > 1


def class_named(name: str, classes: Sequence[str], where: str) -> str:
    """Find the class that `name` is a spelling of. `where` is the setting that an error names."""
    for known in classes:
        if label_key(known) == label_key(name):
            return known
    raise InputError(f"{where}: no recording has the label '{name}'. {choices(name, classes)}")
