"""Decision trees, alone and in ensembles."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from cuefuse_learners.base import StandardisedClassifier
from cuefuse_learners.citations import ADABOOST, CART, GRADIENT_BOOSTING, RANDOM_FORESTS, SCIKIT_LEARN

# Leaves weigh at least this many times the gap between the heaviest row and the lightest: enough that one
# or two rows of a rare class cannot make a leaf. The cap leaves small training sets room to split.
LEAF_ROWS = 3
MAX_LEAF = 0.15

Proportion = Annotated[float, Field(gt=0, le=1)]


class _Voting(StandardisedClassifier):
    """Trees whose answer is the mean of their leaves, so that it can be explained by their paths."""

    takes_sparse = True
    citations = (CART, SCIKIT_LEARN)

    def delegate(self, X: Any) -> tuple[Any, Any]:
        """Give the scikit-learn estimator that answers, and `X` as that gets it, column for column."""
        Z, _ = self._standardised(self._kept(self._matrix(X)))
        return self.learnt_.get("model") if Z.shape == X.shape else None, Z


class Tree(_Voting):
    """One decision tree.

    Where classes differ in size, a leaf must also have a least weight, so that one or two rows of a rare class cannot
    make one. This holds for `forest` and `boosting` too.

    Args:
        max_depth: The most splits from the root to a leaf. By default there is no limit.
        min_samples_leaf: The fewest rows in a leaf.
        criterion: The measure of a split's quality.
        random_state: The seed. A study sets it from its own `seed`.
    """

    def __init__(
        self,
        max_depth: PositiveInt | None = None,
        min_samples_leaf: PositiveInt = 1,
        criterion: Literal["gini", "entropy"] = "gini",
        random_state: int = 0,
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.criterion = criterion
        self.random_state = random_state

    def _learn(self, Z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        model = DecisionTreeClassifier(**self.get_params(), min_weight_fraction_leaf=_least_leaf(weights))
        return {"model": model.fit(Z, y, weights)}


class Forest(_Voting):
    """Random forest.

    Args:
        n_estimators: The number of trees.
        max_depth: The most splits from the root to a leaf. By default there is no limit.
        min_samples_leaf: The fewest rows in a leaf.
        max_features: The columns that a split may choose from: a function of their number, or a share.
        random_state: The seed. A study sets it from its own `seed`.
    """

    citations = (RANDOM_FORESTS, SCIKIT_LEARN)

    def __init__(
        self,
        n_estimators: PositiveInt = 100,
        max_depth: PositiveInt | None = None,
        min_samples_leaf: PositiveInt = 1,
        max_features: Literal["sqrt", "log2"] | Proportion = "sqrt",
        random_state: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.random_state = random_state

    def _learn(self, Z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        model = RandomForestClassifier(**self.get_params(), min_weight_fraction_leaf=_least_leaf(weights))
        return {"model": model.fit(Z, y, weights)}


class AdaBoost(StandardisedClassifier):
    """AdaBoost (SAMME) of small trees.

    Args:
        n_estimators: The most trees.
        learning_rate: The factor on each tree's weight.
        max_depth: The depth of each tree. By default, just enough to have a leaf for each class.
        random_state: The seed. A study sets it from its own `seed`.
    """

    takes_sparse = True
    citations = (ADABOOST, SCIKIT_LEARN)

    def __init__(
        self,
        n_estimators: PositiveInt = 50,
        learning_rate: PositiveFloat = 1.0,
        max_depth: PositiveInt | None = None,
        random_state: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.random_state = random_state

    def _learn(self, Z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        options = self.get_params()
        depth = options.pop("max_depth") or (len(self.classes_) - 1).bit_length()
        model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=depth), **options)
        try:
            return {"model": model.fit(Z, y, weights)}
        except ValueError as error:
            if "worse than random" not in str(error):
                raise
            return {}  # No first split beats chance, so there is nothing to learn.


class Boosting(StandardisedClassifier):
    """Gradient-boosted trees.

    Args:
        n_estimators: The number of rounds.
        learning_rate: The factor on each tree's contribution.
        max_depth: The depth of each tree.
        subsample: The share of the rows that each round learns from.
        random_state: The seed. A study sets it from its own `seed`.
    """

    takes_sparse = True
    citations = (GRADIENT_BOOSTING, SCIKIT_LEARN)

    def __init__(
        self,
        n_estimators: PositiveInt = 100,
        learning_rate: PositiveFloat = 0.1,
        max_depth: PositiveInt = 3,
        subsample: Proportion = 1.0,
        random_state: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.subsample = subsample
        self.random_state = random_state

    def _learn(self, Z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        model = GradientBoostingClassifier(**self.get_params(), min_weight_fraction_leaf=_least_leaf(weights))
        return {"model": model.fit(Z, y, weights)}


def _least_leaf(weights: np.ndarray) -> float:
    """The least share of the weight in a leaf; zero where all rows weigh the same.

    Weights change nothing in a pure leaf, so a tree that fences off single heavy rows would leave the rest
    of the space to the commoner class.
    """
    return min(float(LEAF_ROWS * np.ptp(weights) / weights.sum()), MAX_LEAF)
