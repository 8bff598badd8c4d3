"""Which recordings a study trains and tests on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cuefuse._learning.folds import MAX_INNER_FOLDS, PAIRED_FOLDS, Fold, Split, splits
from cuefuse._study.config import Config
from cuefuse._study.manifest import Manifest, matching
from cuefuse.errors import InputError, listing

# Values of a `split` column. A validation part is trained on, as nothing is tuned on it.
TRAINING = ("train", "training", "val", "valid", "validation", "dev", "devel", "development")
TESTING = ("test", "testing", "eval", "evaluation")


@dataclass(frozen=True)
class Splitter:
    """Makes the folds of a cross-validation.

    Attributes:
        groups: Shape (recordings,). No group is on both sides of a split.
        trainable, testable: Shape (recordings,). Which may be on each side.
        count: The number of folds.
        repeats: How often they are made anew.
        given: Splits from the manifest, in place of folds.
    """

    groups: np.ndarray
    trainable: np.ndarray
    testable: np.ndarray
    count: int
    repeats: int
    seed: int
    given: tuple[Split, ...] = ()

    @classmethod
    def of(cls, config: Config, manifests: Sequence[Manifest], groups: np.ndarray) -> Self:
        """From `[evaluation]` in the config, for the rows of these manifests and their `groups`."""
        settings = config.evaluation
        trainable = matching(manifests, settings.train_on, "evaluation.train_on")
        testable = matching(manifests, settings.test_on, "evaluation.test_on")
        parts: list[np.ndarray] = []
        if settings.test_manifest:
            second = np.arange(len(groups)) >= len(manifests[0].recordings)
            trainable, testable, parts = trainable & ~second, testable & second, [second]
        elif settings.split:
            cells = np.array([cell.casefold() for cell in manifests[0].column(settings.split)])
            names = sorted(set(cells) - {""})
            if len(names) < 2 or (set(names) & {*TRAINING, *TESTING} and set(names) - {*TRAINING, *TESTING}):
                raise InputError(
                    f"The column '{settings.split}' must hold train and test, or the names of two or more folds. "
                    f"It holds: {listing(names) or 'nothing'}."
                )
            named = names[0] in (*TRAINING, *TESTING)
            trainable &= np.isin(cells, TRAINING if named else names)
            testable &= np.isin(cells, TESTING if named else names)
            parts = [testable] if named else [cells == name for name in names]
        if not (trainable.any() and testable.any()):
            raise InputError(f"[evaluation] leaves no recording to {'test' if trainable.any() else 'train'} on.")
        given = tuple((np.flatnonzero(trainable & ~part), np.flatnonzero(testable & part)) for part in parts)
        count = len(groups) if settings.folds == "each" else settings.folds
        return cls(groups, trainable, testable, count, settings.repeats, config.seed, given)

    def folds(
        self, y: np.ndarray, inner: bool, classes_of: Callable[[np.ndarray], np.ndarray] | None = None
    ) -> list[Fold]:
        """Every repeat's folds for the classes `y`. With `inner`, each has splits of its training part too.

        Where the classes depend on what is trained on, `classes_of` gives the `y` for a training part.
        """
        folds = []
        for repeat in range(self.repeats):
            outer = self.given or self._crossed(y, repeat)
            paired = not self.given and len(outer) in PAIRED_FOLDS
            for number, (train, test) in enumerate(outer):
                if not inner or not len(train):
                    within = []
                elif paired:
                    others = (np.intersect1d(train, other) for other, _ in outer if other is not train)
                    within = [(kept, np.setdiff1d(train, kept)) for kept in others]
                else:
                    own = classes_of(train) if classes_of else y
                    within = splits(train, own, self.groups, MAX_INNER_FOLDS, (self.seed, repeat, number + 1))
                if len(test) and len(train):
                    folds.append(Fold(repeat, number, train, test, tuple(within)))
        return folds

    def _crossed(self, y: np.ndarray, repeat: int) -> list[Split]:
        rows = np.flatnonzero(self.trainable | self.testable)
        outer = splits(rows, y, self.groups, self.count, (self.seed, repeat))
        return [(train[self.trainable[train]], test[self.testable[test]]) for train, test in outer]

    def final_fold(self, y: np.ndarray, inner: bool) -> Fold:
        """For the model that is kept: it trains on everything, and its fuser on the first repeat's folds."""
        rows = np.flatnonzero(self.trainable)
        within = splits(rows, y, self.groups, self.count, (self.seed, 0)) if inner else []
        return Fold(0, 0, rows, rows[:0], tuple(within))

    def regrouped(self, groups: np.ndarray) -> Self:
        """Cross-validation of the same recordings, split by other groups."""
        return replace(self, groups=groups, given=())
