"""Decision trees, alone and in ensembles."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from cuefuse_learners.base import Classifier

Share = Annotated[float, Field(gt=0, le=1)]


class Tree(Classifier):
    """One decision tree."""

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


class Forest(Classifier):
    """Random forest."""

    def __init__(
        self,
        n_estimators: PositiveInt = 100,
        max_depth: PositiveInt | None = None,
        min_samples_leaf: PositiveInt = 1,
        max_features: Literal["sqrt", "log2"] | Share = "sqrt",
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


class AdaBoost(Classifier):
    """AdaBoost (SAMME) of shallow trees."""

    def __init__(
        self,
        n_estimators: PositiveInt = 50,
        learning_rate: PositiveFloat = 1.0,
        max_depth: PositiveInt = 1,
        random_state: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.random_state = random_state

    def _learn(self, Z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        options = self.get_params()
        model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=options.pop("max_depth")), **options)
        try:
            return {"model": model.fit(Z, y, weights)}
        except ValueError as error:
            if "worse than random" not in str(error):
                raise
            return {}  # No first split beats chance, so there is nothing to learn.


class Boosting(Classifier):
    """Gradient-boosted trees."""

    def __init__(
        self,
        n_estimators: PositiveInt = 100,
        learning_rate: PositiveFloat = 0.1,
        max_depth: PositiveInt = 3,
        subsample: Share = 1.0,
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
    """The least share of the weight in a leaf: that of the heaviest row.

    Weights change nothing in a leaf of one row, so a tree grown that far would favour the commoner class.
    """
    return min(float(weights.max() / weights.sum()) * (1 - 1e-9), 0.5)
