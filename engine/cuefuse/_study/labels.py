"""Who each recording is of, and its class."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from cuefuse._study.config import Config
from cuefuse._study.manifest import Manifest
from cuefuse._study.recording import SheetLayout
from cuefuse._study.spelling import label_key, one_spelling, people
from cuefuse.errors import InputError, choices


@dataclass(frozen=True)
class Labels:
    """Per recording: `y` indexes `classes`, `groups` numbers the group column, and `subjects` names the person.

    `written` numbers the labels before mapping. `person` is the column taken to tell people apart.
    `ignored` counts the rows that were left out, by their label.
    """

    classes: tuple[str, ...]
    positive: str | None
    y: np.ndarray
    groups: np.ndarray
    subjects: np.ndarray
    written: np.ndarray | None = None
    person: str = "subject"
    ignored: dict[str, int] = field(default_factory=dict)

    @classmethod
    def read(cls, manifests: Sequence[Manifest], config: Config) -> Self:
        group, where = config.evaluation.group, manifests[0].name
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
        positive = config.labels.positive
        if positive is not None:
            positive = class_named(mapping.get(label_key(positive), positive), names, "labels.positive")
        spelt = one_spelling(cells, key=label_key)
        numbers, written = (np.unique(texts, return_inverse=True)[1] for texts in (groups, spelt))
        ignored = Counter(one_spelling([label for m in manifests for label in m.ignored], key=label_key))
        person = "subject" if named else group
        return cls(names, positive, y, numbers, subjects, written, person, dict(ignored))

    @cached_property
    def people(self) -> np.ndarray:
        """The subjects as numbers."""
        return np.unique(self.subjects, return_inverse=True)[1]

    @property
    def units(self) -> np.ndarray:
        """What is independent of the rest: the groups where they hold whole subjects, otherwise the subjects."""
        return self.people if mixed(self.people, self.groups).any() else self.groups

    @property
    def people_known(self) -> bool:
        """Whether the manifest tells who is who, rather than each group being taken for a person."""
        return self.person in ("subject", "id")


def mixed(holders: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Which recordings belong to a holder, such as a person, that has more than one of the values."""
    pairs = np.unique(np.column_stack([holders, values]), axis=0)
    return np.bincount(pairs[:, 0])[holders] > 1


def class_named(name: str, classes: Sequence[str], where: str) -> str:
    for known in classes:
        if label_key(known) == label_key(name):
            return known
    raise InputError(f"{where}: no recording has the label '{name}'. {choices(name, classes)}")
