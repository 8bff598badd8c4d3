"""Kernel, neighbour, Bayes and network classifiers."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from cuefuse_learners.base import StandardisedClassifier
from cuefuse_learners.citations import SCIKIT_LEARN

# Distances are taken for this many pairs of rows at a time (32 MB).
MAX_PAIRS = 2**22


class SVM(StandardisedClassifier):
    """Support vector machine. The softmax of its margins only ranks the classes; the engine calibrates it.

    Args:
        C: The inverse strength of the penalty.
        kernel: The kernel, as in scikit-learn's `SVC`.
        gamma: The kernel's coefficient. Larger values fit more closely.
        degree: The degree of the kernel "poly".
    """

    takes_sparse = True
    citations = SCIKIT_LEARN

    def __init__(
        self,
        C: PositiveFloat = 1.0,
        kernel: Literal["rbf", "linear", "poly", "sigmoid"] = "rbf",
        gamma: PositiveFloat | Literal["scale", "auto"] = "scale",
        degree: PositiveInt = 3,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree

    def _learn(self, Z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        # The seed has no effect on the fit, but without one SVC draws from NumPy's global generator.
        return {"model": SVC(**self.get_params(), decision_function_shape="ovr", random_state=0).fit(Z, y, weights)}

    def _probabilities(self, Z: np.ndarray) -> np.ndarray:
        margins = self.learnt_["model"].decision_function(Z)
        return softmax(np.column_stack([-margins, margins]) if margins.ndim == 1 else margins, axis=1)


class KNN(StandardisedClassifier):
    """Votes of the nearest training rows, each counting for its weight. Rows that tie for the last place all vote.

    Args:
        n_neighbors: How many rows vote.
        weights: With "distance", nearer rows count for more.
        metric: The distance between standardised rows.
    """

    def __init__(
        self,
        n_neighbors: PositiveInt = 5,
        weights: Literal["uniform", "distance"] = "uniform",
        metric: Literal["euclidean", "manhattan"] = "euclidean",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.metric = metric

    def _learn(self, Z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        return {"rows": Z, "votes": np.eye(len(self.classes_))[y] * weights[:, None]}

    def _probabilities(self, Z: np.ndarray) -> np.ndarray:
        step = max(MAX_PAIRS // len(self.learnt_["rows"]), 1)
        votes = np.vstack([self._votes(Z[first : first + step]) for first in range(0, len(Z), step)])
        return votes / votes.sum(axis=1, keepdims=True)

    def _votes(self, Z: np.ndarray) -> np.ndarray:
        distances = cdist(Z, self.learnt_["rows"], self.metric.replace("manhattan", "cityblock"))
        last = min(self.n_neighbors, distances.shape[1]) - 1
        # All rows that tie for the last place vote, or else the order of the manifest would decide.
        near = distances <= np.partition(distances, last, axis=1)[:, [last]] * (1 + 1e-9)
        influence = near / np.maximum(distances, 1e-12) if self.weights == "distance" else near
        return influence @ self.learnt_["votes"]


class NaiveBayes(StandardisedClassifier):
    """Gaussian naive Bayes.

    Args:
        var_smoothing: The share of a column's variance that is added to each class's.
    """

    citations = SCIKIT_LEARN

    # scikit-learn's 1e-9 would let one cue that a class never showed overrule all the others.
    def __init__(self, var_smoothing: PositiveFloat = 0.01) -> None:
        self.var_smoothing = var_smoothing

    def _learn(self, Z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        model = GaussianNB(var_smoothing=0).fit(Z, y, weights)
        model.var_ += self.var_smoothing
        return {"model": model}


class MLP(StandardisedClassifier):
    """Multilayer perceptron of rectified units, trained by Adam for a fixed number of epochs.

    Args:
        hidden_layer_sizes: The number of units in each hidden layer.
        alpha: The strength of the L2 penalty.
        learning_rate_init: Adam's learning rate.
        max_iter: The number of epochs.
        random_state: The seed. A study sets it from its own `seed`.
    """

    citations = SCIKIT_LEARN

    def __init__(
        self,
        hidden_layer_sizes: Sequence[PositiveInt] = (100,),
        alpha: Annotated[float, Field(ge=0)] = 1.0,
        learning_rate_init: PositiveFloat = 0.001,
        max_iter: PositiveInt = 200,
        random_state: int = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.alpha = alpha
        self.learning_rate_init = learning_rate_init
        self.max_iter = max_iter
        self.random_state = random_state

    def _learn(self, Z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        # `fit` would warn that it used up its epochs. A generator, unlike a seed, reshuffles each of them.
        options = self.get_params() | {"random_state": np.random.RandomState(self.random_state)}
        model = MLPClassifier(**options)
        for _ in range(self.max_iter):
            model.partial_fit(Z, y, sample_weight=weights, classes=np.arange(len(self.classes_)))
        return {"weights": model.coefs_, "biases": model.intercepts_}

    def _probabilities(self, Z: np.ndarray) -> np.ndarray:
        for weights, biases in zip(self.learnt_["weights"], self.learnt_["biases"], strict=True):
            scores = Z @ weights + biases
            Z = np.maximum(scores, 0)
        return softmax(np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores, axis=1)
